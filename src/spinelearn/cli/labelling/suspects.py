"""List the given labels, the most doubtful first.

Writes a sheet of vertex, label and doubt: an estimate, from the graph, of the chance that the label
is wrong. Where that is over a half, predicted is what the method says without those labels. Correct
a label there, or clear it, and give the sheet as one more of LABELS: it overrules the other files.

example:
  spinelearn suspects edges.csv known.csv -n 50 --carry texts.csv -o doubtful.xlsx
"""

import argparse
import sys
from typing import Any

import numpy as np

from spinelearn._utils.arrays import factorize
from spinelearn.cli import inputs, options, outputs
from spinelearn.cli.labelling import sheets
from spinelearn.cli.progress import progress
from spinelearn.learners.methods import DEFAULT_METHOD


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", "--count", type=options.count, metavar="N", help="how many (default: all)")
    sheets.configure(parser)
    options.add_method(parser, DEFAULT_METHOD)
    inputs.configure(parser)


def run(arguments: argparse.Namespace) -> None:
    from spinelearn.cli.label_files import DOUBT

    options.refuse_unused_vertex_data(arguments, [arguments.method])
    sheets.refuse_overwriting(arguments)
    with outputs.opened(arguments.output) as file:
        with progress(2) as begin:
            begin("reading")
            problem = inputs.load_problem(arguments)
            label_of = dict(zip(problem.vertices.tolist(), problem.labels.tolist()))
            count = arguments.count or len(label_of)
            if count > len(label_of):
                raise ValueError(f"--count is {count:,}, but only {len(label_of):,} vertices are labelled")
            begin("comparing")
            suspects = problem.learner(arguments).suspects()
            likely_wrong = suspects.vertices[suspects.doubt > 0.5].tolist()
            predicted = _predicted_without(likely_wrong, problem, arguments)
        vertices = suspects.vertices[:count].tolist()
        columns = {
            "vertex": vertices,
            "label": [label_of[vertex] for vertex in vertices],
            DOUBT: suspects.doubt[:count].round(6).tolist(),
            "predicted": [predicted.get(vertex) for vertex in vertices],
        }
        sheets.write(file, columns, problem, arguments)
    print(f"{problem.summary()}; {len(likely_wrong):,} more likely wrong than right", file=sys.stderr)


def _predicted_without(doubted: list[Any], problem: inputs.Problem, arguments: argparse.Namespace) -> dict[Any, Any]:
    """The prediction at each of the vertices `doubted`, once their labels are hidden. No class is hidden whole."""
    rows = problem.graph.ids.rows
    codes, _ = factorize(problem.labels)
    is_hidden = np.isin(rows(problem.vertices), rows(doubted))
    is_hidden &= np.isin(codes, codes[~is_hidden])
    if not is_hidden.any():
        return {}
    rest = problem._replace(vertices=problem.vertices[~is_hidden], labels=problem.labels[~is_hidden])
    prediction = rest.learner(arguments).predict_many(problem.vertices[is_hidden])
    return dict(zip(prediction.vertices.tolist(), prediction.labels.tolist()))
