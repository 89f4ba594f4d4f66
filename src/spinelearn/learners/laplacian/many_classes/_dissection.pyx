"""Order the vertices of a graph by nested dissection.

Contract: the graph is symmetric, and `rows` are distinct. All other vertices count as removed. Nothing is checked here.

Invariant: a part is a range of `order`, and every edge that leaves it ends in the separator of an ancestor, or at a
removed vertex. A part's own separator is at the end of its range, and leaves no component above 3/4 of its size.

Source: automatic nested dissection (George and Liu 1978), whose separators are levels of a breadth-first search.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libcpp.algorithm cimport copy
from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, i32, i64, offsets, prefetch, tick

cdef enum:
    REMOVED = 0x7FFFFFFF  # above every round
    LEAF = 24  # vertices, up to which a part is its own separator

cdef struct Part:
    i32 first, last
    i32 parent


def dissect(row_starts, indices, rows, double most_cubes):
    """`rows` in the order of elimination, and for each separator its first place there, its last + 1 and its parent.

    Separators are listed depth first, and a root's parent is -1. The result is None as soon as the cubes of their
    sizes add up to more than `most_cubes`.
    """
    cdef Dissection dissection = Dissection(row_starts, indices, rows)
    separators = np.empty((len(rows), 3), np.int32)
    cdef i32[:, ::1] separator = separators
    cdef i32 count = 0, size
    cdef Part part
    with nogil:
        dissection.split(0, dissection.order.shape[0], -1)
        while not dissection.waiting.empty() and most_cubes >= 0:
            part = dissection.waiting.back()
            dissection.waiting.pop_back()
            size = part.last - part.first
            if size > LEAF:
                size = dissection.separate(part)
                dissection.split(part.first, part.last - size, count)
            separator[count, 0] = part.last - size
            separator[count, 1] = part.last
            separator[count, 2] = part.parent
            count += 1
            most_cubes -= <double>size * size * size
    return (np.asarray(dissection.order), separators[:count].copy()) if most_cubes >= 0 else None


@cython.final
cdef class Dissection:
    """The connected parts that wait to be cut. Each ends with a vertex that is far from its first."""

    cdef Offsets indptr
    cdef const i32[::1] indices
    cdef i32[::1] order
    cdef i32[::1] queue
    cdef i32[::1] seen  # the latest round of searches that has met each vertex
    cdef i32 round
    cdef i64 steps
    cdef vector[i32] levels  # where each starts in `queue`, and then where the last ends
    cdef vector[Part] waiting

    def __init__(self, row_starts, indices, rows):
        self.indptr = offsets(row_starts)
        self.indices = indices
        self.order = np.array(rows, np.int32)
        self.queue = np.empty(len(rows) + 1, np.int32)
        seen = np.full(len(row_starts) - 1, REMOVED, np.int32)
        seen[rows] = 0
        self.seen = seen

    cdef i32 search(self, i32 start, i32 head) except -1 nogil:
        """List the component of `start` in `queue` from `head` on, breadth first. Returns where it ends."""
        cdef i32* queue = &self.queue[0]
        cdef i32* seen = &self.seen[0]
        cdef i32 now = self.round, tail = head + 1, level_end = head, v, w
        cdef i64 e
        queue[head] = start
        seen[start] = now
        self.levels.clear()
        while head < tail:
            if head == level_end:
                self.levels.push_back(head)
                level_end = tail
            self.steps += 1
            tick(self.steps)
            prefetch(self.indptr.address(queue[min(head + 12, tail - 1)]))
            prefetch(&self.indices[0] + self.indptr[queue[min(head + 6, tail - 1)]])
            v = queue[head]
            head += 1
            for e in range(self.indptr[v], self.indptr[v + 1]):  # without a branch, which would be hard to predict
                w = self.indices[e]
                queue[tail] = w
                tail += seen[w] < now
                seen[w] = max(seen[w], now)
        self.levels.push_back(tail)
        return tail

    cdef int split(self, i32 first, i32 last, i32 parent) except -1 nogil:
        """Sort a range of `order` by component, and let each wait as a part."""
        cdef i32 i, end, start = 0
        self.round += 1
        for i in range(first, last):
            if self.seen[self.order[i]] < self.round:
                end = self.search(self.order[i], start)
                self.waiting.push_back(Part(first + start, first + end, parent))
                start = end
        if start:
            copy(&self.queue[0], &self.queue[start], &self.order[first])
        return 0

    cdef i32 separate(self, Part part) except -1 nogil:
        """Remove a separator, and move it to the end of the part. Returns its size."""
        cdef i32 i, v, front = part.first, back = part.last
        self.round += 1
        cdef i32 size = self.search(self.order[part.last - 1], 0)
        cdef i32 level = self.narrowest_level(size)
        cdef i32 start = self.levels[level], end = self.levels[level + 1]
        self.round += 1  # marks all beyond the level. Only their neighbours are needed to separate them
        for i in range(end, size):
            self.seen[self.queue[i]] = self.round
        for i in range(size):
            v = self.queue[i]
            if start <= i < end and (end == size or self.has_marked_neighbour(v)):
                self.seen[v] = REMOVED
                back -= 1
                self.order[back] = v
            else:
                self.order[front] = v
                front += 1
        return part.last - back

    cdef i32 narrowest_level(self, i64 size) noexcept nogil:
        """Of the levels near the middle, the smallest beside the number of pairs that it separates."""
        cdef i32 level, best = 0
        cdef double before, after, ratio, least = INFINITY
        for level in range(<i32>self.levels.size() - 1):
            before = self.levels[level]
            after = size - self.levels[level + 1]
            ratio = (size - before - after) / ((before + 1) * (after + 1))
            if 4 * max(before, after) <= 3 * size and ratio < least:
                least = ratio
                best = level
        return best

    cdef bint has_marked_neighbour(self, i32 v) noexcept nogil:
        cdef i64 e
        for e in range(self.indptr[v], self.indptr[v + 1]):
            if self.seen[self.indices[e]] == self.round:
                return True
        return False
