"""The work of `toprank eval --qrels`."""

from pathlib import Path
from typing import Any

import toprank
from toprank.cli.delivery import deliver, report_outputs
from toprank.cli.messages import InputError, in_flags, listing
from toprank.cli.outputs import check_outputs
from toprank.cli.readers.trec import read_qrels, read_run
from toprank.cli.shards import shard_order

_DEFAULT_K = (1, 5, 10)


def evaluate_run(paths: tuple[Path, ...], flags: dict[str, Any]) -> None:
    check_outputs([flags["json"], flags["html"], flags["save"]], [*paths, *flags["qrels"]])
    paths, k = tuple(paths[shard] for shard in shard_order(paths)), flags["k"] or _DEFAULT_K
    described = {"files": [*map(str, paths)], "label_files": [*map(str, flags["qrels"])]}
    name = f"{listing(described['files'], 24)} with {listing(described['label_files'], 3)}"
    options = {
        option: flags[option] for option in ("unlabeled", "nan_policy", "n_threads") if flags[option] is not None
    }
    try:
        evaluator = toprank.RankingEvaluator(k, **options)
        qrels = read_qrels(flags["qrels"], flags["encoding"])
        # One more than k shows whether a tie decided the last place.
        run = read_run(paths, flags["encoding"], depth=max(k) + 1, allow_nan=flags["nan_policy"] == "last")
        if run.keys().isdisjoint(qrels):
            raise InputError(
                f"{name}: they share no query: the run has {listing([*run], 3)}, "
                f"and the judgments {listing([*qrels], 3)}; ids are compared as text"
            )
        evaluator.update(run, qrels)
        report = evaluator.report()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: {in_flags(error)}") from error
    note = f"Read {name}. The run has results for {len(run.keys() & qrels):,} of the {len(qrels):,} judged queries."
    deliver(report_outputs(report, evaluator, flags, described, note), report, note)
