"""The vote by which the spine learners answer around edges that wait for the next build."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from spinelearn.graph.core import as_graph
from spinelearn.learners.spines.compiled import WALK_LIMITS
from spinelearn.reference.trees import neighbours


def local_vote(
    built: Any,
    waiting: list[tuple[int, int, float]],
    labels: Mapping[int, Any],
    by_spines: Callable[[int], Mapping[Any, float]],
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
        Gives the spines' share for each class at a built row, or nothing where they have no prediction.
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
    >>> reference.local_vote([[0, 1], [1, 0]], [(0, 2, 3), (1, 2, 1)], {0: "red", 1: "blue"}, lambda row: {}, 2)
    {'blue': 0.25, 'red': 0.75}
    """
    built_edges = neighbours(as_graph(built))
    waiting_edges = defaultdict(list)  # the latest first
    for a, b, weight in reversed(waiting):
        waiting_edges[a].append((b, weight))
        waiting_edges[b].append((a, weight))

    votes: dict[Any, float] = defaultdict(float)
    queue = [row]
    mass = {row: 1.0}
    for v in queue:
        if v in labels:
            votes[labels[v]] += mass[v]
            continue
        edges = built_edges[v] if v < len(built_edges) else {}
        shares = by_spines(v) if v < len(built_edges) else {}
        steps = waiting_edges[v][: WALK_LIMITS.most_neighbours]
        if not shares:
            steps += sorted(edges.items())[: WALK_LIMITS.most_neighbours]
        elif mass[v] < WALK_LIMITS.least_mass:
            steps = []
        stopping = sum(edges.values()) if shares else 0
        total = stopping + sum(weight for _, weight in steps)
        for label, share in shares.items():
            votes[label] += mass[v] * share * stopping / total
        for other, weight in steps:
            if other not in mass and len(queue) < WALK_LIMITS.most_visits:
                queue.append(other)
            if other in queue:  # mass that returns to a vertex already visited is lost
                mass[other] = mass.get(other, 0) + mass[v] * weight / total
    return dict(votes)
