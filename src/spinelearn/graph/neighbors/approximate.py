"""Approximate neighbours, with an effort that is set by the recall on a random sample.

A point is compared with its own cell, which gives a first radius, and then with the cells that are not too remote.
How remote is the least that lets the sample find its true neighbours. Every step gives the same result in any order,
so the seed fixes the answer for any number of threads.
"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.neighbors import _dense, exact
from spinelearn.graph.neighbors._nearest import Shortlists
from spinelearn.graph.neighbors.cells import Cells, Reach
from spinelearn.graph.neighbors.sketch import BLOCK, Sketch, in_blocks
from spinelearn.graph.neighbors.vectors import SPARE, Neighbors, Vectors

NARROW_DIMENSIONS = range(64, 2**16)  # in which 8-bit codes are tried: in fewer they save little, in more they overflow
SAMPLE_POINTS = 300  # at least
SAMPLE_MISSES = 40  # that the sample is large enough to show, at the recall that is asked for
MOST_COMPARED = 0.4  # the share of all points in one's visits, from which it is faster to compare all pairs once
MOST_VISITS = 2**25  # pairs of a point and a cell that are held at once


class _Sample(NamedTuple):
    """Random points, compared with all."""

    rows: Array
    neighbors: Array  # of each, without itself
    is_resolved: bool  # whether the sketch is fine enough for them all


class _Queries(NamedTuple):
    """Queries that have been compared with their own cells."""

    sketch: Sketch
    homes: Array
    by_home: list[Array]
    lists: Shortlists
    radii: Array  # the distance to each one's k-th nearest in its own cell


class ApproximateSearch:
    """An index of `points`. Its sketch has 8 bits if those resolve a sample's `k` nearest, and otherwise 16."""

    def __init__(self, points: Vectors, k: int, recall: float, seed: int, threads: int) -> None:
        self._points = points
        self._recall = recall
        self._threads = threads
        self._frame = points.frame()
        rng = np.random.default_rng(seed)
        self._shuffled = rng.choice(points.n, max(points.n // 8, min(points.n, SAMPLE_POINTS)), replace=False)
        self._samples: dict[int, _Sample] = {}  # by k
        self._reaches: dict[int, Reach] = {}  # of new queries, by k

        self.sketch = Sketch.of(points, self._frame, points.width in NARROW_DIMENSIONS, threads)
        if self.sketch.narrow and not self._sample(k).is_resolved:
            del self.sketch
            self._samples.clear()
            self.sketch = Sketch.of(points, self._frame, False, threads)
        self._cells = Cells(self.sketch, rng, threads)
        self._homes = self._cells.homes(self.sketch)
        self._members = self._cells.grouped(np.arange(points.n, dtype=np.int32), self._homes)

    def own(self, k: int) -> Neighbors:
        """Each point's `k` nearest, itself among them. Two points meet if either visits the other's cell."""
        queries = self._at_home(self.sketch, self._homes, k)
        sample = self._sample(k)
        parts = in_blocks(len(sample.rows), 48)

        def needed(visitors: Array, cells: Array) -> Floats:
            return self._cells.reach_needed(
                self.sketch, visitors, self._homes[visitors], queries.radii[visitors], cells
            )

        def needed_to_meet(part: Array) -> Floats:
            rows = sample.rows[part, None]
            outward = needed(rows, self._homes[sample.neighbors[part]])
            inward = needed(sample.neighbors[part], self._homes[rows])
            return np.where(outward[0] <= inward[0], outward, inward)

        def cells_visited(part: Array) -> Array:
            remoteness, cells = needed(sample.rows[part, None], np.arange(self._cells.count))
            return (remoteness <= reach.remoteness) & (cells <= reach.cells)

        reach = self._least_reach(*np.concatenate(parallel_map(needed_to_meet, parts, self._threads), axis=1))
        visited = np.concatenate(parallel_map(cells_visited, parts, self._threads))
        if visited.mean(axis=0)[self._homes].mean() < MOST_COMPARED:
            self._visit(queries, reach, mutual=True)
        else:
            self._compare_all(queries.lists)
        return self._finished(self._points, queries, k)

    def of(self, vectors: Vectors, k: int) -> Neighbors:
        """The `k` points that are nearest to each query, which do not depend on the other queries."""
        if k not in self._reaches:
            self._reaches[k] = self._reach_of_new_queries(k)
        sketch = Sketch.of(vectors, self._frame, self.sketch.narrow, self._threads)
        queries = self._at_home(sketch, self._cells.homes(sketch), k)
        self._visit(queries, self._reaches[k], mutual=False)
        return self._finished(vectors, queries, k)

    # The effort, from a sample

    def _sample(self, k: int) -> _Sample:
        if k not in self._samples:
            showing = SAMPLE_MISSES / (max(k - 1, 1) * (1 - self._recall))
            rows = self._shuffled[: int(max(SAMPLE_POINTS, showing) + self._points.n**0.5 / 2)]
            sketch = self.sketch.take(rows)
            lists = sketch.nearest(self.sketch, k + SPARE, self._threads)
            _, lost = sketch.candidates(lists, k, self._threads)
            self._samples[k] = _Sample(rows, lists.indices[:, 1:k].copy(), not lost.any())
        return self._samples[k]

    def _least_reach(self, remoteness: Floats, cells: Floats) -> Reach:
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
            return Reach(1.0, self._cells.count)
        return Reach(limits[place], int(cells[remoteness <= limits[place]].max()))

    def _reach_of_new_queries(self, k: int) -> Reach:
        """No point visits a new query, so it must reach further itself."""
        rows, neighbors, _ = self._sample(k + 1)
        homes = self._homes[rows]
        radii = self._at_home(self.sketch.take(rows), homes, k + 1).radii
        columns = rows[:, None], homes[:, None], radii[:, None]
        return self._least_reach(*self._cells.reach_needed(self.sketch, *columns, self._homes[neighbors]))

    # The comparisons

    def _at_home(self, sketch: Sketch, homes: Array, k: int) -> _Queries:
        is_own = sketch is self.sketch
        by_home = self._members if is_own else self._cells.grouped(np.arange(sketch.n, dtype=np.int32), homes)
        lists = Shortlists(sketch.n, k + SPARE, self._threads)
        self._compare(lists, sketch, [by_home], mutual=False)
        radii = np.sqrt(np.maximum(lists.squared_distances[:, k - 1], 1e-30))
        return _Queries(sketch, homes, by_home, lists, radii)

    def _visit(self, queries: _Queries, reach: Reach, mutual: bool) -> None:
        def visits_of(rows: Array) -> Array:
            return self._cells.visits(queries.sketch, rows, queries.homes[rows[0]], queries.radii[rows], reach)

        def by_cell(some: list[Array]) -> list[Array]:
            return self._cells.grouped(*np.concatenate(some, axis=1))

        groups = list(_in_parts(queries.by_home))
        at_once = 64 * self._threads
        visits: list[Array] = []
        for first in range(0, len(groups), at_once):
            visits += parallel_map(visits_of, groups[first : first + at_once], self._threads)
            if first + at_once >= len(groups) or sum(pairs.shape[1] for pairs in visits) > MOST_VISITS:
                shares = [visits[i :: self._threads] for i in range(min(self._threads, len(visits)))]
                visitors = parallel_map(by_cell, shares, self._threads)
                del shares
                visits.clear()
                self._compare(queries.lists, queries.sketch, visitors, mutual)

    def _compare(self, lists: Shortlists, queries: Sketch, visitors: list[list[Array]], mutual: bool) -> None:
        """Compare the members of each cell with its visitors in each of several lists."""

        def compare(cell: int) -> None:
            rows = np.concatenate([by_cell[cell] for by_cell in visitors])
            _dense.compare(lists, queries, rows, self.sketch, self._members[cell], mutual)

        visited = {cell for by_cell in visitors for cell, rows in enumerate(by_cell) if len(rows)}
        parallel_map(compare, sorted(visited), self._threads)

    def _compare_all(self, lists: Shortlists) -> None:
        """Compare each block of points with those up to its end."""
        rows = np.arange(self._points.n, dtype=np.int32)

        def compare(block: Array) -> None:
            _dense.compare(lists, self.sketch, rows[: block[-1] + 1], self.sketch, block, True)

        parallel_map(compare, in_blocks(len(rows), BLOCK // 2)[::-1], self._threads)

    def _finished(self, vectors: Vectors, queries: _Queries, k: int) -> Neighbors:
        """Exact distances choose among the candidates. A query for which the sketch is too coarse is redone."""
        chosen, lost = queries.sketch.candidates(queries.lists, k, self._threads)
        found = vectors.nearest_among(self._points, chosen, k, self._threads, np.concatenate(queries.by_home))
        lost_rows = np.flatnonzero(lost)
        parts = list(_in_parts(self._cells.grouped(lost_rows, queries.homes[lost_rows])))
        teams = self._threads if len(parts) > self._threads else 1

        def redo(rows: Array) -> None:
            cells = self._cells.touching(queries.sketch.take(rows), found.distances[rows, -1] * self._frame.scale)
            near = np.sort(np.concatenate([self._members[cell] for cell in cells]))
            if len(near) > self._points.n / 2:  # too many to copy
                distances, indices = exact.of(vectors.take(rows), self._points, k, self._threads // teams)
            else:
                distances, places = exact.of(vectors.take(rows), self._points.take(near), k, self._threads // teams)
                indices = near[places]
            found.distances[rows] = distances
            found.indices[rows] = indices

        parallel_map(redo, parts, teams)
        return found


def _in_parts(groups: list[Array]) -> Iterator[Array]:
    """The groups that are not empty, cut to at most BLOCK rows."""
    return (rows[first : first + BLOCK] for rows in groups for first in range(0, len(rows), BLOCK))
