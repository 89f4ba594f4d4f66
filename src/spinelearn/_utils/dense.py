"""Dense products and kernel matrices, in blocks: no signal is heard during a call into BLAS or LAPACK.

A factorisation is one such call, so Ctrl-C waits for it. The functions that make one say so.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats, real_array

Kernel = Callable[[Any, Any], Floats]

WORK = 5 * 10**9  # multiply-adds that one call may take


def blocks(count: int, work_each: int) -> Iterator[slice]:
    """Stretches of range(`count`) that are short enough for one call."""
    step = max(1, WORK // max(work_each, 1))
    return (slice(start, start + step) for start in range(0, count, step))


def kernel_blocks(X: Any, Y: Any) -> Iterator[slice]:
    """Stretches of `X` whose kernel to `Y` is quick enough for Ctrl-C."""
    return blocks(np.shape(X)[0], np.shape(Y)[0] * (1000 + math.prod(np.shape(Y)[1:])))


def kernel_matrix(kernel: Kernel, X: Any, Y: Any) -> Floats:
    """`kernel(X, Y)`, checked."""
    matrix = np.empty((np.shape(X)[0], np.shape(Y)[0]))
    for rows in kernel_blocks(X, Y):
        matrix[rows] = _checked(kernel, X[rows], Y)
    return matrix


def gram_matrix(kernel: Kernel, X: Any) -> Floats:
    """`kernel(X, X)` from one triangle, so exactly symmetric."""
    matrix = np.empty((np.shape(X)[0],) * 2)
    for rows in kernel_blocks(X, X):
        matrix[rows, rows.start :] = _checked(kernel, X[rows], X[rows.start :])
        matrix[rows, : rows.start] = matrix[: rows.start, rows].T
        square = matrix[rows, rows]
        matrix[rows, rows] = np.maximum(square, square.T)
    return matrix


def _checked(kernel: Kernel, X: Any, Y: Any) -> Floats:
    block = real_array(kernel(X, Y), "the kernel")
    shape = (np.shape(X)[0], np.shape(Y)[0])
    if block.shape != shape:
        raise ValueError(f"the kernel must give a matrix of shape {shape}, not {block.shape}")
    return block
