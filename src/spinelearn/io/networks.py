"""Parsers of the formats that list vertices and edges: GraphML, GEXF, GML, Pajek, SIF and adjacency lists."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from spinelearn.io.formats import Source
from spinelearn.io.marks import is_plain_integer
from spinelearn.io.matrices import check_size
from spinelearn.io.source import blamed_on

Attributes = dict[str, Any]


@dataclass
class Network:
    """A file's content, with each vertex under the key by which its edges name it."""

    nodes: dict[str, Attributes] = field(default_factory=dict)
    edges: list[tuple[str, str, Attributes]] = field(default_factory=list)
    name_attributes: tuple[str, ...] = ()  # that may hold the ids, where the keys are mere numbers

    def add_edge(self, source: Any, target: Any, attributes: Attributes, directed: bool) -> None:
        """An undirected edge is stored one way round, so that its repeats add up."""
        if source is None or target is None:
            raise ValueError("an edge lacks its source or its target")
        ends = [str(source), str(target)]
        for end in ends:
            self.nodes.setdefault(end, {})
        first, second = ends if directed else sorted(ends)
        self.edges.append((first, second, attributes))


def parse(source: Source, encoding: str) -> Network:
    with blamed_on(source.path, ElementTree.ParseError, LookupError, TypeError, AttributeError):
        if source.format in ("graphml", "gexf"):  # XML states its own encoding
            root = ElementTree.fromstring(source.data.lstrip())
            return _graphml(root) if source.format == "graphml" else _gexf(root)
        return _TEXT_PARSERS[source.format](source.take_utf8(encoding).decode())


def _only_graph(root: Any, name: str, nested: str) -> Any:
    graphs = root.findall("{*}graph")
    if len(graphs) != 1:
        raise ValueError(f"expected one graph in this {name} file, but it has {len(graphs)}")
    if graphs[0].find(nested) is not None:
        raise ValueError(f"nested {name}, with graphs inside vertices, cannot be read: ungroup it first")
    return graphs[0]


def _xml_value(text: str | None, kind: str | None) -> Any:
    text = (text or "").strip()
    if not text:
        return None
    if kind == "boolean":
        return text.lower() in ("true", "1")
    if kind in ("int", "integer", "long") and is_plain_integer(text):
        return int(text)
    return float(text) if kind in ("float", "double") else text


def _xml_attributes(keys: dict[str, Any], given: dict[str, str | None], title: str, kind: str) -> Attributes:
    """The `given` texts and the defaults of `keys`, which state their names under `title` and types under `kind`."""
    texts = {name: key.findtext("{*}default") for name, key in keys.items() if len(key)} | given
    declared = ((keys.get(name, {}), name, text) for name, text in texts.items() if text is not None)
    return {key.get(title, name): _xml_value(text, key.get(kind)) for key, name, text in declared}


def _graphml(root: Any) -> Network:
    graph = _only_graph(root, "GraphML", ".//{*}graph")
    if graph.find("{*}hyperedge") is not None:
        raise ValueError("GraphML with hyperedges cannot be read")
    keys = {key.get("id"): key for key in root.findall("{*}key") if key.get("yfiles.type") is None}
    defaults = {
        domain: {name: key for name, key in keys.items() if key.get("for", "all") in (domain, "all")}
        for domain in ("node", "edge")
    }

    def attributes(element: Any, domain: str) -> Attributes:
        given = {data.get("key"): data.text for data in element if data.get("key") in keys}
        return _xml_attributes(defaults[domain] | {name: keys[name] for name in given}, given, "attr.name", "attr.type")

    network = Network({node.attrib["id"]: attributes(node, "node") for node in graph.iterfind("{*}node")})
    if all(key == f"n{row}" for row, key in enumerate(network.nodes)):  # as igraph numbers them
        network.name_attributes = ("name",)
    for edge in graph.iterfind("{*}edge"):
        directed = edge.get("directed", str(graph.get("edgedefault") == "directed")).lower() == "true"
        network.add_edge(edge.get("source"), edge.get("target"), attributes(edge, "edge"), directed)
    return network


def _gexf(root: Any) -> Network:
    graph = _only_graph(root, "GEXF", ".//{*}node/{*}nodes")
    declared: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
    for group in graph.iterfind("{*}attributes"):
        declared[group.get("class", "node")] |= {key.get("id"): key for key in group.iterfind("{*}attribute")}

    def attributes(element: Any, domain: str, own: str) -> Attributes:
        values = element.iterfind("{*}attvalues/{*}attvalue")
        given = {value.get("for", value.get("id")): value.get("value") for value in values}
        found = _xml_attributes(declared[domain], given, "title", "type")
        stated = any(declared[domain].get(name, {}).get("title", name) == own for name in given)
        return found | {own: element.get(own)} if own in element.attrib and not stated else found

    network = Network({node.attrib["id"]: attributes(node, "node", "label") for node in graph.iterfind("*/{*}node")})
    for edge in graph.iterfind("{*}edges/{*}edge"):
        directed = edge.get("type", graph.get("defaultedgetype")) == "directed"
        network.add_edge(edge.get("source"), edge.get("target"), attributes(edge, "edge", "weight"), directed)
    return network


def _gml_pairs(text: str) -> list[tuple[str, Any]]:
    """GML is a list of keys and values, where a value may be such a list in brackets."""
    tokens = (token for token in re.findall(r'"[^"]*"|#.*|[\[\]]|[^\s\[\]"]+|"', text) if token[0] != "#")
    open_lists: list[list[tuple[str, Any]]] = [[]]
    for key in tokens:
        if key == "]" and len(open_lists) > 1:
            open_lists.pop()
            continue
        token = next(tokens, "]")
        if token in ("]", '"') or (not key[0].isalpha() and key[0] != "_"):
            raise ValueError(f"this is not sound GML, near {key[:40]!r}")
        value = [] if token == "[" else _gml_value(token)
        open_lists[-1].append((key, value))
        if token == "[":
            open_lists.append(value)
    if len(open_lists) > 1:
        raise ValueError("this GML file ends before its brackets close")
    return open_lists[0]


def _gml_value(token: str) -> Any:
    if token[0] == '"':
        return html.unescape(token[1:-1])
    try:
        return int(token) if is_plain_integer(token) else float(token)
    except ValueError:
        return token


def _gml(text: str) -> Network:
    graphs = [value for key, value in _gml_pairs(text) if key == "graph"]
    if len(graphs) != 1:
        raise ValueError(f"expected one graph in this GML file, but it has {len(graphs)}")

    def entries(kind: str) -> Iterator[Attributes]:
        listed = (pairs for key, pairs in graphs[0] if key == kind)
        return ({key: value for key, value in pairs if not isinstance(value, list)} for pairs in listed)

    network = Network(name_attributes=("label", "name"))
    for node in entries("node"):
        key = str(node.pop("id", ""))
        if not key or network.nodes.setdefault(key, node) is not node:
            raise ValueError(f"each node needs an id of its own, but one has {key!r}")
    directed = ("directed", 1) in graphs[0]
    for edge in entries("edge"):
        network.add_edge(edge.pop("source", None), edge.pop("target", None), edge, directed)
    return network


def _pajek(text: str) -> Network:
    network = Network(name_attributes=("label",))
    section = ""
    matrix_row = 0
    first_mode = 0  # the number of vertices on the first side of a two-mode network
    for number, line in enumerate(text.splitlines(), 1):
        cells = [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
        if not cells or line.lstrip().startswith("%"):
            continue
        if line.lstrip().startswith("*"):
            section = cells[0].lower()
            matrix_row = 0
            if section in ("*partition", "*vector", "*cluster", "*permutation"):
                break
            if section == "*vertices":
                if network.nodes:
                    raise ValueError("this Pajek project holds several networks: save one as a .net file")
                check_size(int(cells[1]), len(text))
                network.nodes = {str(key + 1): {} for key in range(int(cells[1]))}
                first_mode = int(cells[2]) if len(cells) > 2 else 0
            continue
        if section == "*matrix":
            matrix_row += 1
            entries = enumerate(map(float, cells), first_mode + 1)
            edges = [(str(matrix_row), str(column), {"weight": weight}) for column, weight in entries if weight]
        elif section in ("*edgeslist", "*arcslist"):
            edges = [(cells[0], other, {}) for other in cells[1:]]
        elif section in ("*edges", "*arcs") and len(cells) > 1:
            weighted = len(cells) > 2 and not cells[2][:1].isalpha() and not cells[2].startswith("[")
            edges = [(cells[0], cells[1], {"weight": cells[2]} if weighted else {})]
        elif section == "*vertices" and cells[0] in network.nodes:
            network.nodes[cells[0]] = {"label": cells[1]} if len(cells) > 1 else {}
            continue
        else:
            raise ValueError(f"line {number} is not sound Pajek")
        for source, target, attributes in edges:
            if source not in network.nodes or target not in network.nodes:
                raise ValueError(f"line {number} names a vertex outside 1 to {len(network.nodes)}")
            network.add_edge(source, target, attributes, directed=not section.startswith("*edges"))
    return network


def _neighbour_lists(lines: list[list[str]]) -> Network:
    """Each line holds a vertex, then its neighbours."""
    network = Network()
    for vertex, *neighbours in filter(None, lines):
        network.nodes.setdefault(vertex, {})
        for neighbour in neighbours:
            network.add_edge(vertex, neighbour, {}, directed=False)
    return network


def _sif(text: str) -> Network:
    """Cytoscape's format: a vertex, a kind of interaction, then neighbours. With any tab, names may hold spaces."""
    separator = "\t" if "\t" in text else None
    lines = [list(filter(None, map(str.strip, line.split(separator)))) for line in text.splitlines()]
    for number, cells in enumerate(lines, 1):
        if len(cells) == 2:
            raise ValueError(f"line {number} is not sound SIF, which needs a vertex, an interaction and a vertex")
    return _neighbour_lists([cells[:1] + cells[2:] for cells in lines])


def _adjacency_list(text: str) -> Network:
    lines = [line.partition("#")[0].replace(",", " ").split() for line in text.splitlines()]
    if any(cells[1].startswith("{") for cells in lines if len(cells) > 1):
        raise ValueError("networkx's multiline adjacency list cannot be read: save it with write_edgelist")
    return _neighbour_lists(lines)


_TEXT_PARSERS: dict[str, Callable[[str], Network]] = {
    "gml": _gml,
    "pajek": _pajek,
    "sif": _sif,
    "adjlist": _adjacency_list,
}
TITLES = {
    "graphml": "GraphML",
    "gexf": "GEXF",
    "gml": "GML",
    "pajek": "Pajek",
    "sif": "SIF",
    "adjlist": "an adjacency list",
}
