import numpy as np
import pytest
from shared_data import points

import spinelearn as sl
from spinelearn import generators
from spinelearn.learners.laplacian.poisson_mbo import PoissonMBO


def predict(graph, known, labels, **params):
    learner = PoissonMBO(graph, **params)
    learner.learn_many(known, labels)
    return learner.predict_many()


def test_one_round_is_the_heat_equation_with_sources_from_poissons_labels():
    graph, truth = generators.block_model([30, 30, 30], 0.3, 0.05)
    known = [0, 30, 60]
    laplacian = np.diag(graph.degrees) - graph.adjacency.toarray()
    sources = np.zeros((90, 3))
    sources[known] = np.eye(3) - 1 / 3
    field = np.eye(3)[sl.label(graph, known, truth[known], "poisson").scores.argmax(axis=1)]
    for _ in range(5):
        field -= (laplacian @ field - sources) / graph.degrees.max()
    weights = predict(graph, known, truth[known], rounds=1, steps=5).scores / (field - field.min() + 1e-9)
    weights = weights[(field > field.min() + 1e-3).all(axis=1)]
    assert len(weights) > 30 and np.allclose(weights, weights[0])


@pytest.mark.parametrize(("priors", "sizes"), [(None, [50, 50]), ([0.2, 0.8], [20, 80]), ({1: 3, 0: 7}, [70, 30])])
def test_classes_get_their_shares(priors, sizes):
    labels = predict(generators.path(100)[0], [99, 0], [1, 0], priors=priors).labels
    assert labels.tolist() == np.repeat([0, 1], sizes).tolist()


def test_it_gains_on_poisson_with_one_label_for_each_class():
    X, truth = points("usps")
    graph = sl.knn_graph(X[:3000], 10)
    truth = truth[:3000]
    known = np.unique(truth, return_index=True)[1]
    priors = np.bincount(truth)
    plain = sl.label(graph, known, truth[known], "poisson", priors=priors)
    assert (
        np.mean(predict(graph, known, truth[known], priors=priors).labels == truth)
        > np.mean(plain.labels == truth) + 0.02
    )


@pytest.mark.parametrize("name", ["rounds", "steps"])
def test_counts_must_be_positive(name):
    with pytest.raises(ValueError, match=name):
        PoissonMBO(generators.path(3)[0], **{name: 0})
