"""Some whole rows on a device: their stats and their best k, by the kernels."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch

from toprank._inputs.libraries import Array
from toprank._sources.gpu import kernels
from toprank._sources.row_stats import RowStats

MIN_PROGRAMS = 2048  # rows are split until there are about so many parts
MAX_PART_LENGTH = 1 << 18  # which bounds the rounding of a thread's sum
_MAX_SHIFT = 7
_STATS_TILE = 8 * kernels.N_THREADS.value
_SUMMED = {None: kernels.NO_SUM, "probabilities": kernels.SUM_OF_SCORES, "logits": kernels.SUM_OF_EXPONENTIALS}


class PartStats(NamedTuple):
    """As `part_stats` writes them, each of shape (rows, parts)."""

    n_numbers: Array
    n_above: Array
    n_tied: Array
    n_tied_before: Array
    label_score: Array
    best_score: Array
    best_column: Array  # the number of classes, in a part with no number
    n_best: Array
    worst_score: Array
    total: Array  # for logits, of exp(score - best) over the scores below the best

    def joined(self, n_candidates: Array, score_type: str | None) -> RowStats:
        best, n_numbers = self.best_score.max(axis=1, keepdims=True), self.n_numbers.sum(axis=1)
        is_best, sum_exp = self.best_score == best, self.total.sum(axis=1)
        if score_type == "logits":
            with np.errstate(invalid="ignore", over="ignore"):
                lower = (self.total + self.n_best) * np.exp(self.best_score - best)
            sum_exp = np.where(is_best, self.total, lower).sum(axis=1) + (self.n_best.sum(axis=1, where=is_best) - 1)
        return RowStats(
            n_above=self.n_above.sum(axis=1),
            n_tied=self.n_tied.sum(axis=1),
            n_tied_before=self.n_tied_before.sum(axis=1),
            label_score=self.label_score[:, 0],
            has_nan=n_numbers < n_candidates,
            best_score=np.where(n_numbers > 0, best[:, 0], np.nan),
            best_column=np.where(is_best, self.best_column, np.inf).min(axis=1),
            worst_score=np.minimum(self.worst_score.min(axis=1), best[:, 0]),
            sum_exp=sum_exp,
        )


class Band:
    """`scores` has adjacent columns, and its rows may lie anywhere."""

    def __init__(self, scores: Any) -> None:
        self.n_classes, self.device = scores.shape[-1], scores.device
        offsets = np.zeros(1, np.int64)
        for length, stride in zip(scores.shape[:-1], scores.stride(), strict=False):
            offsets = (offsets[:, None] + np.arange(length) * stride).reshape(-1)
        self.n_rows, self.offsets = len(offsets), sent(offsets, self.device)
        self.flat = scores.as_strided((int(offsets[-1]) + self.n_classes,), (1,))

    def part_stats(self, labels: Array, score_type: str | None) -> PartStats:
        """Each label must be a column."""
        n_places = self.n_classes + _MAX_SHIFT
        part_length = min(n_places / math.ceil(MIN_PROGRAMS / self.n_rows), MAX_PART_LENGTH)
        part_length = math.ceil(part_length / _STATS_TILE) * _STATS_TILE
        n_parts = math.ceil(n_places / part_length)
        stats = self.flat.new_empty((self.n_rows, n_parts, len(PartStats._fields)), dtype=torch.float64)
        arrays, summed = (sent(labels, self.device), stats), _SUMMED[score_type].value
        self._launch(kernels.part_stats, n_parts, *arrays, self.n_classes, n_parts, part_length, summed)
        return PartStats._make(np.moveaxis(stats.cpu().numpy(), -1, 0))

    def best(self, k: int, smallest: bool) -> tuple[Any, Any, Any]:
        """Each row's best k scores, their columns, and its count of numbers. The best k lie in the best k runs."""
        length, sign = run_length(self.n_classes, k), -1 if smallest else 1
        n_tiles = math.ceil((self.n_classes + _MAX_SHIFT) / kernels.RUN_TILE.value)
        wide = torch.promote_types(self.flat.dtype, torch.float32)
        maxima = self.flat.new_empty((self.n_rows, n_tiles * kernels.RUN_TILE.value // length), dtype=wide)
        n_numbers, shifts = (self.flat.new_empty((self.n_rows, width), dtype=torch.int32) for width in (n_tiles, 1))
        self._launch(kernels.run_maxima, n_tiles, maxima, n_numbers, shifts, self.n_classes, n_tiles, sign, length)
        n_runs = math.ceil((self.n_classes + _MAX_SHIFT) / length)
        runs = best_places(order_keys(maxima[:, :n_runs], 1), k).sort().values
        columns = (runs[..., None] * length + torch.arange(length, device=self.device)).flatten(1) - shifts
        inside = columns.clamp(0, self.n_classes - 1)
        values = self.flat[self.offsets[:, None] + inside]
        keys = order_keys(values.to(wide), sign)
        places = best_places(keys.masked_fill_(columns != inside, torch.iinfo(keys.dtype).min), k)
        return values.gather(1, places), columns.gather(1, places), n_numbers.sum(1)

    def _launch(self, kernel: Any, programs_per_row: int, *arguments: Any) -> None:
        with torch.cuda.device_of(self.flat):
            kernel[(self.n_rows * programs_per_row,)](self.flat, self.offsets, *arguments, enable_fp_fusion=False)


def run_length(n_classes: int, k: int) -> int:
    """The one that leaves the fewest to sort, near the root of classes / k. Each length is compiled apart."""
    return min((16, 64, 256, 1024), key=lambda length: k * length + n_classes / length)


def selection_bytes(n_classes: int, k: int) -> int:
    """A bound on what `Band.best` allocates for each row."""
    length = run_length(n_classes, k)
    n_runs: int = (n_classes + kernels.RUN_TILE.value) // length
    return 96 * (n_runs + min(k, n_runs) * length)


def order_keys(scores: Any, sign: int) -> Any:
    """Integers in the order of sign * scores, with NaN lowest and both zeros alike, which no sort can get wrong."""
    bits = scores.view(torch.int64 if scores.dtype is torch.float64 else torch.int32)
    largest = torch.iinfo(bits.dtype).max
    return ((bits & largest) * bits.sign() * sign).masked_fill_(scores.isnan(), -largest)


def best_places(keys: Any, k: int) -> Any:
    return keys.sort(stable=True, descending=True).indices[:, :k]


def sent(array: Array, device: Any) -> Any:
    """Without waiting for the device's earlier work. CUDA has read memory that is not pinned when this returns."""
    return torch.from_numpy(array).to(device, non_blocking=True)
