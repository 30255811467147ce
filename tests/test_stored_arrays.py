"""h5py, Zarr and Dask arrays in the ordinary calls."""

import tracemalloc

import numpy as np
import pytest

import toprank
from reports import assert_same


@pytest.fixture(params=["h5py", "zarr", "dask.array"])
def stored(request, tmp_path):
    library, names = pytest.importorskip(request.param), map(str, range(99))

    def store(array, chunks):
        path = tmp_path / next(names)
        if request.param == "h5py":
            return library.File(path, "w").create_dataset("x", data=array, chunks=chunks)
        if request.param == "zarr":
            return library.create_array(path, data=array, chunks=chunks)
        return library.from_array(array, chunks).map_blocks(np.copy)

    return store


@pytest.mark.parametrize(("chunks", "axis"), [((2, 3, 50), -1), ((4, 6, 20), -1), ((3, 4, 30), 1)])
def test_they_give_numpys_answers(rng, stored, monkeypatch, chunks, axis):
    monkeypatch.setattr("toprank._inputs.scores.BLOCK_BYTES", 2000)
    scores = rng.integers(0, 9, (4, 6, 50)).astype(np.float64)
    labels, truth = rng.integers(0, 6, scores.max(axis).shape), rng.random(scores.shape) < 0.2
    on_disk, options = stored(scores, chunks), {"axis": axis, "score_type": "logits"}
    assert np.array_equal(toprank.top_k(on_disk, 4, axis=axis), toprank.top_k(scores, 4, axis=axis))
    assert_same(
        toprank.evaluate(on_disk, stored(labels, (2, 2)), **options), toprank.evaluate(scores, labels, **options)
    )
    assert_same(
        toprank.evaluate_multilabel(on_disk, stored(truth, chunks), **options),
        toprank.evaluate_multilabel(scores, truth, **options),
    )


@pytest.mark.parametrize("chunks", [(2, 200_000), (200, 2000)])
def test_they_are_never_read_whole(stored, chunks):
    scores = stored(np.ones((200, 200_000), np.float32), chunks)
    tracemalloc.start()
    assert toprank.top_k(scores, 1).indices.max() == 0
    assert toprank.label_ranks(scores, np.full(200, 199_999)).min() == 200_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < scores.nbytes / 2


@pytest.mark.parametrize("argument", ["y_true", "y_pred", "sample_weight"])
def test_a_masked_dask_array_is_refused(argument):
    masked = pytest.importorskip("dask.array").ma.masked_array(np.array([0, 1]), [False, True])
    for given in (masked, [masked]):
        with pytest.raises(TypeError, match=f"{argument} is a masked array"):
            toprank.evaluate_predictions(**{"y_true": [0, 1], "y_pred": [0, 1], argument: given})
