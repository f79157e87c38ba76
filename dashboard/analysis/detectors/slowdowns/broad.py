"""Changes that show in many items at once: in the common factor, in one shard's, or in the sum of the quick items."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.detectors.slowdowns.narrow import ItemChangePoints
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FAR_RUNS, NEAR_RUNS
from dashboard.analysis.stats.change_points import ChangePoints
from dashboard.analysis.stats.placement import JOIN_COST
from dashboard.analysis.stats.robust import CLIP_DEVIATIONS, NAN, Floats, Ints, Mask
from dashboard.analysis.timings.changes import TimeChange, in_chunks
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.speed import LEAST_ITEMS, sensitivities

MEMBER_SHARE = 0.7  # of the smallest change that counts; an item that moved this much along with the rest is named
MEMBER_ERRORS = 2.0  # if that is also this many of its own standard errors


@dataclass
class _Break:
    """Rows are runs."""

    since: int
    first: int
    until: int
    size: float  # 0 where it is too small or too gradual to report
    scope: str  # all, shard or quick


def find_broad_changes(timings: Timings, own: ItemChangePoints) -> tuple[list[TimeChange], ItemChangePoints]:
    """Also returns the items' own changes that happened elsewhere. At a broad change, those mean little alone."""
    changes = []
    for found in _breaks(timings):
        near = (own.misfit[found.first] < JOIN_COST) | (np.abs(own.change_points.first - found.first) <= 1)
        if found.size or near.any():
            changes += _changes_at(timings, found, own.change_points.column[near], own.change_points.take(~near))
        own = own.take(~near)
    return changes, own


def quick_items(timings: Timings) -> Mask:
    """Those too quick to change by the least that counts, unless they do so together."""
    quick: Mask = robust.mean(timings.measured(False)) < timings.thresholds.min_seconds
    return quick & bool(quick.sum() >= LEAST_ITEMS)


def quick_series(timings: Timings) -> Floats:
    """Points × 1: the log of the quick items' sum, like for like, without the common factor."""
    seconds = timings.measured(False)
    typical = np.where(quick_items(timings), robust.mean(seconds), 0)
    quick = typical > 0  # multiplying by a mask is several times quicker than summing under it
    took = np.array([(np.fmax(row, 0) * quick).sum() for row in seconds])
    expected = np.array([(typical * ~np.isnan(row)).sum() for row in seconds])
    enough = (expected > typical.sum() / 20) & (took > 0)
    logs = np.log(np.where(enough, took, NAN) / np.where(enough, expected, NAN))[:, None]
    common = np.nan_to_num(robust.mean(timings.common.logs.T))[:, None]
    return logs - sensitivities(logs, common)[0] * common


def _breaks(timings: Timings) -> list[_Break]:
    quick = timings.change_points_in(timings.by_run(quick_series(timings)))
    found: list[_Break] = []
    for scope, change_points in (
        ("all", timings.shared_change_points),
        ("shard", timings.shard_change_points),
        ("quick", quick),
    ):
        for new in _each(change_points, timings.least_size, scope):
            same = [old for old in found if abs(old.first - new.first) <= NEAR_RUNS and old.size * new.size >= 0]
            if not same and (new.size or scope != "quick"):
                found.append(new)
            elif same and not same[0].size and new.size:
                same[0].size, same[0].scope = new.size, scope
    return found


def _each(change_points: ChangePoints, least_size: float, scope: str) -> list[_Break]:
    sizes = np.where(change_points.gradual | (np.abs(change_points.size) < least_size), 0, change_points.size)
    rows = zip(
        change_points.since.tolist(),
        change_points.first.tolist(),
        change_points.until.tolist(),
        sizes.tolist(),
        strict=True,
    )
    return [_Break(*row, scope) for row in rows]


def _changes_at(timings: Timings, found: _Break, changed: Ints, elsewhere: ChangePoints) -> list[TimeChange]:
    everything, error = _shifts(
        timings, found, np.arange(len(timings.history.items)) if found.size else changed, elsewhere
    )
    shift, changes = np.log(everything.after / everything.before), []
    has_change_point = np.isin(everything.columns, changed)
    for direction in (1, -1):
        # An item that stood still seems to move against the rest by whatever the common change is misjudged by.
        moved = has_change_point & (direction * shift >= timings.least_size + max(-direction * found.size / 3, 0))
        if found.size * direction > 0 and (
            found.scope != "all" or _most_moved(timings, found, everything, direction * shift)
        ):
            along = direction * shift >= np.fmax(MEMBER_SHARE * timings.least_size, MEMBER_ERRORS * error)
            if found.scope == "quick":
                along &= quick_items(timings)[everything.columns] & (np.abs(shift) >= CLIP_DEVIATIONS * error)
            moved |= along
        changes.append(everything.take(moved))
    return changes


def _most_moved(timings: Timings, found: _Break, everything: TimeChange, shift: Floats) -> bool:
    """On noisy runners, a few items' own changes can pull the common factor along while the others stand still."""
    sides = np.minimum([found.first - found.since, found.until - found.first], FAR_RUNS)
    by_chance = CLIP_DEVIATIONS * timings.runner_noise * np.sqrt((1 / sides).sum()) * (not timings.hints[found.first])
    fitted = np.isin(everything.columns, timings.common.columns)
    states = (fitted & (everything.cold == cold) for cold in timings.states)
    return any(robust.median(shift[state]) >= max(timings.least_size, by_chance) for state in states)


def _shifts(timings: Timings, found: _Break, wanted: Ints, elsewhere: ChangePoints) -> tuple[TimeChange, Floats]:
    """Each item's level on both sides, short of its changes elsewhere, and the standard error of the difference."""
    rows, later = np.arange(len(timings.starts))[:, None], elsewhere.first > found.first
    since, until = (np.full(len(timings.history.items), edge) for edge in (found.since, found.until))
    np.maximum.at(since, elsewhere.column[~later], elsewhere.first[~later])
    np.minimum.at(until, elsewhere.column[later], elsewhere.first[later])
    parts = []
    for cold in timings.states:
        for columns in in_chunks(np.unique(wanted), len(timings.seconds)):
            logs = timings.by_run(timings.steady_logs(columns, cold))
            logs = np.where((rows >= since[columns]) & (rows < until[columns]), logs, NAN)
            old, new = logs[: found.first][-FAR_RUNS:], logs[found.first :][:FAR_RUNS]
            before, after = robust.median(old), robust.median(new)
            error = np.sqrt(
                sum(
                    robust.mean(side**2) / np.maximum(robust.count(side) - 1, 1) for side in (old - before, new - after)
                )
            )
            parts.append((columns, np.full(len(columns), cold), np.exp(before), np.exp(after), error))
    columns, states, before, after, error = (np.concatenate(part) for part in zip(*parts, strict=True))
    return TimeChange(*_edges(timings, found), columns, states, before, after), error


def _edges(timings: Timings, found: _Break) -> tuple[int, int]:
    """The points on both sides. An upgrade often empties the cache, and its cold run cannot show the change."""
    cold, unknown = timings.cold_points[timings.starts], np.isnan(timings.shared_series[:, 0])
    blind = (cold != cold[found.first]) | (unknown & timings.has_common_factor)
    previous, first = int(np.flatnonzero(~blind[: found.first]).max(initial=0)), found.first
    if (hints := np.flatnonzero(timings.hints[previous + 1 : first + 1])).size:
        previous, first = previous + hints[-1], previous + hints[-1] + 1
    return int(timings.starts[previous]), int(timings.starts[first])
