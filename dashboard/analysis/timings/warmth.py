"""Which measurements were cold: from an item's cache counters where it has them, else inferred from its times."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.cache_facts import CacheState
from dashboard.analysis.model.compiles.pairs import measures_work, really_compiled
from dashboard.analysis.model.history import History, Matrix, by_item
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import SEVERAL_ITEMS
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.timings.judged import log_seconds

MIXED_MISS_SHARE = 0.25  # this far from both an item's warmest and coldest share of misses, a time is neither
HELPED_RATIO = 1.15  # an item that is this much slower without the cache is helped by it
UNKNOWN_CACHE_RATIO = 1.5  # a cache of unknown purpose must matter this much to the whole job
REBUILT_RATIO = 1.6  # the least that a rebuild in a warm job stands above warm times
REBUILT_TOLERANCE = 1.5  # how far under its cold time a rebuild may be
JUMP_RATIO = 2.5  # with no cold run to go by, jumps this high in several items are rebuilds
HIT_SECONDS = 1.0  # a compiler cache answers faster than this
HIT_RATIO = 10.0
LEAST_SECONDS = 0.5  # quicker items are not worth telling apart
WARM_REACH = 3


@dataclass
class Warmth:
    cold: Mask  # points × items
    mixed: Mask  # partly cached, so like neither state
    cold_jobs: Mask  # points × jobs
    guessed: Mask  # points × items: cold only by the look of its time, with no miss on record
    inferred: bool = False  # some of it rests on times, and gains from knowing the runner's speed


def find_warmth(history: History, seconds: Matrix, common: Floats | None = None) -> Warmth:
    """`common` is the log of each job's speed, once that is known."""
    lost = cache_facts.in_state(history, CacheState.COLD)
    cold, mixed, guessed = np.zeros((3, *seconds.shape), np.bool_)
    warmth = Warmth(cold, mixed, lost.copy(), guessed)
    if not (history.has_cache_records or history.of_kind("unit").any()):
        return warmth  # only a unit's time tells of a cache by itself
    counted = _read_counters(history, seconds, warmth)
    columns = np.flatnonzero(~counted & (robust.highest(seconds) >= LEAST_SECONDS))
    columns = _mark_compiled_units(history, seconds, columns, warmth)
    _mark_setup_steps(history, columns, warmth)
    if len(columns) and any(cache_facts.related_caches(job) for job in history.all_jobs if job.caches):
        _infer(history, seconds, columns, lost, common, warmth)
    _mark_real_compiles(history, ~counted, warmth)
    warmth.cold &= history.present()
    _confirm_guesses(history, warmth)
    return warmth


def _read_counters(history: History, seconds: Matrix, warmth: Warmth) -> Mask:
    """Returns the items whose counters settle the matter."""
    if not history.numbers.keys() & {"cache_hits", "cache_misses"}:
        return np.zeros(len(history.items), np.bool_)
    hits, misses = history.number("cache_hits"), history.number("cache_misses")
    columns = np.flatnonzero((np.fmax(hits, misses) > 0).any(axis=0))
    hits, misses = np.nan_to_num(hits[:, columns]), np.nan_to_num(misses[:, columns])
    if "cache_bypasses" in history.numbers:  # a compile that asked no cache is as cold as one that missed
        misses = np.where(hits + misses > 0, misses, np.nan_to_num(history.numbers["cache_bypasses"][:, columns]))
    share = misses / np.where(hits + misses > 0, hits + misses, NAN)
    warmest, coldest = robust.lowest(share), robust.highest(share)
    cold = (share > 0.5) | ((share == coldest) & (share > warmest + MIXED_MISS_SHARE))
    warmth.cold[:, columns] = cold
    warmth.mixed[:, columns] = np.where(
        cold, share < coldest - MIXED_MISS_SHARE, share > warmest + MIXED_MISS_SHARE / 5
    )
    counted = np.zeros(len(history.items), np.bool_)
    counted[columns] = (~np.isnan(share) | np.isnan(seconds[:, columns])).all(axis=0)
    return counted


def _mark_compiled_units(history: History, seconds: Matrix, columns: Ints, warmth: Warmth) -> Ints:
    """A hit takes a unit next to no time, however long it compiles. Returns the columns left to judge."""
    units = columns[history.of_kind("unit")[columns]]
    if not len(units):
        return columns
    values = np.maximum(seconds[:, units], np.float32(0.02))
    low, high = robust.lowest(values), robust.highest(values)
    plain = (low < HIT_SECONDS) & (high >= HIT_RATIO * low)
    if not _has_compiler_cache(history) and plain.sum() < max(SEVERAL_ITEMS, len(units) / 4):
        return columns
    cached = (high >= HIT_RATIO * low) | ((low < HIT_SECONDS) & (high >= JUMP_RATIO * low))
    limit = np.clip(np.sqrt(low * high), JUMP_RATIO * low, 2 * JUMP_RATIO * np.maximum(low, 0.1))
    warmth.cold[:, units[cached]] = warmth.guessed[:, units[cached]] = (values > limit)[:, cached]
    return np.setdiff1d(columns, units[cached], assume_unique=True)


def _mark_real_compiles(history: History, inferred: Mask, warmth: Warmth) -> None:
    """A hit leaves no trace and no memory figure, so a time that has one is not warm, however short."""
    if measures_work(history):
        warmth.cold |= really_compiled(history) & inferred & warmth.cold.any(axis=0)


def _has_compiler_cache(history: History) -> bool:
    return any(map(cache_facts.is_compiler_cache, (cache for job in history.all_jobs for cache in job.caches)))


def _mark_setup_steps(history: History, columns: Ints, warmth: Warmth) -> None:
    if history.has_cache_records and len(steps := columns[cache_facts.fetching_steps(history)[columns]]):
        missed = history.job_table(cache_facts.dependencies_missed) == 1
        warmth.cold[:, steps] = by_item(missed, history.job[:, steps])


def _infer(history: History, seconds: Matrix, columns: Ints, lost: Mask, common: Floats | None, warmth: Warmth) -> None:
    """Runs without the cache show how much it helps each item; in other runs, a time that high is a rebuild."""
    job, logs = history.job[:, columns], log_seconds(seconds[:, columns])
    unrecorded = _cold_without_records(history, logs, job, lost)
    warmth.cold_jobs |= unrecorded
    without = by_item(lost | unrecorded, job)
    helped = _helped(history, logs, without)
    if not helped.any() and not _has_compiler_cache(history):
        warmth.cold_jobs &= ~lost | _any_in_job(history.job, warmth.cold, lost.shape)
    if common is not None:
        logs = logs - by_item(np.nan_to_num(common), job)
    excess = logs - robust.running_median(np.where(without, NAN, logs), WARM_REACH)
    gap = np.where(helped, robust.median(np.where(without, excess, NAN)), NAN)
    if not without.any():
        gap = _gap_from_jumps(excess)
    # Beside a change point, the runs next to it know the warm level better than the median does.
    over_neighbours = np.fmax(excess, logs - _lower_neighbour(np.where(without, NAN, logs)))
    rebuilt = (excess >= np.log(REBUILT_RATIO)) & (
        over_neighbours >= np.maximum(gap - np.log(REBUILT_TOLERANCE), gap / 2)
    )
    # Several rebuilds close together outvote the warm times among them, so look further for those.
    far_excess = logs - robust.running_median(np.where(without, NAN, logs), 2 * WARM_REACH + 1)
    rebuilt |= (gap >= np.log(JUMP_RATIO * REBUILT_TOLERANCE)) & (np.abs(far_excess - gap) <= np.log(HELPED_RATIO))
    warmth.cold[:, columns] |= np.where(without, helped, rebuilt)
    warmth.guessed[:, columns] = np.where(without, helped & by_item(unrecorded, job), rebuilt)
    warmth.inferred = bool(rebuilt.any())


def _lower_neighbour(logs: Floats) -> Floats:
    edge = np.full_like(logs[:1], NAN)
    earlier, later = robust.carry(logs), robust.carry(logs[::-1])[::-1]
    lower: Floats = np.fmin(np.vstack([edge, earlier[:-1]]), np.vstack([later[1:], edge]))
    return lower


def _cold_without_records(history: History, logs: Floats, job: Ints, lost: Mask) -> Mask:
    """Jobs that had no cache step, before it was added or after it was taken out, and were slower for it."""
    bare: Mask = history.job_table(lambda facts: not cache_facts.related_caches(facts)) == 1
    if not bare.any():
        return bare
    warm = np.exp(robust.running_median(np.where(by_item(lost | bare, job), NAN, logs), WARM_REACH))
    seconds = np.exp(logs) + 0 * warm
    ratio = np.nansum(seconds, axis=1) / np.maximum(np.nansum(warm + 0 * seconds, axis=1), LEAST_SECONDS)
    cold: Mask = ratio >= UNKNOWN_CACHE_RATIO
    if leading := int(bare.any(axis=1).argmin()):
        cold[:leading] = np.median(ratio[:leading][-2 * WARM_REACH :]) >= HELPED_RATIO
    return bare & cold[:, None]


def _helped(history: History, logs: Floats, without: Mask) -> Mask:
    if not without.any():
        return np.zeros(logs.shape[1], np.bool_)
    warm = robust.running_median(np.where(without, NAN, logs), WARM_REACH)
    gap = robust.quantile(np.where(without, logs - warm, NAN), 0.4)
    helped: Mask = ~(gap < np.log(HELPED_RATIO))
    if _has_compiler_cache(history):
        return helped
    level = np.exp(warm[-1])
    matters = np.nansum(level * np.exp(gap)) >= UNKNOWN_CACHE_RATIO * np.nansum(level)
    telling: Mask = (
        helped & matters & (helped.sum() >= min(SEVERAL_ITEMS, len(helped)) or history.of_kind("step").all())
    )
    return telling


def _gap_from_jumps(excess: Floats) -> Floats:
    """Scattered jumps in several items, at several points, are a cache's rebuilds."""
    jumps = excess >= np.log(JUMP_RATIO)
    if min(jumps[:-1].any(axis=0).sum(), jumps[:-1].any(axis=1).sum()) < SEVERAL_ITEMS:
        return np.full(excess.shape[1], NAN)
    return np.full(excess.shape[1], np.log(JUMP_RATIO * REBUILT_TOLERANCE / HELPED_RATIO), np.float32)


def _any_in_job(job: Ints, cells: Mask, shape: tuple[int, ...]) -> Mask:
    found = np.zeros(shape, np.bool_)
    found[np.nonzero(cells)[0], job[cells]] = True
    return found


def _confirm_guesses(history: History, warmth: Warmth) -> None:
    """It is no guess where the job counted about that many misses, or found no cache."""
    if not warmth.guessed.any():
        return
    guessed = warmth.guessed & history.present() & ~really_compiled(history)
    counts = guessed.sum(axis=1)
    misses = np.nansum(history.job_table(lambda job: cache_facts.lookups(job)[1]), axis=1)
    calls = misses + np.nansum(history.job_table(cache_facts.uncacheable_calls), axis=1)
    guessed[(calls >= counts / 2) | cache_facts.in_state(history, CacheState.COLD).any(axis=1)] = False
    warmth.guessed = guessed
