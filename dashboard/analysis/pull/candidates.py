"""From what moved in one job to the changes that might be findings, and the innocent causes that rule others out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dashboard.analysis.explain.time_causes import diagnose_time
from dashboard.analysis.explain.time_events import time_event
from dashboard.analysis.model.cache_facts import fetching_steps
from dashboard.analysis.model.events import Event
from dashboard.analysis.pull.base_record import jumps_by_sign
from dashboard.analysis.pull.breakdown import ItemSeconds, all_over_factor
from dashboard.analysis.pull.draft import ITEMS, Candidate, Movement
from dashboard.analysis.pull.items import Watched, joint_score
from dashboard.analysis.pull.whole_job import WholeJob
from dashboard.analysis.stats.records import LEVEL_REACH, MARGIN, size_of
from dashboard.analysis.stats.robust import Floats, Ints, Mask, total
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.work import CompileWork
from ingest.schema.kinds import Level


@dataclass
class Inquiry:
    """All that is known of one job's run."""

    timings: Timings
    head: int
    job: WholeJob
    watched: list[Watched]
    totals: ItemSeconds
    told: Mask  # the items that have an event of their own, such as a split or a new graph break
    work: CompileWork

    @cached_property
    def parallelism(self) -> float:
        """The seconds of items in a second of the job."""
        return max(self.totals.sums[1] / float(self.job.took[0]), 1.0) if self.job.took[0] > 0 else 1.0

    @cached_property
    def innocent(self) -> dict[str, float]:
        """Item seconds that came or went with no item doing more or less work."""
        totals, work = self.totals, self.work
        same_work = total(totals.runner[work.settled]) if work.known else 0.0
        told = total((totals.after - totals.before)[self.told]) if self.told.any() else 0.0
        return {
            "added": totals.added - totals.removed,
            "cache": self._cache_seconds(),
            "runner": total(totals.runner) - same_work,
            "same work": same_work,
            "told": told + (total(work.after - work.before) if work.known else 0),
        }

    def _cache_seconds(self) -> float:
        """The job is held against the base's runs in its state, which may be older than a change to its items."""
        cold = self.timings.cold_points
        like_runs = (cold[: self.head] == cold[self.head :].any()).nonzero()[0][-2 * LEVEL_REACH - 1 :]
        if not cold[: self.head].any() or not len(like_runs):
            return total(self.totals.cache)
        known = ~np.isnan(self.totals.alike + self.totals.after)
        seconds = self.timings.history.cost()[like_runs]
        then = np.where(np.isnan(seconds), self.totals.alike, seconds)[:, known].sum(axis=1)
        return total(self.totals.alike[known]) - float(np.median(then))

    @cached_property
    def excuse(self) -> str | None:
        """The largest of the innocent causes, if together they make up half of the job's change."""
        sign = np.sign(self.job.rise)
        if sign * sum(self.innocent.values()) / self.parallelism < abs(self.job.rise) / 2 or not sign:
            return None
        return max(self.innocent, key=lambda cause: sign * self.innocent[cause])

    def contradicts(self, lost: float) -> bool:
        """Whether the job is steady enough to have shown these items' change, and shows less than half of it."""
        expected, noise = lost / self.parallelism, float(self.job.record.scatter[0] * self.job.usual[0])
        shown = self.job.rise - (self.innocent["cache"] + total(self.totals.runner)) / self.parallelism
        if self.timings.cold.any():  # what the cache added is known only roughly
            return self.job.moved(-int(np.sign(lost))) and not self.excuse
        shortfall = np.sign(lost) * (expected - shown)
        return bool(noise > 0 and self.job.attempts and shortfall > max(noise, abs(expected) / 2))

    def all_over(self) -> float:
        """The factor that the items have in common, in the attempts' coldest state."""
        for watched in self.watched[::-1]:
            took = np.where(self.work.settled[watched.columns], np.nan, watched.took)
            if np.isnan(took).all():
                break  # the work of all that compiled is known
            if (factor := all_over_factor(took, watched.usual, self.timings.thresholds.min_seconds)) != 1:
                return factor
        return 1.0

    def change(self, columns: Ints, cold: Mask, before: Floats, after: Floats) -> TimeChange:
        return TimeChange(self.head - 1, self.head, columns, cold, before, after)

    def candidate(self, key: str, sign: int, change: TimeChange, *, repeated: bool) -> Candidate:
        diagnosis = diagnose_time(self.timings, change)
        upgraded = diagnosis.cause in ("environment", "runner") and any(
            not (moved.by_luck or moved.restless) for moved in diagnosis.differences
        )
        event = time_event(self.timings, change, diagnosis, "pull", self._cost(change))
        taken = self.totals.rest() + (self.totals.runner if key != ITEMS else 0)
        doubt = "by luck" if diagnosis.by_luck else "only documentation" * diagnosis.only_documentation
        return Candidate(key, sign, event, total(taken[change.columns]), repeated or upgraded, doubt)

    def _cost(self, change: TimeChange) -> float:
        """Never more than the job's own change, unless something else hid that."""
        lost, rise = change.seconds_lost, self.job.rise
        if not len(change.columns):
            return rise
        if change.cold.any() and self.innocent["cache"] > 0:  # the job's own change is then mostly the cache's
            return lost / min(self.parallelism, len(change.columns))
        shows = rise / lost >= 1 / (2 * self.parallelism)
        return min(lost, rise, key=abs) if shows else lost / self.parallelism


def item_candidates(inquiry: Inquiry) -> tuple[list[Movement], list[Candidate]]:
    """The items that went beyond their noise are one candidate for each direction."""
    if not inquiry.watched:
        return [], []
    timings, parts = inquiry.timings, inquiry.watched
    columns, score, rarity, usual, took, attempts = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("columns", "score", "rarity", "usual", "took", "attempts")
    )
    cold = np.concatenate([np.full(len(part.columns), part.cold) for part in parts])
    past = np.hstack([part.past_scores for part in parts])
    score = np.where(inquiry.told[columns] | inquiry.work.settled[columns], 0, score)
    standing_out = np.abs(score) > max(1, np.abs(score).max() / 3)
    net = float((took - usual)[standing_out].sum())
    movements, candidates = [], []
    for sign in (1, -1):
        # A movement of items holds scores, which have each item's noise in them already.
        [past_runs] = jumps_by_sign(joint_score(sign * past.T)[:, None], timings.run_keys, least_size=1)[1]
        size = round(float(joint_score(sign * score[:, None])[0]), 3)
        movements.append(Movement(ITEMS, sign, size, floor=1, past=past_runs))
        named = np.flatnonzero(sign * score > max(1, min((sign * score).max() / 3, MARGIN)))
        named = named[np.unique(columns[named], return_index=True)[1]]
        change = inquiry.change(columns[named], cold[named], usual[named], took[named])
        # Time that only moves between tests, or that the job more than makes up for, keeps no one waiting.
        made_up_for = sign * net + min(sign * inquiry.innocent["added"], 0) < abs(change.seconds_lost) / 2
        made_up_for &= not timings.history.of_kind("unit")[change.columns].all()  # units share no fixtures
        if change.matters(timings.thresholds) and not made_up_for and not inquiry.contradicts(change.seconds_lost):
            candidate = inquiry.candidate(ITEMS, sign, change, repeated=bool(attempts[named].min() > 1))
            rarest = round(float((sign * rarity[named]).max()), 3)
            candidates.append(replace(candidate, rarity=rarest))
    return movements, candidates


def whole_job_candidates(inquiry: Inquiry, movements: dict[tuple[int, int], Movement]) -> list[Candidate]:
    """Each step that moved the job; or the job itself, where no step did."""
    job = inquiry.job
    sign = int(np.sign(job.sizes[0]))
    if abs(job.sizes[0]) < inquiry.timings.least_size:
        return []
    excuse, repeated = inquiry.excuse, job.attempts > 1
    moved = [
        position for position in range(1, len(job.usual)) if sign * job.sizes[position] >= job.record.floor[position]
    ]
    if recorded := excuse not in (None, "runner"):
        moved = _steps_beside_the_items(inquiry, moved) if sign > 0 else []
    if recorded or (moved and not excuse):
        changes = {
            position: inquiry.change(
                job.steps[[position - 1]], np.zeros(1, np.bool_), job.usual[[position]], job.took[[position]]
            )
            for position in moved
        }
    else:
        changes = {0: _largest_shares(inquiry, sign)}
    found = [
        inquiry.candidate(movements[position, sign].key, sign, change, repeated=repeated)
        for position, change in changes.items()
    ]
    for candidate in (candidate for candidate in found if recorded and "hit_rate" in candidate.event.evidence):
        candidate.event.cause, candidate.doubt = None, "less cached"  # it may compile too, or hold none of the items
    # A slow runner looks the same, unless something that was recorded changed too.
    if excuse == "runner" and not repeated:
        return [candidate for candidate in found if candidate.event.cause in ("environment", "runner")]
    return found


def _steps_beside_the_items(inquiry: Inquiry, moved: list[int]) -> list[int]:
    """What excuses the items excuses the steps that hold them, and no other step."""
    job, history = inquiry.job, inquiry.timings.history
    kinds = len(set(history.kinds[history.at_level(Level.FINE) & history.present()[-1]].tolist()))
    fetching, slowest = fetching_steps(history)[job.steps], max(inquiry.work.speed, inquiry.all_over(), 1)
    others = sorted(moved, key=lambda position: -job.sizes[position])[kinds:] if kinds else []
    return [at for at in others if not fetching[at - 1] and job.took[at] > MARGIN * slowest * job.usual[at]]


def _largest_shares(inquiry: Inquiry, sign: int) -> TimeChange:
    """The job's change, told by the items that went with it; or by none, if those make up less than half of it."""
    totals, job = inquiry.totals, inquiry.job
    along = (sign * (totals.after - totals.alike) > 0) & (
        sign * size_of(totals.after, totals.alike, 1e-3) >= abs(job.sizes[0]) / 3
    )
    columns = np.flatnonzero(along)
    cold = inquiry.timings.cold[inquiry.head, columns]
    change = inquiry.change(columns, cold, totals.alike[columns], totals.after[columns])
    if abs(change.seconds_lost) / inquiry.parallelism >= abs(job.rise) / 2:
        return change
    return inquiry.change(columns[:0], cold[:0], job.usual[:1], job.took[:1])


def inherited_events(inquiry: Inquiry) -> list[Event]:
    """Changes to tests and units in the last base commits, too young to be findings on that branch yet."""
    timings, head = inquiry.timings, inquiry.head
    if not inquiry.watched:
        return []
    previous = int(timings.starts[max(timings.run_of[head - 1] - timings.thresholds.min_runs + 1, 0)])
    changes = []
    for watched in inquiry.watched:
        older, young = watched.record.older * watched.speed, watched.record.young * watched.speed
        for side in (young > older, young < older):
            at = np.flatnonzero(watched.inherited & side)
            cold = np.full(len(at), watched.cold)
            changes.append(TimeChange(previous, head - 1, watched.columns[at], cold, older[at], young[at]))
    changes = [change for change in changes if change.matters(timings.thresholds)]
    events = [time_event(timings, change, diagnose_time(timings, change), "base") for change in changes]
    for event in events:
        event.first, event.inherited = head, True
    return [event for event in events if event.cause != "cache"]
