"""Nested dissection, and the harmonic scores that elimination along it gives among many classes."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import splu

import spinelearn as sl
from spinelearn.learners.base import decision
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.laplacian.many_classes import certified
from spinelearn.learners.laplacian.many_classes._dissection import dissect
from spinelearn.learners.laplacian.many_classes.eliminated import FAINT, Elimination
from spinelearn.solvers.laplacian.engine import Engine

GRAPHS = {
    "grid": lambda: sl.generators.grid(40, 50)[0],
    "cube": lambda: sl.generators.grid(12, 12, 12)[0],
    "path": lambda: sl.generators.path(2000)[0],
    "star": lambda: sl.generators.star(1000)[0],
    "power law": lambda: sl.generators.power_law(2000)[0],
    "cliques": lambda: sl.generators.cliques(20, 60)[0],
    "kNN": lambda: sl.knn_graph(np.random.default_rng(0).random((2000, 2)), 10),
    "two grids": lambda: sl.Graph(sp.block_diag([sl.generators.grid(30, 30)[0].adjacency] * 2, format="csr")),
}


def posed(graph, n_labels, k):
    """A problem with labels at random, and its free vertices."""
    shuffled = np.random.default_rng(0).permutation(graph.n_vertices).astype(np.int32)
    known = np.sort(shuffled[:n_labels])
    codes = np.random.default_rng(1).permutation(n_labels).astype(np.int32) % k
    return Problem(graph, known, codes, np.ones(n_labels, int)), np.sort(shuffled[n_labels:])


@pytest.mark.parametrize("name", GRAPHS)
def test_every_edge_joins_a_separator_to_itself_or_an_ancestor(name):
    graph = GRAPHS[name]()
    _, free = posed(graph, 50, 2)
    order, separators = dissect(graph.indptr, graph.indices, free, np.inf)
    assert np.array_equal(np.sort(order), free)
    home = np.full(graph.n_vertices, -1)
    is_above = np.eye(len(separators), dtype=bool)
    for number, (first, last, parent) in enumerate(separators):
        home[order[first:last]] = number
        is_above[number] |= is_above[parent] & (parent >= 0)
    assert (home[free] >= 0).all()
    lower, upper = np.sort(home[np.array(graph.edges()[:2])], axis=0)[::-1]
    assert is_above[lower, upper][upper >= 0].all()


@pytest.mark.parametrize(("n_labels", "k"), [(60, 60), (700, 150), (700, 3)])
@pytest.mark.parametrize("name", GRAPHS)
def test_listed_scores_are_exact_and_only_faint_ones_are_missing(name, n_labels, k):
    graph = GRAPHS[name]()
    problem, free = posed(graph, n_labels, k)
    found = Elimination.of(problem, free, np.inf, np.inf).shortlist(5, np.arange(k, dtype=np.int32), 1)
    laplacian = graph.laplacian()[free]
    exact = splu(laplacian[:, free].tocsc()).solve(-laplacian[:, problem.rows] @ problem.one_hot)
    listed = np.where(found.codes >= 0, np.take_along_axis(exact, found.codes, axis=1), 0)
    assert np.abs(found.scores - listed).max() < 1e-10
    best = -np.sort(-exact)[:, :5]
    assert (np.abs(best - found.scores[:, :k]) < 1e-8)[best >= FAINT].all()


def test_a_best_score_may_be_faint():
    """All labels hang on one corner, and the last hangs a little more tightly."""
    a, b, _ = sl.generators.grid(20, 20)[0].edges()
    leaves = np.arange(400, 2400)
    weights = np.r_[np.ones(len(a) + len(leaves) - 1), 1.001]
    graph = sl.Graph.from_edges(np.r_[a, leaves * 0], np.r_[b, leaves], weights)
    problem = Problem(graph, leaves.astype(np.int32), leaves - 400, np.ones(2000, int))
    plan = Elimination.of(problem, np.arange(400, dtype=np.int32), np.inf, np.inf)
    found = plan.shortlist(3, np.arange(2000, dtype=np.int32), 1)
    assert (found.codes == [1999, 0, 1]).all()


def test_weights_far_apart_lose_no_digits():
    """On a path, scores are shares of the resistance between two labels."""
    resistances = 10 ** np.random.default_rng(0).uniform(0, 15, 3000)
    graph = sl.Graph.from_edges(np.arange(3000), np.arange(1, 3001), 1 / resistances)
    problem = Problem(graph, np.array([0, 3000], np.int32), np.arange(2), np.ones(2, int))
    plan = Elimination.of(problem, np.arange(1, 3000, dtype=np.int32), np.inf, np.inf)
    found = plan.shortlist(2, np.arange(2, dtype=np.int32), 1)
    assert np.allclose(found.scores[found.codes == 1], resistances.cumsum()[:-1] / resistances.sum(), 1e-12, 0)


def test_a_plan_that_costs_too_much_is_refused():
    problem, free = posed(GRAPHS["cube"](), 60, 60)
    fronts = Elimination.of(problem, free, np.inf, np.inf).fronts
    assert Elimination.of(problem, free, fronts.products, 8 * fronts.size) is not None
    assert Elimination.of(problem, free, fronts.products - 1, np.inf) is None
    assert Elimination.of(problem, free, np.inf, 8 * fronts.size - 1) is None
    assert dissect(problem.graph.indptr, problem.graph.indices, free, 1000) is None


def test_a_mesh_takes_no_iteration(monkeypatch):
    monkeypatch.setattr(decision, "MANY_SCORES", 0)
    monkeypatch.delattr(Engine, "solve")
    known = np.arange(0, 2000, 17)
    prediction = sl.label(GRAPHS["grid"](), known, known, "harmonic")
    assert np.array_equal(prediction.top(certified.KEPT).labels[known, 0], known)
