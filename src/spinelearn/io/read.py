"""The public readers. Parsers are imported on first use, which keeps `import spinelearn` quick."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.graph.core import Graph
from spinelearn.io.source import PathLike, blamed_on, read_text, suffix_of

Column = str | int


def read_graph(
    path: PathLike,
    *,
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | bool | None = None,
    header: bool | None = None,
    separator: str | None = None,
    comments: str | None = None,
    encoding: str = "utf-8",
) -> Graph:
    """Read an edge list, or by suffix Matrix Market, GraphML, GML, SciPy's .npz or Parquet; also as .gz, .bz2 or .xz.

    The layout of an edge list is found from its first lines; the other arguments overrule that. Columns are given by
    name or by number from 0, and `weight=False` ignores weights. `comments` holds the characters that start one.
    """
    from spinelearn.io import edges, markup, matrices, table

    suffix = suffix_of(path)
    if suffix in markup.SUFFIXES:
        return markup.read_markup(path, weight, encoding)
    if suffix == ".npz":
        graph = matrices.read_npz(path)
    else:
        # The text travels in a list, so that the table reader can hold the only reference to it.
        text = [None if suffix in table.PARQUET else read_text(path, encoding)]
        if text[0] is None or not (suffix in (".mtx", ".mm") or matrices.BANNER.match(text[0][:200])):
            options: dict[str, Any] = {"header": header, "separator": separator, "comments": comments}
            return edges.from_table(edges.read_edge_table(path, text.pop(), encoding, options), source, target, weight)
        graph = matrices.read_matrix_market(path, text[0])
    return Graph(graph.adjacency.astype(bool)) if weight is False else graph


def read_labels(
    path: PathLike,
    column: Column | None = None,
    *,
    graph: Graph | None = None,
    header: bool | None = None,
    separator: str | None = None,
    comments: str | None = None,
    encoding: str = "utf-8",
    keep_blank: bool = False,
) -> tuple[Array, Array]:
    """Read `(vertices, labels)` from a table, or from a vertex attribute of a GraphML or GML file.

    `column` picks the labels among several columns or attributes. Ids are read in the type of those of `graph`, if
    given. Rows whose label is empty are left out; with `keep_blank` they stay, and `labels` is a masked array.
    """
    from spinelearn.io import labels, markup
    from spinelearn.io.table import read_table

    pick: Callable[[Any], tuple[Any, Array]]
    if suffix_of(path) in markup.SUFFIXES:
        (vertices, values), pick = markup.read_attribute(path, column, encoding), labels.known_labels
    else:
        table = read_table(path, 1, header=header, separator=separator, comments=comments, encoding=encoding)
        vertex, label = labels.label_columns(table, column)
        vertices, values, pick = labels.vertex_ids(table, vertex, graph), table.columns[label], labels.known_cells
    with blamed_on(path, TypeError):
        known, found = pick(values)
    if not keep_blank:
        return vertices[known], found
    masked = np.ma.masked_all(len(vertices), found.dtype)
    masked[known] = found
    return vertices, masked
