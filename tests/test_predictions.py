import numpy as np
import pytest

import toprank
from reports import assert_same


def predictions(true, predicted, **options):
    return toprank.evaluate_predictions(y_true=true, y_pred=predicted, **options)


@pytest.mark.parametrize("depth", [5, 12])
def test_a_top_k_gives_the_report_of_its_scores(rng, depth):
    scores, labels = rng.dirichlet(np.ones(12), (40, 500)), rng.integers(0, 12, (40, 500))
    values, indices = toprank.top_k(scores, depth)
    found = predictions(labels, indices, confidence=values[..., 0], n_classes=12)
    expected = toprank.evaluate(scores, labels, score_type="probabilities")
    lacking = [name for name, value in found.to_dict().items() if value is None]
    assert_same(found, expected, but=("calibration", *lacking))
    assert found.calibration.ece == pytest.approx(expected.calibration.ece)
    assert {found.tie_range, found.calibration.log_loss, found.mrr_tie_range} == {None}
    assert (found.mrr is None, found.accuracy_curve is None) == (depth < 12, depth < 12)
    assert_same(predictions(labels, np.moveaxis(indices, -1, 1), axis=1), predictions(labels, indices))


def test_the_default_k_shrinks_to_fit():
    assert predictions([2], [[0, 2]], n_classes=9).top_k_accuracy == {1: 0}
    assert predictions([2], [[0, 2, 1]], n_classes=3).top_k_accuracy == {1: 0, 5: 1}


def test_empty_places():
    report = predictions([0, 1, 2], [[-1, -1], [2, 1], [2, -1]], k=(1, 2))
    assert (report.top_k_accuracy, report.n_unpredicted) == ({1: 1 / 3, 2: 2 / 3}, 1)
    assert (report.confusion.sum(), report.per_class.fn.tolist()) == (2, [1, 1, 0])
    assert predictions(["a", "b"], ["a", -1]).n_unpredicted == 1
    assert predictions([1, -1], [1, -1], classes=[-1, 1]).accuracy == 1


@pytest.mark.parametrize(
    ("true", "predicted", "options", "classes"),
    [
        ([7, 3], [3, 10**12], {}, [3, 7, 10**12]),
        ([1, 2], [2, 2], {}, [1, 2]),
        (np.array([0, 255], np.uint8), [0.0, 1.0], {"ignore_index": 255}, [0]),
        ([True, False], [True, True], {}, [False, True]),
        (["pear", "fig"], np.array(["fig", "apple"]), {}, ["apple", "fig", "pear"]),
        ([4, -100, 2], [2, 9, 2], {"ignore_index": -100}, [2, 4]),
        ([4, -5, 2], [2, 9, -1], {"where": [True, False, True]}, [2, 4]),
    ],
)
def test_classes_are_the_sorted_distinct_values(true, predicted, options, classes):
    assert predictions(true, predicted, **options).classes.tolist() == classes


def test_shapes_of_one_prediction_for_each_label():
    assert (
        predictions(3, 3).accuracy
        == predictions([[1], [2]], [1, 2]).accuracy
        == predictions([1, 2], [[1], [2]]).accuracy
        == 1
    )
    assert predictions([[1, 1], [0, 1]], [[1, 1], [0, 0]]).accuracy == 0.75
    assert predictions(3, [1, 3], k=2).top_k_accuracy == {2: 1}


@pytest.mark.parametrize(
    ("true", "predicted", "options", "message"),
    [
        ([0, -1], [0, 0], {}, "y_true at row 1 is -1.*padding"),
        ([0, 1], [0, -100], {}, "y_pred at row 1 is -100"),
        ([0, 1], [0.3, 0.9], {}, "y_pred at row 0 is 0.3.*score"),
        ([0, np.nan], [0, 0], {}, "y_true at row 1 is nan"),
        (["a", None], ["a", "a"], {}, "y_true at row 1 is None"),
        (["a", np.nan], ["a", "a"], {}, "y_true at row 1 is nan"),
        (["0", "1"], [0, 1], {}, "same kind"),
        ([0, 3], [0, 0], {"n_classes": 3}, "y_true at row 1 is 3.*ignore_index"),
        ([0, 1], [0, 3], {"n_classes": 3}, "y_pred at row 1 is 3"),
        ([0, 1], [0, -2], {"n_classes": 3000}, "y_pred at row 1 is -2"),
        ([0, 1], [0, 2**32], {"n_classes": 3}, "y_pred at row 1"),
        ([0, 1], [[0, 1], [2, 9]], {"n_classes": 3}, "y_pred at row 1, column 1 is 9"),
        ([0, 1], [[0.2, 0.8], [0.6, 0.4]], {"n_classes": 2}, "for scores, use evaluate"),
        (["a"], ["c"], {"classes": ["a", "b"]}, "y_pred at row 0 is 'c'"),
        ([0, 1], [[0, 1, 2], [2, 1, 2]], {}, "row 1 lists 2 more than once"),
        ([0, 1], [[0, 2], [1, 2]], {"k": 3}, "k=3"),
        ([0, 1], [[1, 0], [0, 1]], {}, "argmax"),
        (np.eye(3), np.eye(3), {}, "argmax.*flatten"),
        ([0, 1], [0, 1, 1], {}, r"shape \(3,\)"),
        ([0, 1], [0, 1], {"confidence": [0.5, 50]}, "confidence at row 1 is 50"),
        ([0, 1], [0, 1], {"class_names": ["a", "b", "c"]}, "3 names.*n_classes"),
        (np.eye(3, dtype=object), np.eye(3, dtype=object), {}, "argmax"),
        (np.eye(3), np.eye(3), {"axis": 5}, "axis"),
        ([b"a"], ["a"], {}, "same kind"),
        ([1j], [1j], {}, "in classes"),
        ([0, 1, 1], [0, 1, 1], {"ignore_index": [1, 2]}, "one label"),
        ([], [], {}, "no rows"),
    ],
)
def test_refusals(true, predicted, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        predictions(true, predicted, **options)


def test_a_stream_needs_to_be_told_its_classes():
    with pytest.raises(ValueError, match="n_classes or classes"):
        toprank.Evaluator().update_predictions(y_pred=[0], y_true=[0])


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint64])
@pytest.mark.parametrize("n_ids", [2, 300, 70_000])
def test_scattered_ids_are_found(rng, dtype, n_ids):
    ids = np.unique(rng.integers(0, np.iinfo(dtype).max, n_ids, dtype))
    true, predicted = rng.permutation(len(ids)), rng.integers(0, len(ids), len(ids))
    found, expected = predictions(ids[true], ids[predicted]), predictions(true, predicted)
    assert np.array_equal(found.classes, ids)
    assert np.array_equal(found.per_class.fp, expected.per_class.fp)
    with pytest.raises(toprank.RowError, match="not one of the classes"):
        predictions(ids, ids, classes=ids[1:])


def test_a_confidence_in_percent_is_recognised():
    with pytest.raises(toprank.RowError, match=r"confidence at row 0 is 22\.08.*divide it by 100"):
        predictions([0, 1], [0, 1], confidence=[22.08, 97.0])
