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
from importlib import metadata
from pathlib import Path
from typing import Any

from pytest_compilewatch.figures import MAX_REASON_CHARS, NUMBERS, Figures
from pytest_compilewatch.post_import import PostImportHook

DYNAMO_UTILS = "torch._dynamo.utils"
# The field of a record without which a figure cannot be measured.
NEEDED_FIELDS = {
    "compile_seconds": "duration_us",
    "cache_hits": "inductor_fx_local_cache_hit_count",
    "cache_misses": "inductor_fx_local_cache_miss_count",
    "graph_breaks": "fail_user_frame_lineno",
    "recompiles": "recompile_reason",
}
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


class TorchCompile:
    def __init__(self, root: Path) -> None:
        self.warning: str | None = None
        self._root = f"{root.as_posix()}/"
        self._hook = PostImportHook(DYNAMO_UTILS, self._attach)
        self._utils: Any = None
        self._original_create: Any = None
        self._measurable: tuple[str, ...] = NUMBERS
        self._unread: deque[tuple[Any, list[Any]]] = deque()  # any thread may add to it
        self._last_break: object = None
        self._started_stages: set[str] = set()

    def start(self) -> None:
        # `import torch` does not load Dynamo: the first torch.compile does, in the middle of a test.
        self._hook.install()

    def stop(self) -> None:
        self._hook.remove()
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
        if not self._measurable:
            return None
        figures.numbers["graph_breaks"] = len(figures.break_reasons)
        figures.numbers = {name: figures.numbers.get(name, 0) for name in self._measurable}
        return figures

    def environment(self) -> dict[str, str]:
        found = {"torch": _version("torch", ("torch",)), "triton": _version("triton", TRITON_DISTRIBUTIONS)}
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
        self._measure_only(known)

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
        return figures

    def _measure_only(self, names: set[str]) -> None:
        self._measurable = tuple(name for name in self._measurable if name in names)
        if lost := [name for name in NUMBERS if name not in self._measurable]:
            self.warning = (
                f"the internals of torch {_version('torch', ('torch',)) or '(no version)'} are not known, "
                f"so {', '.join(lost)} cannot be measured; test durations are still reported"
            )

    def _read(self, record: Any) -> Figures:
        def count(field: str) -> int:
            return int(getattr(record, field, 0) or 0)

        # An AOTAutograd hit also counts the FX graphs inside it, so its own counters would count them twice.
        remote_hits = count("inductor_fx_remote_cache_hit_count")
        hits = count("inductor_fx_local_cache_hit_count") + remote_hits
        # A remote hit is also a local miss, and a graph found in neither cache is a miss in both.
        local_misses = count("inductor_fx_local_cache_miss_count") - remote_hits
        misses = max(local_misses, count("inductor_fx_remote_cache_miss_count"))
        seen = Figures({"compile_seconds": count("duration_us") / 1e6, "cache_hits": hits, "cache_misses": misses})
        seen.startup = self._starts(inductor=bool(hits or misses or count("inductor_cumulative_compile_time_us")))
        if reason := getattr(record, "recompile_reason", None):
            seen.numbers["recompiles"] = 1
            seen.recompile_reasons = [COMPILE_ID.sub("", self._summary(reason))]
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


def _version(module: str, distributions: tuple[str, ...]) -> str | None:
    with suppress(Exception):
        return str(sys.modules[module].__version__)  # torch's is a subclass of str, which xdist cannot send
    for name in distributions:
        with suppress(Exception):
            return metadata.version(name)
    return None
