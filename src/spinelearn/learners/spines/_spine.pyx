"""The nearest labelled vertex on a spine, in hops or in resistance.

Contract: a row gets the class of the nearer of the labels on its two sides, in O(log n); equal distances go to the
tie rule.
Invariant: the spine is marked with exactly the labels that `revealed` holds.
Source: thesis 4.4.2; for resistance, the weighted tree algorithm of Cesa-Bianchi, Gentile, Vitale and Zappella (2010).
"""

import numpy as np

from spinelearn._utils._common cimport i32, i64, prefetch
from spinelearn.learners.base._revealed cimport RevealedLabels
from spinelearn.learners.spines._labelled_spine cimport LabelledSpine, Neighbours
from spinelearn.learners.base._online cimport Kernel

cdef double TIE = 1e-12  # resistances this close, relatively, are equal


cdef class HopKernel(Kernel):
    """Distance is the number of steps along the spine."""

    cdef LabelledSpine spine

    def __init__(self, RevealedLabels revealed, LabelledSpine spine):
        Kernel.__init__(self, revealed)
        self.spine = spine

    cdef i32 predict(self, i32 row) except -2 nogil:
        return self.spine.nearest(row, self.spine.around(row), self.revealed)

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        self.revealed.record(row, code)
        self.spine.mark(row, code, self.spine.search(row))
        return 0

    cdef i32 trial(self, i32 row, i32 code) except -2 nogil:
        cdef Neighbours near = self.spine.search(row)
        cdef i32 guess = self.spine.nearest(row, self.spine.inside(row, near), self.revealed)
        self.revealed.record(row, code)
        self.spine.mark(row, code, near)
        return guess

    cdef void look_ahead(self, i32 far, i32 near) noexcept nogil:
        self.spine.look_ahead(far, near)
        prefetch(&self.revealed.label[near])


cdef class ResistanceKernel(HopKernel):
    """`steps[i]` is the resistance between positions i - 1 and i.

    Distances are sums over a tree of partial sums. Differences of running totals would lose small steps that
    follow a large one.
    """

    cdef double[::1] sums  # level 0 holds the steps, and each further level the sums of 16 from the one below
    cdef i64 level[9]  # where each starts

    def __init__(self, RevealedLabels revealed, LabelledSpine spine, steps):
        HopKernel.__init__(self, revealed, spine)
        levels = [steps]
        self.level[0] = 0
        while len(steps) > 16:
            self.level[len(levels)] = self.level[len(levels) - 1] + len(steps)
            steps = np.add.reduceat(steps, np.arange(0, len(steps), 16))
            levels.append(steps)
        self.sums = np.concatenate(levels)

    def steps(self):
        return np.array(self.sums[:self.spine.position.shape[0]])

    cdef double between(self, i64 low, i64 high) noexcept nogil:
        """The resistance between two positions."""
        cdef double total = 0
        cdef int depth = 0
        low, high = low + 1, high + 1
        while low < high:
            while low < high and (low & 15 or high - low <= 16):
                total += self.sums[self.level[depth] + low]
                low += 1
            while low < high and high & 15:
                high -= 1
                total += self.sums[self.level[depth] + high]
            low, high = low >> 4, high >> 4
            depth += 1
        return total

    cdef i32 predict(self, i32 row) except -2 nogil:
        cdef Neighbours near = self.spine.around(row)
        if near.left < 0 or near.right < 0 or self.spine.label(near.left) == self.spine.label(near.right):
            return self.spine.nearest(row, near, self.revealed)
        cdef i32 a = self.spine.label(near.left), b = self.spine.label(near.right)
        cdef i32 at = self.spine.position[row]
        cdef double left = self.between(near.left, at), right = self.between(at, near.right)
        if left < right * (1 - TIE) or right < left * (1 - TIE):
            return a if left < right else b
        return a if self.revealed.prefers(a, b) else b

    cdef i32 trial(self, i32 row, i32 code) except -2 nogil:
        return Kernel.trial(self, row, code)
