"""Where each of many series might change level: the cheapest piecewise-constant fit, with outliers capped."""

import numpy as np

from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import Floats, Mask

LEVELS = 12  # tried for each series, twice over: spread evenly, and at its quantiles
CUT_PENALTY = 12.0  # in squared deviations
HINTED_CUT_PENALTY = 5.0
# The shortest stretch that counts must pay for the cuts on both sides of it, and a shorter one must not.
STRETCH_LOSS = 2.5 * CUT_PENALTY
SLOPE_PAST_CAP = np.float32(0.001)  # gives an outlier to the nearer level


def propose_cuts(values: Floats, noise: Floats, hinted: Mask, min_runs: int) -> Mask:
    """True where a new level starts. Columns have no gaps but at their ends.

    This is dynamic programming over a few candidate levels, all series at once.
    """
    scaled = (values / noise).astype(np.float32)
    levels = _candidate_levels(robust.median_of_three(scaled) if min_runs >= 3 else scaled)
    penalties = np.where(hinted, np.float32(HINTED_CUT_PENALTY), np.float32(CUT_PENALTY))
    cap = np.float32(STRETCH_LOSS / min(min_runs, 3))
    cost, start = np.zeros_like(levels), np.zeros(levels.shape, np.int32)
    best_start, columns = np.zeros(values.shape, np.int32), np.arange(values.shape[1])
    best_cost = cost[0]
    for row, observed in enumerate(scaled):
        after_cut = best_cost + penalties[row]
        np.putmask(start, cost > after_cut, row)
        np.minimum(cost, after_cut, out=cost)
        loss = np.square(levels - observed)
        # fmax makes a gap cost nothing.
        cost += np.fmax(np.minimum(loss, cap + loss * SLOPE_PAST_CAP), 0)
        best = cost.argmin(axis=0)
        best_cost, best_start[row] = cost[best, columns], start[best, columns]
    return _trace_back(best_start, robust.count(values))


def _candidate_levels(smooth: Floats) -> Floats:
    if len(smooth) <= 2 * LEVELS:
        return np.where(np.isnan(smooth), smooth[0], smooth)
    ordered, shares = np.sort(smooth, axis=0), np.linspace(0, 1, LEVELS, dtype=np.float32)[:, None]
    ranks = ((shares * (LEVELS - 1) + 0.5) / LEVELS * robust.count(smooth)).astype(np.intp)
    even = ordered[0] + shares * (robust.highest(smooth) - ordered[0])
    return np.vstack([np.take_along_axis(ordered, ranks, 0), even])


def _trace_back(best_start: robust.Ints, counts: robust.Ints) -> Mask:
    cuts = np.zeros(best_start.shape, np.bool_)
    columns, ends = np.arange(len(counts)), counts
    while len(columns):
        starts = best_start[ends - 1, columns]
        columns, ends = columns[starts > 0], starts[starts > 0]
        cuts[ends, columns] = True
    return cuts
