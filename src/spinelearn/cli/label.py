"""Predict a label for every vertex.

Writes the columns vertex, label and score. A vertex that no label can reach gets empty cells.

example:
  spinelearn label edges.csv known.csv -o predicted.csv
"""

import argparse
import sys

import numpy as np

from spinelearn.cli import inputs, options, outputs
from spinelearn.learners.methods import DEFAULT_METHOD, label


def configure(parser: argparse.ArgumentParser) -> None:
    outputs.configure(parser)
    options.add_method(parser, DEFAULT_METHOD)
    inputs.configure(parser)


def run(arguments: argparse.Namespace) -> None:
    outputs.refuse_overwriting(arguments.output, arguments.graph, arguments.labels)
    with outputs.opened(arguments.output) as file:
        graph, vertices, labels, n_added = inputs.load_problem(arguments)
        prediction = label(graph, vertices, labels, arguments.method, **options.method_params(arguments))
        undetermined = prediction.codes < 0
        columns = {
            "vertex": prediction.vertices.tolist(),
            "label": prediction.labels.tolist(),
            "score": np.ma.MaskedArray(prediction.confidence.round(6), undetermined).tolist(),
        }
        outputs.write(file, columns, arguments.output, arguments.format)
    added = f" ({n_added:,} only in the label file, hence isolated)" if n_added else ""
    print(
        f"{graph.n_vertices:,} vertices{added}, {graph.n_edges:,} edges, {len(labels):,} labels in "
        f"{len(prediction.classes):,} classes; {np.count_nonzero(undetermined):,} undetermined",
        file=sys.stderr,
    )
