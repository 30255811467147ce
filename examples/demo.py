"""Evaluates a generated million-class output, beside the NumPy that one would write by hand."""

import timeit

import numpy as np

import toprank

N_ROWS, N_CLASSES = 100, 1_000_000

rng = np.random.default_rng(0)
logits = rng.standard_normal((N_ROWS, N_CLASSES), dtype=np.float32)
labels = rng.integers(0, N_CLASSES, N_ROWS)
logits[np.arange(N_ROWS), labels] = rng.normal(5.2, 0.7, N_ROWS)


def with_toprank() -> dict[int, float]:
    return toprank.top_k_accuracy(logits, labels, k=(1, 5))


def with_numpy() -> dict[int, float]:
    top_5 = np.argpartition(logits, -5, axis=1)[:, -5:]
    return {
        1: float(np.mean(logits.argmax(axis=1) == labels)),
        5: float(np.mean((top_5 == labels[:, None]).any(axis=1))),
    }


print(toprank.evaluate(logits, labels, score_type="logits"))
print(f"\nTop-1 and top-5 accuracy of {N_ROWS} rows x {N_CLASSES:,} classes ({logits.nbytes / 1e6:.0f} MB), best of 3:")
for name, evaluate in [("toprank", with_toprank), ("NumPy argpartition", with_numpy)]:
    print(f"  {name:<20}{min(timeit.repeat(evaluate, number=1, repeat=3)) * 1e3:7.1f} ms   {evaluate()}")
