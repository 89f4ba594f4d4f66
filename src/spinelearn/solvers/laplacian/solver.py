"""The public solver for Laplacian and SDDM systems."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats, real_array
from spinelearn._utils.checks import number, random_seed
from spinelearn._utils.parallel import thread_count
from spinelearn.graph import _csr, canonical
from spinelearn.graph.core import Graph
from spinelearn.solvers.laplacian import _sddm
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM

EPSILON = float(np.finfo(float).eps)


class LaplacianSolver:
    """Solve `matrix @ x = b` for a graph Laplacian or any other symmetric, diagonally dominant matrix whose
    off-diagonal entries are not positive (SDDM). Set-up is shared by all solves.

    `matrix` may also be a `Graph`, which stands for its Laplacian plus `diag(excess)`. That form stays accurate with
    weights so far apart that their sum on a diagonal would lose the small ones.

    On a singular component `b` must sum to zero, and `x` has mean zero.

    >>> LaplacianSolver([[2, -1], [-1, 1]]).solve([0, 1]).round(6)
    array([1., 2.])
    """

    def __init__(self, matrix: Any, excess: Any = None, *, seed: int = 0, n_jobs: int | None = None) -> None:
        seed, threads = random_seed(seed), thread_count(n_jobs)
        if isinstance(matrix, Graph):
            network, self._unit = SDDM.of(matrix), matrix.unit
        else:
            network, self._unit = _network_of(matrix)
        if excess is not None:
            extra = real_array(excess, "excess")
            if extra.shape not in ((), (network.n,)) or (extra < 0).any():
                raise ValueError(f"excess must be a number or {network.n} numbers, none of them negative")
            network = network._replace(excess=network.excess + extra / self._unit)
        self._engine = Engine(network, threads, seed)

    @property
    def shape(self) -> tuple[int, int]:
        return self._engine.n, self._engine.n

    @property
    def iterations(self) -> int:
        """The steps of conjugate gradients in the latest solve: 0 for a tiny system that was solved directly."""
        return self._engine.steps

    def solve(self, b: Any, rtol: float = 1e-8, x0: Any = None) -> Floats:
        """The solution for `b` of shape (n,) or (n, k), starting from `x0` if given.

        Each column's residual is at most `rtol` times its norm, or as small as float64 allows. With uneven weights,
        where that alone says little, the estimated error of each entry is also at most 100 `rtol` times the largest.
        """
        rtol, n = number("rtol", rtol, 0, 1), self._engine.n
        precision = _precision(b)
        sides = real_array(b, "b")
        if sides.ndim not in (1, 2) or len(sides) != n:
            raise ValueError(f"b must have shape ({n},) or ({n}, k), not {sides.shape}")
        guess = None if x0 is None else real_array(x0, "x0")
        if guess is not None and guess.shape != sides.shape:
            raise ValueError(f"x0 must have the shape of b, {sides.shape}, not {guess.shape}")
        block = sides[:, None] if sides.ndim == 1 else sides
        vertex, share = self._engine.floating.imbalance(block) if self._engine.floating else (0, 0.0)
        if share > precision ** (2 / 3):
            raise ValueError(f"there is no solution: b must sum to zero on the singular component of row {vertex}")
        accuracy = Accuracy(rtol, max(100 * rtol, 1e-13) if self._engine.uneven else math.inf)
        if guess is not None:
            guess = np.where(block.any(axis=0), guess.reshape(block.shape) * self._unit, 0)
        x = self._engine.solve(block, accuracy, guess).reshape(sides.shape)
        return x if self._unit == 1 else x / self._unit


def _precision(values: Any) -> float:
    """The rounding that `values` have been through."""
    dtype = getattr(values, "dtype", None)
    return max(float(np.finfo(dtype).eps), EPSILON) if isinstance(dtype, np.dtype) and dtype.kind == "f" else EPSILON


def _network_of(matrix: Any) -> tuple[SDDM, float]:
    """The network of an SDDM matrix, and the unit of its weights."""
    matrix = canonical.square_matrix(matrix)
    if matrix.format == "coo":
        matrix = sp.csr_array((matrix.data, (matrix.row, matrix.col)), shape=matrix.shape)
    n, precision = matrix.shape[0], _precision(matrix)
    indptr, indices = canonical.checked_csr(n, matrix.indptr, matrix.indices)
    if matrix.dtype.kind not in "biuf" or matrix.data[: len(indices)].shape != indices.shape:
        raise ValueError(f"the matrix must hold one real number for each index, not {matrix.data.shape} {matrix.dtype}")
    data = np.ascontiguousarray(matrix.data[: len(indices)], np.float64)
    weights, low, high, diagonal, excess = _sddm.split_matrix(indptr, indices, data)
    if not np.isfinite(excess).all():
        raise ValueError(f"the matrix must be finite, but row {np.isfinite(excess).argmin()} is not")
    network = SDDM(indptr, indices[: indptr[-1]], weights, excess)
    if low < 0 or not _csr.is_canonical(*network[:3]):
        weights = np.full(indptr[-1], low) if weights is None else weights
        graph = _tidied(sp.csr_array((weights, network.indices, indptr), shape=(n, n)), precision)
        network, high = SDDM(graph.indptr, graph.indices, graph.weights, excess), graph.unit
    noise = precision * np.abs(diagonal) * (4 + np.diff(network.indptr))  # what rounding can leave in a row's sum
    if (excess < -noise).any():
        row = int(np.argmax(excess < -noise))
        raise ValueError(
            f"the matrix is not SDDM: row {row} sums to {excess[row]:g}, so its diagonal does not dominate"
        )
    excess[excess <= np.minimum(noise, max(4 * precision, 1e-13) * diagonal)] = 0
    if network.weights is None:
        return network._replace(excess=excess / high), high
    if 1e-3 < high < 1e3:
        return network, 1.0
    return network._replace(weights=network.weights / high, excess=excess / high), high


def _tidied(weights: sp.csr_array, precision: float) -> Graph:
    """The graph of off-diagonal weights that may be unsorted, repeated, or unsymmetric by rounding."""
    weights.sum_duplicates()
    for fault, culprits in (
        ("positive", weights < 0),
        ("unlike its mirror image", abs(weights - weights.T) > 64 * precision * abs(weights)),
    ):
        if culprits.nnz:
            i, j = (int(side[0]) for side in culprits.nonzero())
            hint = "; for an adjacency matrix, pass Graph(matrix)" if fault == "positive" else ""
            raise ValueError(f"the matrix is not SDDM: the entry at ({i}, {j}) is {fault}{hint}")
    return Graph(weights)
