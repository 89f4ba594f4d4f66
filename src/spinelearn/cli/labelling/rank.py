"""Rank the vertices by how like they are to the known members of one class.

Use it where only members are known, as with confirmed cases of fraud. Writes vertex and score for
the vertices that have no label, the most alike first. A score is no probability.

examples:
  spinelearn rank payments.csv confirmed.txt -n 100 --carry accounts.csv
  spinelearn rank edges.csv known.csv --class spam
"""

import argparse
import os
import sys
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.cli import inputs, options, outputs
from spinelearn.cli.labelling import sheets
from spinelearn.cli.progress import progress
from spinelearn.graph.core import Graph
from spinelearn.labelling.ranking import rank


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", "--count", type=options.count, metavar="N", help="how many (default: all)")
    parser.add_argument("--class", dest="wanted", metavar="LABEL", help="the members' class, if LABELS has several")
    parser.add_argument("-j", "--n-jobs", type=int, metavar="N", help="threads (default: every core)")
    sheets.configure(parser)
    labels_help = "lists of members with an id on each line, or tables of vertices and labels (default: those in GRAPH)"
    inputs.configure(parser, labels_help, vertex_data=False)


def run(arguments: argparse.Namespace) -> None:
    outputs.refuse_overwriting(arguments.output, *inputs.paths(arguments), *arguments.carry)
    with outputs.opened(arguments.output) as file:
        with progress(2) as begin:
            begin("reading")
            problem, members = _read(arguments)
            graph = problem.graph
            is_new = np.ones(graph.n_vertices, bool)
            is_new[graph.ids.rows(members)] = False
            n_members = graph.n_vertices - np.count_nonzero(is_new)
            is_new[graph.ids.rows(problem.vertices)] = False
            rows = np.flatnonzero(is_new)
            if (arguments.count or 0) > len(rows):
                raise ValueError(f"--count is {arguments.count:,}, but only {len(rows):,} vertices have no label")
            begin("ranking")
            scores = rank(graph, members, n_jobs=arguments.n_jobs).scores
        rows = rows[np.argsort(-scores[rows], kind="stable")[: arguments.count]]
        columns = {"vertex": graph.vertices[rows].tolist(), "score": [float(f"{s:.6g}") for s in scores[rows]]}
        if arguments.carry or arguments.show:
            columns = sheets.with_carried(columns, problem, arguments)
        outputs.write(file, columns, arguments.output, arguments.format)
    size = f"{graph.n_vertices:,} vertices, {graph.n_edges:,} edges, {n_members:,} members"
    print("\n".join([*problem.accounts, size]), file=sys.stderr)


def _read(arguments: argparse.Namespace) -> tuple[inputs.Problem, list[Any]]:
    """The problem of the label files, and the members that they and the plain lists name."""
    from spinelearn.cli import joins
    from spinelearn.io import graphs, matrices

    source = inputs.read_graph_file(arguments, needs_labels=True)
    lists: dict[str, Array] = {}
    for path in filter(os.path.isfile, arguments.labels):
        ids = joins.read_list(path, source.graph, arguments)
        if ids is not None:
            lists[path] = ids
    if lists and isinstance(source.graph, matrices.UnsettledGraph):
        counts_from_one = matrices.first_id(source.graph, np.concatenate(list(lists.values())), next(iter(lists))) == 1
        graph = graphs.counted_from_one(source.graph) if counts_from_one else Graph(source.graph.adjacency)
        source = source._replace(graph=graph, account=graphs.matrix_account(True, int(counts_from_one)))
    problem = inputs.with_labels(source, [path for path in arguments.labels if path not in lists], arguments)
    members = problem.vertices[_is_member(problem, arguments.wanted)].tolist()
    for path, ids in lists.items():
        joins.known_rows(problem.graph, ids, path)
        problem.accounts.append(inputs.account_line(path, f"a list of {len(ids):,} ids"))
        members += ids.tolist()
    if not members:
        raise ValueError(f"{', '.join(arguments.labels) or arguments.graph}: there are no members")
    return problem, members


def _is_member(problem: inputs.Problem, wanted: str | None) -> Array:
    """Whether each label is of the class `wanted`, or of the only one."""
    if wanted is not None:
        return np.asarray(problem.labels == options.named_class("--class", wanted, problem.classes()))
    if len(problem.classes()) > 1:
        raise ValueError(f"say which class to rank by (--class); the classes are {options.listing(problem.classes())}")
    return np.ones(len(problem.labels), bool)
