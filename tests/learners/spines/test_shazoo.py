"""Shazoo, and how it relates to minimum cuts."""

import numpy as np
import pytest
from games import loop, random_graph, random_stream, weighted_path

import spinelearn as sl
from spinelearn import generators, reference
from spinelearn.solvers.flow.mincut import Cutter


@pytest.mark.parametrize("kind", ["MinCut", "Shazoo"])
@pytest.mark.parametrize("seed", range(12))
def test_learners_match_their_references(kind, seed):
    graph = random_graph(seed, 40 if kind == "MinCut" else 150, 40, weighted=seed % 2, components=1 + seed % 3)
    options = {"tree": ["dfs", "strong", "random"][seed // 4]} if kind == "Shazoo" else {}
    ours, theirs = getattr(sl, kind)(graph, **options), getattr(reference, kind)(graph, **options)
    vertices, labels = random_stream(graph, seed, classes=2 + seed % 4 // 2 * 2)
    for part in np.array_split(np.arange(len(labels)), 4):
        stream = vertices[part], labels[part]
        assert ours.run(*stream).predictions.tolist() == theirs.run(*stream).predictions.tolist()
        assert ours.predict_many().labels.tolist() == theirs.predict_many().labels.tolist()


def test_on_a_path_shazoo_is_the_nearest_neighbour_in_resistance():
    rng = np.random.default_rng(0)
    graph, stream = weighted_path(10 ** rng.uniform(-9, 9, 2999)), (rng.permutation(3000), rng.integers(3, size=3000))
    expected = sl.Spine(graph, distance="resistance").run(*stream).predictions.tolist()
    assert sl.Shazoo(graph).run(*stream).predictions.tolist() == expected


@pytest.mark.parametrize("seed", range(20))
def test_on_a_unit_tree_shazoo_never_contradicts_a_strict_minimum_cut(seed):
    graph, rng = random_graph(seed, 60, 0), np.random.default_rng(seed)
    known, labels = rng.permutation(60)[:20], np.arange(20) % 2
    cut, found = Cutter(graph).separate(known[1::2], known[::2]), sl.label(graph, known, labels, "shazoo").labels
    assert found[cut.side(1)].all() and not found[cut.side(-1)].any()


def test_shazoo_copes_with_sweeps_over_long_chains_and_hubs():
    order = np.r_[299_999, 1:299_999, 0]
    for graph in generators.path(300_000)[0], generators.star(300_000)[0]:
        assert sl.Shazoo(graph).run(order, order == 299_999).mistakes <= 4


@pytest.mark.parametrize("seed", range(6))
def test_shazoo_matches_the_reference_while_classes_keep_arriving(seed):
    graph = random_graph(seed, 90, 0, weighted=seed % 2, components=1 + seed % 3)
    rng = np.random.default_rng(seed)
    vertices, labels = rng.integers(90, size=80), np.arange(80) // 8 + rng.integers(3, size=80)
    ours, theirs = sl.Shazoo(graph), reference.Shazoo(graph)
    assert loop(ours, vertices, labels) == loop(theirs, vertices, labels)
    assert ours.predict_many().labels.tolist() == theirs.predict_many().labels.tolist()


def test_forks_hold_only_the_classes_near_them():
    graph = generators.tree(2**12 - 1)[0]
    leaves = np.arange(2**11 - 1, 2**12 - 1)
    learner = sl.Shazoo(graph)
    for shift in 0, 1000:  # the second round replaces every label
        learner.learn_many(leaves, shift + (leaves + 1) // 8)
        assert learner._kernel.n_gains < 3 * len(leaves)  # all 256 classes at every fork would be 256 times as many
    learner.learn_many(range(2**11 - 1), np.zeros(2**11 - 1, int))
    assert learner._kernel.n_gains == 0


@pytest.mark.parametrize("seed", range(4))
def test_heavy_messages_that_come_and_go_leave_no_trace(seed):
    rng = np.random.default_rng(seed)
    child = np.arange(1, 400)
    graph = sl.Graph.from_edges(child, (child - 1) // 4, rng.choice([1e15, 0.1, 0.3], 399))
    learner = sl.Shazoo(graph)
    learner.learn_one(100, 0)  # the lowest labelled row, so that a restored learner has the same root
    for _ in range(30):
        learner.run(rng.integers(100, 400, size=200), rng.integers(2, size=200))
        fresh = sl.Shazoo.restore(learner.state())
        assert learner.predict_many().labels.tolist() == fresh.predict_many().labels.tolist()


def test_shazoo_copes_with_a_sweep_down_from_the_top_of_a_chain():
    order = np.r_[0, 299_999, 1:299_999]
    assert sl.Shazoo(generators.path(300_000)[0]).run(order, order == 0).mistakes <= 3


def test_a_label_is_not_passed_along_a_long_row_of_forks_that_it_cannot_change():
    n = 100_000
    comb = sl.Graph.from_edges(np.r_[0 : n - 1, 0:n], np.r_[1:n, n : 2 * n])
    truth = np.arange(n) >= n // 2
    assert np.array_equal(sl.label(comb, range(n, 2 * n), truth, "shazoo").labels[:n], truth)


def test_weights_too_faint_to_invert_still_have_a_length():
    learner = sl.Shazoo(weighted_path([1e150] + [1e-170] * 5))
    learner.learn_many([1, 6], ["b", "a"])
    assert learner.predict_many().labels.tolist() == list("bbbbaaa")
