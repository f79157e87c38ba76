"""A sharded stream's runs as sets of shards that can fairly be compared, with the runner's speed taken out."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

import numpy as np
import numpy.typing as npt

from dashboard.analysis.history import History, JobFacts
from dashboard.analysis.stretches import group_attempts, succeeded
from dashboard.analysis.timings import Timings
from ingest.columns import OUTCOME_CODES

# A run lacks a shard when most of this many runs around it have more.
NEIGHBOURS = 5
# A failed shard still counts when its run has this share of the usual number of items.
COMPLETE_SHARE = 0.98


@dataclass(frozen=True)
class Shard:
    point: int
    job: int
    facts: JobFacts
    speed: float
    cold: bool
    seconds: float  # its wall time on a typical runner

    def item_seconds(self, history: History) -> npt.NDArray[np.float64]:
        """Each item's time in this shard on a typical runner; 0 for steps and for the other shards' items."""
        seconds = history.number("seconds")[self.point]
        seconds = np.where(np.isnan(seconds), history.number("compile_seconds")[self.point], seconds)
        mine = (history.job[self.point] == self.job) & ~history.of_kind("step") & ~np.isnan(seconds)
        return np.where(mine, seconds, 0).astype(np.float64) / self.speed


@dataclass
class ShardedRun:
    point: int  # its first attempt
    shards: list[Shard]  # empty when the run cannot be judged

    @cached_property
    def mean(self) -> float:
        return fmean(shard.seconds for shard in self.shards)

    @cached_property
    def slowest(self) -> Shard:
        return max(self.shards, key=lambda shard: shard.seconds)


def read_runs(history: History, timings: Timings, head: int | None = None) -> list[ShardedRun]:
    """One entry a run, or none for a stream without shards. The points from `head` on are the last run."""
    if not any(job.shard is not None for point in history.points for job in point.jobs):
        return []
    groups = group_attempts(history, head) + ([] if head is None else [range(head, len(history.points))])
    runs = [_latest_shards(history, timings, group) for group in groups]
    faults = zip(_lacking(runs), _cut_short(history, groups, runs), _unusually_cold(runs), strict=True)
    return [
        ShardedRun(group.start, [] if any(fault) else run)
        for group, run, fault in zip(groups, runs, faults, strict=True)
    ]


def _latest_shards(history: History, timings: Timings, attempts: range) -> list[Shard]:
    shards: dict[int, Shard] = {}
    for point in attempts:
        for job, facts in enumerate(history.points[point].jobs):
            speed, cold = float(timings.speed[point][job]), bool(timings.cold_jobs[point][job])
            shard = Shard(point, job, facts, speed, cold, (facts.seconds or 0) / speed)
            if not facts.seconds:
                shard = Shard(point, job, facts, speed, cold, float(shard.item_seconds(history).sum()))
            number = facts.shard or 0
            if number not in shards or succeeded(facts) or not succeeded(shards[number].facts):
                shards[number] = shard
    return [shards[number] for number in sorted(shards)]


def _around(index: int, count: int) -> slice:
    start = max(0, min(index - NEIGHBOURS // 2, count - NEIGHBOURS))
    return slice(start, start + NEIGHBOURS)


def _lacking(runs: list[list[Shard]]) -> list[bool]:
    names = [{shard.facts.name for shard in run} for run in runs]
    lacking = []
    for index, run in enumerate(runs):
        numbers, near = [shard.facts.shard or 0 for shard in run], names[_around(index, len(runs))]
        gaps = not run or numbers[0] > 1 or numbers[-1] - numbers[0] >= len(numbers)
        alone = len(run) == 1 and run[0].facts.shard is not None
        fewer = sum(names[index] < other for other in near) >= len(near) / 2
        lacking.append(gaps or alone or fewer or not all(shard.seconds for shard in run))
    return lacking


def _cut_short(history: History, groups: list[range], runs: list[list[Shard]]) -> list[bool]:
    """A shard that failed has a true time only if it ran all of its tests and none of them hung."""
    failed = [[shard for shard in run if not succeeded(shard.facts)] for run in runs]
    if not any(failed):
        return [False] * len(runs)
    finer = ~history.of_kind("step")
    counts = [np.count_nonzero((history.job[g.start : g.stop] >= 0).any(axis=0) & finer) for g in groups]

    def whole(index: int, shard: Shard) -> bool:
        mine = (history.job[shard.point] == shard.job) & finer
        hung = (history.outcomes[shard.point][mine] == OUTCOME_CODES["timeout"]).any()
        usual = median(counts[_around(index, len(runs))])
        return bool(shard.facts.conclusion == "failure" and mine.any() and not hung) and (
            counts[index] >= COMPLETE_SHARE * usual
        )

    return [not all(whole(index, shard) for shard in shards) for index, shards in enumerate(failed)]


def _unusually_cold(runs: list[list[Shard]]) -> list[bool]:
    """A lost cache is a finding of its own. A shard that is never warm is simply slow."""
    warm = Counter(shard.facts.shard for run in runs for shard in run if not shard.cold)

    def lost(run: list[Shard]) -> bool:
        enough = len(runs) / 2 if all(shard.cold for shard in run) else 0
        return any(shard.cold and warm[shard.facts.shard] > enough for shard in run)

    return [lost(run) for run in runs]
