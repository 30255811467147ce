"""Counts of pairs, of hits in lists, and of scores at thresholds."""
