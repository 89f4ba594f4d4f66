"""The number of triangles on each edge of a graph.

Contract: the graph is symmetric CSR with sorted rows and no loops. The count is exact, so it does not depend on how
vertices are numbered. An edge costs as many steps as the end with fewer neighbours has neighbours.

Invariant: while a vertex is visited, exactly its neighbours are marked.

Source: Chiba and Nishizeki (1985), who show that the steps add up to at most twice the edges times the arboricity.
"""

import numpy as np

from spinelearn._utils._common cimport Offsets, i32, i64, offsets, tick_row, u8


def counting_steps(row_starts, const i32[::1] indices):
    """The steps that `count_triangles` would take, found in linear time."""
    cdef Offsets indptr = offsets(row_starts)
    cdef i64 v, e, degree, total = 0
    with nogil:
        for v in range(indptr.size - 1):
            degree = indptr[v + 1] - indptr[v]
            tick_row(v, degree)
            for e in range(indptr[v], indptr[v + 1]):
                total += min(degree, indptr[indices[e] + 1] - indptr[indices[e]])
    return total // 2


def count_triangles(row_starts, const i32[::1] indices, i32[::1] counts, i32 first, i32 last):
    """Fill both entries of each edge whose end with more neighbours lies in range(first, last)."""
    cdef Offsets indptr = offsets(row_starts)
    cdef u8[::1] marked = np.zeros(indptr.size, np.uint8)
    cdef i32 v, other, f, degree, length, count, before
    cdef i64 e
    cdef const i32* row
    with nogil:
        for v in range(first, last):
            degree = indptr[v + 1] - indptr[v]
            tick_row(v, degree)
            for e in range(indptr[v], indptr[v + 1]):
                marked[indices[e]] = True
            for e in range(indptr[v], indptr[v + 1]):
                other = indices[e]
                length = indptr[other + 1] - indptr[other]
                if length > degree or (length == degree and other < v):
                    continue
                row = &indices[indptr[other]]
                count = 0
                before = 0
                for f in range(length):
                    count += marked[row[f]]
                    before += row[f] < v
                counts[e] = count
                counts[indptr[other] + before] = count
            for e in range(indptr[v], indptr[v + 1]):
                marked[indices[e]] = False
