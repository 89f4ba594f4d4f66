"""Shazoo on a spanning tree. With unit weights it is row F of thesis Table 6.1."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Rows
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.spines._shazoo import ShazooKernel
from spinelearn.learners.spines.compiled import CompiledLearner
from spinelearn.trees.spanning import Forest, spanning_forest


class Shazoo(CompiledLearner):
    """Predict by minimum cuts at the forks of a spanning tree, and by the nearest fork or label elsewhere.

    A fork is a vertex where three paths to labels meet, and nearness is in resistance. More than two classes share
    one minimum cut, which a tree makes exact. A trial costs O(log n) amortised, plus the unlabelled forks between the
    query and the first label above it. A fork pays only for the classes that contend for it.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    tree : {"strong", "dfs", "random"}, default="strong"
        The spanning tree, as in `linearize`. Only "dfs", the thesis's, depends on how the vertices are numbered.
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
    Vitale, Cesa-Bianchi, Gentile and Zappella (2011). With unit weights it is row F of thesis Table 6.1.

    Examples
    --------
    The centre of a star is a fork, and follows the majority of its leaves:

    >>> from spinelearn import Shazoo, generators
    >>> learner = Shazoo(generators.star(5)[0])
    >>> learner.learn_many([1, 2, 3], ["a", "b", "b"])
    >>> learner.predict_one(0), learner.predict_one(4)
    ('b', 'b')
    """

    method = "shazoo"

    def __init__(self, graph: Any, tree: str = "strong", seed: int = 0, n_jobs: int | None = None) -> None:
        super().__init__(graph, tree=tree, seed=seed, n_jobs=n_jobs)

    def _build_kernel(self, saved: Saved | None) -> ShazooKernel:
        graph = self.graph
        if saved is None:
            self.forest = spanning_forest(graph, self.params["tree"], self.params["seed"], self.params["n_jobs"])
        else:
            self.forest = _checked_forest(graph, saved.array("parent", np.int32, (graph.n_vertices,), graph.n_vertices))
        weight = np.maximum(self.forest.weights(graph) / graph.unit, 1e-290)
        return ShazooKernel(self._revealed, self.forest.parent, weight)

    def _predict_built(self, rows: Rows) -> Rows:
        few = 1000 * len(rows) < self._built.n_vertices
        return self._kernel.predict_rows(rows) if few else self._kernel.predict_all()[rows]

    def _make_room(self, n_classes: int) -> None:
        self._kernel.make_room(n_classes)

    def _own_state(self) -> dict[str, Array]:
        parent = self.forest.parent
        return {"parent": np.where(parent < 0, np.arange(len(parent), dtype=np.int32), parent)}


def _checked_forest(graph: Graph, parent: Rows) -> Forest:
    """The forest in which each vertex is joined to `parent`, or to nothing if that is itself."""
    child = np.flatnonzero(parent != np.arange(len(parent)))
    tree = graph_of_rows(graph.n_vertices, child, parent[child])
    spans = tree.n_edges == graph.n_vertices - graph.n_components == graph.n_vertices - tree.n_components
    if not spans or tree.adjacency.multiply(graph.adjacency).nnz != 2 * tree.n_edges:
        raise ValueError("the saved Shazoo is damaged: its tree does not span the graph")
    return spanning_forest(tree, "dfs")
