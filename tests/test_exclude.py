"""Excluded columns are absent: every call agrees with plain NumPy on rows from which they were deleted."""

import io

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse

import awkward
import oracle
import toprank
from reports import assert_same
from test_sources import Chunked


def random_mask(rng, shape):
    """Scattered or in runs, and from none of a row's columns to all."""
    shares = rng.choice([0, 2 / shape[-1], 40 / shape[-1], 0.5, 1 - 3 / shape[-1], 1], (*shape[:-1], 1))
    mask = rng.random(shape) < shares
    if rng.random() < 0.3:
        start, end = np.sort(rng.integers(0, shape[-1] + 1, 2))
        mask[..., start:end] = True
    return mask


def worst_of(dtype, mode):
    if dtype.kind in "fV":
        return -np.inf if mode == "largest" else np.inf
    lowest, highest = (False, True) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return lowest if mode == "largest" else highest


def assert_selects(given, scores, absent, k, mode="largest", **options):
    order = oracle.order(scores, mode)
    order = np.take_along_axis(order, np.argsort(np.take_along_axis(absent, order, -1), -1, kind="stable"), -1)[..., :k]
    is_empty = np.take_along_axis(absent, order, -1)
    expected = np.take_along_axis(scores, order, -1)
    expected[is_empty] = worst_of(scores.dtype, mode)
    values, indices = toprank.top_k(given, k, mode=mode, **options)
    np.testing.assert_array_equal(indices, np.where(is_empty, -1, order))
    np.testing.assert_array_equal(oracle.comparable(values), oracle.comparable(expected))


def assert_ranks(rng, given, scores, mask, **options):
    labels, ties = rng.integers(0, scores.shape[-1], scores.shape[:-1]), awkward.pick(rng, awkward.TIES)
    is_float = scores.dtype.kind in "fV"
    score_type = awkward.pick(rng, [None, "logits"]) if is_float else None
    options |= {"exclude": mask, "ties": ties, "nan_policy": "last"}
    rows = toprank.row_metrics(given, labels, score_type=score_type, **options)
    np.testing.assert_array_equal(toprank.label_ranks(given, labels, **options), rows.rank)
    for number in rng.permutation(labels.size)[:25]:
        row = np.unravel_index(number, labels.shape)
        columns = np.union1d(np.flatnonzero(~mask[row]), [labels[row]])
        left, label = oracle.comparable(scores[row][columns]), np.asarray(columns.searchsorted(labels[row]))
        assert rows.rank[row] == oracle.ranks(left, label, ties)
        assert rows.predicted[row] == (-1 if np.isnan(left).all() else columns[oracle.order(left)[0]])
        if score_type:
            expected = [np.nan] * 2 if np.isnan(left).any() else oracle.softmax_figures(left, label)
            assert [rows.confidence[row], rows.loss[row]] == pytest.approx(expected, 1e-4, 1e-30, nan_ok=True)


def assert_agrees(rng, given, scores, **options):
    mask, mode = random_mask(rng, scores.shape), awkward.pick(rng, ["largest", "smallest"])
    k = awkward.random_k(rng, min(scores.shape[-1], 3000))
    assert_selects(given, scores, mask, k, mode, exclude=mask, nan_policy="last", **options)
    assert_ranks(rng, given, scores, mask, **options)


@pytest.mark.usefixtures("every_simd_level")
def test_any_array_agrees_with_deleting_the_columns(rng, cases):
    for _ in cases:
        scores = awkward.random_scores(rng, nan=rng.random() < 0.3, min_classes=2)
        assert_agrees(rng, scores, scores)


@pytest.mark.parametrize("n_threads", [1, 2, 3, 7])
@pytest.mark.parametrize("shape", awkward.LARGE_SHAPES, ids=str)
def test_large_arrays_on_any_number_of_threads(rng, shape, n_threads):
    scores = awkward.random_scores(rng, shape, nan=rng.random() < 0.3)
    assert_agrees(rng, scores, scores, n_threads=n_threads)


@pytest.mark.parametrize("k", [1, 5, 100])
@pytest.mark.parametrize("n_excluded", [1, 300, 60_000])
def test_the_excluded_scores_are_the_best(rng, k, n_excluded):
    scores = awkward.random_scores(rng, (3, 100_000))
    mask = np.argsort(oracle.order(scores)) < n_excluded
    assert_selects(scores, scores, mask, k, exclude=mask)
    assert_ranks(rng, scores, scores, mask)


@pytest.mark.usefixtures("every_simd_level")
def test_an_excluded_nan_is_no_error(rng, cases):
    for _ in cases[::3]:
        scores = awkward.random_scores(rng, dtype=awkward.pick(rng, awkward.FLOATS), nan=True, min_classes=2)
        mask = np.isnan(oracle.comparable(scores))
        assert_selects(scores, scores, mask, awkward.random_k(rng, scores.shape[-1]), exclude=mask)
        labels, where = mask.argmin(axis=-1), ~mask.all(axis=-1)
        found = toprank.label_ranks(scores, labels, where=where, exclude=mask)
        np.testing.assert_array_equal(found[where], oracle.ranks(scores, labels)[where])


@pytest.mark.usefixtures("tiny_blocks")
def test_chunks_that_split_rows_and_columns(rng, cases):
    for _ in cases:
        shape = awkward.random_shape(rng, min_classes=2, max_size=300)
        scores = awkward.random_scores(rng, (*shape[:-1], min(shape[-1], 300)), nan=rng.random() < 0.3)
        assert_agrees(rng, Chunked(scores, tuple(rng.integers(1, 9, len(shape)))), scores)


def test_sparse_scores_lack_what_is_not_stored(rng, cases, monkeypatch):
    monkeypatch.setattr("toprank._sources.sparse.BAND_SCORES", 100)
    for _ in cases:
        shape, dtype = tuple(rng.integers(1, 40, 2)), awkward.pick(rng, [np.float32, np.float64, np.int8, np.bool_])
        scores, unstored = awkward.random_values(rng, shape, dtype, nan=True), random_mask(rng, shape)
        given = scipy.sparse.coo_array((scores[~unstored], np.nonzero(~unstored)), shape)
        given = given.asformat(awkward.pick(rng, ["csr", "csc", "coo"]))
        mask, mode = awkward.pick(rng, [None, random_mask(rng, shape)]), awkward.pick(rng, ["largest", "smallest"])
        absent, k = unstored if mask is None else unstored | mask, awkward.pick(rng, [0, 1, 3, 50])
        assert_selects(given, scores, absent, k, mode, exclude=mask, nan_policy="last")


def test_known_answers():
    assert toprank.label_ranks([0.9, 0.8, 0.7, 0.1], 2, exclude={0, 1, 2}) == 1
    values, indices = toprank.top_k([0.5, 0.4, 0.3, -np.inf], 3, exclude={0, 2})
    assert (values.tolist(), indices.tolist()) == ([0.4, -np.inf, -np.inf], [1, 3, -1])
    report = toprank.evaluate([[0.5, 0.3, 0.2]], [1], exclude=[{0}], score_type="probabilities")
    assert report.calibration.log_loss == pytest.approx(0.510826, abs=1e-6)
    assert toprank.top_k_accuracy([[3, 2, 1], [3, 2, 1]], [1, 2], 1, exclude=[0, 0]) == 0.5
    models = {"old": [[3, 2, 1], [3, 2, 1]], "new": [[3, 2, 1], [3, 1, 2]]}
    assert toprank.compare(models, [1, 2], exclude=[0, 0]).difference == {"old": 0, "new": 0.5}


def test_a_huge_excluded_logit_does_not_cancel_the_rest():
    rows = toprank.row_metrics(np.float32([[1e4, 0, -40]]), [1], exclude=[0], score_type="logits")
    assert rows.loss == pytest.approx([np.exp(-40)], rel=1e-5, abs=0)


def test_probabilities_are_renormalised_and_agree_with_logits(rng):
    probabilities, labels, mask = rng.dirichlet(np.ones(30), 200), rng.integers(0, 30, 200), random_mask(rng, (200, 30))
    probabilities[:5], probabilities[:5, 0], labels[:5], mask[:5, 0] = 0, 1, 3, True  # all that is left is 0
    with np.errstate(divide="ignore"):
        expected = toprank.row_metrics(np.log(probabilities), labels, exclude=mask, score_type="logits")
    found = toprank.row_metrics(probabilities, labels, exclude=mask, score_type="probabilities")
    assert found.loss == pytest.approx(expected.loss)
    assert found.confidence == pytest.approx(expected.confidence)


@pytest.mark.parametrize("form", [np.array, lambda rows: Chunked(np.array(rows), (1, 1))])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[np.nan, 0.2, 0.1], [np.nan, 0.2, np.nan]], "row 1, column 2 is NaN"),
        ([[7, 0.2, 0.1], [7, 0.2, -3]], "row 1, column 2 is -3"),
        ([[7, 0.2, 0.1], [7, 0.6, 0.5]], "row 1 sums to 1.1"),
        ([[2**60, 1, 0], [2**60, 1, 2**60]], "row 1, column 2 is .* too large"),
    ],
)
def test_only_what_remains_can_be_wrong(monkeypatch, form, rows, message):
    monkeypatch.setattr("toprank._inputs.scores.BLOCK_BYTES", 8)
    assert toprank.evaluate(form(rows[:1]), [1], exclude=[0], score_type="probabilities").accuracy == 1
    with pytest.raises(toprank.RowError, match=message):
        toprank.evaluate(form(rows), [1, 1], exclude=[0, 0], score_type="probabilities")


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_top_k_names_the_first_nan_that_remains(form):
    scores = form([[np.nan, 1, 2], [np.nan, 1, np.nan]])
    assert toprank.top_k(scores, 1, exclude=[[0], [0, 2]]).indices.tolist() == [[2], [1]]
    with pytest.raises(toprank.RowError, match="row 1, column 2 is NaN"):
        toprank.top_k(scores, 1, exclude=[0, 0])


def test_the_random_baseline_counts_each_rows_candidates(rng):
    scores, labels, weights = rng.random((90, 300)), rng.integers(0, 300, 90), rng.random(90)
    mask, where = random_mask(rng, scores.shape), rng.random(90) < 0.8
    mask[:30] = mask[60:] = False
    workers = [toprank.Evaluator((1, 5, 200, 999)) for _ in range(3)]
    for worker, rows in zip(workers, np.split(np.arange(90), 3), strict=True):
        options = {"exclude": mask[rows] if mask[rows].any() else None, "sample_weight": weights[rows]}
        worker.update(scores[rows], labels[rows], where=where[rows], **options)
    workers[1].save(file := io.BytesIO())
    report = workers[0].merge(toprank.load(io.BytesIO(file.getvalue())), workers[2]).report()
    n_candidates = 300 - mask.sum(axis=1) + mask[np.arange(90), labels]
    for k in (1, 5, 17, 200, 999):
        expected = np.average(np.minimum(k / n_candidates, 1), weights=weights * where)
        assert report.at(k).random_baseline == pytest.approx(expected)
    whole = toprank.evaluate(scores, labels, (1, 5, 200, 999), where=where, exclude=mask, sample_weight=weights)
    assert_same(report, whole)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_an_empty_place_has_no_gradient(dtype):
    torch = pytest.importorskip("torch")
    scores = torch.tensor([[1.0, 2, 3], [4, 5, 6]], dtype=getattr(torch, dtype), requires_grad=True)
    values, indices = toprank.top_k(scores, 2, exclude=torch.tensor([[0, 2], [2, -1]]))
    assert (values.tolist(), indices.tolist()) == ([[2, -np.inf], [5, 4]], [[1, -1], [1, 0]])
    values.backward(torch.ones_like(values))
    assert scores.grad.tolist() == [[0, 1, 0], [1, 1, 0]]


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.int4])
def test_a_dtype_without_infinity_fills_up_with_its_lowest_number(dtype):
    values = toprank.top_k(np.array([1, 2], dtype), 2, exclude={1}).values
    assert values.dtype == dtype
    assert values.astype(float).tolist() == [1, {"float8_e4m3fn": -448, "int4": -8}.get(values.dtype.name, -np.inf)]


MASK = np.array([[0, 0, 1, 0, 1], [0, 0, 0, 0, 0], [1, 0, 0, 0, 0]], bool)
LISTS = [[4, 2], [], [0]]
PADDED = np.array([[4, -1, 2], [-1, -1, -1], [0, -1, -1]])
FORMS = {
    "nested 0 and 1": lambda: (MASK * 1).tolist(),
    "sets": lambda: [set(row) for row in LISTS],
    "ragged lists": lambda: LISTS,
    "ragged arrays": lambda: [np.array(row) for row in LISTS],
    "mixed": lambda: [range(2, 5, 2), frozenset(), (0, -1)],
    "padded": lambda: PADDED,
    "padded floats": lambda: PADDED * 1.0,
    "padded lists": PADDED.tolist,
    "unsorted csr with a stored zero": lambda: scipy.sparse.csr_array(([1, 1, 0, 1], [4, 2, 1, 0], [0, 2, 3, 4])),
    "csc": lambda: scipy.sparse.csc_matrix(MASK),
    "chunked": lambda: Chunked(MASK, (1, 2)),
    "pandas": lambda: pytest.importorskip("pandas").Series(LISTS),
    "polars": lambda: pytest.importorskip("polars").Series(LISTS),
    "arrow": lambda: pytest.importorskip("pyarrow").array(LISTS),
    "tensors": lambda: [pytest.importorskip("torch").tensor(row) for row in LISTS],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_label_sets_serves_as_exclusions_and_as_truth(rng, form):
    scores = rng.random(MASK.shape)
    assert_selects(scores, scores, MASK, 5, exclude=form())
    expected = toprank.evaluate_multilabel(scores, MASK)
    assert_same(toprank.evaluate_multilabel(scores, form()), expected)
    evaluator = toprank.MultilabelEvaluator(n_classes=5)
    evaluator.update_predictions(y_pred=toprank.top_k(scores, 5).indices, y_true=form())
    assert evaluator.report().ndcg_at == expected.ndcg_at


@pytest.mark.parametrize(
    "exclude",
    [
        MASK * 4.5,
        np.where(MASK, -np.inf, 0),
        [[4, 2, 4], [], [0, 0]],
        scipy.sparse.coo_array(([1, 1, -1, 3], ([0, 0, 0, 2], [2, 4, 4, 0])), MASK.shape),
        scipy.sparse.csr_array(([1, 1, 1, -1], [2, 4, 4, 0], [0, 3, 3, 4])),
    ],
)
def test_exclusions_may_repeat_and_have_any_value(rng, exclude):
    scores = rng.random(MASK.shape)
    assert_selects(scores, scores, MASK, 5, exclude=exclude)


def test_rows_with_several_axes_and_classes_along_another(rng):
    scores = rng.random((2, 3, 5))
    for exclude in ([LISTS, LISTS], [FORMS["sets"]()] * 2, np.array([PADDED, PADDED])):
        assert_selects(scores, scores, np.array([MASK, MASK]), 4, exclude=exclude)
    expected = toprank.top_k(scores[0], 4, exclude=MASK).indices.T
    narrow = np.array([[4, 2], [-1, -1], [0, -1]])
    for exclude in (MASK.T, scipy.sparse.csr_array(MASK.T), LISTS, narrow, narrow.T):
        np.testing.assert_array_equal(toprank.top_k(scores[0].T, 4, axis=0, exclude=exclude).indices, expected)
    with pytest.raises(ValueError, match="either of two axes"):
        toprank.top_k(scores[0].T, 4, axis=0, exclude=PADDED)


@pytest.mark.parametrize("exclude", [{2}, [2], 2, [2, -1], [False, False, True], scipy.sparse.csr_array([[0, 0, 1]])])
def test_a_single_row(exclude):
    assert toprank.top_k([1, 2, 3], 3, exclude=exclude).indices.tolist() == [1, 0, -1]


def test_nothing_to_exclude_or_to_select_from():
    assert toprank.top_k([1, 2], 1, exclude=[]).indices.tolist() == [1]
    assert toprank.top_k([[1, 2]], 1, exclude=[[]]).indices.tolist() == [[1]]
    assert toprank.top_k(np.empty((0, 3)), 2, exclude=[]).indices.shape == (0, 2)
    assert toprank.top_k(np.empty((2, 0)), 2, exclude=[set(), set()]).indices.shape == (2, 0)


def test_members_are_looked_up_in_the_classes():
    scores = [[3, 2, 1], [3, 2, 1]]
    for exclude in ([{"a"}, {"b", "c"}], [["a"], ["b", "c"]], [["a", -1], ["b", "c"]], ["a", "b"]):
        assert toprank.label_ranks(scores, ["b", "c"], classes=list("abc"), exclude=exclude).tolist() == [1, 2]
    assert toprank.label_ranks(scores, [7, 9], classes=[-1, 7, 9], exclude=[-1, 7]).tolist() == [1, 2]


def test_frames_are_checked_by_their_names():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame([[3.0, 2, 1], [3, 2, 1]], ["x", "y"], list("abc"))
    assert toprank.label_ranks(frame, ["b", "c"], exclude=[["a"], []]).tolist() == [1, 3]
    assert toprank.evaluate_multilabel(frame, [["a"], ["b", "c"]], 1).hit_at == {1: 0.5}
    with pytest.raises(ValueError, match="is 'a', but this call takes column indices alone"):
        toprank.top_k(frame, 1, exclude=[["a"], []])
    with pytest.raises(ValueError, match="put the columns in one order"):
        toprank.top_k(frame, 1, exclude=frame[list("cba")] > 2)
    with pytest.raises(ValueError, match="same index in different orders"):
        toprank.evaluate(frame, [0, 1], exclude=pd.Series([{0}, {1}], ["y", "x"]))


def test_a_dropped_rows_exclusions_may_be_anything():
    for exclude in ([None, {0}], [[99], [0]], [[np.nan, 0, 0], [1, 0, 0]]):
        assert toprank.label_ranks([[3, 2, 1], [3, 2, 1]], [-100, 1], ignore_index=-100, exclude=exclude)[1] == 1


@pytest.mark.parametrize(
    ("exclude", "message"),
    [
        ([{0}, {3}], "exclude at row 1 has a label that is 3, but the 3 classes"),
        ([[0, 2], [1, -2]], "exclude at row 1 has a label that is -2"),
        ([[0], [1, 2**70]], "exclude at row 1 has a label that is 1180591620717411303424"),
        ([0.5, 1], "exclude at row 0 has a label that is 0.5"),
        ([{0}, None], "exclude at row 1 is a NoneType"),
        ([{0}, {1: 0}], "exclude at row 1 is a dict"),
        ({0, 1}, r"shape \(\), but needs a set for each row"),
        ([{0}], "a set for each row"),
        ([True, False], "holds booleans.*pass sets"),
        ([[True, False], [False, False]], "holds booleans.*pass sets"),
        ([[True, False, False], [True]], "booleans.*pass sets"),
        ([[0, 1], [1, 0]], "holds only 0 and 1.*pass sets"),
        ([[0, 0, 1, 0], [1, 0, 0, 0]], "holds only 0 and 1.*pass sets"),
        ([[0, 1, 2], [1, -1, -1]], "row 1, column 1 is -1, which pads.*pass sets"),
        ([[0, 1, 0], [np.nan, 0, 0]], "row 1, column 0 is NaN"),
        (scipy.sparse.csr_array((2, 2)), r"shape \(2, 2\).*shape \(2, 3\)"),
    ],
)
def test_what_is_wrong_or_could_be_either_is_refused(exclude, message):
    scores = np.ones((2, 3))
    with pytest.raises(ValueError, match=message):
        toprank.top_k(scores, 1, exclude=exclude)
    with pytest.raises(ValueError, match=message):
        toprank.evaluate(scores, [0, 1], exclude=exclude)


def test_binary_scores_have_no_columns_to_exclude():
    with pytest.raises(ValueError, match="to leave out rows, use where"):
        toprank.evaluate([0.2, 0.7], [0, 1], threshold=0.5, exclude=[0, 0])
