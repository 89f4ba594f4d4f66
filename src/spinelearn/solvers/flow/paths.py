"""Upper bounds on resistance and distance, from shortest paths."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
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
    """An upper bound on the k-wide distance: the least length that `k` edge-disjoint paths from `a` to `b` can all
    keep to. It is the longest of the k such paths whose total length is least, and infinite if there are fewer.

    >>> from spinelearn import generators
    >>> [wide_distance(generators.cliques(1, 4)[0], 0, 1, k) for k in (1, 3, 4)]
    [1.0, 2.0, inf]
    """
    graph, k = as_graph(graph), integer("k", k, 1)
    start, end, n = graph.ids.row(a), graph.ids.row(b), graph.n_vertices
    if start == end:
        return 0.0
    indptr, heads, source = graph.indptr, graph.indices, np.array([start], np.int32)
    degrees, mirror = np.diff(indptr), mirror_entries(indptr, heads)
    flow, potential, via = np.zeros(len(heads), np.int8), np.zeros(n), np.empty(n, np.int32)
    for _ in range(k):  # successive shortest paths, on lengths that the potentials keep from being negative
        costs = np.array([1, np.inf, -1]).take(flow) + potential.repeat(degrees) - potential.take(heads)
        distance = np.full(n, np.inf)
        shorten(indptr, heads, costs, source, distance, via=via, target=end)
        if distance[end] == np.inf:
            return np.inf
        potential, v = potential + np.minimum(distance, distance[end]), end
        while v != start:
            entry, back = via[v], mirror[via[v]]
            flow[entry], flow[back], v = flow[entry] + 1, flow[back] - 1, heads[back]
    longest = 0
    for _ in range(k):
        v, hops = start, 0
        while v != end:
            entry = indptr[v] + flow[indptr[v] : indptr[v + 1]].argmax()
            flow[entry], v, hops = 0, heads[entry], hops + 1
        longest = max(longest, hops)
    return float(longest)
