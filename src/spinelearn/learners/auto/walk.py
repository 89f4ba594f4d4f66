"""The random walk along which `Auto` spreads everything, and what it reads from a graph before it sees a label."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows, sums_by
from spinelearn._utils.parallel import cached_property, parallel_map
from spinelearn.graph.canonical import from_canonical
from spinelearn.graph.core import Graph
from spinelearn.graph.products import neighbour_sums
from spinelearn.learners.auto._triangles import count_triangles, counting_steps
from spinelearn.solvers.laplacian._sddm import ball_depths
from spinelearn.solvers.laplacian.engine import Engine
from spinelearn.solvers.laplacian.multiscale import is_multiscale
from spinelearn.solvers.laplacian.sddm import SDDM

FAINTEST = 1e-2  # of its component's mean weight: the least that an edge counts for, in all but harmonic scores
MANY_TRIANGLES = 2.6  # common neighbours of the mean edge
MUCH_OVERLAP = 0.15  # the same, as a share of its ends' neighbours
DENSE = 128  # steps for each edge, beyond which triangles are not counted
MESH_REACH = 0.7  # a component whose reach is this times the root of its size has at most two dimensions
LEAK = 0.002  # the chance that a step ends the walk, which bounds the potentials behind a bottleneck
SMALL = 512  # vertices, up to which double precision and exact solves cost little


class Walk:
    """A graph, with the weights that `Auto` gives its edges.

    A field is an array with a row for each vertex, of any shape and of type `dtype`.
    """

    def __init__(self, graph: Graph, threads: int) -> None:
        self.graph = graph
        self.threads = threads
        self.n = graph.n_vertices
        self.component = graph.components.of
        self.neighbours = np.diff(graph.indptr)

    @cached_property
    def is_mesh(self) -> bool:
        """Whether most vertices lie in components like a path or a planar mesh.

        There, and only there, harmonic scores do not flatten out as labels become scarce.
        """
        graph = self.graph
        sizes = graph.components.sizes
        reach = ball_depths(graph.indptr, graph.indices, self._outskirts(), self.n)
        sizes = np.where(sizes > 0.1 * sizes.max(), sizes, 0)  # crumbs look like paths, and say nothing
        return bool(sizes[reach >= MESH_REACH * np.sqrt(sizes)].sum() > sizes.sum() / 2)

    def _outskirts(self) -> Array:
        """In each component, a vertex with the fewest neighbours; and among those, one whose neighbours have fewest."""
        counts = self.neighbours.astype(np.float32)
        second = neighbour_sums(self.graph, np.ones(len(self.graph.indices), np.float32), counts, self.threads)
        key = counts - 1 / (2 + second.astype(np.float64))
        least = np.full(self.graph.n_components, np.inf)
        np.minimum.at(least, self.component, key)
        candidates = np.flatnonzero(key == least[self.component])
        return candidates[np.unique(self.component[candidates], return_index=True)[1]].astype(np.int32)

    @cached_property
    def dtype(self) -> type:
        """Single precision, but where ties are common: on small graphs and along the borders in a mesh."""
        return np.float64 if self.n <= SMALL or self.is_mesh else np.float32

    @cached_property
    def weighted(self) -> Graph:
        """Where triangles abound, an edge in many of them seldom crosses a border, so it weighs more."""
        graph = self.graph
        if not graph.n_edges or self.is_mesh or is_multiscale(graph):
            return graph
        if counting_steps(graph.indptr, graph.indices) > DENSE * graph.n_edges:
            return graph
        triangles = self._count_triangles()
        if triangles.mean() < MANY_TRIANGLES:
            return graph
        inverse_roots = np.maximum(self.neighbours, 1) ** -0.5
        weights = np.repeat(inverse_roots, self.neighbours)
        weights *= inverse_roots[graph.indices]
        if np.einsum("i,i->", weights, triangles) < MUCH_OVERLAP * len(weights):
            return graph
        weights *= triangles + 1
        if graph.weights is not None:
            weights *= graph.weights / graph.unit
        return _with_weights(graph, weights)

    def _count_triangles(self) -> Rows:
        """For each entry of the graph."""
        graph = self.graph
        counts = np.empty(len(graph.indices), np.int32)
        parts = 4 * self.threads if len(counts) > 100_000 else 1

        def part(i: int) -> None:
            count_triangles(graph.indptr, graph.indices, counts, i * self.n // parts, (i + 1) * self.n // parts)

        parallel_map(part, range(parts), self.threads)
        return counts

    @cached_property
    def floored(self) -> Graph:
        """`weighted` without faint edges: a label that hangs by one has a potential that would drown all others."""
        graph = self.weighted
        if graph.weights is None or graph.weights.min() >= FAINTEST * graph.unit:
            return graph
        component = np.repeat(self.component, self.neighbours)
        weights = graph.weights / graph.unit
        means = sums_by(component, weights) / np.maximum(np.bincount(component), 1)
        return _with_weights(graph, np.maximum(weights / np.maximum(means, 1e-300)[component], FAINTEST))

    @cached_property
    def degrees(self) -> Floats:
        """Of `floored`, in units of its largest weight, and 1 for a vertex without edges."""
        return np.where(self.neighbours > 0, self.floored.degrees / self.floored.unit, 1.0)

    @cached_property
    def engine(self) -> Engine:
        """Solves with L + `LEAK` D."""
        return Engine(SDDM.of(self.floored, LEAK * self.degrees), self.threads)

    @cached_property
    def popularity(self) -> Floats:
        """The logarithm of each vertex's number of neighbours, less its mean."""
        logs = np.log1p(self.neighbours)
        return logs - logs.mean()

    @cached_property
    def _transitions(self) -> Floats:
        graph = self.floored
        chances = np.repeat(1 / self.degrees, self.neighbours)
        if graph.weights is not None:
            chances *= graph.weights / graph.unit
        return chances

    @cached_property
    def _single_transitions(self) -> Array:
        return self._transitions.astype(np.float32)

    def step(self, field: Array, hops: int = 1) -> Array:
        """The mean of `field` where a walk of `hops` steps ends, and 0 at a vertex without edges."""
        transitions = self._single_transitions if field.dtype == np.float32 else self._transitions
        for _ in range(hops):
            field = neighbour_sums(self.graph, transitions, field, self.threads)
        return field

    def smoothed(self, columns: Array, hops: int, restart: float) -> Array:
        """Personalised PageRank of `columns` with self loops and symmetric scaling, as in APPNP."""
        count = self.neighbours[:, None].astype(columns.dtype)
        root = np.sqrt(self.degrees[:, None] * (count + 1) / np.maximum(count, 1)).astype(columns.dtype)
        stay = (1 - restart) / (count + 1)
        move = stay * count
        field = columns / root
        start = restart * field
        for _ in range(hops):
            moved = self.step(field)
            moved *= move
            field *= stay
            field += moved
            field += start
        field *= root
        return field

    def means(self, field: Array, by_degree: bool = False) -> Array:
        """A row for each component: the mean of `field`, with equal weights or with the degrees."""
        averages = self._degree_averages if by_degree else self._plain_averages
        return (averages @ field.reshape(self.n, -1)).reshape(-1, *field.shape[1:])

    @cached_property
    def _plain_averages(self) -> Any:
        return self._averages(np.ones(self.n))

    @cached_property
    def _degree_averages(self) -> Any:
        return self._averages(self.degrees)

    def _averages(self, weights: Floats) -> Any:
        """The matrix that takes weighted means over the components."""
        shares: Array = (weights / sums_by(self.component, weights)[self.component]).astype(self.dtype)
        if self.graph.n_components == 1:
            return shares[None]
        return sp.csc_array((shares, self.component, np.arange(self.n + 1)), shape=(self.graph.n_components, self.n))

    def at_vertices(self, values: Array) -> Array:
        """Rows that broadcast over the vertices, from a row for each component."""
        return values if len(values) == 1 else values[self.component]


def _with_weights(graph: Graph, weights: Floats) -> Graph:
    unit = float(weights.max())
    return Graph(
        from_canonical(graph.ids, graph.indptr, graph.indices, weights if weights.min() < unit else None, unit)
    )
