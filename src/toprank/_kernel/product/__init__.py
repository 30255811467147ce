"""The scores of features @ weights.T, which are never built."""
