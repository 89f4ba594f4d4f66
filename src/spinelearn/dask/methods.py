"""Harmonic and Poisson scores on a graph in parts. The last class needs no solve, as each row has a known sum."""

import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.dask.known import Labels, Tally
from spinelearn.dask.parts import Field, Part, PartedGraph, group_sums
from spinelearn.dask.solver import Solver
from spinelearn.learners.laplacian.poisson import FADED, LEAKS
from spinelearn.learners.laplacian.precision import LAST_ERROR
from spinelearn.solvers.laplacian.spreading import normalised

FIRST_ERROR = 1e-5
CLOSE_CALLS = 5e-4  # the share of a part's vertices whose lead may be within the error of the solve
OVERESTIMATE = 4  # the solver's bound is about ten times the worst error

Given = tuple[Rows, Rows]  # a part's labelled rows, and their codes


class Problem(NamedTuple):
    """A graph and its labels. A vertex's group is its row in the `tally`."""

    graph: PartedGraph
    labels: Labels
    positions: Array  # of the labels
    label_groups: Rows
    tally: Tally
    group: Field
    given: list[Given]
    solver: Callable[[PartedGraph, Field | None, Field], Solver]  # from the excess and the free vertices


def harmonic(problem: Problem) -> tuple[Field, Floats]:
    """The scores, and the scale of each group's."""
    tasks = problem.graph.tasks
    tally = problem.tally
    free = tasks.map(_free, problem.group, problem.given, tally=tally)
    solver = problem.solver(problem.graph, None, free)
    start = tasks.map(_at_labels, problem.group, problem.given, tally=tally, centred=False)

    def finish(x: Field) -> tuple[Field, Floats]:
        return tasks.map(_chances, x, problem.group, tally=tally), np.ones(len(tally.counts))

    return solve_decisively(solver, None, start, len(problem.labels.classes) - 1, finish)


def poisson(problem: Problem) -> tuple[Field, Floats]:
    """The scores, and the scale of each group's.

    One vertex of each component is joined to ground. The sources sum to 0, so that only shifts the potentials.
    """
    graph = problem.graph
    tasks = graph.tasks
    tally = problem.tally
    count = len(tally.counts)
    degrees = tasks.map(Part.degrees, graph.parts)
    heaviest = tasks.submit(0, _grounded_vertices, tasks.map(_heaviest, degrees, problem.group, count=count))
    excess = tasks.map(_ground, degrees, range(len(degrees)), heaviest=heaviest)
    solver = problem.solver(graph, excess, tasks.map(tally.contested.take, problem.group))
    sources = tasks.map(_at_labels, problem.group, problem.given, tally=tally, centred=True)

    def finish(x: Field) -> tuple[Field, Floats]:
        totals = graph.total(tasks.map(_totals, x, degrees, problem.group, count=count))
        return _with_scales(problem, tasks.map(_centred, x, problem.group, totals=totals))

    return solve_decisively(solver, sources, tasks.map(np.zeros_like, sources), len(problem.labels.classes) - 1, finish)


def leaking_poisson(problem: Problem, class_size: float) -> tuple[Field, Floats]:
    """As `poisson`, where classes of this size share columns: see `Poisson`'s own `_local_scores`."""
    graph = problem.graph
    tasks = graph.tasks
    k = len(problem.labels.classes) - 1
    free = tasks.map(problem.tally.contested.take, problem.group)
    sources = tasks.map(_at_labels, problem.group, problem.given, tally=problem.tally, centred=True)
    leaks = tasks.map(operator.mul, tasks.map(Part.degrees, graph.parts), rate=LEAKS / class_size)
    x = problem.solver(graph, leaks, free).solve(sources, tasks.map(np.zeros_like, sources), k, FIRST_ERROR)
    highest = tasks.map(_highest, x)
    least = FADED * max(tasks.gather(tasks.map(np.max, highest)))
    faded = tasks.map(_faded, highest, free, least=least)
    if any(tasks.gather(tasks.map(np.any, faded))):
        leaks = tasks.map(np.where, faded, [0.0] * len(faded), leaks)
        x = problem.solver(graph, leaks, free).solve(sources, x, k, FADED * FIRST_ERROR)
    return _with_scales(problem, tasks.map(_with_last_class, x, total=0))


def _with_scales(problem: Problem, potentials: Field) -> tuple[Field, Floats]:
    tasks = problem.graph.tasks
    count = len(problem.tally.counts)
    largest = tasks.gather(tasks.map(_largest, potentials, problem.group, problem.given, count=count))
    return potentials, np.maximum(np.max(largest, axis=0), 1e-300)


def solve_decisively(
    solver: Solver, sources: Field | None, x: Field, k: int, finish: Callable[[Field], tuple[Field, Floats]]
) -> tuple[Field, Floats]:
    """The scores and scales that `finish` makes of a solution, once nearly every lead is beyond its error."""
    error = FIRST_ERROR
    while True:
        x = solver.solve(sources, x, k, error)
        scores, scales = finish(x)
        lead = min(solver.tasks.gather(solver.tasks.map(_small_lead, scores))) / scales.max()
        if error <= max(LAST_ERROR, OVERESTIMATE * lead):
            return scores, scales
        error = max(LAST_ERROR, OVERESTIMATE * lead / 2)
        del scores


def _small_lead(scores: Floats) -> float:
    """The lead of the top score over the next that all but a few rows exceed. Rows of 0 do not count."""
    top = np.full(len(scores), -np.inf)
    second = top.copy()
    for column in scores.T:  # much quicker than a reduction along short rows
        np.maximum(second, np.minimum(top, column), out=second)
        np.maximum(top, column, out=top)
    leads = (top - second)[top != 0]
    return float(np.quantile(leads, CLOSE_CALLS, method="lower")) if len(leads) else np.inf


def _free(group: Rows, given: Given, tally: Tally) -> Array:
    free = tally.contested.take(group)
    free[given[0]] = False
    return free


def _at_labels(group: Rows, given: Given, tally: Tally, centred: bool) -> Floats:
    """Each label as a row with a 1, less the mean label of its component if `centred`; without the last class."""
    rows, codes = given
    k = tally.counts.shape[1]
    values = np.zeros((len(group), k - 1))
    values[rows] = codes[:, None] == np.arange(k - 1)
    if centred:
        counts = tally.counts[group[rows]]
        values[rows] -= counts[:, :-1] / counts.sum(axis=1, keepdims=True)
    return values


def _with_last_class(x: Floats, total: float) -> Floats:
    return np.column_stack([x, total - np.einsum("ij->i", x)])


def _highest(x: Floats) -> Floats:
    return _with_last_class(x, 0).max(axis=1)


def _faded(highest: Floats, free: Array, least: float) -> Array:
    return free & (highest < least)


def _chances(x: Floats, group: Rows, tally: Tally) -> Floats:
    return normalised(_with_last_class(x, 1) * (tally.counts > 0).take(group, axis=0))


def _heaviest(degrees: Floats, group: Rows, count: int) -> tuple[Floats, Array]:
    """For each group, the largest degree in this part, and a row that has it."""
    largest = np.zeros(count)
    np.maximum.at(largest, group, degrees)
    rows = np.flatnonzero(degrees == largest.take(group))
    row_of = np.zeros(count, np.int64)
    row_of[group[rows]] = rows
    return largest, row_of


def _grounded_vertices(heaviest: list[tuple[Floats, Array]]) -> list[Array]:
    """For each part, the rows that are the heaviest of their groups."""
    owner = np.argmax([largest for largest, _ in heaviest], axis=0)
    return [rows[(owner == p) & (largest > 0)] for p, (largest, rows) in enumerate(heaviest)]


def _ground(degrees: Floats, p: int, grounded: list[Array]) -> Floats:
    excess = np.zeros(len(degrees))
    excess[grounded[p]] = degrees[grounded[p]]
    return excess


def _totals(x: Floats, degrees: Floats, group: Rows, count: int) -> Floats:
    """For each group, the sums of the columns of `x` weighted by the degrees, and then the sum of those."""
    return np.column_stack([group_sums(group, count, x, degrees), group_sums(group, count, degrees)])


def _centred(x: Floats, group: Rows, totals: Floats) -> Floats:
    means = totals[:, :-1] / np.maximum(totals[:, -1:], 1e-300)
    return _with_last_class(x - means.take(group, axis=0), 0)


def _largest(scores: Floats, group: Rows, given: Given, count: int) -> Floats:
    """The largest magnitude in each group. Potentials are extreme where they have sources."""
    largest = np.zeros(count)
    np.maximum.at(largest, group[given[0]], np.abs(scores[given[0]]).max(axis=1))
    return largest
