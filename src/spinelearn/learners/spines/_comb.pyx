"""The stack of combs (thesis 4.4.3), as a binary tree of 2 x 2 transfer matrices.

Position i contributes D(i) T: its dongle's two likelihoods, then the step to position i + 1, which flips the label
with probability alpha, or 1/2 at the end of a component. A leaf is the product over a 4-comb, and a node the product
of its children. Each class has such a stack against the rest; two classes share one.
"""

import numpy as np

cimport cython
from libc.math cimport fabs, pow

from spinelearn._utils._common cimport bits_of, from_bits, highest_bit, i32, i64, prefetch, tick, u8, u64
from spinelearn.learners.base._revealed cimport RevealedLabels
from spinelearn.learners.spines._labelled_spine cimport LabelledSpine, Neighbours
from spinelearn.learners.base._online cimport Kernel

cdef enum:
    TEETH = 4
    TABLE = 64  # dongles with a smaller net count are looked up

cdef double FAINT = 1e-7  # posteriors this close are compared afresh from the nearest labels
cdef double TIE = 1e-12


cdef struct Pair:  # weights of "this class" and "another"
    double yes
    double no


cdef struct Matrix:  # rows, by the state on the left
    Pair yes
    Pair no


cdef inline Pair pair(double yes, double no) noexcept nogil:
    cdef Pair p
    p.yes, p.no = yes, no
    return p


cdef inline Pair times(Pair p, Pair q) noexcept nogil:
    return pair(p.yes * q.yes, p.no * q.no)


cdef inline Pair rightward(Pair p, const Matrix* m) noexcept nogil:
    return pair(p.yes * m.yes.yes + p.no * m.no.yes, p.yes * m.yes.no + p.no * m.no.no)


cdef inline Pair leftward(const Matrix* m, Pair p) noexcept nogil:
    return pair(m.yes.yes * p.yes + m.yes.no * p.no, m.no.yes * p.yes + m.no.no * p.no)


cdef inline Pair stepped(Pair p, double flip) noexcept nogil:
    return pair(p.yes * (1 - flip) + p.no * flip, p.no * (1 - flip) + p.yes * flip)


cdef inline Pair scale_for(double total) noexcept nogil:
    """The power of two that brings `total` into [1, 2), twice. Multiplying by it rounds nothing."""
    cdef double scale = from_bits((<u64>2046 << 52) - (bits_of(total) & <u64>2047 << 52))
    return pair(scale, scale)


cdef inline Pair rescaled(Pair p) noexcept nogil:
    return times(p, scale_for(p.yes + p.no))


cdef inline Pair afloat(Pair p) noexcept nogil:
    return p if 1e-60 < p.yes + p.no else rescaled(p)


cdef inline Matrix product(const Matrix* a, const Matrix* b) noexcept nogil:
    cdef Matrix m
    m.yes, m.no = rightward(a.yes, b), rightward(a.no, b)
    return m


cdef inline double store(Matrix* target, Matrix m) noexcept nogil:
    """Write `m` rescaled, and return the sum of its entries before that."""
    cdef double total = (m.yes.yes + m.no.yes) + (m.yes.no + m.no.no)
    target.yes, target.no = times(m.yes, scale_for(total)), times(m.no, scale_for(total))
    return total


cdef inline double lean(Pair p) noexcept nogil:
    return (p.yes - p.no) / (p.yes + p.no)


@cython.final
cdef class CombKernel(Kernel):
    cdef LabelledSpine line
    cdef double alpha, odds
    cdef double flips[2]
    cdef Pair table[2 * TABLE]
    cdef i64 n, leaves
    cdef i32 stacks
    cdef u8[::1] last  # whether a position ends its component
    cdef i64[:, ::1] net  # by stack and position: observations of the class minus those of others
    cdef double[:, :, ::1] nodes  # by stack: a heap, whose leaves start at `leaves`
    cdef double[::1] chance, margin  # by class, for the row in hand

    def __init__(self, RevealedLabels revealed, LabelledSpine line, double alpha, double beta):
        Kernel.__init__(self, revealed, 256)
        self.line, self.alpha, self.odds, self.n = line, alpha, beta / (1 - beta), line.position.shape[0]
        self.flips[0], self.flips[1] = alpha, 0.5
        self.leaves = 1 << int(max(self.n - 1, 0) // TEETH).bit_length()
        last = np.zeros(TEETH * (self.n // TEETH + 1), np.uint8)
        last[np.asarray(line.start[1:]) - 1] = True
        self.last = last
        for net in range(TABLE):
            self.table[TABLE + net] = pair(1, pow(self.odds, net))
            self.table[TABLE - net] = pair(pow(self.odds, net), 1)

    def rebuild(self, i32 n_classes, const i32[::1] rows, const i32[::1] codes, const i64[::1] times, i64 new):
        """Start afresh for `n_classes` classes from these observations, in O(n) a stack.

        The last `new` of them also enter the ledger, all at once or not at all.
        """
        cdef i32 stacks = n_classes if n_classes > 2 else 1, s
        cdef i64 t
        cdef i64[:, ::1] net = np.zeros((stacks, self.last.shape[0]), np.int64)
        memory = np.empty(8 * stacks * self.leaves + 8)
        t = -memory.ctypes.data % 64 // 8  # siblings share a cache line
        cdef double[:, :, ::1] nodes = memory[t:t + 8 * stacks * self.leaves].reshape(stacks, -1, 4)
        cdef Matrix* node
        with nogil:
            for s in range(stacks):
                node = <Matrix*>&nodes[s, 0, 0]
                for t in range(rows.shape[0]):
                    tick(t)
                    net[s, self.line.position[rows[t]]] += times[t] if codes[t] == s else -times[t]
                for t in range(self.leaves):
                    tick(t)
                    if TEETH * t < self.n:
                        store(&node[self.leaves + t], self.comb(&net[s, 0], TEETH * t))
                    else:
                        node[self.leaves + t].yes = node[self.leaves + t].no = pair(0.25, 0.25)
                for t in range(self.leaves - 1, 0, -1):
                    tick(t)
                    store(&node[t], product(&node[2 * t], &node[2 * t + 1]))
        self.chance, self.margin = np.zeros(stacks + 1), np.zeros(stacks + 1)
        self.net, self.nodes, self.stacks = net, nodes, stacks
        with nogil:
            for t in range(rows.shape[0] - new, rows.shape[0]):
                self.enter(rows[t], codes[t])

    cdef inline int enter(self, i32 row, i32 code) except -1 nogil:
        self.revealed.record(row, code)
        self.line.mark(row, code, self.line.labelled.around(self.line.position[row]))
        return 0

    cdef inline Pair dongle(self, i64 net) noexcept nogil:
        if -TABLE < net < TABLE:
            return self.table[TABLE + net]
        return pair(1, pow(self.odds, <double>net)) if net > 0 else pair(pow(self.odds, <double>-net), 1)

    cdef inline Pair past(self, const i64* net, i64 at, Pair p) noexcept nogil:
        """The message into position `at` + 1 from the left, given the one into `at`."""
        return stepped(times(p, self.dongle(net[at])), self.flips[self.last[at]])

    cdef inline Pair before(self, const i64* net, i64 at, Pair p) noexcept nogil:
        """The likelihood of everything from `at` on, given that of everything from `at` + 1 on."""
        return times(stepped(p, self.flips[self.last[at]]), self.dongle(net[at]))

    cdef inline Matrix comb(self, const i64* net, i64 first) noexcept nogil:
        cdef Matrix m
        cdef i64 at
        m.yes, m.no = pair(1, 0), pair(0, 1)
        for at in range(first, first + TEETH):
            m.yes, m.no = self.past(net, at, m.yes), self.past(net, at, m.no)
        return m

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        cdef i64 at = self.line.position[row], i
        cdef i32 s
        cdef Matrix* node
        cdef Matrix m
        self.enter(row, code)
        for s in range(self.stacks):
            self.net[s, at] += 1 if code == s else -1
            node, i = <Matrix*>&self.nodes[s, 0, 0], self.leaves + at // TEETH
            store(&node[i], self.comb(&self.net[s, 0], at - at % TEETH))
            while i > 1:
                i >>= 1
                m = product(&node[2 * i], &node[2 * i + 1])
                store(&node[i], m)
        return 0

    cdef inline void messages(self, i32 s, i64 at, Pair* left, Pair* right) noexcept nogil:
        """What the positions before `at` say of it, and what it and those after it say."""
        cdef const Matrix* node = <Matrix*>&self.nodes[s, 0, 0]
        cdef i64 leaf = self.leaves + at // TEETH, i
        cdef u64 turns = at // TEETH
        cdef Pair p = pair(1, 1), q = pair(1, 1)
        while turns:  # the subtrees left of the path, from the top
            i = highest_bit(turns)
            turns ^= <u64>1 << i
            p = afloat(rightward(p, &node[(leaf >> i) - 1]))
        turns = (at // TEETH) ^ (self.leaves - 1)
        while turns:
            i = highest_bit(turns)
            turns ^= <u64>1 << i
            q = afloat(leftward(&node[(leaf >> i) + 1], q))
        for i in range(at - at % TEETH, at):
            p = self.past(&self.net[s, 0], i, p)
        for i in range(at - at % TEETH + TEETH - 1, at - 1, -1):
            q = self.before(&self.net[s, 0], i, q)
        left[0], right[0] = rescaled(p), rescaled(q)

    cdef inline void set_chance(self, double* chance, i32 s, Pair p) noexcept nogil:
        chance[s] = p.yes / (p.yes + p.no)
        if self.stacks == 1 and self.revealed.n_classes > 1:
            chance[1] = p.no / (p.yes + p.no)

    cdef void posterior(self, i32 row, double* chance) noexcept nogil:
        cdef Pair left, right
        cdef i32 s
        for s in range(self.stacks):
            self.messages(s, self.line.position[row], &left, &right)
            self.set_chance(chance, s, times(left, right))

    cdef i32 decide(self, i32 row, const double* chance) noexcept nogil:
        """The likeliest class. Far from all labels, rounding hides the lead, which shrinks by 1 - 2 alpha a hop.

        A close call is therefore settled by the messages at the nearest labels and their distances in hops.
        """
        cdef i32 winner = self.revealed.best(row, chance, 0), s, at = self.line.position[row]
        cdef bint close = False
        for s in range(self.revealed.n_classes if winner >= 0 else 0):
            close |= s != winner and fabs(chance[s] - chance[winner]) <= FAINT * chance[winner]
        if not close:
            return winner
        cdef Neighbours near = self.line.around(row)
        if near.left == at:
            return self.revealed.best(row, chance, TIE * chance[winner])
        cdef i64 to_left = at - near.left if near.left >= 0 else self.n
        cdef i64 to_right = near.right - at if near.right >= 0 else self.n
        cdef i64 nearest = min(to_left, to_right)
        cdef Pair left, right
        cdef double a, b, fade = 1 - 2 * self.alpha
        for s in range(self.stacks):
            a = b = 0
            if near.left >= 0:
                self.messages(s, near.left, &left, &right)
                a = lean(times(left, self.dongle(self.net[s, near.left]))) * pow(fade, <double>(to_left - nearest))
            if near.right >= 0:
                self.messages(s, near.right, &left, &right)
                b = lean(right) * pow(fade, <double>(to_right - nearest))
            self.margin[s] = (a + b) / (1 + a * b * pow(fade, <double>(2 * nearest)))
        if self.stacks == 1:
            self.margin[1] = -self.margin[0]
        return self.revealed.best(row, &self.margin[0], TIE)

    cdef i32 predict(self, i32 row) except -2 nogil:
        if self.stacks == 0:
            return -1
        self.posterior(row, &self.chance[0])
        return self.decide(row, &self.chance[0])

    cdef void look_ahead(self, i32 far, i32 near) noexcept nogil:
        cdef i64 at = self.line.position[near], i
        cdef i32 s
        self.line.look_ahead(far, near)
        prefetch(&self.revealed.label[near])
        prefetch(&self.last[at])
        for s in range(self.stacks):
            prefetch(&self.net[s, at])
            i = self.leaves + at // TEETH
            while i > 2048:
                prefetch(&self.nodes[s, i, 0])
                i >>= 1

    def posteriors(self, const i32[::1] rows):
        """Codes, and each class's posterior against the rest. Many rows take one O(n) sweep a stack."""
        cdef i64 m = rows.shape[0], t
        cdef i32 s
        codes, chances = np.empty(m, np.int32), np.zeros((m, max(self.revealed.n_classes, self.stacks)))
        cdef i32[::1] code = codes
        cdef double[:, ::1] chance = chances
        cdef bint many = 16 * m > self.n
        cdef double[:, ::1] memory = np.empty((self.n if many else 1, 2))
        cdef Pair* belief = <Pair*>&memory[0, 0]
        cdef Pair p
        with nogil:
            for s in range(self.stacks if many else 0):
                p = pair(1, 1)
                for t in range(self.n):
                    tick(t)
                    belief[t], p = p, rescaled(self.past(&self.net[s, 0], t, p))
                for t in range(self.n - 1, -1, -1):
                    tick(t)
                    p = rescaled(self.before(&self.net[s, 0], t, p))
                    belief[t] = times(belief[t], p)
                for t in range(m):
                    self.set_chance(&chance[t, 0], s, belief[self.line.position[rows[t]]])
            for t in range(m):
                tick(t)
                if not many:
                    self.posterior(rows[t], &chance[t, 0])
                code[t] = self.decide(rows[t], &chance[t, 0])
                for s in range(self.revealed.n_classes):
                    if not self.revealed.competes(rows[t], s):
                        chance[t, s] = 0
        return codes, chances[:, :self.revealed.n_classes]
