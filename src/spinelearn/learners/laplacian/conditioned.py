"""Harmonic scores after a few more labels, from one solve or factor: bounds on them, and the scores themselves."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Floats, Rows, dot
from spinelearn.graph.core import Graph
from spinelearn.solvers.laplacian.dirichlet import Dirichlet, reach_of
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.green import GreenCache
from spinelearn.solvers.laplacian.sddm import SDDM

CAPACITY = 768  # labels that one factor takes on
ERROR = 1e-7  # of a solve
ROUGH_ERROR = 1e-4  # of a solve for bounds
LEAST_PIVOT = 1e-6  # as a share of the variance that it is left of


class ScoreBounds:
    """Bounds that hold whichever of the rows `upcoming` get labels, and whatever these are.

    The lead of one class over another at a vertex is that in `lower`, give or take its `slack`. A walk that meets one
    of `labels` before any upcoming row has its class for certain, and the other walks are the slack. To that is added
    the solve's error, which by the maximum principle is at most its largest residual for each step of a walk.
    """

    def __init__(self, graph: Graph, labels: Rows, n_classes: int, upcoming: Rows, threads: int) -> None:
        self._graph = graph
        self._threads = threads
        self._adjacency = graph.adjacency
        self._adjacency.data /= graph.unit
        self._degrees = graph.degrees[:, None] / graph.unit
        fixed = np.union1d(np.flatnonzero(labels >= 0), upcoming).astype(np.int32)
        certain = (labels[fixed, None] == np.arange(n_classes)) & ~np.isin(fixed, upcoming)[:, None]
        problem = Dirichlet(SDDM.of(graph), fixed, reach_of(graph.components.of, fixed), threads)
        free = problem.free
        degrees = self._degrees[free]
        sides = np.hstack([problem.inflow(certain.astype(np.float64)), degrees])
        solution = np.zeros((graph.n_vertices, n_classes + 1))  # the last column is a walk's mean number of steps
        accuracy = Accuracy(error=ROUGH_ERROR, residual=1000 * ROUGH_ERROR / np.sqrt(graph.n_vertices))
        solution[free] = problem.engine.solve(sides, accuracy)

        residuals = np.abs(sides + self._inflow(solution)[free]) / degrees
        most_steps = (1 + np.abs(solution[:, -1])) / max(1 - residuals[:, -1].max(initial=0), 1e-100)
        error = most_steps * residuals[:, :-1].sum(axis=1).max(initial=0)  # of all of a vertex's scores together
        self.lower = np.ascontiguousarray(solution[:, :-1])
        self.slack = np.clip(1 - self.lower.sum(axis=1) + 2 * error, 0, 1)
        self.lower[self.slack == 1] = 0

        sample = free[:: 1 + len(free) // 1000]
        is_open = _lead(self.lower[sample]) <= self.slack[sample]
        self.undecided = (1 + np.count_nonzero(is_open)) / (20 + len(sample))  # about this share of the vertices

    def winner(self, labels: Rows, row: int, tie: float) -> int | None:
        """The class of the unlabelled `row`, by one rough solve; or None for a close call.

        Its column of the Green's function says how much to push at each vertex, and the bounds place the mass left.
        """
        graph = self._graph
        fixed = np.flatnonzero(labels >= 0).astype(np.int32)
        problem = Dirichlet(SDDM.of(graph), fixed, graph.components.of == graph.components.of[row], self._threads)
        source = (problem.free == row)[:, None].astype(np.float64)
        pushed = np.zeros((graph.n_vertices, 1))
        for most_left in 0.1, 1e-3, 1e-5:
            accuracy = Accuracy(residual=most_left / np.sqrt(len(source)))
            pushed[problem.free] = problem.engine.solve(source, accuracy, pushed[problem.free])
            mass = self._inflow(pushed)[:, 0]
            mass[row] += 1
            absorbed = np.bincount(labels[fixed], mass[fixed], self.lower.shape[1])
            mass[fixed] = 0
            scores = absorbed + np.einsum("i,ik->k", mass, self.lower)
            if _lead(scores) > dot(np.abs(mass), self.slack) + tie:
                return int(scores.argmax())
        return None

    def _inflow(self, potentials: Floats) -> Floats:
        """The net current into each vertex."""
        return self._adjacency @ potentials - self._degrees * potentials


def _lead(scores: Floats) -> Floats:
    """Of the top class over the second."""
    ordered = np.sort(scores)
    return ordered[..., -1] - ordered[..., -2]


class Posterior(NamedTuple):
    """What the later labels say of one vertex v."""

    scores: Floats
    loadings: Floats  # C⁻¹ G[T, v], for the Cholesky factor C of G[T, T]
    prior_variance: float  # G[v, v]


class ConditionedField:
    """A Gaussian field that is conditioned label by label.

    With G the Green's function that grounds the first labels and T the later ones, the scores at v are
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
