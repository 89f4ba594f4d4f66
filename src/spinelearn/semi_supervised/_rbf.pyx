"""Find the entries of a dense kernel that matter, from the logarithms of all of them.

Contract: the matrix is square and exactly symmetric. After `to_logs` its diagonal is -inf and the rest is finite.

Invariant: no entry is exponentiated except relative to its row's largest, so nothing underflows. In `best_paths`, a
settled vertex has its final value, and a waiting one the best value of a path through settled vertices.

Source: Dijkstra's method on a dense matrix, for widest paths and for best sums.
"""

import numpy as np

from libc.math cimport INFINITY, exp, log

from spinelearn._utils._common cimport i32, i64, poll


def to_logs(double[:, ::1] gram, double gamma):
    """Turn dot products into -gamma × squared distance, in place, with -inf on the diagonal. Returns the row maxima."""
    cdef i64 n = gram.shape[0], i, j
    cdef double[::1] norm = np.diagonal(gram).copy()
    result = np.empty(n)
    cdef double[::1] top = result
    cdef double* row
    cdef double own
    with nogil:
        for i in range(n):
            poll()
            row = &gram[i, 0]
            own = norm[i]
            for j in range(n):
                row[j] = gamma * (2 * row[j] - (own + norm[j]))
            row[i] = -INFINITY
            top[i] = largest(row, n)
    return result


cdef inline double largest(const double* values, i64 n) noexcept nogil:
    cdef double lane[8]
    cdef i64 i, c
    for c in range(8):
        lane[c] = values[n - 1]
    for i in range(n // 8):
        for c in range(8):
            lane[c] = max(lane[c], values[8 * i + c])
    for i in range(n - n % 8, n):
        lane[0] = max(lane[0], values[i])
    return max(lane[0], lane[1], lane[2], lane[3], lane[4], lane[5], lane[6], lane[7])


def log_degrees(const double[:, ::1] logs, const double[::1] top):
    result = np.empty(logs.shape[0])
    cdef double[::1] degree = result
    cdef double total
    cdef i64 i, j
    with nogil:
        for i in range(logs.shape[0]):
            poll()
            total = 0
            for j in range(logs.shape[1]):
                if logs[i, j] > top[i] - 45:
                    total += exp(logs[i, j] - top[i])
            degree[i] = top[i] + log(total)
    return result


def best_paths(const double[:, ::1] logs, start, const double[::1] gain):
    """For each vertex, the best value that a path can bring it from `start`, by Dijkstra's method.

    Without `gain`, a path is worth its least entry. With it, a step into j adds the entry and gain[j].
    """
    cdef i64 n = logs.shape[0], v, j, _step
    result = np.full(n, -np.inf)
    cdef double[::1] settled = result, waiting = start.copy()
    cdef double[::1] entry_gain = np.full(n, np.inf) if gain is None else np.array(gain)  # -inf once settled
    cdef double value
    cdef const double* row
    with nogil:
        for _step in range(n):
            poll()
            value = largest(&waiting[0], n)
            v = 0
            if value == -INFINITY:
                break
            while waiting[v] != value:
                v += 1
            settled[v] = value
            waiting[v] = -INFINITY
            entry_gain[v] = -INFINITY
            row = &logs[v, 0]
            if gain is None:
                for j in range(n):
                    waiting[j] = max(waiting[j], min(min(row[j], value), entry_gain[j]))
            else:
                for j in range(n):
                    waiting[j] = max(waiting[j], value + row[j] + entry_gain[j])
    return result


def select(const double[:, ::1] logs, const double[::1] floor, const double[::1] need, const double[::1] offer):
    """CSR (indptr, indices, logs) of the entries that reach, either way round, floor[i] or need[i] - offer[j]."""
    cdef i64 n = logs.shape[0], i, j, count = 0
    indptr = np.zeros(n + 1, np.int64)
    indices = np.empty(n * n + 1, np.int32)  # only the pages that are filled cost memory
    values = np.empty(n * n + 1)
    cdef i64[::1] pointer = indptr
    cdef i32[::1] index = indices
    cdef double[::1] value = values
    cdef double threshold
    with nogil:
        for i in range(n):
            poll()
            for j in range(n):
                threshold = min(min(floor[i], floor[j]), min(need[i] - offer[j], need[j] - offer[i]))
                if logs[i, j] >= threshold and i != j:
                    index[count], value[count] = <i32>j, logs[i, j]
                    count += 1
            pointer[i + 1] = count
    return indptr, indices[:count], values[:count]
