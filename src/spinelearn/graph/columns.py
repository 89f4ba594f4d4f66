"""Which columns of a table of edges hold the ends and the weight. A data frame and its file are both judged here.

Columns go by position. `titles` has a name for each, which is empty if there is no header.
"""

from collections.abc import Callable, Iterable
from itertools import combinations

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn.graph import names

HEAD_ROWS = 1000  # that show what kind of numbers a column holds


def listing(titles: list[str], positions: Iterable[int]) -> str:
    """Columns as a message shows them."""
    shown = [repr(titles[i]) if titles[i] else str(i) for i in positions]
    return ", ".join(shown[:12]) + (f" and {len(shown) - 12:,} more" if len(shown) > 12 else "")


def saved_indexes(titles: list[str]) -> list[int]:
    """The leading columns that hold the row labels of a data frame."""
    return list(range(next((i for i, title in enumerate(titles) if not names.is_saved_index(title)), 0)))


def are_of_edges(titles: list[str]) -> bool:
    """Whether a header is that of an edge list, even above a square table."""
    return len(names.KNOWN.intersection(map(names.stem, titles))) > 1


def named_ends(titles: list[str], free: list[int]) -> list[int] | None:
    """The two of the `free` columns whose names make them the source and the target."""

    def named(stems: frozenset[str]) -> list[int]:
        exact = [i for i in free if names.stem(titles[i]) in stems]
        return (exact or [i for i in free if len(stems.intersection(names.words(titles[i]))) == 1])[:1]

    twins = [[i, j] for i, j in combinations(free[:20], 2) if names.are_twins(titles[i], titles[j])]
    marked = [named(names.SOURCE) + named(names.TARGET), *twins[:1]]
    marked += [named(frozenset([a])) + named(frozenset([b])) for a, b in names.OTHER_ENDS]
    return next((pair for pair in marked if len(set(pair)) == 2), None)


def possible_ends(titles: list[str], free: list[int]) -> list[int]:
    """Those of the `free` columns that may hold vertices, where no names point to two."""
    possible = [i for i in free if not _is_attribute(titles[i])]
    return possible if len(possible) >= 2 else [i for i in free if titles[i].lower() != "weight"]


def _is_attribute(name: str) -> bool:
    """Whether a name says that its column describes an edge. "id" does, and "paper_id" does not."""
    said = names.stem(name)
    return said in names.WEIGHT | names.NOT_WEIGHT - {"name"} or names.last_word(name) in ("at", "date", "time")


def differ_in_kind(titles: list[str], ends: list[int], integers: Callable[[int], Array | None]) -> bool:
    """Whether the ends seem to be two kinds of vertex: by their names, as user_id and item_id, or by their ids.

    `integers` gives a column that holds nothing else.
    """
    first, second = ({names.stem(titles[end]), *names.words(titles[end])} - {"id", "name", ""} for end in ends)
    said = first | second
    one_kind = names.ROLES | names.SOURCE | names.TARGET | {"node", "vertex"}
    if first & second or said & one_kind or (first & names.PEOPLE and second & names.PEOPLE):
        return False
    if said & names.THINGS or (first and second and all(names.is_id(titles[end]) for end in ends)):
        return True
    like_ratings = titles == [""] * 4
    return (like_ratings or any(len(word) > 2 for word in said)) and _numbered_apart(map(integers, ends))


def _numbered_apart(ends: Iterable[Array | None]) -> bool:
    """Whether each end has all the numbers from the same start, but up to a different last one."""
    ranges = []
    for ids in ends:
        if ids is None or ids.min() not in (0, 1) or ids.max() > len(ids) or not np.bincount(ids)[ids.min() :].all():
            return False
        ranges.append(range(ids.min(), ids.max() + 1))
    shorter, longer = sorted(ranges, key=len)
    return shorter.start == longer.start and 1 < len(shorter) < 0.9 * len(longer)


def weight_column(
    titles: list[str],
    ends: list[int],
    others: list[int],
    is_numeric: Callable[[int], bool],
    head: Callable[[int], Floats | None],
    advice: str,
    required: bool = False,
) -> int | None:
    """The column named as a weight, else a number with no name. A number under another name is the user's call.

    `head` gives the first `HEAD_ROWS` of a column, if all are plain numbers.
    """
    named = (
        [i for i in others if names.stem(titles[i]) == "weight"]
        or [i for i in others if names.stem(titles[i]) in names.WEIGHT]
        or [i for i in others if names.last_word(titles[i]) in names.WEIGHT_ENDINGS]
    )
    numbers = [] if named else [i for i in others if not _is_no_weight(titles[i]) and is_numeric(i)]
    found = named or [i for i in numbers if not looks_like_time(head(i))] or numbers
    if len(found) > 1:
        raise ValueError(f"say which column is the weight, of {listing(titles, found)}: {advice}")
    if not found:
        if required:
            raise ValueError(f"no column holds weights; the columns are {listing(titles, range(len(titles)))}")
        return None
    (weight,) = found
    if named or required:
        return weight
    values = head(weight)
    if looks_like_time(values):
        raise ValueError(f"column {listing(titles, found)} looks like a timestamp or a year: {advice}")
    mere_letters = all(len(titles[i]) == 1 for i in [*ends, weight])
    numbers_edges = values is not None and len(values) > 20 and is_row_count(values)
    if numbers_edges or not (mere_letters or names.says_nothing(titles[weight])):
        raise ValueError(f"column {listing(titles, found)} may or may not be the weight: {advice}")
    return weight


def _is_no_weight(name: str) -> bool:
    return bool(names.NOT_WEIGHT.intersection(names.words(name))) or names.is_id(name)


def is_row_count(values: Array | None) -> bool:
    """Whether the head of a column numbers the rows in order, from 0 or 1."""
    return values is not None and len(values) > 0 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def looks_like_time(values: Floats | None) -> bool:
    """Whether the numbers are years, dates such as 20240131, or Unix times from 1980 to 2100 in any usual unit."""
    if values is None or not values.any():
        return False
    values = values[values != 0]  # an unknown time
    whole = (values == np.floor(values)).all()
    if whole and any(low <= values.min() and values.max() <= high for low, high in ((1800, 2100), (18e6, 21e6))):
        return True
    return any(3.2e8 <= np.median(values) / unit <= 4.1e9 and values.min() > 1e7 * unit for unit in (1, 1e3, 1e6, 1e9))
