"""From the files that a command names to a graph and its labels."""

import argparse
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, plain
from spinelearn.cli import options
from spinelearn.graph.core import Graph
from spinelearn.graph.neighbors.graphs import knn_graph
from spinelearn.io.read import read_graph, read_labels
from spinelearn.io.source import FileError, suffix_of

GRAPH_HELP = "an edge list, or a .mtx, .graphml, .gml, .npz or .parquet file; may be compressed"


class Problem(NamedTuple):
    graph: Graph
    vertices: Array
    labels: Array
    n_added: int  # vertices that only the label file names

    def summary(self) -> str:
        added = f" ({self.n_added:,} only in the label file, hence isolated)" if self.n_added else ""
        size = f"{self.graph.n_vertices:,} vertices{added}, {self.graph.n_edges:,} edges"
        return f"{size}, {len(self.labels):,} labels in {len(set(self.labels.tolist())):,} classes"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help=GRAPH_HELP)
    parser.add_argument(
        "labels",
        metavar="LABELS",
        nargs="?",
        help="a table of vertices and labels; an empty cell is unlabelled (default: an attribute in GRAPH)",
    )
    group = options.add_graph_options(parser)
    group.add_argument("-c", "--column", help="the column or vertex attribute that holds the labels")
    group.add_argument("--labels-header", action=argparse.BooleanOptionalAction, help="whether LABELS has a header row")
    group = parser.add_argument_group("a feature table in place of a graph")
    group.add_argument(
        "--features", action="store_true", help="GRAPH has a row of numbers for each point, maybe with a label"
    )
    group.add_argument("--id", metavar="COLUMN", help="the points' ids (default: a column named id, else row numbers)")
    group.add_argument("-k", "--neighbors", type=int, default=10, metavar="K", help="of each point (default: 10)")


def load_graph(arguments: argparse.Namespace) -> Graph:
    names = ("source", "target", "weight", "header", "separator", "comments", "encoding")
    return read_graph(arguments.graph, **{name: getattr(arguments, name) for name in names})


def load_problem(arguments: argparse.Namespace) -> Problem:
    if arguments.features:
        return _from_features(arguments)
    if arguments.labels is None and suffix_of(arguments.graph) not in (".graphml", ".gml"):
        raise ValueError(
            "LABELS is missing: only GraphML and GML files carry labels of their own, and tables with --features"
        )
    return _joined(load_graph(arguments), arguments.labels or arguments.graph, arguments)


def _from_features(arguments: argparse.Namespace) -> Problem:
    from spinelearn.io.features import read_features
    from spinelearn.io.labels import known_labels

    layout = {name: getattr(arguments, name) for name in ("header", "separator", "comments", "encoding")}
    ids, points, cells = read_features(arguments.graph, arguments.id, arguments.column, not arguments.labels, **layout)
    graph = knn_graph(points, arguments.neighbors, n_jobs=arguments.n_jobs).with_ids(ids)
    if cells is None:
        return _joined(graph, arguments.labels, arguments)
    known, labels = known_labels(cells)
    if not known:
        raise FileError("there are no labels", arguments.graph)
    return Problem(graph, ids[known], labels, 0)


def _joined(graph: Graph, path: str, arguments: argparse.Namespace) -> Problem:
    vertices, labels = read_labels(
        path,
        arguments.column,
        graph=graph,
        header=arguments.labels_header,
        comments=arguments.comments,
        encoding=arguments.encoding,
        keep_blank=True,
    )
    known = ~np.ma.getmaskarray(labels)
    if not known.any():
        raise FileError("there are no labels", path)
    absent = graph.ids.absent(vertices)
    if len(absent) and len(absent) == len(set(vertices.tolist())):
        examples = (
            f"it has {plain(vertices[0])!r}, and the graph has {graph.ids.name(0) if graph.n_vertices else 'none'}"
        )
        raise FileError(f"no vertex id in common with {arguments.graph}: {examples}", path)
    if suffix_of(arguments.graph) in (".mtx", ".mm", ".npz") and absent == [graph.n_vertices] and 0 not in vertices:
        raise FileError(f"vertex {absent[0]} is past the matrix's last row: its vertices are counted from 0", path)
    return Problem(graph.with_vertices(absent), vertices[known], np.ma.getdata(labels)[known], len(absent))
