"""Help, bad usage and the progress bar."""

import io
import time

import numpy as np
import pytest

from spinelearn import generators
from spinelearn.cli import main, progress


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target\nann lee,bo\nbo,cy\ncy,di\nx,y\n")
    graph, labels = generators.block_model([30, 30], 0.3, 0.02)
    np.savetxt("blocks.txt", np.column_stack(graph.edges()[:2]), fmt="%d")
    np.savetxt("truth.txt", np.column_stack([np.arange(60), labels]), fmt="%d")


@pytest.mark.parametrize("terminal", [False, True])
def test_the_progress_bar_needs_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(progress, "DELAY", 0)
    with progress.progress(2) as begin:
        begin("reading")
        for _ in range(1000 if terminal else 5):
            time.sleep(0.01 * ("reading" not in screen.getvalue()))
    assert ("reading" in screen.getvalue()) == terminal


@pytest.mark.parametrize("command", ["label", "stream", "evaluate", "suggest", "suspects", "audit"])
def test_help_lists_the_methods_and_bad_usage_takes_one_line(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert "alpha=0.02" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        main([command, "--seed"] if command == "stream" else [command])  # a stream needs no argument
    assert capsys.readouterr().err.count("\n") == 1
