"""What --exclude needs where it holds ids, and not a matrix."""

from typing import Any

import numpy as np

from toprank.cli.class_lists import as_numbers
from toprank.cli.messages import InputError
from toprank.cli.scores import array_blocks


def is_id_list(shape: tuple[int, ...], scores_shape: tuple[int, ...]) -> bool:
    return len(shape) > 1 and shape[:-1] == scores_shape[:-1] and shape != scores_shape


def plainly_ids(part: Any, whole: Any) -> Any:
    """The library refuses ids that are all 0 and 1, as a few rows may be by chance. Those it gets as sets."""
    may_be_by_chance = isinstance(part, np.ndarray) and part.size and is_zeros_and_ones(part)
    if may_be_by_chance and not all(map(is_zeros_and_ones, array_blocks(whole))):
        return np.fromiter(map(set, part.reshape(-1, part.shape[-1]).tolist()), object).reshape(part.shape[:-1])
    return part


def is_zeros_and_ones(ids: Any) -> bool:
    return bool(np.isin(ids, (0, 1)).all())


def check_ids_are_columns(classes: list[str], name: str) -> None:
    """`evaluate` looks ids up among the classes, and `top_k` knows only columns. They must not differ in silence."""
    if any(label != column for column, label in enumerate(as_numbers(classes)) if not isinstance(label, str)):
        raise InputError(
            f"{name}: its ids could be the classes or their columns, which differ; "
            "save it as a sparse or boolean matrix in the shape of the scores"
        )
