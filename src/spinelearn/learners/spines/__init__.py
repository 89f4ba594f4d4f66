"""Learners on a spine or a spanning tree, which take logarithmic time a trial."""
