"""Adds up one function's compiles, to the same figures as the pytest plugin gives a test."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ingest.formats.readers.torch_trace.keys import KeyParts
from ingest.formats.reading import MESSAGE_CHARS
from ingest.schema.results import Json, Measurement

_MAX_REASONS = 20
# Each of a forward compile's times holds the next. AOTAutograd's is that of the whole backend.
_NESTED = {
    "dynamo_seconds": "duration_us",
    "aot_autograd_seconds": "aot_autograd_cumulative_compile_time_us",
    "inductor_seconds": "inductor_cumulative_compile_time_us",
    "codegen_seconds": "inductor_code_gen_cumulative_compile_time_us",
}
_COUNTS = ("cache_hits", "cache_misses", "cache_bypasses", "recompiles")
_RESUMED = re.compile(r"torch_dynamo_resume_in_(\w+)_at_\d+")  # the rest of a function, after a graph break
_PACKAGES_OR_CHECKOUT = re.compile(r"/(?:site|dist)-packages/|/_?_?w(?:ork)?/([^/]+)/\1/")
_BREAK_PLACE = re.compile(r"Graph break in user code at (.+):(\d+)")
_BREAK_REASONS = (re.compile(r"^(.*)\n +Explanation:", re.MULTILINE), re.compile(r"Reason: (.*)"))
_UNSTEADY = re.compile(r"^\d+/\d+: | at 0x[0-9a-fA-F]+")  # a compile's id, and an address


def name_of(file: str, function: str) -> str:
    while resumed := _RESUMED.fullmatch(function):
        function = resumed[1]
    return f"{_short_path(file)}::{function}"


def _short_path(file: str) -> str:
    """The same on every machine: from a package or an Actions checkout on, or else the file's name alone."""
    file = file.replace("\\", "/")
    roots = list(_PACKAGES_OR_CHECKOUT.finditer(file))
    return file[roots[-1].end() :] if roots else file.rpartition("/")[2]


def _summary(reason: str) -> str:
    return _UNSTEADY.sub("", " ".join(reason.strip().partition("\n")[0].split())[:MESSAGE_CHARS])


@dataclass
class Pending:
    """What a compile logs before it ends."""

    lookups: Counter[str] = field(default_factory=Counter)
    keys: list[list[str]] = field(default_factory=list)
    bypasses: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # reasons, by cache
    breaks: list[Json] = field(default_factory=list)

    def note(self, artifact: str, payload: str) -> None:
        if artifact == "dynamo_graph_break_reason":
            reason = next((found[1] for form in _BREAK_REASONS if (found := form.search(payload))), payload)
            place = _BREAK_PLACE.match(payload)
            self.breaks.append(_break(reason.rpartition("Reason: ")[2], *(place.groups() if place else (None, None))))
        elif artifact.endswith("_bypass"):
            reason = _summary(json.loads(payload).get("cache_bypass_reason") or "")
            self.bypasses[artifact.partition("_")[0]].append(reason)
        else:
            self.keys.append([str(component) for component in json.loads(payload).get("components") or ()])
            self.lookups["cache_hits" if artifact.endswith("_hit") else "cache_misses"] += 1


def _break(reason: str, file: str | None, line: str | int | None) -> Json:
    return {"reason": _summary(reason)} | ({"file": _short_path(file), "line": int(line)} if file and line else {})


class Function:
    def __init__(self, name: str) -> None:
        self._name = name
        self._microseconds = Counter(dict.fromkeys(("compile_seconds", *_NESTED, "backward_seconds"), 0))
        self._counts = Counter(dict.fromkeys(_COUNTS, 0))
        self._breaks: dict[object, Json] = {}  # one a place
        self._reasons: dict[str, dict[str, None]] = {"recompile_reasons": {}, "bypass_reasons": {}}
        self._recompiled: set[str] = set()  # compile ids, which a backward pass shares with its forward
        self._key = KeyParts()

    def add(self, metrics: Json, pending: Pending) -> None:
        duration, compile_id = int(metrics["duration_us"]), str(metrics.get("compile_id"))
        self._microseconds.update(_phases(metrics), compile_seconds=duration)
        if reason := metrics.get("recompile_reason"):
            self._reasons["recompile_reasons"][_summary(reason)] = None
            self._counts["recompiles"] += 1
            self._recompiled.add(compile_id)
        if compile_id in self._recompiled:
            self._microseconds["recompile_seconds"] += duration
        # A break in a loop or under fullgraph=True ends the compile, and may be only in this record.
        if metrics.get("fail_type") == "Unsupported" and "recompile limit" not in metrics["fail_reason"]:
            place = metrics.get("fail_user_frame_filename"), metrics.get("fail_user_frame_lineno")
            pending.breaks.append(_break(metrics["fail_reason"], *place))
        for found in pending.breaks:
            self._breaks.setdefault((found.get("file"), found.get("line", found["reason"])), found)
        self._add_cache_use(pending)

    def _add_cache_use(self, pending: Pending) -> None:
        graphs, autograd = pending.bypasses["fx"], pending.bypasses["aotautograd"]
        # What keeps a graph out of Inductor's cache keeps it out of AOTAutograd's too, so the two never add up.
        self._counts.update(pending.lookups, cache_bypasses=max(len(graphs), len(autograd)))
        reasons = graphs + [f"AOTAutograd: {reason}" for reason in autograd if reason and reason not in graphs]
        self._reasons["bypass_reasons"] |= dict.fromkeys(filter(None, reasons))
        for components in pending.keys:
            self._key.add(components)

    def measurement(self, tables: set[str]) -> Measurement:
        """`tables` names the tables of settings that earlier measurements carry."""
        item = Measurement("model", self._name, graph_breaks=len(self._breaks))
        for name, value in self._microseconds.items():
            item.set_figure(name, value / 1e6)
        for name, count in self._counts.items():
            item.set_figure(name, count)
        lists: dict[str, list[object]] = {name: list(reasons) for name, reasons in self._reasons.items()}
        lists["break_reasons"] = list(self._breaks.values())
        item.details = {name: each[:_MAX_REASONS] for name, each in lists.items() if each} | self._key.details(
            tables
        ) or None
        return item


def _phases(metrics: Json) -> dict[str, int]:
    left = int(metrics["duration_us"])
    if metrics.get("is_runtime"):  # kernels are tuned at their first call
        return {"codegen_seconds": left}
    if metrics.get("is_forward") is False:
        return {"backward_seconds": left}
    within = [left := min(left, int(metrics.get(name) or 0)) for name in _NESTED.values()]
    return {phase: outer - inner for phase, outer, inner in zip(_NESTED, within, [*within[1:], 0], strict=True)}
