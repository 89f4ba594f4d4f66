"""Kernels from a graph (thesis 1.3.1), and a kernel on features that a graph warps (3.1). All are dense."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn.arrays import Floats
from spinelearn.checks import number
from spinelearn.graph.core import as_graph
from spinelearn.memory import require_dense
from spinelearn.parallel import thread_count
from spinelearn.solvers.effective import EXACT
from spinelearn.solvers.engine import Engine
from spinelearn.solvers.green import block_size, green_columns
from spinelearn.solvers.network import Network

FACTORED_LIMIT = 10_000  # points, for a kernel that takes a dense factorisation

__all__ = ["WarpedKernel", "diffusion", "pseudoinverse", "regularized"]


def check_factorable(what: str, n: int) -> None:
    if n > FACTORED_LIMIT:
        raise ValueError(f"{what} is dense, and limited to {FACTORED_LIMIT:,} points, not {n:,}")
    require_dense(what, n, 5, "use fewer points")


def pseudoinverse(graph: Any, vertices: Any = None, n_jobs: int | None = None) -> Floats:
    """L⁺ on `vertices`, or on all: one linear solve each, on a graph of any size. For `kernel="precomputed"`.

    >>> pseudoinverse([[0, 1], [1, 0]]).round(6)
    array([[ 0.25, -0.25],
           [-0.25,  0.25]])
    """
    return _inverse(graph, 0.0, vertices, n_jobs)


def regularized(graph: Any, sigma2: float = 1.0, vertices: Any = None, n_jobs: int | None = None) -> Floats:
    """(I + `sigma2` L)⁻¹, otherwise as `pseudoinverse`."""
    return _inverse(graph, 1 / number("sigma2", sigma2), vertices, n_jobs) / sigma2


def diffusion(graph: Any, time: float = 1.0, vertices: Any = None) -> Floats:
    """exp(-`time` L), from all eigenvectors, so for graphs of up to 10,000 vertices."""
    graph, time = as_graph(graph), number("time", time)
    check_factorable("the diffusion kernel", graph.n_vertices)
    values, vectors = np.linalg.eigh(sp.csgraph.laplacian(graph.adjacency).toarray())
    features = (vectors if vertices is None else vectors[graph.ids.rows(vertices)]) * np.exp(
        -time * np.maximum(values, 0) / 2
    )
    return features @ features.T


def _inverse(graph: Any, shift: float, vertices: Any, n_jobs: int | None) -> Floats:
    graph = as_graph(graph)
    rows = np.arange(graph.n_vertices) if vertices is None else graph.ids.rows(vertices)
    require_dense("a graph kernel", len(rows), 2, "ask for fewer vertices")
    engine = Engine(Network.of(graph, np.full(graph.n_vertices, shift / graph.unit)), thread_count(n_jobs))
    engine.factor()
    kernel, width = np.empty((len(rows), len(rows))), block_size(engine)
    for start in range(0, len(rows), width):
        kernel[start : start + width] = green_columns(engine, rows[start : start + width], EXACT)[rows].T
    return (kernel + kernel.T) / (2 * graph.unit)


class WarpedKernel:
    """(3.1): the kernel of the norm `ambient` |h|² + `intrinsic` h'Lh, where |h| is the norm of `kernel`, and L is the
    Laplacian of `graph` on `points`, of which there may be 10,000. Call it like `kernel`, on any two sets of points."""

    def __init__(
        self, kernel: Callable[[Any, Any], Floats], points: Any, graph: Any, ambient: float = 1, intrinsic: float = 1
    ) -> None:
        graph, self.kernel, self.points, self.ambient = as_graph(graph), kernel, points, number("ambient", ambient)
        check_factorable("the warped kernel", graph.n_vertices)
        if np.shape(points)[0] != graph.n_vertices:
            raise ValueError(f"there are {np.shape(points)[0]} points but the graph has {graph.n_vertices} vertices")
        penalty = sp.csgraph.laplacian(graph.adjacency) * (number("intrinsic", intrinsic, ends="[)") / ambient)
        self._warp = np.linalg.solve(np.eye(graph.n_vertices) + penalty @ kernel(points, points), penalty.toarray())

    def __call__(self, X: Any, Y: Any = None) -> Floats:
        Y = X if Y is None else Y
        correction = np.linalg.multi_dot([self.kernel(X, self.points), self._warp, self.kernel(self.points, Y)])
        return (self.kernel(X, Y) - correction) / self.ambient
