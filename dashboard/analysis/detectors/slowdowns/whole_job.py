"""On a branch, the job's own time has the last word: it adds what the items miss, and overrules what it contradicts."""

from functools import cached_property

import numpy as np

from dashboard.analysis.model.cache_facts import fetching_steps
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import FAILING_CODES, History
from dashboard.analysis.model.items import columns_of
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.analysis.stats.change_points import fitted_levels, neighbour_noise
from dashboard.analysis.stats.robust import CLIP_DEVIATIONS, NAN, Floats, Ints, Mask, Packed
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.judged import log_seconds
from dashboard.analysis.timings.whole_job import comparable_points, job_seconds, least_job_seconds
from ingest.schema.columns import OUTCOME_CODES
from ingest.schema.kinds import Level

MOVED_TOLERANCE = 0.25  # of one change: what is left when others in the same run make up for it


class WholeJobSeries:
    """Runs × series: the job's time, then each step that is not judged as an item already."""

    def __init__(self, timings: Timings) -> None:
        history, self._timings = timings.history, timings
        self._counted = history.counted
        self.steps: Ints = np.flatnonzero(history.at_level(Level.STEP) & ~self._counted)
        cold = timings.cold_points
        self._usable = comparable_points(history) & (cold == (2 * cold.sum() > len(cold)))
        cost = history.cost()
        table = np.column_stack([job_seconds(history), cost[:, self.steps]])
        self.seconds = timings.by_run(np.where(self._usable[:, None], table, NAN))

    @cached_property
    def _item_seconds(self) -> Floats:
        totals = _items_total(self._timings.history, self._counted)
        return self._timings.by_run(np.where(self._usable, totals, NAN)[:, None])

    def changes(self) -> list[TimeChange]:
        """Those of the job or its steps that its tests or units do not account for."""
        timings = self._timings
        found = timings.change_points_in(log_seconds(self.seconds), hinted=True)
        found = found.take(~found.gradual)
        by_run: dict[int, dict[int, tuple[float, float]]] = {}
        for index in np.argsort(found.column == 0, kind="stable").tolist():  # steps first: they place it best
            run, sides = (
                int(found.first[index]),
                (float(np.exp(found.before[index])), float(np.exp(found.after[index]))),
            )
            near = next((other for other in by_run if abs(other - run) <= timings.thresholds.min_runs), run)
            if self._is_news(run, lost=sides[1] - sides[0]) and (found.column[index] or near not in by_run):
                by_run.setdefault(near, {})[int(found.column[index])] = sides
        return [self._change(run, moved) for run, moved in by_run.items()]

    def _is_news(self, run: int, lost: float) -> bool:
        (before, after), (items_before, items_after) = (
            _sides(s[:, 0], run) for s in (self.seconds, self._item_seconds)
        )
        parallelism = max(min(items_before / before, items_after / after), 1)
        accounted_for = (items_after - items_before) / parallelism / lost >= 0.5
        shows = (after - before) / lost >= 0.5
        return bool(shows and not accounted_for and abs(lost) >= self._least_seconds(min(before, after)))

    def _least_seconds(self, job_seconds: float) -> float:
        limits = self._timings.thresholds
        return max(job_seconds * limits.min_percent / 100, least_job_seconds(self._timings.history, limits))

    def _change(self, run: int, moved: dict[int, tuple[float, float]]) -> TimeChange:
        starts, known = self._timings.starts, np.flatnonzero(~np.isnan(self.seconds[:run, 0]))
        columns = self.steps[[position - 1 for position in moved if position]]
        before, after = np.array(list(moved.values())).T
        previous = int(starts[known.max(initial=0)])
        return TimeChange(previous, int(starts[run]), columns, np.zeros(len(columns), np.bool_), before, after)

    def is_time_out(self, change: TimeChange) -> bool:
        """Whether items that began or ceased to time out explain it. One that has no time may explain any."""
        timings, history = self._timings, self._timings.history
        hung, cost = (history.outcomes == OUTCOME_CODES["timeout"]) & self._counted, robust.zeroed(history.cost())
        table = np.column_stack([(hung & (cost == 0)).sum(axis=1), cost.sum(axis=1, where=hung)])
        by_run, run = timings.by_run(np.where(self._usable[:, None], table, NAN)), int(timings.run_of[change.first])
        untimed, seconds = (np.diff(_sides(series, run))[0] / change.seconds_lost for series in by_run.T)
        return bool(untimed > 0 or seconds >= 0.5) and not fetching_steps(history)[change.columns].any()

    def contradicts(self, change: TimeChange, others: list[TimeChange]) -> bool:
        """Whether the time only moved between the job's items, or the job went the other way for no item's sake."""
        timings, run = self._timings, int(self._timings.run_of[change.first])
        before, after = _sides(self.seconds[:, 0], run)
        noise = float(neighbour_noise(Packed.of(log_seconds(self.seconds[:, :1])).values, with_runner=True)[0])
        least, way = max(timings.least_size, CLIP_DEVIATIONS * noise), np.sign(change.seconds_lost)
        near = [other.seconds_lost for other in others if abs(timings.run_of[other.first] - run) < SIDE_RUNS]
        if way * (after - sum(lost for lost in near if lost * way < 0) - before) <= before * np.expm1(-least):
            return True
        if not timings.history.at_level(Level.FINE)[change.columns].any():
            return bool(abs(change.seconds_lost) < self._least_seconds(before) / 2)
        moved = sum(other.seconds_lost for other in others if other.first == change.first) + self._came_and_went(change)
        return abs(moved) < MOVED_TOLERANCE * abs(change.seconds_lost)

    def _came_and_went(self, change: TimeChange) -> float:
        """An item that failed has not gone."""
        history, points = self._timings.history, [change.previous, change.first]
        failed = np.isin(history.outcomes[points], FAILING_CODES).any(axis=0)
        old, new = history.cost()[points][:, self._counted & ~failed]
        return float(np.nansum(new[np.isnan(old)]) - np.nansum(old[np.isnan(new)]))

    def end_of(self, event: Event, start: int) -> int | None:
        """The first point from `start` on at which a regression of the job, or of its steps, is half undone."""
        timings = self._timings
        positions = 1 + np.flatnonzero(np.isin(self.steps, columns_of(event, timings.history))) if event.items else [0]
        logs = log_seconds(self.seconds[:, positions])
        levels = np.exp(fitted_levels(logs, timings.change_points_in(logs, hinted=True))).sum(axis=1)
        over = levels[timings.run_of] < ((event.before or 0) + (event.after or 0)) / 2
        ends = np.flatnonzero(over[start:])
        return start + int(ends[0]) if len(ends) else None


def _items_total(history: History, counted: Mask) -> Floats:
    """An item that failed counts at its usual time, or its lost seconds would hide what the others gained."""
    cost, failed = history.cost(), np.isin(history.outcomes, FAILING_CODES) & counted
    columns = np.flatnonzero(failed.any(axis=0))
    usual = robust.median(np.where(failed[:, columns], NAN, cost[:, columns]))
    total: Floats = np.nansum(cost, axis=1, where=counted & ~failed) + np.nansum(failed[:, columns] * usual, axis=1)
    return total


def _sides(seconds: Floats, run: int) -> tuple[float, float]:
    """The medians of the known values on either side of a run."""
    old, new = (side[~np.isnan(side)] for side in (seconds[:run], seconds[run:]))
    return float(robust.median(old[-SIDE_RUNS:])), float(robust.median(new[:SIDE_RUNS]))
