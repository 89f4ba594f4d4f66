"""Graphs from feature vectors, and the neighbour search behind them."""
