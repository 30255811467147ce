import numpy as np
import pytest
import scipy.sparse

import toprank
from workloads import (
    METRIC_CASES,
    MILLION,
    accuracy_peers,
    as_tensor,
    describe,
    make_labels,
    make_scores,
    optional,
    selection_peers,
    sklearn,
    torch,
)

torchmetrics = optional("torchmetrics.functional.classification")
MAX_DENSE_CLASSES = 4096  # above this, a classes x classes table does not belong in memory


@pytest.mark.parametrize("case", METRIC_CASES, ids=str)
def test_report(race, case):
    """`evaluate` on logits: confusion, macro F1 and log loss"""
    scores = make_scores(*case)
    labels, n_classes, peers = make_labels(scores), case[1], {}

    def ours():
        report = toprank.evaluate(scores, labels, score_type="logits")
        return report.confusion, report.macro.f1, report.calibration.log_loss

    if scores.itemsize > 2:
        peers["NumPy top-5 and log-sum-exp"] = lambda: (
            np.argpartition(scores, -5)[:, -5:],
            np.log(np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1)),
        )
    if torch:
        tensor, target = as_tensor(scores), torch.from_numpy(labels)
        peers["torch topk and cross_entropy"] = lambda: (
            tensor.topk(5),
            torch.nn.functional.cross_entropy(tensor, target),
        )
    if torchmetrics and n_classes <= MAX_DENSE_CLASSES:
        peers["torchmetrics"] = lambda: (
            torchmetrics.multiclass_accuracy(tensor, target, n_classes, "micro", top_k=5),
            torchmetrics.multiclass_f1_score(tensor, target, n_classes),
            torchmetrics.multiclass_calibration_error(tensor, target, n_classes),
        )
    if sklearn and scores.itemsize > 2:
        peers["scikit-learn"] = lambda: (
            sklearn.top_k_accuracy_score(labels, scores, k=5, labels=np.arange(n_classes)),
            sklearn.f1_score(labels, scores.argmax(axis=1), average="macro"),
        )
    race(describe(*case), ours, peers)


@pytest.mark.parametrize(("n_rows", "n_classes"), [(10 * MILLION, 2), (10 * MILLION, 1000), (5 * MILLION, MILLION)])
def test_predictions(race, n_rows, n_classes):
    """`evaluate_predictions`: confusion and macro F1"""
    rng = np.random.default_rng(0)
    true, guess = rng.integers(0, n_classes, (2, n_rows))
    np.copyto(guess, true, where=rng.random(n_rows) < 0.7)

    def ours():
        report = toprank.evaluate_predictions(y_pred=guess, y_true=true, n_classes=n_classes)
        return report.confusion, report.macro.f1

    def confusion_alone():
        if n_classes <= MAX_DENSE_CLASSES:
            return np.bincount(true * n_classes + guess, minlength=n_classes**2)
        return scipy.sparse.csr_array((np.ones(n_rows, np.int64), (true, guess)), shape=(n_classes, n_classes))

    peers = {"bincount or csr_array": confusion_alone}
    if sklearn:
        peers["scikit-learn"] = lambda: sklearn.f1_score(true, guess, average="macro")
    if torchmetrics and n_classes <= MAX_DENSE_CLASSES:
        peers["torchmetrics"] = lambda: torchmetrics.multiclass_f1_score(as_tensor(guess), as_tensor(true), n_classes)
    race(f"{n_rows:,} labels, {n_classes:,} classes", ours, peers)


@pytest.mark.parametrize(("n_rows", "n_classes", "k"), [(1, 50_257, 50), (256, 1000, 5)])
def test_small_top_k(race, n_rows, n_classes, k):
    """Small `top_k`"""
    scores = make_scores(n_rows, n_classes)
    race(f"{n_rows} x {n_classes:,}, k={k}", lambda: toprank.top_k(scores, k), selection_peers(scores, k), calls=30)


@pytest.mark.parametrize(("n_rows", "n_classes"), [(256, 1000), (4, MILLION)])
def test_update(race, n_rows, n_classes):
    """`Evaluator.update`, against top-5 accuracy alone"""
    scores, evaluator = make_scores(n_rows, n_classes), toprank.Evaluator()
    labels = make_labels(scores)
    race(
        f"{n_rows} x {n_classes:,}", lambda: evaluator.update(scores, labels), accuracy_peers(scores, labels), calls=10
    )
