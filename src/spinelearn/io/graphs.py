"""Read a graph in any format, and say how it was read."""

import os

import numpy as np

from spinelearn._utils.checks import option
from spinelearn._utils.memory import require_memory
from spinelearn.graph.building import ON_DISK
from spinelearn.graph.core import Graph
from spinelearn.io import attributes, edges, formats, matrices, networks
from spinelearn.io.edges import EdgeOptions
from spinelearn.io.source import PathLike
from spinelearn.io.tables.reading import read_table
from spinelearn.io.tables.table import Table, TableOptions

TABLES = ("edges", "adjacency")
FORMATS = (*TABLES, "mtx", *networks.TITLES)


def load_graph(
    path: PathLike,
    columns: EdgeOptions,
    layout: TableOptions,
    form: str | None = None,
    first_id: int | None = None,
    id_attribute: str | None = None,
) -> tuple[Graph, str]:
    """The graph and, in words, how it was read. See `read_graph` for the options."""
    stated = None if form is None else option("format", form, FORMATS)
    if os.path.isfile(path) and not formats.is_saved(path):  # text is held beside its cells
        needed = os.path.getsize(path) * (1 if formats.is_container(path) else 2)
        require_memory(f"reading {os.fspath(path)}", needed, f"if it is an edge list, {ON_DISK}")
    if stated in TABLES:
        source = formats.open_source(path, None if formats.is_container(path) else "text")
    else:
        source = formats.open_source(path, stated)
    if source.format in networks.TITLES:
        return attributes.read_network(source, columns.weight, id_attribute, layout.encoding)
    if source.format in ("mtx", "npz", "npy"):
        return _read_matrix(source, columns.weight is not False, layout.encoding, first_id)
    return _read_table(source, columns, layout, stated)


def _read_matrix(source: formats.Source, weighted: bool, encoding: str, first_id: int | None) -> tuple[Graph, str]:
    if first_id not in (None, 0, 1):
        raise ValueError(f"first_id must be 0 or 1, not {first_id!r}")
    is_market = source.format == "mtx"
    graph = matrices.read_matrix_market(source, encoding) if is_market else matrices.read_saved_matrix(source)
    graph = graph if weighted else _unweighted(graph)
    if first_id == 1:
        graph = counted_from_one(graph)
    elif first_id is None and is_market:
        graph = matrices.UnsettledGraph(graph)
    return graph, matrix_account(is_market, first_id or 0)


def matrix_account(is_market: bool, first_id: int) -> str:
    return f"{'Matrix Market' if is_market else 'an adjacency matrix'}; ids: the row numbers, from {first_id}"


def counted_from_one(graph: Graph) -> Graph:
    return graph.with_ids(np.arange(1, graph.n_vertices + 1))


def _unweighted(graph: Graph) -> Graph:
    return Graph(graph.adjacency.astype(bool)).with_ids(graph.vertices)


def _read_table(
    source: formats.Source, columns: EdgeOptions, layout: TableOptions, stated: str | None
) -> tuple[Graph, str]:
    columns = checked_text(source, columns, stated)
    table = read_table(source, layout, edges.PURPOSE, columns[:3])
    if is_adjacency(table, columns, layout, stated):
        graph, account = matrices.from_table(table, bool(columns.bipartite))
        return _unweighted(graph) if columns.weight is False else graph, account
    return edges.from_table(table, columns)


def checked_text(source: formats.Source, columns: EdgeOptions, stated: str | None) -> EdgeOptions:
    """Refuse text that only looks like a table. Returns `columns`, with what the file's first comment says."""
    if source.format == "text" and stated is None:
        formats.refuse_lookalikes(source)
    if columns.bipartite is None and edges.KONECT_BIPARTITE.match(source.data):
        return columns._replace(bipartite=True)
    return columns


def is_adjacency(table: Table, columns: EdgeOptions, layout: TableOptions, stated: str | None) -> bool:
    """Whether a table is a matrix, and no edge list. It is an error if it may be something else."""
    names_columns = any(isinstance(column, str) or type(column) is int for column in columns[:3])
    if stated == "adjacency" or (stated is None and not names_columns and matrices.is_adjacency(table)):
        return True
    if stated is None and columns[:2] == (None, None):
        matrices.refuse_crosstab(table)
    if layout.header is None and not table.names:
        edges.refuse_numbers_as_header(table)
    return False
