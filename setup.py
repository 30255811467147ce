"""Builds the kernel. The package's metadata is in pyproject.toml."""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2"]
X86_LEVELS = {"avx2": AVX2, "avx512": [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]}
OPENMP_PROBE = "#include <omp.h>\nint probe(void) { return omp_get_max_threads(); }"
X86_PROBE = "#ifndef __x86_64__\n#error\n#endif\nint probe;"


class BuildKernel(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extensions(self) -> None:
        modules = {module.name.rpartition(".")[2]: module for module in self.extensions}
        levels: dict[str, list[str]] = {"baseline": []}
        if self.can_build(X86_PROBE, []):
            levels |= X86_LEVELS
            modules["simd"].define_macros.append(("TOPRANK_X86", None))
        with ThreadPoolExecutor(self.parallel) as pool:
            modules["simd"].extra_objects = list(pool.map(self.compile_loops, levels, levels.values()))

        if os.environ.get("TOPRANK_OPENMP") != "0" and self.can_build(OPENMP_PROBE, ["-fopenmp"]):
            modules["threads"].extra_compile_args = [*FLAGS, "-fopenmp"]
            modules["threads"].extra_link_args = ["-fopenmp"]
        else:
            print("warning: building toprank without OpenMP; it will use one thread", file=sys.stderr)
        super().build_extensions()

    def compile_loops(self, level: str, flags: list[str]) -> str:
        [compiled] = self.compiler.compile(
            [str(LOOPS / "loops.cpp")],
            output_dir=f"{self.build_temp}/{level}",
            macros=[("TABLE", f"loops_{level}")],
            extra_postargs=[*LOOP_FLAGS, *flags],
        )
        return compiled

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
