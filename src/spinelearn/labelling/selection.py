"""Which vertices to label next: those that stand for the most vertices that are uncertain and unlike any label.

A vertex is covered as far as it is like its nearest label, and uncertain as far as a label of another class is equally
near. The batch greedily raises the cover, weighted by uncertainty: the facility location problem. Vertices that are
like their neighbours are preferred, since their labels hold for others. Random samples of the candidates and of the
vertices to be covered keep a round's cost nearly constant. The learner is fitted only on a mesh, where the embedding
cannot tell which of two distant labels is nearer.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.labelling.embedding import Embedding, embed_features, embed_walks

COLUMNS = 32  # of the embedding; twice as many for a batch that is larger
CANDIDATES = 400
TARGETS = 1000  # the vertices to be covered
USUAL_BATCH = 40  # both samples grow with a larger one,
USUAL_GRAPH = 20_000  # or with more vertices,
MOST_GROWTH = 4  # by up to this factor
PICKS = 200  # from one sample of each
BLOCK = 2000  # labels that are compared with a sample at a time
CURIOSITY = 0.1  # the uncertainty that every vertex has, as its class may not have been seen
TYPICALITY = 1.0  # the logarithm of the preference for the most typical candidate over the least
FEW_NEIGHBOURS = 5  # with which a candidate is about half as much preferred as with many
FAIR_SHARE = 0.2  # of a label: an unreached component that is due as much by its size goes first


class Situation(NamedTuple):
    """What a learner knows: `known[i]` has the class `classes[i]`, counted from 0."""

    graph: Graph
    known: Rows
    classes: Array
    uncertainty: Callable[[Rows], Floats]  # the learner's own, from 0 to 1 for each of some rows. It costs a fit
    features: Array | None  # a row of length 1 for each vertex, if the learner reaches across components by them


class Sample:
    """Some vertices, to be compared with others by their mean cosine in the embeddings. The first is by walks."""

    def __init__(self, rows: Array, graph: Graph, embeddings: list[Embedding]) -> None:
        self.rows = rows
        self._graph = graph
        self._embeddings = embeddings
        self._points = [each.points[rows] / len(embeddings) for each in embeddings]

    def likeness(self, others: Array) -> Array:
        """A row for each of `others`, and a column for each vertex of the sample."""
        by_walks, *by_features = (each.points[others] @ own.T for each, own in zip(self._embeddings, self._points))
        if self._graph.n_components > 1:
            component = self._graph.components.of
            by_walks *= component[others, None] == component[self.rows]
        return sum(by_features, by_walks)

    def nearest(self, others: Array) -> Array:
        """The greatest likeness of each vertex to any of `others`, or -1 if there are none."""
        nearest = np.full(len(self.rows), -1, np.float32)
        for start in range(0, len(others), BLOCK):
            np.maximum(nearest, self.likeness(others[start : start + BLOCK]).max(axis=0), out=nearest)
        return nearest

    def cover_and_uncertainty(self, labels_by_class: list[Rows]) -> tuple[Array, Array]:
        """The likeness to the nearest label, and the distance to it over that to the nearest of another class."""
        first = second = np.full(len(self.rows), -1, np.float32)
        for members in labels_by_class:
            nearest = self.nearest(members)
            second = np.maximum(second, np.minimum(first, nearest))
            first = np.maximum(first, nearest)
        return first, (1.001 - first) / (1.001 - second)

    def reliability(self) -> Floats:
        """Higher for the vertices whose labels are likelier to hold for those around them."""
        typicality = np.sum([each.typicality[self.rows] for each in self._embeddings], axis=0)
        quantile = np.sort(typicality).searchsorted(typicality) / len(typicality)
        neighbours = self._graph.indptr[self.rows + 1] - self._graph.indptr[self.rows]
        return np.exp(TYPICALITY * quantile) * (neighbours + 1) / (neighbours + 1 + FEW_NEIGHBOURS)


def choose(situation: Situation, allowed: Rows, count: int, seed: int, threads: int) -> Rows:
    """`count` of the unlabelled rows `allowed`, best first."""
    columns = COLUMNS if count <= COLUMNS else 2 * COLUMNS
    embeddings = [embed_walks(situation.graph, columns, seed, threads)]
    if situation.features is not None:
        embeddings.append(embed_features(situation.graph, situation.features, threads))
    rng = np.random.default_rng([seed, len(situation.known), 1])
    batch = allowed[:0]
    while (missing := count - len(batch)) > 0:
        picks = _pick(situation, embeddings, batch, allowed[~np.isin(allowed, batch)], min(missing, PICKS), rng)
        batch = np.concatenate([batch, picks])
    return batch


def _pick(
    situation: Situation, embeddings: list[Embedding], batch: Rows, allowed: Rows, count: int, rng: np.random.Generator
) -> Rows:
    """The next `count` rows of the batch, from one sample of candidates and one of targets."""
    graph = situation.graph
    component = graph.components.of
    taken = np.concatenate([situation.known, batch])
    unreached = graph.components.sizes * (situation.features is None)
    unreached[component[taken]] = 0
    unreached[unreached < max(FAIR_SHARE * graph.n_vertices / (len(taken) + count), 2)] = 0

    growth = min(max(1, count / USUAL_BATCH, graph.n_vertices / USUAL_GRAPH), MOST_GROWTH)
    offered = np.union1d(_drawn(allowed, CANDIDATES * growth, rng), _entries(allowed, component, unreached, count, rng))
    candidates = Sample(offered, graph, embeddings)
    free = np.delete(np.arange(graph.n_vertices, dtype=np.int32), taken)
    targets = Sample(_drawn(free, TARGETS * growth, rng), graph, embeddings)

    in_class_order = situation.known[np.argsort(situation.classes)]
    labels_by_class = np.split(in_class_order, np.bincount(situation.classes).cumsum()[:-1])
    cover, at_targets = targets.cover_and_uncertainty(labels_by_class)
    _, at_candidates = candidates.cover_and_uncertainty(labels_by_class)
    if embeddings[0].is_local and len(labels_by_class) > 1:
        at_targets = situation.uncertainty(targets.rows).astype(np.float32)
        at_candidates = situation.uncertainty(candidates.rows)

    surplus = candidates.likeness(targets.rows)  # what each candidate would add to the cover of each target
    surplus -= np.maximum(cover, targets.nearest(batch)).clip(0)[:, None]
    np.maximum(surplus, 0, out=surplus)
    preference = (at_candidates + CURIOSITY) * candidates.reliability()
    return offered[_greedy(surplus, at_targets + CURIOSITY, preference, component[offered], unreached, count)]


def _drawn(rows: Array, size: float, rng: np.random.Generator) -> Array:
    return rows if len(rows) <= size else rng.choice(rows, int(size), replace=False, shuffle=False)


def _entries(allowed: Rows, component: Rows, unreached: Array, count: int, rng: np.random.Generator) -> Rows:
    """A random row of `allowed` in each of the `count` largest `unreached` components that have one."""
    if len(unreached) == 1:
        return allowed[:0]
    shuffled = rng.permutation(allowed[unreached[component[allowed]] > 0])
    found, first = np.unique(component[shuffled], return_index=True)
    largest = np.argsort(-unreached[found], kind="stable")[:count]
    return shuffled[first[largest]]


def _greedy(
    surplus: Array, weights: Array, preference: Floats, component: Rows, unreached: Array, count: int
) -> list[int]:
    """The columns of `surplus` that gain most, one by one, but first one in each `unreached` component, by size."""
    gains = weights @ surplus
    picks: list[int] = []
    while True:
        worth = gains * preference
        worth[picks] = -np.inf
        sizes = unreached[component]
        worth[sizes < sizes.max()] = -np.inf
        best = int(worth.argmax())
        picks.append(best)
        if len(picks) == count:
            return picks
        unreached[component[best]] = 0
        raised = np.flatnonzero(surplus[:, best] > 0)
        rows = surplus[raised]
        lost = np.minimum(rows, rows[:, best, None])
        rows -= lost
        surplus[raised] = rows
        gains -= weights[raised] @ lost
