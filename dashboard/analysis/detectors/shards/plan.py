"""A balanced plan for a sharded job, and its tests' durations in the form that pytest-split reads.

The plan is the split that pytest-split's `least_duration` makes of those durations, so both save the same. Runs that
failed or were stopped count for the tests that they reached, and never show that a test is gone.
"""

import heapq
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from dashboard.analysis.detectors.shards.runs import Shard, ShardedRun, read_runs
from dashboard.analysis.model.history import History
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.stats.robust import Floats, Ints, Mask
from dashboard.analysis.timings.fit import Timings
from ingest.schema.columns import OUTCOME_CODES
from ingest.schema.kinds import Level
from ingest.schema.node_ids import doubts, node_id

DEALT_TESTS = 2000  # beyond the longest of these, tests are small enough to fill any gap
PARTIAL_LISTS = {"plugin", "pytest"}  # readers of logs that may name only the slowest tests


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
    runs: int  # how many it rests on
    durations: dict[str, float]  # by test name
    warnings: list[str]

    @property
    def slowest_now(self) -> float:
        return max(shard.seconds_now for shard in self.shards)

    @property
    def slowest_planned(self) -> float:
        return max(shard.seconds_planned for shard in self.shards)

    @property
    def saving(self) -> float:
        return max(self.slowest_now - self.slowest_planned, 0.0)


def plan_shards(history: History, timings: Timings) -> ShardPlan | None:
    """For the shards of the latest run that has all of its own. None without such a run, or without times for tests."""
    runs = read_runs(history, timings)
    if not (full := [run for run in runs if len(run.arrived) > 1 and not run.lacks_shards]):
        return None
    tests, layout = _Tests(history, runs), full[-1].arrived
    if not tests.seconds.any():
        return None
    alike = [run for run in full if _numbers(run) == _numbers(full[-1])]
    (pace, outside), places = tests.overheads(alike), tests.places(alike)

    def wall(extra: float, own: Floats) -> float:
        return float(extra + max(pace * own.sum(), own.max(initial=0)))

    shards = []
    for place, (shard, dealt) in enumerate(zip(layout, _deal(tests.seconds, len(layout)), strict=True)):
        now, names = tests.seconds[places == place], [tests.names[test] for test in dealt]
        walls = wall(outside[place], now), wall(outside[place], tests.seconds[dealt])
        shards.append(PlannedShard(shard.facts.name, shard.facts.shard, *walls, len(now), names))
    durations = dict(zip(tests.names, tests.seconds.tolist(), strict=True))
    return ShardPlan(shards, min(len(runs), FEW_RUNS), durations, tests.warnings())


@dataclass(frozen=True)
class UnshardedJob:
    """A job that has no shards yet."""

    names: list[str]  # of its tests
    seconds: Floats
    pace: float
    outside: float  # the seconds that each shard would spend again
    warnings: list[str]

    @cached_property
    def durations(self) -> dict[str, float]:
        return dict(zip(self.names, self.seconds.tolist(), strict=True))

    def seconds_in(self, shards: int) -> float:
        """The slowest shard's wall time."""
        seconds = np.sort(self.seconds)[::-1]
        fullest = max(seconds[tests].sum() for tests in _deal(seconds[:DEALT_TESTS], shards))
        return float(self.outside + max(self.pace * max(fullest, seconds.sum() / shards), seconds[0]))


def read_unsharded_job(history: History) -> UnshardedJob | None:
    """From runs of one job each. None unless they timed its tests."""
    history = history.take_items(np.flatnonzero(history.of_kind("test")).tolist())
    runs = []
    for row, point in enumerate(history.points):
        job = Shard(row, 0, point.jobs[0], 1, False, 0)
        job = replace(job, seconds=job.facts.seconds or float(job.item_seconds(history).sum()))
        runs.append(ShardedRun(row, [job] if job.facts.ended_well else [], [job]))
    if not runs or not (tests := _Tests(history, runs)).seconds.any():
        return None
    pace, [outside] = tests.overheads(runs)
    return UnshardedJob(tests.names, tests.seconds, pace, outside, tests.warnings())


def durations_by_id(durations: dict[str, float]) -> dict[str, float]:
    """The content of `.test_durations`, to be written as JSON."""
    return dict(sorted((node_id(name), seconds) for name, seconds in durations.items()))


class _Tests:
    """A job's current tests: those of its last whole run, and any that has run since."""

    def __init__(self, history: History, runs: list[ShardedRun]) -> None:
        self._history, self._runs = history, runs
        tests = history.of_kind("test")
        self._dealt = tests if tests.any() else history.at_level(Level.FINE)
        pairs = enumerate(pairwise([runs[0], *runs]))
        self._last_whole = max((at for at, pair in pairs if self._is_whole(*pair)), default=None)
        since = [self._in(shard) for run in runs[self._last_whole :] for shard in run.arrived]
        self._columns = np.flatnonzero(np.any(since, axis=0))
        self.names = [history.names[column] for column in self._columns.tolist()]

    @cached_property
    def seconds(self) -> Floats:
        """Each test's median over its last few passes in runs that can be judged, or else over the best there is."""
        times = np.array([np.sum([*map(self._times, run.arrived)], axis=0)[self._columns] for run in self._runs])
        failing = self._history.failing()[:, self._columns]
        passed = ~np.array([failing[run.arrived[-1].point] for run in self._runs])
        judged = np.array([[bool(run.shards)] for run in self._runs])
        timed = times > 0
        usable = timed
        for better in (timed & passed, timed & passed & judged):
            usable = np.where(better.any(axis=0), better, usable)
        return np.nan_to_num(_usual(np.where(usable, times, robust.NAN))).round(4)

    def overheads(self, runs: list[ShardedRun]) -> tuple[float, list[float]]:
        """The wall time that a second of tests takes (under xdist, less than one), and each shard's time outside tests.

        A shard that never got to its end is taken to be like the others.
        """
        judged = [run for run in runs if run.shards]
        shards = [run.arrived for run in judged or runs]
        walls = np.array([[shard.seconds if self._ended(shard) else robust.NAN for shard in run] for run in shards])
        tests = np.array([[self._times(shard).sum() for shard in run] for run in shards])
        pace = 1 / float(np.fmax(1, _usual(robust.highest((tests / walls).T)[:, None])[0]))
        outside = np.maximum(_usual(walls - pace * tests), 0)
        others = np.nan_to_num(robust.median(outside[:, None]))
        return pace, np.where(np.isnan(outside), others, outside).tolist()

    def places(self, runs: list[ShardedRun]) -> Ints:
        """Where among these runs' shards each test last ran. One that none reached is in a shard that was cut short."""
        cut_short = (place for place, shard in enumerate(runs[-1].arrived) if not shard.facts.ended_well)
        places = np.full(len(self._columns), next(cut_short, 0))
        for run in runs:
            for place, shard in enumerate(run.arrived):
                places[self._in(shard)[self._columns]] = place
        return places

    def warnings(self) -> list[str]:
        found, formats = [], {name for run in self._runs for shard in run.arrived for name in shard.facts.formats}
        if self._last_whole is None:
            found.append("No recent run passed in full, so a test that none of them reached is missing.")
        if formats & PARTIAL_LISTS and "junit" not in formats:
            found.append("The tests come from logs, which may leave out the quick ones. Upload JUnit reports for all.")
        if found:
            found[-1] += " pytest-split still runs such a test. With another runner, give it to any shard."
        return found + doubts(self.names)

    def _in(self, shard: Shard) -> Mask:
        mask: Mask = (self._history.job[shard.point] == shard.job) & self._dealt
        return mask

    def _times(self, shard: Shard) -> Floats:
        return np.where(self._dealt, shard.item_seconds(self._history), 0)

    def _is_whole(self, earlier: ShardedRun, run: ShardedRun) -> bool:
        """Whether a test that it lacks is gone. The first run of new shards may still be waiting for the last ones."""
        finished = all(shard.facts.ended_well and self._in(shard).any() for shard in run.arrived)
        return finished and not run.lacks_shards and (run.has_all_items or _numbers(earlier) == _numbers(run))

    def _ended(self, shard: Shard) -> bool:
        """Whether its time is its tests' and its chores'. One that failed with no failed test may have hung."""
        outcomes = self._history.outcomes[shard.point][self._in(shard)]
        failed_test = np.isin(outcomes, [OUTCOME_CODES["failed"], OUTCOME_CODES["error"]]).any()
        only_failed = shard.facts.conclusion == "failure" and failed_test and OUTCOME_CODES["timeout"] not in outcomes
        return bool(len(outcomes) and shard.seconds and (shard.facts.ended_well or only_failed))


def _usual(values: Floats) -> Floats:
    return robust.median(robust.latest(values, FEW_RUNS))


def _numbers(run: ShardedRun) -> list[int | None]:
    return [shard.facts.shard for shard in run.arrived]


def _deal(seconds: Floats, shards: int) -> list[list[int]]:
    """Longest first, each to the shard that has least so far. pytest-split knows nothing of time outside tests."""
    dealt: list[list[int]] = [[] for _ in range(shards)]
    lightest = [(0.0, shard) for shard in range(shards)]
    order = np.argsort(-seconds, kind="stable")
    for test, length in zip(order.tolist(), seconds[order].tolist(), strict=True):
        load, shard = lightest[0]
        heapq.heapreplace(lightest, (load + length, shard))
        dealt[shard].append(test)
    return dealt
