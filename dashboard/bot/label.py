"""The label that accepts a pull request's cost. As for any acceptance, `findings.triage` says how long it holds."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Min

from dashboard.analysis.finding_types import REGRESSING_TYPES
from dashboard.bot.scheduling import is_label, request_publishing
from dashboard.models import Publication, Triage
from dashboard.models.findings import Decision
from dashboard.reports.report import LABEL
from ingest.github.api.client import connect
from ingest.github.api.payloads import title
from ingest.models import Repository, Role, Work
from ingest.schema.records import as_instant
from ingest.work import PassingError

NOTE = f"With the label {LABEL} on GitHub."
FIRST_RUN_WITHIN = timedelta(hours=1)  # for a pull request that was opened with the label


def read_label(work: Work) -> None:
    repository, number = work.repository, int(work.key.partition("/")[2])
    assert repository
    with connect(repository) as github:
        is_set = any(map(is_label, github.get(f"pulls/{number}").get("labels") or ()))
        events = github.items(f"issues/{number}/events") if is_set else ()
        settings = [event for event in events if event["event"] == "labeled" and is_label(event["label"])]
    if is_set and not settings:
        raise PassingError(f"GitHub does not yet say who set the label on #{number}.")
    latest = max(settings, key=lambda event: event["created_at"], default=None)
    by = title((latest["actor"] or {}).get("login") or "ghost")[:100] if latest else ""
    _note(repository, number, by, as_instant(latest["created_at"]) if latest else None)


def _note(repository: Repository, number: int, by: str, at: datetime | None) -> None:
    with transaction.atomic():
        repository.lock()
        publication, _ = Publication.objects.get_or_create(repository=repository, pull=number)
        if publication.label_at == at:
            return
        Publication.objects.filter(pk=publication.pk).update(label_by=by, label_at=at, label_sha="")
        if at:
            accept(repository, number)
        else:
            _take_back(repository, number)
        request_publishing(repository, [number])


def accept(repository: Repository, pull: int) -> None:
    """The findings of the commit that was labelled, also in jobs that end later. Hold the repository's lock."""
    publication = repository.publications.filter(pull=pull).first()
    if not publication or not (at := publication.label_at):
        return
    if not publication.label_sha:
        publication.label_sha = _commit_at(repository, pull, at)
        publication.save(update_fields=["label_sha"])
    costs = repository.findings.filter(pull=pull, withdrawn=False, type__in=[*REGRESSING_TYPES, "cache-miss"])
    for finding in costs.filter(first_run__sha=publication.label_sha).defer("items", "evidence"):
        # A later decision stands, as when a re-run outgrew the cost or someone reopened it.
        if not finding.decision or finding.decision.at < at:
            finding.record(Decision(Triage.ACCEPTED, NOTE, publication.label_by, at))


def _commit_at(repository: Repository, pull: int, at: datetime) -> str:
    """The latest that had run by then. A later push's cost is one that no one has seen."""
    runs = repository.runs.filter(pull=pull, role=Role.PULL, position__lte=at + FIRST_RUN_WITHIN)
    commits = list(runs.values_list("sha").annotate(first=Min("position")).order_by("first"))
    earlier = [sha for sha, first in commits if first <= at]
    return earlier[-1] if earlier else commits[0][0] if commits else ""


def _take_back(repository: Repository, pull: int) -> None:
    for finding in repository.findings.filter(pull=pull, triage=Triage.ACCEPTED).defer("items", "evidence"):
        if finding.triage_note == NOTE:
            finding.record(Decision("", f"The label {LABEL} was removed."))
