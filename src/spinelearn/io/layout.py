"""Work out from a text table's first lines how it is laid out: separator, title, header and width."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from spinelearn.io import names

SEPARATORS = ("\t", ";", ",", "|", " ")  # in order of preference; " " stands for any run of blanks
SAMPLE = 200  # rows that are looked at
TITLE_ROWS = 12  # rows that may stand above the data

_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


class Record(NamedTuple):
    line: int  # where it starts, counted from 1
    cells: list[str]  # trimmed, and without empty ones at the end


class Layout(NamedTuple):
    separator: str
    names: list[str] | None
    first_line: int  # of the data
    width: int


def lines(text: str) -> Iterator[str]:
    return map(re.Match.group, _LINE.finditer(text))


def is_number(cell: str) -> bool:
    return len(cell) < 400 and _NUMBER.fullmatch(cell) is not None


def records(source: Iterable[str], separator: str, comments: str, strict: bool = False) -> Iterator[Record]:
    """The rows that hold something. A comment is a line that starts with one of the characters in `comments`."""
    starts: list[int] = []
    markers, blanks = tuple(comments), separator == " "

    def content() -> Iterator[str]:
        for number, line in enumerate(source, 1):
            if starts or not line.lstrip().startswith(markers):
                starts.append(number)
                yield line.replace("\t", " ").strip() + "\n" if blanks else line

    try:
        for row in csv.reader(content(), delimiter=separator, skipinitialspace=True, strict=strict):
            cells = list(map(str.strip, row))
            if blanks and not set(cells).isdisjoint(markers):  # a marker that stands alone starts a remark
                cells = list(takewhile(lambda cell: cell not in markers, cells))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Record(starts[0], cells)
            starts.clear()
    except csv.Error as error:
        raise csv.Error(f"a quoted cell is not closed properly ({error})", starts[0]) from None


def detect(text: str, separator: str | None, header: bool | None, comments: str, names_needed: int) -> Layout:
    """`names_needed` well-known names make a row the header."""
    samples = {}
    for candidate in (separator,) if separator else [mark for mark in SEPARATORS if mark in text or mark == " "]:
        try:
            samples[candidate] = list(islice(records(lines(text), candidate, comments), SAMPLE))
        except csv.Error:
            samples[candidate] = []
    separator = max(samples, key=lambda candidate: _fitness(samples[candidate], candidate))
    sample = samples[separator]
    if not sample:
        return Layout(separator, None, 1, 2)
    width = _usual_width(sample)
    at = None if header is False else _header_position(sample, width, names_needed, forced=bool(header))
    if at is not None:
        first_line = sample[at + 1].line if at + 1 < len(sample) else len(text) + 2
        return Layout(separator, sample[at].cells, first_line, max(width, len(sample[at].cells)))
    first = next((row for row in sample[:TITLE_ROWS] if not _is_title(row, sample, width)), sample[0])
    above = next(islice(lines(text), first.line - 2, None), "") if first.line > 1 and header is None else ""
    remarks = [row.cells for row in records([above.strip().lstrip(comments)], separator, "")]
    named = remarks and len(remarks[0]) == width and _known_names(remarks[0], sample) >= 2
    return Layout(separator, remarks[0] if named else None, first.line, width)


def _usual_width(sample: list[Record]) -> int:
    """The commonest number of cells, from 2 up. Of equally common ones, that of the later rows."""
    widths = Counter(len(row.cells) for row in reversed(sample) if len(row.cells) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _fitness(sample: list[Record], separator: str) -> float:
    """How well `separator` splits the rows. Any other that splits most of them beats blanks, which names contain."""
    split = [row for row in sample if len(row.cells) > 1]
    if not split:
        return -1.0 + bool(sample) / 2
    if separator == " ":
        return 0.5 * len(split) / len(sample)
    words = [cell.split() for row in split for cell in row.cells[:2]]
    if sum(len(parts) > 1 and all(map(is_number, parts)) for parts in words) >= len(split) / 2:
        return 0.0  # as in "1 2 0,5"
    share = len(split) / len(sample)
    return min(share, 0.6) if separator in ",|" else min(1.2 * share, 0.6)


def _known_names(cells: list[str], below: list[Record]) -> int:
    """How many of `cells` are well-known column names, and unlike the data: "node1" above "node7" is an id."""
    stems = [stem for stem in map(names.stem, cells) if stem in names.KNOWN]
    if not stems:
        return 0
    data = {names.stem(cell) for row in below[:30] if row.cells != cells for cell in row.cells[:2]}
    return sum(stem not in data for stem in stems)


def _header_position(sample: list[Record], width: int, names_needed: int, forced: bool) -> int | None:
    wide = [i for i, row in enumerate(sample[:TITLE_ROWS]) if len(row.cells) >= min(width, 2)]
    for i in wide:
        cells, below = sample[i].cells, sample[i + 1 :]
        numeric = len(cells) > 1 and any(map(is_number, cells[:2]))
        if (numeric and len(cells) == width) or (i and not below):
            break
        needed = names_needed if i == 0 or len(sample[i - 1].cells) < width else 2
        fits = len(cells) >= width - 1 and (len(cells) <= width or not below or _known_names(cells, below) >= 2)
        outdone = i + 1 in wide and _known_names(below[0].cells, below[1:]) >= 2 > _known_names(cells, below)
        if (
            fits
            and not outdone
            and not numeric
            and (_known_names(cells, below) >= needed or _tops_numbers(cells, below))
        ):
            return i if i == 0 or _known_names(cells, below) or _only_text(sample[:i]) else None
    return next((i for i in wide if len(sample[i].cells) >= width), 0) if forced else None


def _only_text(rows: list[Record]) -> bool:
    return not any(all(map(is_number, row.cells)) for row in rows)


def _tops_numbers(cells: list[str], below: list[Record]) -> bool:
    """Whether some text in `cells` stands above a column of numbers."""
    for i, cell in enumerate(cells):
        column = [row.cells[i] for row in below if i < len(row.cells) and row.cells[i] and row.cells != cells]
        if cell and column and not is_number(cell) and all(map(is_number, column[:20])):
            return not any(cell in row.cells[:2] for row in below if row.cells != cells)
    return False


def _is_title(row: Record, sample: list[Record], width: int) -> bool:
    """Whether a leading row is words that fit neither the width nor the numbers of the rest."""
    if len(row.cells) == width or is_number(row.cells[0]):
        return False
    return len(row.cells) == 1 or is_number(sample[-1].cells[0])
