"""Decides how many threads a job gets, and runs it on them.

A cost is a number of bytes: as many as one core could read from memory in the time that the work takes.
"""

from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport prange
from libc.math cimport ceil
from posix.types cimport pid_t
from posix.unistd cimport getpid

import threading

from toprank._kernel.runtime.process import cpu_quota, is_forked_child

from toprank._kernel.runtime.memory cimport new_words
from toprank._kernel.simd cimport round_up

cnp.import_array()


cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define HAS_OPENMP 1
    #else
    #define HAS_OPENMP 0
    #define omp_get_max_threads() 1
    #define omp_get_num_procs() 1
    #endif
    """
    bint HAS_OPENMP
    int omp_get_max_threads()
    int omp_get_num_procs()


cdef enum:
    MIN_WORKER_COST = 1 << 19  # about 25 microseconds, which is what waking a thread takes
    ROUND_COST = 1 << 28  # a worker's share between two looks at Ctrl-C
    MAX_UNIT_COST = 1 << 30  # a unit that costs more, such as sorting one huge row, would keep Ctrl-C waiting
    PAGE = 4096  # workers' scratch starts this far apart, out of each other's prefetchers' reach

OPENMP = HAS_OPENMP

# GNU OpenMP hangs in a forked child whose parent ever ran a team, be it ours or another library's.
# A fork made in C runs none of Python's hooks, so the process id tells. No process has id 0.
cdef pid_t threaded_process = getpid() if HAS_OPENMP and not is_forked_child() else 0


cdef inline bint is_serial() noexcept:
    return getpid() != threaded_process


def default_count():
    # Read on each call: threadpoolctl, torch.set_num_threads and affinity all change at run time.
    return 1 if is_serial() else min(omp_get_max_threads(), omp_get_num_procs(), cpu_quota())


cdef int count_workers(double cost, int n_threads) except -1:
    """The threads that a job is worth, up to `n_threads`, where 0 stands for the default."""
    if cost < 2 * MIN_WORKER_COST or is_serial():
        return 1
    if n_threads == 0:
        n_threads = default_count()
    return <int>min(<double>n_threads, cost / <double>MIN_WORKER_COST)


cdef class Job:
    """Work that comes in independent units of about equal cost."""

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        pass

    cdef int run_all(self, int64_t n_units, double cost, int n_workers, int64_t scratch_bytes) except -1:
        """Each worker gets the same units on every run, so that float sums repeat exactly."""
        n_workers = max(1, min(n_workers, n_units))
        cdef int64_t n_rounds = <int64_t>ceil(cost / n_workers / <double>ROUND_COST)
        cdef int64_t share = max(1, <int64_t>ceil(n_units / <double>(max(n_rounds, 1) * n_workers)))
        cdef int64_t stride = round_up(scratch_bytes, PAGE), first = 0
        cdef cnp.ndarray memory = new_words((n_workers * stride + PAGE) // 8) if stride else None
        while first < n_units:
            if cost > n_units * <double>MAX_UNIT_COST and self.owned is not None:
                # Ctrl-C ends the wait, and leaves this round to finish unseen.
                helper = threading.Thread(None, self.run_round, args=(first, share, n_units, n_workers, memory, stride))
                helper.daemon = True
                helper.start()
                helper.join()
            else:
                self.run_round(first, share, n_units, n_workers, memory, stride)
            first += n_workers * share
            PyErr_CheckSignals()
        return 0

    cpdef void run_round(
        self, int64_t first, int64_t share, int64_t n_units, int n_workers, cnp.ndarray memory, int64_t stride
    ) noexcept:
        cdef char* scratch = cnp.PyArray_BYTES(memory) if stride else NULL
        cdef int64_t unit
        cdef int worker
        scratch += -<size_t>scratch % <size_t>PAGE
        if n_workers == 1:
            with nogil:
                for unit in range(first, min(first + share, n_units)):
                    self.run(unit, 0, scratch)
            return
        for worker in prange(n_workers, nogil=True, num_threads=n_workers, schedule="static"):
            for unit in range(first + worker * share, min(first + (worker + 1) * share, n_units)):
                self.run(unit, worker, scratch + worker * stride)
