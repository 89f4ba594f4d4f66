"""Each class's posterior against the rest on a noisy spine, from a window of labels around the query.

Contract: the model is that of `_comb.pyx`, once for each class, and the posteriors are its own to 13 digits. The
window grows until the labels beyond it could not change them by more. A class with no label in the window sees only
observations against it, so all such classes share one chain, and their number costs nothing.
Invariant: a chain's matrix is the product of the dongles and steps from the nearest label outwards. Its two columns
are the beliefs if the state just beyond the window were known, and the true belief lies between them.
Source: thesis 4.4.3 for the model; Birkhoff (1957) for how a product of positive matrices forgets its far end.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, expm1, log1p
from libcpp.unordered_map cimport unordered_map
from libcpp.unordered_set cimport unordered_set
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32, i64, poll, prefetch, tick, u8
from spinelearn.learners.base._online cimport Kernel, SparseRows
from spinelearn.learners.base._revealed cimport RevealedLabels
from spinelearn.learners.spines._labelled_spine cimport LabelledSpine, Neighbours
from spinelearn.learners.spines._messages cimport (
    Matrix,
    Pair,
    Shrinking,
    chance_of,
    is_close_call,
    likelihoods,
    magnified_mean,
    normalised,
    shrinking,
    stepped,
    tie_tolerance,
    times,
)

cdef double EXACT = 1e-13  # the relative error in the odds from each side
cdef double ROUGH = 0.05  # which is enough to see a clear lead
cdef double CLEAR_LEAD = (1 - ROUGH) ** -4  # two sides of two classes

cdef enum:
    LEFT = 0
    RIGHT = 1
    OTHERS = -1  # the code of the chain that the classes outside the window share
    TABLE = 256  # flips over fewer hops are looked up


cdef struct Chain:
    i32 code
    Matrix side[2]
    double score  # at the row in hand


cdef struct Count:
    i32 code
    i64 times


cdef inline Pair belief_of(Matrix m) noexcept nogil:
    """At the nearest label."""
    return Pair(m.yes.yes + m.yes.no, m.no.yes + m.no.no)


cdef inline Matrix believing(const double* belief) noexcept nogil:
    """A matrix with this `belief_of`."""
    return Matrix(Pair(belief[0], 0), Pair(belief[1], 0))


cdef inline bint is_settled(Matrix m, double error) noexcept nogil:
    """Whether the odds in the two columns agree."""
    return m.yes.no * m.no.yes >= (1 - error) * (m.yes.yes * m.no.no)


@cython.final
cdef class WindowKernel(Kernel):
    """Starts from the labels that `spine` has, each observed once."""

    cdef LabelledSpine spine
    cdef double alpha
    cdef double odds  # of a wrong observation
    cdef double log_decay
    cdef double flips[TABLE]
    cdef u8[::1] is_repeated  # whether a position has more than one observation
    cdef unordered_map[i32, vector[Count]] repeated  # all that those positions have
    cdef unordered_map[i32, unordered_set[i32]] classes_in  # each component

    # The window in hand.
    cdef Neighbours near  # the labels at or before the query, and after it
    cdef vector[Chain] chains  # the first is that of OTHERS

    def __init__(self, RevealedLabels revealed, LabelledSpine spine, double alpha, double beta):
        Kernel.__init__(self, revealed, 16)
        self.spine = spine
        self.alpha = alpha
        self.odds = beta / (1 - beta)
        self.log_decay = log1p(-2 * alpha)
        self.is_repeated = np.zeros(spine.position.shape[0], np.uint8)
        cdef i32 row, hops
        for hops in range(TABLE):
            self.flips[hops] = self.computed_flip(hops)
        for row in range(spine.position.shape[0]):
            if revealed.label[row] >= 0:
                self.classes_in[spine.component[row]].insert(revealed.label[row])

    cdef inline double computed_flip(self, i32 hops) noexcept nogil:
        return -expm1(hops * self.log_decay) / 2

    cdef inline double flip(self, i32 hops) noexcept nogil:
        """The chance that the state differs after so many steps."""
        return self.flips[hops] if hops < TABLE else self.computed_flip(hops)

    # Observations

    cdef int repeat(self, i32 row, i32 code, i64 repeats) except -1 nogil:
        """Count more observations of a row that is labelled already."""
        cdef i32 at = self.spine.position[row]
        cdef vector[Count]* counts = &self.repeated[at]
        cdef size_t i = 0
        if not self.is_repeated[at]:
            counts.push_back(Count(self.spine.label(at), 1))
            self.is_repeated[at] = True
        while i < counts.size() and counts[0][i].code != code:
            i += 1
        if i == counts.size():
            counts.push_back(Count(code, 0))
        counts[0][i].times += repeats
        return 0

    def count(self, const i32[::1] rows, const i32[::1] codes, const i64[::1] repeats):
        """Add observations that `revealed` holds besides each row's latest."""
        cdef i64 t
        for t in range(rows.shape[0]):
            self.repeat(rows[t], codes[t], repeats[t])
            self.classes_in[self.spine.component[rows[t]]].insert(codes[t])

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        if self.revealed.label[row] >= 0:
            self.repeat(row, code, 1)
        self.classes_in[self.spine.component[row]].insert(code)
        self.revealed.record(row, code)
        self.spine.mark(row, code, self.spine.search(row))
        return 0

    # The window

    cdef inline i32 next_label(self, i32 row, i32 at, int side) noexcept nogil:
        """The labelled position that follows `at` on that side, in the component of `row`; or -1."""
        if side == LEFT:
            return self.spine.inside(row, self.spine.labelled.around(max(at - 1, 0))).left if at else -1
        return self.spine.inside(row, self.spine.labelled.around(at + 1)).right

    cdef inline Neighbours labels_around(self, i32 row) noexcept nogil:
        cdef Neighbours near = self.spine.around(row)
        if near.left >= 0 and near.left == near.right:
            near.right = self.next_label(row, near.left, RIGHT)
        return near

    cdef int take_in(self, i32 at, int side, bint admits_classes) except -1 nogil:
        """Multiply each chain by its dongle at the labelled position `at`."""
        cdef Count only = Count(self.spine.label(at), 1)
        cdef const Count* counts = self.repeated[at].data() if self.is_repeated[at] else &only
        cdef size_t n_counts = self.repeated[at].size() if self.is_repeated[at] else 1
        cdef size_t c, i
        cdef i64 net
        cdef Pair dongle
        cdef Chain* chain
        for i in range(n_counts if admits_classes else 0):
            self.admit(counts[i].code)
        for c in range(self.chains.size()):
            chain = &self.chains[c]
            if counts == &only:
                dongle = Pair(1, self.odds) if chain.code == only.code else Pair(self.odds, 1)
            else:
                net = 0
                for i in range(n_counts):
                    net += counts[i].times if counts[i].code == chain.code else -counts[i].times
                dongle = likelihoods(self.odds, net)
            chain.side[side] = Matrix(times(chain.side[side].yes, dongle), times(chain.side[side].no, dongle))
        return 0

    cdef inline int admit(self, i32 code) except -1 nogil:
        """Give a class a chain of its own. So far it has been that of the others."""
        cdef size_t c
        for c in range(1, self.chains.size()):
            if self.chains[c].code == code:
                return 0
        cdef Chain chain = self.chains[0]
        chain.code = code
        self.chains.push_back(chain)
        return 0

    cdef inline void step(self, i32 at, i32 following, int side) noexcept nogil:
        """Multiply each chain by the steps between two positions. After -1, all is forgotten."""
        cdef double flip = self.flip(max(following - at, at - following)) if following >= 0 else 0.5
        cdef Matrix* m
        cdef size_t c
        for c in range(self.chains.size()):
            m = &self.chains[c].side[side]
            m[0] = normalised(Matrix(stepped(m.yes, flip), stepped(m.no, flip)))

    cdef int widen(self, i32 row, i32 at, int side, double error) except -1 nogil:
        """Take in the labels from position `at` outwards, until every chain is settled."""
        cdef bint others_settled = False, all_settled = False
        cdef i32 following
        cdef size_t c
        while at >= 0 and not all_settled:
            self.take_in(at, side, not others_settled)
            following = self.next_label(row, at, side)
            self.step(at, following, side)
            all_settled = True
            for c in range(self.chains.size()):
                all_settled &= is_settled(self.chains[c].side[side], error)
            others_settled = is_settled(self.chains[0].side[side], error)
            at = following
        return 0

    cdef int open_window(self, i32 row, double error) except -1 nogil:
        """It then serves every position from one of the labels `near` to just before the other."""
        cdef Chain others
        others.code = OTHERS
        others.side[LEFT] = others.side[RIGHT] = Matrix(Pair(1, 0), Pair(0, 1))
        self.chains.assign(1, others)
        self.near = self.labels_around(row)
        self.widen(row, self.near.left, LEFT, error)
        self.widen(row, self.near.right, RIGHT, error)
        return 0

    # Prediction

    cdef void score_by_chance(self, i32 row) noexcept nogil:
        cdef i32 at = self.spine.position[row]
        cdef double left_flip = self.flip(at - self.near.left) if self.near.left >= 0 else 0.5
        cdef double right_flip = self.flip(self.near.right - at) if self.near.right >= 0 else 0.5
        cdef Chain* chain
        cdef Pair left, right
        cdef size_t c
        for c in range(self.chains.size()):
            chain = &self.chains[c]
            left = stepped(belief_of(chain.side[LEFT]), left_flip)
            right = stepped(belief_of(chain.side[RIGHT]), right_flip)
            chain.score = chance_of(times(left, right))

    cdef void score_by_mean(self, i32 row) noexcept nogil:
        cdef Shrinking by = shrinking(self.alpha, self.spine.position[row], self.near)
        cdef Chain* chain
        cdef size_t c
        for c in range(self.chains.size()):
            chain = &self.chains[c]
            chain.score = magnified_mean(belief_of(chain.side[LEFT]), belief_of(chain.side[RIGHT]), by)

    cdef (double, double) two_highest(self) noexcept nogil:
        cdef double first = -INFINITY, second = -INFINITY, score
        cdef size_t c
        for c in range(self.chains.size()):
            score = self.chains[c].score
            second = max(second, min(first, score))
            first = max(first, score)
        return first, second

    cdef i32 preferred(self, double least) noexcept nogil:
        """Of the window's classes that score at least so much; or -1. No class outside it scores more than they."""
        cdef i32 code, winner = -1
        cdef size_t c
        for c in range(1, self.chains.size()):
            code = self.chains[c].code
            if self.chains[c].score >= least and (winner < 0 or self.revealed.prefers(code, winner)):
                winner = code
        return winner

    cdef i32 decide(self, i32 row) noexcept nogil:
        """The likeliest class, after `score_by_chance` in an exact window."""
        cdef double first, second
        first, second = self.two_highest()
        if self.revealed.label[row] >= 0 or not is_close_call(first, second):
            return self.preferred(first * (1 - tie_tolerance()))
        self.score_by_mean(row)
        first, second = self.two_highest()
        return self.preferred(first - tie_tolerance())

    cdef i32 predict(self, i32 row) except -2 nogil:
        cdef double first, second
        self.open_window(row, ROUGH)
        self.score_by_chance(row)
        first, second = self.two_highest()
        if first > CLEAR_LEAD * second:
            return self.preferred(first)
        self.open_window(row, EXACT)
        self.score_by_chance(row)
        return self.decide(row)

    cdef void look_ahead(self, i32 far, i32 near) noexcept nogil:
        self.spine.look_ahead(far, near)
        prefetch(&self.revealed.label[near])
        prefetch(&self.is_repeated[self.spine.position[near]])

    def posteriors(self, const i32[::1] rows):
        """Codes; the chances of the classes in each row's window, as a sparse matrix; and that of any other class.

        Chances add up to 1 over the classes of the component. Rows in the order of the spine share their windows.
        """
        codes = np.empty(rows.shape[0], np.int32)
        others = np.zeros(rows.shape[0])
        cdef i32[::1] code = codes
        cdef double[::1] other = others
        cdef SparseRows listed = SparseRows(rows.shape[0])
        cdef Neighbours near
        cdef i64 t, n_windows = 0
        with nogil:
            for t in range(rows.shape[0]):
                near = self.labels_around(rows[t])
                if t == 0 or near.left != self.near.left or near.right != self.near.right:
                    self.open_window(rows[t], EXACT)
                    n_windows += 1
                if n_windows > self.batch or t % 4096 == 0:
                    n_windows = 0
                    poll()
                self.score_by_chance(rows[t])
                other[t] = self.share_out(rows[t], listed)
                listed.end_row()
                code[t] = self.decide(rows[t])
        return codes, listed.matrix(self.revealed.n_classes), others

    cdef double share_out(self, i32 row, SparseRows listed) except -1 nogil:
        """Add the normalised chances of the window's classes to `listed`. Returns that of any other class."""
        cdef size_t c, n_listed = self.chains.size() - 1
        if n_listed == 0:
            return 0
        cdef double total = self.chains[0].score * (self.classes_in[self.spine.component[row]].size() - n_listed)
        for c in range(1, self.chains.size()):
            total += self.chains[c].score
        if total == 0:  # without noise, labels that contradict each other rule out every class
            return 0
        for c in range(1, self.chains.size()):
            listed.add(self.chains[c].code, self.chains[c].score / total)
        return self.chains[0].score / total

    def dense_posterior(self, i32 row):
        """`posteriors` for one row, as an array, which takes less time to make than a sparse matrix does."""
        chances = np.zeros((1, self.revealed.n_classes))
        cdef double[::1] chance = chances[0]
        cdef SparseRows listed = SparseRows(1)
        cdef i32 code
        cdef i64 i
        self.open_window(row, EXACT)
        self.score_by_chance(row)
        cdef double other = self.share_out(row, listed)
        for code in self.classes_in[self.spine.component[row]]:
            chance[code] = other
        for i in range(listed.size):
            chance[listed.columns[i]] = listed.values[i]
        return np.array([self.decide(row)], np.int32), chances

    def swept_posteriors(self, const i32[::1] rows):
        """Codes, and all chances in an array. Two sweeps over all labels replace the windows, as suits few classes."""
        labelled = np.flatnonzero(self.revealed.labels[:self.spine.position.shape[0]] >= 0).astype(np.int32)
        labelled = labelled[self.positions(labelled).argsort()]
        places = np.zeros(self.spine.position.shape[0] + 1, np.int32)  # in `labelled`, of each position from -1 up
        places[self.positions(labelled) + 1] = np.arange(len(labelled))
        cdef i32[::1] place = places
        cdef double[:, :, ::1] from_left = self.sweep(labelled, LEFT)
        cdef double[:, :, ::1] from_right = self.sweep(labelled[::-1], RIGHT)[::-1].copy()
        codes = np.empty(rows.shape[0], np.int32)
        chances = np.zeros((rows.shape[0], self.revealed.n_classes))
        cdef i32[::1] winner = codes
        cdef double[:, ::1] chance = chances
        cdef double total
        cdef Chain chain
        cdef i64 t
        cdef i32 code
        cdef size_t c
        with nogil:
            for t in range(rows.shape[0]):
                tick(t)
                self.near = self.labels_around(rows[t])
                self.chains.clear()
                for code in range(OTHERS, self.revealed.n_classes):
                    if code == OTHERS or self.revealed.competes(rows[t], code):
                        chain.code = code
                        chain.side[LEFT] = believing(&from_left[place[self.near.left + 1], code + 1, 0])
                        chain.side[RIGHT] = believing(&from_right[place[self.near.right + 1], code + 1, 0])
                        self.chains.push_back(chain)
                self.score_by_chance(rows[t])
                total = 0
                for c in range(1, self.chains.size()):
                    total += self.chains[c].score
                for c in range(1, self.chains.size() if total else 0):
                    chance[t, self.chains[c].code] = self.chains[c].score / total
                winner[t] = self.decide(rows[t]) if total else self.predict(rows[t])  # which takes a label nearby
        return codes, chances

    cdef sweep(self, const i32[:] labelled, int side):
        """For each of these rows and each code from OTHERS up, the belief from its label and all before it."""
        beliefs = np.empty((labelled.shape[0], self.revealed.n_classes + 1, 2))
        cdef double[:, :, ::1] belief = beliefs
        cdef Chain chain
        cdef i64 i
        cdef i32 at, c
        chain.side[side] = Matrix(Pair(1, 1), Pair(1, 1))
        self.chains.assign(belief.shape[1], chain)
        with nogil:
            for c in range(belief.shape[1]):
                self.chains[c].code = c - 1
            for i in range(labelled.shape[0]):
                tick(i)
                at = self.spine.position[labelled[i]]
                self.take_in(at, side, False)
                for c in range(belief.shape[1]):
                    belief[i, c, 0] = self.chains[c].side[side].yes.yes
                    belief[i, c, 1] = self.chains[c].side[side].yes.no
                self.step(at, self.next_label(labelled[i], at, LEFT + RIGHT - side), side)
        return beliefs

    def classes_of(self, const i32[::1] components):
        """A sparse matrix with a 1 for each class that each of `components` has."""
        cdef SparseRows found = SparseRows(components.shape[0])
        cdef i32 component, code
        for component in components:
            for code in self.classes_in[component]:
                found.add(code, 1)
            found.end_row()
        return found.matrix(self.revealed.n_classes)

    def positions(self, rows):
        return np.asarray(self.spine.position)[rows]
