"""Redraw the manual's figures from the examples and the tutorial: `python docs/draw.py`."""

import contextlib
import doctest
import re
import runpy
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for script in sorted(DOCS.parent.glob("examples/*.py")):
        runpy.run_path(str(script))
    code = "\n".join(re.findall(r"(?s)```pycon\n(.*?)```", (DOCS / "tutorial.md").read_text(encoding="utf-8")))
    exec(doctest.script_from_examples(code), {})
    for figure in Path(folder).glob("*.png"):
        with Image.open(figure) as image:  # a palette makes the file about a third of the size
            small = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
        small.save(DOCS / "images" / figure.name)
