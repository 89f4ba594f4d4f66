"""Predict a label for every vertex.

Writes the columns vertex, label and score. A vertex that no label can reach gets empty cells.

examples:
  spinelearn label edges.csv known.csv -o predicted.csv
  spinelearn label points.csv --features --column species
  spinelearn label embeddings.npy known.csv --features --metric cosine
"""

import argparse
import sys

import numpy as np

from spinelearn.cli import inputs, options, outputs
from spinelearn.cli.progress import progress
from spinelearn.learners.methods import DEFAULT_METHOD, label


def configure(parser: argparse.ArgumentParser) -> None:
    outputs.configure(parser)
    options.add_method(parser, DEFAULT_METHOD)
    inputs.configure(parser)


def run(arguments: argparse.Namespace) -> None:
    outputs.refuse_overwriting(arguments.output, arguments.graph, arguments.labels)
    with outputs.opened(arguments.output) as file:
        with progress(2) as begin:
            begin("reading")
            problem = inputs.load_problem(arguments)
            begin(arguments.method)
            params = options.method_params(arguments)
            prediction = label(problem.graph, problem.vertices, problem.labels, arguments.method, **params)
        undetermined = prediction.codes < 0
        columns = {
            "vertex": prediction.vertices.tolist(),
            "label": prediction.labels.tolist(),
            "score": np.ma.MaskedArray(prediction.confidence.round(6), undetermined).tolist(),
        }
        outputs.write(file, columns, arguments.output, arguments.format)
    print(f"{problem.summary()}; {np.count_nonzero(undetermined):,} undetermined", file=sys.stderr)
