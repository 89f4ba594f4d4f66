"""Every script in examples/ runs, draws a figure, and is in the manual."""

import runpy
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.stem)
def test_example(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    runpy.run_path(str(script), run_name="__main__")
    plt.close("all")
    colours = plt.imread(f"{script.stem}.png")[..., :3]
    is_coloured = colours.max(axis=2) - colours.min(axis=2) > 0.2
    assert is_coloured.mean() > 0.002
    assert f"examples/{script.name}" in (ROOT / "docs" / "examples.md").read_text(encoding="utf-8")
