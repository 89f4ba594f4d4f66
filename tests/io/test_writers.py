"""One graph and one set of labels, in the forms that other programs give them."""

from pathlib import Path

import networkx as nx
import openpyxl
import pandas as pd
import pytest
from edge_sets import edges

import spinelearn as sl

ENDS = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 2)]
WEIGHTS = [2.5, 1.0, 4.0, 0.5, 3.0]
IDS = {"words": ["ann", "bo", "cy", "di"], "rows": [0, 1, 2, 3], "numbers": [10, 20, 30, 40]}
WRITERS = {
    "blanks.txt": lambda frame, path: frame.to_csv(path, sep=" "),
    "shuffled.txt": lambda frame, path: frame.set_axis(7 * frame.index[::-1]).to_csv(path, sep=" "),
    "no corner.csv": lambda frame, path: frame.to_csv(path, index_label=False),
    "printed.txt": lambda frame, path: Path(path).write_text(frame.to_string()),
    "quoted.csv": lambda frame, path: frame.to_csv(path, quoting=1),
    "german.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "nameless.csv": lambda frame, path: frame.set_axis(range(frame.shape[1]), axis=1).to_csv(path),
    "twice.csv": lambda frame, path: frame.reset_index(names="X").to_csv(path),
    "bare.xlsx": lambda frame, path: frame.to_excel(path, index=False, header=False),
    "indexed.parquet": lambda frame, path: frame.set_index(frame.columns[0]).to_parquet(path),
}


def edge_frame(ids):
    return pd.DataFrame([(ids[a], ids[b]) for a, b in ENDS], columns=["source", "target"]).assign(weight=WEIGHTS)


def expected(frame):
    return {tuple(sorted(row[:2])): row[2] if len(row) > 2 else 1 for row in frame.itertuples(index=False)}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("width", [2, 3])
def test_edge_lists_from_pandas(tmp_path, name, ids, width):
    frame = edge_frame(IDS[ids]).iloc[:, :width]
    WRITERS[name](frame, tmp_path / name)
    assert edges(sl.read_graph(tmp_path / name)) == expected(frame)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("ids", ["words", "numbers"])
def test_labels_from_pandas(tmp_path, name, ids):
    WRITERS[name](pd.DataFrame({"node": IDS[ids], "label": list("xyxy")}), tmp_path / name)
    found = sl.read_labels(tmp_path / name, graph=sl.Graph(nx.path_graph(IDS[ids])))
    assert [array.tolist() for array in found] == [IDS[ids], list("xyxy")]


def test_a_weighted_tree_has_no_saved_index(write):
    assert sl.read_graph(write("".join(f"{i} {i // 2} {i % 5 + 1}\n" for i in range(1, 30)))).n_edges == 29


def test_numbered_columns_above_floats(tmp_path):
    frame = edge_frame(IDS["rows"])
    frame.set_axis(range(3), axis=1).to_csv(tmp_path / "edges.csv", index=False)
    assert edges(sl.read_graph(tmp_path / "edges.csv")) == expected(frame)


def test_a_matrix_under_its_numeric_ids(tmp_path):
    frame = edge_frame(IDS["numbers"])
    nx.to_pandas_adjacency(nx.from_pandas_edgelist(frame, edge_attr=True)).to_csv(tmp_path / "m.csv", index=False)
    assert edges(sl.read_graph(tmp_path / "m.csv")) == expected(frame)


@pytest.mark.parametrize(
    ("text", "right"),
    [
        (":START_ID,:END_ID,:TYPE,weight:float\na,b,KNOWS,2.5\n", {("a", "b"): 2.5}),
        ("~id,~from,~to,~label,weight:Double\n0,a,b,knows,2.5\n", {("a", "b"): 2.5}),
        ('"from","to"\n99999,1e+05\n1e+05,1200001\n', {(99999, 100000): 1, (100000, 1200001): 1}),
        ("a,b,2020-01-01\nb,c,2020-01-02\n", {("a", "b"): 1, ("b", "c"): 1}),
        ("a,b,friend\nb,c,friend\n", {("a", "b"): 1, ("b", "c"): 1}),
        (
            '<gexf><graph><attributes class="edge"><attribute id="w" title="weight" type="float"><default>4</default>'
            '</attribute></attributes><edges><edge source="a" target="b"/><edge source="b" target="c" weight="2"/>'
            "</edges></graph></gexf>",
            {("a", "b"): 4, ("b", "c"): 2},
        ),
    ],
)
def test_exports_of_other_programs(write, text, right):
    assert edges(sl.read_graph(write(text))) == right


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('"1" 10 20\n"2" 20 30\n"3" 30 40\n"4" 40 10\n"5" 10 30\n', "saved index"),
        ("0,0,1\n1,1,2\n2,2,3\n3,3,0\n4,0,2\n", "saved index"),
        ("source target\n1 2 5\n2 3 7\n3 4 5\n4 5 1\n", "expected 2 cells"),
        ("a knows b\nb knows c\n", "'b' is not a number"),
        ("a b c\nb d e\nd f g\n", "'c' is not a number"),
        ("Friends, 2024\n\n1,2\n2,3\n3,4\n4,1\n", "could be a header"),
        ("4 4\n2 4\n1 3\n2 4\n3 1\n", "METIS"),
    ],
)
def test_exports_that_can_be_read_in_two_ways(write, text, cause):
    with pytest.raises(ValueError, match=cause):
        sl.read_graph(write(text))


def test_a_multiline_adjacency_list_is_refused(tmp_path):
    nx.write_multiline_adjlist(nx.path_graph(3), tmp_path / "g.adjlist")
    with pytest.raises(ValueError, match="multiline adjacency list"):
        sl.read_graph(tmp_path / "g.adjlist")


def test_gephi_names_its_vertices_in_the_label_column(write):
    path = write("Id,Label,timeset,modularity_class\n1,Ann,,0\n2,Bo,,1\n3,Cy,,0\n")
    assert sl.read_labels(path)[1].tolist() == [0, 1, 0]


def test_a_sheet_with_a_merged_title(tmp_path):
    book = openpyxl.Workbook()
    for row in ["Our network"], ["Mentor", "Student"], [1, "2"], [2.0, 123456789012345]:
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.save(tmp_path / "book.xlsx")
    assert set(edges(sl.read_graph(tmp_path / "book.xlsx"))) == {(1, 2), (2, 123456789012345)}
