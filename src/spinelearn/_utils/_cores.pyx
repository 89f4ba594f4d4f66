"""Moving a new thread off the core of the thread that made it.

Contract: on systems other than Linux, nothing happens.

Invariant: a thread ends up allowed the cores that it was before.

Source: csrc/team.hpp, which says why.
"""


cdef extern from "team.hpp" namespace "spinelearn" nogil:
    int core_now()
    void move_off(int core)


def current_core():
    """The core on which this thread runs, or -1 if that is unknown."""
    return core_now()


def leave_core(int core):
    """If this thread is on `core`, move it to another."""
    if core_now() == core:
        with nogil:
            move_off(core)
