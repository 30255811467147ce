"""The figures at each k, which the multi-label and the ranking report share."""

import math
import sys

import numpy as np

from toprank._inputs.libraries import Array
from toprank._metrics.intervals import student
from toprank._reports.fields import field
from toprank._reports.snapshot import Snapshot

# Each field that is a mean over rows, and the total that sums it.
TOTAL_OF = {
    "precision_at": "hits_at",
    "recall_at": "recall_at",
    "hit_at": "any_hit_at",
    "ndcg_at": "ndcg_at",
    "mrr_at": "mrr_at",
    "map_at": "map_at",
    "capped_map_at": "capped_map_at",
}


class FiguresAtK(Snapshot):
    @field()
    def n_unlabeled(self) -> int:
        """The number of judged rows that have no relevant label."""
        return int(self._totals.sums["n_unlabeled"])

    @field("hits_at", scalar="precision_at_{}")
    def precision_at(self) -> dict[int, float] | None:
        """By k: the relevant labels among the best k, over k."""
        return self._means("hits_at")

    @field("recall_at", scalar="recall_at_{}")
    def recall_at(self) -> dict[int, float] | None:
        """By k: the relevant labels among the best k, over all the row's relevant labels."""
        return self._means("recall_at")

    @field("ndcg_at", scalar="ndcg_at_{}")
    def ndcg_at(self) -> dict[int, float] | None:
        """By k: the sum of grade / log2(place + 1) over the best k, over the most it could be."""
        return self._means("ndcg_at")

    @field("any_hit_at", scalar="hit_at_{}")
    def hit_at(self) -> dict[int, float] | None:
        """By k: whether any relevant label is among the best k."""
        return self._means("any_hit_at")

    @field("mrr_at", scalar="mrr_at_{}")
    def mrr_at(self) -> dict[int, float] | None:
        """By k: 1 / the first hit's place, or 0 where the best k hold no hit."""
        return self._means("mrr_at")

    @field("map_at", scalar="map_at_{}")
    def map_at(self) -> dict[int, float] | None:
        """By k: the sum of the precisions at the hits among the best k, over all the row's relevant labels."""
        return self._means("map_at")

    @field("capped_map_at", scalar="capped_map_at_{}")
    def capped_map_at(self) -> dict[int, float] | None:
        """By k: the same sum as in `map_at`, over k or the row's relevant labels, whichever is fewer."""
        return self._means("capped_map_at")

    @field("labeled_weight_squares")
    def interval(self) -> dict[str, dict[int, tuple[float, float]]] | None:
        """By field and k, as in ``interval["ndcg_at"][10]``: the mean's 95% interval, for independent rows."""
        sums = self._totals.sums
        known = {name: total for name, total in TOTAL_OF.items() if total in sums and f"{total}_squares" in sums}
        return {name: self._intervals(total) for name, total in known.items()}

    def _places(self) -> dict[int, int]:
        """Where each of `ks` stands in a total, which goes by k in rising order."""
        places = {k: place for place, k in enumerate(sorted(self._settings.k))}
        return {k: places[k] for k in self.ks}

    def _by_k(self, values: Array) -> dict[int, float]:
        return {k: float(values[place]) for k, place in self._places().items()}

    def _divisors(self, total: str) -> Array:
        """What turns a row's share of a total into its figure, for each k in rising order."""
        ks, width = sorted(self._settings.k), self._totals.header.n_classes or math.inf
        return np.array([min(k, width) if total == "hits_at" else 1 for k in ks], float)

    def _means(self, total: str) -> dict[int, float]:
        sums = self._totals.sums
        return self._by_k(np.minimum(sums[total] / self._divisors(total) / sums["labeled_weight"], 1))

    def _intervals(self, total: str) -> dict[int, tuple[float, float]]:
        sums, n_rows = self._totals.sums, self._effective_rows()
        mean_squares = self._by_k(sums[f"{total}_squares"] / self._divisors(total) ** 2 / sums["labeled_weight"])
        return {k: student(mean, mean_squares[k], n_rows) for k, mean in self._means(total).items()}

    def _effective_rows(self) -> float:
        """Kish's effective size of the rows that the means are over."""
        weight, squares = (float(self._totals.sums[name]) for name in ("labeled_weight", "labeled_weight_squares"))
        # Where the squares left float64's range, the norm over all judged rows errs towards a wider interval.
        norm = math.sqrt(squares) if sys.float_info.min <= squares < math.inf else self._totals.header.weight_norm
        return (weight / norm) ** 2
