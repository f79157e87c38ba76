"""The base's side of a job's wall time and steps. Pull requests that were built on one commit share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import NEARLY_ALL, SIDE_RUNS
from dashboard.analysis.stats.records import Record, read_record
from dashboard.analysis.stats.robust import Floats, Mask
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.whole_job import least_job_seconds

KEPT_BASES = 32

Jumps = list[dict[str, float]]  # for each series, its sizes by the key of their run


@dataclass(frozen=True)
class BaseRecord:
    """Arrays have the job itself first, then its steps. Do not write to any of it."""

    record: Record
    deviation: Floats  # of the past sizes
    barely_known: Mask  # nearly the whole job, with few runs to go by
    slowest: float  # of the runs
    jumps: dict[int, Jumps]  # by sign


def read_base(timings: Timings, seconds: Floats) -> BaseRecord:
    """`seconds` is the base's runs × series."""
    limits = timings.thresholds
    least_seconds = least_job_seconds(timings.history, limits)
    runs = tuple(timings.run_keys[: len(seconds)])
    return _read(np.asarray(seconds, np.float64).tobytes(), runs, least_seconds, timings.least_size, limits.min_runs)


@lru_cache(maxsize=KEPT_BASES)
def _read(packed: bytes, runs: tuple[str, ...], least_seconds: float, least_size: float, min_runs: int) -> BaseRecord:
    seconds = np.frombuffer(packed).reshape(len(runs), -1)
    length = robust.total(robust.median(robust.latest(seconds[:, :1], 2 * min_runs + 1)))
    scale = max(length, least_seconds / np.expm1(least_size))
    record = read_record(seconds, scale=scale, least_size=least_size, settled_runs=min_runs)
    return BaseRecord(
        record,
        robust.deviation(record.sizes, 0),
        (record.older >= NEARLY_ALL * record.older[0]) & (robust.count(seconds) < SIDE_RUNS),
        float(robust.highest(seconds[:, 0])),
        jumps_by_sign(record.sizes, runs, least_size),
    )


def jumps_by_sign(sizes: Floats, keys: Sequence[str], least_size: float) -> dict[int, Jumps]:
    """A series that often jumps up may have a level that is too high, so those jumps count against a fall too."""
    rises: Jumps = [{} for _ in range(sizes.shape[1])]
    either_way: Jumps = [{} for _ in rises]
    rows, columns = (np.abs(sizes) >= least_size).nonzero()
    found = sizes[rows, columns].astype(np.float64).round(3)
    for row, column, size in zip(rows.tolist(), columns.tolist(), found.tolist(), strict=True):
        either_way[column][keys[row]] = abs(size)
        if size > 0:
            rises[column][keys[row]] = size
    return {1: rises, -1: either_way}
