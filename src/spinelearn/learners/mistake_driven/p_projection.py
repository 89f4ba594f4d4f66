"""Minimum p-Bregman projection (thesis Figure 5.2)."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.bounds.cover_search import interpolation_mistakes
from spinelearn.bounds.result import Bound
from spinelearn.learners.base.components import sum_over_components
from spinelearn.learners.mistake_driven.anchors import Anchors, PResistanceAnchors, ResistanceAnchors
from spinelearn.learners.mistake_driven.base import MistakeDrivenLearner
from spinelearn.learners.seminorm.p_seminorm import chosen_p


class PProjection(MistakeDrivenLearner):
    """Predict as `Pounce` does, with nearness and projection in the p-resistance.

    Off trees, a trial takes a nonlinear solve and a mistake one for each class, so below p = 2 it suits graphs of up to
    about 10,000 vertices.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    p : float or "auto", default="auto"
        The exponent, above 1 and at most 2. "auto" is as in `PSeminorm`.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.
    n_jobs : int, default=None
        The number of threads. None means every usable core.
    seed : int, default=0
        Draws the order in which the labels of a batch are taken.

    Attributes
    ----------
    p : float
        The exponent in use.

    Notes
    -----
    Each mistake projects the potential in the Bregman divergence of the squared p-seminorm: thesis Figure 5.2. The
    mistake bound is that of `PSeminorm`.

    Examples
    --------
    >>> import spinelearn as sl
    >>> learner = sl.PProjection(sl.generators.path(4)[0], p=1.5)
    >>> learner.run([0, 3, 1, 2], ["a", "b", "a", "b"]).predictions.tolist()
    [None, 'a', 'a', 'b']
    """

    method = "p-projection"
    _hypothesis: Anchors

    def __init__(
        self, graph: Any, p: float | str = "auto", priors: Any = None, n_jobs: int | None = None, seed: int = 0
    ) -> None:
        super().__init__(graph, priors, n_jobs, seed, p=p)

    @property
    def anchors(self) -> Array:
        """The ids of the anchors, oldest first."""
        return self.graph.ids.take(np.array(self._hypothesis.rows, np.int32))

    def _new_hypothesis(self) -> Anchors:
        self.p = chosen_p(self.graph, self.params["p"])
        if self.p > 2:
            raise ValueError(f"p must be at most 2 for a projection, not {self.p:g}: use PSeminorm")
        if self.p == 2:
            return ResistanceAnchors(self.graph, self._revealed, self._threads)
        return PResistanceAnchors(self.graph, self._revealed, self.p, self._threads)

    def _mistake_bound(self, labels: Any) -> Bound:
        return sum_over_components(
            self.graph, labels, lambda part: interpolation_mistakes(part.graph, part.cut, self.p)
        )
