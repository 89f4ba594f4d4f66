"""Upper bounds on resistance and distance, from shortest paths."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import integer
from spinelearn.graph.core import Graph, as_graph
from spinelearn.solvers.flow._maxflow import mirror_entries
from spinelearn.solvers.flow._paths import shorten


def lengths(graph: Graph, power: float) -> Floats:
    """For each entry, (largest weight / its weight)^power."""
    if graph.weights is None:
        return np.ones(len(graph.indices))
    with np.errstate(over="ignore"):
        return np.minimum((graph.unit / graph.weights) ** power, 1e290)


def series_exponent(graph: Graph, p: float) -> float:
    """p - 1, for the series law. Near p = 1, where lengths would overflow, a larger p stands in, which errs high."""
    spread = 1.0 if graph.weights is None else np.log(graph.unit) - np.log(graph.weights.min())
    return max(p - 1, spread / 600, 1e-3)


def distances_from(graph: Graph, sources: Rows, steps: Floats) -> Floats:
    """The distance to the nearest of `sources`, where `steps` has the length of each entry."""
    distance = np.full(graph.n_vertices, np.inf)
    shorten(graph.indptr, graph.indices, steps, sources, distance)
    return distance


def farthest(graph: Graph, distance: Floats) -> Rows:
    """The row of each component at which `distance` is largest; of near ties, the lowest."""
    component = graph.components.of
    top = np.full(graph.n_components, -np.inf)
    np.maximum.at(top, component, distance)
    rows = np.flatnonzero(distance >= top[component] - 1e-9 * np.abs(top[component]))
    return rows[np.unique(component[rows], return_index=True)[1]].astype(np.int32)


def diameter_bounds(graph: Graph, power: float) -> tuple[Floats, Floats]:
    """A lower and an upper bound on each component's diameter, in `lengths`.

    Two sweeps find a long shortest path, and twice the reach of a vertex near its middle bounds all others.
    """
    steps = lengths(graph, power)
    start = farthest(graph, distances_from(graph, graph.components.roots, steps))
    from_start = distances_from(graph, start, steps)
    end = farthest(graph, from_start)
    middle = farthest(graph, -np.maximum(from_start, distances_from(graph, end, steps)))
    from_middle = distances_from(graph, middle, steps)
    return from_start[end], 2 * from_middle[farthest(graph, from_middle)] * (1 + 2e-9)


def resistance_diameter_bounds(graph: Graph, p: float) -> Floats:
    """For each component, a bound that no p-resistance exceeds: that of one path alone is never smaller."""
    exponent = series_exponent(graph, p)
    return diameter_bounds(graph, 1 / exponent)[1] ** exponent / graph.unit


def wide_distance(graph: Any, a: Any, b: Any, k: int = 1) -> float:
    """Bound the k-wide distance between two vertices from above.

    The k-wide distance is the least length that `k` edge-disjoint paths from `a` to `b` can all keep to. The bound is
    the longest of the k such paths whose total length is least. Lengths count edges, and ignore weights.

    Parameters
    ----------
    graph : Graph or array_like
        Anything that `Graph` takes.
    a, b : hashable
        The ids of the two vertices.
    k : int, default=1
        The number of paths. With 1, the result is the exact distance.

    Returns
    -------
    float
        The bound, or infinity if there are fewer than `k` edge-disjoint paths.

    Notes
    -----
    The thesis uses wide distances in chapter 5, to bound p-resistances. The paths come from a minimum-cost flow, by
    successive shortest paths (Suurballe 1974).

    Examples
    --------
    In a clique of four, one edge and two detours join any two vertices:

    >>> import spinelearn as sl
    >>> [sl.wide_distance(sl.generators.cliques(1, 4)[0], 0, 1, k) for k in (1, 3, 4)]
    [1.0, 2.0, inf]
    """
    graph = as_graph(graph)
    k = integer("k", k, 1)
    start = graph.ids.row(a)
    end = graph.ids.row(b)
    if start == end:
        return 0.0
    flow = _cheapest_flow(graph, start, end, k)
    if flow is None:
        return np.inf
    return float(max(_remove_path(graph, flow, start, end) for _ in range(k)))


def _cheapest_flow(graph: Graph, start: int, end: int, k: int) -> Array | None:
    """The flow, -1, 0 or 1 on each entry, of `k` edge-disjoint paths of least total length; None if there are fewer."""
    indptr = graph.indptr
    heads = graph.indices
    degrees = np.diff(indptr)
    mirror = mirror_entries(indptr, heads)
    flow = np.zeros(len(heads), np.int8)
    potential = np.zeros(graph.n_vertices)  # keeps the reduced costs from being negative
    via = np.empty(graph.n_vertices, np.int64)
    cost_by_flow = np.array([1, np.inf, -1])  # of an entry that is free, full, or used the other way
    for _ in range(k):
        costs = cost_by_flow.take(flow) + potential.repeat(degrees) - potential.take(heads)
        distance = np.full(graph.n_vertices, np.inf)
        shorten(indptr, heads, costs, np.array([start], np.int32), distance, via=via, target=end)
        if distance[end] == np.inf:
            return None
        potential += np.minimum(distance, distance[end])
        v = end
        while v != start:
            back = mirror[via[v]]
            flow[via[v]] += 1
            flow[back] -= 1
            v = heads[back]
    return flow


def _remove_path(graph: Graph, flow: Array, start: int, end: int) -> int:
    """Take one path out of `flow`. Returns its length."""
    v = start
    hops = 0
    while v != end:
        entry = graph.indptr[v] + flow[graph.indptr[v] : graph.indptr[v + 1]].argmax()
        flow[entry] = 0
        v = graph.indices[entry]
        hops += 1
    return hops
