"""Spine against its reference, and the search tree under it."""

import tracemalloc

import numpy as np
import pytest
from games import random_graph, random_stream, weighted_path

import spinelearn as sl
from spinelearn import generators, reference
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
        assert 1 <= learner._spine.black_height() <= np.log2(count + 1)


@pytest.mark.parametrize("distance", ["hops", "resistance"])
def test_a_spine_takes_at_most_32_bytes_a_vertex(distance):
    n = 200_000
    graph = weighted_path(np.random.default_rng(0).uniform(1, 2, n - 1))
    tracemalloc.start()
    learner = sl.Spine(graph, distance=distance)
    held = tracemalloc.get_traced_memory()[0] + n / 2  # the search tree is outside Python's count
    tracemalloc.stop()
    assert held <= 32 * n and learner.predict_one(0) is None


@pytest.mark.parametrize("order", [[0, 1, 2], [0, 1, 2, 2], [0, 1, 2, 4], [0, 1, 2, -1], [0, 2, 1, 3], [2, 3, 0, 1]])
def test_an_order_that_is_no_spine_is_refused(order):
    from spinelearn.learners.spines._labelled_spine import LabelledSpine

    with pytest.raises(ValueError, match="every vertex once"):
        LabelledSpine(np.array(order, np.int32), sl.Graph.from_edges([0, 2], [1, 3]).components)


@pytest.mark.parametrize("kind", [sl.Spine, sl.Shazoo])
@pytest.mark.parametrize("labels", ["ab", "ba"])
def test_resistances_that_differ_by_rounding_alone_are_tied(kind, labels):
    graph = weighted_path([1, 1 / 1.1, 1 / 2.2, 1 / 3.3])
    learner = kind(graph, distance="resistance") if kind is sl.Spine else kind(graph)
    learner.learn_many([1, 4], list(labels))
    assert learner.predict_one(3) == "a"
