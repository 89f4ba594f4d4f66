"""Minimum cuts by shortest augmenting paths (Edmonds and Karp 1972)."""

from itertools import pairwise
from typing import Any

from spinelearn.graph.core import as_graph
from spinelearn.reference.base import Reference
from spinelearn.reference.trees import neighbours


def minimum_cut(graph: Any, sources: list[int], sinks: list[int]) -> tuple[float, set[int]]:
    """Find a minimum cut, by shortest augmenting paths.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    sources : list of int
        The row numbers on one side.
    sinks : list of int
        Those on the other.

    Returns
    -------
    value : float
        The least weight of edges that separates them.
    side : set of int
        The smallest side of such a cut that holds the sources.

    Notes
    -----
    Edmonds and Karp (1972).

    Examples
    --------
    >>> from spinelearn import Graph, reference
    >>> reference.minimum_cut(Graph.from_edges([0, 1], [1, 2], [3, 2]), [0], [2])
    (2.0, {0, 1})
    """
    weights = neighbours(as_graph(graph))
    residual = [dict(edges) for edges in weights]
    targets = set(sinks)
    total = 0.0
    while True:
        came_from = dict.fromkeys(sources, -1)
        queue = list(sources)
        for v in queue:
            if v in targets:
                break
            for other, left in residual[v].items():
                if other not in came_from and left > 1e-12 * weights[v][other]:
                    came_from[other] = v
                    queue.append(other)
        else:
            return total, set(came_from)
        path = [v]
        while came_from[path[-1]] >= 0:
            path.append(came_from[path[-1]])
        amount = min(residual[tail][head] for head, tail in pairwise(path))
        for head, tail in pairwise(path):
            residual[tail][head] -= amount
            residual[head][tail] += amount
        total += amount


class MinCut(Reference):
    """Predict as `spinelearn.MinCut` does, by a fresh cut of each class from the rest after every label.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.

    Notes
    -----
    Blum and Chawla (2001).

    Examples
    --------
    The cheapest cut is the edge of weight 1:

    >>> from spinelearn import Graph, reference
    >>> learner = reference.MinCut(Graph.from_edges([0, 1, 2], [1, 2, 3], [2, 2, 1]))
    >>> learner.learn_many([0, 3], ["a", "b"])
    >>> learner.predict_many().labels.tolist()
    ['a', 'a', 'a', 'b']
    """

    method = "mincut"

    def __init__(self, graph: Any) -> None:
        super().__init__(graph)
        self._revealed.separate(self.graph.components.of)
        self._cuts: dict[tuple[int, int], tuple[float, set[int]]] = {}

    def _take(self, row: int, code: int) -> None:
        self._cuts = {}

    def _scores(self, row: int) -> dict[int, float]:
        labels = self._revealed.labels
        component = self.graph.components.of
        scores = {}
        known = [v for v in self._revealed.labelled_rows().tolist() if component[v] == component[row]]
        for code in self._revealed.rivals(row):
            if (component[row], code) not in self._cuts:
                own = [v for v in known if labels[v] == code]
                rest = [v for v in known if labels[v] != code]
                self._cuts[component[row], code] = minimum_cut(self.graph, own, rest)
            scores[code], side = self._cuts[component[row], code]
            if row in side:
                return {code: 1.0}
        return scores
