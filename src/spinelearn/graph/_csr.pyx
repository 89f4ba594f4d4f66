"""Build and inspect canonical adjacency: symmetric CSR with sorted rows, and no loops, repeats or zeros.

Contract: callers have checked that every index is in range and that `indptr` rises from 0; nothing here does.
`breadth_first` and `edge_list` need canonical arrays. No input is changed.

Invariant: while a graph is built, each edge is held once, under its lower end. Mirroring those sorted buckets in order
fills every row in ascending order, so no second sort is needed.

Source: counting sort and breadth-first search; symmetry is tested by an additive hash of the two triangles.
"""

import os

import numpy as np

from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, bits_of, i32, i64, mix, offsets, prefetch, tick, tick_row, u32, u64

from spinelearn._utils.arrays import offset_type

ctypedef pair[u32, double] Entry  # (2 * the higher end + the direction, weight)


def is_canonical(row_starts, const i32[::1] indices, const double[::1] weights):
    """Whether the rows are sorted, free of loops and repeats, and symmetric. The arrays must be safe to walk.

    Symmetry is checked without jumping about: the hashes of the two triangles must have the same sum. The hash has a
    secret key, so an unsymmetric matrix passes with a chance of about 2^-64.
    """
    cdef Offsets indptr = offsets(row_starts)
    cdef u64 key = int.from_bytes(os.urandom(8), "little"), balance = 0, code, i, j
    cdef i64 e, last
    cdef bint weighted = weights is not None, rows_sorted = True
    with nogil:
        for i in range(<u64>indptr.size - 1):
            tick_row(i, indptr[i + 1] - indptr[i])
            last = -1
            for e in range(indptr[i], indptr[i + 1]):
                j = indices[e]
                rows_sorted &= (<i64>j > last) & (j != i)
                code = mix(key ^ (min(i, j) << 32 | max(i, j)))
                if weighted:
                    code = mix(code ^ bits_of(weights[e]))
                balance += code * (2 * <u64>(j > i) - 1)
                last = j
            if not rows_sorted:
                break
    return rows_sorted and balance == 0


cdef i64 merge_row(u32* key, double* weight, i64 start, i64 stop, i64 out, vector[Entry]& row) except -1 nogil:
    """Sort one bucket and write its distinct edges from `out` on. Repeats add; two directions take the larger."""
    cdef i64 e, first = out
    cdef double total = 0
    if weight == NULL:
        sort(key + start, key + stop)
        for e in range(start, stop):
            if out == first or key[out - 1] != key[e] >> 1:
                key[out] = key[e] >> 1
                out += 1
        return out
    row.clear()
    for e in range(start, stop):
        row.push_back(Entry(key[e], weight[e]))
    sort(row.begin(), row.end())
    for e in range(stop - start):
        total = row[e].second + (total if e and row[e].first == row[e - 1].first else 0)
        if out == first or key[out - 1] != row[e].first >> 1:
            key[out] = row[e].first >> 1
            weight[out] = 0
            out += 1
        weight[out - 1] = max(weight[out - 1], total)
    return out


def from_edges(i32 n, const i32[::1] source, const i32[::1] target, const double[::1] weight):
    """Canonical (indptr, indices, weights) of an edge list whose ends lie in range(n)."""
    cdef i64 m = source.shape[0], e, at, start = 0, out = 0
    cdef i32 i, a, b
    cdef bint weighted = weight is not None
    cdef i64[::1] end = np.zeros(n + <i64>1, np.int64)
    cdef u32[::1] key = np.empty(m + 1, np.uint32)
    cdef double[::1] value = np.empty(m + 1 if weighted else 1)
    cdef vector[Entry] row
    with nogil:  # bucket each edge under its lower end
        for e in range(m):
            tick(e)
            if source[e] != target[e] and not (weighted and weight[e] == 0):
                end[min(source[e], target[e]) + 1] += 1
        for i in range(n):
            end[i + 1] += end[i]
        for e in range(m):
            tick(e)
            a, b = source[e], target[e]
            if a != b and not (weighted and weight[e] == 0):
                at = end[min(a, b)]
                end[min(a, b)] = at + 1
                key[at] = 2 * <u32>max(a, b) + (a > b)
                if weighted:
                    value[at] = weight[e]
        for i in range(n):
            tick_row(i, end[i] - start)
            out = merge_row(&key[0], &value[0] if weighted else NULL, start, end[i], out, row)
            start = end[i]
            end[i] = out
    return mirrored(n, end, key[:out], value if weighted else None)


cdef mirrored(i32 n, const i64[::1] end, const u32[::1] higher, const double[::1] value):
    """Both triangles from the upper one, whose row i stops at end[i]."""
    cdef i64 m = higher.shape[0], e, start = 0
    cdef i32 i, j
    indptr, indices = np.zeros(n + <i64>1, offset_type(2 * m)), np.empty(2 * m, np.int32)
    weights = None if value is None else np.empty(2 * m)
    cdef Offsets pointer = offsets(indptr)
    cdef i32[::1] index = indices
    cdef double[::1] weight = weights
    with nogil:
        for e in range(m):
            tick(e)
            pointer.set(higher[e] + 1, pointer[higher[e] + 1] + 1)
        for i in range(n):
            pointer.set(i + 1, pointer[i + 1] + pointer[i] + end[i] - start)
            start = end[i]
    cursors = indptr.copy()
    cdef Offsets cursor = offsets(cursors)
    start = 0
    with nogil:
        for i in range(n):
            for e in range(start, end[i]):
                tick(e)
                j = higher[e]
                index[cursor[i]], index[cursor[j]] = j, i
                if value is not None:
                    weight[cursor[i]] = weight[cursor[j]] = value[e]
                cursor.set(i, cursor[i] + 1)
                cursor.set(j, cursor[j] + 1)
            start = end[i]
    return indptr, indices, weights


def breadth_first(row_starts, const i32[::1] indices):
    """Each vertex's component, numbered by lowest vertex; those lowest vertices; and the order of the search."""
    cdef Offsets indptr = offsets(row_starts)
    cdef i32 n = indptr.size - 1, root, v, head = 0, tail = 0, count = 0
    cdef i64 e
    labels = np.full(n, -1, np.int32)
    roots = np.empty(n, np.int32)
    order = np.empty(n, np.int32)
    cdef i32[::1] label = labels, lowest = roots, queue = order
    with nogil:
        for root in range(n):
            if label[root] >= 0:
                continue
            label[root] = count
            lowest[count] = root
            queue[tail] = root
            head, tail = tail, tail + 1
            while head < tail < n:
                tick(head)
                if head + 8 < tail:
                    prefetch(indptr.address(queue[head + 8]))
                    prefetch(&indices[indptr[queue[head + 4]]])
                v = queue[head]
                head += 1
                for e in range(indptr[v], indptr[v + 1]):
                    if label[indices[e]] < 0:
                        label[indices[e]] = count
                        queue[tail] = indices[e]
                        tail += 1
            count += 1
    return labels, roots[:count].copy(), order


def edge_list(row_starts, const i32[::1] indices, const double[::1] weights):
    """Each edge once, as (lower end, higher end, weight), in row order."""
    cdef Offsets indptr = offsets(row_starts)
    cdef i64 m = indices.shape[0] // 2, e, out = 0
    cdef i32 i
    lows = np.empty(m, np.int32)
    highs = np.empty(m, np.int32)
    values = None if weights is None else np.empty(m)
    cdef i32[::1] low = lows, high = highs
    cdef double[::1] value = values
    with nogil:
        for i in range(indptr.size - 1):
            tick(i)
            for e in range(indptr[i], indptr[i + 1]):
                if out < m:
                    low[out] = i
                    high[out] = indices[e]
                    if weights is not None:
                        value[out] = weights[e]
                    out += indices[e] > i
    return lows, highs, values
