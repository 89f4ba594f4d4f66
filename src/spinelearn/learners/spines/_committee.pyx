"""A weighted vote of many spines and of a vertex's labelled neighbours, with the first spine as its fallback.

Contract: on each spine, the nearest label on either side votes with weight 1 / sqrt(hops), and a labelled neighbour u
of v votes with weight `neighbour_share` × spines × w × `scale`[u] × `scale`[v]. A trial costs O(log n) for each
spine, plus the row's degree; a hub that is asked about often stops paying that.
Invariant: `regret`[c] is the vote's mistakes in component c less the first spine's. While it exceeds `slack` the
first spine predicts, so if that makes M mistakes in c, the committee makes at most 2 M + `slack` + 1.
Source: the spines are those of thesis 4.4.2. A vote of random spanning trees is from Cesa-Bianchi, Gentile, Vitale
and Zappella (2010).
"""

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport fabs, sqrt
from libc.stdint cimport INT32_MAX
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, choose, i32, i64, offsets, prefetch
from spinelearn.learners.base._online cimport Kernel
from spinelearn.learners.base._revealed cimport RevealedLabels
from spinelearn.learners.base._class_scores cimport ClassScores, top_class
from spinelearn.learners.spines._labelled_spine cimport LabelledSpine, Neighbours

cdef double TIE = 1e-9

cdef enum:
    HUB_DEGREE = 256  # a hub has more neighbours than this
    HUB_SCANS = 8  # setting up a hub's running totals costs about this many scans of its neighbours
    DELAY = 6  # trials for which the list of a row's neighbours is on its way from memory
    FETCHED_NEIGHBOURS = 8


cdef struct Total:  # of a hub's neighbours in one class
    i64 count
    double weight

ctypedef unordered_map[i32, Total] Totals  # by class


cdef struct Subscription:  # an entry in a vertex's list of the hubs that keep running totals of it
    i32 hub
    i32 next
    double weight


@cython.final
cdef class NeighbourVotes:
    """The weight of each class among a row's neighbours.

    It is found by a scan. After a few scans a hub keeps running totals instead, which its neighbours update.
    """

    cdef RevealedLabels revealed
    cdef object row_starts  # which `indptr` views
    cdef Offsets indptr
    cdef const i32[::1] indices
    cdef const double[::1] weights, scale
    cdef double unit
    cdef unordered_map[i32, i32] scans  # of each hub so far
    cdef unordered_map[i32, Totals] totals  # by hub
    cdef vector[i32] first_subscription  # of each row, or -1; empty until a hub keeps totals
    cdef vector[Subscription] subscriptions
    cdef i32 coming[DELAY]  # the rows that `look_ahead` was last given, in a ring
    cdef int turn
    cdef bint fetches_labels

    def __init__(self, RevealedLabels revealed, graph, scale, bint fetches_labels):
        self.fetches_labels = fetches_labels
        self.revealed = revealed
        self.row_starts = graph.indptr
        self.indptr = offsets(self.row_starts)
        self.indices = graph.indices
        self.weights = graph.weights
        self.unit = graph.unit
        self.scale = scale

    cdef inline double weight_of(self, i64 entry) noexcept nogil:
        return self.scale[self.indices[entry]] * (1 if self.weights is None else self.weights[entry] / self.unit)

    cdef inline int cast(self, i32 row, double share, ClassScores* votes) except -1 nogil:
        """Add the votes of the neighbours of `row`."""
        cdef i64 entry
        cdef i32 code
        share *= self.scale[row]
        if self.indptr[row + 1] - self.indptr[row] > HUB_DEGREE and self.keeps_totals(row):
            for item in self.totals[row]:
                votes.add(item.first, share * item.second.weight)
            return 0
        for entry in range(self.indptr[row], self.indptr[row + 1]):
            code = self.revealed.label[self.indices[entry]]
            if code >= 0:
                votes.add(code, share * self.weight_of(entry))
        return 0

    cdef inline void look_ahead(self, i32 far, i32 near) noexcept nogil:
        """Fetch a row's offset, then its neighbours, and then their labels."""
        cdef i32 row = self.coming[self.turn]
        cdef i64 entry
        self.coming[self.turn] = near
        self.turn = (self.turn + 1) % DELAY
        prefetch(self.indptr.address(far))
        prefetch(&self.scale[near])
        if self.indptr[near] < self.indices.shape[0]:
            prefetch(&self.indices[self.indptr[near]])
        if not self.fetches_labels:
            return
        for entry in range(self.indptr[row], min(self.indptr[row + 1], self.indptr[row] + FETCHED_NEIGHBOURS)):
            prefetch(&self.revealed.label[self.indices[entry]])
            prefetch(&self.scale[self.indices[entry]])

    cdef bint keeps_totals(self, i32 hub) except -1 nogil:
        """Count a query of `hub`, and start its totals once they pay."""
        cdef i64 entry
        cdef i32 v
        cdef Subscription subscription
        if self.scans[hub] > HUB_SCANS:
            return True
        if self.subscriptions.size() + self.indptr[hub + 1] - self.indptr[hub] > INT32_MAX:
            return False
        self.scans[hub] += 1
        if self.scans[hub] <= HUB_SCANS:
            return False
        self.first_subscription.resize(self.indptr.size, -1)
        for entry in range(self.indptr[hub], self.indptr[hub + 1]):
            v = self.indices[entry]
            subscription = Subscription(hub, self.first_subscription[v], self.weight_of(entry))
            self.subscriptions.push_back(subscription)
            self.first_subscription[v] = <i32>self.subscriptions.size() - 1
            self.count(subscription, self.revealed.label[v], 1)
        return True

    cdef void count(self, Subscription subscription, i32 code, int sign) noexcept nogil:
        """Add a neighbour of class `code` to a hub's totals, or take it out."""
        if code < 0:
            return
        cdef Totals* totals = &self.totals[subscription.hub]
        cdef Total* total = &totals[0][code]
        total.count += sign
        total.weight += sign * subscription.weight
        if total.count == 0:
            totals.erase(code)

    cdef inline void relabel(self, i32 row, i32 code) noexcept nogil:
        """Call this just before `revealed` records the label."""
        cdef i32 at = -1 if self.first_subscription.empty() else self.first_subscription[row]
        while at >= 0:
            self.count(self.subscriptions[at], self.revealed.label[row], -1)
            self.count(self.subscriptions[at], code, 1)
            at = self.subscriptions[at].next


cdef struct Ballot:  # of one spine: the nearest label on either side. A side that has none weighs 0
    i32 left, right
    double left_weight, right_weight


cdef inline Ballot ballot_of(LabelledSpine spine, i32 row, Neighbours near) noexcept nogil:
    """Given what `search` says of `row`, which has no label, though its component has."""
    cdef i32 at = spine.position[row]
    near = spine.inside(row, near)
    cdef i32 left = choose(near.left >= 0, near.left, near.right)
    cdef i32 right = choose(near.right >= 0, near.right, near.left)
    cdef double left_weight = (near.left >= 0) / sqrt(fabs(at - left))
    cdef double right_weight = (near.right >= 0) / sqrt(fabs(right - at))
    return Ballot(spine.label(left), spine.label(right), left_weight, right_weight)


cdef inline void cast(Ballot ballot, double scale, ClassScores* votes) noexcept nogil:
    votes.add(ballot.left, scale * ballot.left_weight)
    votes.add(ballot.right, scale * ballot.right_weight)


@cython.final
cdef class CommitteeKernel(Kernel):
    """Updates the caller's array `regret` in place."""

    cdef list spines
    cdef vector[PyObject*] spine  # the same, for use without the GIL
    cdef NeighbourVotes neighbours
    cdef double neighbour_share
    cdef const i32[::1] component
    cdef i64[::1] regret
    cdef i64 slack

    # The last vote, which the label that follows it can reuse:
    cdef i32 voted_row, by_vote, by_spine
    cdef vector[Neighbours] near  # on each spine
    cdef ClassScores votes

    cdef vector[Ballot] ballots  # workspace

    def __init__(self, RevealedLabels revealed, list spines, neighbours, double neighbour_share, regret, i64 slack):
        Kernel.__init__(self, revealed, 64)
        self.spines = spines
        for spine in spines:
            self.spine.push_back(<PyObject*><LabelledSpine?>spine)
        self.near.resize(len(spines))
        self.ballots.resize(len(spines))
        self.neighbours = neighbours
        self.neighbour_share = neighbour_share
        self.component = (<LabelledSpine?>spines[0]).component
        self.regret = regret
        self.slack = slack
        self.voted_row = -1

    def make_room(self, i32 n_classes):
        self.votes.make_room(n_classes)

    @property
    def hubs_with_totals(self):
        """The rows whose neighbours are no longer scanned."""
        return sorted([item.first for item in self.neighbours.scans if item.second > HUB_SCANS])

    cdef inline void search(self, i32 row) noexcept nogil:
        cdef size_t i
        for i in range(self.spine.size()):
            self.near[i] = (<LabelledSpine>self.spine[i]).search(row)

    cdef int vote(self, i32 row) except -1 nogil:
        cdef size_t i
        self.votes.clear()
        self.search(row)
        cdef Neighbours near = (<LabelledSpine>self.spine[0]).inside(row, self.near[0])
        self.by_vote = self.by_spine = (<LabelledSpine>self.spine[0]).nearest(row, near, self.revealed)
        if self.by_spine >= 0 and self.revealed.label[row] < 0:
            for i in range(self.spine.size()):
                cast(ballot_of(<LabelledSpine>self.spine[i], row, self.near[i]), 1, &self.votes)
            self.neighbours.cast(row, self.neighbour_share * self.spine.size(), &self.votes)
            self.by_vote = top_class(&self.votes, self.revealed, TIE).code
        self.voted_row = row
        return 0

    cdef inline bint trusts_vote(self, i32 row) noexcept nogil:
        return self.regret[self.component[row]] <= self.slack

    cdef i32 predict(self, i32 row) except -2 nogil:
        self.vote(row)
        return self.by_vote if self.trusts_vote(row) else self.by_spine

    cdef i32 distribute(self, i32 row, ClassScores* shares) except -2 nogil:
        cdef i32 code = self.predict(row)
        if self.votes.positive.size() and self.trusts_vote(row):
            shares.add_share(self.votes, 1)
        elif code >= 0:
            shares.add(code, 1)
        return code

    cdef int estimate(self, i32 row, double amount, double effort, ClassScores* votes) except -1 nogil:
        """By the votes of that share of the spines, rounded up: different ones for different rows."""
        cdef i32 n_spines = self.spine.size()
        cdef i32 i, first = row % n_spines
        cdef i32 n_asked = min(<i32>(effort * n_spines) + 1, n_spines)
        cdef PyObject* spine
        cdef double total = 0
        for i in range(n_asked):
            spine = self.spine[first + i - choose(first + i < n_spines, 0, n_spines)]
            self.ballots[i] = ballot_of(<LabelledSpine>spine, row, (<LabelledSpine>spine).search(row))
            total += self.ballots[i].left_weight + self.ballots[i].right_weight
        for i in range(n_asked):
            cast(self.ballots[i], amount / total, votes)
        return 0

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        cdef size_t i
        self.neighbours.relabel(row, code)
        self.revealed.record(row, code)
        if self.voted_row != row:
            self.search(row)
        for i in range(self.spine.size()):
            (<LabelledSpine>self.spine[i]).mark(row, code, self.near[i])
        self.voted_row = -1
        return 0

    cdef int observe(self, i32 row, i32 code) except -1 nogil:
        if self.voted_row != row:
            self.vote(row)
        self.regret[self.component[row]] += <int>(self.by_vote != code) - <int>(self.by_spine != code)
        return self.learn(row, code)

    cdef void look_ahead(self, i32 far, i32 near) noexcept nogil:
        cdef size_t i
        for i in range(self.spine.size()):
            (<LabelledSpine>self.spine[i]).look_ahead(far, near)
        self.neighbours.look_ahead(far, near)
        prefetch(&self.revealed.label[near])
        prefetch(&self.component[near])
