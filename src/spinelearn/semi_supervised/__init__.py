"""scikit-learn estimators. As in `sklearn.semi_supervised`, an unlabelled point has y = -1.

`SelfTrainingClassifier` is scikit-learn's own, so that changing one import switches a whole program.
"""

from sklearn.semi_supervised import SelfTrainingClassifier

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
    "SelfTrainingClassifier",
    "TransductiveSVM",
]
