"""Columns of a Green's function, solved in blocks and kept for a while."""

from collections import OrderedDict
from collections.abc import Iterable
from itertools import islice

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn.solvers.laplacian._cg import WIDEST
from spinelearn.solvers.laplacian.engine import Accuracy, Engine

BLOCK_BYTES = 2**28  # that one block of right-hand sides may take


def block_size(engine: Engine) -> int:
    """How many columns to solve at once."""
    wanted = WIDEST * max(engine.threads, min(16, 20_000 // max(engine.n, 1)))
    return max(1, min(wanted, BLOCK_BYTES // (8 * max(engine.n, 1))))


def green_columns(engine: Engine, rows: Array, accuracy: Accuracy) -> Floats:
    """The columns `rows` of the pseudoinverse."""
    sources = np.zeros((engine.n, len(rows)))
    sources[rows, np.arange(len(rows))] = 1
    return engine.solve(engine.centred(sources), accuracy)


class GreenCache:
    """Holds the most recently used columns, up to `blocks` blocks of them."""

    def __init__(self, engine: Engine, accuracy: Accuracy, blocks: int = 2) -> None:
        engine.factor()
        self.engine = engine
        self._accuracy = accuracy
        self._width = min(block_size(engine), WIDEST * engine.threads)
        self._capacity = max(2, blocks * self._width)
        self._columns: OrderedDict[int, Floats] = OrderedDict()

    def column(self, row: int, upcoming: Iterable[int] = ()) -> Floats:
        """If `row` takes a solve, the first few of `upcoming` share it."""
        if row not in self._columns:
            others = (other for other in upcoming if other not in self._columns)
            rows = list(dict.fromkeys([row, *islice(others, self._width - 1)]))
            block = green_columns(self.engine, np.array(rows), self._accuracy)
            self._columns.update(zip(rows, np.ascontiguousarray(block.T)))
        self._columns.move_to_end(row)
        while len(self._columns) > self._capacity:
            self._columns.popitem(last=False)
        return self._columns[row]
