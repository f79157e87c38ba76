"""The tools that a preview runs, on every core, and all ended at once by an error or Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ingest.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_SHOWN_LINES = 20


class SideError(InputError):
    """One side of the change does not build."""

    def __init__(self, what: str, output: str) -> None:
        super().__init__("\n  ".join([f"{what}:", *output.strip().splitlines()[:_SHOWN_LINES]]))


class Processes:
    def __init__(self, scratch: Path) -> None:
        self._environment = os.environ | {"TMPDIR": str(scratch), "CCACHE_DISABLE": "1"}
        self._running: set[int] = set()
        self._lock, self._stopped = threading.Lock(), False

    def run(
        self, command: Sequence[str], folder: str, seconds: float | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        with self._lock:
            if self._stopped:
                raise InterruptedError
            pipe, env = subprocess.PIPE, self._environment
            process = subprocess.Popen(
                command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, process_group=0
            )
            self._running.add(process.pid)
        with process:
            try:
                output = process.communicate(timeout=seconds)
            except BaseException:
                _kill(process.pid)
                raise
            finally:
                with self._lock:
                    self._running.discard(process.pid)
        return subprocess.CompletedProcess(command, process.returncode, *output)

    def each(self, doing: str, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        with ThreadPoolExecutor(cores) as pool:
            try:
                futures = [pool.submit(work, item) for item in items]
                for done, future in enumerate(as_completed(futures), 1):
                    future.result()
                    _show_progress(doing, done, len(items))
            except BaseException:
                with self._lock:
                    self._stopped = True
                    for pid in self._running:
                        _kill(pid)
                pool.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _show_progress(doing: str, done: int, count: int) -> None:
    """A log gets a line for each quarter."""
    if sys.stderr.isatty() or 4 * done // count > 4 * (done - 1) // count:
        end = "\r" if sys.stderr.isatty() and done < count else "\n"
        print(f"{doing}: {done:,} of {count:,}", end=end, file=sys.stderr, flush=True)
