"""Random walks that end with a fixed chance at each step, which `suggest`, `suspects` and `rank` share."""

from collections.abc import Callable, Iterator
from statistics import median

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.graph.products import neighbour_sums
from spinelearn.solvers.laplacian._sddm import ball_depths, neighbour_means
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM

FAINTEST = 1e-10  # of the largest weight: the least that an edge counts for, so that one solve spans all weights
MOST_CENTRES = 16
DECAY = 6.0  # the logarithm of the factor by which the terms of a series fall before it ends
MOST_TERMS = 16
LEAST_LEAK = 0.02  # that so few terms can show
SMALL = 300  # vertices, up to which a solve costs no more than a series
BLOCK = 2**25  # densities that are held at a time
FINGERPRINT_HOPS = 4


class Diffusion:
    """The mean of some values where a walk from each vertex ends, if the odds that a step ends it are `leak`.

    That is a solve with L + `leak` D, whose inverse is, up to a factor, personalised PageRank divided by degree.
    """

    def __init__(self, graph: Graph, threads: int) -> None:
        matrix = SDDM.of(graph)
        if matrix.weights is not None and matrix.weights.min(initial=1) < FAINTEST:
            matrix = matrix._replace(weights=np.maximum(matrix.weights, FAINTEST))
        degrees = matrix.degrees()
        connected = degrees > 0
        self.degrees = np.where(connected, degrees, degrees.sum() / connected.sum() if connected.any() else 1.0)
        self.neighbours = np.diff(graph.indptr)
        self._graph = graph
        self._matrix = matrix
        self._threads = threads
        self._transitions = np.repeat((1 / self.degrees).astype(np.float32), self.neighbours)
        if matrix.weights is not None:
            self._transitions *= matrix.weights

    def step(self, values: Array, out: Array | None = None) -> Array:
        """The mean of each column over each vertex's neighbours, in single precision."""
        return neighbour_sums(self._graph, self._transitions, values, self._threads, out)

    def chebyshev(self, previous: Array, current: Array, spare: Array, factor: float = 1.0) -> Iterator[Array]:
        """Further terms 2 `factor` P `current` - `previous`, where P is `step`. They take turns in the three arrays."""
        entries = self._transitions * np.float32(2 * factor)
        while True:
            neighbour_sums(self._graph, entries, current, self._threads, out=spare)
            spare -= previous
            previous, current, spare = current, spare, previous
            yield current

    def series(self, values: Array, leak: float, rows: Rows | slice = slice(None)) -> Array:
        """Roughly the means, with the longest walks cut short. `values` are float32, 0 outside `rows`, and overwritten.

        The means are a geometric series in the Chebyshev polynomials of P. It is tapered, or its end would ring, and
        then summed by Clenshaw's recurrence. On a mesh, k terms do the work of about k² / 4 steps of a walk.
        """
        rate = np.arccosh(1 + leak)
        last = min(int(DECAY / rate) + 1, MOST_TERMS)
        orders = np.arange(last + 1)
        of_first_kind = np.exp(-rate * orders) * np.cos(np.pi / 2 * orders / (last + 1))
        of_second_kind = of_first_kind - np.append(of_first_kind[2:], [0, 0])
        highest, *others = (of_second_kind / (of_second_kind @ (orders + 1)))[::-1].tolist()
        sources = values[rows].copy()
        values[rows] *= highest
        terms = self.chebyshev(np.zeros_like(values), values, np.empty_like(values))
        for coefficient in others:
            values = next(terms)
            values[rows] += coefficient * sources
        return values

    def solver(self, leak: float, error: float) -> Callable[[Array], Floats]:
        """A function that gives the means for walks of any length, within about `error` times the largest."""
        excess = leak * self.degrees
        engine = Engine(self._matrix._replace(excess=excess), self._threads)
        return lambda values: engine.solve(excess[:, None] * values, Accuracy(error=error))

    def densities(self, rows: Rows, groups: Array, leak: float, error: float) -> Iterator[tuple[Array, Array]]:
        """Blocks of group numbers, and a column for each: how many walks from the group's `rows` end at each vertex.

        The unit is what one walk would give that had forgotten its start.
        """
        n = len(self.degrees)
        count = int(groups.max()) + 1
        width = np.clip(BLOCK // n, 1, 64)
        solve = self.solver(leak, error) if leak < LEAST_LEAK or n <= SMALL else None
        for start in range(0, count, width):
            block = np.arange(start, min(start + width, count))
            inside = (groups >= start) & (groups <= block[-1])
            sources = np.zeros((n, len(block)), np.float32)
            sources[rows[inside], groups[inside] - start] = self.degrees.sum() / self.degrees[rows[inside]]
            densities = solve(sources).astype(np.float32) if solve else self.series(sources, leak, rows[inside])
            yield block, np.maximum(densities, 0, out=densities)


def hops_to_meet(graph: Graph, centres: Array, size: int) -> float:
    """The hops within which a typical one of the first few `centres` has `size` vertices, or its whole component."""
    starts = centres[:MOST_CENTRES, None].astype(np.int32)
    return median(int(ball_depths(graph.indptr, graph.indices, start, max(size, 1))[0]) for start in starts)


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
