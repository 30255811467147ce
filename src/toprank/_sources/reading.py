"""From a caller's scores to a source, and from there to each row's stats."""

from typing import Any, NamedTuple

import numpy as np

from toprank._inputs.batch import is_binary, open_labels, read_binary_labels, read_labels
from toprank._inputs.errors import SCORES, Option, OptionValueError
from toprank._inputs.label_sets import EXCLUSIONS, GivenLabels
from toprank._inputs.labels import LabelReader, Labels
from toprank._inputs.libraries import Array, is_sparse
from toprank._inputs.scores import class_axis_back
from toprank._inputs.settings import Settings
from toprank._kernel.rank.consumer import RowConsumer
from toprank._kernel.rank.predictions import feed_binary
from toprank._sources.arrays import ArraySource
from toprank._sources.gpu.route import reduced_on_gpu
from toprank._sources.probabilities import as_floats, probability_error
from toprank._sources.product import Product, ProductSource
from toprank._sources.source import ScoreSource
from toprank._sources.sparse import SparseSource

THRESHOLD = Option("threshold")


def open_scores(scores: Any, axis: Any, name: str = "scores", allow_sparse: bool = False) -> ScoreSource:
    """The one place that asks what kind of scores these are."""
    if isinstance(scores, ScoreSource):
        return scores
    if isinstance(scores, Product):
        product = ProductSource(scores, axis, name)
        is_in_memory = product.factors.weights.whole is not None
        return product if is_in_memory else reduced_on_gpu(product, scores.features, scores.weights, scores.bias)
    if allow_sparse and is_sparse(scores):
        return SparseSource(scores, axis)
    array = ArraySource(scores, axis, name)
    return array if array.whole is not None else reduced_on_gpu(array, scores)


class LabeledScores(NamedTuple):
    """Scores, and one label for each of their rows. Binary scores have one score for each label."""

    source: ScoreSource
    labels: Labels
    is_binary: bool
    n_candidates: Array | None = None  # for each row, where columns are excluded

    def rank(self, consumer: RowConsumer, allow_nan: bool, n_threads: int) -> None:
        """For the calls that refuse binary scores."""
        if self.is_binary:
            shape = class_axis_back(self.source.shape, self.source.axis)
            raise ValueError(
                f"scores has one score for each label (shape {shape}), which ranks nothing; "
                "pass a column for each class, or give binary scores to evaluate()"
            )
        consumer.n_candidates = self.n_candidates
        self.source.row_stats(self.labels, consumer, n_threads)
        check_findings(self.source, self.labels, consumer, allow_nan)

    def evaluate(self, consumer: RowConsumer, settings: Settings) -> None:
        """For the calls that take a threshold and a score type."""
        source, labels = self.source, self.labels
        if settings.threshold is not None and not self.is_binary:
            raise OptionValueError(
                *(THRESHOLD, f" is for binary scores, one for each label, but these have {labels.n_classes:,} columns"),
                *("; pass the positive class's column alone, or leave out ", THRESHOLD),
            )
        if not len(labels.columns):
            return
        settings.check_width(labels.n_classes)
        if self.is_binary:
            scores = as_floats(source).to_float64()
            feed_binary(scores, binary_threshold(settings), labels.columns, labels.keep, consumer, settings.n_threads)
            source = open_scores(scores.reshape(*labels.row_shape, 1), -1)
        else:
            source = as_floats(source) if settings.score_type else source
            consumer.n_candidates = self.n_candidates
            source.row_stats(labels, consumer, settings.n_threads)
        check_findings(source, labels, consumer, settings.allow_nan)


def read_labeled(scores: Any, y_true: Any, where: Any, exclude: Any, axis: Any, reader: LabelReader) -> LabeledScores:
    source, y_true = open_scores(scores, axis), open_labels(y_true)
    if is_binary(source.shape, y_true.shape):
        if exclude is not None:
            raise OptionValueError(
                *(Option("exclude"), " leaves out columns, but ", SCORES, " has one score for each label; "),
                *("to leave out rows, use ", Option("where")),
            )
        return LabeledScores(source, read_binary_labels(y_true, source.shape, where, reader), True)
    labels = read_labels(y_true, source.shape, source.axis, where, reader)
    if exclude is None:
        return LabeledScores(source, labels, False)
    listed = GivenLabels(exclude, source.axis, EXCLUSIONS).read(source.shape, labels.keep, reader)
    source.excluded = listed.without(labels.columns)
    return LabeledScores(source, labels, False, labels.n_classes - np.diff(source.excluded.starts))


def binary_threshold(settings: Settings) -> float:
    if settings.cut is None:
        raise OptionValueError(
            *(SCORES, " has one score for each label, so it needs a threshold: pass ", THRESHOLD, ", or "),
            *(Option("score_type", "probabilities"), " (0.5) or ", Option("score_type", "logits"), " (0). "),
            *("If these are predicted classes, use ", Option("evaluate_predictions")),
        )
    return settings.cut


def check_findings(source: ScoreSource, labels: Labels, consumer: RowConsumer, allow_nan: bool) -> None:
    """The kernel only flags a fault; this names its place."""
    if consumer.saw_bad_label:
        raise labels.label_error()
    if consumer.saw_nan and not allow_nan:
        source.check_no_nan(labels.keep)
    if consumer.improbable:
        raise probability_error(source, *consumer.improbable)
