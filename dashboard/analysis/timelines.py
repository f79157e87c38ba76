"""Which units hold up a parallel build, from their starts and durations alone.

Build logs have no dependency edges, so the estimate is cautious: splitting a unit cannot shorten the time in which
other units run too, nor beat spreading all the work of that span over the build's cores. The number of cores is the
most units that ever ran at once, so a serial build has no limiting unit. Links, archives and code generators cannot be
split and are never named.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from dashboard.analysis.context import Thresholds
from dashboard.analysis.history import Mask
from dashboard.analysis.robust import Floats

# Up to this many units can hold a build up together, when shortening any one alone would gain little.
MAX_TOGETHER = 4
# A unit is named beside the longest when it takes at least this share of that one's time.
PEER_SHARE = 0.75
MAX_PARTS = 16
# Shorter overlaps come from rounding, and do not show that two units ran at once.
OVERLAP_SECONDS = 0.1

_COMPILED = re.compile(r"\.(o|obj|lo|c|cc|cpp|cxx|cu|hip|m|mm|f|f90|swift|rs)(\.json)?$| v\d+\.\d+\S*( |$)", re.I)
_OBJECT = re.compile(r"\.(o|obj)$", re.I)
_INDIVISIBLE = re.compile(r"\.(a|lib|dll|exe|dylib|pyd|gch|pch|stamp|so(\.\d+)*)$|build[ -]script", re.I)


@dataclass(frozen=True)
class Limit:
    """The units that come nearest to holding a build up."""

    units: list[int]  # positions, longest first
    saving: float  # the seconds that splitting them would save
    parts: int  # into how many to split the longest
    wall: float
    cores: int
    margin: float  # the saving over what the thresholds ask; from 1 on they are a bottleneck


def limiting_units(
    names: Sequence[str], starts: Floats, seconds: Floats, thresholds: Thresholds | None = None
) -> Limit | None:
    """The units that hold up one build, if any do. Rows without a start or a duration (NaN) are ignored."""
    [limit] = find_limits(names, np.atleast_2d(starts), np.atleast_2d(seconds), thresholds or Thresholds())
    return limit if limit and limit.margin >= 1 else None


def find_limits(names: Sequence[str], starts: Floats, seconds: Floats, thresholds: Thresholds) -> list[Limit | None]:
    """For each row of builds × units."""
    if not starts.size:
        return [None] * len(starts)
    sweep = _Sweep(starts, seconds)
    loneliness = sweep.over_units(1 / np.maximum(sweep.running, 1))
    loneliness[~_splittable(names, sweep, thresholds.bottleneck_seconds / 2)] = 0
    count = min(MAX_TOGETHER, len(names))
    rows = np.arange(len(starts))[:, None]
    suspects = np.argpartition(-loneliness, count - 1, axis=1)[:, :count]
    suspects = suspects[rows, np.argsort(-loneliness[rows, suspects], axis=1, kind="stable")]
    lengths = sweep.seconds[rows, suspects]
    spans, shortened = sweep.split(suspects, lengths)
    savings = np.where(loneliness[rows, suspects] > 0, spans - shortened, 0)
    line = np.maximum(thresholds.bottleneck_percent / 100 * sweep.wall, max(thresholds.bottleneck_seconds, 1e-3))
    margins = savings / (line[:, None] * np.arange(1, count + 1))
    limits: list[Limit | None] = []
    for row, (margin, length) in enumerate(zip(margins.tolist(), lengths.tolist(), strict=True)):
        last = _choose(margin, length)
        if margin[last] <= 0 or sweep.cores[row] < 2:
            limits.append(None)
            continue
        units = [int(suspects[row, rank]) for rank in sorted(range(last + 1), key=lambda rank: -length[rank])]
        parts = max(2, math.ceil(max(length[: last + 1]) / shortened[row, last] - 0.1))
        saving, wall, cores = float(savings[row, last]), float(sweep.wall[row]), int(sweep.cores[row])
        limits.append(Limit(units, saving, parts, wall, cores, margin[last]))
    return limits


def _choose(margins: list[float], lengths: list[float]) -> int:
    """The last suspect to name: as few as pass the thresholds, and any that are about as long."""
    passing = [rank for rank, margin in enumerate(margins) if margin >= 1]
    if not passing:
        return margins.index(max(margins))
    peers = [rank for rank in passing if min(lengths[: rank + 1]) >= PEER_SHARE * lengths[0]]
    return max([passing[0], *peers])


class _Sweep:
    """Each build's starts and ends in order of time, and how many units run between one and the next."""

    def __init__(self, starts: Floats, seconds: Floats) -> None:
        ran = (seconds > 0) & ~np.isnan(starts)
        origin = np.nan_to_num(np.fmin.reduce(np.where(ran, starts, np.nan), axis=1, keepdims=True))
        self.starts = np.where(ran, starts - origin, 0).astype(np.float64)
        self.seconds = np.where(ran, seconds, 0).astype(np.float64)
        times = np.concatenate([self.starts, self.starts + self.seconds], axis=1)
        order = np.argsort(times, axis=1)
        self.times = np.take_along_axis(times, order, axis=1)
        self.widths = np.diff(self.times, axis=1)
        self.running = np.cumsum(np.where(order < starts.shape[1], 1, -1), axis=1)[:, :-1]
        self.wall = self.times[:, -1]
        self.cores = np.where(self.widths > OVERLAP_SECONDS, self.running, 1).max(axis=1)
        self.places = np.empty_like(order)
        np.put_along_axis(self.places, order, np.arange(order.shape[1]), axis=1)

    def over_units(self, rate: npt.NDArray[Any]) -> Floats:
        """A rate's integral over the time for which each unit ran."""
        total = np.zeros_like(self.times)
        np.cumsum(rate * self.widths, axis=1, out=total[:, 1:])
        begun, ended = np.split(np.take_along_axis(total, self.places, axis=1), 2, axis=1)
        return np.asarray(ended - begun)

    def split(self, suspects: npt.NDArray[np.intp], lengths: Floats) -> tuple[Floats, Floats]:
        """For the first suspect, the first two and so on: the time in which they run, and what splitting leaves."""
        spans, shortened = np.zeros(suspects.shape), np.zeros(suspects.shape)
        own, segments, units = np.zeros_like(self.running), np.arange(self.widths.shape[1]), self.starts.shape[1]
        for rank in range(suspects.shape[1]):
            begin = np.take_along_axis(self.places, suspects[:, [rank]], axis=1)
            end = np.take_along_axis(self.places, suspects[:, [rank]] + units, axis=1)
            own += (segments >= begin) & (segments < end)
            widths = self.widths * (own > 0)
            shared = (widths * (self.running > own)).sum(axis=1)
            spread = (widths * self.running).sum(axis=1) / self.cores
            spans[:, rank] = widths.sum(axis=1)
            shortened[:, rank] = np.maximum.reduce([shared, spread, lengths[:, : rank + 1].max(axis=1) / MAX_PARTS])
        return spans, shortened


def _splittable(names: Sequence[str], sweep: _Sweep, min_seconds: float) -> Mask:
    """By name where the names say. Else a unit that never runs beside another is taken for a link or a generator."""
    long = sweep.seconds >= min_seconds
    compiled, unknown = np.zeros(len(names), np.bool_), np.zeros(len(names), np.bool_)
    has_objects = any(map(_OBJECT.search, names))
    for column in np.flatnonzero(long.any(axis=0)).tolist():
        if not _INDIVISIBLE.search(names[column]):
            compiled[column] = bool(_COMPILED.search(names[column]))
            unknown[column] = not compiled[column] and not has_objects
    in_company = sweep.over_units(sweep.running > 1) > OVERLAP_SECONDS if unknown.any() else unknown
    return np.asarray(long & (compiled | (unknown & in_company)))
