"""Find the header, and where the data starts, among the first rows of a table."""

from collections import Counter
from collections.abc import Collection

from spinelearn.io.marks import is_number, is_plain_integer, may_be_missing
from spinelearn.io.tables import names

Cells = list[str]

TOP_ROWS = 12  # that may stand above the data
COLUMNS = 64  # that are looked at


def usual_width(rows: list[Cells]) -> int:
    """The commonest number of cells, from 2 up. Of equally common ones, that of the later rows."""
    widths = Counter(len(cells) for cells in reversed(rows) if len(cells) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def find_header(rows: list[Cells], names_needed: int, expected: Collection[str], certain: bool) -> int | None:
    """The header's position, or None if nothing marks a row as one.

    `expected` are names that the user gave. `names_needed` well-known names mark the first full row, and two mark
    any row under a preamble. If it is `certain` that there is a header, the first full row needs no mark.
    """
    wanted = {name.casefold() for name in expected}
    least = min(2, usual_width(rows))
    for at, cells in enumerate(rows[:TOP_ROWS]):
        if _filled(cells) >= least and not wanted.isdisjoint(map(str.casefold, cells)):
            return at
    rows = [cells[:COLUMNS] + cells[COLUMNS:][-1:] for cells in rows]
    least = max(least, usual_width([list(filter(None, cells)) for cells in rows]) - 1)
    full = [at for at, cells in enumerate(rows[:TOP_ROWS]) if _filled(cells) + (not cells[0]) >= least]
    marked = []
    for at in full:
        cells = rows[at]
        below = [other for other in rows[at + 1 :] if other != cells]
        known = known_names(cells, [other for other in rows if other != cells])
        fullest = all(_filled(above) < _filled(cells) for above in rows[:at])
        named = known >= names_needed and not is_number(cells[0]) and bool(below)
        sure = sum(names.stem(cell) in names.SURE for cell in cells) >= 2
        under_preamble = known >= 2 and (sure or len(cells) > 3)
        if under_preamble or (fullest and (named or known >= 2 or _differs_in_kind(cells, below))):
            marked.append((known, _filled(cells), -at))
        elif _is_data(cells, below):
            break
    if marked:
        return -max(marked)[2]
    return next(iter(full), 0) if certain else None


def known_names(cells: Cells, below: list[Cells]) -> int:
    """How many of `cells` are well-known names of columns, or 0 if the row is like the others: node1 above node7."""
    known = [cell for cell in cells if names.stem(cell) in names.KNOWN]
    if not known or [cell.lower() for cell in known[:2]] == ["source", "target"]:
        return len(known)
    data = {cell for other in below for cell in other[:2]}
    words = [cell for cell in cells[:2] if cell and not is_number(cell) and names.stem(cell) not in names.SURE]
    one_number = len(cells) <= 3 and sum(map(is_number, cells)) == 1 and cells[1:] != ["0"]  # pandas names a Series 0
    if one_number or not data.isdisjoint(words):
        return 0
    stems = set(map(names.stem, data))
    like_data = [cell in data or (cell[-1].isdigit() and names.stem(cell) in stems) for cell in known]
    return 0 if all(like_data) else len(known)


def count_titles(rows: list[Cells]) -> int:
    """How many rows stand above the data of a table that has no header."""
    width = usual_width(rows)
    for at, cells in enumerate(rows[:TOP_ROWS]):
        words_above_numbers = cells[0] and not is_number(cells[0]) and is_number(rows[-1][0])
        misfit = len(cells) != width or _filled(cells) == 1 < width
        lone_word = len(cells) == 1 < width and not is_number(cells[0])
        word2vec_sizes = width > 4 and cells[1:] == [str(width - 1)]
        if not ((words_above_numbers and misfit) or lone_word or word2vec_sizes):
            return at
    return 0


def has_row_names(header: Cells, below: list[Cells], quoted: bool) -> bool:
    """Whether the header lacks a name for the first column, as R's write.table leaves it."""
    first = [cells[0] for cells in below]
    if usual_width(below) != len(header) + 1 or len(set(first)) < len(first):
        return False
    counts = first == [str(row + 1) for row in range(len(first))]
    like_ids = len(below) < 4 and all(map(is_number, below[0]))
    return quoted or len(header) > 3 or first == header or (counts and not like_ids)


def _filled(cells: Cells) -> int:
    return len(cells) - cells.count("")


def _column(rows: list[Cells], position: int) -> Cells:
    return [cells[position] for cells in rows[:50] if position < len(cells) and not may_be_missing(cells[position])]


def _is_data(cells: Cells, below: list[Cells]) -> bool:
    """Whether a row is surely no part of a preamble: it holds only numbers, or an id in it comes again."""
    words = {cell for cell in cells[:2] if cell and not is_number(cell)}
    return all(map(is_number, filter(None, cells))) or any(not words.isdisjoint(other[:2]) for other in below)


def _differs_in_kind(cells: Cells, below: list[Cells]) -> bool:
    """Whether a row is unlike those below in a way that only a header is."""
    if not below:
        return False
    first = [other[0] for other in below]
    if not cells[0] and all(first) and all(cells[1:]) and len(set(first)) > len(first) / 2:
        numbers = [cell for cell in cells if is_number(cell)]
        if all(map(is_plain_integer, numbers)) and len(set(cells)) == len(cells):
            return True  # the corner above a saved index
    if len(cells) > 3 and not is_number(cells[0]) and first[: len(cells) - 2] == cells[1:-1]:
        return True  # of an adjacency table
    if len(cells) > 2 and cells == first and len(below[0]) == len(cells) + 1:
        return True  # of one that R wrote
    numbered = [position for position, cell in enumerate(cells) if is_number(cell)]
    if len(numbered) > 1 and [cells[position] for position in numbered[: COLUMNS - 2]] == _count(numbered):
        # pandas numbers the columns that have no names.
        columns = [_column(below, position) for position in numbered[:2]]
        if len(numbered) > 4 or any(len(column) > 1 and not any(map(is_plain_integer, column)) for column in columns):
            return True
    if any(map(is_number, cells[:2])):
        return False
    return any(_tops_numbers(cell, _column(below, position)) for position, cell in enumerate(cells))


def _count(positions: list[int]) -> Cells:
    return [str(number) for number in range(min(len(positions), COLUMNS - 2))]


def _tops_numbers(cell: str, column: Cells) -> bool:
    is_word = not is_number(cell) and not may_be_missing(cell)
    return is_word and sum(map(is_number, column)) > 0.8 * len(column)
