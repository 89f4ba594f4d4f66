cimport cython
from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, i32, i64


cdef struct Edge:
    i32 low
    i32 high
    double weight


@cython.final
cdef class PairTable:
    cdef i64 first, end  # the positions that it holds
    cdef vector[i64] slots  # at most half full; -1 where free

    cdef void restart(self, i64 first) noexcept
    cdef int catch_up(self, const vector[Edge]& edges, i64 more) except -1
    cdef i64* slot_of(self, const vector[Edge]& edges, Edge edge) noexcept


cdef class Additions:
    cdef readonly object base
    cdef readonly i32 n
    cdef i64 base_size  # its vertices and edges
    cdef readonly i64 size  # the new vertices, and the new or changed edges
    cdef i64 latest_size  # those of them that the latest commit brought
    cdef readonly list new_ids
    cdef vector[Edge] edges
    cdef PairTable all_pairs, latest_pairs
    cdef dict new_rows
    cdef object find_in_base
    cdef readonly i64 numbered  # the first vertices, whose ids are their rows
    cdef Offsets indptr  # of `base`
    cdef const i32[::1] indices
    cdef double total_weight
    cdef bint is_weighted  # whether any call has given weights
    cdef object grown
    cdef i64 earlier_ids, earlier_edges  # how many there were before the latest commit

    cpdef i32 find(self, vertex) except -2
    cdef bint base_has(self, i32 low, i32 high) noexcept
