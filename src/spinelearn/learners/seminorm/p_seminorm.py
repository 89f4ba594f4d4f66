"""Minimum p-seminorm interpolation as a learner (thesis Figure 5.1)."""

from dataclasses import replace
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import option
from spinelearn.bounds.cover_search import interpolation_mistakes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.bounds.tuning import tuned_p
from spinelearn.graph.core import Graph
from spinelearn.learners.base.components import LabelledComponent, sum_over_components
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.seminorm.p_harmonic import PHarmonicScores
from spinelearn.solvers.flow.paths import diameter_bounds
from spinelearn.solvers.plaplace.interpolation import checked_p, checked_tolerance


def chosen_p(graph: Graph, p: Any) -> float:
    """`p` itself, or for "auto" the tuning of Corollary 5.4.10 from an upper bound on the diameter in hops."""
    if not isinstance(p, str):
        return checked_p(p, "(")
    option("p", p, ["auto"])
    _, upper_bounds = diameter_bounds(graph, 0)
    return tuned_p(float(upper_bounds.max(initial=0)))


class PSeminorm(ScoredLearner):
    """Score each class by its interpolant of least p-seminorm.

    p = 2 is `Harmonic`, and p near 1 approaches `MinCut`. Online, only the unlabelled region around the query is
    refitted, from a warm start, and only if the last fit leaves its label in doubt.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    p : float or "auto", default="auto"
        The exponent, above 1. With "auto", mistakes grow only with the logarithm of the diameter.
    conservative : bool, default=False
        Take in streamed labels only after a mistake. The mistake bound is the same.
    tol : float, default=1e-6
        The relative duality gap of a batch fit.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Attributes
    ----------
    p : float
        The exponent in use.

    Notes
    -----
    The scores of a class are the u of least Σ w abs(u_i - u_j)^p that is 1 at its labels and 0 at the others: thesis
    Figure 5.1. The mistake bound is Corollary 5.4.1, and "auto" is the tuning of Corollary 5.4.10.

    Examples
    --------
    On the octopus, p = 2 errs at its head and at each of its 30 tips.

    >>> import spinelearn as sl
    >>> graph, labels = sl.generators.octopus(30)
    >>> tips = [0, *range(31, 902, 30)]
    >>> [sl.PSeminorm(graph, p).run(tips, labels[tips]).mistakes for p in (2, "auto")]
    [31, 5]
    """

    method = "p-seminorm"
    _tie = 1e-7

    def __init__(
        self,
        graph: Any,
        p: float | str = "auto",
        conservative: bool = False,
        tol: float = 1e-6,
        priors: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.traits = replace(self.traits, depends_on_order=bool(conservative))
        super().__init__(graph, priors, n_jobs, p=p, conservative=bool(conservative), tol=tol)

    def _prepare(self, saved: Saved | None) -> None:
        super()._prepare(saved)
        self.p = chosen_p(self.graph, self.params["p"])
        self._p_harmonic = PHarmonicScores(self.graph, self.p, checked_tolerance(self.params["tol"]), self._threads)
        labels = self._revealed.labels
        self._fitted = labels.copy() if self.params["conservative"] else labels  # the labels that the scores obey

    def _scores(self, problem: Problem) -> Floats:
        return self._p_harmonic.everywhere(self._fitted).take(problem.codes, axis=1)

    def _predict_row(self, row: int) -> int:
        if self._decision.is_local and self._decision.obvious(row) is None:
            return self._decision.winner(row, self._p_harmonic.at(self._fitted, row))
        return super()._predict_row(row)

    def _learn_row(self, row: int, code: int) -> None:
        if self.params["conservative"] and self._predict_row(row) == code:
            self._revealed.record_one(row, code)
        else:
            super()._learn_row(row, code)

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        before = self._revealed.labels[rows]
        if ((before >= 0) & (before != codes)).any():
            self._p_harmonic.reset(self._revealed.n_classes)
        try:
            self._revealed.record_many(rows, codes)
        finally:
            if self.params["conservative"]:
                self._fitted[:] = self._revealed.labels

    def _make_room(self, n_classes: int) -> None:
        self._p_harmonic.reset(n_classes)

    def _mistake_bound(self, labels: Any) -> Bound:
        return sum_over_components(self.graph, labels, self._bound_on)

    def _bound_on(self, part: LabelledComponent) -> Bound:
        if self.p > 2:
            raise NotApplicable("Corollary 5.4.1 needs p at most 2")
        return interpolation_mistakes(part.graph, part.cut, self.p)

    def _own_state(self) -> dict[str, Array]:
        return {"unused": np.flatnonzero(self._fitted != self._revealed.labels).astype(np.int32)}

    def _resume(self, saved: Saved, rows: Rows, codes: Rows, repeats: Array) -> None:
        super()._resume(saved, rows, codes, repeats)
        if self.params["conservative"]:
            self._fitted[saved.array("unused", np.int32, (None,), self.graph.n_vertices)] = -1
