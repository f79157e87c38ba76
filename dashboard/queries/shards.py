"""A sharded job's balance from run to run, and the plan that would even it out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dashboard.analysis.detectors.shards.plan import ShardPlan, plan_shards
from dashboard.analysis.detectors.shards.slow_shards import is_mended
from dashboard.analysis.model.context import Thresholds
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.timings.fit import fit_timings
from dashboard.models import Finding
from dashboard.queries.shared.memo import remembered
from dashboard.queries.shared.snapshots import Snapshot, read_history
from dashboard.queries.shared.trends import typical
from ingest.models import Repository, Run
from ingest.schema.node_ids import doubts

# A plan reads a few more runs than it rests on, as some will be unfit; of a very large job, as many as fit this.
READ_RUNS = 2 * FEW_RUNS
READ_MEASUREMENTS = 900_000
NAMED_TESTS = 3


@dataclass(frozen=True)
class Balance:
    """`seconds` has a row for each of `runs`, and a column for each shard."""

    runs: list[Run]
    seconds: pd.DataFrame

    @cached_property
    def longest(self) -> list[float]:
        return self.seconds.max(axis=1).tolist()

    @cached_property
    def mean(self) -> list[float]:
        return self.seconds.mean(axis=1).tolist()

    @property
    def shards(self) -> list[int]:
        """Of the latest run."""
        return self.seconds.iloc[-1].dropna().index.tolist()

    def is_mended(self, finding: Finding) -> bool:
        return is_mended(self.longest[-1] - self.mean[-1], finding.seconds_lost)

    def levels(self, latest_only: bool) -> tuple[float, float]:
        """The slowest and the mean shard: as they typically are, or in the latest run."""
        table = np.array([self.longest, self.mean]).T
        longest, mean = (table[-1] if latest_only else typical(table)).tolist()
        return longest, mean


@dataclass(frozen=True)
class BriefPlan:
    """A plan that names only each shard's longest tests, and so is small enough to keep."""

    plan: ShardPlan
    counts: list[int]
    longest: tuple[str, float]
    one_test_limits: bool  # it is longer than a shard's fair share of all tests
    id_doubts: list[str]


def shard_seconds(runs: list[Snapshot]) -> pd.DataFrame:
    """Wall times, with a row for each run and a column for each shard. A run with an unfinished shard has none."""
    rows = [
        (row, job.job_name.shard, length)
        for row, run in enumerate(runs)
        if not run.conclusion
        for job in run.jobs
        if job.job_name.shard is not None and (length := job.seconds or job.item_seconds)
    ]
    jobs = pd.DataFrame(rows, columns=["run", "shard", "seconds"]).drop_duplicates(["run", "shard"])
    return jobs.pivot(index="run", columns="shard", values="seconds").reindex(range(len(runs)))


def read_balance(runs: list[Snapshot]) -> Balance | None:
    """Of the runs that have times for several shards."""
    seconds = shard_seconds(runs).dropna(thresh=2)
    return Balance([runs[row].run for row in seconds.index], seconds) if len(seconds) else None


def full_plan(repository: Repository, runs: list[Snapshot], thresholds: Thresholds) -> ShardPlan | None:
    if not (recent := _recent(runs)):
        return None
    history = read_history(repository, recent)
    return plan_shards(history, fit_timings(history, thresholds))


def brief_plan(repository: Repository, runs: list[Snapshot], thresholds: Thresholds) -> BriefPlan | None:
    def work_out() -> BriefPlan | None:
        if not (plan := full_plan(repository, runs, thresholds)) or not plan.durations:
            return None
        shards = [replace(shard, names=shard.names[:NAMED_TESTS]) for shard in plan.shards]
        longest = max(plan.durations, key=plan.durations.__getitem__)
        counts = [len(shard.names) for shard in plan.shards]
        seconds, share = plan.durations[longest], sum(plan.durations.values()) / len(shards)
        shortened = replace(plan, shards=shards, durations={})
        return BriefPlan(shortened, counts, (longest, seconds), seconds > share, doubts(plan.durations))

    return remembered(("plan", thresholds), repository, _recent(runs), work_out)


def _recent(runs: list[Snapshot]) -> list[Snapshot]:
    kept = [run for run in runs if run.size and not run.thinned and len(run.jobs) > 1][-READ_RUNS:]
    return kept[-max(READ_MEASUREMENTS // max((run.size for run in kept), default=1), 2) :]
