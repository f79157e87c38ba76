"""Findings for lists: what each event costs a week, and their order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from dashboard.analysis.stats.change_points import LEAST_BEFORE
from dashboard.facts.cost import weekly_cost
from dashboard.models import Finding, Preferences, Triage
from dashboard.models.findings import NEEDING_ATTENTION
from dashboard.queries.shared.scope import Scope
from ingest.models import Stream

MOST_MARKED = 25
SEARCHED_FINDINGS = 200


class Ranked(NamedTuple):
    pk: int
    stream_id: int
    over: bool
    pull: int | None
    seconds_lost: float | None
    paid_share: float
    event: str


RANKED_FIELDS = Ranked._fields


@dataclass
class Costed:
    """A finding, which stands for the same event's in `others`."""

    finding: Finding
    runs_per_week: float | None = None
    others: list["Costed"] = field(default_factory=list)

    @property
    def jobs(self) -> list["Costed"]:
        return [self, *self.others]

    @property
    def weekly_seconds(self) -> float | None:
        return weekly_seconds(self.finding, self.runs_per_week)

    @property
    def summed_weekly_seconds(self) -> float:
        return sum(job.weekly_seconds or 0 for job in self.jobs)

    @property
    def summed_seconds_lost(self) -> float:
        return sum(job.finding.seconds_lost or 0 for job in self.jobs)


def in_period(scope: Scope) -> Q:
    """What is still open on a branch belongs to every period, however long ago it began."""
    return Q(over=False, pull=None) | Q(first_run__position__gte=scope.since) | Q(end_run__position__gte=scope.since)


def weekly_seconds(finding: Finding | Ranked, runs_per_week: float | None) -> float | None:
    """None for what costs nothing now: a finding that is over, or that has not left its pull request."""
    return (
        None if finding.over or finding.pull else weekly_cost(finding.seconds_lost, finding.paid_share, runs_per_week)
    )


def rank(found: Iterable[Ranked], rates: Mapping[int, float]) -> list[list[int]]:
    """The one order of events: a branch's by what they cost a week, then the rest by what they cost a run.

    `found` comes newest first, which settles ties. An event is its findings' ids, the one that moved most first.
    """
    events: dict[object, list[Ranked]] = defaultdict(list)
    for row in found:
        events[row.event or row.pk].append(row)

    def cost(rows: list[Ranked]) -> tuple[bool, bool, float, float]:
        weekly = sum(weekly_seconds(r, rates.get(r.stream_id)) or 0 for r in rows)
        return not all(r.over for r in rows), not rows[0].pull, weekly, sum(r.seconds_lost or 0 for r in rows)

    return [
        [row.pk for row in sorted(rows, key=lambda row: (row.over, -abs(row.seconds_lost or 0)))]
        for rows in sorted(events.values(), key=cost, reverse=True)
    ]


def ranked_events(scope: Scope, found: QuerySet[Finding]) -> list[list[int]]:
    return rank(map(Ranked._make, found.values_list(*RANKED_FIELDS)), scope.runs_per_week)


def costliest(scope: Scope, count: int, **wanted: object) -> list[Costed]:
    """The branch's first few events that need attention."""
    found = Finding.objects.listed(scope.repository).filter(NEEDING_ATTENTION, pull=None, branch=scope.branch, **wanted)
    return costed(scope, ranked_events(scope, found)[:count])


def costed(scope: Scope, events: Sequence[Sequence[int]]) -> list[Costed]:
    """In that order, without their items and evidence, which may be very long."""
    light = Finding.objects.select_related("first_run", "stream").defer("items", "evidence")
    found = light.in_bulk([pk for event in events for pk in event])
    rows = {pk: Costed(finding, scope.runs_per_week.get(finding.stream_id)) for pk, finding in found.items()}
    present = filter(None, ([rows[pk] for pk in event if pk in rows] for event in events))
    return [Costed(first.finding, first.runs_per_week, others) for first, *others in present]


def event_of(scope: Scope, finding: Finding) -> Costed:
    same = scope.repository.findings.of_same_events(Finding.objects.filter(pk=finding.pk)).exclude(pk=finding.pk)
    others = same.order_by("job").values_list("pk", flat=True)
    return costed(scope, [[finding.pk, *others]])[0]


def findings_of(scope: Scope, stream: Stream, item: int | None = None) -> QuerySet[Finding]:
    """The stream's newest findings on the branch, or those that name `item`, for marking on its charts."""
    found = Finding.objects.listed(scope.repository).filter(in_period(scope), stream=stream, branch=scope.branch)
    found = found.filter(pull=None).exclude(triage=Triage.DISMISSED)
    if item is not None:
        # A broad change names every test. Both databases write JSON alike, and search it faster than we can parse it.
        found = found.alias(text=Cast("items", TextField())).filter(text__contains=f'"item": {item},')
    return found.select_related("previous_run").defer("items", "evidence")[:MOST_MARKED]


def runs_to_judge(scope: Scope) -> int:
    """The least history in which a step can be seen."""
    return LEAST_BEFORE + Preferences.of(scope.repository).thresholds().min_runs


def open_counts(scope: Scope) -> Counter[int]:
    """By stream, the branch's findings that need attention."""
    found = scope.repository.findings.filter(NEEDING_ATTENTION, withdrawn=False, pull=None, branch=scope.branch)
    return Counter(found.values_list("stream_id", flat=True))


def findings_on_header(scope: Scope, stream: Stream, name: str) -> list[Finding]:
    """The newest on the branch that blame the header, or an include that leads to it."""
    found = Finding.objects.listed(scope.repository).filter(in_period(scope), stream=stream, branch=scope.branch)
    found = found.filter(pull=None, evidence__inside__has_key="headers").exclude(triage=Triage.DISMISSED)
    return [
        finding
        for finding in found.select_related("previous_run").defer("items")[:SEARCHED_FINDINGS]
        if any(name in (row["name"], *row["chain"], *row["also"]) for row in finding.evidence["inside"]["headers"])
    ][:MOST_MARKED]
