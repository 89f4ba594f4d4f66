"""Spine, NoisySpine and Committee against references, enumeration, the oracle and their bounds."""

import tracemalloc
from itertools import product

import numpy as np
import pytest
from games import adversary, random_graph, random_stream, smooth_labels, weighted_path
from shared_data import oracle, real_graph

import spinelearn as sl
from spinelearn import bounds, generators, reference
from spinelearn.trees.spanning import TREES


def path(n):
    return generators.path(n)[0]


def same_game(ours, theirs, vertices, labels):
    assert ours.run(vertices, labels).predictions.tolist() == theirs.run(vertices, labels).predictions.tolist()
    assert ours.predict_many().labels.tolist() == theirs.predict_many().labels.tolist()


@pytest.mark.parametrize("distance", ["hops", "resistance"])
@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("seed", range(4))
def test_spine_matches_the_reference(tree, distance, seed):
    graph = random_graph(seed, 900, 500, weighted=seed % 2, components=1 + seed)
    options = {"tree": tree, "distance": distance, "seed": seed}
    stream = random_stream(graph, seed, length=40 + 400 * (seed // 2))
    same_game(sl.Spine(graph, **options), reference.Spine(graph, **options), *stream)


def test_resistance_keeps_small_steps_after_a_huge_one():
    learner = sl.Spine(weighted_path([1e-30, 1, 2, 1, 1]), distance="resistance")
    learner.learn_many([1, 5], ["b", "a"])
    assert learner.predict_many().labels.tolist() == list("bbbbaa")


@pytest.mark.parametrize("order", ["ascending", "descending", "random", "inwards"])
def test_the_tree_stays_red_black(order):
    blocks = np.arange(500)
    blocks = {
        "ascending": blocks,
        "descending": blocks[::-1],
        "random": np.random.default_rng(0).permutation(500),
        "inwards": np.stack([blocks, blocks[::-1]], axis=1).ravel()[:500],
    }[order]
    learner = sl.Spine(path(64 * 500))
    for count, block in enumerate(blocks, 1):
        learner.learn_one(64 * block + count % 64, 0)
        assert 1 <= learner._line.black_height() <= np.log2(count + 1)


@pytest.mark.parametrize("distance", ["hops", "resistance"])
def test_a_spine_takes_at_most_32_bytes_a_vertex(distance):
    n = 200_000
    graph = weighted_path(np.random.default_rng(0).uniform(1, 2, n - 1))
    tracemalloc.start()
    learner = sl.Spine(graph, distance=distance)
    held = tracemalloc.get_traced_memory()[0] + n / 2  # the search tree is outside Python's count
    tracemalloc.stop()
    assert held <= 32 * n and learner.predict_one(0) is None


def enumerated(n, alpha, beta, vertices, labels):
    """P(u_i = +1) under (4.8)."""
    u = np.array(list(product((1, -1), repeat=n)))
    cuts, errors = (u[:, 1:] != u[:, :-1]).sum(axis=1), (u[:, vertices] != labels).sum(axis=1)
    weight = alpha**cuts * (1 - alpha) ** (n - 1 - cuts) * beta**errors * (1 - beta) ** (len(labels) - errors)
    return weight @ (u == 1) / weight.sum()


@pytest.mark.parametrize("kind", [sl.NoisySpine, reference.NoisySpine])
@pytest.mark.parametrize("n", range(1, 12))
def test_posteriors_match_enumeration(kind, n):
    rng = np.random.default_rng(n)
    alpha, beta = rng.uniform(0.01, 0.45, 2)
    vertices, labels = rng.integers(n, size=12), np.array([1, -1, *rng.choice([1, -1], 10)])
    expected = enumerated(n, alpha, beta, vertices, labels)
    for feed in "run", "learn_many":
        learner = kind(path(n), alpha=alpha, beta=beta)
        getattr(learner, feed)(vertices, labels)
        assert np.allclose(learner.predict_many().scores[:, 1], expected, rtol=1e-11, atol=0)
        assert np.allclose([learner.predict_proba_one(v)[1] for v in range(n)], expected, rtol=1e-11, atol=0)


@pytest.mark.parametrize("name", ["noiseless", "basic", "repeated_contradictory", "extreme"])
def test_posteriors_match_the_oracle(name):
    case = oracle(f"spine_posterior_{name}")
    learner = sl.NoisySpine(case["graph"], **case["parameters"])
    for (vertex, label), before in zip(case["labels"], case["expected"]["prob_plus_before_each_observation"]):
        if len(learner.classes) == 2:
            assert learner.predict_proba_one(vertex)[1] == pytest.approx(before, abs=1e-14)
        learner.learn_one(vertex, label)
    assert np.allclose(learner.predict_many().scores[:, 1], case["expected"]["prob_plus"], rtol=0, atol=1e-14)


@pytest.mark.parametrize("seed", range(6))
def test_noisy_spine_matches_the_reference(seed):
    graph = random_graph(seed, 70 + 31 * seed, 60, components=1 + seed % 3)
    ours, theirs = sl.NoisySpine(graph), reference.NoisySpine(graph)
    same_game(ours, theirs, *random_stream(graph, seed, classes=2 + seed // 2))
    assert np.allclose(ours.predict_many().scores, theirs.predict_many().scores, atol=1e-10)


@pytest.mark.parametrize("alpha", [1e-12, 1e-4, 0.1, 0.49])
@pytest.mark.parametrize("classes", [2, 4])
def test_theorem_4_4_1_the_noiseless_vote_is_the_nearest_neighbour_at_any_distance(alpha, classes):
    rng = np.random.default_rng(classes)
    graph = path(20_000)
    vertices, labels = rng.permutation(20_000)[:300], rng.integers(classes, size=300)
    same_game(sl.NoisySpine(graph, alpha=alpha, beta=0), sl.Spine(graph), vertices, labels)


def test_a_long_path_splits_in_the_middle():
    graph, truth = generators.path(100_000)
    assert np.array_equal(sl.label(graph, [0, 99_999], [0, 1], method="noisy-spine").labels, truth)


def test_no_underflow_after_ten_million_observations():
    rng = np.random.default_rng(0)
    truth = np.arange(37) // 3 % 2
    vertices = rng.integers(37, size=10**7)
    learner = sl.NoisySpine(path(37))
    trials = learner.run(vertices, truth[vertices] ^ (rng.random(10**7) < 0.1))
    assert trials.mistakes / 10**7 == pytest.approx(0.1, abs=0.001)
    assert np.allclose(learner.predict_many().scores[:, 1], truth)


@pytest.mark.parametrize("bad", [{"alpha": 0}, {"alpha": 0.5}, {"beta": -0.1}, {"beta": np.nan}, {"tree": "oak"}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        sl.NoisySpine(path(3), **bad)


@pytest.mark.parametrize("seed", range(4))
def test_committee_matches_the_reference(seed):
    graph = random_graph(seed, 200, 300, weighted=seed % 2, components=1 + seed // 2)
    same_game(sl.Committee(graph, 5, seed), reference.Committee(graph, 5, seed), *random_stream(graph, seed))


def test_the_guard_takes_over_from_a_misled_vote():
    graph = generators.power_law(600, seed=1)[0]
    learner, twin = sl.Committee(graph), reference.Committee(graph)
    labels = np.empty(600, int)
    labels[learner.orders[0]] = np.arange(600) // 300  # simple on the guard spine, and on no other
    guard = sl.Spine(graph, seed=int(np.random.SeedSequence(0).generate_state(1, np.uint64)[0]))
    assert np.array_equal(guard.order, learner.orders[0])
    order = np.random.default_rng(0).permutation(600)
    trials = learner.run(order, labels[order])
    assert trials.mistakes <= 2 * guard.run(order, labels[order]).mistakes + 9 < 40
    assert trials.predictions.tolist() == twin.run(order, labels[order]).predictions.tolist()


GAMES = [generators.octopus(12), generators.tree(200), generators.cylinder(3, 40), generators.path(257)]
GAMES += [(graph, smooth_labels(graph, 0)) for graph in (random_graph(seed, 150, 3) for seed in range(3))]


@pytest.mark.parametrize(("graph", "labels"), GAMES)
@pytest.mark.parametrize("seed", range(3))
def test_mistakes_stay_within_the_bounds_under_an_adversary(graph, labels, seed):
    n, cut = graph.n_vertices, sl.cut(graph, labels)
    assert 1 < adversary(sl.Spine(graph, TREES[seed]), labels, seed) <= bounds.spine_mistakes(n, cut)
    assert 1 < adversary(sl.Committee(graph, seed=seed), labels, seed) <= bounds.committee_mistakes(n, cut)
    noisy = sl.NoisySpine(graph, alpha=0.02, beta=0.1, tree=TREES[seed])
    flipped = np.random.default_rng(seed).random(n) < 0.02 * seed
    observed = np.where(flipped, labels.max() + labels.min() - labels, labels)
    spine_cut = np.count_nonzero(np.diff(labels[noisy.order]))
    assert 1 < adversary(noisy, observed, seed) <= bounds.noisy_spine_mistakes(n, spine_cut, flipped.sum(), 0.02, 0.1)


def test_the_committee_is_as_accurate_as_exact_online_harmonic_prediction():
    harmonic = {"cora": 17.1, "citeseer": 29.2, "pubmed": 19.0, "polblogs": 5.7, "email_eu_core": 37.6}
    rates = {}
    for name in [*harmonic, "mnist_10nn"]:
        adjacency, labels = real_graph(name)
        orders = [np.random.default_rng(seed).permutation(np.flatnonzero(labels >= 0)) for seed in range(5)]
        rates[name] = 100 * np.mean([sl.Committee(adjacency).run(o, labels[o]).wrong.mean() for o in orders])
    excess = [rates[name] - rate for name, rate in harmonic.items()]
    assert max(excess) <= 1 and np.mean(excess) < 0 and rates["mnist_10nn"] <= 2.8
