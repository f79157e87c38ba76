"""A balanced plan for a sharded job, and its tests' durations in the form that pytest-split reads.

A test's duration is its median over the last `PLAN_RUNS` runs that can be judged, with the runner's speed taken out.
Tests go, longest first, to the shard that has least so far. Each shard keeps the time that it spends outside its tests.
"""

import heapq
from dataclasses import dataclass
from statistics import median

import numpy as np
import numpy.typing as npt

from dashboard.analysis.history import History
from dashboard.analysis.shard_runs import ShardedRun, read_runs
from dashboard.analysis.timings import Timings
from ingest.naming import location

PLAN_RUNS = 5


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

    def test_durations(self) -> dict[str, float]:
        """The content of `.test_durations`, to be written as JSON."""
        return dict(sorted((node_id(name), seconds) for name, seconds in self.durations.items()))


def plan_shards(history: History, timings: Timings) -> ShardPlan | None:
    """None unless some run has all of its shards, and times for their tests."""
    judged = [run for run in read_runs(history, timings) if len(run.shards) > 1]
    runs = [run for run in judged[-PLAN_RUNS:] if len(run.shards) == len(judged[-1].shards)]
    if not runs:
        return None
    latest = [shard.item_seconds(history) for shard in runs[-1].shards]
    columns = np.flatnonzero(
        np.any([history.job[shard.point] == shard.job for shard in runs[-1].shards], axis=0) & ~history.of_kind("step")
    )
    if not np.any(latest):
        return None
    seconds = _median_seconds(history, runs, columns)
    # Under xdist a shard's tests add up to more than its wall time.
    pace = min(
        1.0, *(shard.seconds / own.sum() for shard, own in zip(runs[-1].shards, latest, strict=True) if own.any())
    )
    outside = [
        max(
            0.0,
            median(run.shards[index].seconds - pace * run.shards[index].item_seconds(history).sum() for run in runs),
        )
        for index in range(len(latest))
    ]
    shards = []
    for shard, extra, dealt in zip(runs[-1].shards, outside, _deal(pace * seconds, outside), strict=True):
        now = history.job[shard.point, columns] == shard.job
        walls = [extra + max(pace * own.sum(), own.max(initial=0)) for own in (seconds[now], seconds[dealt])]
        names = [history.names[column] for column in columns[dealt].tolist()]
        shards.append(
            PlannedShard(shard.facts.name, shard.facts.shard, float(walls[0]), float(walls[1]), int(now.sum()), names)
        )
    saving = max(shard.seconds_now for shard in shards) - max(shard.seconds_planned for shard in shards)
    durations = dict(
        zip([history.names[column] for column in columns.tolist()], seconds.round(4).tolist(), strict=True)
    )
    return ShardPlan(shards, max(saving, 0.0), len(runs), durations)


def _median_seconds(history: History, runs: list[ShardedRun], columns: npt.NDArray[np.intp]) -> npt.NDArray[np.float64]:
    """Over the runs that timed the test; a test that none timed, such as a skipped one, costs nothing."""
    times = np.sort([sum(shard.item_seconds(history)[columns] for shard in run.shards) for run in runs], axis=0)
    untimed, tests = np.minimum((times == 0).sum(axis=0), len(runs) - 1), np.arange(len(columns))
    middle = len(runs) - 1 + untimed
    return np.asarray((times[middle // 2, tests] + times[(middle + 1) // 2, tests]) / 2)


def _deal(seconds: npt.NDArray[np.float64], loads: list[float]) -> list[list[int]]:
    dealt: list[list[int]] = [[] for _ in loads]
    lightest = sorted((float(load), shard) for shard, load in enumerate(loads))
    order = np.argsort(-seconds, kind="stable")
    for test, length in zip(order.tolist(), seconds[order].tolist(), strict=True):
        load, shard = lightest[0]
        heapq.heapreplace(lightest, (load + length, shard))
        dealt[shard].append(test)
    return dealt


def node_id(name: str) -> str:
    """pytest's id for a test that JUnit or unittest named by module: `tests.test_a.TestA::test_b` gives
    `tests/test_a.py::TestA::test_b`. Such a name does not say where the file ends, so classes are known by their capital.
    """
    owner = location("test", name)
    if name.startswith(f"{owner}::"):
        test = name[len(owner) + 2 :]
    elif f" ({owner}" in name and "[" not in name:
        test = name.partition(" ")[0]
    else:
        return name
    parts = owner.split(".")
    if not owner or "/" in owner or parts[-1] == "py" or parts[0] == "__main__":
        return name
    modules = len(parts)
    while modules > 1 and parts[modules - 1].lstrip("_")[:1].isupper():
        modules -= 1
    return "::".join(["/".join(parts[:modules]) + ".py", *parts[modules:], test])
