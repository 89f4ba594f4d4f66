"""Every solver converges, to the right answer, on dense parts that hang together by long paths or faint edges."""

import numpy as np
import pytest
import scipy.sparse as sp
from bottlenecks import FAMILIES, bottleneck, exact_potentials

import spinelearn as sl
from spinelearn import generators, kernels

TREE_METHODS = {"committee", "spine", "noisy-spine", "shazoo"}  # these solve nothing
NONLINEAR_METHODS = ["p-seminorm", "p-projection"]
LINEAR_METHODS = sorted(set(sl.METHODS) - TREE_METHODS - set(NONLINEAR_METHODS))


def cases(test):
    test = pytest.mark.parametrize("bridge", [1, 1e-9])(test)
    return pytest.mark.parametrize(("seed", "family"), list(enumerate(FAMILIES)))(test)


def crowded_rows(graph, count):
    """Neighbours of one hub. Currents among them cancel, and potentials are small beside the graph's resistances."""
    hub = graph.degrees.argmax()
    return graph.indices[graph.indptr[hub] : graph.indptr[hub + 1]][:count]


def scattered_rows(graph, count, seed):
    return np.random.default_rng(seed).choice(graph.n_vertices, count, replace=False)


@cases
def test_every_linear_method_labels_every_vertex(seed, family, bridge):
    graph = bottleneck(family, seed, 60, 1500, bridge)
    for rows in crowded_rows(graph, 18), scattered_rows(graph, 6, seed):
        for method in LINEAR_METHODS:
            prediction = sl.label(graph, rows, np.arange(len(rows)) % 3, method)
            assert prediction.labels.count() == graph.n_vertices, method


@cases
def test_every_nonlinear_method_keeps_its_labels(seed, family, bridge):
    graph = bottleneck(family, seed, 10, 30, bridge)
    rows = scattered_rows(graph, 3, seed)
    for method in NONLINEAR_METHODS:
        assert sl.label(graph, rows, [0, 1, 0], method).labels[rows].tolist() == [0, 1, 0], method


@cases
def test_resistances_kernels_and_solutions_are_exact(seed, family, bridge):
    graph = bottleneck(family, seed, 40, 300, bridge)
    n = graph.n_vertices
    rows = np.r_[crowded_rows(graph, 3), scattered_rows(graph, 3, seed)]
    sources = np.eye(n)[:, rows]
    ground = sources[:, 0]
    green = exact_potentials(graph, ground, sources)  # with a unit conductance from rows[0] to ground

    resistances = (green[rows].diagonal() - 1).astype(float)
    assert np.allclose(sl.resistance(graph, rows[:, None], rows)[0], resistances, rtol=1e-9, atol=1e-15)
    assert np.allclose(sl.resistance(graph, rows[0], rows), resistances, rtol=1e-9, atol=1e-15)

    def is_near(found, exact):
        return np.abs(found - exact).max() <= 1e-8 * np.abs(exact).max()

    assert is_near(sl.LaplacianSolver(graph, ground).solve(sources, 1e-12), green)
    centred = exact_potentials(graph, ground, sources - np.longdouble(1) / n)
    centred -= centred.mean(axis=0)
    assert is_near(sl.LaplacianSolver(graph).solve(sources - 1 / n, 1e-12), centred)
    assert is_near(kernels.pseudoinverse(graph, rows), centred[rows])
    shifted = exact_potentials(graph, np.full(n, 1e-6), sources)
    assert is_near(kernels.regularized(graph, 1e6, rows), 1e-6 * shifted[rows])
    assert (kernels.diffusion(graph, 1, rows) >= -1e-12).all()


@cases
def test_interpolation_reaches_its_gap(seed, family, bridge):
    graph = bottleneck(family, seed, 25, 300, bridge)
    rows = scattered_rows(graph, 2, seed)
    for p in 1.05, 1.5, 2, 8:
        fit = sl.interpolate(graph, rows, [0, 1], p)
        assert fit.gap <= 1e-6
        assert fit.energy * sl.resistance_bound(graph, *rows, p) >= 1 - 1e-6


def barbell(size, length, bridge=1.0):
    """Two cliques, the first on the rows from 0, and a path of `length` edges whose first weighs `bridge`."""
    a, b = np.triu_indices(size, 1)
    path = size - 1 + np.arange(length + 1)
    weights = np.r_[np.ones(2 * len(a)), bridge, np.ones(length - 1)]
    return sl.Graph.from_edges(np.r_[a, a + path[-1], path[:-1]], np.r_[b, b + path[-1], path[1:]], weights)


@pytest.mark.parametrize(("length", "bridge"), [(1000, 1), (5000, 1), (1, 1e-9), (300, 1e-12)])
def test_currents_that_cancel_in_one_clique_leave_the_rest_at_one_potential(length, bridge):
    """These currents sum to about 1e-15, and no part of that may cross the bridge."""
    graph = barbell(100, length, bridge)
    sides = np.zeros((graph.n_vertices, 3))
    sides[:60] = np.eye(3)[np.arange(60) % 3] - 1 / 3
    x = sl.LaplacianSolver(graph).solve(sides, 1e-14)
    assert np.allclose(x - x[99], sides / 100, rtol=0, atol=1e-11)
    assert sl.label(graph, range(60), np.arange(60) % 3, "poisson").labels[:60].tolist() == [0, 1, 2] * 20


@pytest.mark.parametrize("bridge", [1e-9, 1e-12])
def test_a_dipole_far_from_ground_sends_no_current_over_the_bridge(bridge):
    sides = np.zeros(200)
    sides[[3, 4]] = 1, -1
    x = sl.LaplacianSolver(barbell(100, 1, bridge), np.arange(200) == 199).solve(sides, 1e-10)
    assert np.allclose(x, sides / 100, rtol=0, atol=1e-9)


@pytest.mark.parametrize("bridge", [1e-6, 1e-9])
def test_resistances_within_and_across_cliques_over_a_faint_bridge(bridge):
    graph = barbell(100, 1, bridge)
    a = np.arange(0, 199, 2)
    assert np.allclose(sl.resistance(graph, a, a + 1), 2 / 100, rtol=1e-9, atol=0)
    assert sl.resistance(graph, 99, 100) == pytest.approx(1 / bridge, rel=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("asymmetry", [0, 1e-6])
@pytest.mark.parametrize("n", [40, 600])
def test_a_laplacian_rounded_to_float32_is_still_a_laplacian(n, asymmetry, dtype):
    rng = np.random.default_rng(n)
    weights = np.triu(rng.random((n, n)) * (rng.random((n, n)) < 0.4), 1)
    weights += weights.T
    rounded = (weights * (1 + asymmetry * rng.random((n, n)))).astype(np.float32)
    matrix = sp.csgraph.laplacian(sp.csr_array(rounded)).astype(dtype)
    x = rng.normal(size=n)
    x -= x.mean()
    assert np.allclose(sl.LaplacianSolver(matrix).solve(matrix @ x), x, rtol=0, atol=1e-4)
    with pytest.raises(ValueError, match="sum to zero"):
        sl.LaplacianSolver(matrix).solve(np.ones(n))


def test_a_small_excess_is_not_taken_for_rounding():
    matrix = sp.csgraph.laplacian(generators.grid(5, 5)[0].adjacency) + 2.0**-20 * sp.eye_array(25)  # fits float32
    assert np.allclose(sl.LaplacianSolver(matrix).solve(np.ones(25)), 2.0**20)
