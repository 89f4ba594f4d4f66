"""The strength of edges, and maximum spanning forests.

Contract: arrays are trusted, and a graph is symmetric CSR with sorted rows. Edges are ranked by 32-bit grades: the
leading bits of a positive float, which grow by 2**20 when it doubles.
Invariant: given a seed, the distribution of each result is the same for every numbering of the vertices, and the
result itself is the same for every split of the work among threads.
Source: Borůvka (1926) for the forest, with the heavy edges first as in Filter-Kruskal (Osipov, Sanders and Singler
2009); Floyd's algorithm (Bentley and Floyd 1987) for sampling.
"""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libc.string cimport memset
from libcpp.algorithm cimport binary_search, nth_element
from libcpp.numeric cimport iota
from libcpp.vector cimport vector

from spinelearn._utils._common cimport (
    Offsets, Random, bits_of, choose, i32, i64, mix, offsets, prefetch, tick, tick_row, u32, u64, u8
)

from spinelearn._utils.parallel import parallel_map

cdef enum:
    HUB_SAMPLE = 64  # a vertex with more neighbours is a hub, and this many of them stand for all
    NOISE_LEVELS = 1024
    AHEAD = 16  # edges ahead at which a row is fetched
    LEAST_SPREAD = 50_000  # edges or vertices that are worth a thread
    MOST_PARTS = 8  # threads for one forest
    DENSE = 2  # edges for each vertex, above which the heavy ones go first
    KEY_SAMPLE = 128  # edges that say how heavy those are

cdef double HEAVY_PER_VERTEX = 1.25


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

    def count(self, i32 first, i32 last):
        """The number of edges whose end with more neighbours lies in range(first, last)."""
        return self.list_edges(first, last, 0, None, None, None)

    def fill(self, i32 first, i32 last, i32[::1] a, i32[::1] b, u32[::1] grade):
        """Write those edges, with that end in `a`, into arrays of that length."""
        self.list_edges(first, last, a.shape[0], a, b, grade)
        self.grade_edges(a, b, grade)

    cdef i64 list_edges(self, i32 first, i32 last, i64 room, i32[::1] a, i32[::1] b, u32[::1] place) except -1:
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
                    if count < room:
                        a[count], b[count], place[count] = v, other, <u32>(e - start)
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
                        if self.samples.shape[0]:
                            prefetch(&self.sample_of[b[i + 2 * AHEAD]])
                        self.look_ahead(b[i + AHEAD])
                    score = 1 + self.marked_neighbours(b[i], &adjacent[0])
                    score /= sqrt(<double>self.degree(v) * self.degree(b[i]))
                    if self.weights is not None:
                        score *= self.weights[indptr[v] + grade[i]] / self.unit
                    grade[i] = grade_of(score)
                    i += 1
                for e in range(indptr[v], indptr[v + 1]):
                    adjacent[indices[e]] = False
        return 0

    cdef inline void look_ahead(self, i32 v) noexcept nogil:
        """Fetch what `marked_neighbours` will read."""
        cdef int i
        if self.degree(v) <= HUB_SAMPLE:
            prefetch(&self.indices[self.indptr[v]])
            return
        for i in range(HUB_SAMPLE // 16 + 1):  # a cache line holds 16, and a sample may start within one
            prefetch(&self.samples[self.sample_of[v], min(16 * i, HUB_SAMPLE - 1)])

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


# Edges are ordered by grade, then by a seeded hash of their ends, then by number. That order does not depend on the
# other edges in the list, so the forest of a long list is that of one part's forest together with the rest.

cdef struct Edge:
    i32 a
    i32 b
    i32 number
    u32 tie
    u32 grade


cdef struct Offer:  # the best edge at a vertex
    u64 key  # its grade and its tie; 0 for none
    u64 edge  # its number, and the exclusive-or of its ends


cdef inline void keep_better(Offer* best, Offer offer) noexcept nogil:
    """Without a branch."""
    cdef u64 is_better = -<u64>(offer.key > best.key)
    best.edge ^= (best.edge ^ offer.edge) & is_better
    best.key = max(best.key, offer.key)


cdef inline u64 key_of(Edge edge) noexcept nogil:
    return <u64>edge.grade << 32 | edge.tie


cdef inline void offer(Offer* best, Edge edge) noexcept nogil:
    """Let an edge compete to be the best at both its ends, unless it is a loop."""
    cdef Offer offered = Offer(key_of(edge) & -<u64>(edge.a != edge.b), <u64>edge.number << 32 | <u32>(edge.a ^ edge.b))
    keep_better(&best[edge.a], offered)
    keep_better(&best[edge.b], offered)


cdef inline i32 find(i32* leader, i32 v) noexcept nogil:
    """Threads may do this at once: whatever one of them writes, a vertex still leads to one of its ancestors."""
    v = leader[leader[leader[leader[v]]]]  # most paths are this short, which spares a mispredicted branch
    while leader[v] != v:
        leader[v] = leader[leader[v]]
        v = leader[v]
    return v


cdef struct Part:  # a stretch of the edges, for one thread
    i32 start
    i32 stop
    i32 low  # their ends lie in range(low, high)
    i32 high
    Offer* best  # of those edges, at each vertex in that range


ctypedef int (*Step)(Boruvka, int part) except -1 nogil


@cython.final
cdef class Boruvka:
    """In each round every vertex takes its best edge, and the trees that these form are the next round's vertices.

    In a dense graph, the rounds first run on the heaviest edges alone. Few of the others then lie between two trees.
    """

    cdef const i32* a
    cdef const i32* b
    cdef const u32* grade
    cdef u64 salt
    cdef u32 tie_mask  # 0 without a seed
    cdef u32 shift[NOISE_LEVELS]  # of a grade, by the quantile of its noise

    cdef u64 least_heavy  # key
    cdef i64 n_given  # edges
    cdef i32 n_vertices
    cdef bint has_light_edges  # still to come
    cdef i32* tree_of  # each vertex, while it has

    cdef i32 n  # in this round
    cdef vector[Part] parts
    cdef Offer* offers  # room for each part's best edge at every vertex, of which it touches only as much as its range
    cdef Edge* edges  # once they have been contracted
    cdef bint is_contracted
    cdef i32* leader
    cdef i32* renamed
    cdef u8* chosen
    cdef u8[::1] memory  # that these point into
    cdef Step step  # which the threads are at

    def __init__(self, i32 n, const i32[::1] a, const i32[::1] b, const u32[::1] grade, u8[::1] chosen, int n_parts):
        cdef i64 m = a.shape[0]
        self.a, self.b, self.grade = &a[0], &b[0], &grade[0]
        self.chosen = &chosen[0]
        self.n_given = m
        self.n = self.n_vertices = n
        self.cut_into(n_parts)
        if n_parts > 2:
            # Where rows are scattered, every part spans them all. Then the edges bound the memory, not the threads.
            self.spread(Boruvka.find_range, m)
            if self.n_offers() > max(m, 2 * <i64>n):
                self.cut_into(max(m // n, 2))
        # One block, because malloc keeps that for the next forest, and would return several to the system.
        self.memory = np.empty((self.parts.size() * sizeof(Offer) + 3 * sizeof(i32)) * n + m * sizeof(Edge), np.uint8)
        self.offers = <Offer*>&self.memory[0]
        self.leader = <i32*>(self.offers + self.parts.size() * n)
        self.renamed = self.leader + n
        self.tree_of = self.renamed + n
        self.edges = <Edge*>(self.tree_of + n)

    cdef int run(self) except -1 nogil:
        self.has_light_edges = self.n_given > DENSE * <i64>self.n
        if self.has_light_edges:
            iota(self.tree_of, self.tree_of + self.n, 0)
            self.least_heavy = self.key_at(1 - HEAVY_PER_VERTEX * self.n / self.n_given)
            self.spread(Boruvka.offer_heavy_edges, self.n_given)
            self.is_contracted = True
            self.merge_trees()
            self.cut_into(self.parts.size())
            self.spread(Boruvka.offer_edges_between_trees, self.n_given)
            self.has_light_edges = False
        else:
            self.spread(Boruvka.offer_all_edges, self.n_given)
        return self.merge_trees()

    cdef int merge_trees(self) except -1 nogil:
        """Run rounds until no edge is left."""
        cdef i32 n_trees
        while self.n_edges():
            self.spread(Boruvka.follow_best_edges, self.n)
            self.spread(Boruvka.find_roots, self.n)
            n_trees = self.number_roots()
            self.spread(Boruvka.rename, self.n)
            if self.has_light_edges:
                self.spread(Boruvka.update_tree_of, self.n_vertices)
            self.n = n_trees
            self.spread(Boruvka.contract, self.n_edges())
            self.is_contracted = True
        return 0

    cdef u64 key_at(self, double quantile) noexcept nogil:
        """Estimated from a sample."""
        cdef u64 keys[KEY_SAMPLE]
        cdef int i, rank = <int>(quantile * (KEY_SAMPLE - 1))
        for i in range(KEY_SAMPLE):
            keys[i] = key_of(self.given_edge(self.n_given * i // KEY_SAMPLE))
        nth_element(&keys[0], &keys[rank], &keys[0] + KEY_SAMPLE)
        return keys[rank]

    # Threads

    cdef int cut_into(self, int n_parts) except -1 nogil:
        """Share out the given edges."""
        cdef i64 part, m = self.n_given
        self.parts.clear()
        for part in range(n_parts):
            self.parts.push_back(Part(m * part // n_parts, m * (part + 1) // n_parts, 0, self.n, NULL))
        return 0

    cdef int spread(self, Step step, i64 size) except -1 nogil:
        """Take a step in every part: at once, if its `size` is worth the threads."""
        cdef int part, n_parts = self.parts.size()
        if n_parts == 1 or size < LEAST_SPREAD:
            for part in range(n_parts):
                step(self, part)
            return 0
        self.step = step
        with gil:
            parallel_map(self.take_step, range(n_parts), n_parts)
        return 0

    def take_step(self, int part):
        with nogil:
            self.step(self, part)

    cdef inline i32 first_vertex(self, int part) noexcept nogil:
        return <i64>self.n * part // <i64>self.parts.size()

    cdef i64 n_edges(self) noexcept nogil:
        cdef i64 count = 0
        cdef Part part
        for part in self.parts:
            count += part.stop - part.start
        return count

    cdef i64 n_offers(self) noexcept nogil:
        cdef i64 count = 0
        cdef Part part
        for part in self.parts:
            count += part.high - part.low
        return count

    # Steps over edges

    cdef inline Edge given_edge(self, i32 number) noexcept nogil:
        cdef i32 a = self.a[number], b = self.b[number]
        cdef u64 bits = mix(self.salt + (<u64>a << 32 | <u64>b))
        cdef u32 tie = <u32>(bits >> 32) & self.tie_mask | 1
        return Edge(a, b, number, tie, self.grade[number] + self.shift[bits % NOISE_LEVELS])

    cdef int find_range(self, int index) except -1 nogil:
        cdef Part part = self.parts[index]
        cdef const i32* a = self.a
        cdef const i32* b = self.b
        cdef i32 place, low = self.n, high = 0
        for place in range(part.start, part.stop):
            low = min(low, a[place], b[place])
            high = max(high, a[place], b[place])
        self.parts[index].low, self.parts[index].high = low, high + 1
        return 0

    cdef Offer* cleared_offers(self, int index, bint edges_are_unused) noexcept nogil:
        """A part's offers, indexed by vertex. The first round's are the most, and borrow the room of `edges`."""
        cdef Part* part = &self.parts[index]
        cdef size_t size = (part.high - part.low) * sizeof(Offer)
        cdef Offer* room = self.offers + <i64>index * self.n_vertices
        if edges_are_unused and size + sizeof(Offer) <= (part.stop - part.start) * sizeof(Edge):
            room = <Offer*>((<size_t>(self.edges + part.start) // sizeof(Offer) + 1) * sizeof(Offer))
        memset(room, 0, size)
        part.best = room - part.low
        return part.best

    cdef int offer_all_edges(self, int index) except -1 nogil:
        if self.parts.size() > 1:
            self.find_range(index)
        cdef Offer* best = self.cleared_offers(index, True)
        cdef Part part = self.parts[index]
        cdef const i32* b = self.b
        cdef i32 place
        for place in range(part.start, part.stop):
            tick(place)
            prefetch(&best[b[place + min(2 * AHEAD, part.stop - 1 - place)]])
            offer(best, self.given_edge(place))
        return 0

    cdef int offer_heavy_edges(self, int index) except -1 nogil:
        cdef Part part = self.parts[index]
        cdef Edge* edges = self.edges
        cdef i32 place, kept = part.start
        cdef Edge edge
        for place in range(part.start, part.stop):
            tick(place)
            edge = self.given_edge(place)
            edges[kept] = edge
            kept += key_of(edge) >= self.least_heavy
        return self.offer_kept(index, kept)

    cdef int offer_edges_between_trees(self, int index) except -1 nogil:
        cdef Part part = self.parts[index]
        cdef Edge* edges = self.edges
        cdef const i32* a = self.a
        cdef const i32* b = self.b
        cdef const i32* tree_of = self.tree_of
        cdef i32 place, kept = part.start
        cdef Edge edge
        for place in range(part.start, part.stop):
            tick(place)
            edges[kept].number = place
            kept += tree_of[a[place]] != tree_of[b[place]]
        for place in range(part.start, kept):
            tick(place)
            edge = self.given_edge(edges[place].number)
            edge.a, edge.b = tree_of[edge.a], tree_of[edge.b]
            edges[place] = edge
        return self.offer_kept(index, kept)

    cdef int contract(self, int index) except -1 nogil:
        """Keep the edges between trees, and offer them to the trees."""
        cdef Part part = self.parts[index]
        cdef Edge* edges = self.edges
        cdef const i32* renamed = self.renamed
        cdef bint is_contracted = self.is_contracted
        cdef i32 place, kept = part.start
        cdef Edge edge
        for place in range(part.start, part.stop):
            tick(place)
            edge = edges[place] if is_contracted else self.given_edge(place)
            edge.a, edge.b = renamed[edge.a], renamed[edge.b]
            edges[kept] = edge
            kept += edge.a != edge.b
        return self.offer_kept(index, kept)

    cdef int offer_kept(self, int index, i32 stop) except -1 nogil:
        """End a part's stretch of `edges` at `stop`, and offer them."""
        cdef const Edge* edges = self.edges
        cdef i32 place, start = self.parts[index].start, low = 0, high = self.n
        if self.parts.size() > 1 and stop > start:
            low, high = self.n, 0
            for place in range(start, stop):
                low = min(low, edges[place].a, edges[place].b)
                high = max(high, edges[place].a + 1, edges[place].b + 1)
        self.parts[index] = Part(start, stop, low, high if stop > start else 0, NULL)
        cdef Offer* best = self.cleared_offers(index, False)
        for place in range(start, stop):
            tick(place)
            prefetch(&best[edges[place + min(2 * AHEAD, stop - 1 - place)].b])
            offer(best, edges[place])
        return 0

    # Steps over vertices

    cdef int follow_best_edges(self, int index) except -1 nogil:
        """Lead each vertex to the other end of its best edge, or to itself in a finished component."""
        cdef const Part* parts = self.parts.data()
        cdef i32* leader = self.leader
        cdef u8* chosen = self.chosen
        cdef int part, n_parts = self.parts.size()
        cdef Offer best
        cdef i32 v
        for v in range(self.first_vertex(index), self.first_vertex(index + 1)):
            tick(v)
            best = Offer(0, 0)
            for part in range(n_parts):
                if <u32>(v - parts[part].low) < <u32>(parts[part].high - parts[part].low):
                    keep_better(&best, parts[part].best[v])
            leader[v] = v ^ <i32>best.edge
            if best.key:
                chosen[best.edge >> 32] = True
        return 0

    cdef int find_roots(self, int index) except -1 nogil:
        """In each tree two vertices lead to each other, and the lower is its root. `renamed` says which are.

        A vertex without edges drops out, unless lighter edges are still to come.
        """
        cdef bint keeps_all = self.has_light_edges
        cdef i32* leader = self.leader
        cdef i32* renamed = self.renamed
        cdef i32 v, other
        cdef bint is_root
        for v in range(self.first_vertex(index), self.first_vertex(index + 1)):
            tick(v)
            other = leader[v]
            is_root = (leader[other] == v) & (v < other + keeps_all)
            leader[v] = choose(is_root, v, other)
            renamed[v] = is_root
        return 0

    cdef i32 number_roots(self) noexcept nogil:
        cdef i32* renamed = self.renamed
        cdef i32 v, is_root, count = 0
        for v in range(self.n):
            is_root = renamed[v]
            renamed[v] = count
            count += is_root
        return count

    cdef int rename(self, int index) except -1 nogil:
        cdef i32* leader = self.leader
        cdef i32* renamed = self.renamed
        cdef i32 v, root
        for v in range(self.first_vertex(index), self.first_vertex(index + 1)):
            tick(v)
            root = find(leader, v)
            leader[v] = root
            renamed[v] = renamed[root]
        return 0

    cdef int update_tree_of(self, int index) except -1 nogil:
        cdef i32* tree_of = self.tree_of
        cdef const i32* renamed = self.renamed
        cdef i64 v, n = self.n_vertices, n_parts = self.parts.size()
        for v in range(n * index // n_parts, n * (index + 1) // n_parts):
            tree_of[v] = renamed[tree_of[v]]
        return 0


cdef double LOG_QUANTILES[NOISE_LEVELS]  # of an exponential variable, in grades, negated, and raised to be positive
LOG_QUANTILES = (3 - np.log(-np.log((np.arange(NOISE_LEVELS) + 0.5) / NOISE_LEVELS))) / np.log(2) * 2**20


def maximum_forest(i32 n, a, b, grade, seed=None, double noise=0, int threads=1):
    """The numbers of the edges in a maximum spanning forest, in ascending order.

    `seed` breaks ties; without one the earlier edge wins. It also divides each score by an exponential variable to the
    power `noise`.
    """
    if len(a) == 0:
        return np.empty(0, np.int32)
    if len(a) >= 2**31:
        raise ValueError(f"this method ranks all {len(a):,} edges at once, and its limit is {2**31 - 1:,}")
    chosen = np.zeros(len(a), np.uint8)
    cdef Boruvka boruvka = Boruvka(n, a, b, grade, chosen, min(threads, MOST_PARTS, len(a) // LEAST_SPREAD + 1))
    cdef int level
    boruvka.salt = mix(~<u64>(seed or 0))
    boruvka.tie_mask = 0 if seed is None else 0xFFFFFFFFU
    with nogil:
        for level in range(NOISE_LEVELS):
            boruvka.shift[level] = <u32>(noise * LOG_QUANTILES[level])
        boruvka.run()
    boruvka = None  # which frees its memory
    return chosen.view(bool).nonzero()[0].astype(np.int32)
