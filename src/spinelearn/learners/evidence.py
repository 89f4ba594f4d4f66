"""The kinds of evidence that `Auto` weighs. Each is a table of scores, with a row for each vertex."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from spinelearn.arrays import Array, Floats, sums_by
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.learners.harmonic import harmonic_field
from spinelearn.learners.poisson import poisson_field
from spinelearn.learners.scored import Task
from spinelearn.parallel import parallel_map
from spinelearn.solvers._network import ball_depths, neighbour_means
from spinelearn.solvers.effective import graph_engine
from spinelearn.solvers.engine import Engine
from spinelearn.trees._heaviest import common_neighbours
from spinelearn.trees.spanning import by_strength

ROUNDS, HOPS = 4, 3  # of sharpening, and the most of smoothing in each
MEMORY = 0.15  # the share of the Poisson scores that each round keeps
CONFIDENCE = 1.5  # log-odds for each unit of a standardised score
MANY_TRIANGLES, MUCH_OVERLAP = 2.6, 0.15  # common neighbours of the mean edge: their number, and their share
SAMPLE = 2000  # edges
FLAT = 0.7  # a component that reaches from its first vertex this times the root of its size has at most two dimensions


class Evidence:
    def __init__(self, graph: Graph, threads: int) -> None:
        self._given, self.threads = graph, threads

    @cached_property
    def graph(self) -> Graph:
        """Where triangles abound, an edge in many of them seldom crosses a border, so edges weigh their strength."""
        graph = self._given
        if self._flat.all() or not _is_clustered(graph):
            return graph
        edges = by_strength(graph, self.threads)
        return graph_of_rows(graph.n_vertices, edges.a, edges.b, np.maximum(edges.scores(), 1e-300))

    @cached_property
    def _engine(self) -> Engine:
        return graph_engine(self.graph, self.threads)

    @cached_property
    def _flat(self) -> Array:
        """Whether each component is like a path or a planar mesh. There, and only there, harmonic scores do not
        flatten out as labels become scarce."""
        graph = self._given
        reach = ball_depths(graph.indptr, graph.indices, graph.components.roots, graph.n_vertices)
        return reach >= FLAT * np.sqrt(graph.components.sizes)

    def default(self, task: Task) -> Floats:
        """The best guess without validation, as log-odds."""
        flat = self._flat[task.contested]
        harmonic = harmonic_field(self.graph, task.rows, task.one_hot, self.threads)[0] if flat.any() else None
        return self._default(task, harmonic, None if flat.all() else self._sharpened(task, self._poisson(task)))

    def tables(self, task: Task) -> Iterator[Floats]:
        """The default first, then what validation may add to it. Each is scaled to about the same size."""
        harmonic, poisson = (
            harmonic_field(self.graph, task.rows, task.one_hot, self.threads, False)[0],
            self._poisson(task),
        )
        sharp = self._sharpened(task, poisson)
        yield self._default(task, harmonic, sharp)
        yield np.arcsinh(sharp)
        yield np.arcsinh(poisson)
        yield 3 * harmonic
        yield np.arcsinh(_standardised(task, harmonic))
        yield 2 * self._smoothed(task.scatter(task.one_hot), 1) * np.sqrt(np.diff(self.graph.indptr))[:, None]

    def popularity(self, task: Task) -> Floats:
        """A column: how far each vertex's number of neighbours is from the usual."""
        return _standardised(task, np.log1p(np.diff(self.graph.indptr))[:, None]) / 2

    def _default(self, task: Task, harmonic: Floats | None, sharp: Floats | None) -> Floats:
        on_flat = 0.0 if harmonic is None else np.log(np.maximum(harmonic, 0) + 1e-4)
        return np.where(self._flat[task.component, None], on_flat, 0.0 if sharp is None else CONFIDENCE * sharp)

    def _poisson(self, task: Task) -> Floats:
        return _standardised(task, poisson_field(self.graph, self._engine, task, decisive=False))

    def _sharpened(self, task: Task, start: Floats) -> Floats:
        """Turn scores into soft labels and diffuse them, a few times: class borders then settle on sparse cuts."""
        # Diffusion must not reach across a whole class.
        size, degree = np.count_nonzero(task.region), np.diff(self.graph.indptr)[task.region].mean()
        hops, scores = min(HOPS, int(np.log(max(size / task.k, 1)) / np.log(max(degree, 2)))), start
        for _ in range(ROUNDS if hops else 0):
            soft = task.softmax(CONFIDENCE * scores)
            soft[task.rows] = task.one_hot
            scores = _standardised(task, self._smoothed(soft, hops))
            scores *= 1 - MEMORY
            scores += MEMORY * start
        return scores

    def _smoothed(self, values: Floats, hops: int) -> Floats:
        graph = self.graph
        parts = self.threads if len(graph.indices) > 50_000 else 1
        for _ in range(hops):
            source, values = values, np.empty(values.shape)
            jobs = [(source, values, len(values) * i // parts, len(values) * (i + 1) // parts) for i in range(parts)]
            parallel_map(lambda job: neighbour_means(graph.indptr, graph.indices, graph.weights, *job), jobs, parts)
        return values


def _is_clustered(graph: Graph) -> bool:
    """Judged by some edges that are spread evenly over the rows."""
    entries = np.linspace(0, len(graph.indices) - 1, min(SAMPLE, len(graph.indices))).astype(np.int32)
    ends = np.searchsorted(graph.indptr, entries, side="right").astype(np.int32) - 1, graph.indices[entries]
    common = common_neighbours(graph.indptr, graph.indices, *ends)
    sizes = np.sqrt(np.prod([graph.indptr[end + 1] - graph.indptr[end] for end in ends], axis=0, dtype=np.float64))
    return bool(len(entries) and common.mean() >= MANY_TRIANGLES and (common / sizes).mean() >= MUCH_OVERLAP)


def _standardised(task: Task, scores: Floats) -> Floats:
    """Each component's columns centred, and their mean magnitude brought to 1. Works in place."""
    scores = task.centred(scores, np.ones(task.n))
    sizes = sums_by(task.component, np.einsum("ij->i", np.abs(scores)))
    sizes /= np.bincount(task.component) * np.maximum(np.count_nonzero(task.counts, axis=1), 1)
    sizes = np.where(sizes > 1e-13, sizes, np.inf)
    scores /= sizes[0] if len(sizes) == 1 else sizes[task.component, None]
    return scores
