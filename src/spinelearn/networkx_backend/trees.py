"""networkx's random spanning trees, by Wilson's loop-erased walks."""

from typing import Any

import networkx as nx
import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.graph.core import Graph
from spinelearn.networkx_backend.protocol import REQUIRED, Edges, LeftToNetworkx, backend_function
from spinelearn.trees import _walks


@backend_function
def random_spanning_tree(G: Any, weight: Any = None, *, multiplicative: bool = True, seed: Any = None) -> Any:
    """A tree whose probability is proportional to the product of its weights, or else to their sum."""
    if len(G) < 2:
        raise LeftToNetworkx
    if G.is_directed() or G.is_multigraph():
        raise NotImplementedError("the graph must be undirected, with no parallel edges")
    edges = Edges.of(G, weight, REQUIRED)
    weighted = edges.graph()
    graph = weighted if multiplicative else edges.graph(np.ones(len(edges.values)))
    if graph.n_components > 1 or weighted.n_edges == 0:
        raise LeftToNetworkx
    children, parents = _by_product(graph, seed) if multiplicative else _by_sum(graph, weighted, seed)
    nodes = edges.nodes
    tree = nx.Graph()
    tree.add_nodes_from(nodes)
    tree.add_edges_from((nodes[a], nodes[b]) for a, b in zip(children.tolist(), parents.tolist()))
    return tree


def _by_product(graph: Graph, seed: Any) -> tuple[Array, Array]:
    """The ends of a tree's edges. The walks' length is independent of the tree, so giving up favours none."""
    if graph.n_edges == graph.n_vertices - 1:
        return graph.edges()[:2]
    root = np.array([graph.degrees.argmax()], np.int32)
    budget = 10**7 + 10 * graph.n_vertices * len(graph.indices)  # with even weights, n × entries steps do on average
    hop = _walks.wilson(graph.indptr, graph.indices, graph.weights, root, int(seed.random() * 2**53), budget)
    if hop is None:
        raise NotImplementedError("the weights are so uneven that they trap a random walk")
    children = np.flatnonzero(hop >= 0)
    return children, hop[children]


def _by_sum(graph: Graph, weighted: Graph, seed: Any) -> tuple[Array, Array]:
    """Draw uniform trees, and keep one with a chance in proportion to its weight: at least 1 / the largest degree."""
    weights = weighted.adjacency / weighted.unit
    most = np.sort(weights.data)[::-2][: graph.n_vertices - 1].sum()  # each edge is there twice
    while True:
        children, parents = _by_product(graph, seed)
        if seed.random() * most < weights[children, parents].sum():
            return children, parents
