"""Edge lists, as text or Parquet."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.parallel import parallel_map, thread_count
from spinelearn.graph import canonical
from spinelearn.graph.core import Graph
from spinelearn.graph.ids import VertexIds, number_ids
from spinelearn.io import cells, names
from spinelearn.io.layout import is_number
from spinelearn.io.source import PathLike, blamed_on
from spinelearn.io.table import Table, read_table

Column = str | int


def read_edge_table(path: PathLike, text: str | None, encoding: str, options: dict[str, Any]) -> Table:
    return read_table(path, names_needed=2, prepare=_without_attributes, text=text, encoding=encoding, **options)


def from_table(table: Table, source: Column | None, target: Column | None, weight: Column | bool | None) -> Graph:
    if len(table.columns) < 2:
        raise table.error("an edge list needs two columns, separated by blanks, tabs, commas or semicolons")
    if len(table.columns[0]) == 0:
        cells.refuse_doubtful_comment(table)
        raise table.error("there are no edges")
    ends = _end_columns(table, source, target)
    weights = _weights(table, ends, weight)
    ids, (a, b) = _rows(table, ends)
    with blamed_on(table.path):
        return Graph(canonical.from_rows(ids, a, b, weights))


def _without_attributes(text: str) -> str:
    """networkx ends each line with a dict of attributes, of which only the weight matters."""
    if not re.search(r"(?m)^[^#%\n]*[ \t,;]\{('.*)?\}\r?$", text[:4096]):
        return text
    weighted = "'weight': " in text
    text = re.sub(r"(?m)\{.*'weight': (?:np\.\w+\()?([^,})]+).*\}(?=\r?$)", r"\1", text)
    return re.sub(r"(?m)([ \t,;])\{.*\}(?=\r?$)", r"\g<1>1" if weighted else "", text)


def _named_columns(table: Table) -> list[int]:
    """All columns but a nameless first one, which numbers the rows."""
    return list(range(bool(table.names and not table.names[0] and len(table.columns) > 2), len(table.columns)))


def _end_columns(table: Table, source: Column | None, target: Column | None) -> list[int]:
    free = _named_columns(table)
    ends = [None if column is None else table.position(column) for column in (source, target)]
    if table.names:
        free = [i for i in free if i not in names.find(table.names, names.WEIGHT, free)] if len(free) > 2 else free
    for side, stems in enumerate((names.SOURCE, names.TARGET)):
        if ends[side] is None:
            ends[side] = next((i for i in names.find(table.names, stems, free) if i not in ends), None)
    spare = (i for i in [*free, *range(len(table.columns))] if i not in ends)
    for side in (0, 1):
        if ends[side] is None:
            ends[side] = next(spare)
    if ends[0] == ends[1]:
        raise table.error("source and target name the same column")
    return [end for end in ends if end is not None]


def _weights(table: Table, ends: list[int], weight: Column | bool | None) -> Floats | None:
    if weight is False:
        return None
    position = _weight_column(table, ends) if weight is None or weight is True else table.position(weight)
    if position is None:
        if weight:
            raise table.error(f"no column holds weights; the columns are {table.describe()}")
        return None
    values = cells.numbers(table, position, "weight")
    sound = (values >= 0) & (values < np.inf)
    if not sound.all():
        row = int(sound.argmin())
        a, b = (table.columns[end][row].as_py() for end in ends)
        raise table.error(f"edge ({a}, {b}) has weight {values[row]}: weights must be finite and not negative", row)
    return values


def _weight_column(table: Table, ends: list[int]) -> int | None:
    others = [i for i in _named_columns(table) if i not in ends]
    if table.names:
        named = names.find(table.names, {"weight"}, others) or names.find(table.names, names.WEIGHT, others)
        excluded = names.find(table.names, names.NOT_WEIGHT, others)
        others = named or [i for i in others if i not in excluded and is_number(str(table.columns[i][0].as_py()))]
    if len(others) > 1:
        raise table.error(f"say which column is the weight, or that there is none; the columns are {table.describe()}")
    return others[0] if others else None


def _rows(table: Table, ends: list[int]) -> tuple[VertexIds, list[Rows]]:
    threads = thread_count(None) if len(table.columns[0]) > 10**5 else 1
    integers = parallel_map(cells.plain_integers, [table.columns[end] for end in ends], threads)
    if integers[0] is not None and integers[1] is not None:
        table.columns.clear()
        pa.default_memory_pool().release_unused()
        return number_ids([integers[0], integers[1]])
    cells.refuse_doubtful_comment(table)
    chunks = [chunk for end in ends for chunk in cells.id_texts(table, end).chunks]
    encoded = pc.dictionary_encode(pa.chunked_array(chunks, pa.string()))
    ids, (rank,) = number_ids([cells.typed(encoded.chunks[-1].dictionary.to_pylist())])
    return ids, np.split(rank[np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])], 2)
