"""Families of test graphs. Each function returns `(graph, labels)`, with the family's natural labelling."""

from collections.abc import Sequence

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn._utils.checks import integer, number
from spinelearn.graph import _csr
from spinelearn.graph.core import Graph, graph_of_rows

Labelled = tuple[Graph, Array]
Edges = tuple[Array, Array]


def path(n: int) -> Labelled:
    """A path of `n` vertices. The first half is class 0 and the rest class 1."""
    return grid(n)


def star(n: int) -> Labelled:
    """Vertex 0 joined to `n` - 1 leaves. Odd vertices are class 1."""
    rows = _rows(integer("n", n, 1), n)
    return _assemble(rows % 2, (np.zeros_like(rows[1:]), rows[1:]))


def octopus(d: int) -> Labelled:
    """A head (vertex 0, class 1) and `d` tentacles of length `d` at a centre (vertex 1), all class -1.

    The tips are the vertices `1 + d * i` for i from 1 to d.
    """
    rows = _rows(integer("d", d, 1) ** 2 + 2, d * d + 1)
    parents = np.where((rows[1:] - 2) % d == 0, 1, rows[:-1])
    parents[0] = 0
    return _assemble(np.where(rows == 0, 1, -1), (parents, rows[1:]))


def barbell(m: int, bridges: int = 1) -> Labelled:
    """Two cliques of `m` vertices, classes 0 and 1, joined by `bridges` disjoint edges."""
    return cliques(2, m, bridges)


def cliques(count: int, size: int, bridges: int = 1) -> Labelled:
    """A chain of `count` cliques, each a class of its own and joined to the next by `bridges` disjoint edges."""
    if integer("bridges", bridges) > integer("size", size, 1):
        raise ValueError(f"{bridges} disjoint bridges do not fit on cliques of {size} vertices")
    rows = _rows(integer("count", count, 1) * size, count * size * (size + 1) // 2).reshape(count, size)
    links = rows[:-1, size - bridges :], rows[1:, :bridges]
    return _assemble(rows.ravel() // size, _complete(rows), links)


def cylinder(m: int, length: int) -> Labelled:
    """`length` cliques of `m` vertices, each matched to the next. The first half of the cliques is class 0."""
    rows = _rows(integer("m", m, 1) * integer("length", length, 1), length * m * (m + 1) // 2).reshape(length, m)
    return _assemble(rows.ravel() // m >= (length + 1) // 2, _complete(rows), (rows[:-1], rows[1:]))


def lollipop(m: int, length: int) -> Labelled:
    """A clique of `m` vertices (class 0) whose last vertex starts a path of `length` more (class 1)."""
    rows = _rows(integer("m", m, 1) + integer("length", length), m * (m - 1) // 2 + length)
    return _assemble(rows >= m, _complete(rows[None, :m]), (rows[m - 1 : -1], rows[m:]))


def tree(n: int, branching: int = 2) -> Labelled:
    """A complete tree of `n` vertices in breadth-first order. The subtree of vertex 1 is class 1, the rest class 0."""
    rows = _rows(integer("n", n, 1), n)
    labels = rows > 0 if integer("branching", branching, 1) == 1 else np.zeros(n, bool)
    first = last = 1
    while branching > 1 and first < n:
        labels[first : last + 1] = True
        first, last = first * branching + 1, (last + 1) * branching
    return _assemble(labels, (rows[:-1] // branching, rows[1:]))


def grid(*shape: int) -> Labelled:
    """A lattice of any dimension, in row-major order. The first half along the first axis is class 0."""
    n = 1
    for side in shape or (0,):
        n *= integer("each side", side, 1)
    rows = _rows(n, n * len(shape)).reshape(shape)
    along = [np.moveaxis(rows, axis, 0) for axis in range(len(shape))]
    return _assemble(rows.ravel() >= (shape[0] + 1) // 2 * (n // shape[0]), *[(a[:-1], a[1:]) for a in along])


def block_model(sizes: Sequence[int], p_in: float, p_out: float, seed: int = 0) -> Labelled:
    """Blocks of the given `sizes`, one class each. Each pair is an edge with probability `p_in` or `p_out`."""
    p_in, p_out = number("p_in", p_in, 0, 1, "[]"), number("p_out", p_out, 0, 1, "[]")
    sizes = [integer("each size", size, 1) for size in sizes]
    n, inside = sum(sizes), sum(size * size for size in sizes)
    _check_size(n, int(inside * p_in + (n * n - inside) * p_out) // 2)
    rng = np.random.default_rng(integer("seed", seed))

    def sample(height: int, width: int, p: float) -> Edges:
        cells = rng.choice(height * width, rng.binomial(height * width, p), replace=False, shuffle=False)
        return np.divmod(cells, max(width, 1))

    edges, start = [], 0
    for size in sizes:
        a, b = sample(size, size, p_in)
        edges.append((a[a < b] + start, b[a < b] + start))
        a, b = sample(size, n - start - size, p_out)
        edges.append((a + start, b + start + size))
        start += size
    return _assemble(np.repeat(np.arange(len(sizes)), sizes), *edges)


def power_law(
    n: int, degree: float = 12, exponent: float = 2.5, classes: int = 2, mixing: float = 0.1, seed: int = 0
) -> Labelled:
    """A connected graph with a mean degree near `degree` and a tail that falls with `exponent`.

    Vertex v has class `v % classes`. Each vertex first joins an earlier one; the other edges pick their ends in
    proportion to expected degree. A share `mixing` of the edges ignores the classes, and the rest stay inside one.
    """
    m = max(int(integer("n", n, 1) * number("degree", degree) / 2), n - 1)
    rows = _rows(n, m)
    power = 1 / (1 - 1 / (number("exponent", exponent, low=2) - 1))
    rng = np.random.default_rng(integer("seed", seed))

    def popular(limit: Array) -> Array:
        return (limit * rng.random(len(limit)) ** power).astype(np.int32)

    source = np.concatenate([rows[1:], popular(np.full(m - n + 1, n))])
    limit = np.concatenate([rows[1:], np.full(m - n + 1, n, np.int32)])
    target = popular(limit)
    kin = target - target % integer("classes", classes, 1) + source % classes
    loyal = (rng.random(m) >= number("mixing", mixing, 0, 1, "[]")) & (kin < limit)
    return _assemble(rows % classes, (source, np.where(loyal, kin, target)))


def _check_size(n: int, edges: int) -> None:
    if max(n, edges) > _csr.MAX_ENTRIES // 2:
        raise ValueError(f"{n:,} vertices and about {edges:,} edges exceed the limit of {_csr.MAX_ENTRIES // 2:,}")


def _rows(n: int, edges: int) -> Array:
    _check_size(n, edges)
    return np.arange(n, dtype=np.int32)


def _complete(groups: Array) -> Edges:
    """A clique on each row of `groups`."""
    a, b = np.triu_indices(groups.shape[1], 1)
    return groups[:, a], groups[:, b]


def _assemble(labels: Array, *edges: Edges) -> Labelled:
    source, target = (np.concatenate([ends[side].ravel() for ends in edges]) for side in (0, 1))
    return graph_of_rows(len(labels), source, target), labels.astype(np.int64)
