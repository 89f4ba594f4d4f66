"""Harmonic and SupportTree: batch values, and exactness online."""

from functools import partial

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from games import loop, random_graph, random_stream, smooth_labels
from shared_data import oracle, real_graph

import spinelearn as sl
from spinelearn import bounds, generators, reference
from spinelearn.trees.support import support_edges

pytestmark = pytest.mark.usefixtures("either_engine")


@pytest.mark.parametrize("name", ["path8", "n6", "n5_uneven"])
def test_support_tree_matches_the_oracle(name):
    case = oracle(f"support_tree_{name}")
    for kind, key in (partial(sl.SupportTree, tree="dfs"), "values"), (sl.Harmonic, "values_without_tree"):
        learner = kind(case["graph"])
        learner.learn_many(case["vertices"], case["values"])
        assert np.allclose(learner.predict_many().scores @ [-1, 1], case["expected"][key], rtol=0, atol=1e-10)
    weights = support_edges(case["graph"], sl.linearize(case["graph"]))[2]
    assert np.allclose(sorted(weights), sorted(weight for *_, weight in case["parameters"]["tree_edges"]))


def test_octopus_scores_match_the_oracle():
    case = oracle("octopus_d5")
    assert np.array_equal(case["graph"].indices, generators.octopus(5)[0].indices)
    for t, expected in list(enumerate(case["expected"]["values_at_query"]))[2:]:
        scores = sl.label(case["graph"], case["vertices"][:t], case["values"][:t], "harmonic").scores
        assert scores[case["vertices"][t]] @ [-1, 1] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("d", [5, 20, 60])
def test_the_octopus_costs_harmonic_d_mistakes_and_the_others_a_few(d):
    graph, labels = generators.octopus(d)
    order = np.array([0, *range(1 + d, graph.n_vertices, d)])
    assert sl.Harmonic(graph).run(order, labels[order]).wrong[1:].sum() == d
    assert sl.Spine(graph).run(order, labels[order]).mistakes <= min(4, bounds.spine_mistakes(graph.n_vertices, 1))
    assert d < 60 or sl.SupportTree(graph, tree="dfs").run(order, labels[order]).mistakes < d


@pytest.mark.parametrize(("kind", "twin"), [(sl.Harmonic, reference.Harmonic), (sl.SupportTree, sl.SupportTree)])
@pytest.mark.parametrize("seed", range(4))
def test_online_predictions_equal_fresh_solves(kind, twin, seed):
    graph = random_graph(seed, 90, 30 * seed, weighted=seed % 2, components=1 + seed // 2)
    vertices, labels = random_stream(graph, seed)
    fresh, expected = twin(graph), []
    for vertex, label in zip(vertices, labels):
        expected += fresh.predict_many([vertex]).labels.tolist()
        fresh.learn_one(vertex, label)
    assert kind(graph).run(vertices, labels).predictions.tolist() == expected


def all_online_scores(adjacency, order, labels):
    """The Cholesky factor of L in reverse trial order holds each trial's harmonic weights on the earlier ones."""
    back = order[::-1]
    matrix = sp.csgraph.laplacian(adjacency).toarray()[np.ix_(back, back)]
    matrix[-1, -1] += 1
    factor = scipy.linalg.cholesky(matrix)
    return (np.triu(-factor / factor.diagonal()[:, None], 1) @ np.eye(labels.max() + 1)[labels[back]])[::-1]


def case(name):
    if name == "cora":
        return real_graph(name)
    graph = {
        "grid": generators.grid(45, 45)[0],
        "path": generators.path(1500)[0],
        "weighted": sl.knn_graph(np.random.default_rng(0).random((1500, 2)), 12),
    }[name]
    return graph.adjacency, smooth_labels(graph, 0, 4)


@pytest.mark.parametrize("name", ["grid", "path", "weighted", "cora"])
def test_a_whole_pass_is_exact(name):
    adjacency, labels = case(name)
    order = np.random.default_rng(0).permutation(len(labels))
    scores = all_online_scores(adjacency, order, labels)[1:]
    guesses = sl.Harmonic(adjacency).run(order, labels[order]).predictions
    assert (scores[np.arange(len(scores)), guesses[1:]] >= scores.max(axis=1) - 1e-8).all()
    assert loop(sl.Harmonic(adjacency), order[:300], labels[order[:300]]) == guesses[:300].tolist()


def test_online_with_uneven_weights_and_changing_labels():
    a, b, _ = generators.grid(25, 25)[0].edges()
    graph = sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(0).uniform(-7, 7, len(a)))
    vertices, labels = random_stream(graph, 0, length=120)
    learner = sl.Harmonic(graph)
    for vertex, label in zip(vertices, labels):
        fresh = sl.Harmonic.restore(learner.state()).predict_many([vertex]).labels.tolist()
        assert [learner.predict_one(vertex)] == fresh
        learner.learn_one(vertex, label)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_leaves_with_changing_labels_match_fresh_solves(seed, weighted):
    rng = np.random.default_rng(seed)
    stems = rng.integers(4, size=36)
    weights = 10 ** rng.uniform(-3, 0, 39) if weighted else None
    graph = sl.Graph.from_edges([0, 1, 2, *stems], range(1, 40), weights)
    online = sl.Harmonic(graph)
    for vertex, label in zip(rng.integers(1, 40, 120).tolist(), rng.integers(3, size=120).tolist()):
        fresh = sl.Harmonic.restore(online.state()).predict_many().labels.tolist()
        assert [online.predict_one(v) for v in range(40)] == fresh
        (online.learn_one(vertex, label) if label else online.run([vertex], [label]))


def test_a_pass_over_a_star_takes_no_solve(monkeypatch):
    monkeypatch.setattr(sl.Harmonic, "_by_solving", lambda *_: pytest.fail("a solve"))
    n = 100_001
    assert sl.Harmonic(sl.generators.star(n)[0]).run(np.arange(1, n), np.arange(1, n) % 2).mistakes > n // 3
