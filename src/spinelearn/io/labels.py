"""Label files: which columns hold the ids and the labels, and which cells are labels at all."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spinelearn._utils.arrays import Array, as_values, factorize, is_missing
from spinelearn.graph import names
from spinelearn.graph.core import Graph
from spinelearn.io import attributes, containers, marks, networks
from spinelearn.io.formats import open_source
from spinelearn.io.source import FileError, LabelsNotFoundError, PathLike, blamed_on
from spinelearn.io.tables import cells
from spinelearn.io.tables.reading import read_table
from spinelearn.io.tables.table import Column, Purpose, Table, TableOptions

HIT_ROWS = 200  # that are looked up in the graph, to tell the column of ids
HEADER_ADVICE = "give header=True or False (--labels-header, --no-labels-header)"
PURPOSE = Purpose(("labels", "label", "nodes", "vertices", "classes"), HEADER_ADVICE)


class LabelOptions(NamedTuple):
    """What the user has said about the labels."""

    column: Column | None = None
    id_column: Column | None = None
    missing: Collection[Any] = ()  # further marks of an unlabelled row
    verbatim: bool = False  # whether every other cell that is not empty is a class, as written


class Labels(NamedTuple):
    vertices: Array
    labels: np.ma.MaskedArray  # masked where a row is unlabelled
    account: str  # of how the file was read


def load_labels(path: PathLike, options: LabelOptions, layout: TableOptions, graph: Graph | None = None) -> Labels:
    """Every row of a label file, with the ids spelt as those of `graph`."""
    source = open_source(path)
    kind = ""
    if source.format in networks.TITLES:
        id_attribute = None if options.id_column is None else str(options.id_column)
        vertices, values, account = attributes.read_attribute(source, options.column, id_attribute, layout.encoding)
        labels = _from_values(values, options, path)
    elif source.format == "npy":
        array = containers.read_array(source)
        if array.ndim != 1:
            raise FileError(f"expected a label for each vertex, not an array of shape {array.shape}", path)
        vertices = np.arange(len(array))
        labels = _from_values(array.tolist(), options, path)
        account = "an array of labels; ids: the positions, from 0"
    else:
        has_vertex = None if graph is None else lambda written: _count_vertices(written, graph, "") > 0
        table = read_table(source, layout, PURPOSE._replace(has_vertex=has_vertex), options[:2])
        if len(table.columns) < 2:
            raise table.error("a label file needs two columns, a vertex and its label")
        vertex, label = _columns(table, options, graph)
        vertices = cells.ids(table, vertex)
        labels = label_column(table, label, options)
        account = table.account({"ids": [vertex], "labels": [label]})
        kind = names.stem(table.name(vertex))
    if graph is not None:
        vertices = spelt_as_in(graph, vertices, kind)
        if not options.verbatim:
            _refuse_near_misses(graph, vertices, path)
    return Labels(vertices, labels, account)


def _columns(table: Table, options: LabelOptions, graph: Graph | None) -> tuple[int, int]:
    """The positions of the ids and of the labels."""
    label = None if options.column is None else table.position(options.column)
    if options.id_column is None:
        vertex = id_position(table, [i for i in table.positions if i != label], graph)
    else:
        vertex = table.position(options.id_column)
    if label is not None:
        return vertex, label
    others = [i for i in table.positions if i != vertex]
    others = [i for i in others if i not in table.saved_indexes()] or others
    if len(others) > 1:
        filled = [i for i in others if not _is_empty(table, i) and not _holds_display_names(table, i, vertex)]
        # Gephi leaves its columns Label and timeset empty. Elsewhere, an empty column of labels awaits its first.
        awaiting = [i for i in others if _is_empty(table, i) and "timeset" not in table.names]
        named = named_as_labels(table, filled) or named_as_labels(table, awaiting)
        others = named or [i for i in filled if len(filled) == 1 or not _named_as_id(table.name(i))]
    return vertex, only_label_column(table, others)


def only_label_column(table: Table, candidates: list[int]) -> int:
    if len(candidates) != 1:
        problem = f"say which column holds the labels (--column); the columns are {table.listing()}"
        raise LabelsNotFoundError(problem, table.path)
    return candidates[0]


def named_as_labels(table: Table, among: list[int]) -> list[int]:
    """The columns with a name such as label, class or modularity_class."""
    usual = names.LABEL - ({"y"} if "x" in map(str.lower, table.names) else set())
    exact = [i for i in among if names.stem(table.name(i)) in usual]
    return exact or [i for i in among if names.last_word(table.name(i)) in ("label", "class")]


def _named_as_id(name: str) -> bool:
    return names.stem(name) in names.VERTEX or (names.is_id(name) and names.stem(name) not in names.LABEL)


def _is_empty(table: Table, position: int) -> bool:
    return cells.count_distinct(table.columns[position]) == 1 and not table.cell(0, position)


def _holds_display_names(table: Table, position: int, vertex: int) -> bool:
    """Whether a column has a name for each vertex, as Gephi's "Label" has."""
    column = table.columns[position]
    enough = 2 if table.names[:2] == ["Id", "Label"] and position == 1 else 20
    repeats_ids = table.n_rows > 1 and column.equals(table.columns[vertex])
    return repeats_ids or cells.count_distinct(column) == table.n_rows > enough


def id_position(table: Table, free: list[int], graph: Graph | None) -> int:
    """The likeliest column by its name and by having no repeats, of those that name the graph's vertices."""
    free = [i for i in free if i not in named_as_labels(table, free)] or free
    if len(free) == 1:
        return free[0]
    indexes = table.saved_indexes()

    def unlikeliness(position: int) -> tuple[bool, int]:
        name = table.name(position)
        head = table.columns[position][:1000]
        repeats = cells.count_distinct(head) < len(head) * (1 if table.names else 0.5)
        if names.stem(name) in ("node", "vertex"):
            return False, 0
        if position in indexes:
            return repeats, 5 if cells.plain_integers(table.columns[position]) is not None else 3
        return repeats, 1 if names.stem(name) == "id" else 2 if _named_as_id(name) else 4

    if len(free) == 2 == len(table.columns) and indexes:
        return indexes[0]
    ranked = sorted(free[:50], key=unlikeliness)
    if graph is not None:
        hits = [_count_vertices(table.head(i, HIT_ROWS), graph, names.stem(table.name(i))) for i in ranked]
        ranked = [position for position, count in zip(ranked, hits) if count > max(hits) / 2] or ranked
    best, *others = ranked
    rivals = [i for i in others if names.is_id(table.name(i)) and unlikeliness(i) == (False, 2)]
    surrogate_key = table.n_rows and table.cell(0, best) == "1" and cells.counts_rows(table.columns[best])
    if rivals and names.stem(table.name(best)) == "id" and surrogate_key:
        raise table.error(f"say which column holds the vertex ids (--labels-id), of {table.listing([best, *rivals])}")
    return best


def _count_vertices(written: list[str], graph: Graph, kind: str) -> int:
    texts = list({marks.without_point(marks.normal_text(text)) for text in written})
    return len(texts) - len(graph.ids.absent(spelt_as_in(graph, as_values(texts, "ids"), kind)))


def spelt_as_in(graph: Graph, vertices: Array, kind: str) -> Array:
    """The ids in the type and the spelling of the graph's. In a bipartite graph, user 7 is "user:7"."""
    if graph.n_vertices == 0 or not isinstance(graph.ids.take(np.zeros(1, int))[0], str):
        if vertices.dtype.kind == "i":
            return vertices
        texts = (marks.without_point(str(vertex)) for vertex in vertices.tolist())
        return as_values([int(text) if marks.is_plain_integer(text) else text for text in texts], "ids")
    listed = list(map(str, vertices.tolist()))
    absent = graph.ids.absent(listed)
    if absent:
        spelling = {marks.normal_text(str(vertex)): vertex for vertex in graph.vertices.tolist()}
        respelt = {text: spelling.get(text) or spelling.get(f"{kind}:{text}", text) for text in absent}
        listed = [respelt.get(text, text) for text in listed]
    return as_values(listed, "ids")


def _refuse_near_misses(graph: Graph, vertices: Array, path: PathLike) -> None:
    """An id that the graph lacks, but has in another case or with leading zeros, is most likely that vertex."""
    absent = {marks.loose_text(str(vertex)): vertex for vertex in graph.ids.absent(vertices)}
    if not absent or (vertices.dtype.kind == "i" and graph.vertices.dtype.kind == "i"):
        return
    listed = set(vertices.tolist())
    for vertex in graph.vertices.tolist():
        lookalike = absent.get(marks.loose_text(str(vertex)))
        if lookalike is not None and vertex not in listed:
            problem = f"the graph has no vertex {lookalike!r}, but has {vertex!r}, which differs in case or spelling"
            raise FileError(f"{problem}: spell them alike, or give verbatim=True (--verbatim)", path)


def label_column(table: Table, position: int, options: LabelOptions) -> np.ma.MaskedArray:
    """A column as labels, masked where a row has none."""
    column = table.columns[position]
    if pa.types.is_nested(column.type):
        raise table.error(f"a label must be a single value, not {column.type}")
    if not cells.is_text(column):
        return _from_values(column.to_pylist(), options, table.path)
    distinct, codes = cells.distinct_texts(cells.as_text(column))
    with blamed_on(table.path):
        return _masked(distinct, codes, options, table.marks_missing)


def _from_values(values: list[Any], options: LabelOptions, path: PathLike) -> np.ma.MaskedArray:
    with blamed_on(path, TypeError):
        cleaned = ["" if is_missing(value) else value for value in values]
        codes, distinct = factorize(np.fromiter(cleaned, object, len(cleaned)))
        spelt = [marks.normal_text(value) if isinstance(value, str) else value for value in distinct.tolist()]
        return _masked(spelt, codes, options, marks_missing=True)


def _masked(distinct: list[Any], codes: Array, options: LabelOptions, marks_missing: bool) -> np.ma.MaskedArray:
    """The labels `distinct[codes]`, without those that mean "unlabelled". Whole numbers become integers."""
    texts = [marks.without_point(str(value)) for value in distinct]
    stated = {"", *(marks.without_point(str(mark)) for mark in options.missing)}
    is_class = np.array([text not in stated for text in texts], bool)
    if not options.verbatim:
        is_class &= ~np.array(list(map(marks.is_missing_mark, texts)), bool)
        doubtful = np.array(list(map(marks.may_be_missing, texts)), bool)
        surely = [text for text, sure in zip(texts, is_class & ~doubtful) if sure]
        if surely and all(marks.is_number(text) or text.lower() in ("true", "false") for text in surely):
            is_class &= ~doubtful
        is_class &= np.array([text != "?" for text in texts], bool)
        shares = np.bincount(codes, minlength=len(texts)) / max(len(codes), 1)
        _refuse_doubtful({texts[i]: shares[i] for i in np.flatnonzero(is_class)}, marks_missing)
    kept = np.flatnonzero(is_class)
    if all(marks.is_plain_integer(texts[i]) for i in kept):
        classes = cells.typed([texts[i] for i in kept])
    else:
        classes = as_values([distinct[i] for i in kept], "labels")
    by_code = np.empty(len(texts), classes.dtype)
    by_code[kept] = classes
    return np.ma.MaskedArray(by_code.take(codes), ~is_class.take(codes))


def _may_mean_unlabelled(text: str, share: float, shares: dict[str, float], marks_missing: bool) -> bool:
    if text in ("NA", "None"):
        return not marks_missing
    if text in ("-1", "-9", "-99", "-100", "-999"):
        beside_codes = "0" in shares and "2" in shares and "-2" not in shares
        return set(shares) != {"-1", "1"} and (share > 0.5 or (beside_codes and share == max(shares.values())))
    if text.lower() in ("na", "none", "unknown"):
        return share > 0.5
    return marks.may_be_missing(text) and "+" not in shares


def _refuse_doubtful(shares: dict[str, float], marks_missing: bool) -> None:
    """Refuse a class that may mean "unlabelled", and two that may be one. `shares` are those of the rows."""
    spellings: dict[str, str] = {}
    for text, share in shares.items():
        if _may_mean_unlabelled(text, share, shares, marks_missing):
            advice = f"give missing=[{text!r}] (--missing={text}) if so, or verbatim=True (--verbatim) if it is a class"
            raise ValueError(f"the label {text!r} may mean that a row is unlabelled: {advice}")
        other = spellings.setdefault(marks.loose_text(text), text)
        if other != text and len(text) > 2 and not marks.is_number(text):
            problem = f"the labels {other!r} and {text!r} differ only in case or spelling"
            raise ValueError(f"{problem}: spell them alike, or give verbatim=True (--verbatim) to keep them apart")
