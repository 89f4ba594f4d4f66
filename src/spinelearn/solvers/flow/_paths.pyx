"""Shortest paths that can go on from an earlier search, stop at a target, and hear Ctrl-C.

Contract: no length is negative, and `distance` is infinite or the result of an earlier search on the same lengths.

Invariant: vertices leave the queue by rising distance, which is then final. An outdated entry is skipped.

Source: Dijkstra (1959).
"""

from libcpp.queue cimport priority_queue
from libcpp.utility cimport pair

from spinelearn._utils._common cimport Offsets, i32, i64, offsets, prefetch, tick

ctypedef pair[double, i32] Waiting


def shorten(row_starts, const i32[::1] indices, const double[::1] lengths, const i32[::1] sources,
            double[::1] distance, i32[::1] owner=None, i64[::1] via=None, i32 target=-1):
    """Lower `distance` wherever one of `sources` is nearer, by Dijkstra's method, until `target` is settled.

    There, `owner` gets that source and `via` the last entry on the way.
    """
    cdef Offsets indptr = offsets(row_starts)
    cdef priority_queue[Waiting] queue
    cdef i64 i, entry, steps = 0
    cdef i32 v, other
    cdef double reached, offer
    with nogil:
        for i in range(sources.shape[0]):
            v = sources[i]
            distance[v] = 0
            queue.push(Waiting(0, v))
            if owner is not None:
                owner[v] = v
        while not queue.empty():
            reached = -queue.top().first
            v = queue.top().second
            queue.pop()
            if v == target:
                break
            if reached > distance[v]:
                continue
            for entry in range(indptr[v], indptr[v + 1]):
                steps += 1
                tick(steps)
                other = indices[entry]
                offer = reached + lengths[entry]
                if offer < distance[other]:
                    distance[other] = offer
                    queue.push(Waiting(-offer, other))
                    prefetch(indptr.address(other))
                    if owner is not None:
                        owner[other] = owner[v]
                    if via is not None:
                        via[other] = entry
