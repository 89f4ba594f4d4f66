"""Holding more rows of a system at given values, without a new factorisation."""

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn.segmentation import _pinning
from spinelearn.solvers.laplacian.engine import TINY, Accuracy, Engine


class PinningEngine(Engine):
    """An engine for one thread's use, on a matrix that is not singular. After `solve_pinned`, `solve` is wrong."""

    def factor_in_float32(self, samples: int) -> None:
        """An image's weights are at most 1e10 apart, which float32 can bear. A solve that stalls gets float64."""
        if self.n > TINY:
            self._strategy.factor_in_float32(samples)

    def solve_pinned(self, pinned: Array, b: Floats, x: Floats, error: float) -> bool:
        """Improve `x` in place, except on the rows in the mask `pinned`. Returns whether it converged.

        A row stays pinned for good. The preconditioner is made to give 0 there, so no step ever moves it.
        """
        k = b.shape[1]
        accuracy = Accuracy(error=error, energy=1)  # any limit on the energy spares the last residual in float64
        system = self._strategy.current(k, accuracy)._replace(coarse_scale=0.0)
        if system.ordered.order is not None:
            pinned = pinned.take(system.ordered.order)
        if system.factor is not None:
            _pinning.add_excess(system.factor, system.scale, np.where(pinned, np.inf, 0))
        system.scale[pinned] = 0  # all that Jacobi needs
        self.steps = solved = 0
        while solved < k:
            blocks = self._next_blocks(system, solved, k)
            if not self._improve(system, b, x, blocks, k, accuracy):
                return False
            solved = blocks[-1].stop
        return True
