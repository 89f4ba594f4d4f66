"""Primal-dual Newton for the least p-seminorm, on any linear map. It stops on a certified duality gap."""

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
SHRINK = 0.2  # of the smoothing, after each full step
EDGES_PER_THREAD = 20_000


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
        self.edges, self.p, self.load = edges, p, load
        self.steps, self.moved, self.gap = 0, math.inf, math.inf
        self._conductance, self._roughness = edges.weight, ROUGHNESS
        if start is None or p == 2:
            self.x = np.zeros(edges.n) if start is None else start.copy()
            sides = -edges.divergence(edges.weight * (edges.apply(self.x) + edges.offset))
            sides += 0 if load is None or p != 2 else load
            self.x += edges.solve(edges.weight, sides[:, None], 0 if p == 2 else ROUGHNESS)[:, 0]
            self.steps, self.moved = 1, 0 if p == 2 else math.inf
        else:
            self.x = start.copy()
        self.d = edges.apply(self.x) + edges.offset
        self._power = p if start is not None else min(p, 3)  # above 2, p is approached in stages
        typical = math.sqrt(dot(edges.weight * self.d, self.d) / edges.weight.sum())
        self._epsilon = typical * (1 if start is None else 0.03)
        self.flow = edges.weight * self.d if p == 2 else np.zeros(len(self.d))
        self._estimate = 0.0 if p == 2 else math.inf  # of the gap

    def converge(self, tolerance: float, settled: Callable[[], bool] = lambda: True) -> None:
        """Step until the relative gap is certified to be at most `tolerance`, and `settled()`."""
        while self.d.any():
            if self._estimate <= tolerance and settled():
                if self.certify() <= tolerance:
                    return
                self._roughness = max(self._roughness / 10, 1e-6)
            if self.steps >= MAX_STEPS:
                raise ConvergenceError(
                    f"p = {self.p:g}: the duality gap stalled at {self.certify():.1e}, above {tolerance:g}"
                )
            self.step()
        self.gap, self.moved, self.flow = 0.0, 0.0, np.zeros(len(self.d))

    @property
    def uncertainty(self) -> float:
        """About how far `x` may still move: the last step, or what the smoothing hides if that is more."""
        return 0.0 if self.p == 2 else max(self.moved, self._epsilon)

    def certify(self) -> float:
        """Make `flow` conserved. Hölder's inequality then bounds the least energy from below."""
        self.flow = self.edges.conserve(self.flow, self._conductance, 0.0 if self.load is None else self.load)
        self.gap = self._gap_of(self.flow)
        return self.gap

    def step(self) -> None:
        edges, p, w = self.edges, self._power, self.edges.weight
        unit = np.abs(self.d).max() if p > 2 else 1.0  # keeps large powers in range
        d, epsilon = self.d / unit if p > 2 else self.d, max(self._epsilon, 1e-17 * np.abs(self.x).max()) / unit
        gradient, conductance = np.empty(len(d)), np.empty(len(d))
        gain = 1.0 if self.load is None else self._norm() ** (2 - p)
        energy = sum(self._map(_edges.linearise, (w, d, self.flow / gain, gradient, conductance), p, epsilon))
        if p > 2:
            np.maximum(conductance, 1e-13 * w * (energy / dot(w, d * d + epsilon**2)), out=conductance)
        outflow = edges.divergence(gradient)
        if self.load is None:
            move, lift = edges.solve(conductance, -outflow[:, None], self._roughness)[:, 0], 0.0
        else:  # the outer power adds a term of rank one to the Hessian
            gain = energy ** (2 / p - 1)
            move, along = edges.solve(conductance, np.column_stack([self.load / gain - outflow, outflow]), 1e-6).T
            lift = (2 - p) * dot(outflow, move) / (energy + (2 - p) * dot(outflow, along))
            move = move - lift * along
        change = edges.apply(move)
        pull = 0.0 if self.load is None else dot(self.load, move)

        def objective(energy: float, length: float) -> float:
            return energy / p if self.load is None else energy ** (2 / p) / 2 - length * pull

        def at(length: float) -> float:
            return objective(sum(self._map(_edges.energy_at, (w, d, change), length, p, epsilon)), length)

        start, slope = objective(energy, 0), gain * dot(outflow, move) - pull
        length = _line_search(at, start, slope, stretch=p > 2)
        self.flow = gain * ((1 + lift) * gradient + conductance * change)
        self.x += length * unit * move
        self.d = edges.apply(self.x) + edges.offset
        self._conductance, self.steps, self.moved = conductance, self.steps + 1, unit * float(np.abs(move).max())
        self._power = min(self.p, 1.5 * p)
        self._epsilon *= SHRINK if length >= 1 else 0.5 if length >= 0.5 else 1
        self._estimate = self._gap_of(self.flow) if p == self.p and -slope < 1e-2 * abs(start) else math.inf

    def _norm(self) -> float:
        unit = float(np.abs(self.d).max())
        d = self.d / (unit or 1)
        return unit * sum(self._map(_edges.energy_at, (self.edges.weight, d, d), 0, self.p, 0)) ** (1 / self.p)

    def _gap_of(self, flow: Floats) -> float:
        q = self.p / (self.p - 1)
        works, norms = np.array(self._map(_edges.dual_terms, (self.edges.weight, self.d, flow), q)).T
        work, norm, largest = works.sum(), self._norm(), norms.max()
        if not (work > 0 and norm > 0):
            return 1.0 if norm else 0.0
        dual = largest * np.sum((norms / largest) ** q) ** (1 / q)
        if self.load is None:
            return max(0.0, -math.expm1(self.p * math.log(work / dual / norm)))
        return max(0.0, float(1 + (dual / norm) ** 2 - 2 * work / norm**2))

    def _map(self, kernel: Callable[..., Any], arrays: tuple[Floats, ...], *scalars: float) -> list[Any]:
        """The kernel's results on a slice of the edges for each thread."""
        m = len(arrays[0])
        parts = max(1, min(self.edges.threads, m // EDGES_PER_THREAD))
        pieces = [[array[m * i // parts : m * (i + 1) // parts] for array in arrays] for i in range(parts)]
        return parallel_map(lambda piece: kernel(*piece, *scalars), pieces, parts)


def _line_search(at: Callable[[float], float], start: float, slope: float, stretch: bool) -> float:
    """A step length that lowers the objective enough. A change too small for float64 to show passes."""
    if -slope <= 1e-13 * abs(start):
        return 1.0
    length, value = 1.0, at(1.0)
    while not value <= start + 1e-2 * length * slope + 1e-14 * abs(start) and length > 1e-12:
        length /= 2
        value = at(length)
    while stretch and 1 <= length < 16 and (further := at(2 * length)) < value - 1e-14 * abs(start):
        length, value = 2 * length, further
    return length
