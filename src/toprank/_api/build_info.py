"""How this copy of toprank was built, and what it does on this machine."""

from typing import TypedDict

from toprank._kernel import simd
from toprank._kernel.runtime import threads

__version__ = "0.1.0"


class BuildInfo(TypedDict):
    version: str
    simd: str
    simd_levels: list[str]
    openmp: bool
    n_threads: int


def build_info() -> BuildInfo:
    """The version, the instruction set in use and those this CPU can run, and the default number of threads."""
    return BuildInfo(
        version=__version__,
        simd=simd.level(),
        simd_levels=list(simd.LEVELS),
        openmp=threads.OPENMP,
        n_threads=threads.default_count(),
    )
