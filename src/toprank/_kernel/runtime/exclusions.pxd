# The columns that are excluded from each row, as the kernel sees them.

cimport numpy as cnp
from libc.stdint cimport int64_t


ctypedef struct Exclusions:
    # Every row's. Without any, `starts` is NULL.
    const int64_t* starts
    const int64_t* columns


ctypedef struct Excluded:
    # Some of one row's, in order.
    const int64_t* columns
    int64_t n


cdef inline Exclusions exclusions_in(sets):
    """`sets` is None, or a `LabelSets` that the caller keeps alive."""
    if sets is None or not len(sets.columns):
        return Exclusions(NULL, NULL)
    return Exclusions(<int64_t*>cnp.PyArray_DATA(sets.starts), <int64_t*>cnp.PyArray_DATA(sets.columns))


cdef inline Excluded excluded_between(Exclusions exclusions, int64_t row, int64_t start, int64_t end) noexcept nogil:
    cdef int64_t first = exclusions.starts[row]
    cdef Excluded whole = Excluded(exclusions.columns + first, exclusions.starts[row + 1] - first)
    if whole.n == 0 or (start <= whole.columns[0] and whole.columns[whole.n - 1] < end):
        return whole
    first = count_below(whole, start, 0)
    return Excluded(whole.columns + first, count_below(whole, end, 0) - first)


cdef inline int64_t count_below(Excluded excluded, int64_t bound, int64_t slope) noexcept nogil:
    """How many have columns[i] - slope * i below `bound`."""
    cdef int64_t low = 0, n = excluded.n, middle
    while n > 1:
        middle = low + n // 2
        low = middle if excluded.columns[middle] - slope * middle < bound else low
        n -= n // 2
    return low + (n > 0 and excluded.columns[low] - slope * low < bound)
