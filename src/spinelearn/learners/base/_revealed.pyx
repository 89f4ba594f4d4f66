"""The labels that a learner has seen, as class numbers, and the rule that turns scores into a label."""

import numpy as np

from cython.operator cimport dereference
from libc.math cimport INFINITY

from spinelearn._utils._common cimport i32, i64, tick, u64


cdef inline u64 pack(i32 high, i32 low) noexcept nogil:
    return <u64>high << 32 | <u64>low


cdef class RevealedLabels:
    """`labels` holds each row's latest class or -1, `counts` how often each class stands, `ranks` their sort order.

    With `counts_repeats` every observation stands; otherwise a vertex's latest label replaces the one before.
    """

    def __init__(self, i32 n, bint counts_repeats):
        self.label = self.labels = np.full(n, -1, np.int32)
        self.counts_repeats, self.plain, self.component = counts_repeats, True, None
        self.counts = np.zeros(0, np.int64)
        self.set_ranks(np.zeros(0, np.int32))

    def separate(self, const i32[::1] component):
        """From now on, only the classes revealed in a row's component compete for it. Call before any label."""
        self.component, self.plain = component, False

    def set_ranks(self, ranks):
        """Make room for new classes, which take the next numbers."""
        counts = np.zeros(len(ranks), np.int64)
        counts[:len(self.counts)] = self.counts
        self.count = self.counts = counts
        self.rank = self.ranks = ranks
        self.n_classes = len(ranks)

    cdef int record_fully(self, i32 row, i32 code) except -1 nogil:
        cdef i32 old = self.label[row]
        if old >= 0 and self.counts_repeats:
            self.earlier[pack(row, old)] += 1
        elif old >= 0:
            self.count[old] -= 1
            if not self.plain:
                self.local[pack(self.component[row], old)] -= 1
        if not self.plain:
            self.local[pack(self.component[row], code)] += 1
        self.label[row] = code
        self.count[code] += 1
        return 0

    def record_one(self, i32 row, i32 code):
        self.record(row, code)

    def record_many(self, const i32[::1] rows, const i32[::1] codes):
        cdef i64 t
        with nogil:
            for t in range(rows.shape[0]):
                tick(t)
                self.record(rows[t], codes[t])

    def repeats(self):
        """(row, class, times) of the observations that stand besides each row's latest."""
        found = sorted([(entry.first >> 32, entry.first & 0xFFFFFFFFU, entry.second) for entry in self.earlier])
        return np.array(found, np.int64).reshape(-1, 3)

    def add_repeats(self, const i64[:, ::1] repeats):
        cdef i64 t
        for t in range(repeats.shape[0]):
            self.earlier[pack(repeats[t, 0], repeats[t, 1])] += repeats[t, 2]
            self.count[repeats[t, 1]] += repeats[t, 2]
            if not self.plain:
                self.local[pack(self.component[repeats[t, 0]], repeats[t, 1])] += repeats[t, 2]

    cdef bint competes(self, i32 row, i32 code) noexcept nogil:
        if self.plain:
            return self.count[code] > 0
        found = self.local.find(pack(self.component[row], code))
        return found != self.local.end() and dereference(found).second > 0

    def rivals(self, i32 row):
        """The classes that compete for `row`."""
        return [code for code in range(self.n_classes) if self.competes(row, code)]

    cdef i32 best(self, i32 row, const double* score, double tolerance) noexcept nogil:
        """The preferred class of those that compete for `row` and score within `tolerance` of the top; or -1."""
        cdef i32 code, winner = -1
        cdef double top = -INFINITY
        for code in range(self.n_classes):
            if score[code] > top and self.competes(row, code):
                top = score[code]
        for code in range(self.n_classes):
            if score[code] >= top - tolerance and self.competes(row, code):
                if winner < 0 or self.prefers(code, winner):
                    winner = code
        return winner

    def decide(self, const i32[::1] rows, const double[:, ::1] scores, const double[::1] tolerance):
        """`best` for each of `rows`."""
        codes = np.full(rows.shape[0], -1, np.int32)
        cdef i32[::1] code = codes
        cdef i64 t
        with nogil:
            for t in range(rows.shape[0] if self.n_classes else 0):
                tick(t)
                code[t] = self.best(rows[t], &scores[t, 0], tolerance[t])
        return codes


def least_margin(const double[:, ::1] scores):
    """The least lead of a row's top score over its second, as a share of the largest magnitude. Skips rows of 0."""
    cdef double least = INFINITY, size = 0, top, second, low
    cdef i64 i, c
    with nogil:
        for i in range(scores.shape[0]):
            top, second, low = -INFINITY, -INFINITY, INFINITY
            for c in range(scores.shape[1]):
                second, top, low = max(second, min(top, scores[i, c])), max(top, scores[i, c]), min(low, scores[i, c])
            if top != 0 or low != 0:
                least, size = min(least, top - second), max(size, top, -low)
    return least / size if size else INFINITY
