import itertools
import pickle

import numpy as np
import pytest

import awkward
import oracle
import toprank


def test_blocks_in_any_order_on_any_workers_give_top_k_of_the_whole(rng, cases):
    for _ in cases:
        scores = awkward.random_scores(rng, awkward.random_shape(rng, max_size=2000), nan=True)
        n_classes, mode = scores.shape[-1], awkward.pick(rng, ["largest", "smallest"])
        k = awkward.pick(rng, [0, *[awkward.random_k(rng, n_classes)] * 9])
        workers = [toprank.RunningTopK(k, mode=mode, nan_policy="last") for _ in range(3)]
        spans = [*itertools.pairwise([0, *np.sort(rng.integers(0, n_classes + 1, 6)), n_classes])]
        for start, end in rng.permutation(spans):
            awkward.pick(rng, workers).update(scores[..., start:end], offset=start)
        values, indices = workers[0].merge(*pickle.loads(pickle.dumps(workers[1:]))).result()
        assert np.array_equal(indices, oracle.order(scores, mode)[..., :k])
        assert values.astype(scores.dtype).tobytes() == np.take_along_axis(scores, indices, -1).tobytes()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.update([[9.0, 9.0]], offset=1), "overlap from column 1"),
        (lambda r: r.update([[9.0, np.nan]], offset=2), "row 0, column 3 is NaN"),
        (lambda r: r.update([[9.0], [9.0]], offset=2), "same rows"),
        (lambda r: r.update([[9]], offset=2), "dtype"),
        (lambda r: r.update([[9.0]], offset=-1), "at least 0"),
        (lambda r: r.merge(r), "itself"),
        (lambda r: r.merge(pickle.loads(pickle.dumps(r))), "overlap"),
        (lambda r: r.merge(toprank.RunningTopK(2)), "differ"),
    ],
)
def test_a_refusal_changes_nothing(call, message):
    running = toprank.RunningTopK(1)
    running.update([[1.0, 2.0]], offset=0)
    running.result().indices[:] = 7
    with pytest.raises((TypeError, ValueError), match=message):
        call(running)
    assert running.result().indices.tolist() == [[1]]


def test_a_gap_is_an_error_until_it_is_filled():
    running = toprank.RunningTopK(1)
    for offset, message in [(4, "no result yet"), (0, "columns 0 to 3 are missing"), (2, "columns 2 to 3 are missing")]:
        with pytest.raises(ValueError, match=message):
            running.result()
        running.update([1, 2], offset=offset)
    assert running.result().indices.tolist() == [1]
