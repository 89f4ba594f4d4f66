"""Each vertex as a point on a sphere, near those whose random walks end in the same places.

Random columns are smoothed over the graph a few times, which is subspace iteration towards the Laplacian's lowest
eigenvectors. The rows are normalised as in spectral clustering (Ng, Jordan and Weiss 2001).
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.graph.core import Graph
from spinelearn.graph.neighbors.points import unit_rows
from spinelearn.labelling.diffusion import MOST_CENTRES, Diffusion, leak_factor

ROUNDS = 4  # of smoothing
LARGE = 5000  # vertices, above which clusters are wider and may take half as many rounds more
HOPS = 6  # in each, but for meshes
MESH_REACH = 4  # times the further hops that a mesh needs, as walks there have no clusters to fill
MOST_HOPS = 40  # beyond which a solve is quicker
ERROR = 0.03  # of such a solve
WHITENING = 0.2  # the power of its variance by which a direction is divided; 0.5 would make all equal


class Embedding(NamedTuple):
    points: Array  # a row of length 1 for each vertex
    typicality: Array  # the mean cosine between each vertex and its neighbours
    is_local: bool = False  # whether most vertices are out of each other's reach, as on a mesh


_latest: WeakKeyDictionary[Graph, tuple[tuple[int, int], Embedding]] = WeakKeyDictionary()


def embed_walks(graph: Graph, columns: int, seed: int, threads: int) -> Embedding:
    """The embedding by the edges. The latest lasts as long as the graph."""
    key = columns, seed
    kept = _latest.get(graph)
    if kept is None or kept[0] != key:
        kept = _latest[graph] = key, _embed(graph, columns, np.random.default_rng([seed, 0]), threads)
    return kept[1]


def embed_features(graph: Graph, points: Array, threads: int) -> Embedding:
    """The embedding by these rows of length 1."""
    return Embedding(points, _typicality(points, Diffusion(graph, 1.0, threads)))


def _embed(graph: Graph, columns: int, rng: np.random.Generator, threads: int) -> Embedding:
    n = graph.n_vertices
    factor = leak_factor(graph, rng.integers(n, size=MOST_CENTRES // 2), n // 10)
    hops = round(HOPS * (1 + MESH_REACH * (1 / factor - 1)))
    diffusion = Diffusion(graph, 1 / hops, threads)
    points = rng.random((n, columns), np.float32)
    points -= 0.5
    rounds = 3 * ROUNDS // 2 if n > LARGE and hops <= 2 * HOPS else ROUNDS  # longer walks reach far enough
    for done in range(rounds):
        points = _smoothed(_whitened(points) if done else points, diffusion, hops)
        points -= np.full(n, 1 / n, np.float32) @ points
        points = unit_rows(points)  # or a few dense knots would take over the columns
    if hops > MOST_HOPS:  # all vertices of a mesh are typical, though those at its rim would seem more so
        return Embedding(points, np.ones(n, np.float32), is_local=True)
    return Embedding(points, _typicality(points, diffusion))


def _smoothed(columns: Array, diffusion: Diffusion, hops: int) -> Array:
    """In proportion to the mean of each column along walks of about `hops` steps."""
    if hops > MOST_HOPS:
        return diffusion.smoothed(columns, ERROR).astype(np.float32)
    sums = diffusion.step(columns)
    for _ in range(hops - 1):
        sums += columns
        sums = diffusion.step(sums)
    return sums


def _whitened(columns: Array) -> Array:
    """The principal directions, made more equal in variance, so that coarse clusters do not drown fine ones."""
    variances, directions = np.linalg.eigh((columns.T @ columns).astype(np.float64) / len(columns))
    return columns @ (directions * np.maximum(variances, 1e-6) ** -WHITENING).astype(np.float32)


def _typicality(points: Array, diffusion: Diffusion) -> Array:
    return np.einsum("ij,ij->i", points, diffusion.step(points))
