"""Shortest paths, by Dijkstra's method."""

import heapq
import math
from typing import Any

from spinelearn.graph.core import as_graph
from spinelearn.reference.trees import neighbours


def distances(graph: Any, sources: list[int], power: float = 1) -> list[float]:
    """From each row to the nearest of `sources`, where an edge is (the largest weight / its weight)^`power` long."""
    graph = as_graph(graph)
    around, found, queue = neighbours(graph), [math.inf] * graph.n_vertices, [(0.0, v) for v in sorted(sources)]
    while queue:
        distance, v = heapq.heappop(queue)
        if distance < found[v]:
            found[v] = distance
            for other, weight in around[v].items():
                heapq.heappush(queue, (distance + (graph.unit / weight) ** power, other))
    return found
