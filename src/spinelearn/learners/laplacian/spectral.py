"""The spectral graph transducer (thesis (1.23); Joachims 2003)."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats, dot, sums_by
from spinelearn._utils.checks import number
from spinelearn.graph.core import Graph
from spinelearn.learners.base.learner import Traits
from spinelearn.learners.base.scored import LAST_ERROR, ScoredLearner, Task
from spinelearn.learners.laplacian.soft_labels import Balanced, default_pull
from spinelearn.solvers.laplacian.engine import ConvergenceError

MOST_VECTORS = 300
TOGETHER = 4  # classes that share their solves; each keeps a basis
SHIFT = 1e-10  # of the largest weight: adds a constant on the sphere, and bounds the inverse however faint an edge is
ROUGHEST = 1e-5  # error of a solve


class SpectralTransducer(ScoredLearner):
    """A relaxed ratio cut: minimise h'Lh + `c` Σ (h - target)² over the labels, for h of mean 0 and mean square 1.

    Each class stands against the rest, with targets sqrt(q / p) and -sqrt(p / q) for p labels of the class and q of
    others. `c` is in the unit of the weights; by default it is ten times a component's mean degree.
    """

    method = "spectral-transducer"
    traits = Traits(scale_invariant=False)
    tie = 1e-7

    def __init__(self, graph: Any, c: float | None = None, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs, c=None if c is None else number("c", c))

    def _field(self, task: Task) -> Floats:
        field, adjacency, c = np.zeros((task.n, task.k)), self.graph.adjacency, self.params["c"]
        contested = np.flatnonzero(task.contested)
        for component, rows in zip(contested, self.graph.components.members(contested)):
            mine = task.home == component
            part, known, columns = (
                Graph(adjacency[rows][:, rows]),
                np.searchsorted(rows, task.rows[mine]),
                task.columns[mine],
            )
            pull = default_pull(part)[0] if c is None else c / part.unit
            inverse = Balanced(part, sums_by(known, np.full(len(known), pull), len(rows)) + SHIFT, self._threads)
            present = np.unique(columns)
            wanted = present[: 1 if len(present) == 2 else None]
            for block in np.array_split(wanted, -(-len(wanted) // TOGETHER)):
                own, b = columns[:, None] == block, np.zeros((len(rows), len(block)))
                ratio = np.sqrt((~own).sum(axis=0) / own.sum(axis=0))
                b[known] = pull * np.where(own, ratio, -1 / ratio)
                field[np.ix_(rows, block)] = _on_sphere(inverse, b)
            if len(present) == 2:
                field[rows, present[1]] = -field[rows, present[0]]
            field[np.ix_(rows, np.setdiff1d(np.arange(task.k), present))] = field[rows].min()
        return field


def _on_sphere(inverse: Balanced, b: Floats) -> Floats:
    """For each column of `b`, the h of mean square 1 that minimises h'Ah - 2 b'h, where `inverse` applies A⁻¹.

    It is (I - λA⁻¹)⁻¹ A⁻¹b for some λ, which Lanczos's method on A⁻¹ reduces to a root in one variable.
    """
    waiting = searches = [_Lanczos(first) for first in inverse.solve(b).T]
    for _ in range(MOST_VECTORS):
        # A vector that adds little to the answer needs only a rough image.
        error = min(LAST_ERROR / max(search.change for search in waiting), ROUGHEST)
        images = inverse.solve(np.column_stack([search.vector for search in waiting]), error)
        waiting = [search for search, image in zip(waiting, images.T) if not search.step(image.copy())]
        if not waiting:
            return np.column_stack([search.answer for search in searches])
    raise ConvergenceError(f"the spectral transducer did not converge in {MOST_VECTORS} Lanczos steps")


class _Lanczos:
    def __init__(self, first: Floats) -> None:
        self._size, self._radius = _norm(first), np.sqrt(len(first))
        self.vector = first / self._size  # whose image the next step takes
        self.change = 1.0  # of the answer in the latest step, relative to its size
        self._basis = np.empty((0, len(first)))
        self._coordinates = np.zeros(0)
        self._diagonal: list[float] = []
        self._beside: list[float] = []

    @property
    def answer(self) -> Floats:
        return self._coordinates @ self._basis[: len(self._coordinates)]

    def step(self, image: Floats) -> bool:
        """Returns whether the answer has settled."""
        j = len(self._diagonal)
        if j == len(self._basis):
            self._basis = np.pad(self._basis, ((0, 8 + j // 2), (0, 0)))
        self._basis[j], basis = self.vector, self._basis[: j + 1]
        self._diagonal.append(dot(self.vector, image))
        values, vectors = np.linalg.eigh(np.diag(self._diagonal) + np.diag(self._beside, -1))
        last, self._coordinates = self._coordinates, vectors @ self._on_radius(values, self._size * vectors[0])
        self.change = min(_norm(self._coordinates - np.append(last, 0)) / self._radius, 1) if j else 1.0
        for against in basis[-2:], basis:  # without BLAS, whose idle threads would compete with the solver's
            image -= np.einsum("j,ji->i", np.einsum("ji,i->j", against, image), against)
        self._beside.append(_norm(image))
        if self._beside[-1] < 1e-9 * values[-1] or self.change < 1e-9:
            return True
        self.vector = image / self._beside[-1]
        return False

    def _on_radius(self, values: Floats, weights: Floats) -> Floats:
        from scipy.optimize import brentq

        shares = np.maximum(values / values[-1], 1e-30)
        weights[-1] = np.copysign(max(abs(weights[-1]), 1e-60), weights[-1])  # else no slack might reach the sphere

        def solution(log_slack: float) -> Floats:
            return weights / (1 - shares + shares * np.exp(log_slack))  # the slack is 1 - λ × the top eigenvalue

        return solution(brentq(lambda x: np.log(_norm(solution(x)) / self._radius), -200, 200, xtol=1e-14))


def _norm(vector: Floats) -> float:
    return float(np.sqrt(dot(vector, vector)))
