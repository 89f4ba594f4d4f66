"""A Sphinx extension that writes a reference page for each public name, and links the names in the manual to them."""

import inspect
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from docutils import nodes
from public_api import MODULES, is_ours, is_property, public_members, public_names, spellings
from sphinx import addnodes
from sphinx.application import Sphinx

from spinelearn import METHODS, Learner

FOLDER = "reference/generated"
# The sections of the top module's page, by the package that defines a name.
SECTIONS = {
    "learners": "Learners",
    "labelling": "Ranking and auditing",
    "graph": "Graphs",
    "trees": "Graphs",
    "io": "Files",
    "storage": "Files",
    "solvers": "Solvers",
}
# On these pages a plain word in code type is a public name. Elsewhere `cut` or `label` may mean something else.
LISTS_OF_NAMES = {"api", "thesis"}


def heading(text: str, rule: str) -> list[str]:
    return [text, rule * len(text), ""]


def module_page(module: str) -> list[str]:
    """A table of the module's names with their summaries."""
    objects = public_names(module)
    sections = defaultdict(list)
    for name in sorted(objects, key=lambda name: (objects[name] is METHODS, name[0].islower(), name.lower())):
        package = "learners" if objects[name] is METHODS else objects[name].__module__.split(".")[1]
        sections[SECTIONS.get(package, "Other") if module == "spinelearn" else ""].append(name)
    lines = [*heading(module, "="), f".. py:module:: {module}", ""]
    for title, names in sorted(sections.items()):
        described = [name for name in names if objects[name] is not METHODS]
        lines += heading(title, "-") if title else []
        lines += [".. autosummary::", "   :nosignatures:", "", *(f"   {name}" for name in described), ""]
        lines += [".. toctree::", "   :hidden:", "", *(f"   {page_name(module, name)}" for name in names), ""]
    return lines


def page_name(module: str, name: str) -> str:
    """A file name that differs from its neighbours' also where case is ignored."""
    return f"{module}.{name}" + ("-class" if name[0].isupper() else "")


def object_page(module: str, name: str, value: Any) -> list[str]:
    lines = [*heading(name, "="), f".. currentmodule:: {module}", ""]
    parent, _, last = module.rpartition(".")
    is_importable = module in sys.modules
    lines += [f"``from {module} import {name}``" if is_importable else f"``from {parent} import {last}``", ""]
    if inspect.isclass(value) and not is_ours(value):
        library = value.__module__.partition(".")[0]
        return [*lines, f".. py:class:: {name}", "", f"   The class of this name in ``{library}``, unchanged."]
    if inspect.isclass(value):
        return [*lines, f".. autoclass:: {name}", "", *member_lines(value)]
    if value is METHODS:
        entries = [f'   - ``"{method}"``: `{learner.__name__}`' for method, learner in METHODS.items()]
        return [*lines, f".. py:data:: {name}", "", "   The learner that each ``method=`` names.", "", *entries]
    return [*lines, f".. autofunction:: {name}"]


def member_lines(cls: type) -> list[str]:
    """The class's own methods and properties, and links to those that it has from `Learner`."""
    lines = []
    inherited = []
    for name, owner in public_members(cls):
        if cls is not Learner and issubclass(cls, Learner) and owner in Learner.__mro__:
            inherited.append(f":py:obj:`~spinelearn.Learner.{name}`")
        else:
            lines += [f"   .. {'autoproperty' if is_property(getattr(cls, name)) else 'automethod'}:: {name}", ""]
    if inherited:
        lines += [f"   From :py:class:`~spinelearn.Learner`: {', '.join(inherited)}.", ""]
    return lines


def write_pages(app: Sphinx) -> None:
    pages = {}
    for module in MODULES:
        pages[module] = module_page(module)
        for name, value in public_names(module).items():
            pages[page_name(module, name)] = object_page(module, name, value)
    folder = Path(app.srcdir, FOLDER)
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("*.rst"):
        if stale.stem not in pages:
            stale.unlink()
    for name, lines in pages.items():
        path = folder / f"{name}.rst"
        text = "\n".join(lines) + "\n"
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")


def list_modules(app: Sphinx, page: str, source: list[str]) -> None:
    """Put the modules' pages under the page of the API, where a reader of the Markdown would not want them."""
    if page == "api":
        entries = "".join(f"{FOLDER}/{module}\n" for module in MODULES)
        source[0] += f"\n## Reference\n\n```{{toctree}}\n:maxdepth: 1\n\n{entries}```\n"


def link_names(app: Sphinx, document: nodes.document) -> None:
    """Turn public names in code type into links."""
    targets = spellings()
    for literal in list(document.findall(nodes.literal)):
        text = literal.astext()
        spelling = re.sub(r"\([^()]*\)$", "", text)
        is_plain_word = re.fullmatch("[a-z]+", text) and app.env.docname not in LISTS_OF_NAMES
        can_link = isinstance(literal.parent, nodes.paragraph | nodes.strong | nodes.emphasis)
        if spelling in targets and can_link and not is_plain_word:
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=targets[spelling], refexplicit=True)
            literal.replace_self(link)
            link.append(literal)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_pages)
    app.connect("source-read", list_modules)
    app.connect("doctree-read", link_names)
    return {"parallel_read_safe": True}
