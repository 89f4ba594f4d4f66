cimport cython

from spinelearn._utils._common cimport choose, i32, prefetch
from spinelearn.learners.base._revealed cimport RevealedLabels


cdef extern from "position_set.hpp" namespace "spinelearn" nogil:
    cdef struct Neighbours:
        i32 left
        i32 right

    cdef cppclass PositionSet:
        void reset(i32 n) except +
        void look_ahead(i32 position)
        Neighbours around(i32 position)
        void insert(i32 position, Neighbours near)
        int black_height()


@cython.final
cdef class LabelledSpine:
    cdef i32[:] position  # of each row
    cdef i32[::1] label  # at each position that is in `labelled`
    cdef PositionSet labelled
    cdef const i32[::1] component  # of each row
    cdef i32[::1] start  # the first position of each component, and then n
    cdef bint connected

    cdef bint place(self, const i32[::1] order) except -1

    cdef inline void look_ahead(self, i32 far, i32 near) noexcept nogil:
        prefetch(&self.position[far])
        prefetch(&self.label[self.position[near]])
        self.labelled.look_ahead(self.position[near])

    cdef inline Neighbours search(self, i32 row) noexcept nogil:
        """The nearest labelled positions on both sides of `row`, in any component."""
        return self.labelled.around(self.position[row])

    cdef inline Neighbours inside(self, i32 row, Neighbours near) noexcept nogil:
        """`near` without what lies outside the component of `row`."""
        if not self.connected:
            near.left = choose(near.left < self.start[self.component[row]], -1, near.left)
            near.right = choose(near.right >= self.start[self.component[row] + 1], -1, near.right)
        return near

    cdef inline Neighbours around(self, i32 row) noexcept nogil:
        """The nearest labelled positions on both sides of `row` in its component."""
        return self.inside(row, self.search(row))

    cdef inline void mark(self, i32 row, i32 code, Neighbours near) noexcept nogil:
        """Label `row`, given what `search` says of it."""
        self.labelled.insert(self.position[row], near)
        self.label[self.position[row]] = code

    cdef inline i32 nearest(self, i32 row, Neighbours near, RevealedLabels revealed) noexcept nogil:
        """The class of the nearer of `near`, in hops."""
        if near.left < 0 or near.right < 0:
            return -1 if near.left == near.right else self.label[max(near.left, near.right)]
        cdef i32 a = self.label[near.left], b = self.label[near.right]
        cdef i32 lead = (near.right - self.position[row]) - (self.position[row] - near.left)
        return choose(lead + revealed.prefers(a, b) > 0, a, b)
