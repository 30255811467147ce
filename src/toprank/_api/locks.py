"""A lock that survives a fork and a pickle."""

import os
import threading
from typing import Self


class ProcessLock:
    """One lock for each process, since the thread that held the parent's at a fork does not exist in the child.

    It compares process ids, because a fork made in C runs none of Python's hooks. What it guards must be replaced in
    one step, so that a child never finds it half changed.
    """

    def __init__(self) -> None:
        self._by_process: dict[int, threading.Lock] = {}

    def here(self) -> threading.Lock:
        process = os.getpid()
        return self._by_process.get(process) or self._by_process.setdefault(process, threading.Lock())

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()
