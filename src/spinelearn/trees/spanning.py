"""Spanning forests, each with a preorder: its spine.

Only the depth-first forest follows row numbers. The others break every tie by a seed, so that rows which are sorted
by class tell a learner nothing.
"""

from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import option, random_seed
from spinelearn._utils.parallel import parallel_map, thread_count
from spinelearn.graph.core import Graph, as_graph, row_cuts
from spinelearn.trees import _heaviest, _walks

TREES = ("dfs", "strong", "random")
EDGES_PER_THREAD = 50_000
PARTS_PER_THREAD = 4  # rows with equally many entries can differ much in the time to grade them
BATCH_ENTRIES = 2**27  # the least in a batch
BATCH_ENTRIES_PER_VERTEX = 4  # so that a batch has more edges than the forest that it is merged with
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


class Draw(NamedTuple):
    """One maximum spanning forest: `seed` breaks ties, and divides scores by exponentials to the power `noise`."""

    seed: int
    noise: float = 0.0


class GradedEdges(NamedTuple):
    """Edges of a graph, ranked for a maximum spanning forest."""

    a: Rows
    b: Rows
    grade: Array

    def heaviest(self, graph: Graph, draw: Draw, threads: int = 1) -> "GradedEdges":
        """Those in the maximum spanning forest."""
        chosen = _heaviest.maximum_forest(graph.n_vertices, *self, *draw, threads)
        return GradedEdges(*(column.take(chosen) for column in self))

    def forest(self, graph: Graph, draw: Draw, threads: int = 1) -> Forest:
        """The maximum spanning forest, which must span `graph`."""
        if len(self.a) == graph.n_vertices - graph.n_components:
            return _rooted(graph, self.a, self.b, draw.seed)
        chosen = _heaviest.maximum_forest(graph.n_vertices, *self, *draw, threads)
        return _rooted(graph, self.a.take(chosen), self.b.take(chosen), draw.seed)


def by_weight(graph: Graph) -> GradedEdges:
    """Edges graded by their weights."""
    a, b, weight = graph.edges()
    return GradedEdges(a, b, _heaviest.grades(np.ones(len(a)) if weight is None else weight / graph.unit))


def by_strength(graph: Graph, seed: int, draws: list[Draw], threads: int) -> list[GradedEdges]:
    """For each of `draws`, edges that hold its forest, graded by w (1 + common neighbours) / sqrt(degree × degree).

    That is high inside a cluster. Between two vertices of over 64 neighbours each, the common ones are estimated from
    a sample that `seed` draws. A large graph is graded in batches, and only each draw's forest so far is kept, so
    memory follows the number of vertices.
    """
    strengths = _heaviest.Strengths(graph, seed)
    n_batches = max(1, len(graph.indices) // max(BATCH_ENTRIES, BATCH_ENTRIES_PER_VERTEX * graph.n_vertices))
    n_parts = 1 if threads == 1 else min(PARTS_PER_THREAD * threads, graph.n_edges // EDGES_PER_THREAD + 1)
    stretches = list(pairwise(row_cuts(graph.indptr, n_batches * n_parts)))

    def graded(index: int) -> GradedEdges:
        batch = stretches[index * n_parts : (index + 1) * n_parts]
        is_whole = len(stretches) == 1
        counts = [graph.n_edges] if is_whole else parallel_map(lambda rows: strengths.count(*rows), batch, threads)
        edges = _room_for(sum(counts))
        # Every forest needs the components, and one thread finds them while the others begin to grade.
        tasks: list[Callable[[], Any]] = [lambda: graph.components]
        for rows, (start, stop) in zip(batch, pairwise(accumulate(counts, initial=0))):
            tasks.append(partial(strengths.fill, *rows, *(column[start:stop] for column in edges)))
        parallel_map(lambda task: task(), tasks, min(threads, n_parts))
        return edges

    def merged(batch: GradedEdges, index: int) -> GradedEdges:
        edges = GradedEdges(*parallel_map(np.concatenate, list(zip(kept[index], batch)), threads_each))
        return edges.heaviest(graph, draws[index], threads_each)

    if n_batches == 1:
        return [graded(0)] * len(draws)
    threads_each = max(1, threads // len(draws))
    kept = [_room_for(0)] * len(draws)
    for index in range(n_batches):
        kept = parallel_map(partial(merged, graded(index)), range(len(draws)), threads)
    return kept


def _room_for(count: int) -> GradedEdges:
    return GradedEdges(np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.uint32))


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
        (edges,) = by_strength(graph, seed, [Draw(seed)], threads)
        return edges.forest(graph, Draw(seed), threads)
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
    return graph.n_edges <= graph.n_vertices and graph.n_edges == graph.n_vertices - graph.n_components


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
        return by_weight(graph).forest(graph, Draw(seed, noise=1.0))
    children = np.flatnonzero(hop >= 0).astype(np.int32)
    return _rooted(graph, children, hop[children], seed)


def _heaviest_vertices(graph: Graph) -> Rows:
    """A vertex of greatest degree in each component: walks find it soonest, and any root gives the same trees."""
    component = graph.components.of
    grade = _heaviest.grades(graph.degrees / graph.unit).astype(np.int64)
    heaviest_first = np.lexsort((-grade, component))
    starts = np.searchsorted(component[heaviest_first], np.arange(graph.n_components))
    return heaviest_first[starts].astype(np.int32)
