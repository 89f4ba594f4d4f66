"""Spanning forests, each with a preorder: its spine."""

from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import option, random_seed
from spinelearn._utils.parallel import parallel_map, thread_count
from spinelearn.graph.core import Graph, as_graph
from spinelearn.trees import _heaviest, _walks

TREES = ("dfs", "strong", "random")
EDGES_PER_THREAD = 20_000
WALK_STEPS_PER_ENTRY = 100


class Forest(NamedTuple):
    """A spanning tree of each component, rooted at the component's lowest row."""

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
        grade = _heaviest.perturbed(self.grade, noise, seed) if noise else self.grade
        chosen = _heaviest.maximum_forest(self.graph.n_vertices, self.a, self.b, grade)
        return _rooted(self.graph, self.a[chosen], self.b[chosen])


def by_weight(graph: Graph) -> GradedEdges:
    a, b, weight = graph.edges()
    return GradedEdges(graph, a, b, _heaviest.grades(np.ones(len(a)) if weight is None else weight / graph.unit))


def by_strength(graph: Graph, threads: int) -> GradedEdges:
    """Edges graded by w (1 + common neighbours) / sqrt(degree × degree), which is high inside a cluster."""
    pieces = min(threads, graph.n_edges // EDGES_PER_THREAD + 1)
    cuts = [0, *np.searchsorted(graph.indptr, np.arange(1, pieces) * len(graph.indices) // pieces), graph.n_vertices]
    parts = parallel_map(
        lambda i: _heaviest.strong_edges(graph.indptr, graph.indices, graph.weights, graph.unit, cuts[i], cuts[i + 1]),
        range(pieces),
        threads,
    )
    return GradedEdges(graph, *(np.concatenate(column) for column in zip(*parts)))


def spanning_forest(graph: Graph, tree: str, seed: int = 0, n_jobs: int | None = None) -> Forest:
    tree, seed, threads = option("tree", tree, TREES), random_seed(seed), thread_count(n_jobs)
    if tree == "dfs":
        order = _walks.depth_first(graph.indptr, graph.indices)
        return Forest(order, _walks.depth_first_parents(graph.indptr, graph.indices, order))
    if graph.n_edges == graph.n_vertices - graph.n_components:
        return _rooted(graph, *graph.edges()[:2])
    return by_strength(graph, threads).forest() if tree == "strong" else _random_forest(graph, seed)


def linearize(graph: Any, tree: str = "dfs", seed: int = 0, n_jobs: int | None = None) -> Rows:
    """The graph's spine, as row numbers: a preorder of a spanning tree, one component after another.

    Any labelling cuts at most twice as many edges on the spine as in the graph. `tree` is "dfs" (depth-first search
    from the lowest row), "strong" (heavy edges with many common neighbours) or "random" (Wilson's algorithm).

    >>> from spinelearn import Graph
    >>> linearize(Graph.from_edges([0, 0, 1, 1], [1, 2, 3, 4])).tolist()
    [0, 1, 3, 4, 2]
    """
    graph = as_graph(graph)
    if tree == "dfs":
        return _walks.depth_first(graph.indptr, graph.indices)
    return spanning_forest(graph, tree, seed, n_jobs).order


def _rooted(graph: Graph, a: Rows, b: Rows) -> Forest:
    return Forest(*_walks.preorder(graph.n_vertices, a, b, graph.components.roots))


def _random_forest(graph: Graph, seed: int) -> Forest:
    """Wilson's tree. Long chains and very uneven weights can trap its walks for years, so they have a budget.

    Past it, the tree is the one that results when edges arrive at random, at rates equal to their weights.
    """
    component = graph.components.of
    heaviest_first = np.lexsort((-_heaviest.grades(graph.degrees / graph.unit).astype(np.int64), component))
    targets = heaviest_first[np.searchsorted(component[heaviest_first], np.arange(graph.n_components))]
    budget = 10**7 + WALK_STEPS_PER_ENTRY * len(graph.indices)
    hop = _walks.wilson(graph.indptr, graph.indices, graph.weights, targets.astype(np.int32), seed, budget)
    if hop is None:
        return by_weight(graph).forest(noise=1.0, seed=seed)
    movers = np.flatnonzero(hop >= 0).astype(np.int32)
    return _rooted(graph, movers, hop[movers])
