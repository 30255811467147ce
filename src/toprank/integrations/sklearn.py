"""A scorer for scikit-learn's model selection."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn import get_config
from sklearn.ensemble import AdaBoostClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.utils.metadata_routing import MetadataRequest

import toprank


@dataclass(eq=False)  # scikit-learn looks scorers up in dicts, so they must be hashable
class TopKScorer:
    """What `top_k_scorer` returns."""

    k: int
    options: dict[str, Any]
    weights_request: bool | str | None = None

    def __call__(self, estimator: Any, features: Any, y_true: Any, sample_weight: Any = None) -> float:
        """The top-k accuracy of a fitted classifier.

        Parameters
        ----------
        estimator : classifier
            It needs `classes_`, and `decision_function` or `predict_proba`.
        features : array-like of shape (rows, features)
            What the classifier is given.
        y_true : array-like of shape (rows,)
            Each row's label.
        sample_weight : array-like of shape (rows,), optional
            Each row's weight.

        Returns
        -------
        float
        """
        # NumPy would give every text in a list the longest one's width, and turn numbers among them into text.
        y_true = np.array(y_true, object) if isinstance(y_true, list | tuple) else y_true
        if not isinstance(estimator.classes_, np.ndarray) or np.squeeze(y_true).ndim > 1:
            raise TypeError(
                "top_k_scorer needs one label for each sample; for several, see toprank.evaluate_multilabel"
            )
        classes, labels = estimator.classes_.tolist(), np.ravel(y_true)
        # A class that the training fold lacked has no column, and is a miss at any k.
        lacking = [*set(labels.tolist()) - {*classes, self.options.get("ignore_index")}]
        for label in lacking:
            if not isinstance(label, str if isinstance(classes[0], str) else (int, float, np.number)) or label != label:
                raise ValueError(f"y_true holds {label!r}, which is not a label like the model's {classes[0]!r}")
        scores, rows = _scores(estimator, features), {"sample_weight": sample_weight, **self.options}
        if not lacking:
            return toprank.top_k_accuracy(scores, labels, self.k, classes=classes, **rows)
        # Behind the model's own classes under every tie rule: NaN, and no k reaches past those.
        toprank.top_k(scores, 1, nan_policy=rows.get("nan_policy", "raise"))
        scores = np.column_stack([scores, np.full((len(scores), len(lacking)), np.nan)])
        rows["nan_policy"] = "last"
        return toprank.top_k_accuracy(scores, labels, min(self.k, len(classes)), classes=classes + lacking, **rows)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Asks for weights under metadata routing, as on scikit-learn's own scorers.

        Parameters
        ----------
        sample_weight : bool, str or None
            Whether to take the weights, or the name under which they are passed. None makes passing them an error.

        Returns
        -------
        TopKScorer
            This scorer.
        """
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request is only available when metadata routing is enabled; "
                "call sklearn.set_config(enable_metadata_routing=True) first"
            )
        self.weights_request = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=self.weights_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without metadata routing, a search asks this of each scorer in a dict."""
        return True


def top_k_scorer(
    k: int,
    *,
    ties: Any = "first",
    ignore_index: Any = None,
    nan_policy: Literal["raise", "last"] = "raise",
    n_threads: int | None = None,
) -> TopKScorer:
    """For `scoring=`: top-k accuracy against the fitted model's own `classes_`.

    Parameters
    ----------
    k : int
        A row is right if its label is among the k best classes.
    ties : str, default "first"
        The rule for equal scores, as in `toprank.top_k_accuracy`.
    ignore_index : label, optional
        The label of rows to drop.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use.

    Returns
    -------
    TopKScorer
        It is called with a fitted classifier, features of shape (rows, features) and labels of shape (rows,).

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [9]], ["ash", "ash", "elm", "oak"])
    >>> top_k_scorer(2)(model, [[0], [0]], ["elm", "oak"])
    0.5
    """
    options: dict[str, Any] = {"ties": ties, "nan_policy": nan_policy, "n_threads": n_threads}
    # Refuses a bad option now, and not as NaN in each fold.
    if not isinstance(toprank.top_k_accuracy([0, 1], 0, k, **options), float):
        raise TypeError(f"k must be one integer, not {k!r}; for several, give scoring a dict of scorers")
    return TopKScorer(k, options | {"ignore_index": ignore_index})


def _scores(estimator: Any, features: Any) -> Any:
    if hasattr(estimator, "decision_function") and not (len(estimator.classes_) > 2 and _decides_by_pair(estimator)):
        scores = estimator.decision_function(features)
        return np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(
            f"{type(estimator).__name__} gives no score for each class: "
            "it needs predict_proba, or an 'ovr' decision_function"
        )
    return estimator.predict_proba(features)


def _decides_by_pair(estimator: Any) -> bool:
    """A one-versus-one decision function has a column for each pair, which at three classes would pass unnoticed."""
    if isinstance(estimator, OneVsRestClassifier | OneVsOneClassifier | AdaBoostClassifier):
        return False  # these make a score for each class, whatever is inside
    own = vars(estimator)
    inner = own["steps"][-1][1] if "steps" in own else None
    for name in ("estimator", "estimator_", "final_estimator_", "best_estimator_"):
        inner = inner if own.get(name) is None else own[name]
    return own.get("decision_function_shape") == "ovo" or (hasattr(inner, "__dict__") and _decides_by_pair(inner))
