"""The contract of a source: every kind of scores gives a NumPy array's answer in every call, and is read once."""

import dataclasses
import functools
import uuid
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

import toprank
from reports import flattened
from toprank._inputs.scores import cuts
from toprank._sources import source
from toprank._sources.arrays import ArraySource
from toprank._sources.row_stats import RowStats

pytestmark = pytest.mark.usefixtures("tiny_blocks")

N_BINS = 43  # a prime above the number of classes, so that no confidence lies on an edge, where rounding would decide


class Chunked:
    """Like an array on a disk. It counts how often each cell is read."""

    def __init__(self, array, chunks):
        self.array, self.chunks, self.shape = array, chunks, array.shape
        self.n_reads = np.zeros(array.shape, int)

    def __getitem__(self, index):
        self.n_reads[index] += 1
        return self.array[index].copy()


class OwnRowStats(ArraySource):
    """Makes its rows' stats in NumPy, and feeds them a band at a time."""

    def row_stats(self, labels, consumer, n_threads):
        matrix = self.to_float64().reshape(-1, labels.n_classes)
        columns = labels.columns.clip(0, labels.n_classes - 1)  # a dropped row's label may be anything
        remains = np.ones(matrix.shape, bool)
        if self.excluded is not None:
            remains[self.excluded.rows, self.excluded.columns] = False
        for band in cuts(len(matrix), 5):
            stats = row_stats_of(matrix[band], remains[band], columns[band], consumer.score_type)
            stats.feed(band.start, labels, consumer, n_threads)


def row_stats_of(scores, remains, labels, score_type):
    scores = np.where(remains, scores, np.nan)
    columns, own = np.arange(scores.shape[1]), np.take_along_axis(scores, labels[:, None], axis=1)
    best = np.fmax.reduce(scores, axis=1, keepdims=True)
    best_column = (scores == best).argmax(axis=1)
    terms = np.exp(scores - best) * (columns != best_column[:, None]) if score_type == "logits" else scores
    return RowStats(
        n_above=(scores > own).sum(axis=1),
        n_tied=(scores == own).sum(axis=1),
        n_tied_before=((scores == own) & (columns < labels[:, None])).sum(axis=1),
        label_score=own[:, 0],
        has_nan=np.isnan(scores).any(axis=1, where=remains),
        best_score=best[:, 0],
        best_column=best_column,
        worst_score=np.fmin.reduce(scores, axis=1),
        sum_exp=terms.sum(axis=1, where=remains),
    )


def whole_rows(array, axis):
    return tuple(length if at == axis else min(length, 3) for at, length in enumerate(array.shape))


def split_rows(array, axis):
    return tuple(min(length, 7 if at == axis else 6) for at, length in enumerate(array.shape))


def in_h5py(array, axis):
    file = pytest.importorskip("h5py").File(uuid.uuid4().hex, "w", driver="core", backing_store=False)
    return file.create_dataset("scores", data=array, chunks=split_rows(array, axis))


def in_zarr(array, axis):
    return pytest.importorskip("zarr").create_array({}, data=array, chunks=split_rows(array, axis))


def in_dask(array, axis):
    return pytest.importorskip("dask.array").from_array(array, split_rows(array, axis))


def in_frame(array, axis):
    """Built a column at a time, so that NumPy has no view of it."""
    return pytest.importorskip("pandas").DataFrame(dict(enumerate(array.T)), copy=False)


def in_sparse(array, axis):
    """Every cell is stored, its zeros too."""
    cells = tuple(np.indices(array.shape).reshape(2, -1))
    return pytest.importorskip("scipy.sparse").coo_array((array.ravel(), cells), array.shape).tocsr()


class Kind(NamedTuple):
    make: Callable  # from a NumPy array and its class axis
    n_axes: tuple[int, ...] = (2, 3, 4)
    is_slow: bool = False
    is_sparse: bool = False
    is_product: bool = False  # which has floats alone, its classes last, and no lone NaN


KINDS = {
    "in memory": Kind(lambda array, axis: np.asfortranarray(array)),
    "byte-swapped": Kind(lambda array, axis: array.astype(array.dtype.newbyteorder())),
    "whole rows": Kind(lambda array, axis: Chunked(array, whole_rows(array, axis))),
    "split rows": Kind(lambda array, axis: Chunked(array, split_rows(array, axis))),
    "h5py": Kind(in_h5py),
    "zarr": Kind(in_zarr, is_slow=True),
    "dask": Kind(in_dask, is_slow=True),
    "torch": Kind(lambda array, axis: pytest.importorskip("torch").tensor(array)),
    "frame": Kind(in_frame, n_axes=(2,), is_slow=True),
    "sparse": Kind(in_sparse, n_axes=(2,), is_sparse=True),
    "product": Kind(
        lambda array, axis: toprank.Product(array, np.eye(array.shape[-1], dtype=array.dtype)), is_product=True
    ),
    "own row stats": Kind(OwnRowStats),
}


class Case:
    """Random arguments, with many ties. `scores` has its class axis last."""

    def __init__(self, rng, n_axes, score_type, is_binary, nan_policy):
        rows = tuple(rng.integers(2, {2: 20, 3: 6, 4: 4}[n_axes], n_axes - 1))
        n_classes = 1 if is_binary else int(rng.integers(2, 40))
        self.score_type, self.axis, self.k = score_type, int(rng.integers(n_axes)), int(rng.integers(1, 20))
        self.scores = random_scores(rng, (*rows, n_classes), score_type, may_be_integers=nan_policy is None)
        if nan_policy is not None:
            self.scores[rng.random(self.scores.shape) < 0.03] = np.nan
            self.scores[tuple(rng.integers(rows))] = np.nan
        self.labels = rng.integers(0, max(n_classes, 2), rows)
        self.truth = np.moveaxis(rng.random(self.scores.shape) < 0.3, -1, self.axis)
        self.ties = str(rng.choice(["first", "pessimistic", "optimistic"]))
        self.weights = rng.integers(1, 9, rows) / 4 if rng.random() < 0.5 else None
        self.where = rng.random(rows) < 0.8
        self.where.flat[0] = self.truth.flat[0] = True  # so that there is a row to judge
        self.labels[~self.where] = -100
        self.nan_policy = nan_policy or "raise"
        self.options = {"axis": self.axis, "nan_policy": self.nan_policy}
        self.dropping = {"where": self.where} if rng.random() < 0.5 else {"ignore_index": -100}
        excluded = np.moveaxis(rng.random(self.scores.shape) < rng.random((*rows, 1)) * 1.2, -1, self.axis)
        self.exclude = None if is_binary or rng.random() < 0.5 else excluded
        self.dropping["exclude"] = self.exclude

    def given(self, make, scores=None):
        return make(np.moveaxis(self.scores if scores is None else scores, -1, self.axis).copy(), self.axis)


def case_for_a_product(rng, kind, call, nan_policy):
    while True:
        case = Case(rng, rng.choice(kind.n_axes), call.score_type, call.is_binary, nan_policy)
        if case.axis == case.scores.ndim - 1 and case.scores.dtype.kind == "f":
            case.scores[np.isnan(case.scores).any(axis=-1)] = np.nan
            return case


def random_scores(rng, shape, score_type, may_be_integers):
    counts, dtype = rng.integers(1, 7, shape), rng.choice(["float32", "float64"])
    if score_type == "probabilities":
        return (counts / (counts.sum(axis=-1, keepdims=True) if shape[-1] > 1 else 8)).astype(dtype)
    return (counts - 3).astype("int32" if may_be_integers and rng.random() < 0.5 else dtype)


def top_k(case, make, mode):
    return toprank.top_k(case.given(make), case.k, exclude=case.exclude, mode=mode, **case.options)._asdict()


def running_top_k(case, make):
    running = toprank.RunningTopK(case.k, nan_policy=case.nan_policy)
    for columns in reversed(cuts(case.scores.shape[-1], 16)):
        running.update(make(case.scores[..., columns].copy(), case.scores.ndim - 1), offset=columns.start)
    return running.result()._asdict()


def label_ranks(case, make):
    return toprank.label_ranks(case.given(make), case.labels, ties=case.ties, **case.dropping, **case.options)


def top_k_accuracy(case, make):
    options = {"ties": case.ties, "sample_weight": case.weights, **case.dropping, **case.options}
    return toprank.top_k_accuracy(case.given(make), case.labels, {1, case.k}, **options)


def evaluate(case, make):
    options = {"score_type": case.score_type, "sample_weight": case.weights, **case.dropping, **case.options}
    return toprank.evaluate(case.given(make), case.labels, case.k, n_bins=N_BINS, **options).to_dict(per_class=True)


def evaluator(case, make):
    running = toprank.Evaluator(case.k, score_type=case.score_type, n_bins=N_BINS, **case.options)
    for scores in (case.scores, case.scores[..., ::-1]):
        options = {"where": case.where, "exclude": case.exclude, "sample_weight": case.weights}
        running.update(case.given(make, scores), case.labels, **options)
    return running.report().to_dict(per_class=True)


def row_metrics(case, make):
    options = {"score_type": case.score_type, "ties": case.ties, **case.dropping, **case.options}
    rows = toprank.row_metrics(case.given(make), case.labels, **options)
    return {name: getattr(rows, name) for name in ("rank", "predicted", "confidence", "loss")}


def compare(case, make):
    models = {"old": case.given(make), "new": case.given(make, case.scores[::-1])}
    options = {"score_type": case.score_type, **case.dropping, **case.options}
    return dataclasses.asdict(toprank.compare(models, case.labels, case.k, **options))


def evaluate_multilabel(case, make):
    options = {"score_type": case.score_type, "where": case.where, "sample_weight": case.weights, **case.options}
    return toprank.evaluate_multilabel(case.given(make), case.truth, case.k, **options).to_dict(per_class=True)


def multilabel_evaluator(case, make):
    running = toprank.MultilabelEvaluator(case.k, score_type=case.score_type, **case.options)
    for scores in (case.scores, case.scores[..., ::-1]):
        running.update(case.given(make, scores), case.truth, where=case.where, sample_weight=case.weights)
    return running.report().to_dict(per_class=True)


def evaluate_ranking(case, make):
    grades = case.truth * (1 + np.arange(case.truth.size).reshape(case.truth.shape) % 3)
    options = {"exclude": case.exclude, "where": case.where, "sample_weight": case.weights, **case.options}
    return toprank.evaluate_ranking(case.given(make), grades, {1, case.k}, **options).to_dict(per_class=True)


class Call(NamedTuple):
    run: Callable
    score_type: str | None = None
    is_binary: bool = False
    takes_sparse: bool = False


CALLS = {
    "top_k": Call(functools.partial(top_k, mode="largest"), takes_sparse=True),
    "top_k, smallest": Call(functools.partial(top_k, mode="smallest"), takes_sparse=True),
    "evaluate_ranking": Call(evaluate_ranking, takes_sparse=True),
    **{run.__name__: Call(run) for run in (running_top_k, label_ranks, top_k_accuracy)},
    **{
        f"{run.__name__}, {score_type}{', binary' * is_binary}": Call(run, score_type, is_binary)
        for run in (evaluate, evaluator, row_metrics, compare)
        for score_type in (None, "logits", "probabilities")
        for is_binary in ((False, True) if score_type else (False,))
    },
    **{
        f"{run.__name__}, {score_type}": Call(run, score_type, takes_sparse=True)
        for run in (evaluate_multilabel, multilabel_evaluator)
        for score_type in (None, "logits", "probabilities")
    },
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def plain(array, axis):
    return array


def answer(call, case, make):
    """A call's result as a flat dict, or the place and the words of its error."""
    try:
        result = flattened(call.run(case, make))
    except toprank.RowError as error:
        return {"row": str(error.row), "column": error.column, "problem": str(error.wording)}
    return {name: np.asarray(leaf) if np.ndim(leaf) else leaf for name, leaf in result.items()}


def assert_same_answer(found, expected, rtol):
    assert found.keys() == expected.keys()
    for name, leaf in expected.items():
        if isinstance(leaf, np.ndarray):
            assert (found[name].shape, found[name].dtype.name) == (leaf.shape, leaf.dtype.name), name
            np.testing.assert_allclose(found[name], leaf, rtol=rtol, err_msg=name)
        elif found[name] != leaf:
            assert found[name] == pytest.approx(leaf, rel=rtol, abs=rtol, nan_ok=True), name


@every_call
@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_kind_gives_numpys_answer(rng, cases, kind, call):
    for _ in cases[:: 150 if kind.is_slow else 50]:
        for nan_policy in (None, "last", "raise"):  # None is for no NaN
            case = Case(rng, rng.choice(kind.n_axes), call.score_type, call.is_binary, nan_policy)
            if kind.is_product:
                case = case_for_a_product(rng, kind, call, nan_policy)
            if kind.is_sparse and not call.takes_sparse:
                with pytest.raises(TypeError, match="is sparse"):
                    call.run(case, kind.make)
                continue
            expected = answer(call, case, plain)
            assert nan_policy == "raise" or "problem" not in expected
            # Sums of float32 exponentials depend on where the rows are cut.
            rtol = 1e-5 if case.scores.dtype == np.float32 and call.score_type else 1e-9
            assert_same_answer(answer(call, case, kind.make), expected, rtol)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@pytest.mark.parametrize("wrong", [np.nan, 3, -1])
def test_every_kind_names_the_first_wrong_probability(rng, kind, wrong):
    column = 0 if kind.is_product and np.isnan(wrong) else 30  # a NaN among features spoils their whole row
    scores, labels = np.full((14, 32), 1 / 32), rng.integers(0, 32, 14)
    scores[[1, 8, 9], [0, 30, 2]] = wrong
    options = {"score_type": "probabilities", "where": np.arange(14) != 1}
    calls = [(toprank.evaluate_multilabel, np.eye(32)[labels]), (toprank.evaluate, labels)]
    for call, y_true in calls[: 1 if kind.is_sparse else 2]:
        with pytest.raises(toprank.RowError, match=f"scores at row 8, column {column} is"):
            call(kind.make(scores, 1), y_true, **options)


@every_call
@pytest.mark.parametrize("chunks_for", [whole_rows, split_rows])
def test_a_chunked_source_is_read_once(rng, cases, call, chunks_for):
    opened = []

    def make(array, axis):
        opened.append(Chunked(array, chunks_for(array, axis)))
        return opened[-1]

    for _ in cases[::30]:
        for nan_policy in (None, "last"):
            call.run(Case(rng, rng.integers(2, 5), call.score_type, call.is_binary, nan_policy), make)
    has_average_precision = call.run is evaluate_multilabel
    assert {count for stored in opened for count in stored.n_reads.flat} == {2 if has_average_precision else 1}


@pytest.mark.parametrize("chunks", [(3, 40), (6, 7)])
@pytest.mark.parametrize("dtype", [np.int64, np.float64])
@pytest.mark.parametrize("score_type", [None, "logits", "probabilities"])
def test_integers_and_one_hot_labels_are_read_once(rng, chunks, dtype, score_type):
    scores, one_hot = (Chunked(np.eye(40, dtype=dtype)[rng.integers(0, 40, 20)], chunks) for _ in range(2))
    toprank.evaluate(scores, one_hot, score_type=score_type)
    assert {*scores.n_reads.flat, *one_hot.n_reads.flat} == {1}
    toprank.MultilabelEvaluator(score_type=score_type).update(scores, one_hot)
    assert {*scores.n_reads.flat, *one_hot.n_reads.flat} == {2}


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
@pytest.mark.parametrize(("n_held", "reads"), [(3, [1, 1, 1, 1, 1]), (2, [1, 1, 1, 1, 2]), (0, [2, 1, 2, 1, 2])])
def test_only_blocks_with_labels_that_cannot_be_held_are_read_twice(rng, monkeypatch, dtype, n_held, reads):
    array, labels = rng.integers(0, 9, (8, 40)).astype(dtype), np.tile([0, 17, 39, 18], 2)
    monkeypatch.setattr(source, "MAX_HELD_BYTES", n_held * array[:4, :8].nbytes)
    scores = Chunked(array, (4, 8))
    found, expected = (toprank.row_metrics(given, labels, score_type="logits") for given in (scores, array))
    assert found.rank.tolist() == expected.rank.tolist()
    assert found.loss == pytest.approx(expected.loss)
    assert (scores.n_reads == np.repeat(reads, 8)).all()


def test_blocks_with_only_dropped_rows_labels_are_not_read_early(monkeypatch):
    monkeypatch.setattr(source, "MAX_HELD_BYTES", 0)
    scores = Chunked(np.ones((4, 32)), (4, 8))
    toprank.evaluate(scores, [0, 8, 16, 24], where=[True, False, False, True], ignore_index=24)
    assert (scores.n_reads == np.repeat([2, 1, 1, 1], 8)).all()
