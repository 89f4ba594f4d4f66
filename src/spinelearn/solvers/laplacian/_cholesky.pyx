"""Approximate Cholesky factorisation of an SDDM matrix, in rounds whose work any number of threads can share.

Contract: the result is a unit lower triangular L and pivots D, whose L D L' is near the matrix. A pivot is 0 only at
the last vertex of a singular component. Equal seeds and numbers of threads give equal factors.

Invariant: what is left to eliminate is a graph with excess, so a pivot is a sum, and nothing is ever subtracted.
Eliminating a vertex would join its neighbours by a clique. A few random edges with the same expectation take its
place, so the graph stays connected and sparse.

A round chooses vertices of low degree, eliminates them all at once, and merges the new edges into a fresh copy of the
graph. Truly independent sets would be tiny among hubs. So a chosen vertex may have a little of its weight on edges to
other chosen ones: such an edge moves to the heaviest neighbours of its ends. Each step of a round writes only to
ranges of vertices that it has to itself, and new edges travel between ranges by outboxes, so nothing is locked.
A forest needs no rounds.

Source: Gao, Kyng and Spielman (2023), "Robust and practical solution of Laplacian equations by approximate
elimination". Nearly independent sets are from Kyng, Lee, Peng, Sachdeva and Spielman (2016), "Sparsified Cholesky and
multigrid solvers for connection Laplacians".
"""

import numpy as np

cimport cython
from libc.stdint cimport INT32_MAX
from libc.string cimport memchr, memcpy, memset
from libcpp.algorithm cimport fill
from libcpp.vector cimport vector

from spinelearn._utils._common cimport (
    Offsets, Random, bits_of, check_signals, choose, from_bits, i32, i64, mix, offsets, prefetch, signal_check_due,
    tick, u32, u64, u8
)
from spinelearn._utils._team cimport Team, new_team


cdef extern from "buffer.hpp" namespace "spinelearn" nogil:
    cdef cppclass Buffer[T]:
        T* data
        void fit(size_t count) except +
        void extend(size_t count) except +
        void swap(Buffer[T]& other)
        void trim(size_t count)
        void release()


ctypedef unsigned short u16

cdef enum:
    MOST_SHARES = 32
    TILES = 48  # in a share
    TURNS = 8  # in which the shares choose vertices
    NEVER = 0xFFFF  # the turn of a vertex that stays, and the tile of one that goes
    SURE = 0  # verdicts on a chosen vertex, besides NEVER
    DOUBTFUL = 1
    ROW_COST = 6  # of a vertex, in entries
    LEAST_COST = 6000  # of a share of a round
    LEAST_TILE = 2000  # in cost. Edges between tiles are sent twice
    LEAST_SERIAL_TILE = 120_000
    WINDOW = 1024  # vertices that are sorted by length together
    LENGTHS = 128  # that this sort tells apart
    BUCKETS = 32  # of the sort by weight
    CHUNK = 85  # new edges that are allocated together
    GROUND = -1
    BYTES_PER_ENTRY = 100  # that the buffers may span, at most

cdef double LIGHT = 0.06  # the share of a vertex's weight that may lead to those chosen before it
cdef double TOLERATED = 0.13  # and to all that go with it; more than twice LIGHT, so that the last choice holds


cdef struct Edge:
    i32 to
    u32 weight  # packed


cdef struct Row:
    Edge* edge
    i32 degree
    u32 excess  # packed


cdef struct Fate:
    i32 next  # a vertex's number in the next round; or, if it goes, -2 - the neighbour to which its edges may move
    u32 leak  # packed: if it goes, the share of its pivot that is excess


cdef struct Leaf:  # or a vertex that may become one
    i32 degree  # -1 once it has gone
    i32 to  # the exclusive-or of its neighbours
    u64 weight  # and that of the bits of their weights
    double excess


cdef struct NewEdge:
    i32 a, b
    u32 weight  # packed


cdef struct Chunk:
    Chunk* next
    NewEdge edge[CHUNK]


cdef struct Outbox:  # the new edges from one share whose end `a` is in one tile
    Chunk* chunk  # the head of a list; its first `room` places are unused, and the other chunks are full
    i32 room
    i32 chunks


cdef struct Tile:  # a range of vertices, the unit in which work is shared out
    i32 first, last
    i64 cost  # of a pass over them
    i32 going  # how many of them go in this round
    i32 largest_degree  # among those
    i64 going_cost
    i64 most_new_edges  # that those can make
    i64 incoming  # new edges that were sent to it
    i32 next  # the number, in the next round, of the first that stays


cdef cppclass Stage:  # the columns that one share has written, in the order of elimination
    Buffer[i32] vertex, length, row
    Buffer[double] scale
    Buffer[char] value
    i32 count, first  # of the columns; and the place of the first in the whole factor
    i64 size, start  # the same for the entries
    vector[i64] counts, sizes  # at the start of each round


cdef cppclass Worker:  # one share's workspace
    Stage stage
    Buffer[Edge] edges, next_edges
    Buffer[Edge] given  # one row of the matrix
    i32 longest_row  # among those that it loaded
    Buffer[Tile] next_tiles
    i32 tile_count
    Buffer[Edge] star, sorted_star  # the edges of the vertex that is being eliminated
    Buffer[double] tail_weight
    Buffer[NewEdge] between  # the edges between chosen vertices
    i64 between_count
    Buffer[Outbox] outbox
    Buffer[Chunk] chunks
    Chunk* fresh  # the first unused one
    Buffer[Edge] incoming
    Buffer[i64] cursor
    u32* slot  # for each vertex: `stamp` plus its place in the row that is being merged, if it has one; or its ghost
    u32 stamp  # above all that earlier rows have left in `slot`
    Buffer[u8] is_named  # whether the stage names each row
    i64 ghosts, first_ghost
    char padding[128]  # so that no two workers share a cache line


ctypedef void (*Step)(Elimination, int) noexcept nogil


def factorise(matrix, double splits, bint float64, u64 seed, int threads):
    """The arrays of a `Factor`, the order of elimination, its inverse, and the inverse pivots.

    An edge that carries a share s of its vertex's pivot is split into 1 + floor(s `splits`) samples.
    """
    cdef int shares = max(1, min(threads, MOST_SHARES, (2**31 - 1) // max(matrix.n, 1)))  # ghosts have 32-bit numbers
    keep_freed_memory(BYTES_PER_ENTRY * (len(matrix.indices) + matrix.n))
    cdef Elimination elimination = Elimination(matrix, splits, float64, seed, shares)
    elimination.team = new_team(shares)
    try:
        with nogil:
            if not elimination.peel_forest():
                elimination.load()
            while elimination.next_n:
                elimination.begin_round()
                elimination.select()
                elimination.eliminate()
                elimination.merge()
        return elimination.assemble()
    finally:
        del elimination.team


cdef int keep_freed_memory(size_t size) except -1:
    """Allocate and free a block, without touching it.

    glibc hands free memory back to the system once that is twice the largest block yet freed, up to 32 MiB. The many
    buffers of a small factor pass that limit together, and faulting them in again takes a fifth of the next one's time.
    """
    cdef Buffer[u8] block
    block.fit(min(size, <size_t>1 << 24))
    return 0


@cython.final
cdef class Elimination:
    """The graph that is left, and the parts of a round that one thread does: it plans each step and makes room."""

    cdef Team* team
    cdef int shares  # 1 once the graph is small; its columns then go to `last_stage`
    cdef Step step
    cdef object error
    cdef bint is_stopped
    cdef vector[Worker] worker
    cdef Stage last_stage
    cdef u32[:, ::1] slots

    cdef Offsets indptr
    cdef const i32[::1] indices
    cdef const double[::1] weights, excess
    cdef double splits
    cdef bint float64
    cdef u64 seed

    cdef i32 n, next_n
    cdef int round  # from 1 on. The first reads the matrix itself, and so has no `rows`
    cdef Buffer[Row] rows, next_rows
    cdef Buffer[i32] name, next_name  # of each vertex, in the matrix
    cdef vector[Tile] tiles
    cdef i64 total_cost, tile_cost
    cdef i32 limit  # on the degree of those that go
    cdef int turns, turn_now
    cdef Buffer[u16] turn  # in which each vertex was chosen, times `shares`, plus its share
    cdef Buffer[u16] tile_of  # until the vertices are numbered, this holds the verdicts of `check`
    cdef Buffer[Fate] fate
    cdef vector[i64] costs  # of each tile, in the step that is being planned
    cdef i32 cuts[MOST_SHARES + 1]  # the tiles at which the shares begin; in `load`, the rows

    cdef i32[::1] order, rank, length, row, ghost_of
    cdef double[::1] scale
    cdef u8[::1] value

    def __init__(self, matrix, double splits, bint float64, u64 seed, int shares):
        cdef int share
        self.indptr = offsets(matrix.indptr)
        self.indices = matrix.indices
        self.weights = matrix.weights
        self.excess = matrix.excess
        self.next_n = matrix.n
        self.splits = splits
        self.float64 = float64
        self.seed = seed
        self.shares = shares
        self.worker.resize(shares)
        self.slots = np.zeros((shares, matrix.n + 1), np.uint32)
        for share in range(shares):
            self.worker[share].slot = &self.slots[share, 0]
            self.worker[share].stamp = 1
        for share, row in enumerate(matrix.cuts(shares)):
            self.cuts[share] = row

    cdef int run(self, Step step) except -1 nogil:
        """Call `step` for each share."""
        self.step = step
        if self.shares == 1:
            step(self, 0)
        else:
            self.team.run(run_share, <void*>self)
        if self.is_interrupted(0):
            with gil:
                raise self.error
        return 0

    cdef inline bint is_interrupted(self, int share) noexcept nogil:
        """Whether the user has pressed Ctrl-C. A step cannot raise, so it ends early and leaves that to `run`."""
        if share == 0 and signal_check_due():
            with gil:
                try:
                    check_signals()
                except BaseException as error:
                    self.error = error
                    self.is_stopped = True
        return self.is_stopped

    cdef inline Stage* stage_of(self, int share) noexcept nogil:
        return &self.worker[share].stage if self.shares > 1 else &self.last_stage

    cdef void cut(self) noexcept nogil:
        """Split the tiles into shares of about equal `costs`."""
        cdef i64 total = 0, before = 0
        cdef i32 t, part, count = self.tiles.size(), parts = self.shares
        for t in range(count):
            total += self.costs[t]
        t = 0
        for part in range(parts):
            self.cuts[part] = t
            while t < count and (2 * before + self.costs[t]) * parts < 2 * total * (part + 1):
                before += self.costs[t]
                t += 1
        self.cuts[parts] = count

    cdef int make_room_for_tiles(self, const i64* most_cost) except -1 nogil:
        """For the next round's graph, of which each share writes a part of at most this cost."""
        cdef i64 total = 0
        cdef int share
        for share in range(self.shares):
            total += most_cost[share]
        self.tile_cost = max(total // (TILES * self.shares), LEAST_TILE if self.shares > 1 else LEAST_SERIAL_TILE)
        self.next_name.fit(self.next_n)
        for share in range(self.shares):
            self.worker[share].next_tiles.fit(most_cost[share] // self.tile_cost + 1)
            self.worker[share].tile_count = 0
        return 0

    cdef inline void add_vertex(self, Worker* worker, i32 v, i32 name, i32 degree) noexcept nogil:
        """Add vertex `v` to the next round's tiles."""
        self.next_name.data[v] = name
        if worker.tile_count == 0 or worker.next_tiles.data[worker.tile_count - 1].cost >= self.tile_cost:
            worker.next_tiles.data[worker.tile_count] = Tile(v, v, 0, 0, 0, 0, 0, 0, 0)
            worker.tile_count += 1
        worker.next_tiles.data[worker.tile_count - 1].last = v + 1
        worker.next_tiles.data[worker.tile_count - 1].cost += degree + ROW_COST

    cdef inline i32 degree_of(self, i32 v) noexcept nogil:
        return self.rows.data[v].degree if self.round > 1 else self.indptr[v + 1] - self.indptr[v]

    cdef inline Row row_of(self, int share, i32 v) noexcept nogil:
        """Valid until the share asks for another."""
        if self.round > 1:
            return self.rows.data[v]
        cdef i64 start = self.indptr[v]
        cdef i32 degree = self.indptr[v + 1] - start, e
        cdef Edge* edge = self.worker[share].given.data
        for e in range(degree):
            edge[e] = Edge(self.indices[start + e], packed(1 if self.weights is None else self.weights[start + e]))
        return Row(edge, degree, packed(self.excess[v]))

    cdef int peel_forest(self) except -1 nogil:
        """If the graph is a forest, eliminate it leaf by leaf, which is exact and makes no fill. Says whether it is."""
        cdef i32 n = self.next_n, start, v
        if self.indptr[n] >= 2 * <i64>n:
            return False
        cdef Buffer[Leaf] leaves
        cdef Stage* stage = &self.last_stage
        cdef i64 e
        leaves.fit(n)
        cdef Leaf* leaf = leaves.data
        for v in range(n):
            tick(v)
            leaf[v] = Leaf(self.indptr[v + 1] - self.indptr[v], 0, 0, self.excess[v])
            for e in range(self.indptr[v], self.indptr[v + 1]):
                leaf[v].to ^= self.indices[e]
                leaf[v].weight ^= bits_of(1 if self.weights is None else self.weights[e])
        make_room(stage, n, n, self.float64)
        for start in range(n):
            v = start
            while v <= start and 0 <= leaf[v].degree <= 1:
                tick(stage.count)
                v = peel(leaf, v, stage, self.float64)
        if stage.count < n:
            stage.count = stage.size = 0
            return False
        self.next_n = 0
        return True

    cdef int load(self) except -1 nogil:
        cdef i32 longest_row = 0
        cdef i64 cost[MOST_SHARES]
        cdef int share
        for share in range(self.shares):
            cost[share] = self.indptr[self.cuts[share + 1]] - self.indptr[self.cuts[share]]
            cost[share] += ROW_COST * <i64>(self.cuts[share + 1] - self.cuts[share])
        self.make_room_for_tiles(cost)
        self.turn.fit(self.next_n)
        self.run(make_first_tiles)
        for share in range(self.shares):
            longest_row = max(longest_row, self.worker[share].longest_row)
        for share in range(self.shares):
            self.worker[share].given.fit(longest_row)
        return 0

    cdef int begin_round(self) except -1 nogil:
        cdef Worker* worker
        cdef int share, t
        self.round += 1
        self.n = self.next_n
        self.rows.swap(self.next_rows)
        self.name.swap(self.next_name)
        self.tiles.clear()
        self.total_cost = 0
        for share in range(self.shares):
            worker = &self.worker[share]
            worker.edges.swap(worker.next_edges)
            for t in range(worker.tile_count):
                self.tiles.push_back(worker.next_tiles.data[t])
                self.total_cost += self.tiles.back().cost
        if self.total_cost < LEAST_COST * self.shares:
            self.shares = 1
        self.costs.resize(self.tiles.size())
        self.tile_of.fit(self.n)
        self.fate.fit(self.n)
        self.fate.trim(self.n)
        self.rows.trim(self.n)
        self.seed = mix(self.seed + 1)
        return 0

    cdef int select(self) except -1 nogil:
        """Decide which vertices go. The last one to be chosen always does, so every round gains."""
        cdef size_t t
        cdef int turn
        self.limit = (self.total_cost + self.n - 1) // self.n - ROW_COST  # the mean degree
        self.turns = TURNS if self.shares > 1 else 1
        for t in range(self.tiles.size()):
            self.costs[t] = self.tiles[t].last - self.tiles[t].first  # hubs are passed over
        self.cut()
        for turn in range(self.turns):
            self.turn_now = turn
            self.run(choose_greedily)
        self.run(check)
        return self.run(confirm)

    cdef int eliminate(self) except -1 nogil:
        cdef size_t t
        cdef int share
        self.next_n = 0
        for t in range(self.tiles.size()):
            self.tiles[t].next = self.next_n
            self.next_n += self.tiles[t].last - self.tiles[t].first - self.tiles[t].going
            self.costs[t] = self.tiles[t].going_cost
        self.run(number_vertices)
        self.cut()
        for share in range(self.shares):
            self.make_room_for_columns(share)
        self.run(write_columns)
        return self.run(move_edges_between)

    cdef int make_room_for_columns(self, int share) except -1 nogil:
        cdef Worker* worker = &self.worker[share]
        cdef Stage* stage = self.stage_of(share)
        cdef i64 count = stage.count, entries = 0, new_edges = 0
        cdef i32 t, largest_degree = 0
        for t in range(self.cuts[share], self.cuts[share + 1]):
            count += self.tiles[t].going
            entries += self.tiles[t].going_cost - ROW_COST * <i64>self.tiles[t].going
            new_edges += self.tiles[t].most_new_edges
            largest_degree = max(largest_degree, self.tiles[t].largest_degree)
        cdef i64 size = stage.size + entries
        if stage.counts.empty():  # guess at all the rounds, to spare copies
            count = max(count, self.n // self.shares)
            size = max(size, 2 * (self.total_cost - ROW_COST * <i64>self.n) // self.shares)
        stage.counts.push_back(stage.count)
        stage.sizes.push_back(stage.size)
        make_room(stage, count, size, self.float64)
        worker.star.fit(largest_degree + 1)
        worker.sorted_star.fit(largest_degree + 1)
        worker.tail_weight.fit(largest_degree + 1)
        worker.between.fit(entries + 1)
        worker.chunks.fit(2 * new_edges // CHUNK + self.tiles.size() + 1)
        worker.outbox.fit(self.tiles.size())
        return 0

    cdef int merge(self) except -1 nogil:
        cdef i64 cost[MOST_SHARES]
        cdef i64 kept, most_incoming
        cdef i32 t, longest
        cdef int share
        cdef Outbox* outbox
        for share in range(self.shares):
            outbox = self.worker[share].outbox.data
            for t in range(<i32>self.tiles.size()):
                self.tiles[t].incoming += CHUNK * <i64>outbox[t].chunks - outbox[t].room
        for t in range(<i32>self.tiles.size()):
            self.costs[t] = self.tiles[t].cost - self.tiles[t].going_cost + 5 * self.tiles[t].incoming
        self.cut()
        for share in range(self.shares):
            cost[share] = most_incoming = longest = 0
            for t in range(self.cuts[share], self.cuts[share + 1]):
                kept = self.tiles[t].cost - self.tiles[t].going_cost
                cost[share] += kept + 2 * self.tiles[t].incoming
                most_incoming = max(most_incoming, 2 * self.tiles[t].incoming)
                longest = max(longest, self.tiles[t].last - self.tiles[t].first)
            self.worker[share].incoming.fit(most_incoming)
            self.worker[share].cursor.fit(longest + <i64>3)
            self.worker[share].next_edges.fit(cost[share] + 1)
        self.next_rows.fit(self.next_n)
        self.make_room_for_tiles(cost)
        return self.run(merge_rows)

    cdef tuple assemble(self):
        """Join the stages, share by share, and name each row by its column's place."""
        cdef Stage* stage
        cdef int share
        cdef i32 n = 0
        cdef i64 size = 0, ghosts = 0
        self.shares = self.worker.size() if self.worker[0].stage.counts.size() else 1
        first_column = []
        first_entry = []
        for share in range(self.shares + 1):
            stage = &self.worker[share].stage if share < self.shares else &self.last_stage
            stage.first = n
            stage.start = size
            first_column += [n + count for count in stage.counts] if share < self.shares else [n]
            first_entry += [size + entries for entries in stage.sizes] if share < self.shares else [size]
            n += stage.count
            size += stage.size
        self.n = n
        self.rows.release()
        self.next_rows.release()
        self.name.release()
        self.next_name.release()
        for share in range(<int>self.worker.size()):
            self.worker[share].edges.release()
            self.worker[share].next_edges.release()
            self.worker[share].chunks.release()
            self.worker[share].is_named.fit(n if self.shares > 1 else 0)
        self.order = order = np.empty(n, np.int32)
        self.rank = rank = np.empty(n, np.int32)
        self.length = length = np.empty(n, np.int32)
        self.scale = scale = np.empty(n)
        self.row = row = np.empty(size, np.int32)
        value = np.empty(size, np.float64 if self.float64 else np.float32)
        self.value = value.view(np.uint8)
        with nogil:
            self.run(copy_columns)
            self.run(copy_rows)
            for share in range(self.shares):
                self.worker[share].first_ghost = ghosts
                ghosts += self.worker[share].ghosts
        self.ghost_of = ghost_of = np.empty(ghosts, np.int32)
        if ghosts:
            with nogil:
                self.run(name_ghosts)
        first_ghost = [self.worker[share].first_ghost for share in range(self.shares)]
        firsts = first_column + [n], first_entry + [size], first_ghost + [ghosts]
        bounds = [np.array(first, np.int64) for first in firsts]
        return (length, row, value, ghost_of, *bounds), order, rank, scale


cdef void run_share(void* elimination, int share) noexcept nogil:
    (<Elimination>elimination).step(<Elimination>elimination, share)


cdef inline u32 packed(double weight) noexcept nogil:
    """The upper half of a double. Nothing is ever subtracted, so 20 bits will do."""
    return <u32>((bits_of(weight) + (<u64>1 << 31)) >> 32)


cdef inline double unpacked(u32 weight) noexcept nogil:
    return from_bits(<u64>weight << 32)


cdef int make_room(Stage* stage, i64 count, i64 size, bint float64) except -1 nogil:
    """For so many columns and entries in all."""
    stage.vertex.extend(count)
    stage.length.extend(count)
    stage.scale.extend(count)
    stage.row.extend(size)
    stage.value.extend(size * (8 if float64 else 4))
    return 0


cdef inline void set_entry(Stage* stage, i64 place, i32 row, double value, bint float64) noexcept nogil:
    stage.row.data[place] = row
    if float64:
        (<double*>stage.value.data)[place] = value
    else:
        (<float*>stage.value.data)[place] = <float>value


cdef inline void end_column(Stage* stage, i32 vertex, i32 length, double scale) noexcept nogil:
    stage.vertex.data[stage.count] = vertex
    stage.length.data[stage.count] = length
    stage.scale.data[stage.count] = scale
    stage.count += 1
    stage.size += length


cdef inline i32 peel(Leaf* leaf, i32 v, Stage* stage, bint float64) noexcept nogil:
    """Eliminate a vertex with one neighbour, and return that; or one with none, and return the vertex itself."""
    cdef Leaf own = leaf[v]
    cdef double pivot = from_bits(own.weight) + own.excess
    cdef double scale = 1 / pivot if pivot > 1e-305 else 0
    cdef double share = from_bits(own.weight) * scale
    leaf[v].degree = -1
    set_entry(stage, stage.size, own.to, share, float64)
    end_column(stage, v, own.degree, scale)
    if own.degree == 0:
        return v
    leaf[own.to].degree -= 1
    leaf[own.to].to ^= v
    leaf[own.to].weight ^= own.weight
    leaf[own.to].excess += share * own.excess
    return own.to


cdef void make_first_tiles(Elimination self, int share) noexcept nogil:
    cdef i32 v, longest_row = 0
    for v in range(self.cuts[share], self.cuts[share + 1]):
        longest_row = max(longest_row, self.degree_of(v))
        self.turn.data[v] = NEVER
        self.add_vertex(&self.worker[share], v, v, self.degree_of(v))
    self.worker[share].longest_row = longest_row


# Choosing the vertices that go.

cdef inline bint is_light(Row row, const u16* turn, u32 before, u32 own, double most) noexcept nogil:
    """Whether at most this share of a row's weight leads to vertices whose turn is less than `before`, or is `own`."""
    cdef double total = 0, inside = 0
    cdef u32 other
    cdef i32 e
    for e in range(row.degree):
        other = turn[row.edge[e].to]
        total += unpacked(row.edge[e].weight)
        inside += unpacked(row.edge[e].weight & -<u32>((other < before) | (other == own)))
    return not inside > most * total


cdef inline void sort_window(const i32* vertices, const u8* lengths, i32 count, i32* out) noexcept nogil:
    """By rising length, by counting."""
    cdef u16 place[LENGTHS + 1]
    cdef i32 i
    memset(place, 0, sizeof(place))
    for i in range(count):
        place[lengths[i] + 1] += 1
    for i in range(LENGTHS):
        place[i + 1] += place[i]
    for i in range(count):
        out[place[lengths[i]]] = vertices[i]
        place[lengths[i]] += 1


cdef void choose_greedily(Elimination self, int share) noexcept nogil:
    """One turn. What other shares choose meanwhile counts as not chosen, whether it is seen or not.

    The lowest degrees in a window come first, which makes less fill.
    """
    cdef u16* turn = self.turn.data
    cdef u32 before = self.turn_now * self.shares, own = before + share
    cdef i64 part = share * self.turns + self.turn_now, parts = self.shares * self.turns
    cdef i32 start = self.n * part // parts, last = self.n * (part + 1) // parts, stop, v, count
    cdef i32 candidates[WINDOW]
    cdef i32 by_degree[WINDOW]
    cdef u8 degrees[WINDOW]
    while start < last:
        count = 0
        stop = start + min(WINDOW, last - start)
        for v in range(start, stop):  # list the candidates first, which takes no branch
            candidates[count] = v
            degrees[count] = min(self.degree_of(v), LENGTHS - 1)
            count += self.degree_of(v) <= self.limit
        sort_window(candidates, degrees, count, by_degree)
        for v in by_degree[:count]:
            turn[v] = choose(is_light(self.row_of(share, v), turn, before, own, LIGHT), own, NEVER)
        start = stop


cdef inline i32 list_marked(const u16* marks, i32* start, i32 last, i32* out) noexcept nogil:
    """List up to a window of the vertices from `start` on whose mark is not NEVER, move `start` on, and count them.

    A branch on each mark would often be mispredicted.
    """
    cdef i32 v, count = 0, stop = start[0] + min(WINDOW, last - start[0])
    for v in range(start[0], stop):
        out[count] = v
        count += marks[v] != NEVER
    start[0] = stop
    return count


cdef void check(Elimination self, int share) noexcept nogil:
    """Neighbours may have been chosen later, or at the same time. If too many were, the lower share has precedence."""
    cdef const u16* turn = self.turn.data
    cdef u16* verdict = self.tile_of.data
    cdef i32 chosen[WINDOW]
    cdef i32 t, v, start, count
    cdef Row row
    for t in range(self.cuts[share], self.cuts[share + 1]):
        start = self.tiles[t].first
        fill(verdict + start, verdict + self.tiles[t].last, <u16>NEVER)
        while start < self.tiles[t].last:
            count = list_marked(turn, &start, self.tiles[t].last, chosen)
            for v in chosen[:count]:
                row = self.row_of(share, v)
                if is_light(row, turn, NEVER, 0, TOLERATED):
                    verdict[v] = SURE
                elif self.shares > 1 and is_light(row, turn, turn[v], NEVER + 1, LIGHT):
                    verdict[v] = DOUBTFUL


cdef void confirm(Elimination self, int share) noexcept nogil:
    """Settle the doubtful vertices, now that others have given way, and add up each tile's costs."""
    cdef const u16* verdict = self.tile_of.data
    cdef Fate* fate = self.fate.data
    cdef i32 chosen[WINDOW]
    cdef i32 t, v, start, count
    cdef i64 degree, extra_samples = 2 * <i64>(self.splits + 3)
    cdef Tile tile
    for t in range(self.cuts[share], self.cuts[share + 1]):
        tile = self.tiles[t]
        start = tile.first
        memset(fate + start, 0, (tile.last - start) * sizeof(Fate))
        while start < tile.last:
            count = list_marked(verdict, &start, tile.last, chosen)
            for v in chosen[:count]:
                if verdict[v] == DOUBTFUL and not is_light(self.row_of(share, v), verdict, NEVER, 0, TOLERATED):
                    continue
                fate[v].next = -1
                degree = self.degree_of(v)
                tile.going += 1
                tile.going_cost += degree + ROW_COST
                tile.most_new_edges += min(degree * (degree + 1) // 2, degree + extra_samples)
                tile.largest_degree = max(tile.largest_degree, degree)
        self.tiles[t] = tile


cdef void number_vertices(Elimination self, int share) noexcept nogil:
    """Give each vertex that stays its tile and its next number."""
    cdef Fate* fate = self.fate.data
    cdef u16* tile_of = self.tile_of.data
    cdef u16* turn = self.turn.data
    cdef i32 t, v, number
    cdef bint goes
    for t in range(self.cuts[share], self.cuts[share + 1]):
        number = self.tiles[t].next
        for v in range(self.tiles[t].first, self.tiles[t].last):
            goes = fate[v].next < 0
            fate[v].next = choose(goes, -1, number)
            tile_of[v] = choose(goes, NEVER, t)
            turn[v] = NEVER
            number += not goes


# Eliminating them.

cdef void write_columns(Elimination self, int share) noexcept nogil:
    """Eliminate a share's vertices, a window at a time, shortest column first: loops then end predictably."""
    cdef Worker* worker = &self.worker[share]
    cdef const u16* tile_of = self.tile_of.data
    cdef i32 window[WINDOW]
    cdef i32 in_order[WINDOW]
    cdef u8 lengths[WINDOW]
    cdef i32 count, i, e, length
    cdef Row row
    memset(worker.outbox.data, 0, self.tiles.size() * sizeof(Outbox))
    worker.fresh = worker.chunks.data
    worker.between_count = 0
    if self.cuts[share] == self.cuts[share + 1]:
        return
    cdef i32 v = self.tiles[self.cuts[share]].first, last = self.tiles[self.cuts[share + 1] - 1].last
    while v < last and not self.is_interrupted(share):
        count = 0
        while v < last and count < WINDOW:
            window[count] = v
            count += tile_of[v] == NEVER
            v += 1
        for i in range(count):
            row = self.row_of(share, window[i])
            length = 0
            for e in range(row.degree):
                length += tile_of[row.edge[e].to] != NEVER
            lengths[i] = min(length, LENGTHS - 1)
        sort_window(window, lengths, count, in_order)
        for i in range(count):
            eliminate_vertex(self, share, in_order[i])
    worker.chunks.trim(worker.fresh - worker.chunks.data)


cdef inline void eliminate_vertex(Elimination self, int share, i32 v) noexcept nogil:
    """Write the column of `v` and its fate, and send out its new edges."""
    cdef Worker* worker = &self.worker[share]
    cdef Stage* stage = self.stage_of(share)
    cdef Row row = self.row_of(share, v)
    cdef const u16* tile_of = self.tile_of.data
    cdef Edge* star = worker.star.data
    cdef NewEdge* between = worker.between.data + worker.between_count
    cdef i32 count = 0, i
    cdef double inside = 0  # the weight that leads to other chosen vertices
    cdef Edge edge
    cdef bint goes
    for i in range(row.degree):  # without a branch: each edge is written to both lists, and kept in at most one
        edge = row.edge[i]
        goes = tile_of[edge.to] == NEVER
        star[count] = edge
        count += not goes
        between[0] = NewEdge(v, edge.to, edge.weight)
        between += goes & (edge.to > v)
        inside += unpacked(edge.weight & -<u32>goes)
    worker.between_count = between - worker.between.data
    sort_by_weight(star, worker.sorted_star.data, count)
    star = worker.sorted_star.data

    cdef double* tail_weight = worker.tail_weight.data  # tail_weight[i] sums the weights from i on
    cdef double total = 0, excess = unpacked(row.excess)
    tail_weight[count] = 0
    for i in range(count - 1, -1, -1):
        total += unpacked(star[i].weight)
        tail_weight[i] = total
    cdef double per_weight = 1 / (total + excess) if total + excess > 1e-305 else 0
    cdef double scale = 1 / (total + excess + inside) if per_weight else 0
    cdef const i32* name = self.name.data
    cdef i64 size = stage.size
    for i in range(count):  # -L[neighbour, v]. With the excess these add up to 1, so constants are solved for exactly
        set_entry(stage, size + i, name[star[i].to], unpacked(star[i].weight) * per_weight, self.float64)
    end_column(stage, name[v], count, scale)
    cdef i32 heaviest = star[count - 1].to if total > excess else GROUND
    self.fate.data[v] = Fate(-2 - heaviest, packed(excess * scale))
    sample_clique(worker, tile_of, count, scale, self.splits * per_weight, Random(self.seed + v).uniform())


cdef inline void sort_by_weight(const Edge* star, Edge* out, i32 count) noexcept nogil:
    """By rising weight. Near ties may fall either way, and so may very light edges: that only affects the variance."""
    cdef i32 key[BUCKETS + 4]
    cdef i32 place[BUCKETS + 1]
    cdef i32 i, j, own, smaller, lowest = 0
    if count <= BUCKETS:
        for i in range(count):
            key[i] = <i32>(star[i].weight & ~<u32>(BUCKETS - 1)) | i
        key[count] = key[count + 1] = key[count + 2] = 0x7FFFFFFF
        for i in range(count):  # keys are distinct, so a key's place is the number of smaller ones
            smaller = 0
            own = key[i]
            for j in range((count + 3) & ~3):
                smaller += key[j] < own
            out[smaller] = star[i]
        return
    for i in range(count):  # a counting sort, with two buckets for each power of 2
        lowest = max(lowest, <i32>(star[i].weight >> 19) - (BUCKETS - 1))
    memset(place, 0, sizeof(place))
    for i in range(count):
        place[max(<i32>(star[i].weight >> 19) - lowest, 0) + 1] += 1
    for i in range(BUCKETS):
        place[i + 1] += place[i]
    for i in range(count):
        own = max(<i32>(star[i].weight >> 19) - lowest, 0)
        out[place[own]] = star[i]
        place[own] += 1


cdef inline void sample_clique(Worker* worker, const u16* tile_of, i32 count, double scale, double per_sample,
                               double chance) noexcept nogil:
    """Join each neighbour to heavier ones that are drawn in proportion to their weight; or to all, if they are few."""
    cdef const Edge* star = worker.sorted_star.data
    cdef const double* tail_weight = worker.tail_weight.data
    cdef i32 i, j, sample, samples, span, half
    cdef double weight, stratum, threshold
    for i in range(count - 1):
        weight = unpacked(star[i].weight)
        samples = 1 + <i32>(weight * per_sample)
        if count - i - 1 <= samples + 1:
            for j in range(i + 1, count):
                send(worker, tile_of, star[i].to, star[j].to, packed(weight * (unpacked(star[j].weight) * scale)))
            continue
        chance += 0.6180339887498949  # each draw is uniform, and together they spread evenly
        chance -= chance >= 1
        stratum = tail_weight[i + 1] / samples
        for sample in range(samples):
            threshold = (sample + chance) * stratum
            j = i + 1
            span = count - j
            while span > 1:  # bisect for the last j with tail_weight[j] > threshold
                half = span >> 1
                j += half * (tail_weight[j + half] > threshold)
                span -= half
            send(worker, tile_of, star[i].to, star[j].to, packed(weight * (stratum * scale)))


cdef inline void send(Worker* worker, const u16* tile_of, i32 a, i32 b, u32 weight) noexcept nogil:
    """Put a new edge in the outboxes for the tiles of its ends. Parallel edges in the matrix can make it a loop."""
    if a == b:
        return
    put(worker, tile_of[a], NewEdge(a, b, weight))
    if tile_of[b] != tile_of[a]:
        put(worker, tile_of[b], NewEdge(b, a, weight))


cdef inline void put(Worker* worker, u32 tile, NewEdge edge) noexcept nogil:
    cdef Outbox* box = &worker.outbox.data[tile]
    if box.room == 0:
        worker.fresh.next = box.chunk
        box[0] = Outbox(worker.fresh, CHUNK, box.chunks + 1)
        worker.fresh += 1
        prefetch_chunk(worker.fresh)
    box.room -= 1
    box.chunk.edge[box.room] = edge


cdef inline void prefetch_chunk(const Chunk* chunk) noexcept nogil:
    """It may well lie in another core's cache."""
    cdef size_t line
    for line in range(sizeof(Chunk) // 64 if chunk else 0):
        prefetch(<const char*>chunk + 64 * line)


cdef void move_edges_between(Elimination self, int share) noexcept nogil:
    """Move each edge between two chosen vertices to their heaviest neighbours, of which ground may be one."""
    cdef Worker* worker = &self.worker[share]
    cdef NewEdge edge
    cdef i32 a, b
    cdef i64 e
    for e in range(worker.between_count):
        edge = worker.between.data[e]
        a = -2 - self.fate.data[edge.a].next
        b = -2 - self.fate.data[edge.b].next
        if a == b:
            continue
        if min(a, b) == GROUND:
            put(worker, self.tile_of.data[max(a, b)], NewEdge(max(a, b), GROUND, edge.weight))
        else:
            send(worker, self.tile_of.data, a, b, edge.weight)


# Making the next round's graph.

cdef void merge_rows(Elimination self, int share) noexcept nogil:
    cdef Worker* worker = &self.worker[share]
    cdef const i64* cursor = worker.cursor.data
    cdef Edge* out = worker.next_edges.data
    cdef i32 staying[WINDOW]
    cdef i32 t, v, first, start, count, number
    cdef Row row
    for t in range(self.cuts[share], self.cuts[share + 1]):
        if self.is_interrupted(share):
            return
        sort_incoming(self, worker, t)
        first = start = self.tiles[t].first
        number = self.tiles[t].next
        while start < self.tiles[t].last:
            count = list_marked(self.tile_of.data, &start, self.tiles[t].last, staying)
            for v in staying[:count]:
                if worker.stamp > INT32_MAX:
                    memset(worker.slot, 0, self.n * sizeof(u32))
                    worker.stamp = 1
                row = merged(worker, self.fate.data, self.row_of(share, v), cursor + (v - first), out)
                self.next_rows.data[number] = row
                self.add_vertex(worker, number, self.name.data[v], row.degree)
                number += 1
                out += row.degree
    worker.next_edges.trim(out - worker.next_edges.data)


cdef inline Row merged(Worker* worker, const Fate* fate, Row row, const i64* cursor, Edge* out) noexcept nogil:
    """A row that stays: its edges to others that stay, plus its new edges, with parallel ones added up."""
    cdef const Edge* incoming = worker.incoming.data
    cdef u32* slot = worker.slot
    cdef u32 place, degree = 0, stamp = worker.stamp
    cdef double excess = unpacked(row.excess)
    cdef bint is_new
    cdef Edge edge
    cdef Fate other
    for edge in row.edge[:row.degree]:
        other = fate[edge.to]
        excess += unpacked(edge.weight) * unpacked(other.leak)
        out[degree] = Edge(other.next, edge.weight)
        slot[edge.to] = stamp + degree
        degree += other.next >= 0  # an edge to a vertex that goes is overwritten
    for edge in incoming[cursor[0]:cursor[1]]:
        if edge.to == GROUND:
            excess += unpacked(edge.weight)
            continue
        out[degree] = Edge(fate[edge.to].next, 0)  # kept only for a new neighbour
        is_new = slot[edge.to] < stamp
        place = choose(is_new, degree, slot[edge.to] - stamp)
        slot[edge.to] = stamp + place
        out[place].weight = packed(unpacked(out[place].weight) + unpacked(edge.weight))
        degree += is_new
    worker.stamp = stamp + degree + 1
    return Row(out, degree, packed(excess))


cdef inline void sort_incoming(Elimination self, Worker* worker, i32 t) noexcept nogil:
    """A counting sort, after which the new edges of the tile's i-th vertex are incoming[cursor[i]:cursor[i + 1]].

    An end outside the tile counts as one more vertex, whose edges nobody reads.
    """
    cdef u32 first = self.tiles[t].first, size = self.tiles[t].last - first, a, b
    cdef i64* cursor = worker.cursor.data
    cdef Edge* incoming = worker.incoming.data
    cdef Outbox box
    cdef NewEdge edge
    cdef int source, e
    memset(cursor, 0, (size + <size_t>3) * sizeof(i64))
    for source in range(self.shares):
        box = self.worker[source].outbox.data[t]
        while box.chunk:
            prefetch_chunk(box.chunk.next)
            for e in range(box.room, CHUNK):
                cursor[box.chunk.edge[e].a - first + 2] += 1
                cursor[min(<u32>box.chunk.edge[e].b - first, size) + 2] += 1
            box = Outbox(box.chunk.next, 0, 0)
    for a in range(size + 1):
        cursor[a + 2] += cursor[a + 1]
    for source in range(self.shares):
        box = self.worker[source].outbox.data[t]
        while box.chunk:
            for e in range(box.room, CHUNK):
                edge = box.chunk.edge[e]
                a = edge.a - first + 1
                b = min(<u32>edge.b - first, size) + 1
                incoming[cursor[a]] = Edge(edge.b, edge.weight)
                cursor[a] += 1
                incoming[cursor[b]] = Edge(edge.a, edge.weight)
                cursor[b] += 1
            box = Outbox(box.chunk.next, 0, 0)


# Assembling the factor. The first share also takes the last stage.

cdef void copy_columns(Elimination self, int share) noexcept nogil:
    copy_columns_of(self, &self.worker[share].stage)
    if share == 0:
        copy_columns_of(self, &self.last_stage)


cdef void copy_columns_of(Elimination self, Stage* stage) noexcept nogil:
    cdef i32 i
    cdef i64 item = 8 if self.float64 else 4
    for i in range(stage.count):
        self.order[stage.first + i] = stage.vertex.data[i]
        self.rank[stage.vertex.data[i]] = stage.first + i
        self.length[stage.first + i] = stage.length.data[i]
        self.scale[stage.first + i] = stage.scale.data[i]
    if stage.size:
        memcpy(&self.value[stage.start * item], stage.value.data, stage.size * item)
    stage.value.release()


cdef void copy_rows(Elimination self, int share) noexcept nogil:
    """Also count the rows of other stages that a share's stage names. Each of those needs a ghost."""
    cdef Worker* worker = &self.worker[share]
    cdef Stage* stage = &worker.stage
    cdef u8* is_named = worker.is_named.data
    cdef i64 e, ghosts = 0
    cdef i32 row
    for e in range(self.last_stage.size if share == 0 else 0):
        self.row[self.last_stage.start + e] = self.rank[self.last_stage.row.data[e]]
    if stage.size == 0:
        return
    cdef const i32* named = stage.row.data
    cdef const i32* rank = &self.rank[0]
    cdef i32* out = &self.row[stage.start]
    memset(is_named, 0, self.n)
    for e in range(stage.size):
        row = rank[named[e]]
        out[e] = row
        is_named[row] = True
    memset(is_named + stage.first, 0, stage.count)
    for row in range(self.n):
        ghosts += is_named[row]
    worker.ghosts = ghosts


cdef void name_ghosts(Elimination self, int share) noexcept nogil:
    """Put ghosts in place of the rows of other stages."""
    cdef Worker* worker = &self.worker[share]
    cdef Stage* stage = &worker.stage
    cdef u32* new_name = worker.slot
    cdef const u8* is_named = worker.is_named.data
    cdef i64 ghost, e
    cdef i32 row = -1
    if worker.ghosts == 0:
        return
    for ghost in range(worker.first_ghost, worker.first_ghost + worker.ghosts):
        row = <const u8*>memchr(is_named + row + 1, True, self.n - row - 1) - is_named
        self.ghost_of[ghost] = row
        new_name[row] = self.n + ghost
    for row in range(stage.first, stage.first + stage.count):
        new_name[row] = row
    cdef i32* rows = &self.row[stage.start]
    for e in range(stage.size):
        rows[e] = new_name[rows[e]]
