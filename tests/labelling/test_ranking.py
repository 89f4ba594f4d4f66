"""`rank`, from members of one class."""

import numpy as np
import pytest
from shared_data import real_graph
from sklearn.metrics import average_precision_score

import spinelearn as sl
from spinelearn.labelling.ranking import rank


@pytest.mark.parametrize("name", ["cora", "email_eu_core"])
def test_it_beats_pagerank_for_large_classes_and_small(name):
    adjacency, truth = real_graph(name)
    graph = sl.Graph(adjacency)
    solvers = [sl.LaplacianSolver(graph, leak * graph.degrees) for leak in (0.15, 0.01, 0.001)]
    rng = np.random.default_rng(0)
    precisions = []
    for label in np.repeat(np.flatnonzero(np.bincount(truth) >= 30), 3):
        seeds = rng.choice(np.flatnonzero(truth == label), 10, replace=False)
        is_seed = np.isin(graph.vertices, seeds)
        contenders = [rank(graph, seeds).scores] + [solver.solve(is_seed) for solver in solvers]
        precisions.append([average_precision_score(truth[~is_seed] == label, each[~is_seed]) for each in contenders])
    ours, *rivals = np.mean(precisions, axis=0)
    assert ours > max(rivals) + 0.01


def test_scores_fall_all_along_a_path_and_end_with_it():
    graph = sl.Graph.from_edges(range(4999), range(1, 5000), vertices=[5000])
    scores = rank(graph, [0]).scores
    assert (scores[0], scores[-1]) == (1, 0)
    assert (np.diff(scores) < 0).all()


def test_what_lies_behind_a_faint_edge_is_still_ordered():
    weights = np.ones(59)
    weights[20] = 1e-200
    assert (np.diff(rank(sl.Graph.from_edges(range(59), range(1, 60), weights), [0]).scores) < 0).all()


@pytest.mark.parametrize("count", [1, 10, 100])
def test_numbering_order_repeats_and_units_do_not_matter(count):
    graph, _ = sl.generators.block_model([200, 300], 0.04, 0.004)
    order = np.random.default_rng(0).permutation(500)
    shuffled = sl.Graph(graph.adjacency[order][:, order] * 1e-9).with_ids(order)
    scores = rank(graph, range(count)).scores
    np.testing.assert_allclose(rank(shuffled, [*reversed(range(count)), 0]).scores, scores[order], rtol=1e-5)
    assert average_precision_score(np.arange(500) < 200, scores) > (0.9 if count > 1 else 0.7)


def test_top_leaves_out_the_seeds():
    ranking = rank(sl.Graph.from_edges(["a", "b"], ["b", "c"], vertices=["z"]), ["c"])
    assert ranking.top().tolist() == ["b", "a", "z"]
    with pytest.raises(ValueError, match="count is 4, but only 3"):
        ranking.top(4)


def test_a_graph_without_edges():
    assert rank(np.zeros((3, 3)), [1, 2]).scores.tolist() == [0, 1, 1]


def test_bad_seeds():
    graph, _ = sl.generators.path(3)
    with pytest.raises(ValueError, match="no seeds"):
        rank(graph, [])
    with pytest.raises(ValueError, match="vertex 3 is not in the graph"):
        rank(graph, [3])


def test_seeds_that_crowd_together_count_for_less():
    scores = rank(sl.generators.path(1000)[0], [*range(198, 203), 800]).scores
    assert scores[210] < 1.5 * scores[810]  # with equal votes it is three times as large


def test_a_leaf_of_the_class_comes_after_its_core():
    graph, block = sl.generators.block_model([60] * 8, 0.3, 0.01)
    low, high, _ = graph.edges()
    scores = rank(sl.Graph.from_edges([*low, 0], [*high, 480]), range(10)).scores
    assert scores[block.tolist().index(1) : 480].max() < scores[480] < np.median(scores[10:60])


def test_what_a_series_does_not_reach_is_ordered_by_hops():
    low, high, _ = sl.generators.block_model([200, 200], 0.05, 0.005)[0].edges()
    tail = np.arange(399, 500)
    scores = rank(sl.Graph.from_edges([*low, *tail[:-1]], [*high, *tail[1:]]), range(10)).scores
    assert scores.min() > 0
    assert (np.diff(scores[tail]) < 0).all()
