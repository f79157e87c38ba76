"""Stores events as findings. A finding keeps its id, triage and sent alert for as long as analysis means the same."""

from collections.abc import Sequence
from dataclasses import fields as fields_of
from typing import Any

import numpy as np

from dashboard.analysis.model.events import Conclusion, Event, ItemChange
from dashboard.analysis.windows import is_same
from dashboard.models import Finding, JobConclusion
from dashboard.models.cold_costs import COST, ColdCosts
from ingest.models import Job
from ingest.schema.validation import clean_json


def as_event(finding: Finding, first: int = 0, end: int | None = None) -> Event:
    items, figures = (
        [ItemChange(**item) for item in finding.items],
        (finding.before, finding.after, finding.seconds_lost),
    )
    cause = finding.cause or None
    return Event(finding.type, cause, finding.job, first, end, items, *figures, finding.evidence, flaky=finding.flaky)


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


def keep_conclusions(conclusions: Sequence[Conclusion]) -> None:
    """Writes only those that differ. A job may have been deleted while it was judged."""
    names = [spec.name for spec in fields_of(Conclusion)][1:-1]
    jobs = Job.objects.filter(pk__in=[each.job_id for each in conclusions])
    stored = {pk: row for pk, *row in jobs.values_list("pk", *(f"concluded__{name}" for name in names))}
    rows = [
        JobConclusion(job_id=each.job_id, **clean_json({name: getattr(each, name) for name in names}))
        for each in conclusions
        if each.job_id in stored
        and [value or None for value in stored[each.job_id]] != [getattr(each, n) or None for n in names]
    ]
    JobConclusion.objects.bulk_create(rows, update_conflicts=True, update_fields=names, unique_fields=["job"])


def keep_unit_costs(costs: ColdCosts, conclusions: Sequence[Conclusion]) -> None:
    """From the first of these jobs on, their costs replace the stored ones."""
    changed = {each.job_id: each.unit_costs for each in conclusions if each.unit_costs}
    jobs = Job.objects.filter(pk__in=changed).order_by("run__position").values_list("pk", "run__position")
    times = [(pk, position.timestamp()) for pk, position in jobs]
    if rows := [(item, since, seconds) for pk, since in times for item, seconds in changed[pk].items()]:
        costs.replace_from(np.array(rows, COST))
        costs.save()
