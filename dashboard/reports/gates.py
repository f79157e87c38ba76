"""What makes `--fail-on` exit with 1, and the bot's check fail. It reads a report's JSON, so `upload` can gate too."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from dashboard.reports.report import WAIVING_STATES
from dashboard.units import duration
from ingest.errors import InputError
from ingest.schema.results import Json

_NUMBER = r"([0-9]{1,7}(?:\.[0-9]+)?)"
_DURATION = re.compile(rf"(?:{_NUMBER} ?h)? ?(?:{_NUMBER} ?m(?:in)?)? ?(?:{_NUMBER} ?s)?")


def _own(report: Json) -> Iterator[Json]:
    """The findings that are this change's doing, and that no maintainer has waived."""
    for finding in report["findings"]:
        if not (finding["inherited"] or finding["flaky"] or finding["state"] in WAIVING_STATES):
            yield finding


def _loses_a_cache(finding: Json) -> bool:
    return bool(finding["type"] == "cache-miss" or (finding["type"], finding["cause"]) == ("regression", "cache"))


# Each with its words, and whether a report meets it.
CONDITIONS: dict[str, tuple[str, Callable[[Json], bool]]] = {
    "regression": ("a regression", lambda report: report["blocking"]),
    "inconclusive": ("an inconclusive verdict", lambda report: report["verdict"] == "inconclusive"),
    "cache-miss": ("a lost cache", lambda report: any(map(_loses_a_cache, _own(report)))),
    "memory": ("more compiler memory", lambda report: any(f["type"] == "memory" for f in _own(report))),
    "graph-breaks": ("new graph breaks", lambda report: any(f["type"] == "graph-breaks" for f in _own(report))),
}


def _lacking(report: Json) -> Iterator[str]:
    """No gate passes for want of evidence."""
    if report.get("unread"):
        yield "results that are not judged yet"
    elif report["newer_sha"] or not report["jobs"]:
        yield "a commit with no results"


@dataclass(frozen=True)
class TimeBudget:
    """The longest that a job may take. In its name, `*` stands for any text."""

    job: str
    seconds: float

    @classmethod
    def parse(cls, text: str) -> "TimeBudget":
        job, _, time = (part.strip() for part in text.rpartition("="))
        found = _DURATION.fullmatch(time.lower())
        hours, minutes, rest = map(float, found.groups(0)) if found else (0, 0, 0)
        seconds = 3600 * hours + 60 * minutes + rest
        if not seconds:
            raise InputError(f"{ascii(text)[:120]} is no budget. Write a time, such as 1h30m or 90s, or JOB=20m.")
        return cls(job or "*", seconds)

    def covers(self, job: Json) -> bool:
        names = (job["job"], f"{job['workflow']} / {job['job']}")
        return any(fnmatchcase(name, re.sub(r"[\[?]", r"[\g<0>]", self.job)) for name in names)


@dataclass(frozen=True)
class Gate:
    conditions: tuple[str, ...] = ()
    budgets: tuple[TimeBudget, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.conditions or self.budgets)

    def failures(self, report: Json, *, final: bool = True) -> list[str]:
        """Why the report does not pass, in words. Until it is final, other jobs may yet settle an open verdict."""
        chosen = set(self.conditions) - (set() if final else {"inconclusive"})
        met = [words for name, (words, is_met) in CONDITIONS.items() if name in chosen and is_met(report)]
        return met + list(self._overruns(report["jobs"])) + list(_lacking(report) if self and final else [])

    def unused_budgets(self, report: Json) -> list[TimeBudget]:
        return [budget for budget in self.budgets if not any(map(budget.covers, report["jobs"]))]

    def _overruns(self, jobs: Iterable[Json]) -> Iterator[str]:
        """Of the budgets that cover a job, the last holds."""
        for job in jobs:
            budget = next((budget for budget in reversed(self.budgets) if budget.covers(job)), None)
            took = job.get("wall_after") or job["after"]  # without a wall time, its items' time stands in
            if budget and took > budget.seconds:
                yield f"{job['job']} taking {duration(took)}, past its budget of {duration(budget.seconds)}"


def as_conditions(text: str) -> list[str]:
    names = text.replace(",", " ").split()
    if not names or set(names) - CONDITIONS.keys():
        raise InputError(f"{ascii(text)[:120]} is no list of conditions. Choose from: {', '.join(CONDITIONS)}.")
    return names


def as_budgets(lines: str) -> tuple[TimeBudget, ...]:
    return tuple(TimeBudget.parse(line) for line in lines.splitlines() if line.strip())
