"""Hand tasks to Dask, which does all scheduling, transport and recovery.

Every task is deterministic and leaves its inputs alone, and no data is scattered. So Dask can compute again whatever a
lost worker held, and gets the same bits.
"""

from collections.abc import Callable, Sequence
from typing import Any

import dask
import distributed
import numpy as np

from spinelearn._utils.memory import usable_bytes

Future = Any  # of a task's result; without a cluster, the result itself
FAN_IN = 4  # results that one task of a reduction merges


class Tasks:
    """Runs tasks on the current client's workers, or at once in this process if there is no client.

    Tasks with the same `place` prefer the same worker, so large data stays where it is. `memory` has the bytes that
    each of the `n_places` threads may use, and a worker has up to `threads` of them.
    """

    def __init__(self) -> None:
        try:
            self.client: Any = distributed.get_client()
        except ValueError:
            self.client = None
            self.n_places = self.threads = 1
            self.memory = usable_bytes()
            return
        self.client.wait_for_workers(1)
        scheduler: Any = self.client.scheduler
        workers = self.client.sync(scheduler.identity)["workers"]  # `scheduler_info` lists only the first few
        self.threads = max(worker["nthreads"] for worker in workers.values())
        self._addresses = [
            address for thread in range(self.threads) for address in workers if thread < workers[address]["nthreads"]
        ]
        self.n_places = len(self._addresses)
        self.memory = min((w["memory_limit"] or float("inf")) / w["nthreads"] for w in workers.values())

    def submit(self, place: int, function: Callable[..., Any], *arguments: Any) -> Future:
        if self.client is None:
            return function(*arguments)
        worker = self._addresses[place % self.n_places]
        return self.client.submit(function, *arguments, pure=False, workers=[worker], allow_other_workers=True)

    def map(self, function: Callable[..., Any], *columns: Sequence[Any], **shared: Any) -> list[Future]:
        """A task at each place i, on item i of each of `columns`. The `shared` arguments follow, in their order."""
        return [self.submit(i, function, *items, *shared.values()) for i, items in enumerate(zip(*columns))]

    def reduce(self, merge: Callable[[list[Any]], Any], results: list[Future]) -> Future:
        """Merge small results from consecutive places, a few at a time."""
        stride = FAN_IN
        while True:
            groups = [results[first : first + FAN_IN] for first in range(0, len(results), FAN_IN)]
            results = [self.submit(i * stride, merge, group) for i, group in enumerate(groups)]
            if len(results) == 1:
                return results[0]
            stride *= FAN_IN

    def fold(self, merge: Callable[[list[Any]], Any], results: list[Future], place: int = 0, width: int = 1) -> Future:
        """Merge large results at one `place`, which fetches only `width` more of them at a time."""
        total = results[0]
        for first in range(1, len(results), width):
            total = self.submit(place, merge, [total, *results[first : first + width]])
        return total

    def start(self, delayed: list[Any]) -> list[Future]:
        return list(dask.compute(*delayed)) if self.client is None else self.client.compute(delayed)

    def gather(self, futures: Any) -> Any:
        try:
            return futures if self.client is None else self.client.gather(futures)
        except distributed.KilledWorker as error:
            advice = "raise their memory_limit, or give the edges in smaller partitions"
            raise MemoryError(
                f"one task has ended several workers, most likely for lack of memory: {advice}"
            ) from error


def aligned(kind: Callable[..., Any], *fields: Any) -> Any:
    """`kind(*fields)` with arrays that the kernels take. One that Dask has moved may begin at any byte."""
    return kind(*(np.require(field, requirements="A") if isinstance(field, np.ndarray) else field for field in fields))
