"""Metrics for Hugging Face's `Trainer`."""

from typing import Any

import toprank


class TrainerMetrics:
    """A `compute_metrics` that, under `batch_eval_metrics=True`, keeps counts and no logits.

    `shift_labels=True` is for a causal language model, whose position t predicts label t + 1.
    The other options are `toprank.Evaluator`'s. `report` holds the last evaluation's whole report.
    """

    def __init__(self, k: Any = None, *, shift_labels: bool = False, ignore_index: Any = -100, **options: Any) -> None:
        self.shift_labels = shift_labels
        self.report: toprank.Report | None = None
        self._evaluator = toprank.Evaluator(k, ignore_index=ignore_index, **options)

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, float]:
        logits, labels = prediction.predictions, prediction.label_ids
        logits = logits[0] if isinstance(logits, tuple | list) else logits
        if isinstance(labels, tuple):
            raise TypeError("the model has several kinds of label; name one in TrainingArguments(label_names=)")
        if self.shift_labels:
            if len(logits.shape) != 3 or tuple(logits.shape[:2]) != tuple(labels.shape):
                raise ValueError(
                    f"shift_labels needs logits of shape (batch, time, vocabulary) and labels of (batch, time), "
                    f"not {tuple(logits.shape)} and {tuple(labels.shape)}"
                )
            logits, labels = logits[:, :-1], labels[:, 1:]
        try:
            self._evaluator.update(logits, labels)
            if not compute_result:
                return {}
            self.report = self._evaluator.report()
        except BaseException:
            self.reset()
            raise
        self.reset()  # the Trainer never does
        return self.report.scalars()

    def reset(self) -> None:
        """Forgets the batches of an evaluation that was broken off."""
        self._evaluator.reset()
