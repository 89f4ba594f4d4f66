"""Predict a label for every vertex.

Writes the columns vertex, label and score. With the default method, the score is the confidence:
the chance that the label is right. A vertex that no label can reach gets empty cells.

examples:
  spinelearn label edges.csv known.csv -o predicted.csv
  spinelearn label edges.csv known.csv --vertex-features profiles.csv --top 3
  spinelearn label points.csv --features --column species
  spinelearn label embeddings.npy round1.csv round2.csv --features --metric cosine
  spinelearn label edges/ known.csv --dask tcp://127.0.0.1:8786 -o predicted/
"""

import argparse
import sys
import warnings
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats
from spinelearn.cli import cluster, inputs, options, outputs
from spinelearn.cli.progress import progress
from spinelearn.learners.base.results import Prediction
from spinelearn.learners.methods import DEFAULT_METHOD


def configure(parser: argparse.ArgumentParser) -> None:
    outputs.configure(parser)
    parser.add_argument("--scores", action="store_true", help="add every class's score, as score_CLASS")
    parser.add_argument(
        "--top", type=options.count, default=1, metavar="N", help="add the runners-up, as top2_label, top2_score, ..."
    )
    parser.add_argument(
        "--dask", metavar="ADDRESS", help="work on the cluster with this scheduler; GRAPH and OUT are Parquet folders"
    )
    options.add_method(parser, DEFAULT_METHOD)
    inputs.configure(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.dask is not None:
        cluster.label(arguments)
        return
    options.refuse_unused_vertex_data(arguments, [arguments.method])
    outputs.refuse_overwriting(arguments.output, *inputs.paths(arguments))
    with outputs.opened(arguments.output) as file:
        problem, prediction = predict(arguments)
        columns = prediction_columns(prediction)
        if arguments.top > 1:
            top = prediction.top(arguments.top)
            for place in range(1, top.scores.shape[1]):
                columns[f"top{place + 1}_label"] = top.labels[:, place].tolist()
                columns[f"top{place + 1}_score"] = _cells(prediction, top.scores[:, place])
        if arguments.scores:
            for name, scores in zip(prediction.classes.tolist(), prediction.scores.T):
                columns[f"score_{name}"] = _cells(prediction, scores)
        outputs.write(file, columns, arguments.output, arguments.format)
    print(f"{problem.summary()}; {np.count_nonzero(prediction.codes < 0):,} undetermined", file=sys.stderr)


def predict(arguments: argparse.Namespace) -> tuple[inputs.Problem, Prediction]:
    """Read the files, and predict every vertex."""
    with progress(2) as begin:
        begin("reading")
        problem = inputs.load_problem(arguments)
        begin(arguments.method)
        prediction = problem.learner(arguments).predict_many()
    if len(prediction.classes) == 1:
        warnings.warn(
            f"all labels are {problem.classes()[0]!r}, so every vertex that they reach gets that class: "
            "label some of another class, or use 'spinelearn rank' to find the vertices most like these",
            stacklevel=1,
        )
    return problem, prediction


def prediction_columns(prediction: Prediction) -> outputs.Columns:
    """The columns vertex, label and score."""
    scores = _cells(prediction, prediction.confidence)
    return {"vertex": prediction.vertices.tolist(), "label": prediction.labels.tolist(), "score": scores}


def _cells(prediction: Prediction, scores: Floats) -> list[Any]:
    """A score for each vertex, and an empty cell where it is undetermined."""
    return list(np.ma.MaskedArray(scores.round(6), prediction.codes < 0).tolist())
