"""The online game in compiled code: the base of all learning kernels, and the way to one trial from Python.

Contract: a kernel sees rows and codes that its learner has checked, and answers -1 where it has no prediction.
Invariant: `predict` and `observe` neither release the GIL nor run Python code. So while no thread holds the learner's
lock, one such step is atomic without it.
Source: the protocol of thesis 4.1, in which each trial is a prediction and then a label.
"""

import numpy as np
import scipy.sparse as sp

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.number cimport PyIndex_Check

from spinelearn._utils._common cimport i32, i64, poll
from spinelearn.learners.base._class_scores cimport ClassScores
from spinelearn.learners.base._revealed cimport RevealedLabels

from spinelearn._utils.arrays import offset_type
from spinelearn.graph._additions import Additions

cdef enum:
    FAR = 24  # trials ahead at which a row's position is fetched
    NEAR = 12  # trials ahead at which the data at that position is fetched

cdef enum Step:  # what a sweep does at each row
    PREDICT
    LEARN
    PREDICT_OR_OBSERVE


@cython.final
cdef class SparseRows:
    """A sparse matrix that is written row by row."""

    def __init__(self, i64 n_rows):
        self.ends = np.zeros(n_rows + 1, np.int64)
        self.columns = np.empty(4 * n_rows + 16, np.int32)  # pages that are never written cost nothing
        self.values = np.empty(self.columns.shape[0])

    cdef int grow(self) except -1 nogil:
        with gil:
            columns = np.empty(2 * self.size, np.int32)
            values = np.empty(2 * self.size)
            columns[:self.size] = self.columns
            values[:self.size] = self.values
            self.columns, self.values = columns, values
        return 0

    cdef matrix(self, i32 n_columns):
        indptr = np.asarray(self.ends, offset_type(self.size))
        arrays = np.asarray(self.values)[:self.size], np.asarray(self.columns)[:self.size], indptr
        return sp.csr_array(arrays, shape=(self.n_rows, n_columns))


cdef class Kernel:
    """A learner on rows and codes. `batch` is the number of trials between two looks for Ctrl-C."""

    def __init__(self, RevealedLabels revealed, i64 batch=4096):
        self.revealed = revealed
        self.batch = max(batch, 1)

    cdef i32 predict(self, i32 row) except -2 nogil:
        raise NotImplementedError

    cdef i32 distribute(self, i32 row, ClassScores* shares) except -2 nogil:
        """`predict`, and share out one vote among the classes, if there is a prediction."""
        cdef i32 code = self.predict(row)
        if code >= 0:
            shares.add(code, 1)
        return code

    cdef int estimate(self, i32 row, double amount, double effort, ClassScores* votes) except -1 nogil:
        """Share out `amount` for an unlabelled row that has a prediction, in at most that share of a trial's time."""
        votes.add(self.predict(row), amount)
        return 0

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        """Take in a label, and record it in `revealed`."""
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
        return sweep(self, rows, None, PREDICT)

    def shares(self, const i32[::1] rows):
        """Codes, and each class's share of the vote as a sparse matrix."""
        codes = np.empty(rows.shape[0], np.int32)
        cdef i32[::1] guess = codes
        cdef SparseRows matrix = SparseRows(rows.shape[0])
        cdef ClassScores shares
        cdef i64 t
        cdef i32 code
        shares.make_room(self.revealed.n_classes)
        with nogil:
            for t in range(rows.shape[0]):
                if t % self.batch == 0:
                    poll()
                if t + FAR < rows.shape[0]:
                    self.look_ahead(rows[t + FAR], rows[t + NEAR])
                shares.clear()
                guess[t] = self.distribute(rows[t], &shares)
                for code in shares.positive:
                    matrix.add(code, shares.of[code])
                matrix.end_row()
        return codes, matrix.matrix(self.revealed.n_classes)

    def learn_rows(self, const i32[::1] rows, const i32[::1] codes):
        sweep(self, rows, codes, LEARN)

    def play(self, const i32[::1] rows, const i32[::1] codes):
        """A trial for each row. The branches of `sweep` would add a fifth to a spine's trial."""
        cdef i64 m = rows.shape[0], start = 0, t
        guesses = np.empty(m, np.int32)
        cdef i32[::1] guess = guesses
        with nogil:
            while start < m:
                for t in range(start, min(start + self.batch, m)):
                    if t + FAR < m:
                        self.look_ahead(rows[t + FAR], rows[t + NEAR])
                    guess[t] = self.trial(rows[t], codes[t])
                start += self.batch
                poll()
        return guesses

    def replay(self, const i32[::1] rows, const i32[::1] codes):
        return sweep(self, rows, codes, PREDICT_OR_OBSERVE)


cdef sweep(Kernel kernel, const i32[::1] rows, const i32[::1] codes, Step step):
    cdef i64 t, m = rows.shape[0], until_poll = kernel.batch
    guesses = np.empty(0 if step == LEARN else m, np.int32)
    cdef i32[::1] guess = guesses
    with nogil:
        for t in range(m):
            if t + FAR < m:
                kernel.look_ahead(rows[t + FAR], rows[t + NEAR])
            if step == LEARN:
                kernel.learn(rows[t], codes[t])
            elif step == PREDICT or codes[t] < 0:
                guess[t] = kernel.predict(rows[t])
            else:
                guess[t] = -1
                kernel.observe(rows[t], codes[t])
            until_poll -= 1
            if until_poll == 0:
                until_poll = kernel.batch
                poll()
    return guesses


@cython.final
cdef class CountingLock:
    """A re-entrant `lock` that tells compiled code whether anybody holds it."""

    cdef object acquire, release
    cdef i64 holders

    def __init__(self, lock):
        self.acquire = lock.acquire
        self.release = lock.release

    def __enter__(self):
        self.acquire()
        self.holders += 1

    def __exit__(self, kind, error, traceback):
        self.holders -= 1
        self.release()


@cython.final
cdef class Shortcut:
    """What `predict_one` and `learn_one` need of a learner, where they reach it without Python."""

    cdef Kernel kernel
    cdef CountingLock lock
    cdef object row_of
    cdef i64 numbered  # the number of vertices whose id is their row
    cdef public bint retired  # once the learner has another

    def __init__(self, Kernel kernel not None, CountingLock lock not None, ids):
        self.kernel = kernel
        self.lock = lock
        self.row_of = ids.row
        self.numbered = ids.numbered if isinstance(ids, Additions) else ids.n if ids.values is None else 0

    cdef inline i32 row(self, vertex) except -1:
        cdef int overflow
        cdef i64 number
        if self.numbered and (type(vertex) is int or PyIndex_Check(vertex)):
            number = PyLong_AsLongLongAndOverflow(vertex, &overflow)
            if 0 <= number < self.numbered:
                return <i32>number
        return self.row_of(vertex)


def predict_one(self, vertex):
    cdef Shortcut shortcut = self._shortcut
    cdef i32 row = shortcut.row(vertex)
    if shortcut.lock.holders or shortcut.retired:
        return self._predict_in_turn(vertex)
    cdef i32 code = shortcut.kernel.predict(row)
    return None if code < 0 else shortcut.kernel.revealed.classes[code]


def learn_one(self, vertex, label):
    cdef Shortcut shortcut = self._shortcut
    cdef i32 row = shortcut.row(vertex)
    code = shortcut.kernel.revealed.code_of.get(label)
    if code is None or shortcut.lock.holders or shortcut.retired:
        self._learn_in_turn(vertex, label)
    else:
        shortcut.kernel.observe(row, code)
