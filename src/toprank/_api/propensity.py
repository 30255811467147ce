"""The label weights of propensity-scored precision."""

import math
from typing import Any

import numpy as np

from toprank._inputs.errors import N_CLASSES, Option, OptionValueError
from toprank._inputs.label_sets import RELEVANCE, GivenLabels
from toprank._inputs.labels import IndexReader
from toprank._inputs.libraries import Array
from toprank._inputs.options import Integer, check_integer
from toprank._inputs.settings import MAX_CLASSES

TRAIN_LABELS = RELEVANCE._replace(name="train_labels")


def inverse_propensity(
    train_labels: Any, a: float = 0.55, b: float = 1.5, *, n_classes: Integer | None = None
) -> Array:
    """Weigh each label by how rare it is in training, for the `label_weight` of `evaluate_ranking`.

    A label that is in n of N rows weighs 1 + (ln N - 1) (b + 1)^a (n + b)^-a, after Jain, Prabhu and Varma (2016).

    Parameters
    ----------
    train_labels : array-like or sparse matrix of shape (..., labels), or sequence of sets
        Each training row's labels: a matrix's entries above 0, or a set or a list of indices.
    a : float, default 0.55
        How steeply the weight falls as a label grows common. It is not negative.
    b : float, default 1.5
        What is added to each label's count. It is above 0.
    n_classes : int, optional
        The number of labels. A matrix tells it by its width, but sets and lists of indices do not.

    Returns
    -------
    ndarray of shape (labels,)
        Each label's weight.

    Examples
    --------
    >>> inverse_propensity([{0, 1}] + [{0}] * 99, n_classes=3).round(2)
    array([1.47, 4.61, 5.77])
    """
    if not (0 <= a < math.inf and 0 < b < math.inf):
        raise OptionValueError(
            Option("a"), " must be 0 or more and ", Option("b"), f" above 0, and both finite, but they are {a} and {b}"
        )
    given = GivenLabels(train_labels, -1, TRAIN_LABELS)
    row_shape, width = given.layout(2)
    if n_classes is not None:
        width = check_integer("n_classes", n_classes, 1, MAX_CLASSES)
    if width is None:
        raise OptionValueError(Option("train_labels"), " does not tell how many labels there are; set ", N_CLASSES)
    labels = given.read((*row_shape, width), None, IndexReader())
    if labels.n_rows < math.e:  # the formula would then weigh rare labels less
        raise OptionValueError(Option("train_labels"), f" needs at least 3 rows, but has {labels.n_rows}")
    counts = np.bincount(labels.columns, minlength=width)
    return np.asarray(1 + (math.log(labels.n_rows) - 1) * ((b + 1) / (counts + b)) ** a)
