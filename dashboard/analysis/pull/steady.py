"""What units' memory and includes settle about a pull request, however noisy its runner."""

from dataclasses import replace

import numpy as np

from dashboard.analysis.model.environment import differences
from dashboard.analysis.pull.breakdown import ItemSeconds
from dashboard.analysis.pull.draft import ITEMS, Draft, Movement
from dashboard.analysis.pull.suspects import Inquiry
from dashboard.analysis.timings.changes import large_enough
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.steady import Steady, read_steady
from dashboard.units import counted, duration


def steady_evidence(timings: Timings, head: int) -> Steady:
    """The same work may well take longer on a runner, or with a tool, that the pull request chose."""
    points = timings.history.points
    steady = read_steady(timings, head, np.flatnonzero(timings.history.of_kind("unit")))
    if steady.work.same.any() and not all(moved.by_luck for moved in differences(points[:head], points[head:])):
        steady.work.same[:] = False
    return steady


def with_steady_runner(totals: ItemSeconds, steady: Steady) -> ItemSeconds:
    """What units have in common is no measure of the runner when they all have more work."""
    same, more, less = steady.work
    runner = totals.runner
    if (more | less).any():
        runner = np.where(steady.timings.history.of_kind("unit"), totals.after * (1 - 1 / steady.speed), runner)
    runner = np.where(same, totals.after - totals.alike, runner)
    return replace(totals, runner=np.where(np.isnan(totals.alike + runner), 0, runner))


def add_steady_changes(draft: Draft, inquiry: Inquiry) -> None:
    """They have no record to break: like a change that every attempt shows, each needs only to be large enough."""
    steady = inquiry.steady
    for sign in (1, -1):
        change = steady.change(sign)
        if change and (change := change.take(~np.isin(change.columns, inquiry.told))).matters(
            steady.timings.thresholds
        ):
            movement = next(
                (movement for movement in draft.movements if (movement.key, movement.sign) == (ITEMS, sign)), None
            )
            if not movement:
                draft.movements.append(movement := Movement(ITEMS, sign, 0, floor=1))
            movement.size = max(movement.size, movement.floor)
            draft.suspects.insert(0, inquiry.suspect(movement, change, repeated=True))
    same = steady.work.same
    before, after = np.nansum(steady.before[same]), np.nansum(steady.after[same])
    if after > before and large_enough(before, after, steady.timings.thresholds):
        draft.comparison.notes.append(
            f"{counted(int(same.sum()), 'unit')} took {duration(float(after))} instead of {duration(float(before))},"
            " summed, with the same memory and includes as when last compiled. That is not the code's doing."
        )
