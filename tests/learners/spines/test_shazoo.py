"""Shazoo, and how it relates to minimum cuts."""

import numpy as np
import pytest
from games import random_graph, random_stream, weighted_path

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
