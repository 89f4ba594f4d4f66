"""Which vertices to label next: those that stand for the most vertices that are uncertain and unlike any label.

Each vertex is a point on a sphere, near those whose random walks end in the same places. A vertex is covered as far as
it is like its nearest label, and the batch greedily raises the cover, weighted by uncertainty: the facility location
problem. Random samples of the candidates and of the vertices to be covered keep a round's cost nearly constant.
"""

from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.graph.neighbors.points import unit_rows
from spinelearn.labelling.diffusion import Diffusion, leak_factor

COLUMNS = 64  # of the points
LEAK = 0.1  # the chance that a step ends a walk
ROUNDS = 4  # of subspace iteration
ERROR = 0.03  # of each of its solves
FEATURES = 0.8  # their share in the likeness of two vertices, where they are given
CANDIDATES = 1000
TARGETS = 3000
PICKS = 200  # from one sample of each
BLOCK = 2000  # labels that are compared with the targets at a time
CURIOSITY = 0.02  # the uncertainty that even a confident vertex has, as its class may not have been seen
POPULARITY = 0.1  # the preference for one standard deviation more of log degree: such a label reaches further
FAIR_SHARE = 0.2  # of a label: an unreached component that is due as much by its size goes first

_points_of: WeakKeyDictionary[Graph, tuple[int, Array]] = WeakKeyDictionary()


class Situation(NamedTuple):
    """What a learner knows. `uncertainty` gives a number from 0 to 1 for each of some rows."""

    graph: Graph
    known: Rows
    uncertainty: Callable[[Rows], Floats]
    features: Array | None = None  # a row for each vertex, if the learner reaches across components by them


def choose(situation: Situation, allowed: Rows, count: int, seed: int, threads: int) -> Rows:
    """`count` of the unlabelled rows `allowed`, best first."""
    points = _walk_points(situation.graph, seed, threads)
    rng = np.random.default_rng([seed, len(situation.known), 1])
    taken = situation.known
    while (missing := len(situation.known) + count - len(taken)) > 0:
        picks = _pick(situation, points, taken, allowed, min(missing, PICKS), rng)
        taken = np.concatenate([taken, picks])
        allowed = allowed[~np.isin(allowed, picks)]
    return taken[len(situation.known) :]


def _walk_points(graph: Graph, seed: int, threads: int) -> Array:
    """Rows of length 1, whose inner products say how alike two vertices' walks are. They last as long as the graph."""
    kept = _points_of.get(graph)
    if kept is None or kept[0] != seed:
        n = graph.n_vertices
        rng = np.random.default_rng([seed, 0])
        diffusion = Diffusion(graph, LEAK * leak_factor(graph, rng.permutation(n), n // 10), threads)
        points = rng.standard_normal((n, COLUMNS))
        for done in range(ROUNDS):
            points = diffusion.smoothed(_half_whitened(points) if done else points, ERROR)
            points = unit_rows(points - points.mean(axis=0))  # or a few dense knots would take over the columns
        kept = _points_of[graph] = seed, points.astype(np.float32)
    return kept[1]


def _half_whitened(columns: Floats) -> Floats:
    """Each principal direction's variance replaced by its root, so that coarse clusters do not drown fine ones."""
    variances, directions = np.linalg.eigh(columns.T @ columns / len(columns))
    return columns @ (directions * np.maximum(variances, 1e-6) ** -0.25)


def _pick(
    situation: Situation, points: Array, taken: Rows, allowed: Rows, count: int, rng: np.random.Generator
) -> Rows:
    """The next `count` rows after those `taken`, from one sample of candidates and one of targets."""
    graph = situation.graph
    component = graph.components.of
    popularity = np.diff(graph.indptr) + 1.0
    unreached = graph.components.sizes * (situation.features is None)
    unreached[component[taken]] = 0
    unreached[unreached < max(FAIR_SHARE * graph.n_vertices / (len(taken) + count), 2)] = 0
    candidates = _candidates(allowed, popularity, component, unreached, count, rng)
    free = np.delete(np.arange(graph.n_vertices, dtype=np.int32), taken)
    targets = rng.choice(free, min(TARGETS, len(free)), replace=False)

    def likeness(rows: Rows) -> Array:
        """A row for each target and a column for each of `rows`, of at most 1."""
        by_walks = points[targets] @ points[rows].T
        if graph.n_components > 1:
            by_walks *= component[targets, None] == component[rows]
        if situation.features is None:
            return by_walks
        by_features = unit_rows(situation.features[targets]) @ unit_rows(situation.features[rows]).T
        return (1 - FEATURES) * by_walks + FEATURES * by_features

    cover = np.zeros(len(targets), np.float32)
    for start in range(0, len(taken), BLOCK):
        np.maximum(cover, likeness(taken[start : start + BLOCK]).max(axis=1), out=cover)
    uncertainty = situation.uncertainty(np.concatenate([targets, candidates])) + CURIOSITY
    weights = uncertainty[: len(targets)] * len(free) / len(targets)
    power = POPULARITY / max(np.log(popularity).std(), 0.2)
    preference = uncertainty[len(targets) :] * popularity[candidates] ** power

    surplus = np.maximum(likeness(candidates) - cover[:, None], 0)  # what each candidate would add to each cover
    gains = np.einsum("t,tc->c", weights, surplus)
    picks: list[int] = []
    for _ in range(count):
        worth = gains * preference
        worth[picks] = -np.inf
        sizes = unreached[component[candidates]]
        worth[sizes < sizes.max()] = -np.inf
        best = int(worth.argmax())
        picks.append(best)
        unreached[component[candidates[best]]] = 0
        raised = np.flatnonzero(surplus[:, best])
        lost = np.minimum(surplus[raised], surplus[raised, best, None])
        surplus[raised] -= lost
        gains -= np.einsum("t,tc->c", weights[raised], lost)
    return candidates[picks]


def _candidates(
    allowed: Rows, popularity: Floats, component: Rows, unreached: Array, count: int, rng: np.random.Generator
) -> Rows:
    """A sample of `allowed` that favours popular rows, and has one in the `count` largest `unreached` components."""
    drawn = allowed[np.argsort(rng.exponential(size=len(allowed)) / np.sqrt(popularity[allowed]))]
    offered, first = np.unique(component[drawn], return_index=True)
    largest = np.argsort(-unreached[offered], kind="stable")[:count]
    return drawn[np.union1d(np.arange(min(CANDIDATES, len(drawn))), first[largest])]
