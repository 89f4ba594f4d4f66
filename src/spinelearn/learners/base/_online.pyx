"""The online protocol in compiled code: the base of all learning kernels, and the way in from Python."""

import numpy as np

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.number cimport PyIndex_Check

from spinelearn._utils._common cimport i32, i64, poll
from spinelearn.learners.base._revealed cimport RevealedLabels

cdef enum:
    FAR = 24  # trials ahead at which a row's position is fetched
    NEAR = 12  # trials ahead at which the data at that position is fetched


cdef class Kernel:
    """A learner on rows and class numbers, where -1 stands for no prediction.

    `predict` and `observe` must neither release the GIL nor run Python code: `Front` relies on that for its locking.
    `batch` is the number of trials between two looks for Ctrl-C.
    """

    def __init__(self, RevealedLabels revealed, i64 batch=4096):
        self.revealed, self.batch = revealed, max(batch, 1)

    cdef i32 predict(self, i32 row) except -2 nogil:
        raise NotImplementedError

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        """Take in a label, and record it in the ledger."""
        raise NotImplementedError

    cdef int observe(self, i32 row, i32 code) except -1 nogil:
        """`learn`, for a label that ends a trial."""
        return self.learn(row, code)

    cdef i32 trial(self, i32 row, i32 code) except -2 nogil:
        cdef i32 guess = self.predict(row)
        self.observe(row, code)
        return guess

    cdef void look_ahead(self, i32 far, i32 near) noexcept nogil:
        """Prefetch for two rows that are about to come."""

    def predict_row(self, i32 row):
        return self.predict(row)

    def learn_row(self, i32 row, i32 code):
        self.observe(row, code)

    def predict_rows(self, const i32[::1] rows):
        return self.sweep(rows, None, True)

    def learn_rows(self, const i32[::1] rows, const i32[::1] codes):
        self.sweep(rows, codes, False)

    def play(self, const i32[::1] rows, const i32[::1] codes):
        return self.sweep(rows, codes, True)

    def sweep(self, const i32[::1] rows, const i32[::1] codes, bint guessing):
        cdef i64 t, m = rows.shape[0], left = self.batch
        cdef bint learning = codes is not None
        guesses = np.empty(m if guessing else 0, np.int32)
        cdef i32[::1] guess = guesses
        with nogil:
            for t in range(m):
                if t + FAR < m:
                    self.look_ahead(rows[t + FAR], rows[t + NEAR])
                if guessing and learning:
                    guess[t] = self.trial(rows[t], codes[t])
                elif guessing:
                    guess[t] = self.predict(rows[t])
                else:
                    self.learn(rows[t], codes[t])
                left -= 1
                if left == 0:
                    left = self.batch
                    poll()
        return guesses


cdef class Front:
    """The compiled half of `Learner`: one prediction or one label without a Python frame.

    Other calls hold the learner's lock and count themselves in `_busy`. While that is zero, a kernel's step is
    atomic under the GIL and needs no lock.
    """

    cdef public Kernel _kernel
    cdef public i64 _busy
    cdef public i64 _plain_rows  # the number of vertices if ids are row numbers, else 0
    cdef public object _row_of
    cdef public dict _code_of
    cdef public list _classes, _sorted

    cdef inline i32 row(self, vertex) except -1:
        cdef int overflow
        cdef i64 number
        if self._plain_rows and (type(vertex) is int or PyIndex_Check(vertex)):
            number = PyLong_AsLongLongAndOverflow(vertex, &overflow)
            if 0 <= number < self._plain_rows:
                return <i32>number
        return self._row_of(vertex)

    def _enter_classes(self, RevealedLabels revealed, ranks, list new, list in_order):
        """In one step, which Ctrl-C cannot split."""
        revealed.set_ranks(ranks)
        self._code_of.update(zip(new, range(len(self._classes), len(ranks))))
        self._classes.extend(new)
        self._sorted = in_order

    def predict_one(self, vertex):
        """The predicted label of `vertex`, or None while no label can reach it."""
        cdef i32 row = self.row(vertex), code
        if self._busy or self._kernel is None:
            code = self._predict_locked(row)
        else:
            code = self._kernel.predict(row)
        return None if code < 0 else self._classes[code]

    def learn_one(self, vertex, label):
        """Reveal that `vertex` has `label`."""
        cdef i32 row = self.row(vertex)
        code = self._code_of.get(label)
        if code is None or self._busy or self._kernel is None:
            self._learn_locked(row, label)
        else:
            self._kernel.observe(row, code)
