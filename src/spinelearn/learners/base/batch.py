"""A user's vertices and labels, checked before a learner takes any of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, as_values, factorize, is_missing, plain
from spinelearn.graph._additions import Additions
from spinelearn.graph.ids import VertexIds


class Batch:
    """Vertex `rows[i]` has the label `distinct[which[i]]`."""

    def __init__(self, ids: VertexIds | Additions, vertices: Any, labels: Any) -> None:
        vertices, labels = paired(vertices, labels)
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


def paired(vertices: Any, labels: Any) -> tuple[Any, Any]:
    """Vertices and labels by position, also where one argument maps each vertex to its label."""
    if vertices is not None and isinstance(labels, Mapping):
        vertices = as_values(vertices, "vertices").tolist()
        return vertices, [labels.get(vertex) for vertex in vertices]
    if vertices is not None and labels is not None:
        if isinstance(vertices, set | frozenset) or isinstance(labels, set | frozenset):
            raise TypeError("vertices and labels are paired by position, so neither can be a set")
        return vertices, labels
    by_vertex = labels if vertices is None else vertices
    if not hasattr(by_vertex, "items") or getattr(by_vertex, "ndim", 1) != 1:
        raise TypeError("give vertices and their labels, or one dict or pandas Series from vertex to label")
    known = [(vertex, label) for vertex, label in by_vertex.items() if not is_missing(label)]
    return [vertex for vertex, _ in known], [label for _, label in known]


def missing_label(label: Any, vertex: str) -> ValueError:
    return ValueError(f"vertex {vertex} has the label {plain(label)!r}: leave out vertices whose label is unknown")


def unsortable_labels(labels: list[Any]) -> TypeError:
    examples = {type(plain(label)): repr(plain(label)) for label in labels}
    return TypeError(f"labels must be sortable together, unlike {' and '.join(examples.values())}")
