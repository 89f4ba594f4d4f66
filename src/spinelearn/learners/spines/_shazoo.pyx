"""Shazoo on a weighted forest.

Contract: a hinge is a labelled vertex or a fork, where three paths to labels meet. A fork has the class that every
minimum cut gives it, if they agree, and any other row that of the nearest hinge which has one, in resistance.
Invariant: each tree is rooted at its first label. The paths from the labels to the root form the skeleton, which the
hinges divide into chains. A hinge below an unlabelled fork has sent it an up-to-date message: for each class, the
gain, which is how much less the least cut below costs if the fork has that class than if it has none of them.
Messages list only positive gains, by ascending class, so classes that are far away cost nothing.
Source: Vitale, Cesa-Bianchi, Gentile and Zappella (2011), "See the tree through the lines".
"""

import numpy as np

cimport cython
from libcpp.algorithm cimport lower_bound
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32, i64, prefetch, tick
from spinelearn.learners.base._online cimport Kernel
from spinelearn.learners.base._revealed cimport RevealedLabels
from spinelearn.learners.base._class_scores cimport Choice, ClassScores, top_class
from spinelearn.trees._ancestors cimport Ancestors, Series

cdef double TIE = 1e-10

cdef enum:
    UNKNOWN = -2


cdef struct Gain:
    i32 code
    double amount


cdef struct Total:  # of one class's gains: high + low, so that a heavy message can be taken out again without loss
    i32 code
    i32 senders
    double high
    double low


cdef struct Hinge:
    i32 vertex
    i32 up  # the next hinge towards the root, or -1
    double capacity  # the least weight on the chain to it
    vector[Gain] sent  # to `up`, if that is unlabelled
    vector[Total] received  # from below, if this is unlabelled


cdef inline Total plus(Total total, double amount) noexcept nogil:
    """Knuth's two-sum."""
    cdef double high = total.high + amount
    cdef double part = high - total.high
    total.low += (total.high - (high - part)) + (amount - part)
    total.high = high
    return total


cdef inline double value(Total total) noexcept nogil:
    return total.high + total.low


cdef bint precedes(const Total& total, const i32& code) noexcept nogil:
    return total.code < code


cdef int deliver(vector[Gain]& message, vector[Total]& totals, int sign) except -1 nogil:
    """Add a message to a fork's totals, or take it out."""
    cdef Gain gain
    cdef size_t at
    for gain in message:
        at = lower_bound(totals.begin(), totals.end(), gain.code, precedes) - totals.begin()
        if at == totals.size() or totals[at].code != gain.code:
            totals.insert(totals.begin() + at, Total(gain.code, 0, 0, 0))
        totals[at] = plus(totals[at], sign * gain.amount)
        totals[at].senders += sign
        if totals[at].senders == 0:
            totals.erase(totals.begin() + at)
    return 0


@cython.final
cdef class ShazooKernel(Kernel):
    """`parent` is a forest with -1 at its roots, and `weight` that of each vertex's edge to its parent."""

    cdef i32[::1] parent
    cdef double[::1] weight
    cdef i32[::1] hinge_of, chain_of  # by vertex, or -1
    cdef Ancestors skeleton
    cdef vector[i32] joined  # the skeleton's vertices, parents first
    cdef vector[i32] bottom  # each chain's lowest hinge
    cdef vector[Hinge] hinges
    cdef ClassScores gains  # workspace
    cdef vector[i32] path  # workspace

    def __init__(self, RevealedLabels revealed, parent, weight):
        n = len(parent)
        Kernel.__init__(self, revealed, 2**22 // (n + 1024))  # a single trial can take O(n)
        self.parent = parent.copy()
        self.weight = weight.copy()
        self.hinge_of, self.chain_of = np.full((2, n), -1, np.int32)
        self.skeleton.reset(n, 1)
        self.joined.reserve(n)
        self.path.reserve(n)

    def make_room(self, i32 n_classes):
        self.gains.make_room(n_classes)

    @property
    def n_gains(self):
        """How many numbers the forks hold in all."""
        return sum([self.hinges[hinge].received.size() for hinge in range(self.hinges.size())])

    # The skeleton

    cdef inline i32 label_of(self, i32 hinge) noexcept nogil:
        return self.revealed.label[self.hinges[hinge].vertex]

    cdef inline double distance(self, i32 v, i32 hinge) noexcept nogil:
        cdef Series path = self.skeleton.between(v, self.hinges[hinge].vertex)
        return path.largest * path.relative

    cdef i32 climb(self, i32 v) noexcept nogil:
        """The first of the skeleton above `v`, or -1. `path` gets the vertices on the way."""
        self.path.clear()
        while v >= 0 and self.skeleton.depth(v) < 0:
            self.path.push_back(v)
            v = self.parent[v]
        return v

    cdef i32 new_hinge(self, i32 v) except -1 nogil:
        cdef i32 hinge = <i32>self.hinges.size()
        self.hinges.resize(hinge + 1)
        self.hinges[hinge].vertex = v
        self.hinges[hinge].up = -1
        self.hinge_of[v] = hinge
        return hinge

    cdef void link(self, i32 hinge, i32 up) noexcept nogil:
        cdef Series chain = self.skeleton.between(self.hinges[hinge].vertex, self.hinges[up].vertex)
        self.hinges[hinge].up = up
        self.hinges[hinge].capacity = 1 / chain.largest

    cdef int new_chain(self, i32 low, i32 high, i32 bottom) except -1 nogil:
        """Number the vertices from `low` to just below `high` as one chain, whose lowest hinge is `bottom`."""
        self.bottom.push_back(bottom)
        while low != high:
            self.chain_of[low] = <i32>self.bottom.size() - 1
            low = self.parent[low]
        return 0

    cdef i32 split(self, i32 v) except -1 nogil:
        """Make the skeleton's vertex `v` a hinge. Only the shorter part of its chain is numbered anew."""
        if self.hinge_of[v] >= 0:
            return self.hinge_of[v]
        cdef i32 chain = self.chain_of[v]
        cdef i32 lower = self.bottom[chain]
        cdef i32 upper = self.hinges[lower].up
        cdef i32 low = self.hinges[lower].vertex, high = self.hinges[upper].vertex
        cdef i32 hinge = self.new_hinge(v)
        if 2 * <i64>self.skeleton.depth(v) > <i64>self.skeleton.depth(low) + self.skeleton.depth(high):
            self.new_chain(low, v, lower)
            self.bottom[chain] = hinge
        else:
            self.new_chain(v, high, hinge)
        self.hinges[hinge].sent.swap(self.hinges[lower].sent)
        self.link(hinge, upper)
        self.link(lower, hinge)
        self.send(lower)
        return hinge

    cdef int take_root(self, i32 row) except -1 nogil:
        """Make `row` the root of its tree, by reversing `path`."""
        cdef i64 i
        for i in range(<i64>self.path.size() - 1, 0, -1):
            self.parent[self.path[i]] = self.path[i - 1]
            self.weight[self.path[i]] = self.weight[self.path[i - 1]]
        self.parent[row] = -1
        self.new_hinge(row)
        self.skeleton.add(row, -1, 0)
        self.joined.push_back(row)
        return 0

    cdef i32 graft(self, i32 row, i32 fork) except -1 nogil:
        """Add `path` to the skeleton, as a chain from the new hinge `row` up to `fork`."""
        cdef i32 v, hinge = self.new_hinge(row)
        cdef i64 i
        for i in range(<i64>self.path.size() - 1, -1, -1):
            v = self.path[i]
            self.skeleton.add(v, self.parent[v], 1 / self.weight[v])
            self.joined.push_back(v)
        self.new_chain(row, self.hinges[fork].vertex, hinge)
        self.link(hinge, fork)
        return hinge

    # Messages

    cdef inline void add_received(self, i32 hinge) noexcept nogil:
        cdef Total total
        for total in self.hinges[hinge].received:
            self.gains.add(total.code, value(total))

    cdef bint send(self, i32 hinge) except -1 nogil:
        """Bring a hinge's message up to date. Returns whether a fork has received anything new."""
        cdef Hinge* own = &self.hinges[hinge]
        if own.up < 0 or self.label_of(own.up) >= 0:
            return False
        self.gains.clear()
        if self.label_of(hinge) >= 0:
            self.gains.add(self.label_of(hinge), own.capacity)
        else:
            self.add_received(hinge)
            self.gains.lower_to(own.capacity)  # the chain can be cut instead

        cdef bint same = own.sent.size() == self.gains.positive.size()
        cdef Gain gain
        for gain in own.sent:
            same &= gain.amount == self.gains.of[gain.code]
        if same:
            return False
        cdef i32 code
        deliver(own.sent, self.hinges[own.up].received, -1)
        own.sent.clear()
        for code in self.gains.positive:
            own.sent.push_back(Gain(code, self.gains.of[code]))
        deliver(own.sent, self.hinges[own.up].received, 1)
        return True

    cdef void pass_down(self, i32 hinge) noexcept nogil:
        """Turn `gains` from what reaches the parent of `hinge` from above into what reaches `hinge` from above."""
        cdef Hinge* own = &self.hinges[hinge]
        cdef size_t at = 0
        cdef Total total
        if self.label_of(own.up) >= 0:
            self.gains.clear()
            self.gains.add(self.label_of(own.up), own.capacity)
            return
        for total in self.hinges[own.up].received:
            if at < own.sent.size() and own.sent[at].code == total.code:  # leave out the hinge's own message
                total = plus(total, -own.sent[at].amount)
                at += 1
            self.gains.add(total.code, value(total))
        self.gains.lower_to(own.capacity)

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        cdef i32 base = self.climb(row), hinge
        self.revealed.record(row, code)
        if base < 0:
            return self.take_root(row)
        hinge = self.split(base)
        if base != row:
            hinge = self.graft(row, hinge)
        self.hinges[hinge].received.clear()
        while self.send(hinge):
            hinge = self.hinges[hinge].up
        return 0

    # Prediction

    cdef Choice class_of(self, i32 hinge) noexcept nogil:
        """The preferred of the classes that a minimum cut can give a hinge."""
        cdef i32 at = hinge
        cdef i64 i
        if self.label_of(hinge) >= 0:
            return Choice(self.label_of(hinge), False)
        self.path.clear()
        while self.label_of(at) < 0:
            self.path.push_back(at)
            at = self.hinges[at].up
        for i in range(<i64>self.path.size() - 1, -1, -1):
            self.pass_down(self.path[i])
        self.add_received(hinge)
        return top_class(&self.gains, self.revealed, TIE)

    cdef i32 nearer(self, Choice a, double to_a, Choice b, double to_b) noexcept nogil:
        """Between the classes at a chain's two ends: the nearer of those that are not tied."""
        if a.tied != b.tied:
            return b.code if a.tied else a.code
        if not a.tied and (to_a < to_b * (1 - TIE) or to_b < to_a * (1 - TIE)):
            return a.code if to_a < to_b else b.code
        return a.code if self.revealed.prefers(a.code, b.code) else b.code

    cdef i32 predict(self, i32 row) except -2 nogil:
        cdef i32 v = self.climb(row)
        if v < 0:
            return -1
        if self.hinge_of[v] >= 0:
            return self.class_of(self.hinge_of[v]).code
        cdef i32 lower = self.bottom[self.chain_of[v]]
        cdef i32 upper = self.hinges[lower].up
        cdef Choice below = self.class_of(lower), above = self.class_of(upper)
        if below.code == above.code:
            return below.code
        return self.nearer(below, self.distance(v, lower), above, self.distance(v, upper))

    cdef void look_ahead(self, i32 far, i32 near) noexcept nogil:
        prefetch(&self.parent[far])
        prefetch(&self.weight[far])
        prefetch(&self.hinge_of[far])
        prefetch(&self.chain_of[far])
        prefetch(&self.revealed.label[far])
        self.skeleton.look_ahead(far)

    def predict_all(self):
        """Every vertex, in one pass over the forest."""
        result = np.full(self.parent.shape[0], UNKNOWN, np.int32)
        cdef vector[Choice] choices = vector[Choice](self.hinges.size())
        self.settle_hinges(choices)
        self.settle_skeleton(choices, result)
        self.settle_the_rest(result)
        return result

    cdef int settle_hinges(self, vector[Choice]& choices) except -1:
        """`class_of` for every hinge, from the roots down."""
        cdef vector[Gain] from_above  # what reaches each fork, in the range that `limits` gives
        cdef i64[:, ::1] limits = np.zeros((self.hinges.size(), 2), np.int64)
        cdef i64 i, at
        cdef i32 hinge, up, code
        with nogil:
            for i in range(<i64>self.joined.size()):
                tick(i)
                hinge = self.hinge_of[self.joined[i]]
                if hinge < 0:
                    continue
                if self.label_of(hinge) >= 0:
                    choices[hinge] = Choice(self.label_of(hinge), False)
                    continue
                up = self.hinges[hinge].up
                self.gains.clear()
                for at in range(limits[up, 0], limits[up, 1]):
                    self.gains.add(from_above[at].code, from_above[at].amount)
                self.pass_down(hinge)
                limits[hinge, 0] = from_above.size()
                for code in self.gains.positive:
                    from_above.push_back(Gain(code, self.gains.of[code]))
                limits[hinge, 1] = from_above.size()
                self.add_received(hinge)
                choices[hinge] = top_class(&self.gains, self.revealed, TIE)
        return 0

    cdef int settle_skeleton(self, vector[Choice]& choices, i32[::1] answer) except -1:
        cdef double[::1] to_upper = np.zeros(answer.shape[0])  # from a vertex to the ends of its chain
        cdef double[::1] to_lower = np.zeros(answer.shape[0])
        cdef i64 i
        cdef i32 v, lower, upper
        with nogil:
            for i in range(<i64>self.joined.size()):
                tick(i)
                v = self.joined[i]
                if self.hinge_of[v] < 0:
                    to_upper[v] = to_upper[self.parent[v]] + 1 / self.weight[v]
            for i in range(<i64>self.joined.size() - 1, -1, -1):
                tick(i)
                v = self.joined[i]
                if self.parent[v] >= 0 and self.hinge_of[self.parent[v]] < 0:
                    to_lower[self.parent[v]] = to_lower[v] + 1 / self.weight[v]
                if self.hinge_of[v] >= 0:
                    answer[v] = choices[self.hinge_of[v]].code
                else:
                    lower = self.bottom[self.chain_of[v]]
                    upper = self.hinges[lower].up
                    answer[v] = self.nearer(choices[lower], to_lower[v], choices[upper], to_upper[v])
        return 0

    cdef int settle_the_rest(self, i32[::1] answer) except -1:
        """A vertex off the skeleton takes the answer where it meets it."""
        cdef i32 start, v, code
        with nogil:
            for start in range(answer.shape[0]):
                tick(start)
                v = start
                while v >= 0 and answer[v] == UNKNOWN:
                    v = self.parent[v]
                code = answer[v] if v >= 0 else -1
                v = start
                while v >= 0 and answer[v] == UNKNOWN:
                    answer[v] = code
                    v = self.parent[v]
        return 0
