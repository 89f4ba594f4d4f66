"""Exact harmonic labels from local work. A score is the chance that a random walk first meets that class.

Contract: `play` gives the labels that a fresh solve would, and stops at a trial for which a solve would be cheaper.
Whoever records a label elsewhere passes its row to `note_labels`.
Invariant: the query's scores are the mass absorbed so far, plus the scores of the unlabelled vertices weighted by their
mass. So a class has won once its lead exceeds all the mass that is left. With bounds on those scores, the mass at a
vertex counts for its lower bounds at once, and only the share that is its slack is left. A walk that steps to an
unlabelled leaf comes straight back, so leaves are left out, and the labelled ones of a vertex count as one edge for
each class.
Source: the push method of Andersen, Chung and Lang (2006), here with absorption at the labels.
"""

import numpy as np

cimport cython
from libc.math cimport fabs
from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, i32, i64, offsets, poll, tick, u8
from spinelearn.learners.base._revealed cimport RevealedLabels

from spinelearn.graph.core import row_sums

cdef enum:
    TOO_COSTLY = -2
    SAVINGS = 40  # solves' worth of work that one query may spend
    PENALTY = 24  # queries that go without pushing after it has failed
    PLAIN_ROUNDS = 5  # after which over-relaxation pays
    CACHED_ROWS = 16384  # a step to a row that is further away costs about five times as much


cdef struct Budget:  # in entries visited
    double credit
    double income  # with each query
    double limit  # of the credit


cdef struct LeafEdge:  # the total weight from one vertex to its leaves of one class
    i32 code
    i32 next  # of the same vertex, or -1
    double weight


def _share_of_far_steps(matrix):
    """In a sample of the entries."""
    sample = np.arange(0, len(matrix.indices), 1 + len(matrix.indices) // 256, matrix.indptr.dtype)
    spans = np.abs(np.searchsorted(matrix.indptr, sample) - matrix.indices[sample])
    return np.count_nonzero(spans > CACHED_ROWS) / max(len(sample), 1)


@cython.final
cdef class Push:
    """`matrix` may have more vertices than `revealed`; those are never labelled."""

    cdef RevealedLabels revealed
    cdef double tie
    cdef readonly i64 total_work
    cdef public double solve_cost  # of one column, in entries visited
    cdef Budget budget

    # The whole graph; and the same without the entries that lead to leaves.
    cdef object arrays  # which the offsets view
    cdef Offsets full_indptr, indptr
    cdef const i32[::1] full_indices, indices
    cdef const double[::1] weights, core_degrees
    cdef double[::1] degrees  # with labelled leaves
    cdef const u8[::1] is_leaf
    cdef i32[::1] counted_as  # the class under which each leaf has entered `leaf_edges`, or -1
    cdef i32[::1] first_leaf_edge
    cdef vector[LeafEdge] leaf_edges

    # The `ScoreBounds` of the trials in hand, or None.
    cdef const double[:, ::1] lower
    cdef const double[::1] slack

    # The walk in hand.
    cdef double[::1] mass  # by vertex
    cdef double[::1] absorbed, by_leaves  # by class
    cdef u8[::1] met
    cdef i32[::1] fresh, open, sinks  # vertices met since the last round; unlabelled ones; labelled ones
    cdef i64 n_fresh, n_open, n_sinks

    def __init__(self, RevealedLabels revealed, matrix, double tie):
        n = matrix.n
        self.revealed = revealed
        self.tie = tie
        self.solve_cost = (6.0 * len(matrix.indices) + 20.0 * n) / (1 + 4 * _share_of_far_steps(matrix)) + 50000
        self.budget = Budget(self.solve_cost, self.solve_cost, SAVINGS * self.solve_cost)
        self.mass = np.zeros(n)
        self.met = np.zeros(n, np.uint8)
        self.absorbed = np.zeros(0)
        self.fresh, self.open, self.sinks = np.empty((3, n + 1), np.int32)
        self._set_leaves_aside(matrix.indptr, matrix.indices, matrix.weights)
        self.note_labels(revealed.labelled_rows())

    def _set_leaves_aside(self, indptr, indices, weights):
        self.arrays = [indptr]
        self.full_indptr, self.full_indices = offsets(indptr), indices
        is_leaf = np.diff(indptr) == 1
        if is_leaf.any():
            is_leaf[is_leaf] = ~is_leaf[indices[indptr[np.flatnonzero(is_leaf)]]]  # the ends of a lone edge stay
            kept = ~is_leaf[indices]
            indptr = np.append(0, np.cumsum(kept))[indptr].astype(indptr.dtype)
            self.arrays.append(indptr)
            indices = indices[kept]
            weights = None if weights is None else weights[kept]
        self.indptr, self.indices, self.weights = offsets(indptr), indices, weights
        self.is_leaf = is_leaf.view(np.uint8)
        self.core_degrees = row_sums(indptr, weights)
        self.degrees = np.array(self.core_degrees)
        self.counted_as, self.first_leaf_edge = np.full((2, len(is_leaf)), -1, np.int32)

    @property
    def n_labelled(self):
        return sum(self.revealed.count[: self.revealed.n_classes])

    cdef inline i32 label_of(self, i32 v) noexcept nogil:
        return self.revealed.label[v] if v < self.revealed.label.shape[0] else -1

    # Labelled leaves

    cdef int count_leaf(self, i32 leaf) except -1 nogil:
        cdef i64 entry = self.indptr[leaf]
        cdef i32 stem = self.indices[entry], code = self.label_of(leaf)
        cdef i32 at = self.first_leaf_edge[stem]
        cdef double weight = 1 if self.weights is None else self.weights[entry]
        while at >= 0 and self.leaf_edges[at].code != code:
            at = self.leaf_edges[at].next
        if at < 0:
            at = <i32>self.leaf_edges.size()
            self.leaf_edges.push_back(LeafEdge(code, self.first_leaf_edge[stem], 0))
            self.first_leaf_edge[stem] = at
        self.leaf_edges[at].weight += weight
        self.degrees[stem] += weight
        self.counted_as[leaf] = code
        return 0

    cdef int recount_leaves(self, i32 stem) except -1 nogil:
        """After a leaf has changed its label. Subtracting its weight could cancel those of the others."""
        cdef i32 at = self.first_leaf_edge[stem], other
        cdef i64 entry
        while at >= 0:
            self.leaf_edges[at].weight = 0
            at = self.leaf_edges[at].next
        self.degrees[stem] = self.core_degrees[stem]
        for entry in range(self.full_indptr[stem], self.full_indptr[stem + 1]):
            other = self.full_indices[entry]
            if self.is_leaf[other] and self.label_of(other) >= 0:
                self.count_leaf(other)
        return 0

    cdef int note_label(self, i32 row) except -1 nogil:
        if not self.is_leaf[row] or self.counted_as[row] == self.label_of(row):
            return 0
        if self.counted_as[row] < 0:
            return self.count_leaf(row)
        return self.recount_leaves(self.indices[self.indptr[row]])

    def note_labels(self, const i32[::1] rows):
        cdef i64 t
        with nogil:
            for t in range(rows.shape[0]):
                tick(t)
                self.note_label(rows[t])

    # One walk

    cdef inline void push(self, i32 v, double relaxation) noexcept nogil:
        """Move the mass at `v` to its neighbours."""
        cdef double moved = relaxation * self.mass[v], share = moved / self.degrees[v]
        cdef double* mass = &self.mass[0]
        cdef const double* weights = &self.weights[0] if self.weights is not None else NULL
        cdef const i32* indices = &self.indices[0]
        cdef i32* fresh = &self.fresh[0]
        cdef u8* met = &self.met[0]
        cdef i64 e, j, count = self.n_fresh
        cdef i32 at = self.first_leaf_edge[v]
        mass[v] -= moved
        for e in range(self.indptr[v], self.indptr[v + 1]):
            j = indices[e]
            mass[j] += share * weights[e] if weights != NULL else share
            fresh[count] = <i32>j
            count += 1 - met[j]  # keeps j only if it is new, without a branch
            met[j] = 1
        self.n_fresh = count
        while at >= 0:
            self.by_leaves[self.leaf_edges[at].code] += share * self.leaf_edges[at].weight
            at = self.leaf_edges[at].next

    cdef void sort_fresh(self) noexcept nogil:
        """Move each fresh vertex to `sinks` or to `open`."""
        cdef i64 i
        cdef i32 v
        cdef bint labelled
        for i in range(self.n_fresh):
            v = self.fresh[i]
            labelled = self.label_of(v) >= 0
            self.sinks[self.n_sinks] = self.open[self.n_open] = v
            self.n_sinks += labelled
            self.n_open += not labelled
        self.n_fresh = 0

    cdef inline void forget(self, i32 v) noexcept nogil:
        self.mass[v] = 0
        self.met[v] = False

    cdef void start(self, i32 row) noexcept nogil:
        """Clear what the last walk touched, and put all mass on `row`."""
        cdef i64 i
        self.sort_fresh()
        for i in range(self.n_open):
            self.forget(self.open[i])
        for i in range(self.n_sinks):
            self.forget(self.sinks[i])
        self.by_leaves[:] = 0
        self.n_sinks = 0
        self.n_open = 1
        self.open[0] = row
        self.mass[row] = 1
        self.met[row] = True

    cdef double lead(self) noexcept nogil:
        """Bring `absorbed` up to date, and return the top class's lead over the second."""
        cdef double top = 0, second = 0
        cdef i64 i, code
        cdef i32 v
        for i in range(self.absorbed.shape[0]):
            self.absorbed[i] = self.by_leaves[i]
        for i in range(self.n_sinks):
            self.absorbed[self.revealed.label[self.sinks[i]]] += self.mass[self.sinks[i]]
        for i in range(0 if self.lower is None else self.n_open):
            v = self.open[i]
            for code in range(self.absorbed.shape[0]):
                self.absorbed[code] += self.mass[v] * self.lower[v, code]
        for i in range(self.absorbed.shape[0]):
            second = max(second, min(top, self.absorbed[i]))
            top = max(top, self.absorbed[i])
        return top - second

    cdef inline i64 cost(self, i32 v) noexcept nogil:
        return 2 + self.indptr[v + 1] - self.indptr[v]

    cdef inline double undecided(self, i32 v) noexcept nogil:
        """The mass at `v` that may yet go to any class."""
        return fabs(self.mass[v]) if self.slack is None else fabs(self.mass[v]) * self.slack[v]

    cdef i64 push_round(self, double threshold, double relaxation) noexcept nogil:
        """Push each vertex whose undecided mass is at least `threshold` times its cost. Returns the work."""
        cdef i64 i, work = 20 + self.n_open + self.n_sinks + self.absorbed.shape[0]
        cdef i32 v
        for i in range(self.n_open):
            v = self.open[i]
            if self.undecided(v) >= threshold * self.cost(v):
                self.push(v, relaxation)
                work += 6 + self.cost(v)
        self.sort_fresh()
        return work

    cdef i32 walk(self, i32 row, i32 origin, Budget* budget) except -3 nogil:
        """The class of `row`, whose scores are those of `origin`; or TOO_COSTLY."""
        cdef double left, total_cost, threshold = 0
        cdef i64 i, work, rounds = 0
        budget.credit = min(budget.credit + budget.income, budget.limit)
        if budget.credit <= 0:
            return TOO_COSTLY
        self.start(origin)
        while budget.credit > 0:
            work = self.push_round(threshold, 1.5 if rounds > PLAIN_ROUNDS else 1)
            left = total_cost = 0
            for i in range(self.n_open):
                left += self.undecided(self.open[i])
                total_cost += self.cost(self.open[i])
            if self.lead() > left + self.tie or left < self.tie / 100:
                return self.revealed.best(row, &self.absorbed[0], self.tie)
            threshold = 0.99 * left / total_cost  # the mean
            rounds += 1
            budget.credit -= work
            self.total_work += work
            if work > 10000 or rounds % 256 == 0:
                poll()
        budget.credit = -PENALTY * budget.income
        return TOO_COSTLY

    cdef i32 guess(self, i32 row, Budget* budget) except -3 nogil:
        cdef i32 code, found = -1, origin = row
        if self.is_leaf[row] and self.label_of(row) < 0:
            origin = self.indices[self.indptr[row]]
        if self.label_of(origin) >= 0:
            return self.label_of(origin)
        for code in range(self.revealed.n_classes):
            if self.revealed.competes(row, code):
                if found >= 0:
                    return self.walk(row, origin, budget)
                found = code
        return found

    def play(self, const i32[::1] rows, const i32[::1] codes, i32[::1] guesses, i64 first, bounds=None):
        """Play from trial `first` on, up to one that needs a linear solve, whose number it returns.

        Without `codes`, only predict. `bounds` must hold in all these trials, each of which may then cost one solve.
        """
        cdef Budget each = Budget(0, self.solve_cost, self.solve_cost)
        self.lower = bounds.lower if bounds else None
        self.slack = bounds.slack if bounds else None
        return self.play_within(rows, codes, guesses, first, &each if bounds else &self.budget)

    def attempt(self, const i32[::1] rows, const i32[::1] codes, i32[::1] guesses, i64 first, double work):
        """`play` without bounds, for as long as it looks like taking less than `work` in all."""
        cdef Budget budget = Budget(work / 16, work / (rows.shape[0] - first), work)
        self.lower = None
        self.slack = None
        return self.play_within(rows, codes, guesses, first, &budget)

    cdef i64 play_within(
        self, const i32[::1] rows, const i32[::1] codes, i32[::1] guesses, i64 t, Budget* budget
    ) except -1:
        if self.absorbed.shape[0] != self.revealed.n_classes:
            self.absorbed, self.by_leaves = np.zeros((2, self.revealed.n_classes))
        with nogil:
            while t < rows.shape[0]:
                guesses[t] = self.guess(rows[t], budget)
                if guesses[t] == TOO_COSTLY:
                    break
                if codes is not None:
                    self.revealed.version += 1
                    self.revealed.record(rows[t], codes[t])
                    self.note_label(rows[t])
                t += 1
                if t % 64 == 0:
                    poll()
        return t
