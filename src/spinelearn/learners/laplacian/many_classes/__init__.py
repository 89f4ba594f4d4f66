"""`Harmonic` among many classes: exact labels, with no score for every vertex and class."""
