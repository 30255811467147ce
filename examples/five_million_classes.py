"""Evaluates features @ weights.T over five million classes: a 40 GB matrix that never exists whole."""

import argparse
import time

import numpy as np

import toprank

N_ROWS, N_FEATURES, BLOCK = 2000, 128, 8192

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--classes", type=int, default=5_000_000)
n_classes = parser.parse_args().classes

rng = np.random.default_rng(0)
weights = rng.standard_normal((n_classes, N_FEATURES), dtype=np.float32)
labels = rng.integers(0, n_classes, N_ROWS)
features = weights[labels] + 2 * rng.standard_normal((N_ROWS, N_FEATURES), dtype=np.float32)

running, buffer = toprank.RunningTopK(5), np.empty((N_ROWS, BLOCK), np.float32)
multiplying = selecting = 0.0
for offset in range(0, n_classes, BLOCK):
    some, start = weights[offset : offset + BLOCK], time.perf_counter()
    block = np.matmul(features, some.T, out=buffer[:, : len(some)])
    multiplied = time.perf_counter()
    running.update(block, offset=offset)
    multiplying, selecting = multiplying + multiplied - start, selecting + time.perf_counter() - multiplied

report = toprank.evaluate_predictions(y_pred=running.result().indices, y_true=labels, n_classes=n_classes)
print(report)
print(f"\nThe products took {multiplying:.1f} s, and selection added {selecting / multiplying:.0%}.")
