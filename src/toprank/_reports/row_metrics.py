"""Each row's own figures."""

from dataclasses import dataclass
from typing import Any

from toprank._inputs.libraries import Array


@dataclass(frozen=True, eq=False, repr=False)
class RowMetrics:
    """Arrays in the labels' shape, as `row_metrics` gives them. A dropped row holds NaN, and -1 in `predicted`.

    Attributes
    ----------
    rank : ndarray of float
        The true class's rank, from 1.
    predicted : ndarray of int
        The predicted class's column.
    confidence : ndarray of float, or None
        The predicted class's probability. It needs a `score_type`.
    loss : ndarray of float, or None
        -ln(the true class's probability). It needs a `score_type`.
    index : pandas.Index or None
        The input's own index, if it had one, for `to_pandas`.

    Examples
    --------
    >>> row_metrics([[0.7, 0.3], [0.6, 0.4]], [0, 1]).rank
    array([1., 2.])
    """

    rank: Array
    predicted: Array
    confidence: Array | None
    loss: Array | None
    index: Any = None

    def _columns(self) -> dict[str, Array]:
        return {name: values for name, values in vars(self).items() if name != "index" and values is not None}

    def to_pandas(self) -> Any:
        """Put the arrays in a table.

        Returns
        -------
        pandas.DataFrame
            A row for each label. Where the labels have several axes, the index has a level for each.

        Examples
        --------
        >>> row_metrics([[0.7, 0.3], [0.6, 0.4]], [0, 1]).to_pandas()
           rank  predicted
        0   1.0          0
        1   2.0          0
        """
        import pandas

        levels = [pandas.RangeIndex(length) for length in self.rank.shape or (1,)]
        if self.index is not None:
            levels[0] = self.index
        index = levels[0] if len(levels) == 1 else pandas.MultiIndex.from_product(levels)
        return pandas.DataFrame({name: values.reshape(-1) for name, values in self._columns().items()}, index=index)

    def __repr__(self) -> str:
        return f"<RowMetrics of shape {self.rank.shape}: {', '.join(self._columns())}>"
