"""Learning with local and global consistency (Zhou et al. 2003), also known as label spreading."""

from typing import Any

from spinelearn._utils.arrays import Floats
from spinelearn._utils.checks import number
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.base.traits import Traits
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.laplacian.spreading import spread

LEAST_ALPHA = 1e-30  # stands for 0: beyond rounding, only the fewest hops to a label then count


class Consistency(ScoredLearner):
    """Spread each label over the graph, fading with every hop, and score by the shares that arrive.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    alpha : float, default=0.9
        The share that survives a hop, from 0 to below 1. A larger one lets labels reach further, and lets a vertex's
        surroundings overrule its own label. 0 is the limit in which the nearest labels decide.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Notes
    -----
    The scores are the rows of (I - alpha D^-½ W D^-½)⁻¹ Y, normalised: Zhou, Bousquet, Lal, Weston and Schölkopf
    (2003). Each row is accurate however far away its labels are.

    Examples
    --------
    On one edge, a vertex hears its own label and alpha times the other's.

    >>> import spinelearn as sl
    >>> learner = sl.Consistency(sl.generators.path(2)[0], alpha=0.25)
    >>> learner.learn_many([0, 1], ["a", "b"])
    >>> learner.predict_many([0]).scores.round(6)
    array([[0.8, 0.2]])
    """

    method = "consistency"
    traits = Traits(keeps_labels=False, probabilities=True)
    iterations = 0  # of conjugate gradients in the latest solve
    _tie = 1e-7
    _separable = True

    def __init__(self, graph: Any, alpha: float = 0.9, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs, alpha=number("alpha", alpha, 0, 1, "[)"))

    def _scores(self, problem: Problem) -> Floats:
        alpha = max(self.params["alpha"], LEAST_ALPHA)
        scores, self.iterations = spread(SDDM.of(problem.graph), problem.scatter(problem.one_hot), alpha, self._threads)
        return scores
