"""Label spreading: the rows of (I - alpha S)⁻¹ Y, normalised, for S = D^-½ W D^-½ (Zhou et al. 2003).

Scores fall by a constant factor with each hop, so far vertices need accuracy relative to their own size.
"""

import math

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Offsets, Rows
from spinelearn.solvers.laplacian import _spreading
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM

SOLVED = Accuracy(error=1e-13)
TRUSTED = 1e-5  # a row at least this large, beside the largest, is accurate enough from a linear solve


def spread(matrix: SDDM, sources: Floats, alpha: float, threads: int) -> tuple[Floats, int]:
    """Rows that sum to 1, or to 0 where no source reaches; and the steps of the linear solve."""
    degrees = matrix.diagonal()
    root = np.sqrt(np.where(degrees > 0, degrees, 1))[:, None]  # D^½
    held = np.zeros(matrix.n, bool)
    steps = 0
    if root.min(initial=1) > 1e-8 * root.max(initial=1):
        # With F = D^½ x, (I - alpha S) F = Y becomes (L + D (1 - alpha) / alpha) x = D^½ Y / alpha.
        engine = Engine(matrix._replace(excess=(1 - alpha) / alpha * root[:, 0] ** 2), threads)
        potentials = engine.solve(root * sources / alpha, SOLVED)
        steps = engine.steps
        sizes = np.einsum("ij->i", potentials)
        held = sizes >= TRUSTED * sizes.max(initial=0)
        sources = np.where(held[:, None], np.maximum(root * potentials, 0), sources)
        if held.all():
            return normalised(sources), steps
    log_weights = np.zeros(len(matrix.indices)) if matrix.weights is None else np.log(matrix.weights)
    log_degrees = 2 * np.log(root[:, 0])
    return push(matrix.indptr, matrix.indices, log_weights, log_degrees, sources, alpha, held), steps


def push(
    indptr: Offsets,
    indices: Rows,
    log_weights: Floats,
    log_degrees: Floats,
    sources: Floats,
    alpha: float,
    held: Array,
    relaxation: float | None = None,
) -> Floats:
    """`spread` without a linear solve, for weights of any range. Rows in `held` are solved already.

    Row v lists who receives from v. The default `relaxation` suits a symmetric matrix; 1 converges on any.
    """
    halves = log_degrees / 2
    log_s = log_weights - np.repeat(halves, np.diff(indptr)) - halves[indices]
    bits = (log_s + math.log(alpha)) / math.log(2)  # alpha S = 2^bits
    exponent = np.floor(np.maximum(bits, -2e9))
    mantissa = np.exp2(np.maximum(bits - exponent, 0))
    if relaxation is None:
        relaxation = 2 / (1 + math.sqrt(1 - alpha**2))  # Young's optimum for the spectral radius alpha
    tolerance = max(1e-11 * (1 - alpha), 1e-15)
    scores = _spreading.spread(
        indptr, indices, mantissa, exponent.astype(np.int32), sources, held.view(np.uint8), relaxation, tolerance
    )
    return normalised(scores)


def normalised(scores: Floats) -> Floats:
    """Clip at 0, and scale each row that is not all 0 to sum to 1. Works in place."""
    np.maximum(scores, 0, out=scores)
    totals = np.einsum("ij->i", scores)
    scores /= np.where(totals > 0, totals, 1)[:, None]
    return scores
