"""The nearest of a growing list of anchors, in the p-resistance."""

from functools import cached_property

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.solvers.resistance.p_resistance import FlowBounds, between_rows, tree_components

TIE = 1e-7


class NearestAnchor:
    """Remembers each row's answer, and solves only for anchors that cheap bounds cannot rule out."""

    def __init__(self, graph: Graph, p: float, threads: int) -> None:
        self.graph, self.p, self.threads = graph, p, threads
        self._on_tree = tree_components(graph)[graph.components.of]
        self._best = np.full(graph.n_vertices, -1, np.int32)
        self._range = np.full((graph.n_vertices, 2), np.inf)  # bounds on the resistance to the best
        self._compared = np.zeros(graph.n_vertices, np.int64)  # how many anchors each row has met

    @cached_property
    def _bounds(self) -> FlowBounds:
        return FlowBounds(self.graph, self.p, self.threads)

    def nearest(self, rows: Rows, anchors: list[int]) -> Rows:
        """-1 where a component has none. Of equally near ones, the oldest."""
        component, listed = self.graph.components.of, np.array(anchors, np.int32)
        for row in np.unique(rows[self._compared[rows] < len(anchors)]).tolist():
            new = listed[self._compared[row] :]
            new = new[component[new] == component[row]]
            if row in new:
                self._best[row], self._range[row] = row, 0
            elif len(new):
                self._compare(row, new)
            self._compared[row] = len(anchors)
        return self._best[rows]

    def _compare(self, row: int, new: Rows) -> None:
        same = np.full_like(new, row)
        ranges = self._exact(row, new) if self._on_tree[row] else np.column_stack(self._bounds.between(same, new))
        anchors, ranges = np.append(self._best[row], new), np.vstack([self._range[row], ranges])
        while True:
            close = np.flatnonzero((ranges[:, 0] <= ranges[:, 1].min() * (1 + TIE)) & (anchors >= 0))
            loose = close[ranges[close, 0] < ranges[close, 1]]
            if len(close) == 1 or not len(loose):
                break
            pick = loose[ranges[loose, 1].argmin() :][:1]
            ranges[pick] = self._exact(row, anchors[pick])
        self._best[row], self._range[row] = anchors[close[0]], ranges[close[0]]

    def _exact(self, row: int, anchors: Rows) -> Floats:
        return np.tile(between_rows(self.graph, np.full_like(anchors, row), anchors, self.p, self.threads), (2, 1)).T
