"""Passes over long arrays, a range at a time, so that threads share them and Ctrl-C is heard between ranges."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn._utils.parallel import parallel_map

Result = TypeVar("Result")

SHORTEST = 2**17  # items that are worth a thread
LONGEST = 2**23
PAGE = 4096  # bytes


def ranges(length: int, parts: int) -> list[slice]:
    """Equal ranges that cover `length` items: `parts` of them, unless that makes them too short or too long."""
    if length < 2 * SHORTEST:
        return [slice(0, length)]
    parts = max(min(parts, length // SHORTEST), length // LONGEST // parts * parts)
    return [slice(i * length // parts, (i + 1) * length // parts) for i in range(parts)]


def over_ranges(function: Callable[[slice], Result], length: int, threads: int) -> list[Result]:
    """The results of `function` on ranges that cover `length` items."""
    return parallel_map(function, ranges(length, threads), threads)


def extremes(values: Array, threads: int) -> tuple[Any, Any]:
    """The least and the largest of some numbers. Both are NaN if any is."""
    if len(values) <= SHORTEST:
        return values.min(), values.max()
    found = over_ranges(lambda part: (values[part].min(), values[part].max()), len(values), threads)
    return np.min(found), np.max(found)


def touch(arrays: list[Array], threads: int) -> None:
    """Have threads share the page faults of new vectors. If all write everywhere, each waits for every page instead."""

    def touch_range(part: slice) -> None:
        for array in arrays:
            array[part][:: PAGE // array.itemsize] = 0

    over_ranges(touch_range, len(arrays[0]), threads)


def copied(values: Array, dtype: type, threads: int) -> Array:
    """A copy with another type."""
    if len(values) <= SHORTEST:
        return values.astype(dtype)
    copy: Array = np.empty(len(values), dtype)
    over_ranges(lambda part: np.copyto(copy[part], values[part], "unsafe"), len(values), threads)
    return copy
