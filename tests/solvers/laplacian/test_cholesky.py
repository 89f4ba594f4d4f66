"""The quality and the size of the approximate Cholesky factor, and how its work is shared among threads."""

import pickle
import time
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.linalg import eigvalsh

import spinelearn as sl
from spinelearn import generators
from spinelearn._utils import parallel
from spinelearn.solvers.laplacian import _cg
from spinelearn.solvers.laplacian._cholesky import factorise
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.preconditioners import Ordered, cholesky
from spinelearn.solvers.laplacian.sddm import SDDM


def grounded(graph):
    return SDDM.of(graph, 1.0 * (np.arange(graph.n_vertices) == 0))


def factored(graph, seed=0, threads=1):
    """The factor, and the steps that a solve takes with it."""
    engine = Engine(grounded(graph), threads, seed)
    engine.factor()
    engine.solve(np.random.default_rng(0).normal(size=(engine.n, 4)), Accuracy(residual=1e-10))
    assert engine._strategy.factor().samples == 1
    return engine._strategy.factor().factor, engine.steps


def uneven(graph, decades=6):
    a, b, _ = graph.edges()
    return sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(0).uniform(-decades, 0, len(a)))


def random_tree(n):
    rng = np.random.default_rng(0)
    return sl.Graph.from_edges(*rng.permutation(n)[[np.arange(1, n), rng.integers(np.arange(1, n))]])


@cache
def large(family):
    if family == "kNN":
        return sl.knn_graph(np.random.default_rng(0).random((25_000, 3)), 10)
    if family == "two layers":  # two shares meet the same pattern at the same time, and each edge between them clashes
        return generators.grid(2, 40_000)[0]
    if family == "mesh":
        return generators.grid(250, 250)[0]
    graph = generators.power_law(30_000)[0]
    return uneven(graph, 12) if family == "uneven power law" else graph


@pytest.mark.parametrize(
    ("graph", "most_steps", "most_fill"),
    [
        pytest.param(lambda: generators.grid(60, 60)[0], 32, 2.9, id="grid"),
        pytest.param(lambda: uneven(generators.grid(14, 14, 14)[0]), 30, 2.4, id="uneven cube"),
        pytest.param(lambda: generators.power_law(3000)[0], 20, 2.4, id="power law"),
        pytest.param(lambda: generators.path(3000)[0], 2, 1, id="path"),
        pytest.param(lambda: uneven(random_tree(3000)), 3, 1, id="uneven tree"),
    ],
)
def test_few_steps_and_little_fill(graph, most_steps, most_fill):
    graph = graph()
    factors, steps = zip(*(factored(graph, seed) for seed in range(5)))
    assert np.mean(steps) <= most_steps
    assert max(len(factor.row) for factor in factors) <= most_fill * graph.n_edges


@pytest.mark.parametrize("cycles", [0, 1])
def test_a_graph_with_fewer_edges_than_vertices_may_or_may_not_be_a_forest(cycles):
    a, b, _ = random_tree(400).edges()
    triangle = np.array([400, 401, 402] * cycles, int)
    graph = sl.Graph.from_edges(np.r_[a[5:], triangle], np.r_[b[5:], np.roll(triangle, 1)], vertices=range(410))
    laplacian = graph.laplacian().toarray()
    side = laplacian @ np.random.default_rng(0).normal(size=410)
    x = sl.LaplacianSolver(graph).solve(side, 1e-12)
    np.testing.assert_allclose(x, np.linalg.pinv(laplacian) @ side, atol=1e-7)


def test_columns_of_equal_length_come_in_runs():
    factor, _ = factored(generators.power_law(3000)[0])
    assert np.mean(np.diff(factor.length) < 0) < 0.05


@pytest.mark.parametrize("faint", [1, 1e-9])
@pytest.mark.parametrize("seed", range(5))
def test_an_edge_between_vertices_that_go_together_is_not_lost(seed, faint):
    """Cliques in a chain. The ends of each bridge are light enough to go in the same round."""
    clique = np.triu(np.random.default_rng(seed).uniform(0.5, 1, (40, 40)), 1)
    weights = sp.block_diag([clique] * 5).tolil()
    weights[np.arange(0, 160, 40) + seed, np.arange(40, 200, 40) + seed] = faint
    matrix = grounded(sl.Graph(weights + weights.T))
    system = cholesky(Ordered(matrix, None, None), 1, True, seed, 1)
    inverse = np.empty((200, 200))
    for first in range(0, 200, 10):
        _cg.apply_factor(system, np.eye(200)[:, first : first + 10], inverse[:, first : first + 10], 1)
    dense = np.diag(matrix.diagonal()) - sp.csr_array((matrix.weights, matrix.indices, matrix.indptr)).toarray()
    values = eigvalsh(inverse, np.linalg.inv(dense))
    assert 0.2 < values[0] <= values[-1] < 5


@pytest.mark.parametrize("family", ["mesh", "kNN", "power law", "uneven power law", "two layers"])
def test_eight_threads_make_as_good_a_factor_with_a_short_chain(family):
    alone, steps = factored(large(family))
    factor, shared_steps = factored(large(family), threads=8)
    assert factor.shares == 8
    assert shared_steps <= 1.25 * steps + 2 and len(factor.row) <= 1.05 * len(alone.row)
    *sizes, last = np.diff(factor.first_entry)
    chain = np.reshape(sizes, (8, factor.rounds)).max(axis=0).sum() + last
    assert chain <= len(factor.row) / 3.5 and factor.rounds <= 80


@pytest.mark.parametrize("threads", [2, 5])
@pytest.mark.parametrize("family", ["mesh", "power law"])
def test_the_blocks_of_a_round_are_independent_and_write_to_no_other_share(family, threads):
    factor, _ = factored(large(family), threads=threads)
    n = len(factor.length)
    block = np.repeat(np.arange(len(factor.first_column) - 1), np.diff(factor.first_column))
    share = block // factor.rounds
    round_ = np.where(share < threads, block % factor.rounds, factor.rounds + np.arange(n))
    column = np.repeat(np.arange(n), factor.length)
    true_row = np.r_[np.arange(n), factor.ghost_of][factor.row]
    writer = np.r_[share, np.repeat(np.arange(threads), np.diff(factor.first_ghost))][factor.row]
    assert (round_[true_row] > round_[column]).all() and (writer == share[column]).all()
    assert pickle.dumps(factor) == pickle.dumps(factored(large(family), threads=threads)[0])


@pytest.mark.parametrize("threads", [1, 2, 3, 8])
def test_any_number_of_threads_can_sweep_a_shared_factor(threads):
    system = cholesky(Ordered(grounded(large("power law")), None, None), 1, True, 0, 3)
    factor = system.factor
    n = len(factor.length)
    true_row = np.r_[np.arange(n), factor.ghost_of][factor.row]
    lower = sp.eye_array(n) - sp.csc_array((factor.value, true_row, np.r_[0, factor.length.cumsum()]), shape=(n, n))
    b = np.random.default_rng(0).normal(size=(n, 3))
    x = np.empty_like(b)
    _cg.apply_factor(system, b, x, threads)
    order = system.ordered.order
    np.testing.assert_allclose(lower @ (lower.T @ x[order] / system.scale[:, None]), b[order], atol=1e-6)


def test_a_row_may_repeat_its_neighbours():
    matrix = grounded(generators.cliques(5, 30)[0])
    repeated = SDDM(9 * matrix.indptr, matrix.indices.repeat(9), None, 9 * matrix.excess)
    b = np.random.default_rng(0).normal(size=(150, 1))
    plain, ninefold = (Engine(each) for each in (matrix, repeated))
    ninefold.factor()
    accuracy = Accuracy(residual=1e-10)
    np.testing.assert_allclose(9 * ninefold.solve(b, accuracy), plain.solve(b, accuracy), atol=1e-6)


@pytest.mark.parametrize("threads", [1, 3])
def test_an_interrupt_ends_the_factorisation(monkeypatch, threads):
    def interrupt():
        raise KeyboardInterrupt

    matrix = grounded(large("mesh"))
    monkeypatch.setattr(parallel, "raise_if_cancelled", interrupt)
    time.sleep(0.06)  # a look for Ctrl-C is then due
    with pytest.raises(KeyboardInterrupt):
        factorise(matrix, 5.5, False, 0, threads)
