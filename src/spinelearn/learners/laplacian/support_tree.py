"""Harmonic prediction with a binary support tree (thesis 4.5)."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn._utils.parallel import cached_property
from spinelearn.bounds.cover_search import covers, least_over
from spinelearn.bounds.mistakes import support_tree_cover_mistakes, support_tree_mistakes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import Graph
from spinelearn.learners.base.components import LabelledComponent, sum_over_components
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.laplacian.random_walk import RandomWalkLearner
from spinelearn.learners.spines._labelled_spine import LabelledSpine
from spinelearn.trees.spanning import linearize
from spinelearn.trees.support import with_support_tree


class SupportTree(RandomWalkLearner):
    """Predict as `Harmonic` does, on the graph plus a light binary tree over its spine.

    The tree bounds the resistance between any two vertices by about log² n, so mistakes grow only with the logarithm
    of a long graph's size, and clusters still help.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    tree : {"strong", "dfs", "random"}, default="strong"
        The spanning tree whose preorder is the spine, as in `linearize`. The thesis uses "dfs".
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.
    seed : int, default=0
        Breaks the ties of the spanning tree.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Attributes
    ----------
    order : ndarray of shape (n_vertices,)
        The spine, as row numbers.

    Notes
    -----
    Thesis 4.5. The weights of the tree are (4.35), and the mistake bounds (4.36) and (4.37).

    Examples
    --------
    >>> import spinelearn as sl
    >>> learner = sl.SupportTree(sl.generators.path(4)[0], tree="dfs")
    >>> learner.learn_many([0, 3], ["a", "b"])
    >>> learner.order.tolist(), "".join(learner.predict_many().labels)
    ([0, 1, 2, 3], 'aabb')
    """

    method = "support-tree"

    def __init__(
        self, graph: Any, tree: str = "strong", priors: Any = None, seed: int = 0, n_jobs: int | None = None
    ) -> None:
        super().__init__(graph, priors, n_jobs, tree=tree, seed=seed)

    def _prepare(self, saved: Saved | None) -> None:
        super()._prepare(saved)
        if saved is None:
            self.order = linearize(self.graph, self.params["tree"], self.params["seed"], self.params["n_jobs"])
        else:
            self.order = LabelledSpine(saved.array("order", np.int32, (None,)), self.graph.components).order()

    @cached_property
    def _walk_graph(self) -> Graph:
        return with_support_tree(self.graph, self.order)

    def _mistake_bound(self, labels: Any) -> Bound:
        return sum_over_components(self.graph, labels, _bound_on)

    def _own_state(self) -> dict[str, Array]:
        return {"order": self.order.copy()}


def _bound_on(part: LabelledComponent) -> Bound:
    if part.graph.weights is not None:
        raise NotApplicable("(4.36) and (4.37) are for an unweighted graph")
    cut = part.cut
    by_cover = least_over(covers(part.graph), lambda sets, rho: support_tree_cover_mistakes(sets, rho, cut))
    return min(by_cover, support_tree_mistakes(part.n, part.edges_cut))
