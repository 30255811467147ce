import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import awkward
import oracle
import toprank


def predictions(scores):
    """The best column, or -1 in a row of nothing but NaN."""
    return np.where(np.isnan(oracle.comparable(scores)).all(axis=-1), -1, oracle.order(scores)[..., 0])


def of_random_rows(rng, values, layout=None, **options):
    """The labels, the judged rows and their results, with the classes on any axis and rows dropped in both ways."""
    *row_shape, n_classes = values.shape
    labels, axis = rng.integers(0, n_classes, row_shape), int(rng.integers(values.ndim))
    where, is_padding = rng.random(row_shape) < awkward.pick(rng, [1, 0.7]), rng.random(row_shape) < 0.1
    scores = awkward.laid_out(rng, np.moveaxis(values, -1, axis), layout)
    y_true = np.where(is_padding, -100, labels)
    rows = toprank.row_metrics(scores, y_true, axis=axis, where=where, ignore_index=-100, **options)
    return labels, where & ~is_padding, rows


def check_ranks(rng, values, layout=None, **options):
    ties = awkward.pick(rng, awkward.TIES)
    labels, judged, rows = of_random_rows(rng, values, layout, ties=ties, **options)
    assert_array_equal(rows.rank, np.where(judged, oracle.ranks(values, labels, ties), np.nan), strict=True)
    assert_array_equal(rows.predicted, np.where(judged, predictions(values), -1), strict=True)
    assert rows.confidence is rows.loss is None


def check_logits(rng, values, layout=None, **options):
    labels, judged, rows = of_random_rows(rng, values, layout, score_type="logits", **options)
    confidence, loss = oracle.softmax_figures(values, labels)
    tolerance = 1e-12 if values.dtype.itemsize == 8 else 2e-6
    assert_array_equal(rows.rank, np.where(judged, oracle.ranks(values, labels), np.nan))
    assert_array_equal(rows.predicted, np.where(judged, predictions(values), -1))
    assert_allclose(rows.confidence, np.where(judged, confidence, np.nan), rtol=tolerance, strict=True)
    assert_allclose(rows.loss, np.where(judged, loss, np.nan), rtol=tolerance, atol=1e-9, strict=True)


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("nan_policy", ["raise", "last"])
def test_ranks_and_predictions_match_the_oracle(rng, cases, nan_policy):
    for _ in cases:
        shape, dtype = awkward.random_shape(rng, 2), awkward.random_dtype(rng)
        check_ranks(rng, awkward.random_values(rng, shape, dtype, nan=nan_policy == "last"), nan_policy=nan_policy)


@pytest.mark.usefixtures("every_simd_level")
def test_logits_match_the_oracle(rng, cases):
    for _ in cases:
        dtype = awkward.pick(rng, [*awkward.FLOATS * 2, np.int8, np.uint16, np.bool_])
        check_logits(rng, awkward.random_values(rng, awkward.random_shape(rng, 2), dtype))


@pytest.mark.parametrize("shape", awkward.LARGE_SHAPES, ids=str)
def test_large_inputs_on_several_threads(rng, shape):
    values = awkward.random_values(rng, shape, awkward.pick(rng, awkward.FLOATS), "random")
    check_logits(rng, values, n_threads=3)


@pytest.mark.usefixtures("tiny_blocks")
def test_converted_input_is_joined_from_its_blocks(rng, cases):
    for _ in cases[::3]:
        shape = awkward.random_shape(rng, 2, 1000)
        check_logits(rng, awkward.random_values(rng, shape, np.float32), "swapped")
        check_ranks(rng, awkward.random_values(rng, shape, np.float32, nan=True), "swapped", nan_policy="last")


def test_probabilities_are_taken_as_they_are(rng, cases):
    for _ in cases:
        *row_shape, n_classes = awkward.random_shape(rng, 2, 2000)
        values = rng.dirichlet(np.ones(n_classes), row_shape).astype(awkward.pick(rng, awkward.FLOATS))
        labels, judged, rows = of_random_rows(rng, values, score_type="probabilities")
        exact = values.astype(float)
        with np.errstate(divide="ignore"):
            loss = -np.log(np.take_along_axis(exact, labels[..., None], axis=-1)[..., 0])
        assert_array_equal(rows.confidence, np.where(judged, exact.max(axis=-1), np.nan))
        assert_allclose(rows.loss, np.where(judged, loss, np.nan), rtol=1e-12)


def test_slips_in_probabilities_are_clipped_and_others_refused():
    rows = toprank.row_metrics([[1.004, -0.004]] * 2, [0, 1], score_type="probabilities")
    assert (rows.confidence.tolist(), rows.loss.tolist()) == ([1, 1], [0, np.inf])
    with pytest.raises(toprank.RowError, match="row 1"):
        toprank.row_metrics([[0.5, 0.5], [2, 3]], [0, 1], score_type="probabilities")


@pytest.mark.parametrize("score_type", ["logits", "probabilities"])
def test_a_nan_spoils_only_its_own_rows_confidence_and_loss(score_type):
    scores, labels = [[0.2, 0.8, 0], [np.nan, 0.3, 0.7], [0.6, np.nan, 0.4], [np.nan] * 3], [1, 0, 0, 0]
    with pytest.raises(ValueError, match="row 1, column 0 is NaN"):
        toprank.row_metrics(scores, labels, score_type=score_type)
    rows = toprank.row_metrics(scores, labels, score_type=score_type, nan_policy="last")
    assert (rows.rank.tolist(), rows.predicted.tolist()) == ([1, 3, 1, 3], [1, 2, 0, -1])
    assert np.isnan(rows.confidence).tolist() == np.isnan(rows.loss).tolist() == [False, True, True, True]
    dropped = toprank.row_metrics(scores, labels, score_type=score_type, where=[True, False, False, False])
    assert dropped.predicted.tolist() == [1, -1, -1, -1]


@pytest.mark.parametrize("shape", [(600,), (600, 1), (20, 30, 1)], ids=str)
@pytest.mark.parametrize("score_type", ["logits", "probabilities"])
@pytest.mark.parametrize("threshold", [None, 0.25, 0.9])
def test_a_binary_scores_confidence_is_the_predicted_classs(rng, shape, score_type, threshold):
    row_shape = shape[:-1] or shape
    logits, labels = rng.integers(-8, 9, row_shape) / 4, rng.integers(0, 2, row_shape)
    chances, where = 1 / (1 + np.exp(-logits)), rng.random(row_shape) < 0.9
    scores, default = (logits, 0) if score_type == "logits" else (chances, 0.5)
    rows = toprank.row_metrics(scores.reshape(shape), labels, score_type=score_type, threshold=threshold, where=where)
    predicted = scores > (default if threshold is None else threshold)
    assert_array_equal(rows.predicted, np.where(where, predicted, -1))
    assert_array_equal(rows.rank, np.where(where, 1 + (predicted != labels), np.nan))
    assert_allclose(rows.confidence, np.where(where, np.where(predicted, chances, 1 - chances), np.nan))
    assert_allclose(rows.loss, np.where(where, -np.log(np.where(labels, chances, 1 - chances)), np.nan))


def test_binary_scores_at_the_threshold_and_nan():
    rows = toprank.row_metrics([3, 3, np.nan], [0, 1, 0], threshold=3, ties="expected", nan_policy="last")
    assert (rows.rank.tolist(), rows.predicted.tolist(), rows.loss) == ([1.5, 1.5, 2], [0, 0, -1], None)
    with pytest.raises(ValueError, match="needs a threshold"):
        toprank.row_metrics([0.2, 0.9], [0, 1])


def test_the_means_are_the_reports_figures(rng, cases):
    for _ in cases[::3]:
        n_classes = int(rng.integers(2, 40))
        logits = (rng.integers(-6, 7, (9, 20, n_classes)) / 2).astype(awkward.pick(rng, awkward.FLOATS))
        labels, where = rng.integers(0, n_classes, (9, 20)), rng.random((9, 20)) < 0.8
        rows = toprank.row_metrics(logits, labels, score_type="logits", where=where)
        report = toprank.evaluate(logits, labels, k=(1, 3), score_type="logits", where=where, n_bins=1)
        assert report.top_k_accuracy == pytest.approx({k: np.mean(rows.rank[where] <= k) for k in (1, 3)})
        assert report.mrr == pytest.approx(np.nanmean(1 / rows.rank))
        assert report.calibration.log_loss == pytest.approx(np.nanmean(rows.loss))
        assert report.calibration.bins[0].confidence == pytest.approx(np.nanmean(rows.confidence))
        confusion = oracle.confusion(labels[where], rows.predicted[where], n_classes)
        assert_array_equal(report.confusion.toarray(), confusion)


@pytest.mark.parametrize("classes", [["dog", "cat", "fox"], [30, 10, -1]])
def test_predicted_holds_columns_whatever_the_classes(classes):
    rows = toprank.row_metrics([[1, 3, 2], [1, 2, 3]], [classes[2], classes[0]], classes=classes)
    assert (rows.rank.tolist(), rows.predicted.tolist()) == ([2, 3], [1, 2])


@pytest.mark.parametrize("row_shape", [(0,), (2, 0)], ids=str)
def test_no_rows_give_empty_arrays(row_shape):
    rows = toprank.row_metrics(np.zeros((*row_shape, 3)), np.zeros(row_shape, int), score_type="logits")
    assert rows.rank.shape == rows.predicted.shape == rows.confidence.shape == rows.loss.shape == row_shape


def test_a_table_has_a_row_for_each_label(rng):
    pytest.importorskip("pandas")
    rows = toprank.row_metrics(rng.random((2, 3, 4)), rng.integers(0, 4, (2, 3)), score_type="logits")
    table = rows.to_pandas()
    assert list(table) == ["rank", "predicted", "confidence", "loss"]
    for name in table:
        assert_array_equal(table[name].unstack().to_numpy(), getattr(rows, name), strict=True)
    assert toprank.row_metrics([1, 5, 3], 2).to_pandas().to_dict("records") == [{"rank": 2, "predicted": 1}]


def test_a_table_keeps_the_rows_index_wherever_it_was_given():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"dog": [0.9, 0.2, 0.6], "cat": [0.1, 0.8, 0.4]}, index=["c", "a", "b"])
    labels = pd.Series([0, 1, 1], frame.index)
    for scores, y_true, options in [
        (frame, ["dog", "cat", "cat"], {}),
        (frame.T, ["dog", "cat", "cat"], {"axis": 0}),
        (frame.to_numpy(), labels, {}),
        (frame.to_numpy(), labels.to_frame(), {}),
        (frame.to_numpy(), pd.get_dummies(labels), {}),
        (frame["cat"], labels.tolist(), {"threshold": 0.5}),
    ]:
        table = toprank.row_metrics(scores, y_true, **options).to_pandas()
        assert table["rank"].to_dict() == {"c": 1, "a": 1, "b": 2}
    with pytest.raises(ValueError, match="same index in different orders"):
        toprank.row_metrics(frame, labels.sort_index())


def test_an_index_of_classes_does_not_name_the_rows():
    pd = pytest.importorskip("pandas")
    names = ["dog", "cat", "fox"]
    assert toprank.row_metrics(pd.Series([1, 5, 3], names), "fox").to_pandas()["rank"].to_dict() == {0: 2}
    assert toprank.row_metrics(pd.DataFrame([1, 5, 3], names), [2], axis=0).to_pandas()["rank"].to_dict() == {0: 2}


@pytest.mark.parametrize("axis", [0, -1])
def test_a_frame_of_labels_names_the_first_axis(axis):
    pd = pytest.importorskip("pandas")
    labels = pd.DataFrame([[0, 1], [2, 0]], index=["a", "b"])
    scores = np.moveaxis(np.tile([3, 2, 1], (2, 2, 1)), -1, axis)
    table = toprank.row_metrics(scores, labels, axis=axis).to_pandas()
    assert table["rank"].to_dict() == {("a", 0): 1, ("a", 1): 2, ("b", 0): 3, ("b", 1): 1}


def test_a_polars_frames_names_are_the_classes():
    frame = pytest.importorskip("polars").DataFrame({"dog": [0.9, 0.2], "cat": [0.1, 0.8]})
    rows = toprank.row_metrics(frame, ["cat", "cat"])
    assert (rows.rank.tolist(), rows.predicted.tolist(), rows.index) == ([2, 1], [0, 1], None)
