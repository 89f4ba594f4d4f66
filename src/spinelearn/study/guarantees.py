"""The bounds that apply to a labelled graph, beside the errors that are observed on it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from spinelearn import bounds
from spinelearn._utils.arrays import Array, factorize
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import Graph, as_graph
from spinelearn.graph.cuts import cut
from spinelearn.learners.methods import make_learner
from spinelearn.study.evaluation import Methods, describe_budget, distinct_labels, evaluate, with_params

Row = dict[str, Any]


def compare_bounds(
    graph: Any,
    vertices: Any,
    labels: Any,
    methods: Methods,
    budgets: Sequence[float] | None = None,
    delta: float = 0.05,
    seed: int = 0,
) -> list[Row]:
    """Set each method's observed errors beside the bound that applies to it.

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
        Sizes of uniform samples: shares below 1, or else that many times the number of classes. The test error after
        each is set beside the training error plus (3.12). By default, the mistakes in one random online game are set
        beside the mistake bound.
    delta : float, default=0.05
        The probability with which (3.12) may fail.
    seed : int, default=0
        For the samples, the order and the methods.

    Returns
    -------
    list of dict
        A row for each budget and method, with the keys "method", "measure", "observed", "bound" and "note". The note
        gives the theorem and whether it is vacuous; or, where the bound is None, why none applies.

    Raises
    ------
    ValueError
        If there are no labels, a vertex has two, or a budget leaves none to test.

    Notes
    -----
    A mistake bound needs every vertex's label. Any labelling that agrees with `labels` gives a valid one, so `MinCut`
    fills in the rest.

    References
    ----------
    Thesis, Table 6.1 and equation (3.12).

    Examples
    --------
    Two cliques of diameter 2 / 50 give the bound 2 + 4 × 0.04:

    >>> from spinelearn import generators
    >>> from spinelearn.study import compare_bounds
    >>> graph, labels = generators.barbell(50)
    >>> for row in compare_bounds(graph, range(100), labels, ["harmonic", "poisson"]):
    ...     print(row["bound"], row["note"])
    2.16 (4.32)
    None the thesis gives no mistake bound for Poisson
    """
    graph = as_graph(graph)
    vertices, labels = distinct_labels(graph, vertices, labels)
    if budgets is None:
        return list(_mistake_rows(graph, vertices, labels, methods, seed))
    return list(_risk_rows(graph, vertices, labels, methods, budgets, delta, seed))


def _mistake_rows(graph: Graph, vertices: Array, labels: Array, methods: Methods, seed: int) -> Iterator[Row]:
    chosen = with_params(methods)
    codes, _ = factorize(labels)
    full_labelling = _filled_labels(graph, vertices, codes, "mincut", {})
    for outcome in evaluate(graph, vertices, labels, chosen, repeats=1, seed=seed):
        learner = make_learner(graph, outcome.method, **{"seed": seed, **chosen[outcome.method]})
        observed = {"method": outcome.method, "measure": "mistakes", "observed": int(outcome.wrong.sum())}
        yield observed | _bound_or_reason(learner.mistake_bound, full_labelling)


def _risk_rows(
    graph: Graph, vertices: Array, labels: Array, methods: Methods, budgets: Sequence[float], delta: float, seed: int
) -> Iterator[Row]:
    n_labels = len(labels)
    n_classes = len(factorize(labels)[1])
    order = np.random.default_rng(seed).permutation(n_labels)
    vertices = vertices[order]
    labels = labels[order]

    @cache
    def clustering() -> tuple[Array, float]:
        clusters = bounds.resistance_kmeans(graph, min(graph.n_components + 1, graph.n_vertices), seed)
        return clusters, bounds.spread(graph, clusters)

    def risk_bound(predicted: Array, training_error: float, m: int) -> Bound:
        if n_labels < graph.n_vertices or n_classes > 2:
            raise NotApplicable("(3.12) needs two classes, and a sample drawn from all the vertices")
        clusters, rho = clustering()
        return Bound(
            training_error + bounds.cluster_gap(graph, clusters, m, cut(graph, predicted), delta, rho), "(3.12)", 1
        )

    for budget in budgets:
        m = max(1, round(budget * n_labels) if budget < 1 else int(budget) * n_classes)
        if m >= n_labels:
            raise ValueError(f"a budget of {budget:g} reveals all {n_labels} labels, and leaves none to test")
        measure = f"error after {describe_budget(budget) if budget < 1 else m} drawn uniformly"
        for method, params in with_params(methods).items():
            predicted = _filled_labels(graph, vertices[:m], labels[:m], method, {"seed": seed, **params})
            wrong = predicted[graph.ids.rows(vertices)] != labels
            observed = {"method": method, "measure": measure, "observed": round(float(wrong[m:].mean()), 4)}
            yield observed | _bound_or_reason(risk_bound, predicted, float(wrong[:m].mean()), m)


def _filled_labels(graph: Graph, vertices: Array, labels: Array, method: str, params: dict[str, Any]) -> Array:
    """A label for every vertex. Unlike `label`, it does not warn of a sample that happens to have one class."""
    learner = make_learner(graph, method, **params)
    learner.learn_many(vertices, labels)
    return learner.predict_many().labels.data


def _bound_or_reason(compute: Callable[..., Bound], *arguments: Any) -> Row:
    try:
        bound = compute(*arguments)
    except NotApplicable as reason:
        return {"bound": None, "note": str(reason)}
    return {"bound": round(float(bound), 4), "note": bound.theorem + (", vacuous" if bound.vacuous else "")}
