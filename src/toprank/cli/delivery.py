"""A result, in each form that the flags ask for."""

import io
import json
import textwrap
from pathlib import Path
from typing import Any

import toprank
from toprank.cli.messages import printable
from toprank.cli.outputs import STANDARD_OUTPUT, writing


def report_outputs(
    report: Any, evaluator: Any, flags: dict[str, Any], described: dict[str, Any], note: str
) -> dict[Path, bytes]:
    """All are made before any is written, so that a failure to make one leaves no file."""
    outputs = {}
    if flags["save"]:
        saved = io.BytesIO()
        evaluator.save(saved)
        outputs[flags["save"]] = saved.getvalue()
    if flags["json"]:
        outputs[flags["json"]] = as_json(report.to_dict(per_class=flags["per_class"]), described)
    if flags["html"]:
        plots = {"plots": True} if isinstance(report, toprank.Report | toprank.RankingReport) else {}
        outputs[flags["html"]] = report.to_html(notes=[note], **plots).encode()
    return outputs


def as_json(fields: dict[str, Any], described: dict[str, Any]) -> bytes:
    return (json.dumps(fields | {"input": described}, allow_nan=False) + "\n").encode()


def deliver(outputs: dict[Path, bytes], result: object, note: str | None) -> None:
    for path in sorted(outputs, key=STANDARD_OUTPUT.__eq__):
        with writing(path) as stream:
            stream.write(outputs[path])
    if STANDARD_OUTPUT in outputs:
        return
    print(result)
    if note:
        print("", textwrap.fill(printable(note), 80, break_on_hyphens=False), sep="\n")
