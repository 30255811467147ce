import json
import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import awkward
import oracle
import toprank
from reports import assert_same

STREAMED_LACKS = ("average_precision", "mean_average_precision")


def random_shape(rng, max_size):
    shape = awkward.random_shape(rng, max_size=max_size)
    return shape if len(shape) > 1 else (1, *shape)


def random_truth(rng, shape):
    truth = rng.random(shape) < awkward.pick(rng, [0.02, 0.3, 0.95])
    truth.flat[0] = True
    return truth


def as_sets(truth):
    return [set(np.flatnonzero(row).tolist()) for row in truth]


def assert_matches_definitions(rng, given, scores, truth, stored, **options):
    """`scores` is `given` as a plain array."""
    row_shape, n_classes = truth.shape[:-1], truth.shape[-1]
    where = awkward.pick(rng, [None, rng.random(row_shape) < 0.8])
    weights = awkward.pick(rng, [None, rng.random(row_shape) + 0.01])
    if where is not None:
        where = np.array(where)
        where.flat[0] = True
    k, threshold = awkward.random_k(rng, n_classes), awkward.pick(rng, [0, 0.1, -50, 1e300])
    report = toprank.evaluate_multilabel(
        given, truth, (k, 1), where=where, sample_weight=weights, threshold=threshold, **options
    )

    scores, truth, stored = (array.reshape(-1, n_classes) for array in (scores, truth, stored))
    weights = (np.ones(row_shape) * (1 if weights is None else weights) * (1 if where is None else where)).ravel()
    best = oracle.order(scores)
    best = np.take_along_axis(best, np.argsort(~np.take_along_axis(stored, best, 1), axis=1, kind="stable"), 1)
    best[~np.take_along_axis(stored, best, 1)] = -1
    found = [report.precision_at[k], report.recall_at[k], report.ndcg_at[k], report.hit_at[k]]
    assert found == pytest.approx(oracle.ranking_figures(best, truth, k, weights))
    some = rng.permutation(n_classes)[:30]
    expected = [
        oracle.average_precision(scores[:, label], truth[:, label], weights, stored[:, label]) for label in some
    ]
    assert report.average_precision[some] == pytest.approx(expected, nan_ok=True), (given.dtype, given.shape)
    predicted, table = (scores.astype(np.float64) > threshold) & stored, report.per_class
    outcomes = [predicted & truth, predicted & ~truth, ~predicted & truth, ~predicted & ~truth]
    assert np.allclose([table.tp, table.fp, table.fn, table.tn], [weights @ outcome for outcome in outcomes])


@pytest.mark.usefixtures("every_simd_level")
def test_dense_scores_match_the_definitions(rng, cases):
    for _ in cases:
        shape = awkward.pick(rng, [random_shape(rng, 1500), (int(rng.integers(1, 700)), 5)])
        scores = awkward.random_scores(rng, shape, nan=rng.random() < 0.3)
        assert_matches_definitions(
            rng, scores, scores, random_truth(rng, shape), np.ones(shape, bool), nan_policy="last"
        )


@pytest.mark.usefixtures("tiny_blocks")
def test_converted_input_is_joined_from_its_blocks(rng, cases):
    for _ in cases[::2]:
        shape = random_shape(rng, 600)
        scores = awkward.laid_out(rng, awkward.random_values(rng, shape, np.float32), "swapped")
        assert_matches_definitions(rng, scores, scores, random_truth(rng, shape), np.ones(shape, bool))


def test_sparse_scores_match_the_definitions(rng, cases, monkeypatch):
    monkeypatch.setattr("toprank._sources.sparse.BAND_SCORES", 100)
    for _ in cases:
        shape = tuple(rng.integers(1, 60, 2))
        dtype = awkward.pick(rng, [np.float32, np.float64, np.int8, np.uint64, np.bool_])
        scores, stored = (
            awkward.random_values(rng, shape, dtype, nan=True),
            rng.random(shape) < rng.random((shape[0], 1)) ** 2,
        )
        rows, columns = np.nonzero(stored)
        order = np.lexsort((rng.random(len(rows)), rows))
        starts = np.append(0, np.cumsum(stored.sum(axis=1)))
        given = scipy.sparse.csr_array((scores[stored][order], columns[order], starts), shape)
        given = awkward.pick(rng, [given, given.tocsc(), given.tocoo(), scipy.sparse.csr_matrix(given)])
        before = given.data.tobytes()
        assert_matches_definitions(rng, given, scores, random_truth(rng, shape), stored, nan_policy="last")
        assert given.data.tobytes() == before


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("shape", [(30_000, 7), (400, 301)], ids=str)
@pytest.mark.parametrize("n_levels", [3, 10**6])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_agrees_with_scikit_learn(rng, shape, n_levels):
    metrics = pytest.importorskip("sklearn.metrics")
    truth, weights = rng.random(shape) < 0.3, awkward.pick(rng, [None, rng.random(shape[0])])
    scores = rng.integers(0, n_levels, shape) / n_levels * 0.8 + truth * (rng.random(shape) < 0.5) * 0.2
    truth[:, 0] = True
    scores = scores.astype(awkward.pick(rng, [np.float32, np.float64]))
    report = toprank.evaluate_multilabel(scores, truth, score_type="probabilities", sample_weight=weights, n_threads=3)
    assert report.average_precision == pytest.approx(
        metrics.average_precision_score(truth, scores, average=None, sample_weight=weights)
    )
    for average in ("micro", "macro", "weighted"):
        theirs = metrics.precision_recall_fscore_support(truth, scores > 0.5, average=average, sample_weight=weights)
        ours = getattr(report, average)
        assert (ours.precision, ours.recall, ours.f1) == pytest.approx(theirs[:3])
    places = -np.argsort(oracle.order(scores))
    assert report.ndcg_at[5] == pytest.approx(
        metrics.ndcg_score(truth, places, k=5, sample_weight=weights, ignore_ties=True)
    )


@pytest.mark.parametrize("positive", range(5))
def test_constant_scores_do_not_inflate_average_precision(positive):
    assert toprank.evaluate_multilabel([[0.3]] * 5, np.eye(5)[:, [positive]]).mean_average_precision == 0.2


def test_the_chosen_k_are_best_first():
    assert toprank.evaluate_multilabel([[0.2, 0.9, 0.1, 0.6]], [{1}], (1, 2, 3)).precision_at == {
        1: 1,
        2: 1 / 2,
        3: 1 / 3,
    }


def test_a_label_without_positives_is_left_out_of_map_alone():
    report = toprank.evaluate_multilabel([[0.9, 0.1], [0.7, 0.2], [0.4, 0.3]], [[1, 0], [0, 0], [1, 0]], threshold=0.5)
    assert report.mean_average_precision == pytest.approx(5 / 6)
    assert np.isnan(report.average_precision[1])
    assert (report.n_samples, report.n_unlabeled, report.macro.f1, report.micro.specificity) == (3, 1, 0.25, 0.75)


def test_an_unstored_score_is_never_a_hit_and_a_stored_zero_is():
    scores = scipy.sparse.csr_array(([-5.0, 0.0], [1, 0], [0, 1, 2]), (2, 2))
    report = toprank.evaluate_multilabel(scores, [{0, 1}, {0}], 2, threshold=-9)
    assert (report.recall_at, report.average_precision.tolist()) == ({2: 0.75}, [0.5, 1])
    assert report.per_class.fn.tolist() == [1, 0]


def test_every_form_of_truth_gives_one_report(rng):
    scores, truth = rng.random((30, 8)), random_truth(rng, (30, 8))
    expected = toprank.evaluate_multilabel(scores, truth, threshold=0.5)
    with_stored_zeros = scipy.sparse.coo_array((truth.ravel() * 1.0, np.indices(truth.shape).reshape(2, -1)))
    sets = as_sets(truth)
    for form in (
        truth.tolist(),
        truth * 1.0,
        scipy.sparse.csc_matrix(truth),
        with_stored_zeros,
        sets,
        tuple(map(frozenset, sets)),
    ):
        assert_same(toprank.evaluate_multilabel(scores, form, threshold=0.5), expected)
    assert_same(toprank.evaluate_multilabel(scores.T, scipy.sparse.csr_array(truth.T), axis=0, threshold=0.5), expected)
    named = toprank.evaluate_multilabel(
        scores, [{"abcdefgh"[c] for c in row} for row in sets], classes=list("abcdefgh"), threshold=0.5
    )
    assert_same(named, expected, but=("classes", "class_names"))


def test_any_batching_and_merge_order_gives_one_answer(rng, cases):
    for _ in cases[::10]:
        scores, truth = rng.standard_normal((90, 12)).round(1), random_truth(rng, (90, 12))
        weights = awkward.pick(rng, [None, rng.random(90)])
        workers = [toprank.MultilabelEvaluator(score_type="logits") for _ in range(3)]
        for rows in np.split(rng.permutation(90), np.sort(rng.integers(0, 90, 12))):
            labels = awkward.pick(rng, [truth[rows], as_sets(truth[rows])])
            awkward.pick(rng, workers).update(
                scores[rows], labels, sample_weight=None if weights is None else weights[rows]
            )
        streamed = workers[2].merge(*pickle.loads(pickle.dumps(workers[:2]))).report()
        assert streamed.average_precision is streamed.mean_average_precision is None
        assert_same(
            streamed,
            toprank.evaluate_multilabel(scores, truth, score_type="logits", sample_weight=weights),
            but=STREAMED_LACKS,
        )


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_a_label_that_is_always_true_has_no_negatives_under_weights(form):
    truth = np.tile([[1, 0], [1, 1]], (250_000, 1))
    report = toprank.evaluate_multilabel(form(truth), truth, threshold=0.5, sample_weight=np.full(500_000, 0.1))
    assert (report.per_class.fp[0], report.per_class.tn[0], report.macro.specificity) == (0, 0, 0.5)


def test_outcomes_survive_weights_far_apart_in_any_batching(rng, cases):
    for _ in cases:
        predicted, truth = rng.random((8, 5)) < 0.5, random_truth(rng, (8, 5))
        weights = rng.random(8) * awkward.pick(rng, [1e14, 1e150, 1e-158]) ** rng.integers(0, 3, 8)
        weights[:2], weights[7], truth[0, 1] = 1, 0, False
        form = awkward.pick(rng, [np.asarray, scipy.sparse.csr_array])
        workers = [toprank.MultilabelEvaluator(threshold=0.5) for _ in range(2)]
        workers[0].update(form(predicted[:2]), truth[:2])
        for rows in (slice(2, 4), slice(4, 7), slice(7, 8)):
            awkward.pick(rng, workers).update(form(predicted[rows]), truth[rows], sample_weight=weights[rows])
        whole = toprank.evaluate_multilabel(form(predicted), truth, threshold=0.5, sample_weight=weights)
        expected = weights @ np.array([predicted & truth, predicted & ~truth, ~predicted & truth, ~predicted & ~truth])
        for report in (whole, workers[0].merge(workers[1]).report()):
            table = report.per_class
            assert np.array([table.tp, table.fp, table.fn, table.tn]) == pytest.approx(expected, rel=1e-12, abs=0)
            assert report.micro.specificity == pytest.approx(expected[3].sum() / expected[[1, 3]].sum())


def test_one_label_is_a_column():
    report = toprank.evaluate_multilabel([[0.9], [0.7], [0.4]], [[1], [0], [1]])
    assert report.mean_average_precision == pytest.approx(5 / 6)


def test_a_flat_array_is_one_label_for_each_row_unless_there_is_one_class():
    assert toprank.evaluate_multilabel([[0.9, 0.1], [0.7, 0.2], [0.4, 0.3]], [0, 1, -1], 1).hit_at == {1: 0.5}
    with pytest.raises(ValueError, match=r"shape \(2, 1\)"):
        toprank.evaluate_multilabel([[0.9], [0.7]], [0, 0])


def test_best_first_classes(rng):
    scores, truth = rng.random((40, 9)), random_truth(rng, (40, 9))
    for labels, options in ((truth, {}), (as_sets(truth), {"n_classes": 9})):
        evaluator = toprank.MultilabelEvaluator(**options)
        evaluator.update_predictions(y_pred=toprank.top_k(scores, 5).indices, y_true=labels)
        assert evaluator.report().per_class is evaluator.report().micro is None
        assert_same(evaluator.report(), toprank.evaluate_multilabel(scores, truth), but=STREAMED_LACKS)


def test_nothing_sparse_is_made_dense(rng):
    shape = 3000, 670_000
    scores = scipy.sparse.csr_array((rng.random(60_000), np.arange(60_000) * 11, np.arange(3001) * 20), shape)
    tracemalloc.start()
    report = toprank.evaluate_multilabel(scores, scores > 0.8, threshold=0.8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (report.mean_average_precision, report.micro.f1, report.hit_at[1]) == (1, 1, 1)
    assert peak < 100 * shape[1]


def stored(values, columns, starts=(0, 1, 2)):
    return scipy.sparse.csr_array((values, columns, starts), (2, 3))


GOOD = np.array([[0.1, 0.2, 0.3], [0.6, 0.5, 0.4]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e: e.update(GOOD, [{0}, {3}]), "row 1 has a label that is 3"),
        (lambda e: e.update(GOOD, [{0}, {-1}]), "row 1 has a label that is -1"),
        (lambda e: e.update(GOOD, [{"cat"}, {1}]), "columns' classes"),
        (lambda e: e.update(GOOD, [{0}, None]), "row 1 is a NoneType"),
        (lambda e: e.update(GOOD, [[0], [2, 2]]), "row 1 lists 2 more than once"),
        (lambda e: e.update(GOOD, [[0, 0], [1, 2]]), "row 0 lists 0 more than once"),
        (lambda e: e.update(GOOD, [[0, 1], [1, 0]]), r"shape \(2, 2\) and holds only 0 and 1.*pass sets"),
        (lambda e: e.update(GOOD, [[True], [False]]), "booleans.*pass sets"),
        (lambda e: e.update_predictions(y_pred=[[0, 1], [1, 2]], y_true=[[0, 1], [1, 0]]), "only 0 and 1"),
        (lambda e: e.update(GOOD, [[0, 1, 0], [0, 1, 2]]), "row 1, column 2 is 2, not 0 or 1"),
        (lambda e: e.update(GOOD, [[0, 1, 0], [0, -1, 0]]), "row 1, column 1 is -1"),
        (lambda e: e.update(GOOD, [[0, 1, 0], [np.nan, 1, 0]]), "row 1, column 0 is nan"),
        (lambda e: e.update(GOOD, stored([1, 3], [0, 1])), "row 1, column 1 is 3"),
        (lambda e: e.update(GOOD, [{0}]), "a set for each row"),
        (lambda e: e.update(GOOD > 0.5, GOOD), "swapped"),
        (lambda e: e.update(GOOD * [1, np.nan, 1], [{0}, {1}]), "row 0, column 1 is NaN"),
        (lambda e: e.update(GOOD - 0.15, [{0}, {1}]), "row 0, column 0 is -0.05.*logits"),
        (lambda e: e.update(stored([0.5, np.nan], [0, 2]), [{0}, {1}]), "row 1, column 2 is NaN"),
        (lambda e: e.update(stored([0.5, 7], [0, 2]), [{0}, {1}]), "row 1, column 2 is 7"),
        (
            lambda e: e.update(stored([0.2, 0.3], [1, 1], [0, 0, 2]), [{0}, {1}]),
            "row 1, column 1 is stored more than once",
        ),
        (lambda e: e.update(stored([0.2, 0.3], [1, 1], [0, 0, 2]).tocoo(), [{0}, {1}]), "more than once"),
        (lambda e: e.update(stored([0.2, 0.3], [1, -1]), [{0}, {1}]), "not a valid sparse matrix"),
        (lambda e: e.update(GOOD[:, :2], [{0}, {1}]), "earlier batches had 3"),
        (lambda e: e.update_predictions(y_pred=[[0, 1], [2, 2]], y_true=[{0}, {1}]), "row 1 lists 2 more than once"),
        (lambda e: e.update_predictions(y_pred=[[0, 1], [2, 3]], y_true=[{0}, {1}]), "row 1, column 1 is 3"),
        (lambda e: e.update_predictions(y_pred=[0, 1], y_true=[{0}, {1}]), "k=2"),
    ],
)
def test_a_refusal_is_clear_and_changes_nothing(call, message):
    evaluator = toprank.MultilabelEvaluator(2, score_type="probabilities")
    evaluator.update(GOOD, [{0}, {1, 2}])
    before = evaluator.report().to_dict(per_class=True)
    with pytest.raises((TypeError, ValueError), match=message):
        call(evaluator)
    assert evaluator.report().to_dict(per_class=True) == before


def test_a_dropped_row_may_hold_anything():
    report = toprank.evaluate_multilabel(
        [[1, 0], [np.nan, 9]], [[1, 0], [7, 7]], where=[True, False], score_type="probabilities"
    )
    assert (report.n_ignored, report.mean_average_precision, report.per_class.tn.tolist()) == (1, 1, [0, 1])


def test_without_any_true_label_there_is_no_report():
    with pytest.raises(ValueError, match="no row has a true label"):
        toprank.evaluate_multilabel(GOOD, [set(), set()])


def test_it_prints_and_exports():
    report = toprank.evaluate_multilabel(GOOD, [{0}, set()], threshold=0.5, class_names=["<i>\x1b", "b", "c"])
    assert "2 samples, 3 labels (1 unlabeled)" in str(report)
    assert "leaves out 2 labels with no positive" in str(report)
    assert "<i>\\x1b" in str(report)
    assert "&lt;i&gt;" in report.to_html()
    assert "<table>" in report._repr_html_()
    assert json.loads(json.dumps(report.to_dict(per_class=True), allow_nan=False))["average_precision"] == [
        0.5,
        None,
        None,
    ]
    assert {"precision_at_3", "ndcg_at_5", "micro_f1", "mean_average_precision"} < set(report.scalars())


def test_sets_of_array_scalars_and_a_dropped_first_row():
    torch = pytest.importorskip("torch")
    report = toprank.evaluate_multilabel(
        GOOD, [None, set(torch.tensor([0, 0, 1]))], 2, where=[False, True], classes=[0, 1, 2]
    )
    assert report.recall_at == {2: 1}
