"""A pull request's jobs together: one budget for false alarms, and each job as evidence about the others.

A suspect's score is its size over the record that it broke. It is a finding when it outdoes the scores that the base
branch's own runs would have had, in any of these jobs. So more jobs, and noisier ones, raise the bar by themselves.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cached_property

from dashboard.analysis.finding_types import REGRESSING_TYPES
from dashboard.analysis.model.events import Comparison
from dashboard.analysis.pull.doubts import RE_RUN, first_sentence
from dashboard.analysis.pull.draft import ITEMS, WALL, Draft, Movement, Suspect
from dashboard.analysis.pull.whole_job import LUCK
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.analysis.stats.records import MARGIN

FALSE_ALARM_BUDGET = 0.02  # the share of the base's own runs that may outdo a bar: half for items, half for the rest
FREAK_RATIO = 1.25  # one freak run raises the bar no further than this over the next
ITEMS_MARGIN = 2.0  # a job has far more items than steps, and so more records to break by chance
USUAL_SHARE = 0.1  # what this share of runs show is an everyday sight
# A job that rose this far is not called unchanged: the less among quiet jobs, the more where some job usually does.
NOTABLE_RISE = (math.log(1.25), math.log(1.4))
ALIKE_RATIO = 3.0


class Company(StrEnum):
    """In how many of the jobs that have a step it jumped at once."""

    ALONE = "alone"
    SOME = "some"  # as in an outage, or a rebuild of one part
    MOST = "most"


def weigh(drafts: Sequence[Draft]) -> list[Comparison]:
    scales = _Scales(drafts)
    return [_decide(draft, scales) for draft in drafts]


class _Scales:
    def __init__(self, drafts: Sequence[Draft]) -> None:
        self._drafts = drafts
        self._namesakes: dict[tuple[str, int], list[Movement]] = defaultdict(list)
        for movement in (
            movement for draft in drafts for movement in draft.movements if movement.key not in (WALL, ITEMS)
        ):
            self._namesakes[movement.key, movement.sign].append(movement)
        self._jumped = {
            key: Counter(run for m in movements for run, size in (m.past | m.past_pulls).items() if size >= LUCK)
            for key, movements in self._namesakes.items()
        }
        self._runs = max((draft.runs for draft in drafts), default=0)
        self._pasts: dict[tuple[int, tuple[Company, ...]], dict[str, float]] = {}
        self.past_scores = [self._past_scores(draft) for draft in drafts]
        self._bars: dict[tuple[bool, int], float] = {}

    def company(self, movement: Movement, run: str | None = None) -> Company:
        """In a past run, or in this one."""
        namesakes = self._namesakes.get((movement.key, movement.sign), [])
        if run is None:
            others = self._others_now(movement)
        else:
            others = self._jumped[movement.key, movement.sign][run] - (movement.past[run] >= LUCK) if namesakes else 0
        if not others:
            return Company.ALONE
        return Company.MOST if 2 * (others + 1) > len(namesakes) else Company.SOME

    def _others_now(self, movement: Movement) -> int:
        namesakes = self._namesakes.get((movement.key, movement.sign), []) if movement.size else []
        return sum(other.size >= min(LUCK, movement.size / 2) for other in namesakes if other is not movement)

    def _like(self, movement: Movement, company: Company) -> dict[str, float]:
        """By run, the past jumps that a jump in this company is held against.

        Another pull request's lone jump may be its own doing, so those count only in company.
        """
        alike = self._namesakes[movement.key, movement.sign] if movement.minor else []
        found: dict[str, float] = {}
        for other in [movement, *(other for other in alike if other is not movement and _are_alike(movement, other))]:
            if company is Company.ALONE:
                kept = (Company.ALONE,) if other is movement else (Company.ALONE, Company.SOME)
                sizes = self._past_in(other, kept)
            else:
                sizes = other.past | other.past_pulls
            for run, size in sizes.items():
                found[run] = max(size, found.get(run, 0))
        return found

    def _past_in(self, movement: Movement, companies: tuple[Company, ...]) -> dict[str, float]:
        """Each of a step's namesakes asks for the same."""
        if (key := (id(movement), companies)) not in self._pasts:
            self._pasts[key] = {
                run: size for run, size in movement.past.items() if self.company(movement, run) in companies
            }
        return self._pasts[key]

    def record(self, movement: Movement, draft: Draft, company: Company) -> float:
        if movement.key == ITEMS:
            return movement.floor
        freaks = int(draft.runs >= SIDE_RUNS and company is Company.ALONE and movement.sign > 0)
        return max(movement.floor, *sorted(self._like(movement, company).values(), reverse=True)[freaks:][:1], 0)

    def _past_scores(self, draft: Draft) -> dict[tuple[bool, int], dict[str, float]]:
        """By whether it is of items, and sign: the base runs that broke a record, with their scores."""
        scores: dict[tuple[bool, int], dict[str, float]] = defaultdict(dict)
        has_steps = any(movement.key not in (WALL, ITEMS) for movement in draft.movements)
        for movement in draft.movements:
            own = scores[movement.key == ITEMS, movement.sign]
            if movement.key == ITEMS:
                own |= movement.past
            elif movement.past and not (has_steps and movement.key == WALL):
                ranked = sorted(self._like(movement, Company.ALONE).items(), key=lambda pair: -pair[1])
                if ranked and movement.past.get(run := ranked[0][0]) == ranked[0][1]:
                    score = ranked[0][1] / max(movement.floor, ranked[1][1] if ranked[1:] else 0)
                    own[run] = max(score, own.get(run, 0))
        return scores

    def bar(self, *, of_items: bool, sign: int) -> float:
        if (of_items, sign) not in self._bars:
            worst = _worst_by_run([scores[of_items, sign] for scores in self.past_scores])
            outdone = int(FALSE_ALARM_BUDGET / 2 * self._runs)
            highest, second = [*worst[outdone:], 1.0, 1.0][:2]
            least = ITEMS_MARGIN if of_items else MARGIN
            self._bars[of_items, sign] = max(least, min(highest, FREAK_RATIO * second))
        return self._bars[of_items, sign]

    @cached_property
    def notable_rise(self) -> float:
        walls = [
            movement.past
            for draft in self._drafts
            for movement in draft.movements
            if (movement.key, movement.sign) == (WALL, 1)
        ]
        usual = _worst_by_run(walls)[int(USUAL_SHARE * self._runs) :][:1]
        return min(max([NOTABLE_RISE[0], *usual]), NOTABLE_RISE[1])

    def stands_out(self, suspect: Suspect, movement: Movement, draft: Draft) -> bool:
        if suspect.corroborated:
            return movement.size >= movement.floor
        bar = self.bar(of_items=movement.key == ITEMS, sign=movement.sign)
        if movement.key == ITEMS:
            item = suspect.event.items[0].item
            others = [other for other in self._drafts if other is not draft and item in other.watched]
            agreeing = sum(item in other.moved for other in others)
            if others and 2 * agreeing >= len(others):
                bar = 1.0
            elif len(others) > 1:
                bar *= MARGIN
        return movement.size >= bar * self.record(movement, draft, self.company(movement))

    def everyday_rise(self, draft: Draft) -> float:
        """The share of the job's time that went to steps which often jump in several jobs at once, as a build does
        after a wide edit, and which jumped no further now."""
        share = 0.0
        for movement in draft.movements:
            past = [*movement.past.values(), *movement.past_pulls.values()]
            often = sum(size >= movement.size / 2 for size in past) >= USUAL_SHARE * (draft.runs + draft.pulls)
            if movement.sign > 0 and self._others_now(movement) > 1 and often and movement.size < MARGIN * max(past):
                share += math.expm1(movement.size)
        return share


def _are_alike(movement: Movement, other: Movement) -> bool:
    """Two jobs' steps of one name do the same work if both are minor, and about as long."""
    return other.minor and max(movement.seconds, other.seconds) <= ALIKE_RATIO * min(movement.seconds, other.seconds)


def _worst_by_run(scores: Sequence[dict[str, float]]) -> list[float]:
    """Each run's highest over the jobs, highest first."""
    worst: dict[str, float] = {}
    for run, score in (pair for own in scores for pair in own.items()):
        worst[run] = max(score, worst.get(run, 0))
    return sorted(worst.values(), reverse=True)


def _decide(draft: Draft, scales: _Scales) -> Comparison:
    base = draft.comparison
    found = replace(base, events=list(base.events), doubts=list(base.doubts), notes=list(base.notes))
    found.breakdown = dict(base.breakdown)
    blamed: list[Suspect] = []
    for suspect in draft.suspects:
        movement = next(m for m in draft.movements if (m.key, m.sign) == (suspect.key, suspect.sign))
        if not scales.stands_out(suspect, movement, draft):
            share = (suspect.event.seconds_lost or 0) / (base.wall_after or base.after or math.inf)
            if suspect.key == ITEMS and share >= -math.expm1(-scales.notable_rise):
                found.doubts.append(f"{first_sentence(suspect.event)} One run cannot tell that from noise. {RE_RUN}")
            continue
        if suspect.doubt or (scales.company(movement) is Company.SOME and not suspect.corroborated):
            why = (
                suspect.doubt or "It jumped in some other jobs too but not in most, as after an outage or a wide edit."
            )
            found.doubts += [f"{first_sentence(suspect.event)} {why} {RE_RUN}"] if movement.sign > 0 else []
        elif not _told_by(blamed, suspect):
            blamed.append(suspect)
            _blame(found, suspect)
    _add_sensitivity(found, draft, scales)
    if draft.rise and not found.doubts and not any(s.sign > 0 for s in blamed):
        _tell_rise(found, draft, scales)
    found.events.sort(key=lambda event: (event.inherited, -abs(event.seconds_lost or 0)))
    found.verdict = _verdict(found)
    return found


def _tell_rise(found: Comparison, draft: Draft, scales: _Scales) -> None:
    """Of a job that took longer with nothing to blame."""
    rise, notable = math.expm1(draft.rise), math.expm1(scales.notable_rise)
    if rise - scales.everyday_rise(draft) >= notable:
        found.doubts.append(draft.rise_doubt)
    elif rise >= notable:
        found.notes.append("A step took longer in several jobs at once, as it often does here, and by no more.")
    elif draft.rise >= NOTABLE_RISE[0]:
        found.notes.append(f"{draft.rise_doubt.partition('. ')[0]}. Some job here often rises as far.")


def _told_by(blamed: list[Suspect], suspect: Suspect) -> bool:
    """Tests that make up most of a step's change say it better than the step does."""
    finer = sum(other.event.seconds_lost or 0 for other in blamed if other.key == ITEMS)
    return finer / (suspect.event.seconds_lost or math.inf) >= 0.5


def _blame(found: Comparison, suspect: Suspect) -> None:
    event = suspect.event
    if suspect.key == WALL:  # it names the items that made it up, those of a smaller event among them
        named = {item.item for item in event.items}
        found.events = [e for e in found.events if e.type != event.type or not e.items or e.items[0].item not in named]
    found.events.append(event)
    if suspect.key != ITEMS:
        found.breakdown["unexplained"] += found.breakdown["runner"]
        found.breakdown["runner"] = 0.0
    found.breakdown[event.cause or "unexplained"] += suspect.part_seconds
    found.breakdown["unexplained"] -= suspect.part_seconds


def _verdict(found: Comparison) -> str:
    own = {event.type for event in found.events if not event.inherited and not event.flaky}
    if not own.isdisjoint(REGRESSING_TYPES):
        return "regression"
    if found.doubts:
        return "inconclusive"
    return "improvement" if "improvement" in own and "failure" not in own else "neutral"


def _add_sensitivity(found: Comparison, draft: Draft, scales: _Scales) -> None:
    rising = [movement for movement in draft.movements if movement.sign > 0 and movement.key != ITEMS]
    if not rising:
        return
    bar = scales.bar(of_items=False, sign=1)
    # The job's main work is what a change would most likely slow.
    main = next((movement for movement in rising[1:] if not movement.minor), rising[0])
    found.smallest_change = round(math.expm1(bar * scales.record(main, draft, Company.ALONE)), 3)
    own = scales.past_scores[next(index for index, other in enumerate(scales._drafts) if other is draft)]
    flagged = {
        run
        for of_items in (True, False)
        for run, score in own[of_items, 1].items()
        if score > scales.bar(of_items=of_items, sign=1)
    }
    found.past_runs, found.past_runs_flagged = draft.runs, len(flagged)
