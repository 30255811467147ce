import pytest

import toprank
from workloads import METRIC_CASES, MILLION, accuracy_peers, describe, make_labels, make_scores, selection_peers


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "kind", "k"),
    [
        (100, MILLION, "float32", 5),
        (100, MILLION, "float32", 1000),
        (50, MILLION, "float64", 10),
        (100, MILLION, "bfloat16", 10),
        (50, MILLION, "ascending", 10),
        (100, MILLION, "three values", 10),
        (1, 50 * MILLION, "float32", 100),
        (2000, 50_257, "mostly -inf", 50),
        (1000, 50_257, "Fortran order", 5),
        (50_000, 1000, "float32", 1),
        (50_000, 1000, "float32", 5),
        (5000, 4096, "float32", 256),
        (500_000, 100, "float32", 5),
        (2 * MILLION, 10, "float32", 3),
    ],
)
def test_top_k(race, n_rows, n_classes, kind, k):
    """`top_k`"""
    scores = make_scores(n_rows, n_classes, kind)
    race(f"{describe(n_rows, n_classes, kind)}, k={k}", lambda: toprank.top_k(scores, k), selection_peers(scores, k))


@pytest.mark.parametrize("case", METRIC_CASES, ids=str)
def test_top_k_accuracy(race, case):
    """`top_k_accuracy`, k=(1, 5)"""
    scores = make_scores(*case)
    labels = make_labels(scores)
    race(describe(*case), lambda: toprank.top_k_accuracy(scores, labels, (1, 5)), accuracy_peers(scores, labels))
