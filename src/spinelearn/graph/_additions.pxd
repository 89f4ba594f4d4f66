from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, i32, i64, u64


cdef struct Edge:
    i32 low
    i32 high
    double weight


cdef class Additions:
    cdef readonly object base
    cdef readonly i32 n
    cdef readonly list new_ids
    cdef vector[Edge] edges
    cdef unordered_map[u64, i64] position
    cdef dict new_rows
    cdef object find_in_base
    cdef i64 numbered
    cdef Offsets indptr  # of `base`
    cdef const i32[::1] indices
    cdef double total_weight
    cdef object grown
    cdef i64 earlier_ids, earlier_edges  # how many there were before the latest commit

    cpdef i32 find(self, vertex) except -2
    cdef bint base_has(self, i32 low, i32 high) noexcept
