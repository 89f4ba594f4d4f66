import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from shared_data import points, real_graph

import spinelearn as sl
from spinelearn import generators
from spinelearn.learners.auto.feature_evidence import Features
from spinelearn.learners.auto.folds import Folds
from spinelearn.learners.auto.graph_evidence import GraphEvidence
from spinelearn.learners.auto.inference import Inference
from spinelearn.learners.auto.walk import Walk
from spinelearn.learners.base.priors import offsets_for


def accuracy(graph, labels, known, method="auto"):
    return np.delete(sl.label(graph, known, labels[known], method).labels == labels, known).mean()


def test_one_label_for_each_class_is_enough_where_harmonic_collapses():
    adjacency, labels = real_graph("mnist_10nn")
    known = np.unique(labels, return_index=True)[1]
    assert accuracy(adjacency, labels, known) > 0.7 > 0.4 > accuracy(adjacency, labels, known, "harmonic")


@pytest.mark.parametrize("known", [[0, 300, 600], range(0, 900, 20), range(0, 900, 2)])
def test_blocks_are_found_at_any_budget(known):
    graph, labels = generators.block_model([300] * 3, 0.05, 0.005)
    assert accuracy(graph, labels, list(known)) > 0.99


def test_labels_at_hubs_do_not_tilt_the_scores_of_all_other_vertices():
    graph, labels = generators.power_law(4000, degree=4, exponent=2.1, classes=3, mixing=0.15)
    hubs = np.argsort(-graph.degrees)[:30]
    poisson = np.mean(sl.label(graph, hubs, labels[hubs], "poisson").labels == labels)
    order = np.sort(hubs).astype(np.int32)
    evidence = GraphEvidence(Folds(Walk(graph, 1), order, labels[order]), joined=False)
    assert np.mean(evidence.kinds["Poisson"].everywhere.argmax(axis=1) == labels) > poisson - 0.02
    assert accuracy(graph, labels, hubs) > poisson - 0.02


def test_where_the_graph_says_nothing_the_majority_wins():
    graph, labels = generators.block_model([1600, 400], 0.01, 0.01)
    assert accuracy(graph, labels, np.arange(0, 2000, 5)) > 0.79


def test_the_majority_also_wins_with_too_few_labels_to_validate_on():
    found = []
    for seed in range(20):
        graph, labels = generators.block_model([80, 20], 0.04, 0.04, seed)
        found.append([accuracy(graph, labels, np.arange(0, 100, 5), method) for method in ("auto", "harmonic")])
    auto, harmonic = np.mean(found, axis=0)
    assert auto > harmonic - 0.04


def test_uneven_classes_in_few_dimensions_keep_their_sizes():
    X = np.random.default_rng(0).random((5000, 3))
    graph, labels = sl.knn_graph(X, 10), (X[:, 0] > 0.8).astype(int)
    known = [np.concatenate([np.flatnonzero(labels == c)[i : i + 8] for c in (0, 1)]) for i in range(0, 80, 8)]
    auto, poisson = (np.mean([accuracy(graph, labels, k, method) for k in known]) for method in ("auto", "poisson"))
    assert auto > poisson + 0.03


@pytest.mark.parametrize("decades", [10, 100, 300])
def test_labels_that_hang_by_faint_edges_drown_nothing(decades):
    graph, labels = generators.block_model([300] * 3, 0.05, 0.003)
    a, b, _ = graph.edges()
    graph = sl.Graph.from_edges(a, b, np.where(a == 0, 10.0**-decades, 1))
    assert accuracy(graph, labels, [0, 1, 2, 300, 301, 302, 600, 601, 602]) > 0.99


def test_a_component_is_labelled_alike_whatever_the_weights_of_another():
    graph, labels = generators.block_model([100] * 2, 0.1, 0.04)
    a, b, _ = graph.edges()
    weights, known = np.random.default_rng(0).uniform(0.1, 1, len(a)), np.array([0, 1, 100, 101])
    twice = sl.Graph.from_edges(np.r_[a, a + 200], np.r_[b, b + 200], np.r_[weights, 1e-9 * weights])
    first, second = np.split(sl.label(twice, np.r_[known, known + 200], np.tile(labels[known], 2)).scores, 2)
    assert np.allclose(first, second, atol=1e-6)


def test_the_number_of_threads_changes_no_label():
    graph, labels = generators.power_law(20_000, classes=3, mixing=0.5)
    known = np.arange(0, 20_000, 50)
    one, two = (sl.label(graph, known, labels[known], n_jobs=n_jobs) for n_jobs in (1, 2))
    assert np.array_equal(one.labels, two.labels) and np.allclose(one.scores, two.scores, atol=1e-4)


@pytest.mark.parametrize(("name", "count"), [("cora", 21), ("cora", 250), ("email_eu_core", 100), ("us_counties", 60)])
def test_renumbering_the_vertices_changes_hardly_any_label(name, count):
    adjacency, labels = real_graph(name)
    rng = np.random.default_rng(0)
    known = rng.choice(np.flatnonzero(labels >= 0), count, replace=False)
    order = rng.permutation(len(labels))
    renumbered = sl.label(adjacency[order][:, order], np.argsort(order)[known], labels[known])
    assert np.mean(renumbered.labels != sl.label(adjacency, known, labels[known]).labels[order]) < 0.005


def test_the_order_of_the_labels_changes_no_score():
    graph, labels = generators.block_model([200] * 3, 0.03, 0.01)
    known = np.arange(0, 600, 10)
    learner = sl.Auto(graph)
    for vertex in known[::-1]:
        learner.learn_one(vertex, labels[vertex])
    assert np.allclose(learner.predict_many().scores, sl.label(graph, known, labels[known]).scores, rtol=0, atol=1e-12)


@pytest.mark.parametrize("p_out", [0.002, 0.005, 0.012])
def test_mean_confidence_estimates_accuracy(p_out):
    graph, labels = generators.block_model([1000] * 3, 0.012, p_out)
    known = np.arange(0, 3000, 6)
    prediction = sl.label(graph, known, labels[known])
    assert abs(np.delete(prediction.confidence - (prediction.labels == labels), known).mean()) < 0.04


def test_one_label_for_each_cluster_is_not_undersold():
    X, labels = points("mnist_test")
    graph = sl.knn_graph(X, 10)
    gaps = []
    for seed in range(4):
        order = np.random.default_rng(seed).permutation(len(labels))
        known = order[np.unique(labels[order], return_index=True)[1]]
        prediction = sl.label(graph, known, labels[known])
        gaps.append(np.mean(prediction.confidence - (prediction.labels == labels)))
    assert abs(np.mean(gaps)) < 0.1


def test_labels_mostly_of_one_class_do_not_make_it_win():
    adjacency, labels = real_graph("cora")
    rng = np.random.default_rng(0)
    known = np.concatenate([rng.choice(np.flatnonzero(labels == c), 80 if c == 1 else 4, False) for c in range(7)])
    assert accuracy(adjacency, labels, known) > accuracy(adjacency, labels, known, "poisson")


def test_labels_at_the_hubs_are_no_trap():
    adjacency, labels = real_graph("pubmed")
    known = np.argsort(-np.diff(adjacency.indptr), kind="stable")[:100]
    assert accuracy(adjacency, labels, known) > accuracy(adjacency, labels, known, "harmonic") - 0.03


def test_known_shares_move_the_borders_and_not_only_the_threshold():
    X, labels = points("usps")
    graph = sl.knn_graph(X[:3000], 10)
    labels = labels[:3000]
    known = np.unique(labels, return_index=True)[1]
    plain = np.log(sl.label(graph, known, labels[known]).scores + 1e-9)
    shifted = (plain + offsets_for(plain, np.bincount(labels))).argmax(axis=1)
    given = sl.label(graph, known, labels[known], priors=np.bincount(labels)).labels
    assert np.mean(given == labels) > np.mean(shifted == labels) + 0.01


@pytest.mark.parametrize("given", ["features", "base_scores"])
@pytest.mark.parametrize("n", [6, 7, 20])
def test_a_few_edges_do_not_silence_what_is_known_of_vertices_that_no_label_reaches(given, n):
    labels = np.arange(n) % 2
    chance = 0.1 + 0.8 * labels + np.random.default_rng(0).uniform(-0.1, 0.1, n)
    graph = sl.Graph.from_edges([0, 1], [2, 3], vertices=range(n))
    prediction = sl.label(graph, [0, 1], [0, 1], **{given: np.c_[1 - chance, chance]})
    assert prediction.labels.tolist() == labels.tolist()
    assert prediction.confidence.min() > 0.52


def test_features_overrule_clear_communities_that_have_nothing_to_do_with_the_classes():
    found = []
    for seed in range(8):
        graph, _ = generators.block_model([150] * 8, 0.05, 0.0005, seed)
        rng = np.random.default_rng(seed)
        labels = rng.permutation(1200) % 2
        features = rng.normal(size=(1200, 8)) + labels[:, None]
        known = np.r_[np.flatnonzero(labels == 0)[::150], np.flatnonzero(labels == 1)[::150]]
        found.append(np.mean(sl.label(graph, known, labels[known], features=features).labels == labels))
    assert np.mean(found) > 0.68


def test_features_label_a_graph_without_edges():
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 3
    features = rng.normal(size=(120, 3)) + 5 * np.eye(3)[labels]
    with warnings.catch_warnings(action="error"):
        assert (
            np.mean(sl.label(np.zeros((120, 120)), range(24), labels[:24], features=features).labels == labels) > 0.95
        )


@pytest.mark.parametrize("step", [100, 10])
def test_useless_features_cost_little(step):
    adjacency, labels = real_graph("polblogs")
    known = np.arange(0, len(labels), step)
    noise = np.random.default_rng(1).normal(size=(len(labels), 40))
    with_noise = sl.label(adjacency, known, labels[known], features=noise).labels
    assert np.delete(with_noise == labels, known).mean() > accuracy(adjacency, labels, known) - 0.01


def test_useless_features_change_nothing_where_components_are_contested():
    large, labels = generators.block_model([300] * 3, 0.1, 0.001)
    graph = sl.Graph(sp.block_diag([large.adjacency, *[generators.path(3)[0].adjacency] * 50]))
    known = np.r_[0, 1, 300, 600, 601, 602, np.arange(900, 930, 3)]
    given = np.r_[labels[known[:6]], 3, np.arange(9) % 3]
    noise = np.random.default_rng(0).normal(size=(1050, 40))
    with_noise, without = (sl.label(graph, known, given, features=X) for X in (noise, None))
    assert np.allclose(with_noise.scores[:900], without.scores[:900])
    assert with_noise.labels.count() == 1050


def test_base_scores_that_have_seen_the_labels_are_not_believed():
    graph, labels = generators.block_model([300] * 3, 0.02, 0.005)
    known = np.arange(0, 900, 6)
    overfitted = np.random.default_rng(0).dirichlet([1] * 3, 900)
    overfitted[known] = np.eye(3)[labels[known]]
    prediction = sl.label(graph, known, labels[known], base_scores=overfitted)
    assert np.delete(prediction.labels == labels, known).mean() > accuracy(graph, labels, known) - 0.03


def test_a_held_out_label_is_not_seen_by_its_own_evidence():
    graph, labels = generators.block_model([300] * 2, 0.02, 0.02)
    known = np.arange(0, 600, 3, dtype=np.int32)
    walk = Walk(graph, 1)
    noise = Features(walk, np.random.default_rng(0).normal(size=(600, 100)))
    chances = Inference(walk, known, labels[known], noise, hold_all=True).held_out()
    assert np.allclose(chances.sum(axis=1), 1) and np.mean(chances.argmax(axis=1) == labels[known]) < 0.62


def test_the_embedding_keeps_the_weak_directions_that_neighbours_share(monkeypatch):
    graph, labels = generators.block_model([100] * 20, 0.1, 0.0005)
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2000, 400)) + 0.15 * rng.normal(size=(20, 400))[labels]

    def explained():
        own = Features(Walk(graph, 1), features).own
        means = own.reshape(20, 100, -1).mean(axis=1)
        return means.var(axis=0).sum() / own.var(axis=0).sum()

    guided = explained()
    monkeypatch.setattr(Features, "_guided", lambda self, columns: columns)
    assert guided > 1.1 * explained()
