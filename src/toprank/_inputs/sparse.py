"""SciPy's sparse matrices, as CSR with the classes along each row."""

from typing import Any

import numpy as np

from toprank._inputs.errors import Option, OptionValueError, RowError
from toprank._inputs.libraries import Array
from toprank._inputs.options import check_integer


def as_csr(matrix: Any, axis: int, name: str, may_repeat: bool = False) -> Any:
    """May share the caller's arrays, so it must not be changed.

    SciPy would add up a cell that is stored twice. That is refused, or with `may_repeat`, only told from 0.
    """
    from scipy.sparse import csr_array

    if matrix.ndim > 2:
        raise OptionValueError(Option(name), f" is sparse with {matrix.ndim} axes; reshape it to (rows, classes)")
    axis = check_integer("axis", axis, -matrix.ndim, matrix.ndim - 1)
    if matrix.ndim == 1:
        matrix = matrix.reshape(1, -1)
    elif axis % 2 == 0:
        matrix = matrix.T
    if matrix.format in ("csr", "csc", "bsr"):
        # SciPy takes the indices on trust, and a wrong one would crash its conversions, or ours.
        try:
            type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape).check_format(full_check=True)
        except ValueError as error:
            raise OptionValueError(
                Option(name), f" is not a valid sparse matrix of shape {matrix.shape}: {error}"
            ) from None
    if matrix.format == "coo" and may_repeat:
        return csr_array((matrix.data != 0, (matrix.row, matrix.col)), matrix.shape)
    rows = csr_array(matrix)
    if matrix.format == "coo" and rows.nnz < matrix.nnz:
        refuse_repeats(np.sort(matrix.row.astype(np.int64) * matrix.shape[1] + matrix.col), matrix.shape[1], 0, name)
    return rows


def rows_of(matrix: Any) -> Array:
    """The row of each stored value."""
    return np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))


def refuse_repeats(cells: Array, n_classes: int, first_row: int, name: str) -> None:
    """`cells` holds row * n_classes + column, sorted."""
    if (repeats := cells[1:] == cells[:-1]).any():
        row, column = divmod(int(cells[repeats.argmax()]), n_classes)
        problem = "is stored more than once; if the values are meant to add up, apply SciPy's sum_duplicates first"
        raise RowError(name, (first_row + row,), problem, column)
