"""Edges and vertices that have been added to a graph, in a time that their own number sets.

Contract: `stage` checks a user's edges and changes nothing; `commit` then takes them all, and Ctrl-C cannot split it.
New ids get the next rows in order of first appearance. A weight adds to that of an existing edge; without one, a new
edge weighs 1 and an existing edge stays as it is. Self loops and zero weights add only their vertices.
Invariant: `edges` holds each pair at most once, in order of arrival, with the weight that it adds to `base`.
Source: the usual buffer of a structure that is rebuilt in bulk (Bentley and Saxe 1980).
"""

from numbers import Real

import numpy as np

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.number cimport PyNumber_Index
from libc.math cimport INFINITY
from libcpp.algorithm cimport binary_search
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32, i64, mix, offsets, tick, u64

from spinelearn._utils.arrays import as_values, is_missing, plain
from spinelearn.graph import canonical
from spinelearn.graph.core import Graph

cdef type ARRAY = np.ndarray
cdef type INTEGER = np.integer


@cython.final
cdef class Staged:
    """Checked edges, and the rows that their new ids will get."""

    cdef vector[Edge] edges
    cdef bint weighted
    cdef bint joins_old  # whether some edge has no new end
    cdef double total_weight
    cdef readonly dict new_rows
    cdef readonly i64 n  # the vertices, with those


@cython.final
cdef class PairTable:
    """Finds an edge by its ends, among those of a list from some position on. It probes linearly."""

    cdef void restart(self, i64 first) noexcept:
        self.first = self.end = first
        self.slots.clear()

    cdef int catch_up(self, const vector[Edge]& edges, i64 more) except -1:
        """Take in the end of `edges`, and make room for so many more."""
        cdef size_t needed = 2 * (edges.size() - self.first + more), n_slots = 16
        if needed >= self.slots.size():
            while n_slots < 2 * needed:
                n_slots *= 2
            self.slots.assign(n_slots, -1)
            self.end = self.first
        while self.end < <i64>edges.size():
            self.slot_of(edges, edges[self.end])[0] = self.end
            self.end += 1
        return 0

    cdef i64* slot_of(self, const vector[Edge]& edges, Edge edge) noexcept:
        """The slot that has the pair, or the free one where it belongs."""
        cdef u64 last = self.slots.size() - 1
        cdef u64 at = mix(<u64>edge.low << 32 | <u64>edge.high) & last
        cdef const Edge* held
        while self.slots[at] >= 0:
            held = &edges[self.slots[at]]
            if held.low == edge.low and held.high == edge.high:
                break
            at = (at + 1) & last
        return &self.slots[at]


cdef list as_list(values, str name):
    """The items of a sequence; or None for a single id or number, which stands for every edge."""
    if type(values) is list:
        return values
    if type(values) is int or type(values) is str:
        return None
    if type(values) is ARRAY and values.ndim == 1:
        return values.tolist()
    if isinstance(values, (str, bytes)) or not hasattr(values, "__iter__") or getattr(values, "ndim", 1) == 0:
        return None
    if isinstance(values, (set, frozenset)) and name == "weight":
        raise TypeError("edges and weights are paired by position, so weight cannot be a set")
    return as_values(values, name).tolist()


cdef class Additions:
    """Also translates between ids and rows, as `VertexIds` does, for the old vertices and the new."""

    def __init__(self, base):
        self.base = self.grown = base
        self.n = base.n_vertices
        self.base_size = base.n_vertices + base.n_edges
        self.new_ids = []
        self.new_rows = {}
        self.all_pairs = PairTable()
        self.latest_pairs = PairTable()
        self.find_in_base = base.ids.find
        self.numbered = base.n_vertices if base.ids.values is None else 0
        self.indptr = offsets(base.indptr)
        self.indices = base.indices
        self.total_weight = base.unit

    # Ids

    cpdef i32 find(self, vertex) except -2:
        """The row of `vertex`, or -1."""
        cdef int overflow
        cdef i64 number = PyLong_AsLongLongAndOverflow(vertex, &overflow) if type(vertex) is int else -1
        if 0 <= number < self.numbered:
            return <i32>number
        row = self.new_rows.get(vertex)
        if row is not None:
            return row
        return -1 if self.numbered and type(vertex) is int else self.find_in_base(vertex)

    def row(self, vertex):
        cdef i32 row = self.find(vertex)
        if row < 0:
            raise ValueError(f"vertex {plain(vertex)!r} is not in the graph")
        return row

    def rows(self, vertices):
        wanted = as_values(vertices, "vertices")
        if wanted.dtype.kind == "b":
            return self.base.ids.rows(wanted)  # which refuses a mask
        return np.array([self.row(vertex) for vertex in wanted.tolist()], np.int32)

    def take(self, rows):
        cdef i32 old = self.base.n_vertices
        is_new = rows >= old
        if not is_new.any():
            return self.base.ids.take(rows)
        ids = np.empty(len(rows), object)
        ids[~is_new] = self.base.ids.take(rows[~is_new])
        ids[is_new] = np.fromiter([self.new_ids[row - old] for row in rows[is_new].tolist()], object)
        return as_values(ids.tolist(), "vertices")

    def name(self, row):
        return repr(plain(self.take(np.array([row]))[0]))

    # Adding

    def stage(self, source, target, weight=None, vertices=None):
        cdef Staged staged = Staged.__new__(Staged)
        staged.new_rows = {}
        staged.weighted = weight is not None
        cdef list sources = as_list(source, "source"), targets = as_list(target, "target")
        cdef list weights = None if weight is None else as_list(weight, "weight")
        cdef i64 m = len(sources) if sources is not None else len(targets) if targets is not None else 1, e
        if targets is not None and len(targets) != m:
            raise ValueError(f"source has {m} entries but target has {len(targets)}")
        if weights is not None and len(weights) != m:
            raise ValueError(f"there are {m} edges but {len(weights)} weights")
        if vertices is not None:
            for vertex in as_values(vertices, "vertices").tolist():
                staged_row(self, staged, vertex)
        cdef i32 a = -1, b
        if sources is None:
            a = staged_row(self, staged, source)  # also where it has no edge
        staged.edges.reserve(m)
        cdef double amount = 1
        staged.total_weight = self.total_weight
        for e in range(m):
            tick(e)
            one = source if sources is None else sources[e]
            other = target if targets is None else targets[e]
            if sources is not None:
                a = staged_row(self, staged, one)
            b = staged_row(self, staged, other)
            if staged.weighted:
                amount = checked_weight(weight if weights is None else weights[e], one, other)
            if a != b and amount > 0:
                staged.edges.push_back(Edge(min(a, b), max(a, b), amount))
                staged.total_weight += amount
                staged.joins_old |= max(a, b) < self.n
        if staged.total_weight == INFINITY:
            raise ValueError("the weights add up to more than float64 can hold")
        staged.n = self.n + len(staged.new_rows)
        if staged.n > canonical.MAX_VERTICES:
            raise ValueError(f"the graph would exceed the limit of {canonical.MAX_VERTICES:,} vertices")
        return staged

    def commit(self, Staged staged):
        """Take what `stage` has just returned."""
        cdef Edge edge
        cdef i64* slot
        cdef PairTable pairs = self.all_pairs
        if not staged.joins_old:  # an edge at a new vertex can repeat only one of this call, and that table stays small
            pairs = self.latest_pairs
            pairs.restart(self.edges.size())
        pairs.catch_up(self.edges, staged.edges.size())
        self.earlier_ids = len(self.new_ids)
        self.earlier_edges = self.edges.size()
        for vertex in staged.new_rows:
            self.numbered += self.numbered == self.n and type(vertex) is int and vertex == self.n
            self.new_rows[vertex] = self.n
            self.new_ids.append(vertex)
            self.n += 1
            self.grown = None
        self.total_weight = staged.total_weight
        self.is_weighted |= staged.weighted
        for edge in staged.edges:
            slot = pairs.slot_of(self.edges, edge)
            if not staged.weighted and (slot[0] >= 0 or self.base_has(edge.low, edge.high)):
                continue
            if slot[0] >= 0:
                self.edges[slot[0]].weight += edge.weight
            else:
                self.edges.push_back(edge)
                slot[0] = pairs.end
                pairs.end += 1
            self.grown = None
        self.latest_size = len(self.new_ids) + self.edges.size() - self.size
        self.size += self.latest_size

    cdef bint base_has(self, i32 low, i32 high) noexcept:
        if high >= self.indptr.size - 1 or self.indptr[low] == self.indptr[low + 1]:
            return False
        cdef i32* row = <i32*>&self.indices[self.indptr[low]]
        return binary_search(row, row + self.indptr[low + 1] - self.indptr[low], high)

    # As arrays, and as a graph

    def arrays(self):
        """The two rows of each edge, and its weight."""
        ends = np.empty((self.edges.size(), 2), np.int32)
        weights = np.empty(self.edges.size())
        cdef i32[:, ::1] end = ends
        cdef double[::1] weight = weights
        cdef size_t e
        for e in range(self.edges.size()):
            end[e, 0], end[e, 1], weight[e] = self.edges[e].low, self.edges[e].high, self.edges[e].weight
        return ends, weights

    def n_touched(self, bint with_latest):
        """The vertices that are new or have an added edge, with or without those of the latest commit."""
        ends, _ = self.arrays()
        if not with_latest:
            ends = ends[:self.earlier_edges]
        old = np.count_nonzero(np.bincount(ends[ends < self.base.n_vertices]))
        return int(old) + (len(self.new_ids) if with_latest else self.earlier_ids)

    def graph(self):
        """The base with all additions. It is kept until the next one."""
        if self.grown is None:
            base = self.base
            ends, added = self.arrays()
            low, high, weights = base.edges()
            if weights is not None or base.unit != 1 or self.is_weighted:
                weights = np.concatenate([np.full(len(low), base.unit) if weights is None else weights, added])
            source, target = np.concatenate([low, ends[:, 0]]), np.concatenate([high, ends[:, 1]])
            self.grown = Graph(canonical.from_rows(base.with_vertices(self.new_ids).ids, source, target, weights))
        return self.grown


cdef i32 staged_row(Additions additions, Staged staged, vertex) except -1:
    """The row that `vertex` has, or will have."""
    if type(vertex) is not int and type(vertex) is not str:
        vertex = PyNumber_Index(vertex) if isinstance(vertex, INTEGER) else checked_id(vertex)
    cdef i32 row = additions.find(vertex)
    if row >= 0:
        return row
    known = staged.new_rows.get(vertex)
    if known is not None:
        return known
    if type(vertex) is str and vertex.isdecimal() and str(int(vertex)) == vertex and additions.find(int(vertex)) >= 0:
        raise ValueError(f"the text {vertex!r} would be a new vertex beside the number {vertex}: give ids in one type")
    row = additions.n + len(staged.new_rows)
    staged.new_rows[vertex] = row
    return row


cdef checked_id(vertex):
    vertex = plain(vertex[()] if isinstance(vertex, np.ndarray) else vertex)
    if is_missing(vertex):
        raise ValueError(f"a vertex id is missing: found {vertex!r}")
    if isinstance(vertex, bool) or (isinstance(vertex, float) and not vertex.is_integer()):
        raise ValueError(f"vertex ids must be integers or strings, not {vertex!r}")
    return int(vertex) if isinstance(vertex, float) else vertex


cdef double checked_weight(weight, one, other) except -1:
    if type(weight) is not float and not isinstance(plain(weight), Real):
        raise TypeError(f"edge weights must be real numbers, not {weight!r}")
    cdef double amount = weight
    if not 0 <= amount < INFINITY:
        raise ValueError(
            f"edge ({plain(one)!r}, {plain(other)!r}) has weight {weight}: "
            "weights are similarities, and must be finite and not negative"
        )
    return amount
