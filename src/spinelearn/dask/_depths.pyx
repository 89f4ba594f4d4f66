"""Breadth-first search in one part, from depths that are known so far in it and in its halo.

Contract: `old` has a depth for each own row and then for each row of the halo, and UNREACHED where none is known. A
depth is `HOP` times the hops plus the number of the start, so that of two equally near starts the first wins.

Invariant: a depth is the length of some path, so it can only fall. Vertices leave the two queues in order of depth, so
each passes on only its final one.

Source: Dijkstra's method, whose heap is a sorted list of seeds and a plain queue when all edges have the same length.
"""

import numpy as np

from spinelearn._utils._common cimport i32, i64, tick

HOP = 2**32
UNREACHED = 2**62 - 1  # from the start -1, in 32 bits


def lower_depths(const i32[::1] indptr, const i32[::1] indices, const i64[::1] old):
    """The least depth of each own row, by paths that stay in the part after their first edge."""
    cdef i32 n = indptr.shape[0] - 1, v, e, head = 0, tail = 0, next_seed = 0
    cdef i64 hop = HOP
    depths = np.array(old[:n])
    cdef i64[::1] depth = depths
    cdef i32[::1] queue = np.empty(n, np.int32)
    with nogil:
        for v in range(n):
            tick(v)
            for e in range(indptr[v], indptr[v + 1]):
                depth[v] = min(depth[v], old[indices[e]] + hop)
    lowered = np.flatnonzero(depths < old[:n])
    lowered = lowered[np.argsort(depths[lowered])]
    cdef i64[::1] seeds = lowered.astype(np.int64)
    cdef i64[::1] seed_depth = depths[lowered]
    with nogil:
        while head < tail or next_seed < seeds.shape[0]:
            tick(head + <i64>next_seed)
            if next_seed < seeds.shape[0] and (head == tail or seed_depth[next_seed] <= depth[queue[head]]):
                v = seeds[next_seed]
                next_seed += 1
            else:
                v = queue[head]
                head += 1
            for e in range(indptr[v], indptr[v + 1]):
                if indices[e] < n and depth[indices[e]] > depth[v] + hop:
                    depth[indices[e]] = depth[v] + hop
                    queue[tail] = indices[e]
                    tail += 1
    return depths
