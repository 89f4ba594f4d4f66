"""Evaluation on known labels, scaling studies, and their plots."""

from spinelearn.study import plots
from spinelearn.study.evaluation import Outcome, evaluate
from spinelearn.study.guarantees import compare_bounds
from spinelearn.study.scaling import growth_exponents, read_results, scaling_study

__all__ = ["Outcome", "compare_bounds", "evaluate", "growth_exponents", "plots", "read_results", "scaling_study"]
