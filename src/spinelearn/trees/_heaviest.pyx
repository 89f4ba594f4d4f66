"""Maximum spanning forests. Edges are ranked by 32-bit grades, which grow by 2**20 when a score doubles."""

import numpy as np

from libc.math cimport log, sqrt
from libcpp.algorithm cimport binary_search

from spinelearn._utils._common cimport Random, bits_of, i32, i64, tick, u8, u32, u64

cdef enum:
    HUB_SAMPLE = 64  # neighbours that stand for a longer list when common ones are counted
    NOISE_LEVELS = 1024


cdef inline u32 grade_of(double score) noexcept nogil:
    """Rounded to 20 bits, so that scores which differ by rounding alone are equal."""
    return <u32>((bits_of(score) + (<u64>1 << 31)) >> 32)


def grades(const double[::1] score):
    result = np.empty(score.shape[0], np.uint32)
    cdef u32[::1] grade = result
    cdef i64 e
    with nogil:
        for e in range(score.shape[0]):
            grade[e] = grade_of(score[e])
    return result


def strong_edges(const i32[::1] indptr, const i32[::1] indices, const double[::1] weights, double unit,
                 i32 first, i32 last):
    """(a, b, grade) of the edges whose end of higher degree lies in range(first, last).

    An edge scores w (1 + common neighbours) / sqrt(the product of its ends' numbers of neighbours).
    """
    cdef i32 n = indptr.shape[0] - 1, i, j, e, f, size, other, stride, common, out = 0
    cdef i64 room = min(indptr[last] - indptr[first], indices.shape[0] // 2)
    ends, others, result = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.uint32)
    cdef i32[::1] a = ends, b = others
    cdef u32[::1] grade = result
    cdef u8[::1] adjacent = np.zeros(n, np.uint8)
    cdef double score
    with nogil:
        for i in range(first, last):
            size = indptr[i + 1] - indptr[i]
            for e in range(indptr[i], indptr[i + 1]):
                adjacent[indices[e]] = True
            for e in range(indptr[i], indptr[i + 1]):
                j = indices[e]
                other = indptr[j + 1] - indptr[j]
                if other > size or (other == size and j < i):
                    continue
                tick(out)
                common, stride = 0, (other - 1) // HUB_SAMPLE + 1
                if stride == 1:
                    for f in range(indptr[j], indptr[j + 1]):
                        common += adjacent[indices[f]]
                else:
                    for f in range(other // stride):
                        common += stride * adjacent[indices[indptr[j] + f * stride]]
                score = (1 + common) / sqrt(<double>size * other)
                a[out], b[out], grade[out] = i, j, grade_of(score if weights is None else weights[e] / unit * score)
                out += 1
            for e in range(indptr[i], indptr[i + 1]):
                adjacent[indices[e]] = False
    return ends[:out], others[:out], result[:out]


def common_neighbours(const i32[::1] indptr, const i32[::1] indices, const i32[::1] a, const i32[::1] b):
    """How many neighbours the ends of each edge share: exactly, and at a cost set by the end that has fewer."""
    result = np.zeros(a.shape[0], np.int32)
    cdef i32[::1] common = result
    cdef i32 i, e, few, many
    cdef i32* row
    with nogil:
        for i in range(a.shape[0]):
            few, many = a[i], b[i]
            if indptr[few + 1] - indptr[few] > indptr[many + 1] - indptr[many]:
                few, many = many, few
            row = <i32*>&indices[indptr[many]]
            for e in range(indptr[few], indptr[few + 1]):
                common[i] += binary_search(row, row + indptr[many + 1] - indptr[many], indices[e])
    return result


def perturbed(const u32[::1] grade, double noise, u64 seed):
    """The grades of scores that are each divided by an exponential variable to the power `noise`."""
    result = np.empty(grade.shape[0], np.uint32)
    cdef u32[::1] shifted = result
    cdef u32 shift[NOISE_LEVELS]
    cdef Random random = Random(seed)
    cdef i64 e
    cdef u64 draw
    with nogil:
        for e in range(NOISE_LEVELS):
            shift[e] = <u32>(noise * (3 - log(-log((e + 0.5) / NOISE_LEVELS))) / log(2) * 2**20)
        for e in range(grade.shape[0]):
            draw = random.next()
            shifted[e] = grade[e] + shift[draw % NOISE_LEVELS] + <u32>(draw >> 54)
    return result


cdef struct Link:
    i32 a
    i32 b
    u64 key  # the grade, then the edge's number counted down: no two are equal, and the earlier edge wins a tie


cdef inline i32 find(i32* leader, i32 v) noexcept nogil:
    while leader[v] != v:
        leader[v] = leader[leader[v]]
        v = leader[v]
    return v


def maximum_forest(i32 n, const i32[::1] a, const i32[::1] b, const u32[::1] grade):
    """The numbers of the edges in a maximum spanning forest, by Borůvka's contraction."""
    cdef i32 m = a.shape[0], e, v, x, y, kept, groups = n, count = 0, fresh
    cdef u64 key
    result = np.empty(n, np.int32)
    cdef i32[::1] chosen = result, leaders = np.empty(n + 1, np.int32), renamed = np.empty(n, np.int32)
    cdef i32[::1] group = np.arange(n, dtype=np.int32)  # of each vertex
    cdef u64[::1] best = np.zeros(n, np.uint64)
    cdef u64[:, ::1] storage = np.empty((m + 1, 2), np.uint64)
    cdef Link* link = <Link*>&storage[0, 0]
    cdef i32* leader = &leaders[0]
    cdef bint first = True
    with nogil:
        for e in range(m):
            tick(e)
            key = <u64>grade[e] << 32 | ~<u32>e
            best[a[e]], best[b[e]] = max(best[a[e]], key), max(best[b[e]], key)
        while m:
            for v in range(groups):
                leader[v] = v
            for v in range(groups):  # join each group to the other end of its best edge
                tick(v)
                if best[v]:
                    e = <i32>~<u32>best[v]
                    x, y = find(leader, group[a[e]]), find(leader, group[b[e]])
                    if x != y:
                        leader[max(x, y)], chosen[count] = min(x, y), e
                        count += 1
            fresh = 0
            for v in range(groups):  # a leader precedes its followers
                renamed[v] = fresh if leader[v] == v else renamed[leader[v]]
                fresh += leader[v] == v
                best[v] = 0
            for v in range(n):
                group[v] = renamed[group[v]]
            groups, kept = fresh, 0
            for e in range(m):  # drop the edges inside a group
                tick(e)
                if first:
                    x, y, key = renamed[a[e]], renamed[b[e]], <u64>grade[e] << 32 | ~<u32>e
                else:
                    x, y, key = renamed[link[e].a], renamed[link[e].b], link[e].key
                link[kept].a, link[kept].b, link[kept].key = x, y, key
                kept += x != y
            m, first = kept, False
            for e in range(m):
                tick(e)
                x, y, key = link[e].a, link[e].b, link[e].key
                best[x], best[y] = max(best[x], key), max(best[y], key)
    return result[:count]
