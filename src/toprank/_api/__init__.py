"""The public calls: their signatures, their docstrings, and a few lines each."""
