"""Changes of time that the compiler's own work bears out. They need no history: one compile on each side is enough."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.compiles.growth import TracePair
from dashboard.analysis.model.compiles.pairs import MEMORY, TRACED, pair_up
from dashboard.analysis.model.compiles.work import WorkEvidence, compare_work
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import SEVERAL_ITEMS
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.timings.changes import TimeChange, large_enough
from dashboard.analysis.timings.fit import Timings

SAMPLED_TRACES = 30


@dataclass
class Steady:
    """Each unit's first compile from `first` on, beside its last before. One entry an item; NaN without both."""

    timings: Timings
    first: int
    work: WorkEvidence
    before: Floats
    after: Floats
    speed: float  # how much longer the same work took; 1 if nothing shows it

    @property
    def settled(self) -> Mask:
        """The items whose times need no other evidence."""
        return self.work.same | self.work.more | self.work.less

    def change(self, sign: int) -> TimeChange | None:
        """As measured. The units with more work that took longer, or with less that took less, on any runner."""
        if not (moved := self.work.more if sign > 0 else self.work.less).any():
            return None
        along = (sign * (self.after - self.before) > 0) & (sign * (self.after / self.speed - self.before) > 0)
        columns = np.flatnonzero(moved & along)
        cold = np.any(self.timings.cold[self.first :, columns], axis=0)
        change = TimeChange(self.first - 1, self.first, columns, cold, self.before[columns], self.after[columns])
        limits = self.timings.thresholds
        holds = change.matters(limits) and large_enough(change.before.sum(), change.after.sum() / self.speed, limits)
        return change if holds else None


def read_steady(timings: Timings, first: int, columns: Ints) -> Steady:
    history = timings.history
    before, after = np.full((2, len(history.items)), NAN)
    work = compare_work(history, first - 1, first, columns)
    if not len(columns):
        return Steady(timings, first, work, before, after, 1.0)
    for metric in (TRACED, MEMORY):
        pairs = pair_up(history, metric, first - 1, first, columns)
        before[pairs.columns], after[pairs.columns] = pairs.values(history, "seconds")
    ratios = after[work.same] / np.maximum(before[work.same], 1e-3)
    if robust.count(ratios) < SEVERAL_ITEMS:
        traced = pair_up(history, TRACED, first - 1, first, columns).cells()
        sample = traced[:: len(traced) // SAMPLED_TRACES + 1]
        ratios = np.array([TracePair.of(history, *cells).speed for cells in sample] or [1], np.float32)
    return Steady(timings, first, work, before, after, max(float(robust.median(ratios)), 1e-3))
