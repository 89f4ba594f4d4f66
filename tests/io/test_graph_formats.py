"""GraphML, GEXF, GML, Pajek and SIF, and the formats that are refused by name."""

import networkx as nx
import pytest
import scipy.io
import scipy.sparse as sp
from edge_sets import edges
from games import random_graph

import spinelearn as sl

PATH = {("a", "b"): 3e-07, ("b", "c d"): 2}


@pytest.mark.parametrize("suffix", ["mtx", "npz", "graphml", "gml", "gexf", "pajek", "parquet", "edgelist"])
def test_what_other_libraries_write(tmp_path, suffix):
    graph, path = random_graph(0, weighted=True), tmp_path / f"graph.{suffix}"
    as_networkx = nx.from_scipy_sparse_array(graph.adjacency)
    if suffix == "mtx":
        scipy.io.mmwrite(path, graph.adjacency)
    elif suffix == "npz":
        sp.save_npz(path, graph.adjacency)
    elif suffix == "parquet":
        nx.to_pandas_edgelist(as_networkx).to_parquet(path)
    else:
        getattr(nx, f"write_{suffix}")(as_networkx, path)
    assert edges(sl.read_graph(path)) == pytest.approx(edges(graph))
    assert sl.read_graph(path, weight=False).weights is None


GRAPHML = """<?xml version="1.0"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="all" attr.name="weight" attr.type="double"><default>2</default></key>
<key id="v" for="node" attr.name="name" attr.type="string"/>
<key id="k" for="node" attr.name="class" attr.type="int"><default>0</default></key><graph edgedefault="undirected">
<node id="n0"><data key="v">a</data><data key="k">1</data></node><node id="n1"><data key="v">b</data></node>
<node id="n2"><data key="v">c d</data></node><edge source="n1" target="n2"/>
<edge source="n0" target="n1"><data key="w">3e-07</data></edge></graph></graphml>"""
GEXF = """<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph>
<attributes class="node"><attribute id="0" title="class" type="integer"><default>0</default></attribute></attributes>
<nodes><node id="a" label="A"><attvalues><attvalue for="0" value="1"/></attvalues></node><node id="b" label="B"/>
<node id="c d" label="C"/></nodes><edges><edge source="a" target="b" weight="3e-07"/><edge source="b" target="c d"/>
<edge source="c d" target="b" weight="1.0"/></edges></graph></gexf>"""
GML = """Creator "igraph version 0.11"\nVersion 1\n# a remark\ngraph\n[ directed 0
node [ id 0 name "a" class 1 graphics [ x 1.5 ] ] node [ id 1 name "b" class 0 ] node [ id 2 name "c&#32;d" class 0 ]
edge [ source 0 target 1 weight 3e-07 ] edge [ source 2 target 1 weight 2 ] ]"""


@pytest.mark.parametrize(
    "text",
    [
        GRAPHML,
        GEXF,
        GML,
        '% a remark\n*Network n\n*Vertices 3\n1 "a" 0.1 0.2\n2 b\n3 "c d"\n*Arcs\n1 2 3e-07 c Red\n*Edges\n2 3\n3 2\n',
        '*vertices 3\r\n1 a\r\n2 b\r\n3 "c d"\r\n*matrix\r\n0 3e-07 0\r\n0 0 2\r\n0 2 0\r\n',
    ],
)
def test_formats_are_known_by_their_content(write, text):
    assert edges(sl.read_graph(write(text))) == PATH


@pytest.mark.parametrize("text", [GRAPHML, GEXF, GML])
def test_labels_from_an_attribute(write, text):
    assert [array.tolist() for array in sl.read_labels(write(text))] == [["a", "b", "c d"], [1, 0, 0]]


def test_ids_from_another_attribute(write):
    assert sl.read_graph(write(GRAPHML), id_attribute="id").vertices.tolist() == ["n0", "n1", "n2"]
    assert sl.read_graph(write(GEXF), id_attribute="label").vertices.tolist() == ["A", "B", "C"]
    with pytest.raises(ValueError, match="'class' cannot be the id"):
        sl.read_graph(write(GML), id_attribute="class")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.sif", "1 pp 2 3\n4\n"),
        ("g.sif", "1\tbinds to\t2\n3\tpp\t1\n4\n"),
        ("g.adjlist", "# by networkx\n1 2 3\n2\n4\n"),
        ("g.net", "*Vertices 4\n*Edgeslist\n1 2 3\n"),
    ],
)
def test_lists_of_neighbours(write, name, text):
    graph = sl.read_graph(write(text, name))
    assert edges(graph) == {(1, 2): 1, (1, 3): 1} and graph.n_vertices == 4


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("g.graph", "4 3\n2\n1 3\n2 4\n3\n", "METIS"),
        ("g.graph", "4 4\n2 4\n1 3\n2 4\n1 3\n", "METIS"),
        ("g.txt", "% remark\n3 2 001\n2 5\n1 5 3 7\n2 7\n", "METIS"),
        ("g.txt", "c remark\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ("g.gr", "p sp 3 2\na 1 2 5\na 2 3 5\n", "DIMACS"),
        ("g.txt", "# a\nb 1\nc 2\n# b\nc 1\n", "LGL"),
        ("g.lgl", "# a\nb 1\n", "LGL"),
        ("g.mat", b"MATLAB 5.0 MAT-file \0\xff", "MATLAB"),
        ("g.txt", "strict graph G {\na -- b\n}\n", "DOT"),
        ("g.txt", "DL n=2\nformat=edgelist1\ndata:\n1 2\n", "UCINET"),
        ("g.csv", "nodedef>name VARCHAR,label VARCHAR\na,b\n", "GDF"),
        ("g.txt", '{"nodes": [], "links": []}', "JSON"),
        ("g.txt", "-- dump\nINSERT INTO e VALUES (1,2);\n", "SQL"),
        ("g.xls", b"\xd0\xcf\x11\xe0\0", "Excel 97"),
        ("g.csv", b"\x1f\x8b\x08\0", "compressed"),
        ("g.graphml", GRAPHML.replace('<node id="n1">', '<node id="n1"><graph/>'), "nested GraphML"),
        ("g.graphml", GRAPHML.replace("</graph>", "<hyperedge/></graph>"), "hyperedges"),
        ("g.gml", GML[:-1], "brackets"),
        ("g.net", "*Vertices 2\n*Edges\n1 3\n", "line 3 names a vertex outside"),
        ("g.net", "*Vertices 2000000000\n", "declares"),
        ("g.sif", "a b\n", "line 1 is not sound SIF"),
    ],
)
def test_other_formats_are_refused_by_name(write, name, content, cause):
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        sl.read_graph(write(content, name))


@pytest.mark.parametrize("name", ["g.graph", "g.net", "g.xls", "g.mat"])
def test_an_edge_list_under_a_misleading_suffix(write, name):
    assert edges(sl.read_graph(write("# friends\n1 2\n# family\n2 3\n", name))) == {(1, 2): 1, (2, 3): 1}
