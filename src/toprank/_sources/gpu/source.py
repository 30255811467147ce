"""A tensor on a GPU, and a product of them, as two more sources of scores."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from toprank._inputs.labels import Labels
from toprank._inputs.libraries import Array, to_numpy
from toprank._inputs.predictions import EMPTY
from toprank._inputs.scores import Block, Index, box_lengths, cuts
from toprank._kernel.rank.consumer import RowConsumer
from toprank._sources.blocks import ScoreBlock
from toprank._sources.gpu.band import Band, selection_bytes, sent
from toprank._sources.source import ScoreSource, Selection, Visitor

BAND_BYTES = 1 << 26  # on the device, for a band's scores if they are made, and as much again for the work on them
PIECE_BYTES = 1 << 24  # of each factor and of the result, in one multiplication; twice that if it avoids TF32
EXCLUSIONS_AT_ONCE = 1 << 20
_STATS_BYTES = 256  # for each row


class GpuSource(ScoreSource):
    """`host` is the same scores as a source that copies them. It has checked them."""

    is_in_place = False  # whether `tensor_at` gives a view with adjacent columns

    def __init__(self, host: ScoreSource) -> None:
        self.host, self.shape, self.dtype, self.axis, self.name = host, host.shape, host.dtype, host.axis, host.name

    def tensor_at(self, index: Index, copy: bool = False) -> Any:
        """A box of the scores, on the device. A `copy` is contiguous."""
        raise NotImplementedError

    def blocks(self) -> Iterator[ScoreBlock]:
        def read(index: Index) -> Array:
            return to_numpy(self.tensor_at(index), self.name)

        return (ScoreBlock(block.index, self.shape, read) for block in self.host.blocks())

    def in_callers_library(self, scores: Any, values: Array, indices: Array) -> tuple[Any, Any]:
        return self.host.in_callers_library(scores, values, indices)

    def row_stats(self, labels: Labels, consumer: RowConsumer, n_threads: int) -> None:
        columns = labels.columns.clip(0, labels.n_classes - 1)  # a dropped row's label may be anything
        for rows, box in self._boxes(_STATS_BYTES):
            parts = self._band(box).part_stats(columns[rows], consumer.score_type)
            parts.joined(self._n_candidates(rows), consumer.score_type).feed(rows.start, labels, consumer, n_threads)

    def top_k(self, k: int, smallest: bool, n_threads: int, visit: Visitor | None = None) -> Selection:
        # A visitor needs every score on the host anyway, and a huge k nearly as many.
        if visit is not None or not k or selection_bytes(self.shape[-1], k) > BAND_BYTES:
            return super().top_k(k, smallest, n_threads, visit)
        values, indices = (np.empty((*self.shape[:-1], k), dtype) for dtype in (self.dtype, np.int64))
        saw_nan = False
        for rows, box in self._boxes(selection_bytes(self.shape[-1], k)):
            best, columns, n_numbers = (to_numpy(found, self.name) for found in self._band(box).best(k, smallest))
            saw_nan |= bool((n_numbers < self._n_candidates(rows)).any())
            if self.excluded is not None and (is_nan := np.arange(k) >= n_numbers[:, None]).any():
                if saw_nan:  # on the device, an excluded score looks like a NaN
                    return super().top_k(k, smallest, n_threads)
                columns[is_nan] = EMPTY
            values.reshape(-1, k)[rows], indices.reshape(-1, k)[rows] = best, columns
        return values, indices, saw_nan

    @property
    def _copies(self) -> bool:
        return not self.is_in_place or self.excluded is not None

    def _boxes(self, row_bytes: int) -> Iterator[tuple[slice, Block]]:
        """Boxes of whole rows, each with the numbers of its rows."""
        row_bytes = max(row_bytes, self.shape[-1] * self.dtype.itemsize * self._copies)
        lengths = *box_lengths(self.shape[:-1], BAND_BYTES // row_bytes), self.shape[-1]
        for index in itertools.product(*map(cuts, self.shape, lengths)):
            box = Block(index, self.shape, self.tensor_at)
            yield slice(box.first_row, box.first_row + math.prod(cut.stop - cut.start for cut in box.rows)), box

    def _band(self, box: Block) -> Band:
        band = Band(self.tensor_at(box.index, self._copies))
        if self.excluded is not None:
            first, end = self.excluded.starts[[box.first_row, box.first_row + band.n_rows]]
            cells = self.excluded.cells[first:end] - box.first_row * band.n_classes
            for some in cuts(len(cells), EXCLUSIONS_AT_ONCE):
                band.flat.index_fill_(0, sent(cells[some], band.device), math.nan)
        return band

    def _n_candidates(self, rows: slice) -> Any:
        starts = [0, 0] if self.excluded is None else self.excluded.starts[rows.start : rows.stop + 1]
        return self.shape[-1] - np.diff(starts)


class GpuTensor(GpuSource):
    def __init__(self, host: ScoreSource, scores: Any) -> None:
        super().__init__(host)
        self.scores, self.readable = scores.detach().movedim(host.axis, -1), getattr(torch, host.dtype.name)
        self.is_in_place = scores.dtype is self.readable and self.scores.stride(-1) == 1 and not scores.is_neg()

    def tensor_at(self, index: Index, copy: bool = False) -> Any:
        box = self.scores[index]
        return box.new_empty(box.shape, dtype=self.readable).copy_(box) if copy else box


class GpuProduct(GpuSource):
    def __init__(self, host: ScoreSource, features: Any, weights: Any, bias: Any = None) -> None:
        super().__init__(host)
        self.features, self.weights = features.detach(), weights.detach()
        self.bias, self.summed = None if bias is None else bias.detach(), getattr(torch, host.dtype.name)
        are_halves = features.dtype is weights.dtype and weights.dtype.itemsize == 2
        if are_halves and weights.is_cuda and self.summed is torch.float32:
            self.multiplied, self.options = weights.dtype, {"out_dtype": torch.float32}
        else:
            # TF32 is a setting of the whole process, which another thread may rely on. It does not touch float64.
            is_tf32 = torch.backends.cuda.matmul.fp32_precision == "tf32"
            self.multiplied, self.options = torch.float64 if is_tf32 else self.summed, {}

    def tensor_at(self, index: Index, copy: bool = False) -> Any:
        features, weights = self.features[index[:-1]], self.weights[index[-1]]
        scores = features.new_empty((*features.shape[:-1], len(weights)), dtype=self.summed)
        depth, n_at_once = weights.shape[1], PIECE_BYTES // self.summed.itemsize
        lengths = box_lengths(features.shape[:-1], n_at_once // max(1, depth))
        copies_weights = weights.dtype is not self.multiplied or not weights.is_contiguous()
        n_columns = max(1, n_at_once // max(math.prod(lengths), depth * copies_weights))
        with torch.autocast(weights.device.type, enabled=False):
            for rows in itertools.product(*map(cuts, features.shape, lengths)):
                out = scores[rows].view(-1, len(weights))
                matrix = features[rows].reshape(len(out), depth).to(self.multiplied)
                for columns in cuts(len(weights), n_columns):
                    out[:, columns] = torch.mm(matrix, weights[columns].to(self.multiplied).T, **self.options)
        return scores if self.bias is None else scores.add_(self.bias[index[-1]].to(self.summed))
