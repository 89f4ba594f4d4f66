"""A vector that grows on disk."""

import tempfile
from pathlib import Path
from typing import Any, Self

import numpy as np

from spinelearn._utils.arrays import Array


class Spool:
    """Its file in `folder` has no name, so not even a killed process leaves it behind."""

    def __init__(self, folder: Path, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)
        self.size = 0
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    @property
    def shape(self) -> tuple[int]:
        return (self.size,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def append(self, values: Array) -> None:
        self._file.seek(self.size * self.dtype.itemsize)
        self._file.write(np.ascontiguousarray(values, self.dtype).data)
        self.size += len(values)

    def __getitem__(self, part: slice) -> Array:
        start, stop, _ = part.indices(self.size)
        values = np.empty(stop - start, self.dtype)
        self._file.seek(start * self.dtype.itemsize)
        self._file.readinto(values.data)
        return values

    def pop(self, count: int) -> Array:
        """Take up to `count` values off the end, and free their room on the disk."""
        values = self[-count:]
        self.size -= len(values)
        self._file.truncate(self.size * self.dtype.itemsize)
        return values
