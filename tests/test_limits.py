"""Huge rows, Ctrl-C, exhausted memory and long runs."""

import sys

import numpy as np
import pytest

import toprank
from test_threads import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="relies on untouched pages costing nothing")


def test_a_row_of_more_than_2_to_the_31_scores():
    n = 2**31 + 1000
    row = np.zeros(n, np.int8)
    row[[5, n - 700, n - 2]] = 1, 3, 3
    for k in (1, 4, 40):
        assert toprank.top_k(row, k).indices[:4].tolist() == [n - 700, n - 2, 5, 0][:k]
    assert toprank.label_ranks(row, n - 1) == n
    assert toprank.label_ranks(row, n - 2, ties="expected") == 1.5
    with pytest.raises(ValueError, match="at most 250,000,000"):
        toprank.evaluate(row, 0)


INTERRUPTED = """
import signal, threading, toprank
signal.signal(signal.SIGINT, signal.default_int_handler)
endless = np.broadcast_to(np.float32(1), (100_000, 100_000_000))  # hours of reading
labels = np.zeros(len(endless), int)
evaluator = toprank.Evaluator(score_type="logits")
evaluator.update(endless[:1], [0])
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {call}
except KeyboardInterrupt:
    print("interrupted", evaluator.report().n_samples)
"""


@pytest.mark.parametrize(
    "call",
    [
        "toprank.top_k(endless, 5)",
        "toprank.top_k_accuracy(endless, labels, 5)",
        "evaluator.update(endless, labels)",
        "toprank.evaluate_multilabel(endless, [{0}] * len(endless))",
    ],
)
def test_ctrl_c_ends_a_long_call_and_leaves_the_evaluator_whole(call):
    assert run(INTERRUPTED.format(call=call)) == "interrupted 1"


def test_little_is_read_after_ctrl_c():
    script = """
        import signal, threading, time
        from toprank._kernel.rank.ranks import Ranks
        from toprank._kernel.rank.scan import scan
        signal.signal(signal.SIGINT, signal.default_int_handler)
        scores, sink = np.broadcast_to(np.float32(1), (200_000, 1_000_000)), Ranks(200_000, "first")
        sink.ranks[:] = 0
        def interrupt():
            global n_before
            while not sink.ranks[0]:
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
            n_before = np.count_nonzero(sink.ranks)
        user = threading.Thread(target=interrupt)
        try:
            user.start()
            scan(scores, np.zeros(len(scores), np.int64), None, sink, 1)
        except KeyboardInterrupt:
            user.join()
            print((np.count_nonzero(sink.ranks) - n_before) * scores[0].nbytes)
    """
    assert int(run(script)) < 2**30


def test_ctrl_c_does_not_wait_for_one_huge_row():
    script = """
        import signal, sys, threading, time, toprank
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def working():
            return sys._current_frames().keys() - {threading.main_thread().ident, user.ident}
        def interrupt():
            while not working():
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
        user = threading.Thread(target=interrupt, daemon=True)
        try:
            user.start()
            toprank.top_k(np.broadcast_to(np.float32(1), (4, 100_000_000)), 20_000_000)
        except KeyboardInterrupt:
            print(len(working()))
    """
    assert run(script) == "1"  # the row is still being worked on


def test_a_failed_allocation_is_a_memory_error():
    script = """
        import resource, toprank
        row, labels = np.zeros(20_000_000, np.int8), np.arange(16_000_000)
        evaluator = toprank.Evaluator(n_classes=10**8)
        evaluator.update_predictions(y_true=[1], y_pred=[1])
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 240_000_000,) * 2)
        for call in (
            lambda: toprank.top_k(row, len(row), n_threads=1),  # its outputs fit, and its scratch does not
            lambda: evaluator.update_predictions(y_true=labels, y_pred=labels),
        ):
            try:
                call()
            except MemoryError:
                print("refused")
        print(evaluator.report().n_samples)
    """
    assert run(script, OMP_NUM_THREADS="1").split() == ["refused", "refused", "1"]


def test_updates_leak_nothing(cases):
    script = f"""
        import toprank
        evaluator, scores, labels = toprank.Evaluator(score_type="logits"), np.eye(8), np.arange(8)
        def resident_after(n_updates):
            for _ in range(n_updates):
                evaluator.update(scores, labels)
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        before = resident_after(2000)
        print(resident_after({200 * len(cases)}) - before)
    """
    assert int(run(script)) < 700_000  # Python's free lists level off at 400 kB; one lost float an update is more
