"""The spectral graph transducer (thesis (1.23); Joachims 2003)."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, dot, sums_by
from spinelearn._utils.checks import number
from spinelearn.graph.core import Graph
from spinelearn.learners.base.components import Subgraphs
from spinelearn.learners.base.problem import Problem, independent_classes, with_mirror_image
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.base.traits import Traits
from spinelearn.learners.laplacian.precision import LAST_ERROR
from spinelearn.learners.laplacian.soft_labels import ZeroMeanSolver, default_pull
from spinelearn.solvers.laplacian.engine import ConvergenceError

MOST_VECTORS = 300
TOGETHER = 4  # classes that share their solves; each keeps a basis
SHIFT = 1e-10  # of the largest weight: adds a constant on the sphere, and bounds the inverse however faint an edge is
ROUGHEST = 1e-5  # error of a solve
SETTLED = 1e-9  # a relative change of the answer


class SpectralTransducer(ScoredLearner):
    """Score by a relaxed ratio cut that the labels pull on.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    c : float, default=None
        The pull of a label, in the unit of the weights. None means ten times a component's mean degree.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Notes
    -----
    Minimises h'Lh + c Σ (h - target)², summed over the labels, for h of mean 0 and mean square 1: thesis (1.23), and
    Joachims (2003). Each class stands against the rest, with the targets sqrt(q / p) and -sqrt(p / q) for p labels of
    the class and q of others.

    Examples
    --------
    On one edge, only (1, -1) and (-1, 1) have mean 0 and mean square 1.

    >>> import spinelearn as sl
    >>> learner = sl.SpectralTransducer(sl.generators.path(2)[0])
    >>> learner.learn_many([0, 1], ["a", "b"])
    >>> learner.predict_many().scores[:, 0].round(6)
    array([ 1., -1.])
    """

    method = "spectral-transducer"
    traits = Traits(scale_invariant=False)
    _tie = 1e-7
    _separable = True

    def __init__(self, graph: Any, c: float | None = None, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs, c=None if c is None else number("c", c))

    def _scores(self, problem: Problem) -> Floats:
        scores = np.zeros((problem.n, problem.k))
        subgraphs = Subgraphs(problem.graph)
        column_at = np.full(problem.n, -1)
        column_at[problem.rows] = problem.columns
        for component in np.flatnonzero(problem.contested).tolist():
            rows = subgraphs.rows(component)
            known = np.flatnonzero(column_at[rows] >= 0)
            columns = column_at[rows[known]]
            found = self._on_component(subgraphs.graph(component), known, columns)
            scores[rows] = min(found.min(), 0)  # for the classes that the component lacks
            scores[np.ix_(rows, np.unique(columns))] = found
        return scores

    def _on_component(self, graph: Graph, known: Array, classes: Array) -> Floats:
        """Scores on a connected graph, with a column for each distinct one of the `classes` of the rows `known`."""
        n = graph.n_vertices
        pull = default_pull(graph)[0] if self.params["c"] is None else self.params["c"] / graph.unit
        solver = ZeroMeanSolver(graph, pull * sums_by(known, np.ones(len(known)), n) + SHIFT, self._threads)
        wanted = independent_classes(np.unique(classes))
        found = []
        for start in range(0, len(wanted), TOGETHER):
            own = classes[:, None] == wanted[start : start + TOGETHER]
            ratio = np.sqrt((~own).sum(axis=0) / own.sum(axis=0))
            b = np.zeros((n, own.shape[1]))
            b[known] = pull * np.where(own, ratio, -1 / ratio)
            found.append(_least_on_sphere(solver, b))
        return with_mirror_image(np.hstack(found), total=0)


def _least_on_sphere(solver: ZeroMeanSolver, b: Floats) -> Floats:
    """For each column of `b`, the h of mean square 1 that minimises h'Ah - 2 b'h, where `solver` applies A⁻¹.

    It is (I - λA⁻¹)⁻¹ A⁻¹b for some λ, which Lanczos's method on A⁻¹ reduces to a root in one variable.
    """
    searches = [_Lanczos(first) for first in solver.solve(b).T]
    waiting = searches
    for _ in range(MOST_VECTORS):
        # A vector that adds little to the answer needs only a rough image.
        error = min(LAST_ERROR / max(search.change for search in waiting), ROUGHEST)
        images = solver.solve(np.column_stack([search.vector for search in waiting]), error)
        waiting = [search for search, image in zip(waiting, images.T) if not search.step(image.copy())]
        if not waiting:
            return np.column_stack([search.answer for search in searches])
    raise ConvergenceError(f"the spectral transducer did not converge in {MOST_VECTORS} Lanczos steps")


class _Lanczos:
    """The minimum on the sphere within a growing Krylov space of A⁻¹, which starts from `first` = A⁻¹b."""

    def __init__(self, first: Floats) -> None:
        self._first_norm = _norm(first)
        self._radius = np.sqrt(len(first))
        self.vector = first / self._first_norm  # whose image the next step takes
        self.change = 1.0  # of the answer in the latest step, relative to its size
        self._basis = np.empty((0, len(first)))
        self._coordinates = np.zeros(0)
        self._diagonal: list[float] = []
        self._subdiagonal: list[float] = []

    @property
    def answer(self) -> Floats:
        return self._coordinates @ self._basis[: len(self._coordinates)]

    def step(self, image: Floats) -> bool:
        """Take in A⁻¹ `vector`. Returns whether the answer has settled."""
        j = len(self._diagonal)
        if j == len(self._basis):
            self._basis = np.pad(self._basis, ((0, 8 + j // 2), (0, 0)))
        self._basis[j] = self.vector
        self._diagonal.append(dot(self.vector, image))

        values, vectors = np.linalg.eigh(np.diag(self._diagonal) + np.diag(self._subdiagonal, -1))
        before = np.append(self._coordinates, 0)
        self._coordinates = vectors @ self._on_sphere(values, self._first_norm * vectors[0])
        self.change = min(_norm(self._coordinates - before) / self._radius, 1) if j else 1.0

        basis = self._basis[: j + 1]
        for against in basis[-2:], basis:  # without BLAS, whose idle threads would compete with the solver's
            image -= np.einsum("j,ji->i", np.einsum("ji,i->j", against, image), against)
        self._subdiagonal.append(_norm(image))
        if self._subdiagonal[-1] < SETTLED * values[-1] or self.change < SETTLED:
            return True
        self.vector = image / self._subdiagonal[-1]
        return False

    def _on_sphere(self, values: Floats, weights: Floats) -> Floats:
        """`weights` / (1 - λ `values`), for the λ at which that reaches the sphere: the secular equation."""
        from scipy.optimize import brentq

        shares = np.maximum(values / values[-1], 1e-30)
        weights[-1] = np.copysign(max(abs(weights[-1]), 1e-60), weights[-1])  # else no slack might reach the sphere

        def solution(log_slack: float) -> Floats:
            return weights / (1 - shares + shares * np.exp(log_slack))  # the slack is 1 - λ × the top eigenvalue

        return solution(brentq(lambda x: np.log(_norm(solution(x)) / self._radius), -200, 200, xtol=1e-14))


def _norm(vector: Floats) -> float:
    return float(np.sqrt(dot(vector, vector)))
