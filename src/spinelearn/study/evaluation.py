"""Compare methods on labels that are known: online, or with some held out."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, as_values, factorize, sums_by
from spinelearn._utils.checks import integer, number
from spinelearn.graph.core import Graph, as_graph
from spinelearn.learners.methods import make_learner, parameters

Methods = Sequence[str] | Mapping[str, Mapping[str, Any]]  # names, or names with their parameters


@dataclass(frozen=True, eq=False)
class Outcome:
    """One method on one draw. `budget` is None for an online game. An undetermined vertex counts as wrong."""

    method: str
    budget: float | None
    wrong: Array  # for each trial, or each hidden label
    balanced_accuracy: float
    seconds: float  # set-up included

    @property
    def accuracy(self) -> float:
        return 1 - float(self.wrong.mean())


def reveal(codes: Array, budget: float, rng: np.random.Generator) -> Array:
    """A mask of `budget` labels for each class if that is 1 or more, else of that share; at least one for each."""
    order = rng.permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    sizes = np.bincount(codes)
    quota = np.maximum(np.round(budget * sizes), 1) if budget < 1 else np.full(len(sizes), budget)
    shown = np.empty(len(codes), bool)
    shown[order] = np.arange(len(codes)) - (np.cumsum(sizes) - sizes)[codes[order]] < quota[codes[order]]
    return shown


def evaluate(
    graph: Any,
    vertices: Any,
    labels: Any,
    methods: Methods,
    budgets: Sequence[float] | None = None,
    repeats: int = 3,
    seed: int = 0,
    begin: Callable[[str], None] = lambda name: None,
) -> list[Outcome]:
    """Without `budgets`, play the online game in `repeats` random orders. With them, reveal that many labels (see
    `reveal`) and predict the rest. All methods meet the same draws. `begin` hears of each run as it starts.

    >>> from spinelearn import generators
    >>> graph, labels = generators.barbell(10)
    >>> evaluate(graph, range(20), labels, ["poisson"], budgets=[1])[0].accuracy
    1.0
    """
    graph = as_graph(graph)
    chosen = with_params(methods)
    vertices, labels = distinct_labels(graph, vertices, labels)
    codes, outcomes = factorize(labels)[0], []
    for method in chosen:
        parameters(method)
    for budget in [None] if budgets is None else [number("each budget", budget) for budget in budgets]:
        for draw in range(integer("repeats", repeats, 1)):
            rng = np.random.default_rng([integer("seed", seed), draw])
            shown = np.zeros(len(codes), bool) if budget is None else reveal(codes, budget, rng)
            tested = rng.permutation(np.flatnonzero(~shown))
            if not len(tested):
                raise ValueError(f"a budget of {budget:g} reveals all {len(codes)} labels, and leaves none to test")
            for method, params in chosen.items():
                begin(method)
                start, learner = time.perf_counter(), make_learner(graph, method, **{"seed": seed + draw, **params})
                if budget is None:
                    wrong = learner.run(vertices[tested], labels[tested]).wrong
                else:
                    learner.learn_many(vertices[shown], labels[shown])
                    wrong = np.ma.filled(learner.predict_many(vertices[tested]).labels != labels[tested], True)
                seconds, sizes = time.perf_counter() - start, np.bincount(codes[tested])
                balanced = 1 - np.mean(sums_by(codes[tested], wrong)[sizes > 0] / sizes[sizes > 0])
                outcomes.append(Outcome(method, budget, wrong, float(balanced), seconds))
    return outcomes


def with_params(methods: Methods) -> Mapping[str, Mapping[str, Any]]:
    return methods if isinstance(methods, Mapping) else {method: {} for method in methods}


def distinct_labels(graph: Graph, vertices: Any, labels: Any) -> tuple[Array, Array]:
    """Each vertex once: one that is listed twice would be tested on a label that it was shown."""
    checker = make_learner(graph, "mincut")
    checker.learn_many(vertices, labels)  # refuses bad and contradictory labels, and computes nothing
    rows, first = np.unique(graph.ids.rows(vertices), return_index=True)
    if not len(rows):
        raise ValueError("no labels were given")
    return graph.ids.take(rows), as_values(labels, "labels")[first]


def grouped(outcomes: Sequence[Outcome]) -> dict[tuple[str, float | None], list[Outcome]]:
    """The draws of each method and budget."""
    groups: dict[tuple[str, float | None], list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault((outcome.method, outcome.budget), []).append(outcome)
    return groups


def describe_budget(budget: float) -> str:
    return f"{budget:g} a class" if budget >= 1 else f"{100 * budget:g}%"
