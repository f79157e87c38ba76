"""A sharded job's balance from run to run, and the plan that would even it out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dashboard.analysis.detectors.shards.plan import ShardPlan
from dashboard.analysis.detectors.shards.slow_shards import is_mended
from dashboard.analysis.stats.amounts import COMPLETE_SHARE, SIDE_RUNS
from dashboard.facts.memo import remembered
from dashboard.facts.snapshots import Snapshot
from dashboard.models import Finding
from dashboard.queries.shared.trends import typical
from dashboard.savings.durations import plan_of, planned_from
from dashboard.savings.recent import RecentRuns
from ingest.models import Run
from ingest.schema.conclusions import ended_well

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

    def levels(self, latest_only: bool) -> dict[str, float]:
        """The slowest and the mean shard: in the latest run, or as they typically are since their number changed."""
        counts = self.seconds.count(axis=1).to_numpy()
        first = np.flatnonzero(counts != counts[-1]).max(initial=-1) + 1
        table = np.array([self.longest, self.mean]).T[first:]
        longest, mean = (table[-1] if latest_only else typical(table)).tolist()
        return {"longest": longest, "mean": mean, "ratio": longest / mean}


@dataclass(frozen=True)
class BriefPlan:
    """A plan that names only each shard's longest tests, and so is small enough to keep."""

    plan: ShardPlan
    counts: list[int]
    longest: tuple[str, float]
    one_test_limits: bool  # it is longer than a shard's fair share of all tests


def shard_seconds(runs: list[Snapshot]) -> pd.DataFrame:
    """Wall times, with a row for each run and a column for each shard. A run with an unfinished shard has none."""
    rows = [
        (row, job.job_name.shard, length)
        for row in np.flatnonzero(_ran_to_the_end(runs)).tolist()
        for job in runs[row].jobs
        if job.job_name.shard is not None and (length := job.seconds or job.item_seconds)
    ]
    jobs = pd.DataFrame(rows, columns=["run", "shard", "seconds"]).drop_duplicates(["run", "shard"])
    return jobs.pivot(index="run", columns="shard", values="seconds").reindex(range(len(runs)))


def read_balance(runs: list[Snapshot]) -> Balance | None:
    """Of the runs that have times for several shards."""
    names = [{job.job_name_id for job in run.jobs} for run in runs[-2:]]
    still_arriving = len(runs) > 1 and names[1] < names[0] and runs[-1].size < COMPLETE_SHARE * runs[-2].size
    seconds = shard_seconds(runs[: len(runs) - still_arriving]).dropna(thresh=2)
    return Balance([runs[row].run for row in seconds.index], seconds) if len(seconds) else None


def brief_plan(job: RecentRuns) -> BriefPlan | None:
    runs = planned_from(job)

    def work_out() -> BriefPlan | None:
        if not isinstance(plan := plan_of(job, runs), ShardPlan):
            return None
        shards = [replace(shard, names=shard.names[:NAMED_TESTS]) for shard in plan.shards]
        longest = max(plan.durations, key=plan.durations.__getitem__)
        counts = [len(shard.names) for shard in plan.shards]
        seconds, share = plan.durations[longest], sum(plan.durations.values()) / len(shards)
        return BriefPlan(replace(plan, shards=shards, durations={}), counts, (longest, seconds), seconds > share)

    return remembered(("shard plan", job.thresholds), job.repository, runs, work_out)


def _ran_to_the_end(runs: list[Snapshot]) -> list[bool]:
    """A run that failed has true times only if a test failed, and the others still ran."""
    counts = [sum(job.counts.get("test", 0) for job in run.jobs) for run in runs]
    return [
        not run.conclusion
        or (
            all(ended_well(job.conclusion) or (job.conclusion == "failure" and job.failures) for job in run.jobs)
            and counts[row] >= COMPLETE_SHARE * max(counts[max(row - SIDE_RUNS, 0) : row + 1])
        )
        for row, run in enumerate(runs)
    ]
