"""Label scikit-learn's bundled digits from a few labels."""

import argparse
import time

import numpy as np

from spinelearn.graph.neighbors.graphs import knn_graph
from spinelearn.learners.methods import DEFAULT_METHOD, label
from spinelearn.learners.spines.committee import Committee

LABELS_PER_CLASS = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="picks the labelled images (default: 0)")


def run(arguments: argparse.Namespace) -> None:
    from sklearn.datasets import load_digits

    images, digits = load_digits(return_X_y=True)
    order = np.random.default_rng(arguments.seed).permutation(len(digits))
    known = np.concatenate([order[digits[order] == digit][:LABELS_PER_CLASS] for digit in range(10)])
    graph = knn_graph(images, k=10)
    print(f"{graph.n_vertices:,} images of digits, each joined to its 10 nearest: {graph.n_edges:,} edges")

    start = time.perf_counter()
    prediction = label(graph, known, digits[known])
    elapsed = time.perf_counter() - start
    accuracy = np.delete(prediction.labels.filled(-1) == digits, known).mean()
    print(f"batch ({DEFAULT_METHOD}): accuracy {accuracy:.1%} from {len(known)} labels, time {1e3 * elapsed:.1f} ms")

    start = time.perf_counter()
    trials = Committee(graph).run(order, digits[order])
    elapsed = time.perf_counter() - start
    print(f"online (committee): {trials.mistakes} mistakes in {len(trials):,} trials, time {1e3 * elapsed:.1f} ms")
