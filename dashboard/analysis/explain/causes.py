"""Why a change happened, from what else is known at that point. Where nothing says, the cause is None."""

from dataclasses import dataclass, field

import numpy as np

from dashboard.analysis.model.environment import IMAGE_VERSION, NEARBY_RUNS, Difference, differences
from dashboard.analysis.stats import robust
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings

BROAD_SHARE = 0.5  # of the items, or of their time
BROAD_ITEMS = 3
EVERYTHING_SHARE = 0.85  # of both the items and their time: nothing stood still to show that the runner is the same
HIT_RATE_CHANGE = 0.15
COLD_LEVEL_TOLERANCE = 0.15


@dataclass
class Diagnosis:
    cause: str | None
    differences: list[Difference] = field(default_factory=list)  # the cause's first
    hit_rates: tuple[float, float] | None = None
    same_commit: bool = False
    everything: bool = False


def diagnose(timings: Timings, change: TimeChange) -> Diagnosis:
    points = timings.history.points
    moved = differences(points[: change.previous + 1], points[change.first :])
    same_commit = bool(points[change.first].sha) and points[change.previous].sha == points[change.first].sha
    broad, everything = _breadth(timings, change)
    rates = moved_hit_rates(timings, change)
    if change.stopped_hitting or rates or _went_cold(timings, change):
        return Diagnosis("cache", moved, rates, same_commit, everything)
    if moved and (broad or same_commit):
        moved = sorted(moved, key=_rank)
        return Diagnosis("runner" if moved[0].of_runner else "environment", moved, None, same_commit, everything)
    return Diagnosis(None if same_commit or everything else "code", moved, None, same_commit, everything)


def _rank(difference: Difference) -> int:
    """A deliberate upgrade, then a new kind of runner, then what changes by itself now and then."""
    if difference.of_runner:
        return 1
    return 3 if difference.key == IMAGE_VERSION else 2 if difference.restless else 0


def _breadth(timings: Timings, change: TimeChange) -> tuple[bool, bool]:
    """Whether the change is broad, and whether it is in everything. Only items in its state could have shown it."""
    rows = slice(max(change.first - NEARBY_RUNS, 0), change.first)
    size = robust.mean(timings.measured(bool(2 * change.cold.sum() > len(change.cold)))[rows])
    size[np.isnan(timings.seconds[change.first : change.first + NEARBY_RUNS]).all(axis=0)] = np.nan
    size[change.columns] = change.before
    items = int(robust.count(size))
    by_count, by_time = len(change.columns) / items, change.before.sum() / np.nansum(size)
    several = len(change.columns) >= min(BROAD_ITEMS, items)
    several |= bool(timings.history.of_kind("step")[change.columns].all() and by_time >= BROAD_SHARE)
    everything = len(change.columns) >= BROAD_ITEMS and min(by_count, by_time) >= EVERYTHING_SHARE
    return bool(several and max(by_count, by_time) >= BROAD_SHARE), bool(everything)


def moved_hit_rates(timings: Timings, change: TimeChange) -> tuple[float, float] | None:
    """The compiler cache's hit rate on both sides, if it moved against the time. An item whose own cache state is
    known has been compared like for like, so the rate cannot explain it."""
    history = timings.history
    by_item = timings.cold[:, change.columns] & ~timings.warmth.cold_jobs.any(axis=1, keepdims=True)
    if by_item.any() and not change.stopped_hitting and not history.of_kind("step")[change.columns].all():
        return None
    rates = timings.served_shares
    before = float(robust.median(rates[: change.first][-NEARBY_RUNS:]))
    after = float(robust.median(rates[change.first :][:NEARBY_RUNS]))
    fell = (before - after) * np.sign(change.seconds_lost)
    return (before, after) if fell >= HIT_RATE_CHANGE else None


def _went_cold(timings: Timings, change: TimeChange) -> bool:
    """Without counters: warm times rose to just where the cold ones were, and the cold ones did not rise."""
    if change.cold.any() or change.seconds_lost < 0 or "cache_hits" in timings.history.numbers:
        return False
    cold = timings.raw_logs(change.columns, True) - timings.runner_logs.mean(axis=1)[:, None]
    was, now = robust.median(cold[: change.first]), robust.highest(cold[change.first :])
    at_cold_level = np.abs(np.log(change.after) - was) <= COLD_LEVEL_TOLERANCE
    rose = now - was > np.log(change.after / change.before) / 2
    return len(change.columns) >= BROAD_ITEMS and bool((at_cold_level & ~rose).mean() > BROAD_SHARE)
