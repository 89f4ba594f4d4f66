"""Solve x = source + C x, with each row accurate relative to its own size.

Contract: C is not negative, and has spectral radius below 1. On return, each row's residual is at most `tolerance`
times that row.

Invariant: x + (I - C)⁻¹ r is the solution. Rows may differ by far more than float64's range, so each has an exponent
of its own, its level. Residuals are pushed largest first, so the work moves outwards as a front, in linear time.

Source: the push method of Andersen, Chung and Lang (2006), with successive over-relaxation.
"""

import numpy as np

cimport cython
from cython.operator cimport dereference
from libc.math cimport fabs, ldexp
from libcpp.deque cimport deque
from libcpp.map cimport map

from spinelearn._utils._common cimport Offsets, bits_of, from_bits, i32, i64, offsets, tick, u64, u8

cdef i64 NOWHERE = -(<i64>1 << 60)  # the level of a row that nothing has reached, and the queue of one that is in none


cdef inline double power_of_two(i64 exponent) noexcept nogil:
    return from_bits(<u64>(exponent + 1023) << 52) if exponent > -1023 else 0


@cython.final
cdef class Front:
    """The solution and its residual, and the rows that wait to be pushed."""

    cdef double[:, ::1] x, r
    cdef double[::1] size
    cdef i64[::1] level, queue
    cdef map[i64, deque[i32]] queues  # by minus the residual's exponent, in steps of 2^8
    cdef double tolerance

    cdef inline int schedule(self, i32 v, double residual) except -1 nogil:
        """Queue `v` if its residual matters, or move it to a more urgent queue."""
        cdef i64 queue = (self.level[v] + <i64>(bits_of(residual) >> 52)) >> 3
        if residual > self.tolerance * self.size[v] and queue > self.queue[v]:
            self.queue[v] = queue
            self.queues[-queue].push_back(v)
        return 0

    cdef inline void relevel(self, i32 v, i64 level) noexcept nogil:
        """Give `v` a higher exponent, at the same value."""
        cdef double factor = power_of_two(self.level[v] - level)
        cdef i64 c
        for c in range(self.x.shape[1]):
            self.x[v, c] *= factor
            self.r[v, c] *= factor
        self.size[v] *= factor
        self.level[v] = level


def spread(row_starts, const i32[::1] indices, const double[::1] mantissa, const i32[::1] exponent,
           sources, const u8[::1] held, double relaxation, double tolerance):
    """The solution, with each row scaled by some power of two. C has the entries mantissa 2^exponent.

    Rows in `held` keep their value in `sources`. `relaxation` is that of SOR, in [1, 2).
    """
    cdef Offsets indptr = offsets(row_starts)
    cdef Front front = Front()
    solution = np.zeros_like(sources)
    front.x = solution
    front.r = sources.copy()
    front.size = np.zeros(len(sources))
    front.tolerance = tolerance
    front.level = np.where(sources.any(axis=1), 0, NOWHERE)
    front.queue = np.full(len(sources), NOWHERE)
    cdef i64 k = sources.shape[1], c, e, steps = 0, queue, level, shift
    cdef double[::1] moved = np.empty(k)
    cdef double total, share, factor, residual
    cdef i32 v, j
    with nogil:
        for v in range(held.shape[0]):
            total = 0
            for c in range(k):
                total += fabs(front.r[v, c])
            front.schedule(v, total)
        while not front.queues.empty():
            queue = dereference(front.queues.begin()).first
            if dereference(front.queues.begin()).second.empty():
                front.queues.erase(front.queues.begin())
                continue
            v = dereference(front.queues.begin()).second.front()
            dereference(front.queues.begin()).second.pop_front()
            if front.queue[v] != -queue:  # it has moved to another since
                continue
            front.queue[v] = NOWHERE
            front.size[v] = 0
            total = 0
            share = 1 if held[v] else relaxation
            for c in range(k):
                moved[c] = share * front.r[v, c]
                front.x[v, c] += moved[c]
                front.r[v, c] -= moved[c]
                front.size[v] += fabs(front.x[v, c])
                total += fabs(moved[c])
            if total == 0:
                continue
            shift = <i64>(bits_of(total) >> 52) - 1023  # `moved` is brought to about 1, at the level below
            for c in range(k):
                moved[c] = ldexp(moved[c], <int>-shift)
            for e in range(indptr[v], indptr[v + 1]):
                steps += 1
                tick(steps)
                j = indices[e]
                level = front.level[v] + shift + exponent[e]
                if held[j]:
                    continue
                if level > front.level[j] + 64:
                    front.relevel(j, level)
                factor = mantissa[e] * power_of_two(level - front.level[j])
                residual = 0
                for c in range(k):
                    front.r[j, c] += factor * moved[c]
                    residual += fabs(front.r[j, c])
                front.schedule(j, residual)
            if not held[v]:
                front.schedule(v, total * (1 - 1 / relaxation))
    return solution
