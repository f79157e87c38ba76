"""A change: the items whose times moved together, in one direction, at one point."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dashboard.analysis.model.context import Thresholds
from dashboard.analysis.stats.robust import Floats, Ints, Mask


@dataclass
class TimeChange:
    """`columns`, `cold`, `before` and `after` have one entry an item.

    A change of the job as a whole has no columns, and one entry in `before` and `after`.
    """

    previous: int  # the last point known to be without it
    first: int
    columns: Ints
    cold: Mask
    before: Floats
    after: Floats
    stopped_hitting: bool = False  # `before` is warm and `after` is cold

    @cached_property
    def seconds_lost(self) -> float:
        return float(self.after.sum() - self.before.sum())

    def take(self, which: Mask | Ints) -> "TimeChange":
        columns, cold = self.columns[which], self.cold[which]
        return replace(self, columns=columns, cold=cold, before=self.before[which], after=self.after[which])

    def each_item_once(self, cold_is_usual: Mask) -> "TimeChange":
        """An item that moved in both states counts in the one that most of its runs are in."""
        order = np.lexsort((self.cold != cold_is_usual[self.columns], self.columns))
        return self.take(order[np.diff(self.columns[order], prepend=-1) != 0])

    def matters(self, thresholds: Thresholds) -> bool:
        return bool(len(self.columns) and large_enough(self.before.sum(), self.after.sum(), thresholds))


def large_enough(before: Floats | np.floating, after: Floats | np.floating, thresholds: Thresholds) -> Mask:
    least = np.maximum(thresholds.min_seconds, np.minimum(before, after) * thresholds.min_percent / 100)
    enough: Mask = np.abs(after - before) >= least
    return enough


def in_chunks(columns: Ints, points: int, cells: int = 400_000) -> list[Ints]:
    """Pieces small enough that the work on each stays in the processor's cache, and memory stays flat."""
    width = max(cells // max(points, 1), 1)
    return [columns[start : start + width] for start in range(0, len(columns), width)]
