"""A stable bucket sort, highest key first."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from toprank._kernel.simd cimport BATCH, bit_length

cdef enum:
    MAX_INSERTED = 16  # a bucket this small is left to the insertion sort
    MAX_BUCKET_BITS = 12  # more write streams than this thrash the cache


cdef void sort_entries(Entry* entries, int64_t n, Entry* spare) noexcept nogil:
    """`spare` has room for `n` entries."""
    cdef int64_t starts[1 << MAX_BUCKET_BITS]
    sort_into(entries, spare, n, entries, starts)


cdef void sort_into(Entry* entries, Entry* spare, int64_t n, Entry* target, int64_t* starts) noexcept nogil:
    """Leaves the result in `target`, which is one of the two buffers."""
    if n <= MAX_INSERTED:
        insert_all(entries, n, target)
        return
    cdef int64_t i, high = entries[0].key, low = high
    for i in range(n):
        high, low = max(high, entries[i].key), min(low, entries[i].key)
    if high == low:
        if target != entries:
            memcpy(target, entries, n * sizeof(Entry))
        return

    cdef int shift = max(0, bit_length(<uint64_t>high - low) - min(bit_length(n) + 1, MAX_BUCKET_BITS))
    cdef int64_t n_buckets = bucket_of(low, high, shift) + 1, total = 0, count, bucket
    memset(starts, 0, n_buckets * sizeof(int64_t))
    for i in range(n // BATCH):
        deal(entries + i * BATCH, BATCH, high, shift, starts, NULL)
    deal(entries + (n & -BATCH), n % BATCH, high, shift, starts, NULL)
    for bucket in range(n_buckets):
        count, starts[bucket] = starts[bucket], total
        total += count
    for i in range(n // BATCH):
        deal(entries + i * BATCH, BATCH, high, shift, starts, spare)
    deal(entries + (n & -BATCH), n % BATCH, high, shift, starts, spare)

    # The recursion reuses `starts`, so large buckets are found again in the entries themselves.
    cdef int64_t done = 0, start = 0, end
    while start + MAX_INSERTED < n:
        bucket = bucket_of(spare[start].key, high, shift)
        end = start + MAX_INSERTED
        if bucket_of(spare[end].key, high, shift) != bucket:
            start += 1
            continue
        while end < n and bucket_of(spare[end].key, high, shift) == bucket:
            end += 1
        insert_all(spare + done, start - done, target + done)
        sort_into(spare + start, entries + start, end - start, target + start, starts)
        done = start = end
    insert_all(spare + done, n - done, target + done)


cdef inline void deal(
    const Entry* entries, int64_t n, int64_t high, int shift, int64_t* starts, Entry* target
) noexcept nogil:
    """Gives a batch of entries the next slots of their buckets, and moves them there if there is a `target`."""
    cdef int64_t slots[BATCH]
    cdef int64_t i, bucket
    for i in range(n):
        slots[i] = bucket_of(entries[i].key, high, shift)
    for i in range(n):
        bucket = slots[i]
        slots[i] = starts[bucket]
        starts[bucket] += 1
    for i in range(n if target else 0):
        target[slots[i]] = entries[i]


cdef inline void insert_all(const Entry* entries, int64_t n, Entry* target) noexcept nogil:
    cdef int64_t i, slot
    cdef Entry entry
    for i in range(n):
        entry, slot = entries[i], i
        while slot > 0 and target[slot - 1].key < entry.key:
            target[slot] = target[slot - 1]
            slot -= 1
        target[slot] = entry


cdef inline int64_t bucket_of(int64_t key, int64_t high, int shift) noexcept nogil:
    return (<uint64_t>high - key) >> shift
