"""Random walks that end with a fixed chance at each step, which `suggest`, `suspects` and `rank` share."""

from collections.abc import Iterator

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import cached_property
from spinelearn.graph.core import Graph
from spinelearn.graph.products import neighbour_sums
from spinelearn.solvers.laplacian._sddm import ball_depths, neighbour_means
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.green import block_size
from spinelearn.solvers.laplacian.sddm import SDDM

FAINTEST = 1e-10  # of the largest weight: the least that an edge counts for, so that one solve spans all weights
USUAL_HOPS = 8  # that suffice in a network or a neighbour graph to meet a tenth of the vertices
MOST_CENTRES = 16
FINGERPRINT_HOPS = 4


class Diffusion:
    """Solves with L + `leak` D. Up to a factor, its inverse is personalised PageRank divided by degree."""

    def __init__(self, graph: Graph, leak: float, threads: int) -> None:
        matrix = SDDM.of(graph)
        if matrix.weights is not None:
            matrix = matrix._replace(weights=np.maximum(matrix.weights, FAINTEST))
        degrees = matrix.degrees()
        connected = degrees > 0
        self.degrees = np.where(connected, degrees, degrees[connected].mean() if connected.any() else 1.0)
        self._graph = graph
        self._matrix = matrix
        self._leak = leak
        self._threads = threads

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self._matrix._replace(excess=self._leak * self.degrees), self._threads)

    @cached_property
    def _transitions(self) -> Array:
        chances = np.repeat((1 / self.degrees).astype(np.float32), np.diff(self._graph.indptr))
        if self._matrix.weights is not None:
            chances *= self._matrix.weights
        return chances

    def step(self, values: Array) -> Array:
        """The mean of each column over each vertex's neighbours, in single precision."""
        return neighbour_sums(self._graph, self._transitions, values, self._threads)

    def smoothed(self, values: Floats, error: float) -> Floats:
        """The mean of each column where a walk from each vertex ends, within about `error` times the largest."""
        return self._engine.solve(self._leak * self.degrees[:, None] * values, Accuracy(error=error))

    def densities(self, rows: Rows, groups: Array, error: float) -> Iterator[tuple[Array, Floats]]:
        """Blocks of group numbers, and a column for each: how many walks from the group's `rows` end at each vertex.

        The unit is what one walk would give that had forgotten its start.
        """
        count = int(groups.max()) + 1
        width = block_size(self._engine)
        for start in range(0, count, width):
            block = np.arange(start, min(start + width, count))
            inside = (groups >= start) & (groups <= block[-1])
            sources = np.zeros((len(self.degrees), len(block)))
            sources[rows[inside], groups[inside] - start] = self._leak * self.degrees.sum()
            yield block, np.maximum(self._engine.solve(sources, Accuracy(error=error)), 0)


def leak_factor(graph: Graph, centres: Array, size: int) -> float:
    """By how much less a walk must leak than is usual, to meet `size` vertices from the first few `centres`.

    It is 1 but on meshes and paths. A walk takes about h² steps to go h hops.
    """
    starts = centres[:MOST_CENTRES, None].astype(np.int32)
    hops = np.median([ball_depths(graph.indptr, graph.indices, start, max(size, 1))[0] for start in starts])
    return float(USUAL_HOPS / max(hops, USUAL_HOPS)) ** 2


def canonical_order(graph: Graph, rows: Rows, classes: Array) -> Array:
    """An order of labels that their surroundings decide, and not the numbering, wherever those differ.

    Labels that are near each other tend to be near in it, so dealing them out in turn parts them.
    """
    field = np.log1p(np.diff(graph.indptr))[:, None]
    field[rows, 0] += np.sqrt(2 + classes)
    means = np.empty_like(field)
    for _ in range(FINGERPRINT_HOPS):
        neighbour_means(graph.indptr, graph.indices, graph.weights, field, means, 0, graph.n_vertices)
        field = (field + means) / 2
    return np.lexsort((field[rows, 0].round(9), classes))
