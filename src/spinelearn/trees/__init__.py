"""Spanning trees, and the spines and support trees made from them."""
