"""What the base branch says to expect of each item in a pull request's run, and how far the run is from that."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.stats import robust
from dashboard.analysis.stats.change_points import LEAST_NOISE, fitted_levels, neighbour_noise
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask, Packed
from dashboard.analysis.timings.fit import OwnLogs, Timings

LEVEL_RUNS = 20
NOISE_ITEMS = 300
PRIOR_RUNS = 4  # an item's own noise is blended with the job's, which counts as this many runs
UNKNOWN_NOISE = 0.04  # without history or enough items to measure it; half of it is the least with those items
UNKNOWN_NOISE_WITH_RUNNER = 0.10  # where the runner's speed cannot be taken out either
SPIKE_DEVIATIONS = 5.0
SPIKE_RATIO = 1.3
SPIKY_SHARE = 0.03
# The chance of a value z deviations out falls as TAIL / z⁴. A job's own record of outliers moves TAIL from here.
TAIL = 0.8
OUTLIER_DEVIATIONS = 3.5
OUTLIER_RATE = 0.011  # beyond that distance, in noise with such a tail
TAIL_PRIOR_VALUES = (200, 2000)  # the record that TAIL counts as: little beside one without outliers, else more
SPIKE_RATE = 0.12  # how often an item that spikes does so
SPIKE_FALLOFF = 7  # the power by which a spike gets rarer past the highest one seen


@dataclass
class JobNoise:
    deviation: float
    tail: float = TAIL
    spike_share: float = 0.0  # of all its values
    highest_spike: float = 0.0


@dataclass
class Expectation:
    """One entry an item. Levels are log seconds without the common factor."""

    level: Floats
    latest: Floats  # where the last few base runs point, which may be a change too young to be confirmed
    latest_point: Ints
    values: Ints  # how many the level rests on
    noise: Floats
    sensitivity: Floats
    sensitivity_error: Floats
    spikes: Floats  # base runs × items: how far above or below its level each value was


def measure_job_noise(timings: Timings, head: int) -> JobNoise:
    size = robust.mean(timings.seconds)
    columns = np.flatnonzero(size >= min(timings.thresholds.min_seconds, float(robust.highest(size))))
    columns = columns[:: len(columns) // NOISE_ITEMS + 1]
    logs = np.hstack([timings.series(columns, cold).logs for cold in timings.states])
    typical = robust.median(logs)
    logs = logs[:, typical >= min(np.log(timings.thresholds.min_seconds), robust.highest(typical))]
    packed = Packed.of(logs[:head])
    known = packed.counts >= PRIOR_RUNS
    if not known.any():
        return _noise_across_items(timings, logs[-1] - robust.median(logs[:head]))
    values = packed.values[:, known]
    noise = neighbour_noise(values)
    residuals = values - robust.running_median(values, 5)
    spikes = _are_spikes(residuals, noise)
    repeated = residuals[spikes & (spikes.sum(axis=0) > 1)]
    share, highest = len(repeated) / robust.count(values).sum(), repeated.max(initial=0)
    return JobNoise(float(np.median(noise)), _tail(np.abs(residuals) / noise), float(share), float(highest))


def _noise_across_items(timings: Timings, shifts: Floats) -> JobNoise:
    """With next to no history. Noise moves as many items down as up, so the quieter side shows its outliers."""
    values = int(robust.count(shifts))
    if values < 2 * PRIOR_RUNS:
        return JobNoise(UNKNOWN_NOISE if timings.has_common_factor else UNKNOWN_NOISE_WITH_RUNNER)
    spread = max(robust.MAD_TO_DEVIATION * float(robust.median(np.abs(shifts))), UNKNOWN_NOISE / 2**0.5)
    outliers = 2 * min(int((side * shifts > OUTLIER_DEVIATIONS * spread).sum()) for side in (1, -1))
    return JobNoise(spread / 2**0.5, min(_tail_from(outliers, values), 2 * TAIL))


def _are_spikes(residuals: Floats, noise: Floats) -> Mask:
    spikes: Mask = residuals > np.maximum(SPIKE_DEVIATIONS * noise, np.log(SPIKE_RATIO))
    return spikes


def _tail(away: Floats) -> float:
    """Far outliers are too rare to count, so their rate is scaled from that of nearer ones. Spiky items stand apart."""
    counts = robust.count(away)
    calm = (away > SPIKE_DEVIATIONS).sum(axis=0) <= np.maximum(1, 2 * SPIKY_SHARE * counts)
    return _tail_from(int((away[:, calm] > OUTLIER_DEVIATIONS).sum()), int(counts[calm].sum()))


def _tail_from(outliers: int, values: int) -> float:
    prior = min(TAIL_PRIOR_VALUES[0] * (1 + outliers), TAIL_PRIOR_VALUES[1])
    return TAIL * ((outliers / OUTLIER_RATE + prior) / (values + prior)) ** 3


def read_baseline(timings: Timings, head: int, columns: Ints, cold: bool, job_noise: JobNoise) -> Expectation:
    own = _read_state(timings, head, columns, cold)
    current = robust.latest(np.where(own.fitted == own.fitted[-1], own.logs, NAN), LEVEL_RUNS)
    level, residuals = robust.median(current), own.logs - own.fitted
    latest, last = robust.latest(own.logs, 1)[0], _last_seen(own.logs)
    if len(timings.states) > 1:
        # An item is about as unsteady, and changes about as much, in its other state, unless that is very quick.
        other = _read_state(timings, head, columns, not cold)
        logs = np.where(other.fitted > np.log(timings.thresholds.min_seconds), other.logs, NAN)
        residuals = np.where(np.isnan(residuals), logs - other.fitted, residuals)
        shift = _shift_since(logs, last)
        telling = np.abs(shift) > np.abs(latest - level)
        latest, last = np.where(telling, level + shift, latest), np.where(telling, _last_seen(logs), last)
    estimates = _blended_noise(residuals, job_noise), own.series.sensitivity, own.series.sensitivity_error
    return Expectation(level, latest, timings.starts[last], robust.count(current), *estimates, residuals)


@dataclass
class _State:
    series: OwnLogs
    logs: Floats  # base runs × items
    fitted: Floats


def _read_state(timings: Timings, head: int, columns: Ints, cold: bool) -> _State:
    series = timings.series(columns, cold, head)
    logs = timings.by_run(series.logs)[: timings.run_of[head - 1] + 1]
    return _State(series, logs, fitted_levels(logs, timings.item_change_points(logs)))


def _last_seen(logs: Floats) -> Ints:
    rows: Ints = len(logs) - 1 - (~np.isnan(logs))[::-1].argmax(axis=0)
    return rows


def _shift_since(logs: Floats, run: Ints) -> Floats:
    """How far each series moved after its `run`, as an item's cold time does in the commit that changes it."""
    since = np.arange(len(logs))[:, None] > run
    now = robust.latest(np.where(since, logs, NAN), 1)[0]
    earlier = robust.latest(np.where(since, NAN, logs), PRIOR_RUNS + 1)
    by_median, by_last = now - robust.median(earlier), now - earlier[-1]
    shift: Floats = np.where(np.abs(by_last) < np.abs(by_median) / 2, by_last, by_median)
    return shift


def _blended_noise(residuals: Floats, job_noise: JobNoise) -> Floats:
    own, counts = robust.deviation(residuals, LEAST_NOISE), robust.count(residuals)
    squares = own**2 * counts + job_noise.deviation**2 * PRIOR_RUNS
    noise: Floats = np.sqrt(squares / (np.maximum(counts - 1, 0) + PRIOR_RUNS))
    return noise


def chance_of(shift: Floats, error: Floats, baseline: Expectation, job: JobNoise) -> Floats:
    """How often noise alone puts one run this far out. An item with a record of spikes must outdo them, and one with
    a short record may yet turn out to spike as its job's other items do."""
    size, reach = np.maximum(np.abs(shift), 1e-6), baseline.spikes * np.sign(shift)
    high = _are_spikes(reach, baseline.noise)
    # High values that last to the end may be a young change, and are no record.
    reach[np.logical_and.accumulate((high | np.isnan(reach))[::-1])[::-1]] = NAN
    spikes = (high & ~np.isnan(reach)).sum(axis=0)
    rate = spikes / np.maximum(robust.count(reach), 1)
    ratio = np.fmax(robust.highest(reach), 0) / size
    by_record = np.where((spikes > 1) | (rate > SPIKY_SHARE / 2), rate * np.minimum(ratio, 1) ** SPIKE_FALLOFF, 0)
    unproven = (
        job.spike_share
        * (1 - SPIKE_RATE) ** robust.count(reach)
        * np.minimum(job.highest_spike / size, 1) ** SPIKE_FALLOFF
    )
    chance: Floats = np.minimum(np.maximum(job.tail * (error / size) ** 4, np.maximum(by_record, unproven)), 1)
    return chance
