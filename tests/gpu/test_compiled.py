"""What the kernels compile to, which needs no GPU. A new process compiles them, since this one may interpret."""

import itertools
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

WIDE_LOAD = r"ld\.global\.(v4\.b32|v2\.b64)"
VARIANTS = [*itertools.product((80, 90), ("fp32", "fp16", "bf16", "fp64"))]
RUN_LENGTHS = (16, 64, 256, 1024)


def compile_all(folder):
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from toprank._sources.gpu import kernels

    for (capability, dtype), name in itertools.product(VARIANTS, ("stats", *RUN_LENGTHS)):
        if name == "stats":
            kernel, types, constants = kernels.part_stats, f"*{dtype} *i64 *i64 *fp64 i32 i32 i32 i32", {}
        else:
            types = f"*{dtype} *i64 *{'fp64' if dtype == 'fp64' else 'fp32'} *i32 *i32 i32 i32 i32 constexpr"
            kernel, constants = kernels.run_maxima, {"RUN_LENGTH": name}
        code = ASTSource(kernel, dict(zip(kernel.arg_names, types.split(), strict=True)), constants)
        ptx = triton.compile(code, GPUTarget("cuda", capability, 32), {"enable_fp_fusion": False}).asm["ptx"]
        (folder / f"{capability}-{dtype}-{name}").write_text(ptx)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ptx")
    subprocess.run([sys.executable, __file__, folder], env=os.environ | {"TRITON_INTERPRET": "0"}, check=True)
    return folder


@pytest.mark.parametrize(("capability", "dtype"), VARIANTS)
def test_the_loop_of_the_stats_loads_16_bytes_and_passes_nothing_between_threads(compiled, capability, dtype):
    ptx = (compiled / f"{capability}-{dtype}-stats").read_text()
    blocks = re.split(r"^(?=\$L__BB|// %bb)", ptx, flags=re.MULTILINE)
    loop = "".join(block for block in blocks if "Loop" in block.partition("\n")[0])
    assert re.search(WIDE_LOAD, loop)
    assert not re.search(r"shfl|\.shared|bar\.sync", loop)


@pytest.mark.parametrize(("capability", "dtype"), VARIANTS)
def test_the_maxima_load_16_bytes(compiled, capability, dtype):
    for length in RUN_LENGTHS:
        assert re.search(WIDE_LOAD, (compiled / f"{capability}-{dtype}-{length}").read_text())


if __name__ == "__main__":
    compile_all(Path(sys.argv[1]))
