"""Class priors."""

import numpy as np
import pytest

import spinelearn as sl
from spinelearn.learners.base.priors import offsets_for

SCORED = [method for method in sl.METHODS if "priors" in sl.learners.methods.parameters(method)]


@pytest.mark.parametrize("method", SCORED)
def test_priors_set_the_predicted_shares(method):
    graph = sl.knn_graph(np.random.default_rng(0).random((60, 2)), 8)
    known, labels = [0, 1, 2, 3, 4, 5], list("abcabb")
    for priors, shares in ({"a": 6, "b": 3, "c": 1}, [36, 18, 6]), ([1, 1, 1], [20] * 3), ("labels", [20, 30, 10]):
        prediction = sl.label(graph, known, labels, method, priors=priors)
        assert np.abs(np.bincount(prediction.codes) - shares).max() <= 3
        assert np.array_equal(prediction.scores.argmax(axis=1), prediction.codes)
    for bad, message in ({"a": 1}, "class 'b'"), ([1, 1], "2 shares"), ([1, -1, 1], "negative"), ("even", "'even'"):
        with pytest.raises(ValueError, match=message):
            sl.label(graph, known, labels, method, priors=bad)


def test_labels_and_uncontested_components_count_towards_the_shares():
    graph = sl.Graph.from_edges([*range(19), *range(20, 29)], [*range(1, 20), *range(21, 30)])
    labels = sl.label(graph, [0, 19, 20], ["a", "b", "a"], "harmonic", priors=[1, 1]).labels
    assert "".join(labels) == "a" * 5 + "b" * 15 + "a" * 10


def test_offsets_meet_every_quota():
    scores = np.random.default_rng(0).normal(size=(300, 5)) + np.arange(5)
    scores[:30, 1:] = -np.inf
    wanted = np.array([100.0, 80, 60, 40, 20])
    assert np.bincount((scores + offsets_for(scores, wanted)).argmax(axis=1)).tolist() == wanted.tolist()
