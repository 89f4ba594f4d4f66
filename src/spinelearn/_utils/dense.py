"""Dense linear algebra that Ctrl-C can stop. No signal is heard during a call into BLAS or LAPACK."""

import math
import pickle
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats, real_array

Kernel = Callable[[Any, Any], Floats]

WORK = 5 * 10**9  # multiply-adds that one call may take
EIGEN_ROWS, LU_ROWS = 1200, 2500  # up to which a factorisation is about as quick
CHILD = """
import pickle, sys
sys.path[:] = sys.argv[1:]
function, matrix = pickle.load(sys.stdin.buffer)
try:
    answer = function(matrix)
except Exception as error:
    answer = error
pickle.dump(answer, sys.stdout.buffer, protocol=5)
"""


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
        matrix[rows, rows] = np.maximum(matrix[rows, rows], matrix[rows, rows].T)
    return matrix


def _checked(kernel: Kernel, X: Any, Y: Any) -> Floats:
    block, shape = real_array(kernel(X, Y), "the kernel"), (np.shape(X)[0], np.shape(Y)[0])
    if block.shape != shape:
        raise ValueError(f"the kernel must give a matrix of shape {shape}, not {block.shape}")
    return block


def factorised(function: Callable[[Floats], Any], matrix: Floats, quick_rows: int = EIGEN_ROWS) -> Any:
    """`function(matrix)`, in a child process for more than `quick_rows`."""
    return function(matrix) if len(matrix) <= quick_rows else in_child(function, matrix)


def in_child(function: Callable[[Any], Any], matrix: Any) -> Any:
    """`function(matrix)` in a process of its own, which an interrupt kills."""
    import subprocess
    from concurrent.futures import ThreadPoolExecutor

    command, pipe = [sys.executable, "-P", "-c", CHILD, *sys.path], subprocess.PIPE

    def exchange() -> Any:  # in a thread, as no signal is heard while a large array passes through a pipe either
        with child.stdin:
            pickle.dump((function, matrix), child.stdin, protocol=5)
        return pickle.load(child.stdout)

    child: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
    with child, ThreadPoolExecutor(1) as pool:
        try:
            answer = pool.submit(exchange).result()
        except (OSError, EOFError, pickle.UnpicklingError):
            raise MemoryError("the process that factorises a large matrix died, likely short of memory") from None
        finally:
            child.kill()
            child.wait()
    if isinstance(answer, Exception):
        raise answer
    return answer
