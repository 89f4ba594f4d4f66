"""Choose the vertices to label next, and write them as a sheet to fill in.

It works before any label. Fill in the column label with a spreadsheet, and give the sheet to any
command as one more of LABELS. About one vertex for each class in each round spends labels best.

examples:
  spinelearn suggest edges.csv -n 10 --carry texts.csv -o round1.xlsx
  spinelearn suggest edges.csv round1.xlsx -n 10 --carry texts.csv -o round2.xlsx
  spinelearn label edges.csv round1.xlsx round2.xlsx -o predicted.csv
"""

import argparse
import sys

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.cli import inputs, options, outputs
from spinelearn.cli.labelling import sheets
from spinelearn.cli.progress import progress
from spinelearn.learners.methods import DEFAULT_METHOD

LEAST_DEFAULT_COUNT = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-n", "--count", type=options.count, metavar="N", help="how many (default: one for each class, and at least 10)"
    )
    parser.add_argument("--among", metavar="FILE", help="ask only about the vertices that FILE lists")
    parser.add_argument("--skip-blank", action="store_true", help="do not ask again about rows that were left blank")
    sheets.configure(parser)
    options.add_method(parser, DEFAULT_METHOD)
    inputs.configure(parser)


def run(arguments: argparse.Namespace) -> None:
    from spinelearn.cli.label_files import SUGGESTION

    options.refuse_unused_vertex_data(arguments, [arguments.method])
    sheets.refuse_overwriting(arguments, arguments.among)
    with outputs.opened(arguments.output) as file:
        with progress(2) as begin:
            begin("reading")
            problem = inputs.load_problem(arguments, needs_labels=False)
            candidates = _candidates(problem, arguments)
            count = arguments.count or min(max(len(problem.classes()), LEAST_DEFAULT_COUNT), len(candidates))
            if not len(candidates):
                found = f"{len(problem.labels):,} labels in {len(problem.classes()):,} classes"
                raise ValueError(f"no vertex is left to ask about, with {found}: if that is wrong, give --column")
            if count > len(candidates):
                raise ValueError(f"--count is {count:,}, but only {len(candidates):,} vertices are left to ask about")
            begin("choosing")
            chosen = problem.learner(arguments).suggest(count, candidates)
        columns = {"vertex": chosen.tolist(), "label": [None] * count, SUGGESTION: list(range(1, count + 1))}
        sheets.write(file, columns, problem, arguments)
    print(f"{problem.summary()}; {count:,} to label", file=sys.stderr)


def _candidates(problem: inputs.Problem, arguments: argparse.Namespace) -> Array:
    """The unlabelled vertices that may be asked about."""
    from spinelearn.cli import joins

    graph = problem.graph
    is_candidate = np.full(graph.n_vertices, not arguments.among)
    if arguments.among:
        is_candidate[graph.ids.rows(joins.read_ids(arguments.among, graph, arguments))] = True
    is_candidate[graph.ids.rows(problem.vertices)] = False
    for file in problem.files:
        if file.kind and arguments.skip_blank:
            is_candidate[graph.ids.rows(file.vertices)] = False
    return graph.vertices[is_candidate]
