"""Metrics for Hugging Face's `Trainer`."""

import inspect
from types import FrameType
from typing import Any, Literal

import numpy as np

import toprank

_GENERATED = "generated text does not line up with its labels, so evaluate without predict_with_generate"


class TrainerMetrics:
    """A `compute_metrics` that, under `batch_eval_metrics=True`, keeps counts and no logits.

    Floats are scores, of shape (batch, classes) or (batch, time, classes). Integers, as
    `preprocess_logits_for_metrics` may return, are predicted classes: in the labels' shape, or several for each
    label along one more axis, best first. Those are kept until the end unless `n_classes` or `classes` is given.

    Parameters
    ----------
    k : int or sequence of int, optional
        The k of each top-k accuracy. The default is (1, 5).
    shift_labels : bool, default False
        True for a causal language model, whose position t predicts label t + 1.
    ignore_index : label or None, default -100
        The label of rows to drop.
    score_type : {"logits", "probabilities"}, optional
        What the scores are. It turns on the log loss and calibration.
    threshold : float, optional
        Where class 1 begins, for one binary score a row.
    n_classes : int, optional
        The number of classes, which predicted classes do not tell.
    class_names : sequence of str, optional
        What to print for each class, such as `model.config.id2label`.
    n_bins : int, default 15
        The number of calibration bins.
    confusion : bool, default True
        Whether to count each pair of a true and a predicted class.
    axis : int, default -1
        The axis of the classes.
    classes : sequence of shape (classes,), optional
        The label of each column, if labels are not column indices.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use.

    Attributes
    ----------
    report : toprank.Report or None
        The last evaluation's whole report.

    Examples
    --------
    >>> import numpy as np
    >>> from transformers import EvalPrediction
    >>> metrics = TrainerMetrics(k=1)
    >>> metrics(EvalPrediction(np.array([[2.0, 1.0], [0.5, 0.2]]), np.array([0, 1])))["top_1_accuracy"]
    0.5
    """

    def __init__(
        self,
        k: Any = None,
        *,
        shift_labels: bool = False,
        ignore_index: Any = -100,
        score_type: Literal["logits", "probabilities"] | None = None,
        threshold: float | None = None,
        n_classes: int | None = None,
        class_names: Any = None,
        n_bins: int = 15,
        confusion: bool = True,
        axis: int = -1,
        classes: Any = None,
        nan_policy: Literal["raise", "last"] = "raise",
        n_threads: int | None = None,
    ) -> None:
        self.shift_labels, self._axis = shift_labels, axis
        self.report: toprank.Report | None = None
        self._options: dict[str, Any] = {
            "k": k,
            "ignore_index": ignore_index,
            "score_type": score_type,
            "threshold": threshold,
            "n_classes": len(class_names) if n_classes is None and class_names is not None else n_classes,
            "class_names": class_names,
            "n_bins": n_bins,
            "confusion": confusion,
            "classes": classes,
            "nan_policy": nan_policy,
            "n_threads": n_threads,
        }
        self._of_scores = toprank.Evaluator(axis=axis, **self._options)
        self._of_predictions = toprank.Evaluator(**self._options)  # which are flattened, with their places last
        self._evaluator = self._of_scores
        self._kept_predictions: list[tuple[Any, Any]] = []
        self._loop: FrameType | None = None

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, float]:
        """Takes in one batch, or a whole evaluation.

        Parameters
        ----------
        prediction : transformers.EvalPrediction
            The model's outputs and the labels.
        compute_result : bool, default True
            Whether this is the evaluation's last batch.

        Returns
        -------
        dict of str to float
            The report's `scalars()` after the last batch, and nothing before it.
        """
        loop = _evaluation_loop()
        if loop is not self._loop:
            self.reset()
            self._loop = loop
        try:
            self._update(prediction.predictions, prediction.label_ids)
            if not compute_result:
                return {}
            self.report = self._final_report()
        except BaseException:
            self.reset()
            raise
        self.reset()
        return self.report.scalars()

    def reset(self) -> None:
        """Forgets the batches so far. Only a loop of your own needs this, after it was broken off."""
        self._of_scores.reset()
        self._of_predictions.reset()
        self._kept_predictions, self._loop = [], None

    def _update(self, outputs: Any, labels: Any) -> None:
        if isinstance(labels, tuple):
            raise TypeError("the model has several kinds of label; name one in TrainingArguments(label_names=)")
        output = _logits_among(outputs, labels) if isinstance(outputs, tuple | list) else outputs
        if not _holds_classes(output):
            self._evaluator = self._of_scores
            self._evaluator.update(*self._shifted(output, labels))
            return
        if self._loop is not None and getattr(self._loop.f_locals["self"].args, "predict_with_generate", False):
            raise ValueError(f"the Trainer passed generated tokens; {_GENERATED}")
        predicted, labels = _on_host(output), _on_host(labels)
        predicted, labels = self._shifted(_places_last(predicted, labels, self._axis), labels)
        predicted, labels = predicted.reshape(-1, predicted.shape[-1]), labels.reshape(-1)
        if self._options["n_classes"] is None and self._options["classes"] is None:
            self._kept_predictions.append((predicted, labels))
        else:
            self._evaluator = self._of_predictions
            self._evaluator.update_predictions(y_pred=predicted, y_true=labels)

    def _shifted(self, output: Any, labels: Any) -> tuple[Any, Any]:
        if not self.shift_labels:
            return output, labels
        if len(output.shape) != 3 or tuple(output.shape[:2]) != tuple(labels.shape):
            raise ValueError(
                "shift_labels needs logits of shape (batch, time, vocabulary) and labels of (batch, time), "
                f"not {tuple(output.shape)} and {tuple(labels.shape)}"
            )
        return output[:, :-1], labels[:, 1:]

    def _final_report(self) -> toprank.Report:
        if not self._kept_predictions:
            return self._evaluator.report()
        predicted, labels = map(np.concatenate, zip(*self._kept_predictions, strict=True))
        return toprank.evaluate_predictions(y_pred=predicted, y_true=labels, **self._options)


def _evaluation_loop() -> FrameType | None:
    """The running call of `Trainer.evaluation_loop`, which is the only sign that it gives of a new evaluation."""
    frame = inspect.currentframe()
    while frame is not None and not (frame.f_code.co_name == "evaluation_loop" and "self" in frame.f_code.co_varnames):
        frame = frame.f_back
    return frame


def _logits_among(outputs: Any, labels: Any) -> Any:
    """The first output with an entry for each label. A mixture of experts puts its auxiliary losses before that."""
    n_rows, n_labels = len(labels), np.prod(labels.shape)
    shapes = [tuple(getattr(output, "shape", ())) for output in outputs]
    fitting = [
        output
        for output, shape in zip(outputs, shapes, strict=True)
        if shape[:1] == (n_rows,) and (len(shape) > 1 or n_rows == n_labels)
    ]
    # With one sample in each batch, there are as many losses as there would be binary scores.
    if not fitting or (fitting[0].ndim == 1 and not _holds_classes(fitting[0]) and any(o.ndim > 1 for o in fitting)):
        raise ValueError(
            f"cannot tell the logits among outputs of shapes {shapes}, for labels of shape {tuple(labels.shape)}; "
            "return the logits alone from Trainer(preprocess_logits_for_metrics=)"
        )
    return fitting[0]


def _holds_classes(output: Any) -> bool:
    return str(output.dtype).removeprefix("torch.").startswith(("int", "uint", "bool"))


def _on_host(array: Any) -> Any:
    return array.numpy(force=True) if hasattr(array, "numpy") else array


def _places_last(predicted: Any, labels: Any, axis: int) -> Any:
    """Predicted classes in the labels' shape, with one more axis for each label's places."""
    if predicted.squeeze().shape == labels.squeeze().shape:
        return predicted.reshape(*labels.shape, 1)
    if predicted.ndim == labels.ndim + 1 and (moved := np.moveaxis(predicted, axis, -1)).shape[:-1] == labels.shape:
        return moved
    raise ValueError(
        f"integers are predicted classes, one or several for each label, but these have shape {predicted.shape} "
        f"and the labels {labels.shape}; {_GENERATED}"
    )
