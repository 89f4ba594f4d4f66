"""Graphs from feature vectors."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats
from spinelearn._utils.checks import amount, integer, number, random_seed
from spinelearn._utils.parallel import parallel_map, thread_count
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.graph.neighbors.distinct import DistinctSearch
from spinelearn.graph.neighbors.points import checked_points, stretches, without_rounding_below_zero
from spinelearn.graph.neighbors.search import Effort, Search
from spinelearn.graph.neighbors.vectors import Neighbors, without_self


def knn_graph(
    X: Any = None,
    k: int = 10,
    *,
    weighted: bool = True,
    metric: str = "auto",
    approximate: bool | None = None,
    recall: float = 0.99,
    seed: int = 0,
    neighbors: Any = None,
    distances: Any = None,
    n_jobs: int | None = None,
) -> Graph:
    """Join each row of a matrix to its nearest others.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d), optional
        A row for each point. Give either this or `neighbors`.
    k : int, default=10
        The neighbours that each point chooses. Two points are joined if either chose the other.
    weighted : bool, default=True
        Whether an edge of length d weighs ``exp(-4 d² / r²)``, where r is the distance to the point's k-th
        neighbour. Otherwise it weighs 1.
    metric : str or callable, default="auto"
        Any that scikit-learn's ``NearestNeighbors`` takes. "auto" is "cosine" where `X` has 32 columns or more and
        nine cells in ten are zero, as in word counts, and otherwise "euclidean".
    approximate : bool, optional
        Whether the search may miss a few neighbours, which is far faster. By default it may among more than 15,000
        dense rows of more than 12 columns, with the Euclidean or the cosine metric. Sparse rows are searched exactly.
    recall : float, default=0.99
        The share of the true neighbours that an approximate search is to find. It goes on until a random sample of the
        points, whose true neighbours it knows, shows that many.
    seed : int, default=0
        Fixes the result of an approximate search, for any number of threads.
    neighbors : array-like of int of shape (n, m), optional
        Each point's nearest, found elsewhere, nearest first. A point's own index and -1 are skipped.
    distances : array-like of shape (n, m), optional
        The distances to `neighbors`. One that was rounded to just below zero counts as zero.
    n_jobs : int, optional
        The most threads to use. By default, all that are allowed.

    Returns
    -------
    Graph
        Vertex i is row i.

    Raises
    ------
    ValueError
        If `X` is empty or not finite, or `neighbors` and `distances` do not fit each other.

    Notes
    -----
    Equal rows count as one neighbour, and are joined to each other besides. A row of zeros has no direction, so under
    the cosine it is joined to its copies alone. With "auto" and 32 columns or more, no other row chooses it.

    Distances are exact, even where the search is not. float32, float16 and uint8 rows are read as they are, with no
    wider copy, by the Euclidean and the cosine search in more than 12 dimensions.

    The weights are those of Calder, Cook, Thorpe and Slepčev (2020), "Poisson learning", so the scale of `X` does not
    matter.

    Examples
    --------
    >>> from spinelearn import knn_graph
    >>> knn_graph([[0], [1], [3], [7]], k=1, weighted=False).degrees
    array([1., 2., 2., 1.])
    >>> knn_graph(neighbors=[[1], [0], [1], [2]]).degrees
    array([1., 2., 2., 1.])
    """
    k = integer("k", k, minimum=1)
    if (X is None) == (neighbors is None) or (neighbors is None and distances is not None):
        raise ValueError("give either X, or neighbors with or without their distances")
    threads = thread_count(n_jobs)
    if neighbors is None:
        effort = Effort(approximate, number("recall", recall, 0, 1, "(]"), random_seed(seed))
        return graph_of_neighbors(DistinctSearch(X, metric, threads, effort).own(k), weighted, threads)
    given = _checked_neighbors(neighbors, distances)
    return graph_of_neighbors(without_self(given, np.arange(len(given.indices)), k), weighted, threads)


def radius_graph(
    X: Any, radius: float, *, weighted: bool = True, metric: str = "euclidean", n_jobs: int | None = None
) -> Graph:
    """Join the rows of a matrix that lie within a distance of each other.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        A row for each point.
    radius : float
        The greatest length of an edge.
    weighted : bool, default=True
        Whether an edge of length d weighs ``exp(-4 d² / radius²)``. Otherwise it weighs 1.
    metric : str or callable, default="euclidean"
        Any that scikit-learn's ``NearestNeighbors`` takes.
    n_jobs : int, optional
        The most threads to use. By default, all that are allowed.

    Returns
    -------
    Graph
        Vertex i is row i.

    Raises
    ------
    ValueError
        If `X` is empty or not finite, or `radius` is negative.

    Examples
    --------
    >>> from spinelearn import radius_graph
    >>> radius_graph([[0], [1], [3], [7]], radius=2, weighted=False).degrees
    array([1., 2., 1., 0.])
    """
    radius = amount("radius", radius)
    search = Search(checked_points(X), metric, thread_count(n_jobs))
    source, target, distances = search.within(radius)
    return graph_of_rows(search.n, source, target, _gaussian(distances, radius) if weighted else None, search.threads)


def graph_of_neighbors(neighbors: Neighbors, weighted: bool, threads: int) -> Graph:
    """The graph that joins each point to its neighbours."""
    n, k = neighbors.indices.shape
    source, target = np.empty((2, n, k), np.int32)
    weights = np.empty((n, k)) if weighted else None

    def fill(rows: slice) -> None:
        """A missing neighbour becomes a loop, which a graph leaves out."""
        indices = neighbors.indices[rows]
        source[rows] = np.arange(*rows.indices(n))[:, None]
        target[rows] = np.where(indices >= 0, indices, source[rows])
        if weights is not None:
            weights[rows] = neighbor_weights(Neighbors(neighbors.distances[rows], indices))

    parallel_map(fill, stretches(n, 30 * k), threads)
    return graph_of_rows(n, source.ravel(), target.ravel(), None if weights is None else weights.ravel(), threads)


def neighbor_weights(neighbors: Neighbors) -> Floats:
    """Weights that are scaled by each row's farthest neighbour, and 0 where there is no neighbour."""
    found = neighbors.indices >= 0
    distances = np.where(found, neighbors.distances, 0)
    return _gaussian(distances, distances.max(axis=1, keepdims=True, initial=0)) * found


def _checked_neighbors(neighbors: Any, distances: Any) -> Neighbors:
    indices = np.asarray(neighbors)
    if indices.ndim != 2 or indices.dtype.kind not in "iu" or ((indices < -1) | (indices >= len(indices))).any():
        raise ValueError("neighbors must have a row for each point, of indices of points or -1")
    lengths = np.zeros(indices.shape) if distances is None else np.asarray(distances, np.float64)
    if lengths.shape != indices.shape or not np.isfinite(lengths[indices >= 0]).all():
        raise ValueError("distances must have the shape of neighbors, and be finite")
    return Neighbors(without_rounding_below_zero(np.where(indices >= 0, lengths, 0)), indices.astype(np.int64))


def _gaussian(distances: Floats, radius: Floats | float) -> Floats:
    """exp(-4 (distance / radius)²), and 1 where both are zero."""
    ratio = np.divide(distances, radius, out=np.zeros(distances.shape), where=np.greater(radius, 0))
    ratio *= -4 * ratio
    return np.exp(ratio, out=ratio)
