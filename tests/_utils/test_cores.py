"""Moving a thread off a core."""

import os
import sys

import pytest

from spinelearn._utils import _cores


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux moves threads")
def test_a_thread_leaves_its_core_and_may_then_use_all_again():
    allowed = os.sched_getaffinity(0)
    moves = 0
    for _ in range(20):  # the system may move it back at any time
        core = _cores.current_core()
        _cores.leave_core(core)
        moves += _cores.current_core() != core
        assert core in allowed and os.sched_getaffinity(0) == allowed
    assert (moves >= 10) == (len(allowed) > 1)
