import multiprocessing
import sys
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph
from scipy.sparse.linalg import spsolve

import spinelearn as sl
from spinelearn import generators, reference

pytestmark = pytest.mark.usefixtures("either_engine")


def laplacian(graph):
    return sp.csr_array(sp.csgraph.laplacian(graph.adjacency))


def grounded(graph, seed=0, count=3):
    excess = np.zeros(graph.n_vertices)
    excess[np.random.default_rng(seed).choice(graph.n_vertices, count)] = graph.unit
    return laplacian(graph) + sp.diags_array(excess)


def reweighted(graph, decades, seed=0):
    a, b, _ = graph.edges()
    return sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(seed).uniform(-decades / 2, decades / 2, len(a)))


def residual(matrix, x, b):
    return np.max(np.linalg.norm(matrix @ x - b, axis=0) / np.linalg.norm(b, axis=0))


def star_of_cliques(count, size):
    a, b, _ = generators.cliques(count, size, 0)[0].edges()
    return sl.Graph.from_edges(np.r_[a + 1, np.zeros(count, int)], np.r_[b + 1, 1 + size * np.arange(count)])


FAMILIES = {
    "grid": lambda: generators.grid(150, 150)[0],
    "3-d grid": lambda: generators.grid(25, 25, 25)[0],
    "power law": lambda: generators.power_law(20_000)[0],
    "weighted": lambda: reweighted(generators.power_law(8000)[0], 3),
    "uneven": lambda: reweighted(generators.grid(120, 120)[0], 6),
    "star of cliques": lambda: star_of_cliques(60, 120),
    "lollipop": lambda: generators.lollipop(300, 5000)[0],
}


@pytest.mark.parametrize("solver", [sl.LaplacianSolver, reference.LaplacianSolver])
@pytest.mark.parametrize("seed", range(6))
def test_small_systems_match_a_direct_solve(solver, seed):
    graph = random_graph(seed, 60, 40 * seed, weighted=seed % 2, components=1 + seed % 3)
    b = np.random.default_rng(seed).normal(size=(60, 3))
    singular = laplacian(graph)
    consistent = singular @ b
    inverse = np.linalg.pinv(singular.toarray(), 1e-12)  # the default cutoff can mistake a zero eigenvalue's rounding
    assert np.allclose(solver(singular).solve(consistent, 1e-11), inverse @ consistent)
    regular = singular + sp.diags_array(np.isin(np.arange(60), graph.components.roots) * 0.5)
    assert np.allclose(solver(regular).solve(b[:, 0], 1e-11), spsolve(regular.tocsc(), b[:, 0]))


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("family", FAMILIES)
def test_families_reach_the_tolerance(family, n_jobs):
    graph = FAMILIES[family]()
    b = np.random.default_rng(0).normal(size=(graph.n_vertices, 3))
    for matrix, sides in (grounded(graph), b), (laplacian(graph), b[:, 0] - b[:, 0].mean()):
        assert residual(matrix, sl.LaplacianSolver(matrix, n_jobs=n_jobs).solve(sides), sides) <= 1.01e-8


def test_steps_on_an_expander_do_not_grow_as_its_ground_gets_scarce():
    graph, steps = generators.power_law(30_000)[0], []
    for grounded_rows in 3000, 3:
        excess = (np.arange(30_000) >= 30_000 - grounded_rows).astype(float)
        solver, b = sl.LaplacianSolver(graph, excess), excess * np.arange(30_000)
        assert residual(laplacian(graph) + sp.diags_array(excess), solver.solve(b), b) <= 1.01e-8
        steps.append(solver.iterations)
    assert steps[1] <= steps[0] + 3 <= 30


def test_a_faintly_grounded_component_without_current_stays_at_zero():
    a, b, _ = generators.power_law(5000)[0].edges()
    excess = np.zeros(10_000)
    excess[[7, 5007]] = 1, 1e-12
    x = sl.LaplacianSolver(sl.Graph.from_edges(np.r_[a, a + 5000], np.r_[b, b + 5000]), excess).solve(excess == 1)
    assert np.allclose(x, np.arange(10_000) < 5000, atol=1e-6)


@pytest.mark.parametrize("k", [0, *range(1, 15), 31])
def test_any_number_of_columns_of_any_size(k):
    matrix = grounded(generators.grid(90, 90)[0])
    b = np.random.default_rng(k).normal(size=(8100, k))
    scales = 10.0 ** np.linspace(-250, 250, k)
    x = sl.LaplacianSolver(matrix).solve(np.asfortranarray(b * scales))
    assert x.shape == b.shape and (k == 0 or residual(matrix, x / scales, b) <= 1.01e-8)


@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1e12, 1e200])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_scale_of_the_matrix_does_not_matter(scale, weighted):
    matrix, b = grounded(random_graph(0, weighted=weighted)), np.arange(30.0)
    assert np.allclose(sl.LaplacianSolver(matrix * scale).solve(b) * scale, spsolve(matrix.tocsc(), b))


def test_a_path_of_a_million():
    n = 10**6
    b = np.zeros(n)
    b[[0, -1]] = 1, -1
    x = sl.LaplacianSolver(generators.path(n)[0]).solve(b)
    assert np.allclose(x, (n - 1) / 2 - np.arange(n), rtol=0, atol=0.01)


def exact_solve(graph, excess, b):
    """Gaussian elimination in rational numbers."""
    weights = np.vectorize(Fraction)(graph.adjacency.toarray())
    rows = np.column_stack(
        [np.diag(weights.sum(axis=1) + list(map(Fraction, excess))) - weights, list(map(Fraction, b))]
    )
    for i in range(len(b)):
        rows[i] /= rows[i, i]
        for j in np.flatnonzero(rows[:, i]):
            rows[j] -= rows[i] * rows[j, i] * (j != i)
    return rows[:, -1].astype(float)


@pytest.mark.parametrize("seed", range(8))
def test_weights_1e15_apart_give_accurate_entries(seed):
    a, b, _ = random_graph(seed, 20, 50).edges()
    rng = np.random.default_rng(seed)
    graph = sl.Graph.from_edges(a, b, np.where(rng.random(len(a)) < 0.2, 1e15, 1))
    excess = np.where(np.arange(20) < 2, [1e15, 1] * 10, 0)
    sides = excess * np.arange(1, 21)
    assert np.allclose(sl.LaplacianSolver(graph, excess).solve(sides), exact_solve(graph, excess, sides), atol=1e-5)


def faintly_joined(seed, n, decades):
    """Clusters of ordinary edges, with faint ones between them."""
    rng = np.random.default_rng(seed)
    a, b, _ = random_graph(seed, n, rng.integers(1, n)).edges()
    return sl.Graph.from_edges(
        a, b, rng.uniform(0.5, 1, len(a)) * np.where((a < n // 2) != (b < n // 2), 0.1**decades, 1)
    )


@pytest.mark.parametrize("decades", [6, 12, 18])
@pytest.mark.parametrize("seed", range(8))
def test_resistances_among_faintly_joined_clusters(seed, decades):
    graph = faintly_joined(seed, 12, decades)
    expected = [exact_solve(graph, np.eye(12)[0], row - np.eye(12)[0])[v] for v, row in enumerate(np.eye(12))]
    assert np.allclose(sl.resistance(graph)[0], expected, rtol=1e-9, atol=0)


@pytest.mark.parametrize("decades", [9, 15, 18])
@pytest.mark.parametrize("seed", range(6))
def test_singular_systems_of_faintly_joined_clusters_converge(seed, decades):
    graph, rows = faintly_joined(seed, 300, decades), np.arange(0, 300, 60)
    by_columns, by_pairs = sl.resistance(graph, rows[:, None], rows)[0], sl.resistance(graph, 0, rows)
    assert np.allclose(by_columns, by_pairs, rtol=1e-7, atol=0)
    for method in "poisson", "pounce":
        assert (sl.label(graph, rows, rows % 120, method).codes >= 0).all()


@pytest.mark.parametrize("family", ["grid", "power law"])
def test_large_graphs_with_weights_1e15_apart(family):
    graph = reweighted(FAMILIES[family](), 15)
    excess = np.where(np.arange(graph.n_vertices) % 5000 == 7, graph.degrees, 0)
    assert np.allclose(sl.LaplacianSolver(graph, excess).solve(excess), 1, atol=1e-5)


def test_a_tolerance_below_float64_ends_at_its_floor():
    graph = generators.grid(100, 100)[0]
    b = np.cos(np.arange(10_000.0))
    for matrix, sides in (grounded(graph), b), (laplacian(graph), b - b.mean()):
        assert residual(matrix, sl.LaplacianSolver(matrix).solve(sides, rtol=1e-30), sides) < 1e-13


def test_warm_starts_save_steps():
    solver, b = sl.LaplacianSolver(grounded(FAMILIES["grid"]())), np.ones(22_500)
    rough = solver.solve(b, 1e-5)
    solver.solve(b)
    cold, guess = solver.iterations, rough.copy()
    x = solver.solve(b, x0=rough)
    assert solver.iterations < cold / 2 and np.array_equal(rough, guess)
    assert np.array_equal(solver.solve(b, x0=x), x) and solver.iterations == 0
    assert not solver.solve(0 * b, x0=x).any()
    assert np.allclose(solver.solve(b, x0=np.full(22_500, 1e30)), x)


@pytest.mark.parametrize("form", [sp.csc_array, sp.coo_matrix, sp.lil_array, lambda m: m.toarray().astype(np.float32)])
def test_any_format(form):
    matrix = laplacian(random_graph(0, weighted=True))
    b = matrix @ np.arange(30.0)
    assert np.allclose(sl.LaplacianSolver(form(matrix)).solve(b), np.arange(30) - 14.5, atol=1e-3)


def test_unsorted_repeated_entries_and_trivial_systems():
    matrix = sp.csr_array(([-0.5, 2, -0.5, 1, -1], [1, 0, 1, 1, 0], [0, 3, 5]), shape=(2, 2))
    assert np.allclose(sl.LaplacianSolver(matrix).solve([0, 1]), [1, 2]) and matrix.nnz == 5
    assert sl.LaplacianSolver(np.diag([2.0, 0, 4])).solve([2, 0, 2]).tolist() == pytest.approx([1, 0, 0.5])
    assert sl.LaplacianSolver(np.zeros((0, 0))).solve([]).shape == (0,)


@pytest.mark.parametrize(
    ("matrix", "b", "message"),
    [
        ([[2, 1], [1, 2]], [1, 1], r"\(0, 1\) is positive"),
        ([[2, -1], [-0.5, 2]], [1, 1], "mirror"),
        ([[2, -1], [0, 2]], [1, 1], "mirror"),
        ([[2, -2], [-2, 1]], [1, 1], "row 1 sums to -1"),
        ([[np.nan, -1], [-1, 1]], [1, 1], "finite"),
        ([[1, -1], [-1, 1]], [1, 1], "sum to zero"),
        ([[1, 0], [0, 0]], [1, 1], "row 1"),
        ([[2, -1], [-1, 1]], [1, 1, 1], "shape"),
        ([[2, -1], [-1, 1]], [1, np.inf], "finite"),
    ],
)
def test_bad_systems_are_named(matrix, b, message):
    with pytest.raises(ValueError, match=message):
        sl.LaplacianSolver(matrix).solve(b)


@pytest.mark.parametrize("oddity", ["zeros", "empty rows", "one heavy edge", "unsorted"])
def test_a_large_matrix_may_have_a_few_odd_rows(oddity):
    matrix = sp.csr_array(laplacian(generators.grid(200, 200)[0]) + sp.eye_array(40_000))
    if oddity == "zeros":
        matrix[[30_000, 30_001], [30_001, 30_000]] = 0
    elif oddity == "empty rows":
        matrix = sp.block_diag([sp.csr_array((100_000, 100_000)), matrix], "csr")
    elif oddity == "one heavy edge":
        matrix[[30_000, 30_001], [30_001, 30_000]] = -1.5
    else:
        matrix = matrix[::-1][:, np.arange(40_000)[::-1]]
    b = matrix @ np.random.default_rng(0).normal(size=matrix.shape[0])
    assert np.linalg.norm(matrix @ sl.LaplacianSolver(matrix).solve(b) - b) <= 1e-8 * np.linalg.norm(b)


@pytest.mark.parametrize("index", [-1, 2, 2**31 - 1])
def test_an_index_out_of_range_is_refused(index):
    matrix = sp.csr_array([[2.0, -1], [-1, 2]])
    matrix.indices[1] = index
    with pytest.raises(ValueError, match=f"index {index} is out of range"):
        sl.LaplacianSolver(matrix)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_solver_works_after_fork():
    matrix, b = grounded(FAMILIES["grid"]()), np.ones(22_500)
    solver = sl.LaplacianSolver(matrix)
    x = solver.solve(b)
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(not np.allclose(solver.solve(b), x)))
    child.start()
    child.join(60)
    assert child.exitcode == 0
