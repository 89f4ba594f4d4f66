"""Lay a graph out as a path, its spine, which cuts at most twice as many edges as the graph does."""

from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import spinelearn as sl
from spinelearn.study import plots

wines = load_wine()
graph = sl.knn_graph(scale(wines.data), k=5)
plots.graph_and_spine(graph, wines.target_names[wines.target]).savefig("spine.png")
