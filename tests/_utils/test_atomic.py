"""A file is complete or untouched, and no draft outlives its writer."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from spinelearn._utils.atomic import replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs permissions and links")


@pytest.fixture(params=["unnamed where possible", "named"])
def path(request, tmp_path, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    return tmp_path / "out.csv"


def test_an_error_leaves_the_old_file_and_nothing_else(path):
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and os.listdir(path.parent) == [path.name]


@posix
def test_permissions_and_links_stay(path):
    path.touch(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink() and path.read_text() == "new" and path.stat().st_mode & 0o777 == 0o600


def test_writers_remove_abandoned_drafts_but_not_each_others(path):
    path.with_name(".out.csv.1.part").write_text("left by a kill")
    with ExitStack() as stack:
        for text in b"last to end", b"second", b"first":
            stack.enter_context(replacing(path)).write(text)
    assert path.read_text() == "last to end" and os.listdir(path.parent) == [path.name]


def test_a_path_that_cannot_be_written_is_named_at_once(path):
    with pytest.raises(FileNotFoundError, match=r"absent.+x'"), replacing(path.parent / "absent" / "x"):
        pytest.fail("the work began")


@pytest.mark.skipif(sys.platform != "linux", reason="needs unnamed files")
def test_a_killed_writer_leaves_nothing(tmp_path):
    program = "import os\nfrom spinelearn._utils.atomic import replacing\nwith replacing('x'): os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -9
    assert os.listdir(tmp_path) == []
