"""Pounce (Table 6.1, row B; Herbster 2008): thesis Figure 5.2 at p = 2."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.bounds.cover_search import interpolation_mistakes
from spinelearn.bounds.result import Bound
from spinelearn.learners.base.guarantees import Part
from spinelearn.learners.mistake_driven.conservative import ConservativeLearner
from spinelearn.solvers.resistance.effective import CANCELLATION, dipoles


class Pounce(ConservativeLearner):
    """Predict the label of the nearest anchor in resistance, corrected by a learnt potential w.

    The anchors are each component's first trial and its mistakes. The score of v is w(v) - w(anchor) + y(anchor),
    with y = ±1 for each class, and a mistake projects w so that the score becomes exact. That costs two linear
    solves. With two classes it makes at most N(ρ) + 4 cut ρ mistakes. A revealed vertex keeps its label.
    """

    method = "pounce"

    def __init__(self, graph: Any, priors: Any = None, n_jobs: int | None = None) -> None:
        self._start(graph, priors, n_jobs)

    def _start(self, graph: Any, priors: Any, n_jobs: int | None, **params: Any) -> None:
        super().__init__(graph, priors, n_jobs, **params)
        n = self.graph.n_vertices
        self._potential = np.zeros((0, n))  # a row for each class
        self._anchor_class = np.full(n, -1, np.int32)
        self._anchors: list[int] = []
        self._nearest = np.full(n, -1, np.int32)
        self._distance = np.zeros(n)  # the resistance to the nearest anchor, less L⁺(v, v)

    @property
    def anchors(self) -> Array:
        """The ids of the anchors, oldest first."""
        return self.graph.ids.take(np.array(self._anchors, np.int32))

    def _bound_on(self, part: Part) -> Bound:
        return interpolation_mistakes(part.graph, part.cut, self.params.get("p", 2))

    def _nearest_anchors(self, rows: Rows) -> Rows:
        """-1 where a component has none. Of equally near ones, the oldest."""
        return self._nearest[rows]

    def _scores(self, rows: Rows) -> Floats:
        anchors, k = self._nearest_anchors(rows), len(self._classes)
        signs = np.where(self._anchor_class[anchors, None] == np.arange(k), 1.0, -1.0)
        return (self._potential[:k, rows] - self._potential[:k, anchors]).T + signs

    def _update(self, row: int, code: int) -> None:
        rows = np.array([row], np.int32)
        anchor = int(self._nearest_anchors(rows)[0])
        if anchor == row or self._anchor_class[row] >= 0:
            self._anchor_class[row] = code
            return
        if anchor >= 0:
            scores = self._scores(rows)[0]
            if scores[code] > np.delete(scores, code).max(initial=-np.inf) + self.tie:
                return
            self._correct(row, anchor, np.where(np.arange(len(self._classes)) == code, 1.0, -1.0) - scores)
        self._add_anchor(row, code)

    def _correct(self, row: int, anchor: int, misses: Floats) -> None:
        """Raise w(row) - w(anchor) by `misses`."""
        column = self._green.column(row, self._likely_columns(anchor))
        step = column - self._green.column(anchor, self._likely_columns(anchor))
        if step[row] - step[anchor] < CANCELLATION * np.abs(column).max():
            step = dipoles(self._green.engine, np.array([row]), np.array([anchor]))[:, 0]
        changed = np.flatnonzero(misses)
        self._potential[changed] += misses[changed, None] * (step / (step[row] - step[anchor]))

    def _add_anchor(self, row: int, code: int) -> None:
        nearer, distance = self._captured_by(row)
        self._anchor_class[row] = code
        self._anchors.append(row)
        self._nearest[nearer], self._distance[nearer] = row, distance

    def _captured_by(self, row: int) -> tuple[Array, Floats]:
        """The vertices to which `row` is nearer than any anchor, and their new entries of `_distance`."""
        column, component = self._green.column(row), self.graph.components.of
        distance = column[row] - 2 * column
        nearer = (self._nearest < 0) | (distance < self._distance - 1e-9 * abs(column[row]))
        nearer &= component == component[row]
        nearer[row] = True
        return np.flatnonzero(nearer), distance[nearer]

    def _likely_columns(self, anchor: int) -> Iterator[int]:
        yield anchor
        for row in self._likely_mistakes():
            yield from (other for other in (row, int(self._nearest[row])) if other >= 0)

    def _make_room(self, n_classes: int) -> None:
        self._potential = np.pad(self._potential[: len(self._classes)], ((0, n_classes - len(self._classes)), (0, 0)))

    def _own_state(self) -> dict[str, Array]:
        anchors = np.array(self._anchors, np.int32)
        return {
            "anchors": anchors,
            "anchor_codes": self._anchor_class[anchors],
            "potential": self._potential[: len(self._classes)].copy(),
            "nearest": self._nearest + 1,
            "distance": self._distance.copy(),
        }

    def _resume(self, rows: Rows, codes: Rows, repeats: Array) -> None:
        super()._resume(rows, codes, repeats)
        n = self.graph.n_vertices
        anchors = self._saved_array("anchors", np.int32, (None,), n)
        self._anchors = anchors.tolist()
        self._anchor_class[anchors] = self._saved_array("anchor_codes", np.int32, anchors.shape, len(self._classes))
        self._potential = self._saved_array("potential", np.float64, self._potential.shape)
        self._nearest = self._saved_array("nearest", np.int32, (n,), n + 1) - 1
        self._distance = self._saved_array("distance", np.float64, (n,))
