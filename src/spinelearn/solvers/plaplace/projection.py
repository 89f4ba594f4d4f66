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
        self.members, self.row, self.anchor, self.p = members, row, anchor, p
        label, explorer = np.full(graph.n_vertices, -1, np.int32), FreeComponents(graph)
        label[[anchor, row]] = 0
        self.edges = GraphMap(graph, explorer, explorer.explore(label, members)[0], threads)
        # An edge between the two has a fixed difference, but it counts in the seminorm that is squared.
        entries = graph.indptr[row] + np.flatnonzero(graph.indices[graph.indptr[row] : graph.indptr[row + 1]] == anchor)
        self.direct = len(entries) * (1.0 if graph.weights is None else graph.weights[entries].sum() / graph.unit)

    def apply(self, w: Floats, dual: Floats, change: float) -> None:
        """Raise w(row) - w(anchor) by `change`, in place. `dual` is the gradient at w, and stays so."""
        row, anchor, free = self.row, self.anchor, self.edges.rows
        w[self.members] -= w[anchor]
        w[row] += change
        if len(free):
            edges = self.edges.holding(w[self.edges.rim])
            at_row = np.flatnonzero(self.edges.rim == row) + len(edges.a) - len(self.edges.rim)
            edges = edges.with_fixed_edge(self.direct, w[row]) if self.direct else edges
            start = w[free] if w[free].any() or not w[row] else None
            newton = Newton(edges, self.p, start, dual[free])
            newton.converge(GAP)
            w[free], outflow = newton.x, (newton.flow[-1] if self.direct else 0) - newton.flow[at_row].sum()
        else:
            outflow = self.direct ** (2 / self.p) * w[row]
        dual[[row, anchor]] += np.array([1, -1]) * (outflow - dual[row])
