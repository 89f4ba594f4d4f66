"""The kinds of evidence that `Auto` weighs. Each is a table of scores, with a row for each vertex."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spinelearn.arrays import Array, Floats, sums_by
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.graph.gate import sealed
from spinelearn.learners.harmonic import harmonic_field
from spinelearn.learners.poisson import poisson_field
from spinelearn.learners.scored import Task
from spinelearn.parallel import parallel_map
from spinelearn.solvers._network import ball_depths, neighbour_means
from spinelearn.solvers.effective import graph_engine
from spinelearn.solvers.engine import Engine
from spinelearn.solvers.multiscale import is_multiscale
from spinelearn.trees._heaviest import common_neighbours
from spinelearn.trees.spanning import by_strength

ROUNDS, HOPS = 3, 4  # of sharpening, and the most of smoothing in each
FAINTEST = 1e-8  # of the largest weight: the least that an edge counts for, in all but harmonic scores
MANY_TRIANGLES, MUCH_OVERLAP = 2.6, 0.15  # common neighbours of the mean edge: their number, and their share
SAMPLE = 2000  # edges
FLAT = 0.7  # a component that reaches from its first vertex this times the root of its size has at most two dimensions


class Fields(NamedTuple):
    harmonic: Floats
    poisson: Floats  # this and the rest are standardised, and compressed by arcsinh
    sharp: Floats  # Poisson scores, sharpened by diffusion
    centred: Floats  # harmonic scores, with each class on its own scale


class Evidence:
    def __init__(self, graph: Graph, threads: int) -> None:
        self._given, self.threads = graph, threads

    @cached_property
    def _exact(self) -> Graph:
        """Where triangles abound, an edge in many of them seldom crosses a border, so edges weigh their strength."""
        graph = self._given
        if self._flat.all() or is_multiscale(graph) or not _is_clustered(graph):
            return graph
        edges = by_strength(graph, self.threads)
        return graph_of_rows(graph.n_vertices, edges.a, edges.b, np.maximum(edges.scores(), 1e-300))

    @cached_property
    def _tame(self) -> Graph:
        """A label that hangs by a faint edge has a potential that would drown all others."""
        graph = self._exact
        if graph.weights is None or graph.weights.min() >= FAINTEST * graph.unit:
            return graph
        weights = np.maximum(graph.weights / graph.unit, FAINTEST)
        return Graph(sealed(graph.ids, graph.indptr, graph.indices, weights, 1.0))

    @cached_property
    def _engine(self) -> Engine:
        return graph_engine(self._tame, self.threads)

    @cached_property
    def _degrees(self) -> Floats:
        return self._tame.degrees / self._tame.unit

    @cached_property
    def _popularity(self) -> Floats:
        """The logarithm of each vertex's number of neighbours, less the mean in its component."""
        logs, components = np.log1p(np.diff(self._given.indptr)), self._given.components
        return logs - (sums_by(components.of, logs) / components.sizes)[components.of]

    @cached_property
    def _flat(self) -> Array:
        """Whether each component is like a path or a planar mesh. There, and only there, harmonic scores do not
        flatten out as labels become scarce."""
        graph = self._given
        reach = ball_depths(graph.indptr, graph.indices, graph.components.roots, graph.n_vertices)
        return reach >= FLAT * np.sqrt(graph.components.sizes)

    def default(self, task: Task) -> Floats:
        """The best guess without validation, as log-odds."""
        flat = self._flat[task.home]
        harmonic = harmonic_field(self._exact, task.rows, task.one_hot, self.threads, bool(flat.any()))[0]
        return self._default(task, harmonic, None if flat.all() else self._fields(task, harmonic))

    def tables(self, task: Task) -> Iterator[Floats]:
        """The default first, then what validation may add to it. Each is scaled to about the same size."""
        fields = self._fields(task, harmonic_field(self._exact, task.rows, task.one_hot, self.threads, False)[0])
        yield self._default(task, fields.harmonic, fields)
        yield 3 * fields.harmonic
        yield from fields[1:]
        # Labels two hops away also tell where neighbours tend to differ.
        yield np.arcsinh(_by_class(task, self._smoothed(task.sources, 2), self._degrees)) / 2

    def popularity(self, task: Task) -> Floats:
        """A column: how far each vertex's number of neighbours is from the usual."""
        return _standardised(task, self._popularity[:, None].copy()) / 2

    def _fields(self, task: Task, harmonic: Floats) -> Fields:
        poisson = poisson_field(self._tame, self._engine, task, decisive=False)
        typical = task.means(self._degrees[:, None])[task.component, 0]
        poisson = np.arcsinh(_scaled(task, poisson, np.minimum(1, 1e3 * self._degrees / np.maximum(typical, 1e-300))))
        centred = np.arcsinh(_by_class(task, harmonic.copy(), self._degrees))
        return Fields(harmonic, poisson, np.arcsinh(self._sharpened(task, poisson)), centred)

    def _default(self, task: Task, harmonic: Floats, fields: Fields | None) -> Floats:
        if fields is None:
            return np.log(np.maximum(harmonic, 0) + 1e-4)
        odds = self._blend(task, fields)
        if self._flat[task.home].any():
            flat = self._flat[task.component]
            odds[flat] = self._default(task, harmonic[flat], None)
        return odds

    def _blend(self, task: Task, fields: Fields) -> Floats:
        """The more harmonic scores vary, the more they count; with even degrees their means also tell class sizes.

        The coefficients were fitted for accuracy with up to 20 labels a class, on the graphs that the manual names.
        """
        harmonic, popularity = fields.harmonic, self._popularity[:, None]
        mass = task.means(harmonic, self._degrees)
        chance = np.square(mass).sum(axis=1, keepdims=True)
        variance = task.means(np.einsum("ij,ij->i", harmonic, harmonic)[:, None], self._degrees) - chance
        spread = np.sqrt(np.clip(variance / np.maximum(1 - chance, 1e-12), 0, 1))  # 0 if constant, 1 if all certain
        even = spread * np.exp(-4 * np.sqrt(task.means(np.square(popularity))))
        usual = task.by_component(task.one_hot * popularity[task.rows], task.home) / (task.counts + 3)
        prior = 0.8 * np.log(np.maximum(task.counts, 1)) - (0.3 + 4 * even) * np.log(np.maximum(mass, 1e-6))
        odds = task.at_vertices(np.maximum(1.15 - 8 * even, 0)) * fields.sharp
        odds += task.at_vertices(3 * spread) * fields.centred
        odds += task.at_vertices(2 + 33 * even) * harmonic
        odds += task.at_vertices(0.7 * usual) * popularity  # a class keeps to vertices as popular as its labels
        odds += task.at_vertices(prior - 0.7 * usual * (usual + 1))
        return odds

    def _sharpened(self, task: Task, start: Floats) -> Floats:
        """Turn scores into soft labels and diffuse them, a few times: class borders then settle on sparse cuts."""
        # Diffusion must not reach across a whole class.
        size, degree = np.count_nonzero(task.region), np.diff(self._given.indptr)[task.region].mean()
        hops, scores = int(np.clip(np.log(max(size / task.k, 1)) / np.log(max(degree, 2)), 1, HOPS)), start
        for turn in range(ROUNDS):
            soft = task.softmax((0.9 if turn else 0.5) * scores)
            soft[task.rows] = task.one_hot
            scores = _standardised(task, self._smoothed(soft, hops))
        return scores

    def _smoothed(self, values: Floats, hops: int) -> Floats:
        graph = self._tame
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
    """Each component's columns centred, then `_scaled`. Works in place."""
    return _scaled(task, task.centred(scores))


def _scaled(task: Task, scores: Floats, weights: Floats | None = None) -> Floats:
    """The mean magnitude in each component brought to 1. Works in place."""
    sizes = task.means(np.einsum("ij->i", np.abs(scores))[:, None], weights)
    sizes /= np.maximum(np.count_nonzero(task.counts, axis=1, keepdims=True), 1)
    scores /= task.at_vertices(np.where(sizes > 1e-13, sizes, np.inf))
    return scores


def _by_class(task: Task, scores: Floats, weights: Floats) -> Floats:
    """As `_standardised`, but centred with `weights`, and with a scale for each class. Works in place."""
    sizes = task.means(np.abs(task.centred(scores, weights)))
    scores /= task.at_vertices(np.where((sizes > 1e-10) & (task.counts > 0), sizes, np.inf))
    return scores
