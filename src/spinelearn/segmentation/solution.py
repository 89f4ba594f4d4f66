"""The probabilities for one set of seeds, and their update when more are drawn."""

import math

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, sums_by
from spinelearn._utils.parallel import parallel_map
from spinelearn.segmentation import _field, _pixels
from spinelearn.segmentation.pinning import PinningEngine
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.sddm import SDDM

ROWS_PER_TASK = 30_000
LEFT_OUT = 10  # times the error. Slight changes swing along a stroke, and so fade within a few pixels of it.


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
        self._error = error
        self._field = self._engine.solve(self._inflow(self._one_hot()), Accuracy(error=error))

    def update(self, labels: Array, error: float) -> bool:
        """Solve for other seeds. Returns False if that takes a new `Solution`, and this one is then of no more use."""
        changed = np.flatnonzero(labels != self._labels)
        values = labels.take(changed)
        rows = self._rank[changed]
        if len(self.open) == 0 or (values <= 0).any() or (rows == _pixels.MASKED).any():
            return False
        self._set_classes(np.unique(labels[labels > 0]))
        relabelled = changed[rows == _pixels.SEED]
        before = self._targets(relabelled)
        self._labels = labels
        self._pinned[rows[rows >= 0]] = True
        pinned = np.flatnonzero(self._pinned)
        targets = self._targets(self.open[pinned])
        changes = np.concatenate([targets - self._field[pinned], self._targets(relabelled) - before])
        directions = self._main_directions(changes, LEFT_OUT * error)
        is_tighter = error < self._error
        self._error = error
        if is_tighter or directions.shape[1] == self._field.shape[1]:
            self._field[pinned] = targets
            return self._engine.solve_pinned(self._pinned, self._inflow(self._one_hot()), self._field, error)
        return self._solve_along(directions, pinned, targets, error)

    def _main_directions(self, changes: Floats, least: float) -> Floats:
        """Orthonormal columns, outside whose span no row of `changes` has more than about `least`."""
        directions = np.linalg.eigh(np.einsum("ij,ik->jk", changes, changes))[1]
        return directions[:, np.abs(self._product(changes, directions)).max(axis=0, initial=0) > least]

    def _solve_along(self, directions: Floats, pinned: Array, targets: Floats, error: float) -> bool:
        """Solve only for these mixtures of the classes. A stroke changes few, however many classes there are.

        By the maximum principle, what is left out is nowhere larger than on the seeds. It stays in the `pinned` rows,
        where the next stroke sees it, and so does not build up.
        """
        before = self._product(self._field, directions)
        after = before.copy()
        after[pinned] = self._product(targets, directions)
        if not self._engine.solve_pinned(self._pinned, self._inflow(self._one_hot() @ directions), after, error):
            return False
        after -= before
        self._add_product(self._field, after, directions.T)
        return True

    def _product(self, a: Floats, b: Floats) -> Floats:
        result = np.zeros((len(a), b.shape[1]))
        self._add_product(result, a, b)
        return result

    def _add_product(self, total: Floats, a: Floats, b: Floats) -> None:
        b = np.ascontiguousarray(b)
        tasks = [slice(start, start + ROWS_PER_TASK) for start in range(0, len(a), ROWS_PER_TASK)]
        parallel_map(lambda rows: _field.add_product(total[rows], a[rows], b), tasks, self._engine.threads)

    def _set_classes(self, classes: Array) -> None:
        """Keep the probabilities of the classes that stay. A new one starts from 0."""
        if not np.array_equal(classes, self.classes):
            known = dict(zip(self.classes.tolist(), self._columns()))
            self._field = np.zeros((len(self.open), len(classes) - 1))
            for column, label in enumerate(classes[1:].tolist()):
                self._field[:, column] = known.get(label, 0)
            self.classes = classes

    def _targets(self, seeds: Array) -> Floats:
        """The probabilities that these pixels are held at."""
        return np.equal.outer(self._labels.take(seeds), self.classes[1:]).astype(np.float64)

    def _one_hot(self) -> Floats:
        """For each class, the probabilities of its seeds."""
        return np.eye(len(self.classes))[:, 1:]

    def _inflow(self, values: Floats) -> Floats:
        """The current into each open pixel, when the seeds of each class are held at its row of `values`."""
        rows, seeds, weights = self._border
        codes = np.searchsorted(self.classes, self._labels.take(seeds))
        return sp.coo_array((weights, (rows, codes)), (len(self.open), len(values))) @ values

    def _columns(self) -> list[Floats]:
        """The probabilities of each class, on the open pixels."""
        return [1 - np.einsum("ij->i", self._field), *self._field.T]

    def segments(self, names: Array) -> Array:
        """The labels with each open pixel decided, and with `names` for the classes. A tie goes to the first."""
        names = names.astype(self._labels.dtype)
        segments = self._labels.copy()
        seeds = segments > 0
        segments[seeds] = names[np.searchsorted(self.classes, segments[seeds])]
        segments.ravel()[self.open] = names.take(_field.likeliest(self._field))
        return segments

    def probabilities(self) -> Floats:
        result = np.zeros((len(self.classes), *self._labels.shape))
        seeds = self._labels > 0
        for image, label, column in zip(result, self.classes, self._columns()):
            image.ravel()[self.open] = column.clip(0, 1)
            image[seeds] = self._labels[seeds] == label
        return result
