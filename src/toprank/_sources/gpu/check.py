"""The trial that a device passes before its answers are used."""

from typing import Any

import numpy as np
import torch

from toprank._inputs.labels import IndexReader, Labels
from toprank._inputs.libraries import Array
from toprank._kernel.rank.ranks import RowRecords
from toprank._sources.arrays import ArraySource
from toprank._sources.gpu.source import GpuProduct, GpuTensor
from toprank._sources.product import Product, ProductSource
from toprank._sources.source import ScoreSource

_N_ROWS, _N_CLASSES = 5, 4203  # several tiles, and no two neighbours aligned alike


def check_against_cpu(device: Any, dtypes: tuple[Any, ...]) -> None:
    """For a tensor of one dtype, or a product's factors of several. Raises if an answer differs."""
    rng = np.random.default_rng(0)
    source: ScoreSource
    if len(dtypes) == 1:
        scores = awkward_scores(rng, dtypes[0])
        host: ScoreSource = ArraySource(scores[:, 1:])
        source = GpuTensor(host, scores.to(device)[:, 1:])
    else:
        # Whole numbers, whose sums float32 holds exactly and a narrower float does not.
        shapes = (_N_ROWS, 24), (_N_CLASSES, 24), (_N_CLASSES,)
        factors = [torch.from_numpy(rng.integers(-30, 31, n)).to(d) for n, d in zip(shapes, dtypes, strict=False)]
        host = ProductSource(Product(*factors), -1)
        source = GpuProduct(host, *(factor.to(device) for factor in factors))
    labels = Labels(rng.integers(0, _N_CLASSES, _N_ROWS), None, _N_CLASSES, IndexReader())
    (found, found_losses), (expected, expected_losses) = answers(source, labels), answers(host, labels)
    is_same = all(map(np.array_equal, found, expected))
    if not (is_same and np.allclose(found_losses, expected_losses, rtol=1e-4, atol=1e-6, equal_nan=True)):
        raise ArithmeticError("the device's answers differ from the CPU's")


def awkward_scores(rng: np.random.Generator, dtype: Any) -> Any:
    """Ties everywhere, both zeros, numbers too small to be normal, infinities and NaN."""
    scores = rng.integers(-4, 5, (_N_ROWS, 1 + _N_CLASSES)) / 2
    scores[1] = np.where(scores[1] > 0, 0.0, -0.0)
    scores[2] *= torch.finfo(dtype).tiny / 2
    scores[3, ::700], scores[3, 1::700], scores[4, 2:] = np.inf, -np.inf, np.nan
    return torch.from_numpy(scores).to(dtype)


def answers(source: ScoreSource, labels: Labels) -> tuple[list[Any], Array]:
    """Those that are exact, and the losses."""
    records = RowRecords(_N_ROWS, "first", "logits")
    source.row_stats(labels, records, 1)
    _, indices, saw_nan = source.top_k(5, False, 1)
    return [records.ranks, records.n_tied, records.predicted, indices, saw_nan], np.asarray(records.loss)
