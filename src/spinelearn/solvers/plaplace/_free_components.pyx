"""The free vertices that labelled ones enclose, as problems of their own."""

import numpy as np

cimport cython

from spinelearn._utils._common cimport i32, i64, tick


@cython.final
cdef class FreeComponents:
    """Finds pieces: the components that remain once the vertices with a label are taken out.

    A label is a number from 0 up, or -1 for a free vertex. A call costs time for the pieces that it visits alone.
    """

    cdef const i32[::1] indptr, indices
    cdef i32[::1] place, queue, rim  # place: in `queue`, or -1, or -2 for a labelled vertex in `rim`
    cdef i32 n_queue, n_rim

    def __init__(self, graph):
        self.indptr, self.indices = graph.indptr, graph.indices
        self.place = np.full(graph.n_vertices, -1, np.int32)
        self.queue, self.rim = np.empty((2, graph.n_vertices), np.int32)

    cdef void forget(self) noexcept nogil:
        cdef i32 i
        for i in range(self.n_queue):
            self.place[self.queue[i]] = -1
        for i in range(self.n_rim):
            self.place[self.rim[i]] = -1
        self.n_queue = self.n_rim = 0

    def explore(self, const i32[::1] label, const i32[::1] seeds):
        """The vertices of the pieces that hold `seeds`, breadth-first; where each piece starts; the labelled
        vertices around them; and for each piece the one label around it, or -1 for none, or -2 for several."""
        starts, soles = np.empty(seeds.shape[0] + 1, np.int32), np.empty(seeds.shape[0], np.int32)
        cdef i32[::1] start = starts, sole = soles
        cdef i32 s, head = 0, pieces = 0, e, v, found
        with nogil:
            self.forget()
            for s in range(seeds.shape[0]):
                if label[seeds[s]] >= 0 or self.place[seeds[s]] >= 0:
                    continue
                start[pieces], found = head, -1
                self.place[seeds[s]], self.queue[head], self.n_queue = head, seeds[s], head + 1
                while head < self.n_queue:
                    tick(head)
                    for e in range(self.indptr[self.queue[head]], self.indptr[self.queue[head] + 1]):
                        v = self.indices[e]
                        if label[v] >= 0:
                            found = label[v] if found == -1 or found == label[v] else -2
                            if self.place[v] == -1:
                                self.place[v], self.rim[self.n_rim] = -2, v
                                self.n_rim += 1
                        elif self.place[v] == -1:
                            self.place[v], self.queue[self.n_queue] = self.n_queue, v
                            self.n_queue += 1
                    head += 1
                sole[pieces] = found
                pieces += 1
            start[pieces] = head
        return np.array(self.queue[:head]), starts[:pieces + 1], np.array(self.rim[:self.n_rim]), soles[:pieces]

    def edges(self, const i32[::1] rows):
        """(a, b, entry) for each edge at `rows`, a union of pieces. The ends are positions in `rows`, with b =
        len(rows) for a labelled vertex; `entry` is the edge's position in the row of a. Inner edges come first."""
        cdef i32 n = rows.shape[0], i, e, j
        cdef i64 room = 0, inner = 0, outer
        self.forget()
        for i in range(n):
            self.place[rows[i]], self.queue[i] = i, rows[i]
            room += self.indptr[rows[i] + 1] - self.indptr[rows[i]]
        self.n_queue, outer = n, room
        table = np.empty((3, room), np.int32)
        cdef i32[:, ::1] edge = table
        with nogil:
            for i in range(n):
                tick(i)
                for e in range(self.indptr[rows[i]], self.indptr[rows[i] + 1]):
                    j = self.place[self.indices[e]]
                    if j > i:
                        edge[0, inner], edge[1, inner], edge[2, inner] = i, j, e
                        inner += 1
                    elif j < 0:
                        outer -= 1
                        edge[0, outer], edge[1, outer], edge[2, outer] = i, n, e
        return tuple(np.concatenate([table[:, :inner], table[:, outer:]], axis=1))


def symmetric_rows(i32 n, const i32[::1] a, const i32[::1] b):
    """CSR (indptr, indices) of distinct edges, and the edge of each entry."""
    indptr = np.zeros(n + 1, np.int32)
    np.cumsum(np.bincount(a, minlength=n) + np.bincount(b, minlength=n), out=indptr[1:])
    indices, edges = np.empty((2, 2 * a.shape[0]), np.int32)
    cdef i32[::1] cursor = indptr.copy(), index = indices, edge = edges
    cdef i32 e
    with nogil:
        for e in range(a.shape[0]):
            tick(e)
            index[cursor[a[e]]], index[cursor[b[e]]] = b[e], a[e]
            edge[cursor[a[e]]] = edge[cursor[b[e]]] = e
            cursor[a[e]] += 1
            cursor[b[e]] += 1
    return indptr, indices, edges
