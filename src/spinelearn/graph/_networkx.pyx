"""Read the edges of a networkx graph in one pass.

Contract: every edge is listed once, loops and parallel edges too. An undirected one has its lower row first.

Invariant: rows are looked up and never counted, as a filtered view lists adjacency in an order of its own.

Source: networkx's documented `Graph.adjacency`.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32


def edges(graph, attribute, default):
    """The nodes, and each edge's two rows and its `attribute`. Without one, every edge has the `default`."""
    cdef list nodes = list(graph), values = []
    cdef dict row = dict(zip(nodes, range(len(nodes))))
    cdef bint directed = graph.is_directed(), multigraph = graph.is_multigraph()
    cdef vector[i32] sources, targets
    cdef i32 source, target
    for node, neighbors in graph.adjacency():
        PyErr_CheckSignals()
        source = row[node]
        for neighbor, data in neighbors.items():
            target = row[neighbor]
            if target < source and not directed:
                continue
            if multigraph:
                for parallel in data.values():
                    values.append(value_of(parallel, attribute, default))
            else:
                values.append(value_of(data, attribute, default))
            while sources.size() < <size_t>len(values):
                sources.push_back(source)
                targets.push_back(target)
    return nodes, as_array(sources), as_array(targets), values


cdef inline value_of(data, attribute, default):
    if attribute is None:
        return default
    return (<dict>data).get(attribute, default) if type(data) is dict else data.get(attribute, default)


cdef as_array(vector[i32]& rows):
    array = np.empty(rows.size(), np.int32)
    cdef i32[::1] view = array
    cdef size_t i
    for i in range(rows.size()):
        view[i] = rows[i]
    return array
