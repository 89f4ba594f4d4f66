from spinelearn._utils._common cimport i32, i64
from spinelearn.learners.base._class_scores cimport ClassScores
from spinelearn.learners.base._revealed cimport RevealedLabels


cdef class Kernel:
    cdef RevealedLabels revealed
    cdef i64 batch

    cdef i32 predict(self, i32 row) except -2 nogil
    cdef i32 distribute(self, i32 row, ClassScores* shares) except -2 nogil
    cdef int learn(self, i32 row, i32 code) except -1 nogil
    cdef int observe(self, i32 row, i32 code) except -1 nogil
    cdef i32 trial(self, i32 row, i32 code) except -2 nogil
    cdef void look_ahead(self, i32 far, i32 near) noexcept nogil
