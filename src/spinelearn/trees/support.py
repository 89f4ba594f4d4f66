"""The binary support tree of thesis 4.5."""

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn.graph.core import Graph, graph_of_rows


def support_edges(graph: Graph, order: Rows) -> tuple[Rows, Rows, Floats, Rows]:
    """(parent, child, weight, component) for each edge of a balanced tree over each component's stretch of `order`.

    Inner nodes are numbered from n on. A stretch splits with its larger half first. An edge whose lower end has
    depth d weighs 1 / ((d + 1) log2(d + 1)²), which is (4.35).
    """
    sizes = graph.components.sizes
    component = np.flatnonzero(sizes > 1)
    start, size = (np.cumsum(sizes) - sizes)[component], sizes[component]
    node = graph.n_vertices + np.arange(len(component))
    levels, fresh, depth = [(node[:0], node[:0], np.empty(0), node[:0])], graph.n_vertices + len(node), 1
    while len(node):
        left = (size + 1) // 2
        parent, component = np.tile(node, 2), np.tile(component, 2)
        start, size = np.concatenate([start, start + left]), np.concatenate([left, size - left])
        inner = size > 1
        child = np.where(inner, fresh + np.cumsum(inner) - 1, order[start])
        levels.append((parent, child, np.full(len(child), 1 / ((depth + 1) * np.log2(depth + 1) ** 2)), component))
        node, start, size, component = child[inner], start[inner], size[inner], component[inner]
        fresh, depth = fresh + len(node), depth + 1
    parents, children, weights, components = map(np.concatenate, zip(*levels))
    return parents, children, weights, components


def with_support_tree(graph: Graph, order: Rows) -> Graph:
    """`graph` and its support tree, in units of its largest weight. (4.35) is scaled by a component's mean weight."""
    low, high, weight = graph.edges()
    weight = np.ones(len(low)) if weight is None else weight / graph.unit
    home = graph.components.of[low]
    mean = np.bincount(home, weight, graph.n_components) / np.maximum(np.bincount(home, None, graph.n_components), 1)
    parent, child, support, component = support_edges(graph, order)
    return graph_of_rows(
        2 * graph.n_vertices - graph.n_components,
        np.concatenate([low, parent]),
        np.concatenate([high, child]),
        np.concatenate([weight, support * mean[component]]),
    )
