"""A scorer for scikit-learn's model selection."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import toprank


@dataclass(frozen=True)
class TopKScorer:
    k: int
    options: dict[str, Any]

    def __call__(self, estimator: Any, features: Any, y_true: Any, sample_weight: Any = None) -> float:
        classes, labels = estimator.classes_, np.ravel(y_true)
        if sample_weight is None:
            sample_weight = np.ones(len(labels))
        # A class that the training fold lacked has no column, and so is a miss at any k.
        listed = set(classes.tolist())
        known = np.fromiter(map(listed.__contains__, labels.tolist()), bool, len(labels))
        known_share = float(np.average(known, weights=sample_weight))
        if known_share == 0:
            return 0.0
        rows = {"classes": classes, "where": known, "sample_weight": sample_weight}
        return known_share * toprank.top_k_accuracy(
            _scores(estimator, features), labels, self.k, **rows, **self.options
        )


def top_k_scorer(k: int, **options: Any) -> TopKScorer:
    """For `scoring=`: top-k accuracy against the fitted model's own `classes_`. The options are `top_k_accuracy`'s."""
    if not isinstance(
        toprank.top_k_accuracy([0, 1], 0, k, **options), float
    ):  # refuses a bad option now, not as NaN in each fold
        raise TypeError(f"k must be one integer, not {k!r}; for several, give scoring a dict of scorers")
    return TopKScorer(k, options)


def _scores(estimator: Any, features: Any) -> Any:
    # A one-versus-one decision function has a column for each pair, which at three classes would pass unnoticed.
    parameters = getattr(estimator, "best_estimator_", estimator).get_params()
    is_by_pair = len(estimator.classes_) > 2 and any(
        name.endswith("decision_function_shape") and value == "ovo" for name, value in parameters.items()
    )
    if hasattr(estimator, "decision_function") and not is_by_pair:
        scores = estimator.decision_function(features)
        return np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(
            f"{type(estimator).__name__} gives no score for each class: it needs predict_proba, "
            "or an 'ovr' decision_function"
        )
    return estimator.predict_proba(features)
