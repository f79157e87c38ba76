"""Turns a build's calls into its record: results as `compilewatch parse --json` prints them, and an include graph."""

from __future__ import annotations

import base64
import os
import threading
import time
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from compilewatch_record import MARK, VERSION
from compilewatch_record.commands import CACHE, SERVERS, Invocation
from compilewatch_record.graph import MAX_FILES, IncludeGraph
from compilewatch_record.includes import File, Includes
from compilewatch_record.places import Places
from compilewatch_record.toolchains import list_dependencies, toolchain_of
from compilewatch_record.watching import Call, Work

_TRACES_BYTES = 30 * 2**20

Json = dict[str, Any]


@dataclass
class _Unit:
    invocation: Invocation
    source: str | None
    figures: Json
    files: list[File] = field(default_factory=list)
    trace: bytes = b""


class Recording:
    """`add` returns at once, so that the build never waits."""

    def __init__(self, folder: str) -> None:
        self.warnings: list[str] = []
        self._started = time.monotonic()
        self._places, self._includes = Places(folder), Includes()
        self._versions: dict[str, set[str]] = {}
        self._pool, self._lock = ThreadPoolExecutor(os.cpu_count()), threading.Lock()
        self._pending: list[Future[list[_Unit]]] = []

    def add(self, call: Call) -> None:
        self._pending.append(self._pool.submit(self._units_of, call))

    def finish(self, checkout: str | None = None) -> Json:
        units = []
        for pending in self._pending:
            try:
                units += pending.result()
            except Exception as error:  # one odd command must not cost the others
                self.warnings.append(f"a compile was left out: {error!r}")
        self._places.settle(checkout)
        units.sort(key=lambda unit: unit.figures["start"])
        named = [(_text(self._places.unit_name(unit.invocation, unit.source)), unit) for unit in units]
        graph, traces = self._graph(named), self._traces(named)
        return {
            MARK: VERSION,
            "environment": {name: ", ".join(sorted(found)) for name, found in sorted(self._versions.items())},
            "warnings": list(dict.fromkeys(self.warnings)),
            "measurements": [{"kind": "unit", "name": name, **unit.figures} for name, unit in named],
            "include_graph": graph and graph.to_json(),
            "traces": traces,
            "checkout": self._places.checkout,
            "commands": _commands(units),
        }

    def _units_of(self, call: Call) -> list[_Unit]:
        invocation = call.invocation
        with self._lock:
            self._places.note(invocation)
            toolchain = toolchain_of(invocation)
            if toolchain.version:
                self._versions.setdefault(toolchain.name, set()).add(toolchain.version)
        if call.launcher in SERVERS:
            self.warnings.append(
                f"{call.launcher} compiles out of sight, so its units have no CPU time, memory or cache outcome"
            )
        units = []
        shared = {"compiler": f"{toolchain.name} {toolchain.version}".strip(), "flags": invocation.flags}
        for source, work in _steps(call):
            times = {"start": round(work.started - self._started, 3), "seconds": round(work.ended - work.started, 3)}
            figures = {"outcome": "failed"} if call.failed else _work(call, work)
            units.append(unit := _Unit(invocation, source, {**times, **figures, **shared}))
            if source and not call.failed and invocation.family != "rustc":
                with suppress(OSError):  # the build has deleted its folder
                    self._look_inside(unit, source, call, toolchain.folders)
        invocation.environment = {key: value for key, value in invocation.environment.items() if "CARGO_" in key}
        return units

    def _look_inside(self, unit: _Unit, source: str, call: Call, system_folders: tuple[str, ...]) -> None:
        invocation = call.invocation
        if call.compiler:
            unit.trace = _trace_of(invocation)
        # To run the preprocessor for a cache hit would cost more than the hit.
        if depfile := call.depfile or (call.compiler and list_dependencies(invocation, source)):
            with self._lock:
                unit.files = self._includes.add_unit(invocation, source, depfile, system_folders)
            unit.figures["included_bytes"] = sum(file.size for file in unit.files)

    def _graph(self, named: list[tuple[str, _Unit]]) -> IncludeGraph | None:
        """Files of one name, such as C's <stdlib.h> and the C++ library's, count as one."""
        files = sorted({file for _, unit in named for file in unit.files}, key=lambda file: file.path)
        names = {file: _text(self._places.file_name(file)) for file in files}
        if len(names) > MAX_FILES:
            self.warnings.append(f"the include graph was left out: it has more than {MAX_FILES:,} files")
            return None
        sizes: dict[str, int] = {}
        edges: dict[str, dict[str, int]] = {}
        for file, name in names.items():
            sizes[name] = max(sizes.get(name, 0), file.size)
            edges.setdefault(name, {}).update((names[to], line) for to, line in file.edges.items() if names[to] != name)
        units: dict[str, list[str]] = {}
        for name, unit in named:
            if unit.files:
                units.setdefault(name, []).extend(map(names.__getitem__, unit.files))
        return IncludeGraph.of(sizes, edges, units) if units else None

    def _traces(self, named: list[tuple[str, _Unit]]) -> list[Json]:
        traces, room = [], _TRACES_BYTES
        for name, unit in sorted(named, key=lambda pair: -pair[1].figures["seconds"]):
            if unit.trace and (room := room - len(unit.trace)) >= 0:
                packed = base64.b64encode(unit.trace).decode()
                traces.append({"unit": name, "checkout": self._places.checkout, "trace": packed})
        if room < 0:
            self.warnings.append(f"only the time traces of the {len(traces):,} slowest units were kept")
        return traces


def _text(name: str) -> str:
    """A path need not be UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def _steps(call: Call) -> list[tuple[str | None, Work]]:
    """Of a command that compiles several sources and links them, the link is what is left."""
    if not call.parts:
        return [(next(iter(call.invocation.sources), None), call.whole)]
    parts = call.parts.values()
    rest = call.whole.cpu_seconds - sum(part.cpu_seconds for part in parts)
    link = replace(call.whole, started=max(part.ended for part in parts), cpu_seconds=max(rest, 0))
    return [*call.parts.items(), *([(None, link)] if call.invocation.links else [])]


def _work(call: Call, step: Work) -> Json:
    """The compiler's own work, so that it is the same with a cache and without."""
    figures: Json = {}
    if work := step if call.parts else call.compiler:
        figures = {"cpu_seconds": round(work.cpu_seconds, 3), "peak_memory_bytes": work.peak_memory_bytes or None}
    if call.launcher == CACHE:
        figures |= {"cache_hits": int(not work), "cache_misses": int(bool(work))}
    elif call.cache_refused and call.invocation.sources:
        figures |= {"cache_hits": 0, "cache_misses": 0}
    return figures


def _commands(units: list[_Unit]) -> list[Json]:
    """For `preview`, where the build tool lists none. Most sources share theirs."""
    files: dict[tuple[str, ...], list[list[str]]] = {}
    for unit in units:
        if unit.source and (invocation := unit.invocation).family != "rustc":
            output = f"{unit.source}.o" if invocation.has_several_steps else invocation.output
            files.setdefault((invocation.folder, *invocation.without_secrets()), []).append([unit.source, output])
    return [{"directory": folder, "arguments": words, "files": pairs} for (folder, *words), pairs in files.items()]


def _trace_of(invocation: Invocation) -> bytes:
    asked = [word for option in invocation.options for word in option if word.partition("=")[0] == "-ftime-trace"]
    if not asked:
        return b""
    beside = os.path.splitext(invocation.output)[0] + ".json"
    path = invocation.path(asked[-1].partition("=")[2] or beside)
    if os.path.isdir(path):
        path = os.path.join(path, os.path.basename(beside))
    with suppress(OSError), open(path, "rb") as file:
        return zlib.compress(file.read())
    return b""
