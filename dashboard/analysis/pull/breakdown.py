"""Where the seconds went: a comparison's totals, item by item, split into parts that add up."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.events import PARTS, ItemChange
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import item_change
from dashboard.analysis.pull.items import PARTLY_CACHED_RATIO, Watched
from dashboard.analysis.pull.whole_job import WholeJob
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import NEARLY_ALL
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.judged import SHORTEST_SECONDS, counted_items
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

    def cache_to_show(self) -> Floats:
        """An item that had less help and was quicker all the same does not owe that to the cache."""
        return np.where(self.usually_cold, self.cache, np.maximum(self.cache, 0))

    def rest(self) -> Floats:
        rest: Floats = robust.zeroed(self.after - self.before - self.cache - self.runner)
        return rest


def latest_seconds(history: History, start: int, stop: int | None = None) -> Floats:
    """Each item's seconds in the last of these points that has it."""
    return np.where(counted_items(history), robust.highest(robust.latest(history.cost()[start:stop], 1)), NAN)


def total_up(timings: Timings, head: int, recent_runs: int, job: WholeJob, watched: list[Watched]) -> ItemSeconds:
    history = timings.history
    after, recent = latest_seconds(history, head), slice(max(head - recent_runs, 0), head)
    last_run = int(timings.starts[timings.run_of[head - 1]])
    levels = {cold: _recent_level(timings, head, cold, recent_runs) for cold in timings.states}
    ran_cold = robust.latest(np.where(np.isnan(history.cost()[head:]), NAN, timings.cold[head:]), 1)[0] == 1
    usually_cold = 2 * timings.cold[recent].sum(axis=0) > robust.count(timings.seconds[recent])
    before, alike = (np.where(cold, levels.get(True, NAN), levels[False]) for cold in (usually_cold, ran_cold))
    before = np.where(np.isnan(before), latest_seconds(history, recent.start, head), before)
    before[np.isnan(after) & ~history.present()[last_run:head].any(axis=0)] = NAN
    for usual in (before, alike):  # a step may do less, or more, on every pull request
        usual[job.steps] = np.maximum(usual[job.steps] + job.offset[1:], 0)
    known = {name for facts in history.points[last_run].jobs for name in facts.formats}
    if known and any(facts.formats - known for facts in history.points[head].jobs):
        after[np.isnan(before)] = NAN  # what a new reader finds was there before, unmeasured

    other_state = ran_cold != usually_cold
    for part in watched:
        rare = (other_state & (ran_cold == part.cold))[part.columns]
        alike[part.columns[rare]] *= part.moved_since[rare]
    mixed = robust.latest(np.where(np.isnan(history.cost()[head:]), NAN, timings.warmth.mixed[head:]), 1)[0] == 1
    partly_cached = mixed | (other_state & ran_cold & (after < PARTLY_CACHED_RATIO * alike))
    alike[partly_cached] = NAN
    cache = np.where(other_state | partly_cached, np.where(np.isnan(alike), after, alike) - before, 0)
    runner = np.zeros_like(after)
    for shard in np.unique(shards := history.job[head:].max(axis=0)):
        own = np.flatnonzero((shards == shard) & ~np.isnan(timings.seconds[head:]).all(axis=0))
        runner[own] = alike[own] * (all_over_factor(after[own], alike[own], timings.thresholds.min_seconds) - 1)
    return ItemSeconds(before, after, alike, robust.zeroed(cache), robust.zeroed(runner), usually_cold)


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
    telling = (usual >= min(least_seconds, float(robust.quantile(usual, 0.5))), usual > SHORTEST_SECONDS, took > 0)
    known: Mask = np.logical_and.reduce(telling)
    if known.sum() < LEAST_ITEMS - 1:
        return 1.0
    logs = np.log(took[known] / usual[known])
    common = float(np.median(logs))
    along = logs * np.sign(common) >= abs(common) / 3
    if along.mean() < NEARLY_ALL:
        return 1.0
    still = standing_still(logs)
    return float(np.exp(np.median(logs[still]) if still.any() else common))


def split_up(totals: ItemSeconds, own_work: Ints, break_seconds: float) -> dict[str, float]:
    """The code's part is what new graph breaks cost, and the whole change of `own_work`, the parts of a split file."""
    before, after = totals.before.astype(np.float64), totals.after.astype(np.float64)
    both: Mask = ~np.isnan(before + after)
    parts = dict.fromkeys(PARTS, 0.0)
    parts["added"], parts["removed"] = float(np.nansum(after[~both])), 0.0 - float(np.nansum(before[~both]))
    parts["code"] = float(np.nansum((after - before)[own_work])) + break_seconds
    both[own_work] = False
    parts["cache"], parts["runner"] = float(totals.cache_to_show()[both].sum()), float(totals.runner[both].sum())
    parts["unexplained"] = float(np.nansum(after) - np.nansum(before)) - sum(parts.values())
    return parts


def largest_deltas(history: History, totals: ItemSeconds) -> list[ItemChange]:
    size = np.abs(robust.zeroed(totals.after) - robust.zeroed(totals.before))
    columns = np.flatnonzero(size >= SHORTEST_SECONDS)
    if len(columns) > LARGEST_DELTAS:
        columns = np.sort(columns[np.argpartition(-size[columns], LARGEST_DELTAS)[:LARGEST_DELTAS]])
    deltas, cache = [], totals.cache_to_show()
    for column in columns[np.argsort(-size[columns], kind="stable")].tolist():
        before, after = (
            None if np.isnan(side[column]) else float(side[column]) for side in (totals.before, totals.after)
        )
        note = "added" if before is None else "removed" if after is None else ""
        if not note and abs(cache[column]) > size[column] / 2:
            note = "warm" if cache[column] < 0 else "cold" if totals.alike[column] > 0 else "cache missed"
        deltas.append(item_change(history, column, before, after, note))
    return deltas
