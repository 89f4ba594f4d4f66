from libcpp.unordered_map cimport unordered_map

from spinelearn._utils._common cimport i32, i64, u64


cdef class RevealedLabels:
    cdef readonly object labels
    cdef readonly list classes
    cdef readonly dict code_of
    cdef readonly i32 n_classes
    cdef public i64 version
    cdef list in_order
    cdef i32[::1] label
    cdef i64[::1] count
    cdef double[::1] rank
    cdef bint counts_repeats, global_classes
    cdef const i32[::1] component
    cdef unordered_map[u64, i64] earlier, local

    cdef int count_locally(self, i32 row, i32 code, i64 times) except -1 nogil
    cdef int record_fully(self, i32 row, i32 code) except -1 nogil
    cdef bint competes(self, i32 row, i32 code) noexcept nogil
    cdef i32 best(self, i32 row, const double* score, double tolerance) noexcept nogil

    cdef inline int record(self, i32 row, i32 code) except -1 nogil:
        if not self.global_classes or self.label[row] >= 0:
            return self.record_fully(row, code)
        self.label[row] = code
        self.count[code] += 1
        return 0

    cdef inline bint prefers(self, i32 a, i32 b) noexcept nogil:
        """The tie rule: the class revealed more often, then the one that sorts first."""
        return (self.count[a] > self.count[b]) | ((self.count[a] == self.count[b]) & (self.rank[a] < self.rank[b]))
