"""The stack of combs (thesis 4.4.3), as a binary tree of 2 x 2 transfer matrices.

Contract: gives the exact posterior of class 0 against class 1, in O(log n) for a query or a label.
Invariant: position i contributes D(i) T: its dongle's two likelihoods, then the step to position i + 1, which flips
the label with probability alpha, or 1/2 at the end of a component. Up to a power of two, a leaf is the product over a
4-comb, and a node the product of its children.
Source: thesis 4.4.3, with matrices in place of the 2-combs of Lemma 4.4.6.
"""

import numpy as np

cimport cython

from spinelearn._utils._common cimport highest_bit, i32, i64, prefetch, tick, u8, u64
from spinelearn.learners.base._online cimport Kernel
from spinelearn.learners.base._revealed cimport RevealedLabels
from spinelearn.learners.spines._labelled_spine cimport LabelledSpine, Neighbours
from spinelearn.learners.spines._messages cimport (
    Matrix,
    Pair,
    chance_of,
    is_close_call,
    likelihoods,
    magnified_mean,
    normalised,
    scale_for,
    shrinking,
    stepped,
    tie_tolerance,
    times,
)

cdef enum:
    TEETH = 4
    TABLE = 64  # dongles with a smaller net count are looked up
    FEW = 16  # below one row in so many, O(log n) for each is less than O(n) for all


cdef inline Pair rightward(Pair p, const Matrix* m) noexcept nogil:
    return Pair(p.yes * m.yes.yes + p.no * m.no.yes, p.yes * m.yes.no + p.no * m.no.no)


cdef inline Pair leftward(const Matrix* m, Pair p) noexcept nogil:
    return Pair(m.yes.yes * p.yes + m.yes.no * p.no, m.no.yes * p.yes + m.no.no * p.no)


cdef inline Pair rescaled(Pair p) noexcept nogil:
    return times(p, scale_for(p.yes + p.no))


cdef inline Pair rescaled_if_small(Pair p) noexcept nogil:
    return p if 1e-60 < p.yes + p.no else rescaled(p)


cdef inline Matrix product(const Matrix* a, const Matrix* b) noexcept nogil:
    return normalised(Matrix(rightward(a.yes, b), rightward(a.no, b)))


@cython.final
cdef class CombKernel(Kernel):
    """For at most two classes. `make_room` must come before the first label."""

    cdef LabelledSpine spine
    cdef double alpha
    cdef double odds  # of a wrong observation
    cdef double flips[2]  # inside a component, and at its end
    cdef Pair table[2 * TABLE]
    cdef i64 n, leaves
    cdef u8[::1] last  # whether a position ends its component
    cdef i64* net  # by position: observations of class 0 minus those of class 1
    cdef Matrix* node  # a heap: the root is 1, and the children of i are 2 i and 2 i + 1
    cdef object nets, nodes  # the arrays that these point into

    def __init__(self, RevealedLabels revealed, LabelledSpine spine, double alpha, double beta):
        Kernel.__init__(self, revealed, 256)
        self.spine = spine
        self.alpha = alpha
        self.odds = beta / (1 - beta)
        self.flips = [alpha, 0.5]
        self.n = spine.position.shape[0]
        self.leaves = 1 << int(max(self.n - 1, 0) // TEETH).bit_length()
        last = np.zeros(TEETH * (self.n // TEETH + 1), np.uint8)
        last[np.asarray(spine.start[1:]) - 1] = True
        self.last = last
        for net in range(-TABLE, TABLE):
            self.table[TABLE + net] = likelihoods(self.odds, net)

    def make_room(self):
        if self.nets is None:
            self.build(np.zeros(self.last.shape[0], np.int64))

    def learn_rows(self, const i32[::1] rows, const i32[::1] codes):
        """Many rows are taken in O(n): all at once, or not at all."""
        cdef i64 t
        if FEW * rows.shape[0] <= self.n:
            return Kernel.learn_rows(self, rows, codes)
        self.count(rows, codes, np.ones(rows.shape[0], np.int64))
        with nogil:
            for t in range(rows.shape[0]):
                self.record(rows[t], codes[t])

    def count(self, const i32[::1] rows, const i32[::1] codes, const i64[::1] repeats):
        """Add observations to the stack alone, in O(n)."""
        nets = self.nets.copy()
        cdef i64[::1] net = nets
        cdef i64 t
        with nogil:
            for t in range(rows.shape[0]):
                tick(t)
                net[self.spine.position[rows[t]]] += repeats[t] if codes[t] == 0 else -repeats[t]
        self.build(nets)

    cdef int build(self, nets) except -1:
        """Replace the stack by that of `nets`."""
        nodes = np.empty(8 * self.leaves + 8)
        cdef i64[::1] net = nets
        cdef double[::1] entries = nodes
        cdef Matrix* node = <Matrix*>&entries[-<size_t>&entries[0] % 64 // 8]  # so that siblings share a cache line
        cdef i64 t
        with nogil:
            for t in range(self.leaves):
                tick(t)
                if TEETH * t < self.n:
                    node[self.leaves + t] = self.comb(&net[0], TEETH * t)
                else:
                    node[self.leaves + t] = Matrix(Pair(0.25, 0.25), Pair(0.25, 0.25))
            for t in range(self.leaves - 1, 0, -1):
                tick(t)
                node[t] = product(&node[2 * t], &node[2 * t + 1])
        self.net, self.nets = &net[0], nets
        self.node, self.nodes = node, nodes
        return 0

    cdef inline int record(self, i32 row, i32 code) except -1 nogil:
        self.revealed.record(row, code)
        self.spine.mark(row, code, self.spine.search(row))
        return 0

    cdef inline Pair dongle(self, i64 net) noexcept nogil:
        return self.table[TABLE + net] if -TABLE < net < TABLE else likelihoods(self.odds, net)

    cdef inline Pair past(self, const i64* net, i64 at, Pair p) noexcept nogil:
        """The message into position `at` + 1 from the left, given the one into `at`."""
        return stepped(times(p, self.dongle(net[at])), self.flips[self.last[at]])

    cdef inline Pair before(self, i64 at, Pair p) noexcept nogil:
        """The likelihood of everything from `at` on, given that of everything from `at` + 1 on."""
        return times(stepped(p, self.flips[self.last[at]]), self.dongle(self.net[at]))

    cdef inline Matrix comb(self, const i64* net, i64 first) noexcept nogil:
        """The leaf whose teeth start at `first`."""
        cdef Matrix m = Matrix(Pair(1, 0), Pair(0, 1))
        cdef i64 at
        for at in range(first, first + TEETH):
            m.yes = self.past(net, at, m.yes)
            m.no = self.past(net, at, m.no)
        return normalised(m)

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        cdef i64 at = self.spine.position[row]
        cdef i64 i = self.leaves + at // TEETH
        cdef Matrix* node = self.node
        self.record(row, code)
        self.net[at] += 1 - 2 * code
        node[i] = self.comb(self.net, at - at % TEETH)
        while i > 1:
            i >>= 1
            node[i] = product(&node[2 * i], &node[2 * i + 1])
        return 0

    cdef inline void messages(self, i64 at, Pair* left, Pair* right) noexcept nogil:
        """What the positions before `at` say of it, and what it and those after it say."""
        cdef i64 leaf = self.leaves + at // TEETH
        cdef i64 first = at - at % TEETH
        cdef i64 height, i
        cdef Pair p = Pair(1, 1), q = Pair(1, 1)

        # The path from the root to the leaf passes a subtree on its left wherever it turns right, and vice versa.
        cdef u64 right_turns = at // TEETH
        cdef u64 left_turns = right_turns ^ (self.leaves - 1)
        while right_turns:
            height = highest_bit(right_turns)
            right_turns ^= <u64>1 << height
            p = rescaled_if_small(rightward(p, &self.node[(leaf >> height) - 1]))
        while left_turns:
            height = highest_bit(left_turns)
            left_turns ^= <u64>1 << height
            q = rescaled_if_small(leftward(&self.node[(leaf >> height) + 1], q))

        for i in range(first, at):
            p = self.past(self.net, i, p)
        for i in range(first + TEETH - 1, at - 1, -1):
            q = self.before(i, q)
        left[0], right[0] = rescaled(p), rescaled(q)

    cdef inline Pair posterior(self, i32 row) noexcept nogil:
        """Up to a factor."""
        cdef Pair left, right
        self.messages(self.spine.position[row], &left, &right)
        return times(left, right)

    cdef i32 decide(self, i32 row, Pair belief) noexcept nogil:
        """The likelier class."""
        cdef double score[2]
        cdef double top = max(belief.yes, belief.no)
        score[0], score[1] = belief.yes, belief.no
        if self.revealed.label[row] >= 0 or not is_close_call(top, min(belief.yes, belief.no)):
            return self.revealed.best(row, score, tie_tolerance() * top)
        score[0] = self.mean_from_nearest_labels(row)
        score[1] = -score[0]
        return self.revealed.best(row, score, tie_tolerance())

    cdef double mean_from_nearest_labels(self, i32 row) noexcept nogil:
        cdef Neighbours near = self.spine.around(row)
        cdef Pair left = Pair(1, 1), right = Pair(1, 1), unused
        if near.left >= 0:
            self.messages(near.left, &left, &unused)
            left = times(left, self.dongle(self.net[near.left]))
        if near.right >= 0:
            self.messages(near.right, &unused, &right)
        return magnified_mean(left, right, shrinking(self.alpha, self.spine.position[row], near))

    cdef i32 predict(self, i32 row) except -2 nogil:
        return self.decide(row, self.posterior(row)) if self.net else -1

    cdef void look_ahead(self, i32 far, i32 near) noexcept nogil:
        cdef i64 at = self.spine.position[near]
        cdef i64 i = self.leaves + at // TEETH
        self.spine.look_ahead(far, near)
        prefetch(&self.revealed.label[near])
        prefetch(&self.last[at])
        if not self.net:
            return
        prefetch(&self.net[at])
        while i > 2048:  # the nodes above stay in the cache
            prefetch(&self.node[i])
            i >>= 1

    cdef int forward_backward(self, Pair* belief) except -1 nogil:
        """`posterior` at every position, in O(n)."""
        cdef Pair p = Pair(1, 1)
        cdef i64 at
        for at in range(self.n):
            tick(at)
            belief[at] = p
            p = rescaled(self.past(self.net, at, p))
        p = Pair(1, 1)
        for at in range(self.n - 1, -1, -1):
            tick(at)
            p = rescaled(self.before(at, p))
            belief[at] = times(belief[at], p)
        return 0

    def posteriors(self, const i32[::1] rows):
        """Codes, and the chance of each class. One that a row's component lacks has none."""
        cdef i64 m = rows.shape[0], t
        codes = np.empty(m, np.int32)
        chances = np.zeros((m, 2))
        cdef i32[::1] code = codes
        cdef double[:, ::1] chance = chances
        cdef bint many = FEW * m > self.n
        cdef double[:, ::1] memory = np.empty((self.n if many else 1, 2))
        cdef Pair* beliefs = <Pair*>&memory[0, 0]
        cdef Pair belief
        with nogil:
            if many:
                self.forward_backward(beliefs)
            for t in range(m):
                tick(t)
                belief = beliefs[self.spine.position[rows[t]]] if many else self.posterior(rows[t])
                code[t] = self.decide(rows[t], belief)
                if self.revealed.competes(rows[t], 0) and self.revealed.competes(rows[t], 1):
                    chance[t, 0] = chance_of(belief)
                    chance[t, 1] = chance_of(Pair(belief.no, belief.yes))
                elif code[t] >= 0:
                    chance[t, code[t]] = 1
        return codes, chances[:, :self.revealed.n_classes]
