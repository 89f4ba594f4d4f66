"""Labels in the forms that users hold, and predictions in the forms that they want."""

import numpy as np
import pandas as pd
import pytest

import spinelearn as sl

GRAPH = sl.Graph.from_edges(list("abcd"), list("bcde"), vertices=["z"])


@pytest.mark.parametrize(
    "call",
    [
        lambda: sl.label(GRAPH, {"e": "blue", "a": "red", "c": None}),
        lambda: sl.label(GRAPH, labels={"e": "blue", "a": "red"}),
        lambda: sl.label(GRAPH, pd.Series(["blue", np.nan, "red"], index=["e", "c", "a"])),
        lambda: sl.label(GRAPH, pd.Series(["blue", None, "red"], index=["e", "c", "a"], dtype="category")),
        lambda: sl.label(GRAPH, ["a", "e"], {"e": "blue", "a": "red", "b": "blue"}),
    ],
)
def test_labels_may_be_a_dict_or_a_series(call):
    assert call().labels.tolist() == sl.label(GRAPH, ["a", "e"], ["red", "blue"]).labels.tolist()


@pytest.mark.parametrize("given", [["a", "e"], None, pd.DataFrame({"a": [1]})])
def test_vertices_alone_are_refused(given):
    with pytest.raises(TypeError, match="dict or pandas Series"):
        sl.label(GRAPH, given)


def test_one_class_points_to_rank():
    with pytest.warns(UserWarning, match="all labels are 'red'.*rank"):
        assert sl.label(GRAPH, {"a": "red"}).labels.tolist() == ["red"] * 5 + [None]


@pytest.mark.parametrize("method", ["harmonic", "spine", "committee", "poisson"])
@pytest.mark.parametrize("count", [1, 2, 5])
def test_top_lists_the_largest_scores(method, count):
    prediction = sl.label(GRAPH, {"a": 7, "c": 5, "e": 6}, method=method)
    labels, scores = prediction.top(count)
    assert labels.shape == scores.shape == (6, min(count, 3)) and labels.mask[5].all()
    assert labels[:, 0].tolist() == prediction.labels.tolist()
    assert np.allclose(scores, -np.sort(-prediction.scores, axis=1)[:, :count])
    assert np.allclose(scores[:5], np.take_along_axis(prediction.scores[:5], labels.data[:5] - 5, axis=1))
    assert all(len(set(row)) == len(row) for row in labels[:5].tolist())


@pytest.mark.parametrize("classes", [("red", "blue"), (2**60 + 1, 3), (True, False), (1.0, 2.0)])
def test_to_frame(classes):
    frame = sl.label(GRAPH, ["a", "e"], classes, "harmonic").to_frame()
    assert frame.columns.tolist() == ["vertex", "label", "confidence"] and frame.vertex.tolist() == list("abcdez")
    assert frame.label[[0, 4]].tolist() == list(classes) and frame.label.isna().tolist() == [False] * 5 + [True]
    assert frame.confidence[1] == pytest.approx(0.75) and np.isnan(frame.confidence[5])


def test_reprs():
    learner = sl.Consistency(GRAPH, alpha=0.5)
    learner.learn_many({"a": "red", "b": "red", "e": "blue"})
    assert repr(learner) == "<Consistency on 6 vertices: 3 labels in 2 classes, alpha=0.5>"
    assert repr(learner.predict_many()) == "<Prediction: 6 vertices, 2 classes ('red': 3, 'blue': 2), 1 undetermined>"


def test_the_winner_of_a_tie_has_the_top_score():
    prediction = sl.label(GRAPH, {"a": "blue", "e": "red", "z": "red"}, method="harmonic")
    assert prediction.labels[2] == "red" and prediction.scores[2].argmax() == 1


@pytest.mark.parametrize("method", ["committee", "harmonic", "poisson", "auto"])
def test_very_many_classes_are_cheap_for_some_methods(monkeypatch, method):
    monkeypatch.setattr("spinelearn._utils.memory.free_bytes", lambda: 2**27)
    graph, known = sl.generators.path(20_000)[0], np.arange(0, 20_000, 5)
    prediction = sl.label(graph, known, known, method)
    labels, scores = prediction.top(2)
    assert labels[11].tolist() == [10, 15] and np.array_equal(scores[:, 0], prediction.confidence)
    with pytest.raises(MemoryError, match="use top"):
        _ = prediction.scores


def test_very_many_classes_are_refused_where_each_needs_a_column(monkeypatch):
    monkeypatch.setattr("spinelearn._utils.memory.free_bytes", lambda: 2**27)
    known = np.arange(0, 20_000, 5)
    with pytest.raises(MemoryError, match=r"4,000 classes at 20,000 vertices needs at least .* 'committee'"):
        sl.label(sl.generators.path(20_000)[0], known, known, "consistency")
