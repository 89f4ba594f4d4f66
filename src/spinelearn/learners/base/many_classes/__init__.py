"""Scoring many classes at a cost that hardly depends on their number."""
