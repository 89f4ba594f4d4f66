"""The dual of a support vector machine, by sequential minimal optimisation from any feasible start.

Contract: `gram` is symmetric, and `coefficient` lies between `low` and `high`. `coefficient` and `residual` are updated
in place.

Invariant: the coefficients keep their sum and their bounds, and `residual` is target - gram @ coefficient.

Source: Fan, Chen and Lin (2005), "Working set selection using second order information".
"""

import numpy as np

from libc.math cimport INFINITY

from spinelearn._utils._common cimport i64, poll


def optimise(const double[:, ::1] gram, const double[::1] low, const double[::1] high, double[::1] coefficient,
             double[::1] residual, double tolerance):
    """Move `coefficient` between its bounds, at a fixed sum, to the optimum. Returns the intercept."""
    cdef i64 n = gram.shape[0], i, j, t, free = 0
    cdef double[::1] diagonal = np.diagonal(gram).copy()
    cdef double top, bottom, best, gap, curvature, step, room_i, room_j, total = 0
    with nogil:
        while True:
            poll()
            i = -1
            j = -1
            top = -INFINITY
            bottom = INFINITY
            best = 0
            for t in range(n):  # i is the coefficient that most wants to rise
                if residual[t] > top and coefficient[t] < high[t]:
                    i = t
                    top = residual[t]
            for t in range(n if i >= 0 else 0):  # j is the one whose fall gains most with it
                if residual[t] < top and coefficient[t] > low[t]:
                    gap = top - residual[t]
                    curvature = max(diagonal[i] + diagonal[t] - 2 * gram[i, t], 1e-12)
                    bottom = min(bottom, residual[t])
                    if gap * gap > best * curvature:
                        j = t
                        best = gap * gap / curvature
            if j < 0 or top - bottom < tolerance:
                break
            room_i = high[i] - coefficient[i]
            room_j = coefficient[j] - low[j]
            step = min((top - residual[j]) / max(diagonal[i] + diagonal[j] - 2 * gram[i, j], 1e-12), room_i, room_j)
            coefficient[i] = high[i] if step == room_i else coefficient[i] + step
            coefficient[j] = low[j] if step == room_j else coefficient[j] - step
            for t in range(n):
                residual[t] -= step * (gram[i, t] - gram[j, t])
        for t in range(n):  # the intercept is the residual of any coefficient that is off its bounds
            if coefficient[t] > low[t]:
                bottom = min(bottom, residual[t])
                if coefficient[t] < high[t]:
                    free = free + 1
                    total = total + residual[t]
    return total / free if free else (top + bottom) / 2
