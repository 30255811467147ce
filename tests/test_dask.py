import os
import pickle
import signal

import numpy as np
import pytest
import scipy.sparse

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


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("row_shape", [(13,), (3, 5), ()])
def test_a_product_in_any_chunking(rng, row_shape):
    features, weights, bias = (rng.standard_normal(shape, np.float32) for shape in ((*row_shape, 6), (9, 6), 9))
    labels, seen = rng.integers(0, 9, row_shape), rng.integers(2, 9, (*row_shape, 3))
    whole = np.asarray(toprank.Product(features, weights, bias))
    lazy = da.from_array(features, random_chunks(rng, features.shape))
    for factors, exclude in (
        ((lazy, weights), None),
        ((features, weights), seen),
        ((lazy, da.from_array(weights, 4)), seen),
    ):
        scores = toprank.Product(*factors, bias)
        assert_same(on_dask.evaluate(scores, labels, exclude=exclude), toprank.evaluate(whole, labels, exclude=exclude))
        best = on_dask.top_k(scores, 8, exclude=exclude)
        assert best.values.dtype == np.float32
        assert np.array_equal(da.compute(*best), toprank.top_k(whole, 8, exclude=exclude))


def test_a_products_rows_are_spread_and_its_weights_are_in_the_graph_once(rng):
    features, weights = rng.random((20_000, 2)), rng.random((200_000, 2))
    indices = on_dask.top_k(toprank.Product(features, weights), 1).indices
    assert indices.numblocks[0] >= 4
    graph = indices.__dask_optimize__(indices.dask, indices.__dask_keys__())
    assert sum(len(pickle.dumps(task)) for task in dict(graph).values()) < 1.5 * weights.nbytes


@pytest.mark.usefixtures("client")
def test_a_product_of_tensors(rng):
    torch = pytest.importorskip("torch")
    features, head = torch.tensor(rng.random((9, 4)), dtype=torch.bfloat16), torch.nn.Linear(4, 5)
    scores = toprank.Product(features, head.weight, head.bias)
    assert np.array_equal(da.compute(*on_dask.top_k(scores, 2)), toprank.top_k(np.asarray(scores), 2))


@pytest.mark.parametrize("axis", [0, 1])
def test_each_form_of_exclusions_in_any_chunking(rng, axis):
    scores, labels, ids = rng.integers(0, 5, (12, 4)) / 2, rng.integers(0, 4, 12), rng.integers(-1, 4, (12, 2))
    ids[:3] = [[0, 1], [1, 1], [3, 2]]  # a block of the first rows looks like a matrix
    mask = (ids[..., None] == np.arange(4)).any(axis=1)
    lists = [np.flatnonzero(row).tolist() for row in mask]
    scores, mask = (np.moveaxis(matrix, 1, axis) for matrix in (scores, mask))
    forms = [mask, mask.tolist(), da.from_array(mask, 3), scipy.sparse.coo_array(mask), lists, [*map(set, lists)]]
    forms += [ids, ids.tolist(), da.from_array(ids, 1), np.moveaxis(ids, 1, axis)]
    report = toprank.evaluate(scores, labels, exclude=mask, axis=axis, score_type="logits")
    best = toprank.top_k(scores, 3, exclude=mask, axis=axis)
    for exclude in forms:
        for given in (scores, da.from_array(scores, 2), da.from_array(scores, random_chunks(rng, scores.shape))):
            assert_same(on_dask.evaluate(given, labels, exclude=exclude, axis=axis, score_type="logits"), report)
            assert np.array_equal(da.compute(*on_dask.top_k(given, 3, exclude=exclude, axis=axis)), best)


def test_bad_exclusions_and_products_are_refused():
    scores = toprank.Product(da.ones((20, 3), chunks=(5, 3)), np.ones((6, 3)))
    refusals = {
        "row 17": (np.arange(20) == 17) * 6,
        "only 0 and 1": np.eye(20, 5, dtype=int),
        "shape": np.ones((19, 2)),
    }
    for message, exclude in refusals.items():
        with pytest.raises(ValueError, match=message):
            on_dask.evaluate(scores, [0] * 20, exclude=exclude)
        with pytest.raises(ValueError, match=message):
            on_dask.top_k(scores, 1, exclude=exclude).indices.compute()
    with pytest.raises(ValueError, match="last axis"):
        on_dask.top_k(scores, 1, axis=0)


def test_exclusions_in_another_order_than_a_frame_are_refused():
    pandas, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    frame, seen = dd.from_pandas(pandas.DataFrame(np.eye(4)), npartitions=2), pandas.Series([{0}, {1}, set(), set()])
    assert on_dask.top_k(frame, 1, exclude=seen).indices.compute().tolist() == [[1], [0], [2], [3]]
    with pytest.raises(ValueError, match="different orders"):
        on_dask.top_k(frame, 1, exclude=seen.iloc[[2, 3, 0, 1]])
