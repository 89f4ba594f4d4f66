"""Predict and learn one line at a time.

Each line of standard input holds a vertex, which is answered by "vertex,label" with an empty label
if none can reach it, or a vertex and its label, which is learnt. The two are separated by a tab, a
comma, a semicolon or blanks. "+ ann bob" adds an edge and any new end, and "+ ann bob 2.5" adds that
weight. A bad line is reported and skipped, and makes the exit code 1.

A line may also be JSON. One with a "vertex" and no "label" is answered in JSON:
  {"vertex": "bob"}    {"vertex": "bob", "label": "red"}    {"vertex": "cy", "edges": ["ann", "bob"]}
  {"source": "ann", "target": "bob", "weight": 2.5}

examples:
  printf 'alice red\\nbob\\n' | spinelearn stream edges.csv --state saved.spl
  printf '+ alice bob\\nalice red\\nbob\\n' | spinelearn stream
"""

import argparse
import atexit
import codecs
import gc
import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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
    parser.add_argument(
        "graph", metavar="GRAPH", nargs="?", help=f"{inputs.GRAPH_HELP} (default: that of --state, else an empty one)"
    )
    parser.add_argument(
        "--state",
        metavar="FILE",
        help="resume from FILE if it exists, and keep every label and edge in it, even if killed",
    )
    options.add_method(parser, None, f"that of --state, else {DEFAULT_METHOD}")
    options.add_graph_options(parser)


def run(arguments: argparse.Namespace) -> None:
    # The imported modules hold no garbage, and searching them, now and at exit, takes a fifth of a short stream's time.
    gc.freeze()
    atexit.register(gc.freeze)
    try:
        _run(arguments)
    finally:
        gc.unfreeze()


def _run(arguments: argparse.Namespace) -> None:
    if not arguments.state:
        _serve(_prepare(arguments, None), arguments.encoding)
        return
    outputs.refuse_overwriting(arguments.state, arguments.graph)
    with StateFile(arguments.state) as state, _signals_go_to(signal.default_int_handler):
        conversation = _prepare(arguments, state)
        try:
            _serve(conversation, arguments.encoding)
        finally:
            if not state.is_compact:  # a snapshot opens faster
                with _signals_go_to(signal.SIG_IGN):
                    state.save(conversation.learner)


def _prepare(arguments: argparse.Namespace, state: StateFile | None) -> Conversation:
    """A conversation with the learner that `state` holds, or with a new one."""
    params = options.method_params(arguments)
    with progress(2) as begin:
        begin("reading")
        graph = Graph.from_edges([], []) if arguments.graph is None else inputs.load_graph(arguments)
        begin("preparing")
        if state is None or state.is_empty:
            if arguments.graph is not None:
                _refuse_unsettled_ids(graph, arguments.graph)
            learner = make_learner(graph, arguments.method or DEFAULT_METHOD, **params)
        else:
            learner = state.resume()
            if arguments.graph is not None and not state.began_on(graph):
                advice = "leave GRAPH out to go on with the saved one"
                raise FileError(f"it was saved for another graph than {arguments.graph}: {advice}", arguments.state)
            _refuse_other_parameters(learner, {"method": arguments.method or learner.method, **params}, arguments.state)
        if state is not None and state.is_empty:
            state.save(learner)
        return Conversation(learner, state, sys.stdout.buffer, arguments.encoding)


def _refuse_unsettled_ids(graph: Graph, path: str) -> None:
    """A stream cannot look ahead to see how its lines count the rows of a Matrix Market file."""
    from spinelearn.io.matrices import UnsettledGraph

    if isinstance(graph, UnsettledGraph):
        raise FileError("ids for a Matrix Market graph could count from 0 or from 1: give --first-id", path)


def _refuse_other_parameters(learner: Learner, asked: dict[str, Any], path: str) -> None:
    saved = {"method": learner.method, **learner.params}
    for name, value in asked.items():
        has_no_effect = name == "n_jobs" or (name == "seed" and name not in saved)
        was_resolved = (name, value) == ("p", "auto")  # a file of format 1 has the p that this gave
        if saved.get(name) != value and not has_no_effect and not was_resolved:
            raise FileError(f"it was saved with {name}={saved.get(name)}, not {value}", path)


def _serve(conversation: Conversation, encoding: str) -> None:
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
