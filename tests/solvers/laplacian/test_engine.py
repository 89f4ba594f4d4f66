"""The engine's accuracy, its threads, and the choices of its strategy. Speed is checked by counts, never by time."""

import multiprocessing
import sys
import threading
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from bottlenecks import bottleneck, exact_potentials

import spinelearn as sl
from spinelearn import generators, kernels
from spinelearn._utils import memory
from spinelearn.graph import _csr
from spinelearn.solvers.laplacian import _cg, preconditioners, strategy
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM

SOLVED = Accuracy(residual=1e-8)


@cache
def grid(*sides):
    return generators.grid(*sides)[0]


@cache
def expander(n=6000):
    return generators.power_law(n)[0]


def reweighted(graph, decades):
    a, b, _ = graph.edges()
    return sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(0).uniform(-decades, 0, len(a)))


def shuffled(graph):
    a, b, _ = graph.edges()
    name = np.random.default_rng(0).permutation(graph.n_vertices)
    return sl.Graph.from_edges(name[a], name[b], vertices=range(graph.n_vertices))


def grounded(graph, every=10**9, excess=1.0):
    return SDDM.of(graph, excess * (np.arange(graph.n_vertices) % every == 0))


def noise(n, k=1):
    return np.random.default_rng(0).normal(size=(n, k))


def assembled(matrix):
    weights = np.ones(len(matrix.indices)) if matrix.weights is None else matrix.weights
    return sp.diags_array(matrix.diagonal()) - sp.csr_array((weights, matrix.indices, matrix.indptr))


class Runs(list):
    """Each run of conjugate gradients, as a dictionary."""

    def of(self, key):
        return [run[key] for run in self]


@pytest.fixture
def runs(monkeypatch):
    seen = Runs()
    improve = _cg.improve

    def watched(system, b, x, warm, accuracy, budget, threads, least_sizes):
        steps, done = improve(system, b, x, warm, accuracy, budget, threads, least_sizes)
        run = {"system": system, "samples": system.samples, "dtype": system.scale.dtype, "columns": b.shape[1]}
        seen.append(run | {"warm": warm, "budget": budget, "threads": threads, "steps": steps, "done": done})
        return steps, done

    monkeypatch.setattr(_cg, "improve", watched)
    return seen


def solve(matrix, accuracy=SOLVED, k=1, threads=1):
    return Engine(matrix, threads).solve(noise(matrix.n, k), accuracy)


def test_a_tiny_system_takes_no_iteration(runs):
    matrix = grounded(grid(10, 10))
    assert np.allclose(assembled(matrix) @ solve(matrix), noise(100)) and not runs


def test_a_well_grounded_matrix_takes_no_search_for_components(monkeypatch):
    monkeypatch.delattr(_csr, "breadth_first")
    assert Engine(grounded(expander(), every=10)).singular is None


@pytest.mark.parametrize(
    ("matrix", "samples", "dtype"),
    [
        pytest.param(lambda: grounded(expander()), 0, np.float32, id="expander"),
        pytest.param(lambda: grounded(grid(100, 100), every=3), 0, np.float32, id="well grounded mesh"),
        pytest.param(lambda: grounded(grid(100, 100)), 1, np.float32, id="mesh"),
        pytest.param(lambda: grounded(expander(200), every=3), 1, np.float32, id="small"),
        pytest.param(lambda: grounded(expander(1500)), 0, np.float32, id="small expander"),
        pytest.param(lambda: grounded(grid(50, 50), every=3), 1, np.float32, id="small mesh"),
        pytest.param(lambda: grounded(grid(20, 20, 20), every=400), 0, np.float32, id="small cube"),
        pytest.param(lambda: grounded(reweighted(expander(), 5)), 1, np.float64, id="uneven"),
        pytest.param(lambda: grounded(grid(30, 30), excess=1e30), 1, np.float64, id="huge excess"),
        pytest.param(lambda: grounded(grid(30, 30), excess=1e-7), 1, np.float64, id="nearly singular"),
    ],
)
def test_the_first_preconditioner_is_the_cheapest_that_will_do(runs, matrix, samples, dtype):
    solve(matrix())
    assert (runs.of("samples"), runs.of("dtype")) == ([samples], [dtype])


def test_a_sparse_network_is_factored_once_it_has_been_given_a_few_columns(runs):
    ends = np.random.default_rng(0).integers(8000, size=(2, 14_000))
    engine = Engine(grounded(sl.Graph.from_edges(np.r_[ends[0], :8000], np.r_[ends[1], 1:8001]), every=400))
    for _ in range(3):
        engine.solve(noise(engine.n), SOLVED)
    assert runs.of("samples") == [0, 0, 1]


def test_jacobi_soon_gives_way_where_it_is_slow_and_its_progress_is_kept(runs):
    solve(grounded(grid(100, 100), every=1, excess=1e-5))
    assert runs.of("samples") == [0, 1] and runs.of("warm") == [False, True]
    assert runs[0]["steps"] <= 20 and runs[1]["steps"] <= 40


def test_jacobi_is_trusted_longer_on_an_expander_and_less_in_a_rough_solve(runs):
    solve(grounded(expander()))
    solve(grounded(expander()), Accuracy(energy=1e-2))
    exact, rough = runs.of("budget")
    assert exact.trial >= 100 and rough.steps <= exact.steps / 2


def test_a_factor_that_stalls_gives_way_to_better_ones_and_then_to_an_error(runs, monkeypatch):
    monkeypatch.setattr(strategy, "FACTORS", dict.fromkeys(strategy.FACTORS, strategy.Budget(1, 1)))
    with pytest.raises(sl.ConvergenceError, match="did not converge"):
        solve(grounded(grid(12, 12, 12)))
    assert runs.of("samples") == [1, 2, 8] and runs.of("dtype") == [np.float32, np.float64, np.float64]
    sizes = [len(system.factor.row) for system in runs.of("system")]
    assert sizes[0] < 0.9 * sizes[1] < 0.81 * sizes[2]


def test_rows_are_renumbered_only_if_neighbours_are_far_apart(runs):
    for graph in grid(100, 100), shuffled(grid(100, 100)):
        solve(grounded(graph, every=3))
    kept, renumbered = (system.ordered for system in runs.of("system"))
    tails = np.repeat(np.arange(10_000), np.diff(renumbered.matrix.indptr))
    assert kept.order is None and np.abs(tails - renumbered.matrix.indices).max() < 500


def test_rows_are_grouped_by_degree_if_their_lengths_are_ragged(runs):
    solve(grounded(expander()))
    degrees = np.minimum(np.diff(runs[0]["system"].ordered.matrix.indptr), 254)
    assert np.count_nonzero(np.diff(degrees) < 0) <= 2


def test_jacobi_meets_a_limit_on_the_error():
    matrix = grounded(grid(100, 100), every=1, excess=0.2)
    exact = np.ones((10_000, 1))
    engine = Engine(matrix)
    assert np.abs(engine.solve(assembled(matrix) @ exact, Accuracy(error=1e-6)) - exact).max() <= 3e-6
    assert not engine.factored


def test_an_error_below_float64_ends_at_its_floor():
    matrix = grounded(grid(30, 30))
    assert np.allclose(assembled(matrix) @ solve(matrix, Accuracy(error=1e-30)), noise(900), rtol=0, atol=1e-11)


def test_a_residual_within_rounding_of_its_limit_is_not_accepted():
    """The caller's own check rounds differently, and must pass too."""
    matrix = grounded(grid(60, 60))
    engine = Engine(matrix)
    sides = np.ones((3600, 1))
    x = engine.solve(sides, Accuracy(residual=1e-9))
    residual = np.linalg.norm(assembled(matrix) @ x - sides) / np.linalg.norm(sides)
    engine.solve(sides, Accuracy(residual=1.001 * residual), x)
    assert engine.steps > 0


@pytest.mark.parametrize("faint", [1e-12, 1e-16])
@pytest.mark.parametrize("size", [1, 40])
def test_entries_stay_accurate_beside_huge_ones(size, faint):
    """A leaf or a clique, all of whose edges are faint, hangs on a grid."""
    a, b, _ = grid(20, 20).edges()
    c, d = np.triu_indices(size, 1)
    weights = np.r_[np.ones(len(a)), np.full(1 + len(c), faint)]
    graph = sl.Graph.from_edges(np.r_[a, 7, 400 + c], np.r_[b, 400, 400 + d], weights)
    sides = np.zeros((400 + size, 2))
    sides[[-1, 399], 0] = sides[[0, 250], 1] = 1, -1
    exact = exact_potentials(graph, np.arange(400 + size) == 0, sides)
    exact -= graph.degrees @ exact / graph.degrees.sum()
    x = Engine(SDDM.of(graph)).solve(sides, Accuracy(error=1e-12, entrywise=True))
    assert np.allclose(x, exact.astype(float), rtol=1e-9, atol=1e-9)


def test_entrywise_refinement_that_stalls_still_meets_the_plain_limit(monkeypatch):
    improve = _cg.improve

    def stalling(system, b, x, warm, accuracy, budget, threads, least_sizes):
        if least_sizes is None:
            return improve(system, b, x, warm, accuracy, budget, threads)
        x[:] = 0  # as after a breakdown
        return 0, False

    monkeypatch.setattr(_cg, "improve", stalling)
    graph = sl.Graph.from_edges([0, 1], [1, 2], [1, 1e-12])
    x = Engine(SDDM.of(graph)).solve(np.array([[-1.0], [0], [1]]), Accuracy(error=1e-12, entrywise=True))
    assert x[2, 0] == pytest.approx(1e12)


def test_bottlenecks_never_need_the_last_factor(runs):
    for seed in range(60):
        graph = bottleneck("chain of cliques", seed, 20, 30 * (seed % 3), [1e-9, 1e-12, 1e-15][seed // 20])
        assert np.isfinite(sl.resistance(graph, np.arange(0, 12, 2), np.arange(1, 12, 2))).all()
        assert np.isfinite(kernels.pseudoinverse(graph, range(4))).all()
    assert max(runs.of("samples")) <= 2 and np.mean(runs.of("done")) >= 0.95


@pytest.mark.parametrize("threads", [1, 3, 8])
@pytest.mark.parametrize("k", [1, 5])
def test_any_number_of_threads_share_the_sweeps_on_a_mesh(runs, threads, k):
    matrix = grounded(grid(600, 70))
    x = solve(matrix, k=k, threads=threads)
    assert np.linalg.norm(assembled(matrix) @ x - noise(matrix.n, k)) <= 1e-8 * np.linalg.norm(noise(matrix.n, k))
    assert runs[0]["threads"] == runs[0]["system"].factor.shares == threads
    assert np.array_equal(x, solve(matrix, k=k, threads=threads))


@pytest.mark.parametrize("threads", [1, 3, 8])
@pytest.mark.parametrize("factored", [False, True])
def test_any_number_of_threads_on_an_expander(runs, threads, factored):
    matrix = SDDM.of(expander(25_000))
    engine = Engine(matrix, threads)
    if factored:
        engine.factor()
    sides = engine.centred(noise(matrix.n, 8))
    assert np.allclose(assembled(matrix) @ engine.solve(sides, SOLVED), sides, rtol=0, atol=1e-5)
    assert runs.of("threads") == [threads] and runs.of("columns") == [8]
    assert runs[0]["system"].factor.shares == threads if factored else runs[0]["system"].factor is None


def test_threads_take_columns_each_where_the_factor_is_too_small_to_share(runs):
    solve(grounded(grid(70, 70)), k=8, threads=2)
    assert runs.of("columns") == [4, 4]


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_can_solve_though_it_was_forked_while_another_thread_factored(monkeypatch):
    matrix = grounded(grid(30, 30))
    engine = Engine(matrix)
    inside, forked = threading.Event(), threading.Event()
    cholesky = preconditioners.cholesky

    def paused_once(*args):
        if not inside.is_set():
            inside.set()
            forked.wait()
        return cholesky(*args)

    def check():
        sys.exit(not np.allclose(assembled(matrix) @ engine.solve(noise(900), SOLVED), noise(900), atol=1e-6))

    monkeypatch.setattr(preconditioners, "cholesky", paused_once)
    busy = threading.Thread(target=engine.factor, daemon=True)
    busy.start()
    inside.wait()
    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    forked.set()
    busy.join()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.parametrize(("k", "job"), [(1, "factoring a Laplacian of 319,200 edges"), (12, "solving for 12 columns")])
def test_a_job_that_cannot_fit_is_refused_before_it_starts(runs, monkeypatch, k, job):
    monkeypatch.setattr(memory, "usable_bytes", lambda: 2e7)
    with pytest.raises(MemoryError, match=f"{job}.* needs .*iB of memory.* 'spine'"):
        solve(grounded(grid(400, 400)), k=k)
    assert not runs
