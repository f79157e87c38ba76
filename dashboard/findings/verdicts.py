"""Weighs each pull request's drafts together, and keeps the verdicts and findings."""

from collections import defaultdict
from dataclasses import replace

from django.db import transaction

from dashboard.analysis.model.events import Comparison, Event
from dashboard.analysis.pinned import against_pin
from dashboard.analysis.pull.weighing import weigh
from dashboard.findings import storing
from dashboard.findings.drafts import StoredDraft
from dashboard.findings.scheduling import request_weighing
from dashboard.findings.tying import tie_findings
from dashboard.models import Finding, PullComparison
from dashboard.signals import pull_judged
from ingest.models import Repository, Work
from ingest.schema.results import Json
from ingest.schema.validation import clean_json

PULLS_AT_ONCE = 20  # other writers wait for these
REPORTED_ITEMS = 200  # of each finding; its row has them all


def weigh_pulls(work: Work) -> None:
    """The newest first, so that a backfill does not hold up the comment of a run that has just finished."""
    if not (repository := work.repository):
        return None
    while True:
        with transaction.atomic():
            repository.lock()
            if repository.work.filter(
                priority__lt=work.priority, kind__in=("arrange", "analyse"), owner="", failed=False
            ):
                return request_weighing(repository, live=False)  # a run has just finished, and goes first
            waiting = repository.comparisons.filter(weighed=False).order_by("-pull").values_list("pull", flat=True)
            if not (numbers := list(waiting.distinct()[:PULLS_AT_ONCE])):
                return None
            _weigh(repository, numbers)


def _weigh(repository: Repository, numbers: list[int]) -> None:
    rows = repository.comparisons.filter(pull__in=numbers)
    together: dict[tuple[int, str], list[PullComparison]] = defaultdict(list)
    runs = repository.runs.in_bulk(rows.values_list("head_run", flat=True))
    for row in rows.exclude(draft=None).order_by("stream_id"):
        row.head_run = runs[row.head_run_id]
        together[row.pull, row.head_run.sha].append(row)
    stored: dict[tuple[int | None, int], list[Finding]] = defaultdict(list)
    for finding in repository.findings.filter(pull__in=numbers).order_by("pk"):
        stored[finding.pull, finding.stream_id].append(finding)
    closed = set(repository.pulls.filter(number__in=numbers, open=False).values_list("number", flat=True))
    changed = []
    for own in together.values():
        drafts = [StoredDraft.unpack(row.draft or b"") for row in own]
        for row, draft, found in zip(own, drafts, weigh([draft.own for draft in drafts]), strict=True):
            found = against_pin(found, draft.against_pin) if draft.against_pin else found
            findings = _keep_findings(row, found.events, stored[row.pull, row.stream_id], over=row.pull in closed)
            fields = _figures(found) | {"findings": findings}
            if any(getattr(row, name) != value for name, value in fields.items()):
                changed.append(row)
                vars(row).update(fields)
    if changed:
        PullComparison.objects.bulk_create(
            changed, update_conflicts=True, update_fields=list(fields), unique_fields=["id"]
        )
    rows.update(weighed=True)
    tie_findings(repository)
    for number in numbers:
        pull_judged.send(Repository, repository=repository, pull=number)


def _keep_findings(row: PullComparison, events: list[Event], stored: list[Finding], *, over: bool) -> list[Json]:
    """What the base branch already had is in the report, but is no finding of the pull request."""
    own = [replace(event, first=0, end=None) for event in events if not event.inherited]
    place: Json = {"repository_id": row.repository_id, "stream_id": row.stream_id, "pull": row.pull, "over": over}
    place |= {"first_run_id": row.head_run_id, "previous_run_id": row.base_run_id}
    claimed = zip(own, storing.claim(own, [(old, storing.as_event(old)) for old in stored]), strict=True)
    findings = [storing.keep(old, **place, **storing.content_of(event)) for event, old in claimed]
    findings += [Finding(**place, **storing.content_of(event)) for event in events if event.inherited]
    for finding in findings:
        finding.first_run = row.head_run
    return [
        found.to_json() | {"inherited": found.pk is None, "items": found.items[:REPORTED_ITEMS]} for found in findings
    ]


def _figures(found: Comparison) -> Json:
    return {
        "verdict": found.verdict,
        **{name: storing.rounded(getattr(found, name)) for name in ("before", "after", "wall_before", "wall_after")},
        "breakdown": {part: storing.rounded(seconds) for part, seconds in found.breakdown.items()},
        "deltas": [storing.item_json(item) for item in found.deltas],
        "notes": clean_json(found.notes),
        "doubts": clean_json(found.doubts),
        **{name: getattr(found, name) for name in ("smallest_change", "past_runs", "past_runs_flagged")},
    }
