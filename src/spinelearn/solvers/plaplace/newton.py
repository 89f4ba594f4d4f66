"""Primal-dual Newton for the least p-seminorm, on any linear map. It stops on a certified duality gap.

Each |d|^p is smoothed to (d² + ε²)^(p/2), and ε shrinks as the steps succeed. A flow on the edges is carried along as
the dual variable (Chan, Golub and Mulet 1999). Once it is conserved, Hölder's inequality bounds the least energy.
"""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from spinelearn._utils.arrays import Floats, dot
from spinelearn._utils.parallel import parallel_map
from spinelearn.solvers.laplacian.engine import ConvergenceError
from spinelearn.solvers.plaplace import _edges

MAX_STEPS = 400
ROUGHNESS = 1e-2  # of a linear solve, in its energy norm
LEAST_ROUGHNESS = 1e-10  # down to which solves tighten while their flows are too far from conserved
SHRINK = 0.2  # of the smoothing, after each full step
EDGES_PER_THREAD = 20_000
PATIENCE = 8  # steps at the least smoothing that may pass without the gap halving
EPSILON = float(np.finfo(np.float64).eps)


class EdgeMap(Protocol):
    """The differences d = B x + `offset` of `n` unknowns, each with a weight."""

    n: int
    weight: Floats
    offset: Floats
    threads: int

    def apply(self, x: Floats) -> Floats:
        """B x."""

    def divergence(self, flow: Floats) -> Floats:
        """B' flow."""

    def solve(self, conductance: Floats, sides: Floats, roughness: float) -> Floats:
        """The solution of B' diag(conductance) B x = each column of `sides`."""

    def conserve(self, flow: Floats, conductance: Floats, load: Floats | float) -> Floats:
        """A flow near `flow` whose divergence is `load`. It differs most where the conductance is high."""


class Newton:
    """Minimises the energy E = Σ w |d|^p; or, given a `load` θ, the Bregman objective E^(2/p) / 2 - θ'x.

    `x` is the iterate, `moved` the largest entry of the last full step, and `flow` estimates the currents.
    """

    def __init__(self, edges: EdgeMap, p: float, start: Floats | None = None, load: Floats | None = None) -> None:
        self.edges = edges
        self.p = p
        self.load = load
        self.steps = 0
        self.moved = math.inf
        self.gap = math.inf
        self._conductance = edges.weight
        self._roughness = ROUGHNESS
        if load is not None:  # each step is the difference of two solutions, which cancel as p nears 1
            self._roughness *= max((p - 1) ** 2, 1e-4)
        self._resolution = 1e-17  # the least smoothing, as a share of the largest entry of x
        if start is not None and load is not None and self._is_out_of_scale(start, load):
            start = None
        self.x = np.zeros(edges.n) if start is None else start.copy()
        if start is None or p == 2:
            self._solve_quadratic()
        self.d = edges.apply(self.x) + edges.offset
        self._power = p if start is not None else min(p, 3)  # above 2, p is approached in stages
        typical = math.sqrt(dot(edges.weight * self.d, self.d) / edges.weight.sum())
        self._smoothing = typical * (1 if start is None else 0.03)
        self.flow = edges.weight * self.d if p == 2 else np.zeros(len(self.d))
        self._estimate = 0.0 if p == 2 else math.inf  # of the gap

    def converge(self, tolerance: float) -> None:
        """Step until the relative gap is certified to be at most `tolerance`, or as small as float64 allows."""
        best = math.inf
        idle = 0  # steps since the estimate last halved, or the smoothing last shrank
        while self.d.any():
            if self._estimate <= tolerance:
                if self.certify() <= tolerance:
                    return
                self._roughness = max(self._roughness / 10, LEAST_ROUGHNESS)
            if idle >= PATIENCE or self.steps >= MAX_STEPS:
                if self.certify() <= max(tolerance, self._gap_from_rounding()):
                    return
                if self.steps >= MAX_STEPS:
                    raise ConvergenceError(
                        f"p = {self.p:g}: the duality gap stalled at {self.gap:.1e}, above {tolerance:g}"
                    )
                idle = 0
            self.step()
            idle += 1
            if self._estimate < best / 2 or self._smoothing > self._least_smoothing():
                best = self._estimate
                idle = 0
        self.gap = self.moved = 0.0
        self.flow = np.zeros(len(self.d))

    @property
    def uncertainty(self) -> float:
        """About how far `x` may still move: the last step, or what the smoothing hides if that is more."""
        return 0.0 if self.p == 2 else max(self.moved, self._smoothing)

    def certify(self) -> float:
        """Make `flow` conserved. Hölder's inequality then bounds the least energy from below."""
        self.flow = self.edges.conserve(self.flow, self._conductance, 0.0 if self.load is None else self.load)
        self.gap = self._gap_of(self.flow)
        return self.gap

    def step(self) -> None:
        """One damped Newton step on the smoothed objective."""
        while True:
            try:
                return self._step()
            except ConvergenceError:  # so little smoothing has put the conductances further apart than float64 spans
                if self._resolution > 1e-9:
                    raise
                self._resolution *= 1000

    def _step(self) -> None:
        edges = self.edges
        p = self._power
        unit = np.abs(self.d).max() if p > 2 else 1.0  # keeps large powers in range
        d = self.d / unit if p > 2 else self.d
        smoothing = max(self._smoothing, self._least_smoothing()) / unit
        energy, gradient, conductance = self._linearise(d, smoothing)

        # The gradient of E / p is B' gradient, and its Hessian is B' diag(conductance) B.
        outflow = edges.divergence(gradient)
        if self.load is None:
            move = edges.solve(conductance, -outflow[:, None], self._roughness)[:, 0]
            gain = 1.0
            rank_one = load_work = 0.0
        else:  # the outer power scales both by `gain`, and adds a term of rank one: Sherman and Morrison's formula
            gain = energy ** (2 / p - 1)
            sides = np.column_stack([self.load / gain - outflow, outflow])
            move, along = edges.solve(conductance, sides, self._roughness).T
            rank_one = (2 - p) * dot(outflow, move) / (energy + (2 - p) * dot(outflow, along))
            move = move - rank_one * along
            load_work = dot(self.load, move)
        change = edges.apply(move)

        def objective(energy: float, length: float) -> float:
            return energy / p if self.load is None else energy ** (2 / p) / 2 - length * load_work

        def objective_at(length: float) -> float:
            energies = self._map(_edges.energy_at, (edges.weight, d, change), length, p, smoothing)
            return objective(sum(energies), length)

        before = objective(energy, 0)
        slope = gain * dot(outflow, move) - load_work
        length = _line_search(objective_at, before, slope, stretch=p > 2)

        self.x += length * unit * move
        self.d = edges.apply(self.x) + edges.offset
        self.flow = gain * ((1 + rank_one) * gradient + conductance * change)  # the gradient after a full step
        self.moved = unit * float(np.abs(move).max())
        self.steps += 1
        self._conductance = conductance
        self._power = min(self.p, 1.5 * p)
        self._smoothing *= SHRINK if length >= 1 else 0.5 if length >= 0.5 else 1
        is_near = p == self.p and -slope < 1e-2 * abs(before)
        self._estimate = self._gap_of(self.flow) if is_near else math.inf

    def _linearise(self, d: Floats, smoothing: float) -> tuple[float, Floats, Floats]:
        """The smoothed energy at `d`, and each edge's gradient and conductance."""
        p = self._power
        weight = self.edges.weight
        gradient = np.empty(len(d))
        conductance = np.empty(len(d))
        flow = self.flow if self.load is None else self.flow / self._norm(self.d) ** (2 - p)
        energy = sum(self._map(_edges.linearise, (weight, d, flow, gradient, conductance), p, smoothing))
        if p > 2:  # an edge with no difference has no curvature, and would cut the graph
            mean = energy / dot(weight, d * d + smoothing**2)
            np.maximum(conductance, 1e-13 * mean * weight, out=conductance)
        return energy, gradient, conductance

    def _solve_quadratic(self) -> None:
        """Move `x` to the solution for p = 2: exactly if that is the problem, and else roughly, as a start."""
        edges = self.edges
        sides = -edges.divergence(edges.weight * (edges.apply(self.x) + edges.offset))
        if self.load is not None:
            sides += self.load
        self.x += edges.solve(edges.weight, sides[:, None], 0 if self.p == 2 else ROUGHNESS)[:, 0]
        self.steps = 1
        self.moved = 0 if self.p == 2 else math.inf

    def _is_out_of_scale(self, start: Floats, load: Floats) -> bool:
        """Whether `start` is flat, or far larger than offset and load call for: each step would only halve it."""
        norm = self._norm(self.edges.apply(start) + self.edges.offset)
        return norm == 0 or self._norm(self.edges.offset) + abs(dot(load, start)) / norm < 1e-3 * norm

    def _least_smoothing(self) -> float:
        return self._resolution * float(np.abs(self.x).max())

    def _gap_from_rounding(self) -> float:
        """The share by which rounding each entry of x, and the sums over the edges, can change the energy."""
        rounding = max(2 * EPSILON, self._resolution) * np.abs(self.x).max()
        growth = self._norm(np.abs(self.d) + rounding) / self._norm(self.d) - 1
        return self.p * (growth + EPSILON * (10 + len(self.d)))

    def _norm(self, d: Floats) -> float:
        """(Σ w |d|^p)^(1/p)."""
        unit = float(np.abs(d).max())
        scaled = d / (unit or 1)
        energies = self._map(_edges.energy_at, (self.edges.weight, scaled, scaled), 0, self.p, 0)
        return unit * sum(energies) ** (1 / self.p)

    def _gap_of(self, flow: Floats) -> float:
        """The relative duality gap that `flow` would prove, if it were conserved."""
        q = self.p / (self.p - 1)
        works, dual_norms = np.array(self._map(_edges.dual_terms, (self.edges.weight, self.d, flow), q)).T
        work = works.sum()
        norm = self._norm(self.d)
        if not (work > 0 and norm > 0):
            return 1.0 if norm else 0.0
        largest = dual_norms.max()
        dual_norm = largest * np.sum((dual_norms / largest) ** q) ** (1 / q)
        if self.load is None:  # Hölder: the least norm is at least work / dual_norm
            return max(0.0, -math.expm1(self.p * math.log(work / dual_norm / norm)))
        return max(0.0, float(1 + (dual_norm / norm) ** 2 - 2 * work / norm**2))  # Fenchel and Young

    def _map(self, kernel: Callable[..., Any], arrays: tuple[Floats, ...], *scalars: float) -> list[Any]:
        """The kernel's results on a slice of the edges for each thread."""
        m = len(arrays[0])
        parts = max(1, min(self.edges.threads, m // EDGES_PER_THREAD))
        slices = [[array[m * i // parts : m * (i + 1) // parts] for array in arrays] for i in range(parts)]
        return parallel_map(lambda part: kernel(*part, *scalars), slices, parts)


def _line_search(at: Callable[[float], float], start: float, slope: float, stretch: bool) -> float:
    """A step length that lowers the objective enough (Armijo). A change too small for float64 to show passes."""
    if -slope <= 1e-13 * abs(start):
        return 1.0
    length = 1.0
    value = at(length)
    while not value <= start + 1e-2 * length * slope + 1e-14 * abs(start) and length > 1e-12:
        length /= 2
        value = at(length)
    while stretch and 1 <= length < 16 and (further := at(2 * length)) < value - 1e-14 * abs(start):
        length *= 2
        value = further
    return length
