"""The work of `toprank eval` and `toprank compare`."""

import dataclasses
import json
import textwrap
from pathlib import Path
from typing import Any

import toprank
from toprank.cli.files import Files
from toprank.cli.inputs import Inputs
from toprank.cli.messages import InputError, as_flag, listing, printable
from toprank.cli.outputs import STANDARD_OUTPUT, check_outputs, progress, writing

_PASSED_ON = ("k", "score_type", "threshold", "n_classes", "n_bins", "confusion", "axis", "nan_policy", "n_threads")


def read_inputs(models: list[tuple[Path, ...]], flags: dict[str, Any]) -> Inputs:
    files = Files(models, flags)
    check_outputs([flags["json"], flags.get("html")], files.paths)
    inputs = Inputs(files)
    inputs.read_rows()
    inputs.options |= {name: flags[name] for name in _PASSED_ON if flags.get(name) is not None}
    return inputs


def evaluate(paths: tuple[Path, ...], flags: dict[str, Any]) -> None:
    if flags["confidence_column"] and (flags["multilabel"] or not flags["prediction_column"]):
        raise InputError(
            "--confidence-column goes with --prediction-column, and one label a row; scores need --score-type"
        )
    for name in ("n_bins", "confusion", "ignore_index") if flags["multilabel"] else ():
        if flags[name] is not None:
            raise InputError(f"{as_flag(name)} does not apply to --multilabel")
    inputs = read_inputs([paths], flags)
    report = from_predictions(inputs) if flags["prediction_column"] else from_scores(inputs)
    described = inputs.files.described(report.class_names or range(report.n_classes))

    outputs = {}
    if flags["json"]:
        outputs[flags["json"]] = as_json(report.to_dict(per_class=flags["per_class"]), described)
    if flags["html"]:
        plots = {} if flags["multilabel"] else {"plots": True}
        outputs[flags["html"]] = report.to_html(notes=[in_words(described)], **plots)
    deliver(outputs, report, inputs.files, described)


def from_scores(inputs: Inputs) -> Any:
    [scores], is_multilabel = inputs.scores, inputs.flags["multilabel"]
    if is_multilabel or scores.has_classes_first(inputs.flags["axis"]):
        whole = whole_scores(inputs)[0]
        with inputs.blaming():
            evaluate = toprank.evaluate_multilabel if is_multilabel else toprank.evaluate
            return evaluate(whole, **inputs.rows, **inputs.options)
    with inputs.blaming():
        evaluator = toprank.Evaluator(**inputs.options)
    start, n_rows = 0, min(values.shape[0] for values in inputs.rows.values())
    with progress(n_rows) as bar:
        for block in scores.blocks():
            end = start + block.shape[0]
            # Past the labels' end, the rows are only counted, for the error.
            if end <= n_rows:
                rows = {
                    name: values if end - start == n_rows else values[start:end] for name, values in inputs.rows.items()
                }
                with inputs.blaming(start):
                    evaluator.update(block, **rows)
            bar.update(end - start)
            start = end
    inputs.check_all_read()
    with inputs.blaming():
        return evaluator.report()


def whole_scores(inputs: Inputs) -> list[Any]:
    wholes = [scores.whole() for scores in inputs.scores]
    inputs.check_all_read()
    return wholes


def from_predictions(inputs: Inputs) -> Any:
    with inputs.blaming():
        if not inputs.flags["multilabel"]:
            return toprank.evaluate_predictions(**inputs.rows, **inputs.options)
        evaluator = toprank.MultilabelEvaluator(inputs.options.pop("k", None), **inputs.options)
        evaluator.update_predictions(**inputs.rows)
        return evaluator.report()


def compare(paths: tuple[Path, ...], flags: dict[str, Any]) -> None:
    names = [path.name for path in paths] if len({path.name for path in paths}) == len(paths) else [*map(str, paths)]
    if len(set(names)) < len(names):
        raise InputError("a file is listed twice")
    inputs = read_inputs([(path,) for path in paths], flags)
    baseline = dict(zip(map(str, paths), names, strict=True)).get(flags["baseline"], flags["baseline"])
    models, class_names = dict(zip(names, whole_scores(inputs), strict=True)), inputs.options.pop("class_names")
    for name, model in zip(names, inputs.files.models, strict=True):
        model.name = name  # by which the library's errors will blame it
    with inputs.blaming():
        comparison = toprank.compare(models, baseline=baseline, **inputs.rows, **inputs.options)
    first = models[names[0]]
    width = first.shape[inputs.options.get("axis", -1)] if len(first.shape) > 1 else 1
    described = inputs.files.described(class_names or range(max(2, width)))
    outputs = {flags["json"]: as_json(dataclasses.asdict(comparison), described)} if flags["json"] else {}
    deliver(outputs, comparison, inputs.files, described)


def as_json(fields: dict[str, Any], described: dict[str, Any]) -> str:
    return json.dumps(fields | {"input": described}, allow_nan=False) + "\n"


def in_words(described: dict[str, Any]) -> str:
    column, key = described["label_column"], described["key"]
    where = "" if described["label_files"] == described["files"] else f" of {listing(described['label_files'], 3)}"
    labels = f"The labels are {'those' if column is None else f'column {column!r}'}{where}"
    pairing = f", joined on {key!r}" if key else ", paired by position" * bool(where)
    classes = f"The classes run from {described['first_class'][:40]!r} to {described['last_class'][:40]!r}."
    return f"Read {listing(described['files'], 24)}. {labels}{pairing}. {classes}"


def deliver(outputs: dict[Path, str], result: object, files: Files, described: dict[str, Any]) -> None:
    for path in sorted(outputs, key=STANDARD_OUTPUT.__eq__):
        with writing(path) as stream:
            stream.write(outputs[path].encode())
    if STANDARD_OUTPUT in outputs:
        return
    print(result)
    # One array beside another leaves nothing to decide.
    if any(shards.tables or len(shards.files) > 1 for shards in files.groups):
        print("", textwrap.fill(printable(in_words(described)), 80, break_on_hyphens=False), sep="\n")
