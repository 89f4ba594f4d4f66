"""Pounce (Table 6.1, row B; Herbster 2008): thesis Figure 5.2 at p = 2."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.bounds.cover_search import interpolation_mistakes
from spinelearn.bounds.result import Bound
from spinelearn.learners.base.components import sum_over_components
from spinelearn.learners.mistake_driven.anchors import Anchors, ResistanceAnchors
from spinelearn.learners.mistake_driven.base import MistakeDrivenLearner


class Pounce(MistakeDrivenLearner):
    """Predict the label of the nearest anchor in resistance, corrected by a learnt potential.

    A mistake costs two linear solves. A revealed vertex keeps its label.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.
    n_jobs : int, default=None
        The number of threads. None means every usable core.
    seed : int, default=0
        Draws the order in which the labels of a batch are taken.

    Notes
    -----
    The anchors are each component's first trial and its mistakes. The score of v is w(v) - w(anchor) + y(anchor), with
    y = ±1 for each class, and a mistake projects w so that the score becomes exact: row B of thesis Table 6.1, and
    Herbster (2008). With two classes it makes at most N(ρ) + 4 cut ρ mistakes.

    Examples
    --------
    >>> import spinelearn as sl
    >>> learner = sl.Pounce(sl.generators.path(4)[0])
    >>> learner.run([0, 3, 1, 2], ["a", "b", "a", "b"]).predictions.tolist()
    [None, 'a', 'a', 'b']
    >>> learner.anchors.tolist()
    [0, 3]
    """

    method = "pounce"
    _hypothesis: Anchors

    def __init__(self, graph: Any, priors: Any = None, n_jobs: int | None = None, seed: int = 0) -> None:
        super().__init__(graph, priors, n_jobs, seed)

    @property
    def anchors(self) -> Array:
        """The ids of the anchors, oldest first."""
        return self.graph.ids.take(np.array(self._hypothesis.rows, np.int32))

    def _new_hypothesis(self) -> Anchors:
        return ResistanceAnchors(self.graph, self._revealed, self._threads)

    def _mistake_bound(self, labels: Any) -> Bound:
        return sum_over_components(self.graph, labels, lambda part: interpolation_mistakes(part.graph, part.cut))
