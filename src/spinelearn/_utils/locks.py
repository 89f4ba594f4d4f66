"""The operating system's locks on files, which end with the process however it ends."""

import errno
import os
import sys
from typing import BinaryIO

Path = str | os.PathLike[str]

if sys.platform == "win32":
    import msvcrt

    def try_lock(file: BinaryIO, exclusive: bool) -> bool:
        """Whether the lock was free. Shared locks are not needed: Windows replaces or deletes no open file."""
        if not exclusive:
            return True
        position = file.tell()
        file.seek(2**40)  # a byte that no reader will want
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        finally:
            file.seek(position)
        return True

else:
    import fcntl

    def try_lock(file: BinaryIO, exclusive: bool) -> bool:
        """Whether the lock was free. On a file system without locks, only an exclusive one is an error."""
        try:
            fcntl.flock(file, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError as error:
            if exclusive:
                raise OSError(error.errno, f"it cannot be locked ({error.strerror})", file.name) from None
        return True


def is_at(file: BinaryIO, path: Path) -> bool:
    """Whether `path` still names the open `file`. A lock guards a file, not its name."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))
    except FileNotFoundError:
        return False


def in_use(path: Path) -> OSError:
    """The error for a second writer."""
    message = "another process is writing to it: wait for that to end, or choose another file"
    return OSError(errno.EBUSY, message, os.fspath(path))


def open_locked(path: Path) -> BinaryIO:
    """Open `path`, which is made empty if absent, for appending as its only writer."""
    while True:
        file = open(path, "ab", buffering=0)  # noqa: SIM115
        try:
            if not try_lock(file, exclusive=True):
                raise in_use(path)
            if is_at(file, path):
                return file
        except BaseException:
            file.close()
            raise
        file.close()  # its last writer replaced it just now
