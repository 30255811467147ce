"""Additive counts, and the formulas that turn them into a report."""
