"""Spanning trees and spines."""

import math
import random
from itertools import pairwise
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Rows
from spinelearn.graph.core import Graph, as_graph
from spinelearn.trees.spanning import Forest, spanning_forest


def neighbours(graph: Graph) -> list[dict[int, float]]:
    """Each row's `{neighbour: weight}`, in ascending order."""
    indices, weights = graph.indices.tolist(), graph.adjacency.data.tolist()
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


def linearize(graph: Any) -> Rows:
    """The depth-first spine."""
    return depth_first(as_graph(graph)).order


def forest_of(graph: Graph, tree: str, seed: int) -> Forest:
    """The tree that a reference learner stands on. Any but the depth-first one is the library's own."""
    return depth_first(graph) if tree == "dfs" else spanning_forest(graph, tree, seed)


def strengths(graph: Graph) -> dict[tuple[int, int], float]:
    """The score of each edge for the strong tree."""
    around = neighbours(graph)
    return {
        (i, j): w * (1 + len(around[i].keys() & around[j].keys())) / math.sqrt(len(around[i]) * len(around[j]))
        for i in range(graph.n_vertices)
        for j, w in around[i].items()
        if i < j
    }


def strong_tree(graph: Graph) -> list[tuple[int, int]]:
    """The edges of a maximum spanning forest under `strengths`, by Kruskal's algorithm."""
    leader = list(range(graph.n_vertices))

    def find(v: int) -> int:
        while leader[v] != v:
            leader[v] = leader[leader[v]]
            v = leader[v]
        return v

    edges = []
    for (i, j), _ in sorted(strengths(graph).items(), key=lambda item: -item[1]):
        if find(i) != find(j):
            leader[find(i)] = find(j)
            edges.append((i, j))
    return edges


def random_tree(graph: Graph, seed: int = 0) -> list[tuple[int, int]]:
    """The edges of a random spanning forest, by Wilson's loop-erased walks."""
    around, rng = neighbours(graph), random.Random(seed)
    joined, hop = set(graph.components.roots.tolist()), {}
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
