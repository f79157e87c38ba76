"""This analysis and two peers behind one signature: runs × series of seconds in, each series' steps out.

The peers get the same floor of 10% as the analysis does.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from benchmarks.accuracy.matrices import as_history
from dashboard.analysis.branch import find_changes
from dashboard.analysis.model.context import Thresholds
from dashboard.analysis.stats.robust import Floats
from dashboard.analysis.timings.fit import fit_timings

Detector = Callable[[Floats], list[list[int]]]


def compilewatch(seconds: Floats) -> list[list[int]]:
    """The series are the items of one job."""
    found: list[list[int]] = [[] for _ in seconds.T]
    for change in find_changes(fit_timings(as_history(seconds))):
        for column in change.columns.tolist():
            found[column].append(change.first)
    return found


def compilewatch_alone(seconds: Floats) -> list[list[int]]:
    """Each series is a job of its own, so the analysis knows no more than the peers do."""
    return [compilewatch(series[:, None])[0] for series in seconds.T]


def otava(seconds: Floats, max_pvalue: float = 0.001) -> list[list[int]]:
    from otava.analysis import compute_change_points

    found = (compute_change_points(series.tolist(), max_pvalue=max_pvalue)[0] for series in seconds.T)
    return [_large(series, [point.index for point in points]) for series, points in zip(seconds.T, found, strict=True)]


def pelt(seconds: Floats, penalty: float = 3.0) -> list[list[int]]:
    """The compiled PELT, on log seconds. The penalty is in units of each series' variance times log n."""
    from ruptures import KernelCPD

    found = []
    for series in seconds.T:
        logs = np.log(series)
        variance = max(float(np.mean(np.diff(logs) ** 2)) / 2, 1e-6)
        ends = KernelCPD("linear", min_size=3).fit_predict(logs, pen=penalty * variance * np.log(len(logs)))
        found.append(_large(series, ends[:-1]))
    return found


def _large(series: Floats, cuts: list[int]) -> list[int]:
    cuts = sorted(map(int, cuts))
    levels = np.log([np.median(series[start:stop]) for start, stop in pairwise([0, *cuts, len(series)])])
    least = np.log1p(Thresholds().min_percent / 100)
    return [cut for cut, step in zip(cuts, np.diff(levels), strict=True) if abs(step) >= least]
