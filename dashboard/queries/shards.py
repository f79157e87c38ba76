"""A sharded job's balance from run to run, and the plan that would even it out."""

from dataclasses import dataclass, replace
from statistics import fmean

from dashboard.analysis.detectors.shards.plan import PLAN_RUNS, ShardPlan, plan_shards
from dashboard.analysis.model.context import Thresholds
from dashboard.analysis.timings.fit import fit_timings
from dashboard.queries.memo import remembered
from dashboard.queries.snapshots import Snapshot, read_history
from ingest.models import Repository, Run

# A plan reads a few more runs than it rests on, as some will be unfit; of a very large job, as many as fit this.
READ_RUNS = 2 * PLAN_RUNS
READ_MEASUREMENTS = 900_000
NAMED_TESTS = 3


@dataclass(frozen=True)
class Balance:
    """One run's wall seconds, by shard."""

    run: Run
    seconds: dict[int, float]

    @property
    def longest(self) -> float:
        return max(self.seconds.values())

    @property
    def mean(self) -> float:
        return fmean(self.seconds.values())

    @property
    def ratio(self) -> float:
        return self.longest / self.mean


@dataclass(frozen=True)
class Outline:
    """A plan that names only each shard's longest tests, and so is small enough to keep."""

    plan: ShardPlan
    counts: list[int]
    longest: tuple[str, float]
    one_test_limits: bool  # it is longer than a shard's fair share of all tests


def balances(runs: list[Snapshot]) -> list[Balance]:
    """Of the runs that have times for several shards."""
    found = []
    for snapshot in runs:
        lengths = {job.job_name.shard: job.seconds or job.item_seconds for job in snapshot.jobs}
        seconds = {shard: length for shard, length in lengths.items() if shard is not None and length}
        if len(seconds) > 1:
            found.append(Balance(snapshot.run, seconds))
    return found


def full_plan(repository: Repository, runs: list[Snapshot], thresholds: Thresholds) -> ShardPlan | None:
    if not (recent := _recent(runs)):
        return None
    history = read_history(repository, recent)
    return plan_shards(history, fit_timings(history, thresholds))


def plan_outline(repository: Repository, runs: list[Snapshot], thresholds: Thresholds) -> Outline | None:
    def work_out() -> Outline | None:
        if not (plan := full_plan(repository, runs, thresholds)) or not plan.durations:
            return None
        shards = [replace(shard, names=shard.names[:NAMED_TESTS]) for shard in plan.shards]
        longest = max(plan.durations, key=plan.durations.__getitem__)
        counts = [len(shard.names) for shard in plan.shards]
        seconds, share = plan.durations[longest], sum(plan.durations.values()) / len(shards)
        return Outline(replace(plan, shards=shards, durations={}), counts, (longest, seconds), seconds > share)

    return remembered(("plan", thresholds), repository, _recent(runs), work_out)


def _recent(runs: list[Snapshot]) -> list[Snapshot]:
    kept = [run for run in runs if run.size and not run.thinned and len(run.jobs) > 1][-READ_RUNS:]
    return kept[-max(READ_MEASUREMENTS // max((run.size for run in kept), default=1), 2) :]
