"""networkx's label spreading, converged: (D - alpha W) x = D^½ Y, where W has the loops too.

Scores fall by a constant factor with each hop, so each row must be accurate beside its own size. That need only decide
a label, and as in networkx a score that float64 cannot hold counts as 0. Both save time over the learner's way.
"""

import numpy as np
from scipy.linalg import solveh_banded

from spinelearn._utils.arrays import Floats, Rows, sums_by
from spinelearn._utils.parallel import thread_count
from spinelearn.graph import _csr
from spinelearn.graph.core import Graph
from spinelearn.graph.products import neighbour_sums
from spinelearn.learners.base._revealed import least_margin
from spinelearn.networkx_backend.protocol import Edges
from spinelearn.solvers.laplacian.dirichlet import reach_of
from spinelearn.solvers.laplacian.engine import Accuracy, ConvergenceError, Engine
from spinelearn.solvers.laplacian.multiscale import is_multiscale
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.laplacian.spreading import normalised, push

WIDEST_BAND = 60  # up to which a banded factor is quicker than iterating, for two classes
SOLVED = Accuracy(error=1e-8)
SAFETY = 20  # the most by which the solver's estimate of its error is too low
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
    scores = _by_banded_factor(matrix, sources)
    return normalised(_by_solves(graph, matrix, sources, rows) if scores is None else scores)


def _by_banded_factor(matrix: SDDM, sources: Floats) -> Floats | None:
    """For a long, narrow graph, or else None. Only the pivots take a subtraction, so small scores keep their digits."""
    order = _csr.breadth_first(matrix.indptr, matrix.indices)[2]
    rank = matrix.ranks(order)
    columns = np.repeat(rank, np.diff(matrix.indptr))
    offsets = rank.take(matrix.indices) - columns  # below the diagonal
    width = int(offsets.max(initial=0))
    if width * (width + 10 * sources.shape[1]) > WIDEST_BAND * (WIDEST_BAND + 20):
        return None
    band = np.zeros((matrix.n, width + 1))
    below = np.flatnonzero(offsets > 0)
    band[columns[below], offsets[below]] = -1 if matrix.weights is None else -matrix.weights[below]
    band[rank, 0] = matrix.diagonal()
    solution = solveh_banded(band.T, HEADROOM * sources[order], overwrite_ab=True, lower=True, check_finite=False)
    solution[solution < LEAST_SCORE] = 0
    return np.ascontiguousarray(solution[rank])


def _by_solves(graph: Graph, matrix: SDDM, sources: Floats, rows: Rows) -> Floats:
    """One solve settles the rows near a label, which often are all. Each further one is for the rest's residual."""
    engine = Engine(matrix, thread_count(None))
    if len(matrix.indices) < 3 * matrix.n:  # on what is nearly a tree, a factor is cheap, and Jacobi slow
        engine.factor()
    scores = engine.solve(sources, SOLVED)
    is_reached = reach_of(graph.components.of, rows)
    scores[~is_reached] = 0  # which holds only rounding
    is_clear = least_margin(scores) > SAFETY * SOLVED.error and not engine.uneven
    if is_clear and np.einsum("ij->i", scores)[is_reached].all():  # the margin passes over rows of 0
        return scores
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
