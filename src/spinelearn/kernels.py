"""Kernels from a graph (thesis 1.3.1), and a kernel on features that a graph warps (3.1). All are dense."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, well_formed
from spinelearn._utils.checks import amount, number
from spinelearn._utils.dense import Kernel, blocks, gram_matrix, kernel_matrix
from spinelearn._utils.memory import require_dense
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph, as_graph
from spinelearn.graph.laplacians import dense_laplacian
from spinelearn.solvers.laplacian.engine import Engine
from spinelearn.solvers.laplacian.green import block_size, green_columns
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.resistance.effective import EXACT

FACTORED_LIMIT = 10_000  # points, for a kernel that takes a dense factorisation
ALWAYS_FACTORED = 500  # points, up to which the warped kernel never iterates
ITERATED_ERROR = 1e-11
TILE = 512  # rows of a kernel matrix that are multiplied together
LONGEST_SERIES = 10**6  # time × the largest degree, whose root sets the length of the diffusion kernel's series

__all__ = ["WarpedKernel", "diffusion", "pseudoinverse", "regularized"]


def check_factorable(what: str, n: int) -> None:
    """Refuse a dense factorisation of `n` rows if it would take too long, or not fit."""
    if n > FACTORED_LIMIT:
        raise ValueError(f"{what} is dense, and limited to {FACTORED_LIMIT:,} points, not {n:,}")
    require_dense(what, n, 5, "use fewer points")


def pseudoinverse(graph: Any, vertices: Any = None, n_jobs: int | None = None) -> Floats:
    """Compute the pseudoinverse L⁺ of the graph's Laplacian, on some vertices or all.

    It takes one linear solve for each vertex asked for, on a graph of any size.

    Parameters
    ----------
    graph : Graph or array_like
        Anything that `Graph` takes.
    vertices : sequence, default=None
        The ids of the vertices whose rows and columns are wanted. None means all, in vertex order.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Returns
    -------
    ndarray of shape (len(vertices), len(vertices))
        The Gram matrix, as ``kernel="precomputed"`` takes it in scikit-learn.

    Raises
    ------
    MemoryError
        If the result would not fit in memory.

    Notes
    -----
    Thesis section 1.3.1. The squared distance that this kernel induces is the effective resistance.

    Examples
    --------
    >>> from spinelearn import kernels
    >>> kernels.pseudoinverse([[0, 1], [1, 0]]).round(6)
    array([[ 0.25, -0.25],
           [-0.25,  0.25]])
    """
    return _inverse(graph, 0.0, vertices, n_jobs)


def regularized(graph: Any, sigma2: float = 1.0, vertices: Any = None, n_jobs: int | None = None) -> Floats:
    """Compute the regularised Laplacian kernel ``inv(I + sigma2 * L)``, on some vertices or all.

    It takes one linear solve for each vertex asked for, on a graph of any size.

    Parameters
    ----------
    graph : Graph or array_like
        Anything that `Graph` takes.
    sigma2 : float, default=1.0
        How far similarity spreads. It must be positive.
    vertices : sequence, default=None
        The ids of the vertices whose rows and columns are wanted. None means all, in vertex order.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Returns
    -------
    ndarray of shape (len(vertices), len(vertices))
        The Gram matrix, as ``kernel="precomputed"`` takes it in scikit-learn.

    Raises
    ------
    MemoryError
        If the result would not fit in memory.

    References
    ----------
    Thesis section 1.3.1. Smola and Kondor (2003), Kernels and regularization on graphs.

    Examples
    --------
    For one edge, the inverse of ``[[2, -1], [-1, 2]]``:

    >>> from spinelearn import kernels
    >>> (3 * kernels.regularized([[0, 1], [1, 0]])).round(6)
    array([[2., 1.],
           [1., 2.]])
    """
    return _inverse(graph, 1 / number("sigma2", sigma2), vertices, n_jobs) / sigma2


@native_call()
def diffusion(graph: Any, time: float = 1.0, vertices: Any = None) -> Floats:
    """Compute the diffusion kernel ``expm(-time * L)``, on some vertices or all.

    Parameters
    ----------
    graph : Graph or array_like
        Anything that `Graph` takes.
    time : float, default=1.0
        How long heat spreads. It must be positive.
    vertices : sequence, default=None
        The ids of the vertices whose rows and columns are wanted. None means all, in vertex order.

    Returns
    -------
    ndarray of shape (len(vertices), len(vertices))
        The Gram matrix, as ``kernel="precomputed"`` takes it in scikit-learn.

    Raises
    ------
    ValueError
        If the graph has over 10,000 vertices, and `time` times its largest degree is over a million.
    MemoryError
        If the result would not fit in memory.

    Notes
    -----
    It sums a Chebyshev series, or takes a dense eigendecomposition where that is quicker. Ctrl-C waits for the latter,
    whose time grows with the cube of the number of vertices.

    References
    ----------
    Thesis section 1.3.1. Kondor and Lafferty (2002), Diffusion kernels on graphs and other discrete input spaces.

    Examples
    --------
    For one edge, the entries are ``(1 ± exp(-2 * time)) / 2``:

    >>> import math
    >>> from spinelearn import kernels
    >>> kernels.diffusion([[0, 1], [1, 0]], time=math.log(2) / 2).round(6)
    array([[0.75, 0.25],
           [0.25, 0.75]])
    """
    graph = as_graph(graph)
    time = number("time", time)
    rows = _kernel_rows(graph, vertices)
    n = graph.n_vertices
    top = float(graph.degrees.max(initial=0))
    terms = 9 * math.sqrt(time * top) + 20  # of the series, beyond which none matters
    series_is_quicker = n > FACTORED_LIMIT or 4 * terms * len(rows) * (graph.n_edges + n) < n**3
    if series_is_quicker and time * top <= LONGEST_SERIES:
        return _by_series(graph, time, top, int(terms), rows)
    check_factorable(f"the diffusion kernel, where time × the largest degree is {time * top:.3g},", n)
    values, vectors = np.linalg.eigh(dense_laplacian(graph))
    features = vectors[rows] * np.exp(-time * np.maximum(values, 0) / 2)
    return gram_matrix(lambda a, b: a @ b.T, features)


def _by_series(graph: Graph, time: float, top: float, terms: int, rows: Array) -> Floats:
    """Chebyshev's series in I - L / `top`, whose spectrum lies in [-1, 1]. Its coefficients are Bessel functions."""
    from scipy.special import ive

    n = graph.n_vertices
    coefficients = ive(np.arange(terms), time * top)
    doubled = 2 * (sp.eye_array(n, format="csr") - graph.laplacian() / (top or 1))  # 2 X
    kernel = np.zeros((len(rows), len(rows)))
    width = max(2, min(32, 10**8 // (doubled.nnz + 8 * n)))
    for start in range(0, len(rows), width):
        block = rows[start : start + width]
        total = kernel[:, start : start + width]
        previous = np.zeros((n, len(block)))  # T_0 = I, on these columns
        previous[block, np.arange(len(block))] = 1
        total += coefficients[0] * previous[rows]
        term = doubled @ previous / 2  # T_1 = X
        for coefficient in coefficients[1:][coefficients[1:] > 1e-17]:
            total += 2 * coefficient * term[rows]
            following = np.subtract(doubled @ term, previous, out=previous)  # T_(k+1) = 2 X T_k - T_(k-1)
            previous = term
            term = following
    return (kernel + kernel.T) / 2


def _kernel_rows(graph: Graph, vertices: Any) -> Array:
    rows = np.arange(graph.n_vertices) if vertices is None else graph.ids.rows(vertices)
    require_dense("a graph kernel", len(rows), 2, "ask for fewer vertices")
    return rows


def _inverse(graph: Any, shift: float, vertices: Any, n_jobs: int | None) -> Floats:
    """The pseudoinverse of L + `shift` I."""
    graph = as_graph(graph)
    rows = _kernel_rows(graph, vertices)
    engine = Engine(SDDM.of(graph, np.full(graph.n_vertices, shift / graph.unit)), thread_count(n_jobs))
    engine.factor()
    kernel = np.empty((len(rows), len(rows)))
    width = block_size(engine)
    for start in range(0, len(rows), width):
        kernel[start : start + width] = green_columns(engine, rows[start : start + width], EXACT)[rows].T
    return (kernel + kernel.T) / (2 * graph.unit)


class _Factor(NamedTuple):
    lu: Floats
    pivots: Array


class PenalisedKernel:
    """The kernel of the norm ``ambient * (‖h‖² + h' penalty h)``, for a positive semidefinite `penalty` on `points`.

    With P the points and M the penalty, it is K(X, Y) - K(X, P) (I + M K(P, P))⁻¹ M K(P, Y), over `ambient`.
    """

    @native_call()
    def __init__(self, kernel: Kernel, points: Any, penalty: Any, ambient: float = 1) -> None:
        self.kernel = kernel
        self.points = well_formed(points, "points")
        self.ambient = ambient
        self._penalty = penalty
        gram = gram_matrix(kernel, points)
        is_cheap = sp.issparse(penalty) or len(gram) <= ALWAYS_FACTORED
        self._system: Floats | _Factor = self._factored(gram) if is_cheap else gram  # replaced whole, for threads
        self._steps_left = len(gram) // 3  # of conjugate gradients on one column: half the cost of a factor

    @native_call()
    def __call__(self, X: Any, Y: Any = None) -> Floats:
        """Compute the warped kernel between two sets of points.

        Parameters
        ----------
        X : array_like of shape (n_x, n_features)
            Any points.
        Y : array_like of shape (n_y, n_features), default=None
            Any points. None means `X`.

        Returns
        -------
        ndarray of shape (n_x, n_y)
            Their inner products.
        """
        Y = X if Y is None else Y
        if np.shape(X)[0] < np.shape(Y)[0]:  # each point of Y takes a solve
            return self(Y, X).T
        result = kernel_matrix(self.kernel, X, Y)
        warped = self._solved(kernel_matrix(self.kernel, Y, self.points))
        for rows in blocks(len(result), warped.shape[1] * (500 + len(warped))):
            result[rows] -= kernel_matrix(self.kernel, X[rows], self.points) @ warped.T
        result /= self.ambient
        return result

    def _solved(self, sides: Floats) -> Floats:
        """(I + M K)⁻¹ M times each row of `sides`, which may be overwritten."""
        from scipy.linalg import lu_solve

        system = self._system
        if not isinstance(system, _Factor):
            solution = self._iterated(system, sides)
            if solution is not None:
                return solution
            system = self._system = self._factored(system.copy())
        for rows in blocks(len(sides), sides.shape[1] ** 2):
            factor = system.lu, system.pivots.copy()  # SciPy writes to the pivots, even in a read-only map
            sides[rows] = lu_solve(factor, _product(self._penalty, sides[rows].T), check_finite=False).T
        return sides

    def _iterated(self, gram: Floats, sides: Floats) -> Floats | None:
        """`_solved` by conjugate gradients, as I + K M is symmetric in the inner product of M. None if steps run out.

        Vectors are rows, and only the images under M of the solution are kept.
        """
        cost = max(len(sides), 16)  # fewer columns take as long, to read the matrices
        if 4 * cost > self._steps_left:
            return None
        residual = sides.copy()
        direction = sides.copy()
        image = _product(direction, self._penalty)
        solution = np.zeros_like(sides)
        size = first_size = np.einsum("ij,ij->i", residual, image)
        while (active := size > ITERATED_ERROR**2 * np.abs(first_size)).any():
            self._steps_left -= cost
            moved = direction + _product(image, gram)
            curvature = np.einsum("ij,ij->i", moved, image)
            if self._steps_left < 0 or (curvature[active] <= 0).any():  # the latter, if the kernel is indefinite
                return None
            length = np.divide(size, curvature, out=np.zeros_like(size), where=active)[:, None]
            solution += length * image
            residual -= length * moved
            residual_image = _product(residual, self._penalty)
            next_size = np.einsum("ij,ij->i", residual, residual_image)
            kept = np.divide(next_size, size, out=np.zeros_like(size), where=active)[:, None]
            direction = residual + kept * direction
            image = residual_image + kept * image
            size = next_size
        return solution

    def _factored(self, gram: Floats) -> _Factor:
        """The factor of I + M K, in the memory of K."""
        from scipy.linalg import lu_factor

        for start in range(0, len(gram), TILE):
            rows = slice(start, start + TILE)
            gram[rows] = _product(self._penalty, gram[rows].T).T
        gram[np.diag_indices_from(gram)] += 1
        return _Factor(*lu_factor(gram.T, overwrite_a=True, check_finite=False))


class WarpedKernel(PenalisedKernel):
    """A kernel on features, warped so that its functions are smooth on a graph.

    It is the kernel of the norm ``ambient * ‖h‖² + intrinsic * h'Lh``, where ‖h‖ is the norm of `kernel`, and L is the
    Laplacian of `graph` on `points`. Call it like `kernel`, on any two sets of points.

    Parameters
    ----------
    kernel : callable
        Takes two sets of points, and gives the matrix of their inner products.
    points : array_like of shape (n, n_features)
        The graph's vertices, in vertex order. There may be up to 10,000.
    graph : Graph or array_like
        Anything that `Graph` takes.
    ambient : float, default=1
        The weight of the kernel's own norm. It must be positive.
    intrinsic : float, default=1
        The weight of smoothness on the graph. It may be 0.

    Raises
    ------
    ValueError
        If there are too many points, or not one for each vertex.

    Notes
    -----
    It factors a dense n × n matrix, and Ctrl-C waits for that. On a dense graph it iterates instead, for as long as
    that is the quicker.

    References
    ----------
    Thesis equation (3.1). Sindhwani, Niyogi and Belkin (2005), Beyond the point cloud.

    Examples
    --------
    With K = I on the two ends of an edge, it is ``inv(I + L)``:

    >>> import numpy as np
    >>> from spinelearn.kernels import WarpedKernel
    >>> warped = WarpedKernel(lambda X, Y: X @ Y.T, np.eye(2), [[0, 1], [1, 0]])
    >>> (3 * warped(np.eye(2))).round(6)
    array([[2., 1.],
           [1., 2.]])
    """

    def __init__(self, kernel: Kernel, points: Any, graph: Any, ambient: float = 1, intrinsic: float = 1) -> None:
        graph = as_graph(graph)
        ambient = number("ambient", ambient)
        check_factorable("the warped kernel", graph.n_vertices)
        if np.shape(points)[0] != graph.n_vertices:
            raise ValueError(f"there are {np.shape(points)[0]} points but the graph has {graph.n_vertices} vertices")
        share = amount("intrinsic", intrinsic) / ambient
        is_dense = 60 * graph.n_edges > graph.n_vertices**2  # dense products are then quicker
        penalty = dense_laplacian(graph) if is_dense else graph.laplacian()
        penalty *= share
        super().__init__(kernel, points, penalty, ambient)


def _product(a: Any, b: Floats) -> Floats:
    """`a @ b`, in calls that are short enough for Ctrl-C. Each reads a part of the larger matrix."""
    if sp.issparse(a):
        return a @ b
    if len(a) < b.shape[1]:
        return _product(b.T, a.T).T
    return np.vstack([a[rows] @ b for rows in blocks(len(a), b.size)])
