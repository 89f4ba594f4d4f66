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
    """The total weight of the edges whose ends have different labels.

    Parameters
    ----------
    graph : Graph, matrix or networkx graph
        The graph.
    labels : array-like or mapping
        A label for every vertex: in row order, or by id.
    weighted : bool, default=True
        If False, the edges are counted.

    Returns
    -------
    float
        The cut. For a labelling h of ±1, the thesis's ``h'Lh`` is four times this.

    Raises
    ------
    ValueError
        If a vertex has no label.

    Examples
    --------
    >>> from spinelearn import cut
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


def conductance(graph: Any, labels: Any) -> float:
    """The cut between two classes, over the smaller of their total degrees.

    Parameters
    ----------
    graph : Graph, matrix or networkx graph
        The graph.
    labels : array-like or mapping
        A label for every vertex: in row order, or by id.

    Returns
    -------
    float
        A value from 0 to 1, which is 0 if no edge is cut.

    Raises
    ------
    ValueError
        Unless every vertex has a label and there are two classes.

    Notes
    -----
    This is the usual definition, and equals networkx's ``conductance`` with ``weight="weight"``. The thesis gives the
    name to another quantity, which is `volume_ratio_cut`.

    Examples
    --------
    One edge is cut, and each half has a total degree of 3.

    >>> from spinelearn import generators, conductance
    >>> conductance(*generators.path(4)) == 1 / 3
    True
    """
    graph, sides = _two_sides(graph, labels)
    weight = cut(graph, sides)
    return weight and weight / float(np.bincount(sides, graph.degrees).min())


def sparsity(graph: Any, labels: Any) -> float:
    """Four times the cut between two classes, over the size of the smaller.

    Parameters
    ----------
    graph : Graph, matrix or networkx graph
        The graph.
    labels : array-like or mapping
        A label for every vertex: in row order, or by id.

    Returns
    -------
    float
        ``h'Lh / min(n₊, n₋)`` for the labelling h as ±1.

    Raises
    ------
    ValueError
        Unless every vertex has a label and there are two classes.

    Notes
    -----
    Thesis (1.20). This is four times the usual edge expansion, such as networkx's ``edge_expansion``. It is not the
    sparsity of the sparsest cut problem, which divides by the product of the sizes: that is a quarter of `ratio_cut`.

    Examples
    --------
    One edge is cut, and each half has 2 vertices.

    >>> from spinelearn import generators, sparsity
    >>> sparsity(*generators.path(4))
    2.0
    """
    graph, sides = _two_sides(graph, labels)
    return 4 * cut(graph, sides) / int(np.bincount(sides).min())


def ratio_cut(graph: Any, labels: Any) -> float:
    """Four times the cut between two classes, over the product of their sizes.

    Parameters
    ----------
    graph : Graph, matrix or networkx graph
        The graph.
    labels : array-like or mapping
        A label for every vertex: in row order, or by id.

    Returns
    -------
    float
        ``h'Lh / (n₊ n₋)`` for the labelling h as ±1.

    Raises
    ------
    ValueError
        Unless every vertex has a label and there are two classes.

    Notes
    -----
    Thesis (1.21). Other sources differ by a constant factor, so they rank the cuts of one graph in the same order. The
    usual ``cut / (n₊ n₋)`` is this over 4, and spectral clustering's ``cut / n₊ + cut / n₋`` is this times n / 4.

    Examples
    --------
    One edge is cut, and each half has 2 vertices.

    >>> from spinelearn import generators, ratio_cut
    >>> ratio_cut(*generators.path(4))
    1.0
    """
    graph, sides = _two_sides(graph, labels)
    return 4 * cut(graph, sides) / int(np.bincount(sides).prod())


def volume_ratio_cut(graph: Any, labels: Any) -> float:
    """Four times the cut between two classes, over the product of their total degrees.

    Parameters
    ----------
    graph : Graph, matrix or networkx graph
        The graph.
    labels : array-like or mapping
        A label for every vertex: in row order, or by id.

    Returns
    -------
    float
        ``h'Lh / (d₊ d₋)`` for the labelling h as ±1, or 0 if no edge is cut.

    Raises
    ------
    ValueError
        Unless every vertex has a label and there are two classes.

    Notes
    -----
    Thesis (1.22), where it is called conductance. The normalised cut, such as networkx's ``normalized_cut_size``, is
    this times a quarter of the graph's total degree.

    Examples
    --------
    One edge is cut, and each half has a total degree of 3.

    >>> from spinelearn import generators, volume_ratio_cut
    >>> volume_ratio_cut(*generators.path(4)) == 4 / 9
    True
    """
    graph, sides = _two_sides(graph, labels)
    weight = cut(graph, sides)
    return weight and 4 * weight / float(np.bincount(sides, graph.degrees).prod())


def _two_sides(graph: Any, labels: Any) -> tuple[Graph, Rows]:
    """The graph, and 0 or 1 for each vertex."""
    graph = as_graph(graph)
    codes = labelling_codes(graph, labels)
    if codes.max(initial=0) != 1:
        raise ValueError(f"this measure is for two classes, and the labelling has {len(np.unique(codes))}")
    return graph, codes
