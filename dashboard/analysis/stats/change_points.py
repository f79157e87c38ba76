"""Change points in many series at once: the proposed cuts that hold, and stand clear of each series' own noise."""

from dataclasses import dataclass, fields

import numpy as np

from dashboard.analysis.stats import ramps, robust
from dashboard.analysis.stats.ranks import LEAST_SIDE, rank_scores
from dashboard.analysis.stats.robust import CLIP_DEVIATIONS, NAN, Floats, Ints, Mask, Packed
from dashboard.analysis.stats.segments import propose_cuts

LEAST_NOISE = 0.01
CHANGE_SCORE = 5.0  # standard errors between the levels
HINTED_CHANGE_SCORE = 3.5  # where the environment changed, there are far fewer places for chance to strike
MANY_SERIES = 100  # among more than this, chance has more places to strike, and each change needs more evidence
RANK_SCORE = 4.0  # or this many by ranks, which make no assumption about the noise
SHORT_STRETCH = 12  # a shorter level must also be too long for a streak of the series' own spikes
STREAK_CHANCE = 1e-5
HINTED_STREAK_CHANCE = 1e-3
RAMP_MARGIN = 2.0  # a straight line that fits better by this many squared deviations makes it creep, not a change
HINTED_RAMP_MARGIN = 12.0  # and this many more where the environment changed
LEAST_BEFORE = 3
CHUNK_CELLS = 400_000
SCREENED_SPAN = 0.8  # of the least size: a smoothed series that spans less holds no change that counts
CLEAR_SPAN = (1.5, 3.0)  # in deviations, for a series that ranks can judge and for one that they cannot
RANKED_VALUES = 3 * LEAST_SIDE  # from this length on, ranks can find a change that the fit misses
FREEDOM_WEIGHT = 5  # approximates how much further out Student's t puts a score than the normal does


@dataclass
class ChangePoints:
    """One entry a change, ordered by column and row. Levels are logs."""

    column: Ints
    since: Ints  # the first row of the old level
    first: Ints  # the first row of the new level
    until: Ints  # the row after its last
    before: Floats
    after: Floats
    noise: Floats
    gradual: Mask

    def __len__(self) -> int:
        return len(self.column)

    @property
    def size(self) -> Floats:
        return self.after - self.before

    def take(self, which: Mask | Ints) -> "ChangePoints":
        return ChangePoints(*(getattr(self, spec.name)[which] for spec in fields(self)))

    @classmethod
    def join(cls, parts: list["ChangePoints"]) -> "ChangePoints":
        none, levels = np.empty(0, np.intp), np.empty(0)
        parts = [cls(none, none, none, none, levels, levels, levels, np.empty(0, np.bool_)), *parts]
        return cls(*(np.concatenate([getattr(part, spec.name) for part in parts]) for spec in fields(cls)))


@dataclass(frozen=True)
class _Search:
    min_runs: int
    least_size: float
    with_runner: bool
    hints: Mask | None
    crowd: float

    def hinted(self, rows: Ints) -> Mask:
        """Whether there is a hint at each value of packed series, or in the gap before it."""
        if self.hints is None:
            return np.zeros(rows.shape, np.bool_)
        return np.diff(np.cumsum(self.hints)[rows], axis=0, prepend=0) > 0

    @property
    def rank_score(self) -> float:
        return float(np.sqrt(RANK_SCORE**2 + 2 * np.log(self.crowd)))


def find_change_points(
    logs: Floats,
    min_runs: int,
    least_size: float,
    *,
    with_runner: bool = False,
    hints: Mask | None = None,
    among: int = 1,
) -> ChangePoints:
    """Every real change of level, however small, in the columns that might hold one of `least_size`.

    `with_runner` says that the runner's speed is still in the series, `hints` marks the rows at which something is
    known to have changed, and `among` is how many series are judged in all.
    """
    search = _Search(
        min_runs=max(min_runs, 1),
        least_size=least_size,
        with_runner=with_runner,
        hints=hints,
        crowd=max(among / MANY_SERIES, 1),
    )
    width, parts = max(CHUNK_CELLS // max(len(logs), 1), 1), []
    for start in range(0, logs.shape[1] if len(logs) >= LEAST_BEFORE + search.min_runs else 0, width):
        parts.append(_find(Packed.of(logs[:, start : start + width]), search))
        parts[-1].column += start
    return ChangePoints.join(parts)


def fitted_levels(logs: Floats, change_points: ChangePoints) -> Floats:
    """Each series' level at every row."""
    levels = np.full(logs.shape, NAN)
    levels[:1] = robust.median(logs)
    opening = np.diff(change_points.column, prepend=-1) != 0
    levels[:1, change_points.column[opening]] = change_points.before[opening]
    levels[change_points.first, change_points.column] = change_points.after
    return robust.carry(levels)


def neighbour_noise(packed: Floats, *, with_runner: bool = False) -> Floats:
    """From the changes between neighbours, which a change disturbs only once."""
    deviation = robust.wide_deviation if with_runner else robust.deviation
    differences = np.diff(packed, axis=0) / np.float32(np.sqrt(2))  # each holds the noise of two values
    return deviation(differences, floor=LEAST_NOISE)


def needed_score(score: Floats | float, freedom: Floats | Ints, crowd: float) -> Floats:
    """The score that is as rare among `crowd` times as many series, with noise known from only `freedom` values."""
    squared = score**2 + 2 * np.log(crowd)  # Bonferroni's correction, in the normal tail
    for_few_values = 1 + squared / (FREEDOM_WEIGHT * freedom)
    needed: Floats = np.sqrt(squared) * for_few_values
    return needed


def _find(packed: Packed, search: _Search) -> ChangePoints:
    columns, noise = _screen(packed, search)
    if not len(columns):
        return ChangePoints.join([])
    packed = packed.take(columns)
    cuts = propose_cuts(packed.values, noise, search.hinted(packed.rows), search.min_runs)
    change_points = _prune(packed, cuts, noise, search)
    # Noise with a steady core and many outliers hides a change from the fit, and not from ranks.
    unsteady = (noise >= search.least_size / 2) & (packed.counts >= RANKED_VALUES)
    unsteady[change_points.column] = False
    cuts[:] = False
    cuts[:, unsteady] = _cut_by_ranks(packed.values[:, unsteady], search.rank_score)
    change_points = ChangePoints.join([change_points, _prune(packed, cuts, noise, search)])
    change_points.column = columns[change_points.column]
    return change_points.take(np.lexsort((change_points.first, change_points.column)))


def _cut_by_ranks(values: Floats, least_score: float) -> Mask:
    scores, cuts = rank_scores(values), np.zeros(values.shape, np.bool_)
    columns = np.flatnonzero(scores.max(axis=0) >= least_score)
    cuts[scores[:, columns].argmax(axis=0) + 1, columns] = True
    return cuts


def _screen(packed: Packed, search: _Search) -> tuple[Ints, Floats]:
    """The series that span enough to hold a change, and their noise."""
    smooth = robust.median_of_three(packed.values) if search.min_runs >= 3 else packed.values
    span = robust.highest(smooth) - robust.lowest(smooth)
    long_enough = packed.counts >= LEAST_BEFORE + search.min_runs
    columns = np.flatnonzero(long_enough & (span >= SCREENED_SPAN * search.least_size))
    noise = neighbour_noise(packed.values[:, columns], with_runner=search.with_runner)
    rankable = search.with_runner | (packed.counts[columns] >= RANKED_VALUES)
    clear = span[columns] >= np.where(rankable, *CLEAR_SPAN) * noise
    return columns[clear], noise[clear]


def _prune(packed: Packed, cuts: Mask, noise: Floats, search: _Search) -> ChangePoints:
    active, parts = np.flatnonzero(cuts.any(axis=0)), []
    while len(active):
        fit = _Fit(packed.take(active), cuts[:, active], noise[active])
        change_points = fit.change_points(search)
        change_points.column = active[change_points.column]
        weakest = _weakest_failing(change_points.column, fit.merit(search))
        failed = change_points.column[weakest]
        cuts[fit.position[weakest], failed] = False
        parts.append(change_points.take(~np.isin(change_points.column, failed)))
        active = failed[cuts[:, failed].any(axis=0)]
    return ChangePoints.join(parts)


def _weakest_failing(column: Ints, merit: Floats) -> Ints:
    """One cut of each series at a time, since its neighbours are judged anew without it."""
    failing = np.flatnonzero(merit < 1)
    failing = failing[np.lexsort((merit[failing], column[failing]))]
    weakest: Ints = failing[np.diff(column[failing], prepend=-1) != 0]
    return weakest


class _Fit:
    """Series laid end to end and cut into stretches, so that all stretches are summed in one pass."""

    def __init__(self, packed: Packed, cuts: Mask, noise: Floats) -> None:
        self.packed, self.known, self.neighbour_noise = packed, ~np.isnan(packed.values.T), noise
        opens = cuts.T.copy()
        opens[:, 0] = True
        self.values = packed.values.T[self.known].astype(np.float64)
        self.owner, self.opening = np.nonzero(opens)
        self.starts = np.flatnonzero(opens[self.known])
        self.lengths = np.diff(self.starts, append=len(self.values))
        self.new = np.flatnonzero(self.opening > 0)
        self.old, self.column, self.position = self.new - 1, self.owner[self.new], self.opening[self.new]
        self._fit_levels(noise)

    def _fit_levels(self, noise: Floats) -> None:
        medians, limit = self._medians(), self._each(CLIP_DEVIATIONS * noise[self.owner])
        self.residuals = self.values - self._each(medians)
        self.clipped = np.clip(self.residuals, -limit, limit)
        shift = self._sum(self.clipped) / self.lengths
        self.clipped -= self._each(shift)
        self.levels = medians + shift
        self.freedom = np.maximum(np.bincount(self.owner, self.lengths - 1), 1)
        self.noise = np.maximum(
            np.sqrt(np.bincount(self.owner, self._sum(self.clipped**2)) / self.freedom), LEAST_NOISE
        )
        self.size = self.levels[self.new] - self.levels[self.old]

    def _each(self, of_stretch: Floats | Ints) -> Floats:
        return np.repeat(of_stretch, self.lengths).astype(np.float64, copy=False)

    def _sum(self, values: Floats) -> Floats:
        sums: Floats = np.add.reduceat(values, self.starts)
        return sums

    def _medians(self) -> Floats:
        offsets = self._each(np.arange(len(self.starts)) * (np.ptp(self.values) + 1))
        ordered = np.sort(self.values + offsets) - offsets
        low, high = self.starts + (self.lengths - 1) // 2, self.starts + self.lengths // 2
        medians: Floats = (ordered[low] + ordered[high]) / 2
        return medians

    def change_points(self, search: _Search) -> ChangePoints:
        rows, column = self.packed.rows, self.column
        last = rows[self.position + self.lengths[self.new] - 1, column]
        since, first = rows[self.opening[self.old], column], rows[self.position, column]
        levels = self.levels[self.old], self.levels[self.new]
        leeway = HINTED_RAMP_MARGIN * search.hinted(rows)[self.position, column]
        gradual = self._along_a_line(leeway) | self._along_a_ramp(leeway)
        return ChangePoints(column, since, first, last + 1, *levels, self.noise[column], gradual)

    def merit(self, search: _Search) -> Floats:
        """1 or more for a cut that stands. Among those that fail, less is weaker."""
        old, new = self.lengths[self.old], self.lengths[self.new]
        hinted = search.hinted(self.packed.rows)[self.position, self.column]
        min_runs, crowd = search.min_runs, search.crowd
        standard_error = self.noise[self.column] * np.sqrt(1 / old + 1 / new)
        score = np.abs(self.size) / standard_error
        needed = needed_score(np.where(hinted, HINTED_CHANGE_SCORE, CHANGE_SCORE), self.freedom[self.column], crowd)
        holds = (new >= min_runs) & (old >= np.where(self.opening[self.old] > 0, min_runs, LEAST_BEFORE))
        holds &= ~self._streak(min_runs, np.where(hinted, HINTED_STREAK_CHANCE, STREAK_CHANCE) / crowd)
        merit: Floats = np.where(holds, score / needed, -1 / (1 + score))
        doubtful = np.flatnonzero(holds & (merit < 1) & (np.minimum(old, new) >= LEAST_SIDE))
        merit[doubtful] = np.maximum(merit[doubtful], self._rank_scores(doubtful) / search.rank_score)
        return merit

    def _rank_scores(self, cuts: Ints) -> Floats:
        rows, position = np.arange(len(self.packed.values))[:, None], self.position[cuts]
        beside = (rows >= self.opening[self.old[cuts]]) & (rows < position + self.lengths[self.new[cuts]])
        scores = rank_scores(np.where(beside, self.packed.values[:, self.column[cuts]], NAN))
        return scores[position - 1, np.arange(len(cuts))]

    def _streak(self, min_runs: int, chance: Floats) -> Mask:
        """Whether the shorter side could be a few of the series' usual spikes in a row."""
        short = np.where(self.lengths[self.new] <= self.lengths[self.old], self.new, self.old)
        height = np.where(short == self.new, self.size, -self.size)[:, None]
        residuals = np.zeros(self.known.shape, np.float32)
        residuals[self.known] = self.residuals
        reach = residuals[self.column] * np.sign(height)
        offset = np.arange(reach.shape[1]) - self.opening[short][:, None]
        length = self.lengths[short]
        inside = (offset >= 0) & (offset < length[:, None])
        high = (inside & (reach > -np.abs(height) / 2)).sum(axis=1)
        rate = (~inside & (reach > np.abs(height) / 2)).sum(axis=1) / (self.packed.counts[self.column] - length)
        orders = np.maximum(length - 1, 1.0) ** (
            length - high
        )  # in which its ordinary values could lie among the spikes
        likelihood = rate**high * orders
        streak: Mask = (high < min_runs) | ((length < SHORT_STRETCH) & (likelihood > chance))
        return streak

    def _along_a_line(self, leeway: Floats) -> Mask:
        """Whether one straight line through both stretches fits better than their two levels."""
        centred = np.arange(len(self.values)) - self._each(self.starts + (self.lengths - 1) / 2)
        tilt = self._sum(centred * self.clipped)
        old, new = self.lengths[self.old].astype(np.float64), self.lengths[self.new].astype(np.float64)
        covariance = tilt[self.old] + tilt[self.new] + self.size * old * new / 2
        length = old + new
        position_squares = (length**3 - length) / 12  # of 1 … length about their mean
        by_line = covariance**2 / position_squares  # this and the next: the sum of squares that each explains
        by_change_point = self.size**2 * old * new / (old + new)
        gradual: Mask = by_line > by_change_point + (RAMP_MARGIN + leeway) * self.noise[self.column] ** 2
        return gradual

    def _along_a_ramp(self, leeway: Floats) -> Mask:
        old, new, noise = self.old[:, None], self.new[:, None], self.neighbour_noise[self.column, None]
        known = (-self.lengths[old] <= ramps.OFFSETS) & (self.lengths[new] > ramps.OFFSETS)
        middle, reach = (self.levels[old] + self.levels[new]) / 2, np.abs(self.size[:, None]) / 2 + 2 * noise
        values = self.values.take(self.starts[new] + ramps.OFFSETS, mode="clip") - middle
        return ramps.ramp_fits_better(np.clip(values, -reach, reach) / noise, known, leeway)
