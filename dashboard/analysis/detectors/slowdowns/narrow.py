"""Change points in single items' own series, and their gathering into one change for each commit."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FAR_RUNS, NEAR_RUNS
from dashboard.analysis.stats.change_points import LEAST_BEFORE, ChangePoints
from dashboard.analysis.stats.placement import JOIN_COST, misfit
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.timings.changes import TimeChange, in_chunks, large_enough
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.judged import log_seconds

FAR_JOIN_COST = (
    2.0  # what a change may give up to move past more of its values than those, and 1 for each that it joins
)


@dataclass
class ItemChangePoints:
    """Rows are runs."""

    change_points: (
        ChangePoints  # with the history's columns, and levels that hold the lasting part of the common factor
    )
    cold: Mask
    misfit: Floats  # runs × changes: how much worse the change would fit if that run were its first
    seen: Mask  # runs × changes: the item has a time in the change's state
    visible: Mask  # its raw times moved too, so it is not a mirror image of what the other items did

    def take(self, which: Mask) -> "ItemChangePoints":
        kept = self.cold[which], self.misfit[:, which], self.seen[:, which], self.visible[which]
        return ItemChangePoints(self.change_points.take(which), *kept)

    def gains(self) -> Floats:
        """Runs × changes: how well each run would do as the change's first; 0 where it would not."""
        earlier = np.cumsum(self.seen, axis=0, dtype=np.int32) - self.seen
        passed = np.abs(earlier - np.take_along_axis(earlier, self.misfit.argmin(axis=0)[None], 0))
        limit = np.where(passed <= NEAR_RUNS, JOIN_COST, FAR_JOIN_COST)
        return np.where(self.misfit < limit, JOIN_COST - self.misfit, 0)


def find_item_change_points(timings: Timings) -> ItemChangePoints:
    parts = [
        _change_points_of(timings, columns, cold)
        for cold in timings.states
        for columns in in_chunks(_worth_judging(timings, cold), len(timings.seconds))
    ] or [_change_points_of(timings, np.empty(0, np.intp), False)]
    joined = (np.hstack([getattr(part, name) for part in parts]) for name in ("cold", "misfit", "seen", "visible"))
    return ItemChangePoints(ChangePoints.join([part.change_points for part in parts]), *joined)


def gather(timings: Timings, found: ItemChangePoints) -> list[TimeChange]:
    """The run that suits the most changes takes them, and so on with the rest."""
    change_points, changes = found.change_points, []
    real = found.visible & large_enough(np.exp(change_points.before), np.exp(change_points.after), timings.thresholds)
    for direction in (1, -1):
        left = found.take(real & (np.sign(change_points.size) == direction))
        while len(left.change_points):
            gains = left.gains()
            support = gains.sum(axis=1)
            run = int(np.flatnonzero(support >= support.max() - 1e-3)[-1])
            joins = gains[run] > 0
            joins |= left.misfit[run] < min(FAR_JOIN_COST + joins.sum(), JOIN_COST)
            changes.append(_change(timings, left.take(joins), run))
            # An item that changed in both states is told once, even if its sparser series points to another run.
            again = np.isin(left.change_points.column, left.change_points.column[joins]) & (
                left.cold != left.cold[joins][0]
            )
            left = left.take(~joins & ~(again & (left.misfit[run] < 3 * JOIN_COST)))
    return changes


def _worth_judging(timings: Timings, cold: bool) -> Ints:
    seconds, limits = timings.measured(cold), timings.thresholds
    moved = robust.highest(seconds) - robust.lowest(seconds) >= limits.min_seconds
    return np.flatnonzero(moved & (robust.count(seconds) >= LEAST_BEFORE + limits.min_runs))


def _change_points_of(timings: Timings, columns: Ints, cold: bool) -> ItemChangePoints:
    series = timings.series(columns, cold)
    own = timings.by_run(series.logs)
    change_points = timings.item_change_points(own)
    change_points = change_points.take(~change_points.gradual & (np.abs(change_points.size) >= timings.least_size / 2))
    own, sensitivity, change_points.column = (
        own[:, change_points.column],
        series.sensitivity[change_points.column],
        columns[change_points.column],
    )
    runner = timings.by_run(
        sensitivity * (timings.common_logs(change_points.column) - timings.lasting_logs(change_points.column))
    )
    costs, visible = misfit(own, change_points), _visible(np.where(np.isnan(own), NAN, runner), change_points)
    lasting = (
        timings.lasting_logs(change_points.column)[timings.starts[change_points.first], np.arange(len(change_points))]
        * sensitivity
    )
    change_points.before, change_points.after = change_points.before + lasting, change_points.after + lasting
    return ItemChangePoints(change_points, np.full(len(change_points), cold), costs, ~np.isnan(own), visible)


def _visible(runner: Floats, change_points: ChangePoints) -> Mask:
    """Whether at least half of each change is left once the runner's speed is put back."""
    rows = np.arange(len(runner))[:, None]
    before = robust.mean(np.where((rows >= change_points.since) & (rows < change_points.first), runner, NAN))
    after = robust.mean(np.where((rows >= change_points.first) & (rows < change_points.until), runner, NAN))
    visible: Mask = (after - before) / change_points.size >= -0.5
    return visible


def _change(timings: Timings, found: ItemChangePoints, run: int) -> TimeChange:
    change_points = found.change_points
    earlier = np.flatnonzero(found.seen[:run].any(axis=1))
    previous = int(earlier[-1]) if len(earlier) else run - 1
    while run - 1 > previous and (shown := _shown_in_other_state(timings, found, previous, run)) is not None:
        run = shown
    first, last_old = int(timings.starts[run]), int(timings.starts[previous])
    return TimeChange(
        last_old, first, change_points.column, found.cold, np.exp(change_points.before), np.exp(change_points.after)
    )


def _shown_in_other_state(timings: Timings, found: ItemChangePoints, previous: int, run: int) -> int | None:
    """The commit that changes an item also rebuilds it, so its warm times show the change only a run later."""
    columns = found.change_points.column
    other = np.where(timings.cold[:, columns] != found.cold, log_seconds(timings.seconds[:, columns]), NAN)
    other = timings.by_run(other - timings.common_logs(columns))
    between = previous + 1 + np.flatnonzero(~np.isnan(other[previous + 1 : run]).all(axis=1))
    if not len(between) or found.cold.all():
        return None
    candidate = int(between[-1])
    moved = (
        other[candidate] - robust.median(robust.latest(other[: previous + 1], FAR_RUNS))
    ) / found.change_points.size
    if np.isnan(moved).all():
        alone = not timings.warmth.cold_jobs[timings.starts[candidate]].any()
        return candidate if alone and candidate == run - 1 else None
    return candidate if robust.median(moved) >= 0.5 else None
