"""Compressed files, workbooks and Parquet folders, and the limits on size."""

import bz2
import gzip
import lzma
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from edge_sets import edges

import spinelearn as sl
from spinelearn.io.features import read_features


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma)])
def test_compressed_files(write, suffix, module):
    data = module.compress(b"1 2\n" * 50)
    assert edges(sl.read_graph(write(data, f"edges.csv{suffix}"))) == {(1, 2): 1}
    with pytest.raises(ValueError, match=r"edges\.csv"):
        sl.read_graph(write(data[:-9], f"edges.csv{suffix}"))


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_a_tiny_archive_is_not_unpacked_for_ever(write, suffix, module):
    with pytest.raises(ValueError, match="unpack to over 200 times"):
        sl.read_graph(write(module.compress(b"\n" * 10**6) * 30, f"edges.txt{suffix}"))


def test_sound_files_that_pack_very_well(write, tmp_path):
    site = "https://example.org/" + "wiki/" * 200
    text = "".join(f"{site}{i},{site}{i + 1}\n" for i in range(6000)).encode()
    packed = lzma.compress(text, preset=0)
    assert len(text) > 2**22 + 200 * len(packed)
    assert sl.read_graph(write(packed, "edges.csv.xz")).n_edges == 6000
    np.savez_compressed(tmp_path / "path.npz", np.eye(1200, k=1))
    assert sl.read_graph(tmp_path / "path.npz").n_edges == 1199


def test_a_zip_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "graph.zip", "w") as archive:
        archive.writestr("graph.edges", "1 2\n")
        archive.writestr("readme.html", "")
    with pytest.raises(ValueError, match="holds 2 files"):
        sl.read_graph(tmp_path / "graph.zip")


def test_wide_tables(write):
    def table(width, row):
        return write(",".join(f"c{i}" for i in range(width)) + "\n" + row)

    assert len(read_features(table(2500, ("1," * 2499 + "2\n") * 3)).values) == 2500
    with pytest.raises(ValueError, match="at most 65,536 columns"):
        read_features(table(70_000, "1,2\n"))
    with pytest.raises(ValueError, match=r"far short of the 5,000 columns"):
        read_features(table(5000, "1,2\n" * 2000))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbooks(tmp_path):
    links = [["Our network"], [], [None, "From", "To", "Weight"], [None, 1.0, "#b", 0.5], [None, "#b", "c d", 2]]
    nodes = [["Id", "Class"], [1, "x"], ["#b", "#N/A"], ["c d", "y"]]
    path = workbook(tmp_path / "book.xlsx", Notes=[["Read me"]], Nodes=nodes, Edges=links)
    assert edges(sl.read_graph(path)) == {("#b", "1"): 0.5, ("#b", "c d"): 2}
    assert [array.tolist() for array in sl.read_labels(path)] == [["1", "c d"], ["x", "y"]]
    path = workbook(tmp_path / "years.xlsx", old=[[1, 2]], new=[[3, 4]])
    assert edges(sl.read_graph(path, sheet="New")) == {(3, 4): 1}
    with pytest.raises(ValueError, match=r"which sheet.*'old', 'new'"):
        sl.read_graph(path)


def test_a_missing_reader_names_its_extra(tmp_path, monkeypatch):
    path = workbook(tmp_path / "book.xlsx", edges=[[1, 2]])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match=r"\[excel\]"):
        sl.read_graph(path)


def test_parquet_folders(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "_SUCCESS").touch()
    with pytest.raises(ValueError, match="no Parquet files"):
        sl.read_graph(tmp_path / "parts")
    for part in range(12):
        frame = pd.DataFrame({"id": [part], "label": [None if part == 0 else "ab"[part % 2]]})
        frame.to_parquet(tmp_path / "parts" / f"part.{part}.parquet")
    assert sl.read_labels(tmp_path / "parts")[0].tolist() == list(range(1, 12))
    frame = pd.DataFrame({"src": [1, 2], "dst": [2, 3], "year": [2020, 2021]})
    frame.to_parquet(tmp_path / "hive", partition_cols=["year"])
    assert edges(sl.read_graph(tmp_path / "hive")) == {(1, 2): 1, (2, 3): 1}
