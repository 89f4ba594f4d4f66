"""Build the manual with `sphinx-build -W docs docs/_build`. It needs no network."""

import sys
from pathlib import Path

import spinelearn

sys.path.insert(0, str(Path(__file__).parent / "_ext"))

project = "spinelearn"
release = spinelearn.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_copybutton",
    "reference",
]
exclude_patterns = ["_build"]
default_role = "literal"

myst_heading_anchors = 3
autosummary_generate = False
autodoc_typehints = "none"
numpydoc_show_class_members = False
add_module_names = False
toc_object_entries_show_parents = "hide"
copybutton_exclude = ".linenos, .gp, .go"

html_theme = "furo"
html_title = f"spinelearn {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False
