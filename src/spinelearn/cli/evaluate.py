"""Compare methods on your own labels.

By default some labels are revealed and the rest are predicted. With --online, each label is
predicted and then revealed, in random order. A vertex left undetermined counts as wrong.

examples:
  spinelearn evaluate edges.csv known.csv --budgets 1,5,20% --plot accuracy.png
  spinelearn evaluate edges.csv known.csv --online --methods spine,committee,harmonic
"""

import argparse
import sys
from typing import Any

import numpy as np

from spinelearn.cli import inputs, options, outputs
from spinelearn.cli.progress import progress

BATCH = "auto,poisson,harmonic,consistency,committee"
ONLINE = "committee,spine,noisy-spine,shazoo"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-m", "--methods", "--method", metavar="M,M", help=f"or 'all' (default: {BATCH}; online: {ONLINE})"
    )
    protocol = parser.add_mutually_exclusive_group()
    protocol.add_argument("--online", action="store_true", help="play the online game")
    protocol.add_argument(
        "--budgets",
        type=_budgets,
        default="10%,50%",
        metavar="B,B",
        help="labels to reveal: a number for each class, or a share such as 20%% (default: 10%%,50%%)",
    )
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="random draws (default: 3)")
    parser.add_argument(
        "--bounds", action="store_true", help="add the guarantee that applies, beside one run of its own"
    )
    parser.add_argument("--plot", metavar="FILE", help="also draw the results, as .png, .svg or .pdf")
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
    budgets = None if arguments.online else arguments.budgets
    methods = options.chosen_methods(arguments.methods or (ONLINE if arguments.online else BATCH), params)
    for path in arguments.output, arguments.plot:
        outputs.refuse_overwriting(path, arguments.graph, arguments.labels)
    n_runs = len(methods) * arguments.repeats * (len(budgets) if budgets else 1)
    with outputs.opened(arguments.output) as file, outputs.figure_file(arguments.plot) as save_figure:
        with progress(1 + n_runs + arguments.bounds) as begin:
            begin("reading")
            problem = inputs.load_problem(arguments)
            data = problem.graph, problem.vertices, problem.labels
            outcomes = evaluation.evaluate(*data, methods, budgets, arguments.repeats, seed, begin)
            rows = [
                _row(method, "online" if budget is None else evaluation.describe_budget(budget), draws)
                for (method, budget), draws in evaluation.grouped(outcomes).items()
            ]
            if arguments.bounds:
                begin("bounds")
                for row, guarantee in zip(rows, compare_bounds(*data, methods, budgets, seed=seed)):
                    row |= guarantee
        outputs.write_report(file, rows, arguments.output, arguments.format)
        if arguments.plot:
            save_figure((plots.mistakes_over_time if arguments.online else plots.accuracy_by_budget)(outcomes))
    print(problem.summary(), file=sys.stderr)


def _row(method: str, revealed: str, draws: list[Any]) -> dict[str, Any]:
    """One method's means over its random draws."""
    accuracies = [draw.accuracy for draw in draws]
    return {
        "method": method,
        "revealed": revealed,
        "tested": len(draws[0].wrong),
        "mistakes": round(float(np.mean([draw.wrong.sum() for draw in draws])), 1),
        "accuracy": round(float(np.mean(accuracies)), 4),
        "std": round(float(np.std(accuracies)), 4),
        "balanced": round(float(np.mean([draw.balanced_accuracy for draw in draws])), 4),
        "seconds": round(float(np.mean([draw.seconds for draw in draws])), 4),
    }
