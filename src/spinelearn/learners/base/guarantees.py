"""Mistake bounds for a whole graph, as sums over its components."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Rows
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import Graph
from spinelearn.graph.cuts import cut, labelling_codes


class Part:
    """A component, with the labelling's classes on it."""

    def __init__(self, index: int, rows: Array, codes: Rows, adjacency: Callable[[], Any]) -> None:
        self.index, self.rows, self.codes, self._adjacency = index, rows, codes, adjacency
        self.n, self.n_classes = len(rows), len(np.unique(codes))

    @cached_property
    def graph(self) -> Graph:
        return Graph(self._adjacency()[self.rows][:, self.rows])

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


def summed(graph: Graph, labels: Any, bound_on: Callable[[Part], Bound], skip_uniform: bool = True) -> Bound:
    """A component with one class costs one mistake, on its first trial, unless `skip_uniform` is False."""
    codes, component, adjacency = labelling_codes(graph, labels), graph.components.of, cache(lambda: graph.adjacency)
    mixed = np.unique(component[codes != codes[graph.components.roots][component]] if skip_uniform else component)
    parts = zip(mixed.tolist(), graph.components.members(mixed))
    bounds = [bound_on(Part(index, rows, codes[rows], adjacency)) for index, rows in parts]
    theorems = " and ".join(dict.fromkeys(bound.theorem for bound in bounds)) or "one mistake for each component"
    return Bound(sum(bounds) + graph.n_components - len(bounds), theorems, graph.n_vertices)
