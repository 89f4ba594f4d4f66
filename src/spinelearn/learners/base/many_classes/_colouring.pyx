"""Colour classes so that those of one colour lie far apart, and find the nearest class of each colour everywhere.

Contract: the graph of cells is symmetric, and `lengths[e]` is the positive length of the step from `indices[e]` to the
entry's row. Nothing is checked here.

Invariant: `distance[j, x]` is the length of the shortest path from cell x to a class that has taken colour j, if that
is within the horizon, and `owners[j, x]` is that class. So a new class searches only as far as it is the nearest.

Source: greedy colouring, with the pruned search of Dijkstra's method that updates a graph's Voronoi diagram (Erwig
2000).
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, exp
from libcpp.pair cimport pair
from libcpp.queue cimport priority_queue

from spinelearn._utils._common cimport Offsets, i32, i64, offsets, tick, tick_row


@cython.final
cdef class Palette:
    """A fixed number of colours, which classes take one after another. `steps` counts the entries searched."""

    cdef object row_starts  # keeps `indptr` alive
    cdef Offsets indptr
    cdef const i32[::1] indices
    cdef const float[::1] lengths
    cdef const double[::1] sizes
    cdef float[:, ::1] distance
    cdef i32[:, ::1] owner
    cdef i64[::1] uses
    cdef readonly object owners
    cdef readonly double overlap
    cdef readonly i64 steps

    def __init__(self, row_starts, indices, lengths, sizes, int n_colours, float horizon):
        self.row_starts = row_starts
        self.indptr = offsets(row_starts)
        self.indices = indices
        self.lengths = lengths
        self.sizes = sizes
        self.distance = np.full((n_colours, len(sizes)), horizon, np.float32)
        self.owner = self.owners = np.full((n_colours, len(sizes)), -1, np.int32)
        self.uses = np.zeros(n_colours, np.int64)

    def take(self, i32 code, const i32[::1] cells):
        """Give the class of these cells the colour that overlaps them least, and of such colours the least used."""
        cdef int colour, best = 0
        cdef double overlap, least = INFINITY
        with nogil:
            for colour in range(self.uses.shape[0]):
                overlap = self.overlap_with(colour, cells)
                if overlap < least or (overlap == least and self.uses[colour] < self.uses[best]):
                    least = overlap
                    best = colour
            self.overlap += least
            self.uses[best] += 1
            self.claim(best, code, cells)
        return best

    cdef double overlap_with(self, int colour, const i32[::1] cells) noexcept nogil:
        """Σ size exp(-distance) over `cells`."""
        cdef double total = 0
        cdef i64 i
        for i in range(cells.shape[0]):
            if self.owner[colour, cells[i]] >= 0:
                total += self.sizes[cells[i]] * exp(-self.distance[colour, cells[i]])
        return total

    cdef int claim(self, int colour, i32 code, const i32[::1] cells) except -1 nogil:
        """Make the class own the colour wherever it is nearer than the owner so far."""
        cdef priority_queue[pair[float, i32]] waiting  # by minus the distance
        cdef float* distance = &self.distance[colour, 0]
        cdef float reached, further
        cdef i64 i, e
        cdef i32 cell
        for i in range(cells.shape[0]):
            distance[cells[i]] = 0
            waiting.push(pair[float, i32](0, cells[i]))
        while not waiting.empty():
            reached = -waiting.top().first
            cell = waiting.top().second
            waiting.pop()
            if reached > distance[cell]:  # a shorter path has come since
                continue
            self.owner[colour, cell] = code
            for e in range(self.indptr[cell], self.indptr[cell + 1]):
                self.steps += 1
                tick(self.steps)
                further = reached + self.lengths[e]
                if further < distance[self.indices[e]]:
                    distance[self.indices[e]] = further
                    waiting.push(pair[float, i32](-further, self.indices[e]))
        return 0


def move_to_senders(row_starts, const i32[::1] indices, const double[::1] weights, const double[:, ::1] scores,
                    const i32[::1] leading, const i32[:, ::1] owners, const i32[::1] rows, i32[::1] cell):
    """Move each of `rows` to a neighbour's cell, if its `leading` column then stands for a class that sends it more.

    A neighbour sends its weight times its score in that column, on behalf of its own cell's owner. Returns how many
    rows have moved.
    """
    cdef Offsets indptr = offsets(row_starts)
    cdef double[::1] sent = np.zeros(np.max(owners) + 1)
    cdef i64 i, e, moved = 0
    cdef i32 v, j, best
    cdef double weight
    with nogil:
        for i in range(rows.shape[0]):
            v = rows[i]
            tick_row(i, indptr[v + 1] - indptr[v])
            j = leading[v]
            best = cell[v]
            if owners[best, j] < 0:  # the column is in no cell of this component
                continue
            for e in range(indptr[v], indptr[v + 1]):
                weight = 1 if weights is None else weights[e]
                sent[owners[cell[indices[e]], j]] += weight * max(scores[indices[e], j], 0)
            for e in range(indptr[v], indptr[v + 1]):
                if sent[owners[cell[indices[e]], j]] > sent[owners[best, j]]:
                    best = cell[indices[e]]
            for e in range(indptr[v], indptr[v + 1]):
                sent[owners[cell[indices[e]], j]] = 0
            moved += best != cell[v]
            cell[v] = best
    return moved
