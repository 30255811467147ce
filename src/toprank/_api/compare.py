"""Whether one model is better than another on the same rows, or only luckier."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from toprank._api.row_metrics import record_rows
from toprank._inputs.columns import NO_NAMES, read_column_names
from toprank._inputs.errors import Option, OptionError, OptionTypeError, OptionValueError, RowError
from toprank._inputs.libraries import Array
from toprank._inputs.names import check_same_names
from toprank._inputs.options import Integer, NanPolicy, check_integer
from toprank._inputs.rows import check_total_weight
from toprank._inputs.settings import ScoreType, Settings, read_settings
from toprank._reports.comparison import Comparison, comparison_of


def compare(
    models: Mapping[str, Any],
    y_true: Any,
    k: Integer = 1,
    *,
    baseline: str | None = None,
    score_type: ScoreType = None,
    threshold: float | None = None,
    where: Any = None,
    exclude: Any = None,
    axis: Integer = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> Comparison:
    """Test whether some models' top-k accuracy differs from a baseline's on the same rows.

    Ties are shared out, as with `ties="expected"`, so that no model gains from the order of the classes.

    Parameters
    ----------
    models : dict of str to array-like of shape (..., classes) or (...)
        The scores of two or more models, by name: one for each class, or one binary score for each label.
    y_true : array-like of shape (...)
        Each row's true class: a column's index, or one of `classes`. One-hot rows work too.
    k : int, default 1
        How many of the best classes count as right.
    baseline : str, optional
        The name of the model to compare the others with. The default is the first.
    score_type : {"logits", "probabilities"}, optional
        What the scores are. It sets the default `threshold` for binary scores.
    threshold : float, optional
        A binary score above it predicts class 1. The default is 0.5 for probabilities and 0 for logits.
    where : array-like of bool, of shape (...), optional
        The rows to judge. The others are dropped, and may hold anything.
    exclude : sequence of sets, sparse matrix or array-like, optional
        For each row, the classes that are not candidates: a set, a list padded with -1, or a matrix's nonzero
        entries. They are never counted. A row's own label is never excluded.
    axis : int, default -1
        The axis along which the classes lie.
    classes : sequence of shape (classes,), optional
        Each column's label. With it, labels are looked up, and are never read as indices.
    ignore_index : label, optional
        Rows with this label are dropped, as padding usually is.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use. By default a large call uses every core that it is allowed.

    Returns
    -------
    Comparison
        Each model's accuracy and its difference from the baseline, with a 95% interval and a p-value.

    Examples
    --------
    >>> compare({"old": [[2, 1], [2, 1]], "new": [[2, 1], [1, 2]]}, [0, 1]).difference
    {'old': 0.0, 'new': 0.5}
    """
    if not isinstance(models, Mapping):
        raise TypeError(f"models must be a dict of scores by name, not a {type(models).__name__}")
    if len(models) < 2:
        raise ValueError(f"models must hold at least two to compare, not {len(models)}")
    baseline = next(iter(models)) if baseline is None else baseline
    if baseline not in models:
        raise OptionValueError(
            Option("baseline"), f" is {baseline!r}, but the models are {', '.join(map(repr, models))}"
        )
    k = check_integer("k", k, 1)
    settings = read_settings(
        k,
        score_type=score_type,
        threshold=threshold,
        axis=axis,
        classes=classes,
        ignore_index=ignore_index,
        nan_policy=nan_policy,
        n_threads=n_threads,
    )
    shared = {"y_true": y_true, "where": where, "exclude": exclude}
    check_same_names({f"model {name!r}": models[name] for name in models} | shared, axis)
    return comparison_of(k, baseline, ranks_by_model(settings, models, y_true, where, exclude))


def ranks_by_model(
    settings: Settings, models: Mapping[str, Any], y_true: Any, where: Any, exclude: Any
) -> dict[str, tuple[Array, Array]]:
    """For each judged row: the scores above the label's, and those tied with it."""
    ranks, widths, columns = {}, {}, NO_NAMES
    for name, scores in models.items():
        with errors_naming(name):
            arguments = {"scores": scores, "y_true": y_true}
            columns = columns.plus(read_column_names(arguments, settings.reader, settings.axis))
    for name, scores in models.items():
        with errors_naming(name):
            labels, records = record_rows(settings.with_columns(columns), scores, y_true, where, exclude, "optimistic")
        judged = slice(None) if labels.keep is None else labels.keep
        ranks[name] = records.ranks[judged].astype(np.int64) - 1, records.n_tied[judged]
        widths[name] = labels.n_classes
        check_total_weight(len(ranks[name][0]))
    if len(set(widths.values())) > 1:
        raise ValueError(f"the models differ in their number of classes: {widths}; score the same classes with each")
    return ranks


@contextmanager
def errors_naming(model: str) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        argument = f"scores of {model!r}" if error.argument == "scores" else error.argument
        raise RowError(argument, error.row, error.wording, error.column) from None
    except (TypeError, ValueError) as error:
        kind = OptionTypeError if isinstance(error, TypeError) else OptionValueError
        wording = error.args if isinstance(error, OptionError) else [str(error)]
        raise kind(f"model {model!r}: ", *wording) from error
