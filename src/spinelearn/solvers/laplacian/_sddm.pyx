"""Single passes over an SDDM matrix: a graph, and each vertex's conductance to ground, its excess.

Contract: the graph is symmetric CSR with no loops, and `weights` is None if all are 1. Only `split` takes any CSR
matrix whose offsets have been checked. Each pass takes linear time. Threads may share a pass that takes a range of
rows, from `first` to `last`.

Invariant: no diagonal is stored. Taking a vertex out adds its edges to its neighbours' excess, so nothing cancels.

Source: an SDDM matrix is the Laplacian of a graph with one grounded vertex (Gremban 1996).
"""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.string cimport memset
from libcpp.algorithm cimport reverse

from spinelearn._utils._common cimport Offsets, bits_of, i32, i64, offsets, prefetch, tick, u32, u64
from spinelearn.graph._csr cimport signed_hash

cdef enum:
    STRETCH = 2048  # rows that are sorted by degree together
    LONG_ROW = 254  # entries, from which on rows are not told apart


def split(row_starts, const i32[::1] indices, const double[::1] data, u64 key, out_starts, i32[::1] out_indices,
          double[::1] out_weights, double[::1] diagonal, double[::1] row_sum, i32 first, i32 last, i64 out, i64 stop):
    """Copy the nonzeros off the diagonal of some rows, negated, to the places from `out` to `stop`, as far as they fit.

    Also writes where each row ends; its sum, or 0 if that is surely rounding; and its diagonal, unless the sum is 0.
    Returns the fields of a `Survey`, which matrices.py describes.
    """
    cdef Offsets indptr = offsets(row_starts), starts = offsets(out_starts)
    cdef bint weighted = out_weights is not None
    cdef i64 i, e, begun = out, row_begun
    cdef u64 balance = 0
    cdef u32 column, largest_column = 0
    cdef double own, others, weight, low = INFINITY, high = -INFINITY
    with nogil:
        for i in range(first, last):
            tick(i)
            own = others = 0
            row_begun = out
            for e in range(indptr[i], indptr[i + 1]):
                column = indices[e]
                largest_column = max(largest_column, column)
                weight = -data[e]
                if column == i or bits_of(weight) << 1 == 0:
                    own -= weight
                    continue
                if out < stop:
                    out_indices[out] = column
                    if weighted:
                        out_weights[out] = weight
                out += 1
                others += weight
                low = min(low, weight)
                high = max(high, weight)
                balance += signed_hash(key, i, column, bits_of(weight), weighted)
            starts.set(i + 1, out)
            row_sum[i] = own - others
            if fabs(own - others) < fabs(own) * min(DBL_EPSILON * (out - row_begun + 4), 1e-13):
                row_sum[i] = 0
            elif own != others:
                diagonal[i] = own
    return out - begun, low, high, largest_column, balance


def inverse_diagonal(row_starts, const double[::1] weights, const double[::1] excess, double[::1] out, i32 first,
                     i32 last):
    """1 / the diagonal, or 0 for an empty row. Returns the diagonal's sum."""
    cdef Offsets indptr = offsets(row_starts)
    cdef i64 i, e
    cdef double diagonal, trace = 0
    with nogil:
        for i in range(first, last):
            tick(i)
            diagonal = excess[i]
            if weights is None:
                diagonal += indptr[i + 1] - indptr[i]
            else:
                for e in range(indptr[i], indptr[i + 1]):
                    diagonal += weights[e]
            out[i] = 1 / diagonal if diagonal > 1e-305 else 0
            trace += diagonal
    return trace


def group_by_degree(row_starts, i32[::1] order, i32[::1] rank, i32 first, i32 last):
    """Sort each stretch that begins in these rows by length, by counting. Gives the new order, and its inverse."""
    cdef Offsets indptr = offsets(row_starts)
    cdef i32 place[LONG_ROW + 2]
    cdef i64 start = (<i64>first + STRETCH - 1) // STRETCH * STRETCH
    cdef i64 stop, v, length
    with nogil:
        while start < last:
            stop = min(start + STRETCH, <i64>order.shape[0])
            memset(place, 0, sizeof(place))
            place[0] = start
            for v in range(start, stop):
                place[min(indptr[v + 1] - indptr[v], <i64>LONG_ROW) + 1] += 1
            for length in range(LONG_ROW):
                place[length + 1] += place[length]
            for v in range(start, stop):
                length = min(indptr[v + 1] - indptr[v], <i64>LONG_ROW)
                order[place[length]] = v
                rank[v] = place[length]
                place[length] += 1
            start = stop


def starts_of(row_starts, const i32[::1] degrees, const i32[::1] rows):
    """The offsets of `rows`, if they are put one after another. They have their own lengths, or else `degrees`."""
    result = np.empty(rows.shape[0] + <i64>1, row_starts.dtype)
    cdef Offsets indptr = offsets(row_starts), starts = offsets(result)
    cdef i64 i, total = 0
    with nogil:
        starts.set(0, 0)
        for i in range(rows.shape[0]):
            total += indptr[rows[i] + 1] - indptr[rows[i]] if degrees is None else degrees[rows[i]]
            starts.set(i + 1, total)
    return result


def restrict(row_starts, const i32[::1] indices, const double[::1] weights, const double[::1] excess,
             const i32[::1] rows, const i32[::1] rank, out_starts, i32[::1] out_indices, double[::1] out_weights,
             double[::1] out_excess, i32 first, i32 last):
    """Copy `rows[first:last]`, renamed by `rank`. An edge to a vertex of rank -1 is added to the excess instead."""
    cdef Offsets indptr = offsets(row_starts)
    cdef Offsets starts = offsets(out_starts)
    cdef i32 i, j
    cdef i64 e, out
    with nogil:
        for i in range(first, last):
            tick(i)
            if i + 16 < last:
                prefetch(indptr.address(rows[i + 16]))
                prefetch(&excess[rows[i + 16]])
                e = indptr[rows[i + 8]]
                if e < indices.shape[0]:
                    prefetch(&indices[e])
                    if weights is not None:
                        prefetch(&weights[e])
            out = starts[i]
            out_excess[i] = excess[rows[i]]
            for e in range(indptr[rows[i]], indptr[rows[i] + 1]):
                j = rank[indices[e]]
                if j < 0:
                    out_excess[i] += 1 if weights is None else weights[e]
                    continue
                out_indices[out] = j
                if weights is not None:
                    out_weights[out] = weights[e]
                out += 1


def kept_degrees(row_starts, const i32[::1] indices, const i32[::1] rank):
    """Each vertex's number of neighbours whose `rank` is not -1. Reads the rows of the others alone."""
    cdef Offsets indptr = offsets(row_starts)
    degrees = np.diff(row_starts).astype(np.int32, copy=False)
    cdef i32[::1] degree = degrees
    cdef i64 v, e
    with nogil:
        for v in range(rank.shape[0]):
            tick(v)
            if rank[v] < 0:
                for e in range(indptr[v], indptr[v + 1]):
                    degree[indices[e]] -= 1
    return degrees


def inflow(row_starts, const i32[::1] indices, const double[::1] weights, const i32[::1] rank,
           i32 size, const i32[::1] sources, const double[:, ::1] values):
    """For each of `size` ranked vertices, the sum over its neighbours in `sources` of weight times `values`."""
    cdef Offsets indptr = offsets(row_starts)
    result = np.zeros((size, values.shape[1]))
    cdef double[:, ::1] total = result
    cdef i64 s, e, c
    with nogil:
        for s in range(sources.shape[0]):
            tick(s)
            for c in range(values.shape[1]):
                if values[s, c] != 0:
                    for e in range(indptr[sources[s]], indptr[sources[s] + 1]):
                        if rank[indices[e]] >= 0:
                            total[rank[indices[e]], c] += values[s, c] * (1 if weights is None else weights[e])
    return result


def ball_depths(row_starts, const i32[::1] indices, const i32[::1] centres, i32 size):
    """The hops that a search from each centre takes to meet `size` vertices, or its whole component if smaller.

    No two centres share a component.
    """
    cdef Offsets indptr = offsets(row_starts)
    result = np.zeros(centres.shape[0], np.int32)
    cdef i32[::1] depth = result, queue = np.empty(size + 1, np.int32)
    cdef unsigned char[::1] seen = np.zeros(indptr.size, np.uint8)
    cdef i32 c, head, tail, level_end
    cdef i64 e
    with nogil:
        for c in range(centres.shape[0]):
            queue[0] = centres[c]
            seen[centres[c]] = True
            head = 0
            tail = 1
            level_end = 1
            while head < tail < size:
                tick(head)
                if head == level_end:
                    depth[c] += 1
                    level_end = tail
                for e in range(indptr[queue[head]], indptr[queue[head] + 1]):
                    queue[tail] = indices[e]
                    tail += (tail < size) & (not seen[indices[e]])  # keeps it only if it is new
                    seen[indices[e]] = True
                head += 1
            depth[c] += tail > level_end
    return result


def is_grounded(row_starts, const i32[::1] indices, const double[::1] excess):
    """True if a few sweeps to and fro show that every vertex is joined to one with excess. False proves nothing.

    They go on only while they cost less than a search would: each vertex that joins earns two mean rows of entries.
    """
    cdef Offsets indptr = offsets(row_starts)
    cdef i32[::1] waiting = np.empty(excess.shape[0] + 1, np.int32)
    cdef unsigned char[::1] joined = np.empty(excess.shape[0], np.uint8)
    cdef i32 v, i, count = 0, kept
    cdef i64 e, budget = indices.shape[0] // 8 + 1000, reward = 2 * indices.shape[0] // max(excess.shape[0], 1)
    with nogil:
        for v in range(excess.shape[0]):
            joined[v] = excess[v] > 0
            waiting[count] = v
            count += not joined[v]
        while 0 < count < excess.shape[0]:
            kept = 0
            for i in range(count):
                tick(i)
                v = waiting[i]
                e = indptr[v]
                while e < indptr[v + 1] and not joined[indices[e]]:
                    e += 1
                joined[v] = e < indptr[v + 1]
                budget += reward * joined[v] - (e - indptr[v] + 1)
                if budget < 0:
                    break
                waiting[kept] = v
                kept += not joined[v]
            if kept == count or budget < 0:
                break
            count = kept
            reverse(&waiting[0], &waiting[count])
    return count == 0


def neighbour_means(row_starts, const i32[::1] indices, const double[::1] weights,
                    const double[:, ::1] values, double[:, ::1] means, i32 first, i32 last):
    """The weighted mean of the neighbours' `values`, for the rows from `first` to `last`; 0 for a lone vertex."""
    cdef Offsets indptr = offsets(row_starts)
    cdef i64 v, e, c, k = values.shape[1]
    cdef double total, weight
    cdef double* mean
    cdef const double* other
    with nogil:
        for v in range(first, last):
            tick(v)
            mean = &means[v, 0]
            total = 0
            for c in range(k):
                mean[c] = 0
            for e in range(indptr[v], indptr[v + 1]):
                if e + 8 < indices.shape[0]:
                    prefetch(&values[indices[e + 8], 0])
                other = &values[indices[e], 0]
                weight = 1 if weights is None else weights[e]
                total += weight
                for c in range(k):
                    mean[c] += weight * other[c]
            for c in range(k if total else 0):
                mean[c] /= total
