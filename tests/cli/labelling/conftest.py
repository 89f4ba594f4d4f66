import numpy as np
import pytest

from spinelearn import generators
from spinelearn.cli import main


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    """Write three blocks of 100 vertices, four labels of each and a text for every vertex. Gives all labels, by id."""
    monkeypatch.chdir(tmp_path)
    graph, codes = generators.block_model([100] * 3, 0.12, 0.004)
    labels = {str(vertex): ["ant", "bee", "cat"][code] for vertex, code in enumerate(codes)}
    np.savetxt("edges.txt", np.column_stack(graph.edges()[:2]), fmt="%d")
    (tmp_path / "known.csv").write_text("id,label\n" + "".join(f"{v},{labels[v]}\n" for v in list(labels)[::25]))
    (tmp_path / "texts.csv").write_text("text,id\n" + "".join(f'"On {v}, briefly",{v}\n' for v in reversed(labels)))
    return labels


@pytest.fixture
def run(capsys):
    """Run a command that must succeed, and give what it printed."""

    def succeed(line):
        code = main(line.split())
        printed = capsys.readouterr()
        assert code == 0, printed.err
        return printed

    return succeed


@pytest.fixture
def refusal(capsys):
    """Run a command that must fail in one line, and give that line."""

    def fail(line):
        assert main(line.split()) == 1
        out, err = capsys.readouterr()
        assert not out and err.count("\n") == 1
        return err

    return fail
