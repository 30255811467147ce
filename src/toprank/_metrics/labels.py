"""How often each label is relevant, retrieved and hit in some rankings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from toprank._inputs.libraries import Array
from toprank._metrics.lazy import lazy
from toprank._totals.pairs import Entries
from toprank._totals.ranking import SUPPORT


def n_retrieved(counts: Entries, n_ks: int) -> Array:
    """The distinct labels within each k, in rising order of k. It makes no array over all labels."""
    labels, kinds, weights = counts
    is_retrieval = (kinds != SUPPORT) & (kinds < n_ks) & (weights > 0)
    labels, first_ks = labels[is_retrieval], kinds[is_retrieval]
    is_labels_first = np.diff(labels, prepend=-1) != 0
    return np.bincount(first_ks[is_labels_first], minlength=n_ks).cumsum()


@dataclass(frozen=True, eq=False, repr=False)
class PerLabel:
    """A ranking report's arrays over all labels, each of shape (n_classes,), to tell the head from the tail.

    They count the rows that the means are over, as int64; or under `sample_weight`, they are sums of weights.

    Examples
    --------
    >>> labels = evaluate_ranking([[0.9, 0.1, 0.8], [0.7, 0.2, 0.4]], [{0}, {2}], k=1).per_label
    >>> labels.support, labels.retrieved[1], labels.hits[1]
    (array([1, 0, 1]), array([2, 0, 0]), array([1, 0, 0]))
    """

    _counts: Entries
    _n_labels: int
    _n_ks: int
    _place_of: dict[int, int]  # where each k stands in rising order
    _names: Array | None

    def _count(self, first_kind: int, last_kind: int) -> Array:
        labels, kinds, counts = self._counts
        chosen = (first_kind <= kinds) & (kinds <= last_kind)
        return np.bincount(labels[chosen], counts[chosen], self._n_labels).astype(counts.dtype, copy=False)

    @lazy
    def support(self) -> Array:
        """The rows in which the label is relevant."""
        return self._count(SUPPORT, SUPPORT)

    @lazy
    def retrieved(self) -> dict[int, Array]:
        """By k: the rows that have the label among their best k."""
        return {k: self._count(0, place) for k, place in self._place_of.items()}

    @lazy
    def hits(self) -> dict[int, Array]:
        """By k: the rows that have the label among their best k, and in which it is relevant."""
        return {k: self._count(self._n_ks, self._n_ks + place) for k, place in self._place_of.items()}

    def to_pandas(self) -> Any:
        """Put the arrays in a table.

        Returns
        -------
        pandas.DataFrame
            A row for each label, indexed by name.

        Examples
        --------
        >>> evaluate_ranking([[0.9, 0.1]], [{0, 1}], k=1, class_names=["cat", "fox"]).per_label.to_pandas()
             support  retrieved_at_1  hits_at_1
        cat        1               1          1
        fox        1               0          0
        """
        import pandas

        retrieved = {f"retrieved_at_{k}": counts for k, counts in self.retrieved.items()}
        hits = {f"hits_at_{k}": counts for k, counts in self.hits.items()}
        return pandas.DataFrame({"support": self.support} | retrieved | hits, index=self._names)

    def __repr__(self) -> str:
        return f"<PerLabel of {self._n_labels:,} labels: support, retrieved, hits>"
