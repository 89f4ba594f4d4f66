"""The one Laplacian engine: conjugate gradients, with a preconditioner that is chosen from the convergence seen."""

import math
import threading
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph import _csr
from spinelearn.solvers.laplacian import _cg, _sddm, preconditioners
from spinelearn.solvers.laplacian._exact import Elimination
from spinelearn.solvers.laplacian.preconditioners import Prepared
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.laplacian.singular import Floating

UNEVEN = 1e4  # with weights further apart, a small residual no longer means a small error
TINY = 128  # vertices, up to which exact elimination is quickest
SMALL = 30_000  # entries, below which factoring at once is quickest
MESH_DEPTH = 11  # hops to meet 8,000 vertices, from which on a graph counts as a mesh
EXPANDER_DEPTH = 4  # such hops, up to which no numbering brings neighbours near each other
JACOBI = -1  # the attempt before any factor
SAMPLES = (1, 2, 8)  # of each edge, in successive attempts at a factor
BUDGETS = ((100, 30), (150, 150), (1000, 3000))  # of each attempt, as `improve` takes them


class ConvergenceError(ArithmeticError):
    """An iteration could not reach the accuracy that was asked for."""


class Accuracy(NamedTuple):
    """A solve ends when it meets all of these."""

    residual: float = math.inf  # relative to the right-hand side, down to the floor that float64 allows
    error: float = math.inf  # of any entry as the preconditioner estimates it, relative to the largest entry
    energy: float = math.inf  # the error's estimated energy norm, relative to the first guess's


class Engine:
    """Solves systems with one network. Where a component has no excess, solutions have mean zero on it.

    `ordered` promises that rows are in breadth-first order already and that no component lacks excess.
    """

    def __init__(self, network: SDDM, threads: int = 1, seed: int = 0, ordered: bool = False) -> None:
        self.n, self.threads, self.seed = network.n, threads, seed
        self.steps = 0  # of the slowest column in the latest solve
        self.floating: Floating | None = None
        self._lock = threading.RLock()
        self._network, self._entries = network, len(network.indices)
        self._order: Rows | None = None  # the original row of each row of `_network`, if they differ
        self._search: Rows | None = None
        self._local = ordered or self._entries < SMALL  # whether neighbours are near each other in memory
        self._attempt = JACOBI
        self._prepared: Prepared | None = None
        weights = np.ones(1) if network.weights is None or not self._entries else network.weights
        low, high, excess = weights.min(), weights.max(), network.excess
        self.uneven = bool(high > UNEVEN * low)
        self._span = low, high
        if not ordered and not _sddm.is_grounded(network.indptr, network.indices, excess):
            component, roots, self._search = _csr.breadth_first(network.indptr, network.indices)
            floats = np.bincount(component, excess, len(roots)) == 0
            self.floating = Floating(component, floats) if floats.any() else None
            if self.floating and self.uneven:
                self._network = self.floating.earthed(network)

    @property
    def factored(self) -> bool:
        return self._attempt > JACOBI

    def factor(self) -> None:
        """Skip Jacobi, as pays when many solves are to come."""
        if self.n > TINY:
            self._advance(JACOBI)

    def centred(self, x: Floats) -> Floats:
        """`x` less its mean on each component without excess. Works in place."""
        if self.floating is not None:
            self.floating.centre(x)
        return x

    def solve(self, b: Floats, accuracy: Accuracy, guess: Floats | None = None) -> Floats:
        """The solution for each column of `b`, in a new array."""
        if self.n <= TINY and self._needs_no_refinement(b, accuracy):
            x = self.centred(np.array(b, np.float64, order="C"))
            self._exact.solve(x)
            return self.centred(x)
        x = np.zeros(b.shape) if guess is None else np.array(guess, np.float64, order="C")
        if not x.size:
            return x
        self.steps, k = 0, b.shape[1]
        if not self.factored and self._jacobi_is_hopeless(accuracy):
            self._advance(JACOBI)
        solved, tried = 0, 0 if guess is None else k  # columns before `tried` hold a guess
        while solved < k:
            attempt, prepared = self._current(k)
            wave = self._next_wave(prepared, solved, k)
            improve = partial(
                _cg.improve,
                prepared,
                self.floating.group if self.floating and not self.uneven else None,
                # Jacobi sees much less of the error than a factor does.
                accuracy=accuracy._replace(error=max(accuracy.error / (1 if prepared.stages else 10), 1e-14)),
                budget=BUDGETS[attempt] if prepared.stages else self._jacobi_budget(k, accuracy),
                threads=prepared.network.threads(self.threads // len(wave)),
            )
            jobs = [partial(improve, b[:, block], x[:, block], block.start < tried) for block in wave]
            steps, done = zip(*parallel_map(lambda job: job(), jobs, len(jobs)))
            self.steps = max(self.steps, *steps)
            if all(done):
                solved = wave[-1].stop
            else:
                tried = max(tried, wave[-1].stop)
                self._advance(attempt)
        return self.centred(x)

    def _needs_no_refinement(self, b: Floats, accuracy: Accuracy) -> bool:
        """Where currents cancel, a faint edge magnifies what rounding leaves of them."""
        return not self.uneven or accuracy.error == math.inf or (self.floating is None and b.min(initial=0) >= 0)

    @cached_property
    def _exact(self) -> Elimination:
        return Elimination(*self._network)

    @cached_property
    def _depth(self) -> int:
        indptr, indices = self._network[:2]
        centre = np.searchsorted(indptr[1:-1], np.array([self._entries // 2], np.int32), side="right").astype(np.int32)
        return int(_sddm.ball_depths(indptr, indices, centre, min(8000, self.n // 2 + 1))[0])

    @cached_property
    def _wide(self) -> bool:
        """Whether the preconditioner needs float64."""
        (low, high), excess = self._span, self._network.excess
        in_range = low > 1e-8 and max(high, excess.max(initial=0)) < 1e8
        return bool(self.uneven or not in_range or 0 < excess.sum() < 1e-8 * high * max(self._entries, 1))

    @property
    def _factors_cheaply(self) -> bool:
        return self._entries < 6 * self.n or self._depth >= MESH_DEPTH

    @property
    def _seldom_grounded(self) -> bool:
        return bool(np.count_nonzero(self._network.excess) < 0.03 * self.n)

    @property
    def _liftable(self) -> bool:
        """Whether a wrong shift of any part would show in the residual."""
        excess, faint = self._network.excess, self._span[1] / UNEVEN
        return self.floating is None and not self.uneven and not ((excess > 0) & (excess < faint)).any()

    def _jacobi_is_hopeless(self, accuracy: Accuracy) -> bool:
        if self._entries < SMALL or (self.uneven and accuracy.energy == math.inf):
            return True
        return self._factors_cheaply and self._seldom_grounded

    def _jacobi_budget(self, k: int, accuracy: Accuracy) -> tuple[int, int]:
        """The steps of Jacobi that cost about as much as a factor and its solve, and how many to take on trust.

        On an expander, Jacobi's slow start says little about its finish.
        """
        budget = int(70 + (40 if self._factors_cheaply else 230) / (1 + (k - 1) / 8))
        budget //= 3 if accuracy.energy > 1e-4 and accuracy.energy < math.inf else 1  # a rough solve needs few steps
        return budget, 10 if self._factors_cheaply or self.uneven or (k > 3 and self._depth > 6) else budget // 2

    def _next_wave(self, prepared: Prepared, first: int, k: int) -> list[slice]:
        """Blocks of columns to run side by side. Threads share one block where its sweeps can be split among them."""
        left = k - first
        serial = len(prepared.stages) == 1 and self.n * left > SMALL
        lanes = min(self.threads, left) if serial or left > _cg.WIDEST else 1
        count = lanes * math.ceil(left / (lanes * _cg.WIDEST))
        return [slice(first + left * i // count, first + left * (i + 1) // count) for i in range(lanes)]

    def _current(self, k: int) -> tuple[int, Prepared]:
        with self._lock:
            if self._prepared is None:
                if self._depth >= (EXPANDER_DEPTH + 1 if k * self.n > 1_000_000 else MESH_DEPTH):
                    self._localise()
                if self._seldom_grounded and not self._factors_cheaply:  # many steps are to come
                    self._renumber(self._network.grouped_by_degree())
                self._prepared = preconditioners.jacobi(self._network, self._order, self._wide, self._liftable)
            return self._attempt, self._prepared

    def _localise(self) -> None:
        """Renumber breadth-first, unless a sample of the edges shows that neighbours are near each other already."""
        if not self._local:
            indptr, indices = self._network[:2]
            sample = np.linspace(0, self._entries - 1, 200).astype(np.int32)
            if np.quantile(np.abs(np.searchsorted(indptr, sample) - indices[sample]), 0.95) > self.n / 30:
                self._renumber(_csr.breadth_first(indptr, indices)[2] if self._search is None else self._search)
        self._local = True

    def _renumber(self, order: Rows) -> None:
        network = self._network.restricted(order, self.threads)
        self._network, self._order, self._search = network, order if self._order is None else self._order[order], None

    def _advance(self, failed: int) -> None:
        """Replace the preconditioner of attempt `failed` by a stronger one."""
        with self._lock:
            if self._attempt > failed:
                return
            if failed + 1 == len(SAMPLES):
                raise ConvergenceError(
                    "the Laplacian solver did not converge, as can happen with weights more than 1e18 apart; "
                    "the methods 'auto', 'harmonic' and 'consistency' take any weights"
                )
            self._localise()
            wide, seed = self._wide or failed > JACOBI, self.seed + 1000 * (failed + 1)
            prepared = preconditioners.cholesky(
                self._network, self._order, SAMPLES[failed + 1], wide, seed, self.threads
            )
            self._attempt, self._prepared, (self._network, self._order) = failed + 1, prepared, prepared[:2]
