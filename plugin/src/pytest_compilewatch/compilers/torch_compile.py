"""torch.compile, through the record that Dynamo makes of every compile.

Dynamo's counters, timers and callbacks are all wiped by `torch._dynamo.reset()` or `counters.clear()`, which tests call
freely, and it keeps only its last 64 records. So each record is kept as `CompilationMetrics.create` makes it.
"""

from __future__ import annotations

import itertools
import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_compilewatch.compilers.inductor_cache import InductorCache
from pytest_compilewatch.compilers.torch_phases import times_of
from pytest_compilewatch.compilers.torch_work import TorchWork, sizes_of
from pytest_compilewatch.figures import MAX_REASON_CHARS, Figures
from pytest_compilewatch.machine import version
from pytest_compilewatch.post_import import PostImportHook

DYNAMO_UTILS = "torch._dynamo.utils"
# The field of a record without which a figure cannot be measured.
NEEDED_FIELDS = {
    "compile_seconds": "duration_us",
    "graph_breaks": "fail_user_frame_lineno",
    "recompiles": "recompile_reason",
}
CACHE_COUNTS = ("cache_hits", "cache_misses")
INDUCTORS_GRAPHS = (*CACHE_COUNTS, "cache_bypasses")
# Every test has these, even one that compiled nothing.
TOTALS = ("compile_seconds", *CACHE_COUNTS, "graph_breaks", "recompiles")
SIGNS_OF_INDUCTOR = (
    "inductor_cumulative_compile_time_us",
    "inductor_fx_local_cache_hit_count",
    "inductor_fx_local_cache_miss_count",
    "inductor_fx_remote_cache_hit_count",
)
TRITON_DISTRIBUTIONS = (
    "triton",
    "pytorch-triton",
    "triton-rocm",
    "pytorch-triton-rocm",
    "triton-xpu",
    "pytorch-triton-xpu",
)
MAX_BREAKS_PER_RECORD = 50
COMPILE_ID = re.compile(r"^\d+/\d+: ")  # depends on the order of the tests
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")  # differs from run to run


class TorchCompile:
    def __init__(self, root: Path) -> None:
        self.warning: str | None = None
        self._root = f"{root.as_posix()}/"
        self._hook = PostImportHook(DYNAMO_UTILS, self._attach)
        self._utils: Any = None
        self._original_create: Any = None
        self._measurable: tuple[str, ...] = TOTALS
        self._cache = InductorCache()
        self._work = TorchWork()
        self._unread: deque[tuple[Any, list[Any]]] = deque()  # any thread may add to it
        self._last_break: object = None
        self._recompiled: set[str] = set()  # compile ids, in this test
        self._started_stages: set[str] = set()

    def start(self) -> None:
        # `import torch` does not load Dynamo: the first torch.compile does, in the middle of a test.
        self._hook.install()
        self._cache.start()

    def stop(self) -> None:
        self._hook.remove()
        self._cache.stop()
        self._work.stop()
        if self._original_create is not None:
            self._utils.CompilationMetrics.create = self._original_create

    def take(self) -> Figures | None:
        if self._utils is None and sys.modules.get("torch._dynamo") is not None:
            # Dynamo was loaded behind the hook's back, so this test's compiles went unseen.
            self._hook.remove()
            self._attach(sys.modules.get(DYNAMO_UTILS) or sys.modules["torch._dynamo"])
            return None
        if self._utils is None and sys.modules.get("torch") is None:
            return None
        figures = self._read_records()
        if (lookups := self._cache.take(bool(figures.numbers))) is None:
            self._measure_only(set(NEEDED_FIELDS))
        elif lookups.numbers:
            lookups.bypass_reasons = [ADDRESS.sub("", self._summary(reason)) for reason in lookups.bypass_reasons]
            figures.add(lookups)
        if not self._measurable:
            return None
        if figures.numbers:
            figures.numbers |= self._work.take(used_inductor=any(map(figures.numbers.get, INDUCTORS_GRAPHS)))
        figures.numbers["graph_breaks"] = len(figures.break_reasons)
        finer = {name: value for name, value in figures.numbers.items() if name not in TOTALS}
        figures.numbers = {name: figures.numbers.get(name, 0) for name in self._measurable} | finer
        return figures

    def environment(self) -> dict[str, str]:
        found = {"torch": version("torch"), "triton": version("triton", TRITON_DISTRIBUTIONS)}
        with suppress(Exception):
            found["vector_isa"] = sys.modules["torch"].backends.cpu.get_cpu_capability()
        return {key: value for key, value in found.items() if isinstance(value, str)}

    def _attach(self, utils: Any) -> None:
        self._utils = utils
        try:
            self._wrap_create(utils.CompilationMetrics)
            known = {name for name, field in NEEDED_FIELDS.items() if _has_field(utils.CompilationMetrics, field)}
        except Exception:
            known = set()
        if not isinstance(getattr(utils, "graph_break_reasons", None), list):
            known.discard("graph_breaks")
        self._measure_only(known | set(CACHE_COUNTS) if known else known)
        self._cache.watch_events(utils)
        self._work.watch(utils)

    def _wrap_create(self, metrics: Any) -> None:
        original, create = vars(metrics)["create"], metrics.create
        hidden = False

        # A backward pass can get here with Dynamo watching, which would try to compile every Python function called.
        # So this one calls none, and has Dynamo skip it from the first record on, which is never a backward's.
        def create_and_keep(*args: Any, **kwargs: Any) -> Any:
            nonlocal hidden
            record = create(*args, **kwargs)
            breaks = getattr(self._utils, "graph_break_reasons", None)
            self._unread.append((record, breaks[-MAX_BREAKS_PER_RECORD:] if isinstance(breaks, list) else []))
            if not hidden:
                hidden = True
                with suppress(Exception):
                    sys.modules["torch._dynamo.eval_frame"].skip_code(create_and_keep.__code__)
            return record

        metrics.create = staticmethod(create_and_keep)
        self._original_create = original

    def _read_records(self) -> Figures:
        figures = Figures()
        try:
            while self._unread:
                record, breaks = self._unread.popleft()
                figures.add(self._read(record))
                if "graph_breaks" in self._measurable:
                    self._read_breaks(record, breaks, figures.break_reasons)
        except Exception:
            self._unread.clear()
            self._measure_only(set())
        self._recompiled.clear()
        return figures

    def _measure_only(self, names: set[str]) -> None:
        self._measurable = tuple(name for name in self._measurable if name in names)
        if lost := [name for name in TOTALS if name not in self._measurable]:
            self.warning = (
                f"the internals of torch {version('torch') or '(no version)'} are not known, "
                f"so {', '.join(lost)} cannot be measured; test durations are still reported"
            )

    def _read(self, record: Any) -> Figures:
        seen = Figures(times_of(record) | sizes_of(record))
        seen.startup = self._starts(inductor=any(getattr(record, field, None) for field in SIGNS_OF_INDUCTOR))
        compile_id = str(getattr(record, "compile_id", None) or id(record))
        if reason := getattr(record, "recompile_reason", None):
            self._recompiled.add(compile_id)
            seen.numbers["recompiles"] = 1
            seen.recompile_reasons = [COMPILE_ID.sub("", self._summary(reason))]
        if compile_id in self._recompiled:  # its backward pass has the same id, and no reason
            seen.numbers["recompile_seconds"] = seen.numbers["compile_seconds"]
        return seen

    def _starts(self, inductor: bool) -> bool:
        """Dynamo and Inductor each start once in a process; after an eager backend, in different tests."""
        stages = {"dynamo", "inductor"} if inductor else {"dynamo"}
        first = not stages <= self._started_stages
        self._started_stages |= stages
        return first

    def _read_breaks(self, record: Any, entries: list[Any], known: list[dict[str, Any]]) -> None:
        """One a place: a break in a called function is reported again for each frame above it."""
        for reason, file, line in self._new_breaks(record, entries):
            summary = self._summary(reason)
            # Only under fullgraph=True does Dynamo give this break its readable name.
            found = {"reason": "Data-dependent branching" if summary.startswith("generic_jump") else summary}
            place: dict[str, Any] = {"file": self._short_path(file), "line": line} if file and line else {}
            if not any((place or found).items() <= other.items() for other in known):
                known.append(found | place)

    def _new_breaks(self, record: Any, entries: list[Any]) -> Iterator[tuple[object, str | None, int | None]]:
        # Dynamo's list may have been cleared since the last record, so its length says nothing.
        unseen = list(itertools.takewhile(lambda entry: entry is not self._last_break, reversed(entries)))
        for entry in reversed(unseen):
            self._last_break = entry
            frame = entry.user_stack[-1] if entry.user_stack else None
            yield entry.reason, getattr(frame, "filename", None), getattr(frame, "lineno", None)
        # A break in a loop or under fullgraph=True ends the compile, and is only in its record.
        if record.fail_type == "Unsupported" and "recompile limit" not in self._summary(record.fail_reason):
            yield record.fail_reason, record.fail_user_frame_filename, record.fail_user_frame_lineno

    def _summary(self, reason: object) -> str:
        first_line = str(reason).strip().partition("\n")[0]
        return " ".join(first_line.replace(self._root, "").split())[:MAX_REASON_CHARS]

    def _short_path(self, file: str) -> str:
        """The same on every machine: from the installed package's name on, or from pytest's root folder."""
        return re.sub(r".*/(site|dist)-packages/", "", file.replace("\\", "/")).removeprefix(self._root)


def _has_field(metrics: Any, field: str) -> bool:
    return hasattr(metrics, field) or field in getattr(metrics, "__annotations__", ())
