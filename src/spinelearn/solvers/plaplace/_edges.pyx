"""The loops over edges of Newton's method for sum w |d|^p, which is smoothed to sum w (d² + epsilon²)^(p/2).

Contract: edge e runs from a[e] to b[e], weights are positive, and all arrays of edges have one length. Edges are
independent, so threads may each take a slice.

Invariant: for p > 1 every conductance is positive, as the flow is clipped to what the edge can carry.

Source: the primal-dual linearisation of Chan, Golub and Mulet (1999), for any p.
"""

import numpy as np

from libc.math cimport exp, fabs, log, sqrt

from spinelearn._utils._common cimport i32, i64, tick


cdef inline double power(double x, double exponent) noexcept nogil:
    return exp(exponent * log(x)) if x > 0 else 0


def differences(const i32[::1] a, const i32[::1] b, const double[::1] x):
    """x[a] - x[b], where the vertex after the last of `x` is ground."""
    result = np.empty(a.shape[0])
    cdef double[::1] d = result
    cdef i64 e
    with nogil:
        for e in range(a.shape[0]):
            tick(e)
            d[e] = (x[a[e]] if a[e] < x.shape[0] else 0) - (x[b[e]] if b[e] < x.shape[0] else 0)
    return result


def divergence(i32 n, const i32[::1] a, const i32[::1] b, const double[::1] flow):
    """The net flow out of each of `n` vertices, and last of ground."""
    result = np.zeros(n + 1)
    cdef double[::1] out = result
    cdef i64 e
    with nogil:
        for e in range(a.shape[0]):
            tick(e)
            out[a[e]] += flow[e]
            out[b[e]] -= flow[e]
    return result


def linearise(const double[::1] w, const double[::1] d, const double[::1] flow, double[::1] gradient,
              double[::1] conductance, double p, double epsilon):
    """Each edge's gradient and Newton conductance. Returns the smoothed energy.

    Below p = 2 the curvature comes from `flow`, the dual variable, which keeps steps from overshooting at a kink.
    """
    cdef double energy = 0, square, secant, capacity, bend
    cdef i64 e
    with nogil:
        for e in range(d.shape[0]):
            tick(e)
            square = d[e] * d[e] + epsilon * epsilon
            secant = w[e] * power(square, p / 2 - 1)  # gradient / d
            if p < 2:
                capacity = secant * sqrt(square)
                bend = max(-capacity, min(capacity, flow[e])) * d[e] / square
            else:
                bend = secant * (d[e] * d[e] / square)
            gradient[e] = secant * d[e]
            conductance[e] = secant - (2 - p) * bend
            energy += secant * square
    return energy


def energy_at(const double[::1] w, const double[::1] d, const double[::1] move, double step, double p, double epsilon):
    """The smoothed energy at d + step * move."""
    cdef double energy = 0, x
    cdef i64 e
    with nogil:
        for e in range(d.shape[0]):
            tick(e)
            x = d[e] + step * move[e]
            energy += w[e] * power(x * x + epsilon * epsilon, p / 2)
    return energy


def dual_terms(const double[::1] w, const double[::1] d, const double[::1] flow, double q):
    """The work, sum flow d, and the norm that is dual to the energy's, (sum w |flow / w|^q)^(1/q)."""
    cdef double work = 0, largest = 0, total = 0
    cdef i64 e
    with nogil:
        for e in range(d.shape[0]):
            tick(e)
            work += flow[e] * d[e]
            largest = max(largest, fabs(flow[e]) / w[e])
        for e in range(d.shape[0] if largest else 0):
            tick(e)
            total += w[e] * power(fabs(flow[e]) / w[e] / largest, q)
    return work, largest * power(total, 1 / q)
