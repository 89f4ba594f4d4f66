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
    """The result of one method on one random draw.

    Attributes
    ----------
    method : str
        The method's name.
    budget : float or None
        The labels that were revealed, as in `evaluate`; None for an online game.
    wrong : ndarray of bool
        For each trial, or each hidden label, whether it was missed. An undetermined vertex counts as wrong.
    balanced_accuracy : float
        The mean over the classes of the share that was right.
    seconds : float
        The time taken, set-up included.

    Examples
    --------
    >>> import numpy as np
    >>> from spinelearn.study import Outcome
    >>> Outcome("spine", None, np.array([True, False, False, False]), 0.75, 0.01).accuracy
    0.75
    """

    method: str
    budget: float | None
    wrong: Array
    balanced_accuracy: float
    seconds: float

    @property
    def accuracy(self) -> float:
        """The share of the predictions that were right."""
        return 1 - float(self.wrong.mean())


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
    """Compare methods on known labels. All methods meet the same random draws.

    Parameters
    ----------
    graph : Graph or graph-like
        Anything that `spinelearn.Graph` accepts.
    vertices : array-like
        The ids of the labelled vertices.
    labels : array-like
        Their labels.
    methods : sequence of str, or mapping
        Names in `spinelearn.METHODS`, or a mapping from each name to its parameters.
    budgets : sequence of float, optional
        For each budget, some labels are revealed and the rest predicted. A budget of 1 or more is a number for each
        class; a smaller one is a share of each class, and at least one label. By default, the online game is played
        instead, in random order.
    repeats : int, default=3
        The number of draws for each budget, or of orders.
    seed : int, default=0
        For the draws and the methods.
    begin : callable, optional
        Is called with the method's name as each run starts.

    Returns
    -------
    list of Outcome
        One for each budget, draw and method, in that order.

    Raises
    ------
    ValueError
        If there are no labels, a vertex has two, or a budget leaves none to test.

    References
    ----------
    Thesis, section 1.1.1, sets out the online and transductive settings.

    Examples
    --------
    One label in each of two cliques settles the other 18 vertices:

    >>> from spinelearn import generators
    >>> from spinelearn.study import evaluate
    >>> graph, labels = generators.barbell(10)
    >>> (outcome,) = evaluate(graph, range(20), labels, ["poisson"], budgets=[1], repeats=1)
    >>> len(outcome.wrong), outcome.accuracy
    (18, 1.0)
    """
    graph = as_graph(graph)
    chosen = with_params(methods)
    vertices, labels = distinct_labels(graph, vertices, labels)
    codes, _ = factorize(labels)
    for method in chosen:
        parameters(method)  # refuses an unknown name before any work
    outcomes = []
    for budget in [None] if budgets is None else [number("each budget", budget) for budget in budgets]:
        for draw in range(integer("repeats", repeats, 1)):
            rng = np.random.default_rng([integer("seed", seed), draw])
            shown = np.zeros(len(codes), bool) if budget is None else reveal(codes, budget, rng)
            tested = rng.permutation(np.flatnonzero(~shown))
            if not len(tested):
                raise ValueError(f"a budget of {budget:g} reveals all {len(codes)} labels, and leaves none to test")
            for method, params in chosen.items():
                begin(method)
                start = time.perf_counter()
                learner = make_learner(graph, method, **{"seed": seed + draw, **params})
                if budget is None:
                    wrong = learner.run(vertices[tested], labels[tested]).wrong
                else:
                    learner.learn_many(vertices[shown], labels[shown])
                    wrong = np.ma.filled(learner.predict_many(vertices[tested]).labels != labels[tested], True)
                seconds = time.perf_counter() - start
                outcomes.append(Outcome(method, budget, wrong, _balanced_accuracy(codes[tested], wrong), seconds))
    return outcomes


def reveal(codes: Array, budget: float, rng: np.random.Generator) -> Array:
    """A mask of `budget` labels for each class if that is 1 or more, else of that share; at least one for each."""
    sizes = np.bincount(codes)
    quota = np.maximum(np.round(budget * sizes), 1) if budget < 1 else np.full(len(sizes), budget)
    shuffled = rng.permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    class_starts = np.cumsum(sizes) - sizes
    place_in_class = np.empty(len(codes), np.int64)
    place_in_class[by_class] = np.arange(len(codes)) - class_starts[codes[by_class]]
    return place_in_class < quota[codes]


def _balanced_accuracy(codes: Array, wrong: Array) -> float:
    sizes = np.bincount(codes)
    is_tested = sizes > 0
    return 1 - float(np.mean(sums_by(codes, wrong)[is_tested] / sizes[is_tested]))


def with_params(methods: Methods) -> Mapping[str, Mapping[str, Any]]:
    """Each method's parameters, by its name."""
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
    """A budget as tables and figures show it."""
    return f"{budget:g} a class" if budget >= 1 else f"{100 * budget:g}%"
