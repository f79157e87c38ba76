"""The cause of a change in time. Only time can be the cache's doing, so that is asked before the general rule."""

import numpy as np

from dashboard.analysis.explain.causes import BROAD_SHARE, Diagnosis, Extent, diagnose
from dashboard.analysis.model.cache_facts import collapsed, language_shares
from dashboard.analysis.model.compiles.pairs import measures_work
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import NEARLY_ALL, SEVERAL_ITEMS, SIDE_RUNS
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.judged import SHORTEST_SECONDS
from dashboard.analysis.timings.work import read_work
from ingest.schema.kinds import Level

HIT_RATE_CHANGE = 0.15
COLD_LEVEL_TOLERANCE = 0.15


def diagnose_time(timings: Timings, change: TimeChange) -> Diagnosis:
    extent = (
        _extent(timings, change)
        if len(change.columns)
        else Extent(broad=True, everything=not timings.has_common_factor)
    )
    found = diagnose(timings.history, change.previous, change.first, change.columns, extent)
    _weigh_work(timings, change, found)
    found.hit_rates, found.language = _moved_hit_rates(timings, change)
    if change.stopped_hitting or found.hit_rates or _went_cold(timings, change):
        found.cause, found.files = "cache", []
    return found


def _weigh_work(timings: Timings, change: TimeChange, found: Diagnosis) -> None:
    """A unit's memory and includes tell its code from its runner, where times cannot."""
    if not len(change.columns) or found.cause not in ("code", None) or not measures_work(timings.history):
        return
    work = read_work(timings.history, change.previous, change.first, change.columns)
    same, moved = (
        abs(change.take(units[change.columns]).seconds_lost) > abs(change.seconds_lost) / 2
        for units in (work.same, work.more if change.seconds_lost > 0 else work.less)
    )
    if same:
        found.cause, found.files, found.same_work = None, [], True
    elif moved and not (found.same_commit or found.only_documentation):
        found.cause = "code"


def _extent(timings: Timings, change: TimeChange) -> Extent:
    """Among the items that could have shown it: those in its cache state, which ran on both sides."""
    nearby = slice(max(change.first - SIDE_RUNS, 0), change.first)
    mostly_cold = bool(2 * change.cold.sum() > len(change.cold))
    if fine := timings.history.at_level(Level.FINE)[change.columns].any():
        usual = robust.mean(timings.measured(mostly_cold)[nearby])
        usual[np.isnan(timings.seconds[change.first : change.first + SIDE_RUNS]).all(axis=0)] = np.nan
    else:
        usual = np.where(timings.history.at_level(Level.STEP), robust.mean(timings.history.cost()[nearby]), np.nan)
    usual[change.columns] = change.before
    moved, items = len(change.columns), int(robust.count(usual))
    by_count, by_time = moved / items, change.before.sum() / np.nansum(usual)
    # One step may be most of a job, where one test proves nothing about the others.
    several = moved >= min(SEVERAL_ITEMS, items) or not fine
    return Extent(
        broad=bool(several and max(by_count, by_time) >= BROAD_SHARE),
        everything=bool(moved >= SEVERAL_ITEMS and min(by_count, by_time) >= NEARLY_ALL),
    )


def _moved_hit_rates(timings: Timings, change: TimeChange) -> tuple[tuple[float, float] | None, str]:
    """The share that the compiler cache served on both sides, if it moved against the time. An item whose own cache
    state is known has been compared like for like, so the share cannot explain it. Where only one language's
    share moved, that one's, and its name."""
    if not timings.history.has_cache_records:
        return None, ""
    own_state = timings.cold[:, change.columns] & ~timings.cold_points[:, None]
    known = own_state.any() or "cache_hits" in timings.history.numbers
    if known and not change.stopped_hitting and timings.history.at_level(Level.FINE)[change.columns].any():
        return None, ""
    shares = timings.served_shares
    before = float(robust.median(shares[: change.first][-SIDE_RUNS:]))
    after = float(robust.median(shares[change.first :][:SIDE_RUNS]))
    against_time = (before - after) * np.sign(change.seconds_lost)
    if against_time >= HIT_RATE_CHANGE:
        return (before, after), ""
    for language, table in language_shares(timings.history).items():
        before, after = robust.lowest(table[[change.previous, change.first]].T).tolist()
        if collapsed(*((before, after) if change.seconds_lost > 0 else (after, before))):
            return (before, after), language
    return None, ""


def _went_cold(timings: Timings, change: TimeChange) -> bool:
    """Without counters: warm times rose to just where the cold ones were, and the cold ones did not rise."""
    if (
        len(change.columns) < SEVERAL_ITEMS
        or not timings.cold.any()
        or change.cold.any()
        or change.seconds_lost < 0
        or "cache_hits" in timings.history.numbers
    ):
        return False
    cold = timings.raw_logs(change.columns, cold=True) - timings.runner_logs.mean(axis=1)[:, None]
    was, now = robust.median(cold[: change.first]), robust.highest(cold[change.first :])
    at_cold_level = np.abs(np.log(change.after) - was) <= COLD_LEVEL_TOLERANCE
    rose = now - was > np.log(change.after / np.maximum(change.before, SHORTEST_SECONDS)) / 2
    return bool((at_cold_level & ~rose).mean() > BROAD_SHARE)
