"""The dual of a support vector machine, by sequential minimal optimisation from any feasible start."""

import numpy as np

from libc.math cimport INFINITY

from spinelearn._utils._common cimport i64, poll


def optimise(const double[:, ::1] gram, const double[::1] low, const double[::1] high, double[::1] coefficient,
             double[::1] miss, double tolerance):
    """Move `coefficient` between its bounds, at a fixed sum, to the optimum. Returns the intercept.

    `miss` is target - gram @ coefficient, and stays so. Pairs are chosen by their gain (Fan, Chen and Lin 2005).
    """
    cdef i64 n = gram.shape[0], i, j, t, free = 0
    cdef double[::1] own = np.diagonal(gram).copy()
    cdef double top, bottom, best, gap, curve, step, room_i, room_j, total = 0
    with nogil:
        while True:
            poll()
            i, j, top, bottom, best = -1, -1, -INFINITY, INFINITY, 0
            for t in range(n):
                if miss[t] > top and coefficient[t] < high[t]:
                    i, top = t, miss[t]
            for t in range(n if i >= 0 else 0):
                if miss[t] < top and coefficient[t] > low[t]:
                    gap, curve = top - miss[t], max(own[i] + own[t] - 2 * gram[i, t], 1e-12)
                    bottom = min(bottom, miss[t])
                    if gap * gap > best * curve:
                        j, best = t, gap * gap / curve
            if j < 0 or top - bottom < tolerance:
                break
            room_i, room_j = high[i] - coefficient[i], coefficient[j] - low[j]
            step = min((top - miss[j]) / max(own[i] + own[j] - 2 * gram[i, j], 1e-12), room_i, room_j)
            coefficient[i] = high[i] if step == room_i else coefficient[i] + step
            coefficient[j] = low[j] if step == room_j else coefficient[j] - step
            for t in range(n):
                miss[t] -= step * (gram[i, t] - gram[j, t])
        for t in range(n):
            if coefficient[t] > low[t]:
                bottom = min(bottom, miss[t])
                if coefficient[t] < high[t]:
                    free, total = free + 1, total + miss[t]
    return total / free if free else (top + bottom) / 2
