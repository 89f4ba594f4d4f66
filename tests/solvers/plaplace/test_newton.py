"""The safeguards of Newton's method, and the steps that it takes."""

import numpy as np
import pytest
from bottlenecks import bottleneck

import spinelearn as sl
from spinelearn import generators
from spinelearn.solvers.laplacian import preconditioners
from spinelearn.solvers.plaplace import newton
from spinelearn.solvers.plaplace._free_components import FreeComponents
from spinelearn.solvers.plaplace.graph_map import GraphMap
from spinelearn.solvers.plaplace.newton import Newton
from spinelearn.solvers.plaplace.projection import Projection


def grid(side, decades=0):
    a, b, _ = generators.grid(side, side)[0].edges()
    return sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(0).uniform(-decades, 0, len(a)))


def edge_map(graph, values, threads=1):
    """The problem with `values` held at as many random vertices."""
    n = graph.n_vertices
    label = np.full(n, -1, np.int32)
    label[np.random.default_rng(0).choice(n, len(values), replace=False)] = np.arange(len(values))
    components = FreeComponents(graph)
    edges = GraphMap(graph, components, components.explore(label, np.arange(n, dtype=np.int32))[0], threads)
    return edges.holding(np.array(values, float)[label[edges.boundary]])


def converged(edges, p, tolerance=1e-10, **options):
    solver = Newton(edges, p, **options)
    solver.converge(tolerance)
    return solver


VALUES = [0, 1, 0, 1, 0.3, 1]


@pytest.mark.parametrize(("p", "most"), [(1.01, 21), (1.5, 13), (3, 9), (10, 17), (50, 21), (300, 26)])
def test_few_steps_for_any_p(p, most):
    solver = converged(edge_map(grid(20, 6), VALUES), p)
    assert solver.gap <= 1e-10 and solver.steps <= most


def test_the_scale_of_the_values_does_not_underflow_a_large_power():
    small = converged(edge_map(grid(10), 1e-9 * np.array(VALUES)), 50)
    assert np.allclose(1e9 * small.d.max(), converged(edge_map(grid(10), VALUES), 50).d.max())


def test_a_warm_start_begins_with_little_smoothing():
    graph = generators.grid(20, 20)[0]
    first = sl.interpolate(graph, [0, 399], [0, 1], 1.2)
    assert sl.interpolate(graph, [0, 399], [0, 1], 1.2, x0=first).solves <= 7


def test_the_certified_flow_is_conserved():
    edges = edge_map(grid(20), VALUES)
    assert np.abs(edges.divergence(converged(edges, 1.5, 1e-2).flow)).max() < 1e-12


def test_a_load_converges_as_quickly_as_a_boundary():
    edges = edge_map(grid(10), VALUES)
    solver = converged(edges, 1.2, load=30 * np.random.default_rng(0).normal(size=edges.n))
    assert solver.gap <= 1e-10 and solver.steps <= 20


def test_a_projection_can_undo_another():
    graph = generators.star(8)[0]
    w, dual = np.zeros((2, 8))
    projection = Projection(graph, np.arange(8, dtype=np.int32), 1, 2, 1.1, 1)
    projection.apply(w, dual, 2.0)
    assert w[1] - w[2] == 2 and w[0] == pytest.approx(1)
    projection.apply(w, dual, -2.0)
    assert not w.any() and not dual.any()


def test_a_gap_below_float64_soon_ends_at_its_floor():
    solver = converged(edge_map(grid(10), VALUES), 1.3, 0.0, load=1e6 * (np.arange(94) == 0))
    assert solver.gap <= 1e-12 and solver.steps < 100
    solver = converged(edge_map(grid(10, 6), VALUES), 50, -1.0)  # a tolerance that no gap can meet
    assert solver.gap <= 1e-12 and solver.steps < 100


def test_a_gap_that_rounding_does_not_explain_is_an_error(monkeypatch):
    monkeypatch.setattr(newton, "MAX_STEPS", 3)
    with pytest.raises(sl.ConvergenceError, match="stalled"):
        converged(edge_map(grid(10), VALUES), 1.1)


def test_conductances_beyond_the_linear_solver_bring_more_smoothing():
    class Limited(GraphMap):
        def solve(self, conductance, sides, roughness):
            if conductance.max() > 1e19 * conductance.min():
                raise sl.ConvergenceError
            return super().solve(conductance, sides, roughness)

    edges = edge_map(bottleneck("barbell", 0, 10, 0, 1e-9), [0, 1, 1])
    edges.__class__ = Limited
    solver = Newton(edges, 1.01)
    for _ in range(40):
        solver.step()
    assert solver.certify() <= 1e-6


@pytest.mark.parametrize("load", [None, np.zeros(94)])
def test_linear_solves_tighten_while_the_certificate_lags_the_estimate(monkeypatch, load):
    edges = edge_map(grid(10), VALUES)
    solver = Newton(edges, 1.5, load=load)
    asked = []
    solve = edges.solve
    monkeypatch.setattr(edges, "solve", lambda *args: asked.append(args[2]) or solve(*args))
    gaps = iter([1.0, 1.0, 0.0])
    monkeypatch.setattr(solver, "certify", lambda: next(gaps))
    solver.converge(1e-6)
    assert asked[0] / asked[-1] == pytest.approx(100)


def test_the_line_search_shortens_stretches_and_ignores_rounding():
    def parabola(least):
        return lambda length: 100 + (length - least) ** 2, 100 + least**2, -2 * least

    assert newton._line_search(*parabola(0.125), stretch=True) == 0.125
    assert newton._line_search(*parabola(4), stretch=False) == 1
    assert newton._line_search(*parabola(4), stretch=True) == 4
    assert newton._line_search(lambda length: 1 + 1e-13, 1, -1e-15, stretch=False) == 1


@pytest.mark.parametrize(("length", "factor"), [(1, newton.SHRINK), (0.5, 0.5), (0.1, 1)])
def test_the_smoothing_shrinks_only_as_steps_succeed(monkeypatch, length, factor):
    solver = Newton(edge_map(grid(10), VALUES), 1.5)
    before = solver._smoothing
    monkeypatch.setattr(newton, "_line_search", lambda *args, **options: length)
    solver.step()
    assert solver._smoothing == before * factor


def test_jacobi_is_not_tried_again_once_it_has_failed(monkeypatch):
    edges = edge_map(grid(100), np.arange(400) % 2)
    rng = np.random.default_rng(0)
    edges.solve(10 ** rng.uniform(-12, 0, len(edges.a)), rng.normal(size=(edges.n, 1)), 1e-6)
    monkeypatch.delattr(preconditioners, "jacobi")
    sides = rng.normal(size=edges.n)
    x = edges.solve(edges.weight, sides[:, None], 1e-8)[:, 0]
    assert np.allclose(edges.divergence(edges.weight * edges.apply(x)), sides, atol=1e-5)


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_any_number_of_threads_share_the_edges(monkeypatch, threads):
    alone = converged(edge_map(grid(30, 2), VALUES), 1.5)
    monkeypatch.setattr(newton, "EDGES_PER_THREAD", 100)
    shared = converged(edge_map(grid(30, 2), VALUES, threads), 1.5)
    assert shared.gap <= 1e-10 and np.allclose(shared.x, alone.x, atol=1e-6)
