"""Graphs on which other libraries go wrong, for every method to which each applies."""

import numpy as np
import pytest
from games import weighted_path

import spinelearn as sl
from spinelearn import generators

pytestmark = pytest.mark.usefixtures("either_engine")

# A cut is indifferent along a path, a support tree is lopsided, hops ignore weights,
# and the Perceptron's single pass fits no label exactly.
BY_DISTANCE = [method for method in sl.METHODS if method not in ("mincut", "support-tree", "perceptron")]
BY_WEIGHT = [method for method in sl.METHODS if method not in ("spine", "noisy-spine", "perceptron")]
KEEPING = [method for method, kind in sl.METHODS.items() if kind.traits.keeps_labels]


def ends(graph, method, **params):
    last = sl.Graph(graph).n_vertices - 1
    return sl.label(graph, [0, last], [0, 1], method, **params)


@pytest.mark.parametrize("method", sl.METHODS)
def test_unreachable_and_isolated_vertices(method):
    apart = sl.Graph.from_edges([0, 1, 3], [1, 2, 4])
    assert sl.label(apart, [0, 2], [0, 1], method).labels.mask.tolist() == [False] * 3 + [True] * 2
    dense = np.pad(generators.path(4)[0].adjacency.toarray(), (0, 1))
    prediction = sl.label(dense, [0, 3], [0, 1], method)
    assert prediction.labels.tolist()[::4] == [0, None] and np.isfinite(prediction.scores).all()
    assert method != "harmonic" or np.allclose(prediction.scores[:4, 1], [0, 1 / 3, 2 / 3, 1])


@pytest.mark.parametrize("method", BY_DISTANCE)
@pytest.mark.parametrize(("n", "weight"), [(100, 1), (10, 1e-12), (10, 1e12)])
def test_paths_split_in_the_middle_at_any_scale(method, n, weight):
    found = ends(weighted_path([weight] * (n - 1)), method).labels.sum()
    assert found == n // 2


@pytest.mark.parametrize("method", ["harmonic", "poisson", "regularized", "auto"])
def test_a_very_long_path_splits_in_the_middle(method):
    graph, truth = generators.path(200_000)
    assert np.array_equal(ends(graph, method).labels, truth)


def test_false_convergence():
    graph = weighted_path([1, 1e5, 3, 3])
    assert np.allclose(ends(graph, "harmonic").scores[:, 1], [0, 0.6, 0.6, 0.8, 1], atol=1e-5)
    assert np.allclose(sl.interpolate(graph, [0, 4], [0, 1], p=2).values, [0, 0.6, 0.6, 0.8, 1], atol=1e-5)
    assert ends(graph, "auto").labels.tolist() == [0, 1, 1, 1, 1]


@pytest.mark.parametrize("method", KEEPING)
def test_zero_right_hand_side(method):
    assert sl.label(generators.path(3)[0], [0, 1], [0, 1], method).labels.tolist()[:2] == [0, 1]
    if method != "perceptron":
        assert sl.label(generators.path(3)[0], [0, 1], [0, 1], method).labels[2] == 1


@pytest.mark.parametrize("method", BY_WEIGHT)
def test_weights_are_read_as_similarities(method):
    assert sl.label(weighted_path([1, 1, 9, 1]), [0, 1, 3, 4], [0, 0, 1, 1], method).labels[2] == 1


def test_the_spine_reads_weights_in_resistance():
    prediction = sl.label(weighted_path([1, 1, 9, 1]), [0, 1, 3, 4], [0, 0, 1, 1], "spine", distance="resistance")
    assert prediction.labels[2] == 1


@pytest.mark.parametrize("method", sl.METHODS)
def test_negative_weights_label_values_and_nothing_to_do(method):
    with pytest.raises(ValueError, match=r"edge \(1, 2\) has weight -1"):
        ends([[0, 2, 0], [2, 0, -1], [0, -1, 0]], method)
    graph, truth = generators.barbell(4)
    for classes in np.array([3, 7]), np.array([-1, 1]):
        assert np.array_equal(sl.label(graph, range(8), classes[truth], method).labels, classes[truth])
    assert sl.label(graph, [2], ["only"], method).labels.tolist() == ["only"] * 8


def test_resistance_with_uneven_weights_and_across_components():
    graph = weighted_path([1, 1e-15, 1])
    assert sl.resistance(graph, 0, 3) == pytest.approx(1e15 + 2, rel=1e-15)
    assert sl.resistance(sl.Graph.from_edges([0, 2], [1, 3]), 0, [0, 1, 2]).tolist() == [0, 1, np.inf]
