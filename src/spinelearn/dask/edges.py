"""From the partitions of a table to lists of edges between rows, which number the ids in sorted order."""

import copy
from typing import Any, NamedTuple

import dask
import numpy as np
import pyarrow as pa

from spinelearn._utils.arrays import Array, Floats, Rows, as_values, plain
from spinelearn.dask.tasks import FAN_IN, Future, Tasks
from spinelearn.graph import canonical
from spinelearn.graph.ids import VertexIds, number_ids


class Edges(NamedTuple):
    source: Rows
    target: Rows
    weight: Floats | None

    def take(self, entries: Array) -> "Edges":
        weight = None if self.weight is None else self.weight[entries]
        return Edges(self.source[entries], self.target[entries], weight)

    def renumbered(self, numbers: Rows) -> "Edges":
        return Edges(numbers.take(self.source), numbers.take(self.target), self.weight)


def concatenated(lists: list[Edges]) -> Edges:
    sources, targets, weights = zip(*lists)
    weight = None if weights[0] is None else np.concatenate(weights)
    return Edges(np.concatenate(sources), np.concatenate(targets), weight)


def read_edges(tasks: Tasks, table: Any, extra_vertices: Array | None) -> tuple[Future, list[list[Future]]]:
    """The `VertexIds`, and a list of `Edges` for each place. The columns are source, target and perhaps weight."""
    numbered = tasks.start([dask.delayed(_numbered, pure=False)(partition) for partition in table.to_delayed()])
    places = range(min(tasks.n_places, len(numbered)))
    own_ids = tasks.map(_ids, numbered)
    unions = [tasks.fold(_union, own_ids[place :: tasks.n_places], place, FAN_IN) for place in places]
    ids = tasks.submit(0, _vertex_ids, tasks.fold(_union, unions), extra_vertices)
    if table.dtypes.iloc[0].kind in "iuf":
        rows = tasks.map(_rows, own_ids, ids=tasks.submit(0, copy.copy, ids))  # a copy, which all drop after use
    else:  # text is too large to send to all
        rows = [tasks.submit(0, _rows, some, ids) for some in own_ids]
    lists = tasks.map(_between_rows, numbered, rows)
    return ids, [lists[place :: tasks.n_places] for place in places]


def _numbered(frame: Any) -> tuple[Array, Edges]:
    """The sorted ids in one partition, and its edges between their numbers."""
    ids, (source, target) = number_ids([as_values(column, str(name)) for name, column in frame.iloc[:, :2].items()])
    if frame.shape[1] == 2:
        return ids.take(), Edges(source, target, None)
    weight = canonical.as_weights(frame.iloc[:, 2])
    canonical.weight_range(weight, len(weight), ids, lambda entry: (source[entry], target[entry]))
    return ids.take(), Edges(source, target, weight.astype(np.float64)).take(weight > 0)


def _ids(numbered: tuple[Array, Edges]) -> Array:
    return numbered[0]


def _union(ids: list[Array]) -> Array:
    return number_ids(ids)[0].take()


def _vertex_ids(in_edges: Array, extra: Array | None) -> VertexIds:
    ids = VertexIds(len(in_edges), in_edges.copy())
    if extra is None:
        return ids
    if len(ids.absent(extra)) == len(set(extra.tolist())):
        raise ValueError(f"the labels have no vertex id in common with the edges: they have {plain(extra[0])!r}")
    return number_ids([in_edges, extra])[0]


def _rows(own_ids: Array, ids: VertexIds) -> Rows:
    return ids.rows(own_ids)


def _between_rows(numbered: tuple[Array, Edges], rows: Rows) -> Edges:
    pa.default_memory_pool().release_unused()  # it would keep the pages of the tables that were read
    return numbered[1].renumbered(rows)
