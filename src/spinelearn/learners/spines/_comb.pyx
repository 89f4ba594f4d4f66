"""The stack of combs (thesis 4.4.3), as a binary tree of 2 x 2 transfer matrices.

Contract: gives each class's exact posterior against the rest, in O(log n) a class for a query or a label. Each class
has a stack; two classes share one.
Invariant: position i contributes D(i) T: its dongle's two likelihoods, then the step to position i + 1, which flips
the label with probability alpha, or 1/2 at the end of a component. Up to a power of two, a leaf is the product over a
4-comb, and a node the product of its children.
Source: thesis 4.4.3, with matrices in place of the 2-combs of Lemma 4.4.6.
"""

import numpy as np

cimport cython
from libc.math cimport fabs, pow
from libcpp.vector cimport vector

from spinelearn._utils._common cimport bits_of, from_bits, highest_bit, i32, i64, prefetch, tick, u8, u64
from spinelearn.learners.base._online cimport Kernel
from spinelearn.learners.base._revealed cimport RevealedLabels
from spinelearn.learners.spines._labelled_spine cimport LabelledSpine, Neighbours

cdef enum:
    TEETH = 4
    TABLE = 64  # dongles with a smaller net count are looked up

cdef double CLOSE = 1e-7  # posteriors this close are compared afresh from the nearest labels
cdef double TIE = 1e-12


cdef struct Pair:  # weights of "this class" and "another"
    double yes
    double no


cdef struct Matrix:  # rows, by the state on the left
    Pair yes
    Pair no


cdef struct Stack:
    i64* net  # by position: observations of the class minus those of others
    Matrix* node  # a heap: the root is 1, and the children of i are 2 i and 2 i + 1


cdef inline Pair times(Pair p, Pair q) noexcept nogil:
    return Pair(p.yes * q.yes, p.no * q.no)


cdef inline Pair rightward(Pair p, const Matrix* m) noexcept nogil:
    return Pair(p.yes * m.yes.yes + p.no * m.no.yes, p.yes * m.yes.no + p.no * m.no.no)


cdef inline Pair leftward(const Matrix* m, Pair p) noexcept nogil:
    return Pair(m.yes.yes * p.yes + m.yes.no * p.no, m.no.yes * p.yes + m.no.no * p.no)


cdef inline Pair stepped(Pair p, double flip) noexcept nogil:
    return Pair(p.yes * (1 - flip) + p.no * flip, p.no * (1 - flip) + p.yes * flip)


cdef inline Pair scale_for(double total) noexcept nogil:
    """The power of two that brings `total` into [1, 2), twice. Multiplying by it rounds nothing."""
    cdef double scale = from_bits((<u64>2046 << 52) - (bits_of(total) & <u64>2047 << 52))
    return Pair(scale, scale)


cdef inline Pair rescaled(Pair p) noexcept nogil:
    return times(p, scale_for(p.yes + p.no))


cdef inline Pair rescaled_if_small(Pair p) noexcept nogil:
    return p if 1e-60 < p.yes + p.no else rescaled(p)


cdef inline Matrix normalised(Matrix m) noexcept nogil:
    cdef Pair scale = scale_for((m.yes.yes + m.no.yes) + (m.yes.no + m.no.no))
    return Matrix(times(m.yes, scale), times(m.no, scale))


cdef inline Matrix product(const Matrix* a, const Matrix* b) noexcept nogil:
    return normalised(Matrix(rightward(a.yes, b), rightward(a.no, b)))


cdef inline double mean(Pair p) noexcept nogil:
    """The expected label, if "this class" is +1 and "another" is -1."""
    return (p.yes - p.no) / (p.yes + p.no)


@cython.final
cdef class CombKernel(Kernel):
    cdef LabelledSpine spine
    cdef double alpha
    cdef double odds  # of a wrong observation
    cdef double flips[2]  # inside a component, and at its end
    cdef Pair table[2 * TABLE]
    cdef i64 n, leaves
    cdef u8[::1] last  # whether a position ends its component
    cdef vector[Stack] stacks
    cdef list memory  # the arrays that they point into
    cdef vector[double] chance, margin  # by class, for the row in hand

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
        self.memory = []
        for net in range(TABLE):
            self.table[TABLE + net] = Pair(1, pow(self.odds, net))
            self.table[TABLE - net] = Pair(pow(self.odds, net), 1)

    def make_room(self, i32 n_classes, const i32[::1] rows, const i32[::1] codes, const i64[::1] times):
        """Add the stacks that `n_classes` classes lack, each in O(n), given all observations so far."""
        cdef Stack stack
        cdef i32 code
        self.chance.resize(max(<i32>self.chance.size(), n_classes + 1))
        self.margin.resize(self.chance.size())
        if n_classes <= 2 and self.stacks.size():
            return
        cdef vector[Stack] added
        arrays = []
        for code in range(self.stacks.size(), n_classes if n_classes > 2 else 1):
            arrays.append(self.build(&stack, code, rows, codes, times))
            added.push_back(stack)
        self.memory.extend(arrays)
        self.stacks.insert(self.stacks.end(), added.begin(), added.end())

    def rebuild(self, i32 n_classes, const i32[::1] rows, const i32[::1] codes, const i64[::1] times, i64 new):
        """Start afresh for `n_classes` classes from these observations, in O(n) a stack.

        The last `new` of them are also recorded as revealed, all at once or not at all.
        """
        cdef vector[Stack] stacks = vector[Stack](n_classes if n_classes > 2 else 1)
        cdef i64 t
        self.chance.resize(max(<i32>self.chance.size(), n_classes + 1))
        self.margin.resize(self.chance.size())
        self.memory = [self.build(&stacks[t], t, rows, codes, times) for t in range(<i64>stacks.size())]
        self.stacks.swap(stacks)
        with nogil:
            for t in range(rows.shape[0] - new, rows.shape[0]):
                self.record(rows[t], codes[t])

    cdef tuple build(self, Stack* stack, i32 code, const i32[::1] rows, const i32[::1] codes, const i64[::1] times):
        """Fill in the stack of one class. Returns the arrays that it points into."""
        nets = np.zeros(self.last.shape[0], np.int64)
        nodes = np.empty(8 * self.leaves + 8)
        cdef i64[::1] net = nets
        cdef double[::1] entries = nodes
        cdef i64 t
        stack.net = &net[0]
        stack.node = <Matrix*>&entries[-<size_t>&entries[0] % 64 // 8]  # aligned, so siblings share a cache line
        with nogil:
            for t in range(rows.shape[0]):
                tick(t)
                net[self.spine.position[rows[t]]] += times[t] if codes[t] == code else -times[t]
            for t in range(self.leaves):
                tick(t)
                if TEETH * t < self.n:
                    stack.node[self.leaves + t] = self.comb(stack.net, TEETH * t)
                else:
                    stack.node[self.leaves + t] = Matrix(Pair(0.25, 0.25), Pair(0.25, 0.25))
            for t in range(self.leaves - 1, 0, -1):
                tick(t)
                stack.node[t] = product(&stack.node[2 * t], &stack.node[2 * t + 1])
        return nets, nodes

    cdef inline int record(self, i32 row, i32 code) except -1 nogil:
        self.revealed.record(row, code)
        self.spine.mark(row, code, self.spine.search(row))
        return 0

    cdef inline Pair dongle(self, i64 net) noexcept nogil:
        if -TABLE < net < TABLE:
            return self.table[TABLE + net]
        return Pair(1, pow(self.odds, <double>net)) if net > 0 else Pair(pow(self.odds, <double>-net), 1)

    cdef inline Pair past(self, const i64* net, i64 at, Pair p) noexcept nogil:
        """The message into position `at` + 1 from the left, given the one into `at`."""
        return stepped(times(p, self.dongle(net[at])), self.flips[self.last[at]])

    cdef inline Pair before(self, const i64* net, i64 at, Pair p) noexcept nogil:
        """The likelihood of everything from `at` on, given that of everything from `at` + 1 on."""
        return times(stepped(p, self.flips[self.last[at]]), self.dongle(net[at]))

    cdef inline Matrix comb(self, const i64* net, i64 first) noexcept nogil:
        """The leaf whose teeth start at `first`."""
        cdef Matrix m = Matrix(Pair(1, 0), Pair(0, 1))
        cdef i64 at
        for at in range(first, first + TEETH):
            m.yes = self.past(net, at, m.yes)
            m.no = self.past(net, at, m.no)
        return normalised(m)

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        cdef i64 at = self.spine.position[row], i
        cdef i32 s
        cdef Stack stack
        self.record(row, code)
        for s in range(<i32>self.stacks.size()):
            stack = self.stacks[s]
            stack.net[at] += 1 if code == s else -1
            i = self.leaves + at // TEETH
            stack.node[i] = self.comb(stack.net, at - at % TEETH)
            while i > 1:
                i >>= 1
                stack.node[i] = product(&stack.node[2 * i], &stack.node[2 * i + 1])
        return 0

    cdef inline void messages(self, Stack stack, i64 at, Pair* left, Pair* right) noexcept nogil:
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
            p = rescaled_if_small(rightward(p, &stack.node[(leaf >> height) - 1]))
        while left_turns:
            height = highest_bit(left_turns)
            left_turns ^= <u64>1 << height
            q = rescaled_if_small(leftward(&stack.node[(leaf >> height) + 1], q))

        for i in range(first, at):
            p = self.past(stack.net, i, p)
        for i in range(first + TEETH - 1, at - 1, -1):
            q = self.before(stack.net, i, q)
        left[0], right[0] = rescaled(p), rescaled(q)

    cdef inline void set_chance(self, double* chance, i32 s, Pair p) noexcept nogil:
        chance[s] = p.yes / (p.yes + p.no)
        if self.stacks.size() == 1 and self.revealed.n_classes > 1:
            chance[1] = p.no / (p.yes + p.no)

    cdef void posterior(self, i32 row, double* chance) noexcept nogil:
        cdef Pair left, right
        cdef i32 s
        for s in range(<i32>self.stacks.size()):
            self.messages(self.stacks[s], self.spine.position[row], &left, &right)
            self.set_chance(chance, s, times(left, right))

    cdef i32 decide(self, i32 row, const double* chance) noexcept nogil:
        """The likeliest class."""
        cdef i32 code, winner = self.revealed.best(row, chance, 0)
        cdef bint close = False
        if winner < 0:
            return winner
        for code in range(self.revealed.n_classes):
            close |= code != winner and fabs(chance[code] - chance[winner]) <= CLOSE * chance[winner]
        if not close:
            return winner
        if self.revealed.label[row] >= 0:
            return self.revealed.best(row, chance, TIE * chance[winner])
        return self.decide_from_nearest_labels(row)

    cdef i32 decide_from_nearest_labels(self, i32 row) noexcept nogil:
        """Far from all labels, rounding hides the lead, which shrinks by 1 - 2 alpha a hop.

        So take the mean at the nearest label on each side, and leave out the shrinking that both have in common.
        """
        cdef Neighbours near = self.spine.around(row)
        cdef i32 s, at = self.spine.position[row]
        cdef i64 to_left = at - near.left if near.left >= 0 else self.n
        cdef i64 to_right = near.right - at if near.right >= 0 else self.n
        cdef i64 nearest = min(to_left, to_right)
        cdef double decay = 1 - 2 * self.alpha
        cdef double from_left = 0, from_right = 0
        cdef Pair left, right
        for s in range(<i32>self.stacks.size()):
            if near.left >= 0:
                self.messages(self.stacks[s], near.left, &left, &right)
                left = times(left, self.dongle(self.stacks[s].net[near.left]))
                from_left = mean(left) * pow(decay, <double>(to_left - nearest))
            if near.right >= 0:
                self.messages(self.stacks[s], near.right, &left, &right)
                from_right = mean(right) * pow(decay, <double>(to_right - nearest))
            self.margin[s] = from_left + from_right
            self.margin[s] /= 1 + from_left * from_right * pow(decay, <double>(2 * nearest))
        if self.stacks.size() == 1:
            self.margin[1] = -self.margin[0]
        return self.revealed.best(row, self.margin.data(), TIE)

    cdef i32 predict(self, i32 row) except -2 nogil:
        if self.stacks.empty():
            return -1
        self.posterior(row, self.chance.data())
        return self.decide(row, self.chance.data())

    cdef void look_ahead(self, i32 far, i32 near) noexcept nogil:
        cdef i64 at = self.spine.position[near], i
        cdef Stack stack
        self.spine.look_ahead(far, near)
        prefetch(&self.revealed.label[near])
        prefetch(&self.last[at])
        for stack in self.stacks:
            prefetch(&stack.net[at])
            i = self.leaves + at // TEETH
            while i > 2048:  # the nodes above stay in the cache
                prefetch(&stack.node[i])
                i >>= 1

    cdef int forward_backward(self, const i64* net, Pair* belief) except -1 nogil:
        """Every position's posterior, up to a factor, in O(n)."""
        cdef Pair p = Pair(1, 1)
        cdef i64 at
        for at in range(self.n):
            tick(at)
            belief[at] = p
            p = rescaled(self.past(net, at, p))
        p = Pair(1, 1)
        for at in range(self.n - 1, -1, -1):
            tick(at)
            p = rescaled(self.before(net, at, p))
            belief[at] = times(belief[at], p)
        return 0

    def posteriors(self, const i32[::1] rows):
        """Codes, and each class's posterior against the rest. Many rows take one O(n) sweep a stack."""
        cdef i64 m = rows.shape[0], t
        cdef i32 s
        codes = np.empty(m, np.int32)
        chances = np.zeros((m, max(self.revealed.n_classes, <i32>self.stacks.size())))
        cdef i32[::1] code = codes
        cdef double[:, ::1] chance = chances
        cdef bint many = 16 * m > self.n
        cdef double[:, ::1] memory = np.empty((self.n if many else 1, 2))
        cdef Pair* belief = <Pair*>&memory[0, 0]
        with nogil:
            if many:
                for s in range(<i32>self.stacks.size()):
                    self.forward_backward(self.stacks[s].net, belief)
                    for t in range(m):
                        self.set_chance(&chance[t, 0], s, belief[self.spine.position[rows[t]]])
            for t in range(m):
                tick(t)
                if not many:
                    self.posterior(rows[t], &chance[t, 0])
                code[t] = self.decide(rows[t], &chance[t, 0])
                for s in range(self.revealed.n_classes):
                    if not self.revealed.competes(rows[t], s):
                        chance[t, s] = 0
        return codes, chances[:, :self.revealed.n_classes]
