"""Edge lists as people and programs write them."""

import numpy as np
import pandas as pd
import pytest
from edge_sets import edges

import spinelearn as sl

TRIANGLE = {("a", "b"): 1, ("b", "c"): 1, ("a", "c"): 1}


@pytest.mark.parametrize(
    "text",
    [
        "1 2 0.5\n2 3 2\n",
        "1\t2\t.5\r\n2\t3\t2e0",
        "1,2,0.5\r2,3,2\r",
        "1;2;0,5\n2;3;2\n",
        "1 2 0,5\n2 3 2\n",
        "  1   2  0.5 \n\n\n2\t3 2\n",
        "\ufeffSource,Target,Weight\n1,2,0.5\n2,3,2\n",
        "WEIGHT;TO;FROM\n0.5;2;1\n2;3;2\n",
        "left,right,affinity\n1, 2, 0.5\n2, 3, 2\n",
        '"a","b","c"\n"1","2","0.5"\n"2","3","2"\n',
        "My network\n\nsource,target,weight\n1,2,0.5\n,,\n2,3,2\n,,\n",
        "Exported 2024,,\n,,\nsource,target,weight\n1,2,0.5\n2,3,2\n",
        "sep=;\nsource;target;weight\n1;2;0,5\n2;3;2\n",
        "My little network\nsource target weight\n1 2 0.5\n2 3 2\n",
        "# remark\n% another, with commas\n1 2 0.5\n# 8 9 1\n#8 9 1\n2 3 2\n",
        "1 2 0.5 # remark\n2 3 2\n",
        ",source,target,weight\n0,1,2,0.5\n1,2,3,2\n",
        "Source,Target,Type,Id,Label,Weight\n1,2,Undirected,0,,0.5\n2,3,Undirected,1,,2\n",
        "source,target,weight,,\n1,2,0.5,,\n2,3,2,,\n",
        "source,target,weight\n1,2,0.5\nsource,target,weight\n2,3,2\n",
        "1 2 {'weight': 0.5}\n2 3 {'colour': 'red', 'weight': 2}\n",
        "source,target,weight\n1,2.0,0.5\n2,3.0,2\n",
        "1.000000e+00 2.000000000000000000e+00 5.0e-01\n2.000000000000000000e+00 3.000000000000000000e+00 2\n",
        '"","V1","V2","V3"\n"1",1,2,0.5\n"2",2,3,2\n',
        '"i" "j" "x"\n"1" 1 2 0.5\n"2" 2 3 2\n',
        ",0,1,2\n0,1,2,0.5\n1,2,3,2\n2,3,3,1\n3,1,1,1\n",
        "Unnamed: 0,from,to,n\n7,1,2,0.5\n9,2,3,2\n",
        "#node1\tnode2\tcombined_score\n1\t2\t0.5\n2\t3\t2\n",
        "% sym posweighted\n% 2 3 3\n1 2 0.5 1082040961\n2 3 2 1082155839\n",
        "My network\n1 2 0.5\n2 3 2\n",
        "Exported,2024-01-05\nRows,2\n\nsource,target,weight\n1,2,0.5\n2,3,2\n",
        "Ends,,Measure\nsource,target,weight\n1,2,0.5\n2,3,2\n",
        "```csv\nsource,target,weight\n1,2,0.5\n2,3,2\n```\n",
        "| source | target | weight |\n|---|---|---|\n| 1 | 2 | 0.5 |\n| 2 | 3 | 2 |\n",
        " src | dst | weight\n-----+-----+-------\n   1 |   2 |    0.5\n   2 |   3 |      2\n(2 rows)\n\n",
        "+---+---+---+\n| u | v | w |\n+---+---+---+\n| 1 | 2 | .5 |\n| 2 | 3 | 2 |\n+---+---+---+\n",
        "start,end,source,target,weight\n5,6,1,2,50%\n5,9,2,3,２\n",
        "source,target,weight,tags\n1,2,0.5,x;y\n2,3,2,y;z\n",
        "1|2|0.5\n2|3|1\n2|3|1\n3|2|0.1\n",
    ],
)
def test_edge_lists_as_people_write_them(write, text):
    assert edges(sl.read_graph(write(text))) == {(1, 2): 0.5, (2, 3): 2}


@pytest.mark.parametrize(
    "text",
    [
        ",source,target\n0,a,b\n1,b,c\n2,c,a\n",
        "X,from,to\n1,a,b\n2,b,c\n3,c,a\n",
        "no,p,q\n1,a,b\n2,b,c\n3,c,a\n",
        "employee_id,manager_id\na,b\nb,c\nc,a\n",
        '"a" ,"b" \n"b" ,"c"\n"c" ,"a"\n',
        ",0,1\n0,a,b\n1,b,c\n2,c,a\n",
        "0,1\na,b\nb,c\nc,a\n",
        "0,a,b\n1,b,c\n2,c,a\n",
        ",Unnamed: 0,giver,taker\n0,5,a,b\n1,6,b,c\n2,9,c,a\n",
        '"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n"3" "c" "a"\n',
        "from\tto\n1\ta\tb\n2\tb\tc\n3\tc\ta\n",
        '"V1","V2"\n"a","b"\n"b","c"\n"c","a"\n',
        "id,user_id,friend_id,created_at\n1,a,b,2020-01-01\n2,b,c,2020-01-02\n3,c,a,\\N\n",
        "source,target,width,year\na,b,3,1999\nb,c,1,0\nc,a,2,2021\n",
        "source,target,edge_id,start_year\na,b,3,1999\nb,c,1,0\nc,a,2,2021\n",
        "gene1,gene2,source\na,b,BioGRID\nb,c,BioGRID\nc,a,STRING\n",
        "mentor,student\na,b\nb,c\nc,a\n",
        ":START_ID,:TYPE,:END_ID\na,KNOWS,b\nb,KNOWS,c\nc,KNOWS,a\n",
        "Source node,Interaction,Target node\na,pp,b\nb,pp,c\nc,pp,a\n",
        "head\trelation\ttail\na\tr\tb\nb\tr\tc\nc\tr\ta\n",
        ",,\n,from,to\n,a,b\n,b,c\n,c,a\n",
        "a\u00a0,b\nb,\u200bc\nc,a\n",
    ],
)
def test_what_is_no_weight_and_no_edge(write, text):
    assert edges(sl.read_graph(write(text))) == TRIANGLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("007 7\n7 8\n", [("007", "7"), ("7", "8")]),
        ("NA,null\nnull,nan\n", [("NA", "null"), ("nan", "null")]),
        ("NA 1\n1 2\n", [("1", "2"), ("1", "NA")]),
        ("9223372036854775807 9223372036854775806\n", [(2**63 - 2, 2**63 - 1)]),
        ("9999999999999999999 -1\n", [(-1, 10**19 - 1)]),
        ("1.0 1\n+1 1\n", [("+1", "1"), ("1", "1.0")]),
        ('New York,"Paris, TX"\nNew York,São Paulo\n', [("New York", "Paris, TX"), ("New York", "São Paulo")]),
        ("Doe, J\tRoe, R\nRoe, R\tPoe, E\n", [("Doe, J", "Roe, R"), ("Poe, E", "Roe, R")]),
        ("node1 node2\nnode2 node3\n", [("node1", "node2"), ("node2", "node3")]),
        ("node1,node2\na,b\n", [("a", "b")]),
        ("source,target,timestamp\n1,2,1700000000\n", [(1, 2)]),
        ("# source target time\n1 2 1700000000\n", [(1, 2)]),
        ("source,target\nsource,a\na,target\n", [("a", "source"), ("a", "target")]),
        ("Zoe\u0308,a\nZo\u00eb,b\n", [("Zoë", "a"), ("Zoë", "b")]),
        ("key group\ngroup cat\n", [("group", "key"), ("cat", "group")]),
        ("cat dog\nend name\nfox owl\n", [("cat", "dog"), ("end", "name"), ("fox", "owl")]),
        ("start end 1\nfox owl 1\n", [("end", "start"), ("fox", "owl")]),
        ("ann bob\ncy di\n", [("ann", "bob"), ("cy", "di")]),
        ("p8,p9\np1,p2\np2,p3\n", [("p8", "p9"), ("p1", "p2"), ("p2", "p3")]),
        ("mentor,pupil\np1,p2\np2,p3\n", [("p1", "p2"), ("p2", "p3")]),
        ("1 2 {}\n2 1 {}\n", [(1, 2)]),
        ("0 1\n1 1000000000000\n", [(0, 1), (1, 10**12)]),
    ],
)
def test_ids_stay_as_written(write, text, expected):
    assert edges(sl.read_graph(write(text))) == dict.fromkeys(expected, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 1\n# remark\n2 3 heavy\n", "line 3: the weight 'heavy' is not a number"),
        ("1 2 1\n2 3\n3 4 1\n", "line 2: the weight is missing"),
        ("1 2\n2 3\n3\n", "line 3: a vertex id is missing"),
        ("1 2\n2 3\n3 4 5\n", "line 3: expected 2 cells"),
        ("1,2\n2,3\n3,4,5\n", "line 1: the weight is missing"),
        ("a,b,w\n1,2,-1\n", r"line 2: edge \(1, 2\) has weight -1"),
        ("1;2;1,250\n", "could be 1250 or 1.250"),
        ("1 2 3 4\n", "which column is the weight"),
        ('a,b\n"c,d\ne,f\n', "line 2: a quoted cell"),
        ("#python,java\njava,c\n", "line 1: this line could be a comment or data"),
        ("source,target,since\na,b,7\n", "'since' may or may not be the weight.*--no-weight"),
        ("1 2 1082040961\n2 3 1082155839\n", "timestamp"),
        ("1 2 1082040961000\n2 3 0\n", "timestamp"),
        ("a,b,1999\nb,c,2021\n", "a year"),
        ("a,b,20240131\nb,c,20240201\n", "timestamp"),
        ("giver,taker\nann,bob\nbob,cy\ncy,ann\n", "line 1: .* could be a header"),
        ("5 4\n1 2\n2 3\n3 4\n4 5\n", "line 1: this could be a header that counts"),
        ("0,5,7\n1,5,9\n2,7,9\n3,9,4\n4,4,5\n", "saved index"),
        ("giver,school,taker,w\nann,mit,bob,1\nbob,ucl,cy,1\n", "which columns are the source and the target"),
        ("user_id,item_id\n1,1\n1,2\n", "bipartite"),
        ("userId,movieId,timestamp\n1,2,0\n2,3,0\n", "bipartite"),
        ("source,target,weight\na,b,1\nb,c,2\nTotal,,3\n", "line 4: the row 'Total'"),
        ("source\ttarget\na\t\\N\n", "line 2: a vertex id is missing"),
        ("from,to\nNULL,ann\nann,bob\n", "line 2: a vertex id is missing.*verbatim"),
        ("from,to\n1,2\n2,NA\n3,NA\n", "line 3: a vertex id is missing"),
        ("from,to\n1,2.0\n2,nan\n", "line 3: a vertex id is missing"),
        ("from,to\n1,2\n2,1.23457E+17\n", "line 3: a spreadsheet has rounded"),
        ("1254386420 15 17\n1254386440 15 12\n", "column 0 looks like a timestamp"),
        ("student_id,course_id\n1,1\n2,1\n", "bipartite"),
        ("plant,pollinator\n1,1\n2,1\n1,2\n2,3\n", "bipartite"),
        ("1\t1\t5\t881250949\n2\t2\t3\t881250949\n1\t3\t3\t881250949\n", "bipartite"),
        ("source,target,d\na,b,7\n", "'d' may or may not"),
        ("".join(f"a b{i} {i}\n" for i in range(30)), "column 2 may or may not"),
        ("(1, 2)\n(2, 3)\n", "Python tuples"),
        (",".join(["1"] * 3000), "3,000 columns"),
        ("source,target\n1,2,5\n1,3,4\n", "line 2: expected 2 cells"),
        ("source,target\n", "no edges"),
        ("", "no edges"),
        ("target,weight\na,1\n", "two columns beside the weight"),
        ("1\n2\n", "two columns"),
        ("a,b\nJos\xe9,b\n".encode("cp1252"), "line 2: this is not utf-8"),
        (b"1 2\x00\n", "not a text table"),
    ],
)
def test_faults_are_named_with_their_line(write, text, message):
    with pytest.raises(ValueError, match=f"file.txt.*{message}"):
        sl.read_graph(write(text))


def test_options_overrule_detection(write):
    assert edges(sl.read_graph(write("1 2 3 4\n"), weight=3)) == {(1, 2): 4}
    assert edges(sl.read_graph(write("1 2 3 4\n"), source=2, target=3, weight=False)) == {(3, 4): 1}
    assert edges(sl.read_graph(write("x y\na b\n"), header=True)) == {("a", "b"): 1}
    assert edges(sl.read_graph(write("from to\n"), header=False)) == {("from", "to"): 1}
    assert edges(sl.read_graph(write("#a:#b\n"), separator=":", comments="")) == {("#a", "#b"): 1}
    assert edges(sl.read_graph(write("é b\n".encode("utf-16")), encoding="utf-16")) == {("b", "é"): 1}


def test_options_settle_what_is_ambiguous(write):
    assert edges(sl.read_graph(write("source,target,since\na,b,1999\n"), weight="since")) == {("a", "b"): 1999}
    assert edges(sl.read_graph(write("a b 1999\n"), weight=True)) == {("a", "b"): 1999}
    assert edges(sl.read_graph(write("NULL,a\n"), verbatim=True)) == {("NULL", "a"): 1}
    table = write("giver,school,taker\nann,mit,bob\n")
    assert edges(sl.read_graph(table, source="giver", target="taker")) == {("ann", "bob"): 1}
    assert edges(sl.read_graph(write("x,y,z\n1,2,3\n"), source="z", weight=False)) == {(1, 3): 1}


def test_many_text_ids(write):
    pairs = [(f"v{a}", f"v{b}") for a, b in np.random.default_rng(0).integers(3000, size=(2000, 2)) if a != b]
    graph = sl.read_graph(write("from,to\n" + "\n".join(map(",".join, pairs))))
    assert set(edges(graph)) == {tuple(sorted(pair)) for pair in pairs}


def test_two_kinds_of_vertex_stay_apart(write):
    table = write("user_id,item_id\n1,1\n1,2\n2,2\n")
    graph = sl.read_graph(table, bipartite=True)
    assert set(edges(graph)) == {("item:1", "user:1"), ("item:2", "user:1"), ("item:2", "user:2")}
    assert edges(sl.read_graph(table, bipartite=False)) == {(1, 2): 1}
    assert sl.read_labels(write("item_id,genre\n2,jazz\n"), graph=graph)[0].tolist() == ["item:2"]
    assert edges(sl.read_graph(write("user_id,item_id\n1,7\n"))) == {(1, 7): 1}
    assert edges(sl.read_graph(write("% bip unweighted\n% 1 1 1\n1 1\n"))) == {("left:1", "right:1"): 1}


@pytest.mark.parametrize(
    ("cells", "weights"),
    [
        (["1.234,5", "2"], [1234.5, 2]),
        (["1\u00a0234,5", "2"], [1234.5, 2]),
        (["1,234.5", "2"], [1234.5, 2]),
        (["1,250", "0,5"], [1.25, 0.5]),
        (["1.250", "0,5"], [1250, 0.5]),
        (["$1,200,000", "$3"], [1200000, 3]),
    ],
)
def test_numbers_as_spreadsheets_show_them(write, cells, weights):
    graph = sl.read_graph(write("from;to;weight\na;b;{}\nb;c;{}\n".format(*cells)))
    assert list(edges(graph).values()) == weights


@pytest.mark.parametrize("index", [None, [0, 5, 2], pd.RangeIndex(3, 6), pd.Index(list("xyz"), name="edge")])
@pytest.mark.parametrize("suffix", ["csv", "csv.zip", "parquet", "xlsx"])
def test_a_data_frame_with_its_index(tmp_path, index, suffix):
    frame = pd.DataFrame({"source": list("abc"), "target": list("bca")}, index=index)
    {"parquet": frame.to_parquet, "xlsx": frame.to_excel}.get(suffix, frame.to_csv)(tmp_path / f"edges.{suffix}")
    assert edges(sl.read_graph(tmp_path / f"edges.{suffix}")) == TRIANGLE


def test_parquet_ids_that_became_floats(tmp_path):
    pd.DataFrame({"source": [1, 2], "target": np.array([2, 10**15], float)}).to_parquet(tmp_path / "edges.parquet")
    assert set(edges(sl.read_graph(tmp_path / "edges.parquet"))) == {(1, 2), (2, 10**15)}
