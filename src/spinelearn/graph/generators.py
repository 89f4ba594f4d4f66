"""Families of test graphs. Each function returns `(graph, labels)`, with the family's natural labelling."""

import math
from collections.abc import Sequence

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn._utils.checks import integer, number
from spinelearn._utils.memory import require_memory
from spinelearn.graph.canonical import MAX_VERTICES
from spinelearn.graph.core import Graph, graph_of_rows

Labelled = tuple[Graph, Array]
Edges = tuple[Array, Array]

__all__ = [
    "barbell",
    "block_model",
    "cliques",
    "cylinder",
    "grid",
    "lollipop",
    "octopus",
    "path",
    "power_law",
    "star",
    "tree",
]


def path(n: int) -> Labelled:
    """A path.

    Parameters
    ----------
    n : int
        The number of vertices.

    Returns
    -------
    graph : Graph
        The unweighted graph.
    labels : ndarray of int
        0 on the first half, and 1 on the rest.

    Examples
    --------
    >>> from spinelearn import generators
    >>> graph, labels = generators.path(4)
    >>> graph.n_edges, labels.tolist()
    (3, [0, 0, 1, 1])
    """
    return grid(n)


def star(n: int) -> Labelled:
    """Vertex 0 joined to every other.

    Parameters
    ----------
    n : int
        The number of vertices.

    Returns
    -------
    graph : Graph
        The unweighted graph.
    labels : ndarray of int
        1 on the odd vertices, and 0 on the even.

    Examples
    --------
    >>> from spinelearn import generators
    >>> graph, labels = generators.star(4)
    >>> graph.n_edges, labels.tolist()
    (3, [0, 1, 0, 1])
    """
    rows = _rows(integer("n", n, 1), edges=n)
    leaves = rows[1:]
    return _assemble(rows % 2, (np.zeros_like(leaves), leaves))


def octopus(d: int) -> Labelled:
    """A head and `d` tentacles of length `d`, all joined at a centre.

    The head is vertex 0, the centre is vertex 1, and the tips are ``1 + d * i`` for i from 1 to d.

    Parameters
    ----------
    d : int
        The number of tentacles, and their length.

    Returns
    -------
    graph : Graph
        The unweighted graph.
    labels : ndarray of int
        1 on the head, and -1 elsewhere.

    References
    ----------
    Thesis 4.2.4, where the harmonic function errs at every tip.

    Examples
    --------
    >>> from spinelearn import generators
    >>> graph, labels = generators.octopus(2)
    >>> graph.n_edges, labels.tolist()
    (5, [1, -1, -1, -1, -1, -1])
    """
    d = integer("d", d, 1)
    rows = _rows(d * d + 2, edges=d * d + 1)
    starts_tentacle = (rows[1:] - 2) % d == 0
    parents = np.where(starts_tentacle, 1, rows[:-1])
    parents[0] = 0  # the centre hangs from the head
    return _assemble(np.where(rows == 0, 1, -1), (parents, rows[1:]))


def barbell(m: int, bridges: int = 1) -> Labelled:
    """Two cliques, joined by disjoint edges.

    Parameters
    ----------
    m : int
        The size of each clique.
    bridges : int, default=1
        The number of edges between them.

    Returns
    -------
    graph : Graph
        The unweighted graph.
    labels : ndarray of int
        0 on the first clique, and 1 on the second.

    Raises
    ------
    ValueError
        If `bridges` exceeds `m`.

    References
    ----------
    Thesis 5.4.2.

    Examples
    --------
    >>> from spinelearn import generators
    >>> graph, labels = generators.barbell(3)
    >>> graph.n_edges, labels.tolist()
    (7, [0, 0, 0, 1, 1, 1])
    """
    return cliques(2, m, bridges)


def cliques(count: int, size: int, bridges: int = 1) -> Labelled:
    """A chain of cliques, each joined to the next by disjoint edges.

    Parameters
    ----------
    count : int
        The number of cliques.
    size : int
        The size of each.
    bridges : int, default=1
        The number of edges from each to the next.

    Returns
    -------
    graph : Graph
        The unweighted graph.
    labels : ndarray of int
        The number of each vertex's clique.

    Raises
    ------
    ValueError
        If `bridges` exceeds `size`.

    Examples
    --------
    >>> from spinelearn import generators
    >>> graph, labels = generators.cliques(3, 2)
    >>> graph.n_edges, labels.tolist()
    (5, [0, 0, 1, 1, 2, 2])
    """
    if integer("bridges", bridges) > integer("size", size, 1):
        raise ValueError(f"{bridges} disjoint bridges do not fit on cliques of {size} vertices")
    count = integer("count", count, 1)
    rows = _rows(count * size, edges=count * size * (size + 1) // 2)
    members = rows.reshape(count, size)
    links = members[:-1, size - bridges :], members[1:, :bridges]
    return _assemble(rows // size, _complete(members), links)


def cylinder(m: int, length: int) -> Labelled:
    """A chain of cliques, in which every vertex is joined to its twin in the next.

    Parameters
    ----------
    m : int
        The size of each clique.
    length : int
        The number of cliques.

    Returns
    -------
    graph : Graph
        The unweighted graph.
    labels : ndarray of int
        0 on the first half of the cliques, and 1 on the rest.

    References
    ----------
    Thesis 5.4.2.

    Examples
    --------
    >>> from spinelearn import generators
    >>> graph, labels = generators.cylinder(3, 2)
    >>> graph.n_edges, labels.tolist()
    (9, [0, 0, 0, 1, 1, 1])
    """
    m = integer("m", m, 1)
    length = integer("length", length, 1)
    rows = _rows(m * length, edges=length * m * (m + 1) // 2)
    members = rows.reshape(length, m)
    matchings = members[:-1], members[1:]
    return _assemble(rows // m >= (length + 1) // 2, _complete(members), matchings)


def lollipop(m: int, length: int) -> Labelled:
    """A clique whose last vertex starts a path.

    Parameters
    ----------
    m : int
        The size of the clique.
    length : int
        The number of further vertices on the path.

    Returns
    -------
    graph : Graph
        The unweighted graph.
    labels : ndarray of int
        0 on the clique, and 1 on the path.

    References
    ----------
    Thesis 3.4.1 and Figure 3.2.

    Examples
    --------
    >>> from spinelearn import generators
    >>> graph, labels = generators.lollipop(3, 2)
    >>> graph.n_edges, labels.tolist()
    (5, [0, 0, 0, 1, 1])
    """
    m = integer("m", m, 1)
    length = integer("length", length)
    rows = _rows(m + length, edges=m * (m - 1) // 2 + length)
    stick = rows[m - 1 : -1], rows[m:]
    return _assemble(rows >= m, _complete(rows[None, :m]), stick)


def tree(n: int, branching: int = 2) -> Labelled:
    """A complete tree, numbered breadth first.

    Parameters
    ----------
    n : int
        The number of vertices.
    branching : int, default=2
        The children of each inner vertex.

    Returns
    -------
    graph : Graph
        The unweighted graph.
    labels : ndarray of int
        1 on vertex 1 and its descendants, and 0 elsewhere.

    Examples
    --------
    >>> from spinelearn import generators
    >>> graph, labels = generators.tree(7)
    >>> graph.n_edges, labels.tolist()
    (6, [0, 1, 0, 1, 1, 0, 0])
    """
    rows = _rows(integer("n", n, 1), edges=n)
    labels = rows > 0 if integer("branching", branching, 1) == 1 else np.zeros(n, bool)
    first = last = 1  # of vertex 1's descendants at one depth
    while branching > 1 and first < n:
        labels[first : last + 1] = True
        first, last = first * branching + 1, (last + 1) * branching
    parents = rows[:-1] // branching
    return _assemble(labels, (parents, rows[1:]))


def grid(*shape: int) -> Labelled:
    """A lattice of any dimension, numbered in row-major order.

    Parameters
    ----------
    *shape : int
        The length of each side.

    Returns
    -------
    graph : Graph
        The unweighted graph.
    labels : ndarray of int
        0 on the first half along the first axis, and 1 on the rest.

    Examples
    --------
    >>> from spinelearn import generators
    >>> graph, labels = generators.grid(2, 3)
    >>> graph.n_edges, labels.tolist()
    (7, [0, 0, 0, 1, 1, 1])
    """
    n = math.prod(integer("each side", side, 1) for side in shape or (0,))
    rows = _rows(n, edges=n * len(shape))
    along_each_axis = [np.moveaxis(rows.reshape(shape), axis, 0) for axis in range(len(shape))]
    first_half = (shape[0] + 1) // 2 * (n // shape[0])
    return _assemble(rows >= first_half, *[(layers[:-1], layers[1:]) for layers in along_each_axis])


def block_model(sizes: Sequence[int], p_in: float, p_out: float, seed: int = 0) -> Labelled:
    """A stochastic block model, in which each pair of vertices is joined independently.

    Parameters
    ----------
    sizes : sequence of int
        The size of each block.
    p_in : float
        The probability of an edge inside a block.
    p_out : float
        The probability of an edge between blocks.
    seed : int, default=0
        The seed of the draws.

    Returns
    -------
    graph : Graph
        The unweighted graph.
    labels : ndarray of int
        The number of each vertex's block.

    Examples
    --------
    >>> from spinelearn import generators
    >>> graph, labels = generators.block_model([3, 2], p_in=1, p_out=0)
    >>> graph.n_edges, labels.tolist()
    (4, [0, 0, 0, 1, 1])
    """
    p_in = number("p_in", p_in, 0, 1, "[]")
    p_out = number("p_out", p_out, 0, 1, "[]")
    sizes = [integer("each size", size, 1) for size in sizes]
    n = sum(sizes)
    pairs_inside = sum(size * size for size in sizes)
    _check_size(n, int(pairs_inside * p_in + (n * n - pairs_inside) * p_out) // 2)
    rng = np.random.default_rng(integer("seed", seed))

    def sample(height: int, width: int, p: float) -> Edges:
        """Each cell of a rectangle with probability `p`."""
        cells = rng.choice(height * width, rng.binomial(height * width, p), replace=False, shuffle=False)
        return np.divmod(cells, max(width, 1))

    edges = []
    start = 0
    for size in sizes:
        a, b = sample(size, size, p_in)
        edges.append((a[a < b] + start, b[a < b] + start))
        a, b = sample(size, n - start - size, p_out)  # to all later blocks
        edges.append((a + start, b + start + size))
        start += size
    return _assemble(np.repeat(np.arange(len(sizes)), sizes), *edges)


def power_law(
    n: int, degree: float = 12, exponent: float = 2.5, classes: int = 2, mixing: float = 0.1, seed: int = 0
) -> Labelled:
    """A connected random graph whose degrees follow a power law.

    Each vertex first joins an earlier one. The other edges pick their ends in proportion to expected degree.

    Parameters
    ----------
    n : int
        The number of vertices.
    degree : float, default=12
        The mean degree, before repeated edges merge.
    exponent : float, default=2.5
        The exponent of the degrees' tail, above 2.
    classes : int, default=2
        The number of classes.
    mixing : float, default=0.1
        The share of the edges that ignore the classes. The rest stay inside one.
    seed : int, default=0
        The seed of the draws.

    Returns
    -------
    graph : Graph
        The unweighted graph.
    labels : ndarray of int
        ``v % classes`` for vertex v.

    Examples
    --------
    >>> from spinelearn import generators
    >>> graph, labels = generators.power_law(5, degree=1)
    >>> graph.n_edges, labels.tolist()
    (4, [0, 1, 0, 1, 0])
    """
    n = integer("n", n, 1)
    classes = integer("classes", classes, 1)
    mixing = number("mixing", mixing, 0, 1, "[]")
    m = max(int(n * number("degree", degree) / 2), n - 1)
    rows = _rows(n, edges=m)
    power = 1 / (1 - 1 / (number("exponent", exponent, low=2) - 1))
    rng = np.random.default_rng(integer("seed", seed))

    def by_degree(limit: Array) -> Array:
        """A vertex below each limit, in proportion to its expected degree."""
        return (limit * rng.random(len(limit)) ** power).astype(np.int32)

    source = np.concatenate([rows[1:], by_degree(np.full(m - n + 1, n))])
    limit = np.concatenate([rows[1:], np.full(m - n + 1, n, np.int32)])
    target = by_degree(limit)
    classmate = target - target % classes + source % classes  # next to the target, and in the source's class
    stays_inside = (rng.random(m) >= mixing) & (classmate < limit)
    return _assemble(rows % classes, (source, np.where(stays_inside, classmate, target)))


def _check_size(n: int, edges: int) -> None:
    if n > MAX_VERTICES:
        raise ValueError(f"{n:,} vertices exceed the limit of {MAX_VERTICES:,}")
    require_memory(f"a graph of about {edges:,} edges", 20 * (n + edges), "generate a smaller one")


def _rows(n: int, edges: int) -> Array:
    """The rows of a graph of `n` vertices, if it and about this many `edges` fit."""
    _check_size(n, edges)
    return np.arange(n, dtype=np.int32)


def _complete(groups: Array) -> Edges:
    """A clique on each row of `groups`."""
    a, b = np.triu_indices(groups.shape[1], 1)
    return groups[:, a], groups[:, b]


def _assemble(labels: Array, *edges: Edges) -> Labelled:
    """The graph of several arrays of edges, of any shape, with its labels."""
    source, target = (np.concatenate([ends[side].ravel() for ends in edges]) for side in (0, 1))
    return graph_of_rows(len(labels), source, target), labels.astype(np.int64)
