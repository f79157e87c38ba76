"""Order statistics down the columns of a matrix with gaps. NaN is a gap, and an empty column gives NaN."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.floating[Any]]
Mask = npt.NDArray[np.bool_]
Ints = npt.NDArray[np.signedinteger[Any]]

MAD_TO_DEVIATION = 1.4826
CLIP_DEVIATIONS = 3.0
NAN = np.float32("nan")
_ONE_OUTLIER_IN, _LEAST_OUTLIERS = 10, 3
_CELLS_IN_CACHE = 16_000


def count(values: Floats) -> Ints:
    narrowest = np.uint8 if len(values) < 256 else np.int32  # adding bytes as they are saves converting each
    counts: Ints = np.add.reduce((values == values).view(np.uint8), 0, narrowest).astype(np.int32)
    return counts


def zeroed(values: Floats) -> Floats:
    """With 0 in the gaps. Several times quicker than numpy's nan_to_num, which also looks for infinities."""
    return np.where(np.isnan(values), 0, values)


def total(values: Floats) -> float:
    """Of all that are known."""
    return float(np.add.reduce(zeroed(values), None, np.float64))


def quantile(values: Floats, share: float) -> Floats:
    """Many times quicker than numpy's nanquantile, which loops over columns."""
    if len(values) < 2:
        return np.array(values[0]) if len(values) else np.full(values.shape[1:], NAN)
    ordered = np.sort(values, axis=0)
    part: Floats | float
    if np.count_nonzero(np.isnan(ordered[-1])):  # gaps sort last
        position = np.maximum(count(values) - 1, 0) * share
        columns = (np.arange(values.shape[1]),) if values.ndim == 2 else np.indices(values.shape[1:], sparse=True)
        below, part = position.astype(np.intp), (position % 1).astype(values.dtype)
        low, high = ordered[below, *columns], ordered[below + (part > 0), *columns]
    else:
        row, part = divmod((len(values) - 1) * float(share), 1)
        low, high = ordered[int(row)], ordered[int(row) + (part > 0)]
    between: Floats = low + (high - low) * part
    return between


def median(values: Floats) -> Floats:
    return quantile(values, 0.5)


def mean(values: Floats) -> Floats:
    """Only the series that have gaps are copied."""
    sums = np.asarray(values.sum(axis=0))
    gaps, counts = np.isnan(sums), count(values)
    sums[gaps] = zeroed(values[:, gaps]).sum(axis=0)
    means: Floats = sums / np.where(counts > 0, counts, NAN).astype(values.dtype)
    return means


def highest(values: Floats) -> Floats:
    found: Floats = np.fmax.reduce(values, axis=0, initial=NAN)
    return found


def lowest(values: Floats) -> Floats:
    found: Floats = np.fmin.reduce(values, axis=0, initial=NAN)
    return found


def pick(values: Floats, rows: Ints) -> Floats:
    """From each column, the entries in that column of `rows`."""
    return values[rows, np.arange(values.shape[1])] if values.ndim == 2 else np.take_along_axis(values, rows, 0)


def weighted_median(values: Floats, weights: Floats) -> Floats:
    """`weights` has one entry for each row."""
    order = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, 0)
    running = np.cumsum(np.where(np.isnan(ordered), 0, weights[order]), axis=0)
    found: Floats = np.take_along_axis(ordered, np.argmax(running >= running[-1] / 2, axis=0)[None], 0)[0]
    return found


def deviation(residuals: Floats, floor: float) -> Floats:
    """The standard deviation once outliers are pulled in. Unlike the MAD, it sees a second kind of runner."""
    size = np.abs(residuals)
    limit = CLIP_DEVIATIONS * np.fmax(MAD_TO_DEVIATION * median(size), floor)
    found: Floats = np.fmax(np.sqrt(mean(np.minimum(size, limit) ** 2)), floor)
    return found


def wide_deviation(residuals: Floats, floor: float) -> Floats:
    """The same where runners come in kinds: only the farthest tenth, and at least three values, count as outliers."""
    size, counts = np.abs(residuals), count(residuals)
    if not len(size):
        return deviation(residuals, floor)
    outliers = np.maximum(counts // _ONE_OUTLIER_IN, _LEAST_OUTLIERS)
    rank = np.maximum(counts - outliers - 1, 0)
    limit = np.take_along_axis(np.sort(size, axis=0), rank[None], 0)
    found: Floats = np.fmax(np.sqrt(mean(np.minimum(size, limit) ** 2)), deviation(residuals, floor))
    return found


def median_of_three(values: Floats) -> Floats:
    """Of each three rows in a row, so two rows shorter."""
    first, second, third = values[:-2], values[1:-1], values[2:]
    found: Floats = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
    return found


def carry(values: Floats) -> Floats:
    """Each gap takes the value before it; leading gaps take the first value. Do not write to it."""
    if (known := ~np.isnan(values)).all():
        return values
    rows = np.arange(len(values), dtype=np.int32).reshape(-1, *[1] * (values.ndim - 1))
    source = np.maximum.accumulate(np.where(known, rows, known.argmax(axis=0).astype(np.int32)), axis=0)
    return np.take_along_axis(values, source, 0)


def latest(values: Floats, wanted: int) -> Floats:
    """The last `wanted` values of each column, in that many rows, oldest first."""
    if len(values) > wanted and np.isnan(values[-wanted:]).any():
        values = pick(values, (values == values).argsort(axis=0, kind="stable")[-wanted:])
    return values[-wanted:]


@dataclass
class Packed:
    """A matrix whose columns have their gaps closed up, so that neighbouring rows are neighbouring values."""

    values: Floats
    rows: Ints  # where each value came from
    counts: Ints

    @classmethod
    def of(cls, values: Floats) -> "Packed":
        gaps = np.isnan(values)
        if not gaps.any():
            rows = np.broadcast_to(np.arange(len(values))[:, None], values.shape)
            return cls(values, rows, np.full(values.shape[1], len(values)))
        counts = len(values) - gaps.sum(axis=0)
        rows = np.argsort(gaps, axis=0, kind="stable")[: max(counts.max(), 1)]
        return cls(np.take_along_axis(values, rows, 0), rows, counts)

    def take(self, columns: Ints) -> "Packed":
        return Packed(self.values[:, columns], self.rows[:, columns], self.counts[columns])


def running_median(values: Floats, reach: int) -> Floats:
    """Over each value and `reach` others on either side; it keeps a step's edge. Gaps take the median before them."""
    gaps = np.isnan(values)
    measured = ~gaps.all(axis=1)
    rows = np.flatnonzero(measured)
    if len(rows) <= 2 * reach + 1:
        return _running_median_over_gaps(values, reach)
    # Most gaps are whole points, which every column can skip alike.
    window = np.clip(np.cumsum(measured) - 1 - reach, 0, len(rows) - 2 * reach - 1)
    medians: Floats = _window_medians(values[rows], reach)[window]
    if len(uneven := np.flatnonzero(gaps[rows].any(axis=0))):
        medians[:, uneven] = _running_median_over_gaps(values[:, uneven], reach)
    return medians


def _running_median_over_gaps(values: Floats, reach: int) -> Floats:
    packed = Packed.of(values)
    width = 2 * reach + 1
    positions = np.arange(len(packed.values))[:, None]
    if len(positions) <= width:
        return np.broadcast_to(median(values), values.shape)
    medians = _window_medians(packed.values, reach)
    centred = np.take_along_axis(medians, np.clip(positions - reach, 0, np.maximum(packed.counts - width, 0)), 0)
    if (short := packed.counts < width).any():
        centred[:, short] = median(packed.values[:, short])
    spread = np.full(values.shape, NAN)
    np.put_along_axis(spread, packed.rows, np.where(positions < packed.counts, centred, NAN), 0)
    return carry(spread)


def _window_medians(values: Floats, reach: int) -> Floats:
    """Of each 2 × reach + 1 rows in turn. Comparing whole rows is several times faster than sorting each window."""
    windows = len(values) - 2 * reach
    medians = np.empty((windows, values.shape[1]), values.dtype)
    step = max(_CELLS_IN_CACHE // len(values), 1)
    for first in range(0, values.shape[1], step):
        part = np.ascontiguousarray(values[:, first : first + step])
        lowest: list[Floats] = []  # in order, up to the median
        for shift in range(2 * reach + 1):
            rising = part[shift : shift + windows]
            for rank, held in enumerate(lowest):
                lowest[rank], rising = np.minimum(held, rising), np.maximum(held, rising)
            lowest = [*lowest, rising][: reach + 1]
        medians[:, first : first + step] = lowest[reach]
    return medians
