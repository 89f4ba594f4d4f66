"""Evaluation on held-out labels."""

import numpy as np
import pandas as pd
import pytest

import spinelearn as sl
from spinelearn import generators
from spinelearn.study import compare_bounds, evaluate, metrics


def test_evaluation_never_tests_a_label_that_it_showed():
    graph, labels = generators.barbell(6)
    outcome = evaluate(graph, [*range(12)] * 2, [*labels] * 2, ["spine"], budgets=[2], repeats=1)[0]
    assert len(outcome.wrong) == 8


def test_the_measures_by_hand():
    truth = np.array([0, 0, 0, 1])
    predicted = np.array([0, 1, -1, 1])
    assert metrics.of_labels(truth, predicted, None) == pytest.approx((2 / 3, (1 / 2 + 2 / 3) / 2))
    assert metrics.of_labels(truth, predicted, 1) == pytest.approx((2 / 3, 2 / 3))
    scores = {1: np.array([0.1, 0.9, 0.2, 0.8])}
    assert metrics.of_scores(truth, scores, 1) == pytest.approx((2 / 3, 1 / 2))
    assert metrics.of_scores(truth, scores, 0) == pytest.approx((1 / 2, 3 / 4))
    assert np.isnan(metrics.of_scores(truth[:3], {}, None)).all()
    found = metrics.calibration(np.array([0.55, 0.55, 1.0, 0.9, np.nan]), np.array([True, False, False, False, True]))
    assert found.share.tolist() == [0.5, 0.5] and found.error == pytest.approx(0.05)


def test_scores_belong_to_their_classes_whichever_comes_first():
    graph, _ = generators.barbell(6)
    (outcome,) = evaluate(
        graph, range(12), np.array(["z", "a"])[np.arange(12) // 6], ["harmonic"], [1], 1, positive="a"
    )
    assert (outcome.f1, outcome.roc_auc, outcome.average_precision) == (1, 1, 1)


@pytest.mark.parametrize("name", ["features", "base_scores"])
def test_vertex_data_goes_to_the_methods_that_take_it(name):
    rng = np.random.default_rng(0)
    graph = sl.Graph.from_edges(*rng.integers(0, 90, (2, 200)), vertices=range(90))
    labels = np.arange(90) % 3
    data = {name: pd.DataFrame(np.eye(3)[labels] + 0.1 * rng.random((90, 3))).sample(frac=1, random_state=0)}
    auto, harmonic = evaluate(graph, range(90), labels, ["auto", "harmonic"], [10], 1, **data)
    assert auto.accuracy > 0.9 > 0.6 > harmonic.accuracy
    outcomes = evaluate(graph, range(90), labels, ["auto"], [1], 3, chosen=True, **data)  # some miss a class
    assert [len(outcome.wrong) for outcome in outcomes] == [87] * 6
    with pytest.raises(ValueError, match=f"none of the methods takes {name}"):
        evaluate(graph, range(90), labels, ["harmonic"], [10], **data)


def test_chosen_labels_find_every_cluster_and_stay_among_the_known():
    graph, labels = generators.block_model([30] * 5, 0.5, 0.002)
    known = np.arange(1, 150, 2)
    outcomes = evaluate(graph, known, labels[known], ["harmonic"], [2, 1], 3, chosen=True)
    assert [len(outcome.wrong) for outcome in outcomes] == [65] * 6 + [70] * 6
    assert all(outcome.accuracy > 0.95 for outcome in outcomes if outcome.selection == "chosen")
    assert np.mean([outcome.accuracy for outcome in outcomes[6:] if outcome.selection == "random"]) < 0.85


@pytest.mark.filterwarnings("error")
def test_a_sample_of_one_class_raises_no_warning():
    graph, labels = generators.barbell(6)
    assert len(compare_bounds(graph, range(12), labels, ["harmonic"], [0.05])) == 1
    assert len(compare_bounds(graph, range(12), ["a"] * 12, ["harmonic"])) == 1
    assert evaluate(graph, range(12), ["a"] * 12, ["harmonic"], [1], 1)[0].f1 == 1


def test_the_measures_are_those_of_scikit_learn():
    from sklearn.metrics import average_precision_score, f1_score, recall_score, roc_auc_score

    rng = np.random.default_rng(0)
    truth = rng.choice([0, 1, 3], 500)
    predicted = np.where(rng.random(500) < 0.5, truth, rng.integers(-1, 6, 500))
    expected = [measure(truth, predicted, labels=[0, 1, 3], average="macro") for measure in (recall_score, f1_score)]
    assert metrics.of_labels(truth, predicted, None) == pytest.approx(expected)
    score = rng.integers(8, size=500) + 2.0 * (truth == 3)
    expected = [measure(truth == 3, score) for measure in (roc_auc_score, average_precision_score)]
    assert metrics.of_scores(truth, {3: score}, 3) == pytest.approx(expected)
