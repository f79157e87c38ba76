"""What one trace of a unit has that another has not. Traces hold wall times, so the runner's speed is taken out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

from dashboard.analysis.model.history import History
from ingest.schema.outlines import INCLUDES, TEMPLATES, Entry, Outline, read_outline

CLEAR_RATIO = 2.0  # a span that grew less than this may have met a busy moment
LEAST_TIMED_SECONDS = 0.005


class UnitTrace:
    def __init__(self, history: History, point: int, column: int) -> None:
        self._history, self._cell = history, (point, column)

    def seconds(self, metric: str) -> float:
        value = float(self._history.number(metric)[self._cell])
        return value if value == value else 0.0

    @property
    def whole_seconds(self) -> float:
        return self.seconds("frontend_seconds") + self.seconds("backend_seconds")

    @property
    def outlined(self) -> bool:
        return INCLUDES in self._history.details.get(self._cell, {})

    @cached_property
    def includes(self) -> Outline:
        return self._outline(INCLUDES, "header_seconds")

    @cached_property
    def templates(self) -> Outline:
        return self._outline(TEMPLATES, "template_seconds")

    def _outline(self, detail: str, total: str) -> Outline:
        """Only a job's slowest units have one. Of the others, all that is known is that no part exceeds the total."""
        text = self._history.details.get(self._cell, {}).get(detail)
        return read_outline(text) if text else Outline(Entry("", 0), self.seconds(total))


class Growth(NamedTuple):
    header: str  # that grew; empty for the unit's own source
    seconds: float
    added: Entry | None = None  # what it includes now and did not; None if its own text takes longer


@dataclass
class TracePair:
    old: UnitTrace
    new: UnitTrace

    @classmethod
    def of(cls, history: History, column: int, before: int, after: int) -> "TracePair":
        return cls(UnitTrace(history, before, column), UnitTrace(history, after, column))

    @property
    def outlined(self) -> bool:
        """In a large build, only some units keep their outlines."""
        return self.old.outlined and self.new.outlined

    def reversed(self) -> "TracePair":
        return TracePair(self.new, self.old)

    @cached_property
    def speed(self) -> float:
        """How much longer the same work took: a system's header is the same work in both."""
        ratios = [
            entry.seconds / self._earlier[entry.name].seconds
            for entry in self.new.includes.root.descendants()
            if entry.name.startswith("<")
            and entry.name in self._earlier
            and min(entry.seconds, self._earlier[entry.name].seconds) >= LEAST_TIMED_SECONDS
        ]
        return median(ratios) if ratios else 1.0

    def more(self, metric: str) -> float:
        return self.new.seconds(metric) - self.speed * self.old.seconds(metric)

    def grown_headers(self) -> list[Growth]:
        """Together, no more than all headers grew: a guarded header's time moves to whoever includes it first."""
        found = list(self._grown_within(self.new.includes.root)) if self.outlined else []
        total, room = sum(growth.seconds for growth in found), self.more("header_seconds")
        if min(total, room) <= 0:
            return []
        return [growth._replace(seconds=growth.seconds * min(room / total, 1)) for growth in found]

    def grown_templates(self) -> dict[str, float]:
        earlier = {entry.name: entry.seconds for entry in self.old.templates.root.children}
        return {
            entry.name: more
            for entry in self.new.templates.root.children
            if (more := entry.seconds - self.speed * earlier.get(entry.name, self.old.templates.unlisted_seconds)) > 0
        }

    @cached_property
    def _earlier(self) -> dict[str, Entry]:
        """By its later name: a header whose file name alone is the same has moved, or the checkout has."""
        earlier = {entry.name: entry for entry in self.old.includes.root.descendants()[::-1]}
        later = {entry.name for entry in self.new.includes.root.descendants()}
        gone = {_file_name(name): earlier[name] for name in earlier.keys() - later}
        return {name: found for name in later if (found := earlier.get(name) or gone.get(_file_name(name)))}

    def _grown_within(self, parent: Entry) -> Iterator[Growth]:
        for entry in parent.children:
            if entry.name in self._earlier:
                yield from self._grown_itself(entry)
                yield from self._grown_within(entry)
            elif entry.seconds > CLEAR_RATIO * self.speed * self.old.includes.unlisted_seconds:
                yield Growth(parent.name, entry.seconds, entry)

    def _grown_itself(self, entry: Entry) -> Iterator[Growth]:
        old = self._earlier[entry.name]
        # What was listed beneath it then and is not now may be hidden in its own time.
        still_listed = {_file_name(child.name) for child in entry.children}
        was = self.speed * (old.seconds - sum(c.seconds for c in old.children if _file_name(c.name) in still_listed))
        now = entry.seconds - sum(child.seconds for child in entry.children)
        if not entry.name.startswith("<") and now > CLEAR_RATIO * was:
            yield Growth(entry.name, now - was)


def _file_name(name: str) -> str:
    return name.rpartition("/")[2]
