"""Play a stream's text to a learner, a block of lines at a time, and answer its questions."""

import json
import sys
import time
from typing import Any, BinaryIO

import numpy as np

from spinelearn._utils.arrays import Rows, plain
from spinelearn.cli import outputs
from spinelearn.cli._scanner import Scanner
from spinelearn.cli.lines import Line, LineParser, UndecodedError, is_bare_label
from spinelearn.io.marks import is_plain_integer
from spinelearn.learners.base.learner import Learner
from spinelearn.storage.state_file import StateFile

CSV_QUESTION = -1  # codes of lines without a label
JSON_QUESTION = -2
PAUSE = 0.05  # seconds of work after which answers are sent, even if more lines are waiting
LONGEST_STRIDE = 4096  # lines; quick lines may be followed by slow ones


class Conversation:
    """Answers go to `output` only once every label before them is in `state`. Bad lines are reported and skipped."""

    def __init__(self, learner: Learner, state: StateFile | None, output: BinaryIO, encoding: str) -> None:
        self.n_bad = 0
        self.n_unknown = 0  # questions about vertices that are not in the graph
        self._learner = learner
        self._state = state
        self._output = output
        self._encoding = encoding
        self._parser = parser = LineParser(learner.graph, learner._revealed.classes)
        self._code_of: dict[str, int] = {}  # by each class's text
        self._bare_code_of: dict[str, int] = {}  # those that the scanner may take
        self._scanner = Scanner(parser.first, parser.count, parser.numbered, parser.row_of, self._bare_code_of)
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

    def _take(self, text: str) -> None:
        """Queue a line that the scanner left."""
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
        return self._queue_question(line) if line.label is None else self._queue_label(line)

    def _queue_question(self, line: Line) -> None:
        self.n_unknown += line.row < 0
        if line.is_json:
            self._scanner.push(line.row, JSON_QUESTION, '{"vertex": ' + _json(line.vertex))
        else:
            self._scanner.push(line.row, CSV_QUESTION, _csv_cell(line.vertex))

    def _queue_label(self, line: Line) -> None:
        code = self._code_of.get(str(line.label))
        if code is None:
            self._play_queue()  # the lines before a class's first label must not hear of that class
            try:
                code = int(self._learner._encode_labels([self._typed(line.label)])[0])
            except (TypeError, ValueError) as error:
                self._report(str(error))
                return
            self._note_new_classes()
            self._code_of[str(line.label)] = code
        self._scanner.push(line.row, code, None)

    def _typed(self, label: Any) -> Any:
        """A new label in the type of the classes so far, where it can be."""
        classes = self._learner._revealed.classes
        if classes and isinstance(classes[0], str):
            return str(label)
        if classes and type(plain(classes[0])) in (int, float) and is_plain_integer(str(label)):
            return int(label)
        return label

    def _note_new_classes(self) -> None:
        n_noted = len(self._endings[CSV_QUESTION]) - 1
        for code, label in enumerate(map(plain, self._learner._revealed.classes[n_noted:]), n_noted):
            self._code_of[str(label)] = code
            if is_bare_label(str(label)):
                self._bare_code_of[str(label)] = code
            self._endings[CSV_QUESTION].insert(-1, f",{_csv_cell(label)}\n")
            self._endings[JSON_QUESTION].insert(-1, f', "label": {_json(label)}}}\n')

    def _play_queue(self) -> None:
        """Play the queued lines, in stretches that are short where the method is slow."""
        rows, codes, names = self._scanner.take()
        start = 0
        n_answered = 0
        while start < len(rows):
            began = time.monotonic()
            stretch = slice(start, min(start + self._stride, len(rows)))
            endings = self._play(rows[stretch], codes[stretch])
            self._answer(names[n_answered : n_answered + len(endings)], endings)
            n_answered += len(endings)
            start = stretch.stop
            n_played = stretch.stop - stretch.start
            if time.monotonic() - began > PAUSE:
                self._stride = max(n_played // 2, 1)
            else:
                self._stride = min(max(2 * n_played, self._stride), LONGEST_STRIDE)

    def _play(self, rows: Rows, codes: Rows) -> list[str]:
        """Learn and record the labels. Returns how the answer to each question ends."""
        guesses = self._replay(rows, np.maximum(codes, -1))
        (questions,) = (codes < 0).nonzero()
        if self._state is not None and len(questions) < len(codes):
            (labels,) = (codes >= 0).nonzero()
            self._state.append(self._learner, rows[labels], codes[labels])
        endings = self._endings
        return [endings[form][guess] for form, guess in zip(codes[questions].tolist(), guesses[questions].tolist())]

    def _replay(self, rows: Rows, codes: Rows) -> Rows:
        """The learner's guesses, with -1 for a vertex that is not in the graph."""
        if not self.n_unknown:
            return self._learner._replay(rows, codes)
        is_known = rows >= 0
        guesses = np.full(len(rows), -1, np.int32)
        guesses[is_known] = self._learner._replay(rows[is_known], codes[is_known])
        return guesses

    def _answer(self, names: list[str], endings: list[str]) -> None:
        if names:
            parts = names + endings
            parts[0::2] = names
            parts[1::2] = endings
            self._output.write("".join(parts).encode(errors="backslashreplace"))
            self._output.flush()

    def _report(self, problem: str) -> None:
        self.n_bad += 1
        number = self._n_parsed + self._scanner.n_scanned
        print(f"spinelearn: standard input, line {number}: {problem}", file=sys.stderr)


_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def _csv_cell(value: Any) -> str:
    text = str(outputs.inert(value))
    needs_quotes = "," in text or '"' in text or "\n" in text or "\r" in text
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text
