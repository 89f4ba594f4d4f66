from spinelearn._utils._common cimport i32, i64, u64


cdef extern from "shortlists.hpp" namespace "spinelearn" nogil:
    const u64 EMPTY "spinelearn::Shortlists::EMPTY"

    cdef cppclass Lists "spinelearn::Shortlists":
        Lists(u64* keys, i64 count, i64 length) except +
        float limit(i64 index)
        void offer(i64 index, float distance, i32 point)


cdef class Shortlists:
    cdef Lists* lists
    cdef object keys
