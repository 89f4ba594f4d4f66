"""The components of a network that have no excess, on which its matrix is singular."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.solvers.laplacian.sddm import SDDM


class Floating:
    """`group` has 0 for a vertex whose component has excess, and numbers the other components from 1."""

    def __init__(self, component: Rows, floats: Array) -> None:
        self.group = np.where(floats, np.cumsum(floats), 0).astype(np.int32)[component]
        self._whole = len(floats) == 1

    @cached_property
    def _members(self) -> sp.csc_array:
        members = self.group[self.group > 0] - 1
        return sp.csc_array((np.ones(len(members)), members, np.append(0, np.cumsum(self.group > 0))))

    @cached_property
    def _sizes(self) -> Array:
        return np.bincount(self.group)[1:, None]

    def _sums(self, x: Floats) -> Floats:
        return np.einsum("ij->j", x)[None] if self._whole else self._members @ x

    def imbalance(self, b: Floats) -> tuple[int, float]:
        """A vertex of the component on which `b` is furthest from summing to 0, and |sum| / sum |b| there."""
        shares = (np.abs(self._sums(b)) / np.maximum(self._sums(np.abs(b)), 1e-300)).max(axis=1, initial=0)
        return int(np.argmax(self.group == shares.argmax() + 1)), float(shares.max())

    def earthed(self, network: SDDM) -> SDDM:
        """`network` with the heaviest vertex of each of these components joined to ground.

        Currents that sum to 0 give the same potentials, but for a constant. What rounding leaves of their sum then has
        a fixed way out, without which an iteration does not settle where some edges are faint.
        """
        degrees, top = network.diagonal(), np.zeros(len(self._sizes) + 1)
        np.maximum.at(top, self.group, degrees)
        rows = np.flatnonzero((degrees == top[self.group]) & (self.group > 0))
        rows, excess = rows[np.unique(self.group[rows], return_index=True)[1]], network.excess.copy()
        excess[rows] = degrees[rows]
        return network._replace(excess=excess)

    def centre(self, x: Floats) -> None:
        means = self._sums(x) / self._sizes
        x -= means if self._whole else self._members.T @ means
