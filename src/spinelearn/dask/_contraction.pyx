"""One round of Borůvka's contraction, on a list of edges that may be a small share of a graph's.

Contract: ends lie in range(len(aggregate)), and aggregates in range(len(sizes)). Without `aggregate` and
`sizes`, each vertex is an aggregate of size 1. Nothing is checked here.

Invariant: an offer holds its priority in its high 32 bits and the aggregate that it names in the low ones, and 0 is
none. It depends on the edge alone, so the largest offer is the same however the edges are ordered and shared out.

Source: Borůvka (1926). Dividing by the size keeps aggregates even, as in the matchings of multilevel partitioners.
"""

import numpy as np

from libcpp.vector cimport vector

from spinelearn._utils._common cimport bits_of, i32, i64, mix, prefetch, tick, u32, u64

cdef enum:
    AHEAD = 16  # edges, for which memory is fetched early


cdef inline u64 offer(double priority, i32 partner) noexcept nogil:
    return (bits_of(priority) >> 32 | 1) << 32 | <u32>partner


def make_offers(const i32[::1] source, const i32[::1] target, const double[::1] weight, const i32[::1] aggregate,
                const float[::1] sizes, u64 seed, u64 sampled_below, u64[::1] best):
    """Raise each aggregate's `best` offer. Returns the hashes of joined pairs that are below `sampled_below`."""
    cdef i64 e, m = source.shape[0]
    cdef i32 a, b
    cdef u64 code, salt = mix(seed + 1)
    cdef double priority
    cdef bint weighted = weight is not None, joined = aggregate is not None
    cdef vector[u64] sample
    with nogil:
        for e in range(m):
            tick(e)
            a = source[e]
            b = target[e]
            if joined:
                a = aggregate[a]
                b = aggregate[b]
            if joined and e + 2 * AHEAD < m:
                prefetch(&aggregate[source[e + 2 * AHEAD]])
                prefetch(&aggregate[target[e + 2 * AHEAD]])
                prefetch(&best[aggregate[source[e + AHEAD]]])
                prefetch(&best[aggregate[target[e + AHEAD]]])
            elif not joined and e + AHEAD < m:
                prefetch(&best[source[e + AHEAD]])
                prefetch(&best[target[e + AHEAD]])
            if a == b:
                continue
            code = mix(salt ^ (<u64>min(source[e], target[e]) << 32 | <u64>max(source[e], target[e])))
            priority = 1 + <i64>(code >> 11) * 2.0 ** -53
            if weighted:
                priority *= weight[e] / 2
            best[a] = max(best[a], offer(priority / sizes[b] if joined else priority, b))
            best[b] = max(best[b], offer(priority / sizes[a] if joined else priority, a))
            code = mix(<u64>min(a, b) << 32 | <u64>max(a, b))
            if code < sampled_below:
                sample.push_back(code)
    return np.array(<u64[:sample.size()]>sample.data()) if sample.size() else np.empty(0, np.uint64)


def accept_offers(const u64[::1] best):
    """Join each aggregate to the one that its best offer names. Returns each one's new number, counted from 0."""
    cdef i32 first, a, number, count = 0
    numbers = np.full(best.shape[0], -1, np.int32)
    cdef i32[::1] joined = numbers
    cdef vector[i32] path
    with nogil:
        for first in range(best.shape[0]):
            tick(first)
            path.clear()
            a = first
            while joined[a] == -1:
                joined[a] = -2  # on the path
                path.push_back(a)
                if best[a]:
                    a = <i32><u32>best[a]
            number = joined[a]
            if number < 0:
                number = count
                count += 1
            for a in path:
                joined[a] = number
    return numbers
