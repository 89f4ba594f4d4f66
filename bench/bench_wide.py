"""Every feature through every interface at three sizes, beside its fastest rival; and Ctrl-C's delay."""

import signal
import time
from functools import lru_cache

import numpy as np
import pytest
from report import duration, table, times
from wide import commands, labelling, learning, tools
from wide.problem import LARGE, SIZES, SMALL, Problem

SECTIONS = {
    "learners": learning.LEARNERS,
    "features, labelling and growth": labelling.LABELLING,
    "drop-ins": learning.DROP_INS,
    "graphs and files": tools.GRAPHS,
    "solvers and kernels": tools.SOLVERS,
    "bounds": tools.BOUNDS,
    "commands": commands.COMMANDS,
}
JOBS = {job.name: job for jobs in SECTIONS.values() for job in jobs}

problem = lru_cache(1)(Problem)
answers = {}  # our latest


def listening(function, argument, delays):
    """Calls `function` under a timer, and appends the longest time for which no signal handler ran."""
    heard = [time.perf_counter()]
    before = signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        return function(argument)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        delays.append(float(np.diff([*heard, time.perf_counter()]).max()))


@pytest.mark.parametrize(
    ("part", "n", "name", "contender"),
    [
        (section.replace(",", "").split()[0], n, job.name, who)
        for n in SIZES
        for section, jobs in SECTIONS.items()
        for job in jobs
        for who in job.contenders(n)
    ],
)
def test_job(measure, part, n, name, contender):
    job, p, delays = JOBS[name], problem(n), [0.0]
    function = job.contenders(n)[contender]
    if job.needs:
        getattr(p, job.needs)
    listen = contender == "spinelearn" and n > SMALL
    spans = []

    def run():
        start = time.perf_counter()
        answer = listening(function, p, delays) if listen else function(p)
        spans.append(time.perf_counter() - start)
        return answer

    answer = np.asarray(measure(f"{name}, {n}", contender, run, rounds=1), float)
    while n < LARGE and len(spans) < 30 and sum(spans) < (2 if job in commands.COMMANDS else 1):
        run()
    measure.note(least=min(spans), delay=max(delays))
    assert answer.size and np.isfinite(answer).all()
    if contender == "spinelearn":
        answers.update(key=(name, n), answer=answer)
    elif job.same and answers.get("key") == (name, n):
        assert np.isclose(answer, answers["answer"], rtol=1e-4).mean() >= 0.97


def tables(results):
    def row(job):
        cells, rivals = [], []
        for n in SIZES:
            seconds = {who: entry["least"] for who, entry in results.get(f"{job.name}, {n}", {}).items()}
            ours = seconds.pop("spinelearn", None)
            rivals += sorted(seconds, key=seconds.get)[:1]
            ratio = f" ({times(seconds[rivals[-1]] / ours)})" if seconds else ""
            cells.append(duration(ours) + ratio if ours else "")
        return [job.name, ", ".join(dict.fromkeys(rivals)), *cells]

    def with_delay(section, jobs):
        groups = [f"{job.name}, {n}" for job in jobs for n in SIZES if n <= job.limit]
        longest = max(results[group]["spinelearn"]["delay"] for group in groups)
        note = "" if section == "commands" else f"\n\nCtrl-C waits at most {duration(longest)} in these jobs."
        return table([section, "beside", *(f"{n:,}" for n in SIZES)], map(row, jobs)) + note

    measured = {section: jobs for section, jobs in SECTIONS.items() if f"{jobs[0].name}, {SMALL}" in results}
    return {f"wide {section}": with_delay(section, jobs) for section, jobs in measured.items()}
