"""Choosing the preconditioner and the numbering of the rows, from the matrix's shape and the convergence seen.

Jacobi goes first where it may do. It gives way to an approximate Cholesky factor as soon as its rate predicts a higher
cost, and a factor that stalls gives way to a more exact one, in float64.
"""

import math
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Offsets, Rows
from spinelearn._utils.parallel import cached_property
from spinelearn._utils.ranges import extremes
from spinelearn.graph import _csr
from spinelearn.solvers.laplacian import _sddm, preconditioners
from spinelearn.solvers.laplacian.preconditioners import Ordered, Preconditioned
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.laplacian.singular import SingularComponents

UNEVEN = 1e4  # with weights further apart, a small residual no longer means a small error
FEW = 4000  # entries, below which factoring at once is quickest
SMALL = 30_000  # and the same for a graph that factors cheaply
BALL = 8000  # vertices that a search meets to tell a graph's shape
MESH_DEPTH = 11  # hops to meet them, from which on a graph counts as a mesh
IN_CACHE = 50_000  # rows, up to which their order matters only on a mesh
LEARNT = 2000  # rows, up to which the processor learns where each one ends
EXPANDER_DEPTH = 4  # such hops, up to which no numbering brings neighbours near each other


class Accuracy(NamedTuple):
    """A solve ends when it meets all of these.

    With `entrywise` and uneven weights, `error` is relative to each entry itself, or to 100 times the column's
    degree-weighted mean size if that is more, as far as float64 allows. On a singular component it is then the
    degree-weighted mean that is zero: the plain one would let a few huge entries swamp the others' digits.
    """

    residual: float = math.inf  # relative to the right-hand side, down to the floor that float64 allows
    error: float = math.inf  # of any entry as the preconditioner estimates it, relative to the largest entry
    energy: float = math.inf  # the error's estimated energy norm, relative to the first guess's
    entrywise: bool = False


class Budget(NamedTuple):
    """After `trial` steps, a solve gives up once its rate predicts `steps` more, or it has taken thrice as many."""

    steps: int
    trial: int


# The factors that are tried in turn, by their number of samples.
FACTORS = {1: Budget(100, 30), 2: Budget(150, 150), 8: Budget(1000, 3000)}
FIRST_COLUMNS = 2  # for which Jacobi is tried on a compact graph, though that factors cheaply
FIRST_BUDGET = Budget(220, 60)


class Strategy:
    """Offers ever stronger preconditioners for one matrix, and keeps the latest.

    `search` is a breadth-first order of the rows, if one is at hand, and `local` says that they are in one already.
    All that is shared is immutable and replaced whole, so threads that race can only repeat or put off some work.
    """

    def __init__(
        self,
        matrix: SDDM,
        singular: SingularComponents | None,
        threads: int,
        seed: int,
        search: Rows | None,
        local: bool,
    ) -> None:
        self._n = matrix.n
        self._entries = len(matrix.indices)
        self._threads = threads
        self._seed = seed
        self._search = search
        self._local = local or self._entries < SMALL  # whether neighbours are near each other in memory
        self._system: Preconditioned | None = None
        self._columns = 0  # that have been asked for
        self._lightest = self._heaviest = 1.0
        if matrix.weights is not None and self._entries:
            self._lightest, self._heaviest = extremes(matrix.weights, threads)
        self.uneven = bool(self._heaviest > UNEVEN * self._lightest)
        if singular is not None and self.uneven:
            matrix = singular.grounded(matrix)
        self.ordered = Ordered(matrix, None, None if singular is None else singular.groups)

    @property
    def factored(self) -> bool:
        return self._system is not None and self._system.samples > 0

    @property
    def is_mesh(self) -> bool:
        return self._depth >= MESH_DEPTH

    def factor(self) -> Preconditioned:
        """The latest factor, or the first if there is none."""
        system = self._system
        return system if system is not None and system.samples else self._cholesky(min(FACTORS))

    def new_factor(self, float64: bool) -> Preconditioned:
        """A new factor for the caller to keep."""
        ordered = self.ordered = self._localised(self.ordered)
        return preconditioners.cholesky(ordered, min(FACTORS), float64, self._seed, self._threads)

    def factor_in_float32(self, samples: int) -> None:
        """Begin with this one of the `FACTORS`, in float32 however uneven the weights are. It counts as the first."""
        self._keep(self._cholesky(samples, float32=True)._replace(samples=min(FACTORS)))

    def current(self, k: int, accuracy: Accuracy) -> Preconditioned:
        """The preconditioner with which to begin a solve of `k` columns."""
        self._columns += k
        if self.factored or self._jacobi_is_hopeless(accuracy):
            return self.factor()
        return self._system or self._jacobi(k)

    def stronger_than(self, failed: Preconditioned) -> Preconditioned | None:
        """The next preconditioner to try, or None if none is left."""
        samples = next((samples for samples in FACTORS if samples > failed.samples), None)
        return None if samples is None else self._cholesky(samples)

    def budget(self, system: Preconditioned, k: int, accuracy: Accuracy) -> Budget:
        """Jacobi gets the steps that cost about as much as a factor and its solve."""
        if system.samples:
            return FACTORS[system.samples]
        if self._gives_jacobi_a_try:
            return FIRST_BUDGET
        set_up = 40 if self._factors_cheaply else 230  # in steps on one column
        steps = int(70 + set_up / (1 + (k - 1) / 8))
        if 1e-4 < accuracy.energy < math.inf:  # a factor would need few steps for so rough a solve
            steps //= 3
        if self._factors_cheaply or self.uneven or (k > 3 and self._depth > 6):
            return Budget(steps, 10)
        return Budget(steps, steps // 2)  # on an expander, a slow start says little about the finish

    def _jacobi(self, k: int) -> Preconditioned:
        ordered = self.ordered
        if self._depth >= (EXPANDER_DEPTH + 1 if k * self._n > 1_000_000 else MESH_DEPTH):
            ordered = self._localised(ordered)
        if _is_ragged(ordered.matrix):
            rows, rank = ordered.matrix.grouped_by_degree(self._threads)
            ordered = ordered.renumbered(rows, self._threads, rank)
        coarse = self._allows_coarse_correction
        return self._keep(preconditioners.jacobi(ordered, self._needs_float64, coarse, self._threads))

    def _cholesky(self, samples: int, float32: bool = False) -> Preconditioned:
        attempt = list(FACTORS).index(samples)
        may_be_forest = self._entries < 2 * self._n  # whose factor is exact, but for the rounding along its paths
        float64 = not float32 and (self._needs_float64 or may_be_forest or attempt > 0)
        ordered = self.ordered = self._localised(self.ordered)
        seed = self._seed + 1000 * attempt
        return self._keep(preconditioners.cholesky(ordered, samples, float64, seed, self._threads, self.is_mesh))

    def _keep(self, system: Preconditioned) -> Preconditioned:
        self._system = system
        self.ordered = system.ordered
        self._search = None
        return system

    def _localised(self, ordered: Ordered) -> Ordered:
        """In breadth-first order, unless that cannot help, or a sample shows that neighbours are near already."""
        if self._local or not (self.is_mesh or (self._n > IN_CACHE and self._depth > EXPANDER_DEPTH)):
            return ordered
        self._local = True
        matrix = ordered.matrix
        sample = (np.arange(200) * self._entries // 200).astype(matrix.indptr.dtype)
        spans = np.abs(np.searchsorted(matrix.indptr, sample) - matrix.indices[sample])
        if np.count_nonzero(spans > self._n / 30) <= 10:
            return ordered
        search = self._search
        if search is None or ordered.order is not None:
            search = _csr.breadth_first(matrix.indptr, matrix.indices, self._threads)[2]
        return ordered.renumbered(search, self._threads)

    def _jacobi_is_hopeless(self, accuracy: Accuracy) -> bool:
        is_small = self._entries < SMALL
        if self._entries < FEW or (is_small and self._needs_float64):
            return True
        if self.uneven and accuracy.energy == math.inf:  # it would not see an error behind a faint edge
            return True
        return self._factors_cheaply and not self._gives_jacobi_a_try and (is_small or self._seldom_grounded)

    @property
    def _gives_jacobi_a_try(self) -> bool:
        """A cheap factor still costs about 200 steps on one column. Networks and small 3-d lattices take fewer."""
        if self._columns > FIRST_COLUMNS or not self._factors_cheaply or self._needs_float64:
            return False
        if not self.is_mesh:
            return self._entries > 4 * self._n
        is_flat = 5 * self._depth**2 > min(BALL, self._n // 2)
        return not is_flat and self._n <= IN_CACHE and self._lightest == self._heaviest

    @cached_property
    def _depth(self) -> int:
        """The hops in which a search from the row of the middle entry meets `BALL` rows, or half of all."""
        matrix = self.ordered.matrix
        middle = np.array([self._entries // 2], np.int32)
        centre = np.searchsorted(matrix.indptr[1:-1], middle, side="right").astype(np.int32)
        return int(_sddm.ball_depths(matrix.indptr, matrix.indices, centre, min(BALL, self._n // 2 + 1))[0])

    @cached_property
    def _needs_float64(self) -> bool:
        """Whether float32 lacks the range or the digits for the preconditioner."""
        excess = self.ordered.matrix.excess
        in_range = self._lightest > 1e-8 and max(self._heaviest, excess.max(initial=0)) < 1e8
        nearly_singular = 0 < excess.sum() < 1e-8 * self._heaviest * max(self._entries, 1)
        return bool(self.uneven or not in_range or nearly_singular)

    @property
    def _factors_cheaply(self) -> bool:
        return self._entries < 6 * self._n or self.is_mesh

    @property
    def _seldom_grounded(self) -> bool:
        return bool(np.count_nonzero(self.ordered.matrix.excess) < 0.03 * self._n)

    @property
    def _allows_coarse_correction(self) -> bool:
        """Whether a wrong shift of any part of the graph would show in the residual."""
        excess = self.ordered.matrix.excess
        faintly_grounded = (excess > 0) & (excess < self._heaviest / UNEVEN)
        return self.ordered.groups is None and not self.uneven and not faintly_grounded.any()


def factors_cheaply(indptr: Offsets, indices: Rows) -> bool:
    """Whether the graph with this pattern is a mesh or very sparse, so that its solves mostly take a factor."""
    pattern = SDDM(indptr, indices, None, np.broadcast_to(0.0, len(indptr) - 1))
    return Strategy(pattern, None, 1, 0, None, True)._factors_cheaply


def _is_ragged(matrix: SDDM) -> bool:
    """Whether the processor would spend much of a product on wrong guesses at where rows end."""
    if matrix.n <= LEARNT:
        return False
    middle = matrix.n // 2
    starts = matrix.indptr[middle : middle + 1000]
    lengths = starts[1:] - starts[:-1]
    changes = np.count_nonzero(lengths[1:] != lengths[:-1])
    return bool(changes > max(len(lengths) / 4, int(starts[-1] - starts[0]) / 40))
