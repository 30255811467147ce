"""Rankings from scores, lists and dicts by query, against their definitions in plain NumPy."""

import io
import math

import numpy as np
import pytest
from scipy import sparse

import toprank
from reports import assert_same
from toprank import RankingEvaluator, evaluate_ranking, inverse_propensity

FIGURES = ("precision_at", "recall_at", "hit_at", "ndcg_at", "mrr_at", "map_at", "capped_map_at")


def of_lists(y_pred, relevance, k, exclude=None, **options):
    evaluator = RankingEvaluator(k, **options)
    evaluator.update_predictions(y_pred=y_pred, relevance=relevance, exclude=exclude)
    return evaluator.report()


def reloaded(evaluator):
    buffer = io.BytesIO()
    evaluator.save(buffer)
    return toprank.load(io.BytesIO(buffer.getvalue()))


def test_both_kinds_of_map():
    report = evaluate_ranking([[0.9, 0.8, 0.7, 0.6, 0.5]], [{1, 2, 3, 4}], 3)
    assert (report.map_at[3], report.capped_map_at[3], report.mrr_at[3]) == pytest.approx((7 / 24, 7 / 18, 1 / 2))


def test_mrr_stops_at_k():
    assert of_lists([[1, 0], [2, 3], [3, 1]], [0, 2, 0], 2, n_classes=4).mrr_at == {2: 0.5}


@pytest.mark.parametrize("relevance", [[[1, 3, 0]], [{1: 3, 0: 1}], [{0: 5e307, 1: 1.5e308, 2: 0}]])
def test_the_grade_is_the_gain(relevance):
    assert evaluate_ranking([[0.9, 0.5, 0.1]], relevance, 2).ndcg_at[2] == pytest.approx(0.796708, abs=1e-6)


@pytest.mark.parametrize("grade", [-1, -0.5, math.nan, math.inf])
def test_a_grade_is_finite_and_not_negative(grade):
    for relevance in ([[1, 0], [1, grade]], [{0}, {1: grade}]):
        with pytest.raises(toprank.RowError, match=r"relevance at row 1.*finite and not negative"):
            evaluate_ranking(np.eye(2), relevance)
        assert evaluate_ranking(np.eye(2), relevance, 1, where=[True, False]).ndcg_at == {1: 1}


def test_psp_is_a_ratio_of_sums():
    scores = [[0.9, 0.8, 0.1, 0.2], [0.1, 0.9, 0.2, 0.3]]
    assert evaluate_ranking(scores, [{0, 2}, {1}], 2, label_weight=[1, 2, 4, 1]).psp_at[2] == pytest.approx(3 / 7)


def test_neighbours_are_compared_as_sets():
    assert of_lists([[2, 0], [3, 4]], [[0, 2], [3, 1]], 2, n_classes=5).recall_at == {2: 0.75}


def test_a_negative_score_is_a_score():
    assert evaluate_ranking([-3, -1, -2], {1}, 1).precision_at == {1: 1}


def test_a_query_with_nothing_relevant_scores_zero():
    run, qrels = {"a": {"d": 1}, "b": {"d": 1}}, {"a": {"d": 1}, "b": {"d": 0}}
    assert evaluate_ranking(run, qrels, 1).precision_at == {1: 0.5}
    assert evaluate_ranking(run, qrels, 1, unlabeled="skip").precision_at == {1: 1}


def test_an_excluded_label_is_never_retrieved():
    report = evaluate_ranking([[0.5, 0.4, 0.3, -np.inf]], [{0, 3}], 3, exclude=[{0, 2}])
    assert report.per_label.retrieved[3].tolist() == [0, 1, 0, 1]
    assert (report.recall_at, report.mrr_at, report.n_excluded_relevant) == ({3: 0.5}, {3: 0.5}, 1)


def test_a_nan_is_an_error_unless_it_is_excluded_or_ranked_last():
    scores = [[np.nan, 1, np.nan]]
    with pytest.raises(toprank.RowError, match="scores at row 0, column 0 is NaN"):
        evaluate_ranking(scores, [{1}], 2)
    assert evaluate_ranking(scores, [{1}], 2, exclude=[{0, 2}]).n_tie_broken == 0
    assert evaluate_ranking(scores, [{1}], 2, nan_policy="last").n_tie_broken == 1


def row_figures(listed, grades, k, n_places):
    gains, n_relevant = grades[listed[:k]], np.count_nonzero(grades)
    places = np.flatnonzero(gains) + 1
    if not len(places):
        return [0] * len(FIGURES)
    found, ideal = ((some / np.log2(np.arange(len(some)) + 2)).sum() for some in (gains, np.sort(grades)[::-1][:k]))
    precisions = (np.arange(1, len(places) + 1) / places).sum()
    shares = len(places) / n_places, len(places) / n_relevant
    return [*shares, 1, found / ideal, 1 / places[0], precisions / n_relevant, precisions / min(k, n_relevant)]


class Case:
    """Random arguments, with many ties."""

    def __init__(self, rng):
        shape = n_rows, self.n_classes = int(rng.integers(1, 25)), int(rng.integers(2, 30))
        self.scores = rng.integers(0, rng.choice([4, 200]), shape) - 2.0
        self.grades = (rng.random(shape) < rng.random() / 2) * rng.integers(1, rng.choice([2, 5]), shape)
        self.grades[0, 0] = 1
        self.excluded = rng.random(shape) < rng.choice([0, 0.2, 0.9])
        self.where = (rng.random(n_rows) < rng.choice([0.7, 1])) | (np.arange(n_rows) == 0)
        self.weights = rng.integers(1, 9, n_rows) / 4 if rng.integers(2) else None
        self.ks = (rng.choice(35, 3, replace=False) + 1).tolist()
        self.options = {"unlabeled": str(rng.choice(["skip", "zero"])), "label_weight": 1 + rng.random(self.n_classes)}
        self.rows = {"exclude": self.excluded, "where": self.where, "sample_weight": self.weights}
        self.order = np.argsort(-self.scores, axis=1, kind="stable")
        self.lists = [order[~absent[order]] for order, absent in zip(self.order, self.excluded, strict=True)]

    def check(self, report):
        is_labeled, label_weight = self.grades.any(axis=1), self.options["label_weight"]
        averaged = self.where & (is_labeled | (self.options["unlabeled"] == "zero"))
        weights = averaged * (1 if self.weights is None else self.weights)
        assert (report.n_samples, report.n_unlabeled) == (self.where.sum(), (self.where & ~is_labeled).sum())
        assert report.n_excluded_relevant == (self.excluded & (self.grades > 0))[self.where].sum()
        for k in self.ks:
            n_places = min(k, report.n_classes or k)
            by_row = np.array([row_figures(*row, k, n_places) for row in zip(self.lists, self.grades, strict=True)])
            for name, values in zip(FIGURES, by_row.T, strict=True):
                assert getattr(report, name)[k] == pytest.approx(np.average(values, weights=weights)), name
                if report.per_row is not None:
                    np.testing.assert_allclose(getattr(report.per_row, name)[k], np.where(averaged, values, np.nan))
            retrieved = np.array([np.isin(np.arange(self.n_classes), listed[:k]) for listed in self.lists])
            hits = weights @ (retrieved & (self.grades > 0))
            heaviest = np.sort((self.grades > 0) * label_weight)[:, ::-1][:, :k].sum(axis=1)
            assert report.psp_at[k] == pytest.approx(hits @ label_weight / (weights @ heaviest))
            if report.n_classes is not None:
                assert report.coverage_at[k] == pytest.approx(retrieved[averaged].any(axis=0).mean())
                np.testing.assert_allclose(report.per_label.support, weights @ (self.grades > 0))
                np.testing.assert_allclose(report.per_label.retrieved[k], weights @ retrieved)
                np.testing.assert_allclose(report.per_label.hits[k], hits)

    def n_tie_broken(self):
        best = [scores[listed[: max(self.ks) + 1]] for scores, listed in zip(self.scores, self.lists, strict=True)]
        return (self.where & [len(set(some)) < len(some) for some in best]).sum()


def as_dicts(matrix):
    return [dict(enumerate(row.tolist())) for row in matrix]


@pytest.mark.usefixtures("tiny_blocks")
@pytest.mark.parametrize("form", ["dense", "sparse", "dicts"])
def test_scores_against_numpy(rng, cases, form):
    convert = (
        pytest.importorskip("scipy.sparse").csc_array if form == "sparse" else as_dicts if form == "dicts" else None
    )
    for _ in cases:
        case = Case(rng)
        relevance = convert(case.grades) if convert else case.grades
        report = evaluate_ranking(case.scores, relevance, case.ks, **case.rows, **case.options)
        case.check(report)
        assert report.n_tie_broken == case.n_tie_broken()


def test_dicts_by_query_against_numpy(rng, cases):
    def by_position(values):
        return None if values is None else dict(enumerate(values))

    for _ in cases:
        case = Case(rng)
        report = evaluate_ranking(
            by_position(as_dicts(case.scores)) | {99: {0: 1}},
            by_position(as_dicts(case.grades)),
            case.ks,
            exclude=by_position(map(np.flatnonzero, case.excluded)),
            where=by_position(case.where),
            sample_weight=by_position(case.weights),
            unlabeled=case.options["unlabeled"],
            label_weight=by_position(case.options["label_weight"]),
        )
        case.check(report)
        assert (report.n_tie_broken, report.n_ignored) == (case.n_tie_broken(), 1 + (~case.where).sum())


def test_lists_against_numpy(rng, cases):
    for _ in cases:
        case = Case(rng)
        ragged = [listed.tolist() for listed in case.lists]
        for y_pred in (case.order, ragged):
            evaluator = RankingEvaluator(case.ks, n_classes=case.n_classes, **case.options)
            evaluator.update_predictions(y_pred=y_pred, relevance=case.grades, **case.rows)
            case.check(evaluator.report())
            assert evaluator.report().n_tie_broken is None


def test_any_split_merges_to_one_call(rng, cases):
    for _ in cases[::3]:
        case = Case(rng)
        rows = {"scores": case.scores, "relevance": case.grades} | case.rows
        total, n_rows = RankingEvaluator(case.ks, **case.options), len(case.scores)
        for some in np.split(rng.permutation(n_rows), np.sort(rng.integers(0, n_rows + 1, 3))):
            part = RankingEvaluator(case.ks, **case.options)
            part.update(**{name: values[some] for name, values in rows.items() if values is not None})
            total = reloaded(total.merge(reloaded(part)))
        assert_same(total.report(), evaluate_ranking(k=case.ks, **rows, **case.options), rel=1e-6)


def test_the_multilabel_report_has_the_same_figures(rng):
    scores, truth = rng.integers(0, 9, (5, 30, 12)), rng.random((5, 30, 12)) < 0.2
    ranking, multilabel = (
        call(scores, truth, (1, 4), axis=1) for call in (evaluate_ranking, toprank.evaluate_multilabel)
    )
    assert [getattr(ranking, name) for name in FIGURES] == [getattr(multilabel, name) for name in FIGURES]


def test_a_list_is_just_short_but_an_array_was_cut():
    assert of_lists([[4, 7], [2, 1]], [{7}, {0}], 4, n_classes=9).precision_at == {4: 1 / 8}
    with pytest.raises(ValueError, match="k=4 needs more classes in a row than the 2 in y_pred"):
        of_lists(np.array([[4, 7], [2, 1]]), [{7}, {0}], 4, n_classes=9)


def test_lists_are_looked_up_and_close_up_over_exclusions():
    y_pred, exclude = [["c", -1, "a"], [], ["b", "c"]], [{"c"}, set(), {"b"}]
    report = of_lists(y_pred, [{"a": 2}, {"a"}, ["c"]], 2, exclude, classes=["a", "b", "c"])
    assert report.mrr_at == {2: (1 / 2 + 0 + 1) / 3}


@pytest.mark.parametrize(
    ("y_pred", "message"),
    [
        ([[0], [1, 2, 1]], "row 1 lists 1 more than once"),
        (np.array([[0, 1], [2, 2]]), "row 1 lists 2 more than once"),
        ([[0], [1, 5]], "row 1 has a label that is 5"),
        ([[0], {1, 2}], "row 1 is a set"),
        ([[0]], "relevance has shape"),
    ],
)
def test_bad_lists(y_pred, message):
    with pytest.raises(ValueError, match=message):
        of_lists(y_pred, [{0}, {1}], 1, n_classes=5)


RUN, QRELS = {"a": {"x": 2, "y": 1}, "b": {"x": 1}}, {"a": {"y": 1}, "b": {"x": 1}}


@pytest.mark.parametrize(
    ("scores", "relevance", "options", "message"),
    [
        (np.eye(2), [0, 1], {"label_weight": [1]}, "has 1 weights, but there are 2"),
        (np.eye(2), [0, 1], {"label_weight": [1, -1]}, "finite and non-negative"),
        (np.eye(2), [0, 1], {"label_weight": {0: 1, 1: 1}}, "must be an array by column"),
        (np.eye(2), [0, 1], {"unlabeled": "drop"}, "unlabeled must be one of"),
        (np.eye(2), QRELS, {}, "relevance is one dict"),
        (np.eye(2), [{0: "high"}, {}], {}, "grade for 0 that is 'high'"),
        (RUN, QRELS, {"label_weight": [1, 1]}, "must be a dict by document"),
        (RUN, QRELS, {"classes": ["x", "y"]}, "have no columns"),
        (RUN, QRELS, {"where": [True, True]}, "where must be a dict by query"),
        (RUN, QRELS, {"sample_weight": {"a": 1}}, "lacks the query 'b'"),
        (RUN, QRELS, {"sample_weight": {"a": 1, "b": -1}}, "of the query 'b' is -1"),
    ],
)
def test_bad_arguments(scores, relevance, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate_ranking(scores, relevance, **options)


def test_a_dropped_query_may_hold_anything():
    report = evaluate_ranking(RUN | {"b": {"x": math.nan}}, QRELS | {"b": None}, 2, where={"a": True, "b": False})
    assert (report.mrr_at, report.n_ignored) == ({2: 0.5}, 1)


def test_dicts_by_query_merge_and_save():
    parts = [RankingEvaluator((1, 50), label_weight={"x": 1, "y": 3}) for _ in RUN]
    for part, query in zip(parts, RUN, strict=True):
        part.update({query: RUN[query]}, {query: QRELS[query]})
    whole = evaluate_ranking(RUN, QRELS, (1, 50), label_weight={"y": 3, "x": 1})
    assert_same(reloaded(parts[0]).merge(reloaded(parts[1])).report(), whole)
    assert (whole.psp_at[1], whole.precision_at[50], whole.per_row.index) == (1 / 4, 1 / 50, ["a", "b"])


def test_what_does_not_merge():
    for options in ({"label_weight": [1, 3]}, {}, {"label_weight": {0: 1}}):
        with pytest.raises(ValueError, match="differ in label_weight"):
            RankingEvaluator(label_weight=[1, 2]).merge(RankingEvaluator(**options))
    with pytest.raises(ValueError, match="differ in unlabeled"):
        RankingEvaluator(unlabeled="zero").merge(RankingEvaluator(unlabeled="skip"))
    of_dicts, of_matrices = RankingEvaluator(), RankingEvaluator()
    of_dicts.update(RUN, QRELS)
    of_matrices.update(np.eye(2), [0, 1])
    for one, other in ((of_dicts, of_matrices), (of_matrices, of_dicts)):
        with pytest.raises(ValueError, match="dicts by query do not add up"):
            one.merge(other)


def test_frames_names_are_honoured():
    pd = pytest.importorskip("pandas")
    scores = pd.DataFrame([[0.9, 0.5, 0.1], [0.2, 0.7, 0.4]], ["ann", "bo"], ["a", "b", "c"])
    report = evaluate_ranking(scores, [{"b": 2}, {"c": 1}], 2, exclude=[{"a"}, set()])
    assert report.per_row.to_pandas()["mrr_at_2"].to_dict() == {"ann": 1, "bo": 0.5}
    assert of_lists(pd.Series([["c", "a"], ["b"]], scores.index), scores > 0.6, 2).mrr_at == {2: 0.75}
    with pytest.raises(ValueError, match="same index in different orders"):
        evaluate_ranking(scores, (scores > 0.6)[::-1])
    with pytest.raises(ValueError, match="put the columns in one order"):
        evaluate_ranking(scores, (scores > 0.6)[["c", "b", "a"]])
    for given, options in ((scores, {}), (scores.to_numpy(), {"classes": ["a", "b", "c"]})):
        with pytest.raises(ValueError, match="in label_weight"):
            evaluate_ranking(given, [{"a"}, {"b"}], label_weight=pd.Series({"c": 1, "b": 2, "a": 3}), **options)


def test_integers_that_could_be_grades_or_labels_do_not_tell_the_width():
    with pytest.raises(ValueError, match="set n_classes"):
        of_lists([[0, 1], [1, 0]], [[0, 2], [1, 3]], 2)
    with pytest.raises(ValueError, match="set n_classes"):
        inverse_propensity([[0, 2], [1, 3], [0, 1]])
    assert of_lists([[1, 0]], [[0, 2, 0]], 1).ndcg_at == {1: 1}


def test_inverse_propensity(rng):
    train = rng.random((50, 7)) < np.linspace(0, 1, 7)
    expected = 1 + (np.log(50) - 1) * 3.6**0.6 * (train.sum(axis=0) + 2.6) ** -0.6
    sets = [set(np.flatnonzero(row)) for row in train]
    np.testing.assert_allclose(inverse_propensity(train, 0.6, 2.6), expected)
    np.testing.assert_allclose(inverse_propensity(sets, 0.6, 2.6, n_classes=7), expected)
    with pytest.raises(ValueError, match="set n_classes"):
        inverse_propensity(sets)
    with pytest.raises(ValueError, match="b above 0"):
        inverse_propensity(train, b=0)
    with pytest.raises(ValueError, match="at least 3 rows"):
        inverse_propensity(train[:2])


def test_parts_of_a_run_are_refused_beside_all_the_judgments(tmp_path):
    qrels = {"p": {"a": 1}, "q": {"a": 1}, "unanswered": {"a": 1}}
    whole, first, second = RankingEvaluator(1), RankingEvaluator(1), RankingEvaluator(1)
    first.update({"p": {"a": 1.0}}, qrels)
    second.update({"q": {"a": 1.0}}, dict(reversed(qrels.items())))
    second.save(tmp_path / "second.npz")
    with pytest.raises(ValueError, match="2 batches had the same judgments"):
        first.merge(toprank.load(tmp_path / "second.npz")).report()
    whole.update({"p": {"a": 1.0}}, qrels, where={"p": True, "q": False, "unanswered": False})
    whole.update({"q": {"a": 1.0}}, qrels, where={"p": False, "q": True, "unanswered": True})
    assert whole.report().hit_at == {1: 2 / 3}


def test_a_sparse_matrix_of_another_width_is_told_to_resize():
    with pytest.raises(ValueError, match="resize it"):
        evaluate_ranking(np.ones((2, 4)), sparse.csr_array(np.ones((2, 3))))
