"""Scores on a GPU, reduced where they lie. Only `route` can be imported without PyTorch and Triton."""
