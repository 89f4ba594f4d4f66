"""Graphs from feature vectors."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn.arrays import Floats
from spinelearn.checks import integer, number
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.parallel import thread_count


def knn_graph(
    X: Any, k: int = 10, *, weighted: bool = True, metric: str = "euclidean", n_jobs: int | None = None
) -> Graph:
    """Join each row of `X` to its `k` nearest others, or to all others if there are fewer.

    An edge of length d weighs exp(-4 d² / r²), where r is the distance to the point's k-th neighbour, so the scale
    of `X` does not matter. `metric` is any that scikit-learn's `NearestNeighbors` takes.

    >>> knn_graph([[0], [1], [3], [7]], k=1).n_edges
    3
    """
    index = _fitted_index(X, metric, n_jobs)
    n = index.n_samples_fit_
    k = min(integer("k", k, minimum=1), n - 1)
    if k == 0:
        return Graph(np.zeros((n, n)))
    distances, neighbors = index.kneighbors(n_neighbors=k)
    weights = gaussian_weights(distances, distances[:, -1:]).ravel() if weighted else None
    return graph_of_rows(n, np.repeat(np.arange(n), k), neighbors.ravel(), weights)


def radius_graph(
    X: Any, radius: float, *, weighted: bool = True, metric: str = "euclidean", n_jobs: int | None = None
) -> Graph:
    """Join the rows of `X` that lie within `radius` of each other. An edge of length d weighs exp(-4 d² / radius²).

    >>> radius_graph([[0], [1], [3], [7]], radius=2).n_edges
    2
    """
    radius = number("radius", radius, ends="[)")
    index = _fitted_index(X, metric, n_jobs)
    distances, neighbors = index.radius_neighbors(radius=radius)
    source = np.repeat(np.arange(len(neighbors)), [len(row) for row in neighbors])
    weights = gaussian_weights(np.concatenate(distances), radius) if weighted else None
    return graph_of_rows(len(neighbors), source, np.concatenate(neighbors), weights)


def gaussian_weights(distances: Floats, reach: Floats | float) -> Floats:
    """exp(-4 (distance / reach)²), and 1 where both are zero."""
    ratio = np.divide(distances, reach, out=np.zeros(distances.shape), where=np.greater(reach, 0))
    return np.exp(-4 * ratio**2)


def _fitted_index(X: Any, metric: str, n_jobs: int | None) -> Any:
    from sklearn.neighbors import NearestNeighbors
    from sklearn.utils import check_array

    points = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
    if metric == "euclidean" and not sp.issparse(points):
        points = points - points[0]  # distances come from dot products, in which a large offset would swamp them
    return NearestNeighbors(metric=metric, n_jobs=thread_count(n_jobs)).fit(points)
