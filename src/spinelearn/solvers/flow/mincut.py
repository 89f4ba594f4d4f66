"""Minimum cuts between sets of vertices."""

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows, sums_by
from spinelearn._utils.parallel import cached_property
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.solvers.flow._maxflow import MaxFlow, mirror_entries


class Cutter:
    """Cuts one graph any number of times."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.mirror = mirror_entries(graph.indptr, graph.indices)

    def separate(self, sources: Array, sinks: Array) -> "Cut":
        """A maximum flow from the rows `sources` to the rows `sinks`."""
        graph = self.graph
        side = np.zeros(graph.n_vertices, np.int32)
        side[sources] = 1
        side[sinks] = -1
        return Cut(graph, sources, MaxFlow(graph.indptr, graph.indices, graph.weights, self.mirror, side))


class Cut:
    """A maximum flow, and the minimum cuts that it proves."""

    def __init__(self, graph: Graph, sources: Array, flow: MaxFlow) -> None:
        self._graph = graph
        self._sources = sources
        self._flow = flow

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
    starts = np.cumsum(counts) - counts  # of each row in the result
    return np.arange(counts.sum()) + np.repeat(graph.indptr[rows] - starts, counts), counts


def least_variation(graph: Graph, level: Rows, free: Rows) -> Rows:
    """Levels for `free` that minimise Σ w |difference|, given the others' `level`; of several, the lowest.

    Each threshold is a minimum cut, and the cuts are nested, so the levels are found by bisection.
    """
    level = level.copy()
    level[free] = 0  # it holds the lower end of each range that is still open
    place = np.full(graph.n_vertices, -1, np.int32)
    jobs = [(free, int(level.max(initial=0)))]  # rows that share a range, and its upper end
    while jobs:
        rows, top = jobs.pop()
        if len(rows) and level[rows[0]] < top:
            middle = (level[rows[0]] + top + 1) // 2
            above = _reach_threshold(graph, rows, level, middle, place)
            level[rows[above]] = middle
            jobs += [(rows[above], top), (rows[~above], middle - 1)]
    return level


def _reach_threshold(graph: Graph, rows: Rows, level: Rows, threshold: int, place: Rows) -> Array:
    """Which of `rows` every minimum cut puts with the other vertices whose `level` is at least `threshold`.

    `place` is workspace, and is -1 everywhere before and after.
    """
    n = len(rows)
    source = n  # all other vertices merge into these
    sink = n + 1
    entries, counts = row_entries(graph, rows)
    others = graph.indices[entries]
    place[rows] = np.arange(n)
    terminals = np.where(level[others] >= threshold, source, sink)
    heads = np.where(place[others] >= 0, place[others], terminals)
    place[rows] = -1
    weights = np.ones(len(heads)) if graph.weights is None else graph.weights[entries]
    part = graph_of_rows(n + 2, np.repeat(np.arange(n), counts), heads, weights)
    return Cutter(part).separate(np.array([source]), np.array([sink])).side()[:n]
