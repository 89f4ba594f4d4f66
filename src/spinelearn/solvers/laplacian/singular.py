"""The components of an SDDM matrix that have no excess. On each it is singular, with the constants as null space."""

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import cached_property
from spinelearn.solvers.laplacian.sddm import SDDM


class SingularComponents:
    """`groups` has 0 for a vertex whose component has excess, and numbers the other components from 1."""

    def __init__(self, component: Rows, is_singular: Array) -> None:
        self.groups = np.where(is_singular, np.cumsum(is_singular), 0).astype(np.int32)[component]
        self._connected = len(is_singular) == 1

    def centre(self, x: Floats, weights: Floats | None = None) -> None:
        """Subtract from `x` its mean on each of these components, weighted by `weights` if they are given."""
        if weights is None:
            means = self._sums(x) / self._sizes
        else:
            column = np.where(weights > 0, weights, 1)[:, None]  # a lone vertex is its own mean
            means = self._sums(column * x) / self._sums(column)
        x -= means if self._connected else self._members.T @ means

    def imbalance(self, b: Floats) -> tuple[int, float]:
        """A vertex of the component on which `b` is furthest from summing to 0, and |Σ b| / Σ |b| there."""
        shares = np.abs(self._sums(b)) / np.maximum(self._sums(np.abs(b)), 1e-300)
        worst = shares.max(axis=1, initial=0)
        return int(np.argmax(self.groups == worst.argmax() + 1)), float(worst.max())

    def grounded(self, matrix: SDDM) -> SDDM:
        """`matrix` with the heaviest vertex of each of these components joined to ground.

        Currents that sum to 0 give the same potentials, but for a constant. What rounding leaves of their sum then has
        a fixed way out, without which an iteration does not settle where some edges are faint.
        """
        degrees = matrix.degrees()
        largest = np.zeros(len(self._sizes) + 1)
        np.maximum.at(largest, self.groups, degrees)
        heaviest = np.flatnonzero((degrees == largest[self.groups]) & (self.groups > 0))
        _, first_of_each = np.unique(self.groups[heaviest], return_index=True)
        rows = heaviest[first_of_each]
        excess = matrix.excess.copy()
        excess[rows] = degrees[rows]
        return matrix._replace(excess=excess)

    @cached_property
    def _members(self) -> sp.csc_array:
        """The indicator matrix, with a row for each of these components and a column for each vertex."""
        inside = self.groups > 0
        rows = self.groups[inside] - 1
        return sp.csc_array((np.ones(len(rows)), rows, np.append(0, np.cumsum(inside))))

    @cached_property
    def _sizes(self) -> Array:
        return np.bincount(self.groups)[1:, None]

    def _sums(self, x: Floats) -> Floats:
        return np.einsum("ij->j", x)[None] if self._connected else self._members @ x
