"""The probabilities for one set of seeds, and their update when more are drawn."""

import math

import numpy as np

from spinelearn._utils.arrays import Array, Floats, sums_by
from spinelearn.segmentation import _pixels
from spinelearn.segmentation.pinning import PinningEngine
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.sddm import SDDM


def _reachable_unknowns(labels: Array) -> Array:
    """The mask of the unknown pixels that have a path to a seed."""
    unknown = labels == 0
    if labels.min() < 0:
        from scipy import ndimage

        region, count = ndimage.label(labels >= 0)
        has_seed = np.zeros(count + 1, bool)
        has_seed[region[labels > 0]] = True
        unknown &= has_seed[region]
    return unknown


class Solution:
    """The probabilities on the pixels that were `open` when it was made, of which some may since have become seeds.

    The first class has no column, as its probability is what the others leave.
    """

    def __init__(self, weights: Floats, labels: Array, error: float, threads: int, samples: int | None) -> None:
        """The factor takes `samples` of each edge. With None, the engine chooses, and may do without one."""
        self.open = np.flatnonzero(_reachable_unknowns(labels))
        self._rank = np.where(labels > 0, np.int32(_pixels.SEED), np.int32(_pixels.MASKED)).ravel()
        self._rank[self.open] = np.arange(len(self.open), dtype=np.int32)
        strides = np.array([math.prod(labels.shape[axis + 1 :]) for axis in range(labels.ndim)], np.int64)
        inner, self._border = _pixels.split_edges(weights, strides, self._rank, len(self.open))
        rows, _, border_weights = self._border
        self._engine = PinningEngine(SDDM(*inner, sums_by(rows, border_weights, len(self.open))), threads, ordered=True)
        del inner  # the engine renumbers the matrix, and then needs only its own copy
        if samples is not None:
            self._engine.factor_in_float32(samples)
        self._labels = labels
        self.classes = np.unique(labels[labels > 0])
        self._pinned = np.zeros(len(self.open), bool)
        self._field = self._engine.solve(self._inflow(), Accuracy(error=error))

    def update(self, labels: Array, error: float) -> bool:
        """Solve for other seeds. Returns False if that takes a new `Solution`, and this one is then of no more use."""
        changed = np.flatnonzero(labels != self._labels)
        values = labels.take(changed)
        rows = self._rank[changed]
        if len(self.open) == 0 or (values <= 0).any() or (rows == _pixels.MASKED).any():
            return False
        classes = np.unique(labels[labels > 0])
        if not np.array_equal(classes, self.classes):
            known = dict(zip(self.classes.tolist(), self._columns()))
            self._field = np.zeros((len(self.open), len(classes) - 1))
            for column, label in enumerate(classes[1:].tolist()):
                self._field[:, column] = known.get(label, 0)
        self._labels = labels
        self.classes = classes
        self._pinned[rows[rows >= 0]] = True
        self._field[self._pinned] = labels.take(self.open[self._pinned])[:, None] == classes[1:]
        return self._engine.solve_pinned(self._pinned, self._inflow(), self._field, Accuracy(error=error))

    def _inflow(self) -> Floats:
        """The weight from each open pixel to the seeds of each class but the first."""
        rows, seeds, weights = self._border
        width = len(self.classes) - 1
        column = np.searchsorted(self.classes, self._labels.take(seeds)) - 1
        counts = column >= 0
        entry = rows[counts].astype(np.int64) * width + column[counts]
        return sums_by(entry, weights[counts], len(self.open) * width).reshape(len(self.open), width)

    def _columns(self) -> list[Floats]:
        """The probabilities of each class, on the open pixels."""
        return [1 - np.einsum("ij->i", self._field), *self._field.T]

    def segments(self, names: Array) -> Array:
        """The labels with each open pixel decided, and with `names` for the classes. A tie goes to the first."""
        best, *others = self._columns()
        choice = np.zeros(len(best), np.min_scalar_type(len(names)))
        for code, column in enumerate(others, start=1):
            choice[column > best] = code
            np.maximum(best, column, out=best)
        names = names.astype(self._labels.dtype)
        segments = self._labels.copy()
        seeds = segments > 0
        segments[seeds] = names[np.searchsorted(self.classes, segments[seeds])]
        segments.ravel()[self.open] = names.take(choice)
        return segments

    def probabilities(self) -> Floats:
        result = np.empty((len(self.classes), *self._labels.shape))
        for image, label, column in zip(result, self.classes, self._columns()):
            image[...] = self._labels == label
            image.ravel()[self.open] = column.clip(0, 1)
        return result
