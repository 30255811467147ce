"""The work of `toprank eval` and `toprank compare`."""

import dataclasses
from pathlib import Path
from typing import Any

import toprank
from toprank.cli.delivery import as_json, deliver, report_outputs
from toprank.cli.files import Files
from toprank.cli.inputs import Inputs
from toprank.cli.messages import InputError, listing
from toprank.cli.outputs import check_outputs
from toprank.cli.relevance import RankingInputs

_PASSED_ON = (
    "k",
    "score_type",
    "threshold",
    "unlabeled",
    "n_classes",
    "n_bins",
    "confusion",
    "axis",
    "nan_policy",
    "n_threads",
)


def read_inputs(models: list[tuple[Path, ...]], flags: dict[str, Any]) -> Inputs:
    files = Files(models, flags)
    check_outputs([flags["json"], flags.get("html"), flags.get("save")], files.paths)
    inputs = RankingInputs(files) if flags.get("ranking") else Inputs(files)
    inputs.read_rows()
    inputs.options |= {name: flags[name] for name in _PASSED_ON if flags.get(name) is not None}
    return inputs


def evaluate(paths: tuple[Path, ...], flags: dict[str, Any]) -> None:
    inputs = read_inputs([paths], flags)
    if flags["save"] or flags["ranking"]:
        evaluator = accumulate(inputs)
        with inputs.blaming():
            report = evaluator.report()
    else:
        evaluator, report = None, report_on(inputs)
    described = inputs.files.described(report.class_names or range(report.n_classes))
    outputs = report_outputs(report, evaluator, flags, described, in_words(described))
    deliver(outputs, report, printed_note(inputs.files, described))


def report_on(inputs: Inputs) -> Any:
    """The one-call functions do more than an evaluator: one infers the classes, and one adds average precision."""
    has_predictions, is_multilabel = inputs.flags["prediction_column"], inputs.flags["multilabel"]
    if has_predictions and not is_multilabel:
        with inputs.blaming():
            return toprank.evaluate_predictions(**inputs.rows, **inputs.options)
    if is_multilabel and not has_predictions:
        [scores] = inputs.whole_scores()
        with inputs.blaming():
            return toprank.evaluate_multilabel(scores, **inputs.rows, **inputs.options)
    evaluator = accumulate(inputs)
    with inputs.blaming():
        return evaluator.report()


def accumulate(inputs: Inputs) -> Any:
    """An evaluator that holds every row."""
    flags = inputs.flags
    with inputs.blaming():
        evaluator = new_evaluator(flags, inputs.options)
    if flags["prediction_column"]:
        with inputs.blaming():
            evaluator.update_predictions(**inputs.as_arguments(inputs.rows))
    elif flags["multilabel"] or inputs.scores[0].has_classes_first(flags["axis"]):
        [scores] = inputs.whole_scores()
        with inputs.blaming():
            evaluator.update(scores, **inputs.as_arguments(inputs.rows))
    else:
        for first_row, block, rows in inputs.blocks():
            with inputs.blaming(first_row):
                evaluator.update(block, **inputs.as_arguments(rows))
    return evaluator


def new_evaluator(flags: dict[str, Any], options: dict[str, Any]) -> Any:
    if flags["ranking"]:
        return toprank.RankingEvaluator(**options)
    kind = toprank.MultilabelEvaluator if flags["multilabel"] else toprank.Evaluator
    defaults: dict[str, Any] = {"k": None} if flags["prediction_column"] else {}  # as far as the predictions reach
    return kind(**defaults | options)


def compare(paths: tuple[Path, ...], flags: dict[str, Any]) -> None:
    names = [path.name for path in paths] if len({path.name for path in paths}) == len(paths) else [*map(str, paths)]
    if len(set(names)) < len(names):
        raise InputError("a file is listed twice")
    inputs = read_inputs([(path,) for path in paths], flags)
    baseline = dict(zip(map(str, paths), names, strict=True)).get(flags["baseline"], flags["baseline"])
    models, class_names = dict(zip(names, inputs.whole_scores(), strict=True)), inputs.options.pop("class_names")
    for name, model in zip(names, inputs.files.models, strict=True):
        model.name = name  # by which the library's errors will blame it
    with inputs.blaming():
        comparison = toprank.compare(models, baseline=baseline, **inputs.rows, **inputs.options)
    first = models[names[0]]
    width = first.shape[inputs.options.get("axis", -1)] if len(first.shape) > 1 else 1
    described = inputs.files.described(class_names or range(max(2, width)))
    outputs = {flags["json"]: as_json(dataclasses.asdict(comparison), described)} if flags["json"] else {}
    deliver(outputs, comparison, printed_note(inputs.files, described))


def in_words(described: dict[str, Any]) -> str:
    column, key = described["label_column"], described["key"]
    where = "" if described["label_files"] == described["files"] else f" of {listing(described['label_files'], 3)}"
    labels = f"The labels are {'those' if column is None else f'column {column!r}'}{where}"
    pairing = f", joined on {key!r}" if key else ", paired by position" * bool(where)
    classes = f"The classes run from {described['first_class'][:40]!r} to {described['last_class'][:40]!r}."
    return f"Read {listing(described['files'], 24)}. {labels}{pairing}. {classes}"


def printed_note(files: Files, described: dict[str, Any]) -> str | None:
    """One array beside another leaves nothing to decide, and needs none."""
    return in_words(described) if any(shards.tables or len(shards.files) > 1 for shards in files.groups) else None
