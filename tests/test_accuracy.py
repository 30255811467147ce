import numpy as np
import pytest

import awkward
import oracle
import toprank

SIX_ROWS = [
    [0.10, 0.40, 0.20, 0.05, 0.15, 0.10],
    [0.20, 0.25, 0.18, 0.03, 0.20, 0.14],
    [0.05, 0.10, 0.15, 0.40, 0.20, 0.10],
    [0.30, 0.22, 0.18, 0.12, 0.10, 0.08],
    [0.12, 0.08, 0.10, 0.01, 0.40, 0.29],
    [0.33, 0.11, 0.30, 0.09, 0.10, 0.07],
]
THREE_ROWS = [[0.10, 0.50, 0.15, 0.10, 0.15], [0.30, 0.25, 0.20, 0.15, 0.10], [0.05, 0.08, 0.70, 0.10, 0.07]]
KNOWN_ANSWERS = [
    ([0.35, 0.25, 0.20, 0.10, 0.06, 0.04], 2, {}, {1: 0, 5: 1}),
    ([0.20, 0.45, 0.25, 0.10], "car", {"classes": ["cat", "dog", "car", "bike"]}, {1: 0, 3: 1, 5: 1}),
    (THREE_ROWS, [1, 4, 2], {}, {1: 2 / 3, 3: 2 / 3}),
    (SIX_ROWS, [1, 5, 4, 2, 3, 0], {}, {1: 2 / 6, 5: 5 / 6}),
    ([[2.1, 0.4, 1.9, 0.2], [0.9, 1.2, 1.1, 1.3]], [2, 3], {}, {1: 1 / 2, 3: 1}),
    ([[7, 7, 7, 7]] * 4, [0, 1, 2, 3], {}, {1: 0.25, 2: 0.5}),
    ([0.45, 0.45, 0.1], 0, {}, {1: 1}),
    ([2, np.nan, 1, 0], 1, {"nan_policy": "last"}, {1: 0, 3: 0, 4: 1}),
    ([1, 3, 2], 0, {}, {1: 0, 5: 1}),
    ([[9, 6, 3]] * 3, [0, 1, 2], {}, {1: 1 / 3, 2: 2 / 3, 3: 1}),
    ([[[9, 6, 3]] * 3], [[0, 1, 2]], {}, {1: 1 / 3, 2: 2 / 3, 3: 1}),
    ([[9, 6, 3]] * 4, [0, 1, -100, 2], {"ignore_index": -100}, {1: 1 / 3, 2: 2 / 3, 3: 1}),
    ([[1, 2, 3, 9], [5, 8, 0, 1]], [3, 0], {}, {1: 0.5, 2: 1}),
]


@pytest.mark.parametrize(("scores", "labels", "options", "expected"), KNOWN_ANSWERS)
def test_known_answers(scores, labels, options, expected):
    assert toprank.top_k_accuracy(scores, labels, tuple(expected), **options) == expected


def test_one_row_has_a_scalar_rank():
    rank = toprank.label_ranks([0.35, 0.25, 0.20, 0.10, 0.06, 0.04], 2)
    assert (rank, rank.shape, rank.dtype) == (3, (), np.float64)


@pytest.mark.parametrize(
    ("ties", "rank", "top_3"),
    [("first", 3, 1), ("last", 4, 0), ("optimistic", 2, 1), ("pessimistic", 5, 0), ("expected", 3.5, 0.5)],
)
def test_tie_rules(ties, rank, top_3):
    scores = [5, 9, 5, 5, 1, 5]
    assert toprank.label_ranks(scores, 2, ties=ties) == rank
    assert toprank.top_k_accuracy(scores, 2, 3, ties=ties) == top_3


def test_the_last_rule_opposes_argmax():
    assert toprank.top_k_accuracy([0.45, 0.45, 0.1], 0, 1, ties="last") == 0


def assert_matches_counting(rng, scores, **options):
    labels, ties = rng.integers(0, scores.shape[-1], scores.shape[:-1]), awkward.pick(rng, awkward.TIES)
    where = rng.random(labels.shape) < 0.8 if rng.random() < 0.5 else None
    weights = rng.random(labels.shape) if rng.random() < 0.5 else None
    keep = np.ones(labels.shape, bool) if where is None else where
    context = f"{scores.dtype} {scores.shape} strides={scores.strides} {ties} {options}"

    ranks = toprank.label_ranks(scores, labels, ties=ties, where=where, **options)
    assert np.array_equal(ranks, np.where(keep, oracle.ranks(scores, labels, ties), np.nan), equal_nan=True), context
    if keep.any():
        k = awkward.random_k(rng, scores.shape[-1])
        found = toprank.top_k_accuracy(scores, labels, k, ties=ties, where=where, sample_weight=weights, **options)
        expected = np.average(oracle.hits(scores, labels, k, ties), weights=keep * (1 if weights is None else weights))
        assert found == pytest.approx(expected, rel=1e-12), context


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("nan", [False, True])
def test_matches_counting(rng, cases, nan):
    for _ in cases:
        scores = awkward.random_scores(rng, nan=nan, min_classes=2)
        assert_matches_counting(rng, scores, nan_policy="last" if nan else "raise")


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("shape", awkward.LARGE_SHAPES, ids=str)
def test_large_inputs_on_any_number_of_threads(rng, cases, shape):
    for _ in cases[::50]:
        scores = awkward.random_scores(rng, shape, nan=rng.random() < 0.3)
        assert_matches_counting(rng, scores, nan_policy="last", n_threads=awkward.pick(rng, [1, 2, 3, 7]))


@pytest.mark.usefixtures("tiny_blocks")
def test_converted_input_is_joined_from_its_blocks(rng, cases):
    for _ in cases:
        values = awkward.random_values(rng, awkward.random_shape(rng, 2, 1000), np.float32, nan=True)
        assert_matches_counting(rng, awkward.laid_out(rng, values, "swapped"), nan_policy="last")


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("dtype", [np.int8, np.float16])
def test_narrow_lanes_count_past_their_own_range(dtype):
    scores = np.ones(5_000_000, dtype)
    assert toprank.label_ranks(scores, 4_999_998) == 4_999_999
    scores[7] = 0
    assert toprank.label_ranks(scores, 7) == 5_000_000


def test_a_rank_is_the_place_in_top_k(rng, cases):
    for _ in cases:
        scores = awkward.random_scores(rng, (3, int(rng.integers(2, 300))))
        place = rng.integers(scores.shape[-1])
        assert (toprank.label_ranks(scores, toprank.top_k(scores, place + 1).indices[:, -1]) == place + 1).all()


def test_accuracy_rises_with_k_to_exactly_1(rng):
    scores, labels = rng.integers(0, 4, (500, 9)), rng.integers(0, 9, 500)
    for ties in awkward.TIES:
        curve = [
            *toprank.top_k_accuracy(scores, labels, range(1, 11), ties=ties, sample_weight=rng.random(500)).values()
        ]
        assert curve == sorted(curve)
        assert curve[-2:] == [1, 1]


def test_temperature_changes_no_rank(rng):
    logits, labels = rng.standard_normal((50, 40)), rng.integers(0, 40, 50)
    softened = np.exp(logits / 3) / np.exp(logits / 3).sum(axis=1, keepdims=True)
    assert np.array_equal(toprank.label_ranks(softened, labels), toprank.label_ranks(logits, labels))


def test_agrees_with_scikit_learn_under_its_tie_rule(rng):
    metrics = pytest.importorskip("sklearn.metrics")
    scores, labels, weights = rng.integers(0, 5, (300, 12)), rng.integers(0, 12, 300), rng.random(300)
    for k in (1, 3, 11):
        expected = metrics.top_k_accuracy_score(labels, scores, k=k, labels=range(12), sample_weight=weights)
        assert toprank.top_k_accuracy(scores, labels, k, ties="last", sample_weight=weights) == pytest.approx(expected)


@pytest.mark.usefixtures("every_simd_level")
def test_nan_is_an_error_in_judged_rows_alone(rng, cases):
    for _ in cases:
        n_rows, n_classes = int(rng.integers(2, 70)), awkward.random_shape(rng, 2, 5000)[-1]
        values = awkward.random_values(rng, (n_rows, n_classes), awkward.pick(rng, awkward.FLOATS))
        row, column = rng.integers(n_rows), awkward.pick(rng, [0, n_classes - 1, rng.integers(n_classes)])
        values[row, column] = np.nan
        scores, labels = awkward.laid_out(rng, values), rng.integers(0, n_classes, n_rows)
        with pytest.raises(ValueError, match=f"row {row}, column {column} is NaN"):
            toprank.label_ranks(scores, labels)
        ranks = toprank.label_ranks(scores, labels, where=np.arange(n_rows) != row)
        assert np.flatnonzero(np.isnan(ranks)).tolist() == [row]


def test_the_shape_of_k_sets_the_shape_of_the_answer():
    assert type(toprank.top_k_accuracy([1, 2], 1, np.int64(1))) is float
    assert toprank.top_k_accuracy([1, 2], 0, [2]) == {2: 1}
    assert toprank.top_k_accuracy([1, 2], 0, np.array([10**12, 1, 1])) == {10**12: 1, 1: 0}
    assert toprank.top_k_accuracy([1, 2], 0, None) == {1: 0, 5: 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be at least 1"),
        ({"k": (1, -5)}, "k must be at least 1"),
        ({"k": ()}, "k is empty"),
        ({"k": 0.5}, "k must be an integer"),
        ({"k": (True, 5)}, "k must be an integer"),
        ({"k": "5"}, "k must be an integer"),
        ({"ties": "random"}, "ties must be one of"),
        ({"where": [0, 1]}, "where must be boolean"),
        ({"where": [True]}, "one value for each row"),
        ({"where": [False, False]}, "no rows"),
        ({"sample_weight": [0, 0]}, "no rows"),
        ({"sample_weight": [1, -1]}, "sample_weight at row 1 is -1"),
        ({"sample_weight": [np.nan, 1]}, "sample_weight at row 0 is nan"),
        ({"sample_weight": [1, np.inf]}, "sample_weight at row 1 is inf"),
        ({"sample_weight": [1e308, 1e308]}, "scale it down"),
        ({"sample_weight": ["a", "b"]}, "real numbers"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        toprank.top_k_accuracy([[1.0, 2.0], [2.0, 1.0]], [0, 1], **{"k": 1, **options})


def test_a_dropped_row_may_hold_anything():
    options = {"where": [True, False], "sample_weight": [2, np.nan]}
    assert toprank.top_k_accuracy([[1, 2], [np.nan, 1]], [1, np.nan], 1, **options) == 1
