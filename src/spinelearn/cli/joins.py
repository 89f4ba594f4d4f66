"""Files with a row for each vertex, joined to the graph by id: features, another model's scores, and lists of ids."""

import argparse
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows, as_values, plain
from spinelearn.cli import label_files, outputs
from spinelearn.graph import names
from spinelearn.graph.core import Graph
from spinelearn.io import features, labels, marks
from spinelearn.io.formats import Source, open_source
from spinelearn.io.source import FileError
from spinelearn.io.tables import cells
from spinelearn.io.tables.reading import read_table
from spinelearn.io.tables.table import Table, TableOptions

WHOLE_LINES = "\x01"  # as a separator, it splits nothing
TELLING_LABELS = 30  # a column of numbers that equals so many labels does so by no accident


def layout_of(arguments: argparse.Namespace) -> TableOptions:
    """What the options say about a joined table."""
    return TableOptions(comments=arguments.comments, encoding=arguments.encoding, verbatim=arguments.verbatim)


def spelt_as_in(graph: Graph, ids: Array) -> Array:
    """`ids` in the type and the spelling of the graph's."""
    return label_files.unguarded_ids(graph, labels.spelt_as_in(graph, ids, ""))


def known_rows(graph: Graph, ids: Array, path: str, advice: str = "") -> Rows:
    """The row of each of `ids`, all of which must be vertices."""
    unknown = graph.ids.absent(ids)
    if unknown:
        others = f", nor {len(unknown) - 1:,} more of these ids" if len(unknown) > 1 else ""
        raise FileError(f"the graph has no vertex {plain(unknown[0])!r}{others}{advice}", path)
    return graph.ids.rows(ids)


def row_numbers(graph: Graph, n_rows: int, path: str, arguments: argparse.Namespace) -> Array:
    """The ids of a file that has none: those of the feature table GRAPH, row for row, or else the row numbers."""
    if n_rows != graph.n_vertices and (arguments.features or n_rows < graph.n_vertices):
        problem = f"it has {n_rows:,} rows and no column of ids, but the graph has {graph.n_vertices:,} vertices"
        raise FileError(f"{problem}: give a row for each, below any header, or name the ids (--join-id)", path)
    if arguments.features:
        return graph.vertices
    ids = np.arange(n_rows) + (arguments.first_id or 0)
    strays = set(graph.vertices.tolist()).difference(ids.tolist())
    if strays:
        example = next(vertex for vertex in graph.vertices.tolist() if vertex in strays)
        problem = f"it has no column of ids, and the graph's vertex {example!r} is no row number from {ids[0]}"
        raise FileError(f"{problem}: name the ids (--join-id), or give --first-id", path)
    return ids


def _order(graph: Graph, ids: Array, path: str, advice: str = "") -> Array:
    """For each vertex, its place in `ids`, which must name each once."""
    rows = known_rows(graph, ids, path, advice)
    counts = np.bincount(rows, minlength=graph.n_vertices)
    if counts.max() > 1:
        raise FileError(f"vertex {graph.ids.name(int(counts.argmax()))} has more than one row", path)
    if len(rows) < graph.n_vertices:
        others = f", nor for {graph.n_vertices - len(rows) - 1:,} more" if len(rows) + 1 < graph.n_vertices else ""
        raise FileError(f"there is no row for vertex {graph.ids.name(int(counts.argmin()))}{others}", path)
    return np.argsort(rows)


def id_position(table: Table, graph: Graph, among: list[int], arguments: argparse.Namespace) -> int | None:
    """The column of ids, if one `among` these is named like one, or names distinct vertices."""
    if arguments.join_id is not None and arguments.join_id.casefold() in map(str.casefold, table.names):
        return table.position(arguments.join_id)

    def may_hold_ids(position: int) -> bool:
        name = table.name(position)
        if position in table.saved_indexes() or names.is_id(name) or names.stem(name) in ("node", "vertex"):
            return True
        head = spelt_as_in(graph, as_values([table.cell(row, position) for row in range(min(table.n_rows, 50))], "ids"))
        is_key = cells.count_distinct(table.columns[position]) == table.n_rows
        return is_key and len(graph.ids.absent(head)) < len(head) / 2

    candidates = [position for position in among[:50] if may_hold_ids(position)]
    return labels.id_position(table, candidates, graph) if candidates else None


def keyed_table(source: Source, arguments: argparse.Namespace, is_prose: bool = False) -> Table:
    """A table with a header. If it `is_prose`, blanks separate nothing, so one column of texts stays whole."""
    layout = replace(layout_of(arguments), header=True, comments=arguments.comments or "")
    if is_prose and source.format == "text":
        first_line = source.data[:10_000].decode(arguments.encoding, "replace").strip().partition("\n")[0]
        layout = replace(layout, separator=None if set(first_line) & set(",;|\t") else WHOLE_LINES)
    return read_table(source, layout, features.PURPOSE, [arguments.join_id])


def table_ids(table: Table, position: int | None, graph: Graph, arguments: argparse.Namespace) -> Array:
    """The ids in a column, or without one the `row_numbers`."""
    if position is None:
        return row_numbers(graph, table.n_rows, str(table.path), arguments)
    return spelt_as_in(graph, cells.ids(table, position))


def read_list(path: str, graph: Graph, arguments: argparse.Namespace) -> Array | None:
    """The ids of a file that has one on each line, or None if it is a wider table."""
    source = open_source(path)
    if source.format not in label_files.TABLE_FORMATS:
        return None
    layout = replace(layout_of(arguments), header=False, separator=WHOLE_LINES)
    table = read_table(source, layout, labels.PURPOSE)
    if any(map(any, (cells.as_text(column).to_pylist() for column in table.columns[1:]))):
        return None
    if table.n_rows == 0:
        raise FileError("there are no ids", path)
    ids = spelt_as_in(graph, cells.ids(table, 0))
    unknown = graph.ids.absent(ids)
    if len(unknown) > len(ids) / 2 and any(mark in str(unknown[-1]) for mark in ",;|\t "):
        return None
    first = str(ids[0])
    is_name = names.is_id(first) or names.stem(first) in names.USUAL or names.last_word(first) in names.USUAL
    tops_numbers = graph.vertices.dtype.kind == "i" and not marks.is_number(first)
    if arguments.labels_header or (ids[0] in unknown[:1] and (is_name or tops_numbers)):
        ids = spelt_as_in(graph, ids[1:])
    elif unknown == [first]:
        raise FileError(f"the graph has no vertex {first!r}: if that is a header, give --labels-header", path)
    return ids


def read_ids(path: str, graph: Graph, arguments: argparse.Namespace) -> Array:
    """The vertices that a list names, or a table's column of ids."""
    ids = read_list(path, graph, arguments)
    if ids is None:
        table = read_table(open_source(path), layout_of(arguments), labels.PURPOSE, [arguments.join_id])
        position = id_position(table, graph, list(table.positions), arguments)
        ids = table_ids(table, position or 0, graph, arguments)
    known_rows(graph, ids, path)
    return ids


def read_features(graph: Graph, arguments: argparse.Namespace) -> features.Features:
    """The file --vertex-features, with its ids spelt as the graph's."""
    path = arguments.vertex_features
    found = features.read_features(
        path,
        id_column=arguments.join_id,
        ignore=arguments.ignore if path == arguments.graph or not arguments.features else (),
        missing=feature_marks(arguments),
        layout=layout_of(arguments),
    )
    ids = row_numbers(graph, len(found.ids), path, arguments) if found.numbered else spelt_as_in(graph, found.ids)
    return found._replace(ids=ids)


def feature_marks(arguments: argparse.Namespace) -> list[str]:
    """The marks of a missing feature. A feature may be -1, even where that marks a missing label."""
    return [mark for mark in arguments.missing if not mark.lstrip("-").isdigit()]


def joined_features(found: features.Features, graph: Graph, vertices: Array, given: Array, path: str) -> Any:
    """The features in the graph's order, without any column that holds the labels `given` to `vertices`."""
    order = _order(graph, found.ids, path, ": if they are vertices without edges, give --add-isolated")
    if not isinstance(found.values, dict):
        matrix = (sp.csr_array(found.values) if sp.issparse(found.values) else found.values)[order]
        infinite_rows = _rows_with(np.isinf, matrix)
        if len(infinite_rows):
            raise FileError(f"vertex {graph.ids.name(int(infinite_rows[0]))} has an infinite feature", path)
        return matrix
    labelled = order[graph.ids.rows(vertices)]
    kept = {}
    for name, column in found.values.items():
        if _holds_labels(name, column[labelled], given):
            warnings.warn(f"{path}: the column {name!r} holds the labels, and is not used as a feature", stacklevel=1)
        else:
            kept[name] = column[order]
    if not kept:
        raise FileError("no column is left to hold features", path)
    return kept


def _rows_with(test: Any, matrix: Any) -> Array:
    """The rows of a dense or CSR matrix in which `test` holds for some entry."""
    if sp.issparse(matrix):
        return np.searchsorted(matrix.indptr, np.flatnonzero(test(matrix.data)), "right") - 1
    return np.flatnonzero(test(matrix).any(axis=1))


def _holds_labels(name: str, column: Array, given: Array) -> bool:
    """Whether the cells of the labelled vertices repeat their labels, as no feature would by chance."""
    is_text = column.dtype == object
    if column.ndim > 1 or not (is_text or len(given) >= TELLING_LABELS or names.last_word(name) in names.LABEL):
        return False
    is_filled = np.not_equal(column, None) if is_text else column == column  # type: ignore[call-overload]

    def spelling(value: Any) -> str:
        return marks.loose_text(marks.without_point(str(value)))

    agrees = (spelling(cell) == spelling(label) for cell, label in zip(column[is_filled], given[is_filled]))
    return bool(is_filled.any()) and all(agrees)


def read_base_scores(
    graph: Graph, classes: list[Any], arguments: argparse.Namespace, all_classes: bool
) -> tuple[Floats, str]:
    """The file --base-scores in the order of the graph and of `classes`, and how it was read.

    Unless `all_classes` are labelled by now, a table may have columns for more.
    """
    path = arguments.base_scores
    source = open_source(path)
    if source.format in label_files.TABLE_FORMATS:
        table = keyed_table(source, arguments)
        columns = _class_columns(table, classes)
        others = [position for position in table.positions if position not in columns]
        vertex = id_position(table, graph, others, arguments)
        if all_classes:
            _refuse_other_classes(table, columns, [position for position in others if position != vertex], classes)
        ids = table_ids(table, vertex, graph, arguments)
        scores = np.column_stack([cells.numbers(table, i, f"score of {c!r}") for i, c in zip(columns, classes)])
        account = table.account({"ids": [] if vertex is None else [vertex], "scores": columns})
    else:
        found = features.read_features(path)
        scores = found.values.toarray() if sp.issparse(found.values) else found.values
        if scores.shape[1] != len(classes):
            problem = f"it has {scores.shape[1]:,} columns, but the labels have {len(classes):,} classes"
            raise FileError(f"{problem}: give a label of every class, and their columns in sorted order", path)
        ids = row_numbers(graph, len(scores), path, arguments)
        account = found.account
    scores = scores[_order(graph, ids, path)].astype(np.float64)
    for row, column in np.argwhere(~((scores >= 0) & (scores < np.inf)))[:1]:
        value = "infinite" if np.isinf(scores[row, column]) else f"{scores[row, column]:g}"
        problem = f"the score of {classes[column]!r} at vertex {graph.ids.name(int(row))} is {value}"
        raise FileError(f"{problem}: base scores are probabilities", path)
    return scores, account


def _class_names(table: Table) -> list[str]:
    return [marks.without_point(outputs.unguarded(name)) for name in table.names]


def _class_columns(table: Table, classes: list[Any]) -> list[int]:
    """The column of each class. All may have one prefix, as in p_cat and p_dog."""
    texts = list(map(str, classes))
    header = _class_names(table)
    position_of = {name: position for position, name in enumerate(header)}
    prefixes = sorted({"", *(name.removesuffix(text) for name in header for text in texts[:1] if name.endswith(text))})
    prefix = max(prefixes, key=lambda prefix: sum(prefix + text in position_of for text in texts))
    for label, text in zip(classes, texts):
        if prefix + text not in position_of:
            raise table.error(f"there is no column for the class {label!r}; the columns are {table.listing()}")
        if header.count(prefix + text) > 1:
            raise table.error(f"there is more than one column for the class {label!r}")
    return [position_of[prefix + text] for text in texts]


def _refuse_other_classes(table: Table, columns: list[int], others: list[int], classes: list[Any]) -> None:
    """Refuse a further column of probabilities that is named as those of the classes are."""
    header = _class_names(table)
    prefix = header[columns[0]].removesuffix(str(classes[0]))
    for position in others:
        name = header[position]
        is_about_all = name.lower() in ("label", "score", "confidence", "predicted", "prediction", "pred")
        if not name.startswith(prefix) or is_about_all or position in table.saved_indexes():
            continue
        if marks.is_number(table.cell(0, position)) and not names.is_id(name):
            problem = f"the column {name!r} is for a class that no label has"
            raise table.error(f"{problem}: label a vertex of that class, or delete the column")
