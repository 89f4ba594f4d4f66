"""Certify the predictions by checking a random sample of them.

First it writes a sheet, in which a person gives the true label of every row. The same command with
--answers then prints a floor on the accuracy. With -o it also writes every vertex's label and status:
given, checked, accepted (it may be taken unchecked at --precision), or unchecked.

examples:
  spinelearn audit edges.csv known.csv -n 200 --carry texts.csv -o check.xlsx
  spinelearn audit edges.csv known.csv --answers check.xlsx --precision 95% -o certified.csv
"""

import argparse
import hashlib
import math
import sys
import warnings
from typing import Any, NamedTuple

from spinelearn._utils.arrays import plain
from spinelearn.cli import inputs, label, options, outputs
from spinelearn.cli.labelling import sheets
from spinelearn.io.source import FileError
from spinelearn.labelling.audit import Audit, Certificate
from spinelearn.learners.base.results import Prediction
from spinelearn.learners.methods import DEFAULT_METHOD, parameters

DEFAULT_SIZE = 200


class Stamp(NamedTuple):
    """What a sample was drawn for. Every row of the sheet holds it, so that it outlasts sorting."""

    method: str
    size: int
    seed: int
    labels: str  # a digest of the given labels
    predictions: str  # one of the parameters, the size, the seed and every prediction

    def __str__(self) -> str:
        return ":".join(map(str, self))


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("drawing the sample").add_argument
    add("-n", "--size", type=options.count, metavar="N", help=f"how many to check (default: {DEFAULT_SIZE})")
    add("--predicted", action="store_true", help="show the predictions in the sheet, which may sway the checker")
    add = parser.add_argument_group("certifying").add_argument
    add("--answers", action="append", metavar="SHEET", help="the filled sheet; repeat it if the sheet was split")
    add("--precision", type=options.share, default=0.95, metavar="SHARE", help="of those accepted (default: 95%%)")
    add("--delta", type=options.share, default=0.05, metavar="SHARE", help="the chance of failing (default: 5%%)")
    sheets.configure(parser)
    options.add_method(parser, DEFAULT_METHOD)
    inputs.configure(parser)


def run(arguments: argparse.Namespace) -> None:
    options.refuse_unused_vertex_data(arguments, [arguments.method])
    if arguments.answers:
        _certify(arguments)
    else:
        _draw(arguments)


def _draw(arguments: argparse.Namespace) -> None:
    from spinelearn.cli.label_files import AUDIT

    sheets.refuse_overwriting(arguments)
    with outputs.opened(arguments.output) as file:
        problem, prediction = label.predict(arguments)
        audit, stamp = _sample(problem, prediction, arguments.size, arguments)
        columns: outputs.Columns = {"vertex": audit.vertices.tolist(), "label": [None] * stamp.size}
        if arguments.predicted:
            columns["predicted"] = prediction.labels[problem.graph.ids.rows(audit.vertices)].tolist()
        columns[AUDIT] = [str(stamp)] * stamp.size
        sheets.write(file, columns, problem, arguments)
    advice = "give every row its true label, then repeat this command with --answers SHEET"
    print(f"{problem.summary()}; {stamp.size:,} to check: {advice}", file=sys.stderr)


def _sample(
    problem: inputs.Problem, prediction: Prediction, size: int | None, arguments: argparse.Namespace
) -> tuple[Audit, Stamp]:
    """The audit of the vertices that have no given label, and its stamp."""
    from spinelearn.cli.label_files import AUDIT

    given = sorted(set(map(repr, zip(problem.vertices.tolist(), problem.labels.tolist()))))
    population = problem.graph.n_vertices - len(set(problem.vertices.tolist()))
    if not population:
        raise ValueError("every vertex has a given label, so there is no prediction to check")
    size = size or min(DEFAULT_SIZE, population)
    if size > population:
        raise ValueError(f"--size is {size:,}, but only {population:,} vertices have no given label")
    seed = arguments.seed or 0
    # With the same seed, an audit that follows another would ask about the rows next to those that were learnt.
    n_audited = sum(len(file.vertices) for file in problem.files if file.kind == AUDIT)
    audit = Audit(prediction, size, problem.vertices, seed + n_audited)
    params = parameters(arguments.method) | options.method_params(arguments)
    settings = sorted((name, value) for name, value in params.items() if name not in ("n_jobs", "seed"))
    predicted = prediction.vertices.tolist(), prediction.codes.tolist()
    whole = _digest([settings, sorted(problem.vertex_data), size, seed, problem.graph.n_edges, predicted])
    return audit, Stamp(arguments.method, size, seed, _digest(given), whole)


def _digest(values: list[Any]) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:8]


def _certify(arguments: argparse.Namespace) -> None:
    if arguments.output == "-" or (arguments.format and not arguments.output):
        raise ValueError("the certificate goes to standard output: name a file for the labels (-o)")
    for path in arguments.answers:
        if any(outputs.same_file(path, other) for other in arguments.labels):
            raise FileError("the answers may not be among LABELS: certify first, and learn from them afterwards", path)
    outputs.refuse_overwriting(arguments.output, *inputs.paths(arguments), *arguments.answers, *arguments.carry)
    tables, drawn = _open_sheets(arguments)
    if arguments.seed is None:
        arguments.seed = drawn.seed
    where = ", ".join(arguments.answers)
    for name, asked in ("method", arguments.method), ("size", arguments.size or drawn.size), ("seed", arguments.seed):
        if asked != getattr(drawn, name):
            raise FileError(f"the sheet was drawn with --{name} {getattr(drawn, name)}, not {asked}", where)
    with outputs.opened(arguments.output) as file:
        problem, prediction = label.predict(arguments)
        given = len(set(problem.vertices.tolist()))
        audit, stamp = _sample(problem, prediction, min(drawn.size, problem.graph.n_vertices - given), arguments)
        if stamp.labels != drawn.labels:
            raise FileError("the sheet was drawn for other labels: give the same LABELS, or audit anew", where)
        if stamp != drawn:
            advice = "give the same graph, features and parameters, or audit anew"
            raise FileError(f"the sheet was drawn for other predictions: {advice}", where)
        answers = _answers(tables, audit, problem, arguments)
        certificate = audit.certify(answers, arguments.delta)
        accepted = certificate.accepted(arguments.precision).tolist()
        if arguments.output:
            columns = _certified_columns(problem, prediction, answers, accepted)
            if arguments.carry or arguments.show:
                columns = sheets.with_carried(columns, problem, arguments)
            outputs.write(file, columns, arguments.output, arguments.format)
    print(problem.summary(), file=sys.stderr)
    print(_report(certificate, len(accepted), arguments.precision))


def _open_sheets(arguments: argparse.Namespace) -> tuple[dict[str, Any], Stamp]:
    """The table of each file of answers, and the stamp that they share."""
    from spinelearn.cli import label_files

    tables = {}
    stamps = set()
    for path in arguments.answers:
        table = tables[path] = label_files.read_written(path, arguments.encoding)
        if table is None or label_files.kind_of(table) != label_files.AUDIT:
            raise FileError("this is no sheet of an audit, which has the columns vertex, label and audit", path)
        stamps |= {table.cell(row, table.position(label_files.AUDIT)) for row in range(table.n_rows)} - {""}
    where = ", ".join(arguments.answers)
    if len(stamps) > 1:
        raise FileError("the rows come from more than one audit, as the column audit shows", where)
    try:
        method, size, seed, labels, predictions = "".join(stamps).split(":")
        return tables, Stamp(method, int(size), int(seed), labels, predictions)
    except ValueError:
        raise FileError("the column audit was changed, so the sample is unknown", where) from None


def _answers(
    tables: dict[str, Any], audit: Audit, problem: inputs.Problem, arguments: argparse.Namespace
) -> dict[Any, Any]:
    """The true label of every vertex of the sample, and of no other, in the type of the classes."""
    from spinelearn.cli import label_files

    where = ", ".join(tables)
    files = [label_files.read(path, table, problem.graph, arguments) for path, table in tables.items()]
    vertices, labels = label_files.merged(files, arguments.verbatim)
    sample = audit.vertices.tolist()
    listed = dict.fromkeys(vertex for file in files for vertex in file.vertices.tolist())
    for vertex in listed.keys() - set(sample):
        raise FileError(f"vertex {vertex!r} is not in the sample: delete its row", where)
    class_of = {str(name): name for name in problem.classes()}
    answers: dict[Any, Any] = {}
    for vertex, text in zip(vertices.tolist(), map(str, labels.tolist())):
        answer = class_of.get(text, text)
        if answers.setdefault(vertex, answer) != answer:
            raise FileError(f"vertex {vertex!r} has two answers, {answers[vertex]!r} and {answer!r}", where)
    unanswered = [vertex for vertex in sample if vertex not in answers]
    if unanswered:
        fate = "is blank" if unanswered[0] in listed else "was deleted"
        problem_text = f"{len(unanswered):,} of {len(sample):,} answers are missing"
        advice = "the guarantee needs all; where you cannot tell, write 'unsure', which counts as a mistake"
        raise FileError(f"{problem_text} (the row of vertex {plain(unanswered[0])!r} {fate}): {advice}", where)
    new_classes = sorted(set(map(str, answers.values())) - class_of.keys())
    if not arguments.verbatim:
        label_files.refuse_lookalikes([("LABELS", problem.classes()), (where, new_classes)])
    if new_classes:
        warnings.warn(
            f"answers that are no known class count as mistakes: {options.listing(new_classes)}", stacklevel=1
        )
    return answers


def _certified_columns(
    problem: inputs.Problem, prediction: Prediction, answers: dict[Any, Any], accepted: list[Any]
) -> outputs.Columns:
    """The predictions and their status. A vertex whose label is known has that label, and no confidence."""
    columns = label.prediction_columns(prediction)
    status = ["unchecked"] * len(prediction)
    rows = problem.graph.ids.rows
    for row in rows(accepted):
        status[row] = "accepted"
    given = dict(zip(problem.vertices.tolist(), problem.labels.tolist()))
    for name, known in ("given", given), ("checked", answers):
        for row, true_label in zip(rows(list(known)), known.values()):
            status[row] = name
            columns["label"][row] = true_label
            columns["score"][row] = None
    return {"vertex": columns["vertex"], "label": columns["label"], "confidence": columns["score"], "status": status}


def _report(certificate: Certificate, n_accepted: int, precision: float) -> str:
    floor = math.floor(1000 * certificate.accuracy + 1e-9) / 1000  # a floor is never rounded up
    right = certificate.checked - certificate.mistakes
    unchecked = certificate.population - certificate.checked
    return (
        f"checked: {right:,} of {certificate.checked:,} predictions were right ({certificate.estimate:.1%})\n"
        f"accuracy: at least {floor:.1%} of all {certificate.population:,} predictions are right\n"
        f"accepted: {n_accepted:,} of the {unchecked:,} unchecked may be taken at a precision of {100 * precision:g}%\n"
        f"each of the last two holds with a probability of at least {100 - 100 * certificate.delta:g}%"
    )
