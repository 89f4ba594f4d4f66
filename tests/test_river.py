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


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("delay", [None, 5])
def test_progressive_validation_on_a_growing_graph(weighted, delay):
    from river import evaluate, metrics

    from spinelearn.river import VertexClassifier

    graph, labels = generators.block_model([60, 60], 0.3, 0.01)
    order = np.random.default_rng(0).permutation(120).tolist()
    around = graph.adjacency.tolil().rows
    stream = []
    for at, v in enumerate(order):
        earlier = [other for other in around[v] if other in order[:at]]
        stream.append(({"vertex": v, "edges": dict.fromkeys(earlier, 2.0) if weighted else earlier}, int(labels[v])))
    model = VertexClassifier()
    assert evaluate.progressive_val_score(stream, model, metrics.Accuracy(), delay=delay).get() > 0.9
    grown = model.learner.graph
    assert grown.vertices.tolist() == order
    assert np.array_equal(grown.degrees, (1 + weighted) * graph.degrees[order])
    assert model.clone().learner.graph.n_vertices == 0
