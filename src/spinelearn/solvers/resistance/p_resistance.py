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
    """Compute the effective resistance, or p-resistance, between vertices.

    It is 1 / the least energy ``Σ w |u_i - u_j|^p`` of a potential u with ``u[a] - u[b] = 1``. An edge has resistance
    1 / its weight, and vertices in different components are infinitely far apart. At p = 1 it is 1 / the minimum cut.

    Parameters
    ----------
    graph : Graph or array_like
        Anything that `Graph` takes.
    a, b : hashable or array_like, default=None
        Vertex ids, or arrays of them that broadcast together. Without either, all pairs are measured: on up to 5,000
        vertices, or 300 if p is not 2 and the graph is no forest.
    p : float, default=2
        The exponent, at least 1.
    error : float, default=None
        Allows a random sketch at p = 2, which is quicker for many pairs: every result is then within a factor
        1 ± `error`. Without it, results are exact to about 1e-9.
    delta : float, default=0.01
        The probability with which a sketch may miss `error`.
    seed : int, default=0
        Seeds the sketch.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Returns
    -------
    float or ndarray
        A number for two vertices, an array of the shape of `a` and `b`, or the matrix of all pairs in vertex order.

    Raises
    ------
    ValueError
        If p is below 1, only one of `a` and `b` is given, or the graph is too large for all pairs.

    References
    ----------
    Thesis section 5.4. The sketch is that of Spielman and Srivastava (2008), Graph sparsification by effective
    resistances.

    Examples
    --------
    In a triangle, one edge lies parallel to two in series, so the resistance is ``1 / (1 + 2**(1 - p))``:

    >>> import spinelearn as sl
    >>> triangle = sl.generators.cliques(1, 3)[0]
    >>> [round(sl.resistance(triangle, 0, 1, p), 4) for p in (1, 1.5, 2, 3)]
    [0.5, 0.5858, 0.6667, 0.8]
    """
    graph = as_graph(graph)
    p = checked_p(p)
    threads = thread_count(n_jobs)
    if error is not None and p != 2:
        raise ValueError("a sketch, which `error` asks for, exists only at p = 2")
    sketching = None if error is None else (number("error", error, 1e-3, 1), number("delta", delta, 0, 1))
    return _over_pairs(graph, a, b, p, lambda x, y: between_rows(graph, x, y, p, threads, sketching, random_seed(seed)))


def resistance_bound(graph: Any, a: Any = None, b: Any = None, p: float = 2, n_jobs: int | None = None) -> Any:
    """Bound the p-resistance from above, with one linear solve for each pair.

    Parameters
    ----------
    graph : Graph or array_like
        Anything that `Graph` takes.
    a, b : hashable or array_like, default=None
        Vertex ids, or arrays of them that broadcast together. Without either, all pairs are measured: on up to 5,000
        vertices, or 300 if p is not 2 and the graph is no forest.
    p : float, default=2
        The exponent, above 1.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Returns
    -------
    float or ndarray
        Bounds, shaped as by `resistance`. They are exact at p = 2.

    Raises
    ------
    ValueError
        As `resistance` does, and if p is 1.

    Notes
    -----
    This is Claim 5.4.5 of the thesis. By Thomson's principle any unit flow gives an upper bound, and this one takes the
    electrical flow under the weights ``w**(2 / p)``. On a tree it is the only flow, so the bound is exact.

    Examples
    --------
    Two edges in series have the resistance ``2**(p - 1)``:

    >>> import spinelearn as sl
    >>> round(sl.resistance_bound(sl.generators.path(3)[0], 0, 2, p=3), 6)
    4.0
    """
    graph, p = as_graph(graph), checked_p(p, "(")
    return _over_pairs(graph, a, b, p, lambda x, y: FlowBounds(graph, p, thread_count(n_jobs)).between(x, y)[1])


def resistance_diameter(graph: Any, p: float = 2, exact: bool = True, n_jobs: int | None = None) -> float:
    """Find the largest p-resistance between two vertices.

    Parameters
    ----------
    graph : Graph or array_like
        Anything that `Graph` takes.
    p : float, default=2
        The exponent, at least 1.
    exact : bool, default=True
        If False, give an upper bound from shortest paths, which takes near-linear time on any graph. On a tree the
        result is exact, and as quick, either way.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Returns
    -------
    float
        The diameter, or infinity if the graph is not connected.

    Raises
    ------
    ValueError
        If `exact` is asked for on a graph that is no tree and has over 5,000 vertices, or over 300 if p is not 2.

    Notes
    -----
    The p-resistance is that of thesis section 5.4.

    Examples
    --------
    >>> import spinelearn as sl
    >>> round(sl.resistance_diameter(sl.generators.path(5)[0]), 6)
    4.0
    """
    graph = as_graph(graph)
    p = checked_p(p)
    threads = thread_count(n_jobs)
    if graph.n_components > 1 or graph.n_edges == 0:
        return np.inf if graph.n_components > 1 else 0.0
    if graph.n_edges < graph.n_vertices:
        return _tree_diameter(graph, p)
    if not exact:
        return float(paths.resistance_diameter_bounds(graph, p)[0])
    a, b = _all_pairs(graph, p)
    if p == 2:
        return float(between_rows(graph, a, b, p, threads).max())
    # Solve pairs by falling upper bound, until none can beat the best. At p = 1 the bound is the 2-resistance.
    upper = FlowBounds(graph, p, threads).between(a, b)[1] if p > 1 else between_rows(graph, a, b, 2, threads)
    best = 0.0
    for pair in np.argsort(-upper):
        if upper[pair] <= best * (1 + GAP):
            break
        best = max(best, between_rows(graph, a[[pair]], b[[pair]], p, threads)[0])
    return float(best)


def _tree_diameter(graph: Graph, p: float) -> float:
    """In a tree metric, the farthest vertex from any is an end of the diameter."""
    everyone = np.arange(graph.n_vertices, dtype=np.int32)
    end = _on_trees(graph, np.zeros_like(everyone), everyone, p).argmax()
    return float(_on_trees(graph, np.full_like(everyone, end), everyone, p).max())


def between_rows(
    graph: Graph, a: Rows, b: Rows, p: float, threads: int, sketching: tuple[float, float] | None = None, seed: int = 0
) -> Floats:
    """`resistance` for pairs of distinct rows that share a component. `sketching` is (error, delta)."""
    result = np.empty(len(a))
    on_tree = tree_components(graph)[graph.components.of[a]]
    if on_tree.any():
        result[on_tree] = _on_trees(graph, a[on_tree], b[on_tree], p)
    if on_tree.all():
        return result
    a = a[~on_tree]
    b = b[~on_tree]
    if p == 2:
        result[~on_tree] = _by_linear_solves(graph, a, b, threads, sketching, seed)
    elif p == 1:
        cutter = Cutter(graph)
        cuts = parallel_map(lambda i: cutter.separate(a[i : i + 1], b[i : i + 1]).outflows()[0], range(len(a)), threads)
        result[~on_tree] = 1 / np.array(cuts)
    else:
        pairs = graph.ids.take(np.column_stack([a, b]))
        result[~on_tree] = [1 / interpolate(graph, pair, [1, 0], p, GAP, n_jobs=threads).energy for pair in pairs]
    return result


def _by_linear_solves(
    graph: Graph, a: Rows, b: Rows, threads: int, sketching: tuple[float, float] | None, seed: int
) -> Floats:
    """At p = 2. A sketch is used only if it takes fewer solves than the exact answer."""
    engine = effective.graph_engine(graph, threads)
    if sketching is not None:
        dimension = effective.sketch_dimension(len(a), *sketching)
        if dimension < min(len(a), len(np.union1d(a, b))):
            return effective.sketched_resistances(graph, engine, a, b, dimension, seed) / graph.unit
    return effective.exact_resistances(engine, a, b) / graph.unit


class FlowBounds:
    """Bounds on p-resistances from the electrical flow under the weights w^(2/p): its p-power is an upper bound, by
    Thomson's principle, and its potentials, as a trial function, give a lower one."""

    def __init__(self, graph: Graph, p: float, threads: int) -> None:
        self.p = p
        self.unit = graph.unit
        matrix = SDDM.of(graph)
        weights = None if matrix.weights is None else matrix.weights ** (2 / p)
        self.engine = Engine(matrix._replace(weights=weights), threads)
        self.edge_map = effective.incidence(graph, 1 / p)

    def between(self, a: Rows, b: Rows) -> tuple[Floats, Floats]:
        """A lower and an upper bound for each pair."""
        p = self.p
        width = block_size(self.engine)
        lower = np.empty(len(a))
        upper = np.empty(len(a))
        for start in range(0, len(a), width):
            block = slice(start, start + width)
            for i, potentials in enumerate(effective.dipoles(self.engine, a[block], b[block]).T, start):
                terms = np.abs(self.edge_map @ potentials)
                largest = terms.max()
                drop = potentials[a[i]] - potentials[b[i]]
                lower[i] = (drop / largest) ** p / np.sum((terms / largest) ** p)
                upper[i] = largest**p * np.sum((terms / largest) ** (p / (p - 1))) ** (p - 1)
        return np.minimum(lower, upper) / self.unit, upper / self.unit


def tree_components(graph: Graph) -> Array:
    """Whether each component is a tree."""
    return np.bincount(graph.components.of, np.diff(graph.indptr)) < 2 * graph.components.sizes


def _on_trees(graph: Graph, a: Rows, b: Rows, p: float) -> Floats:
    """The series law, along the one path between each pair."""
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
    x = _shaped_rows(graph, a)
    y = _shaped_rows(graph, b)
    try:
        x, y = np.broadcast_arrays(x, y)
    except ValueError:
        raise ValueError(f"a and b are paired by position, but have shapes {x.shape} and {y.shape}") from None
    result = measure(x.ravel(), y.ravel()).reshape(x.shape)
    return result if result.ndim else float(result)


def _shaped_rows(graph: Graph, vertices: Any) -> Rows:
    """The rows of one id or of many, in the same shape. A tuple is one id if the graph has it."""
    if isinstance(vertices, np.ndarray):
        return graph.ids.rows(vertices.ravel()).reshape(vertices.shape)
    single = isinstance(vertices, str | bytes) or not hasattr(vertices, "__iter__")
    if single or (isinstance(vertices, tuple | frozenset) and graph.ids.find(vertices) >= 0):
        return np.array(graph.ids.row(vertices), np.int32)
    return graph.ids.rows(vertices)
