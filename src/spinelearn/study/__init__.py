"""Evaluation on known labels, scaling studies, and their plots."""

from spinelearn.study import plots
from spinelearn.study.evaluation import Outcome, evaluate

__all__ = ["Outcome", "evaluate", "plots"]
