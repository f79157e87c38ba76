"""The work of torch's compiles: the size of each graph, and the kernels and CPU time that compiling it took."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from pytest_compilewatch.meter import Meter, Totals, cpu_seconds

# Dynamo traces before any cache is asked, so a hit has these too. A backward pass and a failed compile have neither.
SIZES = {"graph_nodes": "graph_node_count", "guards": "guard_count"}


def sizes_of(record: Any) -> Totals:
    return {name: count for name, field in SIZES.items() if (count := getattr(record, field, None)) is not None}


class TorchWork:
    """Every compile, forward or backward, runs inside a `MetricsContext`."""

    def __init__(self) -> None:
        self._meter = Meter(_totals)
        self._originals: list[tuple[Any, str, Any]] = []

    def watch(self, utils: Any) -> None:
        with suppress(Exception):
            context, frames = utils.MetricsContext, sys.modules["torch"]._C._dynamo.eval_frame
            self._wrap(context, "__exit__", self._meter.end, frames.set_eval_frame)
            self._wrap(context, "__enter__", self._meter.begin, frames.set_eval_frame)

    def stop(self) -> None:
        for owner, name, original in self._originals:
            setattr(owner, name, original)

    def take(self, used_inductor: bool) -> Totals:
        work = self._meter.take()
        if not used_inductor:
            work.pop("kernels", None)
        return work

    def _wrap(self, context: Any, name: str, note: Callable[[], None], set_watcher: Callable[[Any], Any]) -> None:
        original = vars(context)[name]
        hidden = False

        # A backward pass can get here with Dynamo watching, which would try to compile this and all that it calls.
        def note_and_call(*args: Any) -> Any:
            nonlocal hidden
            watcher = set_watcher(None)
            with suppress(Exception):
                note()
                if not hidden:
                    sys.modules["torch._dynamo.eval_frame"].skip_code(note_and_call.__code__)
                    hidden = True
            set_watcher(watcher)
            return original(*args)

        setattr(context, name, note_and_call)
        self._originals.append((context, name, original))


def _totals() -> Totals:
    totals = {"cpu_seconds": cpu_seconds(_workers())}
    # A cache's entry holds its count of kernels, which a hit adds again.
    with suppress(KeyError, AttributeError):
        totals["kernels"] = sys.modules["torch._inductor.metrics"].generated_kernel_count
    return totals


def _workers() -> Iterator[int]:
    """Inductor's pools, which compile Triton's kernels: a process that has the workers below it, or the workers."""
    for pool in list(getattr(sys.modules.get("torch._inductor.async_compile"), "_pool_set", ())):
        yield from [pool.process.pid] if hasattr(pool, "process") else list(getattr(pool, "_processes", None) or ())
