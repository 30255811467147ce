"""Evaluation across the ranks of `torch.distributed`."""

import copy
from typing import Any, TypeVar

import torch.distributed

from toprank import Evaluator, MultilabelEvaluator, RunningTopK

State = TypeVar("State", Evaluator, MultilabelEvaluator, RunningTopK)


def all_reduce(evaluator: State, group: Any = None) -> State:
    """A new evaluator that holds every rank's counts. Every rank must call it, even one that had no data.

    `evaluator` stays as it is, so a second call counts nothing twice. Outside a process group, it gives a copy.
    """
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return copy.copy(evaluator)
    copies: list[State] = [evaluator] * torch.distributed.get_world_size(group)
    torch.distributed.all_gather_object(copies, evaluator, group)
    return copies[0].merge(*copies[1:])
