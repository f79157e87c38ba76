"""A benchmark workflow's nights, from its jobs' totals: the versions that each used, and which nights to read."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from django.db.models import Exists, OuterRef, QuerySet

from dashboard.analysis.model.environment import RESTLESS_SHARE
from dashboard.facts.snapshots import Snapshot, merge_environments, snapshots, with_names
from dashboard.queries.shared.sampling import spread
from dashboard.queries.shared.scope import Scope
from ingest.models import Job, Role
from ingest.models.runs import NEWEST_FIRST
from ingest.schema.conclusions import ENDED_WELL

MOST_NIGHTS = 45
LEAST_NIGHTS = 7
READ_JOBS = 600
LISTED_JOBS = 3000
SELDOM = 3  # changes of one version, even in a short period

_COLUMNS = {
    "workflow": "run__workflow",
    "night": "run__key",
    "run": "run_id",
    "role": "run__role",
    "name": "job_name_id",
} | {name: name for name in ("pk", "conclusion", "failures", "runner", "parts", "counts")}


@dataclass(frozen=True)
class Version:
    value: str
    was: str = ""  # on the scheduled night before, when that differed


class Nights:
    """Every night of one workflow in the period, oldest first, by its run's key. Runs on demand are among them."""

    def __init__(self, jobs: pd.DataFrame) -> None:
        self._jobs = jobs
        final = jobs.drop_duplicates(["night", "name"], keep="last")
        facts: dict[str, list[tuple[dict[str, str], str]]] = {}
        for night, parts, runner in zip(final["night"], final["parts"], final["runner"], strict=True):
            facts.setdefault(night, []).append((Job(parts=parts).environment, runner))
        signs = {
            "scheduled": final["role"] == Role.HISTORY,
            "failures": final["failures"],
            "unfinished": ~final["conclusion"].isin(ENDED_WELL),
            "measured": final["measured"],
        }
        self._signs = pd.DataFrame(signs).groupby(final["night"], sort=False).sum()
        self._scheduled = self._signs["scheduled"] > 0
        self._versions = pd.DataFrame([*map(merge_environments, facts.values())], self._signs.index, dtype=object)
        # A night on demand is set beside the scheduled one before it, and no night beside it.
        before = self._versions[self._scheduled].reindex(self._signs.index).ffill().shift()
        self._was = before.where(self._versions.notna() & (before != self._versions))

    def __len__(self) -> int:
        return len(self._signs)

    def versions(self, shown: list[Snapshot]) -> list[dict[str, Version]]:
        keys = [night.run.key for night in shown]
        now, was = (table.loc[keys].to_numpy(na_value="").tolist() for table in (self._versions, self._was))
        names = self._versions.columns.tolist()
        return [
            {name: Version(value, old) for name, value, old in zip(names, values, olds, strict=True) if value}
            for values, olds in zip(now, was, strict=True)
        ]

    @cached_property
    def upgrades(self) -> dict[str, list[str]]:
        """The scheduled nights on which versions changed that seldom do, each with their names."""
        moved = self._was.notna().to_numpy() & self._scheduled.to_numpy()[:, None]
        moved &= moved.sum(axis=0) <= max(SELDOM, RESTLESS_SHARE / 2 * self._scheduled.sum())
        nights, names = self._signs.index.tolist(), self._was.columns.to_numpy()
        return {night: names[row].tolist() for night, row in zip(nights, moved, strict=True) if row.any()}

    def read(self, chosen: Collection[int | None], marked: Collection[int | None]) -> list[Snapshot]:
        """Every night, or of a long period as many as a page can read.

        Those include the `chosen` runs, and as far as they fit the `marked` ones and the nights when something changed.
        """
        jobs, keys = self._jobs, self._signs.index.tolist()
        limit = max(LEAST_NIGHTS, min(MOST_NIGHTS, READ_JOBS * len(keys) // len(jobs)))
        if len(keys) > limit:
            telling = dict.fromkeys([*jobs["night"][jobs["run"].isin(marked)], *self._changes()])
            kept = [*jobs["night"][jobs["run"].isin(chosen)], *list(telling)[:limit]]
            jobs = jobs[jobs["night"].isin(spread(keys, limit, kept))]
        return snapshots(with_names(Job.objects.filter(pk__in=jobs["pk"].tolist())))

    def _changes(self) -> list[str]:
        """Newest first: nights with more trouble than the one before, then both sides of each upgrade."""
        signs = self._signs[self._scheduled]
        moved = signs.diff()
        worse = (moved["failures"] > 0) | (moved["unfinished"] > 0) | (moved["measured"] < 0)
        upgraded = pd.Series(signs.index.isin(self.upgrades), signs.index)
        return [*signs.index[worse][::-1], *signs.index[upgraded | upgraded.shift(-1, fill_value=False)][::-1]]


def benchmark_jobs(scope: Scope) -> dict[str, pd.DataFrame]:
    """By workflow, the busiest first. A job that was killed measured nothing, and is known by its other nights."""
    newest = _jobs_that_benchmark(scope).order_by(*(name.replace("-", "-run__") for name in NEWEST_FIRST))
    jobs = pd.DataFrame(list(newest.values_list(*_COLUMNS.values())[:LISTED_JOBS])[::-1], columns=list(_COLUMNS))
    jobs["measured"] = [bool(counts.get("model")) for counts in jobs["counts"]]
    found = [(str(workflow), own) for workflow, own in jobs.groupby("workflow") if own["measured"].any()]
    return dict(sorted(found, key=lambda pair: -len(pair[1])))


def _jobs_that_benchmark(scope: Scope) -> QuerySet[Job]:
    runs = scope.repository.runs.filter(branch=scope.branch, pull=None, fork=False, position__gte=scope.since)
    latest = Job.objects.filter(job_name=OuterRef(OuterRef("pk"))).order_by("-started").values("pk")[:MOST_NIGHTS]
    names = scope.repository.job_names.filter(Exists(Job.objects.filter(pk__in=latest, counts__has_key="model")))
    return Job.objects.filter(Exists(runs.filter(pk=OuterRef("run_id"))), job_name__in=names, thinned=False)
