"""Compare methods on labels that are known: online, or with some held out."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, as_values, factorize
from spinelearn._utils.checks import integer, number
from spinelearn.graph.core import Graph, as_graph
from spinelearn.learners.auto.inputs import checked_base_scores
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.methods import make_learner, parameters
from spinelearn.study import metrics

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
    f1 : float
        The F1 score: of the class `positive`, or the mean over the classes.
    roc_auc : float
        Likewise, the area under the ROC curve of a class's score against all other classes. It is NaN online.
    average_precision : float
        Likewise, the average precision.
    confidence : ndarray or None
        For each hidden label, the prediction's confidence. None online, and where scores are no probabilities.
    selection : str or None
        "chosen" or "random" where the two are compared, and otherwise None.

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
    f1: float = math.nan
    roc_auc: float = math.nan
    average_precision: float = math.nan
    confidence: Array | None = None
    selection: str | None = None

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
    *,
    features: Any = None,
    base_scores: Any = None,
    chosen: bool = False,
    positive: Any = None,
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
    features : array-like, sparse matrix or DataFrame, optional
        A row for each vertex, for the methods that take it, as `spinelearn.Auto` does.
    base_scores : array-like or DataFrame, optional
        Another model's probabilities, likewise. That model must not have been trained on `labels`, or the hidden
        ones are not hidden.
    chosen : bool, default=False
        Compare two ways to spend each budget, neither of which knows the classes: a uniform sample, and the vertices
        that the method's `suggest` asks for. A round asks for one for each class, or a quarter as many as are known
        if that is more. The time spent on choosing is not counted.
    positive : hashable, optional
        The class whose F1, area under the ROC curve and average precision are wanted. By default, each is the mean
        over the classes.

    Returns
    -------
    list of Outcome
        One for each budget, draw and method, in that order. With `chosen` there are two, the random one first.

    Raises
    ------
    ValueError
        If there are no labels, a vertex has two, a budget leaves none to test, or no method takes the
        `features` or `base_scores`.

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
    seed = integer("seed", seed)
    vertices, labels = distinct_labels(graph, vertices, labels)
    classes = sorted(factorize(labels)[1].tolist())
    if positive is not None and positive not in classes:
        raise ValueError(f"positive is {positive!r}, which is not among the labels")
    if budgets is None and (chosen or base_scores is not None):
        raise ValueError("chosen labels and base scores need budgets: they have no place in the online game")
    if base_scores is not None:
        base_scores = checked_base_scores(graph.ids, base_scores)
        if base_scores.shape[1] != len(classes):
            raise ValueError(f"base_scores has {base_scores.shape[1]} columns, but there are {len(classes)} classes")
    given = {"features": features, "base_scores": base_scores}
    methods = with_vertex_data(methods, {name: value for name, value in given.items() if value is not None})
    task = _Task(graph, vertices, labels, classes, positive)
    draws = range(integer("repeats", repeats, 1))
    params = {(method, draw): {"seed": seed + draw, **own} for method, own in methods.items() for draw in draws}
    codes, _ = factorize(labels)
    settings: list[float | None] = [None] if budgets is None else [number("each budget", size) for size in budgets]
    counts = [0 if budget is None else int(_quota(codes, budget).sum()) for budget in settings]
    for budget, count in zip(settings, counts):
        if count == len(codes):
            raise ValueError(f"a budget of {budget:g} reveals all {len(codes)} labels, and leaves none to test")

    @cache
    def choices(method: str, draw: int) -> Array:
        return task.choose(method, params[method, draw], counts)

    outcomes = []
    for budget, count in zip(settings, counts):
        for draw in draws:
            rng = np.random.default_rng([seed, draw])
            if budget is None:
                shown = np.zeros(len(codes), bool)
            else:
                shown = rng.permutation(len(codes)) < count if chosen else reveal(codes, budget, rng)
            tested = rng.permutation(np.flatnonzero(~shown))
            for method in methods:
                begin(method)
                outcome = task.run(method, params[method, draw], budget, shown, tested)
                outcomes.append(replace(outcome, selection="random") if chosen else outcome)
                if chosen:
                    asked = np.isin(np.arange(len(codes)), choices(method, draw)[:count])
                    outcome = task.run(method, params[method, draw], budget, asked, np.flatnonzero(~asked))
                    outcomes.append(replace(outcome, selection="chosen"))
    return outcomes


class _Task:
    """A graph with its known labels, to which masks and positions refer."""

    def __init__(self, graph: Graph, vertices: Array, labels: Array, classes: list[Any], positive: Any) -> None:
        self.graph = graph
        self.vertices = vertices  # in the graph's order
        self.labels = labels
        self.code_of = {label: code for code, label in enumerate(classes)}
        self.codes = self._encoded(labels)
        self.positive = None if positive is None else self.code_of[positive]

    def _encoded(self, labels: Array) -> Array:
        """The position of each label among the sorted classes."""
        codes, distinct = factorize(labels)
        return np.array([self.code_of[label] for label in distinct.tolist()], np.int64)[codes]

    def _learner(self, method: str, params: Mapping[str, Any], shown: Array) -> Learner:
        """A learner that knows the labels `shown`. It gets the base scores of the classes among them."""
        params = dict(params)
        if params.get("base_scores") is not None:
            present = np.unique(self.codes[shown])
            scores = checked_base_scores(self.graph.ids, params["base_scores"])
            params["base_scores"] = scores[:, present] if len(present) > 1 else None
        learner = make_learner(self.graph, method, **params)
        if len(self.codes[shown]):
            learner.learn_many(self.vertices[shown], self.labels[shown])
        return learner

    def choose(self, method: str, params: Mapping[str, Any], counts: list[int]) -> Array:
        """The labels that the method asks for, in order. A round ends at each of `counts`."""
        rows = self.graph.ids.rows(self.vertices)
        asked = np.zeros(0, np.int64)
        for count in sorted(counts):
            while len(asked) < count:
                size = min(max(len(self.code_of), len(asked) // 4), count - len(asked))
                batch = self._learner(method, params, asked).suggest(size, among=self.vertices)
                asked = np.append(asked, rows.searchsorted(self.graph.ids.rows(batch)))
        return asked

    def run(self, method: str, params: Mapping[str, Any], budget: float | None, shown: Array, tested: Array) -> Outcome:
        """Learn the labels `shown` and predict those `tested`; without a budget, learn each of these in turn."""
        truth = self.codes[tested]
        start = time.perf_counter()
        learner = self._learner(method, params, shown)
        if budget is None:
            guesses = learner.run(self.vertices[tested], self.labels[tested]).predictions
        else:
            prediction = learner.predict_many(self.vertices[tested])
            guesses = prediction.labels
        seconds = time.perf_counter() - start
        predicted = np.full(len(tested), -1)
        predicted[~np.ma.getmaskarray(guesses)] = self._encoded(guesses.compressed())
        balanced_accuracy, f1 = metrics.of_labels(truth, predicted, self.positive)
        outcome = Outcome(method, budget, predicted != truth, balanced_accuracy, seconds, f1)
        if budget is None:
            return outcome
        columns = dict(zip(self._encoded(prediction.classes).tolist(), prediction.scores.T))
        roc_auc, average_precision = metrics.of_scores(truth, columns, self.positive)
        confidence = prediction.confidence if learner.traits.probabilities else None
        return replace(outcome, roc_auc=roc_auc, average_precision=average_precision, confidence=confidence)


def _quota(codes: Array, budget: float) -> Array:
    """How many labels of each class a budget reveals."""
    sizes = np.bincount(codes)
    return np.maximum(np.round(budget * sizes), 1) if budget < 1 else np.minimum(sizes, np.ceil(budget))


def reveal(codes: Array, budget: float, rng: np.random.Generator) -> Array:
    """A mask of `budget` labels for each class if that is 1 or more, else of that share; at least one for each."""
    sizes = np.bincount(codes)
    shuffled = rng.permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    class_starts = np.cumsum(sizes) - sizes
    place_in_class = np.empty(len(codes), np.int64)
    place_in_class[by_class] = np.arange(len(codes)) - class_starts[codes[by_class]]
    return place_in_class < _quota(codes, budget)[codes]


def with_params(methods: Methods) -> Mapping[str, Mapping[str, Any]]:
    """Each method's parameters, by its name."""
    return methods if isinstance(methods, Mapping) else {method: {} for method in methods}


def with_vertex_data(methods: Methods, data: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each method's parameters, with those of `data` that it takes. Some method must take each."""
    result = {}
    for method, params in with_params(methods).items():
        takes = parameters(method)  # refuses an unknown name before any work
        result[method] = {name: value for name, value in data.items() if name in takes} | dict(params)
    for name in data.keys() - {name for params in result.values() for name in params}:
        raise ValueError(f"none of the methods takes {name}: add 'auto'")
    return result


def distinct_labels(graph: Graph, vertices: Any, labels: Any) -> tuple[Array, Array]:
    """Each vertex once: one that is listed twice would be tested on a label that it was shown."""
    checker = make_learner(graph, "mincut")
    checker.learn_many(vertices, labels)  # refuses bad and contradictory labels, and computes nothing
    rows, first = np.unique(graph.ids.rows(vertices), return_index=True)
    if not len(rows):
        raise ValueError("no labels were given")
    return graph.ids.take(rows), as_values(labels, "labels")[first]


def grouped(outcomes: Sequence[Outcome]) -> dict[tuple[str, float | None, str | None], list[Outcome]]:
    """The draws of each method, budget and selection."""
    groups: dict[tuple[str, float | None, str | None], list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault((outcome.method, outcome.budget, outcome.selection), []).append(outcome)
    return groups


def describe_budget(budget: float) -> str:
    """A budget as tables and figures show it."""
    return f"{budget:g} a class" if budget >= 1 else f"{100 * budget:g}%"
