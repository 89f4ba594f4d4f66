"""The public solver for Laplacian and SDDM systems."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from spinelearn._utils.arrays import Floats, real_array
from spinelearn._utils.checks import number, random_seed
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.matrices import EPSILON, as_sddm, rounding_of
from spinelearn.solvers.laplacian.sddm import SDDM

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator


class LaplacianSolver:
    """Solve linear systems with a graph Laplacian, or any other SDDM matrix.

    An SDDM matrix is symmetric and diagonally dominant, and no entry off its diagonal is positive. The set-up is shared
    by all solves, and threads may share the solver.

    Parameters
    ----------
    matrix : array_like, sparse matrix or Graph
        The matrix, of shape (n, n). A `Graph` stands for its Laplacian. That form stays accurate with weights so far
        apart that their sum on a diagonal would lose the small ones. A matrix that has been rounded to float32 is
        taken for the symmetric and dominant one that it came from, whatever its type is now.
    excess : float or array_like of shape (n,), default=None
        Numbers, none of them negative, that are added to the diagonal.
    seed : int, default=0
        Seeds the random preconditioner. It changes a solution only within the tolerance.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Raises
    ------
    ValueError
        If the matrix is not SDDM. The message names an entry or a row at fault.

    Notes
    -----
    The method is conjugate gradients, preconditioned by the diagonal or by an approximate Cholesky factor, whichever
    the convergence shows to be cheaper. Time and memory grow about linearly with the number of entries.

    References
    ----------
    Gao, Kyng and Spielman (2023). Robust and practical solution of Laplacian equations by approximate elimination.

    Examples
    --------
    >>> from spinelearn import LaplacianSolver
    >>> LaplacianSolver([[2, -1], [-1, 1]]).solve([0, 1]).round(6)
    array([1., 2.])
    """

    def __init__(self, matrix: Any, excess: Any = None, *, seed: int = 0, n_jobs: int | None = None) -> None:
        seed = random_seed(seed)
        threads = thread_count(n_jobs)
        if isinstance(matrix, Graph):
            sddm, self._unit, self._rounding = SDDM.of(matrix), matrix.unit, EPSILON
        else:
            sddm, self._unit, self._rounding = as_sddm(matrix, threads)
        if excess is not None:
            extra = real_array(excess, "excess")
            if extra.shape not in ((), (sddm.n,)) or (extra < 0).any():
                raise ValueError(f"excess must be a number or {sddm.n} numbers, none of them negative")
            sddm = sddm._replace(excess=sddm.excess + extra / self._unit)
        self._engine = Engine(sddm, threads, seed)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the matrix."""
        return self._engine.n, self._engine.n

    @property
    def iterations(self) -> int:
        """The steps of conjugate gradients in the latest solve: 0 for a tiny system that was solved directly."""
        return self._engine.steps

    def solve(self, b: Any, rtol: float = 1e-8, x0: Any = None) -> Floats:
        """Solve ``matrix @ x = b``.

        Parameters
        ----------
        b : array_like of shape (n,) or (n, k)
            One right-hand side, or one in each column. It must sum to zero on each component on which the matrix is
            singular, as a Laplacian is on all.
        rtol : float, default=1e-8
            Each column's residual is at most `rtol` times its norm, or as small as float64 allows. With uneven
            weights, where that alone says little, the estimated error of each entry is also at most 100 `rtol` times
            the largest entry.
        x0 : array_like, default=None
            A first guess, of the shape of `b`.

        Returns
        -------
        ndarray
            The solution, of the shape of `b`. It has mean zero on each singular component.

        Raises
        ------
        ValueError
            If there is no solution.
        ConvergenceError
            If the tolerance cannot be met, as can happen with weights more than 1e16 apart.
        """
        rtol = number("rtol", rtol, 0, 1)
        engine = self._engine
        sides = real_array(b, "b")
        if sides.ndim not in (1, 2) or len(sides) != engine.n:
            raise ValueError(f"b must have shape ({engine.n},) or ({engine.n}, k), not {sides.shape}")
        block = sides[:, None] if sides.ndim == 1 else sides
        guess = None if x0 is None else real_array(x0, "x0")
        if guess is not None:
            if guess.shape != sides.shape:
                raise ValueError(f"x0 must have the shape of b, {sides.shape}, not {guess.shape}")
            guess = np.where(block.any(axis=0), guess.reshape(block.shape) * self._unit, 0)
        if engine.singular is not None:
            row, share = engine.singular.imbalance(block)
            if share > max(rounding_of(b), self._rounding) ** (2 / 3):
                raise ValueError(f"there is no solution: b must sum to zero on the singular component of row {row}")
        x = engine.solve(block, self._accuracy(rtol), guess).reshape(sides.shape)
        return x if self._unit == 1 else x / self._unit

    def as_operator(self, rtol: float = 1e-10) -> "LinearOperator":
        """The matrix's inverse, or its pseudoinverse if it is singular, as a SciPy operator.

        Each product is a solve. Pass it to SciPy's ``eigsh``, itself or as ``OPinv`` with ``sigma=0``, for
        the least eigenvalues that are not 0.

        Parameters
        ----------
        rtol : float, default=1e-10
            The tolerance of each solve, as in `solve`.

        Returns
        -------
        scipy.sparse.linalg.LinearOperator
            It is symmetric, and first takes a vector's mean out of each singular component.

        Examples
        --------
        >>> from spinelearn import LaplacianSolver
        >>> (LaplacianSolver([[2, -1], [-1, 1]]).as_operator() @ [0, 1]).round(6)
        array([1., 2.])
        """
        accuracy = self._accuracy(number("rtol", rtol, 0, 1))
        engine = self._engine

        def apply(b: Floats) -> Floats:
            centred = engine.centred(engine.centred(b.copy()))  # twice, as a nearly constant b leaves mostly rounding
            return engine.solve(centred, accuracy)

        return self._operator(apply)

    def as_preconditioner(self) -> "LinearOperator":
        """An approximate inverse that is cheap to apply, as a SciPy operator.

        Pass it as ``M`` to SciPy's ``cg`` or ``lobpcg``.
        Each call makes a new approximate Cholesky factor, so keep the operator.

        Returns
        -------
        scipy.sparse.linalg.LinearOperator
            It is linear and symmetric, and positive definite but for the constants on each singular component.

        Examples
        --------
        >>> import numpy as np
        >>> from scipy.sparse.linalg import cg
        >>> from spinelearn import LaplacianSolver
        >>> A = np.array([[2.0, -1], [-1, 1]])
        >>> cg(A, [0, 1], M=LaplacianSolver(A).as_preconditioner())[0].round(6)
        array([1., 2.])
        """
        return self._operator(self._engine.preconditioner())

    def _accuracy(self, rtol: float) -> Accuracy:
        return Accuracy(residual=rtol, error=max(100 * rtol, 1e-13) if self._engine.uneven else math.inf)

    def _operator(self, apply: Callable[[Floats], Floats]) -> "LinearOperator":
        """`apply` takes a block of columns, and is an inverse in the engine's unit."""
        from scipy.sparse.linalg import LinearOperator

        def product(b: Any) -> Floats:
            sides = real_array(b, "the vector")
            return apply(sides[:, None] if sides.ndim == 1 else sides) / self._unit

        return LinearOperator(self.shape, product, rmatvec=product, matmat=product, rmatmat=product, dtype=np.float64)
