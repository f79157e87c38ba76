"""Each item's compile beside its last real one, by the work that it did. One compile on each side is enough.

Memory, includes and graphs say which way the work went. CPU time says how far, and finds work that takes no memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median

import numpy as np

from dashboard.analysis.model.compiles.growth import TracePair
from dashboard.analysis.model.compiles.pairs import (
    CPU,
    GRAPH_NODES,
    MEMORY,
    SIGNS_OF_A_COMPILE,
    SIZES,
    TRACED,
    Pairs,
    measures_work,
    pair_up,
    with_known_work,
)
from dashboard.analysis.model.compiles.sizes import SAME_RATIO, compare_sizes, options_changed, same_size
from dashboard.analysis.model.history import History
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FEW_RUNS, SEVERAL_ITEMS
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.judged import paid_startup

SAMPLED_TRACES = 30
LEAST_CPU_SECONDS = 0.1  # less is mostly the clock's tick
# CPU time for the same work differs between machines, and with their load, by nearly the first of these ratios. A lone
# compile has more to do from the second on.
CPU_NOISE, CPU_CLEAR = 1.8, 2.25
CPU_AMONG_OTHERS = 1.5  # and from this on with new options, or beside compiles that did the same work
CPU_DEVIATIONS = 4.0
# Time grows at least as fast as the measures of work do, and has been seen to grow as this power of peak memory.
STEEPEST_GROWTH = 7


@dataclass
class CompileWork:
    """One entry an item of the history. Where no mask is set, nothing tells."""

    first: int
    same: Mask
    more: Mask
    less: Mask
    unclear: Mask  # the same sizes, but more CPU time than another machine may account for
    before: Floats  # seconds of its last compile
    after: Floats  # what it would take on that same runner
    speed: float = 1.0  # how much longer the same work took on the clock

    @cached_property
    def settled(self) -> Mask:
        """The items whose times need no other evidence."""
        return self.same | self.more | self.less | self.unclear

    @cached_property
    def known(self) -> bool:
        """Of any item."""
        return bool(self.settled.any())

    def change(self, timings: Timings, which: Mask) -> TimeChange | None:
        columns = np.flatnonzero(which & (self.after != self.before))
        cold = np.any(timings.cold[self.first :, columns], axis=0)
        change = TimeChange(self.first - 1, self.first, columns, cold, self.before[columns], self.after[columns])
        limits = timings.thresholds
        # The least seconds spare an author a block for a trifle. A gain blocks no one, so it may be smaller.
        if change.seconds_lost < 0 and change.before.sum() >= limits.min_seconds:
            limits = replace(limits, min_seconds=0)
        return change if change.matters(limits) else None


def read_work(history: History, previous: int, first: int, columns: Ints, compiled: Mask | None = None) -> CompileWork:
    """Each of these items' first compile from `first` on, against its last up to `previous`."""
    same, more, less, unclear = np.zeros((4, len(history.items)), np.bool_)
    work = CompileWork(first, same, more, less, unclear, *np.full((2, len(history.items)), NAN))
    if not measures_work(history):
        return work
    pairs = pair_up(with_known_work(history) if compiled is None else compiled, previous, first, columns)
    if not len(columns := pairs.columns):
        return work
    way, size = compare_sizes(history, pairs)
    alike = _like_compiles(history, pairs)
    usual_seconds, seconds = _clock_seconds(history, alike, pairs)
    usual_cpu, cpu_seconds = _sides(history, CPU, alike, pairs)
    cpu: Floats = np.where(np.maximum(usual_cpu, cpu_seconds) >= LEAST_CPU_SECONDS, cpu_seconds / usual_cpu, NAN)
    way[np.isnan(way) & ~np.isnan(size + cpu)] = 0  # a small step in size leaves it to the CPU time
    new_options = options_changed(history, pairs)
    way[(way == 0) & new_options & np.isnan(cpu)] = np.nan
    anchors = (way == 0) & ~new_options
    work.speed = _speed((seconds / usual_seconds)[anchors]) or _speed_in_traces(history, pairs)
    cpu, clear = _against_the_others(cpu, anchors)
    by_cpu = np.fmax(cpu, 1 / cpu) >= np.where(new_options, CPU_AMONG_OTHERS, clear)
    by_cpu &= (cpu > 1) | history.of_kind("unit")[columns]  # a test's miss may find its kernels cached

    # A time that the sizes cannot account for is the runner's, unless the CPU time is clear by itself.
    ratio = np.where(np.isnan(cpu), seconds / usual_seconds / work.speed, cpu)
    least, most = np.sort([size, size**STEEPEST_GROWTH], axis=0)
    bounded = (way * np.log(size) > 0) & ~(by_cpu & (way * np.log(cpu) > 0) & history.of_kind("unit")[columns])
    ratio = np.where(bounded, np.clip(np.where(np.isnan(ratio), size, ratio), least, most), ratio)
    way = np.where(by_cpu & (way == 0), np.sign(cpu - 1), way)
    unclear[columns] = (way == 0) & (cpu >= np.where(new_options, np.sqrt(CPU_NOISE), CPU_NOISE))
    more[columns], less[columns] = (way > 0) & (ratio > 1), (way < 0) & (ratio < 1)
    same[columns] = (way == 0) & ~unclear[columns]
    before = np.where(np.isnan(cpu), usual_seconds, usual_cpu)
    work.before[columns] = np.where(np.isnan(before), seconds / ratio, before)
    work.after[columns] = work.before[columns] * np.where(same[columns], 1, ratio)
    return work


def work_at_changes(history: History) -> Iterator[CompileWork]:
    """At each point where some item's work may have moved."""
    if not measures_work(history):
        return
    compiled = with_known_work(history)
    moved = compiled[1:] & np.isnan(history.number(MEMORY)[1:]) & ~np.isnan(history.number(TRACED)[1:])
    for metric in history.numbers.keys() & {*SIZES, CPU}:
        logs = np.log(np.maximum(np.where(compiled, history.numbers[metric], NAN), 1e-3))
        moved |= np.abs(logs[1:] - robust.carry(logs)[:-1]) > np.log(CPU_AMONG_OTHERS if metric == CPU else SAME_RATIO)
    for point in (np.flatnonzero(moved.any(axis=1)) + 1).tolist():
        yield read_work(history, point - 1, point, np.flatnonzero(compiled[point]), compiled)


def _like_compiles(history: History, pairs: Pairs) -> Mask:
    """Points × pairs: the earlier compiles of the last one's size, which had as much help as the new one."""
    stop = pairs.before.max() + 1
    alike: Mask = np.arange(stop)[:, None] <= pairs.before
    known = np.zeros_like(alike)
    for metric in history.numbers.keys() & {*SIZES, TRACED}:
        sizes = history.numbers[metric][:stop, pairs.columns]
        known |= ~np.isnan(sizes) & (metric in (*SIGNS_OF_A_COMPILE, GRAPH_NODES))
        if metric in SIZES:
            alike &= np.isnan(sizes) | same_size((sizes + 1) / (pairs.values(history, metric)[0] + 1))
    if GRAPH_NODES in history.numbers:
        hit = history.number("cache_hits") > 0
        alike &= hit[:stop, pairs.columns] == hit[pairs.after, pairs.columns]
        usable = ~paid_startup(history)
        alike &= usable[:stop, pairs.columns] & usable[pairs.after, pairs.columns]
    return alike & known


def _against_the_others(cpu: Floats, anchors: Mask) -> tuple[Floats, float]:
    """CPU time's ratios less what the compiles with the same work share, and from which ratio one stands out."""
    speed = _speed(cpu[anchors])
    if not speed or not 1 / CPU_NOISE < speed < CPU_NOISE:
        return cpu, CPU_CLEAR
    noise = float(robust.deviation(np.log(cpu[anchors] / speed)[:, None], 0)[0])
    return cpu / speed, min(max(CPU_AMONG_OTHERS, float(np.exp(CPU_DEVIATIONS * noise))), CPU_CLEAR)


def _clock_seconds(history: History, alike: Mask, pairs: Pairs) -> tuple[Floats, Floats]:
    compiling = _sides(history, "compile_seconds", alike, pairs)
    before, after = np.where(np.isnan(compiling[1]), _sides(history, "seconds", alike, pairs), compiling)
    return before, after


def _sides(history: History, metric: str, alike: Mask, pairs: Pairs) -> tuple[Floats, Floats]:
    """Before and now. Before is the last like compile or the median of the last few, whichever is nearer."""
    now = np.maximum(pairs.values(history, metric)[1], 1e-3)
    earlier = robust.latest(np.where(alike, history.number(metric)[: len(alike), pairs.columns], NAN), FEW_RUNS)
    last, usual = robust.latest(earlier, 1)[0], robust.median(earlier)
    return np.maximum(np.where(np.abs(usual - now) < np.abs(last - now), usual, last), 1e-3), now


def _speed(ratios: Floats) -> float | None:
    return float(robust.median(ratios)) if robust.count(ratios) >= SEVERAL_ITEMS else None


def _speed_in_traces(history: History, pairs: Pairs) -> float:
    cells = pairs.cells() if TRACED in history.numbers else []
    traces = [trace for each in cells if (trace := TracePair.of(history, *each)).outlined]
    return max(median([trace.speed for trace in traces[:: len(traces) // SAMPLED_TRACES + 1]] or [1.0]), 1e-3)
