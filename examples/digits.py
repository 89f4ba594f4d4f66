"""Label 1,797 handwritten digits from one label of each."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE

import spinelearn as sl

pixels, digits = load_digits(return_X_y=True)
rng = np.random.default_rng(0)
known = np.array([rng.choice(np.flatnonzero(digits == digit)) for digit in range(10)])

graph = sl.knn_graph(pixels, k=10)
predicted = sl.label(graph, known, digits[known]).labels
accuracy = np.delete(predicted == digits, known).mean()

# t-SNE only places the points in the picture.
places = TSNE(max_iter=500, random_state=0).fit_transform(pixels)
edges = np.column_stack(graph.adjacency.nonzero())
palette = np.array(plt.get_cmap("tab10").colors)
palette[7] = (0.2, 0.2, 0.25)  # grey is kept for unlabelled points

figure, (before, after) = plt.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
before.scatter(*places.T, s=7, color="0.68", linewidths=0)
after.scatter(*places.T, s=7, color=palette[predicted], linewidths=0)
for axes in (before, after):
    axes.add_collection(LineCollection(places[edges], colors="0.9", linewidths=0.4, zorder=0))
    axes.scatter(*places[known].T, s=170, color=palette[digits[known]], edgecolors="white")
    for vertex in known:
        axes.text(
            *places[vertex], digits[vertex], color="white", size=9, weight="bold", ha="center", va="center_baseline"
        )
    axes.set_axis_off()
before.set_title(f"A graph of {len(digits):,} digits, with {len(known)} labels")
after.set_title(f"The rest, predicted: {accuracy:.0%} right")
figure.savefig("digits.png")
