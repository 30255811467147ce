"""The work of `toprank eval` and `toprank compare`."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

import toprank
from toprank.cli.inputs import Inputs, as_argument, in_step, whole_arguments
from toprank.cli.messages import InputError
from toprank.cli.naming import is_text
from toprank.cli.outputs import STANDARD_OUTPUT, check_outputs, progress, writing
from toprank.cli.shards import Shards, blaming, check_rows, common_header, in_numpy

_PASSED_ON = ("k", "score_type", "threshold", "n_classes", "n_bins", "confusion", "axis", "nan_policy", "n_threads")


def stated(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: flags[name] for name in _PASSED_ON if flags.get(name) is not None}


def evaluate(paths: tuple[Path, ...], flags: dict[str, Any]) -> None:
    inputs = Inputs(paths, flags)
    if flags["confidence_column"] and (flags["multilabel"] or not flags["prediction_column"]):
        raise InputError(
            "--confidence-column goes with --prediction-column, and one label a row; scores need --score-type"
        )
    for name in ("n_bins", "confusion", "ignore_index") if flags["multilabel"] else ():
        if flags[name] is not None:
            raise InputError(f"--{name.replace('_', '-')} does not apply to --multilabel")
    others = inputs.per_row()
    check_outputs([flags["json"], flags["html"]], inputs.paths)
    report = from_predictions(inputs, others) if flags["prediction_column"] else from_scores(inputs, others)

    outputs = {}
    if flags["json"]:
        outputs[flags["json"]] = json.dumps(report.to_dict(per_class=flags["per_class"]), allow_nan=False) + "\n"
    if flags["html"]:
        outputs[flags["html"]] = report.to_html() if flags["multilabel"] else report.to_html(plots=True)
    deliver(outputs, report)


def deliver(outputs: dict[Path, str], result: object) -> None:
    for path in sorted(outputs, key=STANDARD_OUTPUT.__eq__):
        with writing(path) as stream:
            stream.write(outputs[path].encode())
    if STANDARD_OUTPUT not in outputs:
        print(result)


def from_scores(inputs: Inputs, others: dict[str, Shards]) -> Any:
    scores, flags = inputs.scores(), inputs.flags
    header = common_header(scores.sources + others["y_true"].sources)
    naming = inputs.naming(header, None if flags["multilabel"] else others["y_true"])
    arguments, options = {"scores": scores} | others, stated(flags) | naming.options
    classes_first = has_classes_first(scores, flags["axis"])
    if flags["multilabel"] or classes_first:
        with blaming(arguments):
            whole = scores.whole()
            rows = whole_arguments(None if classes_first else scores, others, naming)
            return (toprank.evaluate_multilabel if flags["multilabel"] else toprank.evaluate)(whole, **rows, **options)
    with blaming(arguments):
        evaluator = toprank.Evaluator(**options)
    first_row = 0
    with progress(scores.n_rows or others["y_true"].n_rows) as bar:
        for block, rows in in_step(scores, others, naming):
            with blaming(arguments, first_row):
                evaluator.update(block, **rows)
            first_row += block.shape[0]
            bar.update(block.shape[0])
    with blaming(arguments):
        return evaluator.report()


def has_classes_first(scores: Shards, axis: int | None) -> bool:
    """Whether the class axis is the one along which files are cut into blocks."""
    if axis in (None, -1) or (axis != 0 and axis != -len(next(scores.blocks(), np.empty(0)).shape)):
        return False
    if len(scores.sources) > 1:
        raise InputError("shards are joined along their first axis, so the classes cannot lie along it")
    return True


def from_predictions(inputs: Inputs, others: dict[str, Shards]) -> Any:
    flags = inputs.flags
    places = [
        Shards([file.column(key, "--prediction-column") for file in inputs.files]) for key in flags["prediction_column"]
    ]
    naming = inputs.naming(others["y_true"].header, None)
    with blaming({"y_pred": places[0]} | others):
        columns = [in_numpy(shards.whole()) for shards in places]
        predicted = columns[0] if len(columns) == 1 else np.stack(columns, axis=-1)
        rows, options = whole_arguments(places[0], others, naming), stated(flags) | naming.options
        rows["y_pred"] = as_argument("y_pred", predicted, naming)
        if flags["multilabel"]:
            evaluator = toprank.MultilabelEvaluator(options.pop("k", None), **options)
            evaluator.update_predictions(**rows)
            return evaluator.report()
        if "classes" not in options and "n_classes" not in options:
            # With no classes to go by, numbers that stand among names are names too.
            given = {name: rows[name] for name in ("y_true", "y_pred")}
            if any(is_text(values) and len({*map(type, values.flat)}) > 1 for values in given.values()):
                rows |= {name: in_numpy(values).astype(str) for name, values in given.items()}
                options["ignore_index"] = flags["ignore_index"] and str(options["ignore_index"])
        return toprank.evaluate_predictions(**rows, **options)


def compare(paths: tuple[Path, ...], flags: dict[str, Any]) -> None:
    inputs = Inputs(paths, flags)
    names = [path.name for path in paths] if len({path.name for path in paths}) == len(paths) else [*map(str, paths)]
    if len(set(names)) < len(names):
        raise InputError("a file is listed twice")
    models = {name: inputs.scores([file]) for name, file in zip(names, inputs.files, strict=True)}
    others = inputs.per_row(inputs.files[:1])
    check_outputs([flags["json"]], inputs.paths)
    naming = inputs.naming(common_header([shards.sources[0] for shards in models.values()]), others["y_true"])
    options = stated(flags) | {name: value for name, value in naming.options.items() if name != "class_names"}
    baseline = dict(zip(map(str, paths), names, strict=True)).get(flags["baseline"], flags["baseline"])
    with blaming({f"scores of {name!r}": shards for name, shards in models.items()} | others):
        scores = {name: shards.whole() for name, shards in models.items()}
        rows = whole_arguments(None, others, naming)
        for file, shards in zip(inputs.files, models.values(), strict=True):
            if not has_classes_first(shards, flags["axis"]):
                check_rows(shards, models[names[0]])
                check_rows(shards, others["y_true"])
            own = (
                as_argument("y_true", inputs.per_row([file])["y_true"].whole(), naming) if not flags["labels"] else None
            )
            if own is not None and not np.array_equal(own, rows["y_true"]):
                raise InputError(f"{file.path}: its labels differ from those of {paths[0]}; the rows must be the same")
        comparison = toprank.compare(scores, baseline=baseline, **rows, **options)
    deliver({flags["json"]: json.dumps(dataclasses.asdict(comparison)) + "\n"} if flags["json"] else {}, comparison)
