"""The nearest of a growing list of anchors, in the p-resistance."""

from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.parallel import cached_property
from spinelearn.graph.core import Graph
from spinelearn.solvers.laplacian.green import BLOCK_BYTES
from spinelearn.solvers.plaplace.interpolation import interpolate
from spinelearn.solvers.resistance.effective import incidence
from spinelearn.solvers.resistance.p_resistance import FlowBounds, between_rows, tree_components

TIE = 1e-7  # resistances that differ by a smaller share are equal
ROUGH_GAP = 1e-3  # of a solve for bounds


class _Field(NamedTuple):
    """A unit current from one vertex to another. The potential is `values` times exp(`log_drop`)."""

    flow: Floats
    values: Floats
    log_drop: float


class Superposition:
    """Bounds on p-resistances from one nonlinear solve for each vertex, which sends a current from it to a `ground`.

    The difference of two such flows gives an upper bound, by Thomson's principle, and that of their potentials a lower
    one. Below p = 2 most of the energy lies near the ends of a flow, so the bounds are close.
    """

    def __init__(self, graph: Graph, p: float, threads: int) -> None:
        self._graph = graph
        self._p = p
        self._threads = threads
        self._edge_map = incidence(graph, 1 / p)
        self._fields: dict[tuple[int, int], _Field] = {}  # the most recently used last
        self._capacity = max(2, BLOCK_BYTES // (8 * (graph.n_vertices + graph.n_edges)))

    def between(self, a: int, b: int, ground: int) -> tuple[float, float]:
        p = self._p
        first = self._field(a, ground)
        second = self._field(b, ground)
        scales = np.exp(np.array([first.log_drop, second.log_drop]) - max(first.log_drop, second.log_drop))
        potentials = scales[0] * first.values - scales[1] * second.values
        drop = abs(potentials[a] - potentials[b])
        lower = (drop / _norm(self._edge_map @ potentials, p)) ** p if drop else 0.0
        upper = _norm(first.flow - second.flow, p / (p - 1)) ** p
        return lower * (1 - TIE) / self._graph.unit, upper * (1 + TIE) / self._graph.unit

    def _field(self, row: int, ground: int) -> _Field:
        field = self._fields.pop((row, ground), None) or self._solved(row, ground)
        self._fields[row, ground] = field
        if len(self._fields) > self._capacity:
            del self._fields[next(iter(self._fields))]
        return field

    def _solved(self, row: int, ground: int) -> _Field:
        """Its flows are over the p-th roots of the weights."""
        graph = self._graph
        if row == ground:
            return _Field(np.zeros(graph.n_edges), np.zeros(graph.n_vertices), -np.inf)
        ends = graph.ids.take(np.array([row, ground], np.int32))
        fit = interpolate(graph, ends, [1, 0], self._p, ROUGH_GAP, n_jobs=self._threads)
        current = fit.currents[[row]].sum()
        low, high, _ = graph.edges()
        flow = fit.currents[low, high] / current / self._edge_map.data[::2]
        return _Field(flow, np.nan_to_num(fit.values), -np.log(current) / (self._p - 1))


def _norm(terms: Floats, order: float) -> float:
    largest = np.abs(terms).max()
    return float(largest * np.linalg.norm(terms / largest, order))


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

    @cached_property
    def _closer_bounds(self) -> Superposition:
        return Superposition(self.graph, self.p, self.threads)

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
                self._compare(row, new, ground=listed[np.argmax(component[listed] == component[row])])
            self._compared[row] = len(anchors)
        return self._best[rows]

    def _compare(self, row: int, new: Rows, ground: int) -> None:
        """Let the `new` anchors compete with the best so far. Ranges that overlap the least are narrowed."""
        if self._on_tree[row]:
            ranges = self._exact(row, new)
        else:
            ranges = np.column_stack(self._bounds.between(np.full_like(new, row), new))
        anchors = np.append(self._best[row], new)
        ranges = np.vstack([self._range[row], ranges])
        lower, upper = ranges.T
        narrowed = np.zeros(len(anchors), bool)
        while True:
            close = np.flatnonzero((lower <= upper.min() * (1 + TIE)) & (anchors >= 0))
            inexact = close[lower[close] < upper[close]]
            if len(close) == 1 or not len(inexact):
                break
            loose = inexact[~narrowed[inexact]]
            if len(loose):
                at = loose[upper[loose].argmin()]
                least, most = self._closer_bounds.between(row, anchors[at], ground)
                ranges[at] = max(lower[at], least), min(upper[at], most)
                narrowed[at] = True
            else:
                likeliest = inexact[[upper[inexact].argmin()]]
                ranges[likeliest] = self._exact(row, anchors[likeliest])
        self._best[row] = anchors[close[0]]
        self._range[row] = ranges[close[0]]

    def _exact(self, row: int, anchors: Rows) -> Floats:
        """A range of no width for each of `anchors`."""
        resistances = between_rows(self.graph, np.full_like(anchors, row), anchors, self.p, self.threads)
        return np.column_stack([resistances, resistances])
