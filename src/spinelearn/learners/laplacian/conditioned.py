"""Harmonic scores after a few more labels, from one fixed factor: a Gaussian field conditioned label by label."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.solvers.laplacian.dirichlet import Dirichlet, reach_of
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.green import GreenCache
from spinelearn.solvers.laplacian.sddm import SDDM

CAPACITY = 768  # labels that one factor takes on
ERROR = 1e-7  # of a solve
LEAST_PIVOT = 1e-6  # as a share of the variance that it is left of


class Posterior(NamedTuple):
    """What the later labels say of one vertex v."""

    scores: Floats
    loadings: Floats  # C⁻¹ G[T, v], for the Cholesky factor C of G[T, T]
    prior_variance: float  # G[v, v]


class ConditionedField:
    """With G the Green's function that grounds the first labels and T the later ones, the scores at v are
    u(v) + G[v, T] G[T, T]⁻¹ (y(T) - u(T)). The Cholesky factor of G[T, T] grows by a row for each label.
    """

    def __init__(self, graph: Graph, labels: Rows, n_classes: int, threads: int) -> None:
        fixed = np.flatnonzero(labels >= 0).astype(np.int32)
        problem = Dirichlet(SDDM.of(graph), fixed, reach_of(graph.components.of, fixed), threads)
        one_hot = (labels[fixed, None] == np.arange(n_classes)).astype(np.float64)
        self._labels = labels.copy()
        self._n_classes = n_classes
        self._position = problem.rank  # of each row among the free ones, or -1
        self._green = GreenCache(problem.engine, Accuracy(error=ERROR))
        self._first_scores = problem.extend(one_hot, Accuracy(error=ERROR))
        self._count = 0
        self._later = np.empty(CAPACITY, np.int64)  # the positions of T
        self._factor = np.empty(CAPACITY * (CAPACITY + 1) // 2)  # packed by rows
        self._innovations = np.empty((CAPACITY, n_classes))  # C⁻¹ (y(T) - u(T))
        self._largest_variance = 0.0
        self._least_pivot = np.inf

    def catch_up(self, labels: Rows, row: int) -> bool:
        """Take in what `labels` adds, in order to score `row`. False if starting afresh is needed, or cheaper."""
        new = np.flatnonzero(labels != self._labels)
        relabelled = (self._labels[new] >= 0).any()
        if self._position[row] < 0 or relabelled or labels[new].max(initial=0) >= self._n_classes:
            return False
        waiting = new[self._position[new] >= 0].tolist()
        if len(waiting) > 8 + self._n_classes or self._count + len(waiting) > CAPACITY:
            return False
        return all(self._condition(v, labels[v], [*waiting[i + 1 :], row]) for i, v in enumerate(waiting))

    def scores(self, row: int, upcoming: Iterable[int]) -> tuple[Floats, float]:
        """The scores at `row`, and a generous estimate of their error. `upcoming` rows may share its solve."""
        posterior = self._posterior(row, upcoming)
        amplification = max(self._largest_variance, posterior.prior_variance) / self._least_pivot
        return posterior.scores, 20 * ERROR * (1 + amplification)

    def _condition(self, row: int, code: int, upcoming: list[int]) -> bool:
        """Add a row to the factor. False if rounding has left too little of its pivot."""
        scores, loadings, prior_variance = self._posterior(row, upcoming)
        pivot = prior_variance - np.square(loadings).sum()
        if not pivot > LEAST_PIVOT * prior_variance:
            return False
        t = self._count
        start = t * (t + 1) // 2
        self._factor[start : start + t + 1] = np.append(loadings, np.sqrt(pivot))
        self._innovations[t] = ((np.arange(self._n_classes) == code) - scores) / np.sqrt(pivot)
        self._later[t] = self._position[row]
        self._labels[row] = code
        self._count = t + 1
        self._largest_variance = max(self._largest_variance, prior_variance)
        self._least_pivot = min(self._least_pivot, pivot)
        return True

    def _posterior(self, row: int, upcoming: Iterable[int]) -> Posterior:
        from scipy.linalg.blas import dtpsv

        at = int(self._position[row])
        t = self._count
        others = (int(self._position[v]) for v in upcoming if self._position[v] >= 0 and self._labels[v] < 0)
        column = self._green.column(at, others)
        loadings = dtpsv(t, self._factor, column[self._later[:t]], trans=1) if t else np.empty(0)
        scores = self._first_scores[at] + np.einsum("t,tk->k", loadings, self._innovations[:t])
        return Posterior(scores, loadings, float(column[at]))
