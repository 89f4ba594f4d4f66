"""Minimum cuts by shortest augmenting paths (Edmonds and Karp 1972)."""

from itertools import pairwise
from typing import Any

from spinelearn.graph.core import as_graph
from spinelearn.reference.base import Reference
from spinelearn.reference.trees import neighbours


def minimum_cut(graph: Any, sources: list[int], sinks: list[int]) -> tuple[float, set[int]]:
    """The least weight that separates these rows, and the least side that holds the sources."""
    weights = neighbours(as_graph(graph))
    room, total, targets = [dict(edges) for edges in weights], 0.0, set(sinks)
    while True:
        came_from, queue = dict.fromkeys(sources, -1), list(sources)
        for v in queue:
            if v in targets:
                break
            for other, left in room[v].items():
                if other not in came_from and left > 1e-12 * weights[v][other]:
                    came_from[other] = v
                    queue.append(other)
        else:
            return total, set(came_from)
        path = [v]
        while came_from[path[-1]] >= 0:
            path.append(came_from[path[-1]])
        amount = min(room[tail][head] for head, tail in pairwise(path))
        for head, tail in pairwise(path):
            room[tail][head] -= amount
            room[head][tail] += amount
        total += amount


class MinCut(Reference):
    method = "mincut"

    def __init__(self, graph: Any) -> None:
        super().__init__(graph)
        self._revealed.separate(self.graph.components.of)
        self._cuts: dict[tuple[int, int], tuple[float, set[int]]] = {}

    def _take(self, row: int, code: int) -> None:
        self._cuts = {}

    def _scores(self, row: int) -> dict[int, float]:
        labels, component, scores = self._revealed.labels, self.graph.components.of, {}
        known = [v for v in self._revealed.labelled_rows().tolist() if component[v] == component[row]]
        for code in self._revealed.rivals(row):
            if (component[row], code) not in self._cuts:
                own, rest = [v for v in known if labels[v] == code], [v for v in known if labels[v] != code]
                self._cuts[component[row], code] = minimum_cut(self.graph, own, rest)
            scores[code], side = self._cuts[component[row], code]
            if row in side:
                return {code: 1.0}
        return scores
