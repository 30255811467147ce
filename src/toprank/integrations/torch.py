"""Evaluation across the ranks of `torch.distributed`."""

import copy
from typing import Any, TypeVar

import torch.distributed

from toprank import Evaluator, MultilabelEvaluator, RunningTopK

State = TypeVar("State", Evaluator, MultilabelEvaluator, RunningTopK)


def all_reduce(evaluator: State, group: Any = None) -> State:
    """A new evaluator that holds every rank's counts. Every rank must call it, even one that had no data.

    `evaluator` stays as it is, so a second call counts nothing twice. Outside a process group, it gives a copy.
    With NCCL, each rank must first call `torch.cuda.set_device` with its own GPU.

    Parameters
    ----------
    evaluator : Evaluator, MultilabelEvaluator or RunningTopK
        This rank's counts. Every rank's must have the same options.
    group : torch.distributed.ProcessGroup, optional
        The ranks to add up. The default is all of them.

    Returns
    -------
    Evaluator, MultilabelEvaluator or RunningTopK
        The sum, which is the same on every rank.

    Examples
    --------
    >>> evaluator = Evaluator()
    >>> evaluator.update([[0.9, 0.1], [0.6, 0.4]], [0, 1])
    >>> all_reduce(evaluator).report().accuracy
    0.5
    """
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return copy.copy(evaluator)
    copies: list[State] = [evaluator] * torch.distributed.get_world_size(group)
    torch.distributed.all_gather_object(copies, evaluator, group)
    return copies[0].merge(*copies[1:])
