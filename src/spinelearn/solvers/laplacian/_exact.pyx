"""Exact Cholesky elimination of a tiny SDDM matrix, which costs less than setting up an iteration.

Contract: `solve` gives a solution wherever there is one. Set-up takes n² memory, and up to n³ time.

Invariant: what is left to eliminate is a graph with excess. Each pivot is a sum of weights and excess, with no
subtraction, so weights that are far apart stay accurate.

Source: the elimination of Grassmann, Taksar and Heyman (1985).
"""

import numpy as np

from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, i32, i64, offsets


cdef class Elimination:
    cdef vector[i32] start  # of each row's entries in the next two
    cdef vector[i32] later  # its neighbours at the time of its elimination
    cdef vector[double] share  # their parts of its pivot
    cdef vector[double] scale  # 1 / the pivot, or 0

    def __init__(self, row_starts, const i32[::1] indices, const double[::1] weights, excess):
        cdef Offsets indptr = offsets(row_starts)
        cdef i64 n = len(excess), i, j, k, entry
        cdef double[::1] ground = np.array(excess)
        cdef double[:, ::1] weight = np.zeros((n, n))
        cdef double pivot, part
        self.start.push_back(0)
        for i in range(n):
            for entry in range(indptr[i], indptr[i + 1]):
                weight[i, indices[entry]] += 1.0 if weights is None else weights[entry]
            pivot = ground[i]
            for j in range(i + 1, n):
                pivot += weight[i, j]
            for j in range(i + 1, n):
                if weight[i, j] > 0:
                    part = weight[i, j] / pivot
                    self.later.push_back(<i32>j)
                    self.share.push_back(part)
                    ground[j] += part * ground[i]
                    for k in range(j + 1, n):  # the star-mesh transform
                        weight[j, k] += part * weight[i, k]
            self.start.push_back(<i32>self.later.size())
            self.scale.push_back(1 / pivot if pivot > 1e-305 else 0)

    def solve(self, double[:, ::1] x):
        """Turn right-hand sides into solutions, in place. The last row of a component without excess gets 0."""
        cdef i64 n = self.scale.size(), k = x.shape[1], i, entry
        if x.shape[0] != n:
            raise ValueError(f"expected {n} rows, not {x.shape[0]}")
        with nogil:
            for i in range(n if k else 0):  # x = L⁻¹ x
                for entry in range(self.start[i], self.start[i + 1]):
                    add(&x[self.later[entry], 0], &x[i, 0], self.share[entry], k)
            for i in range(n - 1 if k else -1, -1, -1):  # x = L'⁻¹ D⁻¹ x
                for entry in range(k):
                    x[i, entry] *= self.scale[i]
                for entry in range(self.start[i], self.start[i + 1]):
                    add(&x[i, 0], &x[self.later[entry], 0], self.share[entry], k)


cdef inline void add(double* target, const double* source, double factor, i64 k) noexcept nogil:
    cdef i64 c
    for c in range(k):
        target[c] += factor * source[c]
