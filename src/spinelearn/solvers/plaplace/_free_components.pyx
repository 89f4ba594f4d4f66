"""The components that remain once the labelled vertices are taken out. Each is a problem of its own.

Contract: a label is a number from 0 up, or -1 for a free vertex. A call costs time only for the components that it
visits. One object serves one thread.

Invariant: `place` is UNSEEN everywhere but at the vertices listed in `queue` and `boundary`, so those alone are reset.

Source: breadth-first search. That the components are independent is the Markov property of an energy on edges.
"""

import numpy as np

cimport cython

from spinelearn._utils._common cimport Offsets, i32, i64, offsets, tick

from spinelearn._utils.arrays import offset_type

cdef enum:
    UNSEEN = -1
    ON_BOUNDARY = -2

NO_LABEL = -1
SEVERAL_LABELS = -2


@cython.final
cdef class FreeComponents:
    """Searches one graph any number of times."""

    cdef object row_starts  # which `indptr` views
    cdef Offsets indptr
    cdef const i32[::1] indices
    cdef i32[::1] place, queue, boundary  # place: in `queue`, or UNSEEN, or ON_BOUNDARY
    cdef i32 n_queue, n_boundary

    def __init__(self, graph):
        self.row_starts = graph.indptr
        self.indptr = offsets(self.row_starts)
        self.indices = graph.indices
        self.place = np.full(graph.n_vertices, UNSEEN, np.int32)
        self.queue, self.boundary = np.empty((2, graph.n_vertices), np.int32)

    cdef void forget(self) noexcept nogil:
        cdef i32 i
        for i in range(self.n_queue):
            self.place[self.queue[i]] = UNSEEN
        for i in range(self.n_boundary):
            self.place[self.boundary[i]] = UNSEEN
        self.n_queue = self.n_boundary = 0

    def explore(self, const i32[::1] label, const i32[::1] seeds):
        """Search from `seeds`. Returns the free vertices found, breadth-first; where each component starts among them;
        the labelled vertices around them; and each component's one label around it, NO_LABEL or SEVERAL_LABELS."""
        starts = np.empty(seeds.shape[0] + 1, np.int32)
        soles = np.empty(seeds.shape[0], np.int32)
        cdef i32[::1] start = starts, sole = soles
        cdef i32 s, head = 0, count = 0, v, found
        cdef i64 e
        cdef i32 none = NO_LABEL, several = SEVERAL_LABELS
        with nogil:
            self.forget()
            for s in range(seeds.shape[0]):
                if label[seeds[s]] >= 0 or self.place[seeds[s]] >= 0:
                    continue
                start[count] = head
                found = none
                self.place[seeds[s]] = head
                self.queue[head] = seeds[s]
                self.n_queue = head + 1
                while head < self.n_queue:
                    tick(head)
                    for e in range(self.indptr[self.queue[head]], self.indptr[self.queue[head] + 1]):
                        v = self.indices[e]
                        if label[v] >= 0:
                            found = label[v] if found == none or found == label[v] else several
                            if self.place[v] == UNSEEN:
                                self.place[v] = ON_BOUNDARY
                                self.boundary[self.n_boundary] = v
                                self.n_boundary += 1
                        elif self.place[v] == UNSEEN:
                            self.place[v] = self.n_queue
                            self.queue[self.n_queue] = v
                            self.n_queue += 1
                    head += 1
                sole[count] = found
                count += 1
            start[count] = head
        boundary = np.array(self.boundary[:self.n_boundary])
        return np.array(self.queue[:head]), starts[:count + 1], boundary, soles[:count]

    def edges(self, const i32[::1] rows):
        """(a, b, entry) for each edge at `rows`, a union of components. The ends are positions in `rows`, with b =
        len(rows) for a labelled vertex; `entry` is the edge's position in the row of a. Inner edges come first."""
        cdef i32 n = rows.shape[0], i, j
        cdef i64 e, room = 0, inner = 0, outer
        self.forget()
        for i in range(n):
            self.place[rows[i]] = i
            self.queue[i] = rows[i]
            room += self.indptr[rows[i] + 1] - self.indptr[rows[i]]
        self.n_queue = n
        outer = room
        table = np.empty((2, room), np.int32)  # inner edges fill it from the front, and outer ones from the back
        entries = np.empty(room, self.row_starts.dtype)
        cdef i32[:, ::1] edge = table
        cdef Offsets entry = offsets(entries)
        with nogil:
            for i in range(n):
                tick(i)
                for e in range(self.indptr[rows[i]], self.indptr[rows[i] + 1]):
                    j = self.place[self.indices[e]]
                    if j > i:
                        edge[0, inner] = i
                        edge[1, inner] = j
                        entry.set(inner, e)
                        inner += 1
                    elif j < 0:
                        outer -= 1
                        edge[0, outer] = i
                        edge[1, outer] = n
                        entry.set(outer, e)
        return tuple([np.concatenate([column[:inner], column[outer:]]) for column in (*table, entries)])


def symmetric_rows(i32 n, const i32[::1] a, const i32[::1] b):
    """CSR (indptr, indices) of distinct edges, and the edge of each entry."""
    indptr = np.zeros(n + 1, offset_type(2 * a.shape[0]))
    np.cumsum(np.bincount(a, minlength=n) + np.bincount(b, minlength=n), out=indptr[1:])
    indices, edges = np.empty((2, 2 * a.shape[0]), np.int32)
    cdef i64[::1] cursor = indptr.astype(np.int64)
    cdef i32[::1] index = indices, edge = edges
    cdef i32 e
    with nogil:
        for e in range(a.shape[0]):
            tick(e)
            index[cursor[a[e]]] = b[e]
            index[cursor[b[e]]] = a[e]
            edge[cursor[a[e]]] = edge[cursor[b[e]]] = e
            cursor[a[e]] += 1
            cursor[b[e]] += 1
    return indptr, indices, edges
