"""The Laplacian's second eigenpair by Lanczos's method: on the Laplacian itself, or else on its pseudoinverse."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.linalg import eigh_tridiagonal

from spinelearn._utils.arrays import Floats
from spinelearn.graph.core import Graph
from spinelearn.networkx_backend.protocol import Edges, LeftToNetworkx, backend_function
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.resistance.effective import graph_engine

METHODS = ("tracemin", "tracemin_pcg", "tracemin_lu", "lanczos", "lobpcg")
MOST_STEPS = 1024
MOST_ENTRIES = 2**27  # of a basis that is not worth its memory, as solves would need fewer vectors
MOST_SPREAD = 300  # the largest degree over the eigenvalue, up to which products are quicker than solves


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
    problem = _Eigenproblem(graph, normalized, min(max(tol, 1e-12), 1e-8))
    start = problem.projected(seed.normal(size=graph.n_vertices))
    value, vector = problem.by_products(start) or problem.by_solves(start)
    return float(value if normalized else value * graph.unit), vector


class _Eigenproblem:
    """The matrix R⁻¹ L R⁻¹ away from its null vector R 1, where R is D^½ if it is `normalized`, and else I."""

    def __init__(self, graph: Graph, normalized: bool, tol: float) -> None:
        self._graph = graph
        self._tol = tol
        degrees = graph.degrees / graph.unit
        self._root = np.sqrt(degrees) if normalized else np.ones(graph.n_vertices)
        self._diagonal = np.ones(graph.n_vertices) if normalized else degrees
        self._null = self._root / np.sqrt(self._root.dot(self._root))

    def projected(self, vector: Floats) -> Floats:
        return vector - self._null.dot(vector) * self._null

    def by_products(self, start: Floats) -> tuple[float, Floats] | None:
        """For a well-connected graph. It gives up, with None, as soon as the eigenvalue proves to be small."""
        least = self._diagonal.max() / MOST_SPREAD
        if self._diagonal.min() < least:  # the eigenvalue is hardly above any diagonal entry
            return None
        weights = self._graph.adjacency / self._graph.unit
        weights.data /= np.repeat(self._root, np.diff(weights.indptr)) * self._root[weights.indices]
        shift = 2 * self._diagonal.max() * self._null

        def multiply(vector: Floats) -> Floats:
            """By minus the matrix, with the null vector's eigenvalue moved to the far end."""
            return weights @ vector - self._diagonal * vector - shift.dot(vector) * self._null

        for value, residual, basis, coefficients in _lanczos(multiply, start, stride=20):
            if -value < least or basis.size > MOST_ENTRIES:
                break
            if residual <= self._tol * -value:
                vector = _combination(coefficients, basis)
                left = multiply(vector) - value * vector  # the basis has not been kept orthogonal
                return (-value, vector) if left.dot(left) <= (2 * self._tol * value) ** 2 else None
        return None

    def by_solves(self, start: Floats) -> tuple[float, Floats]:
        """As the top eigenpair of the inverse, R L⁺ R. ARPACK would take 20 steps where two may do."""
        engine = graph_engine(self._graph, threads=1)  # BLAS leaves its threads spinning on the other cores
        accuracy = Accuracy(error=self._tol / 10)

        def apply_inverse(vector: Floats) -> Floats:
            currents = self._root * self.projected(vector)
            return self.projected(self._root * engine.solve(currents[:, None], accuracy)[:, 0])

        for value, residual, basis, coefficients in _lanczos(apply_inverse, start, orthogonal=True):
            if residual <= self._tol * value:
                return 1 / value, _combination(coefficients, basis)
        raise NotImplementedError("Lanczos's method did not converge")


def _lanczos(
    multiply: Callable[[Floats], Floats], start: Floats, stride: int = 1, orthogonal: bool = False
) -> Iterator[tuple[float, float, Floats, Floats]]:
    """Every `stride` steps or more: the top eigenvalue so far, its residual, a basis, and the eigenvector in that."""
    basis = np.empty((max(16, 2**19 // len(start)), len(start)))
    diagonal: list[float] = []
    beside: list[float] = []  # these two make the tridiagonal matrix that the map is in the basis
    due = stride
    vector = start
    length = start.dot(start) ** 0.5
    for step in range(MOST_STEPS):
        if step == len(basis):
            basis = np.concatenate([basis, np.empty_like(basis)])
        latest = np.divide(vector, length, out=basis[step])
        known = basis[: step + 1]
        vector = multiply(latest)
        diagonal.append(vector.dot(latest))
        vector -= diagonal[-1] * latest
        if step:
            vector -= length * basis[step - 1]
        if orthogonal:
            vector -= (known @ vector) @ known
        length = vector.dot(vector) ** 0.5
        is_exhausted = length <= 1e-10 * abs(diagonal[0])
        if is_exhausted or step + 1 == due:
            due += max(stride, step // 10)
            values, vectors = eigh_tridiagonal(
                diagonal, beside, select="i", select_range=(step, step), check_finite=False
            )
            yield values[0], length * abs(vectors[-1, 0]), known, vectors[:, 0]
        beside.append(length)


def _combination(coefficients: Floats, basis: Floats) -> Floats:
    """Of length 1."""
    vector = coefficients @ basis
    return vector / vector.dot(vector) ** 0.5
