"""Figures. Each function returns a matplotlib `Figure`, made without pyplot, so that it needs no display."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, as_values, plain
from spinelearn._utils.checks import integer, optional_module
from spinelearn.graph.core import Graph, as_graph
from spinelearn.graph.cuts import labelling_codes
from spinelearn.learners.base.results import Prediction
from spinelearn.study import metrics
from spinelearn.study.evaluation import Outcome, describe_budget, grouped
from spinelearn.study.scaling import core_curves, curves, growth_exponents
from spinelearn.trees.spanning import linearize

__all__ = ["accuracy_by_budget", "graph_and_spine", "mistakes_over_time", "reliability", "scaling"]

MOST_DRAWN = 2000  # vertices that get a layout of their own
COLOURS = 10  # in matplotlib's cycle
LEAST_SHARE = 0.005  # of the predictions; a bin with fewer is a dot off the reliability curve


def mistakes_over_time(outcomes: Sequence[Outcome]) -> Any:
    """Plot each method's mistakes so far against the trials: the mean over the orders, and their range.

    Parameters
    ----------
    outcomes : sequence of Outcome
        From `evaluate` without budgets.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with its ``savefig`` method.

    Raises
    ------
    ImportError
        If matplotlib is not installed.

    References
    ----------
    Thesis, section 1.1.1, sets out the online game.

    Examples
    --------
    With one class, only the first trial is a mistake:

    >>> from spinelearn import generators
    >>> from spinelearn.study import evaluate, plots
    >>> outcomes = evaluate(generators.path(4)[0], range(4), ["a"] * 4, ["spine"])
    >>> plots.mistakes_over_time(outcomes).axes[0].lines[0].get_ydata().tolist()
    [1.0, 1.0, 1.0, 1.0]
    """
    figure, axes = new_figure()
    for i, ((method, _, _), draws) in enumerate(grouped(outcomes).items()):
        trials = np.unique(np.linspace(1, len(draws[0].wrong), 1000).astype(int))
        counts = np.array([np.cumsum(draw.wrong)[trials - 1] for draw in draws])
        axes.plot(trials, counts.mean(axis=0), label=method, **line_style(i))
        axes.fill_between(trials, counts.min(axis=0), counts.max(axis=0), color=_colour(i), alpha=0.15, linewidth=0)
    axes.set(xlabel="trials", ylabel="mistakes so far", xlim=0, ylim=0)
    axes.legend(frameon=False)
    return figure


def accuracy_by_budget(outcomes: Sequence[Outcome]) -> Any:
    """Plot each method's accuracy against the labels revealed: the mean over the draws, and their range.

    Parameters
    ----------
    outcomes : sequence of Outcome
        From `evaluate` with budgets. With its ``chosen=True``, chosen labels are drawn against random ones.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with its ``savefig`` method.

    Raises
    ------
    ImportError
        If matplotlib is not installed.

    References
    ----------
    Thesis, section 1.1.1, sets out the transductive setting.

    Examples
    --------
    >>> from spinelearn import generators
    >>> from spinelearn.study import evaluate, plots
    >>> graph, labels = generators.barbell(10)
    >>> figure = plots.accuracy_by_budget(evaluate(graph, range(20), labels, ["poisson"], budgets=[0.5, 1]))
    >>> [tick.get_text() for tick in figure.axes[0].get_xticklabels()]
    ['1 a class', '50%']
    """
    figure, axes = new_figure()
    groups = grouped(outcomes)
    n_hidden = {outcome.budget or 0.0: len(outcome.wrong) for outcome in outcomes}
    budgets = sorted(n_hidden, key=lambda budget: -n_hidden[budget])
    methods = list(dict.fromkeys(method for method, _, _ in groups))
    series = list(dict.fromkeys((method, selection) for method, _, selection in groups))
    for i, (method, selection) in enumerate(series):
        values = 100 * np.array([[draw.accuracy for draw in groups[method, budget, selection]] for budget in budgets])
        mean = values.mean(axis=1)
        below_and_above = np.maximum([mean - values.min(axis=1), values.max(axis=1) - mean], 0)
        shift = 0.2 * ((i + 0.5) / len(series) - 0.5)  # keeps the bars apart
        places = np.arange(len(budgets)) + shift
        style = line_style(methods.index(method))
        if selection == "random":
            style |= {"linestyle": "--", "markerfacecolor": "white"}
        name = f"{method}, {selection} labels" if selection else method
        axes.errorbar(places, mean, below_and_above, marker="o", elinewidth=0.7, label=name, **style)
    axes.set_xticks(range(len(budgets)), map(describe_budget, budgets))
    axes.set(xlabel="labels revealed", ylabel="accuracy on the rest, %", xlim=(-0.5, len(budgets) - 0.5))
    if any(selection for _, selection in series):
        axes.set_xlabel("labels revealed, in any mix of classes")
    figure.legend(loc="outside lower center", ncols=2 if len(series) > len(methods) else 4, frameon=False)
    return figure


def reliability(results: Sequence[Outcome] | Prediction, labels: Any = None, bins: int = metrics.BINS) -> Any:
    """Plot how often predictions are right against their confidence, beside how many have each confidence.

    Below the diagonal, a method is too sure. The legend gives the expected calibration error: the mean distance from
    the diagonal, with each bin weighed by its predictions, as a mean over the draws.

    Parameters
    ----------
    results : sequence of Outcome, or Prediction
        From `evaluate` with budgets: each method whose scores are probabilities gets a curve for each budget, over
        all its draws. Or one prediction, of vertices whose labels were not given.
    labels : array-like, optional
        With a prediction, the true label of each of its vertices.
    bins : int, default=10
        The number of equally wide bins of confidence.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with its ``savefig`` method.

    Raises
    ------
    ValueError
        If no scores are probabilities, or `labels` does not match the prediction.
    ImportError
        If matplotlib is not installed.

    References
    ----------
    Guo, Pleiss, Sun and Weinberger (2017), On calibration of modern neural networks.

    Examples
    --------
    Both inner vertices of a path are right, with a confidence of 2/3:

    >>> import spinelearn as sl
    >>> from spinelearn.study import plots
    >>> learner = sl.Harmonic(sl.generators.path(4)[0])
    >>> learner.learn_many([0, 3], ["a", "b"])
    >>> plots.reliability(learner.predict_many([1, 2]), ["a", "b"]).legends[0].get_texts()[0].get_text()
    'prediction (error 0.333)'
    """
    bins = integer("bins", bins, 1)
    tested = _tested_prediction(results, labels) if isinstance(results, Prediction) else _tested_outcomes(results)
    figure, (left, right) = new_figure(2)
    left.plot([0, 1], [0, 1], color="0.75", linewidth=1)
    for i, (name, draws) in enumerate(tested.items()):
        confidences, wrongs = zip(*draws)
        found = metrics.calibration(np.concatenate(confidences), np.concatenate(wrongs), bins)
        error = np.mean([metrics.calibration(confidence, wrong, bins).error for confidence, wrong in draws])
        text = f"{name} (error {error:.3f})"
        is_telling = found.share >= LEAST_SHARE
        left.plot(found.confidence[is_telling], found.accuracy[is_telling], linewidth=1, label=text, **line_style(i))
        left.scatter(found.confidence, found.accuracy, s=4 + 200 * found.share, color=_colour(i), clip_on=False)
        right.plot(found.confidence, 100 * found.share, marker="o", markersize=4, clip_on=False, **line_style(i))
    left.set(xlabel="confidence", ylabel="share that is right", xlim=(0, 1), ylim=(0, 1))
    right.set(xlabel="confidence", ylabel="predictions in the bin, %", xlim=(0, 1), ylim=0)
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _tested_prediction(prediction: Prediction, labels: Any) -> dict[str, list[tuple[Floats, Array]]]:
    """The confidence of each vertex and whether it is wrong, under the name of the curve."""
    truth = as_values([] if labels is None else labels, "labels")
    if len(truth) != len(prediction):
        raise ValueError(f"the prediction has {len(prediction):,} vertices, but there are {len(truth):,} true labels")
    confidence = prediction.confidence
    if ((confidence < 0) | (confidence > 1 + 1e-9)).any():
        raise ValueError("the scores of this prediction are no probabilities")
    return {"prediction": [(confidence, np.ma.filled(prediction.labels != truth, True))]}


def _tested_outcomes(outcomes: Sequence[Outcome]) -> dict[str, list[tuple[Floats, Array]]]:
    """As `_tested_prediction`, for each draw of each method and budget."""
    tested = {}
    for (method, budget, selection), draws in grouped(outcomes).items():
        pairs = [(draw.confidence, draw.wrong) for draw in draws if draw.confidence is not None]
        if pairs and budget is not None:
            name = ", ".join(filter(None, [method, describe_budget(budget), selection]))
            tested[name] = pairs
    if not tested:
        raise ValueError("a reliability diagram needs budgets, and a method whose scores are probabilities, as 'auto'")
    return tested


def graph_and_spine(graph: Any, labels: Any, tree: str = "strong", positions: Any = None) -> Any:
    """Draw a fully labelled graph beside its spine, folded into rows. Edges that the labelling cuts are dark.

    Parameters
    ----------
    graph : Graph or graph-like
        Anything that `spinelearn.Graph` accepts.
    labels : array-like or dict
        A label for each vertex, in the graph's order or by id.
    tree : str, default="strong"
        The spanning tree that gives the spine, as in `spinelearn.linearize`.
    positions : array-like of shape (n, 2), optional
        Where to draw each vertex. By default, a layout is computed.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with its ``savefig`` method.

    Raises
    ------
    ValueError
        If the graph has over 2,000 vertices and no `positions`.
    ImportError
        If matplotlib is not installed.

    References
    ----------
    Thesis, chapter 4: a spine cuts at most twice as many edges as its graph.

    Examples
    --------
    Two triangles that one edge joins:

    >>> from spinelearn import generators
    >>> from spinelearn.study import plots
    >>> plots.graph_and_spine(*generators.barbell(3)).axes[0].get_title()
    'graph: 1 of 7 edges cut'
    """
    graph = as_graph(graph)
    codes = labelling_codes(graph, labels)
    figure, (left, right) = new_figure(2)

    sources, targets, _ = graph.edges()
    _draw(left, "graph", _layout(graph) if positions is None else np.asarray(positions), sources, targets, codes)

    spine = linearize(graph, tree)
    is_joined = graph.components.of[spine[1:]] == graph.components.of[spine[:-1]]
    _draw(right, "spine", _folded(spine), spine[:-1][is_joined], spine[1:][is_joined], codes)

    names = as_values([labels[v] for v in graph.vertices.tolist()] if isinstance(labels, dict) else labels, "labels")
    _, first_of_class = np.unique(codes, return_index=True)
    shown = names[first_of_class[:COLOURS]]
    marks = [right.scatter([], [], color=_colour(code)) for code in range(len(shown))]
    texts = [" " + _literal(str(plain(name))) for name in shown]  # a legend drops what starts with an underscore
    figure.legend(marks, texts, loc="outside right center", frameon=False)
    return figure


def scaling(rows: Sequence[dict[str, Any]]) -> Any:
    """Plot time and peak memory against edges, on logarithmic axes. The legend gives the slope of the time.

    Parameters
    ----------
    rows : sequence of dict
        From `scaling_study` or `read_results`.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with its ``savefig`` method.

    Raises
    ------
    ImportError
        If matplotlib is not installed.

    References
    ----------
    Thesis, Table 6.1, gives the growth to expect.

    Examples
    --------
    >>> from spinelearn.study import plots
    >>> case = dict(method="spine", params="{}", family="grid", revealed="online", status="ok", peak_bytes=10**8)
    >>> rows = [dict(case, size=n, edges=n, seconds=n / 1e6) for n in (1000, 10_000)]
    >>> plots.scaling(rows).legends[0].get_texts()[0].get_text()
    'spine on grid, online (slope 1.00)'
    """
    figure, (left, right) = new_figure(2)
    slopes = growth_exponents(rows)
    for axes, measure, unit, title in (
        (left, "seconds", 1, "seconds"),
        (right, "peak_bytes", 2**30, "GiB beyond the interpreter's own"),
    ):
        for i, (name, (edges, values)) in enumerate(curves(rows, measure).items()):
            text = _literal(name) + (f" (slope {slopes[name]:.2f})" if name in slopes else "")
            axes.loglog(edges, values / unit, marker="o", label=text, **line_style(i))
        axes.set(xlabel="edges", ylabel=title)
        axes.grid(alpha=0.3)
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def speedup(rows: Sequence[dict[str, Any]]) -> Any:
    """Plot strong scaling, in which the graph stays as cores are added, and weak scaling, in which it grows with them.

    Parameters
    ----------
    rows : sequence of dict
        From a `scaling_study` with `threads` or `workers`, and for weak scaling with `weak`.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each kind that the rows have. It shows the time on the fewest cores over the time on more, and a
        dotted line for the ideal.

    Raises
    ------
    ValueError
        If no case succeeded on two numbers of cores.
    ImportError
        If matplotlib is not installed.

    Examples
    --------
    >>> from spinelearn.study import plots
    >>> case = dict(method="spine", params="{}", family="grid", size=1000, revealed="online", status="ok")
    >>> rows = [dict(case, threads=1, seconds=3.0), dict(case, threads=2, seconds=2.0)]
    >>> plots.speedup(rows).axes[0].lines[0].get_ydata().tolist()
    [1.0, 1.5]
    """
    kinds = {weak: found for weak in (False, True) if (found := core_curves(rows, weak))}
    if not kinds:
        raise ValueError("no case succeeded on two numbers of cores: give the study threads or workers")
    figure, panels = new_figure(len(kinds))
    for axes, (weak, found) in zip(np.atleast_1d(panels), kinds.items()):
        for i, (name, (cores, seconds)) in enumerate(found.items()):
            axes.plot(cores, seconds[0] / seconds, marker="o", label=_literal(name), **line_style(i))
        counts = np.unique(np.concatenate([cores for cores, _ in found.values()]))
        axes.plot(counts, np.ones(len(counts)) if weak else counts / counts[0], ":", color="grey")
        axes.set(title="weak scaling" if weak else "strong scaling", ylabel="efficiency" if weak else "speed-up")
        axes.set(xlabel="cores", xticks=counts, ylim=(0, None))
        axes.legend(frameon=False, fontsize="small")
    return figure


def new_figure(columns: int = 1) -> tuple[Any, Any]:
    """A figure and its panels, side by side."""
    module = optional_module("matplotlib.figure", "plot", "plotting")
    figure = module.Figure((1.5 + 5 * columns, 4.4), layout="constrained")
    axes = figure.subplots(1, columns)
    for panel in np.atleast_1d(axes):
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def line_style(index: int) -> dict[str, str]:
    """The colour and dashes of a curve."""
    return {"color": _colour(index), "linestyle": ("-", "--", ":")[index // COLOURS % 3]}


def _colour(index: int) -> str:
    return f"C{index % COLOURS}"


def _literal(text: str) -> str:
    """`text`, such that matplotlib reads no formula in it."""
    return text.replace("$", r"\$")


def _draw(axes: Any, title: str, places: Floats, sources: Array, targets: Array, codes: Array) -> None:
    from matplotlib.collections import LineCollection

    is_cut = codes[sources] != codes[targets]
    for chosen, colour, width in (~is_cut, "0.8", 0.7), (is_cut, "0.15", 1.1):
        segments = list(zip(places[sources[chosen]], places[targets[chosen]]))
        axes.add_collection(LineCollection(segments, colors=colour, linewidths=width))
    size = float(np.clip(5000 / max(len(codes), 1), 2, 60))
    axes.scatter(*places.T, s=size, c=[_colour(code) for code in codes], zorder=3, linewidths=0)
    axes.set_title(f"{title}: {np.count_nonzero(is_cut):,} of {len(is_cut):,} edges cut")
    axes.set_axis_off()


def _folded(spine: Array) -> Floats:
    """A place for each vertex, such that the spine runs to and fro in rows."""
    n = len(spine)
    width = max(int(np.ceil(np.sqrt(1.5 * n))), 1)
    row, column = np.divmod(np.arange(n), width)
    places = np.empty((n, 2))
    places[spine, 0] = np.where(row % 2, width - 1 - column, column)
    places[spine, 1] = -row
    return places


def _layout(graph: Graph) -> Floats:
    """Classical scaling of the hop distances, then stress majorisation."""
    n = graph.n_vertices
    if not 0 < n <= MOST_DRAWN:
        raise ValueError(f"a layout is made for 1 to {MOST_DRAWN:,} vertices, not {n:,}: give positions")
    hops = sp.csgraph.shortest_path(graph.adjacency, unweighted=True)
    hops = np.minimum(hops, hops[np.isfinite(hops)].max() + 1)

    squares = hops**2 - np.mean(hops**2, axis=0)
    values, vectors = np.linalg.eigh(squares.mean(axis=1, keepdims=True) - squares)
    jitter = 0.05 * np.random.default_rng(0).normal(size=(n, 2))  # parts vertices that have the same neighbours
    places = jitter + vectors[:, -2:] * np.sqrt(np.abs(values[-2:]) / 2)

    weights = (1 - np.eye(n)) / np.maximum(hops, 1) ** 2
    for _ in range(60 if n > 1 else 0):
        distances = np.hypot(*(places[:, None] - places).T)
        pushes = weights * hops / np.maximum(distances, 1e-9)
        places = ((weights - pushes) @ places + pushes.sum(axis=1)[:, None] * places) / weights.sum(axis=1)[:, None]
    return places
