"""Whether one model is better than another on the same rows, or only luckier."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from toprank._inputs.libraries import Array
from toprank._inputs.rows import check_total_weight
from toprank._metrics.intervals import mcnemar, newcombe
from toprank._metrics.paired import hits_within, paired_table
from toprank._reports.printing import Printable

if TYPE_CHECKING:
    from toprank._display.page import Page


@dataclass(frozen=True, repr=False)
class Comparison(Printable):
    """Top-k accuracies by model, and each model's difference from the baseline, as `compare` gives them.

    Attributes
    ----------
    k, n_samples : int
        The k of the accuracies, and the rows that were judged.
    baseline, best : str
        Models' names. Of equally good models, the first listed is the best.
    accuracy : dict of str to float
        Top-k accuracy, with ties shared out as by ``ties="expected"``.
    difference : dict of str to float
        The model's accuracy less the baseline's.
    difference_interval : dict of str to (float, float)
        Newcombe's paired 95% interval of that difference.
    n_fixed, n_broken : dict of str to int
        The rows that are newly right, and newly wrong, where no tie decided it.
    p_value : dict of str to float
        McNemar's exact two-sided test on those two counts.

    Examples
    --------
    >>> comparison = compare({"old": [[2, 1], [2, 1]], "new": [[2, 1], [1, 2]]}, [0, 1])
    >>> comparison.best, comparison.n_fixed["new"]
    ('new', 1)
    """

    k: int
    n_samples: int
    baseline: str
    best: str
    accuracy: dict[str, float]
    difference: dict[str, float]
    difference_interval: dict[str, tuple[float, float]]
    n_fixed: dict[str, int]
    n_broken: dict[str, int]
    p_value: dict[str, float]

    def _page(self) -> "Page":
        from toprank._display.comparison import comparison_page

        return comparison_page(self)


def comparison_of(k: int, baseline: str, rows: dict[str, tuple[Array, Array]]) -> Comparison:
    """`rows` holds, by model, how many classes score above each judged row's label, and how many as much as it."""
    hits = {name: hits_within(k, n_above, n_tied) for name, (n_above, n_tied) in rows.items()}
    n_samples = len(hits[baseline].certain)
    check_total_weight(n_samples)
    n_right = {name: own.expected_count() for name, own in hits.items()}
    n_fixed = {name: own.n_won_from(hits[baseline]) for name, own in hits.items()}
    n_broken = {name: hits[baseline].n_won_from(own) for name, own in hits.items()}
    return Comparison(
        k=k,
        n_samples=n_samples,
        baseline=baseline,
        best=max(n_right, key=n_right.__getitem__),
        accuracy={name: n_right[name] / n_samples for name in hits},
        difference={name: (n_right[name] - n_right[baseline]) / n_samples for name in hits},
        difference_interval={
            name: (0.0, 0.0) if name == baseline else newcombe(*paired_table(own, hits[baseline]))
            for name, own in hits.items()
        },
        n_fixed=n_fixed,
        n_broken=n_broken,
        p_value={name: mcnemar(n_fixed[name], n_broken[name]) for name in hits},
    )
