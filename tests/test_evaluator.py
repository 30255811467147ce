"""Batching, merging and refusing."""

import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import awkward
import toprank
from reports import assert_same


def filled(*batches, **options):
    evaluator = toprank.Evaluator(**options)
    for scores, labels in batches or [([[1.0, 2.0, 3.0]], [2])]:
        evaluator.update(scores, labels)
    return evaluator


def test_any_batching_and_merge_order_gives_one_answer(rng, cases):
    for _ in cases[::5]:
        n_rows, n_classes = int(rng.integers(5, 400)), awkward.pick(rng, [2, 7, 150])
        scores = awkward.random_values(
            rng, (n_rows, n_classes), np.float32, awkward.pick(rng, ["random", "few values"])
        )
        labels, weights = (
            np.append(rng.integers(-1, n_classes, n_rows - 1), 0),
            awkward.pick(rng, [None, rng.random(n_rows)]),
        )
        options = {"k": (1, 3, 120), "score_type": "logits", "ignore_index": -1, "confusion": rng.random() < 0.7}
        workers = [toprank.Evaluator(**options, n_threads=n) for n in range(1, 5)]
        for rows in np.split(rng.permutation(n_rows), np.sort(rng.integers(0, n_rows, 20))):
            batch_weights = None if weights is None else weights[rows]
            awkward.pick(rng, workers).update(scores[rows], labels[rows], sample_weight=batch_weights)
        first, second, *others = (pickle.loads(pickle.dumps(workers[place])) for place in rng.permutation(4))
        expected = toprank.evaluate(scores, labels, sample_weight=weights, **options)
        # Rounding reorders equal weighted rates.
        listed = () if weights is None else ("worst_classes", "near_misses")
        assert_same(first.merge(second.merge(*others)).report(), expected, but=listed)


def test_batch_means_are_not_averaged():
    evaluator = toprank.Evaluator(n_classes=2)
    evaluator.update_predictions(y_true=[1], y_pred=[1])
    evaluator.update_predictions(y_true=[1, 1, 1], y_pred=[0, 0, 0])
    assert evaluator.report().per_class.f1[1] == 0.4


@pytest.mark.parametrize(
    "spoil",
    [
        lambda e: e.update([[0.5, 0.5, 0], [np.nan, 1, 0]], [0, 0]),
        lambda e: e.update([[0.5, 0.5, 0], [1, 0, 0]], [0, 3]),
        lambda e: e.update([[0.5, 0.5, 0], [1, 1, 1]], [0, 0]),
        lambda e: e.update([[0.5, 0.5]], [0]),
        lambda e: e.update([[0.5, 0.5, 0]], [0], sample_weight=[-1]),
        lambda e: e.update_predictions(y_true=[0, 0], y_pred=[[0, 1], [1, 1]]),
        lambda e: e.update_predictions(y_true=[0], y_pred=[0]),
        lambda e: e.merge(pickle.loads(pickle.dumps(e)), toprank.Evaluator()),
    ],
)
def test_a_refusal_changes_nothing(spoil):
    evaluator = filled(([[0.2, 0.3, 0.5]], [1]), k=(1, 2), score_type="probabilities")
    before = evaluator.report()
    with pytest.raises(ValueError, match=r"\w"):
        spoil(evaluator)
    assert evaluator.report().to_dict(per_class=True) == before.to_dict(per_class=True)


def test_a_refused_first_batch_does_not_fix_the_width():
    evaluator = toprank.Evaluator()
    with pytest.raises(ValueError, match="row 0 is 9"):
        evaluator.update([[1, 2]], [9])
    evaluator.update([[1, 2, 3]], [2])
    assert evaluator.report().n_classes == 3


def test_a_report_is_a_snapshot_and_reset_forgets():
    evaluator = filled()
    report = evaluator.report()
    evaluator.update([[3, 2, 1]], [2])
    assert (report.confusion.sum(), report.macro.recall, evaluator.report().accuracy) == (1, 1, 0.5)
    evaluator.reset()
    with pytest.raises(ValueError, match="no rows"):
        evaluator.report()


def test_the_callers_arrays_may_change_afterwards():
    classes, labels = np.array([5, 6]), np.array([5])
    evaluator = filled(([[2, 1]], labels), classes=classes)
    classes[:], labels[:] = 0, 0
    assert evaluator.report().worst_classes(1) == [(5, 1, 1)]


def test_merge_returns_the_receiver_and_leaves_the_others():
    one, other = filled(), filled()
    assert one.merge(other, toprank.Evaluator()) is one
    assert (one.report().n_samples, other.report().n_samples) == (2, 1)
    assert toprank.Evaluator().merge(one).report().n_samples == 2


@pytest.mark.parametrize(
    "options",
    [
        {"k": 2},
        {"score_type": "logits"},
        {"n_bins": 3},
        {"confusion": False},
        {"ignore_index": 0},
        {"nan_policy": "last"},
        {"classes": [0, 2, 1]},
        {"class_names": list("abc")},
    ],
    ids=str,
)
def test_different_settings_do_not_merge(options):
    with pytest.raises(ValueError, match=f"differ in {next(iter(options))}"):
        filled().merge(filled(**options))


def test_other_bad_merges():
    evaluator, other = filled(), filled()
    for others, message in [([evaluator], "itself"), ([other, other], "twice"), ([filled(([[1, 2]], [0]))], "had 3")]:
        with pytest.raises(ValueError, match=message):
            evaluator.merge(*others)
    with pytest.raises(TypeError, match="not a list"):
        evaluator.merge([other])


def test_a_field_needs_every_batch_that_has_rows():
    evaluator = filled(([[1.0] * 9], [0]), score_type="logits", ignore_index=-1)
    evaluator.update([], [])
    evaluator.update_predictions(y_pred=[0], y_true=[-1])
    report = evaluator.report()
    assert (report.n_ignored, list(report.tie_range), report.mrr) == (1, [1, 5], 1)
    evaluator.update_predictions(y_pred=[0], y_true=[0])
    report = evaluator.report()
    assert (report.top_k_accuracy, report.tie_range, report.mrr, report.calibration) == ({1: 1}, None, None, None)


def test_a_weighted_batch_joins_unweighted_ones():
    evaluator = filled()
    evaluator.update([[3, 2, 1]], [2], sample_weight=[0.5])
    assert evaluator.report().confusion.toarray()[2].tolist() == [0.5, 0, 1]


def test_threads_that_share_an_evaluator_lose_no_counts(rng):
    scores, labels, evaluator = rng.random((50, 200)), rng.integers(0, 200, 50), toprank.Evaluator()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: evaluator.update(scores, labels), range(800)))
    assert (evaluator.report().confusion != toprank.evaluate(scores, labels).confusion * 800).nnz == 0


def test_a_small_update_leaves_a_large_state_untouched(rng):
    evaluator, every_class = toprank.Evaluator(n_classes=1_000_000), np.arange(1_000_000)
    evaluator.update_predictions(y_true=every_class, y_pred=every_class[::-1])
    tracemalloc.start()
    for _ in range(50):
        evaluator.update_predictions(y_true=rng.integers(0, 10**6, 10), y_pred=rng.integers(0, 10**6, 10))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(every_class)  # less than a byte for each class


def test_the_state_follows_the_distinct_pairs_and_not_the_history(rng):
    evaluator, sizes = toprank.Evaluator(n_classes=20), []
    for _ in range(300):
        evaluator.update_predictions(y_true=rng.integers(0, 20, 200), y_pred=rng.integers(0, 20, 200))
        sizes.append(len(pickle.dumps(evaluator)))
    assert max(sizes) < 2 * sizes[20]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_classes": 10**12}, "at most 250,000,000"),
        ({"n_classes": 0}, "at least 1"),
        ({"n_bins": 10**9}, "at most 10,000"),
        ({"n_bins": 0}, "at least 1"),
        ({"score_type": "probs"}, "'logits', 'probabilities'"),
        ({"confusion": "no"}, "True or False"),
        ({"n_classes": 3, "classes": [1, 2]}, "classes has 2"),
        ({"class_names": "abc"}, "list"),
    ],
)
def test_bad_options_are_refused_at_once(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        toprank.Evaluator(**options)


def test_a_missing_name_does_not_stop_a_merge():
    evaluator = filled(class_names=["a", np.nan, "c"])
    assert evaluator.merge(pickle.loads(pickle.dumps(evaluator))).report().n_samples == 2


@pytest.mark.parametrize("key", [int, str, np.int64])
def test_class_names_by_index(key):
    assert filled(class_names={key(2): "c", key(0): "a", key(1): "b"}).report().class_names == ("a", "b", "c")
    with pytest.raises(ValueError, match="lacks 0"):
        toprank.Evaluator(class_names={key(1): "a", key(2): "b"})
    with pytest.raises(ValueError, match="could be column indices or the labels"):
        toprank.Evaluator(class_names={key(0): "a", key(1): "b"}, classes=[1, 0])


FORK_WHILE_LOCKED = """
import ctypes, os, signal, threading, time, toprank
shared, inside = {shared}, threading.Event()

def stay_inside():
    with shared._lock.here():
        inside.set()
        time.sleep(60)

threading.Thread(target=stay_inside, daemon=True).start()
inside.wait()
time.sleep(0.1)
if {fork}() == 0:
    signal.alarm(20)
    shared.update([[1.0, 2.0]], {rest})
    os._exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("fork", ["os.fork", "ctypes.PyDLL(None).fork"])
@pytest.mark.parametrize(
    ("shared", "rest"),
    [("Evaluator()", "[0]"), ("MultilabelEvaluator()", "[{0}]"), ("RunningTopK(1)", "offset=0")],
)
def test_a_fork_during_an_update_does_not_hang_the_child(fork, shared, rest):
    script = FORK_WHILE_LOCKED.format(fork=fork, shared=f"toprank.{shared}", rest=rest)
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "7\n"
