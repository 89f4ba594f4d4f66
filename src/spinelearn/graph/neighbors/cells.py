"""Approximate neighbours from k-means cells, with an effort that is set by the recall on a random sample.

A point is compared with its own cell, which gives a first radius, and then with the cells whose border with its own
is near, as measured in that radius. How near is the least that lets the sample find its true neighbours. Every step
gives the same result in any order, so the seed fixes the answer for any number of threads.
"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.neighbors import _dense, exact
from spinelearn.graph.neighbors._nearest import Shortlists
from spinelearn.graph.neighbors.sketch import BLOCK, Sketch, in_blocks
from spinelearn.graph.neighbors.vectors import SPARE, Frame, Neighbors, Vectors

CELLS_PER_ROOT = 1.5  # cells, over the square root of the number of points
TRAINING_POINTS = 24  # for each cell
TRAINING_ROUNDS = 3
MOST_COMPARED = 0.4  # the share of all points in one's visits, from which it is faster to compare all pairs once
SAMPLE_MISSES = 40  # that the sample is large enough to show, at the recall that is asked for
SAMPLE_POINTS = 300  # at least
MOST_VISITS = 2**25  # pairs of a point and a cell that are held at once
NARROW_DIMENSIONS = range(64, 2**16)  # in which 8-bit codes are tried: in fewer they save little, in more they overflow


class _Placed(NamedTuple):
    """Queries that have been compared with their own cells."""

    sketch: Sketch
    homes: Array  # the cell of each
    by_home: list[Array]
    lists: Shortlists
    radii: Array  # the distance to each one's k-th nearest in its own cell


class _Reach(NamedTuple):
    """A query visits those of the `cells` nearest to its own whose remoteness is at most `remoteness`."""

    remoteness: float
    cells: int


class Cells:
    """An index of `points`, in which each belongs to the cell of its nearest centre.

    Its sketch has 8 bits if those are fine enough for a sample's `k` nearest, and otherwise 16.
    """

    def __init__(self, points: Vectors, k: int, recall: float, seed: int, threads: int) -> None:
        self._points = points
        self._recall = recall
        self._threads = threads
        self._frame = points.frame()
        rng = np.random.default_rng(seed)
        self._shuffled = rng.choice(points.n, max(points.n // 8, min(points.n, SAMPLE_POINTS)), replace=False)
        self._samples: dict[int, tuple[Array, Array]] = {}  # by the neighbours that are wanted
        self._sketch = Sketch.of(points, self._frame, points.width in NARROW_DIMENSIONS, threads)
        if self._sketch.narrow and self._sample_is_lost(k):
            del self._sketch
            self._samples.clear()
            self._sketch = Sketch.of(points, self._frame, False, threads)
        self._centres = _k_means(self._sketch, int(CELLS_PER_ROOT * points.n**0.5), rng, threads)
        self._homes, self._members = self._homes_of(self._sketch)
        self._reaches: dict[int, _Reach] = {}  # for new queries, by the neighbours that they want

        apart = self._centres.table(np.arange(self._centres.n), self._centres)
        np.fill_diagonal(apart, -np.inf)
        self._nearby = np.argsort(apart, axis=1, kind="stable").astype(np.int32)  # of each cell, itself first
        self._ranks = np.empty_like(self._nearby)
        np.put_along_axis(self._ranks, self._nearby, np.arange(self._centres.n, dtype=np.int32), axis=1)
        self._twice_apart = 2 * np.sqrt(np.maximum(apart, 1e-30))

    def own(self, k: int) -> Neighbors:
        """Each point's `k` nearest, itself among them. Two points meet if either visits the other's cell."""
        placed = self._placed(self._sketch, self._homes, self._members, k)
        sample, truth = self._sample_with_truth(k)
        outward = self._needs(sample[:, None], placed.radii, self._homes[truth])
        inward = self._needs(truth, placed.radii, self._homes[sample][:, None])
        reach = self._least_reach(*np.where(outward[0] <= inward[0], outward, inward))
        if self._share_compared(sample, placed.radii, reach) < MOST_COMPARED:
            self._visit(placed, reach, mutual=True)
        else:
            self._compare_all(placed.lists)
        return self._finished(self._points, placed, k)

    def of(self, queries: Vectors, k: int) -> Neighbors:
        """The `k` points that are nearest to each query, which do not depend on the other queries."""
        if k not in self._reaches:
            self._reaches[k] = self._reach_of_queries(k)
        sketch = Sketch.of(queries, self._frame, self._sketch.narrow, self._threads)
        placed = self._placed(sketch, *self._homes_of(sketch), k)
        self._visit(placed, self._reaches[k], mutual=False)
        return self._finished(queries, placed, k)

    # The search

    def _homes_of(self, sketch: Sketch) -> tuple[Array, list[Array]]:
        """The cell of each row, and the rows of each cell."""
        homes = sketch.nearest(self._centres, 1, self._threads).indices[:, 0].copy()
        return homes, _rows_by_cell(np.arange(sketch.n, dtype=np.int32), homes, self._centres.n)

    def _placed(self, sketch: Sketch, homes: Array, by_home: list[Array], k: int) -> _Placed:
        lists = Shortlists(sketch.n, k + SPARE)
        self._compare(lists, sketch, by_home, mutual=False)
        radii = np.sqrt(np.maximum(lists.squared_distances[:, k - 1], 1e-30))
        return _Placed(sketch, homes, by_home, lists, radii)

    def _visits(self, sketch: Sketch, rows: Array, radii: Array, home: int, reach: _Reach) -> tuple[Array, Array]:
        """The pairs of one of `rows`, which share a `home`, and another cell within its reach."""
        cells = self._nearby[home, : reach.cells]
        squared = sketch.table(rows, self._centres, cells)
        margins = self._twice_apart[home, cells] * np.float32(reach.remoteness)
        row, cell = _dense.within_margins(squared, radii[rows], margins)
        return rows[row], cells[cell]

    def _visit(self, placed: _Placed, reach: _Reach, mutual: bool) -> None:
        for visits in self._batches_of_visits(placed, reach):
            rows, cells = map(np.concatenate, zip(*visits))
            self._compare(placed.lists, placed.sketch, _rows_by_cell(rows, cells, self._centres.n), mutual)

    def _batches_of_visits(self, placed: _Placed, reach: _Reach) -> Iterator[list[tuple[Array, Array]]]:
        def visits_from(home: int) -> tuple[Array, Array]:
            return self._visits(placed.sketch, placed.by_home[home], placed.radii, home, reach)

        homes = [home for home, rows in enumerate(placed.by_home) if len(rows)]
        batch: list[tuple[Array, Array]] = []
        at_once = 64 * self._threads
        for first in range(0, len(homes), at_once):
            batch += parallel_map(visits_from, homes[first : first + at_once], self._threads)
            if first + at_once >= len(homes) or sum(len(rows) for rows, _ in batch) > MOST_VISITS:
                yield batch
                batch = []

    def _compare(self, lists: Shortlists, queries: Sketch, visitors: list[Array], mutual: bool) -> None:
        """Compare the members of each cell with its visitors."""

        def compare(cell: int) -> None:
            _dense.compare(lists, queries, visitors[cell], self._sketch, self._members[cell], mutual)

        parallel_map(compare, [cell for cell, rows in enumerate(visitors) if len(rows)], self._threads)

    def _compare_all(self, lists: Shortlists) -> None:
        """Compare each block of points with those up to its end."""
        rows = np.arange(self._points.n, dtype=np.int32)

        def compare(block: Array) -> None:
            _dense.compare(lists, self._sketch, rows[: block[-1] + 1], self._sketch, block, True)

        parallel_map(compare, in_blocks(len(rows), BLOCK // 2)[::-1], self._threads)

    # The effort, from a sample

    def _sample_with_truth(self, k: int) -> tuple[Array, Array]:
        """Some random points, and for each the others among its `k` nearest of all."""
        if k not in self._samples:
            self._sample_is_lost(k)
        return self._samples[k]

    def _sample_is_lost(self, k: int) -> bool:
        size = max(SAMPLE_POINTS, SAMPLE_MISSES / (max(k - 1, 1) * (1 - self._recall))) + self._points.n**0.5 / 2
        sample = self._shuffled[: int(size)]
        sketch = self._sketch.take(sample)
        lists = sketch.nearest(self._sketch, k + SPARE, self._threads)
        self._samples[k] = sample, lists.indices[:, 1:k].copy()
        return bool(sketch.candidates(lists, k)[1].any())

    def _needs(self, rows: Array, radii: Array, cells: Array) -> Floats:
        """The remoteness and the rank of `cells` from the points `rows`, with which they are broadcast."""
        homes = self._homes[rows]
        table = self._sketch.table(rows.ravel(), self._centres)
        places = np.arange(rows.size).reshape(rows.shape)
        gaps = table[places, cells] - table[places, homes]
        return np.array([_remoteness(gaps, radii[rows], self._twice_apart[homes, cells]), self._ranks[homes, cells]])

    def _least_reach(self, remoteness: Floats, ranks: Floats) -> _Reach:
        """The least at which the sample's recall is three standard errors above that which is asked for.

        The arguments have a row for each point of the sample, and say what it takes to meet each true neighbour.
        """
        binomial_variance = self._recall * (1 - self._recall) / remoteness.shape[1]

        def is_enough(limit: float) -> bool:
            shares = (remoteness <= limit).mean(axis=1)
            error = (max(shares.var(), binomial_variance) / len(shares)) ** 0.5
            return bool(shares.mean() - 3 * error >= self._recall)

        limits = np.unique(remoteness).tolist()
        place = bisect_left(limits, True, key=is_enough)
        if place == len(limits):
            return _Reach(1.0, self._centres.n)
        return _Reach(limits[place], int(ranks[remoteness <= limits[place]].max()) + 1)

    def _reach_of_queries(self, k: int) -> _Reach:
        sample, truth = self._sample_with_truth(k + 1)
        sketch = self._sketch.take(sample)
        radii = np.zeros(self._points.n, np.float32)
        radii[sample] = self._placed(sketch, *self._homes_of(sketch), k + 1).radii
        return self._least_reach(*self._needs(sample[:, None], radii, self._homes[truth]))

    def _share_compared(self, sample: Array, radii: Array, reach: _Reach) -> float:
        """The share of all points that one meets in its visits, on average."""
        remoteness, ranks = self._needs(sample[:, None], radii, np.arange(self._centres.n))
        visited = (remoteness <= reach.remoteness) & (ranks < reach.cells)
        return float(
            (visited * np.bincount(self._homes, minlength=self._centres.n)).sum() / len(sample) / self._points.n
        )

    # Exact distances

    def _finished(self, queries: Vectors, placed: _Placed, k: int) -> Neighbors:
        """Exact distances choose among the candidates. A query for which the sketch is too coarse is redone."""
        chosen, doubtful = placed.sketch.candidates(placed.lists, k)
        found = queries.nearest_among(self._points, chosen, k, self._threads, np.concatenate(placed.by_home))
        for home in np.unique(placed.homes[doubtful]):
            rows = placed.by_home[home][doubtful[placed.by_home[home]]]
            near = self._all_within(placed.sketch.take(rows), found.distances[rows, -1] * self._frame.scale)
            if len(near) > self._points.n / 2:
                found.distances[rows], found.indices[rows] = exact.of(
                    queries.take(rows), self._points, k, self._threads
                )
            else:
                found.distances[rows], among = exact.of(queries.take(rows), self._points.take(near), k, self._threads)
                found.indices[rows] = near[among]
        return found

    def _all_within(self, queries: Sketch, radii: Floats) -> Array:
        """The members of every cell that may hold a point within its radius of a query.

        Such a point is at most `to_centre` from the query's centre, and so from its own.
        """
        squared = np.maximum(queries.table(np.arange(queries.n), self._centres), 0).astype(np.float64)
        least = squared.min(axis=1)
        to_centre = np.sqrt(least + queries.rounding(np.sqrt(least))) + radii
        farthest = np.sqrt(to_centre**2 + 2 * queries.rounding(to_centre)) + radii
        possible = (squared <= (farthest**2 + queries.rounding(farthest))[:, None]).any(axis=0)
        return np.sort(np.concatenate([self._members[cell] for cell in np.flatnonzero(possible)]))


def _remoteness(gaps: Array, radii: Array, twice_apart: Array) -> Array:
    """The distance from a query to the plane that parts its own cell from another, as a share of its radius.

    `gaps` is its squared distance to the other centre less that to its own. Above 1, the cell holds no neighbour.
    """
    with np.errstate(over="ignore"):
        return gaps / twice_apart / radii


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


def _rows_by_cell(rows: Array, cells: Array, count: int) -> list[Array]:
    """For each of `count` cells, the `rows` that are paired with it."""
    order = np.argsort(cells.astype(np.min_scalar_type(count)), kind="stable")  # a radix sort, for small integers
    return np.split(rows[order], np.cumsum(np.bincount(cells, minlength=count))[:-1])
