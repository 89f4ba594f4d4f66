"""Give each vertex a position, such that ranges of positions are parts with short borders.

Rounds of Borůvka's contraction join the vertices into aggregates, until the graph of those is small enough for one
place. That graph has the same components. Spectral bisection orders it, and the vertices follow their aggregates.

Only the first place keeps tables of the vertices. Every other has about 8 bytes for each, and only for one round.
"""

from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.dask._contraction import accept_offers, make_offers
from spinelearn.dask.edges import Edges
from spinelearn.dask.tasks import Future, Tasks
from spinelearn.graph.core import graph_of_rows
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM

COARSE_EDGES = 0.25  # for each vertex, that the graph of the aggregates may have
SAMPLE = 1000  # pairs of aggregates, from which their number is estimated
INVERSE_ITERATIONS = 3
VERTEX_LOAD = 6  # a vertex costs as much as this many ends of edges


class Aggregates(NamedTuple):
    of: Rows  # each vertex's
    sizes: Array


class Layout(NamedTuple):
    """Part p has the positions from `bounds[p]` up to `bounds[p + 1]`. The other arrays go by position."""

    bounds: Array
    row: Rows  # in the sorted order of the ids
    aggregate: Rows
    component: Rows


def lay_out(tasks: Tasks, blocks: list[list[Future]], n: int, n_parts: int) -> Future:
    """The `Layout` of a graph of `n` vertices, whose `Edges` come in a list for each place."""
    aggregates = None  # each vertex is its own, which takes no table
    limit = COARSE_EDGES * n
    rate = min(SAMPLE / limit, 0.5)
    for seed in range(n.bit_length() + 1):  # each round at least halves the aggregates that have a neighbour
        offers = tasks.fold(_best_offers, tasks.map(_offers, blocks, aggregates=aggregates, n=n, seed=seed, rate=rate))
        if seed and tasks.gather(tasks.submit(0, _count_sampled, offers)) <= limit * rate:
            break
        aggregates = tasks.submit(0, _joined, aggregates, offers)
        del offers
    coarse = tasks.fold(_merged_pairs, tasks.map(_pairs, blocks, aggregates=aggregates))
    return tasks.submit(0, _layout, aggregates, coarse, n_parts)


def distinct(values: Array) -> Array:
    """`np.unique`, by a sort, which is several times as fast as its hash table on many integers."""
    values = np.sort(values)
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] != values[:-1]
    return values[is_first]


def _offers(block: list[Edges], aggregates: Aggregates | None, n: int, seed: int, rate: float) -> tuple[Array, Array]:
    """Each aggregate's best offer, and the hashes of the share `rate` of the pairs that edges join."""
    best = np.zeros(n if aggregates is None else len(aggregates.sizes), np.uint64)
    of, sizes = aggregates or (None, None)
    samples = [make_offers(*edges, of, sizes, seed, int(rate * 2**64), best) for edges in block]
    return best, distinct(np.concatenate(samples))


def _best_offers(offers: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    best = offers[0][0].copy()
    for other, _ in offers[1:]:
        np.maximum(best, other, out=best)
    return best, distinct(np.concatenate([sample for _, sample in offers]))


def _count_sampled(offers: tuple[Array, Array]) -> int:
    return len(offers[1])


def _joined(aggregates: Aggregates | None, offers: tuple[Array, Array]) -> Aggregates:
    numbers = accept_offers(np.require(offers[0], requirements="A"))
    if aggregates is None:
        return Aggregates(numbers, np.bincount(numbers).astype(np.float32))
    return Aggregates(numbers.take(aggregates.of), np.bincount(numbers, aggregates.sizes).astype(np.float32))


def _pairs(block: list[Edges], aggregates: Aggregates) -> tuple[Array, Array]:
    """The pairs of aggregates that edges join, each packed in an integer; and the ends of edges in each aggregate."""
    pairs = []
    ends = np.zeros(len(aggregates.sizes), np.int64)
    for edges in block:
        a = aggregates.of.take(edges.source)
        b = aggregates.of.take(edges.target)
        ends += np.bincount(a, minlength=len(ends)) + np.bincount(b, minlength=len(ends))
        packed = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
        pairs.append(distinct(packed.compress(a != b)))
    return distinct(np.concatenate(pairs)), ends


def _merged_pairs(results: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    pairs, ends = zip(*results)
    return distinct(np.concatenate(pairs)), np.sum(ends, axis=0)


def _layout(aggregates: Aggregates, coarse: tuple[Array, Array], n_parts: int) -> Layout:
    pairs, ends = coarse
    graph = graph_of_rows(len(ends), pairs >> 32, pairs & 0xFFFFFFFF)
    loads = ends + VERTEX_LOAD * aggregates.sizes.astype(np.float64)
    order = _bisected(SDDM.of(graph), loads, n_parts)
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order))

    # Sort the vertices by their aggregate's rank, which goes in the high half of an integer.
    keys = (rank << 32).take(aggregates.of)
    keys |= np.arange(len(keys))
    keys.sort()
    row = keys.astype(np.int32)
    aggregate = (keys >> 32).astype(np.int32)

    # Cut where the load is shared evenly, even within an aggregate, and leave no part empty.
    load_before = np.append(0, np.cumsum(loads[order]))
    vertices_before = np.append(0, np.cumsum(np.bincount(aggregate)))
    steps = np.arange(n_parts + 1)
    shares = np.interp(steps / n_parts, load_before / load_before[-1], vertices_before / len(row))
    bounds = steps + np.round(shares * (len(row) - n_parts)).astype(np.int64)
    return Layout(bounds, row, aggregate, graph.components.of[order].take(aggregate))


def _bisected(laplacian: SDDM, loads: Floats, n_parts: int) -> Rows:
    """The rows, in an order whose `n_parts` ranges of equal load have few edges between them."""
    engine = Engine(laplacian)
    fiedler = np.random.default_rng(0).standard_normal((laplacian.n, 1))
    for _ in range(INVERSE_ITERATIONS):
        fiedler = engine.solve(engine.centred(fiedler), Accuracy(residual=1e-2))
    component = np.zeros(laplacian.n) if engine.singular is None else engine.singular.groups
    order = np.lexsort((fiedler[:, 0], component)).astype(np.int32)
    if n_parts <= 2 or laplacian.n <= 2:
        return order
    n_first = n_parts // 2
    middle = np.searchsorted(np.cumsum(loads[order]), loads.sum() * n_first / n_parts)
    halves = np.split(order, [np.clip(middle, 1, laplacian.n - 1)])
    ordered = []
    for rows, count in zip(halves, (n_first, n_parts - n_first)):
        half = laplacian.restricted(rows)._replace(excess=np.zeros(len(rows)))
        ordered.append(rows[_bisected(half, loads[rows], count)])
    return np.concatenate(ordered)
