"""A job's cold build cost: the sum of every unit's latest real compile, with the runner's speed out.

A unit keeps one cost for as long as its work stays the same, so the sum moves only when the work does.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.compiles.pairs import CPU, really_compiled
from dashboard.analysis.model.history import History
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import LISTED_SHARE, SEVERAL_ITEMS
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.timings.judged import log_seconds
from dashboard.analysis.timings.speed import REFERENCE_ITEMS
from dashboard.analysis.timings.work import LEAST_CPU_SECONDS, work_at_changes


@dataclass
class ColdBuild:
    columns: Ints  # the units
    seconds: Floats  # points × units; NaN while a unit is no part of the build

    @property
    def totals(self) -> Floats:
        """For each point; NaN before the first build."""
        return np.where(np.isnan(self.seconds).all(axis=1), np.nan, np.nansum(self.seconds, axis=1, dtype=np.float64))


def cold_build(history: History, known: Mapping[int, float]) -> ColdBuild | None:
    """None unless work was measured. `known` has the cost of units that may not have compiled in this history."""
    units = history.of_kind("unit")
    compiled = really_compiled(history) & units & ~history.failing()
    columns = np.flatnonzero(compiled.any(axis=0) | (units & np.isin(history.items, list(known))))
    if not len(columns):
        return None
    compiled, cpu = compiled[:, columns], history.number(CPU)[:, columns]
    took = np.where(cpu >= LEAST_CPU_SECONDS, cpu, history.cost()[:, columns])
    logs = np.where(compiled, log_seconds(took), NAN)
    steps = _work_steps(history, columns, compiled)
    # Every compile of the same work votes on its cost.
    work = np.cumsum(steps, axis=0)
    seconds = np.exp(work + robust.mean(logs - _runner_logs(logs, steps) - work))
    uncompiled = np.flatnonzero(~compiled.any(axis=0))
    seconds[:, uncompiled] = [known[item] for item in history.items[columns[uncompiled]].tolist()]
    seconds[~_in_the_build(history, columns)] = NAN
    return ColdBuild(columns, seconds)


def _runner_logs(logs: Floats, steps: Floats) -> Floats:
    """Points × 1. The units of a build vote on its runner, each against its other compiles of the same work."""
    compiled = ~np.isnan(logs)
    turn = np.cumsum(compiled, axis=1, dtype=np.int32)
    every = np.maximum(turn[:, -1:] // REFERENCE_ITEMS, 1)
    voters = np.flatnonzero((compiled & (turn % every == 0)).any(axis=0))
    logs, several = logs[:, voters], turn[:, -1:] >= SEVERAL_ITEMS
    stretch = np.cumsum(steps[:, voters] != 0, axis=0) * len(voters) + np.arange(len(voters))
    speeds: Floats = np.zeros((len(logs), 1))
    for _ in range(2 if len(voters) else 0):
        speeds = robust.zeroed(robust.median((logs - _means(logs - speeds, stretch)).T))[:, None] * several
    return speeds


def _work_steps(history: History, columns: Ints, compiled: Mask) -> Floats:
    """Points × units: the log of the ratio by which a compile's work differs from that of the one before."""
    steps = np.zeros(compiled.shape)
    for work in work_at_changes(history):
        moved = (work.more | work.less)[columns] & compiled[work.first]
        steps[work.first, moved] = np.log(work.after / work.before)[columns][moved]
    return steps


def _means(logs: Floats, groups: Ints) -> Floats:
    known = ~np.isnan(logs)
    sums, counts = (np.bincount(groups[known], weights, groups.max() + 1) for weights in (logs[known], None))
    means: Floats = (sums / np.maximum(counts, 1))[groups]
    return means


def _in_the_build(history: History, columns: Ints) -> Mask:
    """From its first sight on, until a whole build lacks it. An incremental build lists only what it compiled."""
    listed = history.present()[:, columns]
    counts = listed.sum(axis=1)
    whole = (counts >= LISTED_SHARE * counts.max()) & ~history.ended_badly.any(axis=1)
    state = np.where(listed, 1, np.where(whole[:, None], 0, NAN))
    inside: Mask = (robust.carry(state) == 1) & np.logical_or.accumulate(counts > 0)[:, None]
    return inside
