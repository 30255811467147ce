"""Formulas over totals."""
