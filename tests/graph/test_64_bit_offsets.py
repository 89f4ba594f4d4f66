"""From 2^30 edges, offsets have 64 bits. Small graphs are given them here, and every result must stay the same."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp

import spinelearn as sl
from spinelearn._utils.arrays import offset_type
from spinelearn.learners.methods import METHODS
from spinelearn.segmentation import random_walker
from spinelearn.solvers.flow.paths import wide_distance

N = 400
CLASSES = np.arange(N) // (N // 2)
KNOWN = np.arange(0, N, 13)


def clusters(weighted):
    """Two clusters, with a hub and some leaves."""
    rng = np.random.default_rng(0)
    source = rng.integers(0, N - 10, 1500)
    target = np.minimum(source // (N // 2) * (N // 2) + rng.integers(0, N // 2, 1500), N - 11)
    source = np.concatenate([source, np.full(300, 5), np.arange(N - 10, N)])
    target = np.concatenate([target, np.arange(300), np.arange(300, 310)])
    weight = rng.uniform(0.5, 2, len(source)) if weighted else None
    return sl.Graph.from_edges(source, target, weight, vertices=range(N))


@pytest.fixture(params=[False, True], ids=["unweighted", "weighted"])
def both_widths(request, int64_offsets):
    def compare(job):
        expected = job(clusters(request.param))
        int64_offsets()
        graph = clusters(request.param)
        assert graph.indptr.dtype == np.int64
        np.testing.assert_equal(job(graph), expected)

    return compare


def test_the_width_changes_where_32_bits_end():
    assert offset_type(2**31 - 1) == np.int32
    assert offset_type(2**31) == np.int64
    assert sl.Graph(sp.csr_array(([1.0], np.int64([1]), np.int64([0, 1, 1])), (2, 2))).indptr.dtype == np.int32


@pytest.mark.parametrize("method", METHODS)
def test_every_learner(method, both_widths):
    def job(graph):
        learner = sl.make_learner(graph, method)
        learner.learn_many(KNOWN, CLASSES[KNOWN])
        singly = [learner.predict_one(v) for v in (1, 5, N - 1)]
        learner.add_edges([1, N], [N, 7])
        return singly, learner.predict_many().labels

    both_widths(job)


@pytest.mark.parametrize("tree", ["dfs", "strong", "random"])
def test_trees(tree, both_widths):
    both_widths(lambda graph: sl.linearize(graph, tree))


def test_what_a_graph_tells(both_widths):
    both_widths(
        lambda graph: (
            graph.edges(),
            graph.degrees,
            graph.components,
            graph.laplacian(normalized=True).toarray(),
            sl.Graph(graph.adjacency).indptr,
            pickle.loads(pickle.dumps(graph)).indptr,
            graph.with_vertices([N]).indptr,
        )
    )


def test_solvers(both_widths):
    both_widths(
        lambda graph: (
            sl.LaplacianSolver(graph.laplacian() + sp.eye_array(N)).solve(CLASSES),
            sl.resistance(graph, 0, 300),
            sl.rank(graph, [0, 1]).scores,
            wide_distance(graph, 0, 300, 2),
        )
    )


@pytest.mark.parametrize("mmap", [False, True])
def test_saved_files(mmap, both_widths, tmp_path):
    def job(graph):
        path = tmp_path / f"{graph.indptr.dtype}.spl"
        sl.save(path, graph)
        loaded = sl.load(path, mmap=mmap)
        assert loaded.indptr.dtype == graph.indptr.dtype
        return loaded.edges()

    both_widths(job)


def test_segmentation(int64_offsets):
    image = np.random.default_rng(0).random((30, 30))
    seeds = np.zeros((30, 30), int)
    seeds[0, 0], seeds[-1, -1] = 1, 2
    expected = random_walker(image, seeds)
    int64_offsets()
    np.testing.assert_array_equal(random_walker(image, seeds), expected)
