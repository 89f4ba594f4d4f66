"""The rules that every learner obeys. A learner joins by entering `METHODS` or `spinelearn.reference`."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
from games import loop, random_graph, random_stream, smooth_labels, weighted_path

import spinelearn as sl
from spinelearn import generators, reference

REFERENCES = [kind for kind in vars(reference).values() if isinstance(kind, type) and issubclass(kind, sl.Learner)]
NAMES = [*sl.METHODS, *[f"reference-{kind.method}" for kind in REFERENCES]]
KINDS = [*sl.METHODS.values(), *REFERENCES]
# The order of the labels, or the shape of a support tree, breaks a graph's symmetry.
SYMMETRIC = [kind for kind in KINDS if kind.method not in ("perceptron", "pounce", "p-projection", "support-tree")]


@pytest.fixture(params=KINDS, ids=NAMES)
def kind(request):
    return request.param


def fitted(kind, graph, vertices, labels):
    learner = kind(graph)
    learner.learn_many(vertices, labels)
    return learner


def two_cliques():
    return generators.barbell(5)[0]


@pytest.mark.parametrize("seed", range(4))
def test_run_equals_the_loop(kind, seed):
    graph = random_graph(seed, 24, 20, weighted=seed % 2, components=1 + seed // 2)
    vertices, labels = random_stream(graph, seed, classes=2 + seed)
    one, other = kind(graph), kind(graph)
    trials, expected = one.run(vertices, labels), loop(other, vertices, labels)
    assert trials.predictions.tolist() == expected
    assert trials.wrong.tolist() == [guess != label for guess, label in zip(expected, labels)]
    assert trials.mistakes == trials.wrong.sum() and isinstance(trials.mistakes, int)
    assert one.predict_many().labels.tolist() == other.predict_many().labels.tolist()


@pytest.mark.parametrize("seed", range(2))
def test_predicting_changes_nothing_and_one_equals_many(kind, seed):
    graph = random_graph(seed, 16, 14, weighted=seed, components=2)
    vertices, labels = random_stream(graph, seed, length=10)
    learner, guesses = kind(graph), []
    for vertex, label in zip(vertices, labels):
        everything = learner.predict_many().labels.tolist()
        assert [learner.predict_one(v) for v in range(16)] == everything
        assert learner.predict_many([9, 2, 9]).labels.tolist() == [everything[v] for v in (9, 2, 9)]
        guesses.append(everything[vertex])
        learner.learn_one(vertex, label)
    assert guesses == kind(graph).run(vertices, labels).predictions.tolist()


@pytest.mark.parametrize("clone", [lambda learner: pickle.loads(pickle.dumps(learner)), copy.deepcopy])
@pytest.mark.parametrize("seen", [0, 15])
def test_a_copy_continues_like_the_original(kind, clone, seen):
    graph = random_graph(1, 20, 20, weighted=True, components=2)
    vertices, labels = random_stream(graph, 1, length=30)
    learner = kind(graph)
    learner.run(vertices[:seen], labels[:seen])
    twin, rest = clone(learner), (vertices[seen:], labels[seen:])
    assert twin.run(*rest).predictions.tolist() == learner.run(*rest).predictions.tolist()
    assert np.allclose(twin.predict_many().scores, learner.predict_many().scores, atol=1e-4)


@pytest.mark.parametrize("classes", [1, 2, 3, 7])
def test_any_number_of_classes(kind, classes):
    graph, truth = generators.cliques(classes, 6)
    known = np.flatnonzero(np.isin(np.arange(len(truth)) % 6, (1, 2, 3, 4)))[::-1]
    learner = kind(graph)
    for _ in range(1 if kind.traits.keeps_labels else 12):
        learner.learn_many(known, truth[known])
    prediction = learner.predict_many()
    assert prediction.classes.tolist() == list(range(classes))
    assert prediction.scores.shape == (graph.n_vertices, classes) and np.isfinite(prediction.scores).all()
    assert np.array_equal(prediction.classes[prediction.scores.argmax(axis=1)], prediction.labels)
    assert np.mean(prediction.labels == truth) >= (0.7 if kind is sl.Perceptron else 0.8)  # it takes one pass


@pytest.mark.parametrize(
    "pair", [(7, 3), (-1, 1), (0, -1), ("b", "a"), (2.5, -0.5), (True, False), ((1, 2), (0, 5)), (2**70, 1), ("", "0")]
)
def test_labels_come_back_as_they_went_in(kind, pair):
    learner = fitted(kind, two_cliques(), [0, 1, 8, 9], [pair[0], pair[0], pair[1], pair[1]])
    prediction = learner.predict_many()
    assert prediction.classes.tolist() == sorted(pair)
    for found in [learner.predict_one(0), learner.predict_one(9)], prediction.labels[[0, 9]].tolist():
        assert found == list(pair) and list(map(type, found)) == list(map(type, pair))


def test_array_labels_keep_their_dtype(kind):
    assert fitted(kind, two_cliques(), [0, 9], np.array([3, 5], np.int16)).predict_many().labels.dtype == np.int16


def test_vertices_may_be_any_ids(kind):
    names = dict(enumerate([("t", 1), "b", 5, *"cdefghi"]))
    graph = nx.relabel_nodes(nx.from_scipy_sparse_array(two_cliques().adjacency), names)
    learner = fitted(kind, graph, [("t", 1), "i"], ["x", "y"])
    prediction = learner.predict_many()
    assert prediction.vertices.tolist() == list(graph)
    assert prediction.labels.tolist() == fitted(kind, two_cliques(), [0, 9], ["x", "y"]).predict_many().labels.tolist()
    assert learner.predict_one(("t", 1)) == prediction.labels[0]


def test_unreachable_vertices_are_undetermined(kind):
    graph = sl.Graph.from_edges([0, 1, 3], [1, 2, 4], vertices=[5])
    learner = kind(graph)
    assert learner.predict_one(0) is None and learner.predict_many().labels.mask.all()
    learner.learn_many([0, 1, 2], ["a", "z", "z"])
    prediction = learner.predict_many()
    assert prediction.labels.mask.tolist() == [False] * 3 + [True] * 3
    assert prediction.labels.data[3:].tolist() == ["z"] * 3
    assert np.allclose(prediction.scores[3:], [1 / 3, 2 / 3] if kind.traits.probabilities else prediction.scores[3, 0])
    assert learner.predict_one(4) is None
    trials = learner.run([3, 4], ["z", "z"])
    assert trials.predictions.tolist() == [None, "z"] and trials.wrong.tolist() == [True, False]


def test_only_a_components_own_classes_compete(kind):
    graph = random_graph(0, 45, 40, weighted=True, components=3)
    part = [np.flatnonzero(graph.components.of == c) for c in range(3)]
    vertices = [*part[0][:6], *part[1][:2], part[2][0]]
    labels = fitted(kind, graph, vertices, [0, 0, 0, 0, 0, 1, 2, 3, 4]).predict_many().labels
    assert set(labels[part[0]]) <= {0, 1} and set(labels[part[1]]) <= {2, 3} and set(labels[part[2]]) == {4}


def test_contradictions(kind):
    learner = fitted(kind, two_cliques(), [9], ["b"])
    if kind.traits.counts_repeats:
        learner.learn_many([0] * 7, ["a"] * 6 + ["b"])
        assert learner.predict_one(0) == "a"
        return
    with pytest.raises(ValueError, match="vertex 0 has two labels"):
        learner.learn_many([1, 0, 0], ["c", "a", "b"])
    assert learner.classes.tolist() == ["b"]
    learner.learn_many([0, 0], ["a", "a"])
    learner.learn_one(0, "c")
    assert learner.predict_one(0) == "c" and learner.predict_many().classes.tolist() == ["b", "c"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda learner: learner.learn_one(1, None), "vertex 1 .* None"),
        (lambda learner: learner.learn_one(1, float("nan")), "vertex 1 .* nan"),
        (lambda learner: learner.learn_many([1, 2], np.array([5, np.nan])), "vertex 2 .* nan"),
        (lambda learner: learner.run([1, 2], [5, None]), "vertex 2 .* None"),
        (lambda learner: learner.run([1, 2], np.ma.array([5, 6], mask=[0, 1])), "masked"),
        (lambda learner: learner.learn_many([1, 2], [5, "five"]), "sortable"),
        (lambda learner: learner.learn_one(1, "five"), "sortable"),
        (lambda learner: learner.learn_one(1, [5]), "unhashable"),
        (lambda learner: learner.learn_many([1, 2], [5]), "2 vertices but 1 labels"),
        (lambda learner: learner.learn_many({1, 2}, [5, 6]), "set"),
        (lambda learner: learner.learn_many([1, 10], [5, 5]), "vertex 10 is not"),
        (lambda learner: learner.run([1, 2**32 + 1], [5, 5]), "vertex 4294967297 is not"),
        (lambda learner: learner.learn_one(-1, 5), "vertex -1 is not"),
        (lambda learner: learner.predict_one(2**70), "is not in the graph"),
        (lambda learner: learner.predict_one("1"), "vertex '1' is not"),
        (lambda learner: learner.predict_many([1.5]), "vertex 1.5 is not"),
        (lambda learner: learner.predict_many(np.ones(10, bool)), "mask"),
    ],
)
def test_bad_input_is_named_and_nothing_is_lost(kind, call, message):
    learner = fitted(kind, two_cliques(), [0, 9], [0, 1])
    before = learner.predict_many()
    with pytest.raises((ValueError, TypeError), match=message):
        call(learner)
    assert np.array_equal(learner.predict_many().scores, before.scores)


@pytest.mark.parametrize("seed", range(3))
def test_declared_traits_hold(kind, seed):
    graph = random_graph(seed, 24, 24, weighted=seed, components=1 + seed // 2)
    known = np.random.default_rng(seed).permutation(24)[:9]
    labels = smooth_labels(graph, seed, 3)[known]
    prediction = fitted(kind, graph, known, labels).predict_many()
    assert np.array_equal(fitted(kind, graph, known, labels).predict_many().scores, prediction.scores)
    if kind.traits.keeps_labels:
        assert np.array_equal(prediction.labels[known], labels)
    if kind.traits.probabilities:
        assert prediction.scores.min() >= 0 and np.allclose(prediction.scores.sum(axis=1), 1)
        chances = fitted(kind, graph, known, labels).predict_proba_one(5)
        assert np.allclose([chances[label] for label in prediction.classes], prediction.scores[5], atol=1e-6)
    if not kind.traits.depends_on_order:
        streamed = kind(graph)
        streamed.run(known[::-1], labels[::-1])
        assert streamed.predict_many().labels.tolist() == prediction.labels.tolist()
    for scale in (1e-12, 1e12) if kind.traits.scale_invariant else ():
        assert fitted(kind, scale * graph.adjacency, known, labels).predict_many().labels.tolist() == (
            prediction.labels.tolist()
        )


@pytest.mark.parametrize("kind", SYMMETRIC)
def test_ties_go_to_the_class_that_sorts_first(kind):
    for ends in ("a", "b"), ("b", "a"):
        assert fitted(kind, weighted_path([0.3, 0.3]), [0, 2], ends).predict_one(1) == "a"


@pytest.mark.parametrize("kind", SYMMETRIC)
def test_ties_go_to_the_class_revealed_more_often(kind):
    graph = sl.Graph.from_edges([0, 1], [1, 2], vertices=[3])
    for ends in ("a", "b"), ("b", "a"):
        assert fitted(kind, graph, [0, 2, 3], [*ends, "b"]).predict_one(1) == "b"


def test_empty_and_tiny_graphs(kind):
    empty = kind(np.zeros((0, 0)))
    assert empty.predict_many().scores.shape == (0, 0) and empty.run([], []).mistakes == 0
    assert kind(np.zeros((1, 1))).run([0, 0], [4, 4]).predictions.tolist() == [None, 4]
    assert fitted(kind, np.zeros((3, 3)), [0, 2], [1, 0]).predict_many().labels.tolist() == [1, None, 0]
    assert len(fitted(kind, two_cliques(), [0, 9], [1, 0]).predict_many([])) == 0


def test_the_callers_data_and_random_state_are_untouched(kind):
    adjacency, vertices, labels = two_cliques().adjacency, np.array([9, 0], np.int32), np.array([1, 0], np.int32)
    state = np.random.get_state()[1].copy()
    learner = fitted(kind, adjacency, vertices, labels)
    first = learner.predict_many()
    expected = first.scores.copy()
    assert vertices.tolist() == [9, 0] and labels.tolist() == [1, 0] and (adjacency.data == 1).all()
    vertices[:], labels[:], adjacency.data[:], first.scores[:] = 5, 5, 5, 5
    assert np.array_equal(learner.predict_many().scores, expected)
    assert np.array_equal(np.random.get_state()[1], state)


def test_threads_cannot_corrupt_a_learner(kind):
    graph, truth = generators.cliques(4, 8)
    learner = kind(graph)

    def play(rows):
        loop(learner, rows[:4], truth[rows[:4]])
        learner.run(rows[4:], truth[rows[4:]])
        return len(learner.predict_many())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play, np.random.default_rng(0).permutation(32).reshape(4, 8))) == [32] * 4
    state = learner.state()
    assert [state.classes[code] for code in state.arrays["codes"]] == truth.tolist()
    assert not kind.traits.keeps_labels or np.array_equal(learner.predict_many().labels, truth)


@pytest.mark.parametrize("method", sl.METHODS)
def test_label_is_the_learner_in_one_call(method):
    expected = fitted(sl.METHODS[method], two_cliques(), [0, 9], ["a", "b"]).predict_many()
    found = sl.label(two_cliques().adjacency, [0, 9], ["a", "b"], method=method, seed=0, n_jobs=1)
    assert found.labels.tolist() == expected.labels.tolist()
    with pytest.raises(ValueError, match="no labels"):
        sl.label(two_cliques(), [], [], method=method)
    with pytest.raises(TypeError, match="no parameter 'colour'"):
        sl.label(two_cliques(), [0], [1], method=method, colour=1)
