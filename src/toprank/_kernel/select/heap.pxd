# A bounded heap with its worst entry at the root. Of two equal keys, the higher index is worse.

from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t

from toprank._kernel.simd cimport Entry


ctypedef struct Heap:
    void* keys
    int64_t* indices
    int64_t size
    bint narrow  # 32-bit keys, so that a caller's float32 output can hold them


ctypedef union Bits:
    double score
    int64_t key


cdef inline int64_t key_of(double score) noexcept nogil:
    """For one float64, an integer that orders as it does. NaN is the lowest."""
    cdef Bits bits
    bits.score = score + 0.0  # turns -0.0 into 0.0
    return INT64_MIN if score != score else bits.key ^ ((bits.key >> 63) & INT64_MAX)


cdef inline double score_of(int64_t key) noexcept nogil:
    cdef Bits bits
    bits.key = key ^ ((key >> 63) & INT64_MAX)
    return bits.score


cdef inline Entry entry_at(const Heap* heap, int64_t slot) noexcept nogil:
    if heap.narrow:
        return Entry((<int32_t*>heap.keys)[slot], heap.indices[slot])
    return Entry((<int64_t*>heap.keys)[slot], heap.indices[slot])


cdef inline void put(Heap* heap, int64_t slot, Entry entry) noexcept nogil:
    if heap.narrow:
        (<int32_t*>heap.keys)[slot] = <int32_t>entry.key
    else:
        (<int64_t*>heap.keys)[slot] = entry.key
    heap.indices[slot] = entry.index


cdef inline bint is_worse(Entry a, Entry b) noexcept nogil:
    # Bitwise, because no branch here could be predicted.
    return (a.key < b.key) | ((a.key == b.key) & (a.index > b.index))


cdef inline void push(Heap* heap, Entry entry) noexcept nogil:
    cdef int64_t slot = heap.size
    heap.size += 1
    while slot > 0 and is_worse(entry, entry_at(heap, (slot - 1) >> 1)):
        put(heap, slot, entry_at(heap, (slot - 1) >> 1))
        slot = (slot - 1) >> 1
    put(heap, slot, entry)


cdef inline void replace_worst(Heap* heap, Entry entry) noexcept nogil:
    cdef int64_t slot = 0, child = 1
    while child < heap.size:
        if child + 1 < heap.size:
            child += is_worse(entry_at(heap, child + 1), entry_at(heap, child))
        if not is_worse(entry_at(heap, child), entry):
            break
        put(heap, slot, entry_at(heap, child))
        slot, child = child, 2 * child + 1
    put(heap, slot, entry)


cdef inline void offer(Heap* heap, int64_t k, Entry entry) noexcept nogil:
    """Keeps the best k of entries that come in index order."""
    if heap.size < k:
        push(heap, entry)
    elif entry.key > entry_at(heap, 0).key:
        replace_worst(heap, entry)


cdef inline void unwind(Heap* heap) noexcept nogil:
    """Empties the heap, and leaves its indices best first."""
    cdef int64_t worst
    while heap.size > 1:
        worst = heap.indices[0]
        heap.size -= 1
        replace_worst(heap, entry_at(heap, heap.size))
        heap.indices[heap.size] = worst
    heap.size = 0
