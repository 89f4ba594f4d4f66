"""From the files that a command names to a graph, its labels, and what else is known of its vertices."""

import argparse
import sys
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, factorize, plain
from spinelearn.cli import options
from spinelearn.graph.core import Graph
from spinelearn.io.source import FileError, LabelsNotFoundError, suffix_of
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.methods import make_learner

if TYPE_CHECKING:  # the parsers are imported on first use, which keeps --help quick
    from spinelearn.cli.label_files import LabelFile
    from spinelearn.io.edges import EdgeOptions
    from spinelearn.io.tables.table import TableOptions

GRAPH_HELP = (
    "an edge list or adjacency table (text, Excel, Parquet), .mtx, .graphml, .gexf, .gml, .net, .sif, .npz, "
    "or a file from `spinelearn build`"
)
LABELS_HELP = "tables of vertices and labels, or filled sheets; an empty cell is unlabelled (default: those in GRAPH)"
RAW_METRICS = ("haversine", "precomputed")  # their columns have a fixed meaning, and are not scaled


class Origin(NamedTuple):
    """A file that has a row for each of `ids`, and may have more columns than were used."""

    path: str
    layout: "TableOptions"
    ids: Array


class Problem(NamedTuple):
    graph: Graph
    vertices: Array
    labels: Array
    n_added: int  # vertices that only the label files name
    accounts: list[str]  # a line for each file, on how it was read
    files: list["LabelFile"]
    origins: list[Origin]
    vertex_data: dict[str, Any]  # the parameters features and base_scores, where they were given

    def classes(self) -> list[Any]:
        """The classes, in sorted order."""
        return sorted(factorize(self.labels)[1].tolist())

    def learner(self, arguments: argparse.Namespace) -> Learner:
        """The method that the options name, once it has learnt the labels."""
        learner = make_learner(self.graph, arguments.method, **options.method_params(arguments) | self.vertex_data)
        if len(self.labels):
            learner.learn_many(self.vertices, self.labels)
        return learner

    def summary(self) -> str:
        """How each file was read, then the size of the problem."""
        added = f" ({self.n_added:,} only in the label file, hence isolated)" if self.n_added else ""
        size = f"{self.graph.n_vertices:,} vertices{added}, {self.graph.n_edges:,} edges"
        classes = f"{len(self.labels):,} labels in {len(set(self.labels.tolist())):,} classes"
        return "\n".join([*self.accounts, f"{size}, {classes}"])


def configure(parser: argparse.ArgumentParser, labels_help: str = LABELS_HELP, vertex_data: bool = True) -> None:
    parser.add_argument("graph", metavar="GRAPH", help=GRAPH_HELP)
    parser.add_argument("labels", metavar="LABELS", nargs="*", default=[], help=labels_help)
    add = parser.add_argument_group("files that are joined to the graph by id").add_argument
    if vertex_data:
        add("--vertex-features", metavar="FILE", help="a table, .npy or .npz file of features, for the method auto")
        add("--base-scores", metavar="FILE", help="another model's probabilities, with a column for each class")
        add("--add-isolated", action="store_true", help="ids that only --vertex-features has are vertices too")
    else:
        parser.set_defaults(vertex_features=None, base_scores=None)
    add("--join-id", metavar="COLUMN", help="the column of a joined file that holds the ids")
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


def paths(arguments: argparse.Namespace) -> list[str | None]:
    """The files that `load_problem` reads."""
    return [arguments.graph, *arguments.labels, arguments.vertex_features, arguments.base_scores]


def load_graph(arguments: argparse.Namespace) -> Graph:
    """The graph of the file GRAPH. Standard error gets a line on how it was read."""
    graph, account = _read_graph(arguments)
    print(account_line(arguments.graph, account), file=sys.stderr)
    return graph


def load_problem(arguments: argparse.Namespace, needs_labels: bool = True) -> Problem:
    """The graph and all that is known of it. How files were read is in the summary, so that an error stays one line."""
    problem = with_labels(read_graph_file(arguments, needs_labels), arguments.labels, arguments)
    if needs_labels and not len(problem.labels):
        raise FileError("there are no labels", ", ".join(arguments.labels) or arguments.graph)
    return _with_vertex_data(problem, arguments, needs_labels)


def account_line(path: str, account: str) -> str:
    """The line of standard error that says how a file was read."""
    return "".join(character if character.isprintable() else "?" for character in f"{path}: {account}")


class GraphFile(NamedTuple):
    """What the file GRAPH holds, and what a first look at LABELS found."""

    graph: Graph
    account: str
    numbered: bool  # whether the ids are row numbers
    own_labels: list["LabelFile"]  # one, or none
    tables: dict[str, Any]  # the `written_table` of each of LABELS


def read_graph_file(arguments: argparse.Namespace, needs_labels: bool) -> GraphFile:
    """Read GRAPH. Its own labels count unless a label file stands in for them, which a sheet does not."""
    from spinelearn.cli import label_files

    tables = {path: label_files.written_table(path, arguments.encoding) for path in arguments.labels}
    may_have_labels = all(map(label_files.kind_of, tables.values()))
    must_have_labels = may_have_labels and (arguments.column is not None or (needs_labels and not tables))
    if arguments.features:
        return _from_features(arguments, may_have_labels, must_have_labels)._replace(tables=tables)
    graph, account = _read_graph(arguments)
    own_labels = []
    if may_have_labels and account.startswith(("GraphML", "GEXF", "GML")):
        try:
            own = label_files.read(arguments.graph, None, graph, arguments)
        except LabelsNotFoundError:
            if must_have_labels:
                raise
        else:
            own_labels = [own] if must_have_labels or not _are_names(own.labels.compressed()) else []
    elif needs_labels and not tables:
        raise ValueError("LABELS is missing: only GraphML, GEXF and GML carry labels, and tables with --features")
    return GraphFile(graph, account, suffix_of(arguments.graph) in (".npz", ".npy"), own_labels, tables)


def _are_names(labels: Array) -> bool:
    """Whether an attribute gives nearly every vertex a value of its own, as Gephi's "label" does."""
    return len(set(labels.tolist())) > max(0.9 * len(labels), 20)


def _read_graph(arguments: argparse.Namespace) -> tuple[Graph, str]:
    from spinelearn.io import formats, graphs

    path = arguments.graph
    if formats.is_saved(path):
        from spinelearn.storage import load

        graph = load(path, mmap=True)
        if not isinstance(graph, Graph):
            raise FileError("this is a saved learner, and no graph", path)
        return graph, "a saved graph"
    return graphs.load_graph(
        path, *edge_list_options(arguments), arguments.graph_format, arguments.first_id, arguments.id
    )


def edge_list_options(arguments: argparse.Namespace) -> tuple["EdgeOptions", "TableOptions"]:
    """What the options say about the columns and the layout of GRAPH."""
    from spinelearn.io.edges import EdgeOptions

    return EdgeOptions(arguments.source, arguments.target, arguments.weight, arguments.bipartite), _layout(arguments)


def _layout(arguments: argparse.Namespace) -> "TableOptions":
    """What the options say about the table GRAPH."""
    from spinelearn.io.tables.table import TableOptions

    return TableOptions(**{option.name: getattr(arguments, option.name) for option in fields(TableOptions)})


def _from_features(arguments: argparse.Namespace, may_have_labels: bool, must_have_labels: bool) -> GraphFile:
    from spinelearn.cli import joins
    from spinelearn.cli.label_files import LabelFile
    from spinelearn.graph.neighbors.features import feature_matrix
    from spinelearn.graph.neighbors.graphs import knn_graph
    from spinelearn.graph.neighbors.prose import is_prose
    from spinelearn.io import features, labels

    def read(with_own_labels: bool) -> features.Features:
        own_labels = labels.LabelOptions(arguments.column, None, arguments.missing, arguments.verbatim)
        return features.read_features(
            arguments.graph,
            id_column=arguments.id,
            labels=own_labels if with_own_labels else None,
            ignore=arguments.ignore,
            missing=joins.feature_marks(arguments),
            layout=_layout(arguments),
        )

    try:
        found = read(may_have_labels)
    except LabelsNotFoundError:
        if must_have_labels:
            raise
        found = read(False)
    if arguments.metric not in RAW_METRICS:
        points = feature_matrix(found.values)
        if points.shape[0] > 1 and points.min() == points.max() == 0:
            raise FileError("no column shows which rows are alike: each is constant, or holds names", arguments.graph)
    elif isinstance(found.values, dict):
        columns = list(found.values.values())
        measured = [column for column in columns if column.dtype != object or not is_prose(column.tolist())]
        points = np.column_stack(measured or columns)
    else:
        points = found.values
    metric = {"metric": arguments.metric} if arguments.metric else {}
    graph = knn_graph(points, arguments.neighbors, n_jobs=arguments.n_jobs, **metric)
    graph = graph.with_ids(found.ids + arguments.first_id if found.numbered and arguments.first_id else found.ids)
    own = [] if found.labels is None else [LabelFile(arguments.graph, graph.vertices, found.labels, "")]
    return GraphFile(graph, found.account, found.numbered, own, {})


def with_labels(source: GraphFile, label_paths: list[str], arguments: argparse.Namespace) -> Problem:
    """The problem of a graph and its label files."""
    from spinelearn.cli import label_files
    from spinelearn.io import graphs, matrices

    graph = source.graph
    account = source.account
    origins = [Origin(arguments.graph, _layout(arguments), graph.vertices)] if arguments.features else []
    files = [label_files.read(path, source.tables[path], graph, arguments) for path in label_paths]
    origins += [Origin(file.path, label_files.layout_of(arguments), file.vertices) for file in files if not file.kind]
    files = source.own_labels + files
    if isinstance(graph, matrices.UnsettledGraph):
        listed = np.concatenate([np.zeros(0, int), *(file.vertices for file in files)])
        if not len(listed):  # a sheet that is written now could not tell later
            raise FileError("say whether its vertices count from 0 or from 1 (--first-id)", arguments.graph)
        if matrices.first_id(graph, listed, ", ".join(label_paths) or arguments.graph) == 1:
            graph = graphs.counted_from_one(graph)
            account = graphs.matrix_account(is_market=True, first_id=1)
    n_vertices = graph.n_vertices
    whole = graph
    for file in sorted(files, key=lambda file: bool(file.kind)):  # a sheet may ask about vertices that others add
        _refuse_foreign_ids(file, whole if file.kind else graph, source.numbered, arguments.graph)
        whole = whole.with_vertices(file.vertices)
    accounts = [account_line(arguments.graph, account), *(_label_account(file) for file in files if file.account)]
    vertices, labels = label_files.merged(files, arguments.verbatim)
    return Problem(whole, vertices, labels, whole.n_vertices - n_vertices, accounts, files, origins, {})


def _label_account(file: "LabelFile") -> str:
    n_blank = len(file.labels) - file.labels.count()
    return account_line(file.path, file.account + (f"; {n_blank:,} left blank" if file.kind and n_blank else ""))


def _refuse_foreign_ids(file: "LabelFile", graph: Graph, numbered: bool, graph_path: str) -> None:
    """Refuse a label file that is for another graph, or that counts the rows from 1 where they count from 0."""
    absent = graph.ids.absent(file.vertices)
    if absent and len(absent) == len(set(file.vertices.tolist())):
        example = graph.ids.name(0) if graph.n_vertices else "none"
        examples = f"it has {plain(file.vertices[0])!r}, and the graph has {example}"
        raise FileError(f"no vertex id in common with {graph_path}: {examples}", file.path)
    if numbered and absent == [graph.n_vertices] and 0 not in file.vertices:
        advice = "rows count from 0, unless you give --first-id 1"
        raise FileError(f"vertex {absent[0]} is past the last row of {graph_path}: {advice}", file.path)


def _with_vertex_data(problem: Problem, arguments: argparse.Namespace, all_classes: bool) -> Problem:
    """`problem` with the files --vertex-features and --base-scores. The scores count once two classes are labelled."""
    from spinelearn.cli import joins

    graph = problem.graph
    if path := arguments.vertex_features:
        found = joins.read_features(graph, arguments)
        if arguments.add_isolated:
            graph = graph.with_vertices(found.ids)
        problem.vertex_data["features"] = joins.joined_features(found, graph, problem.vertices, problem.labels, path)
        problem.accounts.append(account_line(path, found.account))
        problem.origins.append(Origin(path, joins.layout_of(arguments), found.ids))
    if (path := arguments.base_scores) and (all_classes or len(problem.classes()) > 1):
        scores, account = joins.read_base_scores(graph, problem.classes(), arguments, all_classes)
        problem.vertex_data["base_scores"] = scores
        problem.accounts.append(account_line(path, account))
    return problem._replace(graph=graph)
