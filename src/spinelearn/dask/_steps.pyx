"""The passes over one part that make up a step of conjugate gradients on a cluster, in single or double precision.

Contract: blocks have the same number of columns. `group` has an entry for each of the part's own rows and then for
each row of its halo: a row of the coarse block, or -1 where the vertex is held fixed. Nothing is checked here.

Invariant: no input is changed, as Dask may run a task again. Fixed rows of a direction or a residual are 0. Products
use differences, so nothing cancels where weights are uneven or a direction is smooth. Sums over rows are in double.

Source: Hestenes and Stiefel (1952), with the additive coarse correction of Nicolaides (1987).
"""

import numpy as np

from cython cimport floating
from libc.math cimport fabs

from spinelearn._utils._common cimport i32, i64, prefetch, tick, tick_row

cdef enum:
    AHEAD = 24  # entries, for which memory is fetched early


cdef struct Row:
    const i32* indices
    const double* weights
    i64 first, last  # of its entries
    i64 entries  # of the whole part
    double excess


cdef inline double multiply_row(const Row* row, const floating* own, const floating* columns, i64 k, floating* out,
                                int width) noexcept nogil:
    """`width` columns of one row, and their share of p'q. It is a constant at each call, so sums stay in registers."""
    cdef floating[8] total, value
    cdef floating weight = 1, curvature = 0
    cdef const floating* other
    cdef i64 e
    cdef int c
    for c in range(width):
        value[c] = own[c]
        total[c] = <floating>row.excess * own[c]
    for e in range(row.first, row.last):
        other = columns + row.indices[min(e + AHEAD, row.entries - 1)] * k
        prefetch(other)
        prefetch(other + width - 1)
        other = columns + row.indices[e] * k
        if row.weights != NULL:
            weight = <floating>row.weights[e]
        for c in range(width):
            total[c] += weight * (value[c] - other[c])
    for c in range(width):
        out[c] = total[c]
        curvature += value[c] * total[c]
    return curvature


def product(const i32[::1] indptr, const i32[::1] indices, const double[::1] weights, const double[::1] excess,
            const i32[::1] group, const floating[:, ::1] p):
    """The own rows of q = (L + diag(excess)) p, and their share of p'q."""
    cdef i64 i, c, k = p.shape[1]
    cdef double curvature = 0
    cdef Row row
    row.entries = indices.shape[0]
    row.indices = &indices[0] if row.entries else NULL
    row.weights = &weights[0] if row.entries and weights is not None else NULL
    result = np.zeros((excess.shape[0], k), np.float32 if floating is float else np.float64)
    cdef floating[:, ::1] q = result
    with nogil:
        for i in range(q.shape[0]):
            row.first = indptr[i]
            row.last = indptr[i + 1]
            row.excess = excess[i]
            tick_row(i, row.last - row.first)
            c = 0 if group[i] >= 0 else k
            while k - c >= 8:
                curvature += multiply_row(&row, &p[i, c], &p[0, c], k, &q[i, c], 8)
                c += 8
            if k - c >= 4:
                curvature += multiply_row(&row, &p[i, c], &p[0, c], k, &q[i, c], 4)
                c += 4
            if k - c == 3:
                curvature += multiply_row(&row, &p[i, c], &p[0, c], k, &q[i, c], 3)
            elif k - c == 2:
                curvature += multiply_row(&row, &p[i, c], &p[0, c], k, &q[i, c], 2)
            elif k - c == 1:
                curvature += multiply_row(&row, &p[i, c], &p[0, c], k, &q[i, c], 1)
    return result, curvature


def plus_multiple(const floating[:, ::1] x, double factor, const floating[:, ::1] p):
    """x + factor p, on the rows of x."""
    result = np.empty_like(x)
    cdef floating[:, ::1] out = result
    cdef floating alpha = <floating>factor
    cdef i64 i
    with nogil:
        for i in range(x.shape[0] * x.shape[1]):
            (&out[0, 0])[i] = (&x[0, 0])[i] + alpha * (&p[0, 0])[i]
    return result


def restrict(const floating[:, ::1] r, const floating[:, ::1] z, const i32[::1] group, i64 n_groups):
    """The sums of r over the groups, and r'z."""
    cdef i64 i, c
    cdef double energy = 0
    cdef floating share
    result = np.zeros((n_groups, r.shape[1]))
    cdef double[:, ::1] sums = result
    with nogil:
        for i in range(r.shape[0]):
            tick(i)
            if group[i] >= 0:
                share = 0
                for c in range(r.shape[1]):
                    sums[group[i], c] += r[i, c]
                    share += r[i, c] * z[i, c]
                energy += share
    return result, energy


def scale_rows(const floating[:, ::1] r, const floating[::1] scale):
    """Each row times its scale. NumPy is slow along short rows."""
    result = np.empty_like(r)
    cdef floating[:, ::1] z = result
    cdef i64 i, c
    with nogil:
        for i in range(r.shape[0]):
            tick(i)
            for c in range(r.shape[1]):
                z[i, c] = scale[i] * r[i, c]
    return result


def turn(const floating[:, ::1] local, const floating[:, ::1] coarse, const i32[::1] group, double factor,
         const floating[:, ::1] p, floating[:, ::1] out):
    """Set `out` to z + factor p, where z is `local` plus its group's row of `coarse`. Returns z's largest magnitude."""
    cdef i64 i, c
    cdef floating z, in_row, largest = 0, beta = <floating>factor
    with nogil:
        for i in range(local.shape[0]):
            tick(i)
            if group[i] >= 0:
                in_row = 0
                for c in range(local.shape[1]):
                    z = local[i, c] + coarse[group[i], c]
                    out[i, c] = z + beta * p[i, c]
                    in_row = max(in_row, <floating>fabs(z))
                largest = max(largest, in_row)
    return largest
