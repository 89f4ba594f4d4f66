"""Effective p-resistance: r_p(a, b) = 1 / min Σ w |u_i - u_j|^p over u with u_a - u_b = 1 (thesis 5.4)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import number, random_seed
from spinelearn._utils.parallel import parallel_map, thread_count
from spinelearn.graph.core import Graph, as_graph
from spinelearn.solvers.flow import paths
from spinelearn.solvers.flow.mincut import Cutter
from spinelearn.solvers.laplacian.engine import Engine
from spinelearn.solvers.laplacian.green import block_size
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.plaplace.interpolation import checked_p, interpolate
from spinelearn.solvers.resistance import effective
from spinelearn.trees import _walks
from spinelearn.trees.spanning import spanning_forest

GAP = 1e-9
ALL_PAIRS_LIMIT = 5000  # vertices, at p = 2 or on a forest
ALL_PAIRS_NONLINEAR_LIMIT = 300


def resistance(
    graph: Any,
    a: Any = None,
    b: Any = None,
    p: float = 2,
    *,
    error: float | None = None,
    delta: float = 0.01,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Any:
    """The p-resistance between `a` and `b`: vertices, or arrays of them. Without either, the matrix of all pairs.

    An edge has resistance 1 / weight, and vertices in different components are infinitely far apart. At p = 1 it is
    1 / the minimum cut. Results are exact to about 1e-9. For many pairs at p = 2, `error` allows a random sketch:
    with probability 1 - `delta`, every result is then within a factor 1 ± `error`.

    >>> from spinelearn import generators
    >>> triangle = generators.cliques(1, 3)[0]
    >>> [round(resistance(triangle, 0, 1, p), 4) for p in (1, 1.5, 2, 3)]
    [0.5, 0.5858, 0.6667, 0.8]
    """
    graph, p, threads = as_graph(graph), checked_p(p), thread_count(n_jobs)
    if error is not None and p != 2:
        raise ValueError("a sketch, which `error` asks for, exists only at p = 2")
    sketching = None if error is None else (number("error", error, 1e-3, 1), number("delta", delta, 0, 1))
    return _over_pairs(graph, a, b, p, lambda x, y: between_rows(graph, x, y, p, threads, sketching, random_seed(seed)))


def resistance_bound(graph: Any, a: Any = None, b: Any = None, p: float = 2, n_jobs: int | None = None) -> Any:
    """Claim 5.4.5: an upper bound on `resistance` from one linear solve for each pair. Exact on trees and at p = 2."""
    graph, p = as_graph(graph), checked_p(p, "(")
    return _over_pairs(graph, a, b, p, lambda x, y: FlowBounds(graph, p, thread_count(n_jobs)).between(x, y)[1])


def resistance_diameter(graph: Any, p: float = 2, exact: bool = True, n_jobs: int | None = None) -> float:
    """The largest p-resistance between two vertices. With `exact` False, an upper bound from shortest paths, which
    takes near-linear time on any graph; exactly, only trees are free of the limits on all pairs."""
    graph, p, threads = as_graph(graph), checked_p(p), thread_count(n_jobs)
    if graph.n_components > 1 or graph.n_edges == 0:
        return np.inf if graph.n_components > 1 else 0.0
    if graph.n_edges < graph.n_vertices:  # a tree metric: the farthest vertex from any is an end of the diameter
        everyone, end = np.arange(graph.n_vertices, dtype=np.int32), 0
        for _ in range(2):
            found = _on_trees(graph, np.full_like(everyone, end), everyone, p)
            end = int(found.argmax())
        return float(found[end])
    if not exact:
        return float(paths.resistance_diameter_bounds(graph, p)[0])
    a, b = _all_pairs(graph, p)
    if p == 2:
        return float(between_rows(graph, a, b, p, threads).max())
    upper, best = (
        FlowBounds(graph, p, threads).between(a, b)[1] if p > 1 else between_rows(graph, a, b, 2, threads),
        0.0,
    )
    for pair in np.argsort(-upper):
        if upper[pair] <= best * (1 + GAP):
            break
        best = max(best, between_rows(graph, a[pair : pair + 1], b[pair : pair + 1], p, threads)[0])
    return float(best)


def between_rows(
    graph: Graph, a: Rows, b: Rows, p: float, threads: int, sketching: tuple[float, float] | None = None, seed: int = 0
) -> Floats:
    """`resistance` for pairs of distinct rows that share a component."""
    on_tree, result = tree_components(graph)[graph.components.of[a]], np.empty(len(a))
    if on_tree.any():
        result[on_tree] = _on_trees(graph, a[on_tree], b[on_tree], p)
    a, b = a[~on_tree], b[~on_tree]
    if len(a) and p == 2:
        engine = effective.graph_engine(graph, threads)
        dimension = effective.sketch_dimension(len(a), *sketching) if sketching else len(a)
        if dimension < min(len(a), len(np.union1d(a, b))):
            result[~on_tree] = effective.sketched_resistances(graph, engine, a, b, dimension, seed) / graph.unit
        else:
            result[~on_tree] = effective.exact_resistances(engine, a, b) / graph.unit
    elif len(a) and p == 1:
        cutter = Cutter(graph)
        cuts = parallel_map(lambda i: cutter.separate(a[i : i + 1], b[i : i + 1]).outflows()[0], range(len(a)), threads)
        result[~on_tree] = 1 / np.array(cuts)
    elif len(a):
        pairs = graph.ids.take(np.column_stack([a, b]))
        result[~on_tree] = [1 / interpolate(graph, pair, [1, 0], p, GAP, n_jobs=threads).energy for pair in pairs]
    return result


class FlowBounds:
    """Bounds on p-resistances from the electrical flow under the weights w^(2/p): its p-power is an upper bound, by
    Thomson's principle, and its potentials, as a trial function, give a lower one."""

    def __init__(self, graph: Graph, p: float, threads: int) -> None:
        network, self.p, self.unit = SDDM.of(graph), p, graph.unit
        weights = None if network.weights is None else network.weights ** (2 / p)
        self.engine, self.edge_map = (
            Engine(network._replace(weights=weights), threads),
            effective.incidence(graph, 1 / p),
        )

    def between(self, a: Rows, b: Rows) -> tuple[Floats, Floats]:
        p, width, lower, upper = self.p, block_size(self.engine), np.empty(len(a)), np.empty(len(a))
        for start in range(0, len(a), width):
            block = slice(start, start + width)
            for i, potentials in enumerate(effective.dipoles(self.engine, a[block], b[block]).T, start):
                terms = np.abs(self.edge_map @ potentials)
                largest, drop = terms.max(), potentials[a[i]] - potentials[b[i]]
                lower[i] = (drop / largest) ** p / np.sum((terms / largest) ** p)
                upper[i] = largest**p * np.sum((terms / largest) ** (p / (p - 1))) ** (p - 1)
        return np.minimum(lower, upper) / self.unit, upper / self.unit


def tree_components(graph: Graph) -> Array:
    """Whether each component is a tree."""
    return np.bincount(graph.components.of, np.diff(graph.indptr)) < 2 * graph.components.sizes


def _on_trees(graph: Graph, a: Rows, b: Rows, p: float) -> Floats:
    forest = spanning_forest(graph, "dfs")
    return _walks.series_resistances(*forest, forest.weights(graph), p, a, b)


def _all_pairs(graph: Graph, p: float) -> tuple[Rows, Rows]:
    n = graph.n_vertices
    limit = ALL_PAIRS_LIMIT if p == 2 or graph.n_edges == n - graph.n_components else ALL_PAIRS_NONLINEAR_LIMIT
    if n > limit:
        raise ValueError(f"all pairs at p = {p:g} are limited to {limit:,} vertices, and the graph has {n:,}")
    a, b = np.triu_indices(n, 1)
    return a.astype(np.int32), b.astype(np.int32)


def _over_pairs(graph: Graph, a: Any, b: Any, p: float, compute: Callable[[Rows, Rows], Floats]) -> Any:
    """Shape the answer like the question, and leave only distinct rows of one component to `compute`."""

    def measure(x: Rows, y: Rows) -> Floats:
        result = np.where(x == y, 0.0, np.inf)
        joined = (x != y) & (graph.components.of[x] == graph.components.of[y])
        if joined.any():
            result[joined] = compute(x[joined], y[joined])
        return result

    if a is None and b is None:
        x, y = _all_pairs(graph, p)
        matrix = np.zeros((graph.n_vertices,) * 2)
        matrix[x, y] = matrix[y, x] = measure(x, y)
        return matrix
    if a is None or b is None:
        raise ValueError("give both a and b, or neither for all pairs")
    x, y = _shaped_rows(graph, a), _shaped_rows(graph, b)
    try:
        x, y = np.broadcast_arrays(x, y)
    except ValueError:
        raise ValueError(f"a and b are paired by position, but have shapes {x.shape} and {y.shape}") from None
    result = measure(x.ravel(), y.ravel()).reshape(x.shape)
    return result if result.ndim else float(result)


def _shaped_rows(graph: Graph, vertices: Any) -> Rows:
    if isinstance(vertices, np.ndarray):
        return graph.ids.rows(vertices.ravel()).reshape(vertices.shape)
    single = isinstance(vertices, str | bytes) or not hasattr(vertices, "__iter__")
    if single or (isinstance(vertices, tuple | frozenset) and graph.ids.find(vertices) >= 0):
        return np.array(graph.ids.row(vertices), np.int32)
    return graph.ids.rows(vertices)
