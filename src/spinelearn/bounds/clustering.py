"""Clusters in the resistance metric or in a kernel's feature space, and their spread rho (thesis 3.3)."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows, as_values, factorize, real_array, sums_by
from spinelearn._utils.checks import integer
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import thread_count
from spinelearn.bounds.result import NotApplicable
from spinelearn.graph.core import as_graph
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.green import block_size, green_columns
from spinelearn.solvers.resistance import effective

EXACT_LIMIT = 3000  # vertices, up to which resistances are exact
PROBES = 192  # random vectors that bound the spread of more
FAILURE = 1e-6  # the probability that this bound fails
SKETCH = 48  # coordinates for k-means

Product = Callable[[Floats], Floats]  # with a symmetric matrix, for a block of columns


def cluster_codes(clusters: Any, n: int) -> Rows:
    """The clusters of `n` points, numbered from 0."""
    values = as_values(clusters, "clusters")
    if len(values) != n or n == 0:
        raise ValueError(f"clusters must give one cluster id for each of the {n} points, not {len(values)}")
    return factorize(values)[0]


@native_call()
def resistance_kmeans(graph: Any, k: int, seed: int = 0, n_jobs: int | None = None) -> Array:
    """Cluster the vertices by k-means, with the effective resistance as squared distance.

    Above 3,000 vertices, the resistances are approximated by a random projection.

    Parameters
    ----------
    graph : Graph or graph-like
        Anything that `spinelearn.Graph` accepts.
    k : int
        The number of clusters.
    seed : int, default=0
        For the projection and the starts of k-means.
    n_jobs : int, optional
        The number of threads; by default, all that are allowed.

    Returns
    -------
    ndarray of shape (n,)
        A cluster id for each vertex.

    Raises
    ------
    ValueError
        If `k` is below the number of components, or above that of vertices.

    References
    ----------
    Thesis, section 3.3.

    Examples
    --------
    Two triangles that one edge joins:

    >>> from spinelearn import bounds, generators
    >>> clusters = bounds.resistance_kmeans(generators.barbell(3)[0], 2)
    >>> (clusters == clusters[0]).tolist()
    [True, True, True, False, False, False]
    """
    from sklearn.cluster import KMeans

    graph = as_graph(graph)
    seed = integer("seed", seed)
    n = graph.n_vertices
    if not graph.n_components <= integer("k", k, 1) <= n:
        raise ValueError(f"k must lie between the numbers of components and of vertices, {graph.n_components} and {n}")
    engine = effective.graph_engine(graph, thread_count(n_jobs))
    if n <= EXACT_LIMIT:
        values, vectors = np.linalg.eigh(green_columns(engine, np.arange(n), effective.EXACT))
        points = vectors * np.sqrt(np.maximum(values, 0))
    else:
        points = np.hstack(list(effective.sketch(graph, engine, SKETCH, Accuracy(energy=1e-3), seed)))
    if graph.n_components > 1:  # the resistance between components is infinite
        far = 10 * (np.linalg.norm(points) + 1)
        points = np.column_stack([points, graph.components.of * far])
    return KMeans(k, n_init=10 if n <= EXACT_LIMIT else 3, random_state=seed % 2**32).fit_predict(points)


def spread(graph: Any, clusters: Any, vertices: Any = None, seed: int = 0, n_jobs: int | None = None) -> float:
    """The mean resistance ρ from a vertex to the centroid of its cluster.

    Parameters
    ----------
    graph : Graph or graph-like
        Anything that `spinelearn.Graph` accepts.
    clusters : array-like
        A cluster id for each of `vertices`.
    vertices : array-like, optional
        The vertices to average over; by default, all.
    seed : int, default=0
        For the random probes, above 3,000 vertices.
    n_jobs : int, optional
        The number of threads; by default, all that are allowed.

    Returns
    -------
    float
        The trace of P L⁺ P over the number of vertices, where P centres each cluster.

    Raises
    ------
    NotApplicable
        If a cluster spans two components.

    Notes
    -----
    Above 3,000 vertices the result is an upper bound from Gaussian probes, a few percent high. By Laurent and
    Massart's inequality, it fails with probability 1e-6.

    References
    ----------
    Thesis, section 3.3.

    Examples
    --------
    The ends of an edge lie at a distance of 1, so each is at the squared distance 1 / 4 from their centroid:

    >>> from spinelearn import bounds, generators
    >>> round(bounds.spread(generators.path(4)[0], [0, 0, 1, 1]), 6)
    0.25
    """
    graph = as_graph(graph)
    seed = integer("seed", seed)
    rows = np.arange(graph.n_vertices) if vertices is None else graph.ids.rows(vertices)
    n = len(rows)
    codes = cluster_codes(clusters, n)
    sizes = np.bincount(codes)[:, None]
    components = graph.components.of[rows]
    component_of_cluster = np.empty(len(sizes), np.int32)
    component_of_cluster[codes] = components
    if (component_of_cluster[codes] != components).any():
        raise NotApplicable("a cluster spans two components, between which the resistance is infinite")

    sum_by_cluster = sp.csc_array((np.ones(n), codes, np.arange(n + 1)))
    put_on_vertices = sp.csc_array((np.ones(n), rows, np.arange(n + 1)), shape=(graph.n_vertices, n))
    engine = effective.graph_engine(graph, thread_count(n_jobs))
    engine.factor()
    accuracy = Accuracy(energy=1e-8 if n <= EXACT_LIMIT else 1e-4)

    def centred(block: Floats) -> Floats:
        return block - (sum_by_cluster @ block / sizes)[codes]

    def product(block: Floats) -> Floats:
        return centred(engine.solve(put_on_vertices @ centred(block), accuracy)[rows])

    width = block_size(engine)
    trace = _trace(product, n, width) if n <= EXACT_LIMIT else _trace_upper_bound(product, n, width, seed)
    return max(trace, 0.0) / n / graph.unit


def _trace(product: Product, n: int, width: int) -> float:
    """The trace of an n × n matrix, from `width` of its columns at a time."""
    total = 0.0
    for start in range(0, n, width):
        columns = product(np.eye(n, min(width, n - start), -start))
        total += float(np.trace(columns, -start))
    return total


def _trace_upper_bound(product: Product, n: int, width: int, seed: int) -> float:
    """Hutchinson's estimate for a positive semidefinite matrix, plus a margin from its estimated Frobenius norm."""
    rng = np.random.default_rng(seed)
    trace = 0.0
    squared_norm = 0.0
    for start in range(0, PROBES, width):
        probes = rng.standard_normal((min(width, PROBES - start), n)).T
        images = product(probes)
        trace += float(np.einsum("ij,ij", probes, images)) / PROBES
        squared_norm += float(np.einsum("ij,ij", images, images)) / PROBES
    slack = 2 * math.sqrt(math.log(2 / FAILURE) / PROBES)
    return trace + slack * math.sqrt(squared_norm / (1 - slack))


def kernel_spread(gram: Any, clusters: Any) -> float:
    """The mean squared distance ρ from a point to the centroid of its cluster, in a kernel's feature space.

    Parameters
    ----------
    gram : array-like of shape (n, n)
        A kernel matrix.
    clusters : array-like
        A cluster id for each point.

    Returns
    -------
    float
        The trace of P K P over n, where P centres each cluster.

    Raises
    ------
    ValueError
        If `gram` is not symmetric and square.
    NotApplicable
        If the result shows that it is not positive semidefinite.

    References
    ----------
    Thesis, section 3.3.

    Examples
    --------
    The points 0 and 2 on a line each lie 1 from their centroid:

    >>> from spinelearn import bounds
    >>> bounds.kernel_spread([[0, 0], [0, 4]], [0, 0])
    1.0
    """
    matrix = real_array(gram, "gram")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not np.allclose(matrix, matrix.T):
        raise ValueError("gram must be a symmetric square matrix")
    codes = cluster_codes(clusters, len(matrix))
    same_cluster = codes[:, None] == codes
    block_sums = sums_by(codes, np.where(same_cluster, matrix, 0).sum(axis=1))
    value = (np.trace(matrix) - np.sum(block_sums / np.bincount(codes))) / len(matrix)
    if value < -1e-9 * np.abs(matrix).max():
        raise NotApplicable("gram is not positive semidefinite")
    return max(float(value), 0.0)
