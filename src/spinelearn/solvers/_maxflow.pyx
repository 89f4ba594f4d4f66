"""Maximum flow between two sets of vertices, by incremental breadth-first search (Goldberg et al. 2011).

Two forests grow from the sources and the sinks, one level at a time. Each is kept breadth-first as augmenting paths
saturate its arcs, which bounds the running time for any real weights.
"""

import numpy as np

cimport cython
from libcpp.algorithm cimport lower_bound, reverse
from libcpp.vector cimport vector

from spinelearn._common cimport i32, i64, prefetch, tick, u8

cdef double DUST = 1e-12  # a residual below this share of its edge's weight is rounding, and counts as none


cdef struct Node:
    i32 level  # positive in the sources' forest, negative in the sinks', 0 in neither; terminals are at 1 and -1
    i32 parent  # -1 for an orphan
    i32 arc  # to the parent; for an orphan, where the search for a new one resumes
    i32 children


def mirror_entries(const i32[::1] indptr, const i32[::1] indices):
    """For the entry (i, j) of canonical adjacency, the position of (j, i)."""
    result = np.empty(indices.shape[0], np.int32)
    cdef i32[::1] mirror = result, cursor = np.array(indptr)
    cdef i64 e
    with nogil:
        for e in range(indices.shape[0]):
            tick(e)
            mirror[e] = cursor[indices[e]]
            cursor[indices[e]] += 1
    return result


@cython.final
cdef class MaxFlow:
    """`side` is 1 at sources, -1 at sinks and 0 elsewhere. `flows` has the flow along each entry."""

    cdef const i32[::1] indptr, indices, mirror
    cdef const double[::1] weights
    cdef readonly object flows
    cdef double[::1] flow
    cdef object memory
    cdef Node* node
    cdef vector[i32] frontier[2]  # by forest, sources first: the vertices to scan next
    cdef vector[i32] scanning, orphans
    cdef i32 height[2]  # the level of each frontier
    cdef i64 work

    def __init__(self, indptr, indices, weights, mirror, side):
        self.indptr, self.indices, self.weights, self.mirror = indptr, indices, weights, mirror
        self.flow = self.flows = np.zeros(len(indices))
        self.memory = np.zeros((len(side) + 1, 4), np.int32)
        self.memory[:len(side), 0] = side
        self.node = <Node*><size_t>self.memory.ctypes.data
        cdef i32 v, n = len(side)
        self.height[0] = self.height[1] = 1
        with nogil:
            for v in range(n):
                if self.node[v].level:
                    self.frontier[self.node[v].level < 0].push_back(v)
            while self.frontier[0].size() and self.frontier[1].size():
                self.grow(1 if self.frontier[0].size() <= self.frontier[1].size() else -1)

    cdef inline double room(self, i32 e, i32 sign) noexcept nogil:
        """What more the entry's edge can carry, outwards for `sign` 1 and inwards for -1."""
        return (1 if self.weights is None else self.weights[e]) - sign * self.flow[e]

    cdef inline bint send(self, i32 e, i32 sign, double amount) noexcept nogil:
        """Returns whether that saturates the edge."""
        cdef double weight = 1 if self.weights is None else self.weights[e]
        cdef bint full = self.room(e, sign) - amount <= DUST * weight
        self.flow[e] = sign * weight if full else self.flow[e] + sign * amount
        self.flow[self.mirror[e]] = -self.flow[e]
        return full

    cdef int grow(self, i32 sign) except -1 nogil:
        cdef i32 tree = sign < 0, level = sign * self.height[tree], v, e, other
        cdef size_t i
        cdef Node* node = self.node
        self.scanning.clear()
        self.scanning.swap(self.frontier[tree])
        self.height[tree] += 1
        for i in range(self.scanning.size()):
            if i + 8 < self.scanning.size():
                prefetch(&self.indptr[self.scanning[i + 8]])
                e = self.indptr[self.scanning[i + 4]]
                if e < self.flow.shape[0]:
                    prefetch(&self.indices[e])
                    prefetch(&self.flow[e])
            v = self.scanning[i]
            e = self.indptr[v]
            self.work += 1
            tick(self.work)
            while e < self.indptr[v + 1] and node[v].level == level:
                other = self.indices[e]
                if sign * node[other].level > 0 or self.room(e, sign) <= 0:
                    e += 1
                elif node[other].level == 0:
                    node[other].level, node[other].parent, node[other].arc = level + sign, v, -1
                    node[v].children += 1
                    self.frontier[tree].push_back(other)
                    e += 1
                else:
                    self.augment(v, e, sign)
        return 0

    cdef inline i32 parent_arc(self, i32 v) noexcept nogil:
        """Found on first use, as most vertices never lie on a path."""
        if self.node[v].arc < 0:
            self.node[v].arc = lower_bound(
                <i32*>&self.indices[self.indptr[v]], <i32*>&self.indices[0] + self.indptr[v + 1], self.node[v].parent
            ) - <i32*>&self.indices[0]
        return self.node[v].arc

    cdef double bottleneck(self, i32 v, i32 sign, double amount) noexcept nogil:
        while self.node[v].level != sign:
            amount = min(amount, self.room(self.parent_arc(v), -sign))
            v = self.node[v].parent
        return amount

    cdef int drain(self, i32 v, i32 sign, double amount) except -1 nogil:
        """Send `amount` between `v` and its terminal, and mend the forest."""
        cdef i32 parent
        cdef size_t i = 0
        self.orphans.clear()
        while self.node[v].level != sign:
            parent = self.node[v].parent
            if self.send(self.node[v].arc, -sign, amount):
                self.orphan(v)
            v = parent
        reverse(self.orphans.begin(), self.orphans.end())
        while i < self.orphans.size():
            self.work += 1
            tick(self.work)
            self.adopt(self.orphans[i], sign)
            i += 1
            if i > 65536 and 2 * i > self.orphans.size():
                self.orphans.erase(self.orphans.begin(), self.orphans.begin() + i)
                i = 0
        return 0

    cdef int augment(self, i32 v, i32 e, i32 sign) except -1 nogil:
        cdef i32 other = self.indices[e]
        cdef double amount = self.bottleneck(other, -sign, self.bottleneck(v, sign, self.room(e, sign)))
        self.work += 1
        tick(self.work)
        self.send(e, sign, amount)
        self.drain(v, sign, amount)
        return self.drain(other, -sign, amount)

    cdef inline int orphan(self, i32 v) except -1 nogil:
        self.node[self.node[v].parent].children -= 1
        self.node[v].parent = -1
        self.orphans.push_back(v)
        return 0

    cdef int adopt(self, i32 v, i32 sign) except -1 nogil:
        """Find a parent one level up; failing that, move to the highest level possible, or leave the forest."""
        cdef Node* node = self.node
        cdef i32 tree = sign < 0, level = sign * node[v].level, first = self.indptr[v], stop = self.indptr[v + 1]
        cdef i32 e, other, best = -1, least = self.height[tree], found
        for e in range(max(node[v].arc, first), stop):
            if sign * node[self.indices[e]].level == level - 1 and self.room(e, -sign) > 0:
                best, least = e, level - 1
                break
        if best < 0:
            for e in range(first, stop):
                other = self.indices[e]
                found = sign * node[other].level
                if 0 < found < least and self.room(e, -sign) > 0:
                    best, least = e, found
        if best < 0 or least + 1 != level:
            for e in range(first, stop):
                if node[v].children == 0:
                    break
                other = self.indices[e]
                if node[other].parent == v and sign * node[other].level > 1:
                    self.orphan(other)
            node[v].level = sign * (least + 1) if best >= 0 else 0
            if best >= 0 and least + 1 == self.height[tree]:
                self.frontier[tree].push_back(v)
        if best >= 0:
            node[v].parent, node[v].arc = self.indices[best], best
            node[self.indices[best]].children += 1
        return 0

    def reach(self, i32 sign):
        """The mask of the least side of any minimum cut, for the sources (`sign` 1) or the sinks (-1)."""
        cdef i32 tree = sign < 0, v, e
        result = sign * self.memory[:self.indptr.shape[0] - 1, 0] > 0
        cdef u8[::1] inside = result.view(np.uint8)
        cdef vector[i32] queue
        cdef size_t i = 0
        with nogil:
            for v in self.frontier[tree]:
                if inside[v]:
                    queue.push_back(v)
            while i < queue.size():
                tick(i)
                for e in range(self.indptr[queue[i]], self.indptr[queue[i] + 1]):
                    if not inside[self.indices[e]] and self.room(e, sign) > 0:
                        inside[self.indices[e]] = True
                        queue.push_back(self.indices[e])
                i += 1
        return result
