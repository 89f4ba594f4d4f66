"""Every example in a docstring, the README or the manual runs and prints what it shows."""

import doctest
import importlib
import os
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import public_api
import pytest

import spinelearn

ROOT = Path(__file__).parents[1]
MODULES = [found.name for found in pkgutil.walk_packages(spinelearn.__path__, "spinelearn.")]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize("part", sorted({name.split(".")[1] for name in MODULES}))
def test_docstrings(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    modules = [importlib.import_module(name) for name in MODULES if name.split(".")[1] == part]
    assert [module.__name__ for module in modules if doctest.testmod(module, optionflags=FLAGS).failed] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / link).exists(), link
    examples = "\n".join(re.findall(r"(?s)```pycon\n(.*?)```", text))
    test = doctest.DocTestParser().get_doctest(examples, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(test).failed == 0


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
@pytest.mark.parametrize(("page", "printed"), [("commands.md", "\n11,b,"), ("saving.md", "di,spy")])
def test_the_manuals_commands(page, printed, tmp_path):
    (tmp_path / "edges.csv").write_text("007,7\n7,NA\n")
    (tmp_path / "known.csv").write_text("007,spy\nNA,clerk\n")
    (tmp_path / "points.csv").write_text("x,species\n" + "".join(f"{x},{'ab'[x > 5]}\n" for x in range(12)))
    commands = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"))[0]
    script = f'set -e\nspinelearn() {{ {shlex.quote(sys.executable)} -m spinelearn "$@"; }}\n{commands}'
    done = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout
    assert page != "commands.md" or "7,clerk" in (tmp_path / "predicted.csv").read_text()


def test_the_map_of_the_thesis_names_what_exists():
    rows = [line for line in (ROOT / "docs" / "thesis.md").read_text(encoding="utf-8").splitlines() if line[:1] == "|"]
    entries = set(re.findall("`([^`]+)`", "\n".join(rows)))
    files = {entry for entry in entries if entry.endswith(".py")}
    assert len(files) > 20
    assert sorted(files - {path.name for path in ROOT.glob("tests/**/*.py")}) == []
    assert sorted(entries - files - set(public_api.spellings())) == []
    assert [learner for learner in spinelearn.METHODS.values() if learner.__name__ not in entries] == [
        spinelearn.Auto,
        spinelearn.Committee,
        spinelearn.Poisson,
        spinelearn.PoissonMBO,
    ]


def test_the_overview_names_all_of_the_top_module():
    overview = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in spinelearn.__all__ if not re.search(rf"`{name}\b", overview)] == []
