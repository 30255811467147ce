cimport numpy as cnp


cdef cnp.ndarray new_words(cnp.npy_intp length)
