"""Pick each point's nearest others out of blocks of dot products, and measure distances exactly.

Contract: `offer` sees each block of the upper triangle once. A heap is a row of (float32 squared distance, index)
pairs, and starts as (inf, -1). Indices given to `distances` are rows of `points`, or -1.

Invariant: each point's max-heap holds the nearest of the points offered so far, and `farthest` holds its top.

Source: selection by a bounded heap, on |x - z|² = |x|² + |z|² - 2 x·z.
"""

import numpy as np

from libcpp.algorithm cimport pop_heap, push_heap
from libcpp.utility cimport pair

from spinelearn._utils._common cimport i32, i64, poll, tick

ctypedef pair[float, i32] Candidate


cdef inline float admit(Candidate* heap, i64 size, float distance, i32 point) noexcept nogil:
    """Replace the farthest candidate, and return the distance of the one that is farthest now."""
    pop_heap(heap, heap + size)
    heap[size - 1] = Candidate(distance, point)
    push_heap(heap, heap + size)
    return heap[0].first


def offer(const float[:, ::1] dots, i32 first_row, i32 first_column, const float[::1] norms, i32[:, :, ::1] heaps,
          float[::1] farthest):
    """Offer each pair i < j of a block to the heaps of both points. `farthest` holds the top of each heap."""
    cdef i64 size = heaps.shape[1], i, j, start, stop, width = dots.shape[1]
    cdef const float* dot
    cdef const float* norm = &norms[first_column]
    cdef float* column_limit = &farthest[first_column]
    cdef float own, row_limit, distance
    cdef int hits
    cdef i32 row
    with nogil:
        poll()
        for i in range(dots.shape[0]):
            row = first_row + <i32>i
            dot = &dots[i, 0]
            own = norms[row]
            row_limit = farthest[row]
            start = max(0, row + 1 - first_column)
            while start < width:
                stop = min(start + 32, width)
                hits = 0
                for j in range(start, stop):  # has no branch, so it is vectorised; most runs have no hit
                    distance = own + norm[j] - 2 * dot[j]
                    hits |= (distance < row_limit) | (distance < column_limit[j])
                for j in range(start, stop if hits else start):
                    distance = own + norm[j] - 2 * dot[j]
                    if distance < row_limit:
                        row_limit = admit(<Candidate*>&heaps[row, 0, 0], size, distance, first_column + <i32>j)
                    if distance < column_limit[j]:
                        column_limit[j] = admit(<Candidate*>&heaps[first_column + j, 0, 0], size, distance, row)
                start = stop
            farthest[row] = row_limit


def distances(const double[:, ::1] queries, const double[:, ::1] points, const i64[:, ::1] chosen):
    """The distance from each query to each of its `chosen` points, from differences; infinite for -1."""
    result = np.full((chosen.shape[0], chosen.shape[1]), np.inf)
    cdef double[:, ::1] squared = result
    cdef double lane[4]
    cdef const double* a
    cdef const double* b
    cdef i64 i, j, c, x, dimension = points.shape[1]
    with nogil:
        for i in range(chosen.shape[0]):
            for j in range(chosen.shape[1]):
                tick(i * chosen.shape[1] + j)
                if chosen[i, j] < 0:
                    continue
                a = &queries[i, 0]
                b = &points[chosen[i, j], 0]
                lane[0] = 0
                lane[1] = 0
                lane[2] = 0
                lane[3] = 0
                for c in range(dimension // 4):
                    for x in range(4):
                        lane[x] += (a[4 * c + x] - b[4 * c + x]) * (a[4 * c + x] - b[4 * c + x])
                for c in range(dimension - dimension % 4, dimension):
                    lane[0] += (a[c] - b[c]) * (a[c] - b[c])
                squared[i, j] = (lane[0] + lane[1]) + (lane[2] + lane[3])
    return np.sqrt(result)
