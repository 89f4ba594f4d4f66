"""`add_edges`, on every learner."""

import pickle

import numpy as np
import pytest
from games import random_graph

import spinelearn as sl
from spinelearn.bounds import NotApplicable

SPINES = ["committee", "spine", "noisy-spine", "shazoo"]
EXACT = [method for method in sl.METHODS if method not in SPINES]


def weights_of(graph):
    ids, matrix = graph.vertices.tolist(), graph.adjacency.tocoo()
    return {frozenset([ids[i], ids[j]]): w for i, j, w in zip(matrix.row, matrix.col, matrix.data.tolist())}


def events(seed, n=10, steps=14):
    """Calls of add_edges and learn_one, on ids from 0 to a number that rises."""
    rng = np.random.default_rng(seed)
    for _ in range(steps):
        size = rng.integers(1, 4)
        source = [*rng.integers(n, size=size - 1).tolist(), n if rng.random() < 0.6 else 0]
        n += source[-1] == n
        weight = rng.integers(0, 4, size).tolist() if rng.random() < 0.5 else None
        yield "add_edges", (source, rng.integers(n, size=size).tolist(), weight)
        if rng.random() < 0.6:
            yield "learn_one", (int(rng.integers(n)), "abc"[rng.integers(3)])


@pytest.mark.parametrize("method", sl.METHODS)
@pytest.mark.parametrize("seed", range(2))
def test_the_graph_follows_the_rules_for_weights(method, seed):
    first = random_graph(seed, 10, 4, weighted=seed, components=2)
    learner, expected, before = sl.make_learner(first, method), weights_of(first), weights_of(first)
    for name, args in events(seed):
        getattr(learner, name)(*args)
        if name == "add_edges":
            for i, pair in enumerate(map(frozenset, zip(*args[:2]))):
                if len(pair) == 2 and args[2] is None:
                    expected.setdefault(pair, 1)
                elif len(pair) == 2 and args[2][i]:
                    expected[pair] = expected.get(pair, 0) + args[2][i]
    assert weights_of(learner.graph) == pytest.approx(expected)
    assert learner.graph.vertices.tolist() == list(range(learner.graph.n_vertices))
    assert weights_of(first) == before


@pytest.mark.parametrize("method", EXACT)
@pytest.mark.parametrize("seed", range(3))
def test_exact_learners_answer_as_a_new_fit(method, seed):
    learner, told = sl.make_learner(random_graph(seed, 10, 4, weighted=seed, components=3), method), []
    for step, (name, args) in enumerate(events(seed, steps=8 if method == "p-projection" else 14)):
        size = learner.graph.n_vertices, learner.graph.degrees.sum()
        getattr(learner, name)(*args)
        told += [args] * (name == "learn_one")
        grew = size != (learner.graph.n_vertices, learner.graph.degrees.sum())
        if told and step % 2 and (grew or not learner.traits.depends_on_order):
            labels = told if learner.traits.counts_repeats else dict(told).items()
            fresh = sl.make_learner(learner.graph, method)
            fresh.learn_many(*zip(*labels))
            found, expected = learner.predict_many(), fresh.predict_many()
            assert found.labels.tolist() == expected.labels.tolist()
            assert np.allclose(found.scores, expected.scores, atol=1e-3)


@pytest.mark.parametrize("method", sl.METHODS)
def test_new_ids_come_in_order_components_merge_and_labels_stay(method):
    learner = sl.make_learner(sl.Graph.from_edges(list("abxpqrs"), list("bcyqrst")), method)
    learner.learn_one("a", "red")
    assert learner.predict_one("y") is None
    learner.add_edges(["m", "d"], ["x", "m"], vertices=["z"])
    assert learner.graph.vertices.tolist()[-3:] == ["z", "m", "d"] and learner.predict_one("m") is None
    learner.add_edges("d", ["c"])
    assert learner.predict_many(["a", "m", "y", "z", "t"]).labels.tolist() == ["red", "red", "red", None, None]
    assert learner.predict_many(["d", "a"]).vertices.tolist() == ["d", "a"]
    assert learner.run(["z", "z"], ["blue", "blue"]).predictions.tolist() == [None, "blue"]


@pytest.mark.parametrize("method", sl.METHODS)
def test_a_learner_grows_from_nothing(method):
    learner = sl.make_learner(sl.Graph.from_edges([], []), method)
    for v in range(1, 12):
        learner.add_edges(f"v{v}", f"v{v - 1}")
        assert learner.predict_one(f"v{v}") == (None if v < 3 else "a")
        if v == 2:
            learner.learn_one("v0", "a")


@pytest.mark.parametrize("method", sl.METHODS)
@pytest.mark.parametrize("clone", ["pickle", "file"])
def test_a_grown_learner_saves_and_continues(method, clone, tmp_path):
    learner = sl.make_learner(random_graph(0, 10, 4, weighted=True, components=2), method)
    twin = learner
    for step, (name, args) in enumerate(events(5, steps=7 if method == "p-projection" else 18)):
        getattr(learner, name)(*args)
        if twin is not learner:
            getattr(twin, name)(*args)
        if step % 4 == 3:
            assert twin.predict_many().labels.tolist() == learner.predict_many().labels.tolist()
            assert weights_of(twin.graph) == weights_of(learner.graph)
            sl.save(tmp_path / "grown.spl", learner)
            twin = sl.load(tmp_path / "grown.spl") if clone == "file" else pickle.loads(pickle.dumps(learner))


@pytest.mark.parametrize("method", ["committee", "harmonic"])
@pytest.mark.parametrize(
    ("args", "message"),
    [
        (([9, 1], [0]), "source has 2 entries but target has 1"),
        (([9, 1], [0, 8], [1]), "2 edges but 1 weights"),
        (([9, 1], [0, 8], [1, -1]), r"edge \(1, 8\) has weight -1"),
        (([9], [0], [np.nan]), "has weight nan"),
        (([9], [0], ["1"]), "real numbers"),
        (([9, 9], [0, 0], [1e308, 1e308]), "add up"),
        (([9, None], [0, 1]), "missing"),
        (([9, 1.5], [0, 1]), "integers or strings"),
        (([9, True], [0, 1]), "integers or strings"),
        (([9, "2"], [0, 1]), "one type"),
        (([9, [1]], [0, 1]), "unhashable"),
    ],
)
def test_a_refused_call_changes_nothing(method, args, message):
    graph = sl.generators.path(4)[0]
    learner = sl.make_learner(graph, method)
    learner.learn_many([0, 3], ["a", "b"])
    before = learner.predict_many().scores
    with pytest.raises((ValueError, TypeError), match=message):
        learner.add_edges(*args)
    with pytest.raises(ValueError, match="without features"):
        learner.add_edges([9], [0], features=[[1.0]])
    with pytest.raises(ValueError, match="not in the graph"):
        learner.predict_one(9)
    assert learner.graph is graph and np.array_equal(learner.predict_many().scores, before)


@pytest.mark.parametrize("method", ["committee", "pounce"])
def test_an_unweighted_repeat_changes_nothing(method):
    graph = sl.generators.path(4)[0]
    learner = sl.make_learner(graph, method)
    learner.add_edges(np.array([1, 2, 2]), np.array([0, 3, 2]))
    assert learner.graph is graph


@pytest.mark.parametrize("weight", [None, 1.0])
def test_an_edge_is_known_again_in_its_own_call_and_many_calls_later(weight):
    learner = sl.Committee(sl.generators.path(1000)[0])
    for v in range(1000, 1040):
        learner.add_edges(v, [v - 1, 0, v - 1], weight)
    for v in range(1000, 1040):
        learner.add_edges(v - 1, v, weight)
    weights = weights_of(learner.graph)
    assert len(weights) == 999 + 80
    assert {weights[frozenset([v - 1, v])] for v in range(1000, 1040)} == {3 if weight else 1}
    assert len(learner._additions.arrays()[0]) == 80


def test_labels_wait_with_the_edges_until_an_exact_learner_is_asked(monkeypatch):
    learner, builds, build = sl.Harmonic(sl.generators.path(3)[0]), [], sl.Harmonic._on_graph
    monkeypatch.setattr(sl.Harmonic, "_on_graph", lambda self, graph: builds.append(graph) or build(self, graph))
    for v in range(3, 30):
        learner.add_edges(v, v - 1)
        learner.learn_one(v - 3, v > 15)
    assert (learner.predict_one(29), len(builds)) == (True, 1)


def test_p_is_tuned_again():
    learner = sl.PSeminorm(sl.generators.path(3)[0])
    learner.add_edges(range(2, 2000), range(3, 2001))
    learner.predict_one(0)
    assert learner.p == sl.PSeminorm(learner.graph).p < 2


def test_a_general_seminorm_has_no_edges():
    with pytest.raises(TypeError, match="linear map"):
        sl.Seminorm([[1, -1]]).add_edges([0], [2])


@pytest.mark.parametrize("method", ["harmonic", "pounce", "noisy-spine", "perceptron"])
def test_without_a_theorem_a_grown_learner_has_no_bound(method):
    learner = sl.make_learner(sl.generators.path(4)[0], method)
    learner.learn_one(0, 0)
    learner.add_edges([3], [4])
    for grown in learner, pickle.loads(pickle.dumps(learner)):
        with pytest.raises(NotApplicable, match="has grown"):
            grown.mistake_bound([0, 0, 0, 1, 1])


def test_growth_before_any_label_keeps_the_plain_bound():
    learner = sl.Harmonic(sl.generators.path(4)[0])
    learner.add_edges([3], [4])
    assert learner.mistake_bound([0, 0, 0, 1, 1]) == sl.Harmonic(learner.graph).mistake_bound([0, 0, 0, 1, 1])


def test_a_rebuild_keeps_the_lock_and_each_vertexs_latest_label():
    learner = sl.Regularized(sl.generators.path(3)[0])
    lock = learner._lock
    learner.run([0, 0, 0], ["a", "a", "b"])
    learner.add_edges([2], [3])
    state = learner.state()
    assert learner._lock is lock and [state.classes[code] for code in state.arrays["codes"]] == ["b"]


def test_labels_after_growth_keep_their_order_where_it_matters():
    learner = sl.Pounce(sl.generators.path(3)[0])
    learner.add_edges(range(2, 9), range(3, 10))
    for label, vertex in enumerate([7, 2, 9, 0, 4]):
        learner.learn_one(vertex, label)
    assert learner.anchors.tolist() == [7, 2, 9, 0, 4]
