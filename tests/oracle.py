"""The rules in plain NumPy, with no thought for speed. Class axis last."""

import numpy as np


def comparable(scores):
    scores = np.asarray(scores)
    return scores if scores.dtype.kind in "iu" else scores.astype(np.float64)


def order(scores, mode="largest"):
    """Every column, best first. NumPy's stable sort puts NaN last and equal scores in index order."""
    scores = comparable(scores)
    if mode == "largest":
        scores = ~scores if scores.dtype.kind in "iu" else -scores
    return np.argsort(scores, axis=-1, kind="stable")


def standings(scores, labels):
    """For each label: the scores above it, the equal ones before it, and all equal ones with itself."""
    scores, labels = comparable(scores), np.asarray(labels)[..., None]
    own = np.take_along_axis(scores, labels, axis=-1)
    is_nan, equal = np.isnan(own[..., 0]), scores == own
    n_above = np.where(is_nan, scores.shape[-1] - 1, (scores > own).sum(axis=-1))
    return n_above, (equal & (np.arange(scores.shape[-1]) < labels)).sum(axis=-1), equal.sum(axis=-1) + is_nan


def ranks(scores, labels, ties="first"):
    n_above, n_before, n_tied = standings(scores, labels)
    place_among_tied = {
        "first": n_before + 1,
        "last": n_tied - n_before,
        "optimistic": 1,
        "pessimistic": n_tied,
        "expected": (n_tied + 1) / 2,
    }
    return n_above + place_among_tied[ties]


def hits(scores, labels, k, ties="first"):
    if ties != "expected":
        return ranks(scores, labels, ties) <= k
    n_above, _, n_tied = standings(scores, labels)
    return np.clip((k - n_above) / n_tied, 0, 1)


def confusion(labels, predicted, n_classes, weights=None):
    matrix = np.zeros((n_classes, n_classes), int if weights is None else float)
    np.add.at(matrix, (labels, predicted), 1 if weights is None else weights)
    return matrix


def softmax_figures(logits, labels):
    """Each row's confidence and log loss. Equal infinite maxima share the probability."""
    logits = np.asarray(logits, np.float64)
    best = logits.max(axis=-1, keepdims=True)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.where(logits == best, 0, logits - best)
    rest = np.where(gaps == 0, 0, np.exp(gaps)).sum(axis=-1) + ((gaps == 0).sum(axis=-1) - 1)
    return 1 / (1 + rest), np.log1p(rest) - np.take_along_axis(gaps, labels[..., None], axis=-1)[..., 0]


def calibration_errors(confidence, is_right, weights, n_bins):
    """ECE and MCE."""
    bins = np.searchsorted(np.arange(1, n_bins) / n_bins, confidence)
    weight, excess = np.bincount(bins, weights), np.abs(np.bincount(bins, weights * (confidence - is_right)))
    return excess.sum() / weight.sum(), (excess[weight > 0] / weight[weight > 0]).max()


def ranking_figures(best, truth, k, weights):
    """Precision, recall, nDCG and hit rate at k, for rows of best-first columns in which -1 is empty."""
    k, n_true = min(k, truth.shape[1]), truth.sum(axis=1)
    found = (np.take_along_axis(truth, best, axis=1) & (best >= 0))[n_true > 0, :k]
    n_true, gains = n_true[n_true > 0], 1 / np.log2(np.arange(k) + 2)
    ideal = np.cumsum(gains)[np.minimum(n_true, k) - 1]
    by_row = (
        found.sum(axis=1) / k,
        found.sum(axis=1) / n_true,
        found @ gains[: found.shape[1]] / ideal,
        found.any(axis=1),
    )
    return [np.average(values, weights=weights[truth.any(axis=1)]) for values in by_row]


def average_precision(scores, truth, weights, stored):
    """For one label. NaN is below every number, and what is not stored is never retrieved."""
    level = np.unique(comparable(scores), return_inverse=True)[1]
    level[np.isnan(comparable(scores))] = -1
    steps = np.flatnonzero(truth & stored & (weights > 0))
    retrieved = (level >= level[steps, None]) & stored
    total = weights @ truth
    return weights[steps] @ ((retrieved @ (weights * truth)) / (retrieved @ weights)) / total if total else np.nan
