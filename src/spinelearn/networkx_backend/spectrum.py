"""The Laplacian's second eigenpair, as the top one of its pseudoinverse, by Lanczos's method."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import eigh_tridiagonal

from spinelearn._utils.arrays import Floats, dot
from spinelearn.graph.core import Graph
from spinelearn.networkx_backend.protocol import Edges, LeftToNetworkx, backend_function
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.resistance.effective import graph_engine

METHODS = ("tracemin", "tracemin_pcg", "tracemin_lu", "lanczos", "lobpcg")
MOST_STEPS = 1024


@backend_function
def algebraic_connectivity(
    G: Any,
    weight: Any = "weight",
    normalized: bool = False,
    tol: float = 1e-8,
    method: str = "tracemin_pcg",
    seed: Any = None,
) -> float:
    """The second least eigenvalue of the Laplacian."""
    graph = _graph(G, weight, method)
    return _second_eigenpair(graph, normalized, tol, seed)[0] if graph.n_components == 1 else 0.0


@backend_function
def fiedler_vector(
    G: Any,
    weight: Any = "weight",
    normalized: bool = False,
    tol: float = 1e-8,
    method: str = "tracemin_pcg",
    seed: Any = None,
) -> Floats:
    """Its eigenvector, of length 1, whose first entry is not positive."""
    graph = _graph(G, weight, method)
    if graph.n_components > 1:
        raise LeftToNetworkx
    vector = _second_eigenpair(graph, normalized, tol, seed)[1]
    return -vector if vector[0] > 0 else vector


def _graph(G: Any, weight: Any, method: str) -> Graph:
    if len(G) < 3 or method not in METHODS:
        raise LeftToNetworkx
    edges = Edges.of(G, weight)
    return edges.graph(np.abs(edges.values.astype(np.float64)))


def _second_eigenpair(graph: Graph, normalized: bool, tol: float, seed: Any) -> tuple[float, Floats]:
    """The normalised Laplacian is D^-½ L D^-½. Away from its null vector D^½ 1, its inverse is D^½ L⁺ D^½."""
    n = graph.n_vertices
    tol = min(max(tol, 1e-12), 1e-8)
    engine = graph_engine(graph, threads=1)  # BLAS leaves its threads spinning on the other cores
    root = np.sqrt(graph.degrees / graph.unit) if normalized else np.ones(n)
    null = root / np.sqrt(dot(root, root))

    def projected(vector: Floats) -> Floats:
        return vector - dot(null, vector) * null

    def apply_inverse(vector: Floats) -> Floats:
        currents = root * projected(vector)
        return projected(root * engine.solve(currents[:, None], Accuracy(error=tol / 10))[:, 0])

    value, vector = _lanczos(apply_inverse, projected(seed.normal(size=n)), tol)
    return float((1 if normalized else graph.unit) / value), vector


def _lanczos(multiply: Callable[[Floats], Floats], start: Floats, tol: float) -> tuple[float, Floats]:
    """The top eigenpair, with a relative residual of `tol`. ARPACK would take 20 steps where two may do."""
    basis = np.empty((16, len(start)))
    diagonal: list[float] = []
    beside: list[float] = []  # these two make the tridiagonal matrix that the map is in the basis
    vector = start
    length = np.sqrt(dot(start, start))
    for step in range(MOST_STEPS):
        if step == len(basis):
            basis = np.concatenate([basis, np.empty_like(basis)])
        basis[step] = vector / length
        known = basis[: step + 1]
        vector = multiply(basis[step])
        diagonal.append(dot(vector, basis[step]))
        for _ in range(2):  # the second pass removes what rounding left
            vector -= (known @ vector) @ known
        length = np.sqrt(dot(vector, vector))
        values, vectors = eigh_tridiagonal(diagonal, beside, select="i", select_range=(step, step))
        if length * abs(vectors[-1, 0]) <= tol * values[0]:
            return values[0], vectors[:, 0] @ known
        beside.append(length)
    raise NotImplementedError("Lanczos's method did not converge")
