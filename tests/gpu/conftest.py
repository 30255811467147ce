"""These tests run on CUDA where there is one. Elsewhere CPU tensors stand in, and Triton interprets the kernels."""

import os

import numpy as np
import pytest
import torch

from toprank._inputs import libraries, scores
from toprank._sources.gpu import route

HAS_CUDA = torch.cuda.is_available()
if not HAS_CUDA:
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(autouse=True)
def device(monkeypatch):
    """Every tensor on it takes the kernels, however small."""
    monkeypatch.setattr(route, "MIN_BYTES", 0)
    monkeypatch.setattr(route, "MIN_CLASSES", 1)
    if not HAS_CUDA:
        on_gpu = route.on_gpu
        monkeypatch.setattr(route, "on_gpu", lambda value: value if torch.is_tensor(value) else on_gpu(value))
        monkeypatch.setattr(scores, "plain_view", lambda value: value)
        monkeypatch.setattr(libraries, "tensor_needs_blocks", lambda tensor: True)
    with np.errstate(all="ignore"):  # the interpreter computes both sides of a `where`
        yield torch.device("cuda", 0) if HAS_CUDA else torch.device("cpu")
