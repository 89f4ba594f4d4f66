"""The public readers. Parsers are imported on first use, which keeps `import spinelearn` quick.

A fork waits for a reader in another thread, as it would strand the locks of those imports and of Arrow.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn._utils.native import native_call
from spinelearn.graph.core import Graph
from spinelearn.io.source import PathLike


@native_call()
def read_graph(
    path: PathLike,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | bool | None = None,
    header: bool | None = None,
    separator: str | None = None,
    comments: str | None = None,
    encoding: str = "utf-8",
    bipartite: bool | None = None,
    format: str | None = None,
    sheet: str | None = None,
    first_id: int | None = None,
    id_attribute: str | None = None,
    verbatim: bool = False,
) -> Graph:
    """Read a graph from an edge list, an adjacency matrix or a graph format.

    Tables may be text, Excel or Parquet. The other formats are Matrix Market, GraphML, GEXF, GML, Pajek, SIF,
    adjacency lists, .npy and .npz. An ordinary file needs no option. One that can be read in two ways is refused,
    with the option that settles it.

    Parameters
    ----------
    path : str or path-like
        The file, which may be compressed as .gz, .bz2, .xz or .zip, or a folder of Parquet files.
    source, target : str or int, default=None
        The columns that hold the ends of each edge, by name or by position from 0.
    weight : str, int or bool, default=None
        The column or edge attribute that holds the weights. False ignores weights, and True insists on them.
    header : bool, default=None
        Whether a table has a header row.
    separator : str, default=None
        The character between cells. A space stands for any run of blanks.
    comments : str, default=None
        The characters that start a comment line. By default these are # and %.
    encoding : str, default="utf-8"
        The encoding of a text file.
    bipartite : bool, default=None
        Whether the two ends are different kinds of vertex. If so, each id gets its kind in front, as in "user:7".
    format : str, default=None
        One of "edges", "adjacency", "mtx", "graphml", "gexf", "gml", "pajek", "sif" and "adjlist".
    sheet : str, default=None
        The worksheet of an Excel file.
    first_id : {0, 1}, default=None
        The id of the first row of a Matrix Market, .npy or .npz matrix. By default it is 0.
    id_attribute : str, default=None
        The vertex attribute that holds the ids in a graph format. "id" keeps the file's own.
    verbatim : bool, default=False
        Whether a cell such as NULL is an ordinary id. By default it is a missing one, and so an error.

    Returns
    -------
    Graph
        Its ids are integers if every one is written as a plain integer, and otherwise text.

    Raises
    ------
    ValueError
        If the file is faulty, ambiguous or in a format that cannot be read. The message names the file and the cause.

    Examples
    --------
    >>> from pathlib import Path
    >>> import spinelearn as sl
    >>> _ = Path("calls.csv").write_text("from,to,weight,year\\nann,bo,2,2020\\nbo,cy,0.5,2021\\n")
    >>> graph = sl.read_graph("calls.csv")
    >>> graph.vertices.tolist(), graph.degrees.tolist()
    (['ann', 'bo', 'cy'], [2.0, 2.5, 0.5])
    """
    from spinelearn.io.edges import EdgeOptions
    from spinelearn.io.graphs import load_graph
    from spinelearn.io.tables.table import TableOptions

    columns = EdgeOptions(source, target, weight, bipartite)
    layout = TableOptions(header, separator, comments, encoding, sheet, verbatim)
    graph, _ = load_graph(path, columns, layout, format, first_id, id_attribute)
    return graph


@native_call()
def read_labels(
    path: PathLike,
    column: str | int | None = None,
    *,
    graph: Graph | None = None,
    header: bool | None = None,
    separator: str | None = None,
    comments: str | None = None,
    encoding: str = "utf-8",
    keep_blank: bool = False,
    id_column: str | int | None = None,
    missing: Collection[Any] | str | int = (),
    verbatim: bool = False,
    sheet: str | None = None,
) -> tuple[Array, Array]:
    """Read vertices and their labels from a table, an .npy array or a vertex attribute of a graph file.

    An empty cell is unlabelled, and so are the marks that databases and spreadsheets write for one, such as NULL.

    Parameters
    ----------
    path : str or path-like
        The file, as for `read_graph`.
    column : str or int, default=None
        The column or attribute that holds the labels, by name or by position from 0.
    graph : Graph, default=None
        The graph that the labels are for. The ids come back as it has them, and are checked against it: for a
        Matrix Market graph, it is an error if they could count from 0 or from 1.
    header : bool, default=None
        Whether the table has a header row.
    separator : str, default=None
        The character between cells. A space stands for any run of blanks.
    comments : str, default=None
        The characters that start a comment line. By default these are # and %.
    encoding : str, default="utf-8"
        The encoding of a text file.
    keep_blank : bool, default=False
        Whether unlabelled rows stay, as masked labels.
    id_column : str or int, default=None
        The column or attribute that holds the ids.
    missing : collection, str or int, default=()
        Further values that mean "unlabelled", such as "NA" or -1.
    verbatim : bool, default=False
        Whether every other cell that is not empty is a class, and ids or labels that merely look alike differ.
    sheet : str, default=None
        The worksheet of an Excel file.

    Returns
    -------
    vertices : ndarray
        The ids, in the file's order.
    labels : ndarray
        Their labels: integers if all are whole numbers. With `keep_blank`, it is a masked array.

    Raises
    ------
    ValueError
        If the file is faulty or ambiguous. The message names the file and the cause.

    Examples
    --------
    >>> from pathlib import Path
    >>> import spinelearn as sl
    >>> _ = Path("topics.csv").write_text("topic,paper_id\\nml,31\\nNULL,45\\ndb,52\\n")
    >>> vertices, labels = sl.read_labels("topics.csv")
    >>> vertices.tolist(), labels.tolist()
    ([31, 52], ['ml', 'db'])
    """
    from spinelearn.io.labels import LabelOptions, load_labels
    from spinelearn.io.matrices import UNCHECKED_IDS, UnsettledGraph, first_id
    from spinelearn.io.tables.table import TableOptions

    marks = [missing] if isinstance(missing, str | int | float) else missing
    layout = TableOptions(header, separator, comments, encoding, sheet, verbatim)
    vertices, labels, _ = load_labels(path, LabelOptions(column, id_column, marks, verbatim), layout, graph)
    if isinstance(graph, UnsettledGraph) and first_id(graph, vertices, path) == 1:
        vertices = vertices - 1
    known = vertices.copy() if keep_blank else vertices[~np.ma.getmaskarray(labels)]
    if graph is None and vertices.dtype.kind == "i" and 0 not in vertices:
        UNCHECKED_IDS[id(known)] = known
    return known, labels if keep_blank else labels.compressed()
