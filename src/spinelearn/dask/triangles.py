"""Count the triangles on each edge of a graph in parts.

A part sees the triangles that have two or three corners in it. For an edge between two parts, their counts add up.
What is left has its corners in three parts, and is found by taking in one neighbour's cut edges at a time.
"""

import numpy as np

from spinelearn._utils.arrays import Array, Rows
from spinelearn.dask.parts import Part, PartedGraph
from spinelearn.dask.tasks import Future
from spinelearn.graph.core import graph_of_rows
from spinelearn.learners.auto._triangles import count_triangles


def triangle_counts(graph: PartedGraph) -> list[Future]:
    """For each part, a count for each entry."""
    tasks = graph.tasks
    seen = tasks.map(_seen, graph.parts)
    counts = tasks.map(_with_others, graph.parts, seen, graph.borders(seen, _cut_counts))
    if len(counts) > 2:
        for p, messages in enumerate(graph.borders(graph.parts, _onward_edges)):
            for message in messages:
                counts[p] = tasks.submit(p, _with_third_corners, graph.parts[p], counts[p], message)
    return counts


def _count(part: Part, tails: Array, heads: Array) -> Rows:
    """For each entry of the graph of these edges between a part's columns."""
    graph = graph_of_rows(part.n + len(part.halo), tails, heads)
    counts = np.empty(len(graph.indices), np.int32)
    count_triangles(graph.indptr, graph.indices, counts, 0, graph.n_vertices)
    return counts


def _tails(part: Part) -> Rows:
    return np.repeat(np.arange(part.n, dtype=np.int32), part.neighbours)


def _seen(part: Part) -> Rows:
    tails = _tails(part)
    once = tails < part.indices
    return _count(part, tails[once], part.indices[once])[: len(tails)].copy()


def _cut_counts(part: Part, counts: Rows, receiver: int) -> Rows:
    columns = part.columns_of(receiver)
    return counts[(part.indices >= columns.start) & (part.indices < columns.stop)]


def _with_others(part: Part, seen: Rows, messages: list[Rows]) -> Rows:
    """The messages list the cut edges in the order of their ends in the halo."""
    cut = np.flatnonzero(part.indices >= part.n)
    counts = seen.copy()
    counts[cut[np.argsort(part.indices[cut], kind="stable")]] += np.concatenate([seen[:0], *messages])
    return counts


def _onward_edges(part: Part, _: Part, receiver: int) -> tuple[Array, Array]:
    """The positions of the edges that lead from the border with `receiver` to a later part, other than that."""
    on_border = np.zeros(part.n, bool)
    on_border[part.borders[receiver]] = True
    is_later = np.pad(part.halo > part.start, (part.n, 0))
    is_later[part.columns_of(receiver)] = False
    tails = _tails(part)
    onward = on_border.take(tails) & is_later.take(part.indices)
    return part.start + tails[onward], part.halo[part.indices[onward] - part.n]


def _with_third_corners(part: Part, counts: Rows, edges: tuple[Array, Array]) -> Rows:
    starts, ends = (np.searchsorted(part.halo, positions) for positions in edges)
    in_halo = part.halo.take(ends, mode="clip") == edges[1]
    if not in_halo.any():
        return counts
    cut = np.flatnonzero(part.indices >= part.n)
    tails = np.concatenate([_tails(part)[cut], part.n + starts[in_halo]])
    heads = np.concatenate([part.indices[cut], part.n + ends[in_halo]])
    counts = counts.copy()
    counts[cut] += _count(part, tails, heads)[: len(cut)]
    return counts
