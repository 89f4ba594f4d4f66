"""The spectral graph transducer (thesis (1.23); Joachims 2003)."""

from functools import reduce
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, dot, sums_by
from spinelearn._utils.checks import number
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.core import Graph
from spinelearn.learners.base.components import Subgraphs
from spinelearn.learners.base.problem import Problem, independent_classes, with_mirror_image
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.base.traits import Traits
from spinelearn.learners.laplacian.precision import CHEAP_SIZE, LAST_ERROR
from spinelearn.learners.laplacian.soft_labels import default_pull
from spinelearn.solvers.laplacian.engine import Accuracy, ConvergenceError, Engine
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.resistance.effective import incidence

MOST_VECTORS = 300
TOGETHER = 4  # classes that share their solves; each keeps a basis
STRONG_PULL = 1e6  # times the largest weight, above which the labels' rows drown the others
SHIFT = 1e-10  # of the largest weight: adds a constant on the sphere, and bounds the inverse however faint an edge is
ROUGHEST = 0.1  # error of a solve
DELICATE_ROUGHEST = 1e-5  # with uneven weights or a strong pull
LEAST_CLEARANCE = 1e-14
SETTLED = 1e-9  # a relative change of the answer
ROUGH_GOALS = 1e-3, 1e-7  # the same with rough solves; the first finds a wrong minimum before it is polished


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
    the class and q of others. Where a symmetry of the labelled graph gives several minima, a graph of up to 100,000
    vertices gets the least h that keeps the symmetry, and a larger one may get one of the minima.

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
        energy = _Energy(graph, pull * sums_by(known, np.ones(len(known)), n) + SHIFT, self._threads)
        wanted = independent_classes(np.unique(classes))
        found = []
        for start in range(0, len(wanted), TOGETHER):
            own = classes[:, None] == wanted[start : start + TOGETHER]
            ratio = np.sqrt((~own).sum(axis=0) / own.sum(axis=0))
            b = np.zeros((n, own.shape[1]))
            b[known] = pull * np.where(own, ratio, -1 / ratio)
            with native_call(threads=1):  # idle BLAS threads would compete with the solver's
                found.append(_least_on_sphere(energy, b, self._threads if n > CHEAP_SIZE else 1))
        return with_mirror_image(np.hstack(found), total=0)


class _Energy:
    """The matrix A = L + diag(`excess`), on vectors of mean 0."""

    def __init__(self, graph: Graph, excess: Floats, threads: int) -> None:
        self._engine = Engine(SDDM.of(graph, excess), threads)
        self._engine.factor()
        self._is_delicate = self._engine.uneven or excess.max() > STRONG_PULL
        if self._is_delicate:  # by way of differences, so that a faint edge's current is not lost to rounding
            differences = incidence(graph, 1 / 2)
            self._factors = [differences, differences.T]
        else:
            self._factors = [graph.laplacian() / graph.unit]
        self._excess = excess
        self.is_rough = graph.n_vertices > CHEAP_SIZE and not self._is_delicate
        direction = self._engine.solve(np.ones((graph.n_vertices, 1)), self._accuracy(1))[:, 0]
        self._direction = direction / direction.sum()  # in which the multiplier of the mean acts

    def _accuracy(self, change: float) -> Accuracy:
        if self._is_delicate:
            return Accuracy(error=min(LAST_ERROR / change, DELICATE_ROUGHEST))
        return Accuracy(energy=ROUGHEST if self.is_rough else min(LAST_ERROR / change, ROUGHEST))

    def times(self, h: Floats) -> Floats:
        return reduce(lambda x, factor: factor @ x, self._factors, h) + self._excess * h

    def solve(self, sides: list[Floats], change: float) -> list[Floats]:
        """About A⁻¹ times each, where these will change the answer by the share `change`."""
        solutions = self._engine.solve(np.column_stack([b - b.mean() for b in sides]), self._accuracy(change))
        return [x - x.sum() * self._direction for x in solutions.T.copy()]


class _Search:
    """The minimum on the sphere within the span of a growing basis V, whose vectors are rows.

    `residual` is what to solve for next, or None at the end. Rough solves can settle on a minimum that is only local,
    whose λ lies above A's least eigenvalue. So at each goal, the search refines that eigenvalue until it is clear of λ.
    """

    def __init__(self, energy: _Energy, b: Floats) -> None:
        self.h = np.zeros(len(b))
        self.residual: Floats | None = b
        self.change = 1.0  # of `h` in the latest step, relative to its size
        self._energy = energy
        self._b = b
        self._basis = np.empty((0, len(b)))
        self._axes = np.empty((0, 0))  # triangular: combinations of V that are orthonormal under A
        self._overlaps = np.empty((0, 0))  # V V'
        self._pulls = np.empty(0)  # V b
        self._goals = list(ROUGH_GOALS) if energy.is_rough else [SETTLED]  # for `change`
        self._is_checking = False  # whether `residual` is that of the lowest eigenvector
        self._multiplier = 0.0  # λ
        self._lowest = np.empty(0)  # that eigenvector's coordinates
        self._clearance = 0.0  # the energy of its correction, below which its eigenvalue is clear of λ

    def step(self, correction: Floats) -> None:
        """Take in A⁻¹ `residual`."""
        radius = np.sqrt(len(correction))
        image = self._energy.times(correction)
        within = self._axes.T @ (self._basis[: len(self._axes)] @ image)
        size = dot(correction, image)
        is_small = size < self._clearance if self._is_checking else _norm(correction) < self._goals[0] / 10 * radius
        is_rounding = dot(within, within) >= size / 2  # an exact correction is orthogonal to the basis under A
        if not len(within) or not (is_small or is_rounding):
            self._widen(correction, within, size)
            self._move()
        elif self._is_checking:  # the eigenvalue is clear, so on to the next goal
            self.change = self._goals.pop(0)
        else:
            self.change = 0

        self._is_checking = bool(self._goals) and self.change < self._goals[0]
        if not self._goals or (self._is_checking and not self._energy.is_rough):
            self.residual = None
        elif self._is_checking:
            lowest = self._lowest @ self._basis[: len(self._axes)]
            self.residual = lowest / dot(lowest, lowest) - self._energy.times(lowest)
        else:
            self.residual = self._b - self._energy.times(self.h) + self._multiplier * self.h

    def _widen(self, vector: Floats, within: Floats, size: float) -> None:
        """`vector` has the energy `size`, and the coordinates `within` on the axes so far."""
        j = len(within)
        if j == len(self._basis):
            larger = np.empty((max(8, 2 * j), len(vector)))
            larger[:j] = self._basis
            self._basis = larger
        self._basis[j] = vector
        axis = np.append(-self._axes @ within, 1) / np.sqrt(size - dot(within, within))
        self._axes = _bordered(self._axes, axis, np.zeros(j))
        overlaps = self._basis[: j + 1] @ vector
        self._overlaps = _bordered(self._overlaps, overlaps, overlaps[:-1])
        self._pulls = np.append(self._pulls, dot(vector, self._b))

    def _move(self) -> None:
        """To the minimum within the basis."""
        n = len(self.h)
        squares, rotation = np.linalg.eigh(self._axes.T @ self._overlaps @ self._axes)  # as the eigenvalues of A⁻¹
        eigenvectors = self._axes @ rotation
        coordinates, self._multiplier = _secular_solution(squares, self._pulls @ eigenvectors, n)
        h = (eigenvectors @ coordinates) @ self._basis[: len(squares)]
        self.change = _norm(h - self.h) / np.sqrt(n)
        self.h = h

        # An eigenvalue is off by about the energy of its vector's correction, over the gap to the next.
        self._lowest = eigenvectors[:, -1]
        slack = 1 - self._multiplier * squares[-1]
        gap = 1 - squares[:-1].max(initial=0) / squares[-1]
        self._clearance = max(min(slack, 1) * gap / 100, LEAST_CLEARANCE)


def _least_on_sphere(energy: _Energy, b: Floats, threads: int) -> Floats:
    """For each column of `b`, the h of mean 0 and mean square 1 that minimises h'Ah - 2 b'h.

    It solves (A - λI) h = b for some λ. Davidson's method takes the minimum within a subspace, and widens that by A⁻¹
    times the residual. These are the steps of Lanczos's method on A⁻¹, but rough solves do for them.
    """
    searches = [_Search(energy, side) for side in b.T.copy()]
    for _ in range(MOST_VECTORS):
        waiting = {search: search.residual for search in searches if search.residual is not None}
        if not waiting:
            return np.column_stack([search.h for search in searches])
        corrections = energy.solve(list(waiting.values()), max(search.change for search in waiting))
        parallel_map(lambda pair: pair[0].step(pair[1]), list(zip(waiting, corrections)), threads)
    raise ConvergenceError(f"the spectral transducer did not converge in {MOST_VECTORS} steps")


def _secular_solution(squares: Floats, pulls: Floats, n: int) -> tuple[Floats, float]:
    """The y = `pulls` / (1 - λ `squares`) for which Σ `squares` y² is n, and that λ."""
    from scipy.optimize import brentq

    shares = np.maximum(squares / squares[-1], 1e-30)
    pulls[-1] = np.copysign(max(abs(pulls[-1]), 1e-60), pulls[-1])  # else no slack might reach the sphere

    def solution(log_slack: float) -> Floats:
        return pulls / (1 - shares + shares * np.exp(log_slack))  # the slack is 1 - λ × the last of `squares`

    log_slack = brentq(lambda x: np.log(squares[-1] * dot(shares, solution(x) ** 2) / n), -200, 200, xtol=1e-14)
    return solution(log_slack), -np.expm1(log_slack) / squares[-1]


def _bordered(matrix: Floats, column: Floats, row: Floats) -> Floats:
    """`matrix` with one more row, and then one more column."""
    return np.column_stack([np.vstack([matrix, row]), column])


def _norm(vector: Floats) -> float:
    return float(np.sqrt(dot(vector, vector)))
