"""The two Triton kernels. Each reads rows of adjacent scores once, and takes a NaN for a place with no number.

A row is counted in places from the 16-byte boundary before it, so that each thread loads 16 bytes at a time.
"""

import triton
import triton.language as tl

N_THREADS = tl.constexpr(128)  # Triton's four warps
RUN_TILE = tl.constexpr(2048)  # the places of one program of `run_maxima`
N_STATS = tl.constexpr(10)
NO_SUM, SUM_OF_SCORES, SUM_OF_EXPONENTIALS = map(tl.constexpr, range(3))


@triton.jit
def open_row(scores: tl.tensor, offset: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """The boundary before a row, and the place of its first column."""
    row = scores + offset
    shift = (row.to(tl.int64) % 16).to(tl.int32) // (scores.dtype.element_ty.primitive_bitwidth // 8)
    return row - shift, shift


@triton.jit
def widened(scores: tl.tensor) -> tl.tensor:
    if scores.dtype == tl.bfloat16:  # by its bits, since the interpreter's cast gets subnormal numbers wrong
        wide = (scores.to(tl.int16, bitcast=True).to(tl.int32) << 16).to(tl.float32, bitcast=True)
    else:
        wide = scores.to(tl.float64 if scores.dtype == tl.float64 else tl.float32)
    return wide


@triton.jit
def load_inside(boundary: tl.tensor, places: tl.tensor, begin: tl.tensor, end: tl.tensor) -> tl.tensor:
    is_inside = (places >= begin) & (places < end)
    return tl.where(is_inside, widened(tl.load(boundary + places, is_inside)), float("nan"))


@triton.jit
def load_tile(boundary: tl.tensor, start: tl.tensor, tile: tl.tensor, begin: tl.tensor, end: tl.tensor) -> tl.tensor:
    """A mask would cut the loads up, so only a row's first and last tile have one."""
    if (start >= begin) & (start + tile.numel <= end):
        scores = widened(tl.load(tl.multiple_of(boundary + start + tile, [16, 16])))
    else:
        scores = load_inside(boundary, start + tile, begin, end)
    return scores


@triton.jit
def count(flags: tl.tensor) -> tl.tensor:
    return tl.sum(flags.to(tl.int32), -1)


@triton.jit
def raised(rest: tl.tensor, n_best: tl.tensor, best: tl.tensor, higher: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """The sum of exp(score - best) below the best, and the count of scores equal to it, once it rises to `higher`."""
    return tl.where(higher > best, (rest + n_best) * tl.exp(best - higher), rest), tl.where(higher > best, 0, n_best)


@triton.jit(do_not_specialize=range(8))
def part_stats(
    scores: tl.tensor,
    offsets: tl.tensor,
    labels: tl.tensor,
    stats: tl.tensor,
    n_classes: tl.tensor,
    n_parts: tl.tensor,
    part_length: tl.tensor,
    summed: tl.tensor,
) -> None:
    """Writes the `PartStats` of one part of one row. `part_length` is a whole number of tiles."""
    WIDTH: tl.constexpr = 128 // scores.dtype.element_ty.primitive_bitwidth
    row, first = tl.program_id(0) // n_parts, tl.program_id(0) % n_parts * part_length
    boundary, shift = open_row(scores, tl.load(offsets + row))
    label, end = tl.load(labels + row).to(tl.int32) + shift, n_classes + shift
    own = widened(tl.load(boundary + label))
    vector, threads = tl.arange(0, WIDTH), tl.arange(0, N_THREADS) * WIDTH
    tile, labels_vector = threads[:, None] + vector[None, :], label - label % WIDTH

    # Each thread has its own, so the loop passes nothing between threads.
    n_numbers = tl.zeros([N_THREADS], tl.int32)
    n_above, n_tied, n_tied_before, n_best, best_vector = n_numbers, n_numbers, n_numbers, n_numbers, n_numbers
    total = tl.zeros([N_THREADS], own.dtype)
    best, worst = total - float("inf"), total + float("inf")
    for start in range(first, tl.minimum(first + part_length, end), N_THREADS * WIDTH):
        some = load_tile(boundary, start, tile, shift, end)
        is_number, ties = some == some, count(some == own)
        n_above += count(some > own)
        n_tied += ties
        n_tied_before += tl.where(start + threads < labels_vector, ties, 0)
        higher = tl.maximum(best, tl.max(tl.where(is_number, some, -float("inf")), 1))
        best_vector = tl.where((higher > best) | (n_numbers == 0), start + threads, best_vector)
        n_numbers += count(is_number)
        if summed == SUM_OF_EXPONENTIALS:
            total, n_best = raised(total, n_best, best, higher)
            total += tl.sum(tl.where(some < higher[:, None], tl.exp(some - higher[:, None]), 0), 1)
            n_best += count(some == higher[:, None])
        elif summed == SUM_OF_SCORES:
            total += tl.sum(tl.where(is_number, some, 0), 1)
            worst = tl.minimum(worst, tl.min(tl.where(is_number, some, float("inf")), 1))
        best = higher

    # The two vectors in which the column matters are read again.
    highest = tl.max(best, 0)
    places = tl.min(tl.where((best == highest) & (n_numbers > 0), best_vector, end), 0) + vector
    best_place = tl.min(tl.where(load_inside(boundary, places, shift, end) == highest, places, end), 0)
    n_tied_just_before = count(load_inside(boundary, labels_vector + vector, shift, label) == own)
    if summed == SUM_OF_EXPONENTIALS:
        total, n_best = raised(total, n_best, best, highest)

    out = stats + tl.program_id(0).to(tl.int64) * N_STATS
    tl.store(out, tl.sum(n_numbers, 0))
    tl.store(out + 1, tl.sum(n_above, 0))
    tl.store(out + 2, tl.sum(n_tied, 0))
    tl.store(out + 3, tl.sum(n_tied_before, 0) + tl.where(first == 0, n_tied_just_before, 0))
    tl.store(out + 4, own)
    tl.store(out + 5, highest)
    tl.store(out + 6, best_place - shift)
    tl.store(out + 7, tl.sum(n_best, 0))
    tl.store(out + 8, tl.min(worst, 0))
    tl.store(out + 9, tl.sum(total, 0))


@triton.jit(do_not_specialize=range(8))
def run_maxima(
    scores: tl.tensor,
    offsets: tl.tensor,
    maxima: tl.tensor,
    n_numbers: tl.tensor,
    shifts: tl.tensor,
    n_classes: tl.tensor,
    n_tiles: tl.tensor,
    sign: tl.tensor,
    RUN_LENGTH: tl.constexpr,
) -> None:
    """For one tile of one row, writes each run's highest sign * score, or NaN if it has no number."""
    row, start = tl.program_id(0) // n_tiles, tl.program_id(0) % n_tiles * RUN_TILE
    boundary, shift = open_row(scores, tl.load(offsets + row))
    runs = tl.arange(0, RUN_TILE // RUN_LENGTH)
    tile = runs[:, None] * RUN_LENGTH + tl.arange(0, RUN_LENGTH)[None, :]
    some = load_tile(boundary, start, tile, shift, n_classes + shift) * sign
    counts, highest = count(some == some), tl.max(tl.where(some == some, some, -float("inf")), 1)
    tl.store(maxima + tl.program_id(0).to(tl.int64) * runs.numel + runs, tl.where(counts > 0, highest, float("nan")))
    tl.store(n_numbers + tl.program_id(0), tl.sum(counts, 0))
    tl.store(shifts + row, shift, start == 0)
