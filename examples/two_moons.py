"""Give scikit-learn's two moons one label each. The unlabelled points decide where the boundary goes."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.svm import SVC

from spinelearn.semi_supervised import GraphClassifier

X, truth = make_moons(400, noise=0.07, random_state=0)
known = [X[:, 0].argmin(), X[:, 0].argmax()]
y = np.full(len(X), -1)
y[known] = truth[known]

models = {
    "SVC, on the two labels": SVC().fit(X[known], y[known]),
    "GraphClassifier, on all points": GraphClassifier().fit(X, y),
}

figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
for axes, (name, model) in zip(panels, models.items()):
    DecisionBoundaryDisplay.from_estimator(
        model, X, response_method="predict", grid_resolution=200, eps=0.3, cmap="coolwarm", alpha=0.25, ax=axes
    )
    axes.scatter(*X.T, s=8, color="0.35", linewidths=0)
    axes.scatter(*X[known].T, s=130, c=y[known], cmap="coolwarm", edgecolors="white")
    axes.set(title=f"{name}: {model.score(X, truth):.0%} right", xticks=[], yticks=[])
figure.savefig("two_moons.png")
