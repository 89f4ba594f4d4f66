"""Pick each query's nearest points out of blocks of dot products, and multiply and subtract sparse rows.

Contract: every index is in range. Sparse rows are CSR with sorted columns and 64-bit indices.

Invariant: a shortlist holds the nearest of the points offered so far, by float32 squared distance and then by index,
whatever the order of the offers and whichever threads made them.

Source: selection on |x - z|² = |x|² + |z|² - 2 x·z; sparse products by an inverted index.
"""

import sys
from operator import methodcaller

import numpy as np

from cython cimport floating
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32, i64, poll, tick, u64

from spinelearn._utils.parallel import parallel_map

MANY_LISTS = 30_000  # from which threads share the first touch of their memory


cdef class Shortlists:
    """For each of `count` queries, the `length` nearest points so far. An empty place has index -1."""

    def __cinit__(self, i64 count, i64 length, int threads=1):
        self.keys = np.empty((count, length), np.uint64)
        parts = np.array_split(self.keys, threads if count > MANY_LISTS else 1)
        parallel_map(methodcaller("fill", EMPTY), parts, threads)
        cdef u64[:, ::1] keys = self.keys
        with nogil:
            self.lists = new Lists(&keys[0, 0], count, length)

    def __dealloc__(self):
        del self.lists

    @property
    def indices(self):
        return self.keys.view(np.int32)[:, int(sys.byteorder == "big")::2]

    @property
    def squared_distances(self):
        return self.keys.view(np.float32)[:, int(sys.byteorder == "little")::2]


def offer(Shortlists shortlists, const floating[:, ::1] dots, i32 first_query, const floating[::1] query_norms,
          i32 first_point, const floating[::1] point_norms, bint mutual):
    """Offer each point of a block to each query, and if `mutual`, each query to each point. Norms are squared."""
    cdef Lists* lists = shortlists.lists
    cdef i64 i, j, start, stop, width = dots.shape[1]
    cdef vector[float] point_limits = vector[float](width, -1)  # at least those of the points' lists
    cdef float* point_limit = point_limits.data()
    cdef const floating* dot
    cdef const floating* norm = &point_norms[0]
    cdef floating own
    cdef float limit, distance
    cdef int hits
    cdef i32 query
    with nogil:
        poll()
        for j in range(width if mutual else 0):
            point_limit[j] = lists.limit(first_point + j)
        for i in range(dots.shape[0]):
            query = first_query + <i32>i
            dot = &dots[i, 0]
            own = query_norms[i]
            start = 0
            while start < width:
                stop = min(start + 32, width)
                limit = lists.limit(query)
                hits = 0
                for j in range(start, stop):  # has no branch, so it is vectorised; most runs have no hit
                    distance = <float>(own + norm[j] - (dot[j] + dot[j]))
                    hits |= (distance <= limit) | (distance <= point_limit[j])
                for j in range(start, stop if hits else start):
                    distance = <float>(own + norm[j] - (dot[j] + dot[j]))
                    if distance <= limit:
                        lists.offer(query, distance, first_point + <i32>j)
                    if distance <= point_limit[j] and mutual:
                        lists.offer(first_point + j, distance, query)
                        point_limit[j] = lists.limit(first_point + j)
                start = stop


def sort_rows(double[:, ::1] distances, i64[:, ::1] indices):
    """Sort each row of both by distance and then by index. They are nearly sorted, so insertion is fastest."""
    cdef i64 i, j, place, index
    cdef double distance
    with nogil:
        for i in range(distances.shape[0]):
            for j in range(1, distances.shape[1]):
                distance = distances[i, j]
                index = indices[i, j]
                place = j
                while place > 0 and (
                    distance < distances[i, place - 1]
                    or (distance == distances[i, place - 1] and 0 <= index < indices[i, place - 1])
                ):
                    distances[i, place] = distances[i, place - 1]
                    indices[i, place] = indices[i, place - 1]
                    place -= 1
                distances[i, place] = distance
                indices[i, place] = index


cdef class SparseRows:
    """A CSR matrix, or the transpose of a CSC matrix."""

    cdef const i64[::1] starts
    cdef const i64[::1] columns
    cdef const double[::1] values

    def __init__(self, matrix):
        self.starts = np.ascontiguousarray(matrix.indptr, np.int64)
        self.columns = np.ascontiguousarray(matrix.indices, np.int64)
        self.values = np.ascontiguousarray(matrix.data)

    def add_products(self, i64 first, SparseRows other, double[:, ::1] dots):
        """Add to `dots` the product of the rows from `first` on with the matrix `other`."""
        cdef i64 i, e, f, column
        cdef double value
        cdef double* dot
        with nogil:
            for i in range(dots.shape[0]):
                dot = &dots[i, 0]
                for e in range(self.starts[first + i], self.starts[first + i + 1]):
                    tick(e)
                    column = self.columns[e]
                    value = self.values[e]
                    for f in range(other.starts[column], other.starts[column + 1]):
                        dot[other.columns[f]] += value * other.values[f]

    def measure(self, const i64[::1] rows, SparseRows points, const i64[:, ::1] chosen, double[:, ::1] squared):
        """For each i in `rows`, set `squared[i]` to the squared distances from row i to the points `chosen[i]`."""
        cdef i64 place, row, j
        with nogil:
            for place in range(rows.shape[0]):
                poll()
                row = rows[place]
                for j in range(chosen.shape[1]):
                    if chosen[row, j] >= 0:
                        squared[row, j] = self.squared_distance(row, points, chosen[row, j])

    cdef double squared_distance(self, i64 row, SparseRows other, i64 other_row) noexcept nogil:
        cdef i64 e = self.starts[row], stop = self.starts[row + 1]
        cdef i64 f = other.starts[other_row], other_stop = other.starts[other_row + 1]
        cdef double difference, total = 0
        cdef bint in_own, in_other
        while e < stop and f < other_stop:
            in_own = self.columns[e] <= other.columns[f]
            in_other = other.columns[f] <= self.columns[e]
            difference = in_own * self.values[e] - in_other * other.values[f]
            total += difference * difference
            e += in_own
            f += in_other
        for e in range(e, stop):
            total += self.values[e] * self.values[e]
        for f in range(f, other_stop):
            total += other.values[f] * other.values[f]
        return total
