"""Solve for scores only as accurately as their use needs."""

from collections.abc import Callable
from enum import Enum

import numpy as np

from spinelearn._utils.arrays import Floats
from spinelearn.learners.base._revealed import least_margin
from spinelearn.solvers.laplacian.engine import Accuracy, Engine

FIRST_ERROR = 1e-6
LAST_ERROR = 1e-12
CHEAP_SIZE = 100_000  # scores, up to which a solve goes to the last error at once


class Effort(Enum):
    """How far a solve goes."""

    ROUGH = "the first error"
    PLAIN = "the same, but the last where that is cheap, so that ties stay ties"
    DECISIVE = "on until the error is below every row's winning margin"


def solve_scores(
    engine: Engine, b: Floats, finish: Callable[[Floats], Floats], effort: Effort, unbounded: bool = False
) -> Floats:
    """`finish(x)` for the solution x. In one that is `unbounded`, a few huge entries must not excuse the others."""
    start_rough = (b.size > CHEAP_SIZE or effort is Effort.ROUGH) and not engine.uneven
    error = FIRST_ERROR if start_rough else LAST_ERROR
    x = None
    while True:
        x = engine.solve(b, Accuracy(error=error, entrywise=unbounded), x)
        scores = finish(x)
        margin = least_margin(scores) if effort is Effort.DECISIVE else np.inf
        if error <= max(LAST_ERROR, margin / 2):
            return scores
        error = max(LAST_ERROR, margin / 8)
