"""Matrices that never exist whole, and compiled callers."""

import sys
from pathlib import Path

import numpy as np
import pytest

import toprank
from workloads import MILLION, make_scores


@pytest.mark.parametrize(("n_rows", "n_classes", "k"), [(100, MILLION, 5), (2000, 50_257, 10)])
def test_row_functions(race, tmp_path, monkeypatch, n_rows, n_classes, k):
    """`top_k_row_f32` from Cython, one thread"""
    pytest.importorskip("Cython")
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path(__file__).parent.parent / "tests")])
    import downstream

    caller, scores = downstream.build(tmp_path), make_scores(n_rows, n_classes)
    peers = {"`top_k`, one thread": lambda: toprank.top_k(scores, k, n_threads=1)}
    race(f"{n_rows:,} x {n_classes:,}, k={k}", lambda: caller.select_and_rank(scores, k, None, 1), peers)


def test_dask(race):
    """`integrations.dask.evaluate` on two worker processes, generation included"""
    da, distributed = pytest.importorskip("dask.array"), pytest.importorskip("distributed")
    from toprank.integrations import dask as on_dask

    n_rows, block_rows, row = 25_000, 25, make_scores(1, MILLION)
    labels = np.random.default_rng(0).integers(0, MILLION, n_rows)

    def generated(own):
        scores = np.repeat(row, len(own), axis=0)
        scores[np.arange(len(own)), own] += 5
        return scores

    def plain_loop():
        evaluator = toprank.Evaluator(score_type="logits")
        for own in labels.reshape(-1, block_rows):
            evaluator.update(generated(own), own)
        return evaluator.report()

    lazy_labels = da.from_array(labels, block_rows)
    scores = lazy_labels.map_blocks(generated, new_axis=1, chunks=(block_rows, MILLION), meta=row[:0])
    with distributed.Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as client:

        def case():
            peaks = client.run(lambda: Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
            return (
                f"{n_rows:,} x {MILLION:,}, 100 GB; {max(map(int, peaks.values())) / 1000:.0f} MB resident in a worker"
            )

        race(
            case,
            lambda: on_dask.evaluate(scores, lazy_labels, score_type="logits"),
            {"a plain loop": plain_loop},
            rounds=1,
        )
