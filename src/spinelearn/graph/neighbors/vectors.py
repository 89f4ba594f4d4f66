"""Points in Euclidean space, kept in the precision in which they came, and their exact distances."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.neighbors._dense import DenseRows
from spinelearn.graph.neighbors._nearest import SparseRows, sort_rows
from spinelearn.graph.neighbors.points import stretches

SPARE = 6  # candidates beyond k that a search in low precision keeps, for exact distances to choose among
FRAME_SAMPLE = 63  # rows from which a frame is taken


class Neighbors(NamedTuple):
    """A row for each query, nearest first. An index of -1 stands for no neighbour."""

    distances: Floats
    indices: Array


class Frame(NamedTuple):
    """Coordinates in which typical points have a length near 1, so dot products neither swamp distances nor overflow.

    A point x becomes (x - origin) * scale. That rounds no small integer, so equal distances among those stay equal.
    """

    origin: Floats
    scale: float


class Vectors:
    """The rows of `stored_points`. Each dense row counts times its factor, so unit rows need no copy."""

    def __init__(self, values: Any, factors: Floats | None = None) -> None:
        self.values = values
        self.n = values.shape[0]
        self.factors = factors
        self.width = values.nnz // self.n + 1 if sp.issparse(values) else values.shape[1]  # numbers in a typical row

    def take(self, rows: Array) -> "Vectors":
        return Vectors(self.values[rows], None if self.factors is None else self.factors[rows])

    def widened(self) -> Any:
        """The points as a float64 matrix."""
        return (
            self.values.astype(np.float64, copy=False) if self.factors is None else self.values * self.factors[:, None]
        )

    def kernel(self) -> Any:
        if sp.issparse(self.values):
            return SparseRows(self.values)
        return DenseRows(self.values, np.ones(self.n) if self.factors is None else self.factors)

    def frame(self) -> Frame:
        """From medians among dense rows, which outliers do not move."""
        sample = self.take(np.linspace(0, self.n - 1, min(self.n, FRAME_SAMPLE)).astype(np.int64)).widened()
        origin = np.sort(sample, axis=0)[len(sample) // 2]
        return Frame(origin, scale_for(np.abs(sample - origin).max(axis=1, initial=0)))

    def distances_to(self, points: "Vectors", chosen: Array, threads: int, order: Array | None = None) -> Floats:
        """From each row to its `chosen` points, by differences; infinite for -1. Rows are visited in `order`."""
        squared = np.full(chosen.shape, np.inf)
        rows = np.arange(self.n) if order is None else order.astype(np.int64)
        own = self.kernel()
        others = own if points is self else points.kernel()
        parts = stretches(self.n, chosen.shape[1] * (self.width + 30))
        parallel_map(lambda part: own.measure(rows[part], others, chosen, squared), parts, threads)
        return np.sqrt(squared, out=squared)

    def nearest_among(
        self, points: "Vectors", chosen: Array, k: int, threads: int, order: Array | None = None
    ) -> Neighbors:
        """The `k` nearest of each row's `chosen` points, by their exact distance and then by index."""
        indices = np.ascontiguousarray(chosen, np.int64)
        distances = self.distances_to(points, indices, threads, order)
        parts = stretches(self.n, 10 * indices.shape[1])
        parallel_map(lambda part: sort_rows(distances[part], indices[part]), parts, threads)
        return Neighbors(distances[:, :k], indices[:, :k])


def scale_for(sizes: Floats) -> float:
    """The power of two that brings the median of the positive `sizes` near 1."""
    positive = np.sort(sizes[sizes > 0])
    return 2.0 ** -int(np.clip(np.frexp(positive[len(positive) // 2])[1], -1000, 1000)) if len(positive) else 1.0


def without_self(found: Neighbors, own: Array, k: int) -> Neighbors:
    """The first `k` of each row that are not its `own` index. A row with fewer ends in index -1."""
    distances, indices = found
    is_self = indices == own[:, None]
    if indices.shape[1] > k and is_self[:, 0].all() and np.count_nonzero(is_self) == len(own):
        return Neighbors(distances[:, 1 : k + 1], indices[:, 1 : k + 1])
    self_last = np.argsort(is_self, axis=1, kind="stable")[:, :k]
    indices = np.where(is_self, -1, indices)
    return Neighbors(np.take_along_axis(distances, self_last, axis=1), np.take_along_axis(indices, self_last, axis=1))
