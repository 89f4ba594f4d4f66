"""Seeded random graphs and online games."""

import numpy as np

import spinelearn as sl


def random_graph(seed, n=30, extra=30, weighted=False, components=1):
    """A random forest of `components` trees, plus up to `extra` edges inside them, with rows shuffled."""
    rng = np.random.default_rng(seed)
    child = np.arange(components, n)
    parent = child - components * rng.integers(1, child // components + 1)
    a, b = rng.integers(n, size=(2, extra))
    inside = a % components == b % components
    name = rng.permutation(n)
    source, target = name[np.concatenate([child, a[inside]])], name[np.concatenate([parent, b[inside]])]
    weight = rng.uniform(0.2, 3, len(source)) if weighted else None
    return sl.Graph.from_edges(source, target, weight, vertices=range(n))


def weighted_path(weights):
    return sl.Graph.from_edges(range(len(weights)), range(1, len(weights) + 1), weights)


def smooth_labels(graph, seed, classes=2):
    """Each vertex takes the class of the nearest of a few random centres."""
    from scipy.sparse.csgraph import shortest_path

    centres = np.random.default_rng(seed).choice(graph.n_vertices, classes, replace=False)
    return shortest_path(graph.adjacency, unweighted=True, indices=centres).argmin(axis=0)


def random_stream(graph, seed, classes=3, length=None):
    """Vertices with repeats, and labels that mostly follow the graph."""
    rng = np.random.default_rng(seed)
    vertices = rng.integers(graph.n_vertices, size=length or graph.n_vertices)
    labels = smooth_labels(graph, seed, classes)[vertices]
    return vertices, np.where(rng.random(len(labels)) < 0.2, rng.integers(classes, size=len(labels)), labels)


def loop(learner, vertices, labels):
    """The online game, one call at a time."""
    predictions = []
    for vertex, label in zip(vertices, labels):
        predictions.append(learner.predict_one(vertex))
        learner.learn_one(vertex, label)
    return predictions


def adversary(learner, labels, seed=0):
    """Keep asking for a vertex that the learner gets wrong, each at most once. Returns the mistakes."""
    rng = np.random.default_rng(seed)
    unseen, mistakes = np.ones(len(labels), bool), 0
    while True:
        wrong = np.flatnonzero(np.ma.filled(learner.predict_many().labels != labels, True) & unseen)
        if not len(wrong):
            return mistakes
        vertex = rng.choice(wrong) if seed else wrong[len(wrong) // 2]
        mistakes += learner.run([vertex], [labels[vertex]]).mistakes
        unseen[vertex] = False
