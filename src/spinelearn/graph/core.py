"""The immutable, undirected, weighted graph that everything else works on."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Offsets, Rows, as_values, frozen, sums_by
from spinelearn._utils.checks import optional_module
from spinelearn._utils.parallel import cached_property, thread_count
from spinelearn.graph import _csr, canonical, inputs
from spinelearn.graph.canonical import row_cuts as row_cuts
from spinelearn.graph.ids import VertexIds


class Components(NamedTuple):
    """Connected components, numbered in order of their lowest rows."""

    of: Rows  # each row's component
    roots: Rows  # each component's lowest row

    @property
    def sizes(self) -> Array:
        """The number of vertices in each component."""
        return np.bincount(self.of, minlength=len(self.roots))

    def members(self, indices: Array) -> Iterator[Array]:
        """The rows of each of these components, in ascending order."""
        order = np.argsort(self.of, kind="stable")
        ends = np.append(0, np.cumsum(self.sizes))
        return (order[ends[index] : ends[index + 1]] for index in indices)

    def means(self, values: Array) -> Floats:
        """The mean over each component of a value for each row."""
        return sums_by(self.of, values) / self.sizes


class Graph:
    """An immutable undirected graph whose weights are similarities.

    Self loops and zero weights are dropped, repeats in one direction add, and the two directions merge by the larger
    weight. Vertices have ids, and lie in rows 0 to n - 1; every array with a value for each vertex is in row order.

    Parameters
    ----------
    adjacency : matrix, table, edge_index or graph
        It is copied, and may be:

        - A square matrix of weights, dense or sparse, whose ids are its row numbers. A pandas table whose index and
          columns have the same names, in any order, keeps those.
        - A pandas, Polars or Arrow table of edges, with columns named like source, target and perhaps weight, or with
          just two columns. It is read as by `from_edges`.
        - A networkx or igraph graph. The ids are its nodes, or its attribute "name". Edges weigh their attribute
          "weight" or 1, and parallel edges add.
        - PyTorch Geometric's ``edge_index``, a tensor or array of integers of shape (2, m), whose vertices are 0 to the
          highest in it. Or its ``Data``, which also gives ``num_nodes`` and ``edge_weight``. Integers of shape (2, 2)
          could be a matrix too: such a tensor is refused, and such an array is read as a matrix, with a warning.
    n_jobs : int, optional
        The most threads that build it; by default, every core. The graph does not depend on it.

    Raises
    ------
    ValueError
        If the matrix is not square, a table has no one reading, or a weight is negative or not finite.
    TypeError
        If it is no matrix of real numbers.

    Examples
    --------
    >>> from spinelearn import Graph
    >>> Graph([[0, 2, 0], [1, 0, 1], [0, 0, 5]]).adjacency.toarray()
    array([[0., 2., 0.],
           [2., 0., 1.],
           [0., 1., 0.]])
    """

    _canonical: canonical.Adjacency

    def __init__(self, adjacency: Any, n_jobs: int | None = None) -> None:
        if isinstance(adjacency, Graph):
            adjacency = adjacency._canonical
        if not isinstance(adjacency, canonical.Adjacency):
            adjacency = inputs.from_any(adjacency, thread_count(n_jobs))
        self._canonical = adjacency

    @classmethod
    def from_edges(
        cls, source: Any, target: Any, weight: Any = None, vertices: Any = None, n_jobs: int | None = None
    ) -> "Graph":
        """The graph of an edge list.

        Parameters
        ----------
        source, target : array-like of int or str
            The ends of each edge. Ids get rows in sorted order.
        weight : array-like of float, optional
            The weight of each edge. Without it, a repeated edge counts once.
        vertices : array-like of int or str, optional
            Further ids, which no edge need name.
        n_jobs : int, optional
            The most threads that build it; by default, every core. The graph does not depend on it.

        Returns
        -------
        Graph
            The graph on all the ids.

        Raises
        ------
        ValueError
            If the lengths differ, an id is missing, ids mix integers and text, or a weight is negative or not finite.

        Examples
        --------
        >>> from spinelearn import Graph
        >>> Graph.from_edges(["b", "a"], ["c", "b"], vertices=["z"]).vertices.tolist()
        ['a', 'b', 'c', 'z']
        """
        return cls(inputs.from_edges(source, target, weight, vertices, thread_count(n_jobs)))

    @property
    def n_vertices(self) -> int:
        """The number of vertices."""
        return self._canonical.ids.n

    @property
    def n_edges(self) -> int:
        """The number of edges, each counted once."""
        return len(self._canonical.indices) // 2

    @property
    def ids(self) -> VertexIds:
        """The translation between vertex ids and rows: ``ids.rows(vertices)`` and ``ids.take(rows)``."""
        return self._canonical.ids

    @property
    def vertices(self) -> Array:
        """The vertex ids, in row order."""
        return self.ids.take()

    @property
    def indptr(self) -> Offsets:
        """Where each row starts in `indices`, as in a CSR matrix: int32, or int64 from 2³⁰ edges. Read-only."""
        return self._canonical.indptr

    @property
    def indices(self) -> Rows:
        """Each row's neighbours, as ascending rows. Read-only."""
        return self._canonical.indices

    @property
    def weights(self) -> Floats | None:
        """The weight of each entry of `indices`, or None where every edge weighs `unit`."""
        return self._canonical.weights

    @property
    def unit(self) -> float:
        """The largest weight."""
        return self._canonical.unit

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
        """The connected components: ``components.of`` has each row's, and ``components.sizes`` their sizes."""
        component_of, roots, _ = _csr.breadth_first(self.indptr, self.indices)
        return Components(frozen(component_of), frozen(roots))

    @property
    def n_components(self) -> int:
        """The number of connected components."""
        return len(self.components.roots)

    def edges(self) -> tuple[Rows, Rows, Floats | None]:
        """Each edge once, in row order.

        Returns
        -------
        low : ndarray of int
            The lower row of each edge.
        high : ndarray of int
            Its higher row.
        weight : ndarray of float or None
            Its weight, or None where every edge weighs `unit`.

        Examples
        --------
        >>> from spinelearn import Graph
        >>> Graph.from_edges([2, 1], [1, 0], [5, 3]).edges()
        (array([0, 1], dtype=int32), array([1, 2], dtype=int32), array([3., 5.]))
        """
        return _csr.edge_list(self.indptr, self.indices, self.weights)

    def laplacian(self, normalized: bool = False) -> sp.csr_array:
        """The Laplacian D - W, for the degrees D and the weights W.

        Parameters
        ----------
        normalized : bool, default=False
            Whether to divide each row and each column by the square root of its degree. A vertex without edges keeps
            its zeros.

        Returns
        -------
        scipy.sparse.csr_array
            A new matrix, in row order.

        Examples
        --------
        >>> from spinelearn import Graph
        >>> Graph.from_edges([0, 1], [1, 2], [2, 3]).laplacian().toarray()
        array([[ 2., -2.,  0.],
               [-2.,  5., -3.],
               [ 0., -3.,  3.]])
        """
        matrix = sp.diags_array(self.degrees, format="csr") - self.adjacency
        if normalized:
            roots = np.sqrt(self.degrees)
            matrix.data /= roots.repeat(np.diff(matrix.indptr)) * roots[matrix.indices]
        return matrix

    def to_networkx(self) -> Any:
        """This graph in networkx.

        Returns
        -------
        networkx.Graph
            Its nodes are the ids, in row order. Edges have the attribute "weight" unless all weigh 1.

        Raises
        ------
        ImportError
            If networkx is not installed.

        Examples
        --------
        >>> from spinelearn import Graph
        >>> list(Graph.from_edges(["a"], ["b"], [2]).to_networkx().edges(data=True))
        [('a', 'b', {'weight': 2.0})]
        """
        graph = optional_module("networkx", "networkx", "to_networkx").Graph()
        graph.add_nodes_from(self.vertices.tolist())
        low, high, weight = self.edges()
        ends = self.ids.take(low).tolist(), self.ids.take(high).tolist()
        if weight is not None:
            graph.add_weighted_edges_from(zip(*ends, weight.tolist()))
        else:
            graph.add_edges_from(zip(*ends), **({} if self.unit == 1 else {"weight": self.unit}))
        return graph

    def with_vertices(self, vertices: Any) -> "Graph":
        """This graph with more vertices, which have no edges.

        Parameters
        ----------
        vertices : array-like
            Ids. Those that the graph lacks get new last rows.

        Returns
        -------
        Graph
            A graph in which the old vertices keep their rows.

        Examples
        --------
        >>> from spinelearn import Graph
        >>> Graph.from_edges(["b"], ["c"]).with_vertices(["c", "a"]).vertices.tolist()
        ['b', 'c', 'a']
        """
        extra = self.ids.absent(vertices)
        if not extra:
            return self
        ids = VertexIds(self.n_vertices + len(extra), as_values(self.vertices.tolist() + extra, "vertices"))
        indptr = frozen(np.pad(self.indptr, (0, len(extra)), "edge"))
        return Graph(self._canonical._replace(ids=ids, indptr=indptr))

    def with_ids(self, vertices: Any) -> "Graph":
        """This graph with other ids.

        Parameters
        ----------
        vertices : array-like
            The id of each row.

        Returns
        -------
        Graph
            A graph with the same rows and edges.

        Raises
        ------
        ValueError
            Unless there is one distinct id for each row.

        Examples
        --------
        >>> from spinelearn import Graph
        >>> Graph([[0, 1], [1, 0]]).with_ids(["x", "y"]).vertices.tolist()
        ['x', 'y']
        """
        ids = np.array(as_values(vertices, "vertices"))
        if len(ids) != self.n_vertices or len(set(ids.tolist())) != len(ids):
            raise ValueError(f"expected {self.n_vertices} distinct ids")
        return Graph(self._canonical._replace(ids=VertexIds(len(ids), ids)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, tuple(self._canonical)

    def __repr__(self) -> str:
        kind = "unweighted" if self.weights is None and self.unit == 1 else "weighted"
        return f"<Graph: {self.n_vertices:,} vertices, {self.n_edges:,} edges, {kind}>"


def hops_from(graph: Graph, sources: Rows | int) -> Rows:
    """The fewest edges from any of these rows to each vertex, or -1 where no path leads."""
    hops = np.full(graph.n_vertices, -1, np.int32)
    hops[sources] = 0
    _csr.fill_from_nearest(graph.indptr, graph.indices, hops, per_hop=1)
    return hops


def row_sums(indptr: Offsets, weights: Floats | None) -> Floats:
    """The sum of each CSR row. Without `weights`, each entry is 1."""
    sums = (indptr[1:] - indptr[:-1]).astype(np.float64)
    if weights is not None:
        filled = sums > 0
        sums[filled] = np.add.reduceat(weights, indptr[:-1][filled])
    return sums


def _unpickled(*fields: Any) -> Graph:
    return Graph(canonical.from_canonical(*fields))


def as_graph(graph: Any, n_jobs: int | None = 1) -> Graph:
    """`graph` itself if it is a Graph, or else the Graph of it."""
    return graph if isinstance(graph, Graph) else Graph(graph, n_jobs)


def graph_of_rows(n: int, source: Array, target: Array, weight: Array | None = None, threads: int = 1) -> Graph:
    """The graph on rows 0 to n - 1 of an edge list that the library made itself, with every end in range."""
    ends = np.ascontiguousarray(source, np.int32), np.ascontiguousarray(target, np.int32)
    return Graph(canonical.from_rows(VertexIds(n), *ends, weight, threads))
