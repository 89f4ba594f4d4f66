"""The immutable, undirected, weighted graph that everything else works on."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows, as_values, frozen, sums_by
from spinelearn.graph import _csr, canonical
from spinelearn.graph.ids import VertexIds, number_ids


class Components(NamedTuple):
    """Connected components, numbered in order of their lowest rows."""

    of: Rows  # each row's component
    roots: Rows  # each component's lowest row

    @property
    def sizes(self) -> Array:
        return np.bincount(self.of, minlength=len(self.roots))

    def members(self, indices: Array) -> Iterator[Array]:
        """The rows of each of these components, in ascending order."""
        order, ends = np.argsort(self.of, kind="stable"), np.append(0, np.cumsum(self.sizes))
        return (order[ends[index] : ends[index + 1]] for index in indices)

    def means(self, values: Array) -> Floats:
        """The mean over each component of a value for each row."""
        return sums_by(self.of, values) / self.sizes


class Graph:
    """An undirected graph whose weights are similarities.

    `adjacency` is a SciPy sparse matrix, a dense square array or a networkx graph, and is copied. Self loops and
    zero weights are dropped, repeats in one direction add, and the two directions merge by the larger weight.

    >>> Graph([[0, 2, 0], [1, 0, 1], [0, 0, 5]]).adjacency.toarray()
    array([[0., 2., 0.],
           [2., 0., 1.],
           [0., 1., 0.]])
    """

    _parts: canonical.Parts

    def __init__(self, adjacency: Any) -> None:
        if isinstance(adjacency, Graph):
            adjacency = adjacency._parts
        self._parts = adjacency if isinstance(adjacency, canonical.Parts) else canonical.from_any(adjacency)

    @classmethod
    def from_edges(cls, source: Any, target: Any, weight: Any = None, vertices: Any = None) -> "Graph":
        """The graph of an edge list. Ids are integers or strings, and get rows in sorted order.

        `vertices` adds ids that no edge names. Without `weight`, a repeated edge counts once.

        >>> Graph.from_edges(["b", "a"], ["c", "b"], vertices=["z"]).vertices.tolist()
        ['a', 'b', 'c', 'z']
        """
        extra = as_values([] if vertices is None else vertices, "vertices")
        ids, (a, b, _) = number_ids([as_values(source, "source"), as_values(target, "target"), extra])
        return cls(canonical.from_rows(ids, a, b, None if weight is None else canonical.as_weights(weight)))

    @property
    def n_vertices(self) -> int:
        return self._parts.ids.n

    @property
    def n_edges(self) -> int:
        return len(self._parts.indices) // 2

    @property
    def ids(self) -> VertexIds:
        """Translates between vertex ids and rows."""
        return self._parts.ids

    @property
    def vertices(self) -> Array:
        """The vertex ids, in row order."""
        return self.ids.take()

    @property
    def indptr(self) -> Rows:
        return self._parts.indptr

    @property
    def indices(self) -> Rows:
        return self._parts.indices

    @property
    def weights(self) -> Floats | None:
        """The weight of each entry of `indices`, or None where every edge weighs `unit`."""
        return self._parts.weights

    @property
    def unit(self) -> float:
        """The largest weight."""
        return self._parts.unit

    @property
    def adjacency(self) -> sp.csr_array:
        """A new symmetric SciPy CSR array."""
        data = np.full(len(self.indices), self.unit) if self.weights is None else self.weights.copy()
        return sp.csr_array((data, self.indices.copy(), self.indptr.copy()), shape=(self.n_vertices,) * 2)

    @cached_property
    def degrees(self) -> Floats:
        """The total weight at each vertex."""
        return frozen(row_sums(self.indptr, self.weights) * (self.unit if self.weights is None else 1))

    @cached_property
    def components(self) -> Components:
        return Components(*map(frozen, _csr.breadth_first(self.indptr, self.indices)[:2]))

    @property
    def n_components(self) -> int:
        return len(self.components.roots)

    def edges(self) -> tuple[Rows, Rows, Floats | None]:
        """Each edge once, in row order: its lower row, its higher row, and its weight as in `weights`."""
        return _csr.edge_list(self.indptr, self.indices, self.weights)

    def with_vertices(self, vertices: Any) -> "Graph":
        """This graph plus, in new last rows, those of `vertices` that it lacks."""
        extra = self.ids.absent(vertices)
        if not extra:
            return self
        ids = VertexIds(self.n_vertices + len(extra), as_values(self.vertices.tolist() + extra, "vertices"))
        return Graph(self._parts._replace(ids=ids, indptr=frozen(np.pad(self.indptr, (0, len(extra)), "edge"))))

    def with_ids(self, vertices: Any) -> "Graph":
        """This graph with `vertices` as the ids of its rows."""
        ids = np.array(as_values(vertices, "vertices"))
        if len(ids) != self.n_vertices or len(set(ids.tolist())) != len(ids):
            raise ValueError(f"expected {self.n_vertices} distinct ids")
        return Graph(self._parts._replace(ids=VertexIds(len(ids), ids)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, tuple(self._parts)

    def __repr__(self) -> str:
        kind = "unweighted" if self.weights is None and self.unit == 1 else "weighted"
        return f"<Graph: {self.n_vertices:,} vertices, {self.n_edges:,} edges, {kind}>"


def row_sums(indptr: Rows, weights: Floats | None) -> Floats:
    """The sum of each CSR row. Without `weights`, each entry is 1."""
    sums = (indptr[1:] - indptr[:-1]).astype(np.float64)
    if weights is not None:
        filled = sums > 0
        sums[filled] = np.add.reduceat(weights, indptr[:-1][filled])
    return sums


def _unpickled(*parts: Any) -> Graph:
    return Graph(canonical.sealed(*parts))


def as_graph(graph: Any) -> Graph:
    return graph if isinstance(graph, Graph) else Graph(graph)


def graph_of_rows(n: int, source: Array, target: Array, weight: Array | None = None) -> Graph:
    """The graph on rows 0 to n - 1 of an edge list that the library made itself, with every end in range."""
    ends = np.ascontiguousarray(source, np.int32), np.ascontiguousarray(target, np.int32)
    return Graph(canonical.from_rows(VertexIds(n), *ends, weight))
