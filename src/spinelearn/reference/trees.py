"""Spanning trees and spines."""

import math
import random
from itertools import pairwise
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Rows
from spinelearn._utils.checks import option
from spinelearn.graph.core import Graph, as_graph
from spinelearn.trees.spanning import TREES, Forest, spanning_forest

HUB_SAMPLE = 64

Edge = tuple[int, int]


def neighbours(graph: Graph) -> list[dict[int, float]]:
    """Each row's `{neighbour: weight}`, in ascending order."""
    indices = graph.indices.tolist()
    weights = graph.adjacency.data.tolist()
    return [dict(zip(indices[start:stop], weights[start:stop])) for start, stop in pairwise(graph.indptr.tolist())]


def depth_first(graph: Graph) -> Forest:
    """Thesis 4.3: list the vertices as a depth-first search first meets them."""
    around = neighbours(graph)
    parent: dict[int, int] = {}
    stack = [(-1, iter(range(graph.n_vertices)))]
    while stack:
        vertex, untried = stack[-1]
        child = next((other for other in untried if other not in parent), None)
        if child is None:
            stack.pop()
        else:
            parent[child] = vertex
            stack.append((child, iter(around[child])))
    return Forest(np.array(list(parent), np.int32), np.array([parent[v] for v in sorted(parent)], np.int32))


def linearize(graph: Any, tree: str = "dfs", seed: int = 0) -> Rows:
    """Order the vertices along a spine, as `spinelearn.linearize` does.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    tree : {"dfs", "strong", "random"}, default="dfs"
        The spanning tree. The depth-first spine is the library's exactly; the others follow the same rules with
        other random numbers.
    seed : int, default=0
        Draws the random tree, and breaks all ties.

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
    Thesis section 4.3.

    Examples
    --------
    >>> from spinelearn import Graph, reference
    >>> reference.linearize(Graph.from_edges([0, 0, 1, 1], [1, 2, 3, 4])).tolist()
    [0, 1, 3, 4, 2]
    """
    graph = as_graph(graph)
    if option("tree", tree, TREES) == "dfs":
        return depth_first(graph).order
    edges = strong_tree(graph, seed) if tree == "strong" else random_tree(graph, seed)
    return preorder(graph, edges, seed)


def preorder(graph: Graph, edges: list[Edge], seed: int) -> Rows:
    """A preorder of a spanning forest. Each tree hangs from a random leaf; children come as leaves are peeled off."""
    around: list[set[int]] = [set() for _ in range(graph.n_vertices)]
    for i, j in edges:
        around[i].add(j)
        around[j].add(i)
    leaves = [v for v in range(graph.n_vertices) if len(around[v]) <= 1]
    random.Random(f"leaves {seed}").shuffle(leaves)
    root_of = {graph.components.of[v]: v for v in leaves}
    roots = set(root_of.values())

    children: list[list[int]] = [[] for _ in around]
    queue = [v for v in leaves if v not in roots]
    for v in queue:
        parent = around[v].pop()
        around[parent].remove(v)
        children[parent].append(v)
        if len(around[parent]) == 1 and parent not in roots:
            queue.append(parent)

    order = []
    stack = [root_of[component] for component in sorted(root_of, reverse=True)]
    while stack:
        order.append(stack.pop())
        stack += reversed(children[order[-1]])
    return np.array(order, np.int32)


def forest_of(graph: Graph, tree: str, seed: int) -> Forest:
    """The tree that a reference learner stands on. Any but the depth-first one is the library's own."""
    return depth_first(graph) if tree == "dfs" else spanning_forest(graph, tree, seed)


def strengths(graph: Graph, seed: int = 0) -> dict[Edge, float]:
    """The score of each edge for the strong tree. Common neighbours are sought in a sample of the smaller end's."""
    around = neighbours(graph)
    rng = random.Random(f"samples {seed}")
    samples = [rng.sample(list(row), HUB_SAMPLE) if len(row) > HUB_SAMPLE else row for row in around]
    size = [(len(row), rng.random()) for row in around]
    scores = {}
    for i, row in enumerate(around):
        for j, weight in row.items():
            if size[j] < size[i]:
                common = len(row.keys() & samples[j]) * len(around[j]) / len(samples[j])
                scores[min(i, j), max(i, j)] = weight * (1 + common) / math.sqrt(len(row) * len(around[j]))
    return scores


def strong_tree(graph: Graph, seed: int = 0) -> list[Edge]:
    """The edges of a maximum spanning forest under `strengths`, by Kruskal's algorithm with ties in random order."""
    leader = list(range(graph.n_vertices))

    def find(v: int) -> int:
        while leader[v] != v:
            leader[v] = leader[leader[v]]
            v = leader[v]
        return v

    scores = strengths(graph, seed)
    shuffled = random.Random(seed).sample(list(scores), len(scores))
    edges = []
    for i, j in sorted(shuffled, key=scores.__getitem__, reverse=True):
        if find(i) != find(j):
            leader[find(i)] = find(j)
            edges.append((i, j))
    return edges


def random_tree(graph: Graph, seed: int = 0) -> list[Edge]:
    """The edges of a random spanning forest, by Wilson's loop-erased walks."""
    around = neighbours(graph)
    rng = random.Random(seed)
    joined = set(graph.components.roots.tolist())
    hop = {}
    for start in range(graph.n_vertices):
        v = start
        while v not in joined:
            hop[v] = rng.choices(list(around[v]), list(around[v].values()))[0]
            v = hop[v]
        v = start
        while v not in joined:
            joined.add(v)
            v = hop[v]
    return sorted((min(edge), max(edge)) for edge in hop.items())
