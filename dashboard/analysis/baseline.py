"""What the base branch says to expect of each item in a pull request's run, and how far the run is from that."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis import robust
from dashboard.analysis.history import Mask
from dashboard.analysis.robust import NAN, Floats, Ints, Packed
from dashboard.analysis.steps import LEAST_NOISE, fitted_levels, neighbour_noise
from dashboard.analysis.timings import Timings

LEVEL_RUNS = 20
NOISE_ITEMS = 300
PRIOR_RUNS = 4  # an item's own noise is blended with the job's, which counts as this many runs
UNKNOWN_NOISE = 0.04  # the least that is assumed without history
UNKNOWN_NOISE_WITH_RUNNER = 0.10  # where the runner's speed cannot be taken out either
SPIKE_DEVIATIONS = 5.0
SPIKE_RATIO = 1.3
SPIKY_SHARE = 0.03
# The chance of a value z deviations out falls as TAIL / z⁴. A job's own record of outliers moves TAIL from here.
TAIL = 1.2
TAIL_PRIOR_VALUES = 1000


@dataclass
class JobNoise:
    deviation: float
    tail: float


@dataclass
class Baseline:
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
    packed = Packed.of(logs[:head])
    known = packed.counts >= PRIOR_RUNS
    if not known.any():
        floor = UNKNOWN_NOISE if timings.has_common_factor else UNKNOWN_NOISE_WITH_RUNNER
        shifts = logs[-1] - robust.median(logs[:head])
        spread = robust.MAD_TO_DEVIATION * robust.median(np.abs(shifts)) / 2**0.5
        return JobNoise(float(np.fmax(spread, floor)) if robust.count(shifts) >= 2 * PRIOR_RUNS else floor, TAIL)
    values = packed.values[:, known]
    noise = neighbour_noise(values)
    far = (values - robust.running_median(values, 5) > SPIKE_DEVIATIONS * noise).sum(axis=0)
    calm = far <= np.maximum(1, SPIKY_SHARE * packed.counts[known])
    outliers = far[calm].sum() * SPIKE_DEVIATIONS**4 + TAIL * TAIL_PRIOR_VALUES
    return JobNoise(float(np.median(noise)), float(outliers / (packed.counts[known][calm].sum() + TAIL_PRIOR_VALUES)))


def read_baseline(timings: Timings, head: int, columns: Ints, cold: bool, job_noise: JobNoise) -> Baseline:
    series, runs = timings.series(columns, cold, head), int(timings.run_of[head - 1]) + 1
    own = timings.by_run(series.logs)[:runs]
    steps = timings.steps_in(own)
    fitted = fitted_levels(own, steps)
    current = robust.latest(np.where(fitted == fitted[-1], own, NAN), LEVEL_RUNS)
    level, counts = robust.median(current), robust.count(own)
    noise = np.nan_to_num(robust.deviation(own - fitted, LEAST_NOISE))
    noise = np.sqrt(
        (noise**2 * counts + job_noise.deviation**2 * PRIOR_RUNS) / (np.maximum(counts - 1, 0) + PRIOR_RUNS)
    )
    last = runs - 1 - (~np.isnan(own))[::-1].argmax(axis=0)
    latest, last = _with_other_state(timings, head, columns, cold, level, robust.latest(own, 1)[0], last)
    estimates = series.sensitivity, series.sensitivity_error
    return Baseline(level, latest, timings.starts[last], robust.count(current), noise, *estimates, own - fitted)


def _with_other_state(
    timings: Timings, head: int, columns: Ints, cold: bool, level: Floats, latest: Floats, last: Ints
) -> tuple[Floats, Ints]:
    """What the item did in its other state since it was last seen in this one, such as in the commit that changed it."""
    if len(timings.states) == 1:
        return latest, last
    other = timings.by_run(timings.series(columns, not cold, head).logs)[: timings.run_of[head - 1] + 1]
    since = np.arange(len(other))[:, None] > last
    now = robust.median(robust.latest(np.where(since, other, NAN), 1 if not cold else 3))
    shift = now - robust.median(robust.latest(np.where(since, NAN, other), PRIOR_RUNS + 1))
    telling: Mask = (np.abs(shift) > np.abs(latest - level)) & (now > np.log(timings.thresholds.min_seconds))
    seen = len(other) - 1 - (~np.isnan(other))[::-1].argmax(axis=0)
    return np.where(telling, level + shift, latest), np.where(telling, seen, last)


def chance_of(shift: Floats, error: Floats, baseline: Baseline, tail: float) -> Floats:
    """How often noise alone puts one run this far out. An item with a record of spikes must outdo them."""
    size, reach = np.maximum(np.abs(shift), 1e-6), baseline.spikes * np.sign(shift)
    spikes = (reach > np.maximum(SPIKE_DEVIATIONS * baseline.noise, np.log(SPIKE_RATIO))).sum(axis=0)
    rate = spikes / np.maximum(robust.count(reach), 1)
    ratio = np.fmax(robust.highest(reach), 0) / size
    by_record = np.where((spikes > 1) | (rate > SPIKY_SHARE / 2), rate * np.minimum(ratio, 1) ** 4, 0)
    chance: Floats = np.minimum(np.maximum(tail * (error / size) ** 4, by_record), 1)
    return chance
