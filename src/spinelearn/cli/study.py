"""Measure how methods scale with the size of the graph, or with the cores.

Each case runs in its own process, under a limit on time and memory. Results are appended to OUT as
they come, and the same command resumes a study that was stopped. A case that a limit ended is tried
again once that limit is higher.

examples:
  spinelearn study results.csv --methods spine,auto --sizes 1e4,1e5,1e6 --plot scaling.png
  spinelearn study cores.csv --graph edges.csv labels.csv --threads 1,2,4 --plot speedup.png
"""

import argparse
import sys
import warnings
from collections import Counter
from contextlib import ExitStack
from typing import Any

from spinelearn._utils.checks import optional_module
from spinelearn.cli import options, outputs
from spinelearn.cli.progress import progress
from spinelearn.study.families import FAMILIES

DEFAULT_FAMILIES = "grid,power-law"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", metavar="OUT", help="a CSV file with a row for each case")
    parser.add_argument("-m", "--methods", default="spine,committee,auto", metavar="M,M", help="default: %(default)s")
    parser.add_argument(
        "--families", metavar="F,F", help=f"of {', '.join(FAMILIES)} (default: {DEFAULT_FAMILIES}, unless --graph)"
    )
    parser.add_argument(
        "--sizes", type=_numbers, default="1e4,1e5,1e6", metavar="N,N", help="in edges (default: %(default)s)"
    )
    parser.add_argument(
        "--graph",
        nargs="+",
        action="append",
        default=[],
        metavar="FILE",
        help="a graph's file, and perhaps one with its labels; may be repeated",
    )
    parser.add_argument("--threads", type=_numbers, default=[], metavar="N,N", help="run each case with each of these")
    parser.add_argument(
        "--dask-workers", type=_numbers, default=[], metavar="N,N", help="spread each case over so many processes"
    )
    parser.add_argument("--weak", action="store_true", help="--sizes are for each core, so graphs grow with the cores")
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="how many, counted from --seed (default: 1)")
    parser.add_argument(
        "--revealed",
        type=_revealed,
        metavar="SHARE",
        help="'online', or a share such as 5%% (default: online for spines and shazoo, else 1%%)",
    )
    parser.add_argument("--time-limit", type=float, default=600, metavar="SECONDS", help="of a case (default: 600)")
    parser.add_argument("--memory-limit", type=float, default=16, metavar="GIB", help="of a case (default: 16)")
    parser.add_argument(
        "--workers", type=int, default=1, metavar="N", help="cases at once, which skews times (default: 1)"
    )
    parser.add_argument("--dask", metavar="ADDRESS", help="run the cases on the Dask cluster with this scheduler")
    parser.add_argument(
        "--plot",
        metavar="FILE",
        help="also draw the results, or the speed-ups if the cores vary, as .png, .svg or .pdf",
    )
    options.add_parameters(parser.add_argument_group("method"))
    parser.epilog = options.methods_help()


def _numbers(text: str) -> list[int]:
    try:
        return [int(float(part)) for part in text.split(",")]
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"expected numbers such as 1,2 or 1e4,1e5, not {text!r}") from None


def _revealed(text: str) -> float | str:
    if text.lower() == "online":
        return "online"
    try:
        return float(text.removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected 'online' or a share such as 5%, not {text!r}") from None


def run(arguments: argparse.Namespace) -> None:
    import joblib

    from spinelearn.study import growth_exponents, plots, scaling_study

    params = options.method_params(arguments)
    first_seed = params.pop("seed", 0)
    methods = options.chosen_methods(arguments.methods, params)
    listed = arguments.families or ("" if arguments.graph else DEFAULT_FAMILIES)
    families = listed.lower().split(",") if listed else []
    n_graphs = len(families) * len(arguments.sizes) + len(arguments.graph)
    n_core_counts = len(arguments.threads or [None]) * len(arguments.dask_workers or [None])
    seeds = range(first_seed, first_seed + max(arguments.seeds, 1))
    with ExitStack() as stack:
        save_figure = stack.enter_context(outputs.figure_file(arguments.plot))
        if arguments.dask:
            stack.enter_context(optional_module("distributed", "dask", "--dask").Client(arguments.dask))
            stack.enter_context(joblib.parallel_config(backend="dask"))
        with progress(len(methods) * n_graphs * n_core_counts * len(seeds)) as begin:
            begin("studying")
            rows = scaling_study(
                arguments.results,
                methods,
                families,
                arguments.sizes,
                seeds,
                graphs=arguments.graph,
                threads=arguments.threads,
                workers=arguments.dask_workers,
                weak=arguments.weak,
                revealed=arguments.revealed,
                time_limit=arguments.time_limit,
                memory_limit=arguments.memory_limit * 2**30,
                n_jobs=-1 if arguments.dask else arguments.workers,
                report=lambda row: begin("studying"),
            )
        if arguments.plot:
            save_figure(plots.speedup(rows) if n_core_counts > 1 else plots.scaling(rows))
    memory = growth_exponents(rows, "peak_bytes")
    slopes: list[dict[str, Any]] = [
        {"curve": name, "time exponent": round(slope, 2), "memory exponent": round(memory.get(name, float("nan")), 2)}
        for name, slope in growth_exponents(rows).items()
    ]
    outputs.write_report(sys.stdout.buffer, slopes, None, None)
    counts = ", ".join(f"{count} {status}" for status, count in Counter(row["status"] for row in rows).items())
    print(f"{arguments.results}: {counts}", file=sys.stderr)
    for error in dict.fromkeys(row["error"] for row in rows if row["error"]):
        warnings.warn(f"a case ended with {error}", stacklevel=1)
