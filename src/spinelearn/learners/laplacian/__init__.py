"""Learners whose scores solve a linear system in the Laplacian."""
