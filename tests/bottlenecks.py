"""Seeded graphs whose dense parts hang together by long paths or faint edges: the hardest for a Laplacian solver."""

import numpy as np

import spinelearn as sl


def clique(size, rng):
    return np.triu_indices(size, 1)


def star(size, rng):
    return np.zeros(size - 1, int), np.arange(1, size)


def biclique(size, rng):
    left = rng.integers(1, size // 2 + 1)
    return np.repeat(np.arange(left), size - left), np.tile(np.arange(left, size), left)


def expander(size, rng):
    """A path with random chords."""
    chords = rng.integers(size, size=(2, 5 * size))
    return np.r_[np.arange(size - 1), chords[0]], np.r_[np.arange(1, size), chords[1]]


def point(size, rng):
    return np.zeros(0, int), np.zeros(0, int)


# The parts of each family. Consecutive ones are joined by a path.
FAMILIES = {
    "barbell": lambda rng: [clique, clique],
    "lollipop": lambda rng: [clique, point],
    "broom": lambda rng: [star, point],
    "chain of cliques": lambda rng: [clique] * rng.integers(3, 12),
    "path with hubs": lambda rng: [star] * rng.integers(2, 12),
    "ring of cliques": lambda rng: [clique] * rng.integers(2, 8),
    "medley": lambda rng: list(rng.choice([clique, star, biclique, expander, point], rng.integers(2, 7))),
}


def bottleneck(family, seed, size, length, bridge=1.0):
    """A graph with parts of up to `size` vertices and paths of up to `length` edges.

    One edge of each path weighs `bridge`, and all others 1. Odd seeds shuffle the vertices.
    """
    rng = np.random.default_rng(seed)
    parts = FAMILIES[family](rng)
    edges, ranges, n = [], [], 0
    for part in parts:
        count = 1 if part is point else rng.integers(size // 3, size) + 2
        a, b = part(count, rng)
        edges.append((a + n, b + n, np.ones(len(a))))
        ranges.append((n, n + count))
        n += count
    links = list(zip(ranges, ranges[1:] + ranges[:1] * (family == "ring of cliques")))
    for one, other in links:
        inner = rng.integers(length // 3, length + 1) // len(links)
        path = np.r_[rng.integers(*one), n + np.arange(inner), other[0]]
        weights = np.ones(inner + 1)
        weights[rng.integers(inner + 1)] = bridge
        edges.append((path[:-1], path[1:], weights))
        n += inner
    a, b, weights = map(np.concatenate, zip(*edges))
    name = rng.permutation(n) if seed % 2 else np.arange(n)
    return sl.Graph.from_edges(name[a], name[b], None if bridge == 1 else weights, vertices=range(n))


def exact_potentials(graph, excess, b):
    """The solution of (L + diag(excess)) x = b, by elimination with no subtraction in the factor, in long double."""
    weights = graph.adjacency.toarray().astype(np.longdouble)
    excess = np.array(excess, np.longdouble)
    x = np.array(b, np.longdouble)
    columns = []
    for v in np.argsort(np.diff(graph.indptr), kind="stable"):
        others = np.flatnonzero(weights[v])
        pivot = weights[v].sum() + excess[v]
        shares = weights[v, others] / pivot
        weights[np.ix_(others, others)] += np.outer(shares, weights[v, others])
        weights[others, others] = weights[others, v] = 0
        excess[others] += shares * excess[v]
        x[others] += np.multiply.outer(shares, x[v])
        columns.append((v, others, shares, pivot))
    for v, others, shares, pivot in reversed(columns):
        x[v] = x[v] / pivot + shares @ x[others]
    return x
