"""The runs that went without a cache for one fault: why, and what each cost. Findings and pages share this."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashboard.analysis.detectors.caches import estimates
from dashboard.analysis.detectors.caches.reasons import explain_miss, family_of
from dashboard.analysis.detectors.caches.runs import CacheRuns
from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.context import Context
from dashboard.analysis.stats.amounts import FEW_RUNS, SIDE_RUNS
from dashboard.analysis.stats.robust import Floats, Ints
from ingest.schema.results import ACTIONS_CACHE, Json

RECURRING_SPELLS = 3  # this many for the same reason are one fault,
QUIET_RUNS = SIDE_RUNS  # which is over only after this many runs without it


@dataclass
class Loss:
    runs: CacheRuns
    spells: list[Ints]  # of each stretch of runs without the cache, the first failing point of each run
    end: int | None  # the point at which the cache is back

    @cached_property
    def points(self) -> Ints:
        return np.concatenate(self.spells)

    @property
    def first(self) -> int:
        return int(self.points[0])

    @property
    def recurs(self) -> bool:
        return len(self.spells) > 1

    @property
    def never_helped(self) -> bool:
        """In more runs than it takes to fill a cache."""
        return not self.recurs and len(self.points) >= FEW_RUNS and not self.runs.worked[: self.first].any()

    @property
    def span(self) -> int:
        """The runs from its first to its end."""
        run_of = self.runs.timings.run_of
        return max(int((run_of[-1] + 1 if self.end is None else run_of[self.end]) - run_of[self.first]), 1)

    @cached_property
    def usual(self) -> tuple[Floats, Floats]:
        """The runs with the cache that it is priced against: those before it, or else the first that there are."""
        if self.never_helped:
            return self.runs.usual_seconds(np.flatnonzero(self.runs.worked.any(axis=1))[:FEW_RUNS])
        return self.runs.usual_seconds(np.arange(self.points[-1] if self.recurs else self.first))

    @property
    def is_estimated(self) -> bool:
        return self.never_helped and not len(self.usual[0]) and self.runs.kind == "lost"

    def estimate(self, point: int) -> estimates.Estimate:
        return estimates.estimate(self.runs.timings.history, point, np.flatnonzero(self.runs.failed[point]).tolist())

    @cached_property
    def typical_estimate(self) -> estimates.Estimate:
        """Of its latest runs that ended well."""
        finished = self.points[~self.runs.timings.history.ended_badly[self.points].any(axis=1)].tolist()
        found = sorted(map(self.estimate, finished[-FEW_RUNS:] or [self.first]), key=lambda each: each.seconds)
        return found[len(found) // 2]


def find_losses(runs: CacheRuns, context: Context) -> Iterator[Loss]:
    for chain in chains(runs):
        fills = len(chain[0].points) == 1 and not runs.worked[: chain[0].first].any()
        yield from chain[:fills]
        if len(chain := chain[fills:]) >= RECURRING_SPELLS and _share_a_reason(chain, context):
            yield Loss(runs, [loss.points for loss in chain], quiet_end(runs, chain[-1].end))
        else:
            yield from chain


def chains(runs: CacheRuns) -> list[list[Loss]]:
    """The stretches without the cache, in groups that no quiet time parts."""
    found: list[list[Loss]] = []
    run_of = runs.timings.run_of
    for points, end in _failing_stretches(runs):
        if not found or run_of[points[0]] - run_of[found[-1][-1].points[-1]] > QUIET_RUNS:
            found.append([])
        found[-1].append(Loss(runs, [points], end))
    return found


def quiet_end(runs: CacheRuns, end: int | None) -> int | None:
    run_of = runs.timings.run_of
    return end if end is not None and run_of[-1] + 1 - run_of[end] >= QUIET_RUNS else None


def _share_a_reason(chain: list[Loss], context: Context) -> bool:
    families = Counter(family_of(_explain(loss.runs, [loss.first], context)) for loss in chain[:SIDE_RUNS])
    # Keys change now and then, each time by a commit of its own. It takes more of those, or of unknown ones, to tell.
    return any(n >= RECURRING_SPELLS * (2 if family in (None, "key") else 1) for family, n in families.items())


def _failing_stretches(runs: CacheRuns) -> Iterator[tuple[Ints, int | None]]:
    failed, worked = np.any(runs.failed, axis=1), np.any(runs.worked, axis=1)
    run_of, whole = runs.timings.run_of, [len(point.jobs) for point in runs.timings.history.points]
    points: list[int] = []
    for point in np.flatnonzero(failed | worked).tolist():
        same_run = bool(points) and run_of[points[-1]] == run_of[point]
        if failed[point] and not same_run:
            points.append(point)
        elif points and not failed[point] and not (same_run and whole[point] < whole[points[-1]]):
            yield np.array(points), point
            points = []
    if points:
        yield np.array(points), None


def _explain(runs: CacheRuns, points: list[int], context: Context) -> Json:
    jobs = [(point, runs.job_at(point)) for point in points]
    return explain_miss(runs.timings.history, jobs, context, packages=runs.kind == "dependencies")


def miss_evidence(loss: Loss, context: Context) -> Json:
    """The reasons, or where nothing recorded gives one, the symptom. A long loss is read at its start and its end."""
    runs, points, history = loss.runs, loss.points.tolist(), loss.runs.timings.history
    found = _explain(runs, sorted({*points[:SIDE_RUNS], *points[-FEW_RUNS:]}), context) | {"runs": len(points)}
    jobs = [history.points[point].jobs[runs.job_at(point)] for point in points]
    if loss.recurs:
        found |= {"spells": len(loss.spells), "span": loss.span}
    if loss.never_helped:
        shares = [share for share in map(cache_facts.served_share, jobs) if not np.isnan(share)]
        found |= {"never_helped": True, "served": float(np.median(shares)) if shares else None}
    if loss.is_estimated:
        found |= {"estimate": loss.typical_estimate._asdict(), "hit_share": estimates.ASSUMED_HIT_SHARE}
    if found["reason"]:
        return found
    restored, related = cache_facts.was_restored(jobs[-1]), cache_facts.related_caches(jobs[-1])
    if loss.never_helped and runs.kind == "lost" and restored:
        return found | {"reason": "never-hits"}
    if loss.never_helped and runs.kind == "lost" and related and all(c.tool != ACTIONS_CACHE for c in related):
        return found | {"reason": "never-restored", "tool": related[0].tool}
    symptoms = {
        "bypassed": runs.kind == "uncacheable",
        "never found": loss.never_helped,
        "first fill": not loss.recurs and not runs.worked[: loss.first].any(),
        "unproven": runs.kind == "lost" and not any(cache.state for cache in cache_facts.related_caches(jobs[0])),
        "of no use": runs.kind == "lost" and cache_facts.was_restored(jobs[0]),
    }
    return found | {"symptom": next(filter(symptoms.get, symptoms), "missed")}
