"""Points as 16-bit integers, whose dot products are exact, and several times faster than those of floats."""

from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.neighbors import _dense
from spinelearn.graph.neighbors._nearest import Shortlists
from spinelearn.graph.neighbors.points import stretches
from spinelearn.graph.neighbors.vectors import Frame, Vectors

BLOCK = 2048  # queries or points in one job


class Sketch(NamedTuple):
    """Point i is about `steps[i] * codes[i]`, whose squared norm is `norms[i]`. A step is 2⁻¹⁵ to 2⁻¹⁴ of a length."""

    codes: Array
    steps: Array
    norms: Array

    @classmethod
    def of(cls, points: Vectors, frame: Frame, threads: int) -> "Sketch":
        codes = np.zeros((points.n, points.width + points.width % 2), np.int16)
        steps = np.empty(points.n, np.float32)
        norms = np.empty(points.n, np.float32)
        kernel = points.kernel()

        def fill(rows: slice) -> None:
            kernel.quantise(rows.start, *frame, codes[rows], steps[rows], norms[rows])

        parallel_map(fill, stretches(points.n, points.width + 30), threads)
        return cls(codes, steps, norms)

    @property
    def n(self) -> int:
        return len(self.codes)

    def take(self, rows: Array) -> "Sketch":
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
        step = length / 2**14
        error = 3e-7 * length**2 + 3 * distances * step + self.codes.shape[1] / 6 * step**2 + 1e-30
        return np.where(self.steps < _dense.SHRUNK_STEP, error, np.inf)

    def nearest(self, points: "Sketch", k: int, threads: int) -> Shortlists:
        """The `k` nearest of all `points` to each of these."""
        lists = Shortlists(self.n, k)
        jobs = [(queries, others) for others in in_blocks(points.n, 8 * BLOCK) for queries in in_blocks(self.n, BLOCK)]
        parallel_map(lambda job: _dense.compare(lists, self, job[0], points, job[1]), jobs, threads)
        return lists


def in_blocks(count: int, most: int) -> list[Array]:
    """range(`count`) in an even number of equal parts."""
    return np.array_split(np.arange(count, dtype=np.int32), min(count, 2 * -(-count // (2 * most))))
