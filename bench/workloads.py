"""The graphs and label sets that benchmarks share."""

from functools import cache

import numpy as np
import scipy.sparse as sp
from shared_data import real_graph

import spinelearn as sl
from spinelearn import generators


def knn(n, dimension):
    points = np.random.default_rng(0).random((n, dimension))
    return sl.knn_graph(points, 10), (points[:, 0] > 0.5).astype(int)


def spread(labelled):
    """The same graph with weights spread evenly over twelve decades."""
    graph, labels = labelled
    a, b, _ = graph.edges()
    return sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(0).uniform(-6, 6, len(a))), labels


SYNTHETIC = {
    "grid 10²": lambda: generators.grid(10, 10),
    "grid 70²": lambda: generators.grid(70, 70),
    "grid 250²": lambda: generators.grid(250, 250),
    "grid 300²": lambda: generators.grid(300, 300),
    "grid 1000²": lambda: generators.grid(1000, 1000),
    "grid 2200²": lambda: generators.grid(2200, 2200),
    "grid 20³": lambda: generators.grid(20, 20, 20),
    "grid 200 × 200 × 4": lambda: generators.grid(200, 200, 4),
    "grid 80³": lambda: generators.grid(80, 80, 80),
    "2-d kNN, 150,000": lambda: knn(150_000, 2),
    "4-d kNN, 20,000": lambda: knn(20_000, 4),
    "3-d kNN, 300,000": lambda: knn(300_000, 3),
    "5-d kNN, 200,000": lambda: knn(200_000, 5),
    "8-d kNN, 100,000": lambda: knn(100_000, 8),
    "block model": lambda: generators.block_model([15_000] * 4, 8e-4, 3e-5),
    "power law, 8,000": lambda: generators.power_law(8000),
    "power law, 50,000": lambda: generators.power_law(50_000),
    "power law, 500,000": lambda: generators.power_law(500_000),
    "grid 500², weights over 10¹²": lambda: spread(generators.grid(500, 500)),
    "power law, 100,000, weights over 10¹²": lambda: spread(generators.power_law(100_000)),
    "path, 10⁶": lambda: generators.path(10**6),
    "star, 10⁵": lambda: generators.star(10**5),
    "cliques, 100 of 100": lambda: generators.cliques(100, 100),
}


@cache
def load(name):
    """(SciPy CSR matrix, labels) of a synthetic family, or of a real graph's largest component."""
    adjacency, labels = SYNTHETIC[name]() if name in SYNTHETIC else real_graph(name)
    return sp.csr_matrix(adjacency.adjacency if name in SYNTHETIC else adjacency), labels


def pick(labels, budget, seed=0):
    """Vertices to reveal: `budget` of each class if it is an integer, else that share, and at least one a class."""
    order = np.random.default_rng(seed).permutation(np.flatnonzero(labels >= 0))
    whole = isinstance(budget, int)
    by_class = order[labels[order].argsort(kind="stable")]
    place_in_class = np.arange(len(order)) - labels[by_class].searchsorted(labels[by_class])
    each = by_class[place_in_class < (budget if whole else 1)]
    return each if whole else np.union1d(each, order[: int(budget * len(order))])


def random_pass(labels, seed=0):
    order = np.random.default_rng(seed).permutation(np.flatnonzero(labels >= 0))
    return order, labels[order]
