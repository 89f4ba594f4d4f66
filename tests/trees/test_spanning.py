from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from games import random_graph, weighted_path
from shared_data import oracle

import spinelearn as sl
from spinelearn import generators
from spinelearn.reference import trees as reference
from spinelearn.trees.spanning import TREES, spanning_forest


def edges_of(forest):
    return sorted((min(v, up), max(v, up)) for v, up in enumerate(forest.parent.tolist()) if up >= 0)


@pytest.mark.parametrize("seed", range(10))
def test_depth_first_matches_the_reference(seed):
    graph = random_graph(seed, 50, 8 * seed, components=1 + seed % 3)
    for ours, theirs in zip(spanning_forest(graph, "dfs"), reference.depth_first(graph)):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("name", ["support_tree_n6", "support_tree_n5_uneven"])
def test_depth_first_matches_the_oracle(name):
    case = oracle(name)
    assert sl.linearize(case["graph"]).tolist() == case["parameters"]["spine"]


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("seed", range(10))
def test_a_spine_is_a_preorder_that_at_most_doubles_any_cut(tree, seed):
    graph = random_graph(seed, 40, 6 * seed, weighted=seed % 2, components=1 + seed % 3)
    forest = spanning_forest(graph, tree, seed)
    assert sorted(forest.order) == list(range(40))
    assert all(graph.adjacency[a, b] > 0 for a, b in edges_of(forest))
    path = []
    for v in forest.order:
        path = [*path[: path.index(forest.parent[v]) + 1], v] if forest.parent[v] >= 0 else [v]
    joined = forest.parent[forest.order[1:]] >= 0
    assert np.count_nonzero(~joined) == graph.n_components - 1
    for labels in np.random.default_rng(seed).random((50, 40)) < np.linspace(0.02, 0.5, 50)[:, None]:
        assert np.diff(labels[forest.order])[joined].sum() <= 2 * sl.cut(graph, labels, weighted=False)


def test_the_factor_two_is_reached():
    graph, labels = generators.star(4)[0], np.array([0, 0, 1, 0])
    assert np.count_nonzero(np.diff(labels[sl.linearize(graph)])) == 2 * sl.cut(graph, labels)


@pytest.mark.parametrize("seed", range(10))
def test_the_strong_tree_is_as_heavy_as_the_reference(seed):
    graph = random_graph(seed, 60, 250, weighted=seed % 2, components=1 + seed % 3)
    score = reference.strengths(graph)
    ours = sum(score[edge] for edge in edges_of(spanning_forest(graph, "strong")))
    assert ours == pytest.approx(sum(score[edge] for edge in reference.strong_tree(graph)), rel=1e-6)


def test_the_strong_tree_ignores_the_number_of_threads():
    graph = generators.power_law(10_000)[0]
    assert np.array_equal(sl.linearize(graph, "strong", n_jobs=1), sl.linearize(graph, "strong", n_jobs=2))


@pytest.mark.parametrize("draw", [lambda g, seed: edges_of(spanning_forest(g, "random", seed)), reference.random_tree])
def test_random_trees_come_in_proportion_to_their_weights(draw):
    weight = {(0, 1): 1, (0, 2): 2, (1, 2): 3, (1, 3): 1, (2, 3): 4}
    graph = sl.Graph.from_edges(*zip(*weight), list(weight.values()))
    mass = {t: np.prod([weight[e] for e in t]) for t in combinations(weight, 3) if len(set(sum(t, ()))) == 4}
    seen = Counter(tuple(draw(graph, seed)) for seed in range(3000))
    expected = {t: 3000 * m / sum(mass.values()) for t, m in mass.items()}
    assert seen.keys() == mass.keys()
    assert sum((seen[t] - e) ** 2 / e for t, e in expected.items()) < 24.3  # chi-squared, 7 degrees, p = 0.001


def test_a_trapped_walk_still_gives_a_tree():
    graph = sl.Graph.from_edges([0, 1, 2, 3], [1, 2, 3, 0], [1e15, 1, 1e15, 1])
    assert {(0, 1), (2, 3)} < set(edges_of(spanning_forest(graph, "random")))


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("family", [generators.path, generators.star])
def test_deep_and_wide_graphs_need_no_recursion(family, tree):
    n = 10**7 if tree == "dfs" else 10**6
    order = sl.linearize(family(n)[0], tree)
    if tree == "dfs":
        assert np.array_equal(order, np.arange(n))
    elif family is generators.path:
        assert (abs(np.diff(order)) == 1).all()
    else:
        assert order[1] == 0 and np.array_equal(np.sort(order), np.arange(n))


def test_bottlenecks_are_the_least_weights_between_spine_neighbours():
    graph = sl.Graph.from_edges([0, 1, 0], [1, 2, 3], [2, 5, 3])
    assert spanning_forest(graph, "dfs").bottlenecks(graph).tolist() == [0, 2, 5, 2]
    assert spanning_forest(weighted_path([4, 4]), "dfs").weights(weighted_path([4, 4])).tolist() == [0, 4, 4]
