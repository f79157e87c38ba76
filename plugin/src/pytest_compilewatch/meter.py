"""What running totals, such as CPU time, gain while a compiler is at work."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

Totals = dict[str, float]

_process_time, _times = time.process_time, os.times  # bound now, as tests freeze and patch the clock


class Meter:
    """Compiles nest, and overlap in threads, so the totals are read only as the first begins and the last ends."""

    def __init__(self, read: Callable[[], Totals]) -> None:
        self._read = read
        self._lock = threading.RLock()
        self._depth = 0
        self._before: Totals = {}
        self._gained: Totals = {}

    def begin(self) -> None:
        with self._lock:
            self._depth += 1
            if self._depth == 1:
                self._before = self._read()

    def end(self) -> None:
        with self._lock:
            if self._depth == 1:
                for name, total in self._read().items():
                    self._gained[name] = self._gained.get(name, 0) + max(0, total - self._before.get(name, 0))
            self._depth = max(0, self._depth - 1)

    def take(self) -> Totals:
        gained, self._gained = self._gained, {}
        return gained


def cpu_seconds(workers: Iterable[int] = ()) -> float:
    """Of this process's threads, of the programs that it has waited for, and of the workers with these ids."""
    times = _times()
    return _process_time() + times.children_user + times.children_system + sum(map(_tree_seconds, workers))


def _tree_seconds(pid: int) -> float:
    """A process that still runs is in nobody's total. Only Linux tells its time, and that of those below it."""
    seconds = 0.0
    with suppress(OSError):
        own_and_waited_for = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[11:15]
        seconds = sum(map(int, own_and_waited_for)) / os.sysconf("SC_CLK_TCK")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            seconds += sum(_tree_seconds(int(child)) for child in children.read_bytes().split())
    return seconds
