"""Lower bounds on the harmonic scores of classes that share columns.

Contract: `scores` has a row for each free vertex, and is the harmonic extension of the 0s and 1s in `values`, which has
a row for each label. Cell i holds label i. In cell x, column j stands for the class `owners[x, j]`, and a label's own
column stands for its class in its own cell. Nothing is checked here.

Invariant: a column's fence is the edges whose ends have different owners. Inside the fence around a class, the rest of
the column comes from walks that cross it. So that rest is at most the extension of `crossings`, which counts every
crossing. It is also at most any multiple of that extension which covers the whole column along the fence.

Source: the union bound, and the maximum principle for superharmonic functions (Doyle and Snell 1984).
"""

import numpy as np

from spinelearn._utils._common cimport i32, i64, tick


def crossings(const i32[::1] tails, const i32[::1] heads, const double[::1] weights, const i32[::1] cell,
              const i32[::1] rank, const i32[:, ::1] owners, const double[:, ::1] values, const double[:, ::1] scores):
    """At each free vertex, the sum of weight times score over its neighbours beyond the fence.

    The entries are those between cells. `rank` is each vertex's row in `scores`, or -1 for a label.
    """
    result = np.zeros((scores.shape[0], scores.shape[1]))
    cdef double[:, ::1] total = result
    cdef const double* beyond
    cdef i64 e, j
    cdef i32 row, here, there
    with nogil:
        for e in range(tails.shape[0]):
            tick(e)
            row = rank[tails[e]]
            here = cell[tails[e]]
            there = cell[heads[e]]
            beyond = &scores[rank[heads[e]], 0] if rank[heads[e]] >= 0 else &values[there, 0]
            for j in range(scores.shape[1] if row >= 0 else 0):
                if owners[here, j] != owners[there, j] and beyond[j] > 0:
                    total[row, j] += weights[e] * beyond[j]
    return result


def lower_bounds(const double[:, ::1] scores, const double[:, ::1] sources, double[:, ::1] extension, double error,
                 const i32[::1] cell, const i32[:, ::1] owners, i32 n_classes):
    """Overwrite the `extension` of the `crossings` in `sources`, which is right to within `error`, with the bounds.

    Here `cell` has an entry for each free vertex.
    """
    cdef double[::1] multiple = np.zeros(n_classes + 1)  # for each owner, from -1 up
    cdef double needed
    cdef i64 v, j
    cdef i32 owner
    with nogil:
        for v in range(scores.shape[0]):
            tick(v)
            for j in range(scores.shape[1]):
                if sources[v, j] > 0:
                    owner = owners[cell[v], j]
                    needed = min(scores[v, j] / (max(extension[v, j], 0) + error), 1)
                    multiple[owner + 1] = max(multiple[owner + 1], needed)
        for v in range(scores.shape[0]):
            tick(v)
            for j in range(scores.shape[1]):
                owner = owners[cell[v], j]
                extension[v, j] = scores[v, j] - multiple[owner + 1] * (max(extension[v, j], 0) + 3 * error)
