"""What a job or an item typically takes, and took as the period began. Every page and the API use this one rule."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

import numpy as np

from dashboard import units
from dashboard.analysis.model.history import History, by_item
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import Floats
from ingest.schema.columns import OUTCOME_CODES

TYPICAL_RUNS = 5  # so that a slow runner or two do not move it
NOTABLE_CHANGE = 0.1
NOTABLE_RATE_CHANGE = 0.05
NOISE_JUMPS = 2


def known(value: float) -> float | None:
    """numpy and pandas say NaN where pages and JSON say None."""
    return None if value != value else float(value)


def finished_seconds(history: History) -> Floats:
    """Runs × items, without those that failed or were skipped, or the steps of a job that stopped early."""
    stopped = by_item(history.job_table(lambda job: not job.ended_well) == 1, history.job) & history.of_kind("step")
    unfinished = history.failing() | (history.outcomes == OUTCOME_CODES["skipped"]) | stopped
    return np.where(unfinished, robust.NAN, history.cost())


def typical(values: Floats) -> Floats:
    """Of runs × series, each column's median over its last few values.

    It takes at most half of them, so that a short history's end is not mixed with its start. NaN is no value.
    """
    recent = robust.latest(values, min(TYPICAL_RUNS, max(len(values) // 2, 1)))
    age = np.arange(len(recent), 0, -1)[:, None]
    return robust.median(np.where(age <= np.maximum(robust.count(values) // 2, 1), recent, robust.NAN))


def typical_at_first(values: Floats) -> Floats:
    return typical(values[::-1])


@dataclass(frozen=True)
class Trend:
    """Measured values, oldest first: seconds, or shares where `is_rate`."""

    values: list[float]
    level: float | None
    earlier: float | None
    is_rate: bool = False
    least_seconds: float = 1  # a smaller change is not worth a colour

    @classmethod
    def of(cls, values: Iterable[float | None], is_rate: bool = False) -> Trend:
        [trend] = cls.of_columns(np.array(list(values), np.float64)[:, None])
        return replace(trend, is_rate=is_rate)

    @classmethod
    def of_columns(cls, table: Floats) -> list[Trend]:
        """One for each series of runs × series."""
        series = [column[~np.isnan(column)].tolist() for column in table.T]
        levels = zip(series, typical(table).tolist(), typical_at_first(table).tolist(), strict=True)
        return [cls(values, now if values else None, then if values[1:] else None) for values, now, then in levels]

    @property
    def exact(self) -> Trend:
        """For a figure that has no noise, whose latest value is its level."""
        return (
            replace(self, level=self.values[-1], earlier=self.values[0] if self.values[1:] else None)
            if self.values
            else self
        )

    @property
    def change(self) -> str:
        """Empty when there is none."""
        if self.earlier is None or self.level is None:
            return ""
        if self.is_rate:
            points = round((self.level - self.earlier) * 100)
            return f"{'+' if points > 0 else '−'}{units.counted(abs(points), 'point')}" if points else ""
        change = units.percent_change(self.earlier, self.level) if self.earlier else units.delta(self.level)
        return change if change[0] in "+−" else ""

    @property
    def tone(self) -> str:
        """`bad`, `good`, or `muted` for a change that is small, or within the noise."""
        if self.earlier is None or self.level is None:
            return "muted"
        worse = self.earlier - self.level if self.is_rate else self.level - self.earlier
        least = NOTABLE_RATE_CHANGE if self.is_rate else max(NOTABLE_CHANGE * self.earlier, self.least_seconds)
        return "muted" if abs(worse) < max(least, self._noise) else "bad" if worse > 0 else "good"

    @property
    def _noise(self) -> float:
        """How far two typical values can be apart by chance, going by the usual jump from one run to the next."""
        jumps = [abs(later - earlier) for earlier, later in pairwise(self.values)]
        return NOISE_JUMPS * median(jumps) if len(jumps) >= TYPICAL_RUNS else 0
