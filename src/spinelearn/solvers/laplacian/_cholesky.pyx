"""Approximate Cholesky factorisation of an SDDM matrix.

Contract: the stages together give a unit lower triangular L and pivots D, whose L D L' is the matrix in expectation.
A pivot is 0 only at the last vertex of a singular component. Equal seeds and parts give equal factors.

Invariant: what is left to eliminate is a graph with excess, so a pivot is a sum, and nothing is ever subtracted.
Eliminating a vertex would join its neighbours by a clique. A random tree with the same expectation takes its place, so
the graph stays connected and sparse. Vertices of low degree go first, in rounds of independent sets.

Source: Gao, Kyng and Spielman (2023), "Robust and practical solution of Laplacian equations by approximate
elimination".
"""

import numpy as np

cimport cython
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from spinelearn._utils._common cimport (
    Offsets, Random, bits_of, from_bits, i32, i64, offsets, poll, prefer_huge_pages, prefetch, u32, u64, u8
)

cdef enum:
    SLOTS = 7  # edges in a chunk, which fills a cache line
    SLAB = 131072  # most chunks allocated at once
    WINDOW = 1024  # most columns that are grouped by length together
    EXACT = 4  # most neighbours whose clique is kept whole
    SHORT = 64  # longest list that is sorted by counting


cdef struct Edge:
    i32 to
    u32 weight  # the upper half of a double: nothing is ever subtracted, so 20 bits will do


cdef struct Chunk:
    Chunk* next
    Edge edge[SLOTS]


cdef struct Vertex:
    Chunk* fill  # the edges that eliminations have added; only the first chunk may be partly used
    double excess
    i32 used
    i32 degree  # edges to live vertices, parallel ones counted singly
    i32 slot  # 1 + its place among the neighbours being gathered, or 0
    i32 round  # the last in which a neighbour went


cdef struct Neighbour:
    double weight
    i32 to
    i32 copies


cdef struct Column:
    i32 vertex
    i32 length
    double scale
    i64 start


cdef inline u32 upper_half(double weight) noexcept nogil:
    return <u32>((bits_of(weight) + (<u64>1 << 31)) >> 32)


cdef inline void* resized(void* memory, size_t size) except NULL nogil:
    memory = realloc(memory, size)
    if memory == NULL:
        with gil:
            raise MemoryError
    prefer_huge_pages(memory, size)
    return memory


@cython.final
cdef class SchurComplement:
    """The graph that is left to eliminate: the matrix's own edges between live vertices, and the fill."""

    cdef object row_starts  # which `indptr` views
    cdef Offsets indptr
    cdef const i32[::1] indices
    cdef const double[::1] weights
    cdef u8[::1] alive
    cdef object memory
    cdef Vertex* vertex
    cdef i32 samples
    cdef vector[void*] slabs

    def __init__(self, matrix, i32 samples):
        self.row_starts = matrix.indptr
        self.indptr = offsets(self.row_starts)
        self.indices = matrix.indices
        self.weights = matrix.weights
        self.samples = samples
        self.alive = np.ones(matrix.n, np.uint8)
        self.memory = np.empty(sizeof(Vertex) * (matrix.n + 2), np.uint8)
        self.vertex = <Vertex*><size_t>(self.memory.ctypes.data + -self.memory.ctypes.data % 64)
        cdef const double[::1] excess = matrix.excess
        cdef i32 v
        with nogil:
            for v in range(excess.shape[0]):
                self.vertex[v] = Vertex(NULL, excess[v], SLOTS, <i32>(self.indptr[v + 1] - self.indptr[v]), 0, 0)

    def __dealloc__(self):
        for slab in self.slabs:
            free(slab)


@cython.final
cdef class Stage:
    """The factor's columns for a set of vertices, in the order of elimination.

    Stages whose vertices have no neighbour in common may run at the same time.
    """

    def __init__(self, bint float64, u64 seed):
        self.float64 = float64
        self.random = Random(seed)

    def __dealloc__(self):
        free(self.row)
        free(self.value)

    def eliminate(self, SchurComplement graph, i32[::1] waiting):
        """Sets `order`, `length` and `scale`, the inverse pivots. Uses `waiting` as workspace."""
        cdef i32 count = waiting.shape[0]  # of vertices that still wait
        self.order = np.empty(count, np.int32)
        self.length = np.empty(count, np.int32)
        self.scale = np.empty(count)
        cdef i32[::1] order = self.order, length = self.length
        cdef double[::1] scale = self.scale
        cdef Eliminator work = Eliminator(graph, self)
        cdef Vertex* vertex = graph.vertex
        cdef Offsets indptr = graph.indptr
        cdef i32 done = 0, kept, i, v, round = 0
        cdef i32 unsorted = 0  # the first column that is yet to be sorted by length
        cdef i64 total_degree = 0  # of those that wait
        cdef i64 limit  # on the degree in this round: the mean, which is exact after a round that took none
        cdef i64 effort = 0  # since the last look for Ctrl-C
        with nogil:
            for i in range(count):
                total_degree += vertex[waiting[i]].degree
                vertex[waiting[i]].round = 0
            self.reserve(total_degree * 3 // 4)
            work.slab_size = min(16 + total_degree // 64, SLAB)
            while count:
                poll()
                limit = (total_degree + count - 1) // count
                round += 1
                kept = total_degree = 0
                for i in range(count):
                    if i + 16 < count:
                        prefetch(&vertex[waiting[i + 16]])
                        prefetch(indptr.address(waiting[i + 16]))
                        v = waiting[i + 4]
                        if vertex[v].degree <= limit and vertex[v].round != round:
                            work.look_ahead(v)
                    v = waiting[i]
                    # A vertex whose neighbour went in this round waits, unless it is on a path and makes no fill.
                    if vertex[v].degree > limit or (vertex[v].round == round and vertex[v].degree > 2):
                        waiting[kept] = v
                        kept += 1
                        total_degree += vertex[v].degree
                        continue
                    if vertex[v].round == round or done - unsorted == WINDOW:
                        unsorted = work.sort_columns(&order[0], &length[0], &scale[0], unsorted, done)
                    effort += 8 + vertex[v].degree
                    order[done] = v
                    scale[done] = work.eliminate(v, round)
                    length[done] = work.count
                    done += 1
                    if effort > 100000:
                        effort = 0
                        poll()
                count = kept
                unsorted = work.sort_columns(&order[0], &length[0], &scale[0], unsorted, done)

    def renumber(self, const i32[::1] rank):
        """Name each row by its place in the order of elimination."""
        cdef i64 e
        with nogil:
            for e in range(self.size):
                self.row[e] = rank[self.row[e]]

    cdef int reserve(self, i64 more) except -1 nogil:
        if self.size + more > self.room:
            self.room = 2 * (self.size + more) + 1024
            self.row = <i32*>resized(self.row, 4 * self.room)
            self.value = resized(self.value, (8 if self.float64 else 4) * self.room)
        return 0


@cython.final
cdef class Eliminator:
    """One thread's workspace."""

    cdef SchurComplement graph
    cdef Stage stage
    cdef Chunk* spare  # a list of chunks that eliminated vertices have given back
    cdef Chunk* fresh  # the unused rest of the latest slab
    cdef Chunk* fresh_end
    cdef i64 slab_size
    cdef vector[Neighbour] found, ranked
    cdef vector[double] tail_weight
    cdef vector[u64] keys
    cdef vector[char] copy
    cdef i32 count  # of the neighbours in `found`

    def __init__(self, SchurComplement graph, Stage stage):
        self.graph = graph
        self.stage = stage

    cdef Chunk* new_chunk(self) except NULL nogil:
        cdef Chunk* chunk = self.spare
        cdef void* slab
        if chunk != NULL:
            self.spare = chunk.next
            return chunk
        if self.fresh == self.fresh_end:
            self.slab_size = min(4 * self.slab_size, <i64>SLAB)
            with gil:
                self.graph.slabs.push_back(NULL)
                slab = resized(NULL, (self.slab_size + 1) * sizeof(Chunk))
                self.graph.slabs[self.graph.slabs.size() - 1] = slab
            self.fresh = <Chunk*>((<size_t>slab + 63) & ~<size_t>63)
            self.fresh_end = self.fresh + self.slab_size
        self.fresh += 1
        return self.fresh - 1

    cdef inline int attach(self, Vertex* vertex, i32 to, u32 weight) except -1 nogil:
        cdef Chunk* chunk
        if vertex.used == SLOTS:
            chunk = self.new_chunk()
            chunk.next = vertex.fill
            vertex.fill = chunk
            vertex.used = 0
        vertex.fill.edge[vertex.used] = Edge(to, weight)
        vertex.used += 1
        vertex.degree += 1
        return 0

    cdef inline int join(self, i32 a, i32 b, double weight) except -1 nogil:
        self.attach(&self.graph.vertex[a], b, upper_half(weight))
        return self.attach(&self.graph.vertex[b], a, upper_half(weight))

    cdef inline void look_ahead(self, i32 v) noexcept nogil:
        cdef i64 e = self.graph.indptr[v]
        prefetch(self.graph.vertex[v].fill)
        if e < self.graph.indices.shape[0]:
            prefetch(&self.graph.indices[e])
            if self.graph.weights is not None:
                prefetch(&self.graph.weights[e])
                prefetch(&self.graph.weights[e] + 8)

    cdef int gather(self, i32 v, i32 round) except -1 nogil:
        """Collect the live neighbours of `v` in `found`, with parallel edges merged, and take `v` out."""
        cdef Vertex* vertex = self.graph.vertex
        cdef Vertex* other
        cdef const u8* alive = &self.graph.alive[0]
        cdef size_t room = vertex[v].degree + 2
        if self.found.size() < room:
            self.found.resize(2 * room)
            self.ranked.resize(2 * room)
            self.tail_weight.resize(2 * room)
            self.keys.resize(2 * room)
        cdef Neighbour* edge = self.ranked.data()
        cdef Neighbour* found = self.found.data()
        cdef Chunk* chunk = vertex[v].fill
        cdef Chunk* following
        cdef i64 e
        cdef i32 edges = 0, count = 0, used = vertex[v].used, slot, to, samples = self.graph.samples
        cdef bint weighted = self.graph.weights is not None
        for e in range(self.graph.indptr[v], self.graph.indptr[v + 1]):
            to = self.graph.indices[e]
            edge[edges] = Neighbour(self.graph.weights[e] if weighted else 1, to, samples)
            edges += alive[to]  # an edge to an eliminated vertex is overwritten
        while chunk != NULL:
            following = chunk.next
            prefetch(following)
            for e in range(used):
                to = chunk.edge[e].to
                edge[edges] = Neighbour(from_bits(<u64>chunk.edge[e].weight << 32), to, 1)
                edges += alive[to]
            chunk.next = self.spare
            self.spare = chunk
            chunk = following
            used = SLOTS
        self.graph.alive[v] = False
        for e in range(edges):
            prefetch(&vertex[edge[e].to])
        for e in range(edges):  # merge parallel edges, without a branch: a new entry is kept only for a new neighbour
            other = &vertex[edge[e].to]
            found[count] = Neighbour(0, edge[e].to, 0)
            count += other.slot == 0
            slot = other.slot if other.slot else count
            other.slot = slot
            other.round = round
            other.degree -= 1
            found[slot - 1].weight += edge[e].weight
            found[slot - 1].copies += edge[e].copies
            prefetch(other.fill)
        self.count = count
        return 0

    cdef void sort_by_weight(self) noexcept nogil:
        """`ranked` = `found` by rising weight. Near ties may fall either way: the order only affects the variance."""
        cdef i32 i, j, place, count = self.count, own
        cdef i32 key[SHORT + 4]
        cdef Neighbour* found = self.found.data()
        if count > SHORT:
            for i in range(count):
                self.keys[i] = <u64>upper_half(found[i].weight) << 32 | <u64>i
            sort(self.keys.begin(), self.keys.begin() + count)
            for i in range(count):
                self.ranked[i] = found[<u32>self.keys[i]]
            return
        for i in range(count):
            key[i] = <i32>(upper_half(found[i].weight) & ~<u32>(SHORT - 1)) | i
        key[count] = key[count + 1] = key[count + 2] = 0x7FFFFFFF
        for i in range(count):  # keys are distinct, so a key's place is the number of smaller ones
            place = 0
            own = key[i]
            for j in range((count + 3) & ~3):
                place += key[j] < own
            self.ranked[place] = found[i]

    cdef i32 sort_columns(self, i32* order, i32* length, double* scale, i32 first, i32 last) except -1 nogil:
        """Sort the latest columns, which are independent, by length: loops over them then end predictably."""
        if last - first < 8:
            return last
        cdef Column column[WINDOW]
        cdef i32 place[SHORT + 1]
        cdef i32 i
        cdef i64 size = 0, item = 8 if self.stage.float64 else 4
        # A counting sort of the columns' headers.
        memset(place, 0, sizeof(place))
        for i in range(first, last):
            place[min(length[i], SHORT - 1) + 1] += 1
        for i in range(SHORT):
            place[i + 1] += place[i]
        for i in range(first, last):
            column[place[min(length[i], SHORT - 1)]] = Column(order[i], length[i], scale[i], size)
            place[min(length[i], SHORT - 1)] += 1
            size += length[i]
        if size == 0:
            return last
        # Copy the entries aside, and write them back in the new order.
        cdef i32* row = self.stage.row + self.stage.size - size
        cdef char* value = <char*>self.stage.value + item * (self.stage.size - size)
        self.copy.resize(max(<size_t>(12 * size), self.copy.size()))
        cdef char* old = self.copy.data()
        memcpy(old, row, 4 * size)
        memcpy(old + 4 * size, value, item * size)
        for i in range(last - first):
            order[first + i] = column[i].vertex
            length[first + i] = column[i].length
            scale[first + i] = column[i].scale
            memcpy(row, old + 4 * column[i].start, 4 * <i64>column[i].length)
            memcpy(value, old + 4 * size + item * column[i].start, item * column[i].length)
            row += column[i].length
            value += item * column[i].length
        return last

    cdef double eliminate(self, i32 v, i32 round) except -1 nogil:
        """Write the column of `v` and its fill. Returns 1 / pivot, or 0 for the last vertex of a singular component."""
        self.gather(v, round)
        self.sort_by_weight()
        self.stage.reserve(self.count)
        cdef Vertex* vertex = self.graph.vertex
        cdef Neighbour* neighbour = self.ranked.data()
        cdef double* tail_weight = self.tail_weight.data()  # tail_weight[i] sums the weights from i on
        cdef i32 count = self.count, i, j
        cdef i64 at = self.stage.size
        cdef double excess = vertex[v].excess, share
        tail_weight[count] = 0
        for i in range(count - 1, -1, -1):
            tail_weight[i] = tail_weight[i + 1] + neighbour[i].weight
        cdef double pivot = tail_weight[0] + excess
        cdef double scale = 1 / pivot if pivot > 1e-305 else 0
        for i in range(count):
            share = neighbour[i].weight * scale  # -L[neighbour, v]
            vertex[neighbour[i].to].slot = 0
            vertex[neighbour[i].to].excess += share * excess
            self.stage.row[at + i] = neighbour[i].to
            if self.stage.float64:
                (<double*>self.stage.value)[at + i] = share
            else:
                (<float*>self.stage.value)[at + i] = <float>share
        self.stage.size += count
        if count <= EXACT:
            for i in range(count):
                for j in range(i + 1, count):
                    self.join(neighbour[i].to, neighbour[j].to, neighbour[i].weight * (neighbour[j].weight * scale))
        else:
            self.sample_tree(scale)
        return scale

    cdef inline int sample_tree(self, double scale) except -1 nogil:
        """In place of the clique, join each neighbour to a heavier one that is drawn in proportion to its weight."""
        cdef Neighbour* neighbour = self.ranked.data()
        cdef double* tail_weight = self.tail_weight.data()
        cdef i32 count = self.count, i, j, span, half, copies, _copy
        cdef double draw, chance = self.stage.random.uniform()
        for i in range(count - 1):
            copies = min(neighbour[i].copies, self.graph.samples)
            for _copy in range(copies):
                chance += 0.6180339887498949  # each draw is uniform, and together they spread evenly
                chance -= chance >= 1
                draw = chance * tail_weight[i + 1]
                j = i + 1
                span = count - i - 1
                while span > 1:  # bisect for the last j with tail_weight[j] > draw
                    half = span >> 1
                    j += half * (tail_weight[j + half] > draw)
                    span -= half
                self.join(neighbour[i].to, neighbour[j].to, neighbour[i].weight * (tail_weight[i + 1] * scale) / copies)
        return 0
