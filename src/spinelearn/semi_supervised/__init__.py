"""scikit-learn estimators. As in `sklearn.semi_supervised`, an unlabelled point has y = -1."""

from spinelearn.semi_supervised.classifier import GraphClassifier
from spinelearn.semi_supervised.gibbs import GaussianGibbsClassifier, GibbsClassifier
from spinelearn.semi_supervised.propagation import LabelPropagation, LabelSpreading
from spinelearn.semi_supervised.splitting import HideLabelsKFold
from spinelearn.semi_supervised.svm import LapSVM, TransductiveSVM

__all__ = [
    "GaussianGibbsClassifier",
    "GibbsClassifier",
    "GraphClassifier",
    "HideLabelsKFold",
    "LabelPropagation",
    "LabelSpreading",
    "LapSVM",
    "TransductiveSVM",
]
