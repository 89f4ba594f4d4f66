"""A user's vertices and labels, checked before a learner takes any of them."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, as_values, factorize, is_missing, plain
from spinelearn.graph._additions import Additions
from spinelearn.graph.ids import VertexIds


class Batch:
    """Vertex `rows[i]` has the label `distinct[which[i]]`."""

    def __init__(self, ids: VertexIds | Additions, vertices: Any, labels: Any) -> None:
        if isinstance(vertices, set | frozenset) or isinstance(labels, set | frozenset):
            raise TypeError("vertices and labels are paired by position, so neither can be a set")
        self._ids = ids
        self.rows = ids.rows(vertices)
        values = as_values(labels, "labels")
        if len(self.rows) != len(values):
            raise ValueError(f"there are {len(self.rows)} vertices but {len(values)} labels")
        self.which, distinct = factorize(values)
        self.distinct: list[Any] = list(distinct) if hasattr(labels, "__array__") else distinct.tolist()
        for position, label in enumerate(self.distinct):
            if is_missing(label):
                raise missing_label(label, ids.name(self.rows[np.argmax(self.which == position)]))

    def refuse_contradictions(self) -> None:
        """Raise if a vertex has two labels."""
        latest: Array = np.empty(self._ids.n, np.int32)
        latest[self.rows] = self.which
        for at in np.flatnonzero(latest[self.rows] != self.which):
            row = self.rows[at]
            first = plain(self.distinct[self.which[at]])
            second = plain(self.distinct[latest[row]])
            if first != second:  # 0.0 and -0.0 are distinct, yet equal
                raise ValueError(f"vertex {self._ids.name(row)} has two labels: {first!r} and {second!r}")


def missing_label(label: Any, vertex: str) -> ValueError:
    return ValueError(f"vertex {vertex} has the label {plain(label)!r}: leave out vertices whose label is unknown")


def unsortable_labels(labels: list[Any]) -> TypeError:
    examples = {type(plain(label)): repr(plain(label)) for label in labels}
    return TypeError(f"labels must be sortable together, unlike {' and '.join(examples.values())}")
