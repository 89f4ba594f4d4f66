"""Bregman projection, for half the squared p-seminorm, onto a fixed difference between two vertices."""

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.solvers.plaplace._free_components import FreeComponents
from spinelearn.solvers.plaplace.graph_map import GraphMap
from spinelearn.solvers.plaplace.newton import Newton

GAP = 1e-11


class Projection:
    """Works on the component `members`, which holds `row` and `anchor`, in units of the graph's largest weight."""

    def __init__(self, graph: Graph, members: Rows, row: int, anchor: int, p: float, threads: int) -> None:
        self.members = members
        self.row = row
        self.anchor = anchor
        self.p = p
        label = np.full(graph.n_vertices, -1, np.int32)
        label[[anchor, row]] = 0
        components = FreeComponents(graph)
        free = components.explore(label, members)[0]
        self.edges = GraphMap(graph, components, free, threads)
        # An edge between the two has a fixed difference, but it counts in the seminorm that is squared.
        first, last = graph.indptr[row : row + 2]
        entries = first + np.flatnonzero(graph.indices[first:last] == anchor)
        self.direct = float(len(entries)) if graph.weights is None else graph.weights[entries].sum() / graph.unit

    def apply(self, w: Floats, dual: Floats, change: float) -> None:
        """Raise w(row) - w(anchor) by `change`, in place. `dual` is the gradient at w, and stays so."""
        w[self.members] -= w[self.anchor]
        w[self.row] += change
        outflow = self._move_free_vertices(w, dual) if self.edges.n else self.direct ** (2 / self.p) * w[self.row]
        multiplier = outflow - dual[self.row]
        dual[self.row] += multiplier
        dual[self.anchor] -= multiplier

    def _move_free_vertices(self, w: Floats, dual: Floats) -> float:
        """Set `w` at the other vertices so that their gradient stays `dual`. Returns the gradient at `row`."""
        free = self.edges.rows
        boundary = self.edges.boundary
        edges = self.edges.holding(w[boundary])
        into_row = len(edges.a) - len(boundary) + np.flatnonzero(boundary == self.row)
        if self.direct:
            edges = edges.with_fixed_edge(self.direct, w[self.row])
        newton = Newton(edges, self.p, w[free] if w[free].any() else None, dual[free])
        newton.converge(GAP)
        w[free] = newton.x
        return float((newton.flow[-1] if self.direct else 0) - newton.flow[into_row].sum())
