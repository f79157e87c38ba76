"""A cache that is set up and does not hit: an open `cache-miss` finding, for as long as runs stay cold."""

from collections.abc import Iterator
from itertools import takewhile

from dashboard.facts.conclusions import was_helped
from dashboard.models import Basis, Saving
from dashboard.savings.compiling import cache_gain
from dashboard.savings.leads import Lead
from dashboard.savings.lines import cache_steps
from dashboard.savings.recent import RecentRuns, mean_wall

_FIND_THE_CAUSE = {
    "ccache": 'export CCACHE_LOGFILE="$RUNNER_TEMP/ccache.log"  # before the build\n'
    'grep -i -E "unsupported|can.t|too hard" "$CCACHE_LOGFILE" | cut -d] -f2- | sort | uniq -c  # after it',
    "sccache": "sccache --show-stats  # after the build: see Non-cacheable reasons",
}


def find(job: RecentRuns) -> Iterator[Lead]:
    findings = [found for found in job.open_findings("cache-miss") if found.evidence.get("cache") != "dependencies"]
    cold = list(takewhile(lambda run: not was_helped(run.jobs), reversed(job.runs)))[::-1]
    # One cold run refills an evicted cache, and needs no one's help.
    if not findings or len(cold) < job.thresholds.min_runs:
        return
    finding, latest, before = findings[0], cold[-1].jobs[0], mean_wall(cold)
    if finding.seconds_lost:
        basis, evidence, runner_seconds = Basis.MEASURED, finding.summary, finding.seconds_lost * finding.paid_share
        seconds = min(runner_seconds / len(cold[-1].jobs), before)
    elif gain := cache_gain(job, cold):
        basis, evidence = Basis.ESTIMATED, f"{finding.summary} {gain.evidence}"
        seconds, runner_seconds = gain.seconds, gain.runner_seconds
    else:
        return
    asks_the_tool = finding.evidence.get("reason") == "uncacheable"
    probes = [_FIND_THE_CAUSE[cache.tool] for cache in latest.caches if asks_the_tool and cache.tool in _FIND_THE_CAUSE]
    about_lines = "These lines show what it refuses." if probes else "Compare the job's steps with these."
    yield Lead(
        title="Make the compile cache hit",
        evidence=evidence,
        advice=f"{finding.advice} {about_lines}".strip(),
        lines=probes[0] if probes else cache_steps(latest),
        basis=basis,
        seconds=seconds,
        runner_seconds=runner_seconds,
        before=before,
        finding=finding,
        since=cold[0].run.started,
    )


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    return job.walls_since(saving, lambda run: was_helped(run.jobs))
