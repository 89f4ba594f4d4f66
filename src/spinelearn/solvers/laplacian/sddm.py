"""A symmetric, diagonally dominant M-matrix (SDDM), kept as a graph and each vertex's conductance to ground."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Offsets, Rows
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.core import Graph, row_cuts, row_sums
from spinelearn.solvers.laplacian import _sddm

ENTRIES_PER_THREAD = 40_000
LEAST_SHARED = 120_000  # entries times columns, below which threads lose more in passing data than they gain
ROW_COST = 4  # of a row in a pass, in entries
LEAST_TASK = 150_000  # entries, below which starting a thread for one pass does not pay

Result = TypeVar("Result")


def row_ranges(indptr: Offsets, threads: int) -> list[tuple[int, int]]:
    """Ranges that cover the rows of a CSR matrix, each a task for one of `threads`."""
    cost = int(indptr[-1]) + ROW_COST * len(indptr)
    parts = min(4 * threads, cost // LEAST_TASK) if threads > 1 else 1
    return list(pairwise(row_cuts(indptr, parts).tolist())) if parts > 1 else [(0, len(indptr) - 1)]


def over_rows(task: Callable[[int, int], Result], indptr: Offsets, threads: int) -> list[Result]:
    """The results of `task(first, last)` on `row_ranges`."""
    return parallel_map(lambda rows: task(*rows), row_ranges(indptr, threads), threads)


class SDDM(NamedTuple):
    """The matrix L + diag(excess), for the Laplacian L of a symmetric graph. Without `weights`, all are 1.

    The excess is kept apart from the diagonal: with no subtraction, weights that are far apart stay accurate.
    """

    indptr: Offsets
    indices: Rows
    weights: Floats | None
    excess: Floats

    @classmethod
    def of(cls, graph: Graph, excess: Floats | None = None) -> "SDDM":
        """The Laplacian of `graph`, in units of its largest weight. So is `excess`."""
        weights = graph.weights if graph.weights is None or graph.unit == 1 else graph.weights / graph.unit
        return cls(graph.indptr, graph.indices, weights, np.zeros(graph.n_vertices) if excess is None else excess)

    @property
    def n(self) -> int:
        return len(self.excess)

    def degrees(self) -> Floats:
        return np.asarray(row_sums(self.indptr, self.weights), np.float64)

    def diagonal(self) -> Floats:
        return self.excess + row_sums(self.indptr, self.weights)

    def threads(self, available: int, columns: int = 1) -> int:
        """How many threads a pass over the entries can keep busy."""
        cost = len(self.indices) + ROW_COST * self.n
        return max(1, min(available, cost // ENTRIES_PER_THREAD)) if cost * columns >= LEAST_SHARED else 1

    def cuts(self, parts: int) -> Array:
        """Bounds of `parts` ranges of rows with about equally many entries."""
        return row_cuts(self.indptr, parts)

    def grouped_by_degree(self, threads: int) -> tuple[Rows, Rows]:
        """The rows, with each stretch sorted by length, and the inverse order. Loops over them then end predictably."""
        order = np.empty(self.n, np.int32)
        rank = np.empty(self.n, np.int32)
        over_rows(partial(_sddm.group_by_degree, self.indptr, order, rank), self.indptr, threads)
        return order, rank

    def ranks(self, rows: Rows) -> Rows:
        """Each vertex's position in `rows`, or -1."""
        rank = np.full(self.n, -1, np.int32)
        rank[rows] = np.arange(len(rows), dtype=np.int32)
        return rank

    def restricted(self, rows: Rows, threads: int = 1, rank: Rows | None = None) -> "SDDM":
        """The principal submatrix on `rows`, in that order: every other vertex is grounded."""
        rank = self.ranks(rows) if rank is None else rank
        degrees = None if len(rows) == self.n else _sddm.kept_degrees(self.indptr, self.indices, rank)
        indptr = _sddm.starts_of(self.indptr, degrees, rows)
        weights = None if self.weights is None else np.empty(indptr[-1])
        part = SDDM(indptr, np.empty(indptr[-1], np.int32), weights, np.empty(len(rows)))
        over_rows(partial(_sddm.restrict, *self, rows, rank, *part), indptr, threads)
        return part

    def inflow(self, rank: Rows, size: int, sources: Rows, values: Floats) -> Floats:
        """The right-hand side that holding `sources` at `values` gives the `size` vertices that have a `rank`."""
        return _sddm.inflow(self.indptr, self.indices, self.weights, rank, size, sources, values)
