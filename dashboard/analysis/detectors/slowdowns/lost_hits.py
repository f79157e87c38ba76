"""Items that stopped hitting a cache that still works for the rest."""

import numpy as np

from dashboard.analysis.model.history import by_item
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import NAN, Ints, Packed
from dashboard.analysis.stats.streaks import streak_chance, streak_lengths
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings
from ingest.schema.kinds import Level

# Commits in a row may well touch the same file, so this takes more runs than a change does.
RUNS_FACTOR = 2
REBUILD_STREAK_CHANCE = 1e-7


def find_lost_hits(timings: Timings) -> list[TimeChange]:
    least = RUNS_FACTOR * timings.thresholds.min_runs
    columns = np.flatnonzero((timings.cold.sum(axis=0) >= least) & timings.history.at_level(Level.FINE))
    if not len(columns):
        return []
    known = ~np.isnan(timings.seconds[:, columns]) & ~by_item(timings.warmth.cold_jobs, timings.history.job[:, columns])
    packed = Packed.of(timings.by_run(np.where(known, timings.cold[:, columns], NAN)))
    lengths = streak_lengths(packed.values == 1)
    start, length = lengths.argmax(axis=0), lengths.max(axis=0)
    chance = streak_chance(length, occurrences=np.nansum(packed.values, axis=0), trials=packed.counts)
    lost = np.flatnonzero((length >= least) & (start >= least) & (chance < REBUILD_STREAK_CHANCE))
    runs = packed.rows[start[lost], lost]
    groups = np.cumsum(np.diff(np.sort(runs), prepend=-least) > 2)[np.argsort(np.argsort(runs))]
    return [
        _change(timings, columns[lost[groups == group]], int(np.median(runs[groups == group])))
        for group in np.unique(groups)
    ]


def _change(timings: Timings, columns: Ints, run: int) -> TimeChange:
    previous, first = timings.starts[run - 1 : run + 1].tolist()
    before = np.exp(robust.median(timings.steady_logs(columns, False)[:first]))
    after = np.exp(robust.median(timings.steady_logs(columns, True)[first:]))
    change = TimeChange(previous, first, columns, np.ones(len(columns), np.bool_), before, after, stopped_hitting=True)
    return change.take(after > before)
