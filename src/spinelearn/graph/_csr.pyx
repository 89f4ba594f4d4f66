"""Build and inspect canonical adjacency: symmetric CSR with sorted rows, and no loops, repeats or zeros.

Contract: callers have checked that every index is in range and that `indptr` rises from 0; nothing here does.
The searches and `edge_list` need canonical arrays. building.py says what entries and blocks are.

Invariant: both entries of an edge add up the same weights in ascending order, so the result is symmetric to the last
bit, whatever the order of the edges and the number of threads.

Source: counting sort, radix sort and breadth-first search; symmetry is tested by an additive hash of the two triangles.
"""

import numpy as np

cimport cython
from libc.stdint cimport uint16_t
from libc.string cimport memset
from libcpp.algorithm cimport is_sorted, sort

from spinelearn._utils._common cimport (
    Offsets, bits_of, i32, i64, offsets, poll, prefetch, tick, tick_row, u8, u32, u64
)
from spinelearn._utils._team cimport Team, new_team

cdef enum:
    SHORT_ROW = 48  # longest that is sorted by comparing all pairs; a multiple of 16
    ENTRIES_PER_SEARCHER = 100_000
    LEAST_STEP = 100  # vertices that a thread expands in one step of a search
    LONGEST_STEP = 2048


cdef struct Row:
    u32* key
    double* weight  # or NULL


def imbalance(row_starts, const i32[::1] indices, const double[::1] weights, u64 key, i32 first, i32 last):
    """For some rows, the hashes of the entries above the diagonal less those below, modulo 2^64.

    None unless these rows are sorted, and free of loops and repeats.
    """
    cdef Offsets indptr = offsets(row_starts)
    cdef u64 balance = 0, i, j
    cdef i64 e, previous
    cdef bint weighted = weights is not None, rows_sorted = True
    with nogil:
        for i in range(<u64>first, <u64>last):
            tick_row(i, indptr[i + 1] - indptr[i])
            previous = -1
            for e in range(indptr[i], indptr[i + 1]):
                j = indices[e]
                rows_sorted &= (<i64>j > previous) & (j != i)
                balance += signed_hash(key, i, j, bits_of(weights[e]) if weighted else 0, weighted)
                previous = j
            if not rows_sorted:
                break
    return balance if rows_sorted else None


def id_range(const i64[:] ids):
    """The least and the largest, of at least one."""
    cdef i64 low = ids[0], high = ids[0]
    cdef i64 e
    with nogil:
        for e in range(ids.shape[0]):
            low = min(low, ids[e])
            high = max(high, ids[e])
    return low, high


def mark_ids(const i64[:] ids, i64 low, u8[::1] seen, i32[::1] places):
    """Write each id's place in the table `seen`, which starts at `low`, and mark it there."""
    cdef i64 e, place
    with nogil:
        for e in range(ids.shape[0]):
            place = ids[e] - low
            places[e] = <i32>place
            seen[place] = True


def count_entries(const i32[::1] source, const i32[::1] target, const double[::1] weight, int shift, i64 blocks):
    """How many entries these edges give each block."""
    counts = np.zeros(blocks + 8, np.int64)  # the spare cache line keeps the counts of two threads apart
    cdef i64[::1] count = counts
    cdef bint weighted = weight is not None, is_edge
    cdef i64 e
    with nogil:
        for e in range(source.shape[0]):
            is_edge = source[e] != target[e] and not (weighted and weight[e] == 0)
            count[source[e] >> shift] += is_edge
            count[target[e] >> shift] += is_edge
    return counts[:blocks]


def lay_out_blocks(i64[:, ::1] counts):
    """Turn each part's count for each block into the place of its first entry there, after those of the part before.

    Returns where each block starts, and then where the last ends.
    """
    starts = np.zeros(counts.shape[1] + 1, np.int64)
    cdef i64[::1] start = starts
    cdef i64 block, part, count, total = 0
    for block in range(counts.shape[1]):
        for part in range(counts.shape[0]):
            count = counts[part, block]
            counts[part, block] = total
            total += count
        start[block + 1] = total
    return starts


def deal_entries(const i32[::1] source, const i32[::1] target, const double[::1] weight, int shift, i64[::1] cursor,
                 u32[::1] keys, uint16_t[::1] rows, double[::1] weights):
    """Write the entries of these edges, from each block's `cursor` on."""
    cdef bint weighted = weight is not None
    cdef u32 a, b, within_block = (1 << shift) - 1
    cdef i64 e, at_a, at_b
    with nogil:
        for e in range(source.shape[0]):
            a, b = source[e], target[e]
            if a == b or (weighted and weight[e] == 0):
                continue
            at_a = cursor[a >> shift]
            cursor[a >> shift] = at_a + 1
            at_b = cursor[b >> shift]
            cursor[b >> shift] = at_b + 1
            keys[at_a], keys[at_b] = 2 * b, 2 * a + 1
            rows[at_a], rows[at_b] = a & within_block, b & within_block
            if weighted:
                weights[at_a] = weights[at_b] = weight[e]


cdef Row row_of(u32[::1] keys, double[::1] weights):
    cdef Row row
    row.key = &keys[0] if keys.shape[0] else NULL
    row.weight = &weights[0] if weights is not None and keys.shape[0] else NULL
    return row


cdef inline Row from_place(Row row, i64 place) noexcept nogil:
    row.key += place
    if row.weight:
        row.weight += place
    return row


cdef inline void move(Row old, i64 old_place, Row new, i64 new_place) noexcept nogil:
    new.key[new_place] = old.key[old_place]
    if old.weight:
        new.weight[new_place] = old.weight[old_place]


cdef inline Row sorted_by_insertion(Row row, i32 length) noexcept nogil:
    """For a few keys without weights. Each insertion rewrites every place, so no branch depends on the keys."""
    cdef i32 i, j
    cdef u32 carried, kept
    for i in range(1, length):
        carried = row.key[i]
        for j in range(i):
            kept = min(row.key[j], carried)
            carried = max(row.key[j], carried)
            row.key[j] = kept
        row.key[i] = carried
    return row


cdef inline Row sorted_by_ranks(Row row, i32 length, Row spare) noexcept nogil:
    """A key's place is the number of smaller ones. No branch depends on the keys."""
    cdef i32 key[SHORT_ROW]  # shifted into the range of signed integers, which every processor compares in vectors
    cdef u8 equals[SHORT_ROW]  # that have been placed, by rank
    cdef i32 i, j, rank
    memset(equals, 0, SHORT_ROW)
    for i in range(SHORT_ROW):
        key[i] = 0x7FFFFFFF
    for i in range(length):
        key[i] = <i32>(row.key[i] ^ 0x80000000U)
    for i in range(length):
        rank = 0
        for j in range((length + 15) & ~15):
            rank += key[j] < key[i]
        move(row, i, spare, rank + equals[rank])
        equals[rank] += 1
    return spare


cdef Row sorted_by_bytes(Row row, i64 length, Row spare) noexcept nogil:
    """Radix sort. The result lies in `row` or in `spare`."""
    cdef i64 place[257]
    cdef i64 i
    cdef u32 differing = 0  # bits
    cdef int shift
    cdef u8 digit
    for i in range(length):
        differing |= row.key[i] ^ row.key[0]
    for shift in range(0, 32, 8):
        if <u8>(differing >> shift) == 0:
            continue
        memset(place, 0, sizeof(place))
        for i in range(length):
            place[<u8>(row.key[i] >> shift) + 1] += 1
        for i in range(256):
            place[i + 1] += place[i]
        for i in range(length):
            digit = <u8>(row.key[i] >> shift)
            move(row, i, spare, place[digit])
            place[digit] += 1
        row, spare = spare, row
    return row


cdef inline i64 merge_row(Row row, i64 length, Row out) noexcept nogil:
    """Write a sorted row's distinct columns, and count them. Repeats add; two directions take the larger weight."""
    cdef i64 i, stop, start = 0, count = 0
    cdef u32 column, previous = 0xFFFFFFFFU
    cdef double total
    if row.weight == NULL:
        for i in range(length):
            column = row.key[i] >> 1
            count += column != previous
            out.key[count - 1] = previous = column
        return count
    while start < length:
        column = row.key[start] >> 1
        stop = start + 1
        while stop < length and row.key[stop] == row.key[start]:
            stop += 1
        if stop - start > 2:
            sort(row.weight + start, row.weight + stop)
        total = 0
        for i in range(start, stop):
            total += row.weight[i]
        if column == previous:
            total = max(total, out.weight[count - 1])
        count += column != previous
        out.key[count - 1] = previous = column
        out.weight[count - 1] = total
        start = stop
    return count


def merge_blocks(u32[::1] keys, const uint16_t[::1] rows, double[::1] weights, const i64[::1] starts, i64 first,
                 i64 last, int shift, row_starts):
    """Turn the blocks from `first` to `last` into CSR rows, in place, and set their ends. Returns the entries left."""
    cdef Offsets indptr = offsets(row_starts)
    cdef i64 block, row, first_row, n_rows, e, start, length, out = starts[first], largest = 1
    for block in range(first, last):
        largest = max(largest, starts[block + 1] - starts[block])
    cdef u32[::1] key_room = np.empty(2 * largest, np.uint32)
    cdef double[::1] weight_room = None if weights is None else np.empty(2 * largest)
    cdef Row entries = row_of(keys, weights), by_row = row_of(key_room, weight_room)
    cdef Row own, spare = from_place(by_row, largest)
    cdef i64[::1] end = np.empty((1 << shift) + 1, np.int64)  # of each row in `by_row`, once that is filled
    with nogil:
        for block in range(first, last):
            poll()
            first_row = block << shift
            n_rows = min(<i64>1 << shift, indptr.size - 1 - first_row)
            memset(&end[0], 0, (n_rows + 1) * sizeof(i64))
            for e in range(starts[block], starts[block + 1]):
                end[rows[e] + 1] += 1
            for row in range(n_rows):
                end[row + 1] += end[row]
            for e in range(starts[block], starts[block + 1]):
                move(entries, e, by_row, end[rows[e]])
                end[rows[e]] += 1
            start = 0
            for row in range(n_rows):
                own = from_place(by_row, start)
                length = end[row] - start
                if not is_sorted(own.key, own.key + length):
                    if length <= 8 and own.weight == NULL:
                        own = sorted_by_insertion(own, <i32>length)
                    elif length <= SHORT_ROW:
                        own = sorted_by_ranks(own, <i32>length, spare)
                    else:
                        own = sorted_by_bytes(own, length, spare)
                out += merge_row(own, length, from_place(entries, out))
                indptr.set(first_row + row + 1, out)
                start = end[row]
    return out - starts[first]


def breadth_first(row_starts, const i32[::1] indices, int threads=1):
    """Each vertex's component, numbered by lowest vertex; those lowest vertices; and the order of the search."""
    cdef int shares = max(1, min(threads, indices.shape[0] // ENTRIES_PER_SEARCHER))
    cdef Search search = Search(row_starts, indices, shares)
    cdef i32 n = search.n, root, place, count = 0
    labels = np.zeros(n, np.int32)
    roots = np.empty(n, np.int32)
    cdef i32[::1] label = labels, lowest = roots
    search.team = new_team(shares) if shares > 1 else NULL
    try:
        with nogil:
            for root in range(n):
                if search.seen[0, root]:
                    continue
                tick(count)
                place = search.tail
                search.reach_from(root)
                for place in range(place, search.tail if count else 0):
                    label[search.queue[place]] = count
                lowest[count] = root
                count += 1
                if search.tail == n:
                    break
    finally:
        del search.team
    return labels, roots[:count].copy(), search.queue.base[:n]


@cython.final
cdef class Search:
    """A breadth-first search whose order is the same for any number of threads.

    In a step, each share lists the new neighbours of its own stretch of the queue, by marks of its own. The first share
    lists straight into the queue, and then takes in the others' lists in turn, less what it has seen.
    """

    cdef Offsets indptr
    cdef const i32* indices  # the caller keeps the graph alive
    cdef Team* team
    cdef int shares
    cdef i32 n
    cdef i32[::1] queue
    cdef i32 head, stop, tail  # a step expands queue[head:stop], and the queue ends at `tail`
    cdef i32 marked  # every share has marked the queue up to here
    cdef u8[:, ::1] seen
    cdef i32[:, ::1] found  # by each share but the first
    cdef i32[::1] n_found

    def __init__(self, row_starts, const i32[::1] indices, int shares):
        self.indptr = offsets(row_starts)
        self.indices = &indices[0] if indices.shape[0] else NULL
        self.shares = shares
        self.n = self.indptr.size - 1
        self.queue = np.empty(self.n + 1, np.int32)
        self.seen = np.zeros((shares, self.n), np.uint8)
        if shares > 1:
            self.found = np.empty((shares - 1, self.n + 1), np.int32)
            self.n_found = np.empty(shares, np.int32)

    cdef int reach_from(self, i32 root) except -1 nogil:
        """Add the component of `root` to the queue."""
        cdef int share
        cdef i32 polled = self.tail
        self.head = self.tail
        self.take_in(&root, 1)
        while self.head < self.tail < self.n:
            if self.shares > 1 and self.tail - self.head >= LEAST_STEP * self.shares:
                self.stop = self.head + min(self.tail - self.head, LONGEST_STEP * self.shares)
                self.team.run(expand_share, <void*>self)
                self.marked = self.tail
                self.tail += self.n_found[0]
                for share in range(1, self.shares):
                    self.take_in(&self.found[share - 1, 0], self.n_found[share])
            else:
                self.stop = self.head + min(self.tail - self.head, LEAST_STEP)
                self.tail += self.expand(self.head, self.stop, &self.seen[0, 0], &self.queue[self.tail])
            self.head = self.stop
            if self.head - polled >= LONGEST_STEP:
                polled = self.head
                poll()
        return 0

    cdef inline i32 expand(self, i32 first, i32 last, u8* seen, i32* out) noexcept nogil:
        """List and mark the unseen neighbours of queue[first:last], and count them."""
        cdef Offsets indptr = self.indptr
        cdef const i32* indices = self.indices
        cdef const i32* queue = &self.queue[0]
        cdef i32 place, other, count = 0, tail = self.tail
        cdef i64 e
        for place in range(first, last):
            if tail - place > 16:
                prefetch(indptr.address(queue[place + 16]))
                prefetch(indices + indptr[queue[place + 8]])
                prefetch(indices + indptr[queue[place + 8] + 1])
            for e in range(indptr[queue[place]], indptr[queue[place] + 1]):
                other = indices[e]
                out[count] = other  # kept only if it is new
                count += 1 - seen[other]
                seen[other] = True
        return count

    cdef inline void take_in(self, const i32* vertices, i32 count) noexcept nogil:
        cdef u8* seen = &self.seen[0, 0]
        cdef i32* queue = &self.queue[0]
        cdef i32 v, tail = self.tail
        for v in vertices[:count]:
            queue[tail] = v
            tail += 1 - seen[v]
            seen[v] = True
        self.tail = tail


cdef void expand_share(void* task, int share) noexcept nogil:
    expand_stretch(<Search>task, share)


cdef inline void expand_stretch(Search search, int share) noexcept nogil:
    cdef u8* seen = &search.seen[share, 0]
    cdef i32* queue = &search.queue[0]
    cdef i32* out = &search.found[share - 1, 0] if share else queue + search.tail
    cdef i32 v, length = search.stop - search.head
    cdef i32 first = search.head + <i64>length * share // search.shares
    cdef i32 last = search.head + <i64>length * (share + 1) // search.shares
    if share:
        for v in queue[search.marked:search.tail]:
            seen[v] = True
    search.n_found[share] = search.expand(first, last, seen, out)


def fill_from_nearest(row_starts, const i32[::1] indices, i32[::1] marks, i32 per_hop=0):
    """Give each vertex whose mark is -1 the mark of the nearest one that has one, plus so much `per_hop`, in place."""
    cdef Offsets indptr = offsets(row_starts)
    cdef i32[::1] queue = np.empty(marks.shape[0], np.int32)
    cdef i64 head = 0, tail = 0, e
    cdef i32 v
    with nogil:
        for v in range(marks.shape[0]):
            if marks[v] >= 0:
                queue[tail] = v
                tail += 1
        while head < tail < marks.shape[0]:
            tick(head)
            v = queue[head]
            head += 1
            for e in range(indptr[v], indptr[v + 1]):
                if marks[indices[e]] < 0:
                    marks[indices[e]] = marks[v] + per_hop
                    queue[tail] = indices[e]
                    tail += 1


def edge_list(row_starts, const i32[::1] indices, const double[::1] weights):
    """Each edge once, as (lower end, higher end, weight), in row order."""
    cdef Offsets indptr = offsets(row_starts)
    cdef i64 m = indices.shape[0] // 2, e, out = 0
    cdef i32 i
    lows = np.empty(m, np.int32)
    highs = np.empty(m, np.int32)
    values = None if weights is None else np.empty(m)
    cdef i32[::1] low = lows, high = highs
    cdef double[::1] value = values
    with nogil:
        for i in range(indptr.size - 1):
            tick(i)
            for e in range(indptr[i], indptr[i + 1]):
                if out < m:
                    low[out] = i
                    high[out] = indices[e]
                    if weights is not None:
                        value[out] = weights[e]
                    out += indices[e] > i
    return lows, highs, values
