"""The repository, branch and period that a page is about."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from urllib.parse import urlencode

from django.db.models import Max, QuerySet
from django.utils import timezone

from ingest.models import Repository, Role, Run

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

    @classmethod
    def from_query(cls, repository: Repository, query: Mapping[str, object]) -> Scope:
        """A filter that makes no sense falls back to its default."""
        days = whole_number(query.get("days")) or DEFAULT_DAYS
        return cls(repository, plain_text(query.get("branch")) or repository.default_branch, min(days, MAX_DAYS))

    @cached_property
    def until(self) -> datetime:
        latest = self.history().order_by("-position").values_list("position", flat=True).first()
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
        filters = {
            "branch": None if self.branch == self.repository.default_branch else self.branch,
            "days": None if self.days == DEFAULT_DAYS else self.days,
        }
        given = {name: value for name, value in (filters | query).items() if value not in (None, "")}
        return f"{self.repository.get_absolute_url()}{path}{'?' if given else ''}{urlencode(given)}"


def whole_number(value: object) -> int | None:
    """A number from an address, or None unless it is one that any database can hold."""
    text = str(value)
    return int(text) if text.isascii() and text.isdecimal() and len(text) <= 18 else None


def plain_text(value: object) -> str:
    """Text from an address, without the NUL that PostgreSQL refuses."""
    return str(value or "").replace("\0", "").strip()
