"""From the files that a command names to a graph and its labels."""

import argparse
import sys
from dataclasses import fields, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, plain
from spinelearn.cli import options
from spinelearn.graph.core import Graph
from spinelearn.io.source import FileError, suffix_of

if TYPE_CHECKING:  # the parsers are imported on first use, which keeps --help quick
    from spinelearn.io.tables.table import TableOptions

GRAPH_HELP = "an edge list or adjacency table (text, Excel, Parquet), or .mtx, .graphml, .gexf, .gml, .net, .sif, .npz"
RAW_METRICS = ("haversine", "precomputed")  # their columns have a fixed meaning, and are not scaled


class Problem(NamedTuple):
    graph: Graph
    vertices: Array
    labels: Array
    n_added: int  # vertices that only the label file names
    accounts: list[str]  # a line for each file, on how it was read

    def summary(self) -> str:
        """How each file was read, then the size of the problem."""
        added = f" ({self.n_added:,} only in the label file, hence isolated)" if self.n_added else ""
        size = f"{self.graph.n_vertices:,} vertices{added}, {self.graph.n_edges:,} edges"
        classes = f"{len(self.labels):,} labels in {len(set(self.labels.tolist())):,} classes"
        return "\n".join([*self.accounts, f"{size}, {classes}"])


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help=GRAPH_HELP)
    parser.add_argument(
        "labels",
        metavar="LABELS",
        nargs="?",
        help="a table of vertices and labels; an empty cell is unlabelled (default: an attribute in GRAPH)",
    )
    options.add_graph_options(parser)
    add = parser.add_argument_group("reading labels").add_argument
    add("-c", "--column", help="the column or vertex attribute that holds the labels")
    add("--labels-id", metavar="COLUMN", help="the column of LABELS that holds the ids")
    add("--labels-header", action=argparse.BooleanOptionalAction, help="whether LABELS has a header row")
    add("--labels-sheet", metavar="NAME", help="the worksheet of LABELS")
    add("--missing", action="append", default=[], metavar="TEXT", help="marks a missing cell, as in --missing=-1")
    add = parser.add_argument_group("a feature table in place of a graph").add_argument
    add("--features", action="store_true", help="GRAPH is a table or .npy array with a row for each point")
    add("--ignore", action="append", default=[], metavar="COLUMN", help="is no feature; may be repeated")
    add("-k", "--neighbors", type=int, default=10, metavar="K", help="of each point (default: 10)")
    add("--metric", type=str.lower, help="the distance between points, such as cosine (default: by the data)")


def load_graph(arguments: argparse.Namespace) -> Graph:
    """The graph of the file GRAPH. Standard error gets a line on how it was read."""
    graph, account = _read_graph(arguments)
    print(_line(arguments.graph, account), file=sys.stderr)
    return graph


def load_problem(arguments: argparse.Namespace) -> Problem:
    """The graph and the labels. How they were read is in the summary, so that an error stays one line."""
    if arguments.features:
        return _from_features(arguments)
    graph, account = _read_graph(arguments)
    if arguments.labels is None and not account.startswith(("GraphML", "GEXF", "GML")):
        raise ValueError("LABELS is missing: only GraphML, GEXF and GML carry labels, and tables with --features")
    return _joined(graph, account, arguments)


def _line(path: str, account: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in f"{path}: {account}")


def _read_graph(arguments: argparse.Namespace) -> tuple[Graph, str]:
    from spinelearn.io import edges, graphs

    columns = edges.EdgeOptions(arguments.source, arguments.target, arguments.weight, arguments.bipartite)
    layout = _layout(arguments)
    return graphs.load_graph(arguments.graph, columns, layout, arguments.graph_format, arguments.first_id, arguments.id)


def _layout(arguments: argparse.Namespace) -> "TableOptions":
    """What the options say about the table GRAPH."""
    from spinelearn.io.tables.table import TableOptions

    return TableOptions(**{option.name: getattr(arguments, option.name) for option in fields(TableOptions)})


def _from_features(arguments: argparse.Namespace) -> Problem:
    from spinelearn.graph.neighbors.features import feature_matrix
    from spinelearn.graph.neighbors.graphs import knn_graph
    from spinelearn.io import features, labels

    own_labels = labels.LabelOptions(arguments.column, None, arguments.missing, arguments.verbatim)
    found = features.read_features(
        arguments.graph,
        id_column=arguments.id,
        labels=None if arguments.labels else own_labels,
        ignore=arguments.ignore,
        missing=[mark for mark in arguments.missing if not mark.lstrip("-").isdigit()],  # a feature may be -1
        layout=_layout(arguments),
    )
    if found.labels is not None and found.labels.count() == 0:
        raise FileError("there are no labels", arguments.graph)
    if arguments.metric not in RAW_METRICS:
        points = feature_matrix(found.values)
    else:
        points = np.column_stack(list(found.values.values())) if isinstance(found.values, dict) else found.values
    metric = {"metric": arguments.metric} if arguments.metric else {}
    graph = knn_graph(points, arguments.neighbors, n_jobs=arguments.n_jobs, **metric)
    graph = graph.with_ids(found.ids + arguments.first_id if found.numbered and arguments.first_id else found.ids)
    if found.labels is None:
        return _joined(graph, found.account, arguments, numbered=found.numbered)
    known = ~np.ma.getmaskarray(found.labels)
    return Problem(graph, graph.vertices[known], found.labels.compressed(), 0, [_line(arguments.graph, found.account)])


def _joined(graph: Graph, account: str, arguments: argparse.Namespace, numbered: bool = False) -> Problem:
    """The problem of `graph` and the label file. `numbered` says that the graph's ids are row numbers."""
    from spinelearn.io import graphs, labels, matrices

    path = arguments.labels or arguments.graph
    id_column = arguments.labels_id or (arguments.id if path == arguments.graph and not arguments.features else None)
    columns = labels.LabelOptions(arguments.column, id_column, arguments.missing, arguments.verbatim)
    layout = replace(_layout(arguments), header=arguments.labels_header, separator=None, sheet=arguments.labels_sheet)
    found = labels.load_labels(path, columns, layout, graph)
    known = ~np.ma.getmaskarray(found.labels)
    if not known.any():
        raise FileError("there are no labels", path)
    if isinstance(graph, matrices.UnsettledGraph) and matrices.first_id(graph, found.vertices, path) == 1:
        graph = graphs.counted_from_one(graph)
        account = graphs.matrix_account(is_market=True, first_id=1)
    absent = graph.ids.absent(found.vertices)
    if len(absent) == len(set(found.vertices.tolist())):
        example = graph.ids.name(0) if graph.n_vertices else "none"
        examples = f"it has {plain(found.vertices[0])!r}, and the graph has {example}"
        raise FileError(f"no vertex id in common with {arguments.graph}: {examples}", path)
    numbered |= suffix_of(arguments.graph) in (".npz", ".npy")
    if numbered and absent == [graph.n_vertices] and 0 not in found.vertices:
        advice = "rows count from 0, unless you give --first-id 1"
        raise FileError(f"vertex {absent[0]} is past the last row of {arguments.graph}: {advice}", path)
    accounts = [_line(arguments.graph, account), _line(path, found.account)]
    return Problem(graph.with_vertices(absent), found.vertices[known], found.labels.compressed(), len(absent), accounts)
