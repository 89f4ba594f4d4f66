"""From a parsed network to a graph, or to the labels in an attribute of its vertices."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.graph import canonical, names
from spinelearn.graph.core import Graph
from spinelearn.graph.ids import VertexIds
from spinelearn.io.formats import Source
from spinelearn.io.marks import normal_text
from spinelearn.io.networks import TITLES, Network, parse
from spinelearn.io.source import LabelsNotFoundError, blamed_on
from spinelearn.io.tables.cells import typed


def read_network(source: Source, weight: Any, id_attribute: str | None, encoding: str) -> tuple[Graph, str]:
    """The graph, with its vertices in the file's order, and how it was read. An edge with no weight weighs 1."""
    network = parse(source, encoding)
    with blamed_on(source.path, TypeError):
        ids, named_by = _vertex_ids(network, id_attribute)
        present = sorted({name for _, _, attributes in network.edges for name in attributes})
        if weight is None or weight is True:
            weight = _spelt("weight", present) or _spelt("value", present) or False
        elif weight is not False and weight not in present:
            raise ValueError(f"no edge has the attribute {weight!r}; they have {present}")
        weights = None
        if weight is not False:
            given = (attributes.get(weight) for _, _, attributes in network.edges)
            weights = canonical.as_weights([1 if value is None else value for value in given])
        row = dict(zip(network.nodes, range(len(ids))))
        a = np.array([row[end] for end, _, _ in network.edges], np.int32)
        b = np.array([row[end] for _, end, _ in network.edges], np.int32)
        graph = Graph(canonical.from_rows(VertexIds(len(ids), ids), a, b, weights))
    weighing = "no weights" if weight is False else f"weight: {weight!r}"
    return graph, f"{TITLES[source.format]}; ids: {named_by or 'id'!r}; {weighing}"


def read_attribute(source: Source, name: Any, id_attribute: str | None, encoding: str) -> tuple[Array, list[Any], str]:
    """Every vertex, its value of the attribute `name` or None, and how they were read."""
    network = parse(source, encoding)
    with blamed_on(source.path):
        ids, named_by = _vertex_ids(network, id_attribute)
        present = sorted({key for attributes in network.nodes.values() for key in attributes} - {named_by})
        if name is None:
            possible = [key for key in present if not _each_has_its_own(network, key)] or present
            named = [key for key in possible if names.last_word(key) in names.LABEL - {"y"}]
            chosen = possible if len(possible) == 1 else named
            if len(chosen) != 1:
                problem = f"say which attribute holds the labels (--column); the vertices have {present}"
                raise LabelsNotFoundError(problem, source.path)
            found: str | None = chosen[0]
        else:
            found = _spelt(str(name), present)
        if found is None:
            raise ValueError(f"no vertex has the attribute {name!r}; the vertices have {present}")
    values = [attributes.get(found) for attributes in network.nodes.values()]
    return ids, values, f"{TITLES[source.format]}; labels: {found!r}"


def _spelt(name: str, present: list[str]) -> str | None:
    """`name` as the file spells it."""
    return name if name in present else next((key for key in present if key.lower() == name.lower()), None)


def _each_has_its_own(network: Network, attribute: str) -> bool:
    values = {attributes.get(attribute) for attributes in network.nodes.values()} - {None, ""}
    return len({normal_text(str(value)) for value in values}) == len(network.nodes)


def _vertex_ids(network: Network, attribute: str | None) -> tuple[Array, str | None]:
    """The ids, and the attribute that they come from unless they are the file's own keys."""
    if attribute is None:
        attribute = next((name for name in network.name_attributes if _each_has_its_own(network, name)), None)
    elif attribute == "id":
        attribute = None
    elif not _each_has_its_own(network, attribute):
        raise ValueError(f"the attribute {attribute!r} cannot be the id: not every vertex has a value of its own")
    written = network.nodes if attribute is None else [str(node[attribute]) for node in network.nodes.values()]
    texts = list(map(normal_text, written))
    return typed(texts if len(set(texts)) == len(texts) else list(written)), attribute
