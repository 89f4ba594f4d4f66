cimport cython

from spinelearn._utils._common cimport i32, i64
from spinelearn.learners.base._class_scores cimport ClassScores
from spinelearn.learners.base._revealed cimport RevealedLabels


@cython.final
cdef class SparseRows:
    cdef i64 n_rows, size  # so far
    cdef i64[::1] ends
    cdef i32[::1] columns
    cdef double[::1] values

    cdef int grow(self) except -1 nogil
    cdef matrix(self, i32 n_columns)

    cdef inline int add(self, i32 column, double value) except -1 nogil:
        if self.size == self.columns.shape[0]:
            self.grow()
        self.columns[self.size] = column
        self.values[self.size] = value
        self.size += 1
        return 0

    cdef inline void end_row(self) noexcept nogil:
        self.n_rows += 1
        self.ends[self.n_rows] = self.size


cdef class Kernel:
    cdef RevealedLabels revealed
    cdef i64 batch

    cdef i32 predict(self, i32 row) except -2 nogil
    cdef i32 distribute(self, i32 row, ClassScores* shares) except -2 nogil
    cdef int estimate(self, i32 row, double amount, double effort, ClassScores* votes) except -1 nogil
    cdef int learn(self, i32 row, i32 code) except -1 nogil
    cdef int observe(self, i32 row, i32 code) except -1 nogil
    cdef i32 trial(self, i32 row, i32 code) except -2 nogil
    cdef void look_ahead(self, i32 far, i32 near) noexcept nogil
