"""The default method on a graph in parts: `Auto`'s own evidence and weights, on a walk whose fields are spread out."""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dask
import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows, sums_by
from spinelearn._utils.parallel import cached_property
from spinelearn.dask._depths import HOP
from spinelearn.dask.many_classes import Sharing
from spinelearn.dask.methods import Problem, solve_decisively
from spinelearn.dask.parts import Field, Part, PartedGraph, group_sums, with_halo
from spinelearn.dask.triangles import triangle_counts
from spinelearn.graph._products import multiply
from spinelearn.learners.auto import walk as rules
from spinelearn.learners.auto.inference import Inference
from spinelearn.solvers.laplacian.multiscale import WIDEST_PLAIN


def auto(problem: Problem) -> tuple[Field, Floats]:
    """The chances, and the scale of each group's. As in one process, only contested components have a say."""
    walk = PartedWalk(problem)
    labels = problem.labels
    kept = problem.tally.contested[walk.component[labels.rows]]
    codes, columns = np.unique(labels.codes[kept], return_inverse=True)
    chances = Inference(walk, labels.rows[kept], columns).chances()
    if len(codes) < len(labels.classes):
        chances = walk.map(partial(_widened, columns=codes, k=len(labels.classes)), chances)
    return chances, np.ones(len(problem.tally.counts))


def merged_auto(sharing: Sharing) -> tuple[Field, Floats]:
    """As `auto`, with a column for each colour."""
    problem = sharing.problem
    merged = sharing.merged
    rows = problem.labels.rows[merged.rows]
    chances = Inference(PartedWalk(problem), rows, merged.columns, unmerged=merged.unmerged).chances()
    return chances, np.ones(len(problem.tally.counts))


class PartedWalk(rules.Walk):
    """Rows and plain vectors are those of one process, and stay with the client. Fields lie on the workers."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._graph = graph = problem.graph
        self._tasks = tasks = graph.tasks
        self.n = graph.n
        self.n_entries = graph.entries
        self._row = tasks.gather(tasks.submit(0, operator.attrgetter("row"), graph.layout))
        self._position = np.empty(self.n, np.int32)
        self._position[self._row] = np.arange(self.n, dtype=np.int32)
        self._neighbours = tasks.map(operator.attrgetter("neighbours"), graph.parts)
        self.neighbours = self._vector(self._neighbours)
        self.component = self._vector(graph.component)
        self.n_components = int(self.component.max()) + 1

        weighted = self._by_triangles()
        self._has_triangles = weighted is not graph
        self._floored = self._without_faint_edges(weighted)
        self._degrees = tasks.map(_degrees, self._floored.parts)
        self._chances = tasks.map(_transitions, self._floored.parts, self._degrees, dtype=self.dtype)

        # From here on, all components without labels count as one, so that rows for each component stay few.
        self.component = problem.tally.groups(self.component)
        self.n_components = int(self.component.max()) + 1

    @property
    def has_triangles(self) -> bool:
        return self._has_triangles

    @cached_property
    def degrees(self) -> Floats:
        return self._vector(self._degrees)

    def field(self, vector: Array) -> Field:
        shares = np.split(vector.take(self._row), self._graph.bounds[1:-1])
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):  # its advice is to scatter
            return self._tasks.map(np.array, shares)

    def map(self, function: Callable[..., Array], *fields: Field, **by_component: Array) -> Field:
        return self._tasks.map(partial(_apply, function, by_component), self._problem.group, *fields)

    def total(self, function: Callable[..., Array], *fields: Field, **by_component: Array) -> Array:
        return self._sum(self.map(function, *fields, **by_component))

    def means(self, field: Field, by_degree: bool = False) -> Array:
        weights = self._degrees if by_degree else [None] * len(field)
        totals = self._totals[by_degree]
        return self._sum(self._tasks.map(_share_of_means, field, self._problem.group, weights, totals=totals))

    def gather(self, field: Field, rows: Array) -> Array:
        local, places = zip(*self._graph.deal(self._position[rows], np.arange(len(rows))))
        values = np.concatenate(self._tasks.gather(self._tasks.map(operator.getitem, field, local)))
        return values[np.argsort(np.concatenate(places))]

    def scatter(self, rows: Array, values: Array) -> Field:
        return self._tasks.map(_scattered, np.diff(self._graph.bounds), self._graph.deal(self._position[rows], values))

    def with_rows(self, field: Field, rows: Array, values: Array, where: Array | None = None) -> Field:
        positions = self._position[rows]
        masks = [None] * len(field) if where is None else [mask for _, mask in self._graph.deal(positions, where)]
        return self._tasks.map(_with_rows, field, self._graph.deal(positions, values), masks)

    def step(self, field: Field, hops: int = 1) -> Field:
        for _ in range(hops):
            field = self._tasks.map(_product, self._graph.parts, self._chances, field, self._graph.borders(field))
        return field

    def extend(self, rows: Rows, values: Array, error: float) -> Field:
        free = self._tasks.map(_unmarked, self._reached_by(rows), self.scatter(rows, np.ones(len(rows), bool)))
        solver = self._problem.solver(self._graph, None, free)
        k = values.shape[1]
        if error:
            x = solver.solve(None, self.scatter(rows, values.astype(np.float64)), k, self._error(error))
        else:
            start = self.scatter(rows, values.astype(np.float64))
            x, _ = solve_decisively(solver, None, start, k, lambda x: (x, np.ones(1)))
        return self._tasks.map(np.asarray, x, dtype=values.dtype)

    def solve(self, excess: Floats, rows: Rows, sources: Array, error: float) -> Field:
        solver = self._problem.solver(self._floored, self.field(excess), self._reached_by(rows))
        b = self.scatter(rows, sources.astype(np.float64))
        x = solver.solve(b, self._tasks.map(np.zeros_like, b), sources.shape[1], self._error(error))
        return self._tasks.map(np.asarray, x, dtype=sources.dtype)

    def _error(self, error: float) -> float:
        return error if self.n > rules.SMALL else rules.EXACT

    def _reached_by(self, rows: Rows) -> Field:
        reached = np.zeros(self.n_components, bool)
        reached[self.component[rows]] = True
        return self._tasks.map(reached.take, self._problem.group)

    @cached_property
    def _totals(self) -> tuple[Array, Array]:
        """Each component's size and volume."""
        return np.bincount(self.component), sums_by(self.component, self.degrees)

    def _sum(self, results: Field) -> Any:
        return self._tasks.gather(self._graph.total(results))

    def _vector(self, field: Field) -> Array:
        return np.concatenate(self._tasks.gather(field)).take(self._position)

    def _second_neighbours(self) -> Array:
        halos = self._graph.borders(self._neighbours)
        return self._vector(self._tasks.map(_second_neighbours, self._graph.parts, halos))

    def _reaches(self, starts: Array) -> Iterator[Array]:
        tasks = self._tasks
        for depths in self._graph.searches(self._position[starts]):
            deepest = tasks.map(_deepest, depths, self._graph.component, count=self.n_components)
            yield tasks.gather(tasks.reduce(np.maximum.reduce, deepest)) // HOP

    def _by_triangles(self) -> PartedGraph:
        """As `Walk.weighted`."""
        tasks = self._tasks
        graph = self._graph
        if self.is_mesh or graph.lightest * WIDEST_PLAIN < 1:
            return graph
        halos = graph.borders(self._neighbours)
        if self._sum(tasks.map(_counting_steps, graph.parts, halos)) > rules.DENSE * graph.entries:
            return graph
        triangles = triangle_counts(graph)
        if self._sum(tasks.map(np.sum, triangles)) < rules.MANY_TRIANGLES * graph.entries:
            return graph
        weighed = tasks.map(_triangle_weights, graph.parts, halos, triangles)
        if self._sum(tasks.map(operator.getitem, weighed, item=1)) < rules.MUCH_OVERLAP * graph.entries:
            return graph
        return graph.with_weights(tasks.map(operator.getitem, weighed, item=0))

    def _without_faint_edges(self, graph: PartedGraph) -> PartedGraph:
        """As `Walk.floored`."""
        if graph.lightest >= rules.FAINTEST:
            return graph
        volumes = self._sum(self._tasks.map(_volumes, graph.parts, graph.component, count=self.n_components))
        means = volumes / np.maximum(sums_by(self.component, self.neighbours), 1)
        return graph.with_weights(self._tasks.map(_floored, graph.parts, graph.component, means=means))


def _apply(function: Callable[..., Array], by_component: dict[str, Array], group: Rows, *blocks: Array) -> Array:
    local = {name: rows if len(rows) == 1 else rows.take(group, axis=0) for name, rows in by_component.items()}
    return function(*blocks, **local)


def _widened(chances: Floats, columns: Array, k: int) -> Floats:
    wide = np.zeros((len(chances), k))
    wide[:, columns] = chances
    return wide


def _share_of_means(values: Array, group: Rows, weights: Floats | None, totals: Array) -> Array:
    shares = (1 if weights is None else weights) / totals.take(group)
    return group_sums(group, len(totals), values, shares).astype(values.dtype)


def _scattered(n: int, dealt: tuple[Array, Array]) -> Array:
    rows, values = dealt
    block = np.zeros((n, *values.shape[1:]), values.dtype)
    block[rows] = values
    return block


def _with_rows(block: Array, dealt: tuple[Array, Array], where: Array | None) -> Array:
    rows, values = dealt
    block = block.copy()
    block[rows] = values if where is None else np.where(where, values, block[rows])
    return block


def _unmarked(mask: Array, marked: Array) -> Array:
    return mask & ~marked


def _degrees(part: Part) -> Floats:
    return np.where(part.neighbours > 0, part.degrees(), 1.0)


def _transitions(part: Part, degrees: Floats, dtype: type) -> Array:
    chances: Array = np.repeat((1 / degrees).astype(dtype), part.neighbours)
    if part.weights is not None:
        chances *= part.weights
    return chances


def _product(part: Part, entries: Array, block: Array, halo: list[Array]) -> Array:
    """The part's rows of the matrix with these `entries`, times a field of any shape."""
    columns = np.ascontiguousarray(with_halo(block, halo)).reshape(part.n + len(part.halo), -1)
    sums = np.empty((part.n, columns.shape[1]), block.dtype)
    multiply(part.indptr, part.indices, np.require(entries, block.dtype, "A"), columns, sums, 0, part.n)
    return sums.reshape(block.shape)


def _second_neighbours(part: Part, halo: list[Rows]) -> Array:
    counts = with_halo(part.neighbours, halo).astype(np.float32)
    return _product(part, np.ones(len(part.indices), np.float32), counts[: part.n], [counts[part.n :]])


def _deepest(depths: Array, component: Rows, count: int) -> Array:
    deepest = np.zeros(count, np.int64)
    np.maximum.at(deepest, component, depths)
    return deepest


def _counting_steps(part: Part, halo: list[Rows]) -> int:
    """Twice as many as counting triangles takes, for each edge has two entries."""
    counts = part.neighbours
    return int(np.minimum(np.repeat(counts, counts), with_halo(counts, halo).take(part.indices)).sum(dtype=np.int64))


def _triangle_weights(part: Part, halo: list[Rows], triangles: Rows) -> tuple[Floats, float]:
    weights, overlap = rules.triangle_weights(with_halo(part.neighbours, halo), part.n, part.indices, triangles)
    return (weights if part.weights is None else weights * part.weights), overlap


def _volumes(part: Part, component: Rows, count: int) -> Floats:
    return sums_by(component, part.degrees(), count)


def _floored(part: Part, component: Rows, means: Floats) -> Floats:
    assert part.weights is not None
    return rules.floored_weights(part.weights, np.repeat(means.take(component), part.neighbours))
