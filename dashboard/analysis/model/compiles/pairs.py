"""Which two compiles of a unit lie on either side of a change."""

from typing import NamedTuple

import numpy as np

from dashboard.analysis.model.history import History
from dashboard.analysis.stats.robust import Floats, Ints, Mask

TRACED = "frontend_seconds"
MEMORY = "peak_memory_bytes"


class Pairs(NamedTuple):
    """One entry a unit that has the metric on both sides."""

    columns: Ints
    before: Ints  # points
    after: Ints

    def cells(self) -> list[tuple[int, int, int]]:
        return list(zip(self.columns.tolist(), self.before.tolist(), self.after.tolist(), strict=True))

    def values(self, history: History, metric: str) -> tuple[Floats, Floats]:
        values = history.number(metric)
        return values[self.before, self.columns], values[self.after, self.columns]


def really_compiled(history: History) -> Mask:
    """Points × items."""
    compiled: Mask = ~np.isnan(history.number(MEMORY)) | ~np.isnan(history.number(TRACED))
    return compiled


def pair_up(history: History, metric: str, previous: int, first: int, columns: Ints) -> Pairs:
    """Each item's last point with the metric up to `previous`, and its first from `first` on."""
    none = Pairs(columns[:0], columns[:0], columns[:0])
    if metric not in history.numbers:
        return none
    known = ~np.isnan(history.number(metric)[:, columns])
    earlier, later = known[: previous + 1][::-1], known[first:]
    both = earlier.any(axis=0) & later.any(axis=0)
    if not both.any():
        return none
    return Pairs(columns[both], previous - earlier.argmax(axis=0)[both], first + later.argmax(axis=0)[both])
