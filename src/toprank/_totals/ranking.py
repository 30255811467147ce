"""The totals of a batch of rankings: the figures at k, and what only a ranking reports."""

import hashlib
import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from toprank._inputs.by_query import join_by_query
from toprank._inputs.errors import Option, OptionTypeError, OptionValueError, RowError
from toprank._inputs.label_sets import EXCLUSIONS, GivenLabels, LabelSets
from toprank._inputs.label_weight import LABEL_WEIGHT
from toprank._inputs.libraries import Array
from toprank._inputs.predictions import EMPTY
from toprank._inputs.ranked_lists import RankedLists
from toprank._inputs.rows import read_weights, read_where
from toprank._inputs.settings import Settings
from toprank._kernel.count.relevance import largest_first
from toprank._sources.reading import open_scores
from toprank._totals.at_k import FIGURES, Batch
from toprank._totals.pairs import PairCounts, PairRows, count_soon
from toprank._totals.totals import BY_QUERY, Totals

SUPPORT = -1  # the second of a relevant label's pair in "by_label"
DIGESTS = (2**30, 2**30)  # the shape of "partial_runs"


class Ranked(NamedTuple):
    """A batch's totals and, if they were asked for, each row's figures by name, as (rows, sorted k)."""

    totals: Totals
    figures: dict[str, Array]
    row_shape: tuple[int, ...]
    queries: list[Any] | None = None


def rank_scores(
    settings: Settings, scores: Any, given: GivenLabels, exclude: Any, where: Any, sample_weight: Any, by_row: bool
) -> Ranked:
    source = open_scores(scores, settings.axis, allow_sparse=True)
    batch = Batch.read(settings, given, source.shape, where, sample_weight)
    source.excluded = read_excluded(batch, exclude, source.shape)
    depth = max(settings.k)
    # One more score shows whether a tie decided the last place.
    values, best, saw_nan = source.top_k(min(depth + 1, batch.n_classes), False, settings.n_threads)
    if saw_nan and not settings.allow_nan:
        source.check_no_nan(batch.keep)
    values, best = values.reshape(-1, best.shape[-1]), best.reshape(-1, best.shape[-1])
    listed = np.ascontiguousarray(best[:, :depth])
    totals, figures = totals_by_column(batch, listed, batch.n_classes, source.excluded, by_row)
    totals.sums["n_tie_broken"] = n_judged(batch, has_tie(values, best))
    return Ranked(totals, figures, source.shape[:-1])


def rank_lists(
    settings: Settings, n_classes: int, lists: RankedLists, given: GivenLabels, exclude: Any, where: Any, weights: Any
) -> Totals:
    shape = (*lists.row_shape, n_classes)
    batch = Batch.read(settings, given, shape, where, weights)
    excluded = read_excluded(batch, exclude, shape)
    listed = lists.best(max(settings.k), n_classes, batch.keep, excluded, settings.reader)
    return totals_by_column(batch, listed, lists.width or n_classes, excluded, by_row=False)[0]


def rank_by_query(
    settings: Settings, run: Any, qrels: Any, exclude: Any, where: Any, sample_weight: Any, by_row: bool
) -> Ranked:
    if settings.n_classes is not None or settings.class_names is not None:
        raise OptionValueError(
            *("dicts by query have no columns; leave out ", Option("classes"), ", ", Option("class_names")),
            *(" and ", Option("n_classes")),
        )
    if isinstance(settings.label_weight, np.ndarray):
        raise OptionTypeError(LABEL_WEIGHT, " must be a dict by document, since the scores are dicts by query")
    if where is not None and isinstance(qrels, Mapping):
        # A dropped query may hold anything, so it is emptied before it is read.
        kept = read_by_query(read_where, where, "where", list(qrels))
        dropped: dict[Any, Any] = {query: {} for query, is_kept in zip(qrels, kept, strict=True) if not is_kept}
        run, qrels = ({query: dropped.get(query, row) for query, row in one.items()} for one in (run, qrels))
    depth = max(settings.k)
    joined = join_by_query(
        run, qrels, depth, exclude=exclude, label_weight=settings.label_weight, allow_nan=settings.allow_nan
    )
    queries = list(joined.queries)
    keep = read_by_query(read_where, where, "where", queries)
    weights = read_by_query(read_weights, sample_weight, "sample_weight", queries, keep)
    batch = Batch(settings, joined.relevance, keep, weights, settings.unlabeled or "zero")
    (header, sums), figures, _ = totals_of_hits(batch, joined.listed, depth, joined.member_weights, by_row)
    sums["n_tie_broken"] = n_judged(batch, joined.is_tie_broken)
    sums["n_excluded_relevant"] = int(joined.n_excluded_relevant)
    if not all(map(run.__contains__, queries if keep is None else itertools.compress(queries, keep))):
        sums["partial_runs"] = counted_once(queries)
    header = header._replace(n_classes=BY_QUERY, n_ignored=header.n_ignored + joined.n_ignored, depth=depth)
    return Ranked(Totals(header, sums), figures, (len(queries),), queries)


def counted_once(queries: list[Any]) -> PairCounts:
    """Under a digest of the set, which is the same in every process."""
    digest = hashlib.blake2b(repr(sorted(map(str, queries))).encode(), digest_size=8).digest()
    first, second = np.frombuffer(digest, "<i4").reshape(2, 1) % DIGESTS[0]
    return PairCounts(DIGESTS, ((first, second, np.ones(1, np.int64)),))


def check_judged_once(totals: Totals) -> None:
    """Parts of a run that each come with all the judgments would divide every figure by their number."""
    if "partial_runs" in totals.sums and (n_parts := totals.sums["partial_runs"].entries()[2].max(initial=0)) > 1:
        raise ValueError(
            f"{n_parts} batches had the same judgments but only some of their queries, so the others would score 0 "
            "in each; give each batch the judgments of its own queries alone, or evaluate the run whole"
        )


def read_by_query(read: Any, values: Any, name: str, queries: list[Any], *more: Any) -> Any:
    """Looks up each query's value, and has `read` check them as it does those of rows."""
    if values is None:
        return None
    if not isinstance(values, Mapping):
        raise OptionTypeError(
            Option(name), f" must be a dict by query, as the scores are, not a {type(values).__name__}"
        )
    for query in queries:
        if query not in values:
            raise OptionValueError(Option(name), f" lacks the query {query!r}; give a value for each judged query")
    try:
        return read([values[query] for query in queries], (len(queries),), *more)
    except RowError as error:
        raise OptionValueError(Option(name), f" of the query {queries[error.row[0]]!r} ", *error.wording) from None


def read_excluded(batch: Batch, exclude: Any, shape: tuple[int, ...]) -> LabelSets | None:
    if exclude is None:
        return None
    return GivenLabels(exclude, batch.settings.axis, EXCLUSIONS).read(shape, batch.keep, batch.settings.reader)


def has_tie(values: Array, columns: Array) -> Array:
    """By row, for scores that are in order. NaN comes last, so what follows one ties with it."""
    earlier, later = values[:, :-1], values[:, 1:]
    with np.errstate(invalid="ignore"):  # the value in an empty place may be anything
        return np.asarray((((earlier == later) | (earlier != earlier)) & (columns[:, 1:] != EMPTY)).any(axis=1))


def n_judged(batch: Batch, flags: Array) -> int:
    return int(np.count_nonzero(flags if batch.keep is None else flags & batch.keep))


def totals_by_column(
    batch: Batch, listed: Array, depth: int, excluded: LabelSets | None, by_row: bool
) -> tuple[Totals, dict[str, Array]]:
    """For labels that mean the same in every row, unlike the columns of dicts by query."""
    truth, label_weight = batch.truth, batch.settings.label_weight
    if isinstance(label_weight, dict):
        raise OptionTypeError(LABEL_WEIGHT, " must be an array by column, since the scores are not dicts by query")
    member_weights = None if label_weight is None else label_weight[truth.columns]
    totals, figures, members = totals_of_hits(batch, listed, depth, member_weights, by_row)
    totals.sums["n_excluded_relevant"] = 0 if excluded is None else int(np.count_nonzero(excluded.holds(truth.cells)))
    pairs, shape = label_pairs(batch, listed, members != EMPTY), (batch.n_classes, 2 * len(batch.settings.k))
    # A report that keeps its rows anyway counts them only if it is asked.
    counts = PairCounts(shape, pending=(pairs,)) if by_row else count_soon(pairs, shape, batch.settings.n_threads)
    totals.sums["by_label"] = counts
    return totals, figures


def totals_of_hits(
    batch: Batch, listed: Array, depth: int, member_weights: Array | None, by_row: bool
) -> tuple[Totals, dict[str, Array], Array]:
    """The totals, the rows' figures, and each place's position among the relevant labels, or EMPTY for a miss."""
    members = np.full(listed.shape, EMPTY)
    table = np.zeros((batch.n_rows, len(batch.settings.k), len(FIGURES))) if by_row else None
    totals = batch.totals(listed, depth, members, table)
    if member_weights is not None:
        totals.sums.update(propensity_sums(batch, members, member_weights))
    if table is None:
        return totals, {}, members
    table[~batch.is_averaged] = np.nan
    return totals, dict(zip(FIGURES, table.transpose(2, 0, 1), strict=True)), members


def propensity_sums(batch: Batch, members: Array, member_weights: Array) -> dict[str, Array]:
    """At each k, the weight of the hits, and that of the rows' k heaviest relevant labels."""
    truth, depths = batch.truth, batch.depths(members)

    def within_depths(rows: Array, places: Array, weights: Array) -> Array:
        with np.errstate(over="ignore"):
            weights = weights if batch.weights is None else weights * batch.weights[rows]
            return np.asarray(np.bincount(places, weights, depths[-1]).cumsum()[depths - 1], np.float64)

    rows, places = np.nonzero(members != EMPTY)
    heaviest_first = largest_first(member_weights, truth.starts)
    ideal_places = np.arange(len(truth.rows)) - truth.starts[truth.rows]
    ideal = within_depths(truth.rows, ideal_places, heaviest_first)
    return {"psp_at": within_depths(rows, places, member_weights[members[rows, places]]), "ideal_psp_at": ideal}


def label_pairs(batch: Batch, listed: Array, is_hit: Array) -> PairRows:
    """Over the rows that are averaged, the pairs of "by_label", whose first is a label.

    The second is SUPPORT where the label is relevant, and i where the i-th smallest k is the first to retrieve it.
    A retrieval that is a hit counts at len(k) + i as well.
    """
    truth, n_ks = batch.truth, len(batch.settings.k)
    first_k = np.broadcast_to(batch.depths(listed).searchsorted(np.arange(listed.shape[1]), "right"), listed.shape)
    is_retrieved = (listed != EMPTY) & batch.is_averaged[:, None]
    labels = np.concatenate([truth.columns, listed[is_retrieved], listed[is_hit]])
    seconds = np.concatenate([np.full(len(truth.columns), SUPPORT), first_k[is_retrieved], n_ks + first_k[is_hit]])
    weights = batch.given_weights
    if weights is not None:
        weights = weights[np.concatenate([truth.rows, is_retrieved.nonzero()[0], is_hit.nonzero()[0]])]
    return labels, seconds, None, weights
