"""Builds the kernel. The package's metadata is in pyproject.toml."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

SOURCE = Path("src")
LOOPS = SOURCE / "toprank/_kernel/loops"
# Keys wrap around on purpose, and the heap keeps them in buffers of another type.
FLAGS = ["-O3", "-g0", "-fwrapv", "-fno-strict-aliasing", "-fno-math-errno"]
LOOP_FLAGS = [*FLAGS, "-std=c++17", "-fno-exceptions", "-fno-rtti", "-ffp-contract=fast", "-Wno-psabi"]
OPENMP_PROBE = "#include <omp.h>\nint probe(void) { return omp_get_max_threads(); }"


class Level(NamedTuple):
    """An instruction set for which the loops are compiled."""

    flags: list[str]
    macros: list[str]  # a compiler that defines these, given the flags, can build the level
    can_run: str  # a C expression, which simd.pyx evaluates on import


def x86_level(features: list[str], macro: str) -> Level:
    return Level(
        flags=[f"-m{feature}" for feature in features],
        macros=["__x86_64__", macro],
        can_run=" && ".join(f'__builtin_cpu_supports("{feature}")' for feature in features),
    )


AVX2 = ["avx2", "fma", "bmi", "bmi2"]
AVX512 = [*AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl"]
# The last one that a CPU can run is its default.
LEVELS = {
    "baseline": Level(flags=[], macros=[], can_run="1"),
    "avx2": x86_level(AVX2, "__AVX2__"),
    "avx512": x86_level(AVX512, "__AVX512BW__"),
    "avx512_vnni": x86_level([*AVX512, "avx512vnni"], "__AVX512VNNI__"),
    # On macOS the baseline has the dot product already.
    "neon_dotprod": Level(
        flags=["-march=armv8.2-a+dotprod"],
        macros=["__aarch64__", "__linux__", "__ARM_FEATURE_DOTPROD"],
        can_run="getauxval(AT_HWCAP) & HWCAP_ASIMDDP",
    ),
}


class BuildKernel(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extensions(self) -> None:
        modules = {module.name.rpartition(".")[2]: module for module in self.extensions}
        levels = {name: level for name, level in LEVELS.items() if self.can_build_level(level)}
        listed = " ".join(f"LEVEL({name}, {level.can_run})" for name, level in levels.items())
        modules["simd"].define_macros.append(("BUILT_LEVELS", listed))
        with ThreadPoolExecutor(self.parallel) as pool:
            modules["simd"].extra_objects = list(pool.map(self.compile_loops, levels))

        if os.environ.get("TOPRANK_OPENMP") != "0" and self.can_build(OPENMP_PROBE, ["-fopenmp"]):
            modules["threads"].extra_compile_args = [*FLAGS, "-fopenmp"]
            modules["threads"].extra_link_args = ["-fopenmp"]
        else:
            print("warning: building toprank without OpenMP; it will use one thread", file=sys.stderr)
        super().build_extensions()

    def compile_loops(self, level: str) -> str:
        [compiled] = self.compiler.compile(
            [str(LOOPS / "loops.cpp")],
            output_dir=f"{self.build_temp}/{level}",
            macros=[("TABLE", f"loops_{level}")],
            extra_postargs=[*LOOP_FLAGS, *LEVELS[level].flags],
        )
        return compiled

    def can_build_level(self, level: Level) -> bool:
        list_macros = [*self.compiler.compiler_so, *level.flags, "-dM", "-E", "-x", "c", os.devnull]
        defined = subprocess.run(list_macros, capture_output=True, text=True).stdout.split()
        return all(macro in defined for macro in level.macros)

    def can_build(self, source: str, flags: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(source)
            try:
                objects = self.compiler.compile([str(probe)], output_dir=folder, extra_postargs=flags)
                self.compiler.link_shared_object(objects, "probe.so", output_dir=folder, extra_postargs=flags)
            except (CompileError, LinkError):
                return False
        return True


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.relative_to(SOURCE).with_suffix("").parts),
        [str(source)],
        include_dirs=[str(LOOPS), np.get_include()],
        depends=[str(path) for path in LOOPS.iterdir()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        extra_compile_args=FLAGS,
    )


setup(
    cmdclass={"build_ext": BuildKernel},
    ext_modules=cythonize(
        [extension(source) for source in sorted(SOURCE.rglob("*.pyx"))],
        build_dir="build/cython",
        include_path=[str(SOURCE)],
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "boundscheck": False,
            "cdivision": True,
            "initializedcheck": False,
            "wraparound": False,
        },
    ),
)
