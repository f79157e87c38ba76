"""A history's times taken apart: cold or warm, the runner's speed, what moved for all items, and each item's own."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.context import Thresholds
from dashboard.analysis.model.environment import change_hints
from dashboard.analysis.model.history import History, Matrix, by_item
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.change_points import LEAST_NOISE, ChangePoints, find_change_points, fitted_levels
from dashboard.analysis.stats.placement import place_common_change_points
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.timings.judged import judged_seconds, log_seconds
from dashboard.analysis.timings.speed import CommonFactor, fit_common_factor, sensitivities
from dashboard.analysis.timings.warmth import Warmth, find_warmth


@dataclass
class OwnLogs:
    """Some items' log seconds in one state, points × items, with the common factor taken out."""

    logs: Floats
    sensitivity: Floats
    sensitivity_error: Floats


@dataclass
class Timings:
    history: History
    thresholds: Thresholds
    seconds: Matrix  # what is judged; NaN for an item that was absent, cut short, or like neither state
    compiles: Mask  # the items that are judged by their compile seconds
    warmth: Warmth
    common: CommonFactor

    @property
    def cold(self) -> Mask:
        """Points × items."""
        return self.warmth.cold

    @cached_property
    def cold_points(self) -> Mask:
        """Those in which some job ran cold as a whole."""
        cold: Mask = np.logical_or.reduce(self.warmth.cold_jobs, axis=1)
        return cold

    @cached_property
    def cold_jobs(self) -> list[Mask]:
        """For each point, whether each of its jobs ran cold as a whole."""
        return [row[: len(point.jobs)] for row, point in zip(self.warmth.cold_jobs, self.history.points, strict=True)]

    @cached_property
    def speed(self) -> list[Floats]:
        """For each point, a factor for each of its jobs: 1.2 is a runner 20% slower than is typical."""
        factors = np.exp(self.runner_logs)
        return [row[: len(point.jobs)] for row, point in zip(factors, self.history.points, strict=True)]

    @cached_property
    def runner_logs(self) -> Floats:
        """Points × jobs: the part of the common factor that came and went."""
        return robust.zeroed(self.common.logs - self.lasting)

    @cached_property
    def runner_noise(self) -> float:
        return float(robust.wide_deviation((self.common.logs - self.lasting).ravel(), LEAST_NOISE))

    @cached_property
    def shared_series(self) -> Floats:
        """The common factor as one series: runs × 1."""
        return self.by_run(robust.mean(self.common.logs.T)[:, None])

    @cached_property
    def shared_change_points(self) -> ChangePoints:
        change_points = self.change_points_in(self.shared_series, hinted=True)
        if not len(change_points):
            return change_points
        columns = self.common.columns
        common = by_item(self.common.logs, self.history.job[:, columns])
        own = np.hstack([self.by_run(self.raw_logs(columns, cold) - common) for cold in self.states])
        return place_common_change_points(self.shared_series, change_points, self.hints, own, self.thresholds.min_runs)

    @cached_property
    def shard_series(self) -> Floats:
        """Runs × shards: what each shard's items have in common beyond that. All its tests may slow together."""
        shards = self.shard_of
        table = np.full((len(shards), shards.max(initial=0) + 1), NAN)
        known = ~np.isnan(self.common.logs)
        table[np.nonzero(known)[0], shards[known]] = self.common.logs[known]
        return self.by_run(table) - fitted_levels(self.shared_series, self.shared_change_points)

    @cached_property
    def shard_change_points(self) -> ChangePoints:
        return self.change_points_in(self.shard_series) if self.shard_series.shape[1] > 1 else ChangePoints.join([])

    @cached_property
    def shard_of(self) -> Ints:
        """Points × jobs: each job's shard, numbered from 0. A partial re-run has its jobs in other positions."""
        numbers = self.history.job_table(lambda job: job.shard)
        numbers = np.where(np.isnan(numbers), np.fmax.reduce(numbers, axis=None, initial=0), numbers)
        return np.unique(numbers, return_inverse=True)[1].reshape(numbers.shape)

    @cached_property
    def lasting(self) -> Floats:
        """Points × jobs: the part of the common factor that stayed."""
        levels = robust.zeroed(fitted_levels(self.shared_series, self.shared_change_points))
        changed = np.isin(np.arange(self.shard_series.shape[1]), self.shard_change_points.column)
        levels = levels + np.where(changed, fitted_levels(self.shard_series, self.shard_change_points), 0)
        return np.take_along_axis(levels[self.run_of], self.shard_of, 1)

    @cached_property
    def has_common_factor(self) -> bool:
        return bool(2 * robust.count(self.shared_series)[0] > len(self.starts))

    @cached_property
    def starts(self) -> Ints:
        """Each run's first point."""
        return self.history.run_starts()

    @cached_property
    def run_of(self) -> Ints:
        return np.searchsorted(self.starts, np.arange(len(self.seconds)), side="right") - 1

    @cached_property
    def run_keys(self) -> list[str]:
        """What each run is called, the same in all of its jobs."""
        points = self.history.points
        return [str(points[start].run or points[start].sha[:12]) for start in self.starts.tolist()]

    @cached_property
    def hints(self) -> Mask:
        return change_hints([self.history.points[row] for row in self.starts])

    @cached_property
    def served_shares(self) -> Floats:
        """At each point, the share of the compiler's calls that a cache served."""
        if not self.history.has_cache_records:
            return np.full(len(self.history.points), NAN)
        return robust.mean(self.history.job_table(cache_facts.served_share).T)

    @property
    def least_size(self) -> float:
        return math.log1p(self.thresholds.min_percent / 100)

    def by_run(self, values: Floats) -> Floats:
        """Averages the attempts of each run."""
        if len(self.starts) == len(values):
            return values
        counts = np.add.reduceat(~np.isnan(values), self.starts, dtype=np.float32)
        means: Floats = np.add.reduceat(robust.zeroed(values), self.starts) / np.where(counts > 0, counts, NAN)
        return means

    def change_points_in(self, by_run: Floats, hinted: bool = False) -> ChangePoints:
        """For series that stand for many items. `hinted` ones may change more easily where the environment did."""
        hints = self.hints if hinted else None
        return find_change_points(by_run, self.thresholds.min_runs, self.least_size, with_runner=True, hints=hints)

    def item_change_points(self, by_run: Floats) -> ChangePoints:
        if not self.has_common_factor:
            return self.change_points_in(by_run, hinted=True)
        return find_change_points(by_run, self.thresholds.min_runs, self.least_size, among=self.sizeable_items)

    @cached_property
    def sizeable_items(self) -> int:
        return int((robust.highest(self.seconds) >= 5 * self.thresholds.min_seconds).sum())

    def raw_logs(self, columns: Ints, cold: bool) -> Floats:
        return np.where(self.cold[:, columns] == cold, log_seconds(self.seconds[:, columns]), NAN)

    def common_logs(self, columns: Ints) -> Floats:
        """Points × items. A job too small to show its own factor takes the lasting part."""
        return by_item(self.runner_logs + self.lasting, self.history.job[:, columns])

    def lasting_logs(self, columns: Ints) -> Floats:
        return by_item(self.lasting, self.history.job[:, columns])

    def steady_logs(self, columns: Ints, cold: bool) -> Floats:
        """Points × items: log seconds as a typical runner would have had them."""
        series = self.series(columns, cold)
        return series.logs + series.sensitivity * self.lasting_logs(columns)

    def measured(self, cold: bool) -> Floats:
        """Points × items: the seconds in one state."""
        if not self.cold.any():
            return np.broadcast_to(NAN, self.seconds.shape) if cold else self.seconds
        return np.where(self.cold == cold, self.seconds, NAN)

    @cached_property
    def states(self) -> tuple[bool, ...]:
        """The values of `cold` that occur."""
        return (False, True) if self.cold.any() else (False,)

    def series(self, columns: Ints, cold: bool, stop: int | None = None) -> OwnLogs:
        """Sensitivities are learnt from the points before `stop`."""
        logs, common = self.raw_logs(columns, cold), self.common_logs(columns)
        sensitivity, error = sensitivities(logs[:stop], common[:stop])
        return OwnLogs(logs - sensitivity * common, sensitivity, error)

    def levels(self, columns: Ints, cold: bool) -> Floats:
        """Points × items: the log of the seconds to expect on a typical runner."""
        series = self.series(columns, cold)
        own = self.by_run(series.logs)
        return fitted_levels(own, self.item_change_points(own))[self.run_of] + series.sensitivity * self.lasting_logs(
            columns
        )


def fit_timings(history: History, thresholds: Thresholds | None = None, *, speeds: Floats | None = None) -> Timings:
    """`speeds` are the runners' factors from an earlier fit, for a history that holds only some of the items."""
    seconds, compiles = judged_seconds(history)
    if speeds is not None:
        known = CommonFactor(np.log(speeds), np.zeros_like(speeds), np.empty(0, np.intp))
        warmth = _find_warmth(history, seconds, known.logs)
        return Timings(history, thresholds or Thresholds(), seconds, compiles, warmth, known)
    warmth = _find_warmth(history, seconds)
    common = _common_factor(history, seconds, warmth)
    if warmth.inferred:
        warmth = _find_warmth(history, seconds, common.logs)
        common = _common_factor(history, seconds, warmth)
    return Timings(history, thresholds or Thresholds(), seconds, compiles, warmth, common)


def _common_factor(history: History, seconds: Matrix, warmth: Warmth) -> CommonFactor:
    if not history.counts_fine_items:  # a download, a build and a test run have no speed in common
        return CommonFactor.unknown(history.has_job.shape)
    return fit_common_factor(seconds, warmth.cold, history.job, history.has_job.shape[1])


def _find_warmth(history: History, seconds: Matrix, common: Floats | None = None) -> Warmth:
    """Takes the times that are like neither state out of `seconds`."""
    warmth = find_warmth(history, seconds, common)
    seconds[warmth.mixed] = NAN
    return warmth
