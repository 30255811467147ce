import os
import signal

import numpy as np
import pytest

import toprank
from reports import assert_same
from test_threads import run

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
on_dask = pytest.importorskip("toprank.integrations.dask")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def random_chunks(rng, shape):
    """Some are empty."""
    return tuple(
        tuple(np.diff([0, *np.sort(rng.integers(0, length + 1, rng.integers(4))), length]).tolist()) for length in shape
    )


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize(("shape", "axis"), [((12, 7), -1), ((7, 12), 0), ((3, 5, 4), 1), ((6,), 0)])
def test_any_chunking(rng, shape, axis):
    scores = rng.integers(0, 5, shape).astype(np.float64)
    labels, weights = rng.integers(0, shape[axis], scores.max(axis).shape), rng.integers(1, 4, scores.max(axis).shape)
    options = {"axis": axis, "score_type": "logits", "sample_weight": weights}
    for _ in range(4):
        lazy, lazy_labels = (da.from_array(array, random_chunks(rng, array.shape)) for array in (scores, labels))
        assert_same(on_dask.evaluate(lazy, lazy_labels, **options), toprank.evaluate(scores, labels, **options))
        best = on_dask.top_k(lazy, 3, axis=axis)
        assert isinstance(best.values, da.Array)
        assert best.indices.shape == toprank.top_k(scores, 3, axis=axis).indices.shape
        assert np.array_equal(da.compute(*best), toprank.top_k(scores, 3, axis=axis))


def test_binary_scores_text_labels_one_hot_rows_and_unknown_chunks(rng):
    chances, labels = rng.random(30), rng.choice(["no", "yes"], 30).astype(object)
    options = {"classes": ["no", "yes"], "threshold": 0.5}
    lazy = da.from_array(chances, 7)
    assert_same(on_dask.evaluate(lazy[lazy >= 0], labels, **options), toprank.evaluate(chances, labels, **options))
    assert on_dask.evaluate(da.eye(9, chunks=2), da.eye(9, chunks=4)).accuracy == 1


@pytest.mark.usefixtures("client")
def test_an_error_names_the_row_in_the_whole_array():
    scores, labels = np.zeros((20, 6)), np.zeros(20, int)
    scores[13, 4] = np.nan
    for call in (lambda lazy: on_dask.evaluate(lazy, labels), lambda lazy: on_dask.top_k(lazy, 1).values.compute()):
        with pytest.raises(ValueError, match="row 13, column 4 is NaN"):
            call(da.from_array(scores, (5, 3)))
    with pytest.raises(ValueError, match="row 17 is 6"):
        on_dask.evaluate(da.zeros((20, 6), chunks=(5, 6)), (np.arange(20) == 17) * 6)
    with pytest.raises(ValueError, match=r"y_true has shape \(19,\)"):
        on_dask.evaluate(da.zeros((20, 6)), labels[1:])


def test_a_task_starts_no_threads_of_its_own():
    script = """
        import dask, dask.array as da, toprank.integrations.dask as on_dask
        scores = da.from_array(np.ones((8, 1_000_000)), (4, -1))
        with dask.config.set(scheduler="synchronous"):
            before = n_os_threads()
            on_dask.evaluate(scores, [0] * 8), on_dask.top_k(scores, 5).indices.compute()
            print(n_os_threads() - before)
    """
    assert run(script) == "0"


def test_the_report_is_exact_after_a_worker_is_killed(client, rng, tmp_path):
    scores, labels, killed = rng.random((300, 50)), rng.integers(0, 50, 300), tmp_path / "killed"

    def die_once(block, block_id=None):
        if block_id[0] == 15 and not killed.exists():
            killed.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    lazy = da.from_array(scores, (10, 50)).map_blocks(die_once, meta=scores[:0])
    assert_same(on_dask.evaluate(lazy, labels), toprank.evaluate(scores, labels))
    assert int(killed.read_text()) not in client.run(os.getpid).values()


def test_a_mask_is_never_lost():
    with pytest.raises(TypeError, match="masked"):
        toprank.top_k(da.ma.masked_array(da.ones((1, 3)), [[0, 1, 0]]), 1)


def test_a_masked_argument_is_refused_wherever_its_mask_lies():
    scores, ones = da.ones((6, 3), chunks=(4, 3)), np.ma.masked_array(np.ones(6, int), np.arange(6) == 5)
    partly_masked = da.concatenate([da.ones(5, dtype=int), da.from_array(ones[5:])])
    for masked in (ones, da.from_array(ones, 3), partly_masked):
        for arguments in ({"y_true": masked}, {"y_true": [0] * 6, "sample_weight": masked}):
            with pytest.raises(TypeError, match="masked"):
                on_dask.evaluate(scores, **arguments)
    masked_scores = da.concatenate([da.ones((6, 2)), da.from_array(ones[:, None])], axis=1)
    with pytest.raises(TypeError, match="masked"):
        on_dask.evaluate(masked_scores, [0] * 6)
    with pytest.raises(TypeError, match="masked"):
        on_dask.top_k(masked_scores, 1).values.compute()


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_with_a_gradient(rng, dtype):
    torch = pytest.importorskip("torch")
    scores = torch.tensor(rng.random((9, 5)), requires_grad=True).to(getattr(torch, dtype))
    labels, plain = torch.arange(9) % 5, scores.detach().float().numpy()
    expected = toprank.evaluate(plain, labels, sample_weight=plain[:, 0])
    for given in (scores, da.from_array(plain, 4)):
        assert_same(on_dask.evaluate(given, labels, sample_weight=scores[:, 0]), expected)
    values, indices = da.compute(*on_dask.top_k(scores, 2))
    assert values.dtype.name == dtype
    assert np.array_equal((values.astype(np.float32), indices), toprank.top_k(plain, 2))


@pytest.mark.usefixtures("client")
def test_labels_keep_their_type():
    arrow, pandas = pytest.importorskip("pyarrow"), pytest.importorskip("pandas")
    scores, big = da.eye(3, chunks=2), 2**60
    names, numbers = ["ash", "elm", "oak"], [big, big + 1, big + 2]
    for classes in (names, numbers):
        labels = [classes[0], classes[2], None]
        columns = [arrow.array(labels), arrow.chunked_array([labels[:1], labels[1:]])]
        columns += [labels, columns[0].dictionary_encode(), pandas.Series(pandas.array(labels))]
        for column in columns:
            assert on_dask.evaluate(scores, column, classes=classes, where=[True, True, False]).accuracy == 0.5
            with pytest.raises(ValueError, match="row 2"):
                on_dask.evaluate(scores, column, classes=classes)


def test_nested_lists_are_cut_and_never_trimmed():
    scores = da.ones((2, 3, 4), chunks=(1, 2, 4))
    assert on_dask.evaluate(scores, [[0, 1, 0], [1, 1, 0]]).accuracy == 0.5
    with pytest.raises(ValueError, match="shape"):
        on_dask.evaluate(scores, [[0, 1, 0], [1, 1, 0, 0]])


@pytest.mark.parametrize("is_lazy", [False, True])
def test_frames_keep_their_names(is_lazy):
    pandas, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    frame = pandas.DataFrame({"dog": [0.9, 0.8, 0.3, 0.6], "cat": [0.1, 0.2, 0.7, 0.4]})
    labels = pandas.Series(["dog", "dog", "cat", "cat"])
    given = (lambda value: dd.from_pandas(value, npartitions=2, sort=False)) if is_lazy else (lambda value: value)
    assert on_dask.evaluate(given(frame), given(labels)).accuracy == 0.75
    assert on_dask.evaluate(given(frame["dog"]), labels == "dog", threshold=0.5).accuracy == 0.75
    for axis in (0, 1):
        assert np.array_equal(
            da.compute(*on_dask.top_k(given(frame), 1, axis=axis)), toprank.top_k(frame, 1, axis=axis)
        )
    for truth, classes in ((labels, ["cat", "dog"]), (pandas.get_dummies(labels), None)):
        with pytest.raises(ValueError, match="one order"):
            on_dask.evaluate(given(frame), truth, classes=classes)
    # The halves change places, which neither half shows alone.
    with pytest.raises(ValueError, match="different orders"):
        on_dask.evaluate(given(frame), given(labels.sort_values(kind="stable")))
    with pytest.raises(ValueError, match="different orders"):
        on_dask.evaluate(da.ones((4, 2), chunks=2), labels == "dog", sample_weight=given(frame["dog"][::-1]))


def test_the_same_top_k_twice_has_no_key_with_two_tasks(client):
    scores = da.eye(6, chunks=2)
    first, second = (on_dask.top_k(scores, 1).indices for _ in range(2))
    assert all(first.dask[key] == second.dask[key] for key in set(first.dask) & set(second.dask))
    kept = client.persist(first)
    assert second.compute().tolist() == kept.compute().tolist() == [[row] for row in range(6)]
