"""A graph's edges at some free vertices, as the linear map of a seminorm."""

import copy

import numpy as np

from spinelearn._utils.arrays import Floats, Rows, sums_by
from spinelearn.graph.core import Graph
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.plaplace import _edges, _free_components
from spinelearn.solvers.plaplace._free_components import FreeComponents
from spinelearn.trees import _heaviest, _walks


class GraphMap:
    """An `EdgeMap` whose unknowns are `rows`: whole free components, each next to a fixed vertex.

    Edge e runs from `a[e]` to `b[e]`, where `n` is ground, and is entry `entry[e]` of the adjacency. Its weight is in
    units of the graph's largest. The edges to fixed vertices come last, and `boundary` holds their fixed ends.
    """

    def __init__(self, graph: Graph, components: FreeComponents, rows: Rows, threads: int) -> None:
        self.rows = rows
        self.n = len(rows)
        self.threads = threads
        self.a, self.b, self.entry = components.edges(rows)
        self.weight = np.ones(len(self.a)) if graph.weights is None else graph.weights[self.entry] / graph.unit
        self.offset = np.zeros(len(self.a))
        self._inner = int(np.count_nonzero(self.b < self.n))
        self.boundary = graph.indices[self.entry[self._inner :]]
        self._indptr, self._indices, self._edge = _free_components.symmetric_rows(
            self.n, self.a[: self._inner], self.b[: self._inner]
        )
        self._factoring = False  # once Jacobi has failed, it will fail on the later steps too

    def holding(self, values: Floats, threads: int | None = None) -> "GraphMap":
        """This map with `boundary` held at `values`."""
        held = copy.copy(self)
        held.offset = np.concatenate([np.zeros(self._inner), -values])
        held.threads = threads or self.threads
        return held

    def with_fixed_edge(self, weight: float, difference: float) -> "GraphMap":
        """This map and a last edge, from ground to ground, whose difference is fixed."""
        longer = copy.copy(self)
        longer.a = np.append(self.a, np.int32(self.n))
        longer.b = np.append(self.b, np.int32(self.n))
        longer.weight = np.append(self.weight, weight)
        longer.offset = np.append(self.offset, difference)
        return longer

    def apply(self, x: Floats) -> Floats:
        return _edges.differences(self.a, self.b, np.ascontiguousarray(x))

    def divergence(self, flow: Floats) -> Floats:
        return _edges.divergence(self.n, self.a, self.b, flow)[: self.n]

    def solve(self, conductance: Floats, sides: Floats, roughness: float) -> Floats:
        excess = sums_by(self.a[self._inner :], conductance[self._inner :], self.n)[: self.n]
        matrix = SDDM(self._indptr, self._indices, conductance.take(self._edge), excess)
        engine = Engine(matrix, self.threads, ordered=True)
        if self._factoring:
            engine.factor()
        x = engine.solve(sides, Accuracy(energy=roughness) if roughness else Accuracy(error=1e-12))
        self._factoring = engine.factored
        return x

    def conserve(self, flow: Floats, conductance: Floats, load: Floats | float) -> Floats:
        """Send each vertex's surplus to ground, along the spanning tree of the highest conductances."""
        tree = _heaviest.maximum_forest(self.n + 1, self.a, self.b, _heaviest.grades(conductance))
        flow = flow.copy()
        surplus = np.append(load - self.divergence(flow), 0)
        _walks.route(self.n, self.a, self.b, tree, surplus, flow)
        return flow
