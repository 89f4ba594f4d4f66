"""Figures. Each function returns a matplotlib `Figure`, made without pyplot, so that it needs no display."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats, as_values, plain
from spinelearn._utils.checks import optional_module
from spinelearn.graph.core import Graph, as_graph
from spinelearn.graph.cuts import labelling_codes
from spinelearn.study.evaluation import Outcome, describe_budget, grouped
from spinelearn.study.scaling import curves, growth_exponents
from spinelearn.trees.spanning import linearize

MOST_DRAWN = 2000  # vertices that get a layout of their own


def new_figure(columns: int = 1) -> tuple[Any, Any]:
    figure = optional_module("matplotlib.figure", "plot", "plotting").Figure(
        (1.5 + 5 * columns, 4.4), layout="constrained"
    )
    axes = figure.subplots(1, columns)
    for panel in np.atleast_1d(axes):
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def line_style(index: int) -> dict[str, str]:
    return {"color": f"C{index % 10}", "linestyle": ("-", "--", ":")[index // 10 % 3]}


def mistakes_over_time(outcomes: Sequence[Outcome]) -> Any:
    """Mistakes so far against trials, from an online `evaluate`: the mean over the orders, and their range."""
    figure, axes = new_figure()
    for i, ((method, _), draws) in enumerate(grouped(outcomes).items()):
        trials = np.unique(np.linspace(1, len(draws[0].wrong), 1000).astype(int))
        counts = np.array([np.cumsum(draw.wrong)[trials - 1] for draw in draws])
        axes.plot(trials, counts.mean(axis=0), label=method, **line_style(i))
        axes.fill_between(trials, counts.min(axis=0), counts.max(axis=0), color=f"C{i % 10}", alpha=0.15, linewidth=0)
    axes.set(xlabel="trials", ylabel="mistakes so far", xlim=0, ylim=0)
    axes.legend(frameon=False)
    return figure


def accuracy_by_budget(outcomes: Sequence[Outcome]) -> Any:
    """Accuracy against the labels revealed, from `evaluate` with budgets: the mean over the draws, and their range."""
    figure, axes = new_figure()
    groups = grouped(outcomes)
    hidden = {outcome.budget or 0.0: len(outcome.wrong) for outcome in outcomes}
    budgets, methods = sorted(hidden, key=lambda budget: -hidden[budget]), list(dict.fromkeys(m for m, _ in groups))
    for i, method in enumerate(methods):
        values = 100 * np.array([[draw.accuracy for draw in groups[method, budget]] for budget in budgets])
        mean, places = values.mean(axis=1), np.arange(len(budgets)) + 0.2 * ((i + 0.5) / len(methods) - 0.5)
        spread = np.maximum([mean - values.min(axis=1), values.max(axis=1) - mean], 0)
        axes.errorbar(places, mean, spread, marker="o", elinewidth=0.7, label=method, **line_style(i))
    axes.set_xticks(range(len(budgets)), map(describe_budget, budgets))
    axes.set(xlabel="labels revealed", ylabel="accuracy on the rest, %", xlim=(-0.5, len(budgets) - 0.5))
    axes.legend(frameon=False)
    return figure


def graph_and_spine(graph: Any, labels: Any, tree: str = "strong", positions: Any = None) -> Any:
    """A fully labelled graph beside its spine, folded into rows. Edges that the labelling cuts are dark.

    `positions` has two coordinates for each vertex; without it, graphs of up to 2,000 vertices get a layout.
    """
    graph = as_graph(graph)
    codes, order, n = labelling_codes(graph, labels), linearize(graph, tree), graph.n_vertices
    figure, (left, right) = new_figure(2)
    row, column = np.divmod(np.arange(n), max(int(np.ceil(np.sqrt(1.5 * n))), 1))
    folded = np.empty((n, 2))
    folded[order] = np.column_stack([np.where(row % 2, column.max(initial=0) - column, column), -row])
    joined = graph.components.of[order[1:]] == graph.components.of[order[:-1]]
    a, b, _ = graph.edges()
    _draw(left, "graph", _layout(graph) if positions is None else np.asarray(positions), a, b, codes)
    _draw(right, "spine", folded, order[:-1][joined], order[1:][joined], codes)
    names = as_values([labels[v] for v in graph.vertices.tolist()] if isinstance(labels, dict) else labels, "labels")
    firsts = np.unique(codes, return_index=True)[1][:10]
    marks = [right.scatter([], [], color=f"C{code}") for code in range(len(firsts))]
    texts = [str(plain(names[first])).replace("$", r"\$") for first in firsts]
    figure.legend(marks, [f" {text}" for text in texts], loc="outside right center", frameon=False)
    return figure


def _draw(axes: Any, title: str, places: Floats, a: Any, b: Any, codes: Any) -> None:
    from matplotlib.collections import LineCollection

    cut = codes[a] != codes[b]
    for chosen, colour, width in (~cut, "0.8", 0.7), (cut, "0.15", 1.1):
        axes.add_collection(
            LineCollection(list(zip(places[a[chosen]], places[b[chosen]])), colors=colour, linewidths=width)
        )
    size = float(np.clip(5000 / max(len(codes), 1), 2, 60))
    axes.scatter(*places.T, s=size, c=[f"C{code % 10}" for code in codes], zorder=3, linewidths=0)
    axes.set_title(f"{title}: {np.count_nonzero(cut):,} of {len(cut):,} edges cut")
    axes.set_axis_off()


def _layout(graph: Graph) -> Floats:
    """Classical scaling of the hop distances, then stress majorisation."""
    n = graph.n_vertices
    if not 0 < n <= MOST_DRAWN:
        raise ValueError(f"a layout is made for 1 to {MOST_DRAWN:,} vertices, not {n:,}: give positions")
    hops = sp.csgraph.shortest_path(graph.adjacency, unweighted=True)
    hops = np.minimum(hops, hops[np.isfinite(hops)].max() + 1)
    squares = hops**2 - np.mean(hops**2, axis=0)
    values, vectors = np.linalg.eigh(squares.mean(axis=1, keepdims=True) - squares)
    places = 0.05 * np.random.default_rng(0).normal(size=(n, 2)) + vectors[:, -2:] * np.sqrt(np.abs(values[-2:]) / 2)
    weights = (1 - np.eye(n)) / np.maximum(hops, 1) ** 2
    for _ in range(60 if n > 1 else 0):
        pulls = weights * hops / np.maximum(np.hypot(*(places[:, None] - places).T), 1e-9)
        places = ((weights - pulls) @ places + pulls.sum(axis=1)[:, None] * places) / weights.sum(axis=1)[:, None]
    return places


def scaling(rows: Sequence[dict[str, Any]]) -> Any:
    """Time and peak memory against edges, on logarithmic axes, from `scaling_study`. The legend gives time's slope."""
    figure, panels = new_figure(2)
    slopes = growth_exponents(rows)
    for axes, measure, unit, title in zip(
        panels, ("seconds", "peak_bytes"), (1, 2**30), ("seconds", "peak memory, GiB")
    ):
        for i, (name, (edges, values)) in enumerate(curves(rows, measure).items()):
            text = name.replace("$", r"\$") + (f" (slope {slopes[name]:.2f})" if name in slopes else "")
            axes.loglog(edges, values / unit, marker="o", label=text, **line_style(i))
        axes.set(xlabel="edges", ylabel=title)
        axes.grid(alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure
