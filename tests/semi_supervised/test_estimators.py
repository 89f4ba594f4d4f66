import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.special import logsumexp
from shared_data import points
from sklearn import semi_supervised as theirs
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import spinelearn as sl
from spinelearn._utils.parallel import parallel_map
from spinelearn.semi_supervised import GraphClassifier, HideLabelsKFold, LabelPropagation, LabelSpreading, directed

BOTH = [LabelPropagation, LabelSpreading]
ALL = [*BOTH, GraphClassifier]


@parametrize_with_checks(
    [kind() for kind in ALL] + [kind("knn") for kind in BOTH],
    expected_failed_checks=lambda estimator: (
        {"check_classifiers_classes": "-1 marks an unlabelled point"} if isinstance(estimator, GraphClassifier) else {}
    ),
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def moons(n=80, labelled=10):
    X, truth = make_moons(n, noise=0.08, random_state=0)
    return X, np.where(np.arange(n) < labelled, truth, -1), truth


def column(*values, dtype=float):
    return np.array(values, dtype)[:, None]


@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize("kernel", ["rbf", lambda a, b: rbf_kernel(a, b, gamma=3)])
def test_scores_equal_scikit_learns_once_converged(kind, kernel):
    X, y, _ = moons()
    options = {"kernel": kernel, "gamma": 5}
    ours, expected = (
        kind(**options, max_iter=1, tol=1).fit(X, y),
        getattr(theirs, kind.__name__)(**options, max_iter=10**6, tol=1e-14).fit(X, y),
    )
    assert np.allclose(ours.label_distributions_, expected.label_distributions_, rtol=0, atol=1e-6)
    assert np.allclose(ours.predict_proba(X + 0.1), expected.predict_proba(X + 0.1), rtol=0, atol=1e-6)
    assert np.array_equal(ours.transduction_, expected.transduction_) and ours.n_iter_ >= 1
    assert {name for name in vars(expected) if name.endswith("_")} <= vars(ours).keys()
    assert ours.get_params().keys() == expected.get_params().keys()


@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_precomputed_kernels(kind, form):
    X, y, _ = moons()
    ours, expected = kind("precomputed").fit(form(rbf_kernel(X, gamma=5)), y), kind(gamma=5).fit(form(X), y)
    assert np.allclose(
        ours.predict_proba(form(rbf_kernel(X[:7] + 0.1, X, gamma=5))), expected.predict_proba(X[:7] + 0.1)
    )
    assert cross_val_score(kind("precomputed"), form(rbf_kernel(X, gamma=5)), y, cv=HideLabelsKFold(2)).mean() > 0.6


def by_elimination_in_logs(X, y, gamma, alpha):
    """Eliminate one point after another, as sums of positive terms in logarithms."""
    n, logs = len(y), -gamma * np.square(X[:, None] - X).sum(axis=2) - np.diag([np.inf] * len(y))
    degrees, one_hot = logsumexp(logs, axis=1, keepdims=True), np.where(y[:, None] == np.arange(3), 0, -np.inf)
    if alpha is None:
        table = np.c_[np.where(y[:, None] < 0, logs, -np.inf), one_hot]
        exits = slice(None)
    else:  # columns: points, the chance to stop, the sources
        table = np.c_[logs - degrees + np.log(alpha), np.full(n, np.log(1 - alpha)), one_hot - degrees / 2]
        exits = slice(n + 1)
    for v in range(n):
        table[v, v] = -np.inf
        table[v] -= logsumexp(table[v, exits])
        table, table[:, v] = np.logaddexp(table, table[:, [v]] + table[v]), -np.inf
    return np.exp(table[:, -3:] - logsumexp(table[:, -3:], axis=1, keepdims=True))


@pytest.mark.parametrize("alpha", [None, 0.2, 0.9])
@pytest.mark.parametrize("gamma", [2, 20, 300])
@pytest.mark.parametrize("dimension", [1, 3, 8])
def test_rbf_is_right_far_beyond_float64(alpha, gamma, dimension):
    X = np.random.default_rng(dimension).normal(size=(120, dimension)) * (10 if dimension == 1 else 1.5)
    y = np.where(np.arange(120) < 6, np.arange(120) % 3, -1)
    model = LabelPropagation(gamma=gamma) if alpha is None else LabelSpreading(gamma=gamma, alpha=alpha)
    assert np.allclose(model.fit(X, y).label_distributions_, by_elimination_in_logs(X, y, gamma, alpha), atol=1e-6)


@pytest.mark.parametrize(
    ("X", "y", "options", "expected"),
    [
        (column(0, 1, 1.8, 2.7), [0, -1, -1, 1], {}, [0, 1, 1, 1]),
        (column(0, 10, 17), [0, 1, -1], {}, [0, 1, 1]),
        (column(0, 1, 3.5, dtype=np.float32), [0, 1, -1], {}, [0, 1, 1]),
        (column(0, 1, 3, 7), [-1, -1, 1, 0], {"kernel": "knn", "n_neighbors": 2}, [1, 1, 1, 0]),
        (column(0, 0.1, 0.9, 1), ["a", -1, -1, "b"], {}, ["a", "a", "b", "b"]),
        (column(0, 0.1, 0.9, 1), np.array(["a", -1, -1, "b"], object), {}, ["a", "a", "b", "b"]),
        (column(0, 0.1, 0.9, 1) + 1e9, [7, -1, -1, 3], {}, [7, 7, 3, 3]),
        (column(0, 1, 2), [5, -1, -1], {"kernel": "knn"}, [5, 5, 5]),
        (column(0, 1), [1, 0], {}, [1, 0]),
        (column(0), [4], {}, [4]),
        (column(*range(100)), [0, *[-1] * 98, 1], {}, [0] * 50 + [1] * 50),
    ],
)
def test_inputs_that_scikit_learn_gets_wrong(X, y, options, expected):
    assert LabelPropagation(**options).fit(X, y).transduction_.tolist() == expected
    if options or X[1:2].tolist() != [[1]] or len(X) != 4:  # spreading has another fixed point on the first row
        assert LabelSpreading(**options).fit(X, y).transduction_.tolist() == expected


@pytest.mark.parametrize("kind", ALL)
def test_far_queries_scoring_and_no_labels(kind):
    assert kind().fit(column(0, 1), [0, 1]).predict(column(10, 1e6)).tolist() == [1, 1]
    X, y = column(0, 0.1, 0.9, 1), [0, -1, -1, 1]
    assert kind().fit(X, y).score(X, y) == 1.0
    with pytest.raises(ValueError, match="no labels"):
        kind().fit(X, [-1] * 4)


@pytest.mark.parametrize("kind", BOTH)
def test_a_stored_kernel_is_untouched_and_unreachable_points_are_marked(kind):
    stored = sl.Graph.from_edges([0, 1, 3], [1, 2, 4]).adjacency.toarray() + np.eye(5)
    before = stored.copy()
    model = kind(lambda a, b: stored).fit(np.zeros((5, 1)), ["a", "b", "b", -1, -1])
    assert np.array_equal(stored, before) and model.transduction_.tolist() == ["a", "b", "b", -1, -1]
    assert np.allclose(model.label_distributions_[3:], [1 / 3, 2 / 3])


@pytest.mark.parametrize("kind", BOTH)
def test_a_dense_kernel_that_cannot_fit_is_refused_at_once(kind):
    with pytest.raises(MemoryError, match="kernel='knn'"):
        kind().fit(np.zeros((10**6, 1)), np.arange(10**6) % 2)


@pytest.mark.parametrize("kind", ALL)
def test_pipelines_searches_and_data_frames(kind):
    X, y, truth = moons(200, 20)
    frame, names = pd.DataFrame(X, columns=["u", "v"]), pd.Series(np.array(["down", "up", -1], object)[y])
    model = pickle.loads(pickle.dumps(kind().fit(frame, names)))
    assert model.feature_names_in_.tolist() == ["u", "v"] and np.mean((model.predict(frame) == "up") == truth) > 0.9
    grid = {f"{kind.__name__.lower()}__n_neighbors": [5, 8]}
    X, y, folds = HideLabelsKFold(3).prepare(frame, y)
    assert all(len(train) == 200 and (y[train] >= 0).sum() == 20 - len(test) for train, test in folds)
    assert (
        GridSearchCV(make_pipeline(StandardScaler(), kind()), grid, cv=folds, refit=False).fit(X, y).best_score_ > 0.8
    )


@pytest.mark.parametrize("method", ["spine", "poisson", "mincut", "committee"])
def test_graph_classifier_takes_any_method(method):
    X, y, truth = moons(200, 30)
    model = GraphClassifier(method).fit(X, y)
    assert np.mean(model.transduction_ == truth) > 0.9 and np.allclose(model.label_distributions_.sum(axis=1), 1)
    assert np.array_equal(model.predict(X), model.transduction_)


def test_graph_classifier_on_usps():
    X, truth = points("usps")
    y = np.full(len(truth), -1)
    for digit in range(10):
        y[np.flatnonzero(truth == digit)[:10]] = digit
    assert np.mean(GraphClassifier().fit(X, y).transduction_ == truth) > 0.92


def test_neighbours_from_elsewhere_and_the_approximate_index():
    from sklearn.neighbors import NearestNeighbors

    X = load_digits().data + np.random.default_rng(0).random((1797, 64))
    exact = sl.knn_graph(X, 5).adjacency
    distances, neighbors = NearestNeighbors(n_neighbors=6).fit(X).kneighbors(X)
    assert abs(sl.knn_graph(k=5, neighbors=neighbors, distances=distances).adjacency - exact).max() < 1e-9
    assert sl.knn_graph(X, 5, approximate=True).adjacency.multiply(exact).nnz > 0.98 * exact.nnz


def test_exact_search_survives_tight_clusters_far_apart():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(3, 20)) * 1e3, 40, axis=0) + 0.01 * rng.normal(size=(120, 20))
    nearest = np.argsort(np.square(X[:, None] - X).sum(axis=2), axis=1)[:, 1:4]
    assert np.array_equal(sl.knn_graph(X, 3).indices, sl.knn_graph(neighbors=nearest).indices)


@pytest.mark.parametrize("alpha", [0.2, 0.95])
@pytest.mark.parametrize("kernel", ["knn", lambda a, b: kneighbors_graph(a, 7, include_self=True)])
def test_spreading_follows_the_direction_of_neighbours_as_scikit_learn_does(alpha, kernel):
    X = np.random.default_rng(0).normal(size=(200, 8))
    y = np.where(np.arange(200) < 30, np.arange(200) % 3, -1)
    expected = theirs.LabelSpreading(kernel, alpha=alpha, max_iter=10**4, tol=1e-13).fit(X, y)
    ours = LabelSpreading(kernel, alpha=alpha).fit(X, y)
    assert np.allclose(ours.label_distributions_, expected.label_distributions_, rtol=0, atol=1e-7)


def test_points_that_choose_only_each_other_still_hear_those_that_choose_them():
    model = LabelSpreading("knn", n_neighbors=2).fit(column(0, 1, 3, 50, 51, 99, 100), [-1, -1, 7, 4, 4, -1, -1])
    assert model.transduction_.tolist() == [7, 7, 7, 4, 4, -1, -1]


@pytest.mark.parametrize("dimension", [1, 2])
def test_directed_spreading_by_solves_equals_pushing_far_from_the_labels(monkeypatch, dimension):
    X = np.random.default_rng(0).random((3000, dimension))
    X[:, 0] = np.arange(3000) / 300
    y = np.r_[0, 1, 0, 1, 1, np.full(2995, -1)]
    solved = LabelSpreading("knn", alpha=0.8).fit(X, y).label_distributions_
    monkeypatch.setattr(directed, "FAST_DECAY", 1)
    assert np.allclose(solved, LabelSpreading("knn", alpha=0.8).fit(X, y).label_distributions_, rtol=0, atol=1e-6)


def test_word_counts_are_also_features():
    topic = np.arange(600) % 3
    counts = np.random.default_rng(0).poisson(0.01 + 0.02 * (np.arange(600) % 3 == topic[:, None]))
    y = np.where(np.arange(600) < 60, topic, -1)
    with_features, without = (GraphClassifier(params=params).fit(counts, y) for params in (None, {"features": None}))
    assert np.mean(with_features.transduction_ == topic) > np.mean(without.transduction_ == topic) + 0.03


@pytest.mark.parametrize(("n_labels", "dimension", "summed"), [(100, 4, True), (4, 2, False)])
def test_directed_spreading_sums_its_series_where_labels_are_near(monkeypatch, n_labels, dimension, summed):
    X = np.random.default_rng(0).normal(size=(3000, dimension))
    y = np.r_[np.arange(n_labels) % 3, np.full(3000 - n_labels, -1)]
    terms = []
    monkeypatch.setattr(directed, "ROWS_PER_JOB", 1000)
    monkeypatch.setattr(directed, "parallel_map", lambda *job: terms.append(job) or parallel_map(*job))
    with mock.patch.object(directed.spreading, "push", wraps=directed.spreading.push) as push:
        found = LabelSpreading("knn").fit(X, y).label_distributions_
    assert push.called != summed and (summed or len(terms) < directed.MOST_TERMS / 2)
    monkeypatch.setattr(directed, "MOST_TERMS", 0)
    assert np.allclose(found, LabelSpreading("knn").fit(X, y).label_distributions_, rtol=0, atol=1e-9)


def test_directed_spreading_reaches_past_the_range_of_float64():
    chain = np.eye(6, k=-1) * 1e-200
    chain[5, :4] = 1  # a listener that makes the others' degrees large
    assert directed.spread_directed(sp.csr_array(chain), np.eye(6, 1), 0.2, 1).ravel().tolist() == [1] * 6
