import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import awkward
import downstream
import oracle
import toprank


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    pytest.importorskip("Cython")
    return downstream.build(tmp_path_factory.mktemp("downstream"))


@pytest.mark.usefixtures("every_simd_level")
def test_a_cython_extension_in_its_own_prange(caller, rng, cases):
    for case in cases:
        n_classes = awkward.random_shape(rng)[-1] if case % 30 else 300_001
        scores = awkward.random_values(rng, (3, n_classes), awkward.pick(rng, [np.float32, np.float64])).copy()
        k, labels = awkward.random_k(rng, n_classes), rng.integers(0, n_classes, 3)
        values, indices, n_written, ranks = caller.select_and_rank(scores, k, labels, 3)
        assert np.array_equal(indices, oracle.order(scores)[:, :k])
        assert values.tobytes() == np.take_along_axis(scores, indices, 1).tobytes()
        assert n_written.tolist() == [min(k, n_classes)] * 3
        assert np.array_equal(ranks, oracle.ranks(scores, labels))


def test_the_error_codes(caller):
    scores = np.zeros((4, 70_000), np.float32)
    scores[1, -1] = np.nan
    labels = np.array([2, 2, -1, 70_000])
    assert [codes.tolist() for codes in caller.select_and_rank(scores, 2, labels, 1)[2:]] == [
        [2, -1, 2, 2],
        [3, -1, -2, -2],
    ]
    assert [caller.select_and_rank(scores, k, None, 1)[2][0] for k in (0, -1)] == [0, -2]


def test_a_numba_nogil_loop_on_many_threads(rng):
    numba = pytest.importorskip("numba")
    address = numba.extending.get_cython_function_address("toprank.cython_api", "top_k_row_f32")
    pointer, size = ctypes.c_void_p, ctypes.c_ssize_t
    top_k_row = ctypes.CFUNCTYPE(size, pointer, size, size, pointer, pointer)(address)

    @numba.njit(nogil=True)
    def best_five(scores):
        values, indices = np.empty(5, np.float32), np.empty((len(scores), 5), np.int64)
        for row in range(len(scores)):
            top_k_row(scores[row].ctypes, scores.shape[1], 5, values.ctypes, indices[row].ctypes)
        return indices, values

    scores = rng.random((8, 20, 3000), np.float32)
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal([found[0] for found in pool.map(best_five, scores)], oracle.order(scores)[..., :5])
    assert top_k_row(None, 3, 1, None, None) == -2


def test_many_python_threads_call_at_once(rng):
    scores, labels = rng.random((12, 40, 20_000), np.float32), rng.integers(0, 20_000, (12, 40))

    def figures(batch):
        report = toprank.evaluate(scores[batch], labels[batch], score_type="logits")
        return toprank.top_k(scores[batch], 30).indices.tolist(), report.mrr, report.calibration.log_loss

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(figures, [*range(12)] * 5)) == [*map(figures, range(12))] * 5
