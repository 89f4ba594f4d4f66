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
    start = (np.cumsum(sizes) - sizes)[component]
    size = sizes[component]
    node = graph.n_vertices + np.arange(len(component))
    next_node = graph.n_vertices + len(node)
    levels = [(node[:0], node[:0], np.empty(0), node[:0])]
    while len(node):
        # Halve each node's stretch: all left halves, then all right halves.
        left = (size + 1) // 2
        start = np.concatenate([start, start + left])
        size = np.concatenate([left, size - left])
        parent = np.tile(node, 2)
        component = np.tile(component, 2)

        # A half of one vertex is a leaf, and any other gets a new node.
        inner = size > 1
        child = np.where(inner, next_node + np.cumsum(inner) - 1, order[start])
        depth = len(levels)
        weight = np.full(len(child), 1 / ((depth + 1) * np.log2(depth + 1) ** 2))
        levels.append((parent, child, weight, component))
        node, start, size, component = (column[inner] for column in (child, start, size, component))
        next_node += len(node)
    parents, children, weights, components = map(np.concatenate, zip(*levels))
    return parents, children, weights, components


def with_support_tree(graph: Graph, order: Rows) -> Graph:
    """`graph` and its support tree, in units of its largest weight. (4.35) is scaled by a component's mean weight."""
    low, high, weight = graph.edges()
    weight = np.ones(len(low)) if weight is None else weight / graph.unit
    edge_component = graph.components.of[low]
    n_edges = np.bincount(edge_component, minlength=graph.n_components)
    mean = np.bincount(edge_component, weight, graph.n_components) / np.maximum(n_edges, 1)
    parent, child, support, component = support_edges(graph, order)
    return graph_of_rows(
        2 * graph.n_vertices - graph.n_components,
        np.concatenate([low, parent]),
        np.concatenate([high, child]),
        np.concatenate([weight, support * mean[component]]),
    )
