"""Which of `eval`'s flags go together."""

from typing import Any

from toprank.cli.messages import InputError, as_flag

_FOR_QRELS = {"qrels", "ranking", "k", "unlabeled", "nan_policy", "n_threads", "encoding", "json", "html", "save"}
_ONE_LABEL_A_ROW = {"n_bins", "confusion", "ignore_index"}
_NOT_FOR_RANKING = {*_ONE_LABEL_A_ROW, "multilabel", "score_type", "threshold", "confidence_column"}
_NEEDS = {
    "unlabeled": ("ranking", "qrels"),
    "train_labels": ("ranking",),
    "propensity_a": ("train_labels",),
    "propensity_b": ("train_labels",),
}


def check_modes(flags: dict[str, Any], given: set[str]) -> None:
    """`given` names the flags that were typed."""
    unfit = {"qrels": given - _FOR_QRELS, "ranking": given & _NOT_FOR_RANKING, "multilabel": given & _ONE_LABEL_A_ROW}
    for mode, names in unfit.items():
        if mode in given and names:
            raise InputError(f"{as_flag(min(names))} does not apply to {as_flag(mode)}")
    for name, needed in _NEEDS.items():
        if name in given and given.isdisjoint(needed):
            raise InputError(f"{as_flag(name)} goes with {' or '.join(map(as_flag, needed))}")
    has_predictions, is_multilabel = flags["prediction_column"], flags["multilabel"]
    if flags["confidence_column"] and (is_multilabel or not has_predictions):
        raise InputError(
            "--confidence-column goes with --prediction-column, and one label a row; scores need --score-type"
        )
    if has_predictions and flags["weights"]:
        raise InputError("--weights makes scores, so it does not go with --prediction-column; see --sample-weight")
    if flags["ranking"]:
        return
    if (has_predictions or is_multilabel) and (flags["exclude"] or flags["exclude_key"]):
        raise InputError("--exclude does not apply to --prediction-column or --multilabel")
    if flags["save"] and has_predictions and not (is_multilabel or flags["classes"] or flags["n_classes"]):
        raise InputError("--save needs --classes or --n-classes with predictions, or each job would find other classes")
