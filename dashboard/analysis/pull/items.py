"""Item by item: what a pull request's run took, what the base says it should have, and whether the gap is real."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.detectors.slowdowns.broad import LEAST_QUICK_ITEMS, MEMBER_SHARE, UNMOVED_SHARE
from dashboard.analysis.model.history import by_item
from dashboard.analysis.pull.expectation import Expectation, JobNoise, chance_of, measure_job_noise, read_baseline
from dashboard.analysis.pull.speed import HeadSpeed, judge_speed
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.timings.changes import in_chunks, large_enough
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.judged import SHORTEST_SECONDS, log_seconds

FALSE_ALARM_CHANCE = 0.002  # for one job of one pull request, shared out among its items
FULL_SHARE_SECONDS = 10.0  # a quicker item gets less of it, and so needs more evidence
FULL_SHARE_RATIO = 1.5  # and so does a smaller change
IN_COMPANY_CHANCE = 0.1  # an item that is no more unusual than this gains nothing from others that are slow too
YOUNG_CHANCE = 0.1  # a run this unusual may be explained by the last base commits
INHERITED_CHANCE = 1e-4  # that noise alone moved any item in both the last base run and this one
RECENT_RUNS = 5
UNMOVED_SCORE = 2.5


@dataclass
class HeadItems:
    """One entry an item, in judged seconds and in the state that the run's latest attempt had it in."""

    speed: HeadSpeed
    cold: Mask
    recent: dict[bool, Floats]  # the base's level in each state; NaN where it has none
    expected: Floats  # on the base's usual runner
    took: Floats  # over the attempts, on that runner
    runner: Floats  # the factor by which the latest attempt's runner slowed it
    moved: Mask  # the pull request changed it
    older: Floats  # where `expected` is a change in the last base commits: the level before those; else NaN
    older_until: Ints


def judge_items(timings: Timings, head: int) -> HeadItems:
    speed, noise = judge_speed(timings, head), measure_job_noise(timings, head)
    items = _first_look(timings, head, speed)
    if _trust_unmoved(timings, head, items, noise):
        items = _first_look(timings, head, speed)
    along = by_item(speed.lasting, timings.history.job[head:]).mean(axis=0)
    chance = np.ones(len(items.cold))
    for cold in timings.states:
        suspects = _suspects(timings, items) & (items.cold == cold)
        for columns in in_chunks(np.flatnonzero(suspects), len(timings.seconds)):
            chance[columns] = _look_closely(timings, head, items, columns, cold, noise)
    _mark_moved(timings, items, chance, along)
    return items


def _first_look(timings: Timings, head: int, speed: HeadSpeed) -> HeadItems:
    """Cheap enough for every item: the median of the last few base runs, with each runner's speed taken out."""
    job, seconds = timings.history.job, timings.seconds[head:]
    last = len(seconds) - 1 - (~np.isnan(seconds))[::-1].argmax(axis=0)
    cold = np.take_along_axis(timings.cold[head:], last[None], 0)[0]
    recent = {state: _recent_level(timings, head, state, speed.base) for state in timings.states}
    runners = by_item(np.exp(speed.shifts - speed.lasting), job[head:])
    took = robust.median(np.where(timings.cold[head:] == cold, np.maximum(seconds, SHORTEST_SECONDS) / runners, NAN))
    expected = np.where(cold, recent.get(True, NAN), recent[False])
    runner, unknown = np.take_along_axis(runners, last[None], 0)[0], np.full(len(cold), NAN)
    moved, points = np.zeros(len(cold), np.bool_), np.zeros(len(cold), np.intp)
    return HeadItems(speed, cold, recent, expected, took, runner, moved, unknown, points)


def _recent_level(timings: Timings, head: int, cold: bool, base: float) -> Floats:
    seconds, job = timings.measured(cold)[:head], timings.history.job[:head]
    lasting = timings.lasting[:head]
    factors = np.exp(timings.runner_logs[:head] + robust.mean(lasting.T)[:, None] - base).astype(np.float32)
    rows = slice(max(head - RECENT_RUNS, 0), head)
    level = robust.median(seconds[rows] / by_item(factors[rows], job[rows]))
    sparse = np.flatnonzero(robust.count(seconds[rows]) < min(3, head))
    sparse = sparse[~np.isnan(seconds[:, sparse]).all(axis=0)]
    level[sparse] = robust.median(robust.latest(seconds[:, sparse] / by_item(factors, job[:, sparse]), RECENT_RUNS))
    return np.maximum(level, SHORTEST_SECONDS)


def _trust_unmoved(timings: Timings, head: int, items: HeadItems, noise: JobNoise) -> bool:
    """When most items slow down, the common factor follows them. The rest then show the runner's real speed."""
    speed, changed = items.speed, False
    for attempt, position in np.argwhere(np.abs(speed.shifts) >= max(timings.least_size, 6 * noise.deviation)).tolist():
        ran = (timings.history.job[head + attempt] == position) & (timings.cold[head + attempt] == items.cold)
        raw = log_seconds(timings.seconds[head + attempt]) - np.log(items.expected)
        columns = np.flatnonzero(ran & ~np.isnan(raw) & (items.expected >= timings.thresholds.min_seconds / 5))
        columns = columns[:: len(columns) // 1000 + 1]
        near = min(
            UNMOVED_SCORE * np.hypot(noise.deviation, timings.runner_noise), abs(speed.shifts[attempt, position]) / 3
        )
        unmoved = columns[np.abs(raw[columns]) < near]
        unmoved = unmoved[timings.series(unmoved, False, head).sensitivity > 0.7]
        if len(unmoved) >= max(2, UNMOVED_SHARE * len(columns)) and np.std(raw[unmoved]) < 2 * noise.deviation:
            speed.shifts[attempt, position], speed.lasting[attempt, position] = np.median(raw[unmoved]), 0
            changed = True
    return changed


def _suspects(timings: Timings, items: HeadItems) -> Mask:
    gap, limits = np.abs(items.took - items.expected), timings.thresholds
    least = np.maximum(limits.min_seconds, np.minimum(items.took, items.expected) * limits.min_percent / 100)
    suspects: Mask = gap >= MEMBER_SHARE * least
    return suspects


def _look_closely(timings: Timings, head: int, items: HeadItems, columns: Ints, cold: bool, noise: JobNoise) -> Floats:
    """Refines these items' figures from their whole history. Returns the chance that noise alone did this."""
    base, speed, job = (
        read_baseline(timings, head, columns, cold, noise),
        items.speed,
        timings.history.job[head:, columns],
    )
    offset = base.sensitivity * (speed.base + _shard_level(timings, head, columns))
    runner, lasting = by_item(speed.shifts - speed.lasting, job), by_item(speed.lasting, job)
    took = timings.raw_logs(columns, cold)[head:] - base.sensitivity * runner
    own = took - offset - base.sensitivity * lasting
    unknown_speed = np.nan_to_num(by_item(timings.common.error[head:], job), nan=np.nan_to_num(timings.runner_noise))
    error = np.sqrt(
        base.noise**2 * (1 + 2.5 / np.maximum(base.values, 1))
        + (base.sensitivity_error * (runner + lasting)) ** 2
        + unknown_speed**2
    )
    chance = _chance(own - base.level, error, base, noise)
    young = (base.latest - base.level) / _nonzero(robust.median(own) - base.level) > 0.5
    young &= (np.abs(base.latest - base.level) > 3 * base.noise) & (chance < YOUNG_CHANCE)
    twice = chance * _chance((base.latest - base.level)[None], base.noise[None], base, noise) < INHERITED_CHANCE / max(
        timings.sizeable_items, 1
    )
    twice &= large_enough(np.exp(base.level + offset), np.exp(base.latest + offset), timings.thresholds)
    items.older[columns] = np.where(young & twice, np.exp(base.level + offset), NAN)
    items.older_until[columns] = base.latest_point
    items.expected[columns] = np.exp(np.where(young, base.latest, base.level) + offset)
    items.took[columns] = np.exp(robust.median(took))
    items.runner[columns] **= base.sensitivity
    further = (robust.median(own) - base.latest) * (base.latest - base.level) > 0
    beyond = np.where(further, _chance(own - base.latest, np.hypot(error, base.noise), base, noise), 1)
    return np.where(young, beyond, chance)


def _shard_level(timings: Timings, head: int, columns: Ints) -> Floats:
    lasting = timings.lasting[head - 1 : head]
    level: Floats = by_item(lasting - lasting.mean(), timings.history.job[head - 1 : head, columns])[0]
    return level


def _nonzero(values: Floats) -> Floats:
    return np.where(values == 0, NAN, values)


def _chance(shifts: Floats, errors: Floats, base: Expectation, noise: JobNoise) -> Floats:
    """Every attempt must show it, and then each is evidence of its own."""
    side = np.sign(robust.median(shifts))
    weakest = robust.lowest(shifts * side)
    each = chance_of(weakest * side, robust.median(errors + 0 * shifts), base, noise)
    agreed = (weakest > 0) & (weakest > robust.highest(shifts * side) / 4)
    return np.where(agreed, each ** robust.count(shifts), 1)


def _mark_moved(timings: Timings, items: HeadItems, chance: Floats, along: Floats) -> None:
    shift = np.log(items.took / items.expected)
    large = large_enough(items.expected, items.took, timings.thresholds)
    weight = np.clip(np.sqrt(items.expected * items.took / FULL_SHARE_RATIO), 0, FULL_SHARE_SECONDS) ** 4
    weight *= np.minimum(np.abs(shift) / np.log(FULL_SHARE_RATIO), 1) ** 3 / np.nansum(weight)
    for side in (1, -1):
        columns = np.flatnonzero(large & (side * shift > 0))
        items.moved[columns[_standing_out(chance[columns] / weight[columns])]] = True
        items.moved |= _quick_together(timings, items, side * (shift - along))
    together = shift * np.sign(along) >= MEMBER_SHARE * timings.least_size
    if items.speed.inherited:
        together &= ~items.moved
        items.older[together], items.older_until[together] = items.expected[together], -1
        items.expected *= np.exp(along)
    else:
        items.moved |= together


def _standing_out(chances: Floats) -> Ints:
    """The more items stand out together, the less each one has to: by the Benjamini–Hochberg rule, or because k
    such values in one run have a chance of about chanceᵏ / k!."""
    order = np.argsort(chances, kind="stable")
    ordered, ranks = np.maximum(chances[order], 1e-30), np.arange(1, len(order) + 1)
    together = ranks * np.log(ordered) - np.cumsum(np.log(ranks)) <= np.log(FALSE_ALARM_CHANCE / 3)
    passes = (ordered <= FALSE_ALARM_CHANCE * ranks) | (together & (ordered <= IN_COMPANY_CHANCE))
    return order[: np.flatnonzero(passes).max(initial=-1) + 1]


def _quick_together(timings: Timings, items: HeadItems, shift: Floats) -> Mask:
    """Items too quick to count alone, when far more of them moved one way than the other, and than ever on the base."""
    quick = (items.expected < timings.thresholds.min_seconds) & ~np.isnan(shift)
    least = max(np.log(1.5), timings.least_size)
    far, opposite = quick & (shift > least), quick & (shift < -least)
    gap = np.abs(items.took - items.expected)
    enough = far.sum() >= max(LEAST_QUICK_ITEMS, 5 * opposite.sum(), quick.sum() / 10)
    usual = items.expected[quick].sum()
    return far & (enough and bool(large_enough(usual, usual + gap[far].sum() / 2, timings.thresholds)))
