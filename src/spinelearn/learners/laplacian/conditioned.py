"""Harmonic scores after a few more labels, from one fixed factor: a Gaussian field conditioned label by label."""

from collections.abc import Iterable

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn.solvers.laplacian.dirichlet import Dirichlet, reach_of
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.green import GreenCache
from spinelearn.solvers.laplacian.sddm import SDDM

CAPACITY = 768  # labels that one factor takes on
ERROR = 1e-7  # of a solve


class Conditioned:
    """With G the Green's function that grounds the first labels and T the later ones, the scores at v are
    u(v) + G[v, T] G[T, T]⁻¹ (y(T) - u(T)). The Cholesky factor of G[T, T] grows by a row for each label.
    """

    def __init__(self, network: SDDM, component: Rows, labels: Rows, n_classes: int, threads: int) -> None:
        fixed = np.flatnonzero(labels >= 0).astype(np.int32)
        problem = Dirichlet(network, fixed, reach_of(component, fixed), threads)
        self.labels, self.n_classes, self._rank = labels.copy(), n_classes, problem.rank
        self._green = GreenCache(problem.engine, Accuracy(error=ERROR))
        one_hot = (labels[fixed, None] == np.arange(n_classes)).astype(np.float64)
        self._first = problem.extend(one_hot, Accuracy(error=ERROR))
        self._later = np.empty(CAPACITY, np.int64)
        self._factor = np.empty(CAPACITY * (CAPACITY + 1) // 2)  # packed by rows
        self._whitened = np.empty((CAPACITY, n_classes))
        self._count, self._largest, self._least = 0, 0.0, np.inf

    def catch_up(self, labels: Rows, row: int) -> bool:
        """Take in what `labels` adds, in order to score `row`. False if starting afresh is needed, or cheaper."""
        new = np.flatnonzero(labels != self.labels)
        if self._rank[row] < 0 or (self.labels[new] >= 0).any() or labels[new].max(initial=0) >= self.n_classes:
            return False
        new = new[self._rank[new] >= 0]
        if len(new) > 8 + self.n_classes or self._count + len(new) > CAPACITY:
            return False
        for i, other in enumerate(new.tolist()):
            scores, weights, own = self._project(other, [*new[i + 1 :].tolist(), row])
            pivot, t = own - np.square(weights).sum(), self._count
            if not pivot > 1e-6 * own:
                return False
            self._factor[t * (t + 1) // 2 :][: t + 1] = np.append(weights, np.sqrt(pivot))
            self._whitened[t] = ((np.arange(self.n_classes) == labels[other]) - scores) / np.sqrt(pivot)
            self._later[t], self.labels[other], self._count = self._rank[other], labels[other], t + 1
            self._largest, self._least = max(self._largest, own), min(self._least, pivot)
        return True

    def scores(self, row: int, upcoming: Iterable[int]) -> tuple[Floats, float]:
        """The scores at `row`, and a generous estimate of their error. `upcoming` rows may share its solve."""
        scores, _, own = self._project(row, upcoming)
        return scores, 20 * ERROR * (1 + max(self._largest, own) / self._least)

    def _project(self, row: int, upcoming: Iterable[int]) -> tuple[Floats, Floats, float]:
        from scipy.linalg.blas import dtpsv

        at, t = int(self._rank[row]), self._count
        others = (int(self._rank[other]) for other in upcoming if self._rank[other] >= 0 and self.labels[other] < 0)
        column = self._green.column(at, others)
        weights = dtpsv(t, self._factor, column[self._later[:t]], trans=1) if t else np.empty(0)
        return self._first[at] + np.einsum("t,tk->k", weights, self._whitened[:t]), weights, float(column[at])
