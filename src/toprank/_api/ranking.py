"""The streaming evaluator of rankings, and the one-call function that adds each row's figures."""

from collections.abc import Mapping
from typing import Any

from toprank._api.accumulator import Accumulator
from toprank._inputs.by_query import is_by_query
from toprank._inputs.columns import NO_NAMES, ColumnNames
from toprank._inputs.errors import CLASSES, SCORES, Option, OptionTypeError
from toprank._inputs.label_sets import RELEVANCE, GivenLabels
from toprank._inputs.label_weight import LABEL_WEIGHT
from toprank._inputs.libraries import is_sparse
from toprank._inputs.names import check_class_order, index_of_rows, rows_and_classes
from toprank._inputs.options import Integer, Ks, NanPolicy
from toprank._inputs.ranked_lists import RankedLists
from toprank._inputs.settings import Settings, Unlabeled, read_settings
from toprank._reports.ranking import PerRow, RankingReport
from toprank._totals.ranking import Ranked, check_judged_once, rank_by_query, rank_lists, rank_scores
from toprank._totals.totals import BY_QUERY


class RankingEvaluator(Accumulator):
    """Evaluate rankings, a batch at a time.

    It gives all that `evaluate_ranking` does except `per_row`. Equal scores go to the lower index, or to the document
    that is listed first. Give each batch of a run the judgments of its own queries alone.

    Parameters
    ----------
    k : int or sequence of int, default (1, 5, 10)
        The k of each figure at k.
    unlabeled : {"skip", "zero"}, optional
        Whether a row with nothing relevant is left out or scores 0. The default is "zero" for dicts by query, as in
        trec_eval, and "skip" otherwise.
    label_weight : array-like of shape (labels,) or dict, optional
        Each label's weight, as from `inverse_propensity`, which turns on `psp_at`. Beside dicts by query, it is a dict
        by document.
    n_classes : int, optional
        The number of labels. A matrix tells it by its width, but sets and lists do not.
    class_names : sequence of shape (labels,) or dict, optional
        What to print for each label: a list, or a dict by column.
    axis : int, default -1
        The axis along which the labels lie.
    classes : sequence of shape (labels,), optional
        Each column's label. With it, the members of sets and lists are looked up, and are never read as indices.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use. By default a large call uses every core that it is allowed.

    Examples
    --------
    >>> evaluator = RankingEvaluator(k=2)
    >>> evaluator.update([[0.9, 0.1, 0.8]], [{0}])
    >>> evaluator.update([[0.2, 0.7, 0.4]], [{2}])
    >>> evaluator.report().mrr_at
    {2: 0.75}
    """

    def __init__(
        self,
        k: Ks = (1, 5, 10),
        *,
        unlabeled: Unlabeled = None,
        label_weight: Any = None,
        n_classes: Integer | None = None,
        class_names: Any = None,
        axis: Integer = -1,
        classes: Any = None,
        nan_policy: NanPolicy = "raise",
        n_threads: Integer | None = None,
    ) -> None:
        settings = read_settings(
            k,
            unlabeled=unlabeled,
            label_weight=label_weight,
            n_classes=n_classes,
            class_names=class_names,
            axis=axis,
            classes=classes,
            nan_policy=nan_policy,
            n_threads=n_threads,
        )
        super().__init__(settings)
        self._weighted_labels, _ = rows_and_classes(label_weight, -1)  # a Series' index
        check_class_order(LABEL_WEIGHT, self._weighted_labels, CLASSES, settings.reader.listed())

    def update(
        self, scores: Any, relevance: Any, *, exclude: Any = None, where: Any = None, sample_weight: Any = None
    ) -> None:
        """Add a batch of scores. A batch that is refused changes nothing.

        Parameters
        ----------
        scores : array-like, sparse matrix or Product of shape (..., labels), or dict
            A score for each label, where higher is better, or ``{query: {document: score}}``. A label with no stored
            score was not retrieved.
        relevance : array-like or sparse matrix of shape (..., labels), sequence of sets or of dicts, or dict
            Each row's relevant labels: a set or a list of them, or their grades in a matrix or a dict. A grade above 0
            is relevant, and is nDCG's gain. Beside dicts by query, it is ``{query: {document: grade}}``.
        exclude : sequence of sets, sparse matrix, array-like or dict, optional
            For each row or query, the labels that are not candidates. A relevant one among them is a miss.
        where : array-like of bool, of shape (...), or dict by query, optional
            The rows to judge. The others are dropped, and may hold anything.
        sample_weight : array-like of shape (...), or dict by query, optional
            Each row's weight, which is finite and not negative.

        Examples
        --------
        >>> evaluator = RankingEvaluator(k=1)
        >>> evaluator.update([[0.9, 0.1, 0.8]], [{2}], exclude=[{0}])
        >>> evaluator.report().precision_at
        {1: 1.0}
        """
        ranked, _, columns = self._rank(scores, relevance, exclude, where, sample_weight, by_row=False)
        self._add((ranked.totals, columns))

    def update_predictions(
        self, *, y_pred: Any, relevance: Any, exclude: Any = None, where: Any = None, sample_weight: Any = None
    ) -> None:
        """Add a batch of ranked lists, where there are no scores.

        Unless `relevance` is a matrix, the labels must be known, from `n_classes`, `classes` or an earlier batch.

        Parameters
        ----------
        y_pred : sequence of lists, or array of shape (..., places)
            Each row's labels, best first, none of them twice. An empty place holds -1. A list may have any length,
            and the places that it lacks are misses. An array was cut at its width, so a k beyond that is an error.
        relevance : array-like or sparse matrix of shape (..., labels), sequence of sets or of dicts
            Each row's relevant labels: a set or a list of them, or their grades in a matrix or a dict. A grade above 0
            is relevant, and is nDCG's gain.
        exclude : sequence of sets, sparse matrix or array-like, optional
            For each row, the labels to take out of its list. Those after them move up.
        where : array-like of bool, of shape (...), optional
            The rows to judge. The others are dropped, and may hold anything.
        sample_weight : array-like of shape (...), optional
            Each row's weight, which is finite and not negative.

        Examples
        --------
        >>> evaluator = RankingEvaluator(k=2, n_classes=9)
        >>> evaluator.update_predictions(y_pred=[[4, 7, 3], [2]], relevance=[{7, 8}, {2}])
        >>> evaluator.report().mrr_at
        {2: 0.75}
        """
        lists = RankedLists(y_pred, self._settings.axis)
        rows = {"relevance": relevance, "exclude": exclude, "where": where, "sample_weight": sample_weight}
        settings, columns = self._read_names({"y_pred": y_pred, **rows})
        given = open_relevance(relevance, settings.axis)
        n_classes = self._known_n_classes(given.layout(len(lists.row_shape) + 1)[1])
        self._add((rank_lists(settings, n_classes, lists, given, exclude, where, sample_weight), columns))

    def report(self) -> RankingReport:
        """Report on the rows so far. It is an error if none has been judged.

        Returns
        -------
        RankingReport
            A snapshot, which later updates do not change.

        Examples
        --------
        >>> evaluator = RankingEvaluator(k=1)
        >>> evaluator.update([[0.9, 0.1], [0.6, 0.4]], [{0}, {1}])
        >>> evaluator.report().hit_at
        {1: 0.5}
        """
        settings, totals = self._snapshot()
        check_judged_once(totals)
        return RankingReport(settings, totals, None)

    def _rank(
        self, scores: Any, relevance: Any, exclude: Any, where: Any, sample_weight: Any, by_row: bool
    ) -> tuple[Ranked, Settings, ColumnNames]:
        if is_by_query(scores):
            ranked = rank_by_query(self._settings, scores, relevance, exclude, where, sample_weight, by_row)
            return ranked, self._settings, NO_NAMES
        rows = {"relevance": relevance, "exclude": exclude, "where": where, "sample_weight": sample_weight}
        settings, columns = self._read_names({"scores": scores, **rows})
        given = open_relevance(relevance, settings.axis)
        return rank_scores(settings, scores, given, exclude, where, sample_weight, by_row), settings, columns

    def _read_names(self, arguments: Mapping[str, Any]) -> tuple[Settings, ColumnNames]:
        settings, columns = super()._read_names(arguments)
        for names in columns.seen:
            check_class_order(LABEL_WEIGHT, self._weighted_labels, "the columns", names)
        return settings, columns

    def _check_width(self, n_classes: int, before: int | None) -> None:
        if before is not None and (before == BY_QUERY) != (n_classes == BY_QUERY):
            raise ValueError("dicts by query do not add up with matrices or lists; keep an evaluator for each")
        super()._check_width(n_classes, before)


def open_relevance(relevance: Any, axis: int) -> GivenLabels:
    if isinstance(relevance, Mapping) and not is_sparse(relevance):
        raise OptionTypeError(
            *(Option("relevance"), " is one dict, which suits only ", SCORES, " that are dicts by query; "),
            "pass a list with a set or a dict for each row",
        )
    return GivenLabels(relevance, axis, RELEVANCE)


def evaluate_ranking(
    scores: Any,
    relevance: Any,
    k: Ks = (1, 5, 10),
    *,
    exclude: Any = None,
    unlabeled: Unlabeled = None,
    label_weight: Any = None,
    where: Any = None,
    sample_weight: Any = None,
    n_classes: Integer | None = None,
    class_names: Any = None,
    axis: Integer = -1,
    classes: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> RankingReport:
    """Evaluate each row's best k labels, as for a recommender, a retriever or an extreme classifier.

    Equal scores go to the lower index, or to the document that is listed first.

    Parameters
    ----------
    scores : array-like, sparse matrix or Product of shape (..., labels), or dict
        A score for each label, where higher is better, or ``{query: {document: score}}``. A label with no stored
        score was not retrieved.
    relevance : array-like or sparse matrix of shape (..., labels), sequence of sets or of dicts, or dict
        Each row's relevant labels: a set or a list of them, or their grades in a matrix or a dict. A grade above 0
        is relevant, and is nDCG's gain. Beside dicts by query, it is ``{query: {document: grade}}``.
    k : int or sequence of int, default (1, 5, 10)
        The k of each figure at k.
    exclude : sequence of sets, sparse matrix, array-like or dict, optional
        For each row or query, the labels that are not candidates. A relevant one among them is a miss.
    unlabeled : {"skip", "zero"}, optional
        Whether a row with nothing relevant is left out or scores 0. The default is "zero" for dicts by query, as in
        trec_eval, and "skip" otherwise.
    label_weight : array-like of shape (labels,) or dict, optional
        Each label's weight, as from `inverse_propensity`, which turns on `psp_at`. Beside dicts by query, it is a dict
        by document.
    where : array-like of bool, of shape (...), or dict by query, optional
        The rows to judge. The others are dropped, and may hold anything.
    sample_weight : array-like of shape (...), or dict by query, optional
        Each row's weight, which is finite and not negative.
    n_classes : int, optional
        The number of labels. A matrix tells it by its width, but sets and lists do not.
    class_names : sequence of shape (labels,) or dict, optional
        What to print for each label: a list, or a dict by column.
    axis : int, default -1
        The axis along which the labels lie.
    classes : sequence of shape (labels,), optional
        Each column's label. With it, the members of sets and lists are looked up, and are never read as indices.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use. By default a large call uses every core that it is allowed.

    Returns
    -------
    RankingReport
        The figures at each k, with their intervals, by label and by row. Print it for a summary.

    Examples
    --------
    >>> evaluate_ranking([[0.9, 0.5, 0.1], [0.2, 0.7, 0.4]], [{1}, {2}], k=2, exclude=[{0}, set()]).mrr_at
    {2: 0.75}
    >>> run, qrels = {"q": {"a": 2.5, "b": 1.0}}, {"q": {"b": 1, "c": 2}}
    >>> evaluate_ranking(run, qrels, k=2).recall_at
    {2: 0.5}
    """
    evaluator = RankingEvaluator(
        k,
        unlabeled=unlabeled,
        label_weight=label_weight,
        n_classes=n_classes,
        class_names=class_names,
        axis=axis,
        classes=classes,
        nan_policy=nan_policy,
        n_threads=n_threads,
    )
    ranked, settings, _ = evaluator._rank(scores, relevance, exclude, where, sample_weight, by_row=True)
    indexes = ranked.queries, *(index_of_rows(one, ranked.row_shape, axis) for one in (relevance, scores))
    index = next((one for one in indexes if one is not None), None)
    return RankingReport(settings, ranked.totals, PerRow(ranked.figures, index))
