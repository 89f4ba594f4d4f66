"""A graph that is cut into parts, and the exchange of their borders.

A field is a list with a future for each part, of an array with a row for each of its vertices.
"""

import copy
import operator
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.dask._depths import UNREACHED, lower_depths
from spinelearn.dask.edges import Edges, concatenated
from spinelearn.dask.partition import Layout, distinct
from spinelearn.dask.tasks import Future, Tasks, aligned
from spinelearn.graph.core import graph_of_rows, row_sums

Field = list[Future]


class Part(NamedTuple):
    """The rows of the adjacency matrix for the `n` positions from `start` on.

    Its own vertices are the columns 0 to n - 1. Then come those of the `halo`: their neighbours in other parts.
    """

    start: int
    indptr: Rows
    indices: Rows
    weights: Floats | None  # None where all edges weigh the same
    halo: Rows  # as ascending positions
    halo_bounds: Array  # where each part's share of the halo begins
    borders: dict[int, Rows]  # for each neighbouring part, the rows that are in its halo

    def __reduce__(self) -> tuple[Any, ...]:
        return aligned, (Part, *self)

    @property
    def n(self) -> int:
        return len(self.indptr) - 1

    @property
    def neighbours(self) -> Rows:
        """How many each row has."""
        return np.diff(self.indptr)

    def degrees(self) -> Floats:
        return row_sums(self.indptr, self.weights)

    def weights_of(self, entries: Array) -> Floats:
        return np.ones(len(entries)) if self.weights is None else self.weights[entries]

    def columns_of(self, other: int) -> slice:
        """The columns of another part's vertices."""
        return slice(self.n + self.halo_bounds[other], self.n + self.halo_bounds[other + 1])


class Outline(NamedTuple):
    """What the client knows of a part."""

    entries: int
    cut: int  # entries that lead to the halo
    halo: int
    neighbours: list[int]
    weights: tuple[float, float]  # the least and the largest


class PartedGraph:
    """Parts, whose weights are in units of the largest. `aggregate` and `component` are fields."""

    def __init__(self, tasks: Tasks, blocks: list[list[Future]], layout: Future, n_parts: int) -> None:
        self.tasks = tasks
        self.layout = layout
        positions = tasks.submit(0, _positions, layout)
        dealt = tasks.map(_dealt, blocks, positions=positions)
        built = []
        for p in range(n_parts):
            shares = tasks.map(operator.getitem, dealt, part=p)
            built.append(tasks.submit(p, _built, shares, tasks.submit(0, _bounds, layout), p))
        del positions, dealt, shares  # so that Dask frees each as soon as it has served
        blocks.clear()
        self.aggregate = [tasks.submit(0, _slice, layout, "aggregate", p) for p in range(n_parts)]
        self.component = [tasks.submit(0, _slice, layout, "component", p) for p in range(n_parts)]
        bounds = tasks.submit(0, _bounds, layout)
        self.bounds, self.outlines = tasks.gather([bounds, tasks.map(operator.getitem, built, item=1)])
        self.n = int(self.bounds[-1])
        self.entries = sum(outline.entries for outline in self.outlines)
        self._scale(tasks.map(operator.getitem, built, item=0), [outline.weights for outline in self.outlines])

    def with_weights(self, weights: list[Future]) -> "PartedGraph":
        """The graph with these weights for the entries of each part."""
        graph = copy.copy(self)
        ranges = self.tasks.gather(self.tasks.map(_range, weights))
        graph._scale(self.tasks.map(_with_weights, self.parts, weights), ranges)
        return graph

    def _scale(self, parts: list[Future], ranges: list[tuple[float, float]]) -> None:
        """Take these parts, whose weights have these ranges. `lightest` is then the least, in units of the largest."""
        lightest, heaviest = zip(*ranges)
        unit = max(heaviest) or 1.0
        self.lightest = min(unit, *lightest) / unit
        self.parts = self.tasks.map(_in_units, parts, heaviest, unit=unit, even=self.lightest == 1)

    def borders(self, values: list[Future], read: Callable[..., Any] | None = None) -> list[list[Future]]:
        """For each part, the rows of its halo, in a message from each neighbour.

        `values` is a field, or else `read(part, value, p)` makes the message for part p.
        """
        return [
            [self.tasks.submit(q, read or _border, self.parts[q], values[q], p) for q in outline.neighbours]
            for p, outline in enumerate(self.outlines)
        ]

    def deal(self, positions: Array, values: Array) -> list[tuple[Array, Array]]:
        """For each part, the rows that it has among these distinct positions, and their values."""
        order = np.argsort(positions)
        shares = np.split(order, np.searchsorted(positions[order], self.bounds[1:-1]))
        return [(positions[share] - start, values[share]) for share, start in zip(shares, self.bounds)]

    def searches(self, starts: Array) -> Iterator[Field]:
        """Ever lower depths from these positions, as in `lower_depths`. The last are exact.

        Each part searches as far as it can, and then they exchange their borders.
        """
        tasks = self.tasks
        depths = tasks.map(_first_depths, self.parts, self.deal(starts, np.arange(len(starts))))
        is_final = False
        while not is_final:
            old = depths
            depths = tasks.map(_lower_depths, self.parts, old, self.borders(old))
            is_final = all(tasks.gather(tasks.map(np.array_equal, old, depths)))
            yield depths

    def total(self, results: list[Future]) -> Future:
        """The sum of a result from each part."""
        return self.tasks.reduce(sum, results)


def with_halo(own: Array, messages: list[Array]) -> Array:
    """A row for each column of a part."""
    return np.concatenate([own, *messages])


def group_sums(group: Array, count: int, values: Array, weights: Array | None = None) -> Array:
    """The sum, or weighted sum, of the rows of `values` in each of `count` groups."""
    weights = np.ones(len(group)) if weights is None else weights
    members = sp.csc_array((weights, group, np.arange(len(group) + 1)), shape=(count, len(group)))
    return (members @ values.reshape(len(group), -1)).reshape(count, *values.shape[1:])


def _first_depths(part: Part, starts: tuple[Array, Array]) -> Array:
    rows, numbers = starts
    depths = np.full(part.n, UNREACHED)
    depths[rows] = numbers
    return depths


def _lower_depths(part: Part, depths: Array, halo: list[Array]) -> Array:
    return lower_depths(part.indptr, part.indices, with_halo(depths, halo))


def _border(part: Part, values: Array, receiver: int) -> Array:
    return values.take(part.borders[receiver], axis=0)


def _bounds(layout: Layout) -> Array:
    return layout.bounds


def _slice(layout: Layout, name: str, p: int) -> Array:
    return getattr(layout, name)[layout.bounds[p] : layout.bounds[p + 1]].copy()


def _positions(layout: Layout) -> tuple[Rows, Array]:
    """The position of each row, and the bounds of the parts."""
    positions = np.empty_like(layout.row)
    positions[layout.row] = np.arange(len(positions), dtype=np.int32)
    return positions, layout.bounds


def _dealt(block: list[Edges], placed: tuple[Rows, Array]) -> list[Edges]:
    """For each part, the edges that have an end in it, between positions."""
    positions, bounds = placed
    n_parts = len(bounds) - 1
    owner = np.repeat(np.arange(n_parts, dtype=np.min_scalar_type(n_parts)), np.diff(bounds))
    shares: list[list[Edges]] = [[] for _ in range(n_parts)]
    for edges in block:
        edges = edges.renumbered(positions)
        first = owner.take(edges.source)
        second = owner.take(edges.target)
        cut = np.flatnonzero(first != second)
        for receivers, listed in (first, edges), (second[cut], edges.take(cut)):
            order = np.argsort(receivers, kind="stable")
            ends = np.searchsorted(receivers, np.arange(1, n_parts, dtype=owner.dtype), sorter=order)
            for share, entries in zip(shares, np.split(order, ends)):
                share.append(listed.take(entries))
    return [concatenated(shares.pop(0)) for _ in range(n_parts)]


def _built(shares: list[Edges], bounds: Array, p: int) -> tuple[Part, Outline]:
    """A part has every copy of each of its edges, so they merge just as in a whole `Graph`."""
    start = int(bounds[p])
    n = int(bounds[p + 1]) - start
    in_halo = np.zeros(bounds[-1], bool)
    for edges in shares:
        in_halo[edges.source] = in_halo[edges.target] = True
    in_halo[start : start + n] = False
    halo = np.flatnonzero(in_halo).astype(np.int32)
    column = np.empty(bounds[-1], np.int32)
    column[start : start + n] = np.arange(n)
    column[halo] = np.arange(n, n + len(halo))
    graph = graph_of_rows(n + len(halo), *concatenated([edges.renumbered(column) for edges in shares]))

    # The rows of the halo show who borders on whom, and are then dropped.
    borders = {}
    halo_bounds = np.searchsorted(halo, bounds)
    for q, (first, last) in enumerate(pairwise(graph.indptr[n + halo_bounds])):
        if first < last:
            borders[q] = distinct(graph.indices[first:last])
    entries = int(graph.indptr[n])
    weights = None if graph.weights is None else graph.weights[:entries].copy()
    part = Part(
        start, graph.indptr[: n + 1].copy(), graph.indices[:entries].copy(), weights, halo, halo_bounds, borders
    )
    weight_range = _range(np.full(min(entries, 1), graph.unit) if weights is None else weights)
    return part, Outline(entries, len(graph.indices) - entries, len(halo), list(borders), weight_range)


def _range(weights: Floats) -> tuple[float, float]:
    return float(weights.min(initial=np.inf)), float(weights.max(initial=0))


def _with_weights(part: Part, weights: Floats) -> Part:
    return part._replace(weights=weights)


def _in_units(part: Part, heaviest: float, unit: float, even: bool) -> Part:
    if even:
        return part._replace(weights=None)
    weights = np.full(len(part.indices), heaviest) if part.weights is None else part.weights
    return part._replace(weights=weights / unit)
