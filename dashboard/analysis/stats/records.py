"""How far a new value stands from where its series has been: its level, and the jumps that came and went.

Sizes are logs of ratios. A series shorter than its `scale` is padded to it first, so that doubling 0.1 s is as small
a size as its effect is.
"""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.analysis.stats.robust import CLIP_DEVIATIONS, MAD_TO_DEVIATION, NAN, Floats, Mask, Packed

LEVEL_REACH = 4  # a level is the median of a value and this many on either side
SCATTER_REACH = 2.0  # times the furthest value. With only a few, a multiple of their deviation would go far past all
MARGIN = 1.5  # a size counts from this many times the record that it breaks


def size_of(values: Floats, level: Floats, scale: Floats | float) -> Floats:
    padding = np.maximum(scale - level, 0)
    sizes: Floats = np.log(np.maximum(values + padding, level / 1000 + 1e-6) / (level + padding))
    return sizes


@dataclass
class Record:
    """One entry a series, in the series' own unit; `levels` and `sizes` have a row for each past run."""

    scale: Floats | float
    levels: Floats
    sizes: Floats  # of each past value against its level; NaN for a young change, which may yet last
    young: Floats  # the level that the latest runs moved to; NaN where they did not
    settled: Mask  # the young change has held for long enough to be the only level
    scatter: Floats  # the size that everyday noise stays within
    least: Floats  # the least size that matters
    floor: Floats  # no smaller size counts: the greater of those two

    @property
    def older(self) -> Floats:
        level: Floats = self.levels[-1]
        return level

    def expected(self, values: Floats) -> Floats:
        """The young level where it is settled or accounts for at least half of the distance, else the older one."""
        if np.isnan(self.young).all():
            return self.older
        with np.errstate(divide="ignore", invalid="ignore"):
            share = size_of(self.young, self.older, self.scale) / size_of(values, self.older, self.scale)
        return np.where(self.settled | ((share > 0.5) & (share < 2)), self.young, self.older)


def read_record(values: Floats, *, scale: Floats | float, least_size: float, settled_runs: int) -> Record:
    """`values` is past runs × series, with gaps."""
    levels = robust.running_median(values, LEVEL_REACH)
    sizes, counts = size_of(values, levels, scale), robust.count(values)
    scatter = CLIP_DEVIATIONS * MAD_TO_DEVIATION * robust.median(np.abs(sizes))
    scatter = np.minimum(scatter, SCATTER_REACH * robust.highest(np.abs(sizes)))
    # A run or two say little of a series' noise.
    least = least_size * (1 + 0.5 / np.maximum(counts, 1))
    floor = np.fmax(least, scatter)
    trailing = _trailing_jump(sizes, floor)
    direction = np.sign(robust.median(np.where(trailing, sizes, NAN)))
    earlier_record = np.fmax(robust.highest(np.where(trailing, NAN, direction * sizes)), floor)
    length = trailing.sum(axis=0)
    # A single jump is a change only if it would have counted in a run of its own.
    trailing &= (length > 1) | (robust.highest(np.where(trailing, np.abs(sizes), NAN)) >= MARGIN * earlier_record)
    young = robust.median(np.where(trailing, values, NAN))
    return Record(
        scale,
        levels,
        np.where(trailing, NAN, sizes),
        young,
        trailing.sum(axis=0) >= settled_runs,
        scatter,
        least,
        floor,
    )


def _trailing_jump(sizes: Floats, floor: Floats) -> Mask:
    """The latest values, for as far back as all of them are beyond the floor on one side."""
    packed = Packed.of(sizes)
    latest = packed.values[np.maximum(packed.counts - 1, 0), np.arange(sizes.shape[1])]
    out_or_absent = ~(sizes * np.sign(latest) < floor)
    trailing: Mask = np.logical_and.accumulate(out_or_absent[::-1])[::-1] & ~np.isnan(sizes)
    return trailing


def without_outliers(sizes: Floats, share: float) -> Floats:
    """Each column's highest, less that share of its values. From ten values on, one at least is left out."""
    counts = robust.count(sizes)
    rank = counts - 1 - np.where(counts >= SIDE_RUNS, np.ceil(share * counts), 0).astype(np.intp)
    highest: Floats = np.take_along_axis(np.sort(sizes, axis=0), np.maximum(rank, 0)[None], 0)[0]
    return highest
