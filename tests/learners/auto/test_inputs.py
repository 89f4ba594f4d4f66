"""Features and base scores: their forms, their errors, saving, and a graph that grows."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import spinelearn as sl
from spinelearn import generators

GRAPH, TRUTH = generators.block_model([40, 40], 0.1, 0.04)
NAMED = GRAPH.with_ids([f"v{i}" for i in range(80)])
KNOWN = [0, 1, 2, 40, 41, 42]
rng = np.random.default_rng(0)
DENSE = rng.normal(size=(80, 3)) + 3 * TRUTH[:, None]
WORDS = sp.csr_array((rng.random((80, 300)) < 0.01 + 0.1 * (np.arange(300) % 2 == TRUTH[:, None])).astype(float))
TABLE = pd.DataFrame(
    {
        "grams": np.where(np.arange(80) % 7, 1000 * DENSE[:, 0], np.nan),
        "town": [None if i % 9 == 0 else ("Aš", "Ys")[c] for i, c in enumerate(TRUTH)],
        "vector": list(DENSE[:, 1:]),
    }
)
PROSE = pd.DataFrame({"text": [" ".join(f"w{j}" for j in row) for row in WORDS.tolil().rows]})
CHANCES = 0.15 + 0.7 * np.eye(2)[TRUTH]
FORMS = {
    "dense": {"features": DENSE},
    "sparse": {"features": WORDS},
    "table": {"features": TABLE},
    "prose": {"features": PROSE},
    "base scores": {"base_scores": CHANCES},
    "both": {"features": DENSE, "base_scores": CHANCES},
}


def fitted(graph=GRAPH, **given):
    learner = sl.Auto(graph, **given)
    learner.learn_many(learner.graph.vertices[KNOWN], TRUTH[KNOWN])
    return learner


def scores(graph=GRAPH, **given):
    return fitted(graph, **given).predict_many().scores


@pytest.mark.parametrize("form", FORMS)
def test_every_form_helps(form):
    with_it, without = (np.mean(scores(**given).argmax(axis=1) == TRUTH) for given in (FORMS[form], {}))
    assert with_it > max(0.9, without + 0.05)


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_or_pickled_learner_predicts_the_same(form, tmp_path):
    learner = fitted(**FORMS[form])
    sl.save(tmp_path / "auto", learner)
    for twin in sl.load(tmp_path / "auto"), pickle.loads(pickle.dumps(learner)):
        assert np.allclose(twin.predict_many().scores, learner.predict_many().scores, atol=1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("saved", [False, True])
def test_a_grown_learner_is_one_built_on_the_grown_graph(form, saved):
    def rows(start, stop):
        return {name: value[start:stop] for name, value in FORMS[form].items()}

    learner = fitted(GRAPH.adjacency[:70, :70], **rows(0, 70))
    learner.predict_many()
    a, b, _ = GRAPH.edges()
    for start, stop in (70, 75), (75, 80):
        learner = pickle.loads(pickle.dumps(learner)) if saved else learner
        new = (b >= start) & (b < stop)
        learner.add_edges(a[new], b[new], vertices=range(start, stop), **rows(start, stop))
    assert np.allclose(learner.predict_many().scores, scores(**FORMS[form]), atol=1e-6)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"base_scores": CHANCES[:1]}, "with features, so the new vertex 80 needs"),
        ({"features": DENSE[:1]}, "with base_scores, so the new vertex 80 needs"),
        ({"features": DENSE[:2], "base_scores": CHANCES[:1]}, "2 rows for 1 vertices"),
        ({"features": DENSE[:1, :2], "base_scores": CHANCES[:1]}, "2 columns, but the learner's have 3"),
        ({"features": DENSE[:1], "base_scores": [[1, 0, 0]]}, "a column for each class"),
    ],
)
def test_a_new_vertex_needs_rows_that_fit_and_nothing_is_lost(given, message):
    learner = fitted(**FORMS["both"])
    with pytest.raises(ValueError, match=message):
        learner.add_edges(80, 0, **given)
    learner.add_edges(80, 0, features=DENSE[:1], base_scores=CHANCES[:1])
    assert learner.predict_one(80) == 0 and learner.graph.n_vertices == 81


def test_words_are_read_alike_dense_or_sparse():
    assert np.allclose(scores(features=WORDS.toarray()), scores(features=sp.coo_matrix(WORDS)), atol=1e-4)


@pytest.mark.parametrize("graph", [GRAPH, NAMED])
@pytest.mark.parametrize(("name", "table"), [("features", TABLE), ("base_scores", pd.DataFrame(CHANCES))])
def test_an_index_of_ids_is_joined_and_a_plain_one_is_not(graph, name, table):
    shuffled = table.set_axis(graph.vertices).sample(frac=1, random_state=0)
    assert np.array_equal(scores(graph, **{name: shuffled}), scores(graph, **{name: table}))


def test_later_changes_to_the_callers_features_do_not_count():
    X = DENSE.copy()
    learner = fitted(features=X)
    X[:] = 0
    assert np.array_equal(learner.predict_many().scores, scores(features=DENSE))


@pytest.mark.parametrize("X", [np.zeros((80, 3)), sp.csr_array((80, 500)), np.full((80, 200), 1e300), np.ones(80)])
def test_constant_features_change_little(X):
    assert np.mean(scores(features=X).argmax(axis=1) == scores().argmax(axis=1)) > 0.9


def with_cell(matrix, value):
    matrix = np.array(matrix)
    matrix[5, 1] = value
    return matrix


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"features": DENSE[:79]}, "features has 79 rows for 80 vertices"),
        ({"features": WORDS[:3]}, "features has 3 rows for 80 vertices"),
        ({"features": with_cell(DENSE, np.inf)}, "infinite value for vertex 'v5', in column 1"),
        ({"features": sp.csr_array(with_cell(DENSE, -np.inf))}, "infinite value for vertex 'v5', in column 1"),
        ({"features": pd.DataFrame(with_cell(DENSE, np.inf), columns=[*"abc"])}, "infinite .* 'v5', in column 'b'"),
        ({"features": TABLE.set_axis([*NAMED.vertices[:79], "zed"])}, "unknown vertex id 'zed'"),
        ({"features": TABLE.set_axis([*NAMED.vertices[:79], "v3"])}, "more than one row for vertex 'v3'"),
        ({"features": TABLE.set_axis(NAMED.vertices)[:79]}, "none is for vertex 'v79'"),
        ({"features": "features.csv"}, "must be an array"),
        ({"base_scores": CHANCES[:79]}, "base_scores has 79 rows"),
        ({"base_scores": CHANCES[:, 0]}, "a column for each class"),
        ({"base_scores": with_cell(CHANCES, np.inf)}, "base_scores .*finite"),
        ({"base_scores": with_cell(CHANCES, -1)}, "vertex 'v5' has one below 0"),
        ({"base_scores": np.ones((80, 3))}, "3 columns, but the labels have 2 classes"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        scores(NAMED, **given)
