"""From an edge list to canonical CSR arrays, on several threads.

Each edge gives an entry to both its ends. Entries are first dealt into blocks of consecutive rows, and then each block,
which fits in the cache, is sorted by itself. A graph that is built on disk keeps its blocks there in between.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Offsets, Rows, offset_type
from spinelearn._utils.memory import require_memory
from spinelearn._utils.parallel import parallel_map
from spinelearn._utils.ranges import ranges, touch
from spinelearn.graph import _csr

BLOCK_ENTRIES = 2**15  # on average, unless that makes too many blocks
MOST_BLOCKS = 2**11
TASKS_PER_THREAD = 8  # blocks differ in cost
ON_DISK = "build it on disk, with build_graph_file (spinelearn build)"


class Entries(NamedTuple):
    """Entries in the order of their blocks."""

    keys: Array  # uint32: twice the column, plus 1 if the edge was listed from there
    rows: Array  # uint16: within the block
    weights: Floats | None


def block_shift(n: int, m: int) -> int:
    """For `n` vertices and `m` edges, a block has 2^shift rows."""
    n_blocks = min(2 * m // BLOCK_ENTRIES + 1, MOST_BLOCKS)
    return min((n // n_blocks).bit_length(), 16)


def deal(n: int, shift: int, source: Rows, target: Rows, weight: Floats | None, threads: int) -> tuple[Entries, Array]:
    """The entries of some edges, without loops and zeros; and where each block starts, then where the last ends."""
    parts = ranges(len(source), threads)
    edges = [(source[part], target[part], None if weight is None else weight[part]) for part in parts]
    cursors = np.array(parallel_map(lambda part: _csr.count_entries(*part, shift, (n >> shift) + 1), edges, threads))
    starts = _csr.lay_out_blocks(cursors)
    total = int(starts[-1])
    require_memory(f"building a graph of {len(source):,} edges", total * (6 if weight is None else 14), ON_DISK)
    entries = Entries(
        np.empty(total, np.uint32), np.empty(total, np.uint16), None if weight is None else np.empty(total)
    )
    if len(parts) > 1:
        touch([array for array in entries if array is not None], threads)
    parallel_map(lambda i: _csr.deal_entries(*edges[i], shift, cursors[i].copy(), *entries), range(len(parts)), threads)
    return entries, starts


def merge(n: int, shift: int, entries: Entries, starts: Array, threads: int) -> tuple[Offsets, Rows, Floats | None]:
    """Canonical (indptr, indices, weights) of the `n` rows that have these blocks. The entries are used up."""
    total = len(entries.keys)
    indptr = np.zeros(n + 1, offset_type(total))
    shares = ranges(total, TASKS_PER_THREAD * threads if threads > 1 else 1)
    cuts = [0, *[starts.searchsorted(share.start) for share in shares[1:]], len(starts) - 1]
    tasks = list(pairwise(cuts))
    kept = parallel_map(lambda task: _csr.merge_blocks(*entries, starts, *task, shift, indptr), tasks, threads)
    columns = entries.keys.view(np.int32)
    if sum(kept) == total:
        return indptr, columns, entries.weights

    # Repeats have left a gap after each task's entries.
    places = np.cumsum([0, *kept])
    indices = np.empty(places[-1], np.int32)
    weights = None if entries.weights is None else np.empty(places[-1])

    def close_gap(i: int) -> None:
        first, last = tasks[i]
        old = slice(starts[first], starts[first] + kept[i])
        new = slice(places[i], places[i + 1])
        indptr[(first << shift) + 1 : (last << shift) + 1] -= int(old.start - new.start)
        indices[new] = columns[old]
        if weights is not None and entries.weights is not None:
            weights[new] = entries.weights[old]

    parallel_map(close_gap, range(len(tasks)), threads)
    return indptr.astype(offset_type(len(indices)), copy=False), indices, weights


def from_edges(
    n: int, source: Rows, target: Rows, weight: Floats | None, threads: int
) -> tuple[Offsets, Rows, Floats | None]:
    """Canonical (indptr, indices, weights) of an edge list whose ends lie in range(n)."""
    shift = block_shift(n, len(source) * max(threads // 2, 1))  # many threads would wait for a large block of hubs
    return merge(n, shift, *deal(n, shift, source, target, weight, threads), threads)
