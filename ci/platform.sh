#!/usr/bin/env bash
# Builds a copy of the checkout in one other way, and tests it: sanitizers, serial, clang, avx512, oldest, newest or arm.
# Further arguments go to pytest.
# ci/system.sh installs what these need; newest and arm also need micromamba, for their Python.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$(dirname "$0")/.."
git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$work"
cd "$work"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1

kernel=(tests/test_{top_k,accuracy,report,calibration,binary,predictions,multilabel,running_top_k,compiled_callers}.py
    tests/test_{product,exclude}.py)
tests=("${kernel[@]}" tests/test_threads.py)
packages=(setuptools Cython numpy scipy ml_dtypes pytest)
base=python3 python=(env/bin/python) preload=() expected="info['openmp']" cases=50

case $1 in
sanitizers)
    checks="-fsanitize=address,undefined -fno-sanitize-recover=all"
    export CFLAGS=$checks CXXFLAGS=$checks LDFLAGS=$checks
    preload=(LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)")
    # Python frees little at exit, and its own allocator would hide overruns.
    export ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc
    tests=("${kernel[@]}" --capture=sys)
    ;;
serial)
    export TOPRANK_OPENMP=0
    expected="not info['openmp']"
    ;;
clang)
    export CC=clang CXX=clang++
    ;;
avx512)
    # GCC would work through 64-byte vectors a lane at a time, where Clang splits them in two.
    export CC="$work/ci/avx512/emulate.sh clang" CXX="$work/ci/avx512/emulate.sh clang++"
    expected="info['simd_levels'][-2:] == ['avx512', 'avx512_vnni'] and info['simd'] == 'avx512_vnni'"
    tests=("${kernel[@]}" -k "not baseline and not avx2")
    ;;
oldest)
    packages=(setuptools==77.0.3 Cython==3.1.0 numpy==2.0.0 scipy==1.13.0 ml_dtypes==0.5.0 pytest 'pandas<3'
        matplotlib==3.8.4 click==8.2.0 pyarrow==17.0.0 safetensors==0.4.3 tqdm==4.60.0)
    tests=(tests) expected="sys.version_info[:2] == (3, 11)"
    ;;
newest)
    micromamba create --quiet --yes --prefix "$work/base" --channel conda-forge python=3.15
    base=base/bin/python tests=(tests) packages+=(matplotlib)
    ;;
arm)
    CONDA_OVERRIDE_GLIBC=2.28 micromamba create --quiet --yes --prefix "$work/base" --channel conda-forge --platform linux-aarch64 python=3.12
    export CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ LDSHARED="aarch64-linux-gnu-gcc -shared" PYTHONPATH=$work/site
    python=(qemu-aarch64 -L /usr/aarch64-linux-gnu base/bin/python) expected="info['simd'] == 'neon_dotprod'"
    packages+=(--target site --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 --python-version 3.12 --only-binary :all:)
    tests=(tests/test_{top_k,accuracy,report,calibration,multilabel,product}.py) cases=15
    ;;
*)
    echo "unknown platform: $1" >&2
    exit 2
    ;;
esac

"$base" -m venv env
env/bin/pip install "${packages[@]}"
"${python[@]}" setup.py build_ext --inplace > build.log 2>&1 || { cat build.log; exit 1; }
export PYTHONPATH=$work/src${PYTHONPATH:+:$PYTHONPATH}
env "${preload[@]}" "${python[@]}" -c "
import platform, sys, numpy, toprank
info = toprank.build_info()
print('$1:', platform.python_version(), platform.machine(), 'NumPy', numpy.__version__, info)
assert $expected"
env "${preload[@]}" "${python[@]}" -m pytest -q -r fE --cases "$cases" "${tests[@]}" "${@:2}"
