"""Write a sheet for a person to fill in, with the user's other columns beside each vertex."""

import argparse
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.cli import inputs, outputs
from spinelearn.io import marks
from spinelearn.io.source import FileError

if TYPE_CHECKING:
    from spinelearn.io.tables.table import Table

MANY_NUMBERS = 20  # columns of one table, beyond which they are a vector that nobody reads
LONGEST_CELL = 32_000  # characters; a spreadsheet holds little more

_SHORT_INTEGER = re.compile(r"0|-?[1-9]\d{0,10}")
_SHORT_NUMBER = re.compile(r"-?(0|[1-9]\d{0,10})(\.\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def configure(parser: argparse.ArgumentParser) -> None:
    outputs.configure(parser)
    add = parser.add_argument_group("columns to carry along (by default, those of the tables that are read)")
    add.add_argument(
        "--carry", action="append", default=[], metavar="FILE", help="a table, joined by id, such as the texts"
    )
    add.add_argument("--show", action="append", default=[], metavar="COLUMN", help="only this one; may be repeated")


def refuse_overwriting(arguments: argparse.Namespace, *others: str | None) -> None:
    """A sheet replaces no input, and no file that may hold somebody's answers."""
    from spinelearn.cli import label_files

    path = arguments.output
    outputs.refuse_overwriting(path, *inputs.paths(arguments), *arguments.carry, *others)
    if path and os.path.isfile(path) and os.path.getsize(path):
        table = label_files.written_table(path, arguments.encoding)
        if table is None or any(table.cell(row, table.position("label")) for row in range(table.n_rows)):
            raise ValueError(f"{path} exists, and may hold answers: choose another name, or delete it")


def write(file: BinaryIO, columns: outputs.Columns, problem: inputs.Problem, arguments: argparse.Namespace) -> None:
    """Write `columns`, which begin with vertex and label, and those that are carried along."""
    sheet = outputs.Sheet(problem.classes(), arguments.encoding)
    outputs.write(file, with_carried(columns, problem, arguments), arguments.output, arguments.format, sheet)


def with_carried(columns: outputs.Columns, problem: inputs.Problem, arguments: argparse.Namespace) -> outputs.Columns:
    """`columns` and the user's own for the same vertices, but for those that are blank or repeat another."""
    import pyarrow as pa

    from spinelearn.cli.label_files import AUDIT, DOUBT, SUGGESTION

    result = dict(columns)
    seen = {tuple(_texts(column)) for column in columns.values()}
    wanted = {name.casefold() for name in arguments.show}
    offered = []
    for table, ids in _tables(problem, arguments):
        offered += table.names
        row_of = {vertex: row for row, vertex in enumerate(ids.tolist())}
        rows = pa.array([row_of.get(vertex) for vertex in columns["vertex"]], pa.int64())
        asked_for = [position for position in table.positions if table.name(position).casefold() in wanted]
        for position in asked_for if wanted else _legible(table):
            texts = _texts(table.columns[position].take(rows).to_pylist())
            if not wanted and (not any(texts) or tuple(texts) in seen):
                continue
            seen.add(tuple(texts))
            name = table.name(position)
            while name.casefold() in {"vertex", "label", AUDIT, DOUBT, SUGGESTION, *map(str.casefold, result)}:
                name += f" ({Path(table.path).stem})"
            result[name] = _cells(texts)
    for name in arguments.show:
        if name.casefold() not in map(str.casefold, offered):
            listing = ", ".join(map(repr, offered[:12])) or "none: name a table with --carry"
            raise ValueError(f"there is no column {name!r} to show; the columns are {listing}")
    return result


def _tables(problem: inputs.Problem, arguments: argparse.Namespace) -> Iterator[tuple["Table", Array]]:
    """Each table that may have columns to carry, with the vertex of each of its rows."""
    from spinelearn.cli import label_files
    from spinelearn.io import features, labels
    from spinelearn.io.formats import open_source
    from spinelearn.io.tables.reading import read_table

    for path in arguments.carry:
        yield _carried_file(path, problem, arguments)
    for path, layout, ids in problem.origins:
        can_be_read_again = os.path.isfile(path) or os.path.isdir(path)
        if not can_be_read_again or path.lower().endswith((".npy", ".npz")):
            continue
        source = open_source(path)
        if source.format in label_files.TABLE_FORMATS and layout.header is not False:
            purpose = labels.PURPOSE if path in arguments.labels else features.PURPOSE
            table = read_table(source, replace(layout, header=True), purpose)
            if table.n_rows == len(ids):  # or else its first row was data, and the columns have no names
                yield table, ids


def _carried_file(path: str, problem: inputs.Problem, arguments: argparse.Namespace) -> tuple["Table", Array]:
    """The table of --carry, with the vertex of each row. It may lack some vertices, and have others."""
    from spinelearn.cli import joins
    from spinelearn.io.formats import open_source

    graph = problem.graph
    table = joins.keyed_table(open_source(path), arguments, is_prose=True)
    position = joins.id_position(table, graph, list(table.positions), arguments)
    ids = joins.table_ids(table, position, graph, arguments)
    n_unknown = len(graph.ids.absent(ids))
    is_numbered = np.array_equal(graph.vertices, np.arange(graph.n_vertices) + (arguments.first_id or 0))
    if n_unknown and arguments.features and is_numbered and len(ids) == graph.n_vertices and not arguments.join_id:
        position = None  # the points have no ids, so these are the table's own, even if they run from 1
        ids = graph.vertices
    elif len(set(ids.tolist())) < len(ids):
        raise FileError(f"the column {table.name(position or 0)!r} names a vertex twice (--join-id)", path)
    elif n_unknown == len(ids):
        raise FileError(f"no vertex id in common with {arguments.graph}: name the ids (--join-id)", path)
    joined = "row for row" if position is None else f"by {table.listing([position])}"
    problem.accounts.append(inputs.account_line(path, f"{table.kind}, {table.n_rows:,} rows; carried {joined}"))
    return table, ids


def _legible(table: "Table") -> list[int]:
    """The columns that a person would read: no saved index, and no vectors."""
    import pyarrow as pa

    def is_vector(position: int) -> bool:
        first = table.cell(0, position)
        is_list = first.startswith("[") and marks.is_number(first[1:].replace(",", " ").strip().partition(" ")[0])
        return is_list or pa.types.is_nested(table.columns[position].type)

    if table.n_rows == 0:
        return []
    named = [i for i in table.positions if table.name(i) and not is_vector(i)]
    words = [i for i in named if not marks.is_number(table.cell(0, i))]
    return words if len(named) - len(words) > MANY_NUMBERS else named


def _texts(values: list[Any]) -> list[str]:
    return ["" if value is None else str(value) for value in values]


def _cells(texts: list[str]) -> list[Any]:
    """A carried column as numbers if all of it is, and otherwise as text that fits in a cell."""
    filled = {text for text in texts if not marks.may_be_missing(text)}
    for pattern, number in (_SHORT_INTEGER, int), (_SHORT_NUMBER, float):
        if all(pattern.fullmatch(text) for text in filled) and filled:
            return [number(text) if text in filled else None for text in texts]
    shortened = (text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + "..." for text in texts)
    return [_CONTROL.sub(" ", text) or None for text in shortened]
