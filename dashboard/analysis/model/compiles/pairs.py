"""Which two compiles of a unit lie on either side of a change."""

from typing import NamedTuple

import numpy as np

from dashboard.analysis.model.history import History
from dashboard.analysis.stats.robust import Floats, Ints, Mask

TRACED = "frontend_seconds"
MEMORY = "peak_memory_bytes"
CPU = "cpu_seconds"
# The measures of work that repeat from one compile to the next, the most telling first. With each, the ratio from which
# it has moved. Peak memory has a large fixed part, so a little more of it is a lot more work.
SIZES = {MEMORY: 1.05, "included_bytes": 1.1, "graph_nodes": 1.1, "kernels": 1.2}
SIGNS_OF_A_COMPILE = (TRACED, MEMORY)  # a cache hit leaves neither
GRAPH_NODES = "graph_nodes"  # known on a hit too, since the test is traced all the same


class Pairs(NamedTuple):
    """One entry a unit that was compiled on both sides."""

    columns: Ints
    before: Ints  # points
    after: Ints

    def cells(self) -> list[tuple[int, int, int]]:
        return list(zip(self.columns.tolist(), self.before.tolist(), self.after.tolist(), strict=True))

    def take(self, which: Mask | Ints) -> "Pairs":
        return Pairs(self.columns[which], self.before[which], self.after[which])

    def ratios(self, history: History, metric: str) -> Floats:
        before, after = self.values(history, metric)
        ratios: Floats = np.maximum(after, 1e-3) / np.maximum(before, 1e-3)
        return ratios

    def values(self, history: History, metric: str) -> tuple[Floats, Floats]:
        values = history.number(metric)
        return values[self.before, self.columns], values[self.after, self.columns]


def measures_work(history: History) -> bool:
    return not history.numbers.keys().isdisjoint((*SIGNS_OF_A_COMPILE, GRAPH_NODES))


def really_compiled(history: History) -> Mask:
    """Points × items."""
    compiled = np.zeros(history.job.shape, np.bool_)
    for metric in history.numbers.keys() & SIGNS_OF_A_COMPILE:
        compiled |= ~np.isnan(history.numbers[metric])
    return compiled


def with_known_work(history: History) -> Mask:
    """Points × items."""
    return really_compiled(history) | (~np.isnan(history.number(GRAPH_NODES)) & ~history.failing())


def pair_up(known: Mask, previous: int, first: int, columns: Ints) -> Pairs:
    """Each item's last point that is `known` up to `previous`, and its first from `first` on."""
    earlier, later = known[: previous + 1, columns][::-1], known[first:, columns]
    both = earlier.any(axis=0) & later.any(axis=0)
    if not both.any():
        return Pairs(columns[:0], columns[:0], columns[:0])
    return Pairs(columns[both], previous - earlier.argmax(axis=0)[both], first + later.argmax(axis=0)[both])
