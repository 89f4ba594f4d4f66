"""Whether the first row of a table is its header."""

import pytest
from edge_sets import edges

import spinelearn as sl
from spinelearn.io.features import read_features

PAIRS = "ann,bo\ncy,di\ned,flo\ngus,hal\n"


def labels(path, **options):
    return dict(zip(*(array.tolist() for array in sl.read_labels(path, **options))))


@pytest.mark.parametrize("header", ["mentor,student", "gene_a,gene_b", "Person A,Person B", "V1,V2", "citing,cited"])
def test_usual_names_above_disjoint_pairs(write, header):
    assert sl.read_graph(write(f"{header}\n{PAIRS}")).n_vertices == 8


@pytest.mark.parametrize(
    "text",
    [
        *(f"{header}\n{PAIRS}" for header in ("giver,taker", "u,v", "名前,相手")),
        "Quelle,Ziel\nann,bo\n",
        "0,1\n" + "7,8\n" * 4,
    ],
)
def test_a_first_row_that_could_be_either_is_refused_until_settled(write, text):
    with pytest.raises(ValueError, match=r"line 1: .*could be a header.*--no-header"):
        sl.read_graph(write(text))
    assert sl.read_graph(write(text), header=False).n_vertices == sl.read_graph(write(text), header=True).n_vertices + 2


@pytest.mark.parametrize(
    "text",
    [
        "user,item\n" + "".join(f"w{i},x{i}\n" for i in range(200)) + "sun,user\n",
        "node_a,node_b\nnode_b,node_c\n",
        "source_1,target_1\nsource_2,target_2\n",
        "x@a.org,y@a.org\nz@b.org,w@b.org\nu@b.org,v@b.org\ns@c.org,t@c.org\n",
        "TP53,MDM2\nEGFR,GRB2\nGRB2,SOS1\nSOS1,KRAS\n",
        "a,b\nc,d\ne,f\ng,h\n",
        "0,1\n2,3\n3,4\n4,2\n",
    ],
)
def test_a_first_edge_is_kept(write, text):
    assert len(edges(sl.read_graph(write(text)))) == text.count("\n")


@pytest.mark.parametrize(
    "text",
    ["ann,class\nbo,thing\n", "user,person\nbo,thing\n", "paper,type\nbo,type\n", "ann,x\n1,y\n2,x\n", "q9,x\np1,y\n"],
)
def test_the_graph_shows_that_a_first_row_is_a_label(write, text):
    graph = sl.Graph.from_edges(["ann", "user", "1", "p1"], ["bo", "paper", "2", "bo"])
    assert labels(write(text), graph=graph) == dict(line.split(",") for line in text.split())


def test_an_unknown_header_under_a_padded_title(write):
    path = write("Known so far,\ncharacter,side\nann,x\nbo,y\n")
    assert labels(path, graph=sl.Graph.from_edges(["ann"], ["bo"])) == {"ann": "x", "bo": "y"}


def test_a_header_that_is_also_a_class_or_a_vertex(write):
    path = write("id,fraud\nann,fraud\nbo,sound\n")
    assert labels(path, graph=sl.Graph.from_edges(["ann"], ["bo"])) == {"ann": "fraud", "bo": "sound"}
    for graph in None, sl.Graph.from_edges(["ann"], ["id"]):
        with pytest.raises(ValueError, match=r"could be a header.*--labels-header"):
            labels(path, graph=graph)


@pytest.mark.parametrize("text", ["name,400,410\nann,.1,.2\nbo,.3,.4\n", "2 3\n7 .1 .2 .3\n8 .4 .5 .6\n"])
def test_numbers_above_features(write, text):
    assert len(read_features(write(text)).ids) == 2
