"""Find the header of a table, and where its data starts.

`find_header` takes what the first rows state: names such as source and target, or a row of another kind than those
below. Where they state nothing, `settled` weighs the first row against whole columns, and refuses a toss-up.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection

import pyarrow.compute as pc

from spinelearn.graph import names
from spinelearn.io.marks import is_number, is_plain_integer, may_be_missing, without_point
from spinelearn.io.tables.table import Purpose, Table

Cells = list[str]

TOP_ROWS = 12  # that may stand above the data
COLUMNS = 64  # that are looked at
FEW_ROWS = 3  # among so few, it is no surprise that a row shares nothing with the others


def usual_width(rows: list[Cells]) -> int:
    """The commonest number of cells, from 2 up. Of equally common ones, that of the later rows."""
    widths = Counter(len(cells) for cells in reversed(rows) if len(cells) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def find_header(rows: list[Cells], purpose: Purpose, expected: Collection[str], certain: bool) -> int | None:
    """The header's position, or None if nothing marks a row as one.

    `expected` are names that the user gave. If it is `certain` that there is a header, a full row needs no mark.
    """
    wanted = {name.casefold() for name in expected}
    least = min(2, usual_width(rows))
    for at, cells in enumerate(rows[:TOP_ROWS]):
        if _filled(cells) >= least and not wanted.isdisjoint(map(str.casefold, cells)):
            return at
    rows = [cells[:COLUMNS] + cells[COLUMNS:][-1:] for cells in rows]
    least = max(least, usual_width([list(filter(None, cells)) for cells in rows]) - 1)
    full = [at for at, cells in enumerate(rows[:TOP_ROWS]) if _filled(cells) + (not cells[0]) >= least]
    found = next(iter(full), 0) if certain else None
    for at in full:
        cells = rows[at]
        below = [other for other in rows[at + 1 :] if other != cells]
        if has_sure_names(cells, rows[:at] + below):
            return at
        fullest = all(_filled(above) < _filled(cells) for above in rows[:at])
        is_data = _is_data(cells, below)
        named_under_title = at > 0 and not is_data and _sounds_like_header(cells, purpose)
        if fullest and below and (named_under_title or _differs_in_kind(cells, below, purpose)):
            found = at
        elif is_data:
            break
    return found


def has_sure_names(cells: Cells, others: list[Cells]) -> bool:
    """Whether a row has two names that data hardly ever has, unless the others have their like: node1 and node7."""
    sure = [cell for cell in cells if names.stem(cell) in names.SURE]
    if len(sure) < 2:
        return False
    stems = {names.stem(cell) for other in others for cell in other[:2]}
    return any(cell.lower() in names.SURE or names.stem(cell) not in stems for cell in sure)


def count_titles(rows: list[Cells]) -> int:
    """How many rows stand above the data of a table that has no header."""
    width = usual_width(rows)
    for at, cells in enumerate(rows[:TOP_ROWS]):
        is_word = cells[0] and not is_number(cells[0])
        misfit = len(cells) != width or _filled(cells) == 1 < width
        word2vec_sizes = width > 3 and cells[1:] == [str(width - 1)]
        if not (word2vec_sizes or (is_word and misfit and (len(cells) == 1 or is_number(rows[-1][0])))):
            return at
    return 0


def has_row_names(header: Cells, below: list[Cells], hinted: bool) -> bool:
    """Whether the header lacks a name for the first column, as R's write.table and pandas' to_string leave it.

    R `hinted` at that if it quoted all text, and pandas if it indented the header.
    """
    first = [cells[0] for cells in below]
    if usual_width(below) != len(header) + 1 or len(set(first)) < len(first):
        return False
    like_a_path = _column(below, 1)[:-1] == first[1:50]
    like_ids = (len(below) <= FEW_ROWS or like_a_path) and all(map(is_number, below[0]))
    return hinted or len(header) > 3 or first == header or (_counts(first, (0, 1)) and not like_ids)


def settled(table: Table, purpose: Purpose) -> Table:
    """A table in which nothing marks a header, with its first full row as one if the columns show that."""
    if len(table.columns) < 2:
        return table
    is_full = list(map(bool, table.head(1, 100)))
    titles = is_full.count(False)  # a spreadsheet pads them with empty cells
    rest = table.from_row(titles) if 0 < titles <= FEW_ROWS and all(is_full[titles:]) else table
    return rest.with_header() if rest.n_rows > 1 and _has_header(rest, purpose) else table


def _has_header(table: Table, purpose: Purpose) -> bool:
    """Whether the first row is the header. It is an error if it could as well be data."""
    first = table.row(0, 20)
    left, right = (table.head(position, 100)[1:] for position in (0, 1))
    doubt = f"{first} could be a header, or data: {purpose.header_advice}"
    if any(map(is_number, first)) or any(map(may_be_missing, first[:2])):
        kinds = {(is_number(a), is_number(b)) for a, b in zip(left, right)}
        like_a_title = len(left) > FEW_ROWS and (False, True) not in kinds and not is_number(first[0])
        if purpose.lists_edges and like_a_title and is_number(first[1]) and not _comes_again(table):
            raise table.error(doubt, 0)  # as in "Friends, 2024"
        return False
    is_vertex = None if purpose.has_vertex is None else purpose.has_vertex(first[:2])
    numbered_alike = not set(map(_pattern, first[:2])).isdisjoint(map(_pattern, left + right))
    if is_vertex or numbered_alike or _comes_again(table):
        if purpose.lists_edges or first[0].lower() not in ("node", "vertex", "id", "name"):
            return False
        if is_vertex is False:  # as in "id,fraud" above the classes fraud and sound
            return True
    elif _sounds_like_header(first, purpose) or _tops_codes(first, left + right if purpose.lists_edges else left):
        return True
    else:
        shapes = set(map(_shape, first[:2])) & set(map(_shape, left + right))
        if is_vertex is False:  # a header, unless it is a further vertex, with a code like the others
            return _shape(first[0])[1] == "word" or _shape(first[0]) not in map(_shape, left)
        same_codes = any(form != "word" for _, form in shapes)
        rare_labels = not purpose.lists_edges and (1 in Counter(right).values() or len(right) <= FEW_ROWS)
        if shapes and (same_codes or rare_labels or table.n_rows <= FEW_ROWS):
            return False
    if purpose.header_advice:
        raise table.error(doubt, 0)
    return True


def _tops_codes(cells: Cells, ids: Cells) -> bool:
    """Whether a row has plain words where the others have ids with digits."""
    return len(ids) > 1 and all(map(_is_numbered, ids)) and not any(map(_is_numbered, cells[:2]))


def _comes_again(table: Table) -> bool:
    """Whether a cell of the first row is in its column again. The first two columns count as one."""
    pairs = [(0, 1), (1, 0), *((position, position) for position in table.positions[:20])]
    return any(pc.index(table.columns[i][1:], table.columns[j][0]).as_py() >= 0 for i, j in pairs)


def _sounds_like_header(cells: Cells, purpose: Purpose) -> bool:
    """Whether a row has two usual names of columns. Above labels or features, one for the ids or labels will do."""
    usual = [cell for cell in cells[:9] if names.stem(cell) in names.USUAL or names.is_id(cell)]
    if not purpose.lists_edges and any(map(_names_role, usual)):
        return True
    return len(usual) > 1 or all(map(names.says_nothing, cells)) or (len(cells) > 1 and names.are_twins(*cells[:2]))


def _names_role(cell: str) -> bool:
    """Whether a cell is a usual name for a column of ids or of labels."""
    is_usual = names.stem(cell) in names.VERTEX | names.LABEL or names.is_id(cell)
    return is_usual and len(cell) > 1 and not _is_numbered(cell)


def _is_numbered(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _pattern(cell: str) -> str:
    """What p1 and p27 have in common."""
    return re.sub(r"\d+", "0", cell)


def _shape(cell: str) -> tuple[str, str]:
    """The case and script of a cell's first character, and whether it is a letter, a code or a word."""
    form = "letter" if len(cell) < 2 else "code" if re.search(r"[\d@/]", cell) else "word"
    return unicodedata.category(cell[:1] or " "), form


def _filled(cells: Cells) -> int:
    return len(cells) - cells.count("")


def _counts(cells: Cells, starts: Collection[int]) -> bool:
    return any(cells == [str(start + i) for i in range(len(cells))] for start in starts)


def _column(rows: list[Cells], position: int) -> Cells:
    return [cells[position] for cells in rows[:50] if position < len(cells) and not may_be_missing(cells[position])]


def _is_data(cells: Cells, below: list[Cells]) -> bool:
    """Whether a row is surely no part of a preamble: it holds only numbers, or an id in it comes again."""
    words = {cell for cell in cells[:2] if cell and not is_number(cell)}
    return all(map(is_number, filter(None, cells))) or any(not words.isdisjoint(other[:2]) for other in below)


def _differs_in_kind(cells: Cells, below: list[Cells], purpose: Purpose) -> bool:
    """Whether a row is unlike those below in a way that only a header is."""
    first = [other[0] for other in below]
    numbers = [cell for cell in cells if is_number(cell)]
    above_index = not cells[0] and all(first) and len(set(first)) > len(first) / 2
    if above_index and all(map(is_plain_integer, numbers)) and len(set(cells)) == len(cells):
        return True
    above_matrix = len(cells) > 3 and not is_number(cells[0]) and first[: len(cells) - 2] == cells[1:-1]
    if above_matrix or (len(cells) > 2 and cells == first and len(below[0]) == len(cells) + 1):
        return True
    columns = [_column(below, position) for position in range(len(cells))]
    if len(numbers) > 1 and _counts(numbers[: COLUMNS - 2], [0]):  # pandas numbers the columns that have no names
        unlike = [column for cell, column in zip(cells, columns) if is_number(cell) and _has_no_integers(column)]
        is_plain = any(column in columns[:2] or column != list(map(without_point, column)) for column in unlike)
        if len(numbers) > 4 or is_plain:
            return True
    has_numbers = len(numbers) > 1 or cells[1:] == ["0"]  # wavelengths or years, or what pandas calls a Series
    if has_numbers and any(_names_role(cell) and cell not in column for cell, column in zip(cells, columns)):
        return True
    if any(map(is_number, cells[:2])) or not any(map(_tops_numbers, cells, columns)):
        return False
    return purpose.has_vertex is None or _sounds_like_header(cells, purpose) or not purpose.has_vertex(cells[:1])


def _has_no_integers(column: Cells) -> bool:
    return len(column) > 1 and not any(map(is_plain_integer, column))


def _tops_numbers(cell: str, column: Cells) -> bool:
    is_word = not is_number(cell) and not may_be_missing(cell)
    return is_word and sum(map(is_number, column)) > 0.8 * len(column)
