"""A balanced plan for a sharded job, and its tests' durations in the form that pytest-split reads.

A test's duration is its median over the last `FEW_RUNS` runs that can be judged, with the runner's speed taken out.
Tests go, longest first, to the shard that has least so far. Each shard keeps the time that it spends outside its tests.
"""

import heapq
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dashboard.analysis.detectors.shards.runs import Shard, ShardedRun, read_runs
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.stats.robust import Floats, Ints
from dashboard.analysis.timings.fit import Timings
from ingest.schema.kinds import Level
from ingest.schema.node_ids import node_id

DEALT_TESTS = 2000  # beyond the longest of these, tests are small enough to fill any gap


@dataclass(frozen=True)
class PlannedShard:
    job: str
    shard: int | None
    seconds_now: float
    seconds_planned: float
    tests_now: int
    names: list[str]  # the tests that the plan gives it, longest first


@dataclass(frozen=True)
class ShardPlan:
    shards: list[PlannedShard]
    saving: float  # seconds by which the slowest shard would finish sooner
    runs: int  # how many it rests on
    durations: dict[str, float]  # by test name


def plan_shards(history: History, timings: Timings) -> ShardPlan | None:
    """None unless some run has all of its shards, and times for their tests."""
    judged = [run for run in read_runs(history, timings) if len(run.shards) > 1]
    runs = [run for run in judged[-FEW_RUNS:] if len(run.shards) == len(judged[-1].shards)]
    if not runs or not any(shard.item_seconds(history).any() for shard in runs[-1].shards):
        return None
    members = np.array([history.job[shard.point] == shard.job for shard in runs[-1].shards])
    columns = np.flatnonzero(members.any(axis=0) & history.at_level(Level.FINE))
    names, seconds = [history.names[column] for column in columns.tolist()], _median_seconds(history, runs, columns)
    pace, outside = _overheads(history, runs)

    def wall(extra: float, own: Floats) -> float:
        return float(extra + max(pace * own.sum(), own.max(initial=0)))

    shards = []
    parts = zip(runs[-1].shards, outside, members[:, columns], _deal(pace * seconds, outside), strict=True)
    for shard, extra, now, dealt in parts:
        walls, tests = (wall(extra, seconds[now]), wall(extra, seconds[dealt])), [names[test] for test in dealt]
        shards.append(PlannedShard(shard.facts.name, shard.facts.shard, *walls, int(now.sum()), tests))
    saving = max(shard.seconds_now for shard in shards) - max(shard.seconds_planned for shard in shards)
    return ShardPlan(shards, max(saving, 0.0), len(runs), dict(zip(names, seconds.round(4).tolist(), strict=True)))


@dataclass(frozen=True)
class UnshardedJob:
    """A job that has no shards yet."""

    names: list[str]  # of its tests
    seconds: Floats
    pace: float
    outside: float  # the seconds that each shard would spend again

    @cached_property
    def durations(self) -> dict[str, float]:
        return dict(zip(self.names, self.seconds.tolist(), strict=True))

    def seconds_in(self, shards: int) -> float:
        """The slowest shard's wall time."""
        seconds = np.sort(self.seconds)[::-1]
        fullest = max(seconds[tests].sum() for tests in _deal(seconds[:DEALT_TESTS], [0.0] * shards))
        return float(self.outside + max(self.pace * max(fullest, seconds.sum() / shards), seconds[0]))


def read_unsharded_job(history: History) -> UnshardedJob | None:
    """From finished runs of one job each. None unless the latest timed its tests."""
    tests = history.take_items(np.flatnonzero(history.of_kind("test") & history.present()[-1]).tolist())
    jobs = [Shard(row, 0, point.jobs[0], 1, False, 0) for row, point in enumerate(tests.points)][-FEW_RUNS:]
    timed = [(job, total) for job in jobs if (total := float(job.item_seconds(tests).sum()))]
    if not timed:
        return None
    runs = [ShardedRun(job.point, [replace(job, seconds=job.facts.seconds or total)]) for job, total in timed]
    seconds = _median_seconds(tests, runs, np.arange(len(tests.names)))
    pace, [outside] = _overheads(tests, runs)
    return UnshardedJob(tests.names, seconds.round(4), pace, outside)


def durations_by_id(durations: dict[str, float]) -> dict[str, float]:
    """The content of `.test_durations`, to be written as JSON."""
    return dict(sorted((node_id(name), seconds) for name, seconds in durations.items()))


def _overheads(history: History, runs: list[ShardedRun]) -> tuple[float, list[float]]:
    """The wall time that a second of tests takes (under xdist, less than one), and each shard's time outside tests."""
    walls = np.array([[shard.seconds for shard in run.shards] for run in runs])
    tests = np.array([[shard.item_seconds(history).sum() for shard in run.shards] for run in runs])
    pace = 1 / max(1.0, float(np.median((tests / walls).max(axis=1))))
    return pace, np.maximum(np.median(walls - pace * tests, axis=0), 0).tolist()


def _median_seconds(history: History, runs: list[ShardedRun], columns: Ints) -> Floats:
    """Over the runs that timed the test; a test that none timed, such as a skipped one, costs nothing."""
    times = np.sort([sum(shard.item_seconds(history)[columns] for shard in run.shards) for run in runs], axis=0)
    untimed, tests = np.minimum((times == 0).sum(axis=0), len(runs) - 1), np.arange(len(columns))
    middle = len(runs) - 1 + untimed
    return np.asarray((times[middle // 2, tests] + times[(middle + 1) // 2, tests]) / 2)


def _deal(seconds: Floats, loads: list[float]) -> list[list[int]]:
    dealt: list[list[int]] = [[] for _ in loads]
    lightest = sorted((float(load), shard) for shard, load in enumerate(loads))
    order = np.argsort(-seconds, kind="stable")
    for test, length in zip(order.tolist(), seconds[order].tolist(), strict=True):
        load, shard = lightest[0]
        heapq.heapreplace(lightest, (load + length, shard))
        dealt[shard].append(test)
    return dealt
