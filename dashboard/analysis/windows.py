"""A long history is judged in overlapping windows, so that a new run costs the same however many came before.

Each window reports the events that begin in its core, and says when earlier windows' events end.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

from dashboard.analysis.branch import find_ends, find_events, is_recovery
from dashboard.analysis.conclusions import conclude
from dashboard.analysis.finding_types import TIME_CHANGE_TYPES, TYPES
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Conclusion, Event
from dashboard.analysis.model.history import History
from dashboard.analysis.model.moves import short_name
from dashboard.analysis.timings.fit import Timings

# Two windows may place one event this many points apart.
SLACK = 10


@dataclass(frozen=True)
class Tiling:
    """Positions here count a branch's runs from its first."""

    core: int
    back: int
    ahead: int

    @property
    def runs(self) -> int:
        return self.back + self.core + self.ahead

    @property
    def baseline_runs(self) -> int:
        """For a comparison, which looks only back."""
        return self.runs * 3 // 4

    def first_holding(self, position: int) -> int:
        return max(position - self.ahead, 0) // self.core

    def last(self, runs: int) -> int:
        return max(runs - 1, 0) // self.core

    def core_of(self, window: int) -> range:
        return range(window * self.core, (window + 1) * self.core)

    def span_of(self, window: int) -> range:
        core = self.core_of(window)
        return range(max(core.start - self.back, 0), core.stop + self.ahead)


def tiling_for(items: int) -> Tiling:
    """A larger job gets shorter windows, which keeps one to about ten million measurements."""
    if items <= 50_000:
        return Tiling(100, 75, 25)
    return Tiling(40, 45, 15) if items <= 100_000 else Tiling(10, 20, 6)


def judge_window(
    timings: Timings, offset: int, owned: range, earlier: list[Event], context: Context
) -> tuple[list[Event], list[Conclusion]]:
    """The events that begin in `owned`, and what it makes of the jobs there. Ends the `earlier` events that are over.

    The history starts at position `offset`. The events, given and returned, hold positions.
    """
    history = timings.history
    events = find_events(timings, context)
    jobs = conclude(timings, events, range(owned.start - offset, owned.stop - offset), context)
    found = [_shifted(event, offset) for event in events]
    reach = min(SLACK, max(owned.start - offset, 0) // 4)  # the window before may have left an event to this one
    lasting = [event for event in earlier if event.end is None or event.end >= owned.start]
    _find_ends(lasting, found, history, offset, context)
    for event in lasting:
        event.end = None if event.end is None else max(event.end, owned.start)
    return [
        event
        for event in found
        if owned.start - reach <= event.first < owned.stop
        and not any(is_same(event, other) for other in earlier)
        and not is_recovery(event, earlier, context.thresholds)
    ], jobs


def is_same(one: Event, other: Event) -> bool:
    """Whether two analyses mean one event: they agree on its type, on some of its items and on some of its runs."""
    if one.type != other.type:
        return False
    if one.type in TIME_CHANGE_TYPES:
        together = abs(one.first - other.first) <= SLACK
    else:
        together = all(a.end is None or b.first < a.end or a.first == b.first for a, b in ((one, other), (other, one)))
    if not together or TYPES[one.type].whole_job or not (one.items or other.items):
        return together
    if not {item.item for item in one.items}.isdisjoint(item.item for item in other.items):
        return True
    # A test that has moved since has another id.
    return one.first == other.first and not set(map(short_name, one.items)).isdisjoint(map(short_name, other.items))


def _shifted(event: Event, offset: int) -> Event:
    return replace(event, first=event.first + offset, end=None if event.end is None else event.end + offset)


def _find_ends(lasting: list[Event], found: list[Event], history: History, offset: int, context: Context) -> None:
    by_start = defaultdict(list)
    for event in lasting:
        if twin := next((other for other in found if other.first == event.first and is_same(event, other)), None):
            event.end = twin.end
        else:
            by_start[max(event.first, offset)].append(event)
    for start, events in by_start.items():
        since = history.take_points(range(start - offset, len(history.points))) if start > offset else history
        for event, end in zip(events, find_ends(events, since, context), strict=True):
            event.end = None if end is None else start + end
