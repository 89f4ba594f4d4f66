"""Points as small integers, whose dot products are exact, and several times faster than those of floats."""

from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.neighbors import _dense
from spinelearn.graph.neighbors._nearest import Shortlists
from spinelearn.graph.neighbors.points import stretches
from spinelearn.graph.neighbors.vectors import Frame, Vectors

BLOCK = 2048  # queries or points in one job
FINE_ROUNDING = 0.02  # of a squared distance, up to which it only swaps near ties


class Sketch(NamedTuple):
    """Point i is about `steps[i]` times its codes, and the squared norm of that is `norms[i]`.

    Codes are int16, with a step of 2⁻¹⁵ to 2⁻¹⁴ of the point's length. Narrow ones are uint8 with 128 for zero, and a
    step of 2⁻⁷ to 2⁻⁶ of the largest coordinate.
    """

    codes: Array
    steps: Array
    norms: Array

    @classmethod
    def of(cls, points: Vectors, frame: Frame, narrow: bool, threads: int) -> "Sketch":
        if narrow:
            codes: Array = np.empty((points.n, points.width + -points.width % 4), np.uint8)
        else:
            codes = np.empty((points.n, points.width + points.width % 2), np.int16)
        steps = np.empty(points.n, np.float32)
        norms = np.empty(points.n, np.float32)
        kernel = points.kernel()

        def fill(rows: slice) -> None:
            codes[rows] = 128 * narrow
            kernel.quantise(rows.start, *frame, codes[rows], steps[rows], norms[rows])

        parallel_map(fill, stretches(points.n, points.width + 30), threads)
        return cls(codes, steps, norms)

    @property
    def n(self) -> int:
        return len(self.codes)

    @property
    def narrow(self) -> bool:
        return bool(self.codes.dtype == np.uint8)

    def take(self, rows: Array | slice) -> "Sketch":
        return Sketch(self.codes[rows], self.steps[rows], self.norms[rows])

    def table(self, rows: Array, points: "Sketch", others: Array | None = None) -> Array:
        """The squared distances from some `rows` of these to all `points`, or to those `others`."""
        others = np.arange(points.n) if others is None else others
        return _dense.tabulate(
            self, np.ascontiguousarray(rows, np.int32), points, np.ascontiguousarray(others, np.int32)
        )

    def rounding(self, distances: Floats) -> Floats:
        """How far off the squared distance may be from each point to one that is about `distances` away.

        The terms are float32's rounding, and the first and second order of the codes' rounding at several deviations.
        """
        length = np.sqrt(self.norms) + distances
        step = self.steps if self.narrow else length / 2**14
        error = 3e-7 * length**2 + 3 * distances * step + self.codes.shape[1] / 6 * step**2 + 1e-30
        return np.where(self.steps < _dense.SHRUNK_STEP, error, np.inf)

    def candidates(self, lists: Shortlists, k: int, threads: int) -> tuple[Array, Array]:
        """Those of each shortlist that may be among the `k` nearest, with -1 for others, and the mask of lost lists.

        A list is lost if rounding swamps its k-th distance, or is coarse and spans the gap from there to its last.
        """
        chosen = np.empty(lists.indices.shape, np.int64)
        lost = np.empty(self.n, bool)

        def choose(rows: slice) -> None:
            squared = lists.squared_distances[rows]
            kth = squared[:, k - 1].astype(np.float64)
            rounding = self.take(rows).rounding(np.sqrt(kth))
            possible = squared <= (kth + rounding).astype(np.float32)[:, None]
            chosen[rows] = np.where(possible, lists.indices[rows], -1)
            crowded = squared[:, -1] <= kth + rounding / 3
            lost[rows] = (rounding >= kth) | (crowded & (rounding >= FINE_ROUNDING * kth))

        parallel_map(choose, stretches(self.n, 10 * lists.indices.shape[1]), threads)
        return chosen, lost

    def nearest(self, points: "Sketch", k: int, threads: int) -> Shortlists:
        """The `k` nearest of all `points` to each of these."""
        lists = Shortlists(self.n, k, threads)
        jobs = [(queries, others) for others in in_blocks(points.n, 2 * BLOCK) for queries in in_blocks(self.n, BLOCK)]
        parallel_map(lambda job: _dense.compare(lists, self, job[0], points, job[1]), jobs, threads)
        return lists


def in_blocks(count: int, most: int) -> list[Array]:
    """range(`count`) in an even number of equal parts."""
    return np.array_split(np.arange(count, dtype=np.int32), min(count, 2 * -(-count // (2 * most))))
