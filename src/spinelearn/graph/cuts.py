"""How well a labelling fits a graph."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Rows, as_values, factorize, is_missing
from spinelearn.graph.core import Graph, as_graph


def labelling_codes(graph: Graph, labels: Any) -> Rows:
    """Class numbers for a full labelling: a sequence in row order, or a mapping from every vertex."""
    if isinstance(labels, Mapping):
        labels = [labels.get(vertex) for vertex in graph.vertices.tolist()]
    values = as_values(labels, "labels")
    if len(values) != graph.n_vertices:
        raise ValueError(f"expected one label for each of the {graph.n_vertices} vertices, not {len(values)}")
    codes, distinct = factorize(values + 0.0 if values.dtype.kind == "f" else values)  # -0.0 becomes 0.0
    for code, label in enumerate(distinct):
        if is_missing(label):
            raise ValueError(f"vertex {graph.ids.name(int(np.argmax(codes == code)))} has no label")
    return codes


def cut(graph: Any, labels: Any, weighted: bool = True) -> float:
    """The total weight of the edges whose ends have different labels, or their number if not `weighted`.

    >>> cut([[0, 2, 0], [2, 0, 3], [0, 3, 0]], ["a", "a", "b"])
    3.0
    """
    graph = as_graph(graph)
    codes = labelling_codes(graph, labels)
    low, high, weight = graph.edges()
    crossing = codes[low] != codes[high]
    if weighted and weight is not None:
        return float(weight[crossing].sum())
    return int(np.count_nonzero(crossing)) * (graph.unit if weighted else 1.0)


def _sides(graph: Any, labels: Any) -> tuple[Graph, Rows, float]:
    """The graph, the side of each vertex, and h'Lh for the labelling as ±1, which is four times its cut."""
    graph = as_graph(graph)
    codes = labelling_codes(graph, labels)
    if codes.max(initial=0) != 1:
        raise ValueError(f"this measure is for two classes, and the labelling has {len(np.unique(codes))}")
    return graph, codes, 4 * cut(graph, codes)


def sparsity(graph: Any, labels: Any) -> float:
    """Thesis (1.20): four times the cut, over the size of the smaller class."""
    _, codes, energy = _sides(graph, labels)
    return energy / int(np.bincount(codes).min())


def ratio_cut(graph: Any, labels: Any) -> float:
    """Thesis (1.21): four times the cut, over the product of the two classes' sizes."""
    _, codes, energy = _sides(graph, labels)
    return energy / int(np.bincount(codes).prod())


def conductance(graph: Any, labels: Any) -> float:
    """Thesis (1.22): four times the cut, over the product of the two classes' total degrees."""
    graph, codes, energy = _sides(graph, labels)
    return energy and energy / float(np.bincount(codes, graph.degrees).prod())
