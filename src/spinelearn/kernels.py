"""Kernels from a graph (thesis 1.3.1), and a kernel on features that a graph warps (3.1). All are dense."""

import math
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.checks import amount, number
from spinelearn._utils.dense import LU_ROWS, Kernel, blocks, factorised, gram_matrix, kernel_matrix
from spinelearn._utils.memory import require_dense
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph, as_graph
from spinelearn.graph.laplacians import dense_laplacian, sparse_laplacian
from spinelearn.solvers.laplacian.engine import Engine
from spinelearn.solvers.laplacian.green import block_size, green_columns
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.resistance.effective import EXACT

FACTORED_LIMIT = 10_000  # points, for a kernel that takes a dense factorisation
LONGEST_SERIES = 10**6  # time × the largest degree, whose root sets the length of the diffusion kernel's series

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
    """exp(-`time` L) on `vertices`, or on all. Above 10,000 vertices, `time` × the largest degree may be up to 10⁶."""
    graph, time = as_graph(graph), number("time", time)
    rows, n, top = _kernel_rows(graph, vertices), graph.n_vertices, float(graph.degrees.max(initial=0))
    terms = 9 * math.sqrt(time * top) + 20  # of the series, beyond which none matters
    if time * top <= LONGEST_SERIES and (n > FACTORED_LIMIT or 4 * terms * len(rows) * (graph.n_edges + n) < n**3):
        return _by_series(graph, time, top, int(terms), rows)
    check_factorable(f"the diffusion kernel, where time × the largest degree is {time * top:.3g},", n)
    values, vectors = factorised(np.linalg.eigh, dense_laplacian(graph))
    features = vectors[rows] * np.exp(-time * np.maximum(values, 0) / 2)
    return gram_matrix(lambda a, b: a @ b.T, features)


def _by_series(graph: Graph, time: float, top: float, terms: int, rows: Array) -> Floats:
    """Chebyshev's series in I - L / `top`, whose spectrum lies in [-1, 1]. Its coefficients are Bessel functions."""
    from scipy.special import ive

    n, weights = graph.n_vertices, ive(np.arange(terms), time * top)
    twice = 2 * (sp.eye_array(n, format="csr") - sparse_laplacian(graph) / (top or 1))
    kernel, width = np.zeros((len(rows), len(rows))), max(2, min(32, 10**8 // (twice.nnz + 8 * n)))
    for start in range(0, len(rows), width):
        part, last = kernel[:, start : start + width], np.zeros((n, len(rows[start : start + width])))
        last[rows[start : start + width], np.arange(last.shape[1])] = 1
        part += weights[0] * last[rows]
        term = twice @ last / 2
        for weight in weights[1:][weights[1:] > 1e-17]:
            part += 2 * weight * term[rows]
            last, term = term, np.subtract(twice @ term, last, out=last)
    return (kernel + kernel.T) / 2


def _kernel_rows(graph: Graph, vertices: Any) -> Array:
    rows = np.arange(graph.n_vertices) if vertices is None else graph.ids.rows(vertices)
    require_dense("a graph kernel", len(rows), 2, "ask for fewer vertices")
    return rows


def _inverse(graph: Any, shift: float, vertices: Any, n_jobs: int | None) -> Floats:
    graph = as_graph(graph)
    rows = _kernel_rows(graph, vertices)
    engine = Engine(SDDM.of(graph, np.full(graph.n_vertices, shift / graph.unit)), thread_count(n_jobs))
    engine.factor()
    kernel, width = np.empty((len(rows), len(rows))), block_size(engine)
    for start in range(0, len(rows), width):
        kernel[start : start + width] = green_columns(engine, rows[start : start + width], EXACT)[rows].T
    return (kernel + kernel.T) / (2 * graph.unit)


class WarpedKernel:
    """(3.1): the kernel of the norm `ambient` |h|² + `intrinsic` h'Lh, where |h| is the norm of `kernel`, and L is the
    Laplacian of `graph` on `points`, of which there may be 10,000. Call it like `kernel`, on any two sets of points."""

    def __init__(self, kernel: Kernel, points: Any, graph: Any, ambient: float = 1, intrinsic: float = 1) -> None:
        from scipy.linalg import lu_factor

        graph, self.kernel, self.points, self.ambient = as_graph(graph), kernel, points, number("ambient", ambient)
        check_factorable("the warped kernel", graph.n_vertices)
        if np.shape(points)[0] != graph.n_vertices:
            raise ValueError(f"there are {np.shape(points)[0]} points but the graph has {graph.n_vertices} vertices")
        share = amount("intrinsic", intrinsic) / ambient
        if 60 * graph.n_edges > graph.n_vertices**2:  # dense products are then quicker
            self._penalty = dense_laplacian(graph)
            self._penalty *= share
        else:
            self._penalty = sparse_laplacian(graph) * share
        system = gram_matrix(kernel, points)
        for columns in blocks(len(system), len(system) ** 2):
            system[columns] = (self._penalty @ system[columns].T).T
        system[np.diag_indices_from(system)] += 1
        factor = partial(lu_factor, overwrite_a=True, check_finite=False)
        self._factor = factorised(factor, system.T, LU_ROWS)  # of I + penalty @ kernel

    def __call__(self, X: Any, Y: Any = None) -> Floats:
        from scipy.linalg import lu_solve

        Y = X if Y is None else Y
        if np.shape(X)[0] < np.shape(Y)[0]:  # each point of Y takes a solve
            return self(Y, X).T
        result, warped = kernel_matrix(self.kernel, X, Y), kernel_matrix(self.kernel, Y, self.points)
        n = warped.shape[1]
        for rows in blocks(len(warped), n * n):
            factor = self._factor[0], self._factor[1].copy()  # SciPy writes to the pivots, even in a read-only map
            warped[rows] = lu_solve(factor, self._penalty @ warped[rows].T, check_finite=False).T
        for rows in blocks(len(result), n * (500 + len(warped))):
            result[rows] -= kernel_matrix(self.kernel, X[rows], self.points) @ warped.T
        result /= self.ambient
        return result
