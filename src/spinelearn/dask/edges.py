"""From the partitions of a table to lists of edges between rows, which number the ids in sorted order."""

from typing import Any, NamedTuple

import dask
import numpy as np
import pyarrow as pa

from spinelearn._utils.arrays import Array, Floats, Rows, as_values, plain
from spinelearn.dask.tasks import Future, Tasks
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
    ids = tasks.submit(0, _vertex_ids, tasks.reduce(_union, tasks.map(_ids, numbered)), extra_vertices)
    lists = tasks.map(_between_rows, numbered, ids=ids)
    return ids, [lists[place :: tasks.n_places] for place in range(min(tasks.n_places, len(lists)))]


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


def _between_rows(numbered: tuple[Array, Edges], ids: VertexIds) -> Edges:
    pa.default_memory_pool().release_unused()  # it would keep the pages of the tables that were read
    own_ids, edges = numbered
    return edges.renumbered(ids.rows(own_ids))
