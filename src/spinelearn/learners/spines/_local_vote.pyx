"""Predictions on a graph that has grown since its spines were built.

Contract: a vertex that no waiting edge touches gets the spines' prediction. From any other, one unit of mass walks
outwards, breadth first, and votes where it stops. It stops at a label. Elsewhere it may take a number of edges in
proportion to its size: the waiting ones, oldest first, and the built ones if it may take them all. If not, their share
of it stops, and votes as the spines do. Where those have no prediction it takes what edges it may, and at least one.
If no mass stops, the last labelled row of the component decides. A trial thus costs a constant number of the spines'.
Invariant: the answer depends only on the waiting edges, in their order, and on the labels: never on earlier queries.
Source: the walk is that of the harmonic function (Zhu, Ghahramani and Lafferty 2003), cut short.
"""

import numpy as np

cimport cython
from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, choose, i32, i64, offsets, tick
from spinelearn.graph._additions cimport Additions, Edge
from spinelearn.learners.base._online cimport Kernel
from spinelearn.learners.base._class_scores cimport ClassScores, top_class

cdef double TIE = 1e-9


cdef struct Visit:
    i32 vertex
    double mass


cdef struct Step:
    i32 vertex
    double weight


@cython.final
cdef class LocalVote(Kernel):
    """`spines` is the kernel on `additions.base`. `limits` is a `WalkLimits`, and `patience` a `Patience`."""

    cdef Kernel spines
    cdef Additions additions
    cdef i32 n_built
    cdef Offsets indptr  # of `additions.base`
    cdef const i32[::1] indices, component
    cdef const double[::1] weights, degrees
    cdef double unit
    cdef i64 most_edges, most_visits
    cdef double effort
    cdef double least_share, most_share, share_by_labels
    cdef i64 n_labelled

    # Waiting edge e is arc 2e from its low end, and arc 2e + 1 from its high end.
    cdef vector[i64] first_arc, last_arc  # of each row, or -1
    cdef vector[i64] next_arc  # that came from the same row, or -1
    cdef vector[bint] has_label  # of each built component

    # Disjoint sets of rows, joined by built and waiting edges. A built component's lowest row stands for it.
    cdef const i32[::1] roots
    cdef vector[i32] leader
    cdef vector[i32] last_labelled  # at a leader, or -1

    # The walk in hand. The limits bound `queue` and `steps`, which never grow.
    cdef i32 n_queued
    cdef i64 n_steps
    cdef double moving  # the mass in what is left of `queue`
    cdef vector[Visit] queue
    cdef vector[i32] place  # of each row in what is left of `queue`, or -1
    cdef vector[Step] steps
    cdef ClassScores votes

    def __init__(self, Kernel spines, Additions additions, limits, patience):
        Kernel.__init__(self, spines.revealed, min(spines.batch, 64))
        graph = additions.base
        self.spines = spines
        self.additions = additions
        self.n_built = graph.n_vertices
        self.indptr, self.indices, self.weights = offsets(graph.indptr), graph.indices, graph.weights
        self.degrees = graph.degrees
        self.unit = graph.unit
        self.component, self.roots = graph.components
        self.has_label.resize(self.roots.shape[0])
        self.most_edges, self.most_visits, self.effort = limits
        self.steps.resize(2 * self.most_edges)
        self.queue.resize(self.most_visits + self.steps.size() + 1)
        self.least_share, self.most_share, self.share_by_labels = patience
        cdef i32 row
        with nogil:
            self.catch_up()
            for row in range(additions.n):
                tick(row)
                if self.revealed.label[row] >= 0:
                    self.note_label(row)
                    self.n_labelled += 1

    cdef int catch_up(self) except -1 nogil:
        """Take in the vertices and edges that have arrived since the last call."""
        cdef i32 n = self.additions.n, row
        cdef Edge edge
        for row in range(<i32>self.leader.size(), n):
            self.leader.push_back(self.roots[self.component[row]] if row < self.n_built else row)
            self.last_labelled.push_back(-1)
            self.first_arc.push_back(-1)
            self.last_arc.push_back(-1)
            self.place.push_back(-1)
        while self.next_arc.size() < 2 * self.additions.edges.size():
            edge = self.additions.edges[self.next_arc.size() // 2]
            self.add_arc(edge.low)
            self.add_arc(edge.high)
            self.unite(edge.low, edge.high)
        return 0

    cdef inline int add_arc(self, i32 tail) except -1 nogil:
        cdef i64 arc = self.next_arc.size()
        self.next_arc.push_back(-1)
        if self.first_arc[tail] < 0:
            self.first_arc[tail] = arc
        else:
            self.next_arc[self.last_arc[tail]] = arc
        self.last_arc[tail] = arc
        return 0

    # Components

    cdef i32 leader_of(self, i32 row) noexcept nogil:
        while self.leader[row] != row:
            self.leader[row] = self.leader[self.leader[row]]
            row = self.leader[row]
        return row

    cdef void unite(self, i32 a, i32 b) noexcept nogil:
        a, b = self.leader_of(a), self.leader_of(b)
        cdef i32 kept = min(a, b), merged = max(a, b)
        self.leader[merged] = kept
        self.offer_label(kept, self.last_labelled[merged])

    cdef inline void offer_label(self, i32 leader, i32 row) noexcept nogil:
        if row > self.last_labelled[leader]:  # Cython's max() of a vector's entries can read a dangling reference
            self.last_labelled[leader] = row

    cdef inline void note_label(self, i32 row) noexcept nogil:
        self.offer_label(self.leader_of(row), row)
        if row < self.n_built:
            self.has_label[self.component[row]] = True

    # The walk

    cdef inline double list_steps(self, i32 v, i64 n_waiting, i64 n_built) noexcept nogil:
        """Fill `steps` with at most so many of the edges of `v`. Returns their weight."""
        cdef Step* steps = self.steps.data()
        cdef const Edge* edge
        cdef i64 arc = self.first_arc[v], count = 0, entry
        cdef i64 start = self.indptr[v] if n_built else 0
        cdef double total = 0
        while arc >= 0 and count < n_waiting:
            edge = &self.additions.edges[arc >> 1]
            steps[count] = Step(edge.low ^ edge.high ^ v, edge.weight)  # to the other end
            total += edge.weight
            count += 1
            arc = self.next_arc[arc]
        for entry in range(start, start + n_built):
            steps[count] = Step(self.indices[entry], self.unit if self.weights is None else self.weights[entry])
            total += steps[count].weight
            count += 1
        self.n_steps = count
        return total

    cdef inline int visit(self, i32 v, double mass) except -1 nogil:
        """Let `mass` vote at the unlabelled vertex `v`, or move on."""
        cdef bint is_full = self.n_queued >= self.most_visits
        cdef i64 allowed = 0 if is_full else <i64>(mass * self.most_edges + TIE)
        cdef i64 n_built = self.indptr[v + 1] - self.indptr[v] if v < self.n_built else 0
        cdef double total
        cdef i64 i
        if n_built > allowed and self.has_label[self.component[v]]:
            total = self.degrees[v] + self.list_steps(v, allowed, 0)
            self.spines.estimate(v, mass * (self.degrees[v] / total), self.effort * mass - TIE, &self.votes)
        elif is_full:
            return 0
        else:
            allowed = max(allowed, 1)
            total = self.list_steps(v, allowed, min(n_built, allowed))
        for i in range(self.n_steps):
            self.arrive(self.steps[i].vertex, mass * (self.steps[i].weight / total))
        return 0

    cdef inline void arrive(self, i32 v, double mass) noexcept nogil:
        if self.revealed.label[v] >= 0:
            self.votes.add(self.revealed.label[v], mass)
            return
        cdef bint is_new = self.place[v] < 0
        cdef i32 at = choose(is_new, self.n_queued, self.place[v])
        self.queue[self.n_queued] = Visit(v, 0)
        self.queue[at].mass += mass
        self.moving += mass
        self.place[v] = at
        self.n_queued += is_new

    cdef inline bint is_decided(self) noexcept nogil:
        """Whether one class leads all others by more than the mass that still moves."""
        cdef double first = 0, second = 0, amount
        cdef i32 code
        if self.moving > 0.5:
            return False
        for code in self.votes.positive:
            amount = self.votes.of[code]
            second = max(second, min(first, amount))
            first = max(first, amount)
        return first - second > self.moving + 2 * TIE

    cdef i32 vote(self, i32 row, bint ends_early) except -2 nogil:
        """If it `ends_early`, the walk goes only as far as the winner needs."""
        cdef i32 witness = self.last_labelled[self.leader_of(row)]
        cdef i64 at = 0
        cdef Visit visit
        self.votes.make_room(self.revealed.n_classes)
        self.votes.clear()
        if witness == -1:
            return -1
        self.n_queued = 0
        self.moving = 0
        self.arrive(row, 1)
        while at < self.n_queued and not (ends_early and self.is_decided()):
            visit = self.queue[at]
            self.place[visit.vertex] = -1
            self.moving -= visit.mass
            self.visit(visit.vertex, visit.mass)
            at += 1
        for at in range(at, self.n_queued):
            self.place[self.queue[at].vertex] = -1
        if self.votes.positive.empty():
            self.votes.add(self.revealed.label[witness], 1)
        return top_class(&self.votes, self.revealed, TIE).code

    # The protocol

    cdef i32 predict(self, i32 row) except -2 nogil:
        self.catch_up()
        cdef i32 code = -1 if self.is_touched(row) else self.spines.predict(row)
        return self.vote(row, True) if code < 0 else code

    cdef i32 distribute(self, i32 row, ClassScores* shares) except -2 nogil:
        self.catch_up()
        cdef i32 code = -1 if self.is_touched(row) else self.spines.distribute(row, shares)
        if code < 0:
            code = self.vote(row, False)
            shares.add_share(self.votes, 1)
        return code

    cdef inline bint is_touched(self, i32 row) noexcept nogil:
        """Whether `row` is new, or has a waiting edge and no label."""
        return row >= self.n_built or (self.last_arc[row] >= 0 and self.revealed.label[row] < 0)

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        self.expect_label(row)
        return self.spines.learn(row, code) if row < self.n_built else self.revealed.record(row, code)

    cdef int observe(self, i32 row, i32 code) except -1 nogil:
        self.expect_label(row)
        return self.spines.observe(row, code) if row < self.n_built else self.revealed.record(row, code)

    cdef inline int expect_label(self, i32 row) except -1 nogil:
        self.catch_up()
        self.note_label(row)
        self.n_labelled += self.revealed.label[row] < 0
        return 0

    def is_due(self):
        """Whether the trees should be built again."""
        cdef double share = min(self.share_by_labels * self.n_labelled / max(self.additions.n, 1), self.most_share)
        cdef double built = self.additions.base_size
        if self.additions.latest_size > self.least_share * built:
            return True
        return self.additions.size > max(share, self.least_share) * built

    def leaves_to_spines(self, const i32[::1] rows):
        """Whether each row is untouched, and has a label in its built component."""
        result = np.empty(rows.shape[0], bool)
        cdef unsigned char[::1] is_left = result.view(np.uint8)
        cdef i64 t
        self.catch_up()
        for t in range(rows.shape[0]):
            is_left[t] = not self.is_touched(rows[t]) and self.has_label[self.component[rows[t]]]
        return result
