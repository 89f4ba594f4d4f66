"""A graph's edges in a form that is easy to compare."""

import scipy.sparse as sp


def edges(graph):
    """{(lower id, higher id): weight}."""
    upper = sp.triu(graph.adjacency).tocoo()
    ids = graph.vertices.tolist()
    return {tuple(sorted((ids[a], ids[b]))): weight for a, b, weight in zip(upper.row, upper.col, upper.data)}
