"""Read the files that hold labels, among them the sheets that people have filled in, and merge them."""

import argparse
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, as_values, factorize
from spinelearn.cli import outputs
from spinelearn.graph.core import Graph
from spinelearn.io import labels, marks
from spinelearn.io.formats import open_source
from spinelearn.io.source import FileError
from spinelearn.io.tables.reading import read_table
from spinelearn.io.tables.table import Table, TableOptions

TABLE_FORMATS = ("text", "excel", "parquet")
# Beside vertex and label, each kind of sheet has one of these columns.
SUGGESTION = "suggestion"
AUDIT = "audit"
DOUBT = "doubt"


class LabelFile(NamedTuple):
    """Every row of one file."""

    path: str
    vertices: Array
    labels: np.ma.MaskedArray  # masked where a row is unlabelled
    account: str  # of how the file was read
    kind: str = ""  # the column that marks it as a sheet, if it is one

    def known(self) -> tuple[Array, Array]:
        """The rows that have a label."""
        return self.vertices[~np.ma.getmaskarray(self.labels)], self.labels.compressed()


def layout_of(arguments: argparse.Namespace) -> TableOptions:
    """What the options say about the tables LABELS."""
    return TableOptions(
        header=arguments.labels_header,
        comments=arguments.comments,
        encoding=arguments.encoding,
        sheet=arguments.labels_sheet,
        verbatim=arguments.verbatim,
    )


def _sheet_layout(encoding: str) -> TableOptions:
    return TableOptions(header=True, comments="", encoding=encoding, verbatim=True)


def read_written(path: str, encoding: str) -> Table | None:
    """The table in `path`, if it has the columns vertex and label as the commands write them."""
    source = open_source(path)
    if source.format not in TABLE_FORMATS:
        return None
    table = read_table(source, _sheet_layout(encoding), labels.PURPOSE, ["vertex"])
    return table if {"vertex", "label"} <= set(table.names) else None


def written_table(path: str, encoding: str) -> Table | None:
    """`read_written`, as a first look at a file that may be anything."""
    if os.path.isfile(path):  # a pipe can be read only once
        with suppress(FileError):  # the reader of labels says what is wrong
            return read_written(path, encoding)
    return None


def kind_of(table: Table | None) -> str:
    """The column that marks a `written_table` as a sheet, or "" if none does."""
    return next((name for name in (table.names if table else ()) if name in (SUGGESTION, AUDIT, DOUBT)), "")


def read(path: str, table: Table | None, graph: Graph, arguments: argparse.Namespace) -> LabelFile:
    """The labels in `path`, whose `written_table` is `table`. The options for LABELS do not apply to a sheet."""
    is_graph_file = path == arguments.graph and not arguments.features
    id_column = arguments.labels_id or (arguments.id if is_graph_file else None)
    columns = labels.LabelOptions(arguments.column, id_column, arguments.missing, arguments.verbatim)
    layout = layout_of(arguments)
    kind = kind_of(table)
    if table is not None and kind:
        _refuse_formula_errors(table)
        layout = _sheet_layout(arguments.encoding)
    is_as_written = kind or (table is not None and not (arguments.column or id_column or arguments.labels_sheet))
    if not is_as_written:
        return LabelFile(path, *labels.load_labels(path, columns, layout, graph))
    found = labels.load_labels(path, columns._replace(column="label", id_column="vertex"), layout, graph)
    vertices = unguarded_ids(graph, found.vertices, surely_guarded=bool(kind))
    return LabelFile(path, vertices, _unguarded_labels(found.labels), found.account, kind)


def _refuse_formula_errors(sheet: Table) -> None:
    """A spreadsheet takes a typed -ve or =x for a formula, and saves its error, which would pass for no label."""
    for row, cell in enumerate(sheet.columns[sheet.position("label")].to_pylist()):
        if cell in marks.SPREADSHEET_ERRORS and cell != "#N/A":
            advice = "type it again behind an apostrophe, or use a sheet written as .xlsx"
            raise sheet.error(f"the spreadsheet took this label for a formula, and saved {cell}: {advice}", row)


def unguarded_ids(graph: Graph, vertices: Array, surely_guarded: bool = False) -> Array:
    """Ids as `graph` spells them, without the apostrophes that kept them text. In doubt, an id of the graph stays."""
    if vertices.dtype.kind not in "OU":
        return vertices
    written = vertices.tolist()
    bare = [outputs.unguarded(v) if surely_guarded or graph.ids.find(v) < 0 else v for v in written]
    return vertices if bare == written else labels.spelt_as_in(graph, as_values(bare, "ids"), "")


def _unguarded_labels(found: np.ma.MaskedArray) -> np.ma.MaskedArray:
    if found.dtype != object:
        return found
    bare = np.fromiter(map(outputs.unguarded, found.tolist()), object, len(found))
    return np.ma.MaskedArray(bare, np.ma.getmaskarray(found))


def merged(files: Sequence[LabelFile], verbatim: bool) -> tuple[Array, Array]:
    """The labelled vertices and their labels. A sheet of suspects corrects the others, which must agree."""
    if len(files) == 1:
        return files[0].known()
    classes = [(file.path, factorize(file.labels.compressed())[1].tolist()) for file in files]
    if not verbatim:
        refuse_lookalikes(classes)
    types = {type(label) for _, own in classes for label in own}
    given: dict[Any, tuple[Any, str]] = {}
    for file in sorted(files, key=lambda file: file.kind == DOUBT):
        if file.kind == DOUBT:
            for vertex in file.vertices.tolist():
                given.pop(vertex, None)
        vertices, values = file.known()
        for vertex, value in zip(vertices.tolist(), values.tolist()):
            label = str(value) if len(types) > 1 else value  # a file of 1s and 2s beside one that also has "other"
            earlier, path = given.setdefault(vertex, (label, file.path))
            if earlier != label:
                raise ValueError(f"vertex {vertex!r} has two labels: {earlier!r} in {path}, {label!r} in {file.path}")
    return as_values(list(given), "vertices"), as_values([label for label, _ in given.values()], "labels")


def refuse_lookalikes(classes: Iterable[tuple[str, list[Any]]]) -> None:
    """Refuse a class that an earlier file spells otherwise, as Red for red or 7 for 007. Each file has its path."""
    seen: set[str] = set()
    spellings: dict[str, tuple[str, str]] = {}
    for path, own in classes:
        texts = list(map(str, own))
        for text in texts:
            if text not in seen and marks.loose_text(text) in spellings:
                other, other_path = spellings[marks.loose_text(text)]
                problem = f"the label {text!r} differs only in case or spelling from {other!r} in {other_path}"
                raise FileError(f"{problem}: spell them alike, or give --verbatim", path)
        seen.update(texts)
        spellings |= {marks.loose_text(text): (text, path) for text in texts}
