"""Scores that are a product, beside faiss and the bare product, which selects nothing."""

import numpy as np
import pytest

import toprank
from workloads import MILLION, faiss, peak_megabytes

BLAS_REST = 0.15  # seconds for which a BLAS's threads go on spinning


def make_factors(n_rows, n_classes, depth):
    rng = np.random.default_rng(0)
    return [rng.standard_normal((n, depth), dtype=np.float32) for n in (n_rows, n_classes)]


def peers_of(features, weights, k=None):
    block = np.empty((len(features), 2048), np.float32)

    def bare_product():
        for start in range(0, len(weights), 2048):
            some = weights[start : start + 2048]
            np.matmul(features, some.T, out=block[:, : len(some)])

    peers = {"the bare product": bare_product}
    if faiss and k:
        peers["faiss.knn"] = lambda: faiss.knn(features, weights, k, metric=faiss.METRIC_INNER_PRODUCT)
    return peers


def trained_labels(product):
    """Most are near the top, and one in twenty is anywhere."""
    rng, n_rows = np.random.default_rng(0), len(product)
    near = toprank.top_k(product, 20).indices[np.arange(n_rows), np.minimum(rng.zipf(1.5, n_rows), 20) - 1]
    return np.where(rng.random(n_rows) < 0.05, rng.integers(0, product.shape[1], n_rows), near)


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "depth", "k"),
    [
        (1000, 500_000, 128, 10),
        (1000, 50_257, 768, 5),
        (1, MILLION, 128, 10),
        (8, MILLION, 128, 10),
        (200, MILLION, 128, 1000),
        (500, 100_000, 128, 1000),
        (5000, 1000, 512, 5),
    ],
)
def test_selection(race, n_rows, n_classes, depth, k):
    """`top_k` of a `Product`"""
    features, weights = make_factors(n_rows, n_classes, depth)
    case, peers = f"{n_rows:,} x {n_classes:,} x {depth}, k={k:,}", peers_of(features, weights, k)
    race(case, lambda: toprank.top_k(toprank.Product(features, weights), k), peers, rounds=3, rest=BLAS_REST)


def test_a_stream(race):
    """`top_k` of a `Product`"""
    features, weights = make_factors(640, 50_257, 768)
    batches = np.split(features, 10)
    by_batch = [peers_of(batch, weights, 5) for batch in batches]
    peers = {name: lambda name=name: [own[name]() for own in by_batch] for name in by_batch[0]}

    def ours():
        return [toprank.top_k(toprank.Product(batch, weights), 5) for batch in batches]

    race("ten batches of 64 x 50,257 x 768, k=5", ours, peers, rounds=3, rest=BLAS_REST)


def test_five_million_classes(race):
    """`top_k` of a `Product`"""
    features, weights = make_factors(200, 5 * MILLION, 128)

    def ours():
        return toprank.top_k(toprank.Product(features, weights), 5)

    case = f"200 x 5,000,000 x 128, k=5; {peak_megabytes(ours):.0f} MB beyond the inputs"
    race(case, ours, peers_of(features, weights, 5), rounds=1, rest=BLAS_REST)


@pytest.mark.parametrize(("n_rows", "n_classes", "depth"), [(1000, 200_000, 128), (1000, 50_257, 768)])
@pytest.mark.parametrize("job", ["the report", "the report with calibration", "ranks of random labels"])
def test_evaluation(race, n_rows, n_classes, depth, job):
    """Evaluating a `Product`"""
    features, weights = make_factors(n_rows, n_classes, depth)
    product, at_random = toprank.Product(features, weights), np.random.default_rng(1).integers(0, n_classes, n_rows)
    labels = trained_labels(product)
    ours = {
        "the report": lambda: toprank.evaluate(product, labels),
        "the report with calibration": lambda: toprank.evaluate(product, labels, score_type="logits"),
        "ranks of random labels": lambda: toprank.label_ranks(product, at_random),
    }[job]
    case = f"{job}, {n_rows:,} x {n_classes:,} x {depth}; {peak_megabytes(ours):.0f} MB"
    race(case, ours, peers_of(features, weights), rounds=3, rest=BLAS_REST)
