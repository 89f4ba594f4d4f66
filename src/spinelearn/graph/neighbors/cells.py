"""The division of space into the cells of k-means centres, and which cells may hold a point's neighbours."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.neighbors import _dense
from spinelearn.graph.neighbors.sketch import Sketch, in_blocks
from spinelearn.graph.neighbors.vectors import Frame, Vectors

CELLS_PER_ROOT = 1.5  # cells, over the square root of the number of points
TRAINING_POINTS = 24  # for each cell
TRAINING_ROUNDS = 3


class Reach(NamedTuple):
    """A query visits those of the `cells` nearest to its home whose remoteness is at most `remoteness`."""

    remoteness: float
    cells: int


class Cells:
    """A point's home is the cell of its nearest centre.

    The remoteness of another cell is the point's distance to the plane that parts that cell from its home, as a share
    of the radius in which it seeks neighbours. From 1 on, the cell holds none.
    """

    def __init__(self, points: Sketch, rng: np.random.Generator, threads: int) -> None:
        self._threads = threads
        self._centres = _k_means(points, int(CELLS_PER_ROOT * points.n**0.5), rng, threads)
        self.count = self._centres.n
        self._twice_apart = np.empty((self.count, self.count), np.float32)
        self._nearby = np.empty((self.count, self.count), np.int32)  # of each cell, itself first
        self._ranks = np.empty_like(self._nearby)
        parallel_map(self._sort_others, in_blocks(self.count, 32), threads)

    def _sort_others(self, cells: Array) -> None:
        squared = self._centres.table(cells, self._centres)
        self._twice_apart[cells] = 2 * np.sqrt(np.maximum(squared, 1e-30))
        squared[np.arange(len(cells)), cells] = -np.inf
        nearby = self._nearby[cells] = np.argsort(squared, axis=1, kind="stable")
        self._ranks[cells[:, None], nearby] = np.arange(self.count)

    def homes(self, points: Sketch) -> Array:
        return points.nearest(self._centres, 1, self._threads).indices[:, 0].copy()

    def grouped(self, rows: Array, cells: Array) -> list[Array]:
        """For each cell, the `rows` that are paired with it."""
        order = np.argsort(cells.astype(np.min_scalar_type(self.count)), kind="stable")  # a radix sort, in 16 bits
        ends = np.cumsum(np.bincount(cells, minlength=self.count))
        ordered = rows[order]
        return [ordered[start:end] for start, end in pairwise([0, *ends.tolist()])]

    def visits(self, points: Sketch, rows: Array, home: int, radii: Array, reach: Reach) -> Array:
        """The pairs of one of `rows`, which share a `home`, and another cell within its reach, as two rows."""
        cells = self._nearby[home, : reach.cells]
        margins = self._twice_apart[home, cells] * np.float32(reach.remoteness)
        return _dense.within_margins(points.table(rows, self._centres, cells), rows, cells, radii, margins)

    def reach_needed(self, points: Sketch, rows: Array, homes: Array, radii: Array, cells: Array) -> Floats:
        """The two parts of the reach at which each of `rows` visits each of `cells`. The arrays are broadcast."""
        squared = points.table(rows.ravel(), self._centres)
        places = np.arange(rows.size).reshape(rows.shape)
        gaps = squared[places, cells] - squared[places, homes]
        remoteness = np.minimum(gaps / self._twice_apart[homes, cells].astype(np.float64) / radii, 1)
        return np.array([remoteness, self._ranks[homes, cells] + 1])

    def touching(self, queries: Sketch, radii: Floats) -> Array:
        """Every cell that may hold a point within its radius of a query, whatever the sketch's rounding.

        Such a point is at most `to_centre` from the query's centre, and so from its own.
        """
        squared = np.maximum(queries.table(np.arange(queries.n), self._centres), 0)
        least = squared.min(axis=1).astype(np.float64)
        to_centre = np.sqrt(least + queries.rounding(np.sqrt(least))) + radii
        farthest = np.sqrt(to_centre**2 + 2 * queries.rounding(to_centre)) + radii
        return np.flatnonzero((squared <= (farthest**2 + queries.rounding(farthest))[:, None]).any(axis=0))


def _k_means(points: Sketch, count: int, rng: np.random.Generator, threads: int) -> Sketch:
    """The centres after a few of Lloyd's rounds on a sample. A centre that loses all its points is dropped."""
    sample = points.take(rng.choice(points.n, min(points.n, TRAINING_POINTS * count), replace=False))
    centres = sample.take(np.arange(count))
    unmoved = Frame(np.zeros(points.codes.shape[1]), 1.0)
    for _ in range(TRAINING_ROUNDS):
        nearest = sample.nearest(centres, 1, threads).indices[:, 0]
        centres = Sketch.of(Vectors(_means(sample, nearest, threads)), unmoved, points.narrow, threads)
    return centres


def _means(points: Sketch, cells: Array, threads: int) -> Array:
    """The mean of each cell that has points. A few columns at a time are widened."""
    _, cell, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    averaging = sp.csc_array(((points.steps / sizes[cell]).astype(np.float32), cell, np.arange(points.n + 1)))

    def of_columns(first: int) -> Array:
        return averaging @ np.subtract(points.codes[:, first : first + 64], 128 * points.narrow, dtype=np.float32)

    return np.hstack(parallel_map(of_columns, range(0, points.codes.shape[1], 64), threads))
