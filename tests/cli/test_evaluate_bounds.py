"""`spinelearn evaluate --bounds`."""

import numpy as np
import pytest

from spinelearn import generators
from spinelearn.cli import main


@pytest.mark.parametrize(
    ("protocol", "notes"), [("--online", ["(4.32)", "no mistake bound"]), ("--budgets=40%", ["(3.12)"] * 2)]
)
def test_evaluate_shows_bounds(tmp_path, capsys, protocol, notes):
    graph, labels = generators.barbell(60)
    np.savetxt(tmp_path / "edges.txt", np.column_stack(graph.edges()[:2]), fmt="%d")
    np.savetxt(tmp_path / "labels.txt", list(enumerate(labels)), fmt="%d")
    assert (
        main(
            [
                "evaluate",
                str(tmp_path / "edges.txt"),
                str(tmp_path / "labels.txt"),
                protocol,
                "--bounds",
                "-m",
                "harmonic,poisson",
            ]
        )
        == 0
    )
    header, *lines = capsys.readouterr().out.splitlines()
    assert "bound" in header and all(
        note in line and "vacuous" not in line for note, line in zip(notes, lines, strict=True)
    )
