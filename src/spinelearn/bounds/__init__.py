"""The thesis's guarantees, as functions of graphs and numbers."""

from spinelearn.bounds.mistakes import committee_mistakes, noisy_spine_mistakes, spine_mistakes
from spinelearn.bounds.tuning import p_star, tuned_mistakes, tuned_p, wide_diameter_mistakes

__all__ = [
    "committee_mistakes",
    "noisy_spine_mistakes",
    "p_star",
    "spine_mistakes",
    "tuned_mistakes",
    "tuned_p",
    "wide_diameter_mistakes",
]
