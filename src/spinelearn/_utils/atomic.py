"""Write a file so that it is either complete or untouched.

On Linux a draft has no name until it is complete, so a killed process leaves nothing. Elsewhere, and for the instant
before it replaces an older file, a draft is named ".NAME.0.part". Its writer holds a lock on it, so a draft without a
lock was abandoned, and the next writer of NAME removes it.
"""

import itertools
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from spinelearn._utils import locks

SWEPT = 8  # names of drafts that are always searched; more are in use only with as many writers at once
_DESCRIPTORS = "/proc/self/fd"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path`, and its permissions, once the block ends without an error.

    A file that a stream holds as its state is refused.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe can only be written to
        with open(path, "wb") as file:
            yield file
        return
    with _unless_locked(path):
        draft = Draft(path, exclusive=False)
    with draft:
        yield draft.file
        draft.finish()
        with _unless_locked(path):
            draft.publish()


class Draft:
    """A locked file that is to take the place of `path`. Leaving its block discards it, unless it was published."""

    def __init__(self, path: str | os.PathLike[str], exclusive: bool) -> None:
        self._target = Path(os.path.realpath(path))
        self._exclusive = exclusive
        self._name: Path | None = None
        remove_abandoned_drafts(path)
        try:
            self.file = self._open_unnamed() or self._open_named()
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        with suppress(FileNotFoundError, PermissionError):  # some file systems have no permissions to set
            shutil.copymode(self._target, self._name or f"{_DESCRIPTORS}/{self.file.fileno()}")

    def __enter__(self) -> "Draft":
        return self

    def __exit__(self, *error: object) -> None:
        with ExitStack() as last:
            last.callback(self.file.close)
            if sys.platform == "win32":
                self.file.close()
            if self._name is not None:
                self._name.unlink(missing_ok=True)

    def finish(self) -> None:
        """Put all that was written on the disk."""
        self.file.flush()
        os.fsync(self.file.fileno())

    def publish(self) -> None:
        """Give the draft the target's name, in one step."""
        if self._name is None:
            if self._link(self._target):
                return
            self._name = next(name for name in _draft_names(self._target) if self._link(name))
        if sys.platform == "win32":  # which renames no open file
            self.file.close()
        os.replace(self._name, self._target)
        self._name = None

    def _open_unnamed(self) -> BinaryIO | None:
        if not hasattr(os, "O_TMPFILE") or not os.path.isdir(_DESCRIPTORS):
            return None
        try:
            descriptor = os.open(self._target.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
        except OSError:  # not every file system has them
            return None
        file = open(descriptor, "wb")  # noqa: SIM115
        locks.try_lock(file, self._exclusive)
        return file

    def _open_named(self) -> BinaryIO:
        names = _draft_names(self._target)
        while True:
            name = next(names)
            with suppress(FileExistsError):
                file = open(name, "x+b")  # noqa: SIM115
                if locks.try_lock(file, self._exclusive) and locks.is_at(file, name):
                    self._name = name
                    return file
                file.close()  # another writer took it for abandoned before it was locked

    def _link(self, name: Path) -> bool:
        """Give the unnamed draft `name`, if that is free."""
        descriptors = os.open(_DESCRIPTORS, os.O_RDONLY)
        try:
            os.link(str(self.file.fileno()), name, src_dir_fd=descriptors, follow_symlinks=True)
        except FileExistsError:
            return False
        finally:
            os.close(descriptors)
        return True


def remove_abandoned_drafts(path: str | os.PathLike[str]) -> None:
    """Remove what writers of `path` left when they were killed."""
    for name in itertools.islice(_draft_names(Path(os.path.realpath(path))), SWEPT):
        with suppress(OSError):
            if sys.platform == "win32":
                name.unlink()  # fails while its writer lives
                continue
            with open(name, "r+b") as file:
                if locks.try_lock(file, exclusive=True) and locks.is_at(file, name):
                    name.unlink()


def _draft_names(target: Path) -> Iterator[Path]:
    stem = target.name[:60]  # at four bytes a character, this stays within the usual 255
    return (target.with_name(f".{stem}.{number}.part") for number in itertools.count())


@contextmanager
def _unless_locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Refuse a `path` that another process has locked, and keep it from being locked during the block."""
    with ExitStack() as stack:
        if sys.platform != "win32":  # which replaces no open file anyway
            with suppress(FileNotFoundError, PermissionError):
                if not locks.try_lock(stack.enter_context(open(path, "rb")), exclusive=False):
                    raise locks.in_use(path)
        yield
