"""What is reduced on the device is what the CPU gives."""

import numpy as np
import pytest
import torch

import test_sources as contract
import toprank
from toprank._inputs.libraries import to_numpy
from toprank._sources.gpu import band, source
from toprank._sources.reading import open_scores

DTYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64]
LAYOUTS = {
    "all but the last token": lambda scores: scores[:, :-1],
    "unaligned": lambda scores: scores[1:, :, 3:],
    "columns apart": lambda scores: scores[..., ::2],
    "one row, repeated": lambda scores: scores[:1, :1].expand(2, 1, -1),
    "one axis": lambda scores: scores[1, 1],
}


def awkward(rng, shape, dtype):
    scores = rng.normal(0, 3, shape).round(rng.integers(0, 3))
    for special in rng.choice([np.nan, -np.nan, np.inf, -np.inf, -0.0, 1e-40, -1e-7], 2):
        scores[rng.random(shape) < rng.choice([0, 0.001, 0.5, 0.999], (*shape[:-1], 1))] = special
    return torch.from_numpy(scores).to(dtype)


def assert_same_rows(rng, scores, host, score_type, exclude=None):
    assert isinstance(open_scores(scores, -1), source.GpuSource)
    options = {"nan_policy": "last", "exclude": exclude}
    labels = rng.integers(0, host.shape[-1], host.shape[:-1])
    for ties in ("first", "pessimistic"):
        found, expected = (
            toprank.row_metrics(given, labels, score_type=score_type, ties=ties, **options) for given in (scores, host)
        )
        np.testing.assert_array_equal([found.rank, found.predicted], [expected.rank, expected.predicted])
    np.testing.assert_allclose([found.loss, found.confidence], [expected.loss, expected.confidence], 1e-4, 1e-30)
    options |= {"k": int(rng.choice([1, 5, 300])), "mode": str(rng.choice(["largest", "smallest"]))}
    for found, expected in zip(toprank.top_k(scores, **options), toprank.top_k(host, **options), strict=True):
        np.testing.assert_array_equal(to_numpy(found, "found").astype(float), expected.astype(float), strict=True)


@contract.every_call
@pytest.mark.parametrize("is_product", [False, True], ids=["tensor", "product"])
def test_the_contract_of_a_source(rng, cases, device, call, is_product):
    def make(array, axis):
        tensor = torch.tensor(array, device=device)
        return toprank.Product(tensor, torch.eye(array.shape[-1]).to(tensor)) if is_product else tensor

    kind = contract.Kind(make, n_axes=(2, 3), is_slow=device.type == "cpu", is_product=is_product)
    contract.test_every_kind_gives_numpys_answer(rng, cases, kind, call)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("view", LAYOUTS.values(), ids=LAYOUTS)
def test_long_awkward_rows(rng, cases, monkeypatch, device, dtype, view):
    for _ in cases[::75]:
        monkeypatch.setattr(band, "MIN_PROGRAMS", int(rng.choice([1, 8, 2048])))
        scores = awkward(rng, (2, 3, int(rng.integers(2000, 6000))), dtype)
        host = to_numpy(view(scores), "scores")
        exclude = rng.random(host.shape) < rng.choice([0.01, 0.999]) if rng.random() < 0.3 else None
        assert_same_rows(rng, view(scores.to(device)), host, "logits", exclude)


@pytest.mark.parametrize("dtype", DTYPES)
def test_probabilities(rng, device, dtype):
    scores = torch.from_numpy(rng.dirichlet(np.ones(3001), 3)).to(dtype)
    assert_same_rows(rng, scores.to(device), to_numpy(scores, "scores"), "probabilities")
    scores[2, 1500] = -0.02
    with pytest.raises(toprank.RowError, match="row 2, column 1500"):
        toprank.evaluate(scores.to(device), [0, 0, 0], score_type="probabilities")


@pytest.mark.parametrize("dtype", DTYPES)
def test_subnormal_scores_keep_their_order(device, dtype):
    finfo = torch.finfo(dtype)
    scores = (torch.arange(-3.0, 4, dtype=torch.float64) * finfo.tiny * finfo.eps).to(dtype).to(device)
    assert toprank.label_ranks(scores.expand(7, 7), np.arange(7)).tolist() == [7, 6, 5, 4, 3, 2, 1]


def test_a_tiny_loss_is_kept(device):
    scores = torch.zeros(1, 3000, device=device)
    scores[0, 2000] = 40
    assert toprank.row_metrics(scores, [2000], score_type="logits").loss[0] == pytest.approx(
        2999 * np.exp(-40), 1e-4, 0
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_product_in_small_bands_ignores_autocast_and_tf32(rng, request, monkeypatch, device, dtype):
    monkeypatch.setattr(source, "BAND_BYTES", 50_000)
    monkeypatch.setattr(source, "PIECE_BYTES", 1 << 8)
    monkeypatch.setattr(source, "EXCLUSIONS_AT_ONCE", 50)
    torch.set_float32_matmul_precision("high")
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    features, weights, bias = (rng.integers(-120, 120, shape) for shape in ((2, 3, 16), (3000, 16), 3000))
    product = toprank.Product(*(torch.from_numpy(factor).to(device, dtype) for factor in (features, weights, bias)))
    host = (features @ weights.T + bias).astype(float)
    with torch.autocast(device.type, torch.bfloat16):
        assert_same_rows(rng, product, host, "logits", rng.random(host.shape) < 0.1)


def test_top_k_stays_on_the_device_with_its_gradient_and_changes_no_score(device):
    scores = torch.tensor([[1.0, 3, 2, 3], [4, 0, 5, 1]], device=device, requires_grad=True)
    before = scores.detach().clone()
    values, indices = toprank.top_k(scores, 2, exclude=[{1}, set()])
    values.sum().backward()
    assert (values.device, indices.device, indices.tolist()) == (device, device, [[3, 2], [2, 0]])
    assert scores.grad.tolist() == [[0, 0, 1, 1], [1, 0, 1, 0]]
    assert torch.equal(scores, before)


def test_no_score_is_copied_to_the_host(monkeypatch, device):
    scores = torch.arange(300.0, device=device).reshape(3, 100).to(torch.bfloat16)
    monkeypatch.delattr(source.GpuSource, "blocks")
    assert toprank.evaluate(scores, torch.tensor([99, 0, 0], device=device), score_type="logits").accuracy == 1 / 3
    assert toprank.evaluate_ranking(scores, [{98}, {0}, {0}], 1, exclude=[{99}, {1}, {2}]).hit_at == {1: 1 / 3}
