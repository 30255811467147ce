"""The commands and their flags. Each imports its work only when it runs, so that --help is quick."""

import codecs
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import toprank

FILE = click.Path(path_type=Path)
Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def several_ks(text: str) -> tuple[int, ...]:
    return tuple(int(k) for k in text.split(","))


def encoding(name: str) -> str:
    try:
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
    except LookupError as error:
        raise ValueError(error) from None


def delimiter(text: str) -> str:
    text = "\t" if text in ("tab", "\\t") else text
    if len(text) != 1 or not text.isascii() or text in '"\r\n':
        raise ValueError("it must be one character, or tab")
    return text


def by_row(flag: str, stem: str, what: str) -> Decorator:
    return together(
        click.option(flag, type=FILE, multiple=True, help=f"A file of {what}; repeat it for shards."),
        click.option(f"--{stem}-column", f"--{stem}-key", metavar="NAME", help=f"The column or array of {what}."),
    )


files = click.argument("files", nargs=-1, required=True, type=FILE)
labels = together(
    by_row("--labels", "label", "true labels"),
    click.option("--labels-header/--no-labels-header", default=None, help="--header, for files beside the scores."),
    by_row("--where", "where", "true or false, for the rows to judge"),
    click.option("--id-column", metavar="NAME[=OTHER]", help="The key that joins tables.  [default: found]"),
    click.option("--by-position", is_flag=True, help="Pair the tables' rows in their order, whatever their keys."),
    click.option("--ignore-index", metavar="LABEL", help="Drop the rows that have this label."),
    click.option("--score-type", type=click.Choice(["logits", "probabilities"]), help="Turns on calibration."),
    click.option("--threshold", type=float, help="For binary and multi-label scores."),
)
report_outputs = together(
    click.option("--json", type=FILE, help="Write the report as JSON; - for standard output."),
    click.option("--per-class", is_flag=True, help="Add the tables by class to the JSON."),
    click.option("--html", type=FILE, help="Write the report as one page, with plots."),
    click.option("--save", type=FILE, help="Write the totals, for toprank merge. They hold no average precision."),
)
n_threads = click.option("--n-threads", type=int, help="[default: every core]")
scores = together(
    click.option("--key", metavar="NAME", help="The array or column of scores, in a file that has several."),
    click.option("--weights", type=FILE, multiple=True, help="A head, (classes, features). FILES then hold features."),
    click.option("--weights-key", metavar="NAME", help="The head's weights, in a file that has several arrays."),
    click.option("--bias", type=FILE, multiple=True, help="The head's bias, with a value for each class."),
    click.option("--bias-key", metavar="NAME", help="The bias's array, in the file of --bias or else of --weights."),
    click.option("--exclude", type=FILE, multiple=True, help="Each row's classes to leave out; repeat it for shards."),
    click.option("--exclude-key", metavar="NAME", help="The array of classes to leave out."),
    click.option("--classes", metavar="FILE|A,B", help="The columns' labels, in order."),
    click.option("--class-names", metavar="FILE|A,B", help="What to call the columns."),
    click.option("--axis", type=int, help="The class axis.  [default: -1]"),
    click.option("--nan-policy", type=click.Choice(["raise", "last"]), help="[default: raise]"),
    n_threads,
    click.option("--score-columns", metavar="'prob_*'", multiple=True, help="The classes' columns; * is any text."),
    click.option("--drop-column", metavar="NAME", multiple=True, help="A table's column that holds no class."),
    click.option("--keep-columns", is_flag=True, help="Take even a column that looks like an index for a class."),
    click.option("--header/--no-header", default=None, help="Whether FILES start with names.  [default: detected]"),
    click.option("--delimiter", type=delimiter, help="[default: detected]"),
    click.option("--decimal", type=click.Choice([".", ","]), help="[default: detected]"),
    click.option("--encoding", type=encoding, default="utf-8", show_default=True, help="Of text files."),
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(toprank.__version__)
def commands() -> None:
    """Evaluates a classifier's saved outputs, of any size.

    It reads .npy, .npz, .safetensors, .pt, .h5, .parquet, .jsonl, .csv, .tsv and .txt files.

    \b
    Examples:
      toprank eval logits.npy --labels labels.npy -k 1,5 --score-type logits
      toprank merge job-*.npz --html report.html
      toprank top logits.npy -k 10 --output best.parquet
      toprank compare a.npy b.npy --labels labels.npy -k 5
    """


@commands.command("eval")
@files
@click.option("-k", "--k", type=several_ks, metavar="K,K", help="[default: 1,5; multi-label, 1,3,5; rankings, 1,5,10]")
@labels
@by_row("--sample-weight", "sample-weight", "sample weights")
@click.option(
    "--prediction-column",
    "--prediction-key",
    metavar="NAME",
    multiple=True,
    help="Predicted classes, in place of scores; repeat it, best first.",
)
@click.option("--confidence-column", "--confidence-key", metavar="NAME", help="The top prediction's probability.")
@click.option("--multilabel", is_flag=True, help="The labels are a 0/1 matrix.")
@click.option("--ranking", is_flag=True, help="Report nDCG, MAP and MRR at k. The labels say what is relevant.")
@click.option("--qrels", type=FILE, multiple=True, help="TREC's or BEIR's judgments. FILES then hold a TREC run.")
@click.option(
    "--unlabeled",
    type=click.Choice(["skip", "zero"]),
    help="For a ranking's rows with nothing relevant.  [default: skip; with --qrels, zero]",
)
@click.option("--train-labels", type=FILE, multiple=True, help="The training set's labels, for --ranking's PSP@k.")
@click.option("--propensity-a", type=float, help="For --train-labels.  [default: 0.55]")
@click.option("--propensity-b", type=float, help="For --train-labels.  [default: 1.5]")
@report_outputs
@click.option("--n-classes", type=int, help="For predictions, which do not tell.")
@click.option("--n-bins", type=int, help="For calibration.  [default: 15]")
@click.option("--confusion/--no-confusion", default=None, help="Whether to keep the confused pairs.  [default: yes]")
@scores
def evaluate(files: tuple[Path, ...], **flags: Any) -> None:
    """Reports on scores or predictions. Several FILES are shards of one data set.

    \b
    Examples:
      toprank eval logits.npy --labels labels.npy -k 1,5 --score-type logits
      toprank eval shard-*.safetensors --key logits --label-key labels --html report.html
      toprank eval scores.csv --label-column label --json -
      toprank eval preds.csv --label-column true --prediction-column predicted --confidence-column confidence
      toprank eval scores.npy --labels truth.npz --multilabel
      toprank eval hidden.npy --weights model.safetensors --weights-key lm_head.weight --labels tokens.npy
      toprank eval users.npy --weights items.npy --labels held-out.npz --exclude seen.npz --ranking -k 10
      toprank eval run.trec --qrels qrels.txt -k 10,100
    """
    from toprank.cli.modes import check_modes

    source_of = click.get_current_context().get_parameter_source
    check_modes(flags, given={name for name in flags if source_of(name) is click.core.ParameterSource.COMMANDLINE})
    if flags["qrels"]:
        from toprank.cli.retrieval import evaluate_run

        evaluate_run(files, flags)
    else:
        from toprank.cli import evaluation

        evaluation.evaluate(files, flags)


@commands.command()
@files
@report_outputs
@n_threads
def merge(files: tuple[Path, ...], **flags: Any) -> None:
    """Reports on the sum of saved evaluations. Each of FILES comes from eval --save, or from evaluator.save.

    \b
    Example:
      toprank eval shard-1.npy --labels labels-1.npy --save job-1.npz
      toprank eval shard-2.npy --labels labels-2.npy --save job-2.npz
      toprank merge job-1.npz job-2.npz --html report.html
    """
    from toprank.cli import merging

    merging.merge(files, flags)


@commands.command()
@files
@click.option("-k", "--k", type=click.IntRange(1), default=5, show_default=True)
@click.option(
    "-o", "--output", type=FILE, default="-", help="A .csv, .tsv, .parquet or .npz file.  [default: CSV, printed]"
)
@click.option("--mode", type=click.Choice(["largest", "smallest"]), help="[default: largest]")
@click.option("--label-column", "--label-key", metavar="NAME", help="A column or array of labels, to pass over.")
@scores
def top(files: tuple[Path, ...], **flags: Any) -> None:
    """Lists each row's k best classes, best first.

    \b
    Examples:
      toprank top logits.npy -k 10 --output best.parquet
      toprank top users.npy --weights items.npy --exclude seen.npz -k 10
    """
    from toprank.cli import selection

    selection.top(files, flags)


@commands.command()
@files
@click.option("-k", "--k", type=int, default=1, show_default=True)
@labels
@click.option("--baseline", metavar="FILE", help="[default: the first]")
@click.option("--json", type=FILE, help="Write the comparison as JSON; - for standard output.")
@scores
def compare(files: tuple[Path, ...], **flags: Any) -> None:
    """Tests whether models differ in top-k accuracy. Each of FILES holds one model's scores.

    \b
    Examples:
      toprank compare a.npy b.npy --labels labels.npy -k 5
      toprank compare a.npy b.npy --weights head-a.npy --weights head-b.npy --labels labels.npy
    """
    from toprank.cli import evaluation

    evaluation.compare(files, flags)


@commands.command()
def info() -> None:
    """Shows the version, the instruction set and the threads."""
    for name, value in toprank.build_info().items():
        print(f"{name}: {', '.join(value) if isinstance(value, list) else value}")
