"""Which scores take the kernels, and what happens where those fail."""

import sys
import types

import numpy as np
import pytest
import torch

import toprank
from toprank._sources.gpu import band, route, source
from toprank._sources.reading import open_scores


@pytest.fixture(autouse=True)
def nothing_checked(monkeypatch):
    monkeypatch.setattr(route, "_works", {})


def without_triton(monkeypatch):
    for name in ("check", "source", "band", "kernels"):
        monkeypatch.delitem(sys.modules, f"toprank._sources.gpu.{name}", raising=False)
    monkeypatch.delattr("toprank._sources.gpu.kernels")
    monkeypatch.setitem(sys.modules, "triton", None)


def with_ties_to_the_higher_column(monkeypatch):
    monkeypatch.setattr(band, "best_places", lambda keys, k: keys.sort(stable=True).indices.flip(1)[:, :k])


@pytest.mark.parametrize(("spoil", "cause"), [(without_triton, "triton"), (with_ties_to_the_higher_column, "differ")])
def test_kernels_that_fail_give_one_warning_and_the_right_answer(monkeypatch, device, spoil, cause):
    spoil(monkeypatch)
    scores = torch.tensor([[1.0, 3, 3]], device=device)
    with pytest.warns(UserWarning, match=f"copies scores.*{cause}") as caught:
        found = [toprank.top_k(given, 1).indices.item() for given in (scores, scores, scores.half())]
    assert (found, len(caught)) == ([1, 1, 1], 1)
    assert toprank.build_info()["gpu"] == {str(device): "copy"}


def test_build_info_names_the_devices_that_were_tried(device):
    assert toprank.build_info()["gpu"] == {}
    toprank.top_k(torch.ones(2, 3, device=device), 1)
    assert toprank.build_info()["gpu"] == {str(device): "triton"}


def test_small_empty_and_integer_scores_are_copied(monkeypatch, device):
    monkeypatch.setattr(route, "MIN_BYTES", 100)
    for scores in (torch.ones(2, 3), torch.ones(0, 300), torch.ones(2, 300, dtype=torch.int32)):
        assert not isinstance(open_scores(scores.to(device), -1), source.GpuSource)


class CupyArray:
    """As much of one as toprank uses."""

    def __init__(self, tensor):
        self.tensor, self.shape, self.strides = tensor, tuple(tensor.shape), tensor.stride()
        self.device, self.__dlpack_device__ = torch.cuda.device_of(tensor), tensor.__dlpack_device__
        self.__dlpack__ = tensor.__dlpack__

    def __getitem__(self, index):
        return CupyArray(self.tensor[index])

    def get(self):
        return self.tensor.numpy(force=True)


@pytest.mark.parametrize("torch_has_cuda", [False, True])
def test_cupy_takes_the_kernels_through_dlpack_or_is_copied(monkeypatch, device, torch_has_cuda):
    cupy = types.SimpleNamespace(ndarray=CupyArray, asarray=lambda array: CupyArray(torch.tensor(array, device=device)))
    scores = cupy.asarray(np.array([[1, 3, 3], [2, 0, 1]], np.float32))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: torch_has_cuda)
    assert isinstance(open_scores(scores, -1), source.GpuTensor) == torch_has_cuda
    assert toprank.top_k(scores, 2).indices.get().tolist() == [[1, 2], [0, 2]]
    assert toprank.label_ranks(scores, cupy.asarray([2, 1])).tolist() == [2, 3]
