"""Stores events as findings. A finding keeps its id, triage and sent alert for as long as analysis means the same."""

from collections.abc import Sequence
from typing import Any

from dashboard.analysis.model.events import Event, ItemChange
from dashboard.analysis.windows import is_same
from dashboard.models import Finding
from ingest.schema.results import Json
from ingest.schema.validation import clean_json


def as_event(finding: Finding, first: int = 0, end: int | None = None) -> Event:
    items = [ItemChange(**item) for item in finding.items]
    figures = (finding.before, finding.after, finding.seconds_lost)
    text = (finding.summary, finding.advice)
    return Event(
        finding.type,
        finding.cause or None,
        finding.job,
        first,
        end,
        *text,
        items,
        *figures,
        finding.evidence,
        flaky=finding.flaky,
    )


def item_json(item: ItemChange) -> Json:
    figures = {"before": rounded(item.before), "after": rounded(item.after)}
    return {"item": int(item.item), "name": item.name, **figures, "params": item.params, "note": item.note}


def rounded(seconds: float | None) -> float | None:
    """To the millisecond, as measurements are. NaN is no JSON."""
    return round(float(seconds), 3) if seconds is not None and seconds == seconds else None


def content_of(event: Event) -> dict[str, Any]:
    return {
        "type": event.type,
        "cause": event.cause or "",
        "job": event.job,
        "before": rounded(event.before),
        "after": rounded(event.after),
        "seconds_lost": rounded(event.seconds_lost),
        "own_title": event.title,
        "summary": event.summary,
        "advice": event.advice,
        "items": [item_json(item) for item in event.items],
        "evidence": clean_json(event.evidence),
        "flaky": bool(event.flaky),
        "withdrawn": False,
    }


def claim(events: Sequence[Event], stored: Sequence[tuple[Finding, Event]]) -> list[Finding | None]:
    """For each event, the stored finding that it continues. Withdraws the findings that none does."""
    pairs = sorted(
        (abs(event.first - old.first), finding.withdrawn, event.job != old.job, -_shared(event, old), row, index)
        for index, event in enumerate(events)
        for row, (finding, old) in enumerate(stored)
        if is_same(event, old)
    )
    claimed: list[Finding | None] = [None] * len(events)
    unclaimed = {row: finding for row, (finding, _) in enumerate(stored)}
    for *_, row, index in pairs:
        if claimed[index] is None and row in unclaimed:
            claimed[index] = unclaimed.pop(row)
    for finding in unclaimed.values():
        update(finding, withdrawn=True)
    return claimed


def keep(finding: Finding | None, **fields: Any) -> Finding:
    return update(finding, **fields) if finding else Finding.objects.create(**fields)


def update(finding: Finding, **fields: Any) -> Finding:
    """Writes only what differs, so that a triage made meanwhile stands."""
    changed = [name for name, value in fields.items() if getattr(finding, name) != value]
    for name in changed:
        setattr(finding, name, fields[name])
    if changed:
        finding.tied = False
        finding.save(update_fields=[*changed, "tied"])
    return finding


def _shared(one: Event, other: Event) -> int:
    return len({item.item for item in one.items} & {item.item for item in other.items})
