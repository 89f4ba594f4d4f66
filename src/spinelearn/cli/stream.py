"""Predict and learn one line at a time.

Each line of standard input holds a vertex, which is answered by "vertex,label" with an empty label
if none can reach it, or a vertex and its label, which is learnt. The two are separated by a tab, a
comma, a semicolon or blanks. A line may also be JSON, {"vertex": "bob"} with or without a "label",
and is then answered in JSON. A bad line is reported and skipped, and makes the exit code 1.

example:
  printf 'alice red\\nbob\\n' | spinelearn stream edges.csv --state saved.spl
"""

import argparse
import codecs
import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from spinelearn.cli import inputs, options, outputs
from spinelearn.cli.conversation import Conversation
from spinelearn.cli.progress import progress
from spinelearn.graph.core import Graph
from spinelearn.io.source import FileError
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.methods import make_learner
from spinelearn.storage.state_file import StateFile

DEFAULT_METHOD = "committee"
BLOCK_BYTES = 2**18  # read at once, if so many are waiting


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help=inputs.GRAPH_HELP)
    parser.add_argument(
        "--state", metavar="FILE", help="resume from FILE if it exists, and keep every label in it, even if killed"
    )
    options.add_method(parser, None, f"that of --state, else {DEFAULT_METHOD}")
    options.add_graph_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.state:
        _serve(_prepare(arguments, None), None, arguments.encoding)
        return
    outputs.refuse_overwriting(arguments.state, arguments.graph)
    with StateFile(arguments.state) as state, _signals_go_to(signal.default_int_handler):
        learner = _prepare(arguments, state)
        try:
            _serve(learner, state, arguments.encoding)
        finally:
            if not state.is_compact:  # a snapshot opens faster
                with _signals_go_to(signal.SIG_IGN):
                    state.save(learner)


def _prepare(arguments: argparse.Namespace, state: StateFile | None) -> Learner:
    """The learner that `state` holds, or a new one."""
    params = options.method_params(arguments)
    with progress(2) as begin:
        begin("reading")
        graph = inputs.load_graph(arguments)
        begin("preparing")
        if state is not None and not state.is_empty:
            learner = state.resume()
            _refuse_another_graph(learner.graph, graph, arguments)
            _refuse_other_parameters(learner, {"method": arguments.method or learner.method, **params}, arguments.state)
            return learner
        learner = make_learner(graph, arguments.method or DEFAULT_METHOD, **params)
        if state is not None:
            state.save(learner)
        return learner


def _refuse_another_graph(saved: Graph, given: Graph, arguments: argparse.Namespace) -> None:
    for part in ("vertices", "indptr", "indices", "weights", "unit"):
        if not np.array_equal(getattr(saved, part), getattr(given, part)):
            raise FileError(f"it was saved for another graph than {arguments.graph}", arguments.state)


def _refuse_other_parameters(learner: Learner, asked: dict[str, Any], path: str) -> None:
    saved = {"method": learner.method, **learner.params}
    for name, value in asked.items():
        has_no_effect = name == "n_jobs" or (name == "seed" and name not in saved)
        was_resolved = (name, value) == ("p", "auto")  # a file of format 1 has the p that this gave
        if saved.get(name) != value and not has_no_effect and not was_resolved:
            raise FileError(f"it was saved with {name}={saved.get(name)}, not {value}", path)


def _serve(learner: Learner, state: StateFile | None, encoding: str) -> None:
    conversation = Conversation(learner, state, sys.stdout.buffer, encoding)
    for text in _whole_lines(sys.stdin.buffer, encoding):
        conversation.feed(text)
    if conversation.n_unknown:
        print(f"questions about vertices that are not in the graph: {conversation.n_unknown:,}", file=sys.stderr)
    if conversation.n_bad:
        raise FileError(f"bad lines were skipped: {conversation.n_bad:,}", "standard input")


def _whole_lines(source: Any, encoding: str) -> Iterator[str]:
    """The text of `source` as it arrives, in blocks that end with a line feed. Bad bytes become lone surrogates."""
    characters = codecs.getincrementaldecoder(encoding)("surrogateescape")
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    unfinished: list[str] = []
    while block := source.read1(BLOCK_BYTES):
        whole, line_feed, rest = decoder.decode(block).rpartition("\n")
        if line_feed:
            yield "".join([*unfinished, whole, line_feed])
            unfinished.clear()
        unfinished.append(rest)
    yield "".join([*unfinished, decoder.decode(b"", final=True), "\n"])


@contextmanager
def _signals_go_to(handler: Any) -> Iterator[None]:
    """Handle the signals that end a process, except a hang-up under `nohup`."""
    endings = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        endings.append(signal.SIGHUP)
    before = [signal.signal(ending, handler) for ending in endings]
    try:
        yield
    finally:
        for ending, old in zip(endings, before):
            signal.signal(ending, old)
