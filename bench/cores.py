"""How a job scales with cores: measured on those that are here, and counted for more."""

import sys
import time
import timeit
from contextlib import ExitStack
from unittest import mock

import numpy as np

from spinelearn._utils import limits, parallel


def work_and_chain(job, cores=8):
    """The processor seconds of `job(cores)` in all, and along its longest chain if it had that many cores.

    The job is cut up as for `cores`, but the tasks of each `parallel_map`, and the shares of each step of a kernel's
    team, run in turn, and each is timed. The chain is all that lies outside those, plus the busiest thread of each.
    Contention for memory and the cost of waiting are not counted, and tasks are taken to release the GIL. A team's
    shares are timed by the wall clock, so the machine should be idle.
    """
    spared = np.zeros(1)  # seconds that other threads would take off the chain

    def in_turn(function, items, threads):
        busy = [0.0] * max(1, min(threads, cores))
        results = []
        for item in items:
            start = time.thread_time() - spared[0]
            results.append(function(item))
            busy[busy.index(min(busy))] += time.thread_time() - spared[0] - start
        spared[0] += sum(busy) - max(busy)
        return results

    real = parallel.parallel_map
    users = [
        module for module in list(sys.modules.values()) if getattr(module, "__dict__", {}).get("parallel_map") is real
    ]
    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(limits, "usable_cores", lambda: cores))
        patches.enter_context(mock.patch.object(parallel, "spared_seconds", spared))
        for module in users:
            patches.enter_context(mock.patch.object(module, "parallel_map", in_turn))
        start = time.thread_time()
        job(cores)
        work = time.thread_time() - start
    return work, work - float(spared[0])


def scaling(job, rounds=3):
    """For `job(n_jobs)`: seconds on one thread, on two, and for a pair of one-thread jobs side by side; and the counted
    work and chain on eight. The pair shares no data that it writes, so it shows what the machine allows.
    """
    runs = [lambda: job(1), lambda: job(2), lambda: parallel.parallel_map(job, [1, 1], 2)]
    one, two, pair = np.min([[timeit.timeit(run, number=1) for run in runs] for _ in range(rounds)], axis=0).tolist()
    work, chain = min((work_and_chain(job) for _ in range(rounds)), key=lambda count: count[1])
    return {"one": one, "two": two, "pair": pair, "work": work, "chain": chain}
