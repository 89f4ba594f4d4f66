"""Minimum p-Bregman projection (thesis Figure 5.2)."""

from functools import cached_property
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph.core import as_graph
from spinelearn.learners.mistake_driven.pounce import Pounce
from spinelearn.learners.seminorm.p_seminorm import chosen_p
from spinelearn.solvers.plaplace.projection import Projection
from spinelearn.solvers.resistance.nearest import NearestAnchor


class PProjection(Pounce):
    """`Pounce` in the p-resistance, for 1 < p ≤ 2: each mistake projects w in the Bregman divergence of the squared
    p-seminorm. It has the mistake bound of `PSeminorm`. Off trees, finding the nearest anchor takes p-resistance
    solves, so below p = 2 it suits graphs of a few thousand vertices.
    """

    method = "p-projection"

    def __init__(self, graph: Any, p: float | str = "auto", priors: Any = None, n_jobs: int | None = None) -> None:
        graph = as_graph(graph)
        self.p = chosen_p(graph, p)
        if self.p > 2:
            raise ValueError(f"p must be at most 2 for a projection, not {p}: use PSeminorm")
        self._start(graph, priors, n_jobs, p=self.p)
        self._dual = np.zeros((0, graph.n_vertices))  # the gradient of half the squared seminorm at each class's w
        self.tie = self.tie if self.p == 2 else 1e-5

    @cached_property
    def _search(self) -> NearestAnchor:
        return NearestAnchor(self.graph, self.p, self._threads)

    def _nearest_anchors(self, rows: Rows) -> Rows:
        return super()._nearest_anchors(rows) if self.p == 2 else self._search.nearest(rows, self._anchors)

    def _captured_by(self, row: int) -> tuple[Array, Floats]:
        return super()._captured_by(row) if self.p == 2 else (np.empty(0, np.int32), np.empty(0))

    def _correct(self, row: int, anchor: int, misses: Floats) -> None:
        if self.p == 2:
            return super()._correct(row, anchor, misses)
        members = np.flatnonzero(self.graph.components.of == self.graph.components.of[row]).astype(np.int32)
        projection = Projection(self.graph, members, row, anchor, self.p, self._threads)
        potential, dual = self._potential.copy(), self._dual.copy()
        for code in np.flatnonzero(np.abs(misses) > 1e-12):
            projection.apply(potential[code], dual[code], misses[code])
        self._potential, self._dual = potential, dual
        return None

    def _make_room(self, n_classes: int) -> None:
        super()._make_room(n_classes)
        self._dual = np.pad(self._dual[: len(self._classes)], ((0, n_classes - len(self._classes)), (0, 0)))

    def _own_state(self) -> dict[str, Array]:
        return super()._own_state() | {"dual": self._dual[: len(self._classes)].copy()}

    def _resume(self, rows: Rows, codes: Rows, repeats: Array) -> None:
        super()._resume(rows, codes, repeats)
        self._dual = self._saved_array("dual", np.float64, self._dual.shape)
