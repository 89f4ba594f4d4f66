"""One case of a scaling study, in a process of its own: a line of JSON in, and one out."""

import json
import math
import os
import platform
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import scipy

import spinelearn
from spinelearn._utils.limits import BLAS_VARIABLES
from spinelearn._utils.memory import peak_bytes
from spinelearn._utils.parallel import thread_count
from spinelearn.study.measurement import Row, measure

PROGRAM = "import sys; sys.path.insert(0, sys.argv[1]); from spinelearn.study.case import serve; serve()"


def run_case(case: Row, time_limit: float, memory_limit: float) -> Row:
    """The case's row of results. Whatever goes wrong in the child is recorded, not raised."""
    command = [sys.executable, "-P", "-c", PROGRAM, str(Path(spinelearn.__file__).parents[1])]
    request = json.dumps({"case": case, "time_limit": time_limit, "memory_limit": memory_limit, "parent": os.getpid()})
    threads = dict.fromkeys(("OMP_NUM_THREADS", *BLAS_VARIABLES), str(case["threads"])) if case["threads"] else {}
    try:
        child = subprocess.run(
            command, input=request, capture_output=True, text=True, timeout=time_limit + 30, env=os.environ | threads
        )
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
    limits = {"time_limit": time_limit, "memory_limit": memory_limit}
    return case | result | limits | machine | versions | {"spinelearn": spinelearn.__version__}


def serve() -> None:
    """The child's side: measure the case on standard input, and end as soon as a limit is passed."""
    request = json.loads(sys.stdin.readline())
    started = time.monotonic()
    once = threading.Lock()  # only one of the two threads may answer

    def finish(result: Row) -> None:
        with once:
            peak = result.get("peak_bytes") or peak_bytes()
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
        finish(measure(request["case"], request["memory_limit"]))
    except Exception as error:
        finish({"status": "memory" if isinstance(error, MemoryError) else "failed", "error": repr(error)})
