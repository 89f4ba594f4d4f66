"""From tables as people keep them to matrices."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from shared_data import points, shared
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine

import spinelearn as sl
from spinelearn.graph.neighbors.features import FeatureEncoder, feature_matrix
from spinelearn.semi_supervised import GraphClassifier


def five_a_class(truth, seed=0):
    rng = np.random.default_rng(seed)
    known = np.concatenate([rng.choice(np.flatnonzero(truth == c), 5, replace=False) for c in np.unique(truth)])
    return np.where(np.isin(np.arange(len(truth)), known), truth, -1)


def accuracy(table, truth):
    return np.mean([GraphClassifier().fit(table, five_a_class(truth, s)).transduction_ == truth for s in range(3)])


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, load_iris])
def test_units_and_offsets_do_not_matter(load):
    X, truth = load(return_X_y=True)
    rng = np.random.default_rng(0)
    moved = (X + rng.normal(size=X.shape[1]) * 100) * 10 ** rng.uniform(-6, 6, X.shape[1])
    assert np.allclose(feature_matrix(moved), feature_matrix(X), atol=1e-6)
    assert accuracy(moved, truth) > 0.9


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, load_iris])
def test_a_year_a_site_and_a_name_do_not_split_the_graph(load):
    table, truth = load(return_X_y=True, as_frame=True)
    rng = np.random.default_rng(0)
    n = len(truth)
    table = table.assign(year=rng.integers(2000, 2005, n), site=rng.choice(list("abcd"), n))
    assert accuracy(table.assign(name=[f"row {i}" for i in range(n)]), truth.to_numpy()) > 0.88


def test_categories_that_agree_outweigh_a_number_that_is_noise():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)
    noisy = {name: np.where(rng.random(600) < 0.8, truth, rng.integers(3, size=600)) for name in "abc"}
    table = {name: np.array(["x", "y", "z"])[codes] for name, codes in noisy.items()} | {"age": rng.normal(size=600)}
    assert accuracy(table, truth) > 0.8


def test_a_missing_number_is_estimated_from_its_row():
    X, truth = load_iris(return_X_y=True)
    assert accuracy(np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X), truth) > 0.88


def test_one_wild_value_does_not_flatten_its_column():
    column = np.append(np.arange(299.0), 1e9)
    assert np.ptp(feature_matrix(column[:, None])[:-1]) > 0.9


def test_penguins_and_new_rows():
    table = pd.read_csv(shared("data/files/penguins.csv"))
    truth = pd.factorize(table.pop("species"))[0]
    assert accuracy(table, truth) > 0.93
    model = GraphClassifier().fit(table[::2], five_a_class(truth[::2]))
    assert model.score(table[1::2].replace("Dream", "a new island"), truth[1::2]) > 0.9
    assert [model.predict(table[row : row + 1])[0] for row in range(8)] == model.predict(table[:8]).tolist()


def test_every_library_gives_the_same_matrix():
    days = [date(2020, 1, 1) + timedelta(days) for days in (0, 5, 9, 30)]
    columns = {"x": [1, None, 3, 7], "kind": ["a", "b", None, "a"], "flag": [True, False, True, None], "day": days}
    columns["vector"] = [[1.0, 2.0], [0.0, 1.0], None, [5.0, 5.0]]
    expected = feature_matrix(columns)
    assert expected.shape == (4, 6)
    frame = pd.DataFrame(columns)
    for table in frame, frame.convert_dtypes(), frame.to_numpy(), frame.assign(day=pd.to_datetime(days, utc=True)):
        assert np.allclose(feature_matrix(table), expected)
    assert np.allclose(feature_matrix(pytest.importorskip("polars").DataFrame(columns)), expected)


def test_the_order_of_the_rows_does_not_matter():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=500), "y": rng.normal(size=500), "kind": rng.choice(list("abc"), 500)})
    order = rng.permutation(500)
    assert np.allclose(feature_matrix(table.iloc[order]), feature_matrix(table)[order])


def test_digits_in_text_are_ids_if_none_repeats_and_otherwise_numbers():
    assert feature_matrix({"id": ["7", "3", "12"], "size": ["1", "1", "3"]}).tolist() == [[0], [0], [1]]


def test_many_categories_take_few_columns():
    matrix = feature_matrix({"code": [f"c{i % 500}" for i in range(2000)]})
    assert matrix.shape == (2000, 32) and len(np.unique(matrix, axis=0)) == 500


@pytest.mark.parametrize("name", ["digits", "usps", "banking77"])
def test_pixels_and_embeddings_are_unchanged(name):
    X = load_digits().data if name == "digits" else points(name)[0]
    assert np.array_equal(feature_matrix(X), X)
    assert np.array_equal(feature_matrix({"vector": X, "name": [f"row {i}" for i in range(len(X))]}), X)


@pytest.mark.parametrize("extra", [lambda rng: rng.integers(2020, 2022, 300), lambda rng: rng.random(300) * 1e9])
def test_a_stray_column_does_not_swamp_an_embedding(extra):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    X = (rng.normal(size=(3, 64))[truth] + rng.normal(size=(300, 64))) / 25
    graph = sl.knn_graph(feature_matrix(np.column_stack([X, extra(rng)])))
    assert graph.n_components <= 3 and sl.cut(graph, truth, weighted=False) < 0.02 * graph.n_edges


def test_counts_stay_sparse_and_a_price_beside_them_is_scaled():
    counts = sp.random(200, 300, density=0.03, format="csr", random_state=0).ceil()
    matrix = feature_matrix(sp.hstack([counts, 1e6 + 1e5 * np.random.default_rng(0).random((200, 1))]))
    assert sp.issparse(matrix) and np.allclose(matrix[:, :300].toarray(), feature_matrix(counts.toarray()).toarray())
    assert 0.9 < np.ptp(matrix[:, 300].toarray()) < 1.1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": [1, 2], "mass": [1, np.inf]}, "'mass' holds an infinite"),
        ({"v": np.array([[1, -np.inf]])}, "'v' holds an infinite"),
        (sp.csr_array([[0, 1, np.inf]]), "column 2 holds an infinite"),
        ({"v": [[1, 2], [3]]}, "'v' must hold vectors"),
        ({"a": [1, 2], "b": [1]}, "'b' has 1"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns are named 'a'"),
        ({}, "at least one row"),
    ],
)
def test_errors_name_the_column(table, message):
    with pytest.raises(ValueError, match=message):
        feature_matrix(table)


def test_new_rows_must_have_the_columns_of_the_fit():
    encoder = FeatureEncoder()
    matrix = encoder.fit_transform({"a": [1, 2], "b": [5, 3]})
    assert np.array_equal(encoder.transform({"b": [5, 3], "a": [1, 2]}), matrix)
    with pytest.raises(ValueError, match="columns differ"):
        encoder.transform({"a": [1], "c": [2]})
    with pytest.raises(ValueError, match="'b' held numbers"):
        encoder.transform({"a": [1], "b": ["x"]})
