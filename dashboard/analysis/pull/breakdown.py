"""Where the seconds went: a comparison's totals, item by item, split into parts that add up."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashboard.analysis.model.events import PARTS, ItemChange
from dashboard.analysis.model.history import ABSENT, History
from dashboard.analysis.model.items import item_change
from dashboard.analysis.pull.items import PARTLY_CACHED_RATIO, Watched
from dashboard.analysis.pull.whole_job import WholeJob
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import NEARLY_ALL
from dashboard.analysis.stats.robust import NAN, Floats, Mask
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.judged import SHORTEST_SECONDS
from dashboard.analysis.timings.speed import LEAST_ITEMS, standing_still

LARGEST_DELTAS = 50


@dataclass
class ItemSeconds:
    """Each item's whole seconds, as measured; NaN on the side that lacks it."""

    before: Floats  # its median in the last base runs
    after: Floats
    alike: Floats  # what the base took in the state that the run had it in; NaN where it never did
    cache: Floats  # the part of the difference that is cold against warm
    runner: Floats
    usually_cold: Mask

    @cached_property
    def sums(self) -> tuple[float, float]:
        return robust.total(self.before), robust.total(self.after)

    @cached_property
    def added(self) -> float:
        return robust.total(self.after[np.isnan(self.before)])

    @cached_property
    def removed(self) -> float:
        return robust.total(self.before[np.isnan(self.after)])

    @cached_property
    def cache_to_show(self) -> Floats:
        """An item that had less help and was quicker all the same does not owe that to the cache."""
        return np.where(self.usually_cold, self.cache, np.maximum(self.cache, 0))

    def rest(self) -> Floats:
        rest: Floats = robust.zeroed(self.after - self.before - self.cache - self.runner)
        return rest


def latest_seconds(history: History, start: int, stop: int | None = None) -> Floats:
    """Each item's seconds in the last of these points that has it."""
    return np.where(history.counted, robust.highest(robust.latest(history.cost()[start:stop], 1)), NAN)


def total_up(timings: Timings, head: int, recent_runs: int, job: WholeJob, watched: list[Watched]) -> ItemSeconds:
    history = timings.history
    after, recent = latest_seconds(history, head), slice(max(head - recent_runs, 0), head)
    last_run = int(timings.starts[timings.run_of[head - 1]])
    alike = _recent_level(timings, head, False, recent_runs)
    before, ran_cold, usually_cold = alike, *np.zeros((2, len(after)), np.bool_)
    if True in timings.states:
        ran_cold = _in_the_latest_attempt(timings.cold, history, head)
        usually_cold = 2 * timings.cold[recent].sum(axis=0) > robust.count(timings.seconds[recent])
        cold_level = _recent_level(timings, head, True, recent_runs)
        before, alike = (np.where(cold, cold_level, alike) for cold in (usually_cold, ran_cold))
    before = np.where(np.isnan(before), latest_seconds(history, recent.start, head), before)
    before[np.isnan(after) & (history.job[last_run:head] == ABSENT).all(axis=0)] = NAN
    for usual in (before, alike) if job.offset.any() else ():  # a step may do less, or more, on every pull request
        usual[job.steps] = np.maximum(usual[job.steps] + job.offset[1:], 0)
    known = {name for facts in history.points[last_run].jobs for name in facts.formats}
    if known and any(facts.formats - known for facts in history.points[head].jobs):
        after[np.isnan(before)] = NAN  # what a new reader finds was there before, unmeasured
    totals = ItemSeconds(before, after, alike, np.zeros_like(after), np.zeros_like(after), usually_cold)
    if True in timings.states or timings.warmth.mixed[head:].any():
        _find_cache_part(totals, ran_cold, _in_the_latest_attempt(timings.warmth.mixed, history, head), watched)
    _find_runner_part(totals, timings, head)
    return totals


def _in_the_latest_attempt(flags: Mask, history: History, head: int) -> Mask:
    """Of those that ran each item."""
    found: Mask = robust.latest(np.where(np.isnan(history.cost()[head:]), NAN, flags[head:]), 1)[0] == 1
    return found


def _find_cache_part(totals: ItemSeconds, ran_cold: Mask, mixed: Mask, watched: list[Watched]) -> None:
    alike, other_state = totals.alike, ran_cold != totals.usually_cold
    for part in watched:
        rare = (other_state & (ran_cold == part.cold))[part.columns]
        alike[part.columns[rare]] *= part.moved_since[rare]
    partly_cached = mixed | (other_state & ran_cold & (totals.after < PARTLY_CACHED_RATIO * alike))
    alike[partly_cached] = NAN
    owed = np.where(np.isnan(alike), totals.after, alike) - totals.before
    totals.cache = robust.zeroed(np.where(other_state | partly_cached, owed, 0))


def _find_runner_part(totals: ItemSeconds, timings: Timings, head: int) -> None:
    shards, ran = timings.history.job[head:].max(axis=0), ~np.isnan(robust.highest(timings.seconds[head:]))
    for shard in range(timings.history.has_job.shape[1]):
        own = ran & (shards == shard)
        if (factor := all_over_factor(totals.after[own], totals.alike[own], timings.thresholds.min_seconds)) != 1:
            totals.runner[own] = robust.zeroed(totals.alike[own] * (factor - 1))


def _recent_level(timings: Timings, head: int, cold: bool, recent_runs: int) -> Floats:
    """The median of each item's last few whole times in one state."""
    cost, fit = timings.history.cost(), ~np.isnan(timings.seconds[:head]) & (timings.cold[:head] == cold)
    recent = slice(max(head - recent_runs, 0), head)
    level = robust.median(np.where(fit[recent], cost[recent], NAN))
    sparse = np.flatnonzero((fit[recent].sum(axis=0) < min(3, head, recent_runs)) & fit.any(axis=0))
    if len(sparse):
        level[sparse] = robust.median(robust.latest(np.where(fit[:, sparse], cost[:head, sparse], NAN), recent_runs))
    return level


def all_over_factor(took: Floats, usual: Floats, least_seconds: float) -> float:
    """The factor that nearly all of these items have in common, as under a slow or fast runner; else 1."""
    if len(took) < LEAST_ITEMS - 1:
        return 1.0
    known = (usual >= min(least_seconds, float(robust.median(usual)))) & (usual > SHORTEST_SECONDS) & (took > 0)
    if np.count_nonzero(known) < LEAST_ITEMS - 1:
        return 1.0
    logs = np.log(took[known] / usual[known])
    common = float(robust.median(logs))
    along = logs * np.sign(common) >= abs(common) / 3
    if np.count_nonzero(along) / len(along) < NEARLY_ALL:
        return 1.0
    still = standing_still(logs)
    return float(np.exp(np.median(logs[still]) if still.any() else common))


def split_up(totals: ItemSeconds, own_work: Mask, break_seconds: float) -> dict[str, float]:
    """The code's part is what new graph breaks cost, and the whole change of `own_work`, the parts of a split file."""
    change = totals.after - totals.before
    others = ~(np.isnan(change) | own_work)
    parts = dict.fromkeys(PARTS, 0.0) | {"added": totals.added, "removed": 0.0 - totals.removed}
    parts["code"] = robust.total(change[own_work]) + break_seconds
    parts["cache"], parts["runner"] = float(totals.cache_to_show[others].sum()), float(totals.runner[others].sum())
    parts["unexplained"] = totals.sums[1] - totals.sums[0] - sum(parts.values())
    return parts


def largest_deltas(history: History, totals: ItemSeconds) -> list[ItemChange]:
    sizes = np.abs(robust.zeroed(totals.after) - robust.zeroed(totals.before))
    columns = (sizes >= SHORTEST_SECONDS).nonzero()[0]
    if len(columns) > LARGEST_DELTAS:
        columns = np.sort(columns[np.argpartition(-sizes[columns], LARGEST_DELTAS)[:LARGEST_DELTAS]])
    columns = columns[(-sizes[columns]).argsort(kind="stable")]
    figures = (values[columns].tolist() for values in (sizes, totals.before, totals.after, totals.cache_to_show))
    deltas = []
    for column, size, before, after, cache in zip(columns.tolist(), *figures, strict=True):
        note = "added" if math.isnan(before) else "removed" if math.isnan(after) else ""
        if not note and abs(cache) > size / 2:
            note = "warm" if cache < 0 else "cold" if totals.alike[column] > 0 else "cache missed"
        sides = None if note == "added" else before, None if note == "removed" else after
        deltas.append(item_change(history, column, *sides, note))
    return deltas
