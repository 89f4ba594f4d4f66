"""The learners: a base class, then one module for each algorithm."""
