"""Vertices that are sorted by class tell the learners nothing."""

import numpy as np
import pytest
import scipy.sparse as sp
from shared_data import real_graph

import spinelearn as sl
from spinelearn import generators

LEARNERS = {
    "spine": lambda graph, seed: sl.Spine(graph, seed=seed),
    "spine on a random tree": lambda graph, seed: sl.Spine(graph, tree="random", seed=seed),
    "noisy spine": lambda graph, seed: sl.NoisySpine(graph, seed=seed),
    "committee": lambda graph, seed: sl.Committee(graph, n_trees=4, seed=seed),
    "shazoo": lambda graph, seed: sl.Shazoo(graph, seed=seed),
}


def halves(adjacency):
    return adjacency, np.arange(adjacency.shape[0]) >= adjacency.shape[0] // 2


def bipartite(few, many):
    block = np.ones((few, many))
    adjacency = sp.csr_array(sp.bmat([[None, sp.csr_array(block)], [sp.csr_array(block.T), None]]))
    return adjacency, np.r_[np.arange(few) >= few // 2, np.arange(many) >= many // 2]


def sorted_by_class(name):
    adjacency, labels = real_graph(name)
    order = np.argsort(labels, kind="stable")
    return adjacency[order][:, order], labels[order]


GRAPHS = {
    "star": lambda: halves(generators.star(300)[0].adjacency),
    "clique": lambda: halves(sp.csr_array(1 - np.eye(60))),
    "clique of hubs": lambda: halves(sp.csr_array(1 - np.eye(140))),
    "complete bipartite": lambda: bipartite(6, 200),
    "bipartite hubs": lambda: bipartite(70, 90),
    "grid": lambda: halves(generators.grid(16, 16)[0].adjacency),
    "tree": lambda: (generators.tree(421, 20)[0].adjacency, (np.arange(421) - 1) % 20 >= 10),
    "many stars": lambda: halves(sp.csr_array(sp.kron(generators.star(40)[0].adjacency, sp.eye(8)))),
    "polblogs": lambda: sorted_by_class("polblogs"),
}


def accuracy(make, adjacency, labels, seed):
    known = np.random.default_rng([seed, 1]).permutation(len(labels))[: len(labels) // 6]
    learner = make(adjacency, seed)
    learner.learn_many(known, labels[known])
    return np.mean(np.ma.filled(learner.predict_many().labels == labels, False))


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("name", GRAPHS)
def test_accuracy_is_that_of_a_random_numbering(name, learner):
    adjacency, labels = GRAPHS[name]()
    graph, make, gains = sl.Graph(adjacency), LEARNERS[learner], []
    for seed in range(24):
        order = np.random.default_rng(seed).permutation(len(labels))
        renumbered = accuracy(make, adjacency[order][:, order], labels[order], seed)
        gains.append(accuracy(make, graph, labels, seed) - renumbered)
    assert abs(np.mean(gains)) <= 3.5 * np.std(gains, ddof=1) / np.sqrt(len(gains))
