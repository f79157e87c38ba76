"""Findings for lists: what each costs a week, and the inbox's filters."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet, TextField
from django.db.models.functions import Cast

from dashboard.analysis.finding_types import TYPES
from dashboard.analysis.model.events import CAUSES
from dashboard.analysis.stats.change_points import LEAST_BEFORE
from dashboard.models import Finding, Preferences, Triage
from dashboard.models.findings import NEEDING_ATTENTION
from dashboard.queries.shared.scope import Scope, plain_text, whole_number
from ingest.models import Stream

MOST_MARKED = 25
RANKED_FIELDS = ("pk", "stream_id", "over", "pull", "seconds_lost")
Ranked = tuple[int, int, bool, int | None, float | None]

STATES = {
    "open": ("Open", NEEDING_ATTENTION),
    "accepted": ("Accepted", Q(over=False, triage=Triage.ACCEPTED)),
    "dismissed": ("Dismissed", Q(over=False, triage=Triage.DISMISSED)),
    "closed": ("Closed", Q(over=True) & ~Q(type="improvement")),
    "improved": ("Improvements", Q(type="improvement")),
    "all": ("All", Q(pk__isnull=False)),
}
PLACES = {"branch": "The branch", "pulls": "Pull requests", "all": "Both"}


@dataclass
class Costed:
    finding: Finding
    runs_per_week: float | None = None

    @property
    def weekly_seconds(self) -> float | None:
        return weekly_seconds(self.finding.over, self.finding.pull, self.finding.seconds_lost, self.runs_per_week)


@dataclass(frozen=True)
class Inbox:
    """The filters of the findings page. A value that is not on offer means the default."""

    scope: Scope
    state: str = "open"
    place: str = "branch"
    type: str = ""
    cause: str = ""
    job: int | None = None
    text: str = ""

    @classmethod
    def from_query(cls, scope: Scope, query: Mapping[str, object]) -> "Inbox":
        offered: dict[str, Container[object]] = {
            "state": STATES,
            "place": PLACES,
            "type": TYPES,
            "cause": (*CAUSES, "unknown"),
        }
        chosen = {name: str(query[name]) for name, values in offered.items() if query.get(name) in values}
        return cls(scope, job=whole_number(query.get("job")), text=plain_text(query.get("q")), **chosen)

    @property
    def query(self) -> dict[str, object]:
        given = {"state": self.state, "place": self.place, "type": self.type, "cause": self.cause, "job": self.job}
        return {name: value for name, value in (given | {"q": self.text}).items() if value}

    def counts(self) -> list[tuple[str, str, int]]:
        """Each state, its label, and how many findings it has under the other filters."""
        counts = self._matching().aggregate(**{name: Count("pk", filter=test) for name, (_, test) in STATES.items()})
        return [(name, label, counts[name]) for name, (label, _) in STATES.items()]

    def ranked_ids(self) -> list[int]:
        """Open findings by what they cost a week; others newest first."""
        found = self._matching().filter(STATES[self.state][1])
        return ranked_ids(self.scope, found) if self.state == "open" else list(found.values_list("pk", flat=True))

    def _matching(self) -> QuerySet[Finding]:
        scope = self.scope
        on_branch, on_pulls = Q(pull=None, branch=scope.branch), Q(pull__isnull=False)
        found = Finding.objects.listed(scope.repository).filter(
            {"branch": on_branch, "pulls": on_pulls, "all": on_branch | on_pulls}[self.place], in_period(scope)
        )
        wanted = {"type": self.type, "cause": self.cause, "stream": self.job}
        found = found.filter(**{name: "" if value == "unknown" else value for name, value in wanted.items() if value})
        return found.filter(Q(summary__icontains=self.text) | Q(job__icontains=self.text)) if self.text else found


def in_period(scope: Scope) -> Q:
    """What is still open on a branch belongs to every period, however long ago it began."""
    return Q(over=False, pull=None) | Q(first_run__position__gte=scope.since) | Q(end_run__position__gte=scope.since)


def weekly_seconds(over: bool, pull: int | None, lost: float | None, runs_per_week: float | None) -> float | None:
    """None for what costs nothing now: a finding that is over, or that has not left its pull request."""
    return None if over or pull or lost is None or not runs_per_week else lost * runs_per_week


def rank(found: Iterable[Ranked], rates: Mapping[int, float]) -> list[int]:
    """The one order of findings' ids: a branch's by what they cost a week, then the rest by what they cost a run.

    `found` holds each one's `RANKED_FIELDS`, newest first, which settles ties.
    """
    costs = {
        pk: (not over, not pull, weekly_seconds(over, pull, lost, rates.get(stream)) or 0, lost or 0)
        for pk, stream, over, pull, lost in found
    }
    return sorted(costs, key=costs.__getitem__, reverse=True)


def ranked_ids(scope: Scope, found: QuerySet[Finding]) -> list[int]:
    rows = list(found.values_list(*RANKED_FIELDS))
    return rank(rows, scope.runs_per_week) if rows else []


def costliest(scope: Scope, count: int, **wanted: object) -> list[Costed]:
    """The branch's first few findings that need attention."""
    found = Finding.objects.listed(scope.repository).filter(NEEDING_ATTENTION, pull=None, branch=scope.branch, **wanted)
    return costed(scope, ranked_ids(scope, found)[:count])


def costed(scope: Scope, ids: Sequence[int]) -> list[Costed]:
    """In the order of `ids`, without their items and evidence, which may be very long."""
    found = Finding.objects.select_related("first_run", "stream").defer("items", "evidence").in_bulk(ids)
    return [Costed(found[pk], scope.runs_per_week.get(found[pk].stream_id)) for pk in ids if pk in found]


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
