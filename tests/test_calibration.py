import ml_dtypes
import numpy as np
import pytest

import awkward
import oracle
import toprank


def assert_matches_float64(rng, logits, **options):
    labels, weights = rng.integers(0, logits.shape[-1], logits.shape[:-1]), rng.random(logits.shape[:-1]) + 0.1
    found = toprank.evaluate(
        logits, labels, score_type="logits", sample_weight=weights, n_bins=1, **options
    ).calibration
    confidence, loss = oracle.softmax_figures(logits, labels)
    rel, context = 1e-12 if logits.dtype.itemsize == 8 else 1e-6, (logits.dtype, logits.shape, logits.strides)
    assert found.bins[0].confidence == pytest.approx(np.average(confidence, weights=weights), rel=rel), context
    with np.errstate(over="ignore"):
        expected = np.average(loss, weights=weights)
    if not 1e300 < expected < np.inf:
        assert found.log_loss == pytest.approx(expected, rel=rel, abs=1e-9), context


@pytest.mark.usefixtures("every_simd_level")
def test_softmax_matches_float64(rng, cases):
    for _ in cases:
        dtype = awkward.pick(rng, [*awkward.FLOATS * 2, np.int8, np.bool_])
        assert_matches_float64(rng, awkward.random_scores(rng, dtype=dtype, min_classes=2))


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("shape", awkward.LARGE_SHAPES, ids=str)
def test_large_inputs_on_any_number_of_threads(rng, cases, shape):
    for _ in cases[::75]:
        values = awkward.random_values(
            rng, shape, awkward.pick(rng, awkward.FLOATS), awkward.pick(rng, awkward.PATTERNS[:5])
        )
        assert_matches_float64(rng, awkward.laid_out(rng, values), n_threads=awkward.pick(rng, [1, 2, 5]))


@pytest.mark.usefixtures("tiny_blocks")
def test_converted_input_is_joined_from_its_blocks(rng, cases):
    for _ in cases[::3]:
        values = awkward.random_values(rng, awkward.random_shape(rng, 2, 1000), np.float32)
        assert_matches_float64(rng, awkward.laid_out(rng, values, "swapped"))


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("lead", [0, 10, 20, 30])
def test_log_loss_at_a_million_classes_however_small(rng, lead):
    logits, labels = rng.standard_normal((2, 1_000_000), np.float32), np.array([7, 999_999])
    logits[[0, 1], labels] += lead
    found = toprank.evaluate(logits, labels, score_type="logits").calibration.log_loss
    assert found == pytest.approx(oracle.softmax_figures(logits, labels)[1].mean(), rel=1e-6, abs=0)


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("dtype", awkward.FLOATS)
@pytest.mark.parametrize("n_classes", [3, 50, 3001])
def test_probabilities(rng, dtype, n_classes):
    scores = awkward.laid_out(rng, rng.dirichlet(np.ones(n_classes), 200).astype(dtype))
    plain, weights = scores.astype(float), rng.random(200)
    labels = np.where(rng.random(200) < 0.5, plain.argmax(1), np.argsort(plain)[:, n_classes // 2])
    found = toprank.evaluate(scores, labels, score_type="probabilities", sample_weight=weights, n_bins=10).calibration
    expected = oracle.calibration_errors(plain.max(1), plain.argmax(1) == labels, weights, 10)
    assert (found.ece, found.mce) == pytest.approx(expected, rel=1e-12)
    assert found.log_loss == pytest.approx(
        np.average(-np.log(plain[np.arange(200), labels]), weights=weights), rel=1e-12
    )


def test_agrees_with_scikit_learn(rng):
    metrics = pytest.importorskip("sklearn.metrics")
    scores, labels = rng.dirichlet(np.ones(5), 100), rng.integers(0, 5, 100)
    for given, score_type in ((scores, "probabilities"), (np.log(scores) + 3, "logits")):
        found = toprank.evaluate(given, labels, score_type=score_type).calibration.log_loss
        assert found == pytest.approx(metrics.log_loss(labels, scores), rel=1e-12)


@pytest.mark.parametrize(
    ("scores", "labels", "options", "expected"),
    [
        ([[0.8, 0.2]], ["pear"], {"classes": ["pear", "fig"]}, 0.223144),
        (np.array([[1, 0], [0.5, 0.5]], np.float32), [0, 1], {}, 0.346574),
        ([[1, 0]], [1], {}, np.inf),
        ([[1, 0], [1, 0]], [1, 0], {"sample_weight": [0, 1]}, 0),
        ([[1.00001, -0.00001]], [0], {}, 0),
        ([[0.5, 0.46]], [0], {}, 0.693147),
        ([[1, 1e-320]], [1], {}, 736.827241),
        (np.array([[1, 2**-24]], np.float16), [1], {}, 16.635532),
        ([0.2, 1.00001], [0, 1], {}, 0.111572),
        ([[np.inf, 3, np.inf]], [2], {"score_type": "logits"}, 0.693147),
        ([[-np.inf] * 4], [2], {"score_type": "logits"}, 1.386294),
        ([[0, -np.inf]], [1], {"score_type": "logits"}, np.inf),
        (np.array([[3e38, -3e38]], ml_dtypes.bfloat16), [0], {"score_type": "logits"}, 0),
        ([np.inf, -1000], [1, 1], {"score_type": "logits"}, 500),
    ],
)
def test_known_log_losses(scores, labels, options, expected):
    report = toprank.evaluate(scores, labels, **{"score_type": "probabilities", **options})
    assert report.calibration.log_loss == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("n_bins", [1, 10, 15, 25, 49, 1000])
def test_a_bin_holds_its_high_edge_and_the_first_holds_0(n_bins):
    edges = np.arange(n_bins + 1) / n_bins
    confidence = np.concatenate([edges, np.nextafter(edges[:-1], 1)])
    zeros = np.zeros(len(confidence), int)
    bins = toprank.evaluate_predictions(
        y_true=zeros, y_pred=zeros, confidence=confidence, n_bins=n_bins
    ).calibration.bins
    assert [one.count for one in bins] == [3] + [2] * (n_bins - 1)
    assert [one.high for one in bins] == edges[1:].tolist()


def test_logits_or_probabilities_is_never_guessed():
    assert toprank.evaluate([[0.2, 0.8]], [1]).calibration is None


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([[0.5, 0.5], [1.02, 0], [3, 3]], "row 1, column 0 is 1.02.*logits"),
        ([[0.5, 0.5], [1, -0.02], [3, 3]], "row 1, column 1 is -0.02"),
        ([[0.5, 0.5], [0.5, 0.44], [3, 3]], "row 1 sums to 0.94"),
        ([[0.5, 0.5], [0.5, 0.5], [np.inf, -np.inf]], "row 2, column 0 is inf"),
        ([0.5, 1.5, 2], "row 1, column 0 is 1.5"),
    ],
)
def test_false_probabilities_are_refused(scores, message):
    with pytest.raises(ValueError, match=message):
        toprank.evaluate(scores, [0, 0, 0], score_type="probabilities")
    assert toprank.evaluate(scores, [0, 0, 0], score_type="probabilities", where=[True, False, False]).accuracy == 1


def test_integers_that_a_float_would_round_are_refused():
    with pytest.raises(ValueError, match="too large"):
        toprank.evaluate([[2**53, 2**53 + 1]], [1], score_type="logits")


def test_losses_that_overflow_between_threads_are_infinite_without_a_warning():
    logits = np.zeros((20_000, 2))
    logits[[0, -1], 0] = 1e308
    assert (
        toprank.evaluate(logits, np.ones(20_000, int), score_type="logits", n_threads=2).calibration.log_loss == np.inf
    )


@pytest.mark.parametrize("value", [1.01, 1.01000005, 1.0100002, -0.01, -0.01000005, -0.0100002])
def test_every_call_has_the_same_rule_for_a_probability(value):
    from scipy.sparse import csr_array

    row, declared = [[value, float(value < 0)]], {"score_type": "probabilities"}
    for call in (
        lambda: toprank.evaluate(row, [0], **declared),
        lambda: toprank.evaluate([value], [0], **declared),
        lambda: toprank.evaluate_multilabel(row, [{0}], **declared),
        lambda: toprank.evaluate_multilabel(csr_array(row), [{0}], **declared),
        lambda: toprank.evaluate_predictions(y_true=[0], y_pred=[0], confidence=[value]),
    ):
        if value in (1.0100002, -0.0100002):
            with pytest.raises(ValueError, match="from 0 to 1"):
                call()
        else:
            assert call().n_samples == 1


@pytest.mark.parametrize(
    ("scores", "score_type"), [([1.0, 0], "probabilities"), (0.0, "probabilities"), ([0, -np.inf], "logits")]
)
def test_an_infinite_log_loss_says_how_many_rows_made_it(scores, score_type):
    evaluator = toprank.Evaluator(score_type=score_type, n_threads=3)
    for _ in range(2):
        evaluator.update(np.array([scores] * 20_000), [1, 1, 0, 1] * 5000, sample_weight=[1, 0.5, 1, 0] * 5000)
    assert evaluator.report().to_dict()["calibration"]["n_zero_probability"] == 20_000
    assert "20,000 samples gave the true class probability 0" in " ".join(str(evaluator.report()).split())
