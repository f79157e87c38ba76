"""Decisions about findings. One is made for a whole event, and holds for as long as its cost stays what it was."""

from collections.abc import Iterable, Sequence
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from dashboard import units
from dashboard.analysis.finding_types import TYPES
from dashboard.models import Finding, Preferences, Triage
from dashboard.models.findings import Decision
from ingest.models import Repository

SLOWDOWNS = ("regression", "drift", "cache-miss")
OUTGROWN = 1.5  # times the cost that was accepted


def decide(repository: Repository, ids: Iterable[int], triage: str, by: str, note: str = "") -> int:
    """For these findings and the others of their events. An empty `triage` reopens. Returns how many events."""
    with transaction.atomic():
        repository.lock()
        chosen = repository.findings.filter(pk__in=list(ids))
        findings = list(repository.findings.of_same_events(chosen).defer("items", "evidence"))
        decision = Decision(triage, note, by)
        for finding in findings:
            finding.record(decision)
    return len({finding.event or finding.pk for finding in findings})


def follow(repository: Repository, event: Sequence[Finding]) -> None:
    """A job that shows an event later shares its triage, and an acceptance that was outgrown ends."""
    decided = [(decision, finding) for finding in event if (decision := finding.decision)]
    if not decided:
        return
    least_seconds = Preferences.of(repository).thresholds().min_seconds
    for decision, finding in decided:
        if decision.triage == Triage.ACCEPTED and _outgrew(finding, decision, least_seconds):
            say = partial(units.quantity, unit=TYPES[finding.type].unit)
            why = f"Its cost in {finding.job} grew to {say(finding.cost)}, from the {say(decision.cost)} accepted."
            finding.record(Decision("", why))
    latest = max((each.decision for each in event if each.decision), key=lambda each: (each.at, each.cost or 0))
    known = {name for _, finding in decided for name in finding.names}
    for finding in event:
        if finding.decision or not latest.triage or _outgrew(finding, latest, least_seconds):
            continue
        # A later push may slow something else, which no one has seen.
        if finding.first_run.position <= latest.at or known.intersection(finding.names):
            finding.record(latest, cost=latest.cost)


def _outgrew(finding: Finding, decision: Decision, least_seconds: float) -> bool:
    if finding.cost is None or decision.cost is None or finding.cost <= 0:
        return False
    margin = 0 if TYPES[finding.type].counts else least_seconds
    return finding.cost > max(OUTGROWN * decision.cost, decision.cost + margin)


def follow_new_types(changed: QuerySet[Finding]) -> None:
    """A slowdown that analysis now calls a drift, or a lost cache, is the same event, and keeps its triage."""
    streams = changed.filter(type__in=SLOWDOWNS).values("stream")
    slowdowns = Finding.objects.filter(stream__in=streams, type__in=SLOWDOWNS).select_related("first_run", "end_run")
    for old in slowdowns.filter(withdrawn=True).exclude(triage=""):
        heirs = slowdowns.filter(stream=old.stream_id, branch=old.branch, pull=old.pull, withdrawn=False, decisions=[])
        for heir in heirs.exclude(type=old.type):
            overlap = all(
                not a.end_run or b.first_run.position < a.end_run.position for a, b in ((old, heir), (heir, old))
            )
            if overlap and (not old.names or not heir.names or set(old.names) & set(heir.names)):
                heir.triage, heir.decisions, heir.notified_at, heir.tied = (
                    old.triage,
                    old.decisions,
                    old.notified_at,
                    False,
                )
                heir.save(update_fields=["triage", "decisions", "notified_at", "tied"])
