"""The random walk along which `Auto` spreads everything, and what it reads from a graph before it sees a label."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows, sums_by
from spinelearn._utils.parallel import cached_property, parallel_map
from spinelearn.graph.canonical import from_canonical
from spinelearn.graph.core import Graph, row_sums
from spinelearn.graph.products import neighbour_sums
from spinelearn.learners.auto._triangles import count_triangles, counting_steps
from spinelearn.learners.laplacian.precision import Effort
from spinelearn.learners.laplacian.random_walk import harmonic_scores
from spinelearn.solvers.laplacian._sddm import ball_depths
from spinelearn.solvers.laplacian.dirichlet import Dirichlet, reach_of
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.multiscale import is_multiscale
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.trees._heaviest import common_neighbours

FAINTEST = 1e-2  # of its component's mean weight: the least that an edge counts for
MANY_TRIANGLES = 2.6  # common neighbours of the mean edge
MUCH_OVERLAP = 0.15  # the same, as a share of its ends' neighbours
SAMPLE = 512  # edges whose overlap shows that counting all triangles would be in vain
WORTH_SAMPLING = 2**15  # edges, below which that costs about as much as counting
DENSE = 128  # steps for each edge, beyond which triangles are not counted
MESH_REACH = 0.7  # a component whose reach is this times the root of its size has at most two dimensions
SMALL = 512  # vertices, up to which double precision and exact solves cost little
EXACT = 1e-12
STRETCH = 2**14  # rows that are added up in single precision
BLOCK = 2**18  # numbers of a field that are mapped at a time, so that the steps between stay in the cache
AT_A_TIME = 2**25  # unknowns of a solve
HUGE = 2**20  # vertices, beyond which memory counts for more than ties

Field = Any  # a row for each vertex, which only the methods of a `Walk` may touch: here an array


class Walk:
    """A graph, with the weights that `Auto` gives its edges.

    The evidence of the edges handles fields only through these methods, so a walk whose fields are spread over a
    cluster can stand in. `component`, `neighbours`, `degrees` and `popularity` are plain vectors.
    """

    def __init__(self, graph: Graph, threads: int) -> None:
        self.graph = graph
        self.threads = threads
        self.n = graph.n_vertices
        self.n_entries = len(graph.indices)
        self.n_components = graph.n_components
        self.component = graph.components.of
        self.neighbours = np.diff(graph.indptr)

    @cached_property
    def is_mesh(self) -> bool:
        """Whether most vertices lie in components like a path or a planar mesh.

        There, and only there, harmonic scores do not flatten out as labels become scarce.
        """
        sizes = np.bincount(self.component)
        sizes = np.where(sizes > 0.1 * sizes.max(), sizes, 0)  # crumbs look like paths, and say nothing
        least = MESH_REACH * np.sqrt(sizes)
        return all(sizes[reach >= least].sum() > sizes.sum() / 2 for reach in self._reaches(self._outskirts()))

    def _reaches(self, starts: Array) -> Iterator[Array]:
        """Ever lower bounds on the hops from each component's start to its farthest vertex. The last is exact."""
        yield ball_depths(self.graph.indptr, self.graph.indices, starts, self.n)

    def _outskirts(self) -> Array:
        """In each component, a vertex with the fewest neighbours; and among those, one whose neighbours have fewest."""
        key = self.neighbours - 1 / (2 + self._second_neighbours().astype(np.float64))
        least = np.full(self.n_components, np.inf)
        np.minimum.at(least, self.component, key)
        candidates = np.flatnonzero(key == least[self.component])
        return candidates[np.unique(self.component[candidates], return_index=True)[1]].astype(np.int32)

    def _second_neighbours(self) -> Array:
        """For each vertex, how many neighbours its neighbours have in all."""
        counts = self.neighbours.astype(np.float32)
        return neighbour_sums(self.graph, np.ones(self.n_entries, np.float32), counts, self.threads)

    @cached_property
    def dtype(self) -> type:
        """Single precision, but where ties are common and memory is cheap: on small graphs, and in most meshes."""
        return np.float64 if self.n <= SMALL or (self.is_mesh and self.n <= HUGE) else np.float32

    @property
    def has_triangles(self) -> bool:
        """Whether edges are weighed by their triangles."""
        return self.weighted is not self.graph

    @cached_property
    def weighted(self) -> Graph:
        """Where triangles abound, an edge in many of them seldom crosses a border, so it weighs more."""
        graph = self.graph
        if not graph.n_edges or self.is_mesh or is_multiscale(graph):
            return graph
        if graph.n_edges > WORTH_SAMPLING and self._sampled_overlap() < MUCH_OVERLAP / 2:
            return graph
        if counting_steps(graph.indptr, graph.indices) > DENSE * graph.n_edges:
            return graph
        triangles = self._count_triangles()
        if triangles.mean() < MANY_TRIANGLES:
            return graph
        weights, overlap = triangle_weights(self.neighbours, self.n, graph.indices, triangles)
        if overlap < MUCH_OVERLAP * len(weights):
            return graph
        if graph.weights is not None:
            weights *= graph.weights / graph.unit
        return _with_weights(graph, weights)

    def _sampled_overlap(self) -> float:
        """An estimate of the mean edge's. At `MUCH_OVERLAP`, half of that is over four standard errors away."""
        graph = self.graph
        entries = np.random.default_rng(0).integers(self.n_entries, size=SAMPLE, dtype=graph.indptr.dtype)
        tails = (graph.indptr.searchsorted(entries, side="right") - 1).astype(np.int32)
        heads = graph.indices[entries]
        triangles = common_neighbours(graph.indptr, graph.indices, tails, heads)
        return float(np.mean(triangles / np.sqrt(self.neighbours[tails]) / np.sqrt(self.neighbours[heads])))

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
        weights = graph.weights / graph.unit
        if self.n_components == 1:
            means = weights.mean()
        else:
            totals = sums_by(self.component, row_sums(graph.indptr, weights))
            means = totals / np.maximum(sums_by(self.component, self.neighbours), 1)
            means = np.repeat(means[self.component], self.neighbours)
        return _with_weights(graph, floored_weights(weights, means))

    @cached_property
    def degrees(self) -> Floats:
        """Of `floored`, in units of its largest weight, and 1 for a vertex without edges."""
        return np.where(self.neighbours > 0, self.floored.degrees / self.floored.unit, 1.0)

    @cached_property
    def popularity(self) -> Array:
        """The logarithm of each vertex's number of neighbours, less its mean."""
        logs = np.log1p(self.neighbours, dtype=self.dtype)
        logs -= logs.mean(dtype=np.float64)
        return logs

    def field(self, vector: Array) -> Field:
        """The field of one number for each vertex."""
        return vector

    def map(self, function: Callable[..., Array], *fields: Field, **by_component: Array) -> Field:
        """The field that `function` makes, row by row, without changing its arguments.

        Each of `by_component` has a row for each component, or one for all. `function` gets rows that broadcast.
        """
        apply = partial(self._on_rows, function, fields, by_component)
        first, *others = self._row_blocks(fields)
        start = apply(first)
        if not others:
            return start
        field = np.empty_like(start, shape=(self.n, *start.shape[1:]))
        field[first] = start
        parallel_map(lambda rows: np.copyto(field[rows], apply(rows)), others, self.threads)
        return field

    def total(self, function: Callable[..., Array], *fields: Field, **by_component: Array) -> Array:
        """As `map`, for a function that sums over the rows which it is given: its sum over all vertices."""
        apply = partial(self._on_rows, function, fields, by_component)
        return np.sum(parallel_map(apply, self._row_blocks(fields), self.threads), axis=0)

    def _row_blocks(self, fields: tuple[Field, ...]) -> list[slice]:
        """They do not depend on the threads, so neither does any rounding."""
        size = sum(field.size for field in fields)
        count = min(size // BLOCK, self.n) if size > 4 * BLOCK else 1
        return [slice(self.n * i // count, self.n * (i + 1) // count) for i in range(count)]

    def _on_rows(
        self, function: Callable[..., Array], fields: tuple[Field, ...], by_component: dict[str, Array], rows: slice
    ) -> Array:
        component = self.component[rows]
        local = {name: each if len(each) == 1 else each.take(component, axis=0) for name, each in by_component.items()}
        return function(*(field[rows] for field in fields), **local)

    def means(self, field: Field, by_degree: bool = False) -> Array:
        """A row for each component: the mean of `field`, with equal weights or with the degrees."""
        averages = self._degree_averages if by_degree else self._plain_averages
        columns = field.reshape(self.n, -1)
        if self.n_components == 1:
            stretches = [slice(start, start + STRETCH) for start in range(0, self.n, STRETCH)]
            means = np.sum([averages[rows] @ columns[rows] for rows in stretches], axis=0, dtype=np.float64)
        else:
            means = averages @ columns
        return means.astype(field.dtype).reshape(-1, *field.shape[1:])

    def gather(self, field: Field, rows: Array) -> Array:
        """A copy of some rows."""
        return field[rows]

    def scatter(self, rows: Array, values: Array) -> Field:
        """The field with these rows, and 0 elsewhere."""
        return self.with_rows(np.zeros((self.n, *values.shape[1:]), values.dtype), rows, values)

    def with_rows(self, field: Field, rows: Array, values: Array, where: Array | None = None) -> Field:
        """`field`, which is used up, with `values` in these rows; only `where` that mask is true, if there is one."""
        field[rows] = values if where is None else np.where(where, values, field[rows])
        return field

    def step(self, field: Field, hops: int = 1) -> Field:
        """The mean of `field` where a walk of `hops` steps ends, and 0 at a vertex without edges."""
        transitions = self._transitions.astype(field.dtype, copy=False)
        for _ in range(hops):
            field = neighbour_sums(self.graph, transitions, field, self.threads)
        return field

    def extend(self, rows: Rows, values: Array, error: float) -> Field:
        """The harmonic extension of `values` from `rows`, in their type, and 0 where none of them reaches.

        Edges keep their own weights, however faint. An `error` of 0 decides every close call.
        """
        graph = self.graph
        if error and self.n > SMALL and not is_multiscale(graph):
            problem = Dirichlet(SDDM.of(graph), rows, reach_of(self.component, rows), self.threads)
            if not problem.engine.uneven:
                field = self.scatter(rows, values)
                for block in self._blocks(values.shape[1]):
                    field[problem.free, block] = problem.extend(values[:, block].astype(float), Accuracy(error=error))
                return field
        effort = Effort.PLAIN if error else Effort.DECISIVE
        scores, _ = harmonic_scores(graph, rows, values.astype(np.float64), self.threads, effort)
        return scores.astype(values.dtype, copy=False)

    def solve(self, excess: Floats, rows: Rows, sources: Array, error: float) -> Field:
        """The solution of (L + diag(`excess`)) x = b in the type of `sources`: the `rows` of b that are not 0.

        L has the walk's weights, in the unit of `degrees`. Every component has some excess.
        """
        engine = Engine(SDDM.of(self.floored, excess), self.threads)
        accuracy = Accuracy(error=error if self.n > SMALL else EXACT)
        field = np.empty((self.n, sources.shape[1]), sources.dtype)
        for block in self._blocks(sources.shape[1]):
            field[:, block] = engine.solve(self.scatter(rows, sources[:, block].astype(float)), accuracy)
        return field

    @property
    def width(self) -> int:
        """How many columns to solve for at a time. The solver holds each many times over."""
        return max(AT_A_TIME // self.n, 1)

    def _blocks(self, count: int) -> list[slice]:
        return [slice(first, first + self.width) for first in range(0, count, self.width)]

    @cached_property
    def _transitions(self) -> Array:
        graph = self.floored
        chances: Array = np.repeat((1 / self.degrees).astype(self.dtype), self.neighbours)
        if graph.weights is not None:
            chances *= (graph.weights / graph.unit).astype(self.dtype, copy=False)
        return chances

    def smoothed(self, columns: Array, hops: int, restart: float) -> Array:
        """Personalised PageRank of `columns` with self loops and symmetric scaling, as in APPNP."""
        count = self.neighbours[:, None].astype(columns.dtype)
        root = np.sqrt(self.degrees[:, None] * (count + 1) / np.maximum(count, 1)).astype(columns.dtype)
        stay = (1 - restart) / (count + 1)
        moves = self._transitions.astype(columns.dtype) * np.repeat(stay * count, self.neighbours)
        hop = sp.csr_array((moves, self.graph.indices, self.graph.indptr), (self.n, self.n)) + sp.diags_array(
            stay[:, 0]
        )
        field = np.divide(columns, root, order="C")
        start = restart * field
        spare = np.empty_like(field)
        for _ in range(hops):
            field, spare = neighbour_sums(hop, hop.data, field, self.threads, spare), field
            field += start
        field *= root
        return field

    @cached_property
    def _plain_averages(self) -> Any:
        return self._averages(np.ones(self.n))

    @cached_property
    def _degree_averages(self) -> Any:
        return self._averages(self.degrees)

    def _averages(self, weights: Floats) -> Any:
        """The matrix that takes weighted means over the components, or a vector if there is only one."""
        if self.n_components == 1:
            return (weights / weights.sum()).astype(self.dtype)
        shares = weights / sums_by(self.component, weights)[self.component]
        shares = shares.astype(self.dtype if self.n <= STRETCH else np.float64)
        return sp.csc_array((shares, self.component, np.arange(self.n + 1)), shape=(self.n_components, self.n))


def triangle_weights(neighbours: Array, n: int, indices: Rows, triangles: Rows) -> tuple[Floats, float]:
    """For the entries of the first `n` rows, the factors that their triangles give them; and their total overlap."""
    inverse_roots = np.maximum(neighbours, 1) ** -0.5
    weights = np.repeat(inverse_roots[:n], neighbours[:n])
    weights *= inverse_roots.take(indices)
    overlap = float(np.einsum("i,i->", weights, triangles))
    weights *= triangles + 1
    return weights, overlap


def floored_weights(weights: Floats, means: Floats) -> Floats:
    """`weights` in units of the `means` of their components, with none too faint."""
    scaled = weights / np.maximum(means, 1e-300)
    return np.maximum(scaled, FAINTEST, out=scaled)


def _with_weights(graph: Graph, weights: Floats) -> Graph:
    unit = float(weights.max())
    return Graph(
        from_canonical(graph.ids, graph.indptr, graph.indices, weights if weights.min() < unit else None, unit)
    )
