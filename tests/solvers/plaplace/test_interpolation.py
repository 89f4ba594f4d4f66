"""`interpolate` and its general form against the oracle, CVXPY and the reference."""

import pickle
from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph, weighted_path
from shared_data import oracle

import spinelearn as sl
from spinelearn import generators, reference
from spinelearn.solvers.resistance.effective import incidence

pytestmark = pytest.mark.usefixtures("either_engine")

POWERS = [1.01, 1.05, 1.2, 1.5, 2, 3, 10]
CASES = [f"p_interpolant_{name}" for name in ("weighted6", "two_clusters", "grid3x3", "weighted_path")]


def by_cvxpy(psi, known, values, p):
    import cvxpy

    u = cvxpy.Variable(psi.shape[1])
    problem = cvxpy.Problem(cvxpy.Minimize(cvxpy.pnorm(psi @ u, p, approx=False)), [u[known] == values])
    return problem.solve(cvxpy.CLARABEL) ** p


@pytest.mark.parametrize("name", CASES)
def test_the_oracle(name):
    case = oracle(name)
    graph, given = case["graph"], (case["vertices"], case["values"])
    for p, values, energy in zip(case["parameters"]["p"], case["expected"]["values"], case["expected"]["energy"]):
        psi = incidence(graph, 1 / p) * graph.unit ** (1 / p)
        for fit in sl.interpolate(graph, *given, p, tol=1e-12), sl.interpolate_seminorm(psi, *given, p, tol=1e-12):
            assert fit.energy == pytest.approx(energy, rel=2e-12) and np.allclose(fit.values, values, atol=1e-5)
        assert reference.interpolate(graph, *given, p)[1] == pytest.approx(energy, rel=1e-8)
        for tol in 0.1, 1e-3, 1e-6:
            fit = sl.interpolate(graph, *given, p, tol)
            assert fit.gap <= tol and fit.energy * (1 - fit.gap) <= energy * (1 + 1e-13) <= fit.energy * (1 + 1e-12)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("p", POWERS)
@pytest.mark.parametrize("seed", range(2))
def test_cvxpy_and_the_reference_agree(p, seed):
    graph = random_graph(seed, 40, 60, weighted=seed)
    known, values = np.arange(0, 40, 7), np.random.default_rng(seed).normal(size=6)
    fit = sl.interpolate(graph, known, values, p, tol=1e-8)
    assert fit.energy == pytest.approx(graph.unit * by_cvxpy(incidence(graph, 1 / p), known, values, p), rel=2e-6)
    assert fit.energy == pytest.approx(reference.interpolate(graph, known, values, p)[1], rel=2e-6)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("p", [1.1, 1.5, 2, 4])
@pytest.mark.parametrize("shape", ["tall", "sparse", "deficient"])
def test_any_linear_map(p, shape):
    rng = np.random.default_rng(0)
    psi = {
        "tall": rng.normal(size=(30, 12)),
        "sparse": sp.diags_array([1.0, -2, 1], offsets=[0, 1, 2], shape=(98, 100)),
        "deficient": np.tile(rng.normal(size=(30, 4)), 3) * (np.arange(12) % 4 + np.arange(12) // 4 != 0)
        + np.eye(30, 12) * (np.arange(12) < 2),
    }[shape]
    known, values = [0, 1, 5, 11], [1, -1, 2, 0.5]
    fit = sl.interpolate_seminorm(psi, known, values, p, tol=1e-8)
    assert fit.energy == pytest.approx(by_cvxpy(psi, known, values, p), rel=1e-5) and fit.gap <= 1e-8
    assert np.allclose(np.delete(psi.T @ fit.currents, known), 0, atol=1e-7)


def spread(graph, decades):
    a, b, _ = graph.edges()
    return sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(0).uniform(-decades, 0, len(a)))


HARD = {
    "path": lambda: generators.path(20_000)[0],
    "uneven path": lambda: spread(generators.path(300)[0], 6),
    "grid": lambda: generators.grid(60, 60)[0],
    "uneven grid": lambda: spread(generators.grid(40, 40)[0], 12),
    "power law": lambda: generators.power_law(4000)[0],
    "lollipop": lambda: generators.lollipop(60, 500)[0],
    "tree": lambda: generators.tree(3000)[0],
    "cylinder": lambda: generators.cylinder(6, 100)[0],
}


@pytest.mark.parametrize("p", POWERS)
@pytest.mark.parametrize("family", HARD)
def test_hard_families_reach_the_gap(family, p):
    graph = HARD[family]()
    known = np.random.default_rng(0).choice(graph.n_vertices, 6, replace=False)
    fit = sl.interpolate(graph, known, [0, 1, 0, 1, 0.3, 1], p)
    assert fit.gap <= 1e-6 and fit.solves <= 60 and 0 <= fit.values.min() <= fit.values.max() <= 1


def test_a_warm_start_saves_solves():
    graph = generators.grid(40, 40)[0]
    first = sl.interpolate(graph, [0, 700, 1599], [1, 0.2, -1], 1.2)
    again = sl.interpolate(graph, [0, 700, 1599], [1, 0.2, -1], 1.2, x0=first)
    assert again.solves < first.solves and again.energy == pytest.approx(first.energy, rel=2e-6)


@pytest.mark.parametrize("p", [1, 1.3, 2, 4])
def test_scale_offset_and_components(p):
    graph = sl.Graph.from_edges([0, 1, 2, 4, 6], [1, 2, 3, 5, 7], [1, 2, 3, 1, 1])
    fit = sl.interpolate(graph, [0, 3, 4], [0, 1, 7], p, tol=1e-12)
    assert fit.values[4:6].tolist() == [7, 7] and np.isnan(fit.values[6:]).all()
    moved = sl.interpolate(graph.adjacency * 1e-12, [0, 3, 4], 1e6 + 1e3 * np.array([0, 1, 7]), p, tol=1e-12)
    assert np.allclose((moved.values[:6] - 1e6) / 1e3, fit.values[:6], atol=1e-5)
    assert moved.energy == pytest.approx(fit.energy * 1e-12 * 1e3**p)
    assert np.allclose(
        pickle.loads(pickle.dumps(sl.interpolate(graph, [0, 3], [0, 1], p))).currents.sum(axis=1)[1:3], 0
    )


@pytest.mark.parametrize("seed", range(10))
def test_p_1_matches_enumeration(seed):
    graph, levels = random_graph(seed, 9, 10, weighted=seed % 2), [-1.0, 0.5, 2, 2.5]
    a, b, weight = graph.edges()
    every = np.array([[*levels, *rest] for rest in product(levels, repeat=5)])
    energies = np.abs(every[:, a] - every[:, b]) @ (np.ones(len(a)) if weight is None else weight)
    fit = sl.interpolate(graph, range(4), levels, p=1)
    assert fit.energy == pytest.approx(energies.min())
    assert np.array_equal(fit.values, every[energies <= energies.min() + 1e-9].min(axis=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 0.5}, "not convex"),
        ({"p": np.inf}, "p must lie"),
        ({"values": [0, np.nan]}, "finite"),
        ({"values": [0]}, "2 vertices"),
        ({"vertices": [1, 1]}, "vertex 1 has two values"),
        ({"vertices": [], "values": []}, "no values"),
        ({"x0": [0]}, "x0"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        sl.interpolate(weighted_path([1, 2]), **({"vertices": [0, 2], "values": [0, 1]} | options))
