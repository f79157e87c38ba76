"""Slow shards: one job of a sharded group keeps the whole run waiting.

Each shard's wall time is divided by its runner's speed. A shard is slow at `shard_ratio` times the run's mean and
`shard_seconds` over it, and costs its time over the mean. On a branch that must hold for `min_runs` runs in a row, for
the same shard or for the same tests as they move between shards. It is over after `min_runs` runs clearly under the
line.

A run is not judged when a shard is missing, was cut short before the others ended, or lost a cache that it usually has.
A re-run replaces the shards that ran again.
"""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

import numpy as np

from dashboard.analysis.detectors.shards.runs import Shard, ShardedRun, read_runs
from dashboard.analysis.model.context import Context, Thresholds
from dashboard.analysis.model.events import Event, ItemChange
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import item_change
from dashboard.analysis.model.stretches import Standing, find_stretches, first_clear
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.analysis.timings.fit import Timings
from ingest.schema.conclusions import STOPPED
from ingest.schema.results import Json

# A slow shard is over once its time over the mean is under this share of what it takes to be flagged.
CLEAR_SHARE = 0.8
# One run under this share of what the shard used to cost shows a rebalance.
MENDED_SHARE = 0.5
# Another shard continues a finding when this share of its test time was in the slow shard of the run before.
SAME_TESTS_SHARE = 0.5
NAMED_ITEMS = 10


def on_branch(history: History, timings: Timings, context: Context) -> list[Event]:
    runs, limits = read_runs(history, timings), context.thresholds
    events = []
    for first, end in _stretches(history, runs, limits):
        slow = [run for run in runs[first:end] if _verdict(run, limits) == Standing.HOLDS]
        event = _describe(history, slow, runs[first].point, None if end is None else runs[end].point)
        latest = next(run for run in reversed(runs) if run.shards)
        if end is None and is_mended(latest.slowest.seconds - latest.mean, event.seconds_lost):
            event.evidence["closes_after"] = limits.min_runs
        events.append(event)
    return events


def on_pull(history: History, head: int, timings: Timings, context: Context) -> list[Event]:
    runs, limits = read_runs(history, timings, head), context.thresholds
    if not runs or _verdict(runs[-1], limits) != Standing.HOLDS:
        return []
    event = _describe(history, runs[-1:], head, None)
    base = [_verdict(run, limits) for run in runs[:-1] if run.shards][-limits.min_runs :]
    # A base that hovers at the line has the same imbalance, whichever side of it each run fell.
    event.inherited = bool(base) and base[-1] != Standing.CLEAR and base.count(Standing.CLEAR) <= len(base) / 2
    event.inherited |= base.count(Standing.HOLDS) > len(base) / 2
    return [event]


def find_end(event: Event, history: History, timings: Timings, context: Context) -> int | None:
    if not any(job.shard is not None for point in history.points for job in point.jobs):
        return 0
    runs, limits = read_runs(history, timings), context.thresholds
    end = first_clear([_verdict(run, limits) for run in runs], limits.min_runs)
    return None if end is None else runs[end].point


def is_mended(seconds_over_mean: float, cost: float | None) -> bool:
    """A run no longer shows what a slow shard cost. Its finding waits for a few more before it closes."""
    return bool(seconds_over_mean < MENDED_SHARE * (cost or 0))


def _line(run: ShardedRun, limits: Thresholds) -> float:
    """How far over the mean a shard must be."""
    return max((limits.shard_ratio - 1) * run.mean, limits.shard_seconds)


def _verdict(run: ShardedRun, limits: Thresholds) -> Standing:
    if not run.shards:
        return Standing.UNKNOWN
    over, line = run.slowest.seconds - run.mean, _line(run, limits)
    return (
        Standing.HOLDS if over >= line and over > 0 else Standing.NEAR if over >= CLEAR_SHARE * line else Standing.CLEAR
    )


def _stretches(history: History, runs: list[ShardedRun], limits: Thresholds) -> Iterator[tuple[int, int | None]]:
    """A different shard being slow in each run is chance, so a stretch opens only on runs that continue each other."""
    verdicts = [_verdict(run, limits) for run in runs]
    for first, end in find_stretches(verdicts, limits.min_runs, limits.min_runs):
        streak: list[int] = []
        for index in range(first, len(runs) if end is None else end):
            if verdicts[index] == Standing.HOLDS:
                continues = streak and _continues(history, runs[streak[-1]], runs[index], limits)
                streak = [*streak, index] if continues else [index]
            elif verdicts[index] != Standing.UNKNOWN:
                streak = []
            if len(streak) >= limits.min_runs:
                yield streak[0], end
                break


def _continues(history: History, earlier: ShardedRun, run: ShardedRun, limits: Thresholds) -> bool:
    was_slow = [shard for shard in earlier.shards if shard.seconds - earlier.mean >= _line(earlier, limits)]
    if any(shard.facts.shard == run.slowest.facts.shard for shard in was_slow):
        return True
    seconds = run.slowest.item_seconds(history)
    shared = sum(seconds[history.job[shard.point] == shard.job].sum() for shard in was_slow)
    return bool(shared > SAME_TESTS_SHARE * seconds.sum())


def _describe(history: History, slow: Sequence[ShardedRun], first: int, end: int | None) -> Event:
    recent, latest = slow[-SIDE_RUNS:], slow[-1]
    mean, lost = median(run.mean for run in recent), median(run.slowest.seconds - run.mean for run in recent)
    # A shard that was stopped may have hung, which is no work outside its tests.
    telling = next((run for run in reversed(slow) if run.slowest.facts.conclusion not in STOPPED), latest)
    items = _largest_items(history, telling.slowest)
    shards = [{"job": s.facts.name, "shard": s.facts.shard, "seconds": round(s.seconds, 1)} for s in latest.shards]
    evidence = {"shard": latest.slowest.facts.shard, "runs": len(slow), "shards": shards}
    evidence |= {"stopped": latest.slowest.facts.conclusion in STOPPED, **_explain(history, telling, items)}
    return Event("slow-shard", None, latest.slowest.facts.name, first, end, items, mean, mean + lost, lost, evidence)


def _largest_items(history: History, shard: Shard) -> list[ItemChange]:
    seconds = shard.item_seconds(history)
    count = min(NAMED_ITEMS, int(np.count_nonzero(seconds)))
    largest: list[int] = np.argpartition(-seconds, count - 1)[:count].tolist() if count else []
    columns = sorted(largest, key=lambda column: (-seconds[column], history.names[column]))
    return [item_change(history, column, after=round(float(seconds[column]), 3)) for column in columns]


def _explain(history: History, run: ShardedRun, items: list[ItemChange]) -> Json:
    if not items:
        return {"why": "untimed"}
    work = [float(shard.item_seconds(history).sum()) for shard in run.shards]
    own = work[run.shards.index(run.slowest)]
    if own - fmean(work) < (run.slowest.seconds - run.mean) / 2:
        return {"why": "hung" if run.slowest.facts.conclusion in STOPPED else "outside tests"}
    return {"why": "one test" if (items[0].after or 0) > fmean(work) else "uneven", "test_share": own / sum(work)}
