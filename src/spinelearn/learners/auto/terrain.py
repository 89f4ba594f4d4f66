"""What `Auto` reads from a graph before it sees any label."""

from functools import cached_property

import numpy as np

from spinelearn._utils.arrays import Array, Floats, sums_by
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.canonical import sealed
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.solvers.laplacian._sddm import ball_depths, neighbour_means
from spinelearn.solvers.laplacian.engine import Engine
from spinelearn.solvers.laplacian.multiscale import is_multiscale
from spinelearn.solvers.resistance.effective import graph_engine
from spinelearn.trees._heaviest import common_neighbours
from spinelearn.trees.spanning import by_strength

FAINTEST = 1e-2  # of its component's mean weight: the least that an edge counts for, in all but harmonic scores
MANY_TRIANGLES, MUCH_OVERLAP = 2.6, 0.15  # common neighbours of the mean edge: their number, and their share
SAMPLE = 2000  # edges
FLAT = 0.7  # a component that reaches from its first vertex this times the root of its size has at most two dimensions


class Terrain:
    def __init__(self, graph: Graph, threads: int) -> None:
        self.given, self.threads = graph, threads

    @cached_property
    def weighted(self) -> Graph:
        """Where triangles abound, an edge in many of them seldom crosses a border, so edges weigh their strength."""
        graph = self.given
        if self.flat.all() or is_multiscale(graph) or not _is_clustered(graph):
            return graph
        edges = by_strength(graph, self.threads)
        return graph_of_rows(graph.n_vertices, edges.a, edges.b, np.maximum(edges.scores(), 1e-300))

    @cached_property
    def tame(self) -> Graph:
        """The graph for all but harmonic scores."""
        return _floored(self.weighted)

    @cached_property
    def engine(self) -> Engine:
        return graph_engine(self.tame, self.threads)

    @cached_property
    def degrees(self) -> Floats:
        return self.tame.degrees / self.tame.unit

    @cached_property
    def entries(self) -> Floats:
        """A column: twice the number of edges in each component, or 1."""
        return np.maximum(sums_by(self.given.components.of, np.diff(self.given.indptr)), 1)[:, None]

    @cached_property
    def popularity(self) -> Floats:
        """The logarithm of each vertex's number of neighbours, less the mean in its component."""
        return self._off_mean(np.log1p(np.diff(self.given.indptr)))

    @cached_property
    def oddness(self) -> Floats:
        """A column: how far each vertex's number of edges and their mean weight are from the usual, squared."""
        graph = self.tame if self.weighted is self.given else _floored(self.given)
        weight = np.where(graph.degrees > 0, graph.degrees / np.maximum(np.diff(graph.indptr), 1), 1)
        beyond_twofold = np.maximum(np.abs(self._off_mean(np.log(weight))) - np.log(2), 0)
        return (np.square(self.popularity) + np.square(beyond_twofold))[:, None]

    def _off_mean(self, values: Floats) -> Floats:
        components = self.given.components
        return values - components.means(values)[components.of]

    @cached_property
    def flat(self) -> Array:
        """Whether each component is like a path or a planar mesh. There, and only there, harmonic scores do not
        flatten out as labels become scarce."""
        graph = self.given
        reach = ball_depths(graph.indptr, graph.indices, graph.components.roots, graph.n_vertices)
        return reach >= FLAT * np.sqrt(graph.components.sizes)

    def smoothed(self, values: Floats, hops: int) -> Floats:
        """The mean of `values` after a random walk of `hops` steps."""
        graph = self.tame
        parts = self.threads if len(graph.indices) * values.shape[1] > 500_000 else 1
        for _ in range(hops):
            source, values = values, np.empty(values.shape)
            jobs = [(source, values, len(values) * i // parts, len(values) * (i + 1) // parts) for i in range(parts)]
            parallel_map(lambda job: neighbour_means(graph.indptr, graph.indices, graph.weights, *job), jobs, parts)
        return values


def _floored(graph: Graph) -> Graph:
    """Without faint edges: a label that hangs by one has a potential that would drown all others."""
    if graph.weights is None or graph.weights.min() >= FAINTEST * graph.unit:
        return graph
    home, weights = np.repeat(graph.components.of, np.diff(graph.indptr)), graph.weights / graph.unit
    means = sums_by(home, weights) / np.maximum(np.bincount(home), 1)
    weights = np.maximum(weights / np.maximum(means, 1e-300)[home], FAINTEST)
    unit = float(weights.max())
    return Graph(sealed(graph.ids, graph.indptr, graph.indices, None if weights.min() == unit else weights, unit))


def _is_clustered(graph: Graph) -> bool:
    """Judged by some edges that are spread evenly over the rows."""
    entries = np.linspace(0, len(graph.indices) - 1, min(SAMPLE, len(graph.indices))).astype(np.int32)
    ends = np.searchsorted(graph.indptr, entries, side="right").astype(np.int32) - 1, graph.indices[entries]
    common = common_neighbours(graph.indptr, graph.indices, *ends)
    sizes = np.sqrt(np.prod([graph.indptr[end + 1] - graph.indptr[end] for end in ends], axis=0, dtype=np.float64))
    return bool(len(entries) and common.mean() >= MANY_TRIANGLES and (common / sizes).mean() >= MUCH_OVERLAP)
