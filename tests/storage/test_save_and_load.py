import datetime
import json
import struct
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from games import random_graph, random_stream

import spinelearn as sl
from spinelearn import reference
from spinelearn.storage import container

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.spl"


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize(
    "graph",
    [
        random_graph(0, weighted=True),
        sl.Graph(np.zeros((0, 0))),
        sl.Graph.from_edges([5, 2**70], [9, 5], [0.25, 0.25]),
        sl.Graph.from_edges([-4], [9]),
        sl.Graph(
            nx.path_graph(["é\n\ud800", (1, ("a", None)), 2.5, b"\x00", frozenset([1]), datetime.date(2020, 1, 2)])
        ),
    ],
)
def test_graphs_come_back_whole(path, graph, mmap):
    sl.save(path, graph)
    loaded = sl.load(path, mmap=mmap)
    sl.save(path, sl.Graph(np.ones((2, 2))))  # a mapped graph outlives the replacement of its file
    assert loaded.vertices.tolist() == graph.vertices.tolist() and (loaded.adjacency != graph.adjacency).nnz == 0
    assert not loaded.indices.flags.writeable and not loaded.indices.flags.owndata


@pytest.mark.parametrize("method", sl.METHODS)
@pytest.mark.parametrize(
    "names", [np.array([3, -1, 7], np.int16), np.array(["b", "a", "c"]), np.array([0.5, np.inf, 2])]
)
def test_a_reloaded_learner_continues_as_the_original(path, method, names):
    graph = random_graph(2, 20, 20, weighted=True, components=2)
    vertices, codes = random_stream(graph, 2, length=24)
    learner = sl.make_learner(graph, method, seed=5)
    learner.run(vertices[:14], names[codes[:14]])
    sl.save(path, learner)
    loaded, rest = sl.load(path, mmap=True), (vertices[14:], names[codes[14:]])
    assert type(loaded) is type(learner) and loaded.params == learner.params and loaded.classes.dtype == names.dtype
    assert loaded.run(*rest).predictions.tolist() == learner.run(*rest).predictions.tolist()


def test_parameters_and_general_seminorms_are_kept(path):
    learner = sl.Seminorm([[1, -1, 0], [0, 0, 0], [0, 2, -2]], p=1.5, priors={(1, 2): 1, (3, 4): 2})
    learner.learn_many([0, 2], [(1, 2), (3, 4)])
    sl.save(path, learner)
    assert np.allclose(sl.load(path).predict_many().scores, learner.predict_many().scores)


@pytest.mark.parametrize("name", sorted(json.loads((SAVED / "format-1.json").read_text())))
def test_files_of_format_1_still_open(name):
    """Never write these files again: they stand for what users have saved."""
    game = json.loads((SAVED / "format-1.json").read_text())[name]
    learner = sl.load(SAVED / f"{name}.spl")
    assert learner.graph.n_edges == 21 and learner.classes.tolist() == ["blue", "green", "red"]
    assert learner.run(game["vertices"], game["labels"]).predictions.tolist() == game["predictions"]


def test_every_truncation_and_flipped_byte_is_caught(path):
    learner = sl.Spine(random_graph(0, 6, 3, weighted=True))
    learner.learn_many([0, 1], ["a", "b"])
    sl.save(path, learner)
    data = path.read_bytes()
    for size in range(1, len(data)):
        path.write_bytes(data[:size])
        with pytest.raises(ValueError, match="truncated"):
            sl.load(path)
    for at in range(len(data)):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        try:
            loaded = sl.load(path)
        except ValueError as error:
            assert "saved.spl" in str(error)
        else:  # padding
            assert data[at] == 0 and loaded.predict_many().labels.tolist() == learner.predict_many().labels.tolist()


def test_foreign_and_newer_files(path):
    sl.save(path, random_graph(0))
    data = path.read_bytes()
    for content, message in (
        (b"", "not a file"),
        (b"PK\x03\x04" * 20, "not a file"),
        (data[:16] + struct.pack("<I", container.VERSION + 1) + data[20:], "newer"),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            sl.load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    path.write_text("precious")
    with pytest.raises(TypeError, match="cannot save"):
        sl.save(path, sl.Graph(nx.path_graph([object(), 1])))
    with pytest.raises(TypeError, match="not a Spine"):
        sl.save(path, reference.Spine(random_graph(0)))

    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        sl.save(path, random_graph(0))
    assert path.read_text() == "precious" and list(path.parent.iterdir()) == [path]
