"""Effective resistance and p-resistance."""
