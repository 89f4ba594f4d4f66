"""Graphs, labels and features from the files that people have."""
