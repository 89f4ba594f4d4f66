"""GraphML and GML, parsed by networkx."""

import io
import re
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn._utils.checks import optional_module
from spinelearn.graph import canonical
from spinelearn.graph.core import Graph
from spinelearn.graph.ids import VertexIds
from spinelearn.io.cells import typed
from spinelearn.io.source import FileError, PathLike, blamed_on, read_bytes, read_text, suffix_of

SUFFIXES = (".graphml", ".gml")


def read_markup(path: PathLike, weight: str | int | bool | None, encoding: str) -> Graph:
    parsed, ids = _parse(path, encoding)
    row = dict(zip(parsed, range(len(ids))))
    edges = list(parsed.edges(data=True))
    present = {name for _, _, attributes in edges for name in attributes}
    if weight is None or weight is True:
        weight = next((name for known in ("weight", "value") for name in present if name.lower() == known), False)
    elif weight is not False and weight not in present:
        raise FileError(f"no edge has the attribute {weight!r}; they have {sorted(present)}", path)
    with blamed_on(path, TypeError):
        default = parsed.graph.get("edge_default", {}).get(weight, 1)
        weights = None if weight is False else canonical.as_weights([edge[2].get(weight, default) for edge in edges])
        a, b = (np.array([row[edge[side]] for edge in edges], np.int32) for side in (0, 1))
        return Graph(canonical.from_rows(VertexIds(len(ids), ids), a, b, weights))


def read_attribute(path: PathLike, name: str | int | None, encoding: str) -> tuple[Array, list[Any]]:
    """Every vertex, and its value of the attribute `name` or None."""
    parsed, ids = _parse(path, encoding)
    defaults = parsed.graph.get("node_default", {})
    present = sorted({key for _, attributes in parsed.nodes(data=True) for key in attributes} | set(defaults))
    if name is None and len(present) == 1:
        name = present[0]
    matches = [key for key in present if key == name] or [key for key in present if key.lower() == str(name).lower()]
    if not matches:
        problem = "say which attribute holds the labels" if name is None else f"no vertex has the attribute {name!r}"
        raise FileError(f"{problem}; the vertices have {present}", path)
    return ids, [value for _, value in parsed.nodes(data=matches[0], default=defaults.get(matches[0]))]


def _parse(path: PathLike, encoding: str) -> tuple[Any, Array]:
    """A networkx multigraph, and its nodes' ids. In GML these are the `label`s if each node has its own."""
    networkx = optional_module("networkx", "networkx", "reading GraphML and GML")
    faults = (networkx.NetworkXError, ParseError, LookupError, TypeError, AttributeError, RecursionError)
    with blamed_on(path, *faults):
        if suffix_of(path) == ".graphml":
            parsed = networkx.read_graphml(io.BytesIO(read_bytes(path)), force_multigraph=True)
            return parsed, typed(list(parsed))
        text = re.sub(r"(?m)^\s*multigraph\s+\d\s*$", "", read_text(path, encoding))
        parsed = networkx.parse_gml(re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1), label=None)
        labels = [str(label) for _, label in parsed.nodes(data="label") if label is not None]
        if len(set(labels)) < len(parsed):
            return parsed, typed([str(node) for node in parsed])
        for _, attributes in parsed.nodes(data=True):
            del attributes["label"]
        return parsed, typed(labels)
