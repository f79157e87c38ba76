"""Tests, units and models: each against its own record, in the same cache state, with the runner's speed out."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.history import by_item
from dashboard.analysis.pull.peers import Peers, habit
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.analysis.stats.records import LEVEL_REACH, SCATTER_REACH, Record, read_record, size_of
from dashboard.analysis.stats.robust import CLIP_DEVIATIONS, NAN, Floats, Ints, Mask
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.speed import sensitivities

LEAST_JOB_SHARE = 0.01  # a smaller change of an item is lost in the job's time
ITEM_DEVIATIONS = 4.0
PARTLY_CACHED_RATIO = 0.5  # a miss that takes less than this share of its cold time had help, such as cached kernels


@dataclass
class Watched:
    """The items that are long enough to matter, in one cache state. Sizes and scores are signed."""

    cold: bool
    columns: Ints
    record: Record
    usual: Floats  # seconds to expect on the base's recent runners
    took: Floats  # seconds as measured, in the attempt that came nearest to that
    score: Floats  # that attempt's size over the item's record; 0 unless every attempt went the same way
    attempts: Ints
    past_scores: Floats  # base runs × items: the same for a past value, against the item's other values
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
    limits, runs = timings.thresholds, int(timings.run_of[head - 1]) + 1
    logs, runner = _without_runner(timings, head, columns, cold)
    base = np.exp(timings.by_run(logs)[:runs])
    scale = limits.min_seconds / np.expm1(timings.least_size)
    record = read_record(base, scale=scale, least_size=timings.least_size, settled_runs=limits.min_runs)
    speed = np.exp(np.nan_to_num(robust.median(robust.latest(runner[:head], 2 * LEVEL_REACH + 1))))

    measured = np.where(timings.cold[head:, columns] == cold, timings.seconds[head:, columns], NAN)
    adjusted = np.where(np.isnan(measured), NAN, np.exp(logs[head:]))
    level = record.expected(robust.median(adjusted))
    inherited = (level == record.young) & ~record.settled
    usually_so = 2 * (timings.cold[:head, columns] == cold).sum(axis=0) > robust.count(timings.seconds[:head, columns])
    always_so = ~((timings.cold[:, columns] != cold) & ~np.isnan(timings.seconds[:, columns])).any(axis=0)
    if peers and always_so.any():  # nothing says which state a peer had an item in
        level = level + always_so * _habit(timings, columns, record, peers)

    sizes = size_of(adjusted, level, scale)
    nearest = np.nan_to_num(np.abs(sizes), nan=np.inf).argmin(axis=0)[None]
    size, took = (np.take_along_axis(values, nearest, 0)[0] for values in (sizes, measured))
    sign, usual = np.sign(size), level * speed
    agreed = robust.lowest(sizes * sign) > 0
    # Beside many slower items, one that stood still looks faster. Its measured time says otherwise.
    visible = sign * (took - usual) >= least_seconds / 2
    matters = np.abs(np.take_along_axis(adjusted, nearest, 0)[0] - level) >= least_seconds
    helped = cold & ~usually_so & (took < PARTLY_CACHED_RATIO * usual)
    floor = _floor(record, size)
    score = np.where(
        agreed & visible & matters & ~helped, size / np.fmax(robust.highest(np.abs(record.sizes)), floor), 0
    )
    past = np.where(np.abs(base - record.levels) >= least_seconds, _past_scores(record, floor), 0)
    in_state = ~np.isnan(timings.by_run(timings.raw_logs(columns, cold))[:runs])
    then = robust.median(robust.latest(np.where(in_state, record.levels, NAN), LEVEL_REACH + 1))
    since = np.where(np.abs(size_of(level, then, scale)) >= record.floor, level / then, 1)
    return Watched(cold, columns, record, usual, took, score, robust.count(measured), past, inherited, speed, since)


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


def _habit(timings: Timings, columns: Ints, record: Record, peers: Peers) -> Floats:
    """What is particular to an item on pull requests, once each peer's own runner is taken out."""
    history = peers.history
    whole = peers.seconds_of(timings.history.items[columns], history.cost())
    compiling = peers.seconds_of(timings.history.items[columns], history.number("compile_seconds"))
    seconds = np.where(timings.compiles[columns], compiling, whole)
    if timings.has_common_factor:
        ratios = seconds / record.levels[peers.base_rows]
        seconds = seconds / np.maximum(robust.median(ratios.T), 1e-6)[:, None]
    return habit(peers.excess(seconds, record), record)


def _floor(record: Record, sizes_now: Floats) -> Floats:
    """The least that an item's record is taken to be. One run is all the evidence, so this errs on the high side."""
    counts, furthest = robust.count(record.sizes), robust.highest(np.abs(record.sizes))
    brief = np.maximum(record.scale / record.older, 1)  # a hiccup is a larger share of a shorter item
    noise = np.minimum(ITEM_DEVIATIONS * robust.deviation(record.sizes, floor=0), SCATTER_REACH * furthest)
    own = np.fmax(noise, record.floor * brief)
    # A newcomer may yet spike as the others have. And in a run whose items are all over the place, none stands out.
    newcomer = counts < min(SIDE_RUNS, np.median(counts) / 2)
    spread_now = robust.deviation(sizes_now[:, None], floor=0) if len(sizes_now) >= SIDE_RUNS > counts.max() else 0
    floor: Floats = np.fmax(np.fmax(own, newcomer * furthest.max()), CLIP_DEVIATIONS * spread_now)
    return floor


def _past_scores(record: Record, floor: Floats) -> Floats:
    """Only an item's furthest value can have broken the record of its others."""
    signed, scores = np.nan_to_num(record.sizes), np.zeros(record.sizes.shape, np.float32)
    furthest = np.abs(signed).argmax(axis=0), np.arange(signed.shape[1])
    scores[furthest], signed[furthest] = signed[furthest], 0
    broken: Floats = scores / np.maximum(np.abs(signed).max(axis=0), floor)
    return broken


def joint_score(scores: Floats) -> Floats:
    """Down the columns: 1 and all that the scores have beyond their records; 0 where none has any."""
    beyond = np.maximum(scores - 1, 0).sum(axis=0)
    return np.where(beyond > 0, 1 + beyond, 0)
