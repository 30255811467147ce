"""Working memory, which NumPy checks, traces and frees."""

cnp.import_array()

cdef enum:
    HUGE_PAGE = 1 << 21
    # In a virtual machine, first touching this many bytes of small pages costs 0.6 ms: ten times a huge page.
    MIN_HUGE_BYTES = 1 << 20


cdef cnp.ndarray new_words(cnp.npy_intp length):
    """An int64 array. A large one lies on huge pages alone, which NumPy asks for from 4 MB."""
    if length < MIN_HUGE_BYTES // 8:
        return cnp.PyArray_EMPTY(1, &length, cnp.NPY_INT64, False)
    cdef cnp.npy_intp padded = length + 2 * HUGE_PAGE // 8
    cdef cnp.ndarray memory = cnp.PyArray_EMPTY(1, &padded, cnp.NPY_INT64, False)
    return memory[-<size_t>cnp.PyArray_DATA(memory) % <size_t>HUGE_PAGE // 8:][:length]
