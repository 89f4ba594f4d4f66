"""Play the online game on a graph of digits: predict a vertex, learn its label, and go on to the next."""

from sklearn.datasets import load_digits

import spinelearn as sl
from spinelearn.study import evaluate, plots

pixels, digits = load_digits(return_X_y=True)
graph = sl.knn_graph(pixels, k=10)

outcomes = evaluate(graph, graph.vertices, digits, ["spine", "shazoo", "committee", "harmonic"], repeats=5)
plots.mistakes_over_time(outcomes).savefig("online_digits.png")
