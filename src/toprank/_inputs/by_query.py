"""A run and its judgments as retrieval holds them, in dicts by query, joined into arrays."""

import itertools
import math
import numbers
from collections.abc import Collection, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from toprank._inputs.errors import SCORES, Option, OptionTypeError, OptionValueError
from toprank._inputs.label_sets import LabelSets
from toprank._inputs.libraries import Array
from toprank._inputs.predictions import EMPTY
from toprank._inputs.queries import BadScoreError, BestDocuments

RELEVANCE, EXCLUDE, LABEL_WEIGHT = Option("relevance"), Option("exclude"), Option("label_weight")


class JoinedRun(NamedTuple):
    """A row for each judged query. A row's columns are its own relevant documents, so no document needs a number."""

    queries: list[Any]
    n_ignored: int  # the run's queries that were not judged
    relevance: LabelSets
    listed: Array  # best first, with EMPTY for a document that is not relevant
    member_weights: Array | None
    is_tie_broken: Array
    n_excluded_relevant: int


def is_by_query(scores: Any) -> bool:
    return isinstance(scores, Mapping)


def join_by_query(
    run: Mapping[Any, Any], qrels: Any, depth: int, *, exclude: Any, label_weight: Any, allow_nan: bool
) -> JoinedRun:
    for option, value in ((RELEVANCE, qrels), (EXCLUDE, exclude), (LABEL_WEIGHT, label_weight)):
        if not isinstance(value, Mapping) and (value is not None or option is RELEVANCE):
            raise OptionTypeError(SCORES, " is a dict, so ", option, f" must be one too, not a {type(value).__name__}")
    queries = list(qrels)
    judged = [grades_of(query, qrels[query]) for query in queries]
    results = [results_of(query, run[query]) if query in run else {} for query in queries]
    excluded = [documents_of(EXCLUDE, query, exclude[query]) if query in (exclude or ()) else None for query in queries]
    check_spelt_alike("queries", run, RELEVANCE, qrels)
    check_spelt_alike("queries", run, EXCLUDE, exclude or ())
    for option, others in ((RELEVANCE, judged), (EXCLUDE, excluded)):
        check_spelt_alike("documents", first_of_each(results), option, first_of_each(others))
    if run and qrels and not any(map(run.__contains__, queries)):
        ours, theirs = next(iter(run)), queries[0]
        raise OptionValueError(SCORES, " and ", RELEVANCE, f" share no query: they start with {ours!r} and {theirs!r}")

    depth = min(depth, max(map(len, results), default=0)) or 1
    finder, listed = BestDocuments(depth, allow_nan), np.full((len(queries), depth), EMPTY)
    is_tie_broken, n_excluded_relevant = np.zeros(len(queries), bool), 0
    for row, (scores, grades, absent) in enumerate(zip(results, judged, excluded, strict=True)):
        try:
            best, is_tie_broken[row] = finder.of(scores, absent)
        except BadScoreError as error:
            raise score_error(queries[row], error.args[0], scores[error.args[0]]) from None
        columns = dict(zip(grades, itertools.count()))
        listed[row, : len(best)] = [*map(columns.get, best, itertools.repeat(EMPTY))]
        n_excluded_relevant += len(grades.keys() & absent) if absent else 0
    return JoinedRun(
        queries=queries,
        n_ignored=len(run) - sum(map(run.__contains__, queries)),
        relevance=as_label_sets(judged),
        listed=listed,
        member_weights=None if label_weight is None else weights_of(judged, label_weight),
        is_tie_broken=is_tie_broken,
        n_excluded_relevant=n_excluded_relevant,
    )


def results_of(query: Any, scores: Any) -> dict[Any, Any]:
    if not isinstance(scores, Mapping):
        kind = type(scores).__name__
        raise OptionTypeError(SCORES, f" has a {kind} for query {query!r}, but needs a dict of scores by document")
    # A subclass may keep an order of its own, which decides ties.
    return scores if type(scores) is dict else dict(scores.items())


def documents_of(option: Option, query: Any, documents: Any) -> Set[Any]:
    if isinstance(documents, str | bytes) or not np.iterable(documents):
        return {documents}
    try:
        return documents if isinstance(documents, Set) else set(getattr(documents, "tolist", lambda: documents)())
    except TypeError:
        raise OptionTypeError(option, f" must list the documents of query {query!r} one by one") from None


def grades_of(query: Any, judgments: Any) -> dict[Any, float]:
    """Of the relevant documents alone. A negative grade is 0, as in TREC's files."""
    if not isinstance(judgments, Mapping):
        return dict.fromkeys(documents_of(RELEVANCE, query, judgments), 1)
    for document, grade in judgments.items():
        if type(grade) is not int and not (isinstance(grade, numbers.Real | np.bool_) and math.isfinite(grade)):
            problem = f" gives {grade!r} to document {document!r} of query {query!r}, but a grade is a finite number"
            raise OptionValueError(RELEVANCE, problem)
    return {document: grade for document, grade in judgments.items() if grade > 0}


def first_of_each(rows: list[Any]) -> list[Any]:
    return [next(iter(row)) for row in rows if row]


def check_spelt_alike(what: str, ours: Collection[Any], option: Option, theirs: Collection[Any]) -> None:
    """Ids that are text on one side and numbers on the other would match nothing, and score 0 unnoticed."""
    our_kinds, their_kinds = ({(isinstance(one, str), isinstance(one, bytes)) for one in ids} for ids in (ours, theirs))
    if our_kinds and their_kinds and our_kinds.isdisjoint(their_kinds):
        raise OptionTypeError(
            *(SCORES, f" has {what} such as {next(iter(ours))!r}, but ", option),
            f" such as {next(iter(theirs))!r}; give both the same type",
        )


def score_error(query: Any, document: Any, score: Any) -> ValueError:
    place = f" gives {score!r} to document {document!r} of query {query!r}"
    if isinstance(score, numbers.Real) and score != score:
        return OptionValueError(SCORES, place, "; to rank NaN after every number, pass ", Option("nan_policy", "last"))
    return OptionValueError(SCORES, place, ", but a score is a number that a float holds exactly")


def as_label_sets(judged: list[dict[Any, float]]) -> LabelSets:
    lengths = np.fromiter(map(len, judged), np.int64, len(judged))
    width = int(lengths.max(initial=1))
    cells = np.arange(lengths.sum()) + (np.arange(len(judged)) * width - (lengths.cumsum() - lengths)).repeat(lengths)
    grades = np.fromiter(itertools.chain.from_iterable(map(dict.values, judged)), float, len(cells))
    return LabelSets(cells, len(judged), width, grades)


def weights_of(judged: list[dict[Any, float]], label_weight: Mapping[Any, Any]) -> Array:
    documents = [*itertools.chain.from_iterable(judged)]
    for document in documents:
        if document not in label_weight:
            raise OptionValueError(LABEL_WEIGHT, f" has no weight for the relevant document {document!r}")
    return np.array([label_weight[document] for document in documents], float)
