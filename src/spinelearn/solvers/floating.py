"""The components of a network that have no excess, on which its matrix is singular."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from spinelearn.arrays import Array, Floats, Rows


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

    def centre(self, x: Floats) -> None:
        means = self._sums(x) / self._sizes
        x -= means if self._whole else self._members.T @ means
