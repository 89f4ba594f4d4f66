"""The strength of edges, and maximum spanning forests.

Contract: arrays are trusted, and a graph is symmetric CSR with sorted rows. Edges are ranked by 32-bit grades: the
leading bits of a positive float, which grow by 2**20 when it doubles.
Invariant: given a seed, the distribution of each result is the same for every numbering of the vertices, and the
result itself is the same for every split of the work among threads.
Source: Borůvka (1926) for the forest; Floyd's algorithm (Bentley and Floyd 1987) for sampling.
"""

import numpy as np

cimport cython
from libc.math cimport log, sqrt
from libcpp.algorithm cimport binary_search

from spinelearn._utils._common cimport (
    Offsets, Random, bits_of, choose, i32, i64, mix, offsets, prefetch, tick, tick_row, u32, u64, u8
)

cdef enum:
    HUB_SAMPLE = 64  # a vertex with more neighbours is a hub, and this many of them stand for all
    NOISE_LEVELS = 1024
    AHEAD = 16  # edges ahead at which a row is fetched


cdef inline u32 grade_of(double score) noexcept nogil:
    """Rounded to 20 bits, so that scores which differ by rounding alone are equal."""
    return <u32>((bits_of(score) + (<u64>1 << 31)) >> 32)


def grades(const double[::1] score):
    """The grade of each score."""
    result = np.empty(score.shape[0], np.uint32)
    cdef u32[::1] grade = result
    cdef i64 e
    with nogil:
        for e in range(score.shape[0]):
            grade[e] = grade_of(score[e])
    return result


def perturbed(const u32[::1] grade, double noise, u64 seed):
    """The grades of scores that are each divided by an exponential variable to the power `noise`."""
    result = np.empty(grade.shape[0], np.uint32)
    cdef u32[::1] shifted = result
    cdef u32 shift[NOISE_LEVELS]
    cdef Random random = Random(seed)
    cdef i64 e
    cdef double quantile
    with nogil:
        for e in range(NOISE_LEVELS):
            quantile = -log((e + 0.5) / NOISE_LEVELS)
            shift[e] = <u32>(noise * (3 - log(quantile)) / log(2) * 2**20)  # the 3 keeps it positive
        for e in range(grade.shape[0]):
            shifted[e] = grade[e] + shift[random.next() % NOISE_LEVELS]
    return result


@cython.final
cdef class Strengths:
    """Grades an edge by w (1 + common neighbours) / sqrt(the product of its ends' numbers of neighbours).

    Common neighbours are counted among those of the end that has fewer, or of a random sample if that is a hub.
    """

    cdef object row_starts  # which `indptr` views
    cdef Offsets indptr
    cdef const i32[::1] indices
    cdef const double[::1] weights
    cdef double unit
    cdef i32[::1] sample_of  # each hub's row in `samples`
    cdef i32[:, ::1] samples
    cdef u64 salt

    def __init__(self, graph, u64 seed):
        self.row_starts = graph.indptr
        self.indptr = offsets(self.row_starts)
        self.indices = graph.indices
        self.weights = graph.weights
        self.unit = graph.unit
        self.sample_hubs(np.flatnonzero(np.diff(graph.indptr) > HUB_SAMPLE).astype(np.int32), seed)

    cdef inline i32 degree(self, i32 v) noexcept nogil:
        return self.indptr[v + 1] - self.indptr[v]

    cdef int sample_hubs(self, const i32[::1] hubs, u64 seed) except -1:
        cdef i32 n = self.indptr.size - 1
        cdef u8[::1] taken = np.zeros(n, np.uint8)
        cdef Random random = Random(seed)
        cdef const i32* row
        cdef i32 h, i, newest, v
        self.salt = random.next()
        self.sample_of = np.empty(n, np.int32)
        self.samples = np.empty((hubs.shape[0], HUB_SAMPLE), np.int32)
        with nogil:
            for h in range(hubs.shape[0]):
                tick(h)
                self.sample_of[hubs[h]] = h
                row = &self.indices[self.indptr[hubs[h]]]
                for i in range(HUB_SAMPLE):
                    newest = self.degree(hubs[h]) - HUB_SAMPLE + i
                    v = row[random.below(newest + 1)]
                    v = choose(taken[v], row[newest], v)
                    taken[v] = True
                    self.samples[h, i] = v
                for i in range(HUB_SAMPLE):
                    taken[self.samples[h, i]] = False
        return 0

    def edges(self, i32 first, i32 last):
        """(a, b, grade) of the edges whose end with more neighbours, a, lies in range(first, last)."""
        cdef i64 room = min(self.indptr[last] - self.indptr[first], self.indices.shape[0] // 2) + 1
        a = np.empty(room, np.int32)
        b = np.empty(room, np.int32)
        grade = np.empty(room, np.uint32)
        count = self.list_edges(first, last, a, b, grade.view(np.int32))
        self.grade_edges(a[:count], b[:count], grade)
        return a[:count], b[:count], grade[:count]

    cdef i64 list_edges(self, i32 first, i32 last, i32[::1] a, i32[::1] b, i32[::1] place) except -1:
        cdef Offsets indptr = self.indptr
        cdef const i32[::1] indices = self.indices
        cdef i32 v, other, degree, lead
        cdef i64 e, start, count = 0
        cdef bint wins_tie
        with nogil:
            for v in range(first, last):
                start = indptr[v]
                degree = indptr[v + 1] - start
                tick_row(v, degree)
                for e in range(start, start + degree):
                    other = indices[e]
                    lead = degree - (indptr[other + 1] - indptr[other])
                    # Between hubs it matters which end is sampled, so the seed decides.
                    wins_tie = v < other if degree <= HUB_SAMPLE else mix(self.salt + v) < mix(self.salt + other)
                    a[count], b[count], place[count] = v, other, <i32>(e - start)
                    count += lead + wins_tie > 0
        return count

    cdef int grade_edges(self, const i32[::1] a, const i32[::1] b, u32[::1] grade) except -1:
        """`grade` comes holding each edge's place in the row of `a`."""
        cdef Offsets indptr = self.indptr
        cdef const i32[::1] indices = self.indices
        cdef u8[::1] adjacent = np.zeros(indptr.size, np.uint8)
        cdef i32 v
        cdef i64 e, i = 0, m = a.shape[0]
        cdef double score
        with nogil:
            while i < m:
                v = a[i]
                for e in range(indptr[v], indptr[v + 1]):
                    adjacent[indices[e]] = True
                while i < m and a[i] == v:
                    tick(i)
                    if i + 2 * AHEAD < m:
                        prefetch(indptr.address(b[i + 2 * AHEAD]))
                        prefetch(&indices[indptr[b[i + AHEAD]]])
                    score = 1 + self.marked_neighbours(b[i], &adjacent[0])
                    score /= sqrt(<double>self.degree(v) * self.degree(b[i]))
                    if self.weights is not None:
                        score *= self.weights[indptr[v] + grade[i]] / self.unit
                    grade[i] = grade_of(score)
                    i += 1
                for e in range(indptr[v], indptr[v + 1]):
                    adjacent[indices[e]] = False
        return 0

    cdef inline double marked_neighbours(self, i32 v, const u8* marked) noexcept nogil:
        cdef i32 i, count = 0
        cdef const i32* row
        if self.degree(v) <= HUB_SAMPLE:
            row = &self.indices[self.indptr[v]]
            for i in range(self.degree(v)):
                count += marked[row[i]]
            return count
        row = &self.samples[self.sample_of[v], 0]
        for i in range(HUB_SAMPLE):
            count += marked[row[i]]
        return <double>count * self.degree(v) / <double>HUB_SAMPLE


def common_neighbours(row_starts, const i32[::1] indices, const i32[::1] a, const i32[::1] b):
    """How many neighbours the ends of each edge share: exactly, and at a cost set by the end that has fewer."""
    cdef Offsets indptr = offsets(row_starts)
    result = np.zeros(a.shape[0], np.int32)
    cdef i32[::1] common = result
    cdef i32 few, many
    cdef i64 i, e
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


# An edge's key is its grade, then a 31-bit code for its place in the list, then a 1. So no two keys are equal, none
# is 0, and the largest key at a vertex names its edge. The code is a seeded permutation, or else counts down.

cdef enum:
    CODE_MASK = 0x7FFFFFFF
    FIRST_FACTOR = 0x7FEB352D
    FIRST_INVERSE = 0x1D69E2A5  # modulo 2**31
    SECOND_FACTOR = 0x046CA68B
    SECOND_INVERSE = 0x43021123


cdef struct Ties:
    bint seeded
    u32 first_salt
    u32 second_salt


cdef inline Ties drawn(bint seeded, Random* random) noexcept nogil:
    cdef u64 bits = random.next()
    return Ties(seeded, <u32>bits, <u32>(bits >> 32))


cdef inline u64 key_of(u32 grade, u32 place, Ties ties) noexcept nogil:
    cdef u32 code = ~place
    if ties.seeded:
        code = (place + ties.first_salt) * <u32>FIRST_FACTOR & CODE_MASK
        code ^= code >> 16
        code = (code + ties.second_salt) * <u32>SECOND_FACTOR
    return <u64>grade << 32 | <u32>(code << 1 | 1)


cdef inline i32 place_of(u64 key, Ties ties) noexcept nogil:
    cdef u32 code = <u32>key >> 1
    if not ties.seeded:
        return ~code & CODE_MASK
    code = (code * <u32>SECOND_INVERSE - ties.second_salt) & CODE_MASK
    code ^= code >> 16
    return (code * <u32>FIRST_INVERSE - ties.first_salt) & CODE_MASK


cdef struct Edge:
    i32 a
    i32 b
    u32 grade
    i32 number


cdef struct EdgeList:  # the caller's arrays until the first contraction, and `contracted` from then on
    const i32* a
    const i32* b
    const u32* grade
    Edge* contracted


cdef inline Edge edge_at(EdgeList edges, i32 place) noexcept nogil:
    if edges.contracted:
        return edges.contracted[place]
    return Edge(edges.a[place], edges.b[place], edges.grade[place], place)


cdef inline void offer(u64* best, Edge edge, i32 place, Ties ties) noexcept nogil:
    """Let an edge compete to be the best at both its ends, unless it is a loop."""
    cdef u64 key = key_of(edge.grade, place, ties) & -<u64>(edge.a != edge.b)
    best[edge.a] = max(best[edge.a], key)
    best[edge.b] = max(best[edge.b], key)


cdef inline i32 find(i32* leader, i32 v) noexcept nogil:
    v = leader[leader[leader[leader[v]]]]  # most paths are this short, which spares a mispredicted branch
    while leader[v] != v:
        leader[v] = leader[leader[v]]
        v = leader[v]
    return v


def maximum_forest(i32 n, const i32[::1] a, const i32[::1] b, const u32[::1] grade, seed=None):
    """The numbers of the edges in a maximum spanning forest. `seed` breaks ties; without one the earlier edge wins.

    In each round every vertex takes its best edge, and the trees that these form become the next round's vertices.
    """
    if a.shape[0] > CODE_MASK:
        raise ValueError(f"this method ranks all {a.shape[0]:,} edges at once; its limit is {CODE_MASK:,}")
    result = np.empty(n + 1, np.int32)
    cdef i32 m = a.shape[0]
    if m == 0:
        return result[:0]
    cdef i32[::1] chosen = result
    cdef i32[::1] leader = np.empty(n, np.int32)
    cdef i32[::1] renamed = np.empty(n, np.int32)
    cdef u64[::1] best = np.zeros(n, np.uint64)
    cdef i32[:, ::1] storage = np.empty((m, 4), np.int32)
    cdef Edge* remaining = <Edge*>&storage[0, 0]
    cdef EdgeList edges = EdgeList(&a[0], &b[0], &grade[0], NULL)
    cdef Random random = Random(~<u64>(seed or 0))  # not the stream that `perturbed` draws from this seed
    cdef Ties ties = drawn(seed is not None, &random)
    cdef Edge edge
    cdef i32 v, other, place, n_trees, n_kept, n_chosen = 0
    cdef bint is_root
    with nogil:
        for place in range(m):
            tick(place)
            offer(&best[0], edge_at(edges, place), place, ties)
        while m:
            # Each vertex follows its best edge. In each tree two vertices share theirs, and one of them is the root.
            n_trees = 0
            for v in range(n):
                tick(v)
                renamed[v] = n_trees
                if best[v] == 0:  # a finished component
                    leader[v] = v
                    renamed[v] = 0
                    continue
                edge = edge_at(edges, place_of(best[v], ties))
                other = edge.a ^ edge.b ^ v
                is_root = (best[other] == best[v]) & (v < other)
                leader[v] = choose(is_root, v, other)
                n_trees += is_root
                chosen[n_chosen] = edge.number
                n_chosen += not is_root
            for v in range(n):
                tick(v)
                leader[v] = find(&leader[0], v)
                renamed[v] = renamed[leader[v]]
                best[v] = 0

            # Contract the trees, and keep the edges between them.
            ties = drawn(ties.seeded, &random)
            n_kept = 0
            for place in range(m):
                tick(place)
                edge = edge_at(edges, place)
                edge.a, edge.b = renamed[edge.a], renamed[edge.b]
                remaining[n_kept] = edge
                n_kept += edge.a != edge.b
            edges.contracted = remaining
            n, m = n_trees, n_kept
            for place in range(m):
                tick(place)
                offer(&best[0], remaining[place], place, ties)
    return result[:n_chosen]
