"""Each kind of evidence has a problem on which `Auto` does clearly worse without it."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp

import spinelearn as sl
from spinelearn import generators
from spinelearn.learners.auto import inference, rule
from spinelearn.learners.auto.feature_evidence import Features
from spinelearn.learners.auto.walk import Walk

PROBLEMS = {}


def needs(kind, draws=3):
    """A problem takes a generator, and gives the graph, its classes, the labelled vertices and any further input."""
    return lambda problem: PROBLEMS.setdefault(kind, (problem, draws))


def each(truth, count, rng):
    return np.concatenate([rng.choice(np.flatnonzero(truth == c), count, replace=False) for c in np.unique(truth)])


def blocks(sizes, p_in, p_out, rng):
    return generators.block_model(sizes, p_in, p_out, int(rng.integers(1000)))


def by_popularity(popularity, truth, mixing, rng):
    """Ends are drawn by popularity, and a share `mixing` of the edges between classes is kept."""
    a, b = rng.choice(len(truth), (2, 8 * len(truth)), p=popularity / popularity.sum())
    kept = (truth[a] == truth[b]) | (rng.random(len(a)) < mixing)
    ring = np.arange(len(truth))
    return sl.Graph.from_edges(np.r_[a[kept], ring], np.r_[b[kept], np.roll(ring, 1)])


@needs("harmonic")
def stripes_on_a_grid(rng):
    truth = np.arange(900) // 300
    return generators.grid(30, 30)[0], truth, each(truth, 1, rng), {}


@needs("contrast")
def many_small_classes(rng):
    truth = np.arange(400) // 10
    return (
        sl.knn_graph(rng.normal(size=(40, 6))[truth] + 0.4 * rng.normal(size=(400, 6))),
        truth,
        each(truth, 1, rng),
        {},
    )


@needs("Poisson")
def sparse_communities_around_hubs(rng):
    truth = np.arange(2000) // 200
    source = rng.integers(2000, size=5000)
    near = source // 200 * 200 + (200 * rng.random(5000) ** 4).astype(int)
    target = np.where(rng.random(5000) < 0.9, near, rng.integers(2000, size=5000))
    known = np.union1d(each(truth, 1, rng), rng.choice(2000, 5, replace=False))
    return sl.Graph.from_edges(source, target, vertices=range(2000)), truth, known, {}


@needs("territory")
def a_large_block_and_small_ones(rng):
    graph, truth = blocks([700, 100, 100], 0.02, 0.004, rng)
    return graph, truth, each(truth, 3, rng), {}


@needs("clusters")
def sparse_blocks(rng):
    graph, truth = blocks([200] * 3, 0.04, 0.006, rng)
    return graph, truth, each(truth, 2, rng), {}


@needs("clusters at hubs")
def hubs_that_keep_to_their_class(rng):
    side = np.arange(1000) // 500
    graph = by_popularity(rng.pareto(1.5, 1000), side, 0.1, rng)
    truth = np.where(graph.degrees > 4, side, rng.integers(2, size=1000))
    return graph, truth, each(truth, 40, rng), {}


@needs("two hops")
def neighbours_that_differ(rng):
    graph, truth = blocks([250, 250], 0.004, 0.024, rng)
    return graph, truth, each(truth, 40, rng), {}


@needs("mass")
def unequal_slabs(rng):
    points = rng.random((3000, 3))
    truth = (points[:, 0] > 0.85).astype(int)
    return sl.knn_graph(points), truth, each(truth, 6, rng), {}


@needs("frequency")
def a_rare_class_on_a_grid(rng):
    truth = (np.arange(900) % 30 < 3).astype(int)
    return generators.grid(30, 30)[0], truth, np.union1d(rng.choice(900, 20), each(truth, 1, rng)), {}


@needs("degree")
def a_class_of_hubs(rng):
    truth = np.arange(400) % 2
    return by_popularity(1 + 3.0 * truth, truth, 1, rng), truth, each(truth, 10, rng), {}


def normal_features(truth, columns, distance, rng):
    return rng.normal(size=(len(truth), columns)) + distance * np.eye(truth.max() + 1, columns)[truth]


@needs("component")
def useless_features_on_small_components(rng):
    large, classes = blocks([100] * 3, 0.1, 0.005, rng)
    graph = sl.Graph(sp.block_diag([large.adjacency] + [1 - np.eye(10)] * 12, format="csr"))
    truth = np.r_[classes, np.arange(120) // 10 % 3]
    return graph, truth, np.arange(0, 420, 10), {"features": rng.normal(size=(420, 50))}


@needs("own features")
def texts_whose_length_tells(rng):
    graph, truth = blocks([200] * 2, 0.015, 0.015, rng)
    words = rng.random((400, 300)) < np.array([0.01, 0.06])[truth, None]
    return graph, truth, each(truth, 10, rng), {"features": words.astype(float)}


@needs("own features, self-trained")
def clear_clusters_in_many_columns(rng):
    graph, truth = blocks([300] * 3, 0.005, 0.005, rng)
    return graph, truth, each(truth, 12, rng), {"features": normal_features(truth, 100, 3, rng)}


@needs("smoothed features, self-trained")
def weak_features_on_sparse_blocks(rng):
    graph, truth = blocks([300] * 3, 0.008, 0.001, rng)
    return graph, truth, each(truth, 2, rng), {"features": normal_features(truth, 20, 1.5, rng)}


@needs("smoothed features")
def classes_of_several_clusters(rng):
    cluster = np.arange(1500) % 60
    features = rng.normal(size=(60, 100))[cluster] + 3 * rng.normal(size=(1500, 100))
    source = rng.integers(1500, size=2500)
    target = np.where(rng.random(2500) < 0.9, source + 60 * rng.integers(25, size=2500), rng.integers(1500, size=2500))
    graph = sl.Graph.from_edges(source, target % 1500, vertices=range(1500))
    return graph, cluster % 3, each(cluster % 3, 100, rng), {"features": features}


@needs("bias")
def one_class_that_is_much_tighter(rng):
    graph, truth = blocks([400] * 3, 0.004, 0.004, rng)
    features = rng.normal(size=(1200, 60)) * np.array([0.3, 1, 1])[truth, None] + 1.5 * np.eye(3, 60)[truth]
    return graph, truth, each(truth, 60, rng), {"features": features}


@needs("features side by side")
def a_class_that_only_the_neighbours_show(rng):
    graph, _ = blocks([600], 0.01, 0.01, rng)
    features = rng.normal(size=(600, 3))
    truth = (graph.adjacency @ features[:, 0] > 0).astype(int)
    return graph, truth, each(truth, 30, rng), {"features": features}


@needs("telling columns")
def one_useful_column_among_many(rng):
    graph, truth = blocks([300] * 2, 0.01, 0.01, rng)
    features = rng.normal(size=(600, 300))
    features[:, 0] += 3 * truth
    return graph, truth, each(truth, 20, rng), {"features": features}


@needs("all columns")
def a_little_in_each_of_many_columns(rng):
    graph, truth = blocks([1000] * 2, 0.003, 0.003, rng)
    features = rng.normal(size=(2000, 600)) + 0.12 * truth[:, None]
    features[:, :150] *= 3  # which the embedding then keeps
    features[:, :150] -= 0.36 * truth[:, None]
    return graph, truth, each(truth, 300, rng), {"features": features}


def chances_for(truth, distance, rng):
    odds = np.exp(distance * normal_features(truth, truth.max() + 1, distance, rng))
    return odds / odds.sum(axis=1, keepdims=True)


@needs("base scores")
def a_good_model_on_random_edges(rng):
    graph, truth = blocks([100] * 3, 0.03, 0.03, rng)
    return graph, truth, each(truth, 10, rng), {"base_scores": chances_for(truth, 2, rng)}


@needs("smoothed base scores")
def a_weak_model_on_sparse_blocks(rng):
    graph, truth = blocks([300] * 3, 0.01, 0.001, rng)
    return graph, truth, each(truth, 1, rng), {"base_scores": chances_for(truth, 1, rng)}


def losses(kind, monkeypatch):
    """The log-loss on the unlabelled vertices, with all evidence and with no weight for `kind`."""
    problem, draws = PROBLEMS[kind]
    prior_of = rule.prior_of

    def silenced(kinds, context, constants):
        kept = np.array(kinds) != kind
        prior = prior_of(kinds, context, constants)
        return prior._replace(mean=prior.mean * kept, deviation=prior.deviation * kept)

    found = []
    for seed in range(draws):
        graph, truth, known, given = problem(np.random.default_rng(seed))
        walk = Walk(graph, 1)
        if "features" in given:
            given["features"] = Features(walk, given["features"])
        known = np.sort(known).astype(np.int32)
        model = partial(inference.Inference, walk, known, truth[known], **given)
        others = np.setdiff1d(np.arange(len(truth)), known)
        whole = model().chances()
        with monkeypatch.context() as patch:
            patch.setattr(rule, "prior_of", silenced)
            patch.delitem(inference.CONSTANTS, f"correction by {kind}", raising=False)
            without = model().chances()
        found.append([-np.log(chances[others, truth[others]] + 1e-3).mean() for chances in (whole, without)])
    return np.mean(found, axis=0)


@pytest.mark.parametrize("kind", sorted({*PROBLEMS, *rule.SOURCE_OF, *rule.CORRECTIONS}))
def test_auto_is_worse_without(kind, monkeypatch):
    whole, without = losses(kind, monkeypatch)
    assert whole < 0.98 * without, kind
