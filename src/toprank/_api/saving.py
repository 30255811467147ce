"""An evaluator to a file and back. The file's own modules are imported on first use, since zipfile is slow to load."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from toprank._api.accumulator import Accumulator, File
from toprank._api.evaluator import Evaluator
from toprank._api.multilabel import MultilabelEvaluator
from toprank._api.ranking import RankingEvaluator
from toprank._inputs.columns import ColumnNames
from toprank._inputs.labels import LabelReader
from toprank._inputs.options import Integer, check_threads
from toprank._inputs.predictions import EMPTY
from toprank._inputs.settings import Settings
from toprank._totals.at_k import FIGURES, SQUARES
from toprank._totals.digits import outcomes_shape
from toprank._totals.pairs import PairCounts
from toprank._totals.ranking import DIGESTS
from toprank._totals.single_label import rank_bins_for
from toprank._totals.totals import BY_QUERY, Totals


class Expected(NamedTuple):
    """What a report relies on in a total. One that no kind lists is loaded as it is."""

    shape: tuple[int, ...] = ()
    is_pairs: bool = False
    is_required: bool = False


def single_label_totals(settings: Settings, n_classes: int) -> dict[str, Expected]:
    n_rank_bins = len(rank_bins_for(settings.k).edges) + 1
    n_true = n_classes if settings.confusion else n_classes + 1
    numbers = "reciprocal_rank", "reciprocal_rank_ties_lose", "reciprocal_rank_ties_gain", "loss", "n_infinite_losses"
    return {
        "ranks": Expected((n_rank_bins,), is_required=True),
        "n_unpredicted": Expected(is_required=True),
        "confusion": Expected((n_true, n_classes), is_pairs=True, is_required=True),
        "first_hits": Expected((n_classes, len(settings.k)), is_pairs=True, is_required=True),
        "random_hits_gained": Expected((n_rank_bins - 1,)),
        "tied_ranks": Expected((2, n_rank_bins)),
        **dict.fromkeys(("confidence_bins", "binary_bins"), Expected((settings.n_bins, 3))),
        **dict.fromkeys(numbers, Expected()),
    }


def multilabel_totals(settings: Settings, n_classes: int) -> dict[str, Expected]:
    return {
        **dict.fromkeys(("n_unlabeled", "weight", "labeled_weight"), Expected(is_required=True)),
        **dict.fromkeys(("n_averaged", "labeled_weight_squares"), Expected()),
        **dict.fromkeys((*FIGURES, *SQUARES), Expected((len(settings.k),))),
        "outcomes": Expected(outcomes_shape(n_classes), is_pairs=True),
    }


def ranking_totals(settings: Settings, n_classes: int) -> dict[str, Expected]:
    numbers = "n_unlabeled", "weight", "labeled_weight", "n_averaged", "labeled_weight_squares", "n_excluded_relevant"
    by_k = Expected((len(settings.k),), is_required=True)
    return {
        **dict.fromkeys(numbers, Expected(is_required=True)),
        **dict.fromkeys((*FIGURES, *SQUARES), by_k),
        **dict.fromkeys(("psp_at", "ideal_psp_at"), by_k._replace(is_required=settings.label_weight is not None)),
        "n_tie_broken": Expected(),
        "partial_runs": Expected(DIGESTS, is_pairs=True),
        "by_label": Expected((n_classes, 2 * len(settings.k)), is_pairs=True, is_required=n_classes != BY_QUERY),
    }


class Kind(NamedTuple):
    evaluator: Any
    totals: Callable[[Settings, int], dict[str, Expected]]

    @property
    def option_names(self) -> list[str]:
        return [name for name in inspect.signature(self.evaluator).parameters if name != "n_threads"]


KINDS = {
    "single_label": Kind(Evaluator, single_label_totals),
    "multilabel": Kind(MultilabelEvaluator, multilabel_totals),
    "ranking": Kind(RankingEvaluator, ranking_totals),
}

# How to get back each option that `Settings` does not hold as an attribute of the same name and meaning.
_AS_GIVEN: dict[str, Callable[[Settings], Any]] = {
    "k": lambda settings: list(settings.k) if settings.needs_every_k else None,
    "classes": lambda settings: labels_of(settings.reader),
    "ignore_index": lambda settings: settings.reader.ignore_index,
    "nan_policy": lambda settings: "last" if settings.allow_nan else "raise",
}


def labels_of(reader: LabelReader | None) -> Any:
    return None if reader is None or reader.classes is None else reader.classes.labels


def save(evaluator: Accumulator, file: File) -> None:
    from toprank._totals.file import write_state

    settings, (totals, columns) = evaluator._settings, evaluator._state
    [kind] = [name for name, kind in KINDS.items() if isinstance(evaluator, kind.evaluator)]
    options = {
        name: _AS_GIVEN[name](settings) if name in _AS_GIVEN else getattr(settings, name)
        for name in KINDS[kind].option_names
    }
    header = {
        "kind": kind,
        "options": {name: storable(value, name) for name, value in options.items()},
        "column_names": storable(list(columns.seen), "the frames' column names"),
        "column_classes": storable(labels_of(columns.reader), "the frames' column names"),
    }
    write_state(file, header, totals)


def storable(value: Any, name: str) -> Any:
    from toprank._totals.json_values import to_json

    try:
        return to_json(value)
    except TypeError as error:
        raise TypeError(f"cannot save {name}: a file cannot hold {error}; use text, bytes, numbers or dates") from None


def load(file: File, *, n_threads: Integer | None = None) -> Any:
    """Read back an evaluator that `save` or ``toprank eval --save`` wrote. Nothing is unpickled.

    Parameters
    ----------
    file : str, path or binary file object
        A file object is read from where it stands to its end, and is left open.
    n_threads : int, optional
        The most threads that the evaluator may use; by default, every core. A file does not hold this.

    Returns
    -------
    Evaluator, MultilabelEvaluator or RankingEvaluator
        The kind that was saved, with its options and totals, ready to report, merge or update.

    Raises
    ------
    ValueError
        If the file is damaged, is no saved evaluator, or needs a newer toprank.

    Examples
    --------
    >>> evaluator = Evaluator(k=1)
    >>> evaluator.update([[0.7, 0.3]], [0])
    >>> evaluator.save("first.npz")
    >>> resumed = load("first.npz")
    >>> resumed.update([[0.6, 0.4]], [1])
    >>> resumed.report().accuracy
    0.5
    """
    from toprank._totals.file import RefusedFileError, open_state, read_state, reading, require
    from toprank._totals.json_values import from_json

    check_threads(n_threads)  # here, so that the file is not blamed
    with open_state(file) as stream, reading(file):
        header, totals = read_state(stream)
        if header["kind"] not in KINDS:
            raise RefusedFileError(f"a newer toprank wrote it, of the kind {header['kind']!r:.80}; upgrade toprank")
        kind, written = KINDS[header["kind"]], header["options"]
        options = {name: from_json(written[name]) for name in kind.option_names if name in written}
        evaluator = kind.evaluator(**options, n_threads=n_threads)
        if totals is not None:
            settings, classes = evaluator._settings, from_json(header["column_classes"])
            reader = None if classes is None else LabelReader(classes, settings.reader.ignore_index)
            columns = ColumnNames(tuple(map(list, from_json(header["column_names"]))), reader)
            require(totals.header.n_classes != BY_QUERY or header["kind"] == "ranking", "its rows rank no class")
            settings.with_columns(columns).check_width(totals.header.n_classes)
            for name, expected in kind.totals(settings, totals.header.n_classes).items():
                require(name in totals.sums or not expected.is_required, f"it lacks the total {name!r}")
                require(name not in totals.sums or fits(totals.sums[name], expected), f"the total {name!r} is wrong")
            require(counts_its_unpredicted(settings, totals), "'confusion' contradicts 'n_unpredicted'")
            evaluator._add((totals, columns))
    return evaluator


def fits(total: Any, expected: Expected) -> bool:
    if isinstance(total, PairCounts):
        return expected.is_pairs and total.shape == expected.shape
    array = np.asarray(total)
    lowest = 0 if expected.is_required else -np.inf  # a probability just outside 0 to 1 can make a sum negative
    is_of_form = not expected.is_pairs and array.shape == expected.shape and array.dtype in (np.int64, np.float64)
    return is_of_form and bool((array >= lowest).all())


def counts_its_unpredicted(settings: Settings, totals: Totals) -> bool:
    """Or else SciPy, which checks no index, would be handed a confusion matrix with a column of -1."""
    if not settings.confusion or totals.sums["n_unpredicted"]:
        return True
    _, predicted, _ = totals.sums["confusion"].entries()
    return EMPTY not in predicted
