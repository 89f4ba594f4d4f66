"""networkx's protocol for backends: converting graphs, declining, and leaving its errors to it.

A function declines what it cannot do by raising NotImplementedError. Under a priority setting, networkx then runs its
own. With ``backend="spinelearn"`` the user sees that error, whose cause gives the reason.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph import _networkx
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.solvers.laplacian.engine import ConvergenceError

REQUIRED = object()  # as the default of an attribute that every edge must have
NEED_THE_SAME_TREE = (
    "test_random_spanning_tree_multiplicative",
    "test_random_spanning_tree_additive",
    "test_asadpour_tsp",
)


class LeftToNetworkx(Exception):
    """The arguments are invalid or the graph is trivial, so networkx's own function gives the error or the answer."""


def backend_function(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make `function` stand in for networkx's function of the same name."""

    @functools.wraps(function)
    def call(G: Any, *args: Any, **kwargs: Any) -> Any:
        cache = getattr(G, "__networkx_cache__", None) or {}
        cache.get("backends", {}).pop("spinelearn", None)  # it holds only G, but would warn of a stale copy
        try:
            return function(G, *args, **kwargs)
        except ConvergenceError as error:
            raise NotImplementedError("the weights are too far apart") from error
        except LeftToNetworkx:
            pass
        original = getattr(nx, function.__name__, None) or getattr(nx.node_classification, function.__name__)
        return original(G, *args, **kwargs, backend="networkx")

    return call


def convert_from_nx(graph: Any, *args: Any, **kwargs: Any) -> Any:
    """The graph itself. Each function reads it afresh, so a weight that was changed in place is never missed."""
    return graph


def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
    """Results are in networkx's own types already."""
    return result


def on_start_tests(items: list[Any]) -> None:
    """Mark those of networkx's tests that need the very tree which its own method draws from a seed."""
    import pytest

    for item in items:
        if item.name.startswith(NEED_THE_SAME_TREE):
            item.add_marker(pytest.mark.xfail(reason="a seed gives another tree, from the same distribution"))


class Edges(NamedTuple):
    """All the edges of a networkx graph, with its loops and parallel edges."""

    nodes: list[Any]
    source: Rows
    target: Rows
    values: Array  # of an attribute: integers if all are

    @classmethod
    def of(cls, G: Any, attribute: Any, default: Any = 1) -> "Edges":
        """Without an `attribute`, every value is 1."""
        nodes, source, target, items = _networkx.edges(G, attribute, 1 if attribute is None else default)
        values = np.array(items)
        if values.dtype.kind == "O" and any(item is REQUIRED for item in items):
            raise KeyError(attribute)
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            raise NotImplementedError(f"every {attribute!r} must be a float or an integer of 64 bits")
        return cls(nodes, source, target, values)

    def graph(self, weights: Floats | None = None) -> Graph:
        """With `weights`, or else the values. Loops and zeros are dropped, and parallel edges add."""
        weights = self.values if weights is None else weights
        if not ((weights >= 0) & np.isfinite(weights)).all():
            raise NotImplementedError("weights must be finite and not negative")
        return graph_of_rows(len(self.nodes), self.source, self.target, weights)
