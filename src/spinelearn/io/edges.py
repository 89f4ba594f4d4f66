"""Edge lists: which columns hold the ends and the weight, and the graph that they give."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.parallel import parallel_map, thread_count
from spinelearn.graph import canonical, columns, names
from spinelearn.graph.core import Graph
from spinelearn.graph.ids import VertexIds, number_ids
from spinelearn.io.marks import is_number, may_be_missing
from spinelearn.io.source import blamed_on
from spinelearn.io.tables import cells
from spinelearn.io.tables.header import FEW_ROWS
from spinelearn.io.tables.table import Column, Purpose, Table

WEIGHT_ADVICE = "give weight=COLUMN (--weight), or weight=False (--no-weight)"
ENDS_ADVICE = "say which columns are the source and the target (--source, --target)"
HEADER_ADVICE = "give header=True (--header) to skip it, or header=False (--no-header) to read it"
COUNTING_HEADER = f"this could be a header that counts vertices and edges, as in METIS: {HEADER_ADVICE}"
MAX_COLUMNS = 2000
_DATE = re.compile(r"\d{1,4}[-/]\d\d?[-/]\d")
KONECT_BIPARTITE = re.compile(rb"%\s*bip\b")


class EdgeOptions(NamedTuple):
    """What the user has said about the columns. None leaves a matter to the reader."""

    source: Column | None = None
    target: Column | None = None
    weight: Column | bool | None = None
    bipartite: bool | None = None


def _without_attributes(text: bytes) -> bytes:
    """networkx ends each line with a dict of attributes, of which only the weight matters."""
    if b"{" not in text[:4096] or not re.search(rb"(?m)^[^#%\n]*[ \t,;]\{('.*)?\}\r?$", text[:4096]):
        return text
    weighted = b"'weight': " in text
    text = re.sub(rb"(?m)\{.*'weight': (?:np\.\w+\()?([^,})]+).*\}(?=\r?$)", rb"\1", text)
    return re.sub(rb"(?m)([ \t,;])\{.*\}(?=\r?$)", rb"\g<1>1" if weighted else b"", text)


PURPOSE = Purpose(("edges", "edge", "links", "edgelist", "list"), HEADER_ADVICE, True, prepare=_without_attributes)


def counts_edges(top: list[str], n_rows: int) -> bool:
    """Whether the first of `n_rows` rows has two cells, of which the second counts the other rows."""
    return top[1] == str(n_rows - 1) and not any(top[2:])


def refuse_numbers_as_header(table: Table) -> None:
    """Many programs open an edge list with the numbers of vertices and of edges, and pandas opens it with 0,1."""
    if table.n_rows <= FEW_ROWS or len(table.columns) < 2:
        return
    top = table.row(0, 3)
    may_count = counts_edges(top, table.n_rows)
    may_number = top == ["0", "1", "2"][: len(top)] and "commas" in table.kind
    first, second = map(cells.plain_integers, table.columns[:2]) if may_count or may_number else (None, None)
    if first is None or second is None:
        return
    if may_count and first[0] - max(first[1:].max(), second[1:].max()) in (0, 1):
        raise table.error(COUNTING_HEADER, 0)
    if may_number and min(first[1:].min(), second[1:].min()) > len(top):
        raise table.error(f"this could be a header that numbers the columns: {HEADER_ADVICE}", 0)


class Roles(NamedTuple):
    """What the columns of an edge list stand for."""

    ends: list[int]
    weight: int | None
    kinds: list[str] | None  # of the ends, if the graph is bipartite

    def account(self, table: Table, n_rows: int) -> str:
        """How the table was read, in words."""
        used = {"ends": self.ends, "weight": [] if self.weight is None else [self.weight]}
        return f"{'a bipartite' if self.kinds else 'an'} edge list, {table.account(used, n_rows)}"


def from_table(table: Table, options: EdgeOptions) -> tuple[Graph, str]:
    """The graph, and how it was read. The table is emptied, to spare memory."""
    roles = find_roles(table, options)
    account = roles.account(table, table.n_rows)
    edges = read_edges(table, roles)
    with blamed_on(table.path):
        return Graph(canonical.from_rows(*edges, thread_count(None))), account


def read_edges(table: Table, roles: Roles) -> tuple[VertexIds, Rows, Rows, Floats | None]:
    """The vertices, the two ends of each edge as rows, and the weights. The table is emptied, to spare memory."""
    weights = None if roles.weight is None else _weights(table, roles.weight, roles.ends)
    ids, (source, target) = _rows(table, roles.ends, roles.kinds)
    return ids, source, target, weights


def find_roles(table: Table, options: EdgeOptions) -> Roles:
    """Which columns hold the ends and the weight. It is an error if that could be read in two ways."""
    if len(table.columns) < 2:
        raise table.error("an edge list needs two columns, separated by blanks, tabs, commas or semicolons")
    if table.n_rows == 0:
        raise table.error("there are no edges")
    if len(table.columns) > MAX_COLUMNS:
        raise table.error(f"with {len(table.columns):,} columns and {table.n_rows:,} rows, this is no edge list")
    weight = None if options.weight is None or isinstance(options.weight, bool) else table.position(options.weight)
    indexes = table.saved_indexes()
    indexes += _counter(table, len(indexes), options)
    free = [i for i in table.positions if i != weight and (i not in indexes or len(table.columns) - len(indexes) < 2)]
    ends = _end_columns(table, free, options)
    kinds = _vertex_kinds(table, ends) if _is_bipartite(table, ends, options.bipartite) else None
    if weight is None and options.weight is not False:
        others = [i for i in free if i not in ends]
        looks = partial(_is_numeric, table), partial(_head, table)
        with blamed_on(table.path):
            weight = columns.weight_column(table.titles, ends, others, *looks, WEIGHT_ADVICE, bool(options.weight))
    return Roles(ends, weight, kinds)


def _counter(table: Table, at: int, options: EdgeOptions) -> list[int]:
    """Column `at`, if it only numbers the rows. It is an error if that, or a time, could as well be an end."""
    if len(table.columns) < at + 3 or options[:2] != (None, None):
        return []
    counts = cells.counts_rows(table.columns[at])
    if table.names:
        name, following = table.names[at : at + 2]
        is_counter = name == "X" or names.stem(name) in {"row", *names.IDENTIFIER}  # R reads a saved index back as X
        return [at] if counts and is_counter and names.stem(following) not in ("y", "col", "column") else []
    if options.weight is not None:
        return []
    if len(table.cell(0, 0)) >= 9 and len(table.cell(0, 1)) < 7 and columns.looks_like_time(_head(table, 0)):
        raise table.error(f"column 0 looks like a timestamp: {ENDS_ADVICE}")
    if not counts or not _share_ids(table, 1, 2):
        return []
    if not any(map(is_number, table.row(0, 3)[1:])):
        return [0]
    first, second, third = (table.head(position, 1000) for position in range(3))
    is_path = sum(a == b for a, b in zip(first[1:], second)) > len(first) / 2
    like_an_index = table.n_rows > 4 and (first[0] == "0" or table.marks_missing)  # R quotes its row names
    if like_an_index and not is_path and len(set(third)) > 2 and all(map(str.isdigit, third)):
        raise table.error(f"column 0 could be a saved index: {ENDS_ADVICE}")
    return []


def _end_columns(table: Table, free: list[int], options: EdgeOptions) -> list[int]:
    source, target = (None if column is None else table.position(column) for column in options[:2])
    if source is not None and source == target:
        raise table.error("source and target name the same column")
    pair = [
        i for i in _likeliest_ends(table, free, check=source is None and target is None) if i not in (source, target)
    ]
    if len(pair) < (source, target).count(None):
        raise table.error("an edge list needs two columns beside the weight")
    if source is None:
        source = pair.pop(0)
    if target is None:
        target = next((i for i in pair if names.stem(table.name(i)) in names.TARGET), pair[0])
    return [source, target]


def _likeliest_ends(table: Table, free: list[int], check: bool) -> list[int]:
    """The two columns that the names point to, else the first two that may hold vertices."""
    if not table.names:
        return free[:2]
    if pair := columns.named_ends(table.names, free):
        return pair
    possible = columns.possible_ends(table.names, free)
    if len(possible) > 2 and check and not _stand_out(table, possible):
        raise table.error(f"{ENDS_ADVICE}; the columns are {table.listing()}")
    return possible[:2]


def _stand_out(table: Table, possible: list[int]) -> bool:
    """Whether the first two of several columns are plainly the ends."""
    first, second, *rest = possible
    if all(map(names.is_id, map(table.name, (first, second)))) and not any(names.is_id(table.name(i)) for i in rest):
        return True
    unnamed = all(len(table.name(i)) == 1 or names.says_nothing(table.name(i)) for i in possible)
    return unnamed or _share_ids(table, first, second) or _differ_in_kind(table, [first, second])


def _share_ids(table: Table, first: int, second: int) -> bool:
    if any(pa.types.is_nested(table.columns[i].type) for i in (first, second)):
        return False
    known = cells.as_text(table.columns[first]).unique()
    return bool(pc.any(pc.is_in(cells.as_text(table.columns[second]), known)).as_py())


def _differ_in_kind(table: Table, ends: list[int]) -> bool:
    return columns.differ_in_kind(table.titles, ends, lambda end: cells.plain_integers(table.columns[end]))


def _is_bipartite(table: Table, ends: list[int], stated: bool | None) -> bool:
    if stated is None and _differ_in_kind(table, ends) and _share_ids(table, *ends):
        advice = "give bipartite=True (--bipartite) to keep them apart, or False (--no-bipartite) to merge them"
        raise table.error(f"the columns {table.listing(ends)} share ids, but may name two kinds of vertex: {advice}")
    return bool(stated)


def _vertex_kinds(table: Table, ends: list[int]) -> list[str]:
    """What goes before the ids of each side of a bipartite graph: "user" for a column named user_id."""
    kinds = [names.stem(table.name(end)) for end in ends]
    return kinds if all(kinds) and kinds[0] != kinds[1] else ["left", "right"]


def _head(table: Table, position: int) -> Floats | None:
    return cells.as_floats(table.columns[position][: columns.HEAD_ROWS])


def _is_numeric(table: Table, position: int) -> bool:
    """Whether a column is meant to hold numbers, though some cells may be faulty."""
    head = [cell for cell in table.head(position, 50) if not may_be_missing(cell)]
    if table.names:
        return sum(map(is_number, head)) > len(head) / 2
    if head and all(_DATE.match(cell) for cell in head):
        return False
    # A few words are kinds of edge, unless they may be the targets, as in "ann knows bo".
    are_words = 0 < 2 * len(set(head)) <= len(head) and not re.search(r"\d", "".join(head))
    return not (are_words and _share_ids(table, 0, 1) and not _share_ids(table, 0, position))


def _weights(table: Table, position: int, ends: list[int]) -> Floats:
    advice = "" if table.names else f" (if column {position} is no weight, {WEIGHT_ADVICE})"
    values = cells.numbers(table, position, "weight", advice=advice)
    sound = (values >= 0) & (values < np.inf)
    if not sound.all():
        row = int(sound.argmin())
        a, b = (table.cell(row, end) for end in ends)
        raise table.error(f"edge ({a}, {b}) has weight {values[row]}: weights must be finite and not negative", row)
    return values


def _rows(table: Table, ends: list[int], kinds: list[str] | None) -> tuple[VertexIds, list[Rows]]:
    """The vertices, and the two ends of each edge as rows."""
    if kinds is None:
        threads = thread_count(None) if table.n_rows > 10**5 else 1
        first, second = parallel_map(cells.plain_integers, [table.columns[end] for end in ends], threads)
        if first is not None and second is not None:
            table.clear()
            return number_ids([first, second], threads)
    texts, codes = cells.distinct_ids(table, [cells.id_texts(table, end) for end in ends])
    sides = np.split(codes, 2)
    table.clear()
    if kinds is None:
        distinct = cells.typed(texts)
        if isinstance(distinct[0], str) and (distinct[:-1] < distinct[1:]).all():  # in order, so codes are rows
            return VertexIds(len(distinct), distinct), sides
        ids, (rank,) = number_ids([distinct])
        return ids, [rank[side] for side in sides]
    used = [np.unique(side) for side in sides]
    named = [cells.typed([f"{kind}:{texts[code]}" for code in found.tolist()]) for kind, found in zip(kinds, used)]
    ids, ranks = number_ids(named)
    return ids, [rank[np.searchsorted(found, side)] for rank, found, side in zip(ranks, used, sides)]
