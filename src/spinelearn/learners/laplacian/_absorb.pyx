"""Exact harmonic labels from local work. A score is the chance that a random walk first meets that class.

The walk's probability is pushed outwards from the query until the leading class's margin exceeds all that is not yet
absorbed. Pushing is allowed as much work, on average, as a linear solve for each query would take.
"""

import numpy as np

cimport cython
from libc.math cimport fabs

from spinelearn._utils._common cimport i32, i64, poll, u8
from spinelearn.learners.base._revealed cimport RevealedLabels

cdef enum:
    STUCK = -2
    SAVINGS = 40  # solves' worth of work that one query may spend
    PENALTY = 24  # queries that go without pushing after it has failed


@cython.final
cdef class Absorber:
    """`network` may have more vertices than the ledger; those are never labelled."""

    cdef RevealedLabels revealed
    cdef const i32[::1] indptr, indices
    cdef const double[::1] weights, degrees
    cdef double[::1] mass, absorbed
    cdef u8[::1] met
    cdef i32[::1] fresh, open, sinks  # vertices met since the last round; unlabelled ones; labelled ones
    cdef i64 n_fresh, n_open, n_sinks
    cdef double tie, income, credit

    def __init__(self, RevealedLabels revealed, network, double tie):
        self.revealed, self.tie, self.degrees = revealed, tie, network.diagonal()
        self.indptr, self.indices, self.weights = network.indptr, network.indices, network.weights
        self.mass, self.met, self.absorbed = np.zeros(network.n), np.zeros(network.n, np.uint8), np.zeros(0)
        self.fresh, self.open, self.sinks = np.empty((3, network.n + 1), np.int32)
        self.credit = self.income = 6.0 * len(network.indices) + 20.0 * network.n + 50000

    cdef inline void push(self, i32 v, double relaxation) noexcept nogil:
        cdef double moved = relaxation * self.mass[v], share = moved / self.degrees[v]
        cdef double* mass = &self.mass[0]
        cdef const double* weights = &self.weights[0] if self.weights is not None else NULL
        cdef const i32* indices = &self.indices[0]
        cdef i32* fresh = &self.fresh[0]
        cdef u8* met = &self.met[0]
        cdef i64 e, j, count = self.n_fresh
        mass[v] -= moved
        for e in range(self.indptr[v], self.indptr[v + 1]):
            j = indices[e]
            mass[j] += share * weights[e] if weights != NULL else share
            fresh[count] = <i32>j
            count += 1 - met[j]
            met[j] = 1
        self.n_fresh = count

    cdef void sort_fresh(self) noexcept nogil:
        cdef i64 i
        cdef i32 v
        cdef bint labelled
        for i in range(self.n_fresh):
            v = self.fresh[i]
            labelled = v < self.revealed.label.shape[0] and self.revealed.label[v] >= 0
            self.sinks[self.n_sinks] = self.open[self.n_open] = v
            self.n_sinks += labelled
            self.n_open += not labelled
        self.n_fresh = 0

    cdef void start(self, i32 row) noexcept nogil:
        cdef i64 i
        self.sort_fresh()
        for i in range(self.n_open):
            self.mass[self.open[i]], self.met[self.open[i]] = 0, False
        for i in range(self.n_sinks):
            self.mass[self.sinks[i]], self.met[self.sinks[i]] = 0, False
        self.n_open, self.n_sinks, self.open[0], self.mass[row], self.met[row] = 1, 0, row, 1, True

    cdef double lead(self) noexcept nogil:
        cdef double top = 0, second = 0
        cdef i64 i
        self.absorbed[:] = 0
        for i in range(self.n_sinks):
            self.absorbed[self.revealed.label[self.sinks[i]]] += self.mass[self.sinks[i]]
        for i in range(self.absorbed.shape[0]):
            second, top = max(second, min(top, self.absorbed[i])), max(top, self.absorbed[i])
        return top - second

    cdef i32 walk(self, i32 row) except -3 nogil:
        cdef double left = 1, spread = 0, threshold = 0
        cdef i64 i, work, rounds = 0, chosen
        cdef i32 v
        self.credit = min(self.credit + self.income, SAVINGS * self.income)
        if self.credit <= 0:
            return STUCK
        self.start(row)
        while self.credit > 0:
            work, chosen = 20 + self.n_open + self.n_sinks + self.absorbed.shape[0], self.n_open
            for i in range(chosen):
                v = self.open[i]
                if fabs(self.mass[v]) >= threshold * (2 + self.indptr[v + 1] - self.indptr[v]):
                    self.push(v, 1.5 if rounds > 5 else 1)  # over-relaxation pays on long walks
                    work += 8 + self.indptr[v + 1] - self.indptr[v]
            self.sort_fresh()
            left = spread = 0
            for i in range(self.n_open):
                v = self.open[i]
                left += fabs(self.mass[v])
                spread += 2 + self.indptr[v + 1] - self.indptr[v]
            if self.lead() > left + self.tie or left < self.tie / 100:
                return self.revealed.best(row, &self.absorbed[0], self.tie)
            threshold, rounds = 0.99 * left / spread, rounds + 1
            self.credit -= work
            if work > 10000 or rounds % 256 == 0:
                poll()
        self.credit = -PENALTY * self.income
        return STUCK

    cdef i32 guess(self, i32 row) except -3 nogil:
        cdef i32 code, found = -1
        if self.revealed.label[row] >= 0:
            return self.revealed.label[row]
        for code in range(self.revealed.n_classes):
            if self.revealed.competes(row, code):
                if found >= 0:
                    return self.walk(row)
                found = code
        return found

    def play(self, const i32[::1] rows, const i32[::1] codes, i32[::1] guesses, i64 first):
        """Play from trial `first` on, up to one that needs a linear solve, whose number it returns.

        Without `codes`, only predict.
        """
        cdef i64 t = first
        if self.absorbed.shape[0] != self.revealed.n_classes:
            self.absorbed = np.zeros(self.revealed.n_classes)
        with nogil:
            while t < rows.shape[0]:
                guesses[t] = self.guess(rows[t])
                if guesses[t] == STUCK:
                    break
                if codes is not None:
                    self.revealed.record(rows[t], codes[t])
                t += 1
                if t % 64 == 0:
                    poll()
        return t
