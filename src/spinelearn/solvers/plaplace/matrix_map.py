"""The general (Ψ, p)-seminorm of thesis Figure 5.1: Σ |Ψu|^p for any sparse or dense matrix Ψ."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats, Rows, real_array, well_formed
from spinelearn._utils.native import native_call
from spinelearn.graph.ids import VertexIds
from spinelearn.solvers.plaplace.interpolation import (
    Interpolation,
    checked_p,
    checked_tolerance,
    checked_values,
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
    matrix = sp.csr_array(well_formed(psi, "psi"), copy=True)
    matrix.data = real_array(matrix.data, "psi")
    return matrix


class MatrixMap:
    """Ψ as an `EdgeMap` of the entries that are not `fixed`. Rows are scaled to norm 1, and weights make up for it."""

    def __init__(self, psi: sp.csr_array, p: float, fixed: Rows, values: Floats) -> None:
        self.free = np.setdiff1d(np.arange(psi.shape[1]), fixed)
        self.sizes = abs(psi[:, self.free]).sum(axis=1)
        self.rows = np.flatnonzero(self.sizes)
        self.sizes = self.sizes[self.rows]
        scaled = sp.diags_array(1 / self.sizes) @ psi[self.rows]
        self.matrix = scaled[:, self.free]
        self.offset = scaled[:, fixed] @ values
        self.weight = np.maximum((self.sizes / self.sizes.max(initial=0)) ** p, 1e-250)
        self.n = len(self.free)
        self.threads = 1
        self._dense = self.matrix.toarray() if 10 * self.matrix.nnz > np.prod(self.matrix.shape) else None

    def apply(self, x: Floats) -> Floats:
        return self.matrix @ x

    def divergence(self, flow: Floats) -> Floats:
        return self.matrix.T @ flow

    def solve(self, conductance: Floats, sides: Floats, roughness: float) -> Floats:
        """The normal equations, with iterative refinement."""
        inverse = self._factor(conductance)
        x = np.zeros(sides.shape)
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


@native_call()
def least_seminorm(
    psi: sp.csr_array, fixed: Rows, values: Floats, p: float, tol: float, start: Floats | None
) -> Interpolation:
    """`interpolate_seminorm`, for arguments that have been checked."""
    scale = np.abs(values).max() or 1.0
    edges = MatrixMap(psi, p, fixed, values / scale)
    result = np.zeros(psi.shape[1])
    result[fixed] = values
    gap = 0.0
    solves = 0
    currents = None
    if len(edges.rows):
        newton = Newton(edges, 2)
        if np.abs(newton.d).max() > 1e-12 * np.abs(edges.offset).max():  # else Ψu = 0 is feasible, and least for any p
            if p != 2:
                newton = Newton(edges, p, None if start is None else start[edges.free] / scale)
            newton.converge(tol)
            gap = newton.gap
            currents = newton.flow / edges.sizes
        solves = newton.steps
        result[edges.free] = scale * newton.x
    image = psi @ result
    ohm = np.sign(image) * np.abs(image) ** (p - 1)
    if currents is not None:  # conserved ones, at the scale at which they do the same work
        moving = image[edges.rows]
        ohm[edges.rows] = currents * (ohm[edges.rows] @ moving) / (currents @ moving)
    return Interpolation(result, float(np.sum(np.abs(image) ** p)), gap, solves, lambda: ohm)


def interpolate_seminorm(
    psi: Any, indices: Any, values: Any, p: float = 2, tol: float = 1e-6, x0: Any = None
) -> Interpolation:
    """Complete a vector from some of its entries, with the least p-seminorm under any matrix.

    Finds the u with ``u[indices] = values`` and the least ``sum(abs(psi @ u)**p)``; of several, any one.

    Parameters
    ----------
    psi : array_like or sparse matrix of shape (m, n)
        The linear map Ψ.
    indices : sequence of int
        The positions of the given entries.
    values : array_like of float
        One value for each of `indices`.
    p : float, default=2
        The exponent, above 1.
    tol : float, default=1e-6
        The relative duality gap at which to stop, as in `interpolate`.
    x0 : Interpolation or array_like of shape (n,), default=None
        A warm start: an earlier result, or its values.

    Returns
    -------
    Interpolation
        The vector, its energy, the certified gap, and a current for each row of Ψ.

    Raises
    ------
    ValueError
        If p is not above 1, no value is given, or a position has two.
    ConvergenceError
        If the gap stalls above what rounding explains.

    Notes
    -----
    This is the (Ψ, p)-seminorm of thesis Figure 5.1. Each step factors Ψ'Ψ with SciPy. That sets the size that is
    practical, and Ctrl-C is heard only between two factorisations. For a graph, `interpolate` is far quicker.

    Examples
    --------
    Second differences vanish on a straight line:

    >>> from spinelearn import interpolate_seminorm
    >>> second_differences = [[1, -2, 1, 0], [0, 1, -2, 1]]
    >>> interpolate_seminorm(second_differences, [0, 1], [5, 6], p=1.5).values.round(6)
    array([5., 6., 7., 8.])
    """
    matrix, p, tol = checked_map(psi), checked_p(p, "("), checked_tolerance(tol)
    fixed, given = checked_values(VertexIds(matrix.shape[1]), indices, values)
    return least_seminorm(matrix, fixed, given, p, tol, starting_values(x0, matrix.shape[1]))
