import pickle
import re
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import awkward
import toprank

SCORES = np.array([[9.0, 6.0, 3.0]] * 3)


@pytest.mark.parametrize("dtype", [*awkward.INTEGERS[1:], *awkward.FLOATS, ">i4", ">f8", object])
def test_any_dtype_of_whole_numbers(dtype):
    assert toprank.label_ranks(SCORES, np.array([2, 0, 1], dtype)).tolist() == [3, 1, 2]


def test_booleans_columns_and_strided_labels():
    assert toprank.label_ranks(SCORES, [True, False, True]).tolist() == [2, 1, 2]
    assert toprank.label_ranks(SCORES, [[2], [0], [1]]).tolist() == [3, 1, 2]
    assert toprank.label_ranks(SCORES, np.array([1, 9, 0, 9, 2])[::-2]).tolist() == [3, 1, 2]


@pytest.mark.parametrize(("dtype", "limit"), [(np.float16, 2049), (ml_dtypes.bfloat16, 257)])
def test_floats_must_hold_every_class(dtype, limit):
    assert toprank.label_ranks(np.zeros((1, limit)), np.array([limit - 1], dtype)) == limit
    with pytest.raises(TypeError, match="cannot hold all"):
        toprank.label_ranks(np.zeros((1, limit + 1)), np.array([1], dtype))


@pytest.mark.usefixtures("tiny_blocks")
def test_every_form_of_label_along_axis_1(rng):
    scores, labels = rng.random((2, 50, 4, 3)), rng.integers(0, 50, (2, 4, 3))
    expected = toprank.label_ranks(np.moveaxis(scores, 1, -1).copy(), labels)
    one_hot = labels[:, None] == np.arange(50)[:, None, None]
    for form in (labels, labels[:, None], one_hot, one_hot.astype(np.float64)):
        assert np.array_equal(toprank.label_ranks(scores, form, axis=1), expected)


def test_one_hot_rows_name_columns_whatever_the_classes():
    ranks = toprank.label_ranks(SCORES, np.eye(3)[[2, 0, 1]], classes=[2, 1, 0], ignore_index=1)
    assert np.array_equal(ranks, [3, 1, np.nan], equal_nan=True)


@pytest.mark.parametrize(
    "classes",
    [
        [2, 0, 1],
        [10, -5, 7],
        [10**15, 1, -(2**63)],
        [0.5, 0.25, 2.0],
        ["pear", "fig", ""],
        [b"a", b"b", b"c"],
        ["1", 1, None],
    ],
    ids=str,
)
def test_labels_are_looked_up_in_classes(classes):
    assert toprank.label_ranks(SCORES, classes[::-1], classes=classes).tolist() == [3, 2, 1]


def test_lookup_does_not_depend_on_dtypes():
    assert toprank.label_ranks(SCORES, np.array([7, 3, 5], np.uint8), classes=[3.0, 5.0, 7.0]).tolist() == [3, 1, 2]
    assert toprank.label_ranks(SCORES, [7.0, 3.0, 5.0], classes=np.array([3, 5, 7], np.int8)).tolist() == [3, 1, 2]
    assert toprank.label_ranks(SCORES, np.array(["b", "a", "c"]), classes=["a", "b", "c"]).tolist() == [2, 1, 3]


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ([0, -100, 2], {"ignore_index": -100}),
        ([0, 1, 2], {"ignore_index": 1}),
        (np.array([0, 255, 2], np.uint8), {"ignore_index": np.int64(255)}),
        (np.array([0, 1, 2], np.uint8), {"ignore_index": -100, "where": [True, False, True]}),
        ([0.0, -1.0, 2.0], {"ignore_index": -1}),
        (["a", "?", "c"], {"ignore_index": "?", "classes": ["a", "b", "c"]}),
        (["a", -100, "c"], {"ignore_index": -100, "classes": ["a", "b", "c"]}),
        ([5, 0, 7], {"ignore_index": 0, "classes": [5, 6, 7]}),
        ([0, None, 2], {"where": [True, False, True]}),
        ([[1, 0, 0], [0, 0, 0], [0, 0, 1]], {"where": [True, False, True]}),
    ],
)
def test_dropped_rows(labels, options):
    assert np.array_equal(toprank.label_ranks(SCORES, labels, **options), [1, np.nan, 3], equal_nan=True)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 3, 1], {}, "row 1 is 3.*count from 1.*ignore_index"),
        ([0, 1, -1], {}, "row 2 is -1.*ignore_index"),
        ([-100, 1, 9], {"ignore_index": -100}, "row 2 is 9"),
        (np.array([0, 2**64 - 1, 1], np.uint64), {}, f"row 1 is {2**64 - 1}"),
        ([0, 1.5, 1], {}, "row 1 is 1.5"),
        ([0, np.nan, 1], {}, "row 1 is nan"),
        ([0, np.inf, 1], {}, "row 1 is inf"),
        ([0, None, 1], {}, "row 1 is None"),
        (["0", "1", "2"], {}, "row 0 is '0'.*in classes"),
        ([0, 1, 2], {"classes": [1, 2, 3]}, "row 0 is 0, which is not one of the classes.*ignore_index"),
        ([1, 2**63 - 1, 2], {"classes": [1, 2, -3]}, "row 1"),
        ([1, 2, 3], {"classes": ["1", "2", "3"]}, "row 0 is 1, which is not one of the classes"),
        ([0, 1, 2], {"classes": [0, 1]}, "classes has 2 entries"),
        ([0, 1, 2], {"classes": [0, 1, 1]}, "holds 1 more than once"),
        ([0, 1, 2], {"classes": [0, 1, np.nan]}, "NaN"),
        ([0, 1, 2], {"classes": {0, 1, 2}}, "in order"),
        ([0, 1, 2], {"ignore_index": [1, 2]}, "one label"),
        ([0, 1, 2], {"ignore_index": {1, 2}, "classes": [0, 1, 2]}, "one label"),
        ([0, 1, 2], {"ignore_index": np.nan, "classes": [0, 1, 2]}, "missing labels, use where"),
        ([{0}, {1}, {2}], {}, "row 0 is a set.*evaluate_multilabel"),
        ([{0}, {1}, {2}], {"classes": [0, 1, 2]}, "evaluate_multilabel"),
        ([0, 1], {}, r"shape \(2,\).*need \(3,\)"),
        ([[1, 0, 0], [0, 1, 1], [0, 0, 1]], {}, "row 1 has 2 true classes.*evaluate_multilabel"),
        ([[1, 0, 0], [0, 1, 0], [0, 0, 0]], {}, "row 2 has no true class"),
        ([[1, 0, 0], [0.1, 0.9, 0], [0, 0, 1]], {}, "row 1, column 0 is 0.1.*argmax"),
    ],
)
def test_bad_labels(labels, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        toprank.top_k_accuracy(SCORES, labels, 1, **options)


@pytest.mark.parametrize("labels", [[0, 1, 2], [[0], [1], [2]], ["a", "b", "c"], np.eye(3), 1])
def test_swapped_arguments(labels):
    with pytest.raises((TypeError, ValueError), match="swapped"):
        toprank.top_k_accuracy(labels, SCORES / 10, 1)


@pytest.mark.parametrize("scores", [[0.2, 0.9, 0.4], [[0.2], [0.9], [0.4]]])
def test_binary_scores_are_refused(scores):
    with pytest.raises(ValueError, match="one score for each label"):
        toprank.top_k_accuracy(scores, [0, 1, 0], 1)


def test_a_wrong_axis_is_pointed_out():
    with pytest.raises(ValueError, match="pass axis=1"):
        toprank.label_ranks(np.zeros((2, 5, 3, 4)), np.zeros((2, 3, 4), int))


def test_an_error_names_a_row_by_its_index_and_survives_transport():
    with pytest.raises(toprank.RowError, match=r"row \(1, 0\)") as caught:
        toprank.label_ranks(np.zeros((2, 2, 3)), [[0, 1], [7, 1]])
    assert "row (101, 0) is 7" in str(pickle.loads(pickle.dumps(caught.value)).shifted(100))


def column(library, values):
    """Nullable 64-bit integers."""
    module = pytest.importorskip(library.partition(" ")[0])
    return {
        "pandas": lambda: module.Series(values, dtype="Int64"),
        "pandas array": lambda: module.array(values, dtype="Int64"),
        "pandas category": lambda: module.Series(values, dtype="Int64").astype("category"),
        "polars": lambda: module.Series(values),
        "polars frame": lambda: module.DataFrame({"label": values}),
        "pyarrow": lambda: module.array(values),
        "pyarrow chunks": lambda: module.chunked_array([values]),
        "pyarrow table": lambda: module.table({"label": values}),
    }[library]()


@pytest.mark.parametrize(
    "library",
    [
        "pandas",
        "pandas array",
        "pandas category",
        "polars",
        "polars frame",
        "pyarrow",
        "pyarrow chunks",
        "pyarrow table",
    ],
)
def test_a_null_does_not_round_the_integers_beside_it(library):
    low, high = 2**60 + 1, 2**60 + 2
    y_true, y_pred = column(library, [low, high, None]), column(library, [high, low, None])
    report = toprank.evaluate_predictions(y_true=y_true, y_pred=y_pred, where=[True, True, False])
    assert (report.accuracy, report.classes.tolist()) == (0, [low, high])
    ranks = toprank.label_ranks(SCORES, y_true, classes=[high, low, 0], where=[True, True, False])
    assert ranks[:2].tolist() == [2, 1]
    with pytest.raises(ValueError, match="too large to be exact"):
        toprank.top_k(y_true, 1, nan_policy="last")


def test_large_integers_stay_exact_as_labels_and_as_scores():
    low, high = 2**63 + 1, 2**63 + 2
    assert toprank.evaluate_predictions(y_true=[low, high, 5], y_pred=[high, low, 5]).accuracy == 1 / 3
    assert toprank.evaluate_predictions(y_true=[low, high], y_pred=[[high, -1], [high, low]]).accuracy == 1 / 2
    assert (
        toprank.top_k([low, high, 1], 1).indices == toprank.top_k([np.uint64(low), high, np.int64(1)], 1).indices == 1
    )
    assert toprank.top_k_accuracy(SCORES, [0, 1, 1], 1, sample_weight=[2**60, 2.0**60, 0]) == 0.5
    for mixed in ([low, high, -1], [low, high, 0.5]):
        with pytest.raises(ValueError, match="too large to be exact"):
            toprank.top_k(mixed, 1)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frames_large_integers_are_exact_or_refused(library):
    module = pytest.importorskip(library)
    frame = module.table if library == "pyarrow" else module.DataFrame
    columns = {"a": np.array([2**60 + 1]), "b": np.array([2**60 + 2], np.uint64)}
    assert toprank.top_k(frame(columns), 1).indices == 1
    if library == "pandas":
        assert toprank.top_k(frame(columns).astype("Int64"), 1).indices == 1
    with pytest.raises(ValueError, match="too large to be exact"):
        toprank.top_k(frame(columns | {"c": [0.5]}), 1)


def test_signed_and_unsigned_integers_match_by_value():
    ids = 2**60 + np.arange(3)
    report = toprank.evaluate_predictions(y_true=ids.astype(np.uint64), y_pred=ids[[0, 2, 1]])
    assert (report.accuracy, report.classes.tolist()) == (1 / 3, ids.tolist())
    with pytest.raises(toprank.RowError, match="not one of the classes"):
        toprank.label_ranks(SCORES, np.full(3, 2**64 - 1, np.uint64), classes=[-1, 0, 1])


@pytest.mark.parametrize("holder", ["array", "chunks", "table", "pandas", "polars"])
def test_a_null_in_a_dictionary_column_is_no_class(holder):
    pa = pytest.importorskip("pyarrow")
    array = pa.array(["cat", "dog", None]).dictionary_encode()
    labels = {
        "array": lambda: array,
        "chunks": lambda: pa.chunked_array([array]),
        "table": lambda: pa.table({"label": array}),
        "pandas": lambda: (pd := pytest.importorskip("pandas")).Series(array, dtype=pd.ArrowDtype(array.type)),
        "polars": lambda: pytest.importorskip("polars").from_arrow(array),
    }[holder]()
    with pytest.raises(toprank.RowError, match="row 2"):
        toprank.label_ranks(SCORES, labels, classes=["cat", "dog", "fox"])


def test_a_masked_row_anywhere_in_a_list_is_refused():
    masked = np.ma.array([1.0, 2.0], mask=[False, True])
    for scores in ([[1.0, 2.0], masked], [[masked.data], [masked]], (masked.data, masked), [1.0, np.ma.masked]):
        with pytest.raises(TypeError, match="mask would be lost"):
            toprank.top_k(scores, 1)


@pytest.mark.parametrize("holder", ["list", "rows", "arrays", "polars"])
def test_memory_follows_the_text(holder):
    labels = ["cat"] * 19_999 + ["x" * 4800]
    given = {
        "list": lambda: labels,
        "rows": lambda: [[label] for label in labels],
        "arrays": lambda: [np.array([label]) for label in labels],
        "polars": lambda: pytest.importorskip("polars").Series(labels),
    }[holder]()
    tracemalloc.start()
    assert toprank.evaluate_predictions(y_true=given, y_pred=given).n_classes == 2
    assert toprank.Evaluator(class_names=labels).merge(toprank.Evaluator(class_names=labels))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000


def test_one_axis_could_be_a_row_or_a_label():
    for call in (toprank.evaluate_multilabel, toprank.MultilabelEvaluator().update):
        with pytest.raises(ValueError, match=r"one axis.*\(3, 1\) for one label"):
            call([0.9, 0.7, 0.4], [1, 0, 1])
    report = toprank.evaluate_multilabel([[0.9], [0.7], [0.4]], [[1], [0], [1]])
    assert report.mean_average_precision == pytest.approx(5 / 6)
    with pytest.raises(ValueError, match="pass sets"):
        toprank.evaluate_multilabel(SCORES[:2], [[1, 0], [0, 1]])


def test_sparse_scores_get_advice_that_can_be_followed():
    sparse = pytest.importorskip("scipy.sparse")
    with pytest.raises(TypeError, match="convert it to CSR"):
        toprank.evaluate_multilabel(sparse.bsr_array(np.eye(4), blocksize=(2, 2)), np.eye(4))
    with pytest.raises(TypeError, match=r"evaluate_multilabel.*some rows at a time"):
        toprank.evaluate(sparse.csr_array(SCORES), [0, 1, 2])


@pytest.mark.parametrize(
    ("scores", "options", "kind", "flags"),
    [
        ([[np.nan, 1.0]], {}, ValueError, "<scores> at row 0, column 0 is NaN.* pass <nan_policy last>$"),
        ([[1.0, 2.0]], {"n_bins": 0}, ValueError, "^<n_bins> must be at least 1"),
        ([[1.0, 2.0]], {"where": [1]}, TypeError, "^<where> must be boolean"),
    ],
)
def test_errors_carry_their_options_as_data(scores, options, kind, flags):
    with pytest.raises(kind) as caught:
        toprank.evaluate(scores, [0], **options)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, toprank.OptionError)
    assert str(error) == str(caught.value)
    assert re.search(flags, error.describe(lambda option: f"<{' '.join(filter(None, option))}>"))
