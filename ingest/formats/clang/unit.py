"""One unit's costs, from its events. Spans nest, so wherever times are added only the outermost count."""

from array import array
from collections import defaultdict
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ingest import limits
from ingest.formats.clang.events import TraceEvent
from ingest.formats.clang.names import header_name, template_name
from ingest.schema.outlines import Line

KEPT_HEADERS = 200
KEPT_TEMPLATES = 60
WHOLE, MODULE = "ExecuteCompiler", "OptModule"

_MICROSECONDS = 10**6
_READ = ("Source", "InstantiateFunction", "Frontend", "Backend", WHOLE, MODULE)

Floats = npt.NDArray[np.float64]


class Costs(NamedTuple):
    """Names and their seconds, in little memory: a build's are all held until its last trace is read."""

    names: list[str]
    seconds: "array[float]"
    unlisted_seconds: float  # the most that any other took


@dataclass
class UnitCosts:
    figures: dict[str, float]  # by metric
    headers: Costs  # in the order of inclusion
    depths: "array[int]"  # of the headers
    templates: Costs  # costliest first
    own_templates: Costs  # those outside any header's span
    checkout: str | None = None


class Spans:
    """Gathers the events that matter. Clang writes a span when it ends, so it comes after those within it."""

    def __init__(self) -> None:
        self.first: dict[str, TraceEvent] = {}  # of WHOLE and MODULE
        self._phases: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._sources: list[tuple[float, float, str]] = []
        self._begun: list[TraceEvent] = []
        self._template_times: list[Floats] = []
        self._template_names: list[str] = []

    @property
    def are_too_many(self) -> bool:
        return len(self._sources) + len(self._begun) + len(self._template_names) > limits.MAX_SPANS_PER_TRACE

    def add(self, events: list[TraceEvent]) -> None:
        named: dict[str, list[TraceEvent]] = {name: [] for name in _READ}
        named["InstantiateClass"] = named["InstantiateFunction"]
        for event in events:
            if event.name in named:
                named[event.name].append(event)
        self.first = {name: named[name][0] for name in (WHOLE, MODULE) if named[name]} | self.first
        if not self.are_too_many:
            for name in ("Frontend", "Backend"):
                self._phases[name] += [(event.ts, event.dur) for event in named[name] if event.dur]
            self._add_sources(named["Source"])
            self._add_templates(named["InstantiateFunction"])

    def _add_sources(self, events: list[TraceEvent]) -> None:
        self._sources += [(e.ts, -e.dur, e.args.detail) for e in events if e.dur and e.dur > 0 and e.args]
        # Later versions write a header's beginning, with its path, and then its end.
        for event in [event for event in events if event.dur is None]:
            if event.ph == "b":
                self._begun.append(event)
            elif event.ph == "e" and self._begun and (begun := self._begun.pop()).args and event.ts > begun.ts:
                self._sources.append((begun.ts, begun.ts - event.ts, begun.args.detail))

    def _add_templates(self, events: list[TraceEvent]) -> None:
        times = np.empty((2, len(events)))
        times[0], times[1] = [event.ts for event in events], [event.dur or 0.0 for event in events]
        kept = _outermost(times)
        self._template_times.append(times[:, kept])
        details = [args.detail if (args := events[at].args) else "" for at in kept.tolist()]
        self._template_names += map(template_name, [detail.partition("<")[0] for detail in details])

    def costs(self) -> UnitCosts:
        lines, top_spans = _included(sorted(self._sources))
        times = np.concatenate(self._template_times, axis=1)
        kept = _outermost(times)
        starts, seconds = times[0, kept], times[1, kept] / _MICROSECONDS
        names = [self._template_names[at] for at in kept.tolist()]
        # An odd number of edges before a moment means that a header's span is open.
        own_seconds = seconds * (np.searchsorted(top_spans, starts, "right") % 2 == 0)
        figures = {
            "frontend_seconds": self._phase("Frontend"),
            "backend_seconds": self._phase("Backend"),
            "header_seconds": sum(line.seconds for line in lines if line.depth == 1),
            "template_seconds": float(own_seconds.sum()),
        }
        lines, unlisted_seconds = costliest(lines, KEPT_HEADERS)
        headers = Costs([line.name for line in lines], array("f", [line.seconds for line in lines]), unlisted_seconds)
        depths = array("I", [line.depth for line in lines])
        return UnitCosts(figures, headers, depths, _by_name(names, seconds), _by_name(names, own_seconds))

    def _phase(self, name: str) -> float:
        total, covered_until = 0.0, -np.inf
        for start, length in sorted(self._phases[name]):
            total += max(start + length - max(start, covered_until), 0)
            covered_until = max(covered_until, start + length)
        return total / _MICROSECONDS


def costliest(lines: list[Line], count: int) -> tuple[list[Line], float]:
    """Still in their order, and the seconds of the first left out. No header costs more than its includer."""
    if len(lines) <= count:
        return lines, 0
    unlisted_seconds = sorted(map(itemgetter(2), lines))[-count - 1]
    return [line for line in lines if line.seconds > unlisted_seconds], unlisted_seconds


def _outermost(times: Floats) -> npt.NDArray[np.intp]:
    """`times` is a row of starts and a row of lengths."""
    order = np.lexsort((-times[1], times[0]))
    ends = (times[0] + times[1])[order]
    outer: npt.NDArray[np.intp] = order[ends > np.maximum.accumulate(np.concatenate([[-np.inf], ends[:-1]]))]
    return outer


def _included(sources: list[tuple[float, float, str]]) -> tuple[list[Line], list[float]]:
    """The tree of headers, and the edges of the outermost. What a system's header includes is its own affair."""
    lines: list[Line] = []
    top_spans: list[float] = []
    open_until: list[float] = []
    hidden_until = -np.inf
    for start, negative_length, path in sources:
        if start < hidden_until:
            continue
        while open_until and start >= open_until[-1]:
            open_until.pop()
        name, end = header_name(path), start - negative_length
        if not open_until:
            top_spans += start, end
        open_until.append(end)
        lines.append(Line(len(open_until), name, -negative_length / _MICROSECONDS))
        if name.startswith("<"):
            hidden_until = end
    return lines, top_spans


def _by_name(names: list[str], seconds: Floats) -> Costs:
    totals: dict[str, float] = defaultdict(float)
    for name, spent in zip(names, seconds.tolist(), strict=True):
        if spent > 0:
            totals[name] += spent
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)
    kept, unlisted_seconds = ranked[:KEPT_TEMPLATES], totals[ranked[KEPT_TEMPLATES]] if ranked[KEPT_TEMPLATES:] else 0
    return Costs(kept, array("f", map(totals.__getitem__, kept)), unlisted_seconds)
