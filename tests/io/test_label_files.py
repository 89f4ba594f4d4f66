"""Label files as people and programs write them."""

import numpy as np
import pandas as pd
import pytest

import spinelearn as sl


def read(path, **options):
    return dict(zip(*(array.tolist() for array in sl.read_labels(path, **options))))


@pytest.mark.parametrize(
    "text",
    [
        "1 red\n2 blue\n",
        "Node;Label\r\n1;red\r\n3;\r\n2;blue\r\n",
        "node label\n1 red\n3\n2 blue\n",
        "Known labels\n\nclass,id\nred,1\nblue,2\n",
        "who,what\n1,red\n2,blue\n",
        ",0\n1,red\n2,blue\n",
        '"x"\n"1" "red"\n"2" "blue"\n',
        '"","x"\n"1","red"\n"2","blue"\n"3",NA\n',
        "colour,paper_id\nred,1\nblue,2\n",
        "node,label\n1.0,red\n2.0,blue\n",
        "Id,Label,timeset,modularity_class\n1,1,,red\n2,2,,blue\n",
        "node,x,y,class\n1,0.5,0.1,red\n2,0.7,0.1,blue\n",
        "id,node_id,label\n7,1,red\n8,2,blue\n",
        "vertex,label,score\n1,red,0.9\n2,blue,1.0\n3,,\n",
        "1,red\n2,blue\n3,NULL\n4,NaN\n5,N/A\n6,#N/A\n7,\\N\n8,nan\n9,<NA>\n10,?\n",
        "3,\n4,\n1,red\n2,blue\n",
        ",node,label\n0,1,red\n1,2,blue\n",
        'id,note,label\n1,"two\nlines",red\n2,,blue\n',
    ],
)
def test_label_files_as_people_write_them(write, text):
    assert [array.tolist() for array in sl.read_labels(write(text))] == [[1, 2], ["red", "blue"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a -1\nb 0\nc NA\nd 1\n", {"a": -1, "b": 0, "d": 1}),
        ("a,NA\nb,1\nc,2\n", {"b": 1, "c": 2}),
        ("a,-1\nb,-1\nc,1\n", {"a": -1, "b": -1, "c": 1}),
        ("node,label\na,1.0\nb,\nc,2.0\nd,1\n", {"a": 1, "c": 2, "d": 1}),
        ("txId,class\na,unknown\nb,unknown\nc,2\n", {"c": 2}),
        ('"node","label"\n"a","NA"\n"b",NA\n"c","EU"\n', {"a": "NA", "c": "EU"}),
        ('"node" "label"\n"a" "NA"\n"b" NA\n"c" "EU"\n', {"a": "NA", "c": "EU"}),
        ("node,label\nnode1,label1\nnode2,label2\n", {"node1": "label1", "node2": "label2"}),
        ("who,what\np1,red\np2,blue\n", {"p1": "red", "p2": "blue"}),
        ("a,+\nb,-\n", {"a": "+", "b": "-"}),
        ("member,faction\nann,x\nbob,y\n", {"ann": "x", "bob": "y"}),
        ("key,d\nlee,d\n", {"key": "d", "lee": "d"}),
        ("value,2\nlee,3\n", {"value": 2, "lee": 3}),
        ("node,0\nann,5\n", {"ann": 5}),
        ("a,A\nb,a\n", {"a": "A", "b": "a"}),
        ("a,Zoe\u0308\nb,Zo\u00eb\n", {"a": "Zoë", "b": "Zoë"}),
        ("ml,31\ndb,45\nml,52\ndb,7\nml,8\n", {31: "ml", 45: "db", 52: "ml", 7: "db", 8: "ml"}),
    ],
)
def test_which_cells_are_classes(write, text, expected):
    found = read(write(text))
    assert found == expected and list(map(type, found.values())) == list(map(type, expected.values()))


@pytest.mark.parametrize(
    ("text", "cause", "mark"),
    [
        ("a EU\nb NA\n", "'NA' may mean", "NA"),
        ('a,"Asia, East"\nb,NA\n', "'NA' may mean", "NA"),
        ("a,0\nb,-1\nc,-1\nd,-1\ne,1\n", "'-1' may mean", -1),
        ("a,0.0\nb,-1.0\nc,-1.0\n", "'-1' may mean", -1),
        ("a,x\nb,unlabelled\nc,unlabelled\n", "'unlabelled' may mean", "unlabelled"),
        ("a,0\nb,-1\nc,-1\nd,2\ne,1\n", "'-1' may mean", -1),
        ("a,x\nb,-\nc,y\n", "'-' may mean", "-"),
        ("a,Red\nb,red\n", "differ only in case", "red"),
        ("a,red\nb,red.\n", "differ only in case or spelling", "red."),
    ],
)
def test_doubtful_labels_are_refused_until_settled(write, text, cause, mark):
    with pytest.raises(ValueError, match=f"file.txt: .*{cause}"):
        read(write(text))
    assert "b" not in read(write(text), missing=mark)
    assert read(write(text), verbatim=True)["b"] == mark


def test_the_graph_settles_the_header_and_the_ids(write):
    graph = sl.Graph.from_edges(["ann", "bob"], ["bob", "cy"])
    expected = {"ann": "target", "cy": "other"}
    for text in (
        "ann,target\ncy,other\n",
        "who,what\nann,target\ncy,other\n",
        "what,who\ntarget,ann\nother,cy\n",
        "target,ann\nother,cy\n",
        "id,name,label\n1,ann,target\n2,cy,other\n",
    ):
        assert read(write(text), graph=graph) == expected, text
    with pytest.raises(ValueError, match=r"line 1: .* could be a header"):
        read(write("who,what\nann,x\nbob,x\ncy,y\ndi,y\n"))


def test_a_column_of_labels_that_is_still_empty(write):
    assert read(write("id,text,label\n1,hello,\n2,bye,\n")) == {}
    assert read(write("Id,Label,timeset,party\n1,,,x\n2,,,y\n")) == {1: "x", 2: "y"}


def test_a_surrogate_key_is_not_taken_for_the_vertex(write):
    path = write("id,user_id,label\n1,5,x\n2,3,y\n")
    with pytest.raises(ValueError, match="which column holds the vertex ids"):
        read(path)
    assert read(path, id_column="user_id") == {5: "x", 3: "y"}


def test_ids_are_spelt_as_in_the_graph(write):
    graph = sl.read_graph(write("007 7\n7 8\n"))
    assert read(write("7 x\n"), graph=graph) == {"7": "x"}
    assert sl.label(graph, *sl.read_labels(write("7 x\n8 y\n"))).labels.tolist() == ["x", "x", "y"]
    graph = sl.Graph.from_edges(["Zoe\u0308", "007"], ["Max", "Max"])
    assert read(write("Zo\u00eb,x\nMax\u00a0,y\n"), graph=graph) == {"Zoe\u0308": "x", "Max": "y"}
    for near in "max", "7":
        with pytest.raises(ValueError, match=f"no vertex '{near}', but has"):
            read(write(f"node,label\n{near},x\n"), graph=graph)
        assert read(write(f"node,label\n{near},x\n"), graph=graph, verbatim=True) == {near: "x"}


def test_typed_files(tmp_path):
    path = tmp_path / "labels.parquet"
    pd.DataFrame({"id": [4, 5, 6], "label": pd.Categorical(["x", None, "NA"])}).to_parquet(path)
    assert read(path) == {4: "x", 6: "NA"}
    pd.Series([2, None, 3], name="kind").to_frame().to_parquet(path)
    assert read(path) == {0: 2, 2: 3}
    pd.DataFrame({"label": [True, False]}, pd.Index(["p", "q"], name="who")).to_parquet(path)
    assert read(path) == {"p": True, "q": False}
    np.save(tmp_path / "y.npy", [0, -1, -1, -1, 1])
    assert read(tmp_path / "y.npy", missing=-1) == {0: 0, 4: 1}
    assert sl.read_labels(tmp_path / "y.npy", missing=-1, keep_blank=True)[1].tolist() == [0, None, None, None, 1]
