"""A cache that is set up and does not hit: an open `cache-miss` finding, for as long as runs keep missing."""

from collections.abc import Iterator
from itertools import takewhile

from dashboard.analysis.detectors.caches.estimates import Estimate
from dashboard.analysis.model.events import HELPED
from dashboard.facts.conclusions import cache_outcome, was_helped
from dashboard.facts.snapshots import Snapshot
from dashboard.models import Basis, Saving
from dashboard.savings.cache_fixes import fix_for
from dashboard.savings.compiling import estimated_sum
from dashboard.savings.leads import Lead
from dashboard.savings.recent import RecentRuns, mean_wall
from dashboard.savings.sums import Sum


def find(job: RecentRuns) -> Iterator[Lead]:
    findings = [found for found in job.open_findings("cache-miss") if found.evidence.get("cache") != "dependencies"]
    if not findings or not (finding := findings[0]).seconds_lost:
        return
    recurs, estimate = "spells" in finding.evidence, finding.evidence.get("estimate")
    since = [run for run in job.runs if run.run.position >= finding.first_run.position]
    cold = [run for run in since if not _all_helped(run)]
    # One cold run refills an evicted cache, and needs no one's help.
    if not cold or (not recurs and len(list(takewhile(cold.__contains__, since[::-1]))) < job.thresholds.min_runs):
        return
    lost = estimated_sum(Estimate(**estimate)) if estimate else Sum.cost_of(finding, "lost in a run that misses")
    missing = sum(not was_helped([shard]) for shard in cold[-1].jobs)
    fix = fix_for(finding.evidence, cold[-1].jobs[0])
    yield Lead(
        title=fix.title,
        evidence=finding.summary,
        advice=finding.advice,
        lines=fix.lines,
        edit=fix.edit,
        basis=Basis.ESTIMATED if estimate else Basis.MEASURED,
        sum=lost.over(missing, "shards that miss") if missing > 1 else lost,
        runner_sum=lost if missing > 1 else None,
        runs=cold,
        before=mean_wall(since if recurs else cold),
        finding=finding,
        since=finding.first_run.started if recurs else cold[0].run.started,
    )


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    if saving.finding and "spells" in saving.finding.evidence:  # one warm run proves nothing
        return job.walls_since_finding(saving)
    return job.walls_since(saving, _all_helped)


def _all_helped(run: Snapshot) -> bool:
    return cache_outcome(run.jobs) in HELPED
