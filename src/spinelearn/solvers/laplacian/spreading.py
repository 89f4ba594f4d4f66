"""Label spreading: the rows of (I - alpha S)⁻¹ Y, normalised, for S = D^-½ W D^-½ (Zhou et al. 2003).

Scores fall by a constant factor with each hop, so far vertices need accuracy relative to their own size.
"""

import math

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.solvers.laplacian import _spreading
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM

SOLVED = Accuracy(error=1e-13)
TRUSTED = 1e-5  # a row at least this large, beside the largest, is accurate enough from a linear solve


def spread(network: SDDM, sources: Floats, alpha: float, threads: int) -> tuple[Floats, int]:
    """Rows that sum to 1, or to 0 where no source reaches; and the steps of the linear solve."""
    degrees = network.diagonal()
    root = np.sqrt(np.where(degrees > 0, degrees, 1))[:, None]
    held, steps = np.zeros(network.n, bool), 0
    if root.min(initial=1) > 1e-8 * root.max(initial=1):
        engine = Engine(network._replace(excess=(1 - alpha) / alpha * root[:, 0] ** 2), threads)
        potentials, steps = engine.solve(root * sources / alpha, SOLVED), engine.steps
        sizes = np.einsum("ij->i", potentials)
        held = sizes >= TRUSTED * sizes.max(initial=0)
        sources = np.where(held[:, None], np.maximum(root * potentials, 0), sources)
        if held.all():
            return normalised(sources), steps
    logs = np.zeros(len(network.indices)) if network.weights is None else np.log(network.weights)
    return push(network.indptr, network.indices, logs, 2 * np.log(root[:, 0]), sources, alpha, held), steps


def push(
    indptr: Rows, indices: Rows, log_weights: Floats, log_degrees: Floats, sources: Floats, alpha: float, held: Array
) -> Floats:
    """`spread` without a linear solve, for weights of any range. Rows in `held` are solved already."""
    halves = log_degrees / 2
    bits = (log_weights - np.repeat(halves, np.diff(indptr)) - halves[indices] + math.log(alpha)) / math.log(2)
    exponent = np.floor(np.maximum(bits, -2e9))
    relaxation = 2 / (1 + math.sqrt(1 - alpha**2))
    coupling = np.exp2(np.maximum(bits - exponent, 0)), exponent.astype(np.int32)
    tolerance = max(1e-11 * (1 - alpha), 1e-15)
    return normalised(
        _spreading.spread(indptr, indices, *coupling, sources, held.view(np.uint8), relaxation, tolerance)
    )


def normalised(scores: Floats) -> Floats:
    """Clip at 0, and scale each row that is not all 0 to sum to 1. Works in place."""
    np.maximum(scores, 0, out=scores)
    totals = np.einsum("ij->i", scores)
    scores /= np.where(totals > 0, totals, 1)[:, None]
    return scores
