import numpy as np
import pytest

import oracle
import toprank
from reports import assert_same


def test_logits_are_not_guessed_per_batch():
    evaluator = toprank.Evaluator(score_type="logits")
    evaluator.update([0.3], [1])
    evaluator.update([-2], [0])
    assert evaluator.report().accuracy == toprank.evaluate([0.3, -2], [1, 0], score_type="logits").accuracy == 1


@pytest.mark.parametrize("shape", [(60_000,), (60_000, 1), (20, 3000, 1)])
def test_one_score_is_the_second_of_two(rng, shape):
    logits, labels = rng.integers(-8, 9, 60_000) / 3, rng.integers(0, 2, 60_000)
    chances, where = 1 / (1 + np.exp(-logits)), rng.random(60_000) < 0.9
    expected = toprank.evaluate(np.stack([0 * logits, logits], 1), labels, score_type="logits", where=where)
    for scores, score_type in ((logits, "logits"), (chances, "probabilities")):
        found = toprank.evaluate(
            scores.reshape(shape), labels.reshape(shape), score_type=score_type, where=where.reshape(shape)
        )
        assert_same(found, expected, but=["calibration"])
        assert found.calibration.log_loss == pytest.approx(expected.calibration.log_loss)


def test_a_class_axis_of_length_1_anywhere():
    scores = np.array([[[[0.9, 0.2], [0.6, 0.7]]]])
    assert toprank.evaluate(scores, [[[1, 0], [0, 1]]], axis=1, threshold=0.5).accuracy == 0.75


def test_the_threshold_is_strict_and_compared_in_float64():
    assert toprank.evaluate([0.1], [0], threshold=0.1).accuracy == 1
    assert toprank.evaluate(np.float32([0.1]), [1], threshold=0.1).accuracy == 1


@pytest.mark.parametrize("threshold", [None, 0.1, 0.9])
def test_calibration_is_by_class_1s_probability_whatever_the_threshold(rng, threshold):
    known = toprank.evaluate(
        [0.2, 0.2, 0.8, 0.8], [1, 0, 1, 1], score_type="probabilities", threshold=threshold, n_bins=4
    )
    assert known.calibration.ece == pytest.approx(0.25)
    logits, labels, weights = rng.normal(-1, 2, 500), rng.random(500) < 0.03, rng.random(500)
    chances = 1 / (1 + np.exp(-logits))
    for scores, score_type in ((logits, "logits"), (chances, "probabilities")):
        found = toprank.evaluate(scores, labels, score_type=score_type, threshold=threshold, sample_weight=weights)
        expected = oracle.calibration_errors(chances, labels, weights, 15)
        assert (found.calibration.ece, found.calibration.mce) == pytest.approx(expected)


def test_bins_of_one_score_and_of_two_are_not_added():
    evaluator = toprank.Evaluator(score_type="probabilities")
    evaluator.update([0.2, 0.7], [0, 1])
    evaluator.update([0.1, 0.6], [0, 1])
    assert evaluator.report().calibration.binary
    evaluator.update([[0.8, 0.2]], [0])
    assert evaluator.report().calibration is None
    assert "one score a row and others two" in " ".join(str(evaluator.report()).split())


def test_nan():
    with pytest.raises(ValueError, match=r"row 1.* is NaN"):
        toprank.evaluate([1, np.nan], [1, 0], threshold=0)
    report = toprank.evaluate([1, np.nan], [1, 0], score_type="logits", nan_policy="last")
    assert (report.accuracy, report.n_unpredicted, report.calibration) == (0.5, 1, None)


@pytest.mark.parametrize(
    ("scores", "labels", "options", "message"),
    [
        ([0.2, 0.9], [0, 1], {}, "needs a threshold"),
        ([[0.2, 0.8]], [1], {"threshold": 0.5}, "threshold is for binary scores"),
        ([0.2, 0.9], [0, 2], {"threshold": 0.5}, "row 1 is 2"),
        ([0, 1], [0.2, 0.9], {"threshold": 0.5}, "swapped"),
        ([0.2, 0.9], [0, 1], {"threshold": 0.5, "n_classes": 3}, "n_classes is 3"),
        ([0.2, 0.9], [0, 1], {"threshold": np.nan}, "NaN"),
        ([0.2, 0.9], [0, 1], {"threshold": "0.5"}, "one number"),
    ],
)
def test_refusals(scores, labels, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        toprank.evaluate(scores, labels, **options)
