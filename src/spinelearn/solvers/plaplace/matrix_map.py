"""The general (Ψ, p)-seminorm of thesis Figure 5.1: Σ |Ψu|^p for any sparse or dense matrix Ψ."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats, Rows, dot, real_array
from spinelearn._utils.dense import EIGEN_ROWS, WORK, in_child
from spinelearn.graph.ids import VertexIds
from spinelearn.solvers.plaplace.interpolation import (
    Interpolation,
    boundary,
    checked_p,
    checked_tolerance,
    starting_values,
)
from spinelearn.solvers.plaplace.newton import Newton

RIDGE = 1e-13  # of the diagonal; lets SciPy factor a matrix with a null space, and refinement takes it out again


def checked_map(psi: Any) -> sp.csr_array:
    """A copy of Ψ."""
    if not sp.issparse(psi):
        psi = real_array(psi, "psi")
    if psi.ndim != 2:
        raise ValueError(f"psi must be a matrix, not of shape {psi.shape}")
    if hasattr(psi, "check_format"):
        psi.copy().check_format()
    matrix = sp.csr_array(psi, copy=True)
    matrix.data = real_array(matrix.data, "psi")
    return matrix


class MatrixMap:
    """Ψ as a map of the entries that are not `fixed`. Each row is scaled to norm 1, and its weight makes up for it."""

    def __init__(self, psi: sp.csr_array, p: float, fixed: Rows, values: Floats) -> None:
        self.free = np.setdiff1d(np.arange(psi.shape[1]), fixed)
        self.sizes = abs(psi[:, self.free]).sum(axis=1)
        self.rows = np.flatnonzero(self.sizes)
        self.sizes = self.sizes[self.rows]
        scaled = sp.diags_array(1 / self.sizes) @ psi[self.rows]
        self.matrix, self.offset = scaled[:, self.free], scaled[:, fixed] @ values
        self.weight = np.maximum((self.sizes / self.sizes.max(initial=0)) ** p, 1e-250)
        self.n, self.threads = len(self.free), 1
        self._dense = self.matrix.toarray() if 10 * self.matrix.nnz > np.prod(self.matrix.shape) else None

    def apply(self, x: Floats) -> Floats:
        return self.matrix @ x

    def divergence(self, flow: Floats) -> Floats:
        return self.matrix.T @ flow

    def solve(self, conductance: Floats, sides: Floats, roughness: float) -> Floats:
        inverse, x = self._factor(conductance), np.zeros(sides.shape)
        for _ in range(2 if roughness else 8):
            x += inverse(sides - self.matrix.T @ (conductance[:, None] * (self.matrix @ x)))
        return x

    def conserve(self, flow: Floats, conductance: Floats, load: Floats | float) -> Floats:
        for weight in conductance, self.weight:  # the second pass clears what an ill-conditioned first one leaves
            flow = flow + weight * self.apply(self.solve(weight, (load - self.divergence(flow))[:, None], 0)[:, 0])
        return flow

    def _factor(self, conductance: Floats) -> Callable[[Floats], Floats]:
        import scipy.linalg
        import scipy.sparse.linalg

        diagonal = self.matrix.power(2).T @ conductance
        ridge = np.where(diagonal > 0, RIDGE * diagonal, 1)
        if self._dense is not None:
            factor = scipy.linalg.lu_factor((self._dense.T * conductance) @ self._dense + np.diag(ridge))
            return lambda sides: scipy.linalg.lu_solve(factor, sides)
        normal = self.matrix.T @ sp.diags_array(conductance) @ self.matrix + sp.diags_array(ridge)
        return scipy.sparse.linalg.splu(normal.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve


def _factors_quickly(psi: sp.csr_array) -> bool:
    """Judged by the cost of forming Ψ'Ψ, and of factoring it as a band, which SciPy's ordering seldom exceeds."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    n, lengths = psi.shape[1], np.diff(psi.indptr).astype(np.float64)
    if 5 * dot(lengths, lengths) + 5000 * n > WORK:
        return False
    if n <= EIGEN_ROWS:
        return True
    normal = sp.csr_array(abs(psi).T @ abs(psi) + sp.eye_array(n))
    rank = np.argsort(reverse_cuthill_mckee(normal, symmetric_mode=True))
    widths = (rank - np.minimum.reduceat(rank[normal.indices], normal.indptr[:-1])).astype(np.float64)
    return dot(widths, widths) <= WORK


def least_seminorm(
    psi: sp.csr_array, fixed: Rows, values: Floats, p: float, tol: float, start: Floats | None
) -> Interpolation:
    solve = partial(_least_seminorm, fixed=fixed, values=values, p=p, tol=tol, start=start)
    return solve(psi) if _factors_quickly(psi) else in_child(solve, psi)


def _least_seminorm(
    psi: sp.csr_array, fixed: Rows, values: Floats, p: float, tol: float, start: Floats | None
) -> Interpolation:
    scale = np.abs(values).max() or 1.0
    edges, result, currents = MatrixMap(psi, p, fixed, values / scale), np.zeros(psi.shape[1]), None
    result[fixed], gap, solves = values, 0.0, 0
    if len(edges.rows):
        newton = Newton(edges, 2)
        solves = 1
        if np.abs(newton.d).max() > 1e-12 * np.abs(edges.offset).max():  # else Ψu = 0 is feasible, and least for any p
            newton = newton if p == 2 else Newton(edges, p, None if start is None else start[edges.free] / scale)
            newton.converge(tol)
            gap, solves, currents = newton.gap, newton.steps, newton.flow / edges.sizes
        result[edges.free] = scale * newton.x
    image = psi @ result
    ohm = np.sign(image) * np.abs(image) ** (p - 1)
    if currents is not None:
        ohm[edges.rows] = currents * (ohm[edges.rows] @ image[edges.rows]) / (currents @ image[edges.rows])
    return Interpolation(result, float(np.sum(np.abs(image) ** p)), gap, solves, lambda: ohm)


def interpolate_seminorm(
    psi: Any, indices: Any, values: Any, p: float = 2, tol: float = 1e-6, x0: Any = None
) -> Interpolation:
    """The vector u with `u[indices] = values` and the least Σ |`psi` @ u|^p, for p > 1; of several, any one.

    `tol` and `x0` are as in `interpolate`. Each step factors Ψ'Ψ with SciPy, which sets the size that is practical.

    >>> second_differences = [[1, -2, 1, 0], [0, 1, -2, 1]]
    >>> interpolate_seminorm(second_differences, [0, 1], [5, 6], p=1.5).values.round(6)
    array([5., 6., 7., 8.])
    """
    matrix, p, tol = checked_map(psi), checked_p(p, "("), checked_tolerance(tol)
    fixed, given = boundary(VertexIds(matrix.shape[1]), indices, values)
    return least_seminorm(matrix, fixed, given, p, tol, starting_values(x0, matrix.shape[1]))
