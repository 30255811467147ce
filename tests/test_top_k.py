import ml_dtypes
import numpy as np
import pytest

import awkward
import oracle
import toprank


def assert_matches_stable_sort(scores, k, mode="largest", **options):
    values, indices = toprank.top_k(scores, k, mode=mode, **options)
    context = f"{scores.dtype} {scores.shape} strides={scores.strides} k={k} {mode} {options}"
    with np.errstate(invalid="ignore"):
        expected = oracle.order(scores, mode)[..., :k]
    assert np.array_equal(indices, expected), context
    assert indices.dtype == np.int64
    assert values.dtype == scores.dtype
    assert values.tobytes() == np.take_along_axis(scores, indices, axis=-1).tobytes(), context


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("nan", [False, True])
@pytest.mark.parametrize("mode", ["largest", "smallest"])
def test_matches_a_stable_sort(rng, cases, mode, nan):
    for _ in cases:
        scores = awkward.random_scores(rng, nan=nan)
        k = awkward.random_k(rng, scores.shape[-1])
        assert_matches_stable_sort(scores, k, mode, nan_policy="last" if nan else "raise")


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("dtype", [*awkward.FLOATS, np.int8])
def test_every_length_around_the_vector_widths(rng, dtype):
    for n_classes in range(1, 200):
        values = awkward.random_values(rng, (3, n_classes), dtype)
        assert_matches_stable_sort(awkward.laid_out(rng, values, "guarded"), awkward.random_k(rng, n_classes))


@pytest.mark.usefixtures("every_simd_level")
@pytest.mark.parametrize("shape", awkward.LARGE_SHAPES, ids=str)
def test_large_inputs_on_any_number_of_threads(rng, cases, shape):
    for _ in cases[::50]:
        scores = awkward.random_scores(rng, shape, nan=rng.random() < 0.3)
        expected = oracle.order(scores)
        for k, n_threads in [(1, 2), (5, 1), (5, 3), (40, 7), (1500, 2), (awkward.random_k(rng, shape[-1]), None)]:
            found = toprank.top_k(scores, k, nan_policy="last", n_threads=n_threads).indices
            assert np.array_equal(found, expected[..., :k]), (scores.dtype, scores.strides, k, n_threads)


@pytest.mark.usefixtures("tiny_blocks")
def test_converted_input_is_joined_from_its_blocks(rng, cases):
    for _ in cases:
        values = awkward.random_values(rng, awkward.random_shape(rng, max_size=1000), np.float32, nan=True)
        scores = awkward.laid_out(rng, values, "swapped")
        assert_matches_stable_sort(scores, awkward.random_k(rng, scores.shape[-1]), nan_policy="last")


def test_any_axis(rng):
    scores = rng.integers(0, 9, (3, 20, 4, 17)).astype(np.float32)
    for axis in range(-4, 4):
        expected = np.argsort(-scores, axis=axis, kind="stable").take([0, 1], axis=axis)
        values, indices = toprank.top_k(scores, 2, axis=axis)
        assert np.array_equal(indices, expected)
        assert np.array_equal(values, np.take_along_axis(scores, expected, axis))


def test_a_broadcast_view():
    assert toprank.top_k(np.broadcast_to([1.0, 3.0, 2.0], (40, 3)), 2).indices.tolist() == [[1, 2]] * 40
    assert toprank.top_k(np.broadcast_to([[1.0], [2.0]], (2, 500)), 2).indices.tolist() == [[0, 1]] * 2


@pytest.mark.parametrize(
    ("scores", "k", "expected"),
    [
        ([0.20, 0.45, 0.25, 0.10], 3, [1, 2, 0]),
        ([4, np.nan, -np.inf, np.inf, 6], 5, [3, 4, 0, 2, 1]),
        ([-np.inf, -np.inf, 2], 2, [2, 0]),
        ([-0.0, 0.0, -0.0], 3, [0, 1, 2]),
        (np.array([-3, -0.5, -1.5, -8], np.float16), 2, [1, 2]),
        (np.array([-3, -0.5, -1.5, -8], ml_dtypes.bfloat16), 2, [1, 2]),
        (np.array([2**63, 2**63 + 1, 5], np.uint64), 2, [1, 0]),
        ([2**53, 2**53 + 1], 1, [1]),
        (np.arange(1_000_000, dtype=np.float32), 3, [999_999, 999_998, 999_997]),
        ([1, 3, 2], 10**30, [1, 2, 0]),
        ([1, 3, 2], 0, []),
    ],
)
def test_known_answers(scores, k, expected):
    assert toprank.top_k(scores, k, nan_policy="last").indices.tolist() == expected


def test_nan_comes_last_among_the_smallest_too():
    assert toprank.top_k([np.nan, np.inf, 1], 3, mode="smallest", nan_policy="last").indices.tolist() == [2, 1, 0]


@pytest.mark.parametrize(("shape", "expected"), [((0, 7), (0, 3)), ((4, 0), (4, 0)), ((2, 0, 5), (2, 0, 3))])
def test_empty_input(shape, expected):
    values, indices = toprank.top_k(np.zeros(shape), 3)
    assert values.shape == indices.shape == expected


@pytest.mark.usefixtures("every_simd_level")
def test_one_nan_anywhere_is_found_and_named(rng, cases):
    for _ in cases:
        shape = awkward.random_shape(rng)
        values = awkward.random_values(rng, shape, awkward.pick(rng, awkward.FLOATS))
        place = tuple(int(awkward.pick(rng, [0, length - 1, rng.integers(length)])) for length in shape)
        values[place] = awkward.pick(rng, [np.nan, -np.nan])
        with pytest.raises(toprank.RowError, match="nan_policy") as caught:
            toprank.top_k(awkward.laid_out(rng, values), awkward.random_k(rng, shape[-1]))
        assert (caught.value.row, caught.value.column) == (place[:-1] or (0,), place[-1])


@pytest.mark.usefixtures("tiny_blocks")
def test_the_first_nan_is_the_one_named():
    scores = np.zeros((5, 300), order="F")
    scores[[4, 2, 2, 3], [0, 250, 200, 1]] = np.nan
    with pytest.raises(ValueError, match="row 2, column 200"):
        toprank.top_k(scores, 1)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"k": -1}, ValueError, "k must be at least 0"),
        ({"k": 1.5}, TypeError, "k must be an integer"),
        ({"k": True}, TypeError, "k must be an integer"),
        ({"k": np.True_}, TypeError, "k must be an integer"),
        ({"k": (1, 2)}, TypeError, "k must be an integer"),
        ({"axis": 2}, ValueError, "axis must be at most 1"),
        ({"mode": "max"}, ValueError, "'largest', 'smallest'"),
        ({"nan_policy": "omit"}, ValueError, "'raise', 'last'"),
        ({"n_threads": 0}, ValueError, "n_threads must be at least 1"),
        ({"n_threads": 10**6}, ValueError, "n_threads must be at most 1,024"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        toprank.top_k([[1.0, 2.0]], **{"k": 1, **options})
