"""Every example in a docstring, the README or the manual runs and prints what it shows."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import spinelearn

ROOT = Path(__file__).parents[1]
MODULES = [found.name for found in pkgutil.walk_packages(spinelearn.__path__, "spinelearn.")]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def test_docstrings():
    results = [doctest.testmod(importlib.import_module(name), optionflags=FLAGS) for name in MODULES]
    assert sum(result.failed for result in results) == 0 < sum(result.attempted for result in results)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / link).exists(), link
    examples = "\n".join(re.findall(r"(?s)```pycon\n(.*?)```", text))
    test = doctest.DocTestParser().get_doctest(examples, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(test).failed == 0
