"""The journal of a running learner, and its lock."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from games import random_graph, random_stream

import spinelearn as sl
from spinelearn.storage import container, journal, state_file
from spinelearn.storage.state_file import StateFile

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.spl"


def teach(state, learner, vertex, label):
    learner.learn_one(vertex, label)
    state.append(learner, learner.graph.ids.rows([vertex]), learner._encode_labels([label]))


def labelled(path):
    return sl.load(path).state().arrays["rows"].tolist()


def three_records(path):
    """The file's bytes, and where the snapshot and each record end."""
    learner = sl.Spine(sl.generators.path(5)[0])
    with StateFile(path) as state:
        state.save(learner)
        ends = [path.stat().st_size]
        for vertex, label in enumerate("aab"):
            teach(state, learner, vertex, label)
            ends.append(path.stat().st_size)
    return path.read_bytes(), ends


@pytest.mark.parametrize("method", sl.METHODS)
def test_a_learner_continues_from_its_journal_as_the_original(path, method):
    learner = sl.make_learner(random_graph(2, 20, 20, weighted=True, components=2), method, seed=5)
    vertices, labels = random_stream(learner.graph, 2, length=28)
    with StateFile(path) as state:
        learner.run(vertices[:3], labels[:3])
        state.save(learner)
        for vertex, label in zip(vertices[3:16], labels[3:16]):
            learner.predict_one(vertex)
            teach(state, learner, vertex, label)
    assert container.read(path, False).journal
    rest = vertices[16:], labels[16:]
    assert sl.load(path, mmap=True).run(*rest).predictions.tolist() == learner.run(*rest).predictions.tolist()


def test_a_torn_last_record_is_dropped_and_written_over(path):
    data, ends = three_records(path)
    for size in range(ends[0], ends[-1]):
        for padding in b"", bytes(40):
            path.write_bytes(data[:size] + padding)
            whole = sum(path.read_bytes()[:end] == data[:end] for end in ends[1:])
            assert labelled(path) == list(range(whole))
    path.write_bytes(data[:-5])
    with StateFile(path) as state:
        learner = state.resume()
        teach(state, learner, 3, "c")
        teach(state, learner, 4, "d")
    assert labelled(path) == [0, 1, 3, 4] and sl.load(path).classes.tolist() == ["a", "c", "d"]


def test_damage_before_the_last_record_is_an_error(path):
    data, ends = three_records(path)
    for at in range(ends[0], ends[-2]):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        with pytest.raises(ValueError, match=r"state.spl.*damaged"):
            sl.load(path)


@pytest.mark.parametrize(("row", "code"), [(-1, 0), (5, 0), (0, -1), (0, 2)])
def test_a_forged_record_is_refused(path, row, code):
    data, _ = three_records(path)
    path.write_bytes(data + journal.encode(journal.Record([], np.array([row]), np.array([code]))))
    with pytest.raises(ValueError, match="does not exist"):
        sl.load(path)


def test_the_file_stays_small_and_locked(path, monkeypatch):
    monkeypatch.setattr(state_file, "JOURNAL_BYTES", 0)
    learner = sl.Spine(sl.generators.path(5)[0])
    with StateFile(path) as state:
        state.save(learner)
        for trial in range(200):
            teach(state, learner, trial % 5, trial % 3)
            assert path.stat().st_size < 3000
        for write in StateFile, lambda path: sl.save(path, learner.graph):
            with pytest.raises(OSError, match=r"state\.spl"):
                write(path)
    assert sl.load(path).predict_many().labels.tolist() == [0, 1, 2, 0, 1]
    sl.save(path, learner.graph)


@pytest.mark.skipif(os.name != "posix", reason="an open file cannot be removed")
def test_a_removed_file_is_written_again_but_a_replaced_one_is_left(path):
    learner = sl.Spine(sl.generators.path(5)[0])
    with StateFile(path) as state:
        state.save(learner)
        path.unlink()
        teach(state, learner, 0, "a")
        assert labelled(path) == [0]
        path.unlink()
        path.write_text("precious")
        with pytest.raises(ValueError, match="taken its place"):
            teach(state, learner, 1, "a")
    assert path.read_text() == "precious"


@pytest.mark.parametrize("name", sorted(json.loads((SAVED / "format-1.json").read_text())))
def test_format_1_is_migrated_before_anything_is_appended(path, name):
    game = json.loads((SAVED / "format-1.json").read_text())[name]
    shutil.copy(SAVED / f"{name}.spl", path)
    with StateFile(path) as state:
        learner = state.resume()
        assert container.read(path, False).version == 1
        for vertex, label in zip(game["vertices"][:3], game["labels"]):
            teach(state, learner, vertex, label)
    assert container.read(path, False).version == container.VERSION
    assert sl.load(path).run(game["vertices"][3:], game["labels"][3:]).predictions.tolist() == game["predictions"][3:]
