"""Class priors."""

import numpy as np
import pytest

import spinelearn as sl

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
