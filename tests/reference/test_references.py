"""The references against SciPy and closed forms. Each is compared with its kernel in that kernel's tests."""

import numpy as np
import pytest
from games import random_graph, weighted_path
from scipy.optimize import minimize
from scipy.sparse import csgraph

import spinelearn as sl
from spinelearn import reference
from spinelearn.reference import trees


@pytest.mark.parametrize("seed", range(3))
def test_distances_are_scipys(seed):
    graph = random_graph(seed, weighted=True, components=2)
    expected = csgraph.dijkstra(graph.unit * graph.adjacency.power(-1), indices=[0, 5], min_only=True)
    assert np.allclose(reference.distances(graph, [0, 5]), expected)


@pytest.mark.parametrize("seed", range(3))
def test_the_minimum_cut_is_scipys_maximum_flow(seed):
    capacities = (10 * random_graph(seed, extra=90, weighted=True).adjacency).astype(np.int32)
    value, side = reference.minimum_cut(capacities, [0], [1])
    assert value == csgraph.maximum_flow(capacities, 0, 1).flow_value
    assert sl.cut(capacities, np.isin(np.arange(30), list(side))) == value


@pytest.mark.parametrize("excess", [0, 0.5])
def test_the_solver_applies_the_pseudoinverse(excess):
    matrix = csgraph.laplacian(random_graph(0, weighted=True, components=2).adjacency).toarray()
    matrix[0, 0] += excess
    b = matrix @ np.random.default_rng(0).normal(size=(30, 2))
    assert np.allclose(reference.LaplacianSolver(matrix).solve(b), np.linalg.pinv(matrix, 1e-10) @ b, atol=1e-6)


@pytest.mark.parametrize("p", [1.5, 2, 4])
def test_on_a_path_the_voltage_divides_by_p_resistance(p):
    weights = np.array([1.0, 4, 2])
    drops = weights ** (-1 / (p - 1))
    u, energy = reference.interpolate(weighted_path(weights), [0, 3], [0, 1], p)
    assert np.allclose(u[1:], np.cumsum(drops) / drops.sum(), atol=1e-5)
    assert energy == pytest.approx(drops.sum() ** (1 - p))


def test_the_svm_dual_reaches_scipys_optimum():
    points = np.random.default_rng(0).normal(size=(12, 3))
    gram, signs = points @ points.T, np.tile([1, -1], 6)

    def loss(c):
        return c @ gram @ c / 2 - signs @ c

    limits = [sorted((0, sign)) for sign in signs]
    expected = minimize(loss, np.zeros(12), bounds=limits, constraints={"type": "eq", "fun": np.sum}, tol=1e-12)
    assert loss(np.array(reference.svm_dual(gram.tolist(), signs.tolist(), [1] * 12))) == pytest.approx(expected.fun)


@pytest.mark.parametrize("seed", range(3))
def test_the_strong_tree_is_as_heavy_as_scipys(seed):
    graph = random_graph(seed, extra=90, weighted=True, components=2)
    scores = trees.strengths(graph)
    matrix = sl.Graph.from_edges(*zip(*scores), list(scores.values())).adjacency
    expected = -csgraph.minimum_spanning_tree(-matrix).sum()
    assert sum(scores[edge] for edge in trees.strong_tree(graph)) == pytest.approx(expected)
