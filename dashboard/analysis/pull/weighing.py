"""A pull request's jobs together, each as evidence about the others.

A change is held against two lines that the base branch's own runs draw. Beyond all but their rare outliers, it is a
finding. Within what they show every few runs, it is noise. In between, the verdict is left open.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cache

from dashboard.analysis.finding_types import REGRESSING_TYPES
from dashboard.analysis.model.events import Comparison, Remark, netted
from dashboard.analysis.pull.draft import ITEMS, WALL, Candidate, Draft, Movement
from dashboard.analysis.pull.whole_job import LUCK
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.analysis.stats.records import MARGIN

OUTLIER_SHARE = 0.02  # of the base's runs: these set no line
EVERYDAY_SHARE = 0.1  # what this share of runs show is noise
# Times an item's noise limit. A job has far more items than steps, and so more that stray by chance.
ITEMS_MARGIN = 2.5
STRAYING_MARGIN = 3.0  # the same, where the base's items have strayed
PAST_MARGIN = 1.25  # times the score of the base's worst run
# A job that rose this far is not called unchanged: if it is quiet, if it is one of many, and however noisy it is.
NOTABLE_RISES = (math.log(1.25), math.log(1.35), math.log(1.45))
ALIKE_RATIO = 3.0


class Spread(StrEnum):
    """In how many of the jobs that have a step it jumped at once."""

    ISOLATED = "isolated"
    PARTIAL = "partial"  # as in an outage, or a rebuild of one part
    WIDE = "wide"


def weigh(drafts: Sequence[Draft]) -> list[Comparison]:
    noise = _Noise(drafts)
    return [_decide(draft, noise) for draft in drafts]


def _highest(sizes: Iterable[float], runs: int, share: float, least_runs: int = SIDE_RUNS) -> float:
    """Once that share of the runs is left out."""
    left_out = math.ceil(share * runs) if runs >= least_runs else 0
    return max(sorted(sizes, reverse=True)[left_out:], default=0.0)


def _worst_by_run(sizes: Iterable[dict[str, float]]) -> dict[str, float]:
    worst: dict[str, float] = {}
    for run, size in (pair for own in sizes for pair in own.items()):
        worst[run] = max(size, worst.get(run, 0))
    return worst


class _Noise:
    def __init__(self, drafts: Sequence[Draft]) -> None:
        self._drafts = drafts
        self._namesakes: dict[tuple[str, int], list[Movement]] = defaultdict(list)
        for movement in (movement for draft in drafts for movement in draft.movements if movement.key != WALL):
            self._namesakes[movement.key, movement.sign].append(movement)
        self._jumped = cache(self._count_jumps)
        self._worst_walls = _worst_by_run(m.past for d in drafts for m in d.movements if (m.key, m.sign) == (WALL, 1))

    def _count_jumps(self, key: tuple[str, int]) -> tuple[Counter[str], float]:
        """By base run, in how many jobs a step jumped; and in how many it does so by chance, in most runs."""
        counts = Counter(
            run for m in self._namesakes[key] for run, size in m.past.items() if size >= max(LUCK, m.floor)
        )
        return counts, _highest(counts.values(), max(draft.runs for draft in self._drafts), 0.5, least_runs=0)

    def spread(self, movement: Movement, run: str | None = None) -> Spread:
        """In a past run, or in this one."""
        namesakes = self._namesakes[key := (movement.key, movement.sign)]
        counts, by_chance = self._jumped(key)
        others = counts[run] - (movement.past[run] >= max(LUCK, movement.floor)) if run else self.others_now(movement)
        if others <= by_chance:
            return Spread.ISOLATED
        return Spread.WIDE if 2 * (others + 1) > len(namesakes) else Spread.PARTIAL

    def others_now(self, movement: Movement) -> int:
        namesakes = self._namesakes[movement.key, movement.sign] if movement.size and movement.key != ITEMS else []
        return sum(m.size >= max(m.floor, min(LUCK, movement.size / 2)) for m in namesakes if m is not movement)

    def line(self, movement: Movement, draft: Draft, spread: Spread) -> float:
        """From which a step's or a job's jump is a finding. An isolated one is held against isolated ones alone."""
        alike = self._namesakes[movement.key, movement.sign] if movement.minor else []
        others = [other for other in alike if other is not movement and _are_alike(movement, other)]
        if spread is Spread.ISOLATED:
            past = [self._past(movement, Spread.ISOLATED)]
            past += [self._past(other, Spread.ISOLATED, Spread.PARTIAL) for other in others]
        else:
            past = [other.past | other.past_pulls for other in (movement, *others)]
        share = OUTLIER_SHARE if spread is Spread.ISOLATED and movement.sign > 0 else 0
        return max(
            movement.least_line,
            min(self._any_job(draft), MARGIN * LUCK),
            MARGIN * _highest(_worst_by_run(past).values(), draft.runs, share),
        )

    def _past(self, movement: Movement, *spreads: Spread) -> dict[str, float]:
        return {run: size for run, size in movement.past.items() if self.spread(movement, run) in spreads}

    def items_line(self, candidate: Candidate, draft: Draft, share: float) -> float:
        """By each base run's worst job, so more jobs and noisier ones raise it. The same test elsewhere has a say."""
        item = candidate.event.items[0].item
        others = [other for other in self._drafts if other is not draft and item in other.watched]
        if others and 2 * sum(item in other.moved for other in others) >= len(others):
            return 1.0
        # A level that rests on slow runs would make a usual one look quick, so a fall must outdo every past jump.
        signs, share = ((1,), share) if candidate.sign > 0 else ((1, -1), 0)
        worst = _worst_by_run(movement.past for sign in signs for movement in self._namesakes[ITEMS, sign])
        past = _highest(worst.values(), draft.runs, share)
        line = max(ITEMS_MARGIN, min(MARGIN * past, STRAYING_MARGIN), PAST_MARGIN * past)
        return line * (MARGIN if len(others) > 1 else 1)

    def stands_out(self, candidate: Candidate, movement: Movement, draft: Draft) -> bool:
        if candidate.corroborated:
            return movement.size >= movement.floor
        if movement.key == ITEMS:
            return movement.size >= self.items_line(candidate, draft, OUTLIER_SHARE)
        return movement.size >= self.line(movement, draft, self.spread(movement))

    def _any_job(self, draft: Draft) -> float:
        """Among many jobs, some job rises this far every few runs."""
        return _highest(self._worst_walls.values(), draft.runs, EVERYDAY_SHARE) if len(self._drafts) > 1 else 0

    def notable_rise(self, draft: Draft) -> float:
        """From which a job's rise leaves the verdict open."""
        past = (size for m in draft.movements if (m.key, m.sign) == (WALL, 1) for size in m.past.values())
        quiet, among_many, most = NOTABLE_RISES
        own = PAST_MARGIN * _highest(past, draft.runs, EVERYDAY_SHARE)
        return min(max(quiet, own, min(self._any_job(draft), among_many)), most)

    def everyday_rise(self, draft: Draft) -> float:
        """The share of the job's time that went to steps which often jump in several jobs at once, as a build does
        after a wide edit, and which jumped no further now."""
        share = 0.0
        for movement in draft.movements:
            if movement.sign > 0 and self.others_now(movement) > 1:
                seen = (movement.past, draft.runs), (movement.past_pulls, draft.pulls)
                everyday = max(_highest(sizes.values(), runs, EVERYDAY_SHARE / 2, least_runs=0) for sizes, runs in seen)
                share += math.expm1(movement.size) * (movement.size <= 2 * everyday)
        return share


def _are_alike(movement: Movement, other: Movement) -> bool:
    """Two jobs' steps of one name do the same work if both are minor, and about as long."""
    return other.minor and max(movement.seconds, other.seconds) <= ALIKE_RATIO * min(movement.seconds, other.seconds)


def _decide(draft: Draft, noise: _Noise) -> Comparison:
    base = draft.comparison
    found = replace(base, events=list(base.events), doubts=list(base.doubts), notes=list(base.notes))
    found.breakdown = dict(base.breakdown)
    blamed: list[Candidate] = []
    for candidate in draft.candidates:
        doubt = candidate.doubt if candidate.by_work else _doubt_of(candidate, draft, noise)
        if doubt and candidate.sign > 0:
            found.doubts.append(Remark(doubt, event=candidate.event))
        elif doubt == "" and not _told_by(blamed, candidate):
            blamed.append(candidate)
            _blame(found, candidate)
    _add_sensitivity(found, draft, noise)
    if draft.rise_doubt and not found.doubts and not any(candidate.sign > 0 for candidate in blamed):
        rise, notable = math.expm1(draft.rise), math.expm1(noise.notable_rise(draft))
        if rise - noise.everyday_rise(draft) >= notable:
            found.doubts.append(draft.rise_doubt)
        elif draft.rise >= NOTABLE_RISES[0]:
            found.notes.append(Remark("everyday rise" if rise < notable else "everyday wide rise"))
    found.breakdown = netted(found.breakdown)
    found.events.sort(key=lambda event: (event.inherited, -abs(event.seconds_lost or 0)))
    found.verdict = _verdict(found)
    return found


def _doubt_of(candidate: Candidate, draft: Draft, noise: _Noise) -> str | None:
    """Empty for a finding, and None for noise. Else the kind of remark that leaves the verdict open."""
    movement = next(m for m in draft.movements if (m.key, m.sign) == (candidate.key, candidate.sign))
    if noise.stands_out(candidate, movement, draft):
        partial = noise.spread(movement) is Spread.PARTIAL and not candidate.corroborated
        return candidate.doubt or "in some jobs" * partial
    if candidate.key != ITEMS:
        return None  # the job's own rise tells of it
    share = (candidate.event.seconds_lost or 0) / (draft.comparison.wall_after or draft.comparison.after or math.inf)
    rare = max(movement.size, candidate.rarity) >= noise.items_line(candidate, draft, EVERYDAY_SHARE)
    return "may be noise" if rare or share >= -math.expm1(-noise.notable_rise(draft)) else None


def _told_by(blamed: list[Candidate], candidate: Candidate) -> bool:
    """Tests that make up most of a step's change say it better than the step does."""
    finer = sum(other.event.seconds_lost or 0 for other in blamed if other.key == ITEMS)
    return finer / (candidate.event.seconds_lost or math.inf) >= 0.5


def _blame(found: Comparison, candidate: Candidate) -> None:
    event = candidate.event
    if candidate.key == WALL:  # it names the items that made it up, those of a smaller event among them
        named = {item.item for item in event.items}
        found.events = [e for e in found.events if e.type != event.type or not e.items or e.items[0].item not in named]
    found.events.append(event)
    told = event.evidence.get("inside", {}).keys()
    found.notes = [note for note in found.notes if note.kind != "inside" or not note.facts["inside"].keys() <= told]
    if candidate.key != ITEMS:
        found.breakdown["unexplained"] += found.breakdown["runner"]
        found.breakdown["runner"] = 0.0
    found.breakdown[event.cause or "unexplained"] += candidate.part_seconds
    found.breakdown["unexplained"] -= candidate.part_seconds


def _verdict(found: Comparison) -> str:
    own = {event.type for event in found.events if not event.inherited and not event.flaky}
    if not own.isdisjoint(REGRESSING_TYPES):
        return "regression"
    if found.doubts:
        return "inconclusive"
    return "improvement" if "improvement" in own and "failure" not in own else "neutral"


def _add_sensitivity(found: Comparison, draft: Draft, noise: _Noise) -> None:
    rising = [movement for movement in draft.movements if movement.sign > 0 and movement.key != ITEMS]
    if not rising or draft.by_work:
        return
    # The job's main work is what a change would most likely slow.
    main = next((movement for movement in rising[1:] if not movement.minor), rising[0])
    line = noise.line(main, draft, Spread.ISOLATED)
    flagged = [run for run, size in main.past.items() if size >= line and noise.spread(main, run) is Spread.ISOLATED]
    found.smallest_change = round(math.expm1(line), 3)
    found.past_runs, found.past_runs_flagged = draft.runs, len(flagged)
