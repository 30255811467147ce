"""The best k of one row: a floor under the k-th score first, then a heap for the few that reach it."""

from libc.math cimport sqrt

from toprank._kernel.runtime.exclusions cimport Excluded
from toprank._kernel.select.heap cimport entry_at, offer, unwind
from toprank._kernel.simd cimport COLLECT_STEP, MAX_VECTOR_BYTES, Loops, Row, Filter, bool, round_up
from toprank._kernel.select.sort cimport sort_entries

cdef enum:
    # Below these, noting the blocks' maxima costs more than reading the whole row again from the cache.
    MIN_BLOCKED_BYTES = 1 << 14
    MIN_DEPTH = 4
    MAX_FOUND = 2 * COLLECT_STEP


cdef int64_t groups_for(int64_t k) noexcept nogil:
    # The k-th best of 3k groups' maxima lets about 1.2k scores through.
    return 3 * k


cdef bint feed(
    Best* best, const Format* format, const char* scores, int64_t n, int64_t first_column, const Workspace* workspace
) noexcept nogil:
    """Takes in a row's next `n` scores. Returns whether one is NaN."""
    return feed_except(best, format, scores, n, first_column, workspace, Excluded(NULL, 0))


cdef bint feed_except(
    Best* best, const Format* format, const char* scores, int64_t n, int64_t first_column, const Workspace* workspace,
    Excluded excluded,
) noexcept nogil:
    """`feed`, for scores of which some are absent."""
    cdef Row row = Row(scores, n, format.flip)
    cdef Filter filter = Filter(0, False, NULL, 0, 0, first_column)
    cdef bool saw_nan = False
    if best.k == 1 and excluded.n == 0:
        offer(&best.heap, 1, shifted(format.loops.locate_best(&row, &saw_nan), first_column))
        return saw_nan
    # Even if every excluded score reaches this floor, k others do too.
    saw_nan = prepare_filter(&filter, format, &row, best.k + excluded.n, workspace)
    if saw_nan and excluded.n:
        saw_nan = holds_other_nan(format, &row, first_column, excluded)
    while filter.position < n:
        if best.full and best.floor >= filter.floor:
            filter.floor, filter.strict = best.floor, True
        if best.pool_capacity == 0:
            fill_heap(best, format.loops, &row, &filter, &excluded)
        else:
            fill_pool(best, format.loops, &row, &filter, &excluded, workspace.spare)
    return saw_nan


cdef bint holds_other_nan(const Format* format, const Row* row, int64_t first_column, Excluded excluded) noexcept nogil:
    cdef int64_t i, end, start = 0
    cdef bool saw_nan = False
    cdef Row stretch
    for i in range(excluded.n + 1):
        end = excluded.columns[i] - first_column if i < excluded.n else row.n
        if start < end and not saw_nan:
            stretch = Row(row.data + start * format.loops.size, end - start, row.flip)
            format.loops.locate_best(&stretch, &saw_nan)
        start = end + 1
    return saw_nan


cdef inline int64_t collect(
    const Loops* loops, const Row* row, Filter* filter, Excluded* excluded, Entry* found, int64_t room
) noexcept nogil:
    """The next scores that pass the filter and are not excluded. `excluded` sheds the columns that are behind."""
    cdef int64_t i, n_kept = 0, n_found = loops.collect(row, filter, found, room)
    if excluded.n == 0:
        return n_found
    cdef const int64_t* column = excluded.columns
    cdef const int64_t* last = column + excluded.n - 1
    for i in range(n_found):
        while column < last and column[0] < found[i].index:
            column += 1
        found[n_kept] = found[i]
        n_kept += column[0] != found[i].index
    excluded[0] = Excluded(column, last + 1 - column)
    return n_kept


cdef inline Entry shifted(Entry entry, int64_t first_column) noexcept nogil:
    return Entry(entry.key, first_column + entry.index)


cdef int64_t finish(Best* best, const Workspace* workspace) noexcept nogil:
    """Leaves the columns of the best k in `best.heap.indices`, best first, and `best` empty. Returns how many."""
    cdef int64_t place, n_found = min(best.k, best.heap.size + best.n_pooled)
    if best.pool_capacity == 0:
        unwind(&best.heap)
    else:
        sort_entries(best.pool, best.n_pooled, workspace.spare)
        for place in range(n_found):
            best.heap.indices[place] = best.pool[place].index
    best.n_pooled, best.full = 0, False
    return n_found


cdef inline bint prepare_filter(
    Filter* filter, const Format* format, const Row* row, int64_t k, const Workspace* workspace
) noexcept nogil:
    """Reads the row once, for a floor that at least k scores reach. Returns whether one is NaN."""
    cdef const Loops* loops = format.loops
    cdef int64_t vector_bytes = loops.n_lanes * loops.size, row_bytes = row.n * loops.size
    cdef bool saw_nan = False
    cdef Row source = row[0]
    if row_bytes >= MIN_BLOCKED_BYTES and 2 * row_bytes >= MIN_DEPTH * MIN_DEPTH * k * vector_bytes:
        # Deeper blocks mean fewer maxima to go through twice, but more to read in the k that reach the floor.
        filter.depth = max(
            <int64_t>sqrt(2.0 * row_bytes / (k * vector_bytes)),
            row_bytes // (workspace.maxima_bytes - vector_bytes) + 1,
        )
        filter.maxima = workspace.maxima
        saw_nan = loops.block_maxima(row, filter.depth, workspace.maxima)
        source = Row(workspace.maxima, (row_bytes // (filter.depth * vector_bytes) + 1) * loops.n_lanes, 0)
        loops = format.key_loops
    cdef int64_t n_groups = min(groups_for(k), source.n) if k < source.n else 1
    cdef int64_t groups_bytes = min(round_up(n_groups * loops.size, MAX_VECTOR_BYTES), workspace.groups_bytes)
    filter.floor = loops.lower_bound(&source, k, groups_bytes, workspace.groups, &saw_nan)
    return saw_nan


cdef inline void fill_heap(
    Best* best, const Loops* loops, const Row* row, Filter* filter, Excluded* excluded
) noexcept nogil:
    cdef Entry found[MAX_FOUND]
    cdef Heap heap = best.heap
    cdef int64_t i
    for i in range(collect(loops, row, filter, excluded, found, COLLECT_STEP + min(2 * (best.k - 1), COLLECT_STEP))):
        offer(&heap, best.k, found[i])
    best.heap.size = heap.size
    if heap.size == best.k:
        best.floor, best.full = entry_at(&heap, 0).key, True


cdef inline void fill_pool(
    Best* best, const Loops* loops, const Row* row, Filter* filter, Excluded* excluded, Entry* spare
) noexcept nogil:
    cdef int64_t room = best.pool_capacity - best.n_pooled
    best.n_pooled += collect(loops, row, filter, excluded, best.pool + best.n_pooled, room)
    if filter.position < row.n and best.pool_capacity - best.n_pooled < 2 * COLLECT_STEP:
        sort_entries(best.pool, best.n_pooled, spare)
        best.n_pooled, best.floor, best.full = best.k, best.pool[best.k - 1].key, True
