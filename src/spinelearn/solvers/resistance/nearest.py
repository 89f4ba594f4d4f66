"""The nearest of a growing list of anchors, in the p-resistance."""

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.parallel import cached_property
from spinelearn.graph.core import Graph
from spinelearn.solvers.resistance.p_resistance import FlowBounds, between_rows, tree_components

TIE = 1e-7  # resistances that differ by a smaller share are equal


class NearestAnchor:
    """Remembers each row's answer, and solves only for anchors that cheap bounds cannot rule out."""

    def __init__(self, graph: Graph, p: float, threads: int) -> None:
        self.graph = graph
        self.p = p
        self.threads = threads
        self._on_tree = tree_components(graph)[graph.components.of]
        self._best = np.full(graph.n_vertices, -1, np.int32)
        self._range = np.full((graph.n_vertices, 2), np.inf)  # bounds on the resistance to the best
        self._compared = np.zeros(graph.n_vertices, np.int64)  # how many anchors each row has met

    @cached_property
    def _bounds(self) -> FlowBounds:
        return FlowBounds(self.graph, self.p, self.threads)

    def nearest(self, rows: Rows, anchors: list[int]) -> Rows:
        """-1 where a component has none. Of equally near ones, the oldest."""
        component = self.graph.components.of
        listed = np.array(anchors, np.int32)
        for row in np.unique(rows[self._compared[rows] < len(anchors)]).tolist():
            new = listed[self._compared[row] :]
            new = new[component[new] == component[row]]
            if row in new:
                self._best[row] = row
                self._range[row] = 0
            elif len(new):
                self._compare(row, new)
            self._compared[row] = len(anchors)
        return self._best[rows]

    def _compare(self, row: int, new: Rows) -> None:
        """Let the `new` anchors compete with the best so far. Only ranges that overlap the least are made exact."""
        if self._on_tree[row]:
            ranges = self._exact(row, new)
        else:
            ranges = np.column_stack(self._bounds.between(np.full_like(new, row), new))
        anchors = np.append(self._best[row], new)
        ranges = np.vstack([self._range[row], ranges])
        lower, upper = ranges.T
        while True:
            close = np.flatnonzero((lower <= upper.min() * (1 + TIE)) & (anchors >= 0))
            inexact = close[lower[close] < upper[close]]
            if len(close) == 1 or not len(inexact):
                break
            likeliest = inexact[[upper[inexact].argmin()]]
            ranges[likeliest] = self._exact(row, anchors[likeliest])
        self._best[row] = anchors[close[0]]
        self._range[row] = ranges[close[0]]

    def _exact(self, row: int, anchors: Rows) -> Floats:
        """A range of no width for each of `anchors`."""
        resistances = between_rows(self.graph, np.full_like(anchors, row), anchors, self.p, self.threads)
        return np.column_stack([resistances, resistances])
