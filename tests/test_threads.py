import math
import os
import subprocess
import sys
import textwrap

import pytest

import toprank
from toprank._kernel.runtime.process import cpu_quota

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
PRELUDE = """
import os
import numpy as np
def n_os_threads():
    return len(os.listdir("/proc/self/task"))
"""


def run(script, **environment):
    """A fresh interpreter's output. One that hangs fails the test."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)
    return done.stdout.strip() if done.returncode == 0 else done.stderr


def test_build_info():
    info = toprank.build_info()
    assert set(info) == {"version", "simd", "simd_levels", "openmp", "n_threads", "gpu"}
    assert info["version"] == toprank.__version__
    assert info["simd"] in info["simd_levels"]
    assert 1 <= info["n_threads"] <= os.cpu_count()


def test_the_environment_picks_the_instruction_set():
    script = "import toprank; print(toprank.build_info()['simd'])"
    assert run(script, TOPRANK_SIMD="baseline") == "baseline"
    assert "this CPU runs only baseline" in run(script, TOPRANK_SIMD="avx1024")


def test_import_loads_nothing_heavy():
    script = "import sys, toprank; print(*{'scipy', 'pandas', 'torch', 'matplotlib', 'ml_dtypes'} & set(sys.modules))"
    assert run(script) == ""


def test_a_small_call_starts_no_thread_and_one_long_row_uses_all():
    script = """
        import toprank
        before = n_os_threads()
        toprank.top_k(np.ones((8, 1000)), 5, n_threads=3)
        toprank.label_ranks(np.ones((8, 1000)), [0] * 8, n_threads=3)
        print(n_os_threads() - before)
        toprank.top_k(np.ones(4_000_000), 5, n_threads=3)
        print(n_os_threads() - before)
        toprank.label_ranks(np.ones(4_000_000), 5, n_threads=5)
        print(n_os_threads() - before)
    """
    assert run(script).split() == (["0", "2", "4"] if toprank.build_info()["openmp"] else ["0"] * 3)


def test_the_default_follows_the_environment_and_affinity():
    show = "print(toprank.build_info()['n_threads'])"
    assert run(f"import toprank; {show}", OMP_NUM_THREADS="1") == "1"
    assert run(f"import toprank; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); {show}") == "1"


def test_the_default_follows_threadpoolctl():
    threadpoolctl = pytest.importorskip("threadpoolctl")
    with threadpoolctl.threadpool_limits(1):
        assert toprank.build_info()["n_threads"] == 1


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "150000 100000\n"}, 2),
        ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n"}, math.inf),
        (
            {
                "proc/self/cgroup": "0::/a/b\n",
                "sys/fs/cgroup/a/cpu.max": "3000 1000",
                "sys/fs/cgroup/a/b/cpu.max": "9 1",
            },
            3,
        ),
        (
            {
                "proc/self/cgroup": "5:memory:/x\n4:cpu,cpuacct:/docker/1\n",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "50000\n",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            },
            1,
        ),
        (
            {
                "proc/self/cgroup": "4:cpuacct,cpu:/\n3:cpuset:/\n",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "300000\n",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            },
            3,
        ),
        ({}, math.inf),
    ],
)
def test_a_containers_quota(tmp_path, files, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(tmp_path) == expected


FORK = """
import ctypes
if {fork}() == 0:
    import signal, toprank
    signal.alarm(60)
    print(toprank.top_k(np.arange(4_000_000), 1, n_threads=2).indices, flush=True)
    os._exit(0)
os.wait()
"""
every_fork = pytest.mark.parametrize("fork", ["os.fork", "ctypes.PyDLL(None).fork"])


@every_fork
def test_a_forked_child_works_after_our_threads_ran(fork):
    parent = "import toprank; toprank.top_k(np.ones(4_000_000), 1, n_threads=2)"
    assert run(parent + FORK.format(fork=fork)) == "[3999999]"


@every_fork
def test_a_forked_child_works_as_the_first_to_import_after_torch_ran_threads(fork):
    pytest.importorskip("torch")
    parent = "import torch; torch.set_num_threads(2); torch.ones(8_000_000).exp().sum()"
    assert run(parent + FORK.format(fork=fork)) == "[3999999]"
