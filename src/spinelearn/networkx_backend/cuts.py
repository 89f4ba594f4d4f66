"""networkx's minimum cuts. Of several, it gives the one with the fewest nodes on the sink's side."""

import math
from itertools import compress
from numbers import Integral
from typing import Any

import networkx as nx
import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows, sums_by
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.networkx_backend.protocol import Edges, LeftToNetworkx, backend_function
from spinelearn.solvers.flow.mincut import Cutter

FLOW_FUNCTIONS = ("boykov_kolmogorov", "dinitz", "edmonds_karp", "preflow_push", "shortest_augmenting_path")
EXACT_BITS = 39  # of a weight, all of which the flow resolves
LOOSEST_BOUND = 16  # times the cut, beyond which rounded capacities are worth a second flow


@backend_function
def minimum_cut(
    flowG: Any, _s: Any, _t: Any, capacity: Any = "capacity", flow_func: Any = None, **kwargs: Any
) -> tuple[float, tuple[set[Any], set[Any]]]:
    """The least capacity that parts `_s` from `_t`, and the two sides."""
    value, with_sink = _cut(flowG, _s, _t, capacity, flow_func, kwargs)
    return value, (set(compress(flowG, (~with_sink).tolist())), set(compress(flowG, with_sink.tolist())))


@backend_function
def minimum_cut_value(
    flowG: Any, _s: Any, _t: Any, capacity: Any = "capacity", flow_func: Any = None, **kwargs: Any
) -> float:
    """The least capacity that parts `_s` from `_t`."""
    return _cut(flowG, _s, _t, capacity, flow_func, kwargs)[0]


def _cut(G: Any, s: Any, t: Any, capacity: Any, flow_func: Any, options: dict[str, Any]) -> tuple[float, Array]:
    """The cut's value, and the mask of the sink's side."""
    if G.is_multigraph() or s not in G or t not in G or s == t:
        raise LeftToNetworkx
    if not callable(flow_func) and (flow_func is not None or options):
        raise LeftToNetworkx
    if options or (flow_func and all(flow_func is not getattr(nx.flow, name) for name in FLOW_FUNCTIONS)):
        raise NotImplementedError("a flow_func must be one of networkx's, with no options")
    if capacity is None:
        raise NotImplementedError("capacity must name an attribute")
    nodes, tails, heads, values = Edges.of(G, capacity, math.inf)
    source, sink = nodes.index(s), nodes.index(t)
    is_open = (values > 0) & (tails != heads)
    tails, heads, values = tails[is_open], heads[is_open], values[is_open]

    def crossing(with_sink: Array) -> Array:
        return with_sink[tails] < with_sink[heads] if G.is_directed() else with_sink[tails] != with_sink[heads]

    # A capacity above that of some cut is in no minimum cut. Lowering it leaves more digits for the rest.
    rows = np.arange(len(nodes))
    capacities = values.astype(np.float64)
    known_cuts = crossing(rows != source), crossing(rows == sink), np.isfinite(capacities)
    bound = min(float(capacities[edges].sum()) for edges in known_cuts)
    while True:
        weights, unit = _whole_numbers(tails, heads, np.minimum(capacities, 2 * bound or 1))
        if G.is_directed():
            graph = _undirected(len(nodes), tails, heads, weights, source, sink)
        else:
            graph = graph_of_rows(len(nodes), tails, heads, weights)
        with_sink = Cutter(graph).separate(np.array([source]), np.array([sink])).side(-1).astype(bool)
        cut = crossing(with_sink)
        found = float(capacities[cut].sum())
        if found == math.inf:
            raise nx.NetworkXUnbounded("Infinite capacity path, flow unbounded above.")
        if not 0 < found < bound / LOOSEST_BOUND or not (capacities[capacities <= 2 * bound] % unit).any():
            break
        bound = found
    value = sum(G[nodes[a]][nodes[b]][capacity] for a, b in zip(tails[cut].tolist(), heads[cut].tolist()))
    if unit > 1 and value and isinstance(value, Integral):
        raise NotImplementedError("the capacities are too large for an exact answer")
    return value, with_sink


def _whole_numbers(tails: Rows, heads: Rows, weights: Floats) -> tuple[Floats, float]:
    """`weights` rounded up to multiples of a power of 2, and that unit. The flow is then exact, so ties stay ties."""
    heaviest = sums_by(np.concatenate([tails, heads]), np.tile(weights, 2)).max(initial=0)
    if not heaviest < 1e300:
        raise NotImplementedError("the capacities are too large to add up")
    unit = math.ldexp(1, max(math.frexp(heaviest)[1] - EXACT_BITS, -1074))
    return np.ceil(weights / unit), unit


def _undirected(n: int, tails: Rows, heads: Rows, weights: Floats, source: int, sink: int) -> Graph:
    """A graph with the same minimum cuts as these arcs.

    With x = 1 on the source's side and else 0, twice an arc's cost is w |x_tail - x_head| + w (x_tail - x_head).
    The first term is an undirected edge's. The second terms add up to a cost for each vertex on one side or the other,
    which an edge to the opposite terminal charges.
    """
    surplus = sums_by(tails, weights, n) - sums_by(heads, weights, n)
    surplus[[source, sink]] = 0
    a = np.concatenate([tails, np.arange(n)])
    b = np.concatenate([heads, np.where(surplus > 0, sink, source)])
    return graph_of_rows(n, np.minimum(a, b), np.maximum(a, b), np.concatenate([weights, np.abs(surplus)]))
