"""The batch default."""
