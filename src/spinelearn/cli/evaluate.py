"""Compare methods on your own labels.

By default some labels are revealed and the rest are predicted. With --online, each label is
predicted and then revealed, in random order. A vertex left undetermined counts as wrong.

examples:
  spinelearn evaluate edges.csv known.csv --budgets 1,5,20% --plot accuracy.png
  spinelearn evaluate edges.csv known.csv --chosen --plot chosen.png
  spinelearn evaluate edges.csv known.csv --vertex-features profiles.csv --reliability confidence.png
  spinelearn evaluate edges.csv known.csv --online --methods spine,committee,harmonic
"""

import argparse
import math
import os
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from spinelearn.cli import inputs, options, outputs
from spinelearn.cli.progress import progress
from spinelearn.learners.methods import DEFAULT_METHOD, METHODS

BATCH = "auto,poisson,harmonic,consistency,committee"
ONLINE = "committee,spine,noisy-spine,shazoo"
BUDGETS = "10%,50%"
FEW = "1,2,4,8"  # the budgets at which choosing matters


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-m", "--methods", "--method", metavar="M,M", help=f"or 'all' (default: {BATCH}; online: {ONLINE})"
    )
    protocol = parser.add_mutually_exclusive_group()
    protocol.add_argument("--online", action="store_true", help="play the online game")
    protocol.add_argument(
        "--budgets",
        type=_budgets,
        metavar="B,B",
        help="labels to reveal: a number for each class, or a share such as 20%% (default: 10%%,50%%)",
    )
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="random draws (default: 3)")
    parser.add_argument(
        "--bounds", action="store_true", help="add the guarantee that applies, beside one run of its own"
    )
    parser.add_argument("--plot", metavar="FILE", help="also draw the results, as .png, .svg or .pdf")
    parser.add_argument("--reliability", metavar="FILE", help="also draw how often each confidence is right")
    parser.add_argument(
        "--chosen",
        action="store_true",
        help=f"compare the labels that 'suggest' chooses with as many random ones (default: auto, at {FEW} a class)",
    )
    parser.add_argument(
        "--positive", metavar="LABEL", help="the class of f1, roc_auc and avg_precision (default: the mean over all)"
    )
    outputs.configure(parser, default="a table on standard output")
    options.add_parameters(parser.add_argument_group("method"))
    inputs.configure(parser)
    parser.epilog = options.methods_help()


def _budgets(text: str) -> list[float]:
    """Each is a number of labels for each class, or a share below 1."""
    complaint = argparse.ArgumentTypeError(f"expected whole numbers or shares below 100%, such as 5,20%, not {text!r}")
    budgets = []
    for part in map(str.strip, text.split(",")):
        is_percentage = part.endswith("%")
        try:
            budget = float(part[:-1]) / 100 if is_percentage else float(part)
        except ValueError:
            raise complaint from None
        is_count = budget >= 1 and budget.is_integer() and not is_percentage
        if not (is_count or 0 < budget < 1):
            raise complaint
        budgets.append(budget)
    return budgets


def run(arguments: argparse.Namespace) -> None:
    from spinelearn.study import compare_bounds, evaluation, plots

    params = options.method_params(arguments)
    seed = params.pop("seed", 0)
    budgets = None if arguments.online else arguments.budgets or _budgets(FEW if arguments.chosen else BUDGETS)
    usual = ONLINE if arguments.online else DEFAULT_METHOD if arguments.chosen else BATCH
    methods = options.chosen_methods(arguments.methods or usual, params)
    _refuse_conflicts(arguments, list(methods))
    n_runs = len(methods) * arguments.repeats * (len(budgets) if budgets else 1)
    with (
        outputs.opened(arguments.output) as file,
        outputs.figure_file(arguments.plot) as save_figure,
        outputs.figure_file(arguments.reliability, "--reliability") as save_diagram,
    ):
        with progress(1 + n_runs + arguments.bounds) as begin:
            begin("reading")
            problem = inputs.load_problem(arguments)
            data = problem.graph, problem.vertices, problem.labels
            more = {"chosen": arguments.chosen, **problem.vertex_data}
            if arguments.positive is not None:
                more["positive"] = options.named_class("--positive", arguments.positive, problem.classes())
            outcomes = evaluation.evaluate(*data, methods, budgets, arguments.repeats, seed, begin, **more)
            rows = [_row(draws) for draws in evaluation.grouped(outcomes).values()]
            if arguments.bounds:
                begin("bounds")
                methods = evaluation.with_vertex_data(methods, problem.vertex_data)
                for row, guarantee in zip(rows, compare_bounds(*data, methods, budgets, seed=seed)):
                    row |= guarantee
        outputs.write_report(file, rows, arguments.output, arguments.format)
        if arguments.plot:
            save_figure((plots.mistakes_over_time if arguments.online else plots.accuracy_by_budget)(outcomes))
        if arguments.reliability:
            save_diagram(plots.reliability(outcomes))
    print(problem.summary(), file=sys.stderr)


def _refuse_conflicts(arguments: argparse.Namespace, methods: list[str]) -> None:
    """Refuse, before any work, options that cannot go together."""
    for name in "chosen", "reliability", "base_scores":
        if arguments.online and getattr(arguments, name):
            raise ValueError(f"--{name.replace('_', '-')} needs budgets, and cannot go with --online")
    if arguments.chosen and arguments.bounds:
        raise ValueError("--bounds cannot go with --chosen: the guarantees need a random sample")
    if arguments.reliability and not any(METHODS[method].traits.probabilities for method in methods):
        raise ValueError("--reliability needs a method whose scores are probabilities, such as auto")
    options.refuse_unused_vertex_data(arguments, methods)
    written = list(filter(None, [arguments.output, arguments.plot, arguments.reliability]))
    if len(set(map(os.path.abspath, written))) < len(written):
        raise ValueError("-o, --plot and --reliability each need a file of their own")
    for path in written:
        outputs.refuse_overwriting(path, *inputs.paths(arguments))


def _row(draws: list[Any]) -> dict[str, Any]:
    """One method's means over its random draws."""
    from spinelearn.study import evaluation, metrics

    first = draws[0]
    row = {
        "method": first.method,
        "revealed": "online" if first.budget is None else evaluation.describe_budget(first.budget),
        **({"labels": first.selection} if first.selection else {}),
        "tested": len(first.wrong),
        "mistakes": round(float(np.mean([draw.wrong.sum() for draw in draws])), 1),
        "accuracy": _mean(draw.accuracy for draw in draws),
        "std": round(float(np.std([draw.accuracy for draw in draws])), 4),
        "balanced": _mean(draw.balanced_accuracy for draw in draws),
        "seconds": _mean(draw.seconds for draw in draws),
        "f1": _mean(draw.f1 for draw in draws),
    }
    if first.budget is not None:
        confident = [draw for draw in draws if draw.confidence is not None]
        row["roc_auc"] = _mean(draw.roc_auc for draw in draws)
        row["avg_precision"] = _mean(draw.average_precision for draw in draws)
        row["confidence"] = _mean(np.nan_to_num(draw.confidence).mean() for draw in confident)  # undetermined: 0
        row["ece"] = _mean(metrics.calibration(draw.confidence, draw.wrong).error for draw in confident)
    return row


def _mean(values: Iterable[float]) -> float | None:
    """The mean of those that are defined, or an empty cell."""
    defined = [value for value in values if not math.isnan(value)]
    return round(float(np.mean(defined)), 4) if defined else None
