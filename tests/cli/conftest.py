import io

import pytest

from spinelearn.cli import main


@pytest.fixture
def stream(monkeypatch, capsys):
    """Runs `spinelearn stream` on a text, and returns its exit code, its output and its errors."""

    def run(text, *options, graph="edges.csv"):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode() if isinstance(text, str) else text)))
        return main(["stream", *([graph] if graph else []), *options]), *capsys.readouterr()

    return run
