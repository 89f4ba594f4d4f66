"""Pick each point's nearest others out of blocks of dot products."""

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
          float[::1] worst):
    """Offer each pair i < j of a block to the heaps of both points. `worst` holds the top of each heap."""
    cdef i64 size = heaps.shape[1], i, j, start, stop, width = dots.shape[1]
    cdef const float* dot
    cdef const float* norm = &norms[first_column]
    cdef float* bar = &worst[first_column]
    cdef float own, limit, distance
    cdef int hits
    cdef i32 row
    with nogil:
        poll()
        for i in range(dots.shape[0]):
            row, dot = first_row + <i32>i, &dots[i, 0]
            own, limit, start = norms[row], worst[row], max(0, row + 1 - first_column)
            while start < width:
                stop, hits = min(start + 32, width), 0
                for j in range(start, stop):
                    distance = own + norm[j] - 2 * dot[j]
                    hits |= (distance < limit) | (distance < bar[j])
                for j in range(start, stop if hits else start):
                    distance = own + norm[j] - 2 * dot[j]
                    if distance < limit:
                        limit = admit(<Candidate*>&heaps[row, 0, 0], size, distance, first_column + <i32>j)
                    if distance < bar[j]:
                        bar[j] = admit(<Candidate*>&heaps[first_column + j, 0, 0], size, distance, row)
                start = stop
            worst[row] = limit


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
                a, b, lane[0], lane[1], lane[2], lane[3] = &queries[i, 0], &points[chosen[i, j], 0], 0, 0, 0, 0
                for c in range(dimension // 4):
                    for x in range(4):
                        lane[x] += (a[4 * c + x] - b[4 * c + x]) * (a[4 * c + x] - b[4 * c + x])
                for c in range(dimension - dimension % 4, dimension):
                    lane[0] += (a[c] - b[c]) * (a[c] - b[c])
                squared[i, j] = (lane[0] + lane[1]) + (lane[2] + lane[3])
    return np.sqrt(result)
