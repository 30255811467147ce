"""The ranking report's intervals, tables, notes and ways out."""

import json
import pickle

import numpy as np
import pytest
import scipy.stats

import toprank

MEANS = ["precision_at", "recall_at", "hit_at", "ndcg_at", "mrr_at", "map_at", "capped_map_at"]
KS = (5, 1, 30, 3)
RUN = {"a": {"x": 2.0, "y": 1.0}, "b": {"x": 1.0}, "unjudged": {"x": 1.0}}
QRELS = {"a": {"y": 1}, "b": {"x": 0}, "unanswered": {"x": 1}}


def draw(rng, n_rows=80, n_labels=12):
    relevance = rng.random((n_rows, n_labels)) < 0.2
    relevance[0], relevance[1, 0] = False, True
    return rng.random((n_rows, n_labels)), relevance


def words_of(report):
    return " ".join(str(report).split())


@pytest.mark.parametrize("unlabeled", ["skip", "zero"])
@pytest.mark.parametrize("weighted", [False, True])
def test_means_and_intervals_are_those_of_the_rows(rng, unlabeled, weighted):
    weights = rng.random(80) if weighted else np.ones(80)
    report = toprank.evaluate_ranking(*draw(rng), KS, unlabeled=unlabeled, sample_weight=weights if weighted else None)
    assert list(report.interval) == MEANS
    for name in MEANS:
        assert list(getattr(report, name)) == list(report.interval[name]) == list(report.ks)
        for k in (1, 3, 5):
            values = getattr(report.per_row, name)[k]
            assert np.isnan(values).sum() == (report.n_unlabeled if unlabeled == "skip" else 0)
            kept, values = weights[~np.isnan(values)], values[~np.isnan(values)]
            mean, n = np.average(values, weights=kept), kept.sum() ** 2 / (kept**2).sum()
            expected = scipy.stats.t.interval(0.95, n - 1, mean, np.sqrt(np.cov(values, aweights=kept) / n))
            assert getattr(report, name)[k] == pytest.approx(mean)
            assert report.interval[name][k] == pytest.approx(np.clip(expected, 0, 1))


@pytest.mark.parametrize("n_rows", [2, 5, 1000])
def test_equal_rows_leave_room_for_doubt(n_rows):
    report = toprank.evaluate_ranking([[3, 2, 1, 0]] * n_rows, [{2}] * n_rows, k=(1, 3))
    exact = scipy.stats.binomtest(0, n_rows).proportion_ci().high
    assert report.interval["hit_at"] == {1: pytest.approx((0, exact)), 3: pytest.approx((1 - exact, 1))}
    assert report.interval["mrr_at"][3] == pytest.approx(((1 - exact) / 3, 1 / 3 + exact * 2 / 3))


def test_one_row_says_nothing_of_the_mean():
    assert toprank.evaluate_ranking([[2, 1]], [{1}], k=2).interval["mrr_at"][2] == (0, 1)
    lopsided = toprank.evaluate_ranking([[2, 1]] * 2, [{1}, {0}], k=2, sample_weight=[1, 1e-6])
    assert lopsided.interval["mrr_at"][2] == (0, 1)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_an_interval_does_not_depend_on_the_weights_scale(rng, scale):
    data, weights = draw(rng), rng.random(80)
    plain, scaled = (
        toprank.evaluate_ranking(*data, 3, unlabeled="zero", sample_weight=weights * s) for s in (1, scale)
    )
    assert scaled.interval["ndcg_at"][3] == pytest.approx(plain.interval["ndcg_at"][3])


def test_the_multilabel_report_has_the_same_figures(rng):
    data, weights = draw(rng), rng.random(80)
    ranking = toprank.evaluate_ranking(*data, KS, sample_weight=weights)
    multilabel = toprank.evaluate_multilabel(*data, KS, sample_weight=weights)
    for name in MEANS:
        assert getattr(multilabel, name) == pytest.approx(getattr(ranking, name))
        assert multilabel.interval[name][3] == pytest.approx(ranking.interval[name][3])
    [line] = [line for line in str(multilabel).splitlines() if "mean AP by label  " in line]
    assert "MAP" not in line


@pytest.mark.parametrize("weighted", [False, True])
def test_the_counts_by_label(rng, weighted):
    scores, relevance = draw(rng, 9, 40)
    weights = rng.integers(0, 3, 9) / 2 + np.eye(9)[1] if weighted else np.ones(9, int)
    report = toprank.evaluate_ranking(scores, relevance, KS, sample_weight=weights if weighted else None)
    places = np.argsort(np.argsort(-scores))
    weights = weights * relevance.any(axis=1)  # a row that the means leave out retrieves nothing
    assert report.per_label.support.dtype == weights.dtype
    np.testing.assert_allclose(report.per_label.support, weights @ relevance)
    for k in KS:
        np.testing.assert_allclose(report.per_label.retrieved[k], weights @ (places < k))
        np.testing.assert_allclose(report.per_label.hits[k], weights @ ((places < k) & relevance))
        assert report.coverage_at[k] == np.mean(weights @ (places < k) > 0)
        assert not report.per_label.hits[k].flags.writeable


def test_the_tables_keep_the_callers_names():
    pandas = pytest.importorskip("pandas")
    scores = pandas.DataFrame([[0.8, 0.2], [0.3, 0.7]], index=pandas.Index(["ann", "bo"], name="user"))
    report = toprank.evaluate_ranking(scores, [{0}, {0}], k=1, class_names=["tea", "jam"])
    rows = report.per_row.to_pandas()
    assert (rows.index.name, rows["hit_at_1"].to_dict()) == ("user", {"ann": 1, "bo": 0})
    assert rows.mean().to_dict().items() <= report.scalars().items()
    assert report.per_label.to_pandas().loc["tea"].to_dict() == {"support": 2, "retrieved_at_1": 1, "hits_at_1": 1}
    by_query = toprank.evaluate_ranking(RUN, QRELS, k=4).per_row.to_pandas()
    assert by_query["precision_at_4"].to_dict() == {"a": 0.25, "b": 0, "unanswered": 0}


def test_dicts_by_query_have_no_columns():
    report = toprank.evaluate_ranking(RUN, QRELS, k=2)
    assert (report.n_classes, report.classes, report.coverage_at, report.per_label, report.psp_at) == (None,) * 5
    assert report.options == {"k": (2,), "unlabeled": "zero", "nan_policy": "raise"}
    assert words_of(report).startswith("3 queries (1 ignored) ")
    assert "The means give 0 to 1 query with no relevant document." in words_of(report)
    assert "None" not in str(report) + report.to_html()
    assert json.loads(json.dumps(report.to_dict(per_class=True), allow_nan=False))["mrr_at"] == {"2": 1 / 6}
    for ask in (lambda: report.name_of(0), lambda: report.columns_of(["x"])):
        with pytest.raises(ValueError, match="no columns"):
            ask()


def test_the_ways_out(rng):
    report = toprank.evaluate_ranking(*draw(rng), k=2, label_weight=rng.random(12))
    assert set(report.scalars()) == {f"{name}_2" for name in (*MEANS, "psp_at", "coverage_at")}
    whole = json.loads(json.dumps(report.to_dict(per_class=True), allow_nan=False))
    assert whole.keys() - report.to_dict().keys() == {"classes", "per_label"}
    assert whole["per_label"]["hits"] == {"2": report.per_label.hits[2].tolist()}
    assert whole["interval"]["map_at"] == {"2": list(report.interval["map_at"][2])}
    copied = pickle.loads(pickle.dumps(report))
    assert copied.to_dict(per_class=True) == whole
    np.testing.assert_array_equal(copied.per_row.ndcg_at[2], report.per_row.ndcg_at[2])
    with pytest.raises(AttributeError, match="it has precision_at"):
        _ = report.per_row.psp_at


def test_the_notes():
    report = toprank.evaluate_ranking(
        [[1, 1, 0], [3, 2, 1], [3, 2, 1]], [{1}, {0}, set()], 1, exclude=[set(), {0}, set()]
    )
    assert "The means leave out 1 row with no relevant label." in words_of(report)
    assert "A tie decided a place in 1 row;" in words_of(report)
    assert "The exclusions held 1 relevant label, counted as missed." in words_of(report)
    assert "*" not in str(toprank.evaluate_ranking([[3, 2, 1]], [{1}], k=2))


def test_the_text_fits_one_screen(rng):
    scores, relevance = draw(rng)
    report = toprank.evaluate_ranking(scores.round(1), relevance, range(1, 200), label_weight=rng.random(12))
    lines = str(report).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
