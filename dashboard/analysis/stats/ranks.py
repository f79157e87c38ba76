"""Mann–Whitney scores, which hold whatever the shape of the noise. They need long stretches to say anything."""

import numpy as np

from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask

LEAST_SIDE = 8


def rank_scores(values: Floats) -> Floats:
    """For a cut after each row: the standard errors by which the two sides differ. Columns may have gaps."""
    counts, before = robust.count(values), np.cumsum(~np.isnan(values), axis=0, dtype=np.float32)
    mean_rank = (counts - 1).astype(np.float32) / 2
    sums = np.cumsum(np.nan_to_num(_ranks(values) - mean_rank), axis=0)
    after = counts.astype(np.float32) - before
    null_variance = before * after * (before + after + 1) / 12  # of Mann and Whitney's U
    variance = np.where(np.minimum(before, after) >= LEAST_SIDE, null_variance, np.inf)
    scores: Floats = np.abs(sums) / np.sqrt(variance)
    return scores


def _ranks(values: Floats) -> Floats:
    """Equal values, which whole seconds often are, share the mean of their ranks."""
    order = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, 0)
    opens = np.diff(ordered, axis=0, prepend=-np.inf) != 0
    closes = np.roll(opens, -1, axis=0)
    ranks = np.empty(values.shape, np.float32)
    first_of_ties, last_of_ties = _since(opens), len(values) - 1 - _since(closes[::-1])[::-1]
    np.put_along_axis(ranks, order, (first_of_ties + last_of_ties) / 2, axis=0)
    return np.where(np.isnan(values), NAN, ranks)


def _since(marks: Mask) -> Ints:
    """The row of the latest mark."""
    return np.maximum.accumulate(marks * np.arange(len(marks), dtype=np.int32)[:, None], axis=0)
