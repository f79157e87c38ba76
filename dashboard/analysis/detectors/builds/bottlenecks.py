"""Bottlenecks: a unit that keeps a parallel build's other cores idle.

A unit is one when splitting it would save `bottleneck_percent` of the build's wall time and `bottleneck_seconds`, in
`min_runs` builds in a row (or in all, while there are fewer). The cost is that saving. Units that are about equally
long and hold the build up together are one finding. It is over when the unit is gone, or after `min_runs` builds in
which the saving is clearly under the line.

Whatever file was edited is the longest of an incremental or cached build, so such builds count only for a unit that
limits them again and again. Units need start times, as ninja and cargo give them.
"""

from functools import cached_property
from statistics import median, median_low

import numpy as np

from dashboard.analysis.detectors.builds.timelines import Limit, find_limits
from dashboard.analysis.detectors.builds.units import Builds, read_builds
from dashboard.analysis.model.context import Context, Thresholds
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import columns_of, item_change, job_of
from dashboard.analysis.model.stretches import Standing, find_stretches, first_clear
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.analysis.timings.fit import Timings

# A bottleneck is over once its saving is under this share of what it takes to be flagged.
CLEAR_SHARE = 0.5
# A unit is a recurring limit when it holds up this many builds in a row, of whatever size.
RECURRING_BUILDS = 6


def on_branch(history: History, timings: Timings, context: Context) -> list[Event]:
    if not (judge := _Judge.of(history, context)):
        return []
    events = []
    for first, end, units in judge.stretches():
        held = [build for build in range(first, len(judge.limits) if end is None else end) if judge.holds(build, units)]
        points = judge.builds.points
        event = _describe(history, judge, held, points[first], None if end is None else points[end])
        # A build that takes the unit from a cache is not held up.
        latest = range(first, len(judge.limits) if end is None else end)[-SIDE_RUNS:]
        event.paid_share = sum(build in held for build in latest) / len(latest)
        events.append(event)
    return events


def on_pull(history: History, head: int, timings: Timings, context: Context) -> list[Event]:
    judge = _Judge.of(history, context, head)
    if not judge or not (limit := judge.limits_in(slice(-1, None))[0]) or limit.margin < 1:
        return []
    last = len(judge.limits) - 1
    inherited = all(judge.held_lately(unit, last) for unit in limit.units)
    full_walls = [judge.walls[build] for build in range(last) if judge.full[build]][-SIDE_RUNS:]
    outlasts_full = not full_walls or limit.saving > median(full_walls)
    if not (inherited or judge.full[last] or outlasts_full):
        return []
    event = _describe(history, judge, [last], head, None)
    event.inherited = inherited
    return [event]


def find_end(event: Event, history: History, timings: Timings, context: Context) -> int | None:
    if not (judge := _Judge.of(history, context)):
        return None
    units = np.flatnonzero(np.isin(judge.builds.columns, columns_of(event, history))).tolist()
    ends = [judge.end_of(unit, first_clear(judge.verdicts(unit), context.thresholds.min_runs), 0) for unit in units]
    return None if None in ends else judge.builds.points[max(filter(None, ends), default=0)]


class _Judge:
    def __init__(self, builds: Builds, thresholds: Thresholds) -> None:
        self.builds, self.thresholds, self.min_runs = builds, thresholds, thresholds.min_runs
        self.full, self.lists_all = builds.full(), builds.lists_all()
        self.walls = np.nan_to_num(np.fmax.reduce(builds.starts + builds.seconds, axis=1))

    @cached_property
    def limits(self) -> list[Limit | None]:
        return self.limits_in(slice(None))

    def limits_in(self, rows: slice) -> list[Limit | None]:
        """Each shard of a sharded build is a machine of its own; the one that is held up longest speaks for the run."""
        jobs, starts, seconds = self.builds.jobs[rows], self.builds.starts[rows], self.builds.seconds[rows]
        by_shard = [
            find_limits(self.builds.names, starts, np.where(jobs == job, seconds, 0), self.thresholds)
            for job in range(jobs.max() + 1)
        ]
        return [max(found, key=lambda limit: limit.margin if limit else 0) for found in zip(*by_shard, strict=True)]

    @classmethod
    def of(cls, history: History, context: Context, head: int | None = None) -> "_Judge | None":
        builds = read_builds(history, head) if "start" in history.numbers else None
        return cls(builds, context.thresholds) if builds else None

    def holds(self, build: int, units: set[int]) -> bool:
        limit = self.limits[build]
        return limit is not None and limit.margin >= 1 and not units.isdisjoint(limit.units)

    def verdicts(self, unit: int, stop: int | None = None) -> list[int]:
        margins = np.array([limit.margin if limit and unit in limit.units else 0 for limit in self.limits[:stop]])
        verdicts = np.select([margins >= 1, margins >= CLEAR_SHARE], [Standing.HOLDS, Standing.NEAR], Standing.CLEAR)
        if not any(find_stretches(verdicts.tolist(), RECURRING_BUILDS, 1)):
            verdicts[~self.full[:stop]] = Standing.UNKNOWN
        verdicts[self.walls[:stop] == 0] = Standing.UNKNOWN
        return list(verdicts.tolist())

    def held_lately(self, unit: int, stop: int) -> bool:
        judged = [verdict for verdict in self.verdicts(unit, stop) if verdict != Standing.UNKNOWN][-self.min_runs :]
        return judged.count(Standing.CLEAR) < len(judged) / 2

    def end_of(self, unit: int, end: int | None, first: int) -> int | None:
        """A unit that whole builds no longer list was split or removed, which needs no further runs to prove."""
        last_listed = int(np.flatnonzero(~np.isnan(self.builds.seconds[:, unit])).max(initial=first - 1))
        later = np.flatnonzero(self.lists_all[last_listed + 1 :])
        return end if end is not None or not len(later) else last_listed + 1 + int(later[0])

    def stretches(self) -> list[tuple[int, int | None, set[int]]]:
        """Each stretch's first build, its end and its units. Units whose stretches overlap are one event."""
        found = []
        for unit in {unit for limit in self.limits if limit and limit.margin >= 1 for unit in limit.units}:
            verdicts = self.verdicts(unit)
            needed = min(self.min_runs, len(verdicts) - verdicts.count(Standing.UNKNOWN))
            for first, end in find_stretches(verdicts, needed, self.min_runs):
                found.append((first, self.end_of(unit, end, first), unit))
        merged: list[tuple[int, int | None, set[int]]] = []
        for first, end, unit in sorted(found, key=lambda stretch: stretch[0]):
            if merged and ((over := merged[-1][1]) is None or first < over):
                merged[-1] = (merged[-1][0], over and end and max(over, end), merged[-1][2] | {unit})
            else:
                merged.append((first, end, {unit}))
        return merged


def _describe(history: History, judge: _Judge, held: list[int], first: int, end: int | None) -> Event:
    builds, recent = judge.builds, held[-SIDE_RUNS:]
    limits = [limit for build in recent if (limit := judge.limits[build])]
    units, cores = limits[-1].units, limits[-1].cores
    saving, wall = median(limit.saving for limit in limits), median(limit.wall for limit in limits)
    parts = median_low(limit.parts for limit in limits)
    seconds = np.nanmedian(builds.seconds[np.ix_(recent, units)], axis=0).tolist()
    items = [item_change(history, builds.columns[u], after=round(s, 3)) for u, s in zip(units, seconds, strict=True)]
    late = float(builds.starts[held[-1], units[0]] - np.nanmin(builds.starts[held[-1]]))
    evidence = {"parts": parts, "cores": cores, "builds": len(held), "start": round(late, 1)}
    job = job_of(history, builds.points[held[-1]], builds.columns[units[0]])
    return Event("bottleneck", "code", job, first, end, items, wall - saving, wall, saving, evidence)
