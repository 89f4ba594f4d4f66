"""The bounds that apply to a labelled graph, beside the errors that are observed on it."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from spinelearn import bounds
from spinelearn._utils.arrays import Array, factorize
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import Graph, as_graph
from spinelearn.graph.cuts import cut
from spinelearn.learners.methods import label, make_learner
from spinelearn.study.evaluation import Methods, describe_budget, distinct_labels, evaluate, grouped, with_params


def compare_bounds(
    graph: Any,
    vertices: Any,
    labels: Any,
    methods: Methods,
    budgets: Sequence[float] | None = None,
    delta: float = 0.05,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """A row for each method and budget, with what was `observed`, its `bound` or None, and a `note` that gives the
    theorem, says that it is vacuous, or says why none applies.

    Without `budgets`: the mistakes in one random online game, and the mistake bound. Any labelling that agrees with
    `labels` gives a valid one, so `MinCut` fills in the rest. With shares as `budgets`: the test error after a uniform
    sample, and the training error plus (3.12).

    >>> from spinelearn import generators
    >>> graph, labels = generators.barbell(30)
    >>> [row["note"] for row in compare_bounds(graph, range(60), labels, ["harmonic", "poisson"])]
    ['(4.32)', 'the thesis gives no mistake bound for Poisson']
    """
    graph = as_graph(graph)
    chosen = with_params(methods)
    vertices, labels = distinct_labels(graph, vertices, labels)
    codes, rows = factorize(labels)[0], []
    if budgets is None:
        full = label(graph, vertices, codes, "mincut").labels.data
        for (method, _), (outcome,) in grouped(evaluate(graph, vertices, labels, chosen, None, 1, seed)).items():
            learner = make_learner(graph, method, **{"seed": seed, **chosen[method]})
            bound = _attempt(learner.mistake_bound, full)
            rows.append({"method": method, "measure": "mistakes", "observed": int(outcome.wrong.sum()), **bound})
        return rows
    clustering = cache(lambda: _clustering(graph, seed))
    for budget in budgets:
        order = np.random.default_rng(seed).permutation(len(codes))
        m = max(1, round(budget * len(codes)) if budget < 1 else int(budget) * (int(codes.max()) + 1))
        if m >= len(codes):
            raise ValueError(f"a budget of {budget:g} reveals all {len(codes)} labels, and leaves none to test")
        for method, params in chosen.items():
            guess = label(graph, vertices[order[:m]], labels[order[:m]], method, **{"seed": seed, **params}).labels.data
            wrong = guess[graph.ids.rows(vertices[order])] != labels[order]
            measure = f"error after {describe_budget(budget) if budget < 1 else m} drawn uniformly"
            bound = _attempt(_risk, graph, codes, guess, float(wrong[:m].mean()), m, delta, clustering)
            rows.append({"method": method, "measure": measure, "observed": round(float(wrong[m:].mean()), 4), **bound})
    return rows


def _clustering(graph: Graph, seed: int) -> tuple[Array, float]:
    clusters = bounds.resistance_kmeans(graph, min(graph.n_components + 1, graph.n_vertices), seed)
    return clusters, bounds.spread(graph, clusters)


def _risk(
    graph: Graph,
    codes: Array,
    guess: Array,
    error: float,
    m: int,
    delta: float,
    clustering: Callable[[], tuple[Array, float]],
) -> Bound:
    if len(codes) < graph.n_vertices or codes.max() > 1:
        raise NotApplicable("(3.12) needs two classes, and a sample drawn from all the vertices")
    clusters, rho = clustering()
    return Bound(error + bounds.cluster_gap(graph, clusters, m, cut(graph, guess), delta, rho), "(3.12)", 1)


def _attempt(compute: Callable[..., Bound], *arguments: Any) -> dict[str, Any]:
    try:
        bound = compute(*arguments)
    except NotApplicable as reason:
        return {"bound": None, "note": str(reason)}
    return {"bound": round(float(bound), 4), "note": bound.theorem + (", vacuous" if bound.vacuous else "")}
