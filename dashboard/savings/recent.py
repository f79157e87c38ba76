"""A job's latest finished runs: what a saving within a job rests on."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from statistics import fmean

import numpy as np
from django.db.models import QuerySet

from dashboard.analysis.model.context import Thresholds
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.amounts import COMPLETE_SHARE
from dashboard.facts.jobs import length
from dashboard.facts.snapshots import Snapshot, read_history, snapshots_of
from dashboard.loading import branch_runs, runs_of
from dashboard.models import Finding, Preferences, Saving
from ingest.models import Job, Role, Run, Stream
from ingest.schema.conclusions import ended_well
from ingest.schema.kinds import KINDS
from ingest.store import load_catalogue
from ingest.store.workflows import current_workflow
from ingest.workflows.files import WorkflowFile

RECENT_RUNS = 10
SEARCHED_RUNS = 20  # for those, as some fail
READ_MEASUREMENTS = 500_000


class RecentRuns:
    """On the branch; for a job that never runs there, on pull requests. Measurements are read only on demand."""

    def __init__(self, stream: Stream, branch: str | None = None, until: datetime | None = None) -> None:
        self.stream, self.repository, self._until = stream, stream.repository, until
        self.branch = branch or self.repository.default_branch

    @cached_property
    def all_runs(self) -> QuerySet[Run]:
        own = branch_runs(self.stream, self.branch)
        runs = own if own.exists() else runs_of(self.stream).filter(role=Role.PULL)
        return runs.filter(position__lte=self._until) if self._until else runs

    @cached_property
    def runs(self) -> list[Snapshot]:
        """Oldest first."""
        runs = self.finished(self.all_runs.reverse().values_list("key", flat=True)[:SEARCHED_RUNS])
        still_arriving = len(runs) > 1 and _names(runs[-1]) < _names(runs[-2])
        return runs[: len(runs) - still_arriving][-RECENT_RUNS:]

    def finished(self, keys: Iterable[str]) -> list[Snapshot]:
        """Those that ended well. Of a job that seldom does, also those that ran all their tests and had some fail."""
        runs = [run for run in snapshots_of(self.stream, keys) if wall(run)]
        passed = [run for run in runs if not run.conclusion]
        if len(passed) >= self.thresholds.min_runs:
            return passed
        whole = COMPLETE_SHARE * max(map(_tests, runs), default=0)
        return [run for run in runs if not run.conclusion or (_tests(run) >= whole and all(map(_ran_on, run.jobs)))]

    @cached_property
    def workflow(self) -> WorkflowFile | None:
        return current_workflow(self.repository, self.stream.workflow)

    @cached_property
    def thresholds(self) -> Thresholds:
        return Preferences.of(self.repository).thresholds()

    @cached_property
    def detailed(self) -> list[Snapshot]:
        """The runs that `history` has a point for."""
        kept = [run for run in self.runs if not run.thinned]
        return kept[-max(READ_MEASUREMENTS // max([1, *(run.size for run in kept)]), 2) :]

    @cached_property
    def history(self) -> History:
        return read_history(self.repository, self.detailed)

    def history_of(self, kind: str, runs: Sequence[Snapshot]) -> History:
        """With the items of one kind alone."""
        catalogue = load_catalogue(self.repository)
        labels = np.flatnonzero(catalogue.kinds_of(np.arange(len(catalogue))) == KINDS.index(kind))
        return read_history(self.repository, runs, labels)

    def measures(self, kind: str) -> bool:
        """Whether the latest run has such items."""
        return not self.runs[-1].thinned and any(kind in job.counts for job in self.runs[-1].jobs)

    def open_findings(self, type: str) -> QuerySet[Finding]:
        """Whatever their triage: a saving is dismissed on its own."""
        findings = self.stream.findings.filter(type=type, branch=self.branch, over=False, withdrawn=False)
        return findings.select_related("first_run").order_by("-first_run__position")

    def walls_since(self, saving: Saving, is_mended: Callable[[Snapshot], bool]) -> list[float]:
        """From the first run after the promise that shows the change."""
        later = [run for run in self.runs if run.run.started > saving.promised_at]
        first = next((index for index, run in enumerate(later) if is_mended(run)), len(later))
        return [wall(run) for run in later[first:]]

    def walls_since_finding(self, saving: Saving) -> list[float]:
        end = saving.finding.end_run if saving.finding and saving.finding.over else None
        return self.walls_since(saving, lambda run: end is not None and run.run.position >= end.position)


def wall(run: Snapshot) -> float:
    return max(map(length, run.jobs))


def mean_wall(runs: Iterable[Snapshot]) -> float:
    """The mean, since the rare run that rebuilds everything is paid for too."""
    return fmean(map(wall, runs))


def _tests(run: Snapshot) -> int:
    return sum(job.counts.get("test", 0) for job in run.jobs)


def _ran_on(job: Job) -> bool:
    return ended_well(job.conclusion) or (job.conclusion == "failure" and job.failures > 0 and "test" in job.counts)


def _names(run: Snapshot) -> set[int]:
    return {job.job_name_id for job in run.jobs}
