"""Shards of which one keeps the run waiting: an open `slow-shard` finding, priced by the balanced plan."""

from collections.abc import Iterator
from statistics import fmean

from dashboard.analysis.detectors.shards.plan import ShardPlan
from dashboard.analysis.detectors.shards.slow_shards import is_mended
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.facts.jobs import length
from dashboard.facts.snapshots import Snapshot
from dashboard.models import Basis, Saving
from dashboard.savings.durations import is_pytest, plan_of
from dashboard.savings.edits import splitting_by_duration
from dashboard.savings.leads import Lead
from dashboard.savings.lines import split_flags
from dashboard.savings.recent import RecentRuns, mean_wall, wall
from dashboard.savings.sums import Sum


def find(job: RecentRuns) -> Iterator[Lead]:
    finding, latest = job.open_findings("slow-shard").first(), job.runs[-1]
    if not finding or is_mended(_over_the_mean(latest), finding.seconds_lost):
        return
    runs = [run for run in job.runs[-FEW_RUNS:] if run.run.position >= finding.first_run.position] or [latest]
    if isinstance(plan := plan_of(job), ShardPlan):
        basis, numbers = Basis.ESTIMATED, [shard.shard or 0 for shard in plan.shards]
        gain = Sum.of(plan.slowest_now, "for the slowest shard").minus(plan.slowest_planned, "for the plan's slowest")
    else:
        basis, numbers = Basis.AT_MOST, [shard.job_name.shard or 0 for shard in latest.jobs]
        mean = fmean(fmean(map(length, run.jobs)) for run in runs)
        gain = Sum.of(mean_wall(runs), "for the slowest shard").minus(mean, "for the mean shard")
    splits = bool(plan and is_pytest(plan.durations))
    yield Lead(
        title=f"Rebalance its {len(numbers)} shards",
        evidence=f"{finding.summary} Moving work between shards saves waiting, and no runner time.",
        advice=finding.advice,
        lines=f"- run: pytest {split_flags(len(numbers), first=min(numbers))}" if splits else "",
        basis=basis,
        edit=splitting_by_duration if splits else None,
        sum=gain,
        runner_sum=Sum.of(0, "a run"),
        runs=runs,
        before=mean_wall(runs),
        finding=finding,
        since=finding.first_run.started,
        facts={"durations": splits, "plan": plan is not None, "over": _over_the_mean(latest)},
    )


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    def is_even(run: Snapshot) -> bool:
        return is_mended(_over_the_mean(run), saving.facts["over"])

    return job.walls_since(saving, is_even) if is_even(job.runs[-1]) else []


def _over_the_mean(run: Snapshot) -> float:
    return wall(run) - fmean(map(length, run.jobs))
