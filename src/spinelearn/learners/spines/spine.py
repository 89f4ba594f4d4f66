"""Prediction by the nearest labelled vertex on a spine (thesis 4.4.2)."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Rows
from spinelearn._utils.checks import option
from spinelearn.bounds.mistakes import spine_mistakes, spine_mistakes_any_classes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.learners.base.components import LabelledComponent, sum_over_components
from spinelearn.learners.base.growth import Builds
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.spines._labelled_spine import LabelledSpine
from spinelearn.learners.spines._spine import HopKernel, ResistanceKernel
from spinelearn.learners.spines.compiled import CompiledLearner
from spinelearn.trees.spanning import spanning_forest

LONGEST_STEP = 1e298  # so that the resistances along any spine have a finite sum


class Spine(CompiledLearner):
    """Predict the label of the nearest revealed vertex on a spine.

    A trial costs O(log n).

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    tree : {"strong", "dfs", "random"}, default="strong"
        The spanning tree, as in `linearize`. Only "dfs", the thesis's, depends on how the vertices are numbered.
    distance : {"hops", "resistance"}, default="hops"
        The mistake bound holds for "hops". With "resistance", a step along the spine costs 1 / the least weight on the
        tree path between its ends.
    seed : int, default=0
        Draws the random tree, and breaks the ties in any tree but "dfs".
    n_jobs : int, optional
        The most threads for the set-up; by default, every core. No result depends on it.

    Raises
    ------
    ValueError
        If a parameter is outside its range.

    Notes
    -----
    Thesis section 4.4.2, with the mistake bound (4.18). Distance in resistance gives the weighted tree algorithm of
    Cesa-Bianchi, Gentile, Vitale and Zappella (2010).

    Examples
    --------
    >>> from spinelearn import Spine, generators
    >>> learner = Spine(generators.path(6)[0])
    >>> learner.learn_many([0, 5], ["a", "b"])
    >>> learner.predict_one(2), learner.predict_one(3)
    ('a', 'b')
    """

    method = "spine"

    def __init__(
        self, graph: Any, tree: str = "strong", distance: str = "hops", seed: int = 0, n_jobs: int | None = None
    ) -> None:
        option("distance", distance, ("hops", "resistance"))
        super().__init__(graph, tree=tree, distance=distance, seed=seed, n_jobs=n_jobs)

    def _build_kernel(self, saved: Saved | None) -> HopKernel:
        graph = self.graph
        in_hops = self.params["distance"] == "hops" or graph.weights is None
        if saved is None:
            forest = spanning_forest(graph, self.params["tree"], self.params["seed"], self.params["n_jobs"])
            order = forest.order
            steps = None if in_hops else 1 / np.maximum(forest.bottlenecks(graph) / graph.unit, 1 / LONGEST_STEP)
        else:
            order = saved.array("order", np.int32, (graph.n_vertices,))
            steps = None if in_hops else saved.array("steps", np.float64, (graph.n_vertices,))
        self._spine = LabelledSpine(order, graph.components)
        if steps is None:
            return HopKernel(self._revealed, self._spine)
        return ResistanceKernel(self._revealed, self._spine, steps)

    @property
    def order(self) -> Rows:
        """The spine, as row numbers."""
        return self._spine.order()

    def _mistake_bound(self, labels: Any) -> Bound:
        return sum_over_components(self.graph, labels, self._bound_on)

    def _growing_mistake_bound(self, labels: Any, builds: Builds) -> Bound:
        if self.params["distance"] != "hops":
            raise NotApplicable("(4.18) is false for distance in resistance")
        return self._sum_over_builds(labels, builds, committee=False)

    def _bound_on(self, part: LabelledComponent) -> Bound:
        if isinstance(self._kernel, ResistanceKernel):
            raise NotApplicable("(4.18) is false for distance in resistance")
        return (spine_mistakes if part.n_classes <= 2 else spine_mistakes_any_classes)(part.n, part.edges_cut)

    def _own_state(self) -> dict[str, Array]:
        steps = {"steps": self._kernel.steps()} if isinstance(self._kernel, ResistanceKernel) else {}
        return {"order": self.order, **steps}
