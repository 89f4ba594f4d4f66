"""Clusters in the resistance metric or in a kernel's feature space, and their spread rho (thesis 3.3)."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows, as_values, factorize, real_array, sums_by
from spinelearn._utils.checks import integer
from spinelearn._utils.parallel import thread_count
from spinelearn.bounds.result import NotApplicable
from spinelearn.graph.core import as_graph
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.green import block_size, green_columns
from spinelearn.solvers.resistance import effective

EXACT_LIMIT = 3000  # vertices, up to which resistances are exact
PROBES = 192  # random vectors that bound the spread of more
SURPRISE = math.log(2e6)  # so that this bound fails once in a million draws
SKETCH = 48  # coordinates for k-means


def cluster_codes(clusters: Any, n: int) -> Rows:
    values = as_values(clusters, "clusters")
    if len(values) != n or n == 0:
        raise ValueError(f"clusters must give one cluster id for each of the {n} points, not {len(values)}")
    return factorize(values)[0]


def resistance_kmeans(graph: Any, k: int, seed: int = 0, n_jobs: int | None = None) -> Array:
    """A cluster id for each vertex, by k-means with resistance as squared distance; sketched above 3,000 vertices.

    >>> from spinelearn import generators
    >>> clusters = resistance_kmeans(generators.barbell(3)[0], 2)
    >>> (clusters == clusters[0]).tolist()
    [True, True, True, False, False, False]
    """
    from sklearn.cluster import KMeans

    graph, seed = as_graph(graph), integer("seed", seed)
    n, engine = graph.n_vertices, effective.graph_engine(graph, thread_count(n_jobs))
    if not graph.n_components <= integer("k", k, 1) <= n:
        raise ValueError(f"k must lie between the numbers of components and of vertices, {graph.n_components} and {n}")
    if n <= EXACT_LIMIT:
        values, vectors = np.linalg.eigh(green_columns(engine, np.arange(n), effective.EXACT))
        points = vectors * np.sqrt(np.maximum(values, 0))
    else:
        points = np.hstack(list(effective.sketch(graph, engine, SKETCH, Accuracy(energy=1e-3), seed)))
    if graph.n_components > 1:  # resistance across is infinite
        points = np.column_stack([points, graph.components.of * 10 * (np.linalg.norm(points) + 1)])
    return KMeans(k, n_init=10 if n <= EXACT_LIMIT else 3, random_state=seed % 2**32).fit_predict(points)


def spread(graph: Any, clusters: Any, vertices: Any = None, seed: int = 0, n_jobs: int | None = None) -> float:
    """rho: the mean resistance from a vertex to the centroid of its cluster, over `vertices` or the whole graph.

    It is the trace of P L⁺ P over n, where P centres each cluster. Above 3,000 vertices the result is an upper bound
    from Gaussian probes, a few percent high, which fails with probability 1e-6 (by Laurent and Massart's inequality).
    """
    graph = as_graph(graph)
    rows = np.arange(graph.n_vertices) if vertices is None else graph.ids.rows(vertices)
    codes, n = cluster_codes(clusters, len(rows)), len(rows)
    home = np.empty(codes.max() + 1, np.int32)
    home[codes] = graph.components.of[rows]
    if (home[codes] != graph.components.of[rows]).any():
        raise NotApplicable("a cluster spans two components, between which the resistance is infinite")
    members, sizes = sp.csc_array((np.ones(n), codes, np.arange(n + 1))), np.bincount(codes)[:, None]
    place = sp.csc_array((np.ones(n), rows, np.arange(n + 1)), shape=(graph.n_vertices, n))
    engine, rng = effective.graph_engine(graph, thread_count(n_jobs)), np.random.default_rng(integer("seed", seed))
    engine.factor()

    def centred(block: Floats) -> Floats:
        return block - (members @ block / sizes)[codes]

    exact, width, trace, squares = n <= EXACT_LIMIT, block_size(engine), 0.0, 0.0
    for start in range(0, n if exact else PROBES, width):
        if exact:
            probes = centred(np.eye(n, min(width, n - start), -start))
        else:
            probes = centred(rng.standard_normal((min(width, PROBES - start), n)).T)
        image = centred(engine.solve(place @ probes, Accuracy(energy=1e-8 if exact else 1e-4))[rows])
        trace, squares = trace + np.einsum("ij,ij", probes, image), squares + np.einsum("ij,ij", image, image)
    if not exact:
        slack = 2 * math.sqrt(SURPRISE / PROBES)
        trace = trace / PROBES + slack * math.sqrt(squares / PROBES / (1 - slack))
    return max(float(trace), 0.0) / n / graph.unit


def kernel_spread(gram: Any, clusters: Any) -> float:
    """rho in the feature space of a kernel matrix: the mean squared distance to the centroid of a point's cluster."""
    matrix = real_array(gram, "gram")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not np.allclose(matrix, matrix.T):
        raise ValueError("gram must be a symmetric square matrix")
    codes = cluster_codes(clusters, len(matrix))
    inside = sums_by(codes, np.where(codes[:, None] == codes, matrix, 0).sum(axis=1))
    value = (np.trace(matrix) - np.sum(inside / np.bincount(codes))) / len(matrix)
    if value < -1e-9 * np.abs(matrix).max():
        raise NotApplicable("gram is not positive semidefinite")
    return max(float(value), 0.0)
