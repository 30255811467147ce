"""The result objects."""
