"""Which units hold up a parallel build, from their starts and durations alone.

Build logs have no dependency edges, so the estimate is cautious: splitting a unit cannot shorten the time in which
other units run too, nor beat spreading all the work of that span over the build's cores. The number of cores is the
most units that ever ran at once, so a serial build has no limiting unit. Links, archives and code generators cannot be
split and are never named. A crate counts as one core, though rustc may use more.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from dashboard.analysis.model.context import Thresholds
from dashboard.analysis.stats.robust import Floats, Ints, Mask

Row = list[float]

# Up to this many units can hold a build up together, when shortening any one alone would gain little.
MAX_TOGETHER = 4
# A unit is named beside the longest when it takes at least this share of that one's time.
PEER_SHARE = 0.75
MAX_PARTS = 16
# Shorter overlaps come from rounding, and do not show that two units ran at once.
OVERLAP_SECONDS = 0.1

_CHUNK_CELLS = 100_000
_LONGEST_SECONDS = 10**6  # its milliseconds fit in 30 bits
_COMPILED = re.compile(r"\.(o|obj|lo|c|cc|cpp|cxx|cu|hip|m|mm|f|f90|swift|rs)(\.json)?$", re.I)
_CARGO = re.compile(r'build[ -]script|"bin"|\bbin "| v\d+\.\d+')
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


def compiled_units(names: Sequence[str]) -> Mask:
    """The object files, as opposed to links, archives and generators."""
    return np.array([bool(_COMPILED.search(name)) for name in names], np.bool_)


def busy_time(starts: Floats, seconds: Floats) -> tuple[float, int]:
    """For how long at least one of these units ran, and the most that ran at once."""
    sweep = _Sweep(starts[None] - starts.min(), seconds[None], np.zeros(0, np.intp))
    return float(sweep.widths.sum(where=sweep.running > 0)), int(sweep.cores[0])


def find_limits(names: Sequence[str], starts: Floats, seconds: Floats, thresholds: Thresholds) -> list[Limit | None]:
    """For each row of builds × units."""
    step = max(_CHUNK_CELLS // max(len(names), 1), 1)
    chunks = [slice(first, first + step) for first in range(0, len(starts), step)]
    return [limit for rows in chunks for limit in _find(names, starts[rows], seconds[rows], thresholds)]


def _find(names: Sequence[str], starts: Floats, seconds: Floats, thresholds: Thresholds) -> list[Limit | None]:
    ran = (seconds > 0) & ~np.isnan(starts)
    if not ran.any():
        return [None] * len(starts)
    starts = np.where(ran, starts - np.fmin.reduce(starts, axis=1, keepdims=True), 0)
    seconds = np.where(ran, seconds, 0)
    walls = (starts + seconds).max(axis=1, keepdims=True)
    line = np.maximum(thresholds.bottleneck_percent / 100 * walls, max(thresholds.bottleneck_seconds, 1e-3))
    long = np.flatnonzero((seconds >= line / 2).any(axis=0))
    if not len(long):
        return [None] * len(starts)
    sweep = _Sweep(starts, seconds, long)
    loneliness = sweep.over_units(1 / np.maximum(sweep.running, 1, dtype=np.float32))
    loneliness[~_splittable(names, long, sweep) | (seconds[:, long] < line / 2)] = 0
    candidates = np.argsort(-loneliness, axis=1, kind="stable")[:, :MAX_TOGETHER]
    units = long[candidates]
    lengths = np.take_along_axis(seconds, units, axis=1)
    spans, shortened = sweep.split(candidates)
    shortened = np.maximum(shortened, np.maximum.accumulate(lengths, axis=1) / MAX_PARTS)
    savings = np.where(np.take_along_axis(loneliness, candidates, axis=1) > 0, spans - shortened, 0)
    margins = savings / (line * np.arange(1, candidates.shape[1] + 1))
    rows = zip(
        *(part.tolist() for part in (units, lengths, spans, shortened, margins, walls[:, 0], sweep.cores)), strict=True
    )
    return [_limit(*row) for row in rows]


def _limit(
    units: list[int], lengths: Row, spans: Row, shortened: Row, margins: Row, wall: float, cores: int
) -> Limit | None:
    last = _choose(margins, lengths)
    if margins[last] <= 0 or cores < 2:
        return None
    named = sorted(range(last + 1), key=lambda rank: -lengths[rank])
    # Parts that run a tenth too long are not worth another file.
    parts = max(2, math.ceil(lengths[named[0]] / shortened[last] - 0.1))
    return Limit([units[rank] for rank in named], spans[last] - shortened[last], parts, wall, cores, margins[last])


def _choose(margins: Row, lengths: Row) -> int:
    """The last candidate to name: as few as pass the thresholds, and any that are about as long."""
    passing = [rank for rank, margin in enumerate(margins) if margin >= 1]
    if not passing:
        return margins.index(max(margins))
    peers = [rank for rank in passing if min(lengths[: rank + 1]) >= PEER_SHARE * lengths[0]]
    return max([passing[0], *peers])


class _Sweep:
    """Each build's starts and ends in order of time, and how many units run between one and the next.

    Only the `long` units can be asked about, by their position among those.
    """

    def __init__(self, starts: Floats, seconds: Floats, long: Ints) -> None:
        # Milliseconds, with a last bit that marks a start: one plain sort then orders them, ends first.
        times = np.concatenate([starts + seconds, starts], axis=1)
        keys = (np.minimum(times, _LONGEST_SECONDS) * 1000).astype(np.int32) << 1
        keys[:, starts.shape[1] :] |= 1
        begun, ended = keys[:, long + starts.shape[1]], keys[:, long]
        keys.sort(axis=1)
        self.widths = np.diff(keys >> 1, axis=1).astype(np.float32) / 1000
        self.running = np.cumsum((keys & 1) * 2 - 1, axis=1, dtype=np.int32)[:, :-1]
        self.cores = (self.running * (self.widths > OVERLAP_SECONDS)).max(axis=1, initial=1)
        wanted = np.concatenate([begun, ended], axis=1)
        self.places = np.array([row.searchsorted(own) for row, own in zip(keys, wanted, strict=True)])

    def _integral(self, rate: npt.NDArray[Any] | float, places: Ints) -> Floats:
        """From the build's start to each place."""
        total = np.zeros((len(self.widths), self.widths.shape[1] + 1))
        np.cumsum(rate * self.widths, axis=1, out=total[:, 1:], dtype=np.float64)
        return np.take_along_axis(total, places, axis=1)

    def over_units(self, rate: npt.NDArray[Any]) -> Floats:
        """A rate's integral over the time for which each unit ran."""
        begun, ended = np.split(self._integral(rate, self.places), 2, axis=1)
        return np.asarray(ended - begun)

    def split(self, candidates: Ints) -> tuple[Floats, Floats]:
        """For the first candidate, the first two and so on: the time in which they run, and what splitting leaves."""
        begun, ended = (np.take_along_axis(side, candidates, axis=1) for side in np.split(self.places, 2, axis=1))
        edges = np.sort(np.concatenate([begun, ended], axis=1), axis=1)
        # Builds × candidates × the pieces of time between edges: how many of the candidates so far run in each piece.
        own = np.cumsum((begun[..., None] <= edges[:, None, :-1]) & (edges[:, None, 1:] <= ended[..., None]), axis=1)

        def total(rate: npt.NDArray[Any] | float, pieces: Mask) -> Floats:
            return np.asarray((np.diff(self._integral(rate, edges), axis=1)[:, None, :] * pieces).sum(axis=2))

        shared = sum(total(self.running > count, own == count) for count in range(1, candidates.shape[1] + 1))
        return total(1.0, own > 0), np.maximum(shared, total(self.running, own > 0) / self.cores[:, None])


def _splittable(names: Sequence[str], long: Ints, sweep: _Sweep) -> Mask:
    """By name where the names say. Else a unit that never runs beside another is taken for a link or a generator."""
    divisible = np.array([not _INDIVISIBLE.search(names[unit]) for unit in long.tolist()])
    compiled = compiled_units([names[unit] for unit in long.tolist()])
    if compiled.all() or any(map(_OBJECT.search, names)):
        return np.asarray(divisible & compiled)
    if any(map(_CARGO.search, names)):
        return np.asarray(divisible)
    return np.asarray(divisible & (compiled | (sweep.over_units(sweep.running > 1) > OVERLAP_SECONDS)))
