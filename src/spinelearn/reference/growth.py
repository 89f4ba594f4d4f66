"""The vote by which the spine learners answer around edges that wait for the next build."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from spinelearn.graph.core import as_graph
from spinelearn.learners.spines.compiled import WALK_LIMITS
from spinelearn.reference.trees import neighbours

TIE = 1e-9  # rounding does not change a count


def local_vote(
    built: Any,
    waiting: list[tuple[int, int, float]],
    labels: Mapping[int, Any],
    by_spines: Callable[[int, float], Mapping[Any, float]],
    row: int,
) -> dict[Any, float]:
    """Walk one unit of mass out from a vertex, and count where it stops.

    Parameters
    ----------
    built : Graph, or anything that `Graph` takes
        The graph that the spines were built on.
    waiting : list of (int, int, float)
        The rows and the weight of each edge that has been added since, oldest first.
    labels : mapping
        The label of each labelled row.
    by_spines : callable
        Takes a built row and the share of the spines to ask. Gives their votes for each class, or nothing where they
        have no prediction.
    row : int
        The vertex to predict.

    Returns
    -------
    dict
        The mass that each class gets. It is empty if no mass stops within the limits.

    Examples
    --------
    New vertex 2 has an edge of weight 3 to a red label, and one of weight 1 to a blue one.

    >>> from spinelearn import reference
    >>> reference.local_vote([[0, 1], [1, 0]], [(0, 2, 3), (1, 2, 1)], {0: "red", 1: "blue"}, lambda *_: {}, 2)
    {'red': 0.75, 'blue': 0.25}
    """
    built_edges = neighbours(as_graph(built))
    waiting_edges = defaultdict(list)
    for a, b, weight in waiting:
        waiting_edges[a].append((b, weight))
        waiting_edges[b].append((a, weight))

    votes: dict[Any, float] = defaultdict(float)
    queue: dict[int, float] = {}  # the mass at each vertex that waits for its visit, in order of arrival

    def arrive(v: int, mass: float) -> None:
        if v in labels:
            votes[labels[v]] += mass
        else:
            queue[v] = queue.get(v, 0) + mass

    arrive(row, 1.0)
    visits = 0
    while queue:
        is_full = visits + len(queue) >= WALK_LIMITS.most_visits
        visits += 1
        v = next(iter(queue))
        mass = queue.pop(v)
        allowed = 0 if is_full else int(mass * WALK_LIMITS.most_edges + TIE)
        edges = list(built_edges[v].items()) if v < len(built_edges) else []
        by_class = by_spines(v, WALK_LIMITS.effort * mass - TIE) if len(edges) > allowed else {}
        if by_class:
            stopping = sum(weight for _, weight in edges)
            steps = waiting_edges[v][:allowed]
        elif is_full:
            continue
        else:
            stopping = 0
            steps = waiting_edges[v][: max(allowed, 1)] + edges[: max(allowed, 1)]
        total = stopping + sum(weight for _, weight in steps)
        for label, amount in by_class.items():
            votes[label] += mass * stopping / total * amount / sum(by_class.values())
        for other, weight in steps:
            arrive(other, mass * weight / total)
    return dict(votes)
