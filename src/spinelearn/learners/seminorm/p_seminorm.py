"""Minimum p-seminorm interpolation as a learner (thesis Figure 5.1)."""

from dataclasses import replace
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import option
from spinelearn.bounds.cover_search import interpolation_mistakes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.bounds.tuning import tuned_p
from spinelearn.graph.core import Graph, as_graph
from spinelearn.learners.base.guarantees import Part
from spinelearn.learners.base.scored import ScoredLearner, Task
from spinelearn.learners.seminorm.p_fields import PFields
from spinelearn.solvers.flow.paths import diameter_bounds
from spinelearn.solvers.plaplace.interpolation import checked_p, checked_tolerance


def chosen_p(graph: Graph, p: Any) -> float:
    """`p` itself, or for "auto" the tuning of Corollary 5.4.10 from an upper bound on the diameter in hops."""
    if not isinstance(p, str):
        return checked_p(p, "(")
    option("p", p, ["auto"])
    return tuned_p(float(diameter_bounds(graph, 0)[1].max(initial=0)))


class PSeminorm(ScoredLearner):
    """Score each class by the interpolant of least Σ w |u_i - u_j|^p that is 1 at its labels and 0 at the others.

    p = 2 is `Harmonic`, and p near 1 approaches `MinCut`. With `p` = "auto", mistakes grow only with the logarithm of
    the diameter. `tol` is the duality gap of a batch fit. Online, only the piece of the graph around the query is
    refitted, from a warm start, and only if the last fit leaves its label in doubt. A `conservative` learner takes
    in streamed labels only after a mistake, and has the same mistake bound.

    >>> from spinelearn import generators
    >>> graph, labels = generators.octopus(30)
    >>> tips = [0, *range(31, 902, 30)]
    >>> PSeminorm(graph).run(tips, labels[tips]).mistakes, PSeminorm(graph, p=2).run(tips, labels[tips]).mistakes
    (5, 31)
    """

    method = "p-seminorm"
    tie = 1e-7

    def __init__(
        self,
        graph: Any,
        p: float | str = "auto",
        conservative: bool = False,
        tol: float = 1e-6,
        priors: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        graph = as_graph(graph)
        self.p = chosen_p(graph, p)
        super().__init__(graph, priors, n_jobs, p=self.p, conservative=bool(conservative), tol=tol)
        self.traits = replace(self.traits, depends_on_order=bool(conservative))
        self._fields = PFields(graph, self.p, checked_tolerance(tol), self._threads)
        self._fitted = self._revealed.labels.copy() if conservative else self._revealed.labels  # what the fields obey

    def _bound_on(self, part: Part) -> Bound:
        if self.p > 2:
            raise NotApplicable("Corollary 5.4.1 needs p at most 2")
        return interpolation_mistakes(part.graph, part.cut, self.p)

    def _field(self, task: Task) -> Floats:
        return self._fields.everywhere(self._fitted).take(task.codes, axis=1)

    def _predict_row(self, row: int) -> int:
        if self._priors is not None or self._answer is not None or self._obvious(row) is not None:
            return super()._predict_row(row)
        return self._winner(row, self._fields.at(self._fitted, row))

    def _learn_row(self, row: int, code: int) -> None:
        if self.params["conservative"] and self._predict_row(row) == code:
            super()._learn_rows(np.array([row], np.int32), np.array([code], np.int32))
        else:
            super()._learn_row(row, code)

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        before = self._revealed.labels[rows]
        if ((before >= 0) & (before != codes)).any():
            self._fields.reset(len(self._classes))
        try:
            super()._learn_rows(rows, codes)
        finally:
            if self.params["conservative"]:
                self._fitted[:] = self._revealed.labels

    def _make_room(self, n_classes: int) -> None:
        self._fields.reset(n_classes)

    def _own_state(self) -> dict[str, Array]:
        return {"unused": np.flatnonzero(self._fitted != self._revealed.labels).astype(np.int32)}

    def _resume(self, rows: Rows, codes: Rows, repeats: Array) -> None:
        super()._resume(rows, codes, repeats)
        if self.params["conservative"]:
            self._fitted[self._saved_array("unused", np.int32, (None,), self.graph.n_vertices)] = -1
