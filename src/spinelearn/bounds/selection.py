"""From an online learner to one hypothesis with a bound on its test error (thesis 5.6)."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, as_values
from spinelearn._utils.checks import confidence, integer
from spinelearn.bounds.result import Bound, NotApplicable


class Selection(NamedTuple):
    """The hypothesis that `online_to_batch` picks, with its guarantees.

    Attributes
    ----------
    learner : Learner
        A copy of the learner that has seen the first `trials` of the shuffled sample.
    trials : int
        How many labels it has seen.
    mistakes : int
        The mistakes of the whole online game.
    risk : Bound
        Bounds its error rate on all vertices that it has not seen.
    test_error : Bound
        Bounds its error rate on the vertices outside the sample.

    Examples
    --------
    With one class, only the first trial is a mistake:

    >>> import spinelearn as sl
    >>> graph, _ = sl.generators.path(20)
    >>> selection = sl.bounds.online_to_batch(sl.Spine(graph), range(10), ["a"] * 10)
    >>> selection.trials, selection.mistakes, selection.learner.predict_one(19)
    (1, 1, 'a')
    """

    learner: Any
    trials: int
    mistakes: int
    risk: Bound
    test_error: Bound


def online_risk(mistakes: float, m: int, delta: float = 0.05) -> Bound:
    """A bound on the risk of the hypothesis that `online_to_batch` picks.

    Parameters
    ----------
    mistakes : float
        The mistakes of the online game, or a bound on them.
    m : int
        The number of trials.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        ``mistakes / m + 6 sqrt(ln(2 (m + 1) / delta) / m)``.

    References
    ----------
    Thesis, section 5.6, equation (5.55).

    Examples
    --------
    0.01 + 6 sqrt(ln(400,040) / 10,000):

    >>> from spinelearn import bounds
    >>> bounds.online_risk(mistakes=100, m=10_000)
    0.225494 by (5.55)
    """
    m = integer("m", m, 1)
    return Bound(mistakes / m + 6 * math.sqrt(math.log(2 * (m + 1) / confidence(delta)) / m), "(5.55)", 1)


def online_to_batch(learner: Any, vertices: Any, labels: Any, delta: float = 0.05, seed: int = 0) -> Selection:
    """Turn an online learner into one hypothesis with a bound on its test error.

    A copy of the learner plays the sample in random order. Of its hypotheses along the way, the one is kept whose
    penalised error on the later trials is least.

    Parameters
    ----------
    learner : Learner
        A learner without labels. It is not changed.
    vertices : array-like
        The sample. The bounds hold if it was drawn uniformly without replacement.
    labels : array-like
        Their labels.
    delta : float, default=0.05
        The probability with which the bound may fail.
    seed : int, default=0
        Shuffles the sample.

    Returns
    -------
    Selection
        The hypothesis and its bounds. At the default `delta`, they are vacuous for fewer than 344 labels.

    Raises
    ------
    NotApplicable
        If the learner has labels, or the sample is empty, repeats a vertex or holds them all.

    Notes
    -----
    It calls `predict_many` once for each label.

    References
    ----------
    Thesis, Theorem 5.6.1 and equations (5.55) and (5.57).

    Examples
    --------
    >>> import numpy as np
    >>> import spinelearn as sl
    >>> graph, labels = sl.generators.path(10_000)
    >>> sample = np.random.default_rng(0).permutation(10_000)[:1000]
    >>> selection = sl.bounds.online_to_batch(sl.Spine(graph), sample, labels[sample])
    >>> selection.risk == sl.bounds.online_risk(selection.mistakes, 1000), selection.test_error.vacuous
    (True, False)
    """
    rows = learner.graph.ids.rows(vertices)
    labels = as_values(labels, "labels")
    delta = confidence(delta)
    n = learner.graph.n_vertices
    m = len(rows)
    if len(learner.classes) or len(labels) != m or not 0 < len(np.unique(rows)) == m < n:
        raise NotApplicable("the learner must be fresh, and the sample a label each for some but not all vertices")
    order = np.random.default_rng(integer("seed", seed)).permutation(m)
    vertices = learner.graph.ids.take(rows[order])
    labels = labels[order]

    later_errors, mistakes = _errors_on_later_trials(copy.deepcopy(learner), vertices, labels)
    later_trials = m - np.arange(m)
    penalty = np.sqrt(math.log(2 * m * (m + 1) / delta) / (2 * later_trials))
    trials = int(np.argmin(later_errors / later_trials + penalty))

    chosen = copy.deepcopy(learner)
    chosen.run(vertices[:trials], labels[:trials])
    risk = online_risk(mistakes, m, delta)
    test_error = Bound(((n - trials) * risk - later_errors[trials]) / (n - m), "(5.57)", 1)
    return Selection(chosen, trials, mistakes, risk, test_error)


def _errors_on_later_trials(learner: Any, vertices: Array, labels: Array) -> tuple[Array, int]:
    """Play the game. Returns the errors that each hypothesis makes on the trials still to come, and the mistakes."""
    errors = np.empty(len(labels), np.int64)
    mistakes = 0
    wrong = np.ones(len(labels), bool)  # a learner without labels predicts nothing
    for t in range(len(labels)):
        if t:
            wrong = np.ma.filled(learner.predict_many(vertices[t:]).labels != labels[t:], True)
        errors[t] = np.count_nonzero(wrong)
        mistakes += int(wrong[0])
        learner.learn_one(vertices[t], labels[t])
    return errors, mistakes
