"""The corners: shapes, dtypes, patterns, layouts and options that the other benchmarks lack."""

import numpy as np
import pytest

import toprank
from toprank._kernel import simd
from workloads import (
    MILLION,
    accuracy_peers,
    as_tensor,
    describe,
    make_labels,
    make_scores,
    optional,
    peak_megabytes,
    selection_peers,
    torch,
)

jax = optional("jax")
SIZE = 20 * MILLION
WIDE, NARROW = (400, 50_000), (200_000, 100)
DTYPES = ["float64", "float16", "bfloat16", "int64", "int32", "uint8", "bool"]
PATTERNS = ["descending", "ascending", "constant", "three values", "mostly -inf", "softmax with denormals", "half NaN"]
LAYOUTS = ["Fortran order", "every other column", "reversed", "byte-swapped"]
SHAPES = [(SIZE // n, n) for n in (2, 5, 30, 300, 3000, 30_000, 10 * MILLION)] + [
    (1, 1000),
    (1, 10 * MILLION),
    (30, 10),
]
CASES = [(*shape, "float32") for shape in SHAPES] + [
    (*shape, kind) for kind in DTYPES + PATTERNS + LAYOUTS for shape in (WIDE, NARROW)
]


@pytest.fixture
def corner(race):
    def corner(case, ours, peers, size=SIZE):
        quick = {name: peer for name, peer in peers.items() if name not in ("argsort", "scikit-learn")} or peers
        race(case, ours, quick, calls=1 if size > 10**5 else 50, rounds=3)

    return corner


def options_for(kind):
    return {"nan_policy": "last"} if "NaN" in kind else {}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_top_5(corner, case):
    """Sweep: `top_k`"""
    scores, k = make_scores(*case), min(5, case[1] - 1)
    corner(
        f"{describe(*case)}, k={k}",
        lambda: toprank.top_k(scores, k, **options_for(case[2])),
        selection_peers(scores, k),
        scores.size,
    )


@pytest.mark.parametrize(
    ("shape", "k"),
    [(shape, k) for shape in (WIDE, (20_000, 1000), NARROW) for k in (1, 20, shape[1] // 2, shape[1])]
    + [((1, 10 * MILLION), k) for k in (100_000, 10 * MILLION)]
    + [((2 * MILLION, 10), k) for k in (1, 10)],
    ids=str,
)
def test_every_k(corner, shape, k):
    """Sweep: `top_k`"""
    scores = make_scores(*shape)
    corner(f"{describe(*shape, 'float32')}, k={k:,}", lambda: toprank.top_k(scores, k), selection_peers(scores, k))


@pytest.mark.parametrize("k", [1, 100])
@pytest.mark.parametrize("kind", ["Fortran order", "constant", "bfloat16", "uint8"])
def test_other_k_on_other_kinds(corner, kind, k):
    """Sweep: `top_k`"""
    scores = make_scores(20_000, 1000, kind)
    corner(f"{describe(20_000, 1000, kind)}, k={k}", lambda: toprank.top_k(scores, k), selection_peers(scores, k))


@pytest.mark.skipif(not torch or not jax, reason="needs PyTorch and JAX")
@pytest.mark.parametrize("case", ["3-D tensor view", "8 x 21 x 300 x 400, axis=1", "smallest", "JAX array"])
def test_views_axes_modes_and_libraries(corner, case):
    """Sweep: `top_k`"""
    scores, axis, largest = as_tensor(make_scores(*WIDE)), 1 if "axis" in case else -1, case != "smallest"
    if "view" in case:
        scores = scores.view(8, 50, -1)[:, :-1]
    elif "axis" in case:
        scores = as_tensor(make_scores(8, 21 * 300 * 400)).view(8, 21, 300, 400)
    peers = {"torch.topk": lambda tensor=scores: tensor.topk(5, axis, largest)}
    if "JAX" in case:
        scores = jax.numpy.asarray(scores)
        peers["jax.lax.top_k"] = lambda: jax.block_until_ready(jax.lax.top_k(scores, 5))
    corner(
        f"{case}, k=5", lambda: toprank.top_k(scores, 5, axis=axis, mode="largest" if largest else "smallest"), peers
    )


@pytest.mark.parametrize("shape", [WIDE, (20_000, 1000), NARROW], ids=str)
@pytest.mark.parametrize("setting", ["one thread", *toprank.build_info()["simd_levels"][:-1]])
def test_one_thread_and_each_instruction_set(corner, shape, setting):
    """Sweep: `top_k`"""
    threadpoolctl, scores, level = pytest.importorskip("threadpoolctl"), make_scores(*shape), simd.level()
    simd.use(level if setting == "one thread" else setting)
    try:
        with threadpoolctl.threadpool_limits(1 if setting == "one thread" else None):
            corner(
                f"{describe(*shape, 'float32')}, k=5, {setting}",
                lambda: toprank.top_k(scores, 5),
                selection_peers(scores, 5),
            )
    finally:
        simd.use(level)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_accuracy(corner, case):
    """Sweep: `top_k_accuracy`"""
    scores = make_scores(*case)
    labels, options = make_labels(scores), options_for(case[2])
    corner(
        describe(*case),
        lambda: toprank.top_k_accuracy(scores, labels, (1, 5), **options),
        accuracy_peers(scores, labels),
        scores.size,
    )


@pytest.mark.skipif(not torch, reason="needs PyTorch")
@pytest.mark.parametrize(
    "case",
    [case for case in CASES if case[2] in ("float32", "float16", "constant", "mostly -inf", "softmax with denormals")],
    ids=str,
)
def test_report(corner, case):
    """Sweep: `evaluate` with calibration"""
    scores, is_softmax = make_scores(*case), "softmax" in case[2]
    labels, score_type = make_labels(scores), "probabilities" if is_softmax else "logits"
    tensor, target = as_tensor(scores), as_tensor(labels)
    loss = torch.nn.functional.nll_loss if is_softmax else torch.nn.functional.cross_entropy
    peers = {"torch topk and loss": lambda: (tensor.topk(min(5, case[1])), loss(tensor, target))}
    corner(
        describe(*case), lambda: toprank.evaluate(scores, labels, score_type=score_type).macro.f1, peers, scores.size
    )


@pytest.mark.parametrize("n_classes", [10, 10_000])
@pytest.mark.parametrize("kind", ["int32", "weighted", "text", "classes not given", "top-5 lists"])
def test_predictions(corner, kind, n_classes):
    """Sweep: `evaluate_predictions`, 2,000,000 rows"""
    metrics, rng = pytest.importorskip("sklearn.metrics"), np.random.default_rng(0)
    true, guess = rng.integers(0, n_classes, (2, 2 * MILLION), np.int32)
    np.copyto(guess, true, where=rng.random(len(true)) < 0.7)
    weights = rng.random(len(true)) if kind == "weighted" else None
    if kind == "text":
        true, guess = np.array([f"class {number}" for number in range(n_classes)])[[true, guess]]
    listed = (guess[:, None] + np.arange(5)) % n_classes if kind == "top-5 lists" else guess
    options = {} if kind in ("text", "classes not given") else {"n_classes": n_classes}
    corner(
        f"{n_classes:,} classes, {kind}",
        lambda: toprank.evaluate_predictions(y_pred=listed, y_true=true, sample_weight=weights, **options).macro.f1,
        {"scikit-learn": lambda: metrics.f1_score(true, guess, average="macro", sample_weight=weights)},
    )


@pytest.mark.parametrize("call", ["top_k", "evaluate", "evaluate_predictions", "evaluate_multilabel"])
@pytest.mark.parametrize("growing", ["rows", "classes"])
def test_ten_times_the_size(race, call, growing):
    """Ten times the size"""

    def job(scale):
        n_rows, n_classes = (2000 * scale, 10_000) if growing == "rows" else (2000, 10_000 * scale)
        if call == "evaluate_predictions":
            true, guess = np.random.default_rng(0).integers(0, 10 * n_classes, (2, MILLION * scale))
            return lambda: toprank.evaluate_predictions(y_pred=guess, y_true=true, n_classes=10 * n_classes).macro.f1
        scores = make_scores(n_rows, n_classes)
        truth = scores > 3.3 if call == "evaluate_multilabel" else make_labels(scores)
        return lambda: (
            toprank.top_k(scores, 10)
            if call == "top_k"
            else str(getattr(toprank, call)(scores, truth, score_type="logits"))
        )

    small, large = job(1), job(10)
    memory = f"{peak_megabytes(small):.1f} MB, then {peak_megabytes(large):.1f} MB"
    race(
        f"`{call}`, more {growing}; {memory}",
        large,
        {"ten calls at the usual size": lambda: [small() for _ in range(10)]},
        rounds=3,
    )
