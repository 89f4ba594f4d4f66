"""Conjugate gradients on the parts of a graph. Only borders, sums over aggregates and a few scalars travel.

All columns share their step lengths. As in the engine, steps are in single precision where the weights allow it, while
the solution and the residuals that check it are in double.
"""

import operator
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from spinelearn._utils.arrays import Array, Floats
from spinelearn.dask import _steps, schwarz
from spinelearn.dask.parts import Field, Part, PartedGraph, with_halo
from spinelearn.dask.schwarz import Correction, Diagonal, Factor, System
from spinelearn.dask.tasks import FAN_IN, Future
from spinelearn.solvers.laplacian.engine import ConvergenceError
from spinelearn.solvers.laplacian.multiscale import WIDEST_PLAIN
from spinelearn.solvers.laplacian.strategy import UNEVEN

CHEAP_FACTOR = 5 * 10**6  # entries × columns at a place, up to which any factor saves more in trips than it costs
SINGLE_GAIN = 1e-6  # the fall of the error, after which a residual in single precision is computed afresh
FIRST_STEPS = 300  # after which factors in double precision take over in any case
MOST_STEPS = 3000


class Iterate(NamedTuple):
    change: Array  # of the solution, since the residual was computed afresh
    r: Array
    local: Array  # the residual under the part's own preconditioner
    restricted: schwarz.Restricted
    size: float  # about the largest entry of the solution


class Report(NamedTuple):
    energy: float  # r'z, over all parts
    curvature: float  # this part's share of p'Ap
    largest: float  # entry of z
    size: float


class Direction(NamedTuple):
    p: Array  # with rows for the halo
    q: Array  # A p
    report: Report


class Solver:
    """Solves with L + diag(`excess`) on the `free` vertices, which must all be joined to a fixed one or to excess.

    Solves take `width` columns at a time, and the parts are factored only if `may_factor`. It is `factored` once
    all of them are, in double precision.
    """

    def __init__(self, graph: PartedGraph, excess: Field | None, free: Field, width: int, may_factor: bool) -> None:
        if graph.lightest * WIDEST_PLAIN < 1:
            raise ValueError("on a cluster, weights may be at most 1e16 apart: drop or raise the faintest edges")
        self._graph = graph
        self.tasks = tasks = graph.tasks
        self.width = width
        self.factored = False
        self.steps = 0
        self._may_factor = may_factor
        self._uneven = graph.lightest < 1 / UNEVEN
        self._least_eigenvalue = 1.0  # of the preconditioned matrix, as far as the steps have shown it
        aggregate = tasks.map(schwarz.free_aggregates, graph.aggregate, free)
        self._systems = tasks.map(schwarz.system_of, excess or [None] * len(free), aggregate, graph.borders(aggregate))
        self._coarse = tasks.submit(0, schwarz.coarse_of, tasks.map(schwarz.coarse_share, graph.parts, self._systems))
        self._local: list[Future] = []

    def solve(self, sources: Field | None, start: Field, k: int, error: float) -> Field:
        """Improve the free rows of the `k` columns of `start`, until their error is `error` times the largest entry."""
        tasks = self.tasks
        if self._uneven or self._graph.entries * k <= CHEAP_FACTOR * tasks.n_places:
            self._factor()
        if not self._local:
            choose = schwarz.chosen_for if self._may_factor else schwarz.diagonal_of
            self._local = tasks.map(
                choose, self._graph.parts, self._systems, dtype=np.float64 if self._uneven else np.float32
            )
        if k <= self.width:
            return self._converge(sources, start, error)
        blocks = []
        for first in range(0, k, self.width):
            columns = slice(first, first + self.width)
            some_sources = sources and tasks.map(_columns, sources, columns=columns)
            blocks.append(self._converge(some_sources, tasks.map(_columns, start, columns=columns), error))
        return tasks.map(np.hstack, [list(row) for row in zip(*blocks)])

    def _factor(self) -> None:
        """Let factors in double precision take over, if they may."""
        if self._may_factor and not self.factored:
            self.factored = True
            self._local = self.tasks.map(schwarz.factor_of, self._graph.parts, self._systems, dtype=np.float64)
            self._least_eigenvalue = 1.0

    def _converge(self, sources: Field | None, x: Field, error: float) -> Field:
        began = self.steps
        while self.steps - began < MOST_STEPS:
            x, converged = self._iterate(sources, x, error, is_check=self.steps > began)
            if converged:
                return x
            if self.steps - began >= FIRST_STEPS:
                self._factor()
        advice = "use one process" if self.factored else "give the workers more memory, for the factors"
        raise ConvergenceError(f"the Laplacian solver did not converge on the cluster: {advice}")

    def _iterate(self, sources: Field | None, x: Field, error: float, is_check: bool) -> tuple[Field, bool]:
        """Steps from a fresh residual. The workers are a step ahead of the client's test, and so never wait for it.

        Only if this `is_check` of earlier steps do they wait once, as most likely nothing is left to do.
        """
        tasks = self.tasks
        is_single = not (self.factored or self._uneven)
        most_steps = FIRST_STEPS if self._may_factor and not self.factored else MOST_STEPS
        directions: list[Future] = [None] * len(x)
        halos = self._graph.borders(x)
        iterates = tasks.map(_begin, self._graph.parts, self._systems, self._local, sources or directions, x, halos)
        history: list[Report] = []
        converged = False
        waiting = None
        for _ in range(most_steps):
            directions = self._turn(iterates, directions)
            reports = tasks.map(operator.getitem, directions, item=2)
            self.steps += 1
            if is_check and waiting is None:
                first = _combined(tasks.gather(reports))
                if self._estimated_error([first]) <= error * first.size:
                    return x, True
            iterates = tasks.map(_descend, self._systems, self._local, iterates, directions, reports=reports)
            if waiting is not None:
                history.append(_combined(tasks.gather(waiting)))
                estimate = self._estimated_error(history)
                converged = estimate <= error * history[-1].size
                if converged or (is_single and _is_time_to_check(history, estimate, error)):
                    break
            waiting = reports
        is_checked = len(history) == 1 or not is_single
        return tasks.map(_changed, x, iterates), converged and is_checked

    def _turn(self, iterates: list[Future], directions: list[Future]) -> list[Future]:
        """Exchange the borders, correct on the coarse graph, and multiply."""
        tasks = self.tasks
        places = range(len(iterates))
        residuals = tasks.map(operator.getitem, iterates, item=3)
        arguments = self._graph.parts, self._systems, iterates, directions, self._graph.borders(iterates, _local_border)
        if len(places) <= min(FAN_IN, tasks.n_places):  # a few parts correct for themselves, which spares two trips
            return tasks.map(_correct_and_turn, places, *arguments, coarse=self._coarse, residuals=residuals)
        corrections = tasks.submit(0, schwarz.corrections, self._coarse, residuals)
        return tasks.map(_turn, [tasks.submit(0, operator.getitem, corrections, p) for p in places], *arguments)

    def _estimated_error(self, history: list[Report]) -> float:
        """The preconditioned residual's largest entry, over the least eigenvalue of the steps' Lanczos matrix."""
        energies, curvatures, largest, _ = np.array(history).T
        if not np.isfinite(history[-1]).all():
            raise ConvergenceError("the Laplacian solver overflowed on the cluster: use one process")
        if min(energies[-1], curvatures[-1]) <= 0:  # nothing is left of the residual
            return 0.0
        inverse_alphas = curvatures / energies
        betas = energies[1:] / energies[:-1]
        diagonal = inverse_alphas + np.append(0, betas * inverse_alphas[:-1])
        beside = np.sqrt(betas) * inverse_alphas[:-1]
        least = eigvalsh_tridiagonal(diagonal, beside, select="i", select_range=(0, 0))[0]
        self._least_eigenvalue = min(self._least_eigenvalue, least)
        return float(largest[-1] / self._least_eigenvalue)


def _is_time_to_check(history: list[Report], estimate: float, error: float) -> bool:
    """Whether single precision is spent, or the steps that the workers are ahead should have removed the error."""
    gain = history[-1].largest / history[0].largest
    return bool(gain <= SINGLE_GAIN or estimate * gain ** (1 / len(history)) <= error * history[-1].size)


def _combined(reports: list[Report]) -> Report:
    energies, curvatures, largest, sizes = zip(*reports)
    return Report(energies[0], sum(curvatures), max(largest), max(sizes))


def _columns(values: Floats, columns: slice) -> Floats:
    return values[:, columns].copy()


def _largest(values: Array) -> float:
    return float(max(values.max(), -values.min()))


def _product(part: Part, system: System, p: Array) -> tuple[Array, float]:
    return _steps.product(part.indptr, part.indices, part.weights, system.excess, system.group, p)


def _begin(
    part: Part, system: System, local: Diagonal | Factor, sources: Floats | None, x: Floats, halo: list[Floats]
) -> Iterate:
    r, _ = _product(part, system, with_halo(x, halo))
    np.negative(r, out=r)
    if sources is not None:
        r += sources
        r[system.group[: part.n] < 0] = 0
    r = r.astype(local.dtype, copy=False)
    return _preconditioned(system, local, np.zeros_like(r), r, _largest(x))


def _descend(
    system: System, local: Diagonal | Factor, old: Iterate, along: Direction, reports: list[Report]
) -> Iterate:
    energy, curvature, *_ = _combined(reports)
    alpha = energy / curvature if curvature > 0 else 0.0
    change = _steps.plus_multiple(old.change, alpha, along.p)
    r = _steps.plus_multiple(old.r, -alpha, along.q)
    return _preconditioned(system, local, change, r, max(old.size, _largest(change)))


def _preconditioned(system: System, local: Diagonal | Factor, change: Array, r: Array, size: float) -> Iterate:
    z = local.apply(r)
    return Iterate(change, r, z, _steps.restrict(r, z, system.group, len(system.aggregates)), size)


def _changed(x: Floats, iterate: Iterate) -> Floats:
    return x + iterate.change


def _local_border(part: Part, iterate: Iterate, receiver: int) -> Array:
    return iterate.local.take(part.borders[receiver], axis=0)


def _turn(
    correction: Correction, part: Part, system: System, iterate: Iterate, old: Direction | None, halo: list[Array]
) -> Direction:
    """A part keeps the halo's rows of the direction too, so that one exchange serves a whole step."""
    y, energy = correction
    y = y.astype(iterate.r.dtype, copy=False)
    beta = energy / old.report.energy if old is not None and old.report.energy > 0 else 0.0
    p = np.zeros((len(system.group), y.shape[1]), y.dtype)
    old_p = p if old is None else old.p
    largest = 0.0
    first = 0
    for local in iterate.local, *halo:
        rows = slice(first, first + len(local))
        largest = max(largest, _steps.turn(local, y, system.group[rows], beta, old_p[rows], p[rows]))
        first = rows.stop
    q, curvature = _product(part, system, p)
    return Direction(p, q, Report(energy, curvature, largest, iterate.size))


def _correct_and_turn(place: int, *arguments: Any) -> Direction:
    *own, coarse, residuals = arguments
    return _turn(schwarz.corrections(coarse, residuals)[place], *own)
