"""A source file split into parts, judged by the build's wall time, since the summed time may well rise.

A split is two or more new units in one folder that extend an old unit's name (`x_0.cpp`, `x.part1.cpp`, `x_forward.cpp`
or `x/forward.cpp` for `x.cpp`), while that unit goes or shrinks. More numbered parts than before are a split too. It is
an improvement or a regression when the wall time, less the runner's speed, moves by `min_percent` and `min_seconds` and
clear of its noise, between builds that did about the same amount of other work.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dashboard.analysis.detectors.builds.units import Builds, read_builds
from dashboard.analysis.model.context import Context, Thresholds
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import item_change, job_of
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.analysis.stats.robust import CLIP_DEVIATIONS, MAD_TO_DEVIATION, Floats, Ints, Mask
from dashboard.analysis.timings.fit import Timings
from ingest.schema.results import Json

# An old unit that stays must shrink to this share of its time.
SHRUNK_SHARE = 0.7
# Two builds are alike when their work outside the split differs by less than this factor, or this share of its time.
ALIKE_FACTOR = 1.5
ALIKE_SHARE = 0.25

_NUMBERED = re.compile(r"(.*?[^\d_.-])[_.-]?(?:(?:part|shard|split|chunk)[_.-]?)?\d+(?:[_-]?of[_-]?\d+)?", re.I)
_SEPARATOR = re.compile(r"[_./-]")


@dataclass(frozen=True)
class _Split:
    build: int  # the first with the parts
    old: list[int]  # units, as positions in Builds
    new: list[int]


def on_branch(history: History, timings: Timings, context: Context) -> list[Event]:
    """Splits that have lasted for `min_runs` builds."""
    if not (builds := read_builds(history)):
        return []
    settled = range(1, len(builds.points) - context.thresholds.min_runs + 1)
    return _judge_all(history, builds, settled, timings, context.thresholds)


def judge_splits(history: History, head: int, timings: Timings, context: Context) -> list[Event]:
    """A pull request's splits. An event's items are the old units (`after` is None where they went) and the parts."""
    builds = read_builds(history, head)
    if not builds or len(builds.points) < 2:
        return []
    events = _judge_all(history, builds, range(len(builds.points) - 1, len(builds.points)), timings, context.thresholds)
    for event in events:
        event.first = head
    return events


def _judge_all(history: History, builds: Builds, among: range, timings: Timings, limits: Thresholds) -> list[Event]:
    """Files split in the same build share its wall time, and so are one event."""
    born = np.isnan(builds.seconds).argmin(axis=0)
    events = []
    for build in np.intersect1d(born, among).tolist():
        if found := list(_find(builds, build, np.flatnonzero(born == build).tolist())):
            old, new = (sorted({unit for family in side for unit in family}) for side in zip(*found, strict=True))
            if event := _judge(history, builds, _Split(build, old, new), timings, limits):
                events.append(event)
    return events


def _stem(name: str) -> tuple[str, str]:
    """`dir/x.cpp.o` as `dir/x` and `.cpp.o`."""
    name = name.replace("\\", "/")
    suffix = re.search(r"(?:\.[A-Za-z+]{1,4}){0,2}$", name[-10:])
    length = len(suffix[0]) if suffix else 0
    return name[: len(name) - length], name[len(name) - length :]


def _family(name: str) -> tuple[str, str]:
    """The name without its part's number."""
    stem, suffix = _stem(name)
    numbered = _NUMBERED.fullmatch(stem) if stem[-1:].isdigit() else None
    return numbered[1] if numbered else stem, suffix


def _find(builds: Builds, build: int, born: list[int]) -> Iterator[tuple[list[int], list[int]]]:
    """The old units and the parts of each split in this build."""
    parts = defaultdict(list)
    for unit in born:
        stem, suffix = _stem(builds.names[unit])
        prefixes = {stem[: separator.start()] for separator in _SEPARATOR.finditer(stem)}
        for prefix in prefixes | {_family(builds.names[unit])[0]} - {stem}:
            parts[prefix, suffix].append(unit)
    before, after = np.fmax.reduce(builds.seconds[:build]), np.fmax.reduce(builds.seconds[build:])
    whole = bool(builds.lists_all()[build])
    old = defaultdict(list)
    for unit in np.flatnonzero((before > 0) & ~(after > SHRUNK_SHARE * before)).tolist():
        name = builds.names[unit]
        old[_stem(name) if _stem(name) in parts else _family(name)].append(unit)
    for key in old.keys() & parts.keys():
        new = parts[key] + [unit for unit in old[key] if after[unit] > 0]
        # An incremental build does not list an untouched file, so there only numbered parts show that it was split.
        numbered = all(_family(builds.names[unit]) == key for unit in parts[key])
        # Two small new files beside a large one that a cache served, or that was deleted, are not its parts.
        moved = np.nansum(after[new]) > ALIKE_SHARE * before[old[key]].sum()
        if len(new) > len(old[key]) and (whole or numbered) and moved:
            yield old[key], new


def _judge(history: History, builds: Builds, split: _Split, timings: Timings, limits: Thresholds) -> Event | None:
    speeds = [
        timings.speed[point][max(jobs[split.new + split.old].max(), 0)]
        for point, jobs in zip(builds.points, builds.jobs, strict=True)
    ]
    seconds = np.nan_to_num(builds.seconds) / np.array(speeds)[:, None]
    walls = _walls(history, builds) / speeds
    earlier, later, alike = _comparable(seconds, split)
    old, new = np.median(seconds[earlier][:, split.old], axis=0), np.median(seconds[later][:, split.new], axis=0)
    after, peers = float(np.median(walls[later])), walls[earlier[alike[earlier]]]
    # With no build alike, all that is known is that this one would have lasted as long as the old file.
    before = float(np.median(peers)) if len(peers) else max(float(old.max()), after)
    noise = MAD_TO_DEVIATION * float(np.median(np.abs(peers - before))) if len(peers) else 0
    # The split cannot save more than the old files took, nor cost more than the work that it added.
    lost = float(np.clip(after - before, -old.sum(), max(new.sum() - old.sum(), 0)))
    if not abs(lost) >= max(limits.min_seconds, limits.min_percent / 100 * before, CLIP_DEVIATIONS * noise):
        return None
    return _describe(history, builds, split, old, new, before, lost)


def _comparable(seconds: Floats, split: _Split) -> tuple[Ints, Ints, Mask]:
    """The builds before and after that compiled these units, and which builds did as much else as the first after."""
    own = seconds[:, sorted({*split.old, *split.new})].sum(axis=1)
    earlier, later = (np.flatnonzero(side >= side.max() / 2) for side in np.split(own, [split.build]))
    later, rest = later + split.build, seconds.sum(axis=1) - own
    low, high = np.minimum(rest, rest[later[0]]), np.maximum(rest, rest[later[0]])
    alike = (high - low <= ALIKE_SHARE * own[later[0]]) | (high <= ALIKE_FACTOR * low)
    return earlier[-SIDE_RUNS:], later[alike[later]][:SIDE_RUNS], alike


def _walls(history: History, builds: Builds) -> Floats:
    """From the first unit's start to the last one's end; the job's own time where units have no starts."""
    spans = np.fmax.reduce(builds.starts + builds.seconds, axis=1) - np.fmin.reduce(builds.starts, axis=1)
    jobs = [max(job.seconds or 0 for job in history.points[point].jobs) or np.nan for point in builds.points]
    return np.array(jobs) if np.isnan(spans).any() else spans


def _describe(
    history: History, builds: Builds, split: _Split, old: Floats, new: Floats, before: float, lost: float
) -> Event:
    was, now = dict(zip(split.old, old.tolist(), strict=True)), dict(zip(split.new, new.tolist(), strict=True))
    units = sorted(was | now, key=lambda unit: -abs(now.get(unit, 0) - was.get(unit, 0)))
    items = [item_change(history, builds.columns[unit], was.get(unit), now.get(unit), "split") for unit in units]
    point, kind = builds.points[split.build], "improvement" if lost < 0 else "regression"
    job = job_of(history, point, builds.columns[split.new[0]])
    evidence: Json = {"split": {"parts": len(now), "summed_before": float(old.sum()), "summed_after": float(new.sum())}}
    evidence["split"] |= {"longest": builds.names[max(was, key=was.__getitem__)], "others": len(was) - 1}
    return Event(kind, "code", job, point, None, items, before, before + lost, lost, evidence)
