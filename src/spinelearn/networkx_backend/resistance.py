"""networkx's functions of effective resistance: R(a, b) = G[a, a] + G[b, b] - 2 G[a, b], for the pseudoinverse G."""

import math
from typing import Any

import networkx as nx
import numpy as np

from spinelearn._utils.arrays import Floats
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph
from spinelearn.networkx_backend.protocol import REQUIRED, Edges, LeftToNetworkx, backend_function
from spinelearn.solvers.laplacian.green import block_size, green_columns
from spinelearn.solvers.resistance.diagonal import pseudoinverse_diagonal
from spinelearn.solvers.resistance.effective import EXACT, exact_resistances, graph_engine


@backend_function
def resistance_distance(
    G: Any, nodeA: Any = None, nodeB: Any = None, weight: Any = None, invert_weight: bool = True
) -> Any:
    """Between two nodes; or as a dict, from one node to each; or as a dict of dicts, between all."""
    given = [node for node in (nodeA, nodeB) if node is not None]
    if any(node not in G for node in given):
        raise LeftToNetworkx
    graph = _circuit(G, weight, invert_weight)
    if graph is None:
        raise LeftToNetworkx
    nodes = list(G)
    rows = np.array([nodes.index(node) for node in given], np.int32)
    engine = graph_engine(graph, thread_count(None))
    if len(given) == 2:
        return float(exact_resistances(engine, rows[:1], rows[1:])[0] / graph.unit)
    diagonal = pseudoinverse_diagonal(graph, engine)

    def from_each(rows: Any) -> list[dict[Any, float]]:
        resistances = diagonal[rows, None] + diagonal - 2 * green_columns(engine, rows, EXACT).T
        resistances[np.arange(len(rows)), rows] = 0
        return [dict(zip(nodes, values)) for values in (resistances / graph.unit).tolist()]

    if given:
        return from_each(rows)[0]
    engine.factor()
    blocks = np.array_split(np.arange(len(nodes)), math.ceil(len(nodes) / block_size(engine)))
    return dict(zip(nodes, (values for block in blocks for values in from_each(block))))


@backend_function
def effective_graph_resistance(G: Any, weight: Any = None, invert_weight: bool = True) -> float:
    """The sum of the resistances between all pairs."""
    graph = _circuit(G, weight, invert_weight)
    return math.inf if graph is None else float(_total_resistances(graph).sum() / 2)


@backend_function
def current_flow_closeness_centrality(
    G: Any, weight: Any = None, dtype: Any = float, solver: str = "lu"
) -> dict[Any, float]:
    """For each node, 1 over the sum of its resistances to all others."""
    graph = _circuit(G, weight, invert=False)
    if graph is None or solver not in ("full", "lu", "cg"):
        raise LeftToNetworkx
    return dict(zip(G, (1 / _total_resistances(graph)).tolist()))


def _circuit(G: Any, weight: Any, invert: bool) -> Graph | None:
    """The graph of conductances, or None if `G` is not connected."""
    if len(G) < 2:
        raise LeftToNetworkx
    try:
        edges = Edges.of(G, weight, REQUIRED if invert else 1)
    except KeyError:
        raise LeftToNetworkx from None
    if invert and not edges.values.all():
        raise LeftToNetworkx
    graph = edges.graph(1 / edges.values.astype(np.float64) if invert else None)
    if graph.n_components == 1:
        return graph
    if graph.n_edges < len(edges.values) and nx.is_connected(G):
        raise NotImplementedError("only edges that do not conduct hold the graph together")
    return None


def _total_resistances(graph: Graph) -> Floats:
    """From each vertex to all. The rows of G sum to 0, which leaves only its diagonal."""
    diagonal = pseudoinverse_diagonal(graph, graph_engine(graph, thread_count(None))) / graph.unit
    return graph.n_vertices * diagonal + diagonal.sum()
