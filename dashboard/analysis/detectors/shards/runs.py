"""A sharded stream's runs as sets of shards that can fairly be compared, with the runner's speed taken out."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import numpy.typing as npt

from dashboard.analysis.model.history import History, JobFacts
from dashboard.analysis.model.stretches import group_attempts, reduce_attempts
from dashboard.analysis.stats.amounts import COMPLETE_SHARE, SIDE_RUNS
from dashboard.analysis.timings.fit import Timings
from ingest.schema.columns import OUTCOME_CODES
from ingest.schema.conclusions import STOPPED
from ingest.schema.kinds import Level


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
        mine = (history.job[self.point] == self.job) & history.at_level(Level.FINE) & ~np.isnan(seconds)
        return np.where(mine, seconds, 0).astype(np.float64) / self.speed


@dataclass
class ShardedRun:
    point: int  # its first attempt
    shards: list[Shard]  # empty when the run cannot be judged
    arrived: list[Shard]  # judged or not
    lacks_shards: bool = False
    has_all_items: bool = True

    @cached_property
    def mean(self) -> float:
        return sum(shard.seconds for shard in self.shards) / len(self.shards)

    @cached_property
    def slowest(self) -> Shard:
        return max(self.shards, key=lambda shard: shard.seconds)


def read_runs(history: History, timings: Timings, head: int | None = None) -> list[ShardedRun]:
    """One entry a run, or none for a stream without shards. The points from `head` on are the last run."""
    if not any(job.shard is not None for point in history.points for job in point.jobs):
        return []
    groups = group_attempts(history, head)
    runs = [_latest_shards(history, timings, group) for group in groups]
    complete = _has_all_items(history, groups)
    faults = zip(_lacking(runs, complete), _cut_short(history, runs, complete), _unusually_cold(runs), strict=True)
    return [
        ShardedRun(group.start, [] if any(fault) else run, run, fault[0], whole)
        for group, run, whole, fault in zip(groups, runs, complete, faults, strict=True)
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
            if number not in shards or facts.ended_well or not shards[number].facts.ended_well:
                shards[number] = shard
    return [shards[number] for number in sorted(shards)]


def _around(index: int) -> slice:
    return slice(max(0, index - SIDE_RUNS), index + SIDE_RUNS + 1)


def _has_all_items(history: History, groups: list[range]) -> list[bool]:
    """False too for a run without items, of which nothing is known."""
    present = reduce_attempts(np.logical_or, history.present(), groups) & history.at_level(Level.FINE)
    counts = [int(np.count_nonzero(row)) for row in present]
    return [count > 0 and count >= COMPLETE_SHARE * max(counts[_around(run)]) for run, count in enumerate(counts)]


def _lacking(runs: list[list[Shard]], complete: list[bool]) -> list[bool]:
    """Fewer shards that run all of the tests between them are a new layout, not a gap."""
    names = [{shard.facts.name for shard in run} for run in runs]
    lacking = []
    for index, run in enumerate(runs):
        numbers = [shard.facts.shard or 0 for shard in run]
        gaps = not run or numbers[0] > 1 or numbers[-1] - numbers[0] >= len(numbers)
        alone = len(run) == 1 and run[0].facts.shard is not None
        fewer = not complete[index] and any(names[index] < other for other in names[_around(index)])
        lacking.append(gaps or alone or fewer or not all(shard.seconds for shard in run))
    return lacking


def _cut_short(history: History, runs: list[list[Shard]], complete: list[bool]) -> list[bool]:
    """A shard that failed has a true time only if it ran all of its tests and none of them hung. One that was stopped
    after all the others had finished, as at a time limit, would have taken longer still."""

    def is_telling(shard: Shard, run: list[Shard], complete: bool) -> bool:
        if shard.facts.conclusion in STOPPED:
            return all(other.facts.ended_well and other.seconds < shard.seconds for other in run if other is not shard)
        if shard.facts.conclusion != "failure" or not complete:
            return shard.facts.ended_well
        hung = history.outcomes[shard.point] == OUTCOME_CODES["timeout"]
        return shard.job not in history.job[shard.point][hung]

    return [not all(is_telling(shard, run, whole) for shard in run) for run, whole in zip(runs, complete, strict=True)]


def _unusually_cold(runs: list[list[Shard]]) -> list[bool]:
    """A lost cache is a finding of its own. A shard that is never warm is simply slow."""
    warm = Counter(shard.facts.shard for run in runs for shard in run if not shard.cold)

    def lost(run: list[Shard]) -> bool:
        enough = len(runs) / 2 if all(shard.cold for shard in run) else 0
        return any(shard.cold and warm[shard.facts.shard] > enough for shard in run)

    return [lost(run) for run in runs]
