"""Shortest paths, by Dijkstra's method."""

import heapq
import math
from typing import Any

from spinelearn.graph.core import as_graph
from spinelearn.reference.trees import neighbours


def distances(graph: Any, sources: list[int], power: float = 1) -> list[float]:
    """Find the distance from each row to the nearest source, by Dijkstra's method.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    sources : list of int
        Row numbers.
    power : float, default=1
        An edge is ``(the largest weight / its weight) ** power`` long, so 0 counts hops.

    Returns
    -------
    list of float
        A distance for each row; infinite where no source can be reached.

    Examples
    --------
    >>> from spinelearn import Graph, reference
    >>> reference.distances(Graph.from_edges([0, 1], [1, 2], [4, 1]), [0])
    [0.0, 1.0, 5.0]
    """
    graph = as_graph(graph)
    around = neighbours(graph)
    found = [math.inf] * graph.n_vertices
    queue = [(0.0, v) for v in sorted(sources)]
    while queue:
        distance, v = heapq.heappop(queue)
        if distance < found[v]:
            found[v] = distance
            for other, weight in around[v].items():
                heapq.heappush(queue, (distance + (graph.unit / weight) ** power, other))
    return found
