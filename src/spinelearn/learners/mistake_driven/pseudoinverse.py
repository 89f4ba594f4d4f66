"""Columns of the pseudoinverse of a graph's Laplacian, at a cost that only their own component sets."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import cached_property
from spinelearn.graph.core import Graph
from spinelearn.learners.base.components import Subgraphs
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.green import GreenCache
from spinelearn.solvers.resistance.effective import dipoles, graph_engine

ERROR = 1e-11  # of a column, beside its largest entry
RESOLUTION = 1e-8  # sums of columns that are this close, on the same scale, are equal
FINEST_ERROR = 1e-14
FINEST_RESOLUTION = 1e-14
KEPT_COMPONENTS = 1000
UNEVEN = 1e3  # with weights further apart, the entries that matter are small beside the largest


class _Solver(NamedTuple):
    cache: GreenCache
    scale: float  # from the component's unit of weight to the graph's


class Pseudoinverse:
    """L⁺, in units of the largest weight. A column has an entry for each of `members(row)`."""

    def __init__(self, graph: Graph, threads: int) -> None:
        self._graph = graph
        self._threads = threads
        self._subgraphs = Subgraphs(graph)
        self._solvers: dict[int, _Solver] = {}  # by component, the most recently used last
        spread = 1.0 if graph.weights is None else graph.unit / max(graph.weights.min(), 1e-300 * graph.unit)
        self._error = ERROR if spread < UNEVEN else FINEST_ERROR
        self.resolution = RESOLUTION if spread < UNEVEN else FINEST_RESOLUTION

    @cached_property
    def _position(self) -> Rows:
        """Of each row among the members of its component."""
        component = self._graph.components.of
        by_component = np.argsort(component, kind="stable")
        sizes = self._graph.components.sizes
        position = np.empty(len(component), np.int32)
        position[by_component] = np.arange(len(component)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return position

    def members(self, row: int) -> Rows | slice:
        """The rows of the component of `row`."""
        return slice(None) if self._graph.n_components == 1 else self._subgraphs.rows(self._graph.components.of[row])

    def cells(self, classes: Array, row: int) -> tuple[Any, Any]:
        """An index into a table by class and vertex: these classes, on the component of `row`."""
        members = self.members(row)
        return (classes, members) if isinstance(members, slice) else (classes[:, None], members)

    def position(self, row: int) -> int:
        return int(self._position[row])

    def column(self, row: int, upcoming: Iterable[int] = ()) -> Floats:
        """If `row` takes a solve, the first few of `upcoming` that are in its component share it."""
        component = self._graph.components.of
        cache, scale = self._solver(row)
        others = (self.position(other) for other in upcoming if component[other] == component[row])
        column = cache.column(self.position(row), others)
        return column if scale == 1 else scale * column

    def dipole(self, source: int, sink: int) -> Floats:
        """The difference of two columns, solved as one, so that nothing cancels."""
        cache, scale = self._solver(source)
        return scale * dipoles(cache.engine, self._position[[source]], self._position[[sink]])[:, 0]

    def _solver(self, row: int) -> _Solver:
        index = int(self._graph.components.of[row])
        solver = self._solvers.pop(index, None)
        if solver is None:
            graph = self._subgraphs.graph(index)
            cache = GreenCache(graph_engine(graph, self._threads), Accuracy(error=self._error), blocks=4)
            solver = _Solver(cache, self._graph.unit / graph.unit if graph.n_edges else 1.0)
        self._solvers[index] = solver
        if len(self._solvers) > KEPT_COMPONENTS:
            del self._solvers[next(iter(self._solvers))]
        return solver
