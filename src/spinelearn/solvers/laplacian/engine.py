"""The one Laplacian engine: blocks of conjugate gradients, under the preconditioners that a `Strategy` offers."""

import math
from collections.abc import Callable

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.memory import require_memory
from spinelearn._utils.parallel import cached_property, parallel_map
from spinelearn.graph import _csr
from spinelearn.solvers.laplacian import _cg, _sddm
from spinelearn.solvers.laplacian._exact import Elimination
from spinelearn.solvers.laplacian.preconditioners import SMALLER_JOBS, Preconditioned
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.laplacian.singular import SingularComponents
from spinelearn.solvers.laplacian.strategy import SMALL, Accuracy, Strategy

TINY = 128  # rows, up to which exact elimination is quickest
WORKSPACE_BYTES = 28  # at least, for each row of each column of a block
LEAST_ERROR = 1e-14  # of an entry, beside the largest, that float64 can show
OUTLIER = 100  # times a column's mean size, above which an entry calls for entrywise refinement


class ConvergenceError(ArithmeticError):
    """An iteration could not reach the accuracy that was asked for.

    No solver returns an unconverged answer: it raises this instead. The message names the solver, and the likely
    cause.
    """


class Engine:
    """Solves systems with one SDDM matrix. Where a component has no excess, solutions have mean zero on it.

    `ordered` promises that rows are in breadth-first order already and that no component lacks excess.
    Threads may share an engine. It holds no lock, so a process may fork at any moment.
    """

    def __init__(self, matrix: SDDM, threads: int = 1, seed: int = 0, ordered: bool = False) -> None:
        self.n = matrix.n
        self.threads = threads
        self.steps = 0  # of the slowest column in the latest solve
        self.singular: SingularComponents | None = None
        search = None
        if not ordered and not _sddm.is_grounded(matrix.indptr, matrix.indices, matrix.excess):
            component, roots, search = _csr.breadth_first(matrix.indptr, matrix.indices, threads)
            is_singular = np.ones(len(roots), bool)
            is_singular[component[matrix.excess != 0]] = False
            if is_singular.any():
                self.singular = SingularComponents(component, is_singular)
        self._strategy = Strategy(matrix, self.singular, threads, seed, search, ordered)
        self.uneven = self._strategy.uneven
        if self.n <= TINY:
            self._tiny = self._strategy.ordered.matrix  # before any renumbering

    @property
    def factored(self) -> bool:
        """Whether an approximate Cholesky factor has taken over from Jacobi."""
        return self._strategy.factored

    def factor(self) -> None:
        """Skip Jacobi, as pays when many solves are to come."""
        if self.n > TINY:
            self._strategy.factor()

    def centred(self, x: Floats) -> Floats:
        """`x` less its mean on each component without excess. Works in place."""
        if self.singular is not None:
            self.singular.centre(x)
        return x

    def solve(self, b: Floats, accuracy: Accuracy, guess: Floats | None = None) -> Floats:
        """The solution for each column of `b`, in a new array."""
        if self.n <= TINY and not self._needs_refinement(b, accuracy):
            x = self.centred(np.array(b, np.float64, order="C"))
            self._exact.solve(x)
            return self.centred(x)
        needed = b.nbytes + self.n * WORKSPACE_BYTES * min(b.shape[1], _cg.WIDEST)
        require_memory(f"solving for {b.shape[1]:,} columns on {self.n:,} vertices", needed, SMALLER_JOBS)
        x = np.zeros(b.shape) if guess is None else np.array(guess, np.float64, order="C")
        if not x.size:
            return x
        self.steps = 0
        self._converge(b, x, accuracy, warm=guess is not None)
        if not (accuracy.entrywise and self.uneven):
            return self.centred(x)
        self._refine_entries(b, x, accuracy)
        if self.singular is not None:
            self.singular.centre(x, self._degrees)
        return x

    def preconditioner(self, dtype: type = np.float64) -> Callable[[Array], Array]:
        """A fixed linear map that is near the pseudoinverse. Only in float64 can other solvers trust its symmetry."""
        system = self._strategy.new_factor(float64=dtype is np.float64)
        threads = system.ordered.matrix.threads(self.threads)

        def apply(b: Array) -> Array:
            b = np.require(b, dtype, "A")
            if self.singular is not None:
                b = self.centred(self.centred(b.copy()))  # the second pass takes out what the first one's rounding left
            x = np.empty_like(b)
            for first in range(0, b.shape[1], _cg.WIDEST):
                block = slice(first, first + _cg.WIDEST)
                _cg.apply_factor(system, b[:, block], x[:, block], threads)
            return self.centred(x)

        return apply

    def _needs_refinement(self, b: Floats, accuracy: Accuracy) -> bool:
        """Where currents cancel, a faint edge magnifies what rounding leaves of them."""
        currents_cancel = self.singular is not None or b.min(initial=0) < 0
        return self.uneven and accuracy.error < math.inf and bool(currents_cancel)

    @cached_property
    def _exact(self) -> Elimination:
        return Elimination(*self._tiny)

    @cached_property
    def _degrees(self) -> Floats:
        ordered = self._strategy.ordered
        return ordered.in_original_order(ordered.matrix.degrees())

    def _converge(self, b: Floats, x: Floats, accuracy: Accuracy, warm: bool) -> None:
        """Iterate on `x` in place, with a stronger preconditioner each time that one proves too slow."""
        k = b.shape[1]
        solved = 0  # columns
        started = k if warm else 0  # columns before this one hold a guess
        system = self._strategy.current(k, accuracy)
        while solved < k:
            blocks = self._next_blocks(system, solved, k)
            if self._improve(system, b, x, blocks, started, accuracy):
                solved = blocks[-1].stop
                continue
            started = max(started, blocks[-1].stop)
            stronger = self._strategy.stronger_than(system)
            if stronger is None:
                raise ConvergenceError(
                    "the Laplacian solver did not converge, as can happen with weights more than 1e16 apart; "
                    "the methods 'auto', 'harmonic' and 'consistency' take any weights"
                )
            system = stronger

    def _refine_entries(self, b: Floats, x: Floats, accuracy: Accuracy) -> None:
        """Go on where a few huge entries, behind faint edges, have let all the others stay rough."""
        k = b.shape[1]
        shares = self._degrees / self._degrees.sum()
        resolved = np.abs(x).max(axis=0)  # the size beside which each column's errors are small
        while True:
            typical = OUTLIER * np.einsum("i,ij->j", shares, np.abs(x))  # it falls as the errors leave it
            if (resolved <= 2 * typical).all():
                return
            resolved = np.minimum(resolved, typical)
            system = self._strategy.current(k, accuracy)
            blocks = [slice(first, first + _cg.WIDEST) for first in range(0, k, _cg.WIDEST)]
            if not self._improve(system, b, x, blocks, k, accuracy, resolved):
                self._converge(b, x, accuracy, warm=True)  # float64 resolves no more, and the plain limit must hold
                return

    def _next_blocks(self, system: Preconditioned, first: int, k: int) -> list[slice]:
        """Blocks of columns to run side by side. Threads share one block where its sweeps can be split among them."""
        left = k - first
        factor_is_serial = system.factor is not None and system.factor.shares == 1 and self.n * left > SMALL
        workers = min(self.threads, left) if factor_is_serial or left > _cg.WIDEST else 1
        count = workers * math.ceil(left / (workers * _cg.WIDEST))  # of equal blocks, for all that is left
        return [slice(first + left * i // count, first + left * (i + 1) // count) for i in range(workers)]

    def _improve(
        self,
        system: Preconditioned,
        b: Floats,
        x: Floats,
        blocks: list[slice],
        started: int,
        accuracy: Accuracy,
        least_sizes: Floats | None = None,
    ) -> bool:
        """Run conjugate gradients on each of `blocks`. Returns whether all of them converged."""
        budget = self._strategy.budget(system, b.shape[1], accuracy)
        error = accuracy.error if system.factor else accuracy.error / 10  # Jacobi sees much less of the error
        accuracy = accuracy._replace(error=max(error, LEAST_ERROR))
        threads = system.ordered.matrix.threads(self.threads // len(blocks), b.shape[1])

        def improve(block: slice) -> tuple[int, bool]:
            warm = block.start < started
            sizes = None if least_sizes is None else least_sizes[block]
            return _cg.improve(system, b[:, block], x[:, block], warm, accuracy, budget, threads, sizes)

        steps, converged = zip(*parallel_map(improve, blocks, self.threads))
        self.steps = max(self.steps, *steps)
        return all(converged)
