"""From an online learner to one hypothesis with a bound on its test error (thesis 5.6)."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import as_values
from spinelearn._utils.checks import confidence, integer
from spinelearn.bounds.result import Bound, NotApplicable


class Selection(NamedTuple):
    """`learner` has seen the first `trials` of the shuffled sample."""

    learner: Any
    trials: int
    mistakes: int  # of the whole online game
    risk: Bound  # on all vertices that the chosen learner has not seen
    test_error: Bound  # on the vertices outside the sample


def online_risk(mistakes: float, m: int, delta: float = 0.05) -> Bound:
    """(5.55): bounds the risk of the hypothesis that `online_to_batch` picks, after `mistakes` in `m` trials."""
    m = integer("m", m, 1)
    return Bound(mistakes / m + 6 * math.sqrt(math.log(2 * (m + 1) / confidence(delta)) / m), "(5.55)", 1)


def online_to_batch(learner: Any, vertices: Any, labels: Any, delta: float = 0.05, seed: int = 0) -> Selection:
    """Play a copy of a fresh `learner` over the sample, and keep the hypothesis of least penalised risk on the trials
    that came after it. The bounds hold with probability 1 - `delta` if `vertices` were drawn uniformly without
    replacement. Takes m calls of `predict_many`, and is vacuous below m = 344 at the default `delta`.
    """
    rows, labels, n = learner.graph.ids.rows(vertices), as_values(labels, "labels"), learner.graph.n_vertices
    m, delta = len(rows), confidence(delta)
    if len(learner.classes) or len(labels) != m or not 0 < len(np.unique(rows)) == m < n:
        raise NotApplicable("the learner must be fresh, and the sample a label each for some but not all vertices")
    order = np.random.default_rng(integer("seed", seed)).permutation(m)
    vertices, labels, player = learner.graph.ids.take(rows[order]), labels[order], copy.deepcopy(learner)
    errors, mistakes = np.empty(m, np.int64), 0
    for t in range(m):
        wrong = np.ma.filled(player.predict_many(vertices[t:]).labels != labels[t:], True) if t else np.ones(m, bool)
        errors[t], mistakes = np.count_nonzero(wrong), mistakes + int(wrong[0])
        player.learn_one(vertices[t], labels[t])
    left = m - np.arange(m)
    trials = int(np.argmin(errors / left + np.sqrt(math.log(2 * m * (m + 1) / delta) / (2 * left))))
    chosen, risk = copy.deepcopy(learner), online_risk(mistakes, m, delta)
    chosen.run(vertices[:trials], labels[:trials])
    return Selection(
        chosen, trials, mistakes, risk, Bound(((n - trials) * risk - errors[trials]) / (n - m), "(5.57)", 1)
    )
