"""The stored savings as pages, the API and the command show them: ranked, and in money where runners have prices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Prefetch, prefetch_related_objects

from dashboard.models import Finding, Progress, Saving, WaitSurvey
from dashboard.savings.money import Money, money_of
from dashboard.savings.sums import Sum
from dashboard.savings.table import KINDS
from ingest.models import Repository, Stream
from ingest.schema.results import Json

STATES = ("open", "taken", "dismissed")
LEAST_WEEKLY_SECONDS = 60.0


@dataclass(frozen=True)
class Listed:
    saving: Saving
    money: Money | None  # a week

    @property
    def kind_title(self) -> str:
        return KINDS[self.saving.kind].title

    @property
    def each(self) -> str:
        return KINDS[self.saving.kind].each

    @property
    def is_of_job(self) -> bool:
        return KINDS[self.saving.kind].of_job

    @property
    def saves_waiting(self) -> bool:
        return self.saving.weekly_waiting_seconds >= LEAST_WEEKLY_SECONDS

    @cached_property
    def sums(self) -> dict[str, Sum]:
        """`run` is off each run; `runner` and `waiting` are a week's."""
        stored = {"run": self.saving.sums.get("run"), **self.saving.weekly.get("sums", {})}
        return {name: Sum.stored(terms) for name, terms in stored.items() if terms}

    def to_json(self) -> Json:
        saving, stream = self.saving, self.saving.stream
        return {
            "id": saving.pk,
            "kind": saving.kind,
            "state": saving.state,
            "workflow": stream.workflow if stream else saving.facts.get("workflow"),
            "job": stream.name if stream else None,
            **{name: getattr(saving, name) for name in ("title", "evidence", "advice", "lines", "patch", "basis")},
            **{name: _rounded(getattr(saving, name)) for name in _FIGURES},
            "seconds_range": (run := self.sums.get("run")) and run.span and [*map(_rounded, run.span)],
            "sums": {name: total.to_json() for name, total in self.sums.items()},
            "weekly_money": round(self.money.amount, 2) if self.money else None,
            "currency": self.money.currency if self.money else None,
            "options": saving.facts.get("options", []),
            "finding": saving.finding_id,
            "saved_runs": saving.saved_runs,
            "taken_sha": saving.taken_run.sha if saving.taken_run else None,
            "url": saving.get_absolute_url(),
        }


_FIGURES = (
    *("seconds", "waiting_seconds", "weekly_waiting_seconds", "weekly_runner_seconds"),
    *("promised_seconds", "saved_seconds", "promised_from", "after_seconds"),
)


def list_savings(repository: Repository, states: Sequence[str] = STATES) -> list[Listed]:
    """Open ones first: by the waiting that they save, and then by runner time."""
    rows = repository.savings.exclude(progress=Progress.LAPSED).select_related("stream")
    shown = [saving for saving in rows if saving.state in states and _is_worthwhile(saving)]
    # A finding's items may be very many.
    prefetch_related_objects(
        [saving for saving in shown if saving.finding_id], Prefetch("finding", Finding.objects.only("triage"))
    )
    prefetch_related_objects([saving for saving in shown if saving.taken_run_id], "taken_run")
    prices = list(repository.runner_prices.all()) if shown else []
    return sorted(
        (Listed(saving, money_of(saving, prices, public=not repository.private)) for saving in shown), key=_rank
    )


def survey_of(repository: Repository) -> WaitSurvey | None:
    return next(iter(WaitSurvey.objects.filter(repository=repository.pk)), None)


def last_jobs(survey: WaitSurvey | None) -> list[Json]:
    """The survey's rows, each with its stream in place of the id."""
    if not survey:
        return []
    streams = Stream.objects.order_by().in_bulk([row["stream"] for row in survey.last_jobs])
    return [row | {"stream": streams[row["stream"]]} for row in survey.last_jobs if row["stream"] in streams]


def _is_worthwhile(saving: Saving) -> bool:
    return max(saving.weekly_waiting_seconds, saving.weekly_runner_seconds) >= LEAST_WEEKLY_SECONDS


def _rank(row: Listed) -> tuple[int, float, float, int]:
    waiting = row.saving.weekly_waiting_seconds * row.saves_waiting
    return STATES.index(row.saving.state), -waiting, -row.saving.weekly_runner_seconds, row.saving.pk


def _rounded(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds, 1)
