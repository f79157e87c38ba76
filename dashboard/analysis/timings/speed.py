"""The factor that a job's items have in common: its runner's speed, and any change that slows everything."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.history import Matrix, by_item
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import SEVERAL_ITEMS
from dashboard.analysis.stats.robust import CLIP_DEVIATIONS, NAN, Floats, Ints, Mask, Packed
from dashboard.analysis.timings.judged import log_seconds

LEAST_ITEMS = 4  # with fewer, an item's own change cannot be told from the runner's
REFERENCE_ITEMS = 300  # for each job of a point
REFERENCE_SECONDS = 0.005
LEAST_NOISE = 0.02  # no item outweighs the others by being steadier than this
SENSITIVITY_SPREAD = 0.3  # how far items differ in their response to the runner, until their history says
RUNNER_RATIO = 1.5  # hosted runners of one label seldom differ by more
ALL_COLD_SHARE = 0.7
LEAST_SENSITIVITY = 0.3
FEW_VALUES_NOISE = 0.25  # over an item's count of values: a few of them can agree by chance
REWEIGHTINGS = 2
SENSITIVITY_RANGE = (0.0, 2.0)


@dataclass
class CommonFactor:
    """Points × jobs, in logs; NaN where too few items were measured."""

    logs: Floats
    error: Floats
    columns: Ints  # the items that it was fitted on

    @classmethod
    def unknown(cls, shape: tuple[int, ...], columns: Ints | None = None) -> "CommonFactor":
        gaps = np.full(shape, NAN)
        return cls(gaps, gaps, np.empty(0, np.intp) if columns is None else columns)


def fit_common_factor(seconds: Matrix, cold: Mask, job: Ints, jobs: int) -> CommonFactor:
    columns = _reference_items(seconds, REFERENCE_ITEMS * jobs)
    if len(columns) < LEAST_ITEMS:
        return CommonFactor.unknown((len(seconds), jobs), columns)
    cold, cells = cold[:, columns], ~np.isnan(seconds[:, columns])
    all_cold = (cold & cells).sum(axis=1) > ALL_COLD_SHARE * cells.sum(axis=1)
    logs, job = _both_states(log_seconds(seconds[:, columns]), cold, job[:, columns])
    if logs.shape[1] < LEAST_ITEMS:
        return CommonFactor.unknown((len(seconds), jobs), columns)
    shown = [job == position for position in range(jobs)]
    residuals = logs - robust.median(logs)
    common = np.stack([robust.median(np.where(own, residuals, NAN).T) for own in shown], axis=1)
    common, error = _refine(logs, job, shown, _align_cold_runs(common, all_cold))
    return CommonFactor(common - robust.median(common.ravel()), error, columns)


def sensitivities(logs: Floats, common: Floats) -> tuple[Floats, Floats]:
    """How strongly each item follows the common factor, and that estimate's error.

    It is fitted on the changes from one value to the next, which a change disturbs only once.
    """
    packed = Packed.of(logs - common)
    own, shared = np.diff(packed.values, axis=0), np.diff(np.take_along_axis(common, packed.rows, 0), axis=0)
    slope, noise = np.zeros(logs.shape[1], np.float32), robust.deviation(own, LEAST_NOISE)
    prior_information = 2 / SENSITIVITY_SPREAD**2  # twice over, since each value is in two differences
    for _ in range(REWEIGHTINGS):
        residuals = own - slope * shared
        weight = robust.zeroed(1 / (noise**2 + residuals**2 / 2))  # an outlier counts for little
        information = robust.zeroed(weight * shared**2).sum(axis=0) + prior_information
        slope = robust.zeroed(weight * shared * own).sum(axis=0) / information
    return np.clip(1 + slope, *SENSITIVITY_RANGE), np.sqrt(2 / information)


def _reference_items(seconds: Matrix, wanted: int) -> Ints:
    """The longest items among those that were measured most often."""
    size, counts = robust.mean(seconds), robust.count(seconds)
    columns = np.flatnonzero((size >= REFERENCE_SECONDS) & (counts > 1))
    if len(columns) <= wanted:
        return columns
    # An even spread, as the very longest may be long because they changed.
    longer = columns[size[columns] >= np.median(size[columns])]
    return longer[np.linspace(0, len(longer) - 1, min(wanted, len(longer))).astype(np.intp)]


def _both_states(logs: Floats, cold: Mask, job: Ints) -> tuple[Floats, Ints]:
    """An item's warm and cold times are two series. One of a single value says nothing."""
    both = np.hstack([np.where(cold, NAN, logs), np.where(cold, logs, NAN)])
    kept = robust.count(both) > 1
    return both[:, kept], np.hstack([job, job])[:, kept]


def _align_cold_runs(common: Floats, all_cold: Mask) -> Floats:
    """Cold and warm runs may share no series, which leaves their factors apart by any amount. Their runners are
    taken to be alike."""
    if all_cold.all() or not all_cold.any():
        return common
    nearby = robust.running_median(np.where(all_cold[:, None], NAN, common), 4)
    return common - all_cold[:, None] * robust.zeroed(robust.median((common - nearby)[all_cold].ravel()))


def _refine(logs: Floats, job: Ints, shown: list[Mask], common: Floats) -> tuple[Floats, Floats]:
    """A weighted median, then a weighted mean of the items near it. Steady items that follow the runner count most."""
    factor = by_item(common, job)
    sensitivity, error = sensitivities(logs, factor)
    sensitivity = np.maximum(sensitivity, LEAST_SENSITIVITY)
    own = logs - sensitivity * factor
    noise = robust.deviation(np.diff(Packed.of(own).values, axis=0) / np.float32(2**0.5), LEAST_NOISE)
    noise = (np.hypot(noise, FEW_VALUES_NOISE / robust.count(logs)) / sensitivity).astype(np.float32)
    votes = (logs - robust.median(own)) / sensitivity
    centres, errors = [], []
    for cells in shown:
        values = np.where(cells, votes, NAN)
        centre = robust.weighted_median(values.T, 1 / noise)[:, None]
        variance = noise**2 + (error * centre) ** 2
        weight = np.where((values - centre) ** 2 <= CLIP_DEVIATIONS**2 * variance, 1 / variance, 0)
        total = np.where(robust.count(values.T) >= LEAST_ITEMS, weight.sum(axis=1), NAN)
        centres.append(robust.zeroed(weight * values).sum(axis=1) / total)
        errors.append(total**-0.5)
    return np.stack(centres, axis=1).astype(np.float32), np.stack(errors, axis=1).astype(np.float32)


def standing_still(logs: Floats) -> Mask:
    """Of items' log ratios in one run: a group that did not move, while the others moved further than runners differ.

    A runner slows everything, so that group shows its speed, however few they are.
    """
    common = float(robust.median(logs))
    still: Mask = np.abs(logs) < min(abs(common) / 3, np.log(RUNNER_RATIO) / 2)
    between = ~still & (logs * np.sign(common) < abs(common) * 2 / 3)
    apart = abs(common) >= np.log(RUNNER_RATIO) and still.sum() >= max(SEVERAL_ITEMS, 2 * between.sum())
    return still & bool(apart)
