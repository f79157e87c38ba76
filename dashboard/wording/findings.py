"""An event's summary, advice and title."""

from collections.abc import Callable
from dataclasses import replace

from dashboard.analysis.model.events import Event, ItemChange
from dashboard.wording import builds, caches, outcomes, slowdowns
from dashboard.wording.text import Words, quote
from ingest.schema.results import Json

# What the two sides of a comparison are called.
PULL_REQUEST = {"this": "this pull request", "base": "on the base branch"}
TWO_RESULTS = {"this": "this change", "base": "before"}

# A key of the evidence chooses the words, or else the event's type does.
_BY_EVIDENCE: dict[str, Callable[[Json], Words]] = {
    "since_pin": slowdowns.since_pin,
    "split": builds.split,
    "creep": slowdowns.creep,
    "cache": caches.miss,
    "first_help": caches.first_help,
}
_BY_TYPE: dict[str, Callable[[Json], Words]] = {
    **dict.fromkeys(("regression", "improvement", "drift"), slowdowns.time_change),
    "slow-shard": builds.slow_shard,
    "bottleneck": builds.bottleneck,
    "memory": builds.memory,
    "graph-breaks": outcomes.graph_breaks,
    "failure": outcomes.failure,
}


def word(event: Event, sides: Json = PULL_REQUEST) -> Words:
    tell = next((tell for key, tell in _BY_EVIDENCE.items() if key in event.evidence), None) or _BY_TYPE[event.type]
    return tell(facts_in(event) | sides)


def facts_in(event: Event) -> Json:
    return event.evidence | vars(event) | {"sides": (event.before, event.after), "lost": abs(event.seconds_lost or 0)}


def worded_items(event: Event) -> list[ItemChange]:
    if counts := event.evidence.get("failures"):
        notes = (f"failed in {count} of {event.evidence['runs']} runs" for count in counts)
        return [replace(item, note=note) for item, note in zip(event.items, notes, strict=True)]
    return [replace(item, note=quote(item.note)) if item.note else item for item in event.items]
