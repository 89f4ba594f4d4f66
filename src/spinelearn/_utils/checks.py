"""Checks of scalar parameters and optional packages, with messages that name them."""

import importlib
import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


def integer(name: str, value: Any, minimum: int | None = 0) -> int:
    """`value` as an int of at least `minimum`."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if minimum is not None and int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    return int(value)


def number(name: str, value: Any, low: float = 0.0, high: float = math.inf, ends: str = "()") -> float:
    """`value` as a float in the interval from `low` to `high`, whose brackets `ends` gives."""
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}")
    x = float(value)
    if not (low < x < high or (x == low and ends[0] == "[") or (x == high and ends[1] == "]")):
        raise ValueError(f"{name} must lie in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value}")
    return x


def amount(name: str, value: Any) -> float:
    """A finite number that is not negative."""
    return number(name, value, ends="[)")


def option(name: str, value: Any, options: Collection[str]) -> str:
    """`value`, which must be one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def confidence(delta: Any) -> float:
    """The probability with which a bound may fail."""
    return number("delta", delta, 0, 1, "(]")


def random_seed(seed: Any) -> int:
    """`seed` as the 64 bits that kernels take."""
    return integer("seed", seed) % 2**64


def optional_module(module: str, extra: str, purpose: str) -> Any:
    """Import `module`, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module}: install it, or spinelearn's [{extra}] extra") from error
