"""Maximum flow between two sets of vertices, along shortest paths, with distances that are kept up to date.

Contract: the graph is symmetric, canonical CSR, and each edge carries up to its weight either way. Once constructed, a
`MaxFlow` holds a maximum flow, exact but for `ROUNDING`.

Invariant: two regions grow from the sources and the sinks, one level at a time. A vertex's level is its distance from
its terminals along open arcs. Its support counts the open arcs that reach it from the level below, and when none is
left it becomes an orphan. Once all paths of one length are full, the orphans find their new levels together.

Source: Dinic (1970), and the incremental breadth-first search of Goldberg, Hed, Kaplan, Tarjan and Werneck (2011).
"""

import numpy as np

cimport cython
from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, choose, i32, i64, offsets, prefetch, tick, u32, u8

cdef double ROUNDING = 1e-12  # a residual below this share of its edge's weight is rounding, and counts as none


def mirror_entries(indptr, const i32[::1] indices):
    """For the entry (i, j) of canonical adjacency, the position of (j, i)."""
    result = np.empty(indices.shape[0], indptr.dtype)
    cursors = indptr.copy()
    cdef Offsets mirror = offsets(result), cursor = offsets(cursors)
    cdef i64 e
    with nogil:
        for e in range(indices.shape[0]):
            tick(e)
            mirror.set(e, cursor[indices[e]])
            cursor.set(indices[e], cursor[indices[e]] + 1)
    return result


cdef inline u8 blocking_bit(i32 sign) noexcept nogil:
    """The bit of `full` that stops flow outwards along an entry for `sign` 1, or inwards for -1."""
    return 1 if sign > 0 else 2


@cython.final
cdef class MaxFlow:
    """`side` is 1 at sources, -1 at sinks and 0 elsewhere. `flows` has the flow along each entry.

    A method's `sign` picks the region, and an arc is open if it has room in the direction in which that region grows.
    """

    cdef object arrays  # which the offsets view
    cdef Offsets indptr, mirror
    cdef const i32[::1] indices
    cdef const double[::1] weights
    cdef readonly object flows
    cdef double[::1] flow
    cdef u8[::1] full  # of each entry: bit 1 if no more can flow out along it, and bit 2 if no more can flow in
    cdef i32[::1] level  # positive in the sources' region, negative in the sinks', 0 in neither
    cdef i32[::1] support  # open arcs from the level below
    cdef i32[::1] arc  # where in its row the search for such an arc resumes; for an orphan, see `adopt`
    cdef vector[vector[i32]] waiting[2]  # by region, sources first, then by level: vertices that are yet to be scanned
    cdef vector[i32] orphans[2]
    cdef vector[i64] path
    cdef i64 n_orphans[2]  # so far
    cdef readonly i64 visits  # to a vertex or a path, so far
    cdef readonly i64 arcs_read  # in tracing paths and dropping orphans, so far

    def __init__(self, indptr, indices, weights, mirror, side):
        self.arrays = indptr, mirror
        self.indptr = offsets(indptr)
        self.indices = indices
        self.weights = weights
        self.mirror = offsets(mirror)
        self.flow = self.flows = np.zeros(len(indices))
        self.full = np.zeros(len(indices), np.uint8)
        self.level = side
        self.support = np.zeros(len(side), np.int32)
        self.arc = np.zeros(len(side), np.int32)
        cdef i32 v, sign
        with nogil:
            self.waiting[0].resize(2)
            self.waiting[1].resize(2)
            for v in range(self.level.shape[0]):
                if self.level[v]:
                    self.waiting[self.level[v] < 0][1].push_back(v)
            while self.waiting[0].back().size() and self.waiting[1].back().size():
                sign = 1 if self.growth_cost(1) <= self.growth_cost(-1) else -1
                self.fill_paths(sign)
                self.adopt(1)
                self.adopt(-1)
                self.waiting[sign < 0].resize(self.height(sign) + 2)
                self.scan(sign, self.height(sign) - 1)

    cdef inline i32 height(self, i32 sign) noexcept nogil:
        """The level of the frontier. No open arc leaves the region from below it."""
        return self.waiting[sign < 0].size() - 1

    cdef inline i64 growth_cost(self, i32 sign) noexcept nogil:
        """The region for which this is less grows next."""
        return self.n_orphans[sign < 0] + self.waiting[sign < 0].back().size()

    cdef inline i32 visit(self, vector[i32]& queue, size_t i) except -1 nogil:
        """The vertex at `i`, with the rows of those to come on their way into the cache."""
        cdef i64 e
        self.visits += 1
        tick(self.visits)
        if i + 8 < queue.size():
            prefetch(self.indptr.address(queue[i + 8]))
            e = self.indptr[queue[i + 4]]
            if e < self.indices.shape[0]:
                prefetch(&self.indices[e])
                prefetch(&self.indices[min(e + 12, self.indices.shape[0] - 1)])
                prefetch(&self.full[e])
        return queue[i]

    cdef int scan(self, i32 sign, i32 depth) except -1 nogil:
        """Let the vertices that wait at `depth` support their neighbours, and pull them to the next level."""
        cdef vector[i32]* queue = &self.waiting[sign < 0][depth]
        cdef const i32* indices = &self.indices[0]
        cdef const u8* full = &self.full[0]
        cdef i32* level = &self.level[0]
        cdef i32* support = &self.support[0]
        cdef i32 v, other, found
        cdef i64 e
        cdef u8 bit = blocking_bit(sign)
        cdef size_t i
        for i in range(queue.size()):
            v = self.visit(queue[0], i)
            if sign * level[v] != depth:  # it has moved since it was queued
                continue
            for e in range(self.indptr[v], self.indptr[v + 1]):
                other = indices[e]
                found = choose(full[e] & bit, 1, sign * level[other])  # a full arc finds nothing new
                support[other] += found == depth + 1
                if <u32>(found - 1) > <u32>depth:  # in no region, or placed too high
                    level[other] = sign * (depth + 1)
                    support[other] = 1
                    self.arc[other] = 0
                    queue[1].push_back(other)
        queue.clear()
        return 0

    cdef int fill_paths(self, i32 sign) except -1 nogil:
        """Fill every shortest path from the frontier into the other region."""
        cdef vector[i32]* frontier = &self.waiting[sign < 0].back()
        cdef i32 v, top = sign * self.height(sign)
        cdef i64 e
        cdef u8 bit = blocking_bit(sign)
        cdef size_t i
        for i in range(frontier.size()):
            v = self.visit(frontier[0], i)
            if self.level[v] != top:
                continue
            for e in range(self.indptr[v], self.indptr[v + 1]):
                while sign * self.level[self.indices[e]] < 0 and not self.full[e] & bit and self.level[v]:
                    self.augment(v, e, sign)
        return 0

    cdef inline double room(self, i64 e, i32 sign) noexcept nogil:
        """What more the entry's edge can carry, outwards for `sign` 1 and inwards for -1."""
        return (1 if self.weights is None else self.weights[e]) - sign * self.flow[e]

    cdef inline bint send(self, i64 e, i32 sign, double amount) noexcept nogil:
        """Returns whether that fills the edge."""
        cdef double weight = 1 if self.weights is None else self.weights[e]
        cdef bint fills = self.room(e, sign) - amount <= ROUNDING * weight
        cdef double flow = sign * weight if fills else self.flow[e] + sign * amount
        self.flow[e] = flow
        self.flow[self.mirror[e]] = -flow
        self.full[e] = (flow >= weight) + 2 * (flow <= -weight)
        self.full[self.mirror[e]] = (flow <= -weight) + 2 * (flow >= weight)
        return fills

    cdef double trace_path(self, i32 v, i32 sign, double amount) except -1 nogil:
        """Add to `path` the entries that lead from `v` down to a terminal. Returns as much of `amount` as they take."""
        cdef i32 below = self.level[v] - sign
        cdef i64 e
        while below:
            e = self.indptr[v] + self.arc[v]
            while self.level[self.indices[e]] != below or self.full[e] & blocking_bit(-sign):
                e += 1
            self.arcs_read += e - self.indptr[v] - self.arc[v] + 1
            self.path.push_back(e)
            self.arc[v] = e - self.indptr[v]
            amount = min(amount, self.room(e, -sign))
            v = self.indices[e]
            below -= sign
        return amount

    cdef int augment(self, i32 v, i64 bridge, i32 sign) except -1 nogil:
        """Fill the path that runs from a terminal up to `v`, across the entry `bridge`, and down the other region."""
        cdef size_t i, own
        self.path.clear()
        cdef double amount = self.trace_path(v, sign, self.room(bridge, sign))
        own = self.path.size()
        amount = self.trace_path(self.indices[bridge], -sign, amount)
        self.visits += 1
        tick(self.visits)
        self.send(bridge, sign, amount)
        for i in range(self.path.size()):
            if self.send(self.path[i], -sign if i < own else sign, amount):
                self.lose_support(self.indices[self.mirror[self.path[i]]], sign if i < own else -sign)
        return 0

    cdef int lose_support(self, i32 v, i32 sign) except -1 nogil:
        """Take one support from `v`. If it was the last, `v` is an orphan, and so is all that rests on it alone."""
        cdef vector[i32]* queue = &self.orphans[sign < 0]
        cdef const i32* indices = &self.indices[0]
        cdef const u8* full = &self.full[0]
        cdef i32* level = &self.level[0]
        cdef i32* support = &self.support[0]
        cdef i32 other, above, top = sign * self.height(sign)
        cdef i64 e
        cdef u8 bit = blocking_bit(sign)
        cdef bint rests
        cdef size_t i = queue.size()
        support[v] -= 1
        if support[v] == 0:
            queue.push_back(v)
        while i < queue.size():
            v = self.visit(queue[0], i)
            i += 1
            above = level[v] + sign
            level[v] = 0
            if above - sign == top:  # nothing rests on the frontier, and the next scan may find `v` again
                self.arc[v] = -1
                continue
            self.arcs_read += self.indptr[v + 1] - self.indptr[v]
            for e in range(self.indptr[v], self.indptr[v + 1]):
                other = indices[e]
                rests = (level[other] == above) & (full[e] & bit == 0)
                support[other] -= rests
                if rests & (support[other] == 0):
                    queue.push_back(other)
        return 0

    cdef int adopt(self, i32 sign) except -1 nogil:
        """Give the orphans from below the frontier their new levels, as far up as the frontier.

        An orphan's `arc` is -1 if it was on the frontier. Between the first two loops it holds the new level.
        """
        cdef vector[i32]* queue = &self.orphans[sign < 0]
        cdef vector[i32]* waiting = self.waiting[sign < 0].data()
        cdef const i32* indices = &self.indices[0]
        cdef const u8* full = &self.full[0]
        cdef i32* level = &self.level[0]
        cdef i32 v, depth, height = self.height(sign), lowest = height, count
        cdef i64 e
        cdef u32 found, least
        cdef u8 bit = blocking_bit(-sign)
        cdef size_t i, kept = waiting[height].size(), first = kept
        for i in range(queue.size()):
            v = self.visit(queue[0], i)
            least = height
            count = 0
            for e in range(self.indptr[v], self.indptr[v + 1] if self.arc[v] >= 0 else 0):
                # The neighbour's level less 1. As it is unsigned, it is huge for a full arc or outside the region.
                found = choose(full[e] & bit, 0, sign * level[indices[e]]) - 1
                count = choose(found < least, 0, count) + (found <= least)
                least = min(least, found)
            self.arc[v] = least + 2
            self.support[v] = count
        for v in queue[0]:  # only now, as a vertex must not count a support that is yet to be scanned
            depth = self.arc[v]
            self.arc[v] = 0
            if depth <= height:
                level[v] = sign * depth
                lowest = min(lowest, depth)
                waiting[depth].push_back(v)
        self.n_orphans[sign < 0] += queue.size()
        queue.clear()
        for depth in range(lowest, height):
            self.scan(sign, depth)
        for i in range(first, waiting[height].size()):  # keep only those that are still at the frontier
            waiting[height][kept] = waiting[height][i]
            kept += level[waiting[height][i]] == sign * height
        waiting[height].resize(kept)
        return 0

    def reach(self, i32 sign):
        """The mask of the least side of any minimum cut, for the sources (`sign` 1) or the sinks (-1)."""
        cdef i32 v
        cdef i64 e
        result = sign * np.asarray(self.level) > 0
        cdef u8[::1] inside = result.view(np.uint8)
        cdef vector[i32] queue
        cdef size_t i = 0
        with nogil:
            for v in self.waiting[sign < 0].back():
                if inside[v]:
                    queue.push_back(v)
            while i < queue.size():
                v = self.visit(queue, i)
                i += 1
                for e in range(self.indptr[v], self.indptr[v + 1]):
                    if not inside[self.indices[e]] and not self.full[e] & blocking_bit(sign):
                        inside[self.indices[e]] = True
                        queue.push_back(self.indices[e])
        return result
