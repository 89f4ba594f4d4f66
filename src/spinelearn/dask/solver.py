"""Conjugate gradients on the parts of a graph, preconditioned by two-level additive Schwarz.

Each part applies the engine's factor of its own rows, and the graph of the aggregates gives a coarse correction, which
keeps the number of steps from growing with the parts (Toselli and Widlund 2005, chapter 3). Only borders and sums over
aggregates travel. All columns share their step lengths, so a step has two scalars to agree on.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigvalsh_tridiagonal

from spinelearn._utils.arrays import Array, Floats, Rows, dot, sums_by
from spinelearn._utils.parallel import cached_property
from spinelearn.dask import _steps
from spinelearn.dask.partition import distinct
from spinelearn.dask.parts import Field, Part, PartedGraph, with_halo
from spinelearn.dask.tasks import FAN_IN, Future, aligned
from spinelearn.graph.core import graph_of_rows, row_sums
from spinelearn.solvers.laplacian.engine import ConvergenceError, Engine
from spinelearn.solvers.laplacian.multiscale import WIDEST_PLAIN
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.laplacian.strategy import UNEVEN

LARGE_CUT = 0.5  # of the edges that random parts would cut: beyond this, a factor seldom beats the diagonal
DIAGONAL_STEPS = 60  # after which the factor gets its turn all the same
MOST_STEPS = 3000


class Factor:
    """The engine's approximate inverse of a matrix. It is built at its first use in each process."""

    def __init__(self, matrix: SDDM) -> None:
        self._matrix = aligned(SDDM, *matrix)

    def __reduce__(self) -> tuple[Any, ...]:
        return Factor, (self._matrix,)

    def __sizeof__(self) -> int:
        return 40 * len(self._matrix.indices) + 40 * self._matrix.n

    @cached_property
    def apply(self) -> Callable[[Floats], Floats]:
        return Engine(self._matrix).preconditioner()


class System(NamedTuple):
    """What a part adds to its weights."""

    excess: Floats
    aggregates: Rows  # of the free vertices among its own and its halo, ascending
    group: Rows  # for each column, a place in `aggregates`, or -1 if the vertex is fixed


class Iterate(NamedTuple):
    x: Floats
    r: Floats
    local: Floats  # the residual under the part's own preconditioner
    coarse_residual: tuple[Floats, float]  # its sums over the part's aggregates, and r'local
    size: float  # of x


class Report(NamedTuple):
    energy: float  # r'z, over all parts
    curvature: float  # this part's share of p'Ap
    error: float  # the largest entry of z
    size: float


class Direction(NamedTuple):
    p: Floats  # with rows for the halo
    q: Floats  # A p
    report: Report


class Solver:
    """Solves with L + diag(`excess`) on the `free` vertices, which must all be joined to a fixed one or to excess.

    `excess` and `free` are fields. Solves take `width` columns at a time, and factors are built only if `may_factor`.
    """

    def __init__(self, graph: PartedGraph, excess: Field | None, free: Field, width: int, may_factor: bool) -> None:
        if graph.lightest * WIDEST_PLAIN < 1:
            raise ValueError("on a cluster, weights may be at most 1e16 apart: drop or raise the faintest edges")
        self._graph = graph
        self.tasks = tasks = graph.tasks
        self._parts = parts = graph.parts
        self.width = width
        self._may_factor = may_factor
        self._least_eigenvalue = 1.0  # of the preconditioned matrix, as far as the steps have shown it
        self.steps = 0
        aggregate = tasks.map(_free_aggregates, graph.aggregate, free)
        self._systems = tasks.map(_system, excess or [None] * len(parts), aggregate, graph.borders(aggregate))
        aggregates = tasks.map(operator.getitem, self._systems, item=1)
        self._coarse = tasks.submit(0, _coarse_factor, tasks.map(_coarse_rows, parts, self._systems), aggregates)
        random_cut = graph.entries * (1 - 1 / len(parts))
        is_local = sum(outline.cut for outline in graph.outlines) <= LARGE_CUT * random_cut
        self._use(factors=may_factor and (is_local or graph.lightest < 1 / UNEVEN))

    def solve(self, sources: Field | None, start: Field, k: int, error: float) -> Field:
        """Improve the free rows of the `k` columns of `start`, until their error is `error` times the largest entry."""
        tasks = self.tasks
        if k <= self.width:
            return self._converge(sources, start, error)
        blocks = []
        for first in range(0, k, self.width):
            columns = slice(first, first + self.width)
            some_sources = sources and tasks.map(_columns, sources, columns=columns)
            blocks.append(self._converge(some_sources, tasks.map(_columns, start, columns=columns), error))
        return tasks.map(np.hstack, [list(row) for row in zip(*blocks)])

    def _use(self, factors: bool) -> None:
        self.factored = factors
        self._local = self.tasks.map(_local_factor if factors else _inverse_diagonal, self._parts, self._systems)

    def _converge(self, sources: Field | None, x: Field, error: float) -> Field:
        while True:
            may_switch = self._may_factor and not self.factored
            x, converged = self._iterate(sources, x, error, DIAGONAL_STEPS if may_switch else MOST_STEPS)
            if converged:
                return x
            if not may_switch:
                advice = "use one process" if self.factored else "give the workers more memory, for the factors"
                raise ConvergenceError(f"the Laplacian solver did not converge on the cluster: {advice}")
            self._use(factors=True)
            self._least_eigenvalue = 1.0

    def _iterate(self, sources: Field | None, x: Field, error: float, most_steps: int) -> tuple[Field, bool]:
        """The workers are always a step ahead of the client's test, so that they never wait for it."""
        tasks = self.tasks
        nothing = [None] * len(x)
        halos = self._graph.borders(x)
        iterates = tasks.map(_begin, self._parts, self._systems, self._local, sources or nothing, x, halos)
        directions: list[Future] = nothing
        energies: list[float] = []
        curvatures: list[float] = []
        converged = False
        waiting = None
        while not converged and len(energies) < most_steps:
            directions = self._turn(iterates, directions)
            reports = tasks.map(operator.getitem, directions, item=2)
            iterates = tasks.map(_descend, self._systems, self._local, iterates, directions, reports=reports)
            self.steps += 1
            if waiting is not None:
                energy, curvature, errors, sizes = zip(*tasks.gather(waiting))
                energies.append(energy[0])
                curvatures.append(sum(curvature))
                converged = self._estimated_error(max(errors), energies, curvatures) <= error * max(sizes)
            waiting = reports
        return tasks.map(operator.getitem, iterates, item=0), converged

    def _turn(self, iterates: list[Future], directions: list[Future]) -> list[Future]:
        """Exchange the borders, correct on the coarse graph, and multiply."""
        tasks = self.tasks
        halos = self._graph.borders(iterates, _local_border)
        residuals = tasks.map(operator.getitem, iterates, item=3)
        arguments = self._parts, self._systems, iterates, directions, halos
        if len(iterates) <= FAN_IN:  # a few parts each correct for themselves, which spares two trips
            places = range(len(iterates))
            return tasks.map(_correct_and_turn, *arguments, places, coarse=self._coarse, residuals=residuals)
        corrections = tasks.submit(0, _corrections, self._coarse, residuals)
        return tasks.map(
            _turn, *arguments, [tasks.submit(0, operator.getitem, corrections, p) for p in range(len(halos))]
        )

    def _estimated_error(self, largest: float, energies: list[float], curvatures: list[float]) -> float:
        """The preconditioned residual's `largest` entry, over the least eigenvalue of the steps' Lanczos matrix."""
        if not np.isfinite(energies[-1] + curvatures[-1]):
            raise ConvergenceError("the Laplacian solver overflowed on the cluster: use one process")
        if min(energies[-1], curvatures[-1]) <= 0:  # nothing is left of the residual
            return 0.0
        inverse_alphas = np.divide(curvatures, energies)
        betas = np.divide(energies[1:], energies[:-1])
        diagonal = inverse_alphas + np.append(0, betas * inverse_alphas[:-1])
        beside = np.sqrt(betas) * inverse_alphas[:-1]
        least = eigvalsh_tridiagonal(diagonal, beside, select="i", select_range=(0, 0))[0]
        self._least_eigenvalue = min(self._least_eigenvalue, least)
        return largest / self._least_eigenvalue


def _columns(values: Floats, columns: slice) -> Floats:
    return values[:, columns].copy()


def _free_aggregates(aggregate: Rows, free: Array) -> Rows:
    return np.where(free, aggregate, -1)


def _system(excess: Floats | None, aggregate: Rows, halo: list[Rows]) -> System:
    excess = np.zeros(len(aggregate)) if excess is None else excess
    aggregate = with_halo(aggregate, halo)
    aggregates = distinct(aggregate[aggregate >= 0])
    place = np.full(aggregate.max() + 2, -1, np.int32)  # the last entry serves the fixed vertices
    place[aggregates] = np.arange(len(aggregates))
    return System(excess, aggregates, place.take(aggregate))


def _weights(part: Part, entries: Array) -> Floats:
    return np.ones(len(entries)) if part.weights is None else part.weights[entries]


def _coarse_rows(part: Part, system: System) -> tuple[Rows, Rows, Floats, Floats]:
    """A part's share of the edges between its aggregates, and of their excess."""
    count = len(system.aggregates)
    own = system.group[: part.n]
    tails = np.repeat(own, part.neighbours)
    heads = system.group.take(part.indices)
    grounded = np.flatnonzero((tails >= 0) & (heads < 0))
    excess = sums_by(tails[grounded], _weights(part, grounded), count)
    excess += sums_by(own[own >= 0], system.excess[own >= 0], count)
    upward = np.flatnonzero((tails >= 0) & (tails < heads))
    edges = sp.csr_array((_weights(part, upward), (tails[upward], heads[upward])), shape=(count, count)).tocoo()
    return system.aggregates[edges.row], system.aggregates[edges.col], edges.data, excess


def _coarse_factor(shares: list[tuple[Array, ...]], aggregates: list[Rows]) -> tuple[Factor, list[Rows], int]:
    """The factor of the coarse matrix, each part's rows in it, and their number."""
    tails, heads, weights, excess = map(np.concatenate, zip(*shares))
    listed = np.concatenate(aggregates)
    n = int(listed.max(initial=0)) + 1
    graph = graph_of_rows(n, tails, heads, weights)
    weights = np.full(len(graph.indices), graph.unit) if graph.weights is None else graph.weights
    excess = sums_by(listed, excess, n)
    excess[np.bincount(listed, minlength=n) == 0] = 1  # all its vertices are fixed
    return Factor(SDDM(graph.indptr, graph.indices, weights, excess)), aggregates, n


def _inverse_diagonal(part: Part, system: System) -> Floats:
    diagonal = row_sums(part.indptr, part.weights) + system.excess
    return np.divide(1, diagonal, out=np.zeros(part.n), where=system.group[: part.n] >= 0)[:, None]


def _local_factor(part: Part, system: System) -> Factor:
    """Of the part's own rows, with the halo and the fixed vertices grounded. A fixed row is left with excess alone."""
    free = system.group[: part.n] >= 0
    kept = np.repeat(free, part.neighbours) & np.pad(free, (0, len(part.halo))).take(part.indices)
    dropped = np.flatnonzero(~kept)
    tails = np.searchsorted(part.indptr, dropped, side="right") - 1
    excess = np.where(free, system.excess + sums_by(tails, _weights(part, dropped), part.n), 1)
    indptr = part.indptr - np.append(0, np.bincount(tails, minlength=part.n).cumsum())
    weights = None if part.weights is None else part.weights[kept]
    return Factor(SDDM(indptr.astype(np.int32), part.indices[kept], weights, excess))


def _begin(
    part: Part, system: System, local: Factor | Floats, sources: Floats | None, x: Floats, halo: list[Floats]
) -> Iterate:
    """The residual b - A x, as a step of length 0 that is taken from it."""
    r, _ = _steps.product(part.indptr, part.indices, part.weights, system.excess, system.group, with_halo(x, halo))
    np.negative(r, out=r)
    if sources is not None:
        np.add(r, sources, out=r, where=system.group[: part.n, None] >= 0)
    return _stepped(system, local, x, r, x, r, 0.0)


def _descend(
    system: System, local: Factor | Floats, iterate: Iterate, direction: Direction, reports: list[Report]
) -> Iterate:
    curvature = sum(report.curvature for report in reports)
    alpha = direction.report.energy / curvature if curvature > 0 else 0.0
    return _stepped(system, local, iterate.x, iterate.r, direction.p, direction.q, alpha)


def _stepped(
    system: System, local: Factor | Floats, x: Floats, r: Floats, p: Floats, q: Floats, alpha: float
) -> Iterate:
    x, size, r, sums = _steps.descend(x, r, p, q, alpha, system.group, len(system.aggregates))
    z = local.apply(r) if isinstance(local, Factor) else local * r
    return Iterate(x, r, z, (sums, dot(r.ravel(), z.ravel())), size)


def _local_border(part: Part, iterate: Iterate, receiver: int) -> Floats:
    return iterate.local.take(part.borders[receiver], axis=0)


def _corrections(
    coarse: tuple[Factor, list[Rows], int], residuals: list[tuple[Floats, float]]
) -> list[tuple[Floats, float]]:
    """For each part, its rows of the coarse solution, and r'z."""
    factor, aggregates, n = coarse
    r = np.zeros((n, residuals[0][0].shape[1]))
    for rows, (sums, _) in zip(aggregates, residuals):
        r[rows] += sums
    y = factor.apply(r)
    energy = dot(r.ravel(), y.ravel()) + sum(share for _, share in residuals)
    return [(y.take(rows, axis=0), energy) for rows in aggregates]


def _turn(
    part: Part,
    system: System,
    iterate: Iterate,
    old: Direction | None,
    halo: list[Floats],
    correction: tuple[Floats, float],
) -> Direction:
    y, energy = correction
    beta = energy / old.report.energy if old is not None and old.report.energy > 0 else 0.0
    p = np.zeros((len(system.group), iterate.x.shape[1]))
    old_p = p if old is None else old.p
    error = 0.0
    first = 0
    for local in iterate.local, *halo:
        rows = slice(first, first + len(local))
        error = max(error, _steps.turn(local, y, system.group[rows], beta, old_p[rows], p[rows]))
        first = rows.stop
    q, curvature = _steps.product(part.indptr, part.indices, part.weights, system.excess, system.group, p)
    return Direction(p, q, Report(energy, curvature, error, iterate.size))


def _correct_and_turn(*arguments: Any) -> Direction:
    *own, place, coarse, residuals = arguments
    return _turn(*own, _corrections(coarse, residuals)[place])  # type: ignore[call-arg]
