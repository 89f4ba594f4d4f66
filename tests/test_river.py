"""The River classifier."""

import numpy as np
import pytest
from river import evaluate, metrics

import spinelearn as sl
from spinelearn import generators
from spinelearn.river import VertexClassifier


@pytest.mark.parametrize("method", ["committee", "noisy-spine", "harmonic"])
def test_rivers_progressive_validation(method):
    graph, labels = generators.block_model([40] * 3, 0.3, 0.03)
    order = np.random.default_rng(0).permutation(120)
    stream = [({"vertex": v}, y) for v, y in zip(order.tolist(), labels[order].tolist())]
    model = VertexClassifier(graph, method)
    score = evaluate.progressive_val_score(stream, model, metrics.Accuracy())
    assert score.get() == pytest.approx(1 - sl.make_learner(graph, method).run(order, labels[order]).wrong[1:].mean())
    assert model.clone().predict_one({"vertex": 0}) is None
    assert evaluate.progressive_val_score(stream, model.clone(), metrics.CrossEntropy()).get() < 3
