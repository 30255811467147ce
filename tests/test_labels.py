import pickle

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
        (["0", "1", "2"], {}, "row 0 is '0'.*classes="),
        ([0, 1, 2], {"classes": [1, 2, 3]}, "row 0 is 0, which is not one of classes.*ignore_index"),
        ([1, 2**63 - 1, 2], {"classes": [1, 2, -3]}, "row 1"),
        ([1, 2, 3], {"classes": ["1", "2", "3"]}, "row 0 is 1, which is not one of classes"),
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
