"""Graphs: the type, its builders and generators, and files."""
