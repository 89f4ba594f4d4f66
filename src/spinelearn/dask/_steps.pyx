"""The passes over one part that make up a step of conjugate gradients on a cluster.

Contract: blocks have the same number of columns. `group` has an entry for each of the part's own rows and then for
each row of its halo: a row of the coarse block, or -1 where the vertex is held fixed. Nothing is checked here.

Invariant: no input is changed, as Dask may run a task again. Fixed rows of a direction or a residual are 0. Products
use differences, so nothing cancels where weights are uneven.

Source: Hestenes and Stiefel (1952), with the additive coarse correction of Nicolaides (1987).
"""

import numpy as np

from libc.math cimport fabs

from spinelearn._utils._common cimport i32, i64, prefetch, tick, tick_row

cdef enum:
    AHEAD = 24  # entries, for which memory is fetched early


cdef inline void multiply_row(const i32* indices, const double* weights, i64 first, i64 last, i64 entries,
                              const double* own, const double* columns, i64 k, double excess, double* out,
                              int width) noexcept nogil:
    """`width` columns of one row. It is a constant at each call, so that the sums stay in registers."""
    cdef double[4] total
    cdef double weight = 1
    cdef const double* other
    cdef i64 e
    cdef int c
    for c in range(width):
        total[c] = excess * own[c]
    for e in range(first, last):
        if e + AHEAD < entries:
            prefetch(columns + indices[e + AHEAD] * k)
        other = columns + indices[e] * k
        if weights != NULL:
            weight = weights[e]
        for c in range(width):
            total[c] += weight * (own[c] - other[c])
    for c in range(width):
        out[c] = total[c]


def product(const i32[::1] indptr, const i32[::1] indices, const double[::1] weights, const double[::1] excess,
            const i32[::1] group, const double[:, ::1] p):
    """The own rows of q = (L + diag(excess)) p, and their share of p'q."""
    cdef i64 i, c, first, last, k = p.shape[1], m = indices.shape[0]
    cdef const i32* index = &indices[0] if m else NULL
    cdef const double* weight = &weights[0] if m and weights is not None else NULL
    cdef double curvature = 0
    result = np.zeros((excess.shape[0], k))
    cdef double[:, ::1] q = result
    with nogil:
        for i in range(q.shape[0]):
            first = indptr[i]
            last = indptr[i + 1]
            tick_row(i, last - first)
            if group[i] < 0:
                continue
            for c in range(0, k, 4):
                if k - c == 1:
                    multiply_row(index, weight, first, last, m, &p[i, c], &p[0, c], k, excess[i], &q[i, c], 1)
                elif k - c == 2:
                    multiply_row(index, weight, first, last, m, &p[i, c], &p[0, c], k, excess[i], &q[i, c], 2)
                elif k - c == 3:
                    multiply_row(index, weight, first, last, m, &p[i, c], &p[0, c], k, excess[i], &q[i, c], 3)
                else:
                    multiply_row(index, weight, first, last, m, &p[i, c], &p[0, c], k, excess[i], &q[i, c], 4)
            for c in range(k):
                curvature += p[i, c] * q[i, c]
    return result, curvature


def descend(const double[:, ::1] x, const double[:, ::1] r, const double[:, ::1] p, const double[:, ::1] q,
            double alpha, const i32[::1] group, i64 n_groups):
    """x + alpha p, and its largest magnitude; r - alpha q, and its sums over the groups."""
    cdef i64 i, c
    cdef double largest = 0
    solution = np.empty_like(x)
    residual = np.empty_like(r)
    coarse = np.zeros((n_groups, x.shape[1]))
    cdef double[:, ::1] new_x = solution, new_r = residual, sums = coarse
    with nogil:
        for i in range(x.shape[0]):
            tick(i)
            for c in range(x.shape[1]):
                new_x[i, c] = x[i, c] + alpha * p[i, c]
                new_r[i, c] = r[i, c] - alpha * q[i, c]
                largest = max(largest, fabs(new_x[i, c]))
                if group[i] >= 0:
                    sums[group[i], c] += new_r[i, c]
    return solution, largest, residual, coarse


def turn(const double[:, ::1] local, const double[:, ::1] coarse, const i32[::1] group, double beta,
         const double[:, ::1] p, double[:, ::1] out):
    """Set `out` to z + beta p, where z is `local` plus its group's row of `coarse`. Returns z's largest magnitude."""
    cdef i64 i, c
    cdef double z, largest = 0
    with nogil:
        for i in range(local.shape[0]):
            tick(i)
            for c in range(local.shape[1]):
                z = local[i, c] + coarse[group[i], c] if group[i] >= 0 else 0
                out[i, c] = z + beta * p[i, c]
                largest = max(largest, fabs(z))
    return largest
