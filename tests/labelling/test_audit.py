"""An audit's guarantees: over every sample of tiny populations, and by simulation."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from shared_data import real_graph

import spinelearn as sl
from spinelearn.labelling import sampling
from spinelearn.labelling.audit import Audit, Certificate


def all_zero(confidence, vertices=None):
    """A prediction of the class 0 everywhere."""
    n = len(confidence)
    scores = np.column_stack([confidence, np.zeros(n)])
    return sl.Prediction(
        np.arange(n) if vertices is None else vertices, np.array([0, 1]), np.zeros(n, np.int32), scores
    )


@pytest.fixture
def remembered_bounds(monkeypatch):
    """Simulations ask for the same few bounds many times."""

    def remembering(compute):
        cached = cache(lambda population, size, values, delta: compute(population, size, np.array(values), delta))
        return lambda population, size, array, delta: cached(population, size, tuple(array.tolist()), delta)

    monkeypatch.setattr(sampling, "band", remembering(sampling.band))
    monkeypatch.setattr(sampling, "most_unseen", remembering(sampling.most_unseen))


@pytest.mark.usefixtures("remembered_bounds")
@pytest.mark.parametrize("confidence", [np.arange(8.0), np.arange(8.0) // 3], ids=["distinct", "tied"])
def test_no_pattern_of_errors_breaks_a_guarantee(confidence):
    n, size, delta, precision = 8, 3, 0.4, 0.5
    samples = [np.array(sample) for sample in combinations(range(n), size)]
    patterns = np.array(list(product([False, True], repeat=n)))
    floor_fails = np.zeros(len(patterns))
    set_fails = np.zeros(len(patterns))
    for sample, wrong in product(samples, product([False, True], repeat=size)):
        certificate = Certificate(np.arange(n), confidence, sample, np.array(wrong), delta)
        accepted = certificate.accepted(precision)
        possible = (patterns[:, sample] == wrong).all(axis=1)
        floor_fails += possible & ((~patterns).mean(axis=1) < certificate.accuracy)
        set_fails += possible & ((~patterns[:, accepted]).sum(axis=1) < precision * len(accepted))
    assert delta / 2 < floor_fails.max() / len(samples) <= delta
    assert delta / 4 < set_fails.max() / len(samples) <= delta


@pytest.mark.usefixtures("remembered_bounds")
def test_the_search_over_thresholds_is_paid_for():
    """Every threshold just misses the precision, so to accept anything is nearly always to fail."""
    truth = (np.arange(3000) % 10 == 0).astype(int)
    truth[1:30:10] = 1
    prediction = all_zero(np.linspace(1, 0.5, 3000))
    failures = 0
    for seed in range(1000):
        audit = Audit(prediction, seed=seed)
        accepted = audit.certify(truth[audit.vertices], delta=0.1).accepted(0.9)
        failures += truth[accepted].sum() > 0.1 * len(accepted)
    assert 30 < failures <= 100


@pytest.mark.usefixtures("remembered_bounds")
def test_on_a_real_graph_the_floor_holds_and_is_near():
    adjacency, truth = real_graph("cora", largest=False)
    known = np.arange(500)
    prediction = sl.label(adjacency, known, truth[known], "consistency")
    right = (prediction.labels == truth).filled(False)
    audits = [Audit(prediction, exclude=known, seed=seed) for seed in range(400)]
    certificates = [audit.certify(truth[audit.vertices]) for audit in audits]
    gaps = right[500:].mean() - np.array([certificate.accuracy for certificate in certificates])
    assert np.mean(gaps < 0) < 0.07
    assert gaps.mean() < 0.056
    accepted = [certificate.accepted(0.75) for certificate in certificates]
    assert np.mean([right[ids].sum() < 0.75 * len(ids) for ids in accepted]) < 0.05
    assert np.mean([len(ids) for ids in accepted]) > 1000


def test_the_sample_is_uniform_over_what_is_not_excluded():
    prediction = all_zero(np.ones(12), np.array(list("abcdefghijkl"), object))
    samples = [Audit(prediction, 4, exclude={"a", "l"}, seed=seed).vertices for seed in range(1000)]
    assert all(len(set(sample)) == 4 for sample in samples)
    names, counts = np.unique(np.concatenate(samples), return_counts=True)
    assert "".join(names) == "bcdefghijk"
    assert np.abs(counts - 400).max() < 60
    assert (Audit(prediction, 4, exclude=["l", "a", "a"]).vertices == samples[0]).all()


def test_accepted_is_the_confident_unchecked_end_and_splits_no_tie():
    confidence = np.repeat([0.6, 0.9, 0.8], 1000)
    truth = (np.arange(3000) < 900).astype(int)
    audit = Audit(all_zero(confidence), 300)
    accepted = audit.certify(truth[audit.vertices]).accepted(0.9)
    assert accepted.tolist() == np.setdiff1d(np.arange(1000, 3000), audit.vertices).tolist()


def test_a_vertex_without_a_prediction_is_wrong_and_never_accepted():
    graph = sl.Graph.from_edges(range(399), range(1, 400), vertices=range(420))
    learner = sl.Spine(graph)
    learner.learn_one(0, "a")
    prediction = learner.predict_many()
    assert Audit(prediction, 420).certify(["a"] * 420).accuracy == 400 / 420
    accepted = Audit(prediction, 100).certify(["a"] * 100).accepted(0.5)
    assert len(accepted) > 290
    assert accepted.max() < 400


def test_a_vertex_that_was_predicted_twice_counts_once():
    assert Audit(all_zero(np.ones(4), np.array([5, 7, 5, 9])), 2, exclude=[5]).population == 2


def test_answers_come_in_order_or_by_id_and_may_be_new_classes():
    audit = Audit(all_zero(np.ones(50)), 10)
    answers = [0] * 7 + [1, 2, 3]
    by_id = dict(sorted(zip(audit.vertices.tolist(), answers))) | {-1: 0}
    for given in (answers, np.array(answers, float), pd.Series(answers), by_id):
        assert audit.certify(given).mistakes == 3
    assert audit.certify([9] * 10).accuracy == 0


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([0, 0], "3 vertices, but there are 2 answers"),
        ([0] * 50, "3 vertices, but there are 50 answers"),
        ([0, None, 0], "is missing"),
        ([0, np.nan, 0], "is missing"),
        ([0, pd.NA, 0], "is missing"),
        ([0, " ", 0], "is missing"),
        ({}, "is missing"),
        (np.ma.array([0, 0, 0], mask=[0, 1, 0]), "masked"),
        (["0", "0", "1"], "same type"),
    ],
)
def test_bad_answers(answers, message):
    with pytest.raises(ValueError, match=message):
        Audit(all_zero(np.ones(50)), 3).certify(answers)


def test_bad_arguments():
    prediction = all_zero(np.ones(5))
    with pytest.raises(ValueError, match="size is 5, but only 4"):
        Audit(prediction, 5, exclude=[0])
    with pytest.raises(ValueError, match="vertex 5, which is not in the prediction"):
        Audit(prediction, 2, exclude=[5])
    with pytest.raises(ValueError, match="size must be at least 1"):
        Audit(prediction, 0)
    with pytest.raises(TypeError, match="prediction must be"):
        Audit(prediction.labels)
    with pytest.raises(ValueError, match="delta"):
        Audit(prediction, 1).certify([0], delta=0)
    with pytest.raises(ValueError, match="precision"):
        Audit(prediction, 1).certify([0]).accepted(95)
