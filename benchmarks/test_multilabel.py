import numpy as np
import pytest
import scipy.sparse

import toprank
from workloads import make_scores, peak_megabytes, sklearn


def by_sorting(scores, truth):
    columns, total = np.ascontiguousarray(scores.T), 0.0
    for column, ordered, is_true in zip(columns, np.sort(columns), np.ascontiguousarray(truth.T), strict=True):
        steps = np.sort(column[is_true])
        total += np.mean((len(steps) - steps.searchsorted(steps)) / (len(column) - ordered.searchsorted(steps)))
    return total / len(columns)


@pytest.mark.parametrize(("n_rows", "n_labels", "per_row"), [(100_000, 80, 3), (10_000, 1000, 5), (500, 20_000, 20)])
def test_mean_average_precision(race, n_rows, n_labels, per_row):
    """`evaluate_multilabel`, against mean average precision alone"""
    rng = np.random.default_rng(1)
    truth = rng.random((n_rows, n_labels)) < per_row / n_labels
    truth[rng.integers(0, n_rows, n_labels), np.arange(n_labels)] = True
    scores = make_scores(n_rows, n_labels) + 2 * truth.astype(np.float32)
    peers = {"NumPy sort and search": lambda: by_sorting(scores, truth)}
    if sklearn:
        peers["scikit-learn"] = lambda: sklearn.average_precision_score(truth, scores)
    race(f"{n_rows:,} x {n_labels:,}", lambda: toprank.evaluate_multilabel(scores, truth), peers)


def test_sparse(race):
    """`evaluate_multilabel`, sparse"""
    rng, (n_rows, n_labels) = np.random.default_rng(0), (150_000, 670_000)
    labels = rng.permuted(rng.integers(0, 6700, (n_rows, 100)) + np.arange(0, n_labels, 6700), axis=1)

    def matrix(values):
        width = values.shape[1]
        return scipy.sparse.csr_array(
            (values.ravel(), labels[:, :width].ravel(), np.arange(n_rows + 1) * width), (n_rows, n_labels)
        )

    scores, truth = matrix(make_scores(n_rows, 100)), matrix(np.ones((n_rows, 5), bool))

    def ours():
        return str(toprank.evaluate_multilabel(scores, truth, threshold=1))

    race(
        f"{n_rows:,} x {n_labels:,}, 100 scores and 5 labels a row; {peak_megabytes(ours):.0f} MB at the peak", ours, {}
    )
