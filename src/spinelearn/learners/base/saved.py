"""A learner's state as plain arrays, and the checks on their way back in."""

from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.graph.core import Graph


class State(NamedTuple):
    """All that a learner needs to continue, free of any kernel's layout."""

    graph: Graph
    params: dict[str, Any]
    classes: list[Any]  # arrays refer to them by position
    arrays: dict[str, Array]


class Saved:
    """A `State` that is being restored. A constructor takes it in place of the graph, and hands it to `_prepare`."""

    def __init__(self, state: State, owner: str) -> None:
        self.graph = state.graph
        self._arrays = state.arrays
        self._owner = owner

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def array(self, name: str, dtype: Any, shape: tuple[int | None, ...], limit: Any = None) -> Array:
        """A copy of an array, which must have `shape` (None is any size), and be finite or lie in range(`limit`)."""
        array = self._arrays.get(name)
        if (
            array is None
            or not np.issubdtype(array.dtype, dtype)
            or array.ndim != len(shape)
            or any(wanted not in (None, size) for wanted, size in zip(shape, array.shape))
            or not (np.isfinite(array) if limit is None else (array >= 0) & (array < limit)).all()
        ):
            raise ValueError(f"the saved {self._owner} is damaged: its {name!r} is missing or does not fit")
        return np.array(array, order="C")
