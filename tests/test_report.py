"""Each field against its definition, scikit-learn and known answers."""

import json
import pickle

import numpy as np
import pytest

import awkward
import oracle
import toprank
from reports import assert_same
from test_accuracy import KNOWN_ANSWERS


def predictions(true, predicted, **options):
    return toprank.evaluate_predictions(y_true=true, y_pred=predicted, **options)


@pytest.mark.parametrize(("scores", "labels", "options", "expected"), KNOWN_ANSWERS)
def test_known_accuracies(scores, labels, options, expected):
    assert toprank.evaluate(scores, labels, tuple(expected), **options).top_k_accuracy == expected


def test_always_guessing_the_majority():
    report = predictions(np.repeat([0, 1, 2], [847, 120, 33]), np.zeros(1000, int))
    assert (report.accuracy, report.majority_baseline, report.random_baseline) == (0.847, {1: 0.847}, {1: 1 / 3})
    assert report.mcc == 0


def test_always_negative():
    table = predictions([1, 1, 0, 0, 0], [0] * 5).per_class
    assert (table.specificity[1], table.recall[1]) == (1, 0)
    assert np.isnan(table.precision[1])


def test_a_collapsed_model_shows_in_the_tie_range():
    assert toprank.evaluate([[7] * 4] * 4, [0, 1, 2, 3], (1, 2)).tie_range == {1: (0, 1), 2: (0, 1)}


def test_the_confusion_matrix_never_shrinks():
    assert predictions([2, 2], [2, 2], n_classes=3).confusion.toarray().tolist() == [[0, 0, 0], [0, 0, 0], [0, 0, 2]]


@pytest.mark.parametrize("n_classes", [3, 50, 5000])
def test_unused_classes_leave_macro_f1_alone(n_classes):
    assert predictions([0, 0, 1, 2], [0, 0, 1, 0], n_classes=n_classes).macro.f1 == pytest.approx(0.6)


def test_no_hits_give_f1_0():
    assert predictions([1, 1, 0, 0], [0, 0, 1, 0]).per_class.f1[1] == 0


@pytest.mark.parametrize("n_classes", [2_000_000, 250_000_000])
def test_nothing_grows_as_classes_squared(n_classes):
    report = predictions([5, 1_999_999, 5], [5, 1_999_999, 8], n_classes=n_classes)
    assert (report.accuracy, report.macro.f1) == pytest.approx((2 / 3, 5 / 9))
    assert report.most_confused() == [(5, 8, 1)]


def test_counts_stay_exact_and_their_products_do_not_overflow():
    evaluator = toprank.Evaluator(n_classes=2)
    evaluator.update_predictions(y_true=np.zeros(2**24 + 1, bool), y_pred=np.zeros(2**24 + 1, bool))
    assert evaluator.report().confusion[0, 0] == 16_777_217
    evaluator.update_predictions(y_true=[1, 1, 0], y_pred=[1, 0, 1])
    before = evaluator.report()
    for _ in range(20):
        evaluator.merge(pickle.loads(pickle.dumps(evaluator)))
    assert evaluator.report().per_class.tp.tolist() == [(2**24 + 1) * 2**20, 2**20]
    assert evaluator.report().mcc == pytest.approx(before.mcc)


@pytest.mark.usefixtures("every_simd_level")
def test_every_field_against_its_definition(rng, cases):
    for _ in cases[::2]:
        shape = awkward.random_shape(rng, 2, 3000)
        given, n_classes = awkward.random_scores(rng, shape), shape[-1]
        scores = given.reshape(-1, n_classes)
        labels = np.where(
            rng.random(len(scores)) < 0.5, oracle.order(scores)[:, 0], rng.integers(n_classes, size=len(scores))
        )
        weights = rng.random(len(scores)) + 0.01 if rng.random() < 0.5 else np.ones(len(scores))
        ks = {awkward.random_k(rng, n_classes) for _ in range(3)}
        weighting = {} if weights[0] == 1 else {"sample_weight": weights.reshape(shape[:-1])}
        report = toprank.evaluate(given, labels.reshape(shape[:-1]), ks, **weighting)

        def mean(values, weights=weights):
            return pytest.approx(np.average(values, weights=weights))

        ranks, support = oracle.ranks(scores, labels), np.bincount(labels, weights, n_classes)
        pairs = zip(labels, oracle.order(scores)[:, 0], strict=True)
        assert report.confusion.shape == (n_classes, n_classes)
        assert set(zip(*report.confusion.nonzero(), strict=True)) == set(pairs)
        assert report.confusion.dtype == report.per_class.tp.dtype == (np.float64 if weighting else np.int64)
        assert report.confusion.sum(axis=1) == pytest.approx(support)
        assert report.accuracy == mean(ranks == 1) == report.confusion.trace() / support.sum()
        assert report.mrr == mean(1 / ranks)
        assert report.to_dict()["mrr_tie_range"] == [
            mean(1 / oracle.ranks(scores, labels, rule)) for rule in ("pessimistic", "optimistic")
        ]
        assert report.accuracy_curve.tolist() == [mean(ranks <= k) for k in range(1, min(n_classes, 100) + 1)]
        for k in ks:
            assert report.top_k_accuracy[k] == mean(ranks <= k)
            assert [*report.tie_range[k]] == [
                mean(oracle.hits(scores, labels, k, rule)) for rule in awkward.TIES[3:1:-1]
            ]
            by_class = np.bincount(labels, weights * (ranks <= k), n_classes)[support > 0] / support[support > 0]
            assert report.per_class.top_k_accuracy[k][support > 0] == pytest.approx(by_class)
            assert np.isnan(report.per_class.top_k_accuracy[k][support == 0]).all()
            assert report.macro_top_k_accuracy[k] == pytest.approx(by_class.mean())
            assert report.majority_baseline[k] == pytest.approx(np.sort(support)[::-1][:k].sum() / support.sum())
            assert report.random_baseline[k] == min(1, k / n_classes)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_agrees_with_scikit_learn(rng, cases):
    metrics = pytest.importorskip("sklearn.metrics")
    for _ in cases[::3]:
        n_classes, n_rows = awkward.pick(rng, [2, 3, 10, 300]), int(rng.integers(2, 150))
        true, guess = rng.integers(0, n_classes, (2, n_rows))
        guess = np.where(rng.random(n_rows) < rng.random(), true, guess)
        weighting = {"sample_weight": awkward.pick(rng, [None, rng.random(n_rows)])}
        report = predictions(true, guess, n_classes=n_classes, confusion=rng.random() < 0.5, **weighting)
        assert report.accuracy == pytest.approx(metrics.accuracy_score(true, guess, **weighting))
        assert report.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(true, guess, **weighting))
        assert report.mcc == pytest.approx(metrics.matthews_corrcoef(true, guess, **weighting), abs=1e-7)
        for average, ours in (("macro", report.macro), ("weighted", report.weighted)):
            theirs = metrics.precision_recall_fscore_support(true, guess, average=average, **weighting)
            assert (ours.precision, ours.recall, ours.f1) == pytest.approx(theirs[:3])
        tn, fp, fn, tp = (
            metrics.multilabel_confusion_matrix(true, guess, labels=range(n_classes), **weighting).reshape(-1, 4).T
        )
        table = report.per_class
        assert np.allclose([table.tn, table.fp, table.fn, table.tp], [tn, fp, fn, tp])
        specificity = np.divide(tn, tn + fp, out=np.zeros(n_classes), where=tn + fp > 1e-9)
        assert report.macro.specificity == pytest.approx(specificity[tp + fp + fn > 0].mean())


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("n_classes", [1, 2, 17, 400, 3000, 20_000, 1_000_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_large_batches_of_pairs_on_any_number_of_threads(rng, n_classes, weighted):
    from scipy.sparse import csr_array

    n_rows = int(rng.integers(100_000, 200_000))
    true, guess = (rng.random((2, n_rows)) ** 3 * n_classes).astype(int)
    guess = np.select([rng.random(n_rows) < 0.6, rng.random(n_rows) < 0.1], [true, -1], guess)
    where, weights = rng.random(n_rows) < 0.9, rng.integers(0, 3, n_rows) if weighted else None
    counted = where & (guess >= 0)
    expected = csr_array(
        (weights[counted] if weighted else counted[counted] * 1, (true[counted], guess[counted])), (n_classes,) * 2
    )
    for n_threads in (1, 3):
        report = predictions(true, guess, n_classes=n_classes, where=where, sample_weight=weights, n_threads=n_threads)
        assert (report.confusion != expected).nnz == 0
        assert report.confusion.data.all()
        assert report.n_unpredicted == np.count_nonzero(where & (guess < 0))
        assert np.array_equal(
            report.per_class.support, np.bincount(true[where], weights[where] if weighted else None, n_classes)
        )
        assert np.array_equal(report.per_class.fp, expected.sum(axis=0) - expected.diagonal())
        assert report.accuracy == pytest.approx(expected.trace() / report.per_class.support.sum())


def test_wilson_intervals():
    from scipy.stats import binomtest

    for hits, n in [(81, 263), (0, 20), (20, 20), (1, 2)]:
        expected = binomtest(hits, n).proportion_ci(method="wilson")
        assert predictions([0] * n, [0] * hits + [1] * (n - hits)).interval[1] == pytest.approx(tuple(expected))
    # Kish's size of weights 1, 1, 4 is 2.
    assert predictions([0] * 3, [0] * 3, sample_weight=[1, 1, 4]).interval[1] == pytest.approx(
        predictions([0] * 2, [0] * 2).interval[1]
    )


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_weights_changes_no_rate(rng, scale):
    scores, labels, weights = rng.random((40, 6)), rng.integers(0, 6, 40), rng.random(40)
    plain, scaled = (
        toprank.evaluate(scores, labels, score_type="logits", sample_weight=w) for w in (weights, weights * scale)
    )
    assert scaled.scalars() == pytest.approx(plain.scalars())
    assert scaled.interval[1] == pytest.approx(plain.interval[1])


def test_true_negatives_survive_weights_far_apart(rng, cases):
    for _ in cases:
        true, guess = rng.integers(0, 3, 6) * 2, rng.integers(0, 3, 6) * 2 - (rng.random(6) < 0.1)
        n_classes, weights = awkward.pick(rng, [5, 900]), 0.1 * 1e14 ** rng.integers(0, 3, 6)
        table = predictions(true, guess, n_classes=n_classes, sample_weight=weights).per_class
        columns = np.arange(n_classes)
        expected = weights @ ((true[:, None] != columns) & (guess[:, None] != columns))
        assert table.tn == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("confusion", [True, False])
def test_rounding_makes_no_true_negative_and_hides_none(rng, confusion):
    options = {"confusion": confusion, "n_classes": 5}
    constant = predictions(rng.integers(0, 5, 50_000), [2] * 50_000, sample_weight=rng.random(50_000), **options)
    assert (constant.per_class.tn[2], constant.mcc) == (0, 0)
    lopsided = predictions([0, 1, 1], [0, 1, 0], sample_weight=[1e14, 0.3, 0.1], **options)
    assert (lopsided.per_class.specificity[0], lopsided.macro.specificity) == pytest.approx((0.75, 0.875))


def test_whole_weights_are_repeated_rows(rng):
    scores, labels, times = rng.random((40, 30)), rng.integers(0, 30, 40), rng.integers(0, 3, 40)
    repeated = toprank.evaluate(scores.repeat(times, axis=0), labels.repeat(times), score_type="logits")
    assert_same(
        toprank.evaluate(scores, labels, score_type="logits", sample_weight=times),
        repeated,
        but=("n_samples", "interval"),
    )


def test_an_ignored_class_stays_in_the_tables_and_leaves_the_averages():
    report = predictions([0, 1, 1, 2], [1, 1, 0, 2], n_classes=3, ignore_index=0)
    assert (report.n_samples, report.n_ignored, report.per_class.fp.tolist()) == (3, 1, [1, 0, 0])
    assert (report.macro.precision, report.macro.recall) == (1, 0.75)
    assert predictions(list("abbc"), list("bbac"), ignore_index="a").macro.recall == 0.75


def test_where_it_fails():
    scores = [[3, 2, 1]] * 3 + [[3, 1, 2]] * 2 + [[1, 2, 3]]
    report = toprank.evaluate(scores, list("abbbcc"), (1, 2), classes=list("abc"), class_names=list("xxz"))
    assert report.most_confused(5) == [("b", "a", 3), ("c", "a", 1)]
    assert report.worst_classes(2) == [("b", 0, 3), ("c", 0.5, 2)]
    assert report.near_misses(5) == [("b", pytest.approx(2 / 3), 0, 3), ("c", 0.5, 0.5, 2)]
    assert report.most_confused(0) == []
    assert report.class_names == ("x", "x", "z")


def test_nan_rows():
    report = toprank.evaluate(
        [[np.nan] * 3, [np.nan, 1, 2], [3, 1, np.nan]], [0, 0, 0], nan_policy="last", score_type="logits"
    )
    assert (report.n_unpredicted, report.calibration, report.per_class.fn[0]) == (1, None, 2)
    assert report.confusion.toarray()[0].tolist() == [1, 0, 1]
    assert report.accuracy_curve.tolist() == [1 / 3, 1 / 3, 1]


def test_without_the_confusion_matrix_the_rest_is_the_same(rng):
    true, guess = rng.integers(0, 40, 300), rng.integers(-1, 40, 300)
    kept, left_out = (predictions(true, guess, n_classes=40, confusion=flag) for flag in (True, False))
    assert left_out.confusion is None
    assert_same(kept, left_out, but=("confusion", "most_confused"))
    with pytest.raises(ValueError, match="confusion=False"):
        left_out.most_confused()


def test_a_report_cannot_be_changed():
    report = toprank.evaluate([[1, 2], [2, 1]], [1, 1])
    with pytest.raises(AttributeError):
        report.accuracy = 1
    with pytest.raises(AttributeError):
        report.macro.f1 = 1
    for array in (
        report.per_class.tp,
        report.per_class.top_k_accuracy[1],
        report.accuracy_curve,
        report.confusion.data,
    ):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 9
    report.top_k_accuracy[1], report.confusion.data = 9, report.confusion.data * 9
    assert report.confusion.sum() == 2
    assert not pickle.loads(pickle.dumps(report)).per_class.tp.flags.writeable
    assert report.top_k_accuracy[1] == 0.5
    assert_same(pickle.loads(pickle.dumps(report)), report)


def test_exports():
    report = toprank.evaluate(
        [[1.0, 0, 0], [0.5, 0.5, 0]], [b"b", b"a"], score_type="probabilities", classes=[b"a", b"b", b"c"]
    )
    exported = json.loads(json.dumps(report.to_dict(per_class=True), allow_nan=False))
    assert exported == report.to_dict(per_class=True)
    assert (exported["format"], exported["top_k_accuracy"]) == (1, {"1": 0.5, "5": 1})
    assert exported["calibration"]["log_loss"] is None
    assert exported["per_class"]["precision"] == [0.5, None, None]
    assert "per_class" not in report.to_dict()
    assert {"top_5_accuracy", "macro_f1", "ece"} < set(report.scalars())
    assert {type(value) for value in report.scalars().values()} == {float}


def test_to_pandas():
    pytest.importorskip("pandas")
    frame = predictions(["b", "a"], ["b", "b"]).per_class.to_pandas()
    assert frame.loc["b", ["tp", "fp", "precision", "top_1_accuracy"]].tolist() == [1, 1, 0.5, 1]
