"""networkx's label spreading, converged: (D - alpha W) x = D^½ Y, where W has the loops too.

Scores fall by a constant factor with each hop, so each row must be accurate beside its own size. That need only decide
a label, and as in networkx a score that float64 cannot hold counts as 0. Both save time over the learner's way.
"""

import numpy as np
from scipy.linalg import solveh_banded

from spinelearn._utils.arrays import Array, Floats, Rows, sums_by
from spinelearn._utils.parallel import thread_count
from spinelearn.graph import _csr
from spinelearn.graph.core import Graph
from spinelearn.graph.products import neighbour_sums
from spinelearn.learners.base._revealed import least_margin
from spinelearn.networkx_backend.protocol import Edges
from spinelearn.solvers.laplacian.dirichlet import reach_of
from spinelearn.solvers.laplacian.engine import Accuracy, ConvergenceError, Engine
from spinelearn.solvers.laplacian.multiscale import is_multiscale
from spinelearn.solvers.laplacian.sddm import LEAST_SHARED, SDDM
from spinelearn.solvers.laplacian.spreading import normalised, push

WIDEST_BAND = 60  # up to which a banded factor is quicker than iterating, for two classes
LONG = 0.1  # a band narrower than this share of the vertices shows a graph on which walks mix slowly
FIRST_ERROR = 1e-7
LAST_ERROR = 1e-13
SOLVED = Accuracy(error=1e-8)
RESIDUAL = 1e-5  # that a row may keep, as a share of what it loses to ground
LEAST_SCORE = 1e-300
HEADROOM = 1e250  # by which sources are multiplied, so that scores go further before they underflow
MOST_SOLVES = 100  # each gains eight or more of float64's 300 decades


def spreading_scores(edges: Edges, rows: Rows, one_hot: Floats, alpha: float) -> Floats:
    """Rows that sum to 1, or to 0 where none of the labelled `rows` reaches."""
    graph = edges.graph()
    sources = np.zeros((graph.n_vertices, one_hot.shape[1]))
    is_loop = edges.source == edges.target
    loops = sums_by(edges.source[is_loop], edges.values[is_loop], graph.n_vertices)
    degrees = np.where(graph.degrees > 0, graph.degrees, graph.unit) + loops
    if is_multiscale(graph):
        reduced = degrees - alpha * loops  # moving the loops from W into D leaves a system without them
        sources[rows] = one_hot * np.sqrt(degrees / reduced)[rows, None]
        held = np.zeros(graph.n_vertices, bool)
        return push(graph.indptr, graph.indices, np.log(graph.adjacency.data), np.log(reduced), sources, alpha, held)
    degrees = degrees / graph.unit
    matrix = SDDM.of(graph, excess=(1 - alpha) / alpha * degrees)  # (D - alpha W) / alpha
    sources[rows] = one_hot * np.sqrt(degrees[rows, None])
    component, _, order = _csr.breadth_first(matrix.indptr, matrix.indices)
    band = _Band(matrix, order)
    if band.width * (band.width + 10 * sources.shape[1]) <= WIDEST_BAND * (WIDEST_BAND + 20):
        return normalised(band.solve(sources))
    engine = Engine(matrix, thread_count(None) if len(matrix.indices) * sources.shape[1] >= LEAST_SHARED else 1)
    is_long = band.width < LONG * matrix.n
    if len(matrix.indices) < (6 if is_long else 2.5) * matrix.n:  # a factor is cheap there, and Jacobi slow
        engine.factor()
    scores, is_clear = _until_clear(engine, sources, reach_of(component, rows))
    return normalised(scores if is_clear else _row_by_row(graph, matrix, engine, sources, scores))


class _Band:
    """A matrix in breadth-first `order`, where its entries lie at most `width` below the diagonal."""

    def __init__(self, matrix: SDDM, order: Rows) -> None:
        self._matrix = matrix
        self._order = order
        self._rank = matrix.ranks(order)
        self._columns = np.repeat(self._rank, np.diff(matrix.indptr))
        self._offsets = self._rank.take(matrix.indices) - self._columns
        self.width = int(self._offsets.max(initial=0))

    def solve(self, sources: Floats) -> Floats:
        """By a banded factor. Only the pivots take a subtraction, so small scores keep their digits."""
        matrix = self._matrix
        band = np.zeros((matrix.n, self.width + 1))
        below = np.flatnonzero(self._offsets > 0)
        band[self._columns[below], self._offsets[below]] = -1 if matrix.weights is None else -matrix.weights[below]
        band[self._rank, 0] = matrix.diagonal()
        sides = HEADROOM * sources[self._order]
        solution = solveh_banded(band.T, sides, overwrite_ab=True, lower=True, check_finite=False)
        solution[solution < LEAST_SCORE] = 0
        return np.ascontiguousarray(solution[self._rank])


def _until_clear(engine: Engine, sources: Floats, is_reached: Array) -> tuple[Floats, bool]:
    """Solve on until the error is below every row's winning margin. Also says whether one solve can show that."""
    scores = None
    error = FIRST_ERROR
    while True:
        scores = engine.solve(sources, Accuracy(error=error), scores)
        scores[~is_reached] = 0  # further solves would chase the rounding there down to the least float
        if engine.uneven or not np.einsum("ij->i", scores)[is_reached].all():  # the margin passes over rows of 0
            return scores, False
        margin = least_margin(scores) / (2 if engine.factored else 20)  # by which an estimated error may be too low
        if margin > error or margin < LAST_ERROR:
            return scores, margin > error
        error = margin / 4


def _row_by_row(graph: Graph, matrix: SDDM, engine: Engine, sources: Floats, scores: Floats) -> Floats:
    """`scores` are right near the labels. Each further solve is for the residual of the rows that are still rough."""
    diagonal = matrix.diagonal()
    allowed = RESIDUAL * matrix.excess + 1e-14 * diagonal  # the second term is rounding
    weights = np.ones(len(matrix.indices)) if matrix.weights is None else matrix.weights
    for _ in range(MOST_SOLVES):
        residual = neighbour_sums(graph, weights, scores, engine.threads)
        residual += sources
        residual -= diagonal[:, None] * scores
        is_rough = _sizes(residual) > allowed * _sizes(scores) + LEAST_SCORE
        if not is_rough.any():
            return scores
        engine.factor()
        scores += engine.solve(residual * is_rough[:, None], SOLVED)
    raise ConvergenceError


def _sizes(rows: Floats) -> Floats:
    return np.einsum("ij->i", np.abs(rows))
