"""Graphs from feature vectors."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.checks import amount, integer
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.graph.neighbors.search import Search, checked_points, without_self


def knn_graph(
    X: Any = None,
    k: int = 10,
    *,
    weighted: bool = True,
    metric: str = "euclidean",
    approximate: bool | None = None,
    neighbors: Any = None,
    distances: Any = None,
    n_jobs: int | None = None,
) -> Graph:
    """Join each row of `X` to its `k` nearest others, or to all others if there are fewer.

    An edge of length d weighs exp(-4 d² / r²), where r is the distance to the point's k-th neighbour, so the scale
    of `X` does not matter. `metric` is any that scikit-learn's `NearestNeighbors` takes. `approximate` uses Faiss;
    by default that happens only if it is installed and exact search would take minutes.

    In place of `X`, `neighbors` may give each point's nearest, found elsewhere, with their `distances` for weights.
    A point's own index and -1 are skipped.

    >>> knn_graph([[0], [1], [3], [7]], k=1).n_edges, knn_graph(neighbors=[[1], [0], [1], [2]]).n_edges
    (3, 3)
    """
    k = integer("k", k, minimum=1)
    if (X is None) == (neighbors is None) or (neighbors is None and distances is not None):
        raise ValueError("give either X, or neighbors with or without their distances")
    if neighbors is None:
        return graph_of_neighbors(
            *Search(checked_points(X), metric, thread_count(n_jobs), approximate).own(k), weighted
        )
    indices = np.asarray(neighbors)
    if indices.ndim != 2 or indices.dtype.kind not in "iu" or ((indices < -1) | (indices >= len(indices))).any():
        raise ValueError("neighbors must have a row for each point, of indices of points or -1")
    lengths = np.zeros(indices.shape) if distances is None else np.asarray(distances, np.float64)
    if lengths.shape != indices.shape or not ((indices < 0) | ((lengths >= 0) & (lengths < np.inf))).all():
        raise ValueError("distances must have the shape of neighbors, and be finite and not negative")
    return graph_of_neighbors(*without_self(lengths, indices.astype(np.int64), np.arange(len(indices)), k), weighted)


def graph_of_neighbors(distances: Floats, indices: Array, weighted: bool) -> Graph:
    found = indices >= 0
    weights = neighbor_weights(distances, indices)[found] if weighted else None
    own = np.broadcast_to(np.arange(len(indices), dtype=np.int32)[:, None], indices.shape)
    return graph_of_rows(len(indices), own[found], indices[found], weights)


def neighbor_weights(distances: Floats, indices: Array) -> Floats:
    """Self-scaled weights, and 0 where an index is -1."""
    distances = np.where(indices >= 0, distances, 0)
    return _gaussian(distances, distances.max(axis=1, keepdims=True, initial=0)) * (indices >= 0)


def radius_graph(
    X: Any, radius: float, *, weighted: bool = True, metric: str = "euclidean", n_jobs: int | None = None
) -> Graph:
    """Join the rows of `X` that lie within `radius` of each other. An edge of length d weighs exp(-4 d² / radius²).

    >>> radius_graph([[0], [1], [3], [7]], radius=2).n_edges
    2
    """
    radius = amount("radius", radius)
    search = Search(checked_points(X), metric, thread_count(n_jobs))
    source, target, distances = search.within(radius)
    return graph_of_rows(search.n, source, target, _gaussian(distances, radius) if weighted else None)


def _gaussian(distances: Floats, reach: Floats | float) -> Floats:
    """exp(-4 (distance / reach)²), and 1 where both are zero."""
    ratio = np.divide(distances, reach, out=np.zeros(distances.shape), where=np.greater(reach, 0))
    ratio *= -4 * ratio
    return np.exp(ratio, out=ratio)
