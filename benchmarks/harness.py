"""What every benchmark shares. A benchmark module has `run() -> list[Ratio]`, and measures both sides itself."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import django

COMPILEWATCH = [sys.executable, "-m", "compilewatch"]


@dataclass(frozen=True)
class Ratio:
    """One figure beside its goal. `detail` gives the two sides that it came from."""

    work: str
    value: float
    unit: str = "×"
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        return (self.at_least or 0) <= self.value <= (self.at_most or float("inf"))


def print_rows(ratios: Sequence[Ratio]) -> bool:
    """As Markdown. Returns whether every goal was met."""
    print(*map(_row, ratios), sep="\n", flush=True)
    return all(ratio.met for ratio in ratios)


def _row(ratio: Ratio) -> str:
    def shown(value: float) -> str:
        return f"{float(f'{value:.3g}'):,g}{'' if ratio.unit in '×%' else ' '}{ratio.unit}"

    bounds = [f"{sign} {shown(bound)}" for sign, bound in (("≥", ratio.at_least), ("≤", ratio.at_most)) if bound]
    goal = (", ".join(bounds) or "–") + ("" if ratio.met else " **missed**")
    return f"| {ratio.work} | {shown(ratio.value)} | {goal} | {ratio.detail} |"


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float
    cpu_seconds: float


def best_seconds(action: Callable[[], object], repeats: int = 3) -> float:
    """The fastest of a few tries, which is the one least disturbed by the rest of the machine."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def process_cost(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Cost:
    """A whole process's wall time, peak memory and CPU time. Its output is discarded; a failure raises."""
    # A child's peak counts its parent's memory at the fork, so a small interpreter goes between.
    wrapper = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - start, used.ru_maxrss / 1024, used.ru_utime + used.ru_stime)"
    )
    arguments = [sys.executable, "-S", "-c", wrapper, *map(str, command)]
    done = subprocess.run(arguments, env={**os.environ, **(env or {})}, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return Cost(*map(float, done.stdout.split()))


def set_up_django(home: Path) -> None:
    """For a benchmark that runs the product in its own process, on SQLite."""
    os.environ |= {
        "COMPILEWATCH_HOME": str(home),
        "DATABASE_URL": "",
        "DJANGO_SETTINGS_MODULE": "compilewatch.settings",
    }
    django.setup()
    import_module("compilewatch.database").prepare_database()
