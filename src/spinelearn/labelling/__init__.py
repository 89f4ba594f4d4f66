"""Spending labels well: what to label next, what to doubt, why a label was given, and what can be certified."""
