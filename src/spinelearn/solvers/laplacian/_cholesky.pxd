cimport cython

from spinelearn._utils._common cimport Random, i32, i64


@cython.final
cdef class Stage:
    cdef readonly object order, length, scale
    cdef readonly i64 size
    cdef i64 room
    cdef i32* row
    cdef void* value  # double if float64, else float
    cdef bint float64
    cdef Random random

    cdef int reserve(self, i64 more) except -1 nogil
