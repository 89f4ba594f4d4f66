"""Fit a job into the workers' memory, or refuse it. The sizes are rough counts of its arrays."""

import math
from typing import NamedTuple

from spinelearn._utils.memory import TooLargeError
from spinelearn.dask.tasks import Tasks

USABLE = 0.8  # of its limit, at which Dask pauses a worker
SPIKE = 0.25  # of its limit, that one task may take: Dask spills from 0.7 on, and ends a worker at 0.95
IDLE = 220 * 2**20  # bytes of a worker that has imported its libraries and read a table
VERTEX_TABLES = 32  # bytes for each vertex of the whole graph, on the first place, while the parts are chosen
CLIENT_VECTORS = 64  # bytes for each vertex, that the default method takes in the client
ITERATES = 40  # bytes for each vertex and column of a solve
WIDEST = 64  # columns of a solve
LARGEST_PART = 2**28  # edges


class Job(NamedTuple):
    """The size of a job. Until the ids have been read, `vertices` is 0."""

    edges: int
    weighted: bool
    vertices: int = 0
    scores: int = 0  # bytes for each vertex, in the fields that the method keeps

    @property
    def edge_bytes(self) -> int:
        return self.edges * (16 if self.weighted else 8)

    @property
    def lasting(self) -> int:
        """The bytes of the parts and the fields."""
        return self.edges * (24 if self.weighted else 8) + self.vertices * (40 + self.scores)

    def require_fit(self, tasks: Tasks) -> None:
        """Raise unless the leanest way fits: with no factors, and a column at a time."""
        tables = VERTEX_TABLES * self.vertices
        dealing = 3 * self.edge_bytes
        solving = self.lasting + ITERATES * self.vertices
        needed = max(tables + dealing / tasks.n_places, solving / tasks.n_places)
        room = _room(tasks)
        if needed <= room:
            return
        limit = (needed + IDLE / tasks.threads) / USABLE
        advice = "raise their memory_limit"
        if room > tables:
            advice += f", or use {math.ceil(max(dealing / (room - tables), solving / room)):,} of them"
        raise TooLargeError(
            f"labelling {self.edges:,} edges needs at least {limit / 2**30:,.2f} GiB of memory for each of the "
            f"{tasks.n_places:,} workers' threads, but they have {tasks.memory / 2**30:,.2f} GiB: {advice}; "
            "or use the method 'spine' in one process, on a memory-mapped graph"
        )

    def count_parts(self, tasks: Tasks) -> int:
        """One for each place, or a few where a task on one would take much of its memory."""
        for_memory = max(8 * self.edge_bytes, 2 * self.scores * self.vertices) / (SPIKE * tasks.memory)
        each = max(1, math.ceil(max(for_memory, self.edges / LARGEST_PART) / tasks.n_places))
        return each * tasks.n_places

    def solver_options(self, tasks: Tasks) -> tuple[int, bool]:
        """The columns that a solve takes at a time, and whether there is room for the parts' factors."""
        spare = 0.8 * _room(tasks) * tasks.n_places - self.lasting
        column = ITERATES * self.vertices
        factors = self.edges * (160 if self.weighted else 100) + 60 * self.vertices
        may_factor = spare >= factors + 2 * column
        return int(min(max((spare - may_factor * factors) / column, 1), WIDEST)), may_factor


def _room(tasks: Tasks) -> float:
    return USABLE * tasks.memory - IDLE / tasks.threads
