"""The jobs of the wide pass: every public feature, with what one would use in its place."""
