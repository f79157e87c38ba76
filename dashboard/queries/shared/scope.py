"""The repository, branch and period that a page is about."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from urllib.parse import urlencode

from django.db.models import F, Max, Q, QuerySet
from django.utils import timezone

from dashboard.facts.cost import paying_runs, runs_per_week
from ingest.models import Job, JobName, Repository, Role, Run
from ingest.schema.records import CLOCK_SLACK

DEFAULT_DAYS = 30
MAX_DAYS = 3650
PERIODS = {7: "7 days", 14: "14 days", 30: "30 days", 90: "90 days", 365: "1 year", MAX_DAYS: "All time"}
MAX_BRANCHES = 50


@dataclass(frozen=True)
class Scope:
    """The period ends at the branch's latest run, so that a quiet repository still has something to show."""

    repository: Repository
    branch: str
    days: int = DEFAULT_DAYS
    latest: datetime | None = None  # the branch's latest run, where the caller has read it

    @classmethod
    def from_query(cls, repository: Repository, query: Mapping[str, object]) -> Scope:
        """A filter that makes no sense falls back to its default."""
        days = whole_number(query.get("days")) or DEFAULT_DAYS
        return cls(repository, plain_text(query.get("branch")) or repository.default_branch, min(days, MAX_DAYS))

    @cached_property
    def until(self) -> datetime:
        past = self.history().filter(position__lte=timezone.now() + CLOCK_SLACK)  # a wrong date must hide no other run
        latest = self.latest or past.order_by("-position").values_list("position", flat=True).first()
        return latest or timezone.now()

    @property
    def since(self) -> datetime:
        return self.until - timedelta(days=self.days)

    def history(self) -> QuerySet[Run]:
        """The branch's own runs, of any age."""
        return Run.objects.filter(repository=self.repository, branch=self.branch, role=Role.HISTORY)

    def runs(self) -> QuerySet[Run]:
        """The branch's own runs in the period."""
        return self.history().filter(position__gte=self.since)

    @cached_property
    def runs_per_week(self) -> dict[int, float]:
        return rates_of_findings([self])

    def branches(self) -> list[str]:
        """The default and chosen branches, then the most recently built."""
        built = self.repository.runs.filter(role=Role.HISTORY).values("branch").annotate(latest=Max("position"))
        recent = built.order_by("-latest").values_list("branch", flat=True)[:MAX_BRANCHES]
        return list(dict.fromkeys([self.repository.default_branch, self.branch, *recent]))

    def periods(self) -> list[tuple[int, str]]:
        return sorted(({self.days: f"{self.days} days"} | PERIODS).items())

    def url(self, *parts: object, **query: object) -> str:
        """The page at `parts` below the repository, with these filters kept: `url("runs", 7)`."""
        path = "".join(f"{part}" if str(part).endswith((".csv", ".json")) else f"{part}/" for part in parts)
        if not query:  # as for each point of a chart
            return self._path + path + self._filter_text
        return self._path + path + _query_text(self._filters | query)

    @cached_property
    def _path(self) -> str:
        return self.repository.get_absolute_url()

    @cached_property
    def _filters(self) -> dict[str, object]:
        return {
            "branch": None if self.branch == self.repository.default_branch else self.branch,
            "days": None if self.days == DEFAULT_DAYS else self.days,
        }

    @cached_property
    def _filter_text(self) -> str:
        return _query_text(self._filters)


def _query_text(query: Mapping[str, object]) -> str:
    return _encoded(tuple((name, str(value)) for name, value in query.items() if value not in (None, "")))


@lru_cache(maxsize=256)
def _encoded(pairs: tuple[tuple[str, str], ...]) -> str:
    """Many links on a page have the same query."""
    return f"?{urlencode(pairs)}" if pairs else ""


def rates_of_findings(scopes: Iterable[Scope]) -> dict[int, float]:
    """The runs a week of each stream that has an open finding."""

    def names(scope: Scope) -> Q:
        wanted = {"repository": scope.repository.pk, "branch": scope.branch, "over": False, "pull": None}
        return Q(**{f"stream__findings__{name}": value for name, value in wanted.items()})

    return runs_per_week((paying_runs(scope.repository, scope.branch), names(scope)) for scope in scopes)


def jobs_among(runs: QuerySet[Run], names: QuerySet[JobName]) -> QuerySet[Job]:
    """Adding 0 hides the name from its index. SQLite would else look up every name in every run."""
    return Job.objects.alias(name_id=F("job_name_id") + 0).filter(run__in=runs, name_id__in=names.values("pk"))


def whole_number(value: object) -> int | None:
    """A number from an address, or None unless it is one that any database can hold."""
    text = str(value)
    return int(text) if text.isascii() and text.isdecimal() and len(text) <= 18 else None


def plain_text(value: object) -> str:
    """Text from an address, without the NUL that PostgreSQL refuses."""
    return str(value or "").replace("\0", "").strip()
