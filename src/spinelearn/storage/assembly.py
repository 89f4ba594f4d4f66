"""From chunks of edges to a saved graph, in memory that grows with the vertices and hardly with the edges.

There are three passes, each over files beside the result. The first numbers the ids as they come. The second gives them
their final rows, and deals each batch of edges into blocks of rows, as in graph/building.py. The third collects a few
blocks from all batches at a time, and sorts them.
"""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows, as_values, offset_type
from spinelearn._utils.atomic import replacing
from spinelearn.graph import building, canonical, inputs
from spinelearn.graph.ids import MAX_VERTICES, VertexIds, number_ids
from spinelearn.io.source import PathLike
from spinelearn.storage import snapshot
from spinelearn.storage.spool import Spool

Chunk = tuple[VertexIds, Rows, Rows, Floats | None]  # its own vertices, its edges' ends among them, and their weights
NewSpool = Callable[[Any], Spool]


def batch_size(m: int) -> int:
    """How many of `m` edges are held at once. The third pass seeks (m / this)² times."""
    return max(2**20, 256 * math.isqrt(m))


def checked_chunks(chunks: Iterable[Any], threads: int) -> Iterator[Chunk]:
    """A user's chunks, each a table or a tuple of columns. A table's columns are chosen once."""
    labels = None
    for chunk in chunks:
        if inputs.is_table(chunk):
            labels = labels or inputs.edge_columns(chunk, inputs.column_labels(chunk))
            chunk = [chunk[label] for label in labels]
        if not isinstance(chunk, tuple | list) or len(chunk) not in (2, 3) or np.isscalar(chunk[0]):
            kind = type(chunk).__name__
            raise TypeError(f"each chunk must be a table, (source, target) or (source, target, weight), not a {kind}")
        ids, (source, target) = number_ids([as_values(chunk[0], "source"), as_values(chunk[1], "target")], threads)
        weight = None if len(chunk) == 2 or chunk[2] is None else canonical.as_weights(chunk[2])
        yield ids, source, target, canonical.checked_weights(ids, source, target, weight, threads)


def assemble(path: PathLike, chunks: Iterable[Chunk], threads: int, from_text: bool = False) -> tuple[int, int]:
    """Save the graph of `chunks`, and count its vertices and edges. If `from_text`, one text id makes all text."""
    folder = Path(os.path.realpath(path)).parent
    with replacing(path) as file, ExitStack() as spools:

        def new_spool(dtype: Any) -> Spool:
            return spools.enter_context(Spool(folder, dtype))

        numbering = Numbering()
        edges = _spool_edges(numbering.coded(chunks, threads), new_spool)
        ids, row_of_code = numbering.finish(from_text)
        shift = building.block_shift(ids.n, edges[0].size)
        batch = batch_size(edges[0].size)
        entries, starts = _deal(edges, row_of_code, ids.n, shift, batch, new_spool, threads)
        adjacency = _merge(ids, entries, starts, shift, batch, new_spool, threads)
        for spool in entries:
            spool.close()
        snapshot.write_adjacency(file, adjacency, {}, {})
    return ids.n, adjacency.indices.size // 2


class Numbering:
    """Gives each id a code when it is first seen. Integers take 12 bytes each."""

    def __init__(self) -> None:
        self._integers = np.empty(0, np.int64)  # ascending
        self._integer_codes = np.empty(0, np.int32)
        self._other_codes: dict[Any, int] = {}

    def __len__(self) -> int:
        return len(self._integers) + len(self._other_codes)

    def coded(self, chunks: Iterable[Chunk], threads: int) -> Iterator[tuple[Rows, Rows, Floats | None]]:
        """The edges of `chunks`, with codes for ends. Chunks wait until they outweigh the cost of adding integers."""
        waiting: list[Chunk] = []
        n_waiting = 0
        for chunk in chunks:
            ids, source, target, weight = chunk
            if not len(source):
                continue
            if ids.values is not None and ids.values.dtype != np.int64:
                codes = self._codes_of_others(ids.values.tolist())
                yield codes.take(source), codes.take(target), weight
            else:
                waiting.append((ids, source, target, None if weight is None else weight.copy()))  # it may be reused
                n_waiting += len(source)
            if n_waiting > len(self._integers) // 2:
                yield from self._code_integers(waiting, threads)
                waiting.clear()
                n_waiting = 0
        yield from self._code_integers(waiting, threads)

    def _codes_of_others(self, ids: list[Any]) -> Rows:
        known = self._other_codes
        first = len(self._integers)
        self._require_room(len(ids))
        return np.fromiter((known.setdefault(name, first + len(known)) for name in ids), np.int32, len(ids))

    def _code_integers(self, chunks: list[Chunk], threads: int) -> Iterator[tuple[Rows, Rows, Floats | None]]:
        distinct, ranks = number_ids([ids.take() for ids, *_ in chunks], threads)
        values = distinct.take()
        places = self._integers.searchsorted(values)
        is_known = places < len(self._integers)
        is_known[is_known] = self._integers[places[is_known]] == values[is_known]
        new = np.flatnonzero(~is_known)
        self._require_room(len(new))
        codes = np.empty(len(values), np.int32)
        codes[is_known] = self._integer_codes[places[is_known]]
        codes[new] = len(self) + np.arange(len(new))
        if len(new):
            self._integers = np.insert(self._integers, places[new], values[new])
            self._integer_codes = np.insert(self._integer_codes, places[new], codes[new])
        for (_, source, target, weight), rank in zip(chunks, ranks):
            own = codes.take(rank)
            yield own.take(source), own.take(target), weight

    def _require_room(self, more: int) -> None:
        if len(self) + more > MAX_VERTICES:
            raise ValueError(f"the graph has over {MAX_VERTICES:,} vertices, which is the limit")

    def finish(self, from_text: bool) -> tuple[VertexIds, Rows]:
        """All ids, and the row of each code."""
        row_of_code = np.empty(len(self), np.int32)
        if not self._other_codes:
            row_of_code[self._integer_codes] = np.arange(len(self), dtype=np.int32)
            return VertexIds(len(self), self._integers), row_of_code
        names = [*self._integers.tolist(), *self._other_codes]
        if from_text and any(isinstance(name, str) for name in self._other_codes):
            names = list(map(str, names))
        ids, (rows,) = number_ids([as_values(names, "ids")])
        row_of_code[np.fromiter(chain(self._integer_codes, self._other_codes.values()), np.int32)] = rows
        return ids, row_of_code


def _spool_edges(chunks: Iterable[tuple[Rows, Rows, Floats | None]], new_spool: NewSpool) -> list[Spool]:
    """The sources, the targets and, if there are any, the weights."""
    spools = [new_spool(np.int32), new_spool(np.int32)]
    for source, target, weight in chunks:
        if weight is not None and spools[0].size == 0:
            spools.append(new_spool(np.float64))
        if (weight is not None) != (len(spools) == 3):
            raise ValueError("some chunks have weights and some have none")
        _append(spools, (source, target, weight))
    return spools


def _append(spools: list[Spool], columns: Iterable[Any]) -> None:
    """Where there are no weights, there is no spool for the last column."""
    for spool, column in zip(spools, columns):
        spool.append(column)


def _deal(
    edges: list[Spool], row_of_code: Rows, n: int, shift: int, batch: int, new_spool: NewSpool, threads: int
) -> tuple[list[Spool], Array]:
    """Spools of `building.Entries`, and for each batch where its blocks start in them. The edges are used up."""
    spools = [new_spool(dtype) for dtype in (np.uint32, np.uint16, np.float64)[: len(edges)]]
    starts = []
    while edges[0].size:
        source, target = (row_of_code.take(spool.pop(batch)) for spool in edges[:2])
        weight = edges[2].pop(batch) if edges[2:] else None
        entries, own_starts = building.deal(n, shift, source, target, weight, threads)
        starts.append(own_starts + spools[0].size)
        _append(spools, entries)
    return spools, np.array(starts, np.int64).reshape(-1, (n >> shift) + 2)


def _merge(
    ids: VertexIds, entries: list[Spool], starts: Array, shift: int, batch: int, new_spool: NewSpool, threads: int
) -> canonical.Adjacency:
    """The adjacency, with spools for its indices and weights."""
    indptr = np.zeros(ids.n + 1, np.int64)
    indices: Any = new_spool(np.int32)
    weights: Any = new_spool(np.float64)
    lightest, heaviest = math.inf, 0.0
    block_starts = (starts - starts[:, :1]).sum(axis=0)  # if the batches were merged
    cuts = np.flatnonzero(np.diff(block_starts[:-1] // (2 * batch), prepend=-1))
    for first, last in pairwise([*cuts.tolist(), len(block_starts) - 1]):
        keys, rows, *weight = (_collected(spool, starts[:, first : last + 1]) for spool in entries)
        group = building.Entries(keys, rows, weight[0] if weight else None)
        ends = indptr[(first << shift) + 1 : (last << shift) + 1]
        own_starts = block_starts[first : last + 1] - block_starts[first]
        own_indptr, own_indices, own_weights = building.merge(len(ends), shift, group, own_starts, threads)
        ends[:] = own_indptr[1:]
        ends += indices.size
        indices.append(own_indices)
        if own_weights is not None and len(own_weights):
            low, high = canonical.merged_weight_range(ids, own_indices, own_weights, threads)
            lightest = min(lightest, low)
            heaviest = max(heaviest, high)
            weights.append(own_weights)
    indptr = indptr.astype(offset_type(indices.size), copy=False)
    return canonical.Adjacency(ids, indptr, indices, weights if lightest < heaviest else None, heaviest or 1.0)


def _collected(spool: Spool, starts: Array) -> Array:
    """Some blocks, each with its entries from all batches. `starts` has their bounds in each batch."""
    pieces = [np.split(spool[bounds[0] : bounds[-1]], bounds[1:-1] - bounds[0]) for bounds in starts]
    return np.concatenate([np.empty(0, spool.dtype), *chain.from_iterable(zip(*pieces))])
