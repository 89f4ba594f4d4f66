"""Shazoo on a weighted forest (Vitale, Cesa-Bianchi, Gentile and Zappella 2011).

Each tree is rooted at its first label. The paths from the labels to the root form the skeleton, which its hinges,
the labelled vertices and the forks, divide into chains. A hinge sends its parent hinge a message: for each class,
how much less the least cut below costs if the parent has that class than if it has none of them.
"""

import numpy as np

cimport cython
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32, i64, tick
from spinelearn.learners.base._revealed cimport RevealedLabels
from spinelearn.learners.base._online cimport Kernel
from spinelearn.trees._ancestors cimport Ancestors, Series

cdef double TIE = 1e-10

cdef enum:
    UNDECIDED = -1
    UNKNOWN = -2


cdef struct Hinge:
    i32 vertex
    i32 up  # the next hinge towards the root, or -1
    double capacity  # the least weight on the chain to it


cdef struct Sum:  # high + low, so that a heavy message can be taken out again without loss
    double high
    double low


cdef inline Sum plus(Sum a, double b) noexcept nogil:
    cdef double high = a.high + b, part = high - a.high
    a.low += (a.high - (high - part)) + (b - part)
    a.high = high
    return a


cdef inline double value(Sum a) noexcept nogil:
    return a.high + a.low


cdef inline void clip(double* gain, i32 k, double capacity) noexcept nogil:
    """What gains at one end of an edge are worth at the other, given that the edge can be cut instead."""
    cdef double top = 0
    cdef i32 c
    for c in range(k):
        top = max(top, gain[c])
    for c in range(k):
        gain[c] = max(0, gain[c] if top <= capacity else capacity - (top - gain[c]))


@cython.final
cdef class ShazooKernel(Kernel):
    cdef i32[::1] parent, hinge_of, chain_of
    cdef double[::1] weight  # to the parent
    cdef Ancestors skeleton
    cdef vector[i32] joined  # the skeleton's vertices, parents first
    cdef vector[i32] bottom  # each chain's lowest hinge
    cdef vector[Hinge] hinges
    cdef vector[double] sent, gain  # k for each hinge; k of workspace
    cdef vector[Sum] received  # k for each hinge, from below
    cdef vector[i32] path
    cdef i32 k

    def __init__(self, RevealedLabels revealed, parent, weight):
        Kernel.__init__(self, revealed, 2**22 // (len(parent) + 1024))
        self.parent, self.weight = parent.copy(), weight.copy()
        self.hinge_of, self.chain_of = np.full((2, len(parent)), -1, np.int32)
        self.skeleton.reset(len(parent), 1)
        self.joined.reserve(len(parent))
        self.path.reserve(len(parent))

    def make_room(self, i32 k):
        cdef vector[double] sent = vector[double](self.hinges.size() * k)
        cdef vector[Sum] received = vector[Sum](self.hinges.size() * k)
        cdef size_t h, c
        for h in range(self.hinges.size()):
            for c in range(<size_t>min(k, self.k)):
                sent[h * k + c], received[h * k + c] = self.sent[h * self.k + c], self.received[h * self.k + c]
        self.gain.resize(k)
        self.sent.swap(sent)
        self.received.swap(received)
        self.k = k

    cdef inline bint on_skeleton(self, i32 v) noexcept nogil:
        return self.skeleton.depth(v) >= 0

    cdef inline i32 label_of(self, i32 hinge) noexcept nogil:
        return self.revealed.label[self.hinges[hinge].vertex]

    cdef inline double distance(self, i32 a, i32 b) noexcept nogil:
        cdef Series path = self.skeleton.between(a, b)
        return path.largest * path.relative

    cdef void link(self, i32 hinge, i32 up) noexcept nogil:
        cdef Series chain = self.skeleton.between(self.hinges[hinge].vertex, self.hinges[up].vertex)
        self.hinges[hinge].up, self.hinges[hinge].capacity = up, 1 / chain.largest

    cdef i32 new_hinge(self, i32 v) except -1 nogil:
        cdef size_t size = (self.hinges.size() + 1) * self.k
        self.sent.resize(size)
        self.received.resize(size)
        self.hinges.push_back(Hinge(v, -1, 0))
        self.hinge_of[v] = <i32>self.hinges.size() - 1
        return self.hinge_of[v]

    cdef bint resend(self, i32 hinge) noexcept nogil:
        """Bring a hinge's message up to date. Returns whether it changed."""
        cdef i64 own = <i64>hinge * self.k, above = <i64>self.hinges[hinge].up * self.k
        cdef i32 c, label = self.label_of(hinge)
        cdef bint changed = False
        for c in range(self.k):
            self.gain[c] = value(self.received[own + c]) if label < 0 else (c == label) * self.hinges[hinge].capacity
        clip(self.gain.data(), self.k, self.hinges[hinge].capacity)
        for c in range(self.k):
            if self.gain[c] != self.sent[own + c]:
                self.received[above + c] = plus(plus(self.received[above + c], -self.sent[own + c]), self.gain[c])
                self.sent[own + c], changed = self.gain[c], True
        return changed

    cdef i32 split(self, i32 v) except -1 nogil:
        """Make the skeleton's vertex `v` a hinge. The shorter part of its chain gets the new name."""
        if self.hinge_of[v] >= 0:
            return self.hinge_of[v]
        cdef i32 chain = self.chain_of[v], lower = self.bottom[chain], upper = self.hinges[lower].up, c
        cdef i32 low = self.hinges[lower].vertex, high = self.hinges[upper].vertex, hinge = self.new_hinge(v)
        if 2 * <i64>self.skeleton.depth(v) > <i64>self.skeleton.depth(low) + self.skeleton.depth(high):
            self.name_chain(low, v, lower)
            self.bottom[chain] = hinge
        else:
            self.name_chain(v, high, hinge)
        for c in range(self.k):
            self.sent[<i64>hinge * self.k + c] = self.sent[<i64>lower * self.k + c]
            self.sent[<i64>lower * self.k + c] = 0
        self.link(hinge, upper)
        self.link(lower, hinge)
        self.resend(lower)
        return hinge

    cdef int name_chain(self, i32 low, i32 high, i32 bottom) except -1 nogil:
        self.bottom.push_back(bottom)
        while low != high:
            self.chain_of[low], low = <i32>self.bottom.size() - 1, self.parent[low]
        return 0

    cdef i32 climb(self, i32 v) noexcept nogil:
        """The first of the skeleton above `v`, or -1. `path` gets the vertices on the way."""
        self.path.clear()
        while v >= 0 and not self.on_skeleton(v):
            self.path.push_back(v)
            v = self.parent[v]
        return v

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        cdef i32 base = self.climb(row), hinge, fork, v
        cdef i64 i
        if base < 0:  # the tree's first label becomes its root
            for i in range(<i64>self.path.size() - 1, 0, -1):
                self.parent[self.path[i]], self.weight[self.path[i]] = self.path[i - 1], self.weight[self.path[i - 1]]
            self.parent[row] = -1
            self.new_hinge(row)
            self.skeleton.add(row, -1, 0)
            self.joined.push_back(row)
            return self.revealed.record(row, code)
        hinge = fork = self.split(base)
        if base != row:
            hinge = self.new_hinge(row)
            for i in range(<i64>self.path.size() - 1, -1, -1):
                v = self.path[i]
                self.skeleton.add(v, self.parent[v], 1 / self.weight[v])
                self.joined.push_back(v)
            self.name_chain(row, base, hinge)
            self.link(hinge, fork)
        self.revealed.record(row, code)
        while self.hinges[hinge].up >= 0 and self.resend(hinge) and self.label_of(self.hinges[hinge].up) < 0:
            hinge = self.hinges[hinge].up
        return 0

    cdef void pass_down(self, i32 hinge, double* gain) noexcept nogil:
        """Turn what reaches the parent of `hinge` from above into what reaches `hinge` from above."""
        cdef i64 own = <i64>hinge * self.k, above = <i64>self.hinges[hinge].up * self.k
        cdef i32 c, label = self.label_of(self.hinges[hinge].up)
        for c in range(self.k):
            if label < 0:
                gain[c] += value(plus(self.received[above + c], -self.sent[own + c]))
            else:
                gain[c] = (c == label) * self.hinges[hinge].capacity
        clip(gain, self.k, self.hinges[hinge].capacity)

    cdef i32 favourite(self, i32 hinge, double* gain, i32* preferred) noexcept nogil:
        """The class that all minimum cuts give a fork, or UNDECIDED; and the preferred of the classes that any does.

        Adds what comes from below to `gain`.
        """
        cdef i32 c, count = 0
        cdef double top = 0
        for c in range(self.k):
            gain[c] += value(self.received[<i64>hinge * self.k + c])
            top = max(top, gain[c])
        for c in range(self.k):
            if gain[c] >= top * (1 - TIE):
                count += 1
                preferred[0] = c if count == 1 or self.revealed.prefers(c, preferred[0]) else preferred[0]
        return preferred[0] if count == 1 else UNDECIDED

    cdef i32 verdict(self, i32 hinge, i32* preferred) noexcept nogil:
        cdef i32 at = hinge
        cdef i64 i
        if self.label_of(hinge) >= 0:
            preferred[0] = self.label_of(hinge)
            return preferred[0]
        self.path.clear()
        while self.label_of(at) < 0:
            self.path.push_back(at)
            at = self.hinges[at].up
        for i in range(<i64>self.path.size() - 1, -1, -1):
            self.pass_down(self.path[i], self.gain.data())
        return self.favourite(hinge, self.gain.data(), preferred)

    cdef i32 choose(self, i32 a, i32 a_preferred, double to_a, i32 b, i32 b_preferred, double to_b) noexcept nogil:
        """Between the verdicts at a chain's two ends: the nearer of those that are decided."""
        if (a == UNDECIDED) != (b == UNDECIDED):
            return max(a, b)
        if a != UNDECIDED and (to_a < to_b * (1 - TIE) or to_b < to_a * (1 - TIE)):
            return a if to_a < to_b else b
        return a_preferred if self.revealed.prefers(a_preferred, b_preferred) else b_preferred

    cdef i32 predict(self, i32 row) except -2 nogil:
        cdef i32 v = self.climb(row), lower, upper, a, b, a_preferred = -1, b_preferred = -1
        if v < 0:
            return -1
        if self.hinge_of[v] >= 0:
            self.verdict(self.hinge_of[v], &a_preferred)
            return a_preferred
        lower = self.bottom[self.chain_of[v]]
        upper = self.hinges[lower].up
        a, b = self.verdict(lower, &a_preferred), self.verdict(upper, &b_preferred)
        if a == b != UNDECIDED:
            return a
        return self.choose(
            a, a_preferred, self.distance(v, self.hinges[lower].vertex),
            b, b_preferred, self.distance(v, self.hinges[upper].vertex),
        )

    def predict_all(self):
        """Every vertex, in O(n) for each class."""
        cdef i64 n = self.parent.shape[0], count = self.hinges.size(), i, c
        result = np.full(n, UNKNOWN, np.int32)
        cdef i32[::1] answer = result, decided = np.empty(count, np.int32), preferred = np.empty(count, np.int32)
        cdef double[:, ::1] from_above = np.zeros((count, self.k))
        cdef double[::1] up = np.zeros(n), down = np.zeros(n)  # the distances to the ends of a vertex's chain
        cdef i32 v, h, lower, upper
        with nogil:
            for i in range(<i64>self.joined.size()):
                tick(i)
                v, h = self.joined[i], self.hinge_of[self.joined[i]]
                if h < 0:
                    up[v] = up[self.parent[v]] + 1 / self.weight[v]
                elif self.label_of(h) >= 0:
                    answer[v] = decided[h] = preferred[h] = self.label_of(h)
                else:
                    from_above[h, :] = from_above[self.hinges[h].up, :]
                    self.pass_down(h, &from_above[h, 0])
                    for c in range(self.k):
                        self.gain[c] = from_above[h, c]
                    decided[h] = self.favourite(h, self.gain.data(), &preferred[h])
                    answer[v] = preferred[h]
            for i in range(<i64>self.joined.size() - 1, -1, -1):
                tick(i)
                v = self.joined[i]
                if self.parent[v] >= 0 and self.hinge_of[self.parent[v]] < 0:
                    down[self.parent[v]] = down[v] + 1 / self.weight[v]
                if self.hinge_of[v] < 0:
                    lower = self.bottom[self.chain_of[v]]
                    upper = self.hinges[lower].up
                    answer[v] = self.choose(
                        decided[lower], preferred[lower], down[v], decided[upper], preferred[upper], up[v]
                    )
            for i in range(n):  # the rest take the answer where they meet the skeleton
                tick(i)
                v = <i32>i
                while v >= 0 and answer[v] == UNKNOWN:
                    v = self.parent[v]
                h, v = answer[v] if v >= 0 else -1, <i32>i
                while v >= 0 and answer[v] == UNKNOWN:
                    answer[v], v = h, self.parent[v]
        return result
