"""The file that keeps a running learner's labels and edges: a snapshot, and a journal of all that came after it."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO

from spinelearn._utils import atomic, locks
from spinelearn._utils.arrays import Rows
from spinelearn.graph.core import Graph
from spinelearn.io.source import FileError, PathLike
from spinelearn.learners.base.learner import Learner
from spinelearn.storage import journal, snapshot

# A new snapshot replaces a journal that would exceed both this share of its snapshot's size and this many bytes.
JOURNAL_SHARE = 1
JOURNAL_BYTES = 2**22


class StateFile:
    """The only writer of `path`, from its creation to the end of its block.

    Call `resume` or `save` before `append`. From then on, the file holds at every moment all that was appended.
    """

    def __init__(self, path: PathLike) -> None:
        if os.path.exists(path) and not os.path.isfile(path):
            raise FileError("the state must be an ordinary file", path)
        self.path = path
        self._is_new = not os.path.exists(path)
        self._file: BinaryIO = locks.open_locked(path)
        self._n_classes = 0  # that the file knows
        self._origin: str | None = None  # the fingerprint of the graph before it grew
        self._room = 0  # bytes that the journal may still grow by
        self.is_compact = True  # whether the file is a bare snapshot in the current format
        atomic.remove_abandoned_drafts(path)

    def __enter__(self) -> "StateFile":
        return self

    def __exit__(self, *error: object) -> None:
        with self._file, suppress(OSError):
            if self._is_new and self.is_empty and locks.is_at(self._file, self.path):
                os.unlink(os.path.realpath(self.path))

    @property
    def is_empty(self) -> bool:
        """Whether nothing has been saved yet."""
        return self._size() == 0

    def resume(self) -> Learner:
        """The learner that the file holds. The file is not changed yet."""
        learner, is_current, origin = snapshot.read(self.path, mapped=False)
        if not isinstance(learner, Learner):
            raise FileError("it holds a graph, not a learner", self.path)
        self._start_journal(learner)
        self._origin = origin or snapshot.fingerprint(learner.graph)
        self.is_compact = is_current
        # Nothing may be appended to format 1, after a torn record, or before the file names its origin.
        if not is_current or origin is None:
            self._room = 0
        return learner

    def began_on(self, graph: Graph) -> bool:
        """Whether the learner had `graph` when a stream first took it."""
        return snapshot.fingerprint(graph) == self._origin

    def append(
        self, learner: Learner, rows: Rows, codes: Rows, additions: Sequence[tuple[int, journal.Edges]] = ()
    ) -> None:
        """Record the labels and edges that `learner` has just taken. Once this returns, they survive a kill."""
        record = journal.encode(journal.Record(learner._revealed.classes[self._n_classes :], rows, codes, additions))
        if len(record) > self._room or not locks.is_at(self._file, self.path):
            self.save(learner)
            return
        self.is_compact = False
        unwritten = memoryview(record)
        try:
            while unwritten:
                unwritten = unwritten[os.write(self._file.fileno(), unwritten) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(self.path)) from None
        self._room -= len(record)
        self._n_classes = len(learner._revealed.classes)

    def save(self, learner: Learner) -> None:
        """Replace the file by a snapshot of `learner`, and keep the lock. If that fails, the file is as it was."""
        if os.path.exists(self.path) and not locks.is_at(self._file, self.path):
            raise FileError("another file has taken its place, and is left as it is", self.path)
        self._origin = self._origin or snapshot.fingerprint(learner.graph)
        try:
            with atomic.Draft(self.path, exclusive=True) as draft:
                snapshot.write(draft.file, learner, self._origin)
                draft.finish()
                self._publish(draft)
        except OSError as error:
            message = f"{error.strerror or error}; it keeps every label and edge that came before an answer"
            raise OSError(error.errno, message, os.fspath(self.path)) from None
        self._start_journal(learner)

    def _publish(self, draft: atomic.Draft) -> None:
        if sys.platform == "win32":  # which replaces no open file
            self._file.close()
            try:
                draft.publish()
            finally:
                self._file = locks.open_locked(self.path)
            return
        try:
            draft.publish()
        finally:  # Ctrl-C may come just after the rename
            if locks.is_at(draft.file, self.path):
                os.dup2(draft.file.fileno(), self._file.fileno(), inheritable=False)  # the lock comes with it

    def _start_journal(self, learner: Learner) -> None:
        self._n_classes = len(learner._revealed.classes)
        self._room = max(JOURNAL_SHARE * self._size(), JOURNAL_BYTES)
        self.is_compact = True

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size
