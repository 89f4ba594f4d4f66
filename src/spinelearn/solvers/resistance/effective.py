"""Effective resistance at p = 2, between rows of one component: exact, and sketched."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.green import block_size, green_columns
from spinelearn.solvers.laplacian.sddm import SDDM

EXACT = Accuracy(error=1e-12)
CANCELLATION = 1e-4  # a resistance this far below the potentials that it is the difference of is solved afresh


def graph_engine(graph: Graph, threads: int, seed: int = 0) -> Engine:
    """The engine of the graph's Laplacian, in units of its largest weight."""
    return Engine(SDDM.of(graph), threads, seed)


def dipoles(engine: Engine, a: Array, b: Array, accuracy: Accuracy = EXACT) -> Floats:
    """For each pair, the potentials of a unit current from a to b."""
    sources = np.zeros((engine.n, len(a)))
    pair = np.arange(len(a))
    sources[a, pair] += 1
    sources[b, pair] -= 1
    return engine.solve(sources, accuracy)


def exact_resistances(engine: Engine, a: Rows, b: Rows) -> Floats:
    """One solve for each pair, or for each vertex if those are fewer."""
    vertices, slots = np.unique(np.concatenate([a, b]), return_inverse=True)
    if min(len(vertices), len(a)) > 2:
        engine.factor()
    if len(vertices) < len(a):
        result, doubtful = _from_green_columns(engine, vertices, slots[: len(a)], slots[len(a) :])
    else:
        result = np.empty(len(a))
        doubtful = np.arange(len(a))
    width = block_size(engine)
    for start in range(0, len(doubtful), width):
        pairs = doubtful[start : start + width]
        potentials = dipoles(engine, a[pairs], b[pairs])
        column = np.arange(len(pairs))
        result[pairs] = potentials[a[pairs], column] - potentials[b[pairs], column]
    return result


def _from_green_columns(engine: Engine, vertices: Rows, first: Array, second: Array) -> tuple[Floats, Array]:
    """r(a, b) = G[a, a] + G[b, b] - 2 G[b, a], for pairs of positions in `vertices`; and the pairs where it cancels."""
    width = block_size(engine)
    by_first = np.argsort(first, kind="stable")
    bounds = np.searchsorted(first[by_first], np.arange(0, len(vertices) + width, width))  # of each block's pairs
    result = np.empty(len(first))
    diagonal = np.empty(len(vertices))
    largest = np.empty(len(vertices))
    for block, start in enumerate(range(0, len(vertices), width)):
        rows = vertices[start : start + width]
        columns = green_columns(engine, rows, EXACT)
        diagonal[start : start + width] = columns[rows, np.arange(len(rows))]
        largest[start : start + width] = np.abs(columns).max(axis=0)
        pairs = by_first[bounds[block] : bounds[block + 1]]
        result[pairs] = -2 * columns[vertices[second[pairs]], first[pairs] - start]
    result += diagonal[first] + diagonal[second]
    return result, np.flatnonzero(result < CANCELLATION * (largest[first] + largest[second]))


def incidence(graph: Graph, power: float) -> sp.csr_array:
    """The edge map: a row w^power (e_low - e_high) for each edge, in units of the largest weight."""
    low, high, weight = graph.edges()
    scale = np.ones(len(low)) if weight is None else (weight / graph.unit) ** power
    data = np.column_stack([scale, -scale]).ravel()
    indices = np.column_stack([low, high]).ravel()
    return sp.csr_array((data, indices, np.arange(0, 2 * len(low) + 1, 2)), shape=(len(low), graph.n_vertices))


def sketch_dimension(n_pairs: int, error: float, delta: float) -> int:
    """Coordinates enough for all of `n_pairs` to be within a factor 1 ± `error`, but with probability `delta`.

    With d Gaussian coordinates, an estimate over the truth is distributed exactly as chi-squared(d) / d.
    """
    from scipy.special import chdtr, chdtrc

    d = 1
    while n_pairs * (chdtr(d, d * (1 - error)) + chdtrc(d, d * (1 + error))) > delta:
        d += 1 + d // 50
    return d


def sketch(graph: Graph, engine: Engine, dimension: int, accuracy: Accuracy, seed: int) -> Iterator[Floats]:
    """Blocks of coordinates whose squared distances estimate resistances (Spielman and Srivastava 2008)."""
    engine.factor()
    divergence = incidence(graph, 0.5).T
    width = block_size(engine)
    streams = np.random.SeedSequence(seed).spawn(dimension)  # one each, so that the block size changes nothing
    for start in range(0, dimension, width):
        draws = (np.random.default_rng(stream).standard_normal(graph.n_edges) for stream in streams[start:][:width])
        yield engine.solve(np.column_stack([divergence @ draw for draw in draws]), accuracy) / np.sqrt(dimension)


def sketched_resistances(graph: Graph, engine: Engine, a: Rows, b: Rows, dimension: int, seed: int) -> Floats:
    """Estimates from a sketch with `dimension` coordinates."""
    total = np.zeros(len(a))
    for block in sketch(graph, engine, dimension, EXACT if engine.uneven else Accuracy(energy=1e-6), seed):
        for column in block.T:
            total += (column[a] - column[b]) ** 2
    return total
