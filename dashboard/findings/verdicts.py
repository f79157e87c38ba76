"""Weighs each pull request's drafts together, and keeps the verdicts and findings."""

from collections import defaultdict
from dataclasses import replace

from django.db import transaction
from django.db.models import Q

from dashboard.analysis.model.events import Event
from dashboard.analysis.pinned import against_pin
from dashboard.analysis.pull.weighing import weigh
from dashboard.analysis.windows import is_same
from dashboard.findings import storing
from dashboard.findings.content import REPORTED_ITEMS, content_of, figures_of
from dashboard.findings.drafts import StoredDraft
from dashboard.findings.scheduling import reanalyse, request_weighing
from dashboard.findings.tying import tie_findings
from dashboard.models import Finding, PullComparison
from dashboard.signals import pulls_judged
from ingest.models import Repository, Work
from ingest.schema.results import Json

PULLS_AT_ONCE = 20  # other writers wait for these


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
        drafts = [draft for row in own if (draft := StoredDraft.unpack(row.draft or b""))]
        if len(drafts) < len(own):
            rows.update(draft=None)
            return reanalyse(repository)
        for row, draft, found in zip(own, drafts, weigh([draft.own for draft in drafts]), strict=True):
            found = against_pin(found, draft.against_pin) if draft.against_pin else found
            findings = _keep_findings(row, found.events, stored[row.pull, row.stream_id], over=row.pull in closed)
            fields = figures_of(found) | {"findings": findings}
            if any(getattr(row, name) != value for name, value in fields.items()):
                changed.append(row)
                vars(row).update(fields)
    if changed:
        PullComparison.objects.bulk_create(
            changed, update_conflicts=True, update_fields=list(fields), unique_fields=["id"]
        )
    rows.update(weighed=True)
    tie_findings(repository)
    pulls_judged.send(Repository, repository=repository, pulls=numbers)
    return None


def _keep_findings(row: PullComparison, events: list[Event], stored: list[Finding], *, over: bool) -> list[Json]:
    """What the base branch already had is in the report, but is no finding of the pull request."""
    own = [replace(event, first=0, end=None) for event in events if not event.inherited]
    place: Json = {"repository_id": row.repository_id, "stream_id": row.stream_id, "pull": row.pull, "over": over}
    place |= {"first_run_id": row.head_run_id, "previous_run_id": row.base_run_id}
    claimed = zip(own, storing.claim(own, [(old, storing.as_event(old)) for old in stored]), strict=True)
    findings = [storing.keep(old, **place, **content_of(event)) for event, old in claimed]
    inherited = [event for event in events if event.inherited]
    findings += [Finding(**place, **content_of(event), **_on_the_base(row, event)) for event in inherited]
    for finding in findings:
        finding.first_run = row.head_run
    return [
        found.to_json() | {"inherited": at >= len(own), "items": found.items[:REPORTED_ITEMS]}
        for at, found in enumerate(findings)
    ]


def _on_the_base(row: PullComparison, event: Event) -> Json:
    """The id and event of the base's own finding. A change that is too young to be one has none yet."""
    stored = Finding.objects.filter(
        stream=row.base_stream_id or row.stream_id, type=event.type, pull=None, withdrawn=False
    )
    if row.base_run:
        at = row.base_run.position
        stored = stored.filter(
            Q(end_run=None) | Q(end_run__position__gt=at) | Q(type="improvement"),
            branch=row.base_run.branch,
            first_run__position__lte=at,
        )
    same = (
        found for found in stored.order_by("-pk") if is_same(replace(event, first=0, end=None), storing.as_event(found))
    )
    return {"id": found.pk, "event": found.event} if (found := next(same, None)) else {}
