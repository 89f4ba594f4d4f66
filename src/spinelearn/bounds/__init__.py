"""The thesis's guarantees, as functions of graphs and numbers."""

from spinelearn.bounds.mistakes import committee_mistakes, noisy_spine_mistakes, spine_mistakes

__all__ = ["committee_mistakes", "noisy_spine_mistakes", "spine_mistakes"]
