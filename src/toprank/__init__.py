"""Exact top-k selection and classifier evaluation at memory speed."""

from toprank._accuracy import label_ranks, top_k_accuracy
from toprank._build_info import __version__, build_info
from toprank._inputs.errors import RowError
from toprank._selection import TopK, top_k

__all__ = [
    "RowError",
    "TopK",
    "__version__",
    "build_info",
    "label_ranks",
    "top_k",
    "top_k_accuracy",
]
