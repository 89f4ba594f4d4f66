"""Spanning forests, each with a preorder: its spine.

Only the depth-first forest follows row numbers. The others break every tie by a seed, so that rows which are sorted
by class tell a learner nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import option, random_seed
from spinelearn._utils.parallel import parallel_map, thread_count
from spinelearn.graph.core import Graph, as_graph, row_cuts
from spinelearn.trees import _heaviest, _walks

TREES = ("dfs", "strong", "random")
EDGES_PER_THREAD = 20_000
WALK_STEPS_PER_ENTRY = 100


class Forest(NamedTuple):
    """A spanning tree of each component."""

    order: Rows  # a preorder, component after component
    parent: Rows  # -1 at a root

    def weights(self, graph: Graph) -> Floats:
        """The weight of each vertex's edge to its parent, and 0 at a root."""
        if graph.weights is None:
            return np.where(self.parent < 0, 0.0, graph.unit)
        return _walks.parent_weights(graph.indptr, graph.indices, graph.weights, self.parent)

    def bottlenecks(self, graph: Graph) -> Floats:
        """The least weight on the tree path from each spine position to the one before, and 0 at a root."""
        return _walks.bottlenecks(self.order, self.parent, self.weights(graph))


class GradedEdges(NamedTuple):
    """A graph's edges, ranked for a maximum spanning forest."""

    graph: Graph
    a: Rows
    b: Rows
    grade: Array

    def scores(self) -> Floats:
        """The scores that the grades stand for, to six digits."""
        return (self.grade.astype(np.uint64) << np.uint64(32)).view(np.float64)

    def forest(self, noise: float = 0.0, seed: int = 0) -> Forest:
        """The maximum spanning forest once each score is divided by an exponential variable to the power `noise`."""
        if _is_forest(self.graph):
            return _rooted(self.graph, self.a, self.b, seed)
        grade = _heaviest.perturbed(self.grade, noise, seed) if noise else self.grade
        chosen = _heaviest.maximum_forest(self.graph.n_vertices, self.a, self.b, grade, seed)
        return _rooted(self.graph, self.a.take(chosen), self.b.take(chosen), seed)


def by_weight(graph: Graph) -> GradedEdges:
    """Edges graded by their weights."""
    a, b, weight = graph.edges()
    return GradedEdges(graph, a, b, _heaviest.grades(np.ones(len(a)) if weight is None else weight / graph.unit))


def by_strength(graph: Graph, threads: int, seed: int = 0) -> GradedEdges:
    """Edges graded by w (1 + common neighbours) / sqrt(degree × degree), which is high inside a cluster.

    Between two vertices of over 64 neighbours each, the common ones are estimated from a sample that `seed` draws.
    """
    strengths = _heaviest.Strengths(graph, seed)
    n_parts = min(threads, graph.n_edges // EDGES_PER_THREAD + 1)
    if n_parts == 1:
        return GradedEdges(graph, *strengths.edges(0, graph.n_vertices))
    limits = row_cuts(graph.indptr, n_parts)
    parts = parallel_map(lambda i: strengths.edges(limits[i], limits[i + 1]), range(n_parts), threads)
    return GradedEdges(graph, *(np.concatenate(column) for column in zip(*parts)))


def spanning_forest(graph: Graph, tree: str, seed: int = 0, n_jobs: int | None = None) -> Forest:
    """The forest whose preorder `linearize` gives."""
    tree = option("tree", tree, TREES)
    seed = random_seed(seed)
    threads = thread_count(n_jobs)
    if tree == "dfs":
        order = _walks.depth_first(graph.indptr, graph.indices)
        return Forest(order, _walks.depth_first_parents(graph.indptr, graph.indices, order))
    if _is_forest(graph):
        a, b, _ = graph.edges()
        return _rooted(graph, a, b, seed)
    if tree == "strong":
        return by_strength(graph, threads, seed).forest(seed=seed)
    return _random_forest(graph, seed)


def linearize(graph: Any, tree: str = "dfs", seed: int = 0, n_jobs: int | None = None) -> Rows:
    """Order the vertices along a spine: a preorder of a spanning tree.

    Any labelling cuts at most twice as many edges on the spine as in the graph.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    tree : {"dfs", "strong", "random"}, default="dfs"
        The spanning tree. "dfs" is the thesis's depth-first search, which always tries the lowest row first, so it
        depends on how the vertices are numbered. The other two do not. "strong" is the maximum spanning tree when an
        edge scores ``w (1 + common neighbours) / sqrt(degree * degree)``. "random" draws a tree with probability
        proportional to the product of its weights.
    seed : int, default=0
        Draws the random tree, and breaks all ties: between edges, between children, and for the root. "dfs" ignores it.
    n_jobs : int, optional
        The most threads to use; by default, every core. The result does not depend on it.

    Returns
    -------
    ndarray of int32, shape (n_vertices,)
        Row numbers, one component after another.

    Raises
    ------
    ValueError
        If `tree` is none of the three.

    Notes
    -----
    Thesis section 4.3. Random trees come from Wilson's loop-erased walks (1996). If long chains or very uneven weights
    trap the walks, the tree is instead the one that results when edges arrive at rates equal to their weights.

    Examples
    --------
    >>> from spinelearn import Graph, linearize
    >>> linearize(Graph.from_edges([0, 0, 1, 1], [1, 2, 3, 4])).tolist()
    [0, 1, 3, 4, 2]
    """
    graph = as_graph(graph)
    if tree == "dfs":
        return _walks.depth_first(graph.indptr, graph.indices)
    return spanning_forest(graph, tree, seed, n_jobs).order


def _is_forest(graph: Graph) -> bool:
    return graph.n_edges == graph.n_vertices - graph.n_components


def _rooted(graph: Graph, a: Rows, b: Rows, seed: int) -> Forest:
    """The forest with the edges (a, b). `seed` picks its roots, and orders children whose subtrees are equally deep."""
    components = graph.components
    return Forest(*_walks.preorder(graph.n_vertices, a, b, components.roots, components.of, seed))


def _random_forest(graph: Graph, seed: int) -> Forest:
    """Wilson's tree. Long chains and very uneven weights can trap its walks for years, so they have a budget.

    Past it, the tree is the one that results when edges arrive at random, at rates equal to their weights.
    """
    budget = 10**7 + WALK_STEPS_PER_ENTRY * len(graph.indices)
    hop = _walks.wilson(graph.indptr, graph.indices, graph.weights, _heaviest_vertices(graph), seed, budget)
    if hop is None:
        return by_weight(graph).forest(noise=1.0, seed=seed)
    children = np.flatnonzero(hop >= 0).astype(np.int32)
    return _rooted(graph, children, hop[children], seed)


def _heaviest_vertices(graph: Graph) -> Rows:
    """A vertex of greatest degree in each component: walks find it soonest, and any root gives the same trees."""
    component = graph.components.of
    grade = _heaviest.grades(graph.degrees / graph.unit).astype(np.int64)
    heaviest_first = np.lexsort((-grade, component))
    starts = np.searchsorted(component[heaviest_first], np.arange(graph.n_components))
    return heaviest_first[starts].astype(np.int32)
