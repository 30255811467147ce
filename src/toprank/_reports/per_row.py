"""Each row's own figures at each k."""

import dataclasses
from typing import Any

from toprank._inputs.libraries import Array
from toprank._reports.at_k import TOTAL_OF


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PerRow:
    """Each row's own figures, for paired tests. A row that the means leave out holds NaN.

    Attributes
    ----------
    precision_at, recall_at, hit_at, ndcg_at, mrr_at, map_at, capped_map_at : dict of int to ndarray
        By k, an array of shape (n_rows,).
    index : sequence or None
        The queries, or the input's own pandas index if it had one.

    Examples
    --------
    >>> evaluate_ranking([[0.9, 0.1, 0.8], [0.7, 0.2, 0.4]], [{0}, {2}], k=2).per_row.mrr_at[2]
    array([1. , 0.5])
    """

    _figures: dict[str, Array]  # each total's terms, of shape (rows, ks in rising order)
    index: Any
    # The report fills these in: where each k stands in rising order, and what each total's terms are divided by.
    _place_of: dict[int, int] = dataclasses.field(default_factory=dict)
    _divisors: dict[str, Array] = dataclasses.field(default_factory=dict)

    def __getattr__(self, name: str) -> dict[int, Array]:
        if (total := TOTAL_OF.get(name)) is None:
            raise AttributeError(f"a row has no figure {name!r}; it has {', '.join(TOTAL_OF)}")
        terms, divisors = self._figures[total], self._divisors[total]
        return {k: terms[:, place] / divisors[place] for k, place in self._place_of.items()}

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *TOTAL_OF]

    def to_pandas(self) -> Any:
        """Put the arrays in a table.

        Returns
        -------
        pandas.DataFrame
            A row for each row or query, and a column for each figure and k, named as in the report's `scalars`.

        Examples
        --------
        >>> run, qrels = {"q1": {"a": 2, "b": 1}, "q2": {"a": 3}}, {"q1": {"b": 1}, "q2": {"a": 1}}
        >>> evaluate_ranking(run, qrels, k=2).per_row.to_pandas()["mrr_at_2"].to_dict()
        {'q1': 0.5, 'q2': 1.0}
        """
        import pandas

        columns = {f"{name}_{k}": values for name in TOTAL_OF for k, values in getattr(self, name).items()}
        return pandas.DataFrame(columns, index=self.index)

    def __repr__(self) -> str:
        return f"<PerRow of {len(self._figures['hits_at']):,} rows: {', '.join(TOTAL_OF)}>"
