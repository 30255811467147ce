"""One read of a matrix that finds where each row's label stands, and hands that to a consumer."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from toprank._kernel.rank.consumer cimport (
    DROPPED, EMPTY, N_FIELDS, RowConsumer, RowJob, TileStats, joined_sum_exp, stats_in,
)
from toprank._kernel.rank.remaining cimport Remaining, column_at, next_stretch, open_row, origin_of, place_of
from toprank._kernel.runtime.exclusions cimport Excluded, Exclusions, excluded_between, exclusions_in
from toprank._kernel.runtime.matrix cimport Matrix
from toprank._kernel.runtime.memory cimport new_words
from toprank._kernel.runtime.threads cimport count_workers
from toprank._kernel.simd cimport (
    MAX_VECTOR_BYTES, WANT_RANK, WANT_SOFTMAX, WANT_SUM, Loops, RowStats, Tile, ceil_div, round_up,
)

cnp.import_array()

cdef enum:
    MAX_ACROSS_VECTORS = 6  # rows shorter than this many vectors are quicker with one row in each lane
    MAX_TILE_ROWS = 256
    MAX_ADJACENT_TILE_ROWS = 2048
    MIN_PART = 1024
    # A piece that is read a second time, for its sum, has to stay in the second-level cache.
    SUMMED_ROW_BYTES = 1 << 16
    SUMMED_TILE_BYTES = 1 << 18
    SUMMED_TILE_ROWS = 512
    SUM_COST = 2  # against that of reading the score
    N_COUNTERS = 8  # vectors that `rank_across` keeps for each vector of rows
    MAX_KEYS = 64  # of excluded scores, looked up at once
    MAX_ROW_LANES = 16  # the loops read and write the stats in whole vectors


def scan(cnp.ndarray scores, labels, keep, RowConsumer consumer, int n_threads, excluded=None):
    cdef Scan job = Scan.__new__(Scan)
    job.exclusions = exclusions_in(excluded)
    job.start(cnp.PyArray_DIM(scores, cnp.PyArray_NDIM(scores) - 1), labels, keep, consumer)
    if cnp.PyArray_SIZE(scores):
        job.scan(scores, None, n_threads)


def scan_blocks(
    blocks, tuple shape, cnp.ndarray label_scores, labels, keep, RowConsumer consumer, int n_threads, excluded
):
    """`scan` over (first row, first column, scores) blocks, which come left to right.

    By the time a block comes that is narrower than the whole, `label_scores` must hold its rows' labels' scores.
    """
    cdef Scan job = Scan.__new__(Scan)
    job.exclusions = exclusions_in(excluded)
    job.start(shape[len(shape) - 1], labels, keep, consumer)
    for job.first_row, job.first_column, block in blocks:
        if job.label_scores == NULL and block.shape[block.ndim - 1] < job.n_classes:
            job.label_scores = cnp.PyArray_BYTES(label_scores)
            memory = new_words(N_FIELDS * len(labels))
            job.so_far = stats_in(cnp.PyArray_BYTES(memory), len(labels))
        job.scan(block, shape, n_threads)


cdef class Scan(RowJob):
    cdef Matrix matrix
    cdef Exclusions exclusions  # which never hold a row's own label
    cdef int64_t first_row, first_column, capacity, stats_bytes
    cdef char* parts  # each unit's stats, where rows are split between threads
    # Where rows are split between blocks:
    cdef const char* label_scores
    cdef RowStats so_far

    cdef int scan(self, cnp.ndarray scores, tuple whole_shape, int n_threads) except -1:
        cdef Matrix matrix = Matrix.__new__(Matrix)
        matrix.lay_out(scores, False, whole_shape)
        self.matrix = matrix
        cdef const Loops* loops = matrix.format.loops
        cdef bint summed = self.consumer.wanted >= WANT_SUM
        cdef double row_cost = matrix.n_columns * loops.size * (1.0 + SUM_COST * summed) + self.consumer.row_cost
        cdef double cost = matrix.n_rows * row_cost
        cdef bint short_rows = matrix.n_columns < MAX_ACROSS_VECTORS * loops.n_row_lanes
        cdef bint across = (matrix.rows_adjacent or short_rows) and self.n_classes < 2**31
        if self.exclusions.starts and not (short_rows and matrix.columns_adjacent):
            across = False  # a row may have to be read again, along its columns
        cdef int64_t max_rows = MAX_ADJACENT_TILE_ROWS if matrix.rows_adjacent else MAX_TILE_ROWS
        cdef int64_t max_width = loops.max_rank_width
        if summed:
            max_rows = min(max_rows, SUMMED_TILE_ROWS, matrix.run.length + loops.n_row_lanes)
            max_width = (SUMMED_TILE_BYTES // max_rows if across else SUMMED_ROW_BYTES) // loops.size
        matrix.cut(across, count_workers(cost, n_threads), max_rows, max_width, MIN_PART)
        self.consumer.open(matrix.n_workers)
        # An odd number of cache lines apart, the fields spread over the whole cache.
        self.capacity = round_up(matrix.max_tile_rows, 16) + 8
        self.stats_bytes = N_FIELDS * self.capacity * sizeof(int64_t)
        cdef int64_t n_units = matrix.n_tiles * matrix.n_parts, tile
        cdef int64_t counters_bytes = ceil_div(self.capacity, loops.n_row_lanes) * N_COUNTERS * MAX_VECTOR_BYTES
        cdef int64_t scratch_bytes = matrix.stage_bytes + 2 * self.stats_bytes + counters_bytes
        parts = new_words(n_units * N_FIELDS * self.capacity) if matrix.n_parts > 1 else None
        self.parts = NULL if parts is None else cnp.PyArray_BYTES(parts)
        self.run_all(n_units, cost, matrix.n_workers, scratch_bytes)
        for tile in range(matrix.n_tiles if self.parts else 0):
            self.join_parts(tile)
        return 0

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        cdef char* stage = scratch + 2 * self.stats_bytes
        cdef char* counters = stage + self.matrix.stage_bytes if self.matrix.across else NULL
        cdef char* memory = self.parts + unit * self.stats_bytes if self.parts else scratch
        cdef RowStats total = stats_in(memory, self.capacity)
        cdef RowStats later = stats_in(scratch + self.stats_bytes, self.capacity)
        cdef Tile tile, piece
        cdef int64_t first_row = self.first_row + self.matrix.tile(unit // self.matrix.n_parts, &tile)
        cdef int64_t row, part = unit % self.matrix.n_parts
        cdef int64_t start = self.matrix.part_start(part), end = self.matrix.part_start(part + 1), column = start
        self.read_label_keys(tile, first_row, &total)
        later.label, later.label_key = total.label, total.label_key
        for row in range(tile.n_rows if self.exclusions.starts else 0):
            self.clear(&total, row)
        while column < end:
            piece = self.matrix.piece(&tile, column, end, stage)
            piece.first_column += self.first_column
            if self.exclusions.starts:
                self.absorb_except(&total, tile, &piece, first_row, counters, later)
            elif column == start:
                self.rank(&piece, NULL, counters, &total)
            else:
                self.rank(&piece, total.best_key, counters, &later)
                for row in range(tile.n_rows):
                    self.absorb(&total, row, &later, row)
            column += piece.n_columns
        if self.parts == NULL:
            self.finish(&total, tile.n_rows, first_row, worker)

    cdef void rank(self, const Tile* piece, const int64_t* to_beat, char* counters, const RowStats* out) noexcept nogil:
        """Reads along the rows if there are no `counters`."""
        cdef const Loops* loops = self.matrix.format.loops
        if counters:
            loops.rank_across(piece, self.consumer.wanted, counters, out)
        else:
            loops.rank_along(piece, self.consumer.wanted, to_beat, out)
        if self.consumer.wanted >= WANT_SUM:
            loops.sum_exponentials(piece, self.consumer.wanted, counters != NULL, out)
            loops.decode(out.best_key, piece.n_rows, out.best)

    cdef void clear(self, const RowStats* stats, int64_t row) noexcept nogil:
        """Gives a row the stats of no scores at all."""
        stats.n_above[row] = stats.n_tied[row] = stats.n_tied_before[row] = 0
        stats.best_key[row], stats.best_column[row], stats.worst_key[row] = INT64_MIN, EMPTY, INT64_MAX
        stats.best[row], stats.sum_exp[row] = -INFINITY, -1 if self.consumer.wanted == WANT_SOFTMAX else 0

    cdef void absorb_except(
        self, const RowStats* total, Tile tile, const Tile* piece, int64_t first_row, char* counters, RowStats later
    ) noexcept nogil:
        """Adds a piece's stats, less its excluded columns. `later` lends its memory."""
        cdef int64_t row, start = piece.first_column, end = start + piece.n_columns
        cdef Excluded excluded
        # Counts can be put right afterwards. A sum cannot, but across rows the others' come almost free.
        cdef bint ranks_all = self.matrix.across or self.consumer.wanted < WANT_SUM
        if ranks_all:  # an integer may have the key that `clear` gives, and must be located even so
            self.rank(piece, total.best_key if self.matrix.format.loops.has_nan else NULL, counters, &later)
        if self.matrix.across:  # the piece may be transposed
            tile.data += (start - self.first_column) * tile.column_stride
            tile.first_column, tile.n_columns = start, piece.n_columns
        else:
            tile = piece[0]
        for row in range(tile.n_rows):
            if total.label[row] == DROPPED:
                continue
            excluded = excluded_between(self.exclusions, first_row + row * self.matrix.run.step, start, end)
            if ranks_all and (excluded.n == 0 or self.discount(total, &later, &tile, row, excluded)):
                self.absorb(total, row, &later, row)
            else:
                self.absorb_remaining(total, &tile, row, excluded)

    cdef bint discount(
        self, const RowStats* total, const RowStats* later, const Tile* piece, int64_t row, Excluded excluded
    ) noexcept nogil:
        """Takes excluded scores out of a row's counts in `later`. Returns whether they left no other trace there."""
        cdef const Loops* loops = self.matrix.format.loops
        if self.consumer.wanted >= WANT_SUM or (loops.has_nan and later.worst_key[row] <= loops.nan_key):
            return False
        cdef int64_t keys[MAX_KEYS]
        cdef int64_t i, done = 0, own = later.label_key[row], label = later.label[row]
        cdef int64_t n_above = 0, n_tied = 0, n_tied_before = 0, best = INT64_MIN
        cdef Tile same_row = Tile(origin_of(piece, row), 0, 0, 0, piece.column_stride, 0, piece.flip, 0, 0)
        cdef RowStats some = later[0]
        while done < excluded.n:
            same_row.n_rows = min(excluded.n - done, <int64_t>MAX_KEYS)
            some.label, some.label_key = <int64_t*>excluded.columns + done, keys
            loops.label_keys(&same_row, &some)
            for i in range(same_row.n_rows):
                n_above += keys[i] > own
                n_tied += keys[i] == own
                n_tied_before += (keys[i] == own) & (some.label[i] < label)
                best = max(best, keys[i])
            done += same_row.n_rows
        later.n_above[row] -= n_above
        later.n_tied[row] -= n_tied
        later.n_tied_before[row] -= n_tied_before
        return self.consumer.wanted == WANT_RANK or best < max(later.best_key[row], total.best_key[row])

    cdef void absorb_remaining(
        self, const RowStats* total, const Tile* piece, int64_t row, Excluded excluded
    ) noexcept nogil:
        """Adds the stats of one row of a piece, without reading its excluded columns."""
        cdef int64_t memory[N_FIELDS * MAX_ROW_LANES]
        cdef int64_t label_place = place_of(excluded, total.label[row])
        cdef RowStats later = stats_in(<char*>memory, MAX_ROW_LANES)
        cdef const int64_t* to_beat
        cdef Remaining rest
        later.label, later.label_key = &label_place, total.label_key + row
        open_row(&rest, piece, row, excluded)
        while next_stretch(&rest):
            later.best_column[0], to_beat = EMPTY, NULL if total.best_column[row] == EMPTY else total.best_key + row
            self.rank(&rest.stretch, to_beat, NULL, &later)
            if later.best_column[0] != EMPTY:
                later.best_column[0] = column_at(excluded, later.best_column[0])
            self.absorb(total, row, &later, 0)

    cdef void join_parts(self, int64_t number) noexcept nogil:
        cdef Tile tile
        cdef int64_t row, part, first_row = self.first_row + self.matrix.tile(number, &tile)
        cdef char* memory = self.parts + number * self.matrix.n_parts * self.stats_bytes
        cdef RowStats total = stats_in(memory, self.capacity), later
        for part in range(1, self.matrix.n_parts):
            later = stats_in(memory + part * self.stats_bytes, self.capacity)
            for row in range(tile.n_rows):
                self.absorb(&total, row, &later, row)
        self.finish(&total, tile.n_rows, first_row, 0)

    cdef void read_label_keys(self, Tile tile, int64_t first_row, const RowStats* out) noexcept nogil:
        cdef int64_t step = self.matrix.run.step, size = self.matrix.format.loops.size
        self.read_labels(first_row, step, tile.n_rows, out.label)
        if self.label_scores:
            tile.data, tile.row_stride, tile.column_stride = self.label_scores + first_row * size, step * size, 0
        self.matrix.format.loops.label_keys(&tile, out)

    cdef void absorb(self, const RowStats* total, int64_t row, const RowStats* later, int64_t slot) noexcept nogil:
        """Adds a row's stats among later columns to those among earlier ones."""
        if total.label[row] == DROPPED:
            return
        total.n_above[row] += later.n_above[slot]
        total.n_tied[row] += later.n_tied[slot]
        total.n_tied_before[row] += later.n_tied_before[slot]
        total.worst_key[row] = min(total.worst_key[row], later.worst_key[slot])
        if self.consumer.wanted == WANT_SUM:
            total.sum_exp[row] += later.sum_exp[slot]
        elif self.consumer.wanted == WANT_SOFTMAX:
            total.sum_exp[row] = joined_sum_exp(
                total.sum_exp[row], total.best[row], later.sum_exp[slot], later.best[slot]
            )
        if self.consumer.wanted != WANT_RANK and (
            later.best_key[slot] > total.best_key[row] or total.best_column[row] == EMPTY
        ):
            total.best_key[row], total.best_column[row] = later.best_key[slot], later.best_column[slot]
            total.best[row] = later.best[slot]

    cdef void finish(self, const RowStats* total, int64_t n_rows, int64_t first_row, int worker) noexcept nogil:
        cdef TileStats rows = TileStats(total[0], n_rows, first_row, self.matrix.run.step)
        if self.label_scores:
            self.carry(&rows)
        if self.first_column + self.matrix.n_columns == self.n_classes:
            self.deliver(&rows, self.matrix.format.loops, worker)

    cdef void carry(self, const TileStats* rows) noexcept nogil:
        """Brings these rows' stats, and `so_far`, up to date with each other."""
        cdef int64_t slot, row
        for slot in range(rows.n_rows):
            row = rows.first_row + slot * rows.row_step
            if self.first_column == 0:
                copy_stats(&self.so_far, row, &rows.stats, slot)
            else:
                self.absorb(&self.so_far, row, &rows.stats, slot)
                copy_stats(&rows.stats, slot, &self.so_far, row)


cdef void copy_stats(const RowStats* target, int64_t row, const RowStats* source, int64_t slot) noexcept nogil:
    cdef int field
    for field in range(N_FIELDS):
        (<int64_t**>target)[field][row] = (<int64_t**>source)[field][slot]
