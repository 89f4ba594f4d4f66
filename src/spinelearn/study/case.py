"""One case of a scaling study, in a process of its own: a line of JSON in, and one out."""

import json
import math
import os
import platform
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import scipy

import spinelearn
from spinelearn._utils.parallel import thread_count
from spinelearn.study.families import FAMILIES

Row = dict[str, Any]
PROGRAM = "import sys; sys.path.insert(0, sys.argv[1]); from spinelearn.study.case import serve; serve()"


def run_case(case: Row, time_limit: float, memory_limit: float) -> Row:
    """The case's row of results. Whatever goes wrong in the child is recorded, not raised."""
    command = [sys.executable, "-P", "-c", PROGRAM, str(Path(spinelearn.__file__).parents[1])]
    request = json.dumps({"case": case, "time_limit": time_limit, "memory_limit": memory_limit, "parent": os.getpid()})
    try:
        child = subprocess.run(command, input=request, capture_output=True, text=True, timeout=time_limit + 30)
        result = json.loads(child.stdout.splitlines()[0])
    except subprocess.TimeoutExpired:
        result = {"status": "timeout"}
    except (IndexError, ValueError):
        result = {
            "status": "failed",
            "error": f"exit code {child.returncode} {' '.join(child.stderr.splitlines()[-1:])}",
        }
    versions = {"python": platform.python_version(), "numpy": np.__version__, "scipy": scipy.__version__}
    machine = {"machine": f"{platform.system()} {platform.machine()}", "cores": thread_count(None)}
    return case | result | machine | versions | {"spinelearn": spinelearn.__version__}


def peak_bytes() -> float:
    """The most memory that this process has held, or NaN where the system does not say."""
    with suppress(OSError, IndexError):  # getrusage would count the parent's too on Linux
        return 1024.0 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    with suppress(ImportError):
        import resource

        return float(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return math.nan


def serve() -> None:
    """The child's side: measure the case on standard input, and end as soon as a limit is passed."""
    request = json.loads(sys.stdin.readline())
    started = time.monotonic()
    once = threading.Lock()  # only one of the two threads may answer

    def finish(result: Row) -> None:
        with once:
            peak = peak_bytes()
            result = {"status": "memory"} if peak > request["memory_limit"] else result
            print(json.dumps(result | {"peak_bytes": None if math.isnan(peak) else int(peak)}), flush=True)
            os._exit(0)

    def watch() -> None:
        while os.name != "posix" or os.getppid() == request["parent"]:
            if peak_bytes() > request["memory_limit"] or time.monotonic() - started > request["time_limit"]:
                finish({"status": "timeout"})
            time.sleep(0.05)
        os._exit(1)  # the study was killed

    threading.Thread(target=watch, daemon=True).start()
    try:
        finish(measure(request["case"]))
    except Exception as error:
        finish({"status": "memory" if isinstance(error, MemoryError) else "failed", "error": repr(error)})


def measure(case: Row) -> Row:
    """Time runs from the finished graph to the last prediction. Memory includes making the graph."""
    graph, labels = FAMILIES[case["family"]](case["size"], case["seed"])
    labels = labels.astype(np.int8)
    params = {"seed": case["seed"], **json.loads(case["params"])}
    order = np.random.default_rng(case["seed"]).permutation(np.arange(graph.n_vertices, dtype=np.int32))
    if case["revealed"] == "online":
        truth = labels[order]
        start = time.perf_counter()
        wrong = spinelearn.make_learner(graph, case["method"], **params).run(order, truth).wrong
        seconds = time.perf_counter() - start
    else:
        first_of_each_class = [order[np.argmax(labels[order] == label)] for label in np.unique(labels)]
        known = np.union1d(order[: int(float(case["revealed"]) * len(order))], first_of_each_class)
        del order  # it would count towards the peak
        start = time.perf_counter()
        guesses = spinelearn.label(graph, known, labels[known], case["method"], **params).labels
        seconds = time.perf_counter() - start
        wrong = np.delete(np.ma.filled(guesses != labels, True), known)
    sizes = {"vertices": graph.n_vertices, "edges": graph.n_edges, "tested": len(wrong), "mistakes": int(wrong.sum())}
    return {"status": "ok", **sizes, "accuracy": 1 - float(wrong.mean()), "seconds": seconds}
