"""A graph's connected components as graphs of their own, and mistake bounds as sums over them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Rows
from spinelearn._utils.parallel import cached_property
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import Graph
from spinelearn.graph.cuts import cut, labelling_codes
from spinelearn.solvers.flow.mincut import row_entries

SMALL_SHARE = 1 / 8  # of the vertices, below which a component is worth cutting out


class Subgraphs:
    """Gives any one component, in a time that only its own size sets."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @cached_property
    def _by_component(self) -> Rows:
        return np.argsort(self._graph.components.of, kind="stable").astype(np.int32)

    @cached_property
    def _starts(self) -> Rows:
        return np.append(0, np.cumsum(self._graph.components.sizes))

    def is_small(self, index: int) -> bool:
        size = self._starts[index + 1] - self._starts[index]
        return bool(size < SMALL_SHARE * self._graph.n_vertices)

    def rows(self, index: int) -> Rows:
        """The rows of a component, in ascending order."""
        return self._by_component[self._starts[index] : self._starts[index + 1]]

    def graph(self, index: int) -> Graph:
        """The component, whose vertex i is `rows(index)[i]`."""
        graph = self._graph
        if graph.n_components == 1:
            return graph
        rows = self.rows(index)
        entries, counts = row_entries(graph, rows)
        weights = np.full(len(entries), graph.unit) if graph.weights is None else graph.weights[entries]
        indices = rows.searchsorted(graph.indices[entries])
        indptr = np.append(0, np.cumsum(counts))
        return Graph(sp.csr_array((weights, indices, indptr), shape=(len(rows), len(rows))))


class LabelledComponent:
    """A component, with the true class of each of its vertices."""

    def __init__(self, subgraphs: Subgraphs, index: int, labelling: Rows) -> None:
        self._subgraphs = subgraphs
        self.index = index
        self.rows = subgraphs.rows(index)
        self.codes = labelling[self.rows]
        self.n = len(self.rows)
        self.n_classes = len(np.unique(self.codes))

    @cached_property
    def graph(self) -> Graph:
        return self._subgraphs.graph(self.index)

    @property
    def edges_cut(self) -> float:
        return cut(self.graph, self.codes, weighted=False)

    @property
    def cut(self) -> float:
        """The weight of the cut, for a theorem about two classes."""
        self.require_two_classes()
        return cut(self.graph, self.codes)

    def require_two_classes(self) -> None:
        if self.n_classes > 2:
            raise NotApplicable(f"the theorem is for two classes, and a component has {self.n_classes}")


def sum_over_components(
    graph: Graph, labels: Any, bound_on: Callable[[LabelledComponent], Bound], skip_uniform: bool = True
) -> Bound:
    """A mistake bound for the whole graph. With `skip_uniform`, a component of one class costs just its first trial."""
    labelling = labelling_codes(graph, labels)
    component = graph.components.of
    class_of_root = labelling[graph.components.roots]
    bounded = np.unique(component[labelling != class_of_root[component]] if skip_uniform else component)
    subgraphs = Subgraphs(graph)
    bounds = [bound_on(LabelledComponent(subgraphs, index, labelling)) for index in bounded.tolist()]
    theorems = " and ".join(dict.fromkeys(bound.theorem for bound in bounds)) or "one mistake for each component"
    return Bound(sum(bounds) + graph.n_components - len(bounds), theorems, graph.n_vertices)
