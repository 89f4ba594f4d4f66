"""The labels that a learner has been told, and the rule that turns scores into a label.

Contract: rows lie in range(n). A code is a position in `classes`, and -1 stands for none.
Invariant: `count[c]` is the number of observations of class c that stand, and `rank` rises with the sorted order of
the classes. No method can be split by Ctrl-C, but `record_many`, which stops between two labels.
Source: the thesis leaves ties open. `prefers` is this library's rule.
"""

from bisect import bisect_left
from functools import cmp_to_key

import numpy as np

from cython.operator cimport dereference
from libc.math cimport INFINITY

from spinelearn._utils._common cimport i32, i64, tick, u64


cdef inline u64 pair_key(i32 high, i32 low) noexcept nogil:
    return <u64>high << 32 | <u64>low


cdef lengthened(vector, i64 more, filler):
    """`np.pad` takes as long as thirty arrivals."""
    values = np.asarray(vector)
    return np.concatenate([values, np.full(more, filler, values.dtype)])


cdef class RevealedLabels:
    """`labels` holds each row's latest code, and `version` rises with every change that is made from Python.

    With `counts_repeats` every observation stands; otherwise a vertex's latest label replaces the one before.
    """

    def __init__(self, i32 n, bint counts_repeats):
        self.label = self.labels = np.full(n, -1, np.int32)
        self.counts_repeats = counts_repeats
        self.global_classes = True
        self.component = None
        self.classes = []
        self.in_order = []
        self.code_of = {}
        self.count = np.zeros(4, np.int64)
        self.rank = np.zeros(4)

    def separate(self, const i32[::1] component):
        """From now on, only the classes revealed in a row's component compete for it. Call before any label."""
        self.component = component
        self.global_classes = False

    def reserve(self, i64 n):
        """Make room for rows up to `n`, which `labels` does not show, and which belong to no component."""
        cdef i64 room = self.label.shape[0]
        if n > room:
            longer = lengthened(self.label, max(n - room, room), -1)
            self.label = longer
            self.labels = longer[:len(self.labels)]

    # Classes

    @property
    def counts(self):
        """How often each class stands."""
        return np.asarray(self.count)[:self.n_classes]

    def sorted_codes(self):
        """The codes of the classes that some label still has, in the sorted order of the classes."""
        codes = np.asarray(self.rank)[:self.n_classes].argsort()
        return codes[self.counts[codes] > 0]

    def unseen(self, labels):
        """Those of `labels` that have no code, each once. Raises TypeError if they would not sort with the rest."""
        new = [label for label in dict.fromkeys(labels) if label not in self.code_of]
        for label in sorted(new):
            bisect_left(self.in_order, label)
        return new

    def admit(self, list new):
        """Give the next codes to `new`, which `unseen` returned."""
        cdef i64 total = self.n_classes + len(new)
        if total > self.count.shape[0]:
            self.count = lengthened(self.count, total, 0)
            self.rank = lengthened(self.rank, total, 0)
        self.code_of.update(zip(new, range(self.n_classes, total)))
        self.classes.extend(new)
        self.n_classes = total
        self.version += 1
        if len(new) != 1 or not self._rank_between_neighbours(new[0]):
            self.in_order = sorted(self.in_order + new)
            np.asarray(self.rank)[[self.code_of[label] for label in self.in_order]] = np.arange(total)

    def _rank_between_neighbours(self, label):
        """Rank the newest class and leave the others' ranks alone. False if float64 has no room for it."""
        cdef i64 place = bisect_left(self.in_order, label), size = len(self.in_order)
        if size == 0:
            return False
        cdef i32 before = self.code_of[self.in_order[max(place - 1, 0)]]
        cdef i32 after = self.code_of[self.in_order[min(place, size - 1)]]
        cdef double below = self.rank[before], above = self.rank[after]
        if place == 0:
            below -= 2
        elif place == size:
            above += 2
        cdef double middle = (below + above) / 2
        if not below < middle < above:
            return False
        self.rank[self.n_classes - 1] = middle
        self.in_order.insert(place, label)
        return True

    # Observations

    cdef int count_locally(self, i32 row, i32 code, i64 times) except -1 nogil:
        if not self.global_classes and row < self.component.shape[0]:
            self.local[pair_key(self.component[row], code)] += times
        return 0

    cdef int record_fully(self, i32 row, i32 code) except -1 nogil:
        cdef i32 old = self.label[row]
        if old >= 0 and self.counts_repeats:
            self.earlier[pair_key(row, old)] += 1
        elif old >= 0:
            self.count[old] -= 1
            self.count_locally(row, old, -1)
        self.count_locally(row, code, 1)
        self.label[row] = code
        self.count[code] += 1
        return 0

    def record_one(self, i32 row, i32 code):
        self.version += 1
        self.record(row, code)

    def record_many(self, const i32[::1] rows, const i32[::1] codes):
        cdef i64 t
        self.version += 1
        with nogil:
            for t in range(rows.shape[0]):
                tick(t)
                self.record(rows[t], codes[t])

    def labelled_rows(self):
        return np.flatnonzero(np.asarray(self.label) >= 0).astype(np.int32)

    def codes_at(self, rows):
        return np.asarray(self.label)[rows]

    def repeats(self):
        """(row, code, times) of the observations that stand besides each row's latest."""
        found = sorted([(entry.first >> 32, entry.first & 0xFFFFFFFFU, entry.second) for entry in self.earlier])
        return np.array(found, np.int64).reshape(-1, 3)

    def add_repeats(self, const i64[:, ::1] repeats):
        """Take back in what `repeats` gave."""
        cdef i64 t, times
        cdef i32 row, code
        self.version += 1
        for t in range(repeats.shape[0]):
            row, code, times = repeats[t, 0], repeats[t, 1], repeats[t, 2]
            self.earlier[pair_key(row, code)] += times
            self.count[code] += times
            self.count_locally(row, code, times)

    def observations(self, among=None):
        """The rows, codes and multiplicities of all observations that stand, or of those at the rows `among`."""
        rows = self.labelled_rows() if among is None else among[self.labels[among] >= 0]
        repeats = self.repeats()
        if among is not None and len(repeats):
            repeats = repeats[np.isin(repeats[:, 0], rows)]
        return (
            np.concatenate([rows, repeats[:, 0].astype(np.int32)]),
            np.concatenate([self.codes_at(rows), repeats[:, 1].astype(np.int32)]),
            np.concatenate([np.ones(len(rows), np.int64), repeats[:, 2]]),
        )

    # From scores to a label

    cdef bint competes(self, i32 row, i32 code) noexcept nogil:
        if self.global_classes:
            return self.count[code] > 0
        found = self.local.find(pair_key(self.component[row], code))
        return found != self.local.end() and dereference(found).second > 0

    def rivals(self, i32 row):
        """The classes that compete for `row`."""
        return [code for code in range(self.n_classes) if self.competes(row, code)]

    def favourite(self):
        """The class that wins every tie, or 0 while there is none."""
        cdef i32 code, winner = 0
        for code in range(1, self.n_classes):
            if self.prefers(code, winner):
                winner = code
        return winner

    def by_preference(self, codes):
        """The positions in `codes`, from that of the class which wins every tie to that which loses all."""
        order = cmp_to_key(lambda i, j: -1 if self.prefers(codes[i], codes[j]) else 1)
        return np.array(sorted(range(len(codes)), key=order), np.intp)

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
            top = second = -INFINITY
            low = INFINITY
            for c in range(scores.shape[1]):
                second = max(second, min(top, scores[i, c]))
                top = max(top, scores[i, c])
                low = min(low, scores[i, c])
            if top != 0 or low != 0:
                least = min(least, top - second)
                size = max(size, top, -low)
    return least / size if size else INFINITY
