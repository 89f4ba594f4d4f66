"""Prediction by the nearest labelled vertex on a spine (thesis 4.4.2)."""

from functools import cache
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import option
from spinelearn.bounds.mistakes import spine_mistakes, spine_mistakes_any_classes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.learners.base.guarantees import Part
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.spines._labelled_spine import LabelledSpine
from spinelearn.learners.spines._spine import HopKernel, ResistanceKernel
from spinelearn.trees.spanning import spanning_forest

LONGEST_STEP = 1e298  # so that the resistances along any spine have a finite sum


class Spine(Learner):
    """Predict the label of the nearest revealed vertex on a spine, in O(log n) a trial.

    `tree` is as in `linearize`. `distance` is "hops", for which the mistake bound holds, or "resistance", where each
    step along the spine costs 1 / the least weight on the tree path between its ends, as in the WTA algorithm.

    >>> from spinelearn import generators
    >>> learner = Spine(generators.path(6)[0])
    >>> learner.learn_many([0, 5], ["a", "b"])
    >>> learner.predict_one(2), learner.predict_one(3)
    ('a', 'b')
    """

    method = "spine"

    def __init__(
        self, graph: Any, tree: str = "strong", distance: str = "hops", seed: int = 0, n_jobs: int | None = None
    ) -> None:
        super().__init__(graph, tree=tree, distance=distance, seed=seed, n_jobs=n_jobs)
        option("distance", distance, ("hops", "resistance"))
        graph, shape = self.graph, (self.graph.n_vertices,)
        forest = cache(lambda: spanning_forest(graph, tree, seed, n_jobs))

        def steps() -> Floats:
            return 1 / np.maximum(forest().bottlenecks(graph) / graph.unit, 1 / LONGEST_STEP)

        self._line = LabelledSpine(self._saved_or("order", np.int32, shape, lambda: forest().order), graph.components)
        if distance == "hops" or graph.weights is None:
            self._kernel = HopKernel(self._revealed, self._line)
        else:
            self._kernel = ResistanceKernel(
                self._revealed, self._line, self._saved_or("steps", np.float64, shape, steps)
            )

    @property
    def order(self) -> Rows:
        """The spine, as row numbers."""
        return self._line.order()

    def _bound_on(self, part: Part) -> Bound:
        if isinstance(self._kernel, ResistanceKernel):
            raise NotApplicable("(4.18) is false for distance in resistance")
        return (spine_mistakes if part.n_classes <= 2 else spine_mistakes_any_classes)(part.n, part.edges_cut)

    def _own_state(self) -> dict[str, Array]:
        steps = {"steps": self._kernel.steps()} if isinstance(self._kernel, ResistanceKernel) else {}
        return {"order": self.order, **steps}
