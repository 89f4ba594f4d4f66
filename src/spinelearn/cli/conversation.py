"""Play a stream's text to a learner, a block of lines at a time, and answer its questions."""

import json
import sys
import time
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np

from spinelearn._utils.arrays import Rows, plain
from spinelearn.cli import outputs
from spinelearn.cli._scanner import Scanner
from spinelearn.cli.lines import Line, LineParser, UndecodedError, is_bare_label
from spinelearn.io.marks import is_plain_integer
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.saved import State
from spinelearn.storage.journal import Edges
from spinelearn.storage.state_file import StateFile

CSV_QUESTION = -1  # codes of lines without a label
JSON_QUESTION = -2
PAUSE = 0.05  # seconds of work after which answers are sent, even if more lines are waiting
LONGEST_STRIDE = 4096  # lines; quick lines may be followed by slow ones
_NO_LINES = (np.empty(0, np.int32),) * 3


@dataclass
class Played:
    """The lines that the learner has taken, but that are not yet saved or answered."""

    stretches: list[tuple[Rows, Rows, Rows]] = field(default_factory=list)  # rows, codes and guesses
    n_lines: int = 0  # in those
    additions: list[tuple[int, Edges]] = field(default_factory=list)  # each with the number of those lines before it
    since: float = field(default_factory=time.monotonic)


class Conversation:
    """Answers go to `output` only once every label and edge before them is in `state`.

    Labels and questions wait in the scanner's queue, and are played together. A line with edges is one call of
    `add_edges`, so nothing depends on where the blocks are cut. Bad lines are reported and skipped.
    """

    def __init__(self, learner: Learner, state: StateFile | None, output: BinaryIO, encoding: str) -> None:
        self.learner = learner  # is replaced if its ids become text
        self.n_bad = 0
        self.n_unknown = 0  # questions about vertices that are not in the graph
        self._state = state
        self._output = output
        self._encoding = encoding
        self._parser = LineParser(learner.graph, [])
        self._code_of: dict[str, int] = {}  # by each class's text
        self._bare_code_of: dict[str, int] = {}  # those that the scanner may take
        self._scanner = self._new_scanner()
        self._played = Played()
        self._names: list[str] = []  # how the answers start, for the questions that have left the queue
        # How an answer ends, by the form of its question and then by the guess. The last is for -1, which is no label.
        self._endings = {CSV_QUESTION: [",\n"], JSON_QUESTION: [', "label": null}\n']}
        self._n_parsed = 0  # lines that the scanner left to the parser
        self._has_begun = False  # whether any of those was more than a blank line or a comment
        self._stride = 1  # lines that are played at once
        self._note_new_classes()

    def feed(self, text: str) -> None:
        """Take whole lines, each ended by a line feed, and answer them all."""
        start = 0
        while (start := self._scanner.scan(text, start)) < len(text):
            end = text.index("\n", start)
            self._take(text[start:end])
            start = end + 1
        self._play_queue()
        self._send()

    def _new_scanner(self) -> Scanner:
        parser = self._parser
        return Scanner(parser.first, parser.count, parser.numbered, parser.row_of, self._bare_code_of)

    def _take(self, text: str) -> None:
        """Follow a line that the scanner left."""
        self._n_parsed += 1
        try:
            line = self._parser.parse(text, may_be_header=not (self._has_begun or self._scanner.n_scanned))
        except UndecodedError:
            return self._report(f"this is not {self._encoding} text: send UTF-8, or give --encoding")
        except ValueError as error:
            return self._report(str(error))
        if line is None:
            return None
        self._has_begun = True
        if isinstance(line, Edges):
            self._add(line)
            return None
        code = None
        if line.label is not None and (code := self._code(line.label)) is None:
            return None
        if line.edges is not None:
            if not self._add(line.edges):
                return None
            line = line._replace(row=self.learner._ids.row(line.edges.source))
        if code is None:
            return self._queue_question(line)
        self._scanner.push(line.row, code, None)
        return None

    def _add(self, edges: Edges) -> bool:
        """Add the edges of one line, or report why not."""
        self._play_queue()
        needs_text_ids = self._parser.numbered and isinstance(edges.source, str)
        learner = _with_text_ids(self.learner) if needs_text_ids else self.learner
        try:
            learner.add_edges(*edges)
        except ValueError as error:
            self._report(str(error))
            return False
        if needs_text_ids:
            self._go_on_with(learner)
            return True
        self._played.additions.append((self._played.n_lines, edges))
        ids = learner._ids
        for vertex in (edges.source, *edges.targets):
            self._parser.row_of[vertex] = ids.find(vertex)
        return True

    def _go_on_with(self, learner: Learner) -> None:
        """Replace the learner by one with other ids, which takes a new snapshot."""
        self._send()
        self.learner = learner
        if self._state is not None:
            self._state.save(learner)
        self._parser.index(learner.graph)
        self._n_parsed += self._scanner.n_scanned
        self._scanner = self._new_scanner()

    def _queue_question(self, line: Line) -> None:
        self.n_unknown += line.row < 0
        if line.is_json:
            self._scanner.push(line.row, JSON_QUESTION, '{"vertex": ' + _json(line.vertex))
        else:
            self._scanner.push(line.row, CSV_QUESTION, _csv_cell(line.vertex))

    def _code(self, label: Any) -> int | None:
        """The code of a class, which may be new. None if it was refused and reported."""
        if str(label) not in self._code_of:
            self._play_queue()  # the lines before a class's first label must not hear of that class
            self._send()
            try:
                code = int(self.learner._encode_labels([self._typed(label)])[0])
            except (TypeError, ValueError) as error:
                self._report(str(error))
                return None
            self._note_new_classes()
            self._code_of[str(label)] = code
        return self._code_of[str(label)]

    def _typed(self, label: Any) -> Any:
        """A new label in the type of the classes so far, where it can be."""
        classes = self.learner._revealed.classes
        if classes and isinstance(classes[0], str):
            return str(label)
        if classes and type(plain(classes[0])) in (int, float) and is_plain_integer(str(label)):
            return int(label)
        return label

    def _note_new_classes(self) -> None:
        n_noted = len(self._endings[CSV_QUESTION]) - 1
        for code, label in enumerate(map(plain, self.learner._revealed.classes[n_noted:]), n_noted):
            self._parser.classes.append(label)
            self._code_of[str(label)] = code
            if is_bare_label(str(label)):
                self._bare_code_of[str(label)] = code
            self._endings[CSV_QUESTION].insert(-1, f",{_csv_cell(label)}\n")
            self._endings[JSON_QUESTION].insert(-1, f', "label": {_json(label)}}}\n')

    def _play_queue(self) -> None:
        """Play the queued lines, in stretches that are short where the method is slow."""
        if not self._scanner.n_queued:
            return
        rows, codes, names = self._scanner.take()
        self._names += names
        start = 0
        while start < len(rows):
            began = time.monotonic()
            n_lines = min(self._stride, len(rows) - start)
            stretch = slice(start, start + n_lines)
            guesses = self._replay(rows[stretch], np.maximum(codes[stretch], -1))
            self._played.stretches.append((rows[stretch], codes[stretch], guesses))
            self._played.n_lines += n_lines
            start += n_lines
            now = time.monotonic()
            if now - began > PAUSE:
                self._stride = max(n_lines // 2, 1)
            else:
                self._stride = min(max(2 * n_lines, self._stride), LONGEST_STRIDE)
            if now - self._played.since > PAUSE:
                self._send()

    def _replay(self, rows: Rows, codes: Rows) -> Rows:
        """The learner's guesses, with -1 for a vertex that is not in the graph."""
        if not self.n_unknown:
            return self.learner._replay(rows, codes)
        is_known = rows >= 0
        guesses = np.full(len(rows), -1, np.int32)
        guesses[is_known] = self.learner._replay(rows[is_known], codes[is_known])
        return guesses

    def _send(self) -> None:
        """Save what has been played, and then answer it."""
        played = self._played
        self._played = Played()
        rows, codes, guesses = map(np.concatenate, zip(_NO_LINES, *played.stretches))
        (labels,) = (codes >= 0).nonzero()
        if self._state is not None and (len(labels) or played.additions):
            labels_before = labels.searchsorted([n_lines for n_lines, _ in played.additions]).tolist()
            additions = [(n_labels, edges) for n_labels, (_, edges) in zip(labels_before, played.additions)]
            self._state.append(self.learner, rows[labels], codes[labels], additions)
        (questions,) = (codes < 0).nonzero()
        if len(questions):
            self._answer(codes[questions].tolist(), guesses[questions].tolist())

    def _answer(self, forms: list[int], guesses: list[int]) -> None:
        endings = self._endings
        parts = [""] * (2 * len(forms))
        parts[0::2] = self._names[: len(forms)]
        parts[1::2] = [endings[form][guess] for form, guess in zip(forms, guesses)]
        del self._names[: len(forms)]
        self._output.write("".join(parts).encode(errors="backslashreplace"))
        self._output.flush()

    def _report(self, problem: str) -> None:
        self.n_bad += 1
        number = self._n_parsed + self._scanner.n_scanned
        print(f"spinelearn: standard input, line {number}: {problem}", file=sys.stderr)


_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def _with_text_ids(learner: Learner) -> Learner:
    """A copy of `learner` whose integer ids are text."""
    state = learner.state()
    texts = list(map(str, state.graph.vertices.tolist()))
    return learner.restore(State(state.graph.with_ids(texts), state.params, state.classes, state.arrays))


def _csv_cell(value: Any) -> str:
    text = str(outputs.inert(value))
    needs_quotes = "," in text or '"' in text or "\n" in text or "\r" in text
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text
