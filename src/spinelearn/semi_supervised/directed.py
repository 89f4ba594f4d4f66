"""Label spreading on a directed graph, as scikit-learn defines it.

Point i listens to point j with the weight W[i, j], and j's degree is the total weight of its listeners. The scores
solve F = Y + alpha S F, where S = D^-½ W D^-½ without its diagonal.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import bicgstab

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import parallel_map
from spinelearn.solvers.laplacian import spreading

FAST_DECAY = 0.5  # an alpha up to which no linear solve is needed
MOST_TERMS = 100  # of the series, beyond which pushing is the faster
MOST_HOPS = 12  # after which a term that reaches a hundredth of the rows anew shows that the series will be long
ROWS_PER_JOB = 2**15
TOLERANCE = 1e-11  # of a row, beside its own size
ROUNDS = 20  # of linear solves, each of which reaches scores that are TRUSTED times smaller than the last


def spread_directed(matrix: Any, sources: Floats, alpha: float, threads: int) -> Floats:
    """Rows that sum to 1, or to 0 where no source reaches.

    Points that hear no label, where scikit-learn has no answer, listen along both directions.
    """
    field = _spread(matrix.T, sources, alpha, np.zeros(len(sources), bool), threads)
    reached = np.asarray(field.any(axis=1))
    return field if reached.all() else _spread(matrix + matrix.T, field, alpha, reached, threads)


def _spread(listeners: Any, sources: Floats, alpha: float, held: Array, threads: int) -> Floats:
    """Row j of `listeners` has the points that listen to j. Rows in `held` keep their value in `sources`."""
    listeners = sp.csr_array(listeners - sp.diags_array(listeners.diagonal(), dtype=np.float64))
    listeners.eliminate_zeros()
    degrees = listeners.sum(axis=1)
    degrees[degrees == 0] = 1
    coupling = sp.csr_array(listeners.T, copy=True)
    coupling.data *= alpha * np.repeat(degrees**-0.5, np.diff(coupling.indptr)) * degrees[coupling.indices] ** -0.5
    if alpha > FAST_DECAY:
        sources, held = _solve_large_rows(coupling, sources, held)
    elif (field := _sum_series(coupling, sources, held, threads)) is not None:
        return spreading.normalised(field)
    indices = listeners.indices.astype(np.int32)
    logs = np.log(listeners.data)
    # Over-relaxation is sure to converge only on a symmetric matrix.
    return spreading.push(listeners.indptr, indices, logs, np.log(degrees), sources, alpha, held, relaxation=1.0)


def _sum_series(coupling: sp.csr_array, sources: Floats, held: Array, threads: int) -> Floats | None:
    """Y + C Y + C² Y + ..., which suits points that are all near a label. None if it is slow, or might underflow."""
    free = np.flatnonzero(~held)
    parts: list[Any] = np.array_split(free, max(1, len(free) // ROWS_PER_JOB))
    blocks = [coupling[rows] for rows in parts]
    if not held.any():
        parts = [slice(rows[0], rows[-1] + 1) for rows in parts]
    term = sources.copy()
    following = np.zeros_like(sources)
    total = sources.copy()
    sizes = np.einsum("ij->i", total)

    def add_term(part: int) -> tuple[int, bool]:
        """Returns the rows that it is the first to reach, and whether it matters to any."""
        rows = parts[part]
        added = following[rows] = blocks[part] @ term
        added_sizes = np.einsum("ij->i", added)
        fresh = np.count_nonzero((sizes[rows] == 0) & (added_sizes > 0))
        total[rows] += added
        sizes[rows] += added_sizes
        return int(fresh), bool((added_sizes > TOLERANCE * sizes[rows]).any())

    for hop in range(MOST_TERMS):
        fresh, matters = np.sum(parallel_map(add_term, range(len(parts)), threads), axis=0)
        if hop >= MOST_HOPS and fresh > len(sources) / 100:
            return None
        if not matters:
            in_range = sizes[sizes > 0].min(initial=1) * coupling.data.min(initial=1) > 1e-250
            return total if in_range else None
        term, following = following, term
        following[held] = 0
    return None


def _solve_large_rows(coupling: sp.csr_array, sources: Floats, held: Array) -> tuple[Floats, Array]:
    """`sources` and `held` with the rows added that linear solves give accurately, beside their own size."""
    sources = sources.copy()
    held = held.copy()
    for _ in range(ROUNDS):
        free = np.flatnonzero(~held)
        rows = coupling[free]
        inflow = sources[free] + rows @ (sources * held[:, None])
        solution = _solve(sp.csr_array(sp.eye_array(len(free)) - rows[:, free]), inflow) if inflow.any() else None
        if solution is None:
            break
        sizes = solution.sum(axis=1)
        large = sizes >= spreading.TRUSTED * sizes.max()
        sources[free[large]] = np.maximum(solution[large], 0)
        held[free[large]] = True
    return sources, held


def _solve(system: sp.csr_array, sides: Floats) -> Floats | None:
    """The solution for each column by BiCGSTAB, or None if that breaks down."""
    scale = sides.max()
    start = np.random.default_rng(0).random(len(sides)) * 1e-3  # a sparse first residual would break the method down
    columns = []
    for side in sides.T / scale:
        with native_call(threads=1):
            column, _ = bicgstab(system, side, start, rtol=0, atol=1e-12, maxiter=2000)
        if not np.abs(system @ column - side).max() < 1e-11:
            return None
        columns.append(column)
    return scale * np.column_stack(columns)
