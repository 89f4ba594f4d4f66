"""Ids, labels and parameters as JSON. Any value that JSON would change becomes `{type: content}`."""

import datetime
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np


def encode(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if isinstance(value, np.generic) and value.dtype.kind in "biufUSMm" and not isinstance(value.item(), np.generic):
        return {
            "numpy": [value.dtype.str, encode((value.view(np.int64) if value.dtype.kind in "Mm" else value).item())]
        }
    if kind in (list, tuple, frozenset):
        return {kind.__name__: [encode(item) for item in value]}
    if kind is dict:
        return {"dict": [encode(item) for item in value.items()]}
    if kind in (float, Decimal, datetime.date, datetime.datetime):
        return {kind.__name__: str(value)}
    if kind is bytes:
        return {"bytes": value.hex()}
    raise TypeError(f"cannot save {value!r}: a {kind.__name__} is none of the types of id or label that a file holds")


def _numpy(content: list[Any]) -> Any:
    dtype, value = np.dtype(content[0]), decode(content[1])
    if dtype.kind not in "biufUSMm" or not isinstance(value, int | float | str | bytes):
        raise ValueError(f"unknown kind of value {dtype}")
    return np.int64(value).view(dtype) if dtype.kind in "Mm" else dtype.type(value)


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "numpy": _numpy,
    "list": lambda items: list(map(decode, items)),
    "tuple": lambda items: tuple(map(decode, items)),
    "frozenset": lambda items: frozenset(map(decode, items)),
    "dict": lambda items: dict(map(decode, items)),
    "float": float,
    "Decimal": Decimal,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "bytes": bytes.fromhex,
}


def decode(value: Any) -> Any:
    if not isinstance(value, dict | list):
        return value
    ((kind, content),) = dict(value).items()
    return _DECODERS[kind](content)
