"""Minimum cuts between sets of vertices."""

from functools import cached_property

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows, sums_by
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.solvers.flow._maxflow import MaxFlow, mirror_entries


class Cutter:
    """Cuts one graph any number of times."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.mirror = mirror_entries(graph.indptr, graph.indices)

    def separate(self, sources: Array, sinks: Array) -> "Cut":
        graph, side = self.graph, np.zeros(self.graph.n_vertices, np.int32)
        side[sources], side[sinks] = 1, -1
        return Cut(graph, sources, MaxFlow(graph.indptr, graph.indices, graph.weights, self.mirror, side))


class Cut:
    """A maximum flow, and the minimum cuts that it proves."""

    def __init__(self, graph: Graph, sources: Array, flow: MaxFlow) -> None:
        self._graph, self._sources, self._flow = graph, sources, flow

    def side(self, sign: int = 1) -> Array:
        """The mask of the vertices that every minimum cut puts with the sources, or for -1 with the sinks."""
        return self._flow.reach(sign)

    @cached_property
    def flows(self) -> Floats:
        """Along each entry of the adjacency."""
        return self._flow.flows * (self._graph.unit if self._graph.weights is None else 1)

    def outflows(self) -> Floats:
        """Of each source. Their sum is the weight of the cut."""
        entries, counts = row_entries(self._graph, self._sources)
        flows = self._flow.flows[entries] * (self._graph.unit if self._graph.weights is None else 1)
        return sums_by(np.repeat(np.arange(len(counts)), counts), flows, len(counts))


def row_entries(graph: Graph, rows: Array) -> tuple[Array, Array]:
    """The positions of the entries of `rows`, and how many each row has."""
    counts = graph.indptr[rows + 1] - graph.indptr[rows]
    return np.repeat(graph.indptr[rows] - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum()), counts


def least_variation(graph: Graph, level: Rows, free: Rows) -> Rows:
    """Levels for `free` that minimise Σ w |difference|, given the others' `level`; of several, the lowest.

    Each threshold is a minimum cut, and the cuts are nested, so the levels are found by bisection.
    """
    level, place = level.copy(), np.full(graph.n_vertices, -1, np.int32)
    level[free], jobs = 0, [(free, int(level.max(initial=0)))]
    while jobs:
        rows, top = jobs.pop()
        if len(rows) and level[rows[0]] < top:  # `level` holds the lower end of each open range
            middle, n = (level[rows[0]] + top + 1) // 2, len(rows)
            entries, counts = row_entries(graph, rows)
            others, place[rows] = graph.indices[entries], np.arange(n)
            ends = np.where(place[others] >= 0, place[others], np.where(level[others] >= middle, n, n + 1))
            weights = np.ones(len(ends)) if graph.weights is None else graph.weights[entries]
            part = graph_of_rows(n + 2, np.repeat(np.arange(n), counts), ends, weights)
            above, place[rows] = Cutter(part).separate(np.array([n]), np.array([n + 1])).side()[:n], -1
            level[rows[above]] = middle
            jobs += [(rows[above], top), (rows[~above], middle - 1)]
    return level
