cimport cython
from libcpp.algorithm cimport fill_n

from spinelearn._utils._common cimport choose, i32, prefetch, u32
from spinelearn.learners.base._revealed cimport RevealedLabels

cdef enum:
    BLOCK = 64
    MIXED = -1
    EMPTY = -2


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
    cdef i32[::1] block_code  # of all labels in a block of positions, or MIXED or EMPTY
    cdef i32[::1] own_code  # of each labelled position in a MIXED block. Most are not, which spares cache misses
    cdef PositionSet labelled
    cdef const i32[::1] component  # of each row
    cdef i32[::1] start  # the first position of each component, and then n
    cdef bint connected

    cdef bint place(self, const i32[::1] order) except -1

    cdef inline void look_ahead(self, i32 far, i32 near) noexcept nogil:
        prefetch(&self.position[far])
        prefetch(self.code_at(self.position[near]))
        self.labelled.look_ahead(self.position[near])

    cdef inline i32* code_at(self, i32 at) noexcept nogil:
        cdef i32* shared = &self.block_code[<u32>at // BLOCK]
        cdef i32* own = &self.own_code[at]
        return own if shared[0] == MIXED else shared

    cdef inline i32 label(self, i32 at) noexcept nogil:
        """The class at a labelled position."""
        return self.code_at(at)[0]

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
        cdef i32 at = self.position[row]
        cdef i32* shared = &self.block_code[<u32>at // BLOCK]
        self.labelled.insert(at, near)
        if (shared[0] >= 0) & (shared[0] != code):
            fill_n(&self.own_code[at - at % BLOCK], <i32>BLOCK, shared[0])
            shared[0] = MIXED
        self.code_at(at)[0] = code

    cdef inline i32 nearest(self, i32 row, Neighbours near, RevealedLabels revealed) noexcept nogil:
        """The class of the nearer of `near`, in hops."""
        if near.left < 0 or near.right < 0:
            return -1 if near.left == near.right else self.label(max(near.left, near.right))
        cdef i32 a = self.label(near.left), b = self.label(near.right)
        cdef i32 lead = (near.right - self.position[row]) - (self.position[row] - near.left)
        return choose(lead + revealed.prefers(a, b) > 0, a, b)
