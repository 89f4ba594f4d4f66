"""A symmetric, diagonally dominant M-matrix (SDDM), kept as a graph and each vertex's conductance to ground."""

import math
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Offsets, Rows
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.core import Graph, row_cuts, row_sums
from spinelearn.solvers.laplacian import _sddm

ENTRIES_PER_THREAD = 40_000
STRETCH = 2048  # rows that are sorted by degree together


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

    def threads(self, available: int) -> int:
        """How many threads a pass over the entries can keep busy."""
        return max(1, min(available, (len(self.indices) + 4 * self.n) // ENTRIES_PER_THREAD))

    def cuts(self, parts: int) -> Array:
        """Bounds of `parts` ranges of rows with about equally many entries."""
        return row_cuts(self.indptr, parts)

    def grouped_by_degree(self) -> Rows:
        """The rows, with each stretch sorted by length: loops over them then end predictably."""
        stretches = math.ceil(self.n / STRETCH)
        lengths = np.full((stretches, STRETCH), 255, np.uint8)  # the padding sorts last
        lengths.ravel()[: self.n] = np.minimum(np.diff(self.indptr), 254)
        within = np.argsort(lengths, axis=1, kind="stable")
        order = within + STRETCH * np.arange(stretches)[:, None]
        return order.ravel()[: self.n].astype(np.int32)

    def ranks(self, rows: Rows) -> Rows:
        """Each vertex's position in `rows`, or -1."""
        rank = np.full(self.n, -1, np.int32)
        rank[rows] = np.arange(len(rows), dtype=np.int32)
        return rank

    def restricted(self, rows: Rows, threads: int = 1, rank: Rows | None = None) -> "SDDM":
        """The principal submatrix on `rows`, in that order: every other vertex is grounded."""
        rank = self.ranks(rows) if rank is None else rank
        indptr = np.zeros(len(rows) + 1, self.indptr.dtype)
        if len(rows) == self.n:
            degrees = self.indptr[1:] - self.indptr[:-1]
        else:
            degrees = _sddm.kept_degrees(self.indptr, self.indices, rank)
        degrees.take(rows).cumsum(out=indptr[1:])
        weights = None if self.weights is None else np.empty(indptr[-1])
        part = SDDM(indptr, np.empty(indptr[-1], np.int32), weights, self.excess.take(rows))
        cuts = part.cuts(part.threads(threads))

        def copy_range(i: int) -> None:
            _sddm.restrict(self.indptr, self.indices, self.weights, rows, rank, *part, cuts[i], cuts[i + 1])

        parallel_map(copy_range, range(len(cuts) - 1), threads)
        return part

    def inflow(self, rank: Rows, size: int, sources: Rows, values: Floats) -> Floats:
        """The right-hand side that holding `sources` at `values` gives the `size` vertices that have a `rank`."""
        return _sddm.inflow(self.indptr, self.indices, self.weights, rank, size, sources, values)
