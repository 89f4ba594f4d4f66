"""Figures. Each function returns a matplotlib `Figure`, made without pyplot, so that it needs no display."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, as_values, plain
from spinelearn._utils.checks import optional_module
from spinelearn.graph.core import Graph, as_graph
from spinelearn.graph.cuts import labelling_codes
from spinelearn.study.evaluation import Outcome, describe_budget, grouped
from spinelearn.study.scaling import curves, growth_exponents
from spinelearn.trees.spanning import linearize

__all__ = ["accuracy_by_budget", "graph_and_spine", "mistakes_over_time", "scaling"]

MOST_DRAWN = 2000  # vertices that get a layout of their own
COLOURS = 10  # in matplotlib's cycle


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
    for i, ((method, _), draws) in enumerate(grouped(outcomes).items()):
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
        From `evaluate` with budgets.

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
    methods = list(dict.fromkeys(method for method, _ in groups))
    for i, method in enumerate(methods):
        values = 100 * np.array([[draw.accuracy for draw in groups[method, budget]] for budget in budgets])
        mean = values.mean(axis=1)
        below_and_above = np.maximum([mean - values.min(axis=1), values.max(axis=1) - mean], 0)
        shift = 0.2 * ((i + 0.5) / len(methods) - 0.5)  # keeps the methods' bars apart
        places = np.arange(len(budgets)) + shift
        axes.errorbar(places, mean, below_and_above, marker="o", elinewidth=0.7, label=method, **line_style(i))
    axes.set_xticks(range(len(budgets)), map(describe_budget, budgets))
    axes.set(xlabel="labels revealed", ylabel="accuracy on the rest, %", xlim=(-0.5, len(budgets) - 0.5))
    axes.legend(frameon=False)
    return figure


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
    for axes, measure, unit, title in (left, "seconds", 1, "seconds"), (right, "peak_bytes", 2**30, "peak memory, GiB"):
        for i, (name, (edges, values)) in enumerate(curves(rows, measure).items()):
            text = _literal(name) + (f" (slope {slopes[name]:.2f})" if name in slopes else "")
            axes.loglog(edges, values / unit, marker="o", label=text, **line_style(i))
        axes.set(xlabel="edges", ylabel=title)
        axes.grid(alpha=0.3)
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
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
