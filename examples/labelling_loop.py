"""From vectors to certified labels: ask for a few labels, doubt them, predict the rest, and audit the result."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import spinelearn as sl

pixels, digits = load_digits(return_X_y=True)


def ask(vertices):
    """Stands for the person who labels."""
    return digits[vertices]


graph = sl.knn_graph(pixels, k=10)
learner = sl.Auto(graph)
known = []
accuracies = []  # only for the picture: without the truth, the audit is what tells
for _ in range(5):
    batch = learner.suggest(10)
    learner.learn_many(batch, ask(batch))
    known.extend(batch)
    accuracies.append(np.delete(learner.predict_many().labels == digits, known).mean())

# A second look at the most doubtful labels. A new answer replaces the old one.
doubtful = learner.suspects().vertices[:3]
learner.learn_many(doubtful, ask(doubtful))

prediction = learner.predict_many()
audit = sl.Audit(prediction, size=200, exclude=known)
certificate = audit.certify(ask(audit.vertices))
accepted = certificate.accepted(precision=0.95)
print(certificate)
print(f"{len(accepted):,} labels may be taken unchecked, with at least 95% of them right")

budgets = np.arange(10, 51, 10)
rng = np.random.default_rng(0)
at_random = np.zeros((5, len(budgets)))
for draw in at_random:
    order = rng.permutation(len(digits))
    for step, budget in enumerate(budgets):
        some = order[:budget]
        draw[step] = np.delete(sl.label(graph, some, ask(some)).labels == digits, some).mean()

figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
axes.plot(budgets, 100 * np.array(accuracies), "o-", label="suggested labels")
axes.plot(budgets, 100 * at_random.mean(axis=0), "o-", label="random labels")
axes.axhline(100 * certificate.accuracy, color="C2", linestyle="--", label="floor certified by 200 checks")
axes.set(xlabel="labels", ylabel="accuracy (%)", xticks=budgets, title=f"{len(digits):,} handwritten digits")
axes.legend(loc="lower right")
figure.savefig("labelling_loop.png")
