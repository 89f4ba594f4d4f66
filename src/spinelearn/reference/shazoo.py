"""Shazoo, by its definition, in O(n) for each fork that a query meets."""

import math
from typing import Any

from spinelearn.reference.base import Reference
from spinelearn.reference.trees import forest_of, neighbours


class Shazoo(Reference):
    """Predict as `spinelearn.Shazoo` does, with a fresh minimum cut for each fork that a query meets.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    tree : {"strong", "dfs", "random"}, default="strong"
        The spanning tree, as in `linearize`. Only "dfs", the thesis's, depends on how the vertices are numbered.
    seed : int, default=0
        Draws the random tree, and breaks the ties in any tree but "dfs".

    Notes
    -----
    Vitale, Cesa-Bianchi, Gentile and Zappella (2011).

    Examples
    --------
    The centre of a star is a fork, and follows the majority of its leaves:

    >>> from spinelearn import generators, reference
    >>> learner = reference.Shazoo(generators.star(5)[0])
    >>> learner.learn_many([1, 2, 3], ["a", "b", "b"])
    >>> learner.predict_one(0), learner.predict_one(4)
    ('b', 'b')
    """

    method = "shazoo"
    tolerance = 1e-10

    def __init__(self, graph: Any, tree: str = "strong", seed: int = 0) -> None:
        super().__init__(graph, tree=tree, seed=seed)
        parent = forest_of(self.graph, tree, seed).parent.tolist()
        self._around = [
            {other: weight for other, weight in edges.items() if parent[other] == v or parent[v] == other}
            for v, edges in enumerate(neighbours(self.graph))
        ]

    def _outwards(self, root: int) -> list[tuple[int, int]]:
        """(vertex, the one before it) on a search from `root` that stops at labels."""
        found = [(root, -1)]
        for v, before in found:
            if self._revealed.labels[v] < 0:
                found += [(other, v) for other in self._around[v] if other != before]
        return found

    def _cheapest(self, hinge: int) -> list[int]:
        """The classes that a minimum cut can give `hinge`."""
        classes = range(len(self._revealed.classes))
        costs = {}  # of the least cut beyond each vertex, for each class that it may have
        for v, before in reversed(self._outwards(hinge)):
            label = self._revealed.labels[v]
            costs[v] = [0.0 if label in (-1, code) else math.inf for code in classes]
            for child, weight in self._around[v].items() if label < 0 else ():
                if child != before:
                    least = min(costs[child])
                    costs[v] = [cost + min(below - least, weight) for cost, below in zip(costs[v], costs[child])]
        slack = self.tolerance * max(cost for cost in costs[hinge] if cost < math.inf)
        return [code for code in classes if costs[hinge][code] <= min(costs[hinge]) + slack]

    def _scores(self, row: int) -> dict[int, float]:
        labels = self._revealed.labels
        search = self._outwards(row)
        branches = dict.fromkeys([-1, *(v for v, _ in search)], 0)  # away from `row`, that hold a label
        for v, before in reversed(search):
            branches[before] += bool(labels[v] >= 0 or branches[v])

        # Walk towards the labels, as far as the first hinge in each direction.
        hinges = []
        walk = [(row, -1, 0.0, False)]
        for v, before, distance, label_behind in walk:
            if labels[v] >= 0 or branches[v] + label_behind >= 3:
                hinges.append((distance, self._cheapest(v)))
                continue
            for other, weight in self._around[v].items():
                if other != before and (labels[other] >= 0 or branches[other]):
                    walk.append((other, v, distance + 1 / weight, label_behind or branches[v] > 1))
        decided = {codes[0]: -distance for distance, codes in sorted(hinges, reverse=True) if len(codes) == 1}
        return decided or {code: 0.0 for _, codes in hinges for code in codes}
