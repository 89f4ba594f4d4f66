"""A weighted vote of many spines and of a vertex's labelled neighbours, with one spine as its safety net."""

import numpy as np

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport sqrt
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32, i64, poll, prefetch
from spinelearn.learners.base._revealed cimport RevealedLabels
from spinelearn.learners.spines._labelled_spine cimport LabelledSpine, Neighbours
from spinelearn.learners.base._online cimport Kernel

cdef double TIE = 1e-9


@cython.final
cdef class CommitteeKernel(Kernel):
    """`deficit[c]` is the vote's mistakes in component c minus those of the first line. Above `slack`, that leads."""

    cdef list lines
    cdef vector[PyObject*] line
    cdef vector[Neighbours] near  # on each line, for the row last voted on
    cdef const i32[::1] indptr, indices, component
    cdef const double[::1] weights, voice
    cdef double unit, neighbour_share
    cdef i64[::1] deficit
    cdef i64 slack
    cdef double[::1] votes  # by class; zero outside `backed`
    cdef vector[i32] backed
    cdef i32 voted_row, by_vote, by_spine

    def __init__(self, RevealedLabels revealed, list lines, graph, voice, double neighbour_share, deficit, i64 slack):
        Kernel.__init__(self, revealed, 64)
        self.lines, self.voted_row = lines, -1
        for line in lines:
            self.line.push_back(<PyObject*><LabelledSpine?>line)
        self.near.resize(len(lines))
        self.indptr, self.indices, self.weights, self.unit = graph.indptr, graph.indices, graph.weights, graph.unit
        self.component, self.voice, self.neighbour_share = graph.components.of, voice, neighbour_share
        self.deficit, self.slack = deficit, slack
        self.votes = np.zeros(0)

    def make_room(self, i32 n_classes):
        self.backed.clear()
        self.backed.reserve(n_classes)
        self.votes, self.voted_row = np.zeros(n_classes), -1

    cdef inline void back(self, i32 code, double amount) noexcept nogil:
        if self.votes[code] == 0 and amount > 0:
            self.backed.push_back(code)
        self.votes[code] += amount

    cdef void vote(self, i32 row) noexcept nogil:
        cdef i32 code, at, e
        cdef size_t i
        cdef Neighbours near
        cdef double top = 0, share, weight
        for code in self.backed:
            self.votes[code] = 0
        self.backed.clear()
        self.voted_row = row
        for i in range(self.line.size()):
            self.near[i] = (<LabelledSpine>self.line[i]).labelled.around((<LabelledSpine>self.line[i]).position[row])
        near = (<LabelledSpine>self.line[0]).inside(row, self.near[0])
        self.by_vote = self.by_spine = (<LabelledSpine>self.line[0]).nearest(row, near, self.revealed)
        if self.by_spine < 0 or self.revealed.label[row] >= 0:
            return
        for i in range(self.line.size()):
            at, near = (<LabelledSpine>self.line[i]).position[row], (<LabelledSpine>self.line[i]).inside(row, self.near[i])
            if near.left >= 0:
                self.back((<LabelledSpine>self.line[i]).label[near.left], 1 / sqrt(at - near.left))
            if near.right >= 0:
                self.back((<LabelledSpine>self.line[i]).label[near.right], 1 / sqrt(near.right - at))
        share = self.neighbour_share * self.line.size() * self.voice[row]
        for e in range(self.indptr[row], self.indptr[row + 1]):
            code = self.revealed.label[self.indices[e]]
            if code >= 0:
                weight = 1 if self.weights is None else self.weights[e] / self.unit
                self.back(code, share * self.voice[self.indices[e]] * weight)
        for code in self.backed:
            top = max(top, self.votes[code])
        self.by_vote = -1
        for code in self.backed:
            if self.votes[code] >= top * (1 - TIE) and (self.by_vote < 0 or self.revealed.prefers(code, self.by_vote)):
                self.by_vote = code

    cdef inline bint trusts_vote(self, i32 row) noexcept nogil:
        return self.deficit[self.component[row]] <= self.slack

    cdef i32 predict(self, i32 row) except -2 nogil:
        self.vote(row)
        return self.by_vote if self.trusts_vote(row) else self.by_spine

    cdef int learn(self, i32 row, i32 code) except -1 nogil:
        cdef size_t i
        self.revealed.record(row, code)
        for i in range(self.line.size()):
            if self.voted_row != row:
                self.near[i] = (<LabelledSpine>self.line[i]).labelled.around((<LabelledSpine>self.line[i]).position[row])
            (<LabelledSpine>self.line[i]).mark(row, code, self.near[i])
        self.voted_row = -1
        return 0

    cdef int observe(self, i32 row, i32 code) except -1 nogil:
        if self.voted_row != row:
            self.vote(row)
        self.deficit[self.component[row]] += <int>(self.by_vote != code) - <int>(self.by_spine != code)
        return self.learn(row, code)

    cdef void look_ahead(self, i32 far, i32 near) noexcept nogil:
        cdef size_t i
        for i in range(self.line.size()):
            (<LabelledSpine>self.line[i]).look_ahead(far, near)
        prefetch(&self.indptr[far])
        prefetch(&self.indices[0] + self.indptr[near] if self.indices.shape[0] else NULL)

    def shares(self, const i32[::1] rows):
        """Codes, and each class's share of the vote."""
        codes, scores = np.empty(rows.shape[0], np.int32), np.zeros((rows.shape[0], self.revealed.n_classes))
        cdef i32[::1] guess = codes
        cdef double[:, ::1] score = scores
        cdef i64 t
        cdef i32 code
        cdef double total
        with nogil:
            for t in range(rows.shape[0]):
                if t % 256 == 255:
                    poll()
                if t + 8 < rows.shape[0]:
                    self.look_ahead(rows[t + 8], rows[t + 4])
                guess[t], total = self.predict(rows[t]), 0
                if self.backed.size() and self.trusts_vote(rows[t]):
                    for code in self.backed:
                        total += self.votes[code]
                    for code in self.backed:
                        score[t, code] = self.votes[code] / total
                elif guess[t] >= 0:
                    score[t, guess[t]] = 1
        return codes, scores
