"""Tests, units and models: each against its own noise, in the same cache state, with the runner's speed out."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.history import by_item
from dashboard.analysis.pull.peers import Peers, with_offset
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import SEVERAL_ITEMS, SIDE_RUNS
from dashboard.analysis.stats.records import LEVEL_REACH, MARGIN, Record, read_record, size_of, without_outliers
from dashboard.analysis.stats.robust import CLIP_DEVIATIONS, NAN, Floats, Ints, Mask
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.speed import RUNNER_RATIO, sensitivities, standing_still

LEAST_JOB_SHARE = 0.005  # a smaller change of an item is lost in the job's time
ITEM_DEVIATIONS = 3.5
POOLED_RUNS = 4  # what all items show of noise weighs as much as this many of an item's own values
RARE_SHARE = 0.05  # of an item's values: jumps that are rarer are no part of its everyday noise
SPIKE_SCORE = 2.0  # a rare jump that an item has shown twice scores no more, so it raises no line for the others
PARTLY_CACHED_RATIO = 0.5  # a miss that takes less than this share of its cold time had help, such as cached kernels


@dataclass
class Watched:
    """The items that are long enough to matter, in one cache state. Sizes and scores are signed."""

    cold: bool
    columns: Ints
    record: Record
    usual: Floats  # seconds to expect on the base's recent runners
    took: Floats  # seconds as measured, in the attempt that came nearest to that
    score: Floats  # that attempt's size over the item's noise limit; 0 unless every attempt went the same way
    rarity: Floats  # the score, had the item never spiked
    attempts: Ints
    past_scores: Floats  # base runs × items: the same for a past value
    inherited: Mask  # the last base commits moved it this far already
    speed: Floats  # the factor by which the base's recent runners differ from its typical one
    moved_since: Floats  # the factor by which its level has moved since its last runs in this state


def watch_items(timings: Timings, head: int, least_seconds: float, peers: Peers | None) -> list[Watched]:
    """One entry for each state that the attempts had. A warm re-run does not settle what a cold run showed."""
    sizeable = robust.highest(timings.seconds) >= least_seconds
    found = []
    for cold in timings.states:
        ran = ~np.isnan(timings.seconds) & (timings.cold == cold)
        if len(columns := np.flatnonzero(sizeable & ran[head:].any(axis=0) & ran[:head].any(axis=0))):
            found.append(_watch(timings, head, columns, cold, least_seconds, peers))
    return found


def _watch(
    timings: Timings, head: int, columns: Ints, cold: bool, least_seconds: float, peers: Peers | None
) -> Watched:
    runs = int(timings.run_of[head - 1]) + 1
    logs, runner = _without_runner(timings, head, columns, cold)
    base = np.exp(timings.by_run(logs)[:runs])
    record = item_record(timings, base)
    scale = record.scale
    speed = np.exp(np.nan_to_num(robust.median(robust.latest(runner[:head], 2 * LEVEL_REACH + 1))))

    measured = np.where(timings.cold[head:, columns] == cold, timings.seconds[head:, columns], NAN)
    adjusted = np.where(np.isnan(measured), NAN, np.exp(logs[head:]))
    level = record.expected(robust.median(adjusted))
    inherited = (level == record.young) & ~record.settled
    usually_so = 2 * (timings.cold[:head, columns] == cold).sum(axis=0) > robust.count(timings.seconds[:head, columns])
    always_so = ~((timings.cold[:, columns] != cold) & ~np.isnan(timings.seconds[:, columns])).any(axis=0)
    if peers and always_so.any():  # nothing says which state a peer had an item in
        level = with_offset(level, always_so * _offset(timings, columns, record, peers), robust.median(adjusted))

    sizes = size_of(adjusted, level, scale)
    nearest = np.nan_to_num(np.abs(sizes), nan=np.inf).argmin(axis=0)[None]
    size, took = (np.take_along_axis(values, nearest, 0)[0] for values in (sizes, measured))
    sign, usual = np.sign(size), level * speed
    agreed = robust.lowest(sizes * sign) > 0
    # Beside many slower items, one that stood still looks faster. Its measured time says otherwise.
    visible = sign * (took - usual) >= least_seconds / 2
    matters = np.abs(np.take_along_axis(adjusted, nearest, 0)[0] - level) >= least_seconds
    helped = cold & ~usually_so & (took < PARTLY_CACHED_RATIO * usual)
    everyday = noise_limit(record, size)
    limit = with_spikes(everyday, record)
    score, rarity = np.where(agreed & visible & matters & ~helped, size / np.stack([limit, everyday]), 0)
    past = np.where(np.abs(base - record.levels) >= least_seconds, record.sizes / limit, 0)
    in_state = ~np.isnan(timings.by_run(timings.raw_logs(columns, cold))[:runs])
    then = robust.median(robust.latest(np.where(in_state, record.levels, NAN), LEVEL_REACH + 1))
    since = np.where(np.abs(size_of(level, then, scale)) >= record.floor, level / then, 1)
    attempts = robust.count(measured)
    return Watched(
        cold, columns, record, usual, took, score, rarity, attempts, robust.zeroed(past), inherited, speed, since
    )


def item_record(timings: Timings, by_run: Floats) -> Record:
    scale = timings.thresholds.min_seconds / np.expm1(timings.least_size)
    return read_record(by_run, scale=scale, least_size=timings.least_size, settled_runs=timings.thresholds.min_runs)


def _without_runner(timings: Timings, head: int, columns: Ints, cold: bool) -> tuple[Floats, Floats]:
    """Points × items: log seconds in this state on a typical runner, and what each point's runner added.

    Times in the other state fill the base's gaps, moved by the usual distance between the two. So a change that the
    base has shown only in the run that rebuilt the item is known for its warm times too.
    """
    common = np.nan_to_num(by_item(timings.common.logs, timings.history.job[:, columns]))
    logs = timings.raw_logs(columns, cold)
    runner = common * sensitivities(logs[:head], common[:head])[0]
    logs = logs - runner
    if len(timings.states) > 1:
        other = (timings.raw_logs(columns, not cold) - runner)[:head]
        other[:, ~(robust.median(other) >= np.log(timings.thresholds.min_seconds))] = NAN
        warm, chilled = (other, logs[:head]) if cold else (logs[:head], other)
        distance = robust.median(chilled - robust.running_median(warm, LEVEL_REACH))
        logs[:head] = np.where(np.isnan(logs[:head]), other + (distance if cold else -distance), logs[:head])
    return logs, runner


def _offset(timings: Timings, columns: Ints, record: Record, peers: Peers) -> Floats:
    """What is particular to an item on pull requests, once each peer's own runner is taken out."""
    history = peers.history
    whole = peers.seconds_of(timings.history.items[columns], history.cost())
    compiling = peers.seconds_of(timings.history.items[columns], history.number("compile_seconds"))
    seconds = np.where(timings.compiles[columns], compiling, whole)
    if timings.has_common_factor:
        ratios = seconds / record.levels[peers.base_rows]
        seconds = seconds / np.maximum(robust.median(ratios.T), 1e-6)[:, None]
    return peers.offset(peers.excess(seconds, record), record)


def noise_limit(record: Record, sizes_now: Floats) -> Floats:
    """The size that an item's everyday noise stays within. One with few values borrows from what all items show."""
    sizes, counts = np.abs(record.sizes), robust.count(record.sizes)
    own = robust.zeroed(robust.deviation(record.sizes, floor=0))
    known = counts >= SEVERAL_ITEMS
    pooled = float(np.median(own[known])) if known.any() else 0.0
    deviation = np.sqrt((counts * own**2 + POOLED_RUNS * pooled**2) / (counts + POOLED_RUNS))
    limit = np.fmax(np.fmax(ITEM_DEVIATIONS * deviation, record.least), without_outliers(sizes, RARE_SHARE))
    # A newcomer may yet spike as the others do.
    newcomer = counts < min(SIDE_RUNS, np.median(counts) / 2)
    limit = np.where(newcomer & (np.median(counts) >= SIDE_RUNS), np.fmax(limit, np.nanmax(limit)), limit)
    # With no history to go by, none stands out in a run whose items are all over the place.
    spread_now = robust.deviation(sizes_now[:, None], floor=0) if len(sizes_now) >= SIDE_RUNS > counts.max() else 0
    found: Floats = np.fmax(limit, CLIP_DEVIATIONS * spread_now)
    return found


def with_spikes(limit: Floats, record: Record) -> Floats:
    """`noise_limit`, raised for an item whose rare jumps came more than once."""
    second_highest = without_outliers(np.abs(record.sizes), 1 / len(record.sizes))
    raised: Floats = np.fmax(limit, np.where(robust.count(record.sizes) >= SIDE_RUNS, second_highest / SPIKE_SCORE, 0))
    return raised


def joint_score(scores: Floats) -> Floats:
    """Down the columns: the highest score, and what the others have beyond `MARGIN`; 0 where none reaches 1."""
    highest = scores.max(axis=0, initial=0)
    others = np.maximum(scores - MARGIN, 0).sum(axis=0) - np.maximum(highest - MARGIN, 0)
    return np.where(highest > 1, highest + others, 0)


def anchor_runner(timings: Timings, head: int) -> None:
    """Where most items changed, their common factor is no runner's speed. Those that stood still tell that."""
    history, common = timings.history, timings.common
    columns = common.columns[robust.median(timings.seconds[:head, common.columns]) >= timings.thresholds.min_seconds]
    speeds = robust.zeroed(by_item(common.logs, history.job[:, columns]))
    for cold in timings.states:
        logs = timings.raw_logs(columns, cold)
        ratios = logs[head:] - robust.median(robust.latest((logs - speeds)[:head], SIDE_RUNS))
        for point, position in np.argwhere(np.abs(common.logs[head:]) >= np.log(RUNNER_RATIO)).tolist():
            own = ratios[point, (history.job[head + point, columns] == position) & ~np.isnan(ratios[point])]
            if len(own) and (still := standing_still(own)).any():
                common.logs[head + point, position] = np.median(own[still])
