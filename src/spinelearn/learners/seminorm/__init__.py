"""Learners that interpolate with the least p-seminorm."""
