"""What Linux knows about this process and OpenMP does not."""

import functools
import itertools
import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_FORKED_WITHOUT_EXEC = 0x40


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def is_forked_child(root: Path = Path("/")) -> bool:
    """Whether this process is a copy of its parent, even one made before toprank was imported."""
    after_name = _read(root / "proc/self/stat").rpartition(")")[2].split()
    return bool(after_name) and bool(int(after_name[6]) & _FORKED_WITHOUT_EXEC)


@functools.cache
def cpu_quota(root: Path = Path("/")) -> float:
    """The cores that this process's control groups allow it, rounded up; infinity if they set no limit."""
    return min(_quotas(root), default=math.inf)


def _quotas(root: Path) -> Iterator[int]:
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        group, top = PurePosixPath(name.lstrip("/")), root / "sys/fs/cgroup"
        # Version 1 names its folder for its controllers, though not always in the order listed.
        mounts = [mount for mount in top.glob("*") if "cpu" in mount.name.split(",")] if controllers else [top]
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        # A limit on any ancestor binds too, and a container sees its own group at the top.
        for mount, ancestor in itertools.product(mounts, (group, *group.parents)):
            match " ".join(_read(mount / ancestor / file) for file in files).split():
                case [quota, period] if quota.isdigit():
                    yield math.ceil(int(quota) / int(period))
