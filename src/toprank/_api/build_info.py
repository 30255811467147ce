"""How this copy of toprank was built, and what it does on this machine."""

from typing import TypedDict

from toprank._kernel import simd
from toprank._kernel.runtime import threads
from toprank._sources.gpu.route import routes

__version__ = "0.1.0"


class BuildInfo(TypedDict):
    version: str
    simd: str
    simd_levels: list[str]
    openmp: bool
    n_threads: int
    gpu: dict[str, str]


def build_info() -> BuildInfo:
    """Tell how this copy of toprank was built, and what it does on this machine.

    Returns
    -------
    dict
        `version` is toprank's. `simd` is the instruction set in use, and `simd_levels` lists those that this CPU can
        run. `openmp` says whether the build has threads, and `n_threads` how many a large call uses by default.
        `gpu` has each GPU that was tried so far: "triton" if scores are reduced there, and "copy" if that failed.

    Examples
    --------
    >>> info = build_info()
    >>> info["simd"] in info["simd_levels"]
    True
    """
    return BuildInfo(
        version=__version__,
        simd=simd.level(),
        simd_levels=list(simd.LEVELS),
        openmp=threads.OPENMP,
        n_threads=threads.default_count(),
        gpu=routes(),
    )
