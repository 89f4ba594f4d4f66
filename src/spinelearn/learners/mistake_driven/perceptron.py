"""The kernel Perceptron on a graph (Table 6.1, row A; Herbster and Pontil 2007)."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.bounds.mistakes import perceptron_mistakes
from spinelearn.bounds.result import Bound
from spinelearn.learners.base.guarantees import Part
from spinelearn.learners.mistake_driven.conservative import ConservativeLearner
from spinelearn.solvers.flow.paths import diameter_bounds


class Perceptron(ConservativeLearner):
    """The Perceptron with the kernel L⁺ + R, one class against the rest, where R bounds the resistance diameter.

    With two classes it makes at most 8 cut R + 2 mistakes. Each update costs one linear solve. Scores are in units
    of R, and a revealed vertex keeps its label.
    """

    method = "perceptron"

    def __init__(self, graph: Any, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs)
        # A row for each class, and a last for any class yet to come, to which every label so far says "no".
        self._hypothesis = np.zeros((1, self.graph.n_vertices))

    @cached_property
    def _diameters(self) -> Floats:
        """R for each component, in units of the largest weight: no resistance exceeds the shortest path's."""
        return np.maximum(diameter_bounds(self.graph, 1)[1], 1)

    @property
    def diameters(self) -> Floats:
        """R for each component."""
        return self._diameters / self.graph.unit

    def _bound_on(self, part: Part) -> Bound:
        return perceptron_mistakes(part.cut, self.diameters[part.index])

    def _scores(self, rows: Rows) -> Floats:
        return self._hypothesis[: len(self._classes), rows].T

    def _signs(self, codes: Any) -> Floats:
        return np.where(np.arange(len(self._hypothesis))[:, None] == codes, 1.0, -1.0)

    def _likely_mistakes(self) -> Iterator[int]:
        rows, codes = self._coming
        scores = self._hypothesis[:, rows]
        wrong = self._signs(codes) * (scores - np.round(scores)) <= self.tie  # the constant term comes and goes
        yield from rows[:2].tolist() + rows[wrong.any(axis=0)].tolist()

    def _update(self, row: int, code: int) -> None:
        signs = self._signs(code)[:, 0]
        wrong = np.flatnonzero(signs * self._hypothesis[:, row] <= self.tie)
        if len(wrong):
            component = self.graph.components.of
            column = self._green.column(row, self._likely_mistakes()) / self._diameters[component[row]]
            self._hypothesis[wrong] += signs[wrong, None] * np.where(component == component[row], column + 1, 0)

    def _make_room(self, n_classes: int) -> None:
        self._hypothesis = self._hypothesis[np.minimum(np.arange(n_classes + 1), len(self._classes))]

    def _own_state(self) -> dict[str, Array]:
        return {"hypothesis": self._hypothesis[: len(self._classes) + 1].copy()}

    def _resume(self, rows: Rows, codes: Rows, repeats: Array) -> None:
        super()._resume(rows, codes, repeats)
        self._hypothesis = self._saved_array("hypothesis", np.float64, self._hypothesis.shape)
