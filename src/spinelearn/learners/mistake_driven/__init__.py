"""Learners that keep a hypothesis, and change it only after a mistake."""
