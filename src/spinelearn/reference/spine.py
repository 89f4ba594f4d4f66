"""The nearest labelled vertex on a spine (thesis 4.4.2), and the committee of such spines."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np
from sortedcontainers import SortedDict

from spinelearn._utils.arrays import Array, Rows
from spinelearn.bounds.mistakes import COMMITTEE_SLACK
from spinelearn.graph.core import Graph
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.spines import committee
from spinelearn.reference.base import Reference
from spinelearn.reference.trees import forest_of, neighbours
from spinelearn.trees.spanning import Forest


class LabelledSpine:
    """A spine with labels on it."""

    def __init__(self, graph: Graph, order: Rows) -> None:
        self.position = {row: at for at, row in enumerate(order.tolist())}
        self.component = graph.components.of.tolist()
        self.labelled: dict[int, SortedDict] = defaultdict(SortedDict)

    def mark(self, row: int, code: int) -> None:
        self.labelled[self.component[row]][self.position[row]] = code

    def around(self, row: int) -> list[tuple[int, int]]:
        """(position, class) of the nearest label on each side."""
        labelled = self.labelled[self.component[row]]
        index = labelled.bisect_left(self.position[row])
        return [labelled.peekitem(i) for i in (index - 1, index) if 0 <= i < len(labelled)]

    def closeness(self, row: int, steps: list[float] | None = None) -> dict[int, float]:
        """Minus the distance to the nearest label of each class in `around`."""
        scores: dict[int, float] = {}
        for at, code in self.around(row):
            low, high = sorted((at, self.position[row]))
            distance = high - low if steps is None else math.fsum(steps[low:high])
            scores[code] = max(-distance, scores.get(code, -math.inf))
        return scores


def _resistances(graph: Graph, forest: Forest) -> list[float]:
    """For each step along the spine, 1 / the least weight on the tree path between its ends."""
    around = neighbours(graph)
    parent = forest.parent.tolist()
    steps = []
    for before, row in pairwise(forest.order.tolist()):
        weights = [around[row].get(parent[row], math.inf)]
        while parent[row] >= 0 and before != parent[row]:
            weights.append(around[before][parent[before]])
            before = parent[before]
        steps.append(1 / min(weights))
    return steps


class Spine(Reference):
    """Predict as `spinelearn.Spine` does, from a sorted dictionary of the labelled positions.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    tree : {"strong", "dfs", "random"}, default="strong"
        The spanning tree, as in `linearize`. Only "dfs", the thesis's, depends on how the vertices are numbered.
    distance : {"hops", "resistance"}, default="hops"
        The mistake bound holds for "hops". With "resistance", a step along the spine costs 1 / the least weight on the
        tree path between its ends.
    seed : int, default=0
        Draws the random tree, and breaks the ties in any tree but "dfs".

    Notes
    -----
    Thesis section 4.4.2.

    Examples
    --------
    >>> from spinelearn import generators, reference
    >>> learner = reference.Spine(generators.path(4)[0])
    >>> learner.learn_many([0, 3], ["a", "b"])
    >>> learner.predict_many().labels.tolist()
    ['a', 'a', 'b', 'b']
    """

    method = "spine"
    tolerance = 1e-12

    def __init__(self, graph: Any, tree: str = "strong", distance: str = "hops", seed: int = 0) -> None:
        super().__init__(graph, tree=tree, distance=distance, seed=seed)
        forest = forest_of(self.graph, tree, seed)
        self._spine = LabelledSpine(self.graph, forest.order)
        self._steps = _resistances(self.graph, forest) if distance == "resistance" else None

    def _scores(self, row: int) -> dict[int, float]:
        return self._spine.closeness(row, self._steps)

    def _take(self, row: int, code: int) -> None:
        self._spine.mark(row, code)


class Committee(Reference):
    """Predict as `spinelearn.Committee` does, on the same spines.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    n_trees : int, default=16
        The number of spines. The first follows the strong tree, and the others strong trees on randomised weights.
    seed : int, default=0
        Randomises the weights, and breaks the ties in every tree.

    Notes
    -----
    Each spine is that of thesis section 4.4.2.

    Examples
    --------
    >>> from spinelearn import generators, reference
    >>> learner = reference.Committee(generators.path(4)[0])
    >>> learner.learn_many([0, 3], ["a", "b"])
    >>> learner.predict_many().labels.tolist()
    ['a', 'a', 'b', 'b']
    """

    method = "committee"
    traits = committee.Committee.traits

    def __init__(self, graph: Any, n_trees: int = 16, seed: int = 0) -> None:
        super().__init__(graph, n_trees=n_trees, seed=seed)
        self._spines = [
            LabelledSpine(self.graph, order) for order in committee.Committee(self.graph, n_trees, seed).orders
        ]
        self._around = neighbours(self.graph)

    def _prepare(self, saved: Saved | None) -> None:
        shape = (self.graph.n_components,)
        self._regret = np.zeros(shape, np.int64) if saved is None else saved.array("deficit", np.int64, shape)

    def _votes(self, row: int) -> dict[int, float]:
        labels = self._revealed.labels
        degrees = self.graph.degrees
        if labels[row] >= 0:
            return {int(labels[row]): 1.0}
        votes: dict[int, float] = defaultdict(float)
        for spine in self._spines:
            for at, code in spine.around(row):
                votes[code] += 1 / math.sqrt(abs(at - spine.position[row]))
        for other, weight in self._around[row].items():
            if labels[other] >= 0:
                share = weight / math.sqrt(degrees[row]) / math.sqrt(degrees[other])
                votes[int(labels[other])] += committee.NEIGHBOUR_SHARE * len(self._spines) * share
        return votes

    def _scores(self, row: int) -> dict[int, float]:
        trusted = self._regret[self.graph.components.of[row]] <= COMMITTEE_SLACK
        return self._votes(row) if trusted else self._spines[0].closeness(row)

    def _take(self, row: int, code: int) -> None:
        for spine in self._spines:
            spine.mark(row, code)

    def _learn_row(self, row: int, code: int) -> None:
        by_vote = self._winner(self._votes(row))
        by_spine = self._winner(self._spines[0].closeness(row))
        self._regret[self.graph.components.of[row]] += (by_vote != code) - (by_spine != code)
        super()._learn_row(row, code)

    def _own_state(self) -> dict[str, Array]:
        return {"deficit": self._regret.copy()}
