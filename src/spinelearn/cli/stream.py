"""Predict and learn one line at a time.

Each line of standard input holds a vertex, which is answered by "vertex,label" with an empty label
if none can reach it, or a vertex and its label, which is learnt. The two are separated by a tab, a
comma, a semicolon or blanks.

example:
  printf 'alice red\\nbob\\n' | spinelearn stream edges.csv --state saved.spl
"""

import argparse
import csv
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from spinelearn import storage
from spinelearn.cli import inputs, options, outputs
from spinelearn.cli.progress import progress
from spinelearn.graph.core import Graph
from spinelearn.io.source import FileError
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.methods import make_learner

DEFAULT_METHOD = "committee"
SEPARATORS = "\t;,| "
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,999}")
_HEADER = re.compile(r"(node|vertex|user)?(id|name)?|key", re.IGNORECASE)
_TWO_WORDS = re.compile(rf"([\w.-]+)[{''.join(SEPARATORS)}]([\w.-]+)")  # needs no parser


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help=inputs.GRAPH_HELP)
    parser.add_argument(
        "--state", metavar="FILE", help="resume from FILE if it exists, and save to it however the run ends"
    )
    options.add_method(parser, None, f"that of --state, else {DEFAULT_METHOD}")
    options.add_graph_options(parser)


def run(arguments: argparse.Namespace) -> None:
    outputs.refuse_overwriting(arguments.state, arguments.graph)
    with progress(2) as begin:
        begin("reading")
        graph = inputs.load_graph(arguments)
        begin("preparing")
        learner = _learner(graph, arguments)
    if not arguments.state:
        return _serve(learner, arguments.encoding)
    if not os.path.exists(arguments.state):
        storage.save(arguments.state, learner)  # a path that cannot be written fails before anything is learnt
    try:
        with _signals_go_to(signal.default_int_handler):
            return _serve(learner, arguments.encoding)
    finally:
        with _signals_go_to(signal.SIG_IGN):
            storage.save(arguments.state, learner)


@contextmanager
def _signals_go_to(handler: Any) -> Iterator[None]:
    endings = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = [signal.signal(ending, handler) for ending in endings]
    try:
        yield
    finally:
        for ending, old in zip(endings, before):
            signal.signal(ending, old)


def _learner(graph: Graph, arguments: argparse.Namespace) -> Learner:
    params = options.method_params(arguments)
    if not arguments.state or not os.path.exists(arguments.state):
        return make_learner(graph, arguments.method or DEFAULT_METHOD, **params)
    learner = storage.load(arguments.state)
    if not isinstance(learner, Learner):
        raise FileError("it holds a graph, not a learner", arguments.state)
    parts = ("vertices", "indptr", "indices", "weights", "unit")
    if not all(np.array_equal(getattr(graph, part), getattr(learner.graph, part)) for part in parts):
        raise FileError(f"it was saved for another graph than {arguments.graph}", arguments.state)
    saved = {"method": learner.method, **learner.params}
    for name, value in {"method": arguments.method or learner.method, **params}.items():
        if (
            name != "n_jobs"
            and (name != "seed" or name in saved)
            and saved.get(name) != value
            and (name, value) != ("p", "auto")
        ):
            raise FileError(f"it was saved with {name}={saved.get(name)}, not {value}", arguments.state)
    return learner


def _serve(learner: Learner, encoding: str) -> None:
    labels = {str(label): label for label in learner.classes.tolist()}
    numbered = any(type(label) is int for label in labels.values())
    graph, answers = learner.graph, csv.writer(sys.stdout, lineterminator="\n")
    sys.stdout.reconfigure(encoding="utf-8", newline="", line_buffering=False, write_through=False)  # type: ignore
    for number, raw in enumerate(_lines(), 1):
        try:
            fields = _fields(graph, raw.decode(encoding).removeprefix("\ufeff").strip(), number == 1)
            if len(fields) == 2:
                text = fields[1]
                learner.learn_one(
                    fields[0], labels.get(text, int(text) if numbered and _PLAIN_INTEGER.fullmatch(text) else text)
                )
            elif fields:
                answers.writerow((outputs.inert(fields[0]), outputs.inert(learner.predict_one(fields[0]))))
        except (ValueError, TypeError, csv.Error) as error:
            raise FileError(str(error), "standard input", number) from None


def _lines() -> Iterator[bytes]:
    """The lines of standard input. Answers are sent whenever more might have to be waited for."""
    source: Any = sys.stdin.buffer
    while block := source.read1(2**14):
        *whole, rest = block.split(b"\n")
        yield from whole
        sys.stdout.flush()
        if rest:
            yield rest + source.readline()
            sys.stdout.flush()


def _fields(graph: Graph, line: str, first: bool) -> list[Any]:
    """[vertex] or [vertex, label]; or nothing, for a blank line, a comment or a header."""
    for text, *rest in _readings(line):
        vertex = int(text) if _PLAIN_INTEGER.fullmatch(text) else text
        if len(rest) <= 1 and graph.ids.find(vertex) >= 0:
            return [vertex, *rest]
    likeliest = list(_readings(line))[:2][-1]
    if likeliest == [""] or line[0] in "#%" or (first and _HEADER.fullmatch(likeliest[0]) and likeliest[0].isalpha()):
        return []
    if len(likeliest) > 2:
        raise ValueError(f"expected a vertex, or a vertex and its label, not {line!r}")
    raise ValueError(f"vertex {likeliest[0]!r} is not in the graph")


def _readings(line: str) -> Iterator[list[str]]:
    """The whole line as one cell, then its cells by each separator that it might have."""
    yield [line]
    if words := _TWO_WORDS.fullmatch(line):
        yield list(words.groups())
        return
    for separator in SEPARATORS:
        if separator in line or line.startswith('"'):
            text = line.replace("\t", " ") if separator == " " else line
            cells = [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
            while len(cells) > 1 and not cells[-1]:
                cells.pop()
            yield cells
