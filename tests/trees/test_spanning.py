import tracemalloc
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph, weighted_path
from scipy.stats import chi2_contingency, chisquare
from shared_data import oracle

import spinelearn as sl
from spinelearn import generators
from spinelearn.reference import trees as reference
from spinelearn.trees import _heaviest, spanning
from spinelearn.trees.spanning import TREES, Draw, by_strength, by_weight, spanning_forest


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


@pytest.mark.parametrize("threads", [3, 8])
@pytest.mark.parametrize("family", [lambda: generators.power_law(35_000), lambda: generators.grid(300, 300)])
def test_the_strong_tree_ignores_the_number_of_threads(family, threads):
    graph, draw = family()[0], Draw(0)
    alone, shared = strong_edges(graph), strong_edges(graph, threads=threads)
    for ours, theirs in zip([*alone, *alone.forest(graph, draw)], [*shared, *shared.forest(graph, draw, threads)]):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "family",
    [
        lambda: sl.Graph(1 - np.eye(90)),
        lambda: generators.grid(7, 7, 7, 7, 7)[0],
        lambda: random_graph(0, 200, 6000, weighted=True, components=3),
    ],
)
def test_a_graph_that_is_graded_in_batches_has_the_same_spines(family, threads, monkeypatch):
    graph = family()
    whole = sl.Committee(graph, 3).orders
    monkeypatch.setattr(spanning, "BATCH_ENTRIES", 1)
    assert len(strong_edges(graph, threads=threads).a) == graph.n_vertices - graph.n_components
    assert np.array_equal(sl.Committee(graph, 3, n_jobs=threads).orders, whole)
    assert np.array_equal(sl.Spine(graph, n_jobs=threads).order, whole[0])


def test_batches_need_no_memory_for_each_edge(monkeypatch):
    graph = generators.block_model([5000, 5000], 0.008, 0.002)[0]
    monkeypatch.setattr(spanning, "BATCH_ENTRIES", 1)
    tracemalloc.start()
    sl.Spine(graph, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * graph.n_vertices < 12 * graph.n_edges + 10**5


def strong_edges(graph, seed=0, threads=1):
    return by_strength(graph, seed, [Draw(seed)], threads)[0]


def strength_matrix(graph, seed):
    edges = strong_edges(graph, seed)
    scores = (edges.grade.astype(np.uint64) << np.uint64(32)).view(np.float64)
    matrix = sp.coo_array((scores, (edges.a, edges.b)), shape=(graph.n_vertices,) * 2).toarray()
    return matrix + matrix.T


def test_strengths_between_hubs_are_right_on_average_whatever_the_numbering():
    graph = generators.block_model([60, 60], 0.95, 0.5)[0]
    links = graph.adjacency.toarray()
    exact = links * (1 + links @ links) / np.sqrt(np.outer(graph.degrees, graph.degrees))
    assert graph.degrees.min() > 64
    assert np.allclose(np.mean([strength_matrix(graph, seed) for seed in range(200)], axis=0), exact, atol=0.012)
    for (i, j), score in reference.strengths(graph).items():
        assert abs(score - exact[i, j]) < 0.2


def test_a_hub_is_sampled_without_replacement_and_either_end_may_be():
    clique = sl.Graph(1 - np.eye(100))
    edges = strong_edges(clique)
    assert len(np.unique(edges.grade)) == 2  # the sample holds the other end, or it does not
    assert 0.3 < np.mean(edges.a < edges.b) < 0.7


def test_common_neighbours_are_counted_exactly():
    graph = generators.power_law(300)[0]
    a, b, _ = graph.edges()
    links = graph.adjacency.toarray()
    assert np.array_equal(_heaviest.common_neighbours(graph.indptr, graph.indices, a, b), (links @ links)[a, b])


def test_scores_that_differ_by_rounding_alone_have_one_grade():
    assert len(set(_heaviest.grades(np.array([np.nextafter(1, 0), 1, np.nextafter(1, 2)])))) == 1


@pytest.mark.parametrize("threads", [2, 8])
@pytest.mark.parametrize("edges_per_vertex", [2, 6])
@pytest.mark.parametrize("reach", [50, 200_000])
def test_threads_find_the_forest_that_scipy_does(reach, edges_per_vertex, threads):
    rng, n = np.random.default_rng(0), 400_000 // edges_per_vertex
    a = np.sort(rng.integers(n, size=400_000, dtype=np.int32))
    graph = sl.Graph.from_edges(a, (a + rng.integers(reach, size=len(a))) % n, vertices=range(n))
    a, b, _ = graph.edges()
    grade = rng.permutation(len(a)).astype(np.uint32)
    expected = sp.csgraph.minimum_spanning_tree(sp.csr_array((len(a) - grade, (a, b)), shape=(n, n)))
    chosen = _heaviest.maximum_forest(n, a, b, grade, threads=threads)
    assert np.array_equal(np.sort(len(a) - grade[chosen]), np.sort(expected.data))


@pytest.mark.parametrize("step", [10, 50])
@pytest.mark.parametrize("seed", range(20))
def test_without_a_seed_the_forest_is_kruskals_with_the_earlier_edge_first(seed, step):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(80, size=(2, step * seed), dtype=np.int32)  # with loops, repeats and isolated vertices
    grade = rng.integers(3, size=len(a), dtype=np.uint32)
    tree, expected = np.arange(80), []
    for edge in np.argsort(-grade.astype(int), kind="stable"):
        if tree[a[edge]] != tree[b[edge]]:
            tree[tree == tree[a[edge]]] = tree[b[edge]]
            expected.append(edge)
    assert sorted(_heaviest.maximum_forest(80, a, b, grade)) == sorted(expected)
    assert sorted(grade[_heaviest.maximum_forest(80, a, b, grade, seed)]) == sorted(grade[expected])


@pytest.mark.parametrize("linearize", [sl.linearize, reference.linearize])
@pytest.mark.parametrize("tree", ["strong", "random"])
def test_every_order_of_a_clique_is_equally_likely(linearize, tree):
    clique = sl.Graph(1 - np.eye(4))
    seen = Counter(tuple(linearize(clique, tree, seed)) for seed in range(2400))
    assert len(seen) == 24 and chisquare(list(seen.values())).pvalue > 0.001


def test_the_preorders_of_a_forest_are_distributed_as_the_reference_has_them():
    graph = sl.Graph.from_edges([0, 0, 0, 3, 3, 6], [1, 2, 3, 4, 5, 7], vertices=range(9))
    ours, theirs = (
        Counter(tuple(linearize(graph, "strong", seed)) for seed in range(1500))
        for linearize in (sl.linearize, reference.linearize)
    )
    assert ours.keys() == theirs.keys()
    assert chi2_contingency([[ours[order], theirs[order]] for order in ours]).pvalue > 0.001


def test_with_noise_an_edge_wins_in_proportion_to_its_weight():
    grade = _heaviest.grades(np.tile([1.0, 4.0], 20_000))
    hubs = np.arange(40_000, dtype=np.int32) // 2  # each is joined to the last vertex twice, once in each direction
    last = np.full(40_000, 20_000, np.int32)
    a, b = np.where(np.arange(40_000) % 2, [hubs, last], [last, hubs])
    chosen = _heaviest.maximum_forest(20_001, a, b, grade, 0, 1.0)
    assert np.mean(chosen % 2 == 0) == pytest.approx(1 / 5, abs=0.01)
    graph = random_graph(0, 40, 80, weighted=True)
    plain, again, noisy = (edges_of(by_weight(graph).forest(graph, draw)) for draw in (Draw(1), Draw(2), Draw(2, 1.0)))
    assert plain == again != noisy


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


def test_walks_end_at_the_heaviest_vertex_where_they_cannot_be_trapped(monkeypatch):
    monkeypatch.delattr("spinelearn.trees.spanning.by_weight")  # what a trapped walk falls back on
    graph = sl.Graph.from_edges([0, 1, 2], [1, 2, 0], [1, 1e15, 1])
    assert (1, 2) in edges_of(spanning_forest(graph, "random"))
