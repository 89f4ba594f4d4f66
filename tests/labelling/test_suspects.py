"""`suspects`: wrong labels come first."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import spinelearn as sl


def noisy(truth, count, wrong):
    """Some vertices, and labels of which the first few are wrong."""
    rng = np.random.default_rng(0)
    known = rng.choice(len(truth), count, replace=False)
    given = truth[known]
    k = truth.max() + 1
    given[:wrong] = (given[:wrong] + rng.integers(1, k, wrong)) % k
    return known, given


def suspects(learner, known, given):
    learner.learn_many(known, given)
    return learner.suspects()


@pytest.mark.parametrize(("count", "wrong"), [(60, 6), (600, 30), (600, 150)])
def test_wrong_labels_come_first_and_the_doubt_counts_them(count, wrong):
    graph, truth = sl.generators.block_model([600, 400, 200], 0.05, 0.002)
    known, given = noisy(truth, count, wrong)
    vertices, doubt = suspects(sl.Auto(graph), known, given)
    assert sorted(vertices) == sorted(known)
    assert (np.diff(doubt) <= 0).all()
    assert roc_auc_score(np.isin(vertices, known[:wrong]), doubt) > 0.99
    if wrong <= count / 10:  # beyond that, wrong labels are hard to tell from weak evidence
        assert doubt.sum() == pytest.approx(wrong, rel=0.25)


def test_labels_far_apart_on_a_path_still_judge_each_other():
    learner = sl.Spine(sl.generators.path(3000)[0])
    known = np.arange(50, 3000, 100)
    given = np.where(known == 650, 1, known // 1500)
    vertices, doubt = suspects(learner, known, given)
    assert vertices[0] == 650
    assert doubt[0] > 2 * doubt[1]


def test_features_count():
    truth = np.arange(400) % 4
    features = 4 * np.eye(4)[truth] + np.random.default_rng(1).normal(size=(400, 4))
    known, given = noisy(truth, 100, 10)
    graph = sl.Graph.from_edges([0], [1], vertices=range(400))
    vertices, doubt = suspects(sl.Auto(graph, features=features), known, given)
    assert roc_auc_score(np.isin(vertices, known[:10]), doubt) > 0.97


def test_numbering_and_order_do_not_matter():
    graph, truth = sl.generators.block_model([200, 200, 100], 0.05, 0.01)
    known, given = noisy(truth, 200, 20)
    order = np.random.default_rng(0).permutation(500)
    shuffled = sl.Harmonic(sl.Graph(graph.adjacency[order][:, order]).with_ids(order))
    for vertex, label in zip(known[::-1], given[::-1]):
        shuffled.learn_one(vertex, label)
    expected = dict(zip(*suspects(sl.Harmonic(graph), known, given)))
    assert dict(zip(*shuffled.suspects())) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", sl.METHODS)
def test_with_no_label_one_class_or_lone_labels(method):
    learner = sl.make_learner(sl.Graph.from_edges([0, 1], [1, 2], vertices=[3]), method)
    assert len(learner.suspects().vertices) == 0
    assert suspects(learner, [0, 1], ["a", "a"]).doubt.tolist() == [0, 0]
    vertices, doubt = suspects(learner, [3], ["b"])
    assert sorted(vertices) == [0, 1, 3]
    assert ((doubt >= 0) & (doubt <= 1)).all()


def test_one_telling_column_among_many_counts():
    graph, truth = sl.generators.block_model([300] * 2, 0.01, 0.01)
    features = np.random.default_rng(1).normal(size=(600, 400))
    features[:, 0] += 4 * truth
    known = np.arange(0, 600, 5)
    given = np.where(known % 50, truth[known], 1 - truth[known])
    vertices, doubt = suspects(sl.Auto(graph, features=features), known, given)
    assert roc_auc_score(vertices % 50 == 0, doubt) > 0.97


def test_features_count_where_components_are_small():
    """There a label is the only one that the edges bring to its vertex."""
    truth = np.arange(1200) // 2 % 4
    features = 3 * np.eye(4)[truth] + np.random.default_rng(1).normal(size=(1200, 4))
    known, given = noisy(truth, 100, 10)
    graph = sl.Graph.from_edges(range(0, 1200, 2), range(1, 1200, 2))
    vertices, doubt = suspects(sl.Auto(graph, features=features), known, given)
    assert roc_auc_score(np.isin(vertices, known[:10]), doubt) > 0.97


def test_base_scores_count():
    truth = np.arange(400) % 4
    known, given = noisy(truth, 100, 10)
    graph = sl.Graph.from_edges([0], [1], vertices=range(400))
    vertices, doubt = suspects(sl.Auto(graph, base_scores=0.1 + 0.6 * np.eye(4)[truth]), known, given)
    assert roc_auc_score(np.isin(vertices, known[:10]), doubt) > 0.97


def test_the_only_label_of_a_class_is_not_doubted_for_that():
    graph, truth = sl.generators.block_model([30] * 40, 0.5, 0.001)
    known = np.concatenate([np.arange(0, 900, 10), np.arange(900, 1200, 30)])
    given = truth[known]
    given[0:15:3] += 5
    vertices, doubt = suspects(sl.Auto(graph), known, given)
    assert sorted(vertices[:5]) == known[0:15:3].tolist()
    assert doubt[vertices >= 900].max() < 0.2


def test_degrees_count():
    """The edges are random, but one class has four times as many."""
    truth = np.arange(1000) % 2
    chances = (1 + 3 * truth) / (1 + 3 * truth).sum()
    graph = sl.Graph.from_edges(*np.random.default_rng(0).choice(1000, (2, 10_000), p=chances), vertices=range(1000))
    known, given = noisy(truth, 100, 10)
    vertices, doubt = suspects(sl.Auto(graph), known, given)
    assert roc_auc_score(np.isin(vertices, known[:10]), doubt) > 0.97
