"""Each vertex as a point on a sphere, near those whose random walks end in the same places.

Random columns are smoothed over the graph a few times, which is subspace iteration towards the Laplacian's lowest
eigenvectors, with a Chebyshev filter. The rows are normalised as in spectral clustering (Ng, Jordan and Weiss 2001).
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.graph.core import Graph
from spinelearn.labelling.diffusion import MOST_CENTRES, Diffusion, hops_to_meet

ROUNDS = 4  # of smoothing, each with a product for every hop that a cluster spans
GAIN = 2.5  # the logarithm of twice the factor by which a round favours constant columns over rough ones
MESH_HOPS = 12  # that a cluster spans, beyond which the graph is like a mesh
MOST_HOPS = 40  # beyond which a solve is quicker than products
MESH_LEAK = 2.5  # of such a solve, times the square of the hops
ERROR = 0.03  # of such a solve
AROUND = 2.0  # the weight of the typicality two steps away, beside a vertex's own
WHITENING = 0.25  # the power of its variance by which a direction is divided; 0.5 would make all equal


class Embedding(NamedTuple):
    points: Array  # a row of length 1 for each vertex
    typicality: Array  # the mean cosine between neighbours, at each vertex and around it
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
    return Embedding(points, _typicality(points, Diffusion(graph, threads)))


def _embed(graph: Graph, columns: int, rng: np.random.Generator, threads: int) -> Embedding:
    n = graph.n_vertices
    cluster_size = 3 * n // columns
    hops = hops_to_meet(graph, rng.integers(n, size=MOST_CENTRES // 2), cluster_size)
    diffusion = Diffusion(graph, threads)
    solve = diffusion.solver(MESH_LEAK / hops**2, ERROR) if hops > MOST_HOPS else None
    points = np.empty((n, columns), np.float32)
    rough, spare = np.empty((2, n, columns), np.float32)  # new arrays would cost as much as the products
    rough[:] = np.frombuffer(rng.bytes(n * columns), np.int8).reshape(n, columns)
    for done in range(ROUNDS):
        if done:
            np.matmul(points, _whitening(points), out=rough)
        smooth = solve(rough) if solve else _filtered(diffusion, max(int(hops) - 1, 1), rough, points, spare)
        np.subtract(smooth, np.full(n, 1 / n, smooth.dtype) @ smooth, out=points)
        lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
        points /= np.where(lengths > 0, lengths, 1)[:, None]  # or a few dense knots would take over the columns
    is_like_path = hops**2 > cluster_size + 1
    if hops > MESH_HOPS or is_like_path:  # all vertices are typical there, though those at the rim would seem more so
        return Embedding(points, np.ones(n, np.float32), is_local=True)
    return Embedding(points, _typicality(points, diffusion, spare))


def _filtered(diffusion: Diffusion, degree: int, columns: Array, previous: Array, current: Array) -> Array:
    """T(P / c) (I + P) `columns`, for the walk's matrix P and the Chebyshev polynomial T of this degree.

    T stays within ±1 for the eigenvalues of P up to c, and grows faster beyond than any other such polynomial. All
    three arrays are overwritten, and one of them is returned.
    """
    factor = np.cosh(GAIN / max(degree, 2))  # 1 / c
    diffusion.step(columns, out=previous)
    previous += columns
    diffusion.step(previous, out=current)
    current *= np.float32(factor)
    terms = diffusion.chebyshev(previous, current, columns, factor)
    for _ in range(degree - 1):
        current = next(terms)
    return current


def _whitening(columns: Array) -> Array:
    """The map to the principal directions, made more equal in variance, lest coarse clusters drown fine ones."""
    variances, directions = np.linalg.eigh((columns.T @ columns).astype(np.float64) / len(columns))
    return (directions * np.maximum(variances, 1e-6) ** -WHITENING).astype(np.float32)


def _typicality(points: Array, diffusion: Diffusion, spare: Array | None = None) -> Array:
    own = np.einsum("ij,ij->i", points, diffusion.step(points, out=spare))
    return own + AROUND * diffusion.step(diffusion.step(own))
