"""A job that compiles from cold in every run."""

from collections.abc import Iterator

from dashboard.facts.conclusions import was_helped
from dashboard.facts.uncached import needing_a_cache
from dashboard.models import Basis, Saving
from dashboard.savings.compiling import cache_gain
from dashboard.savings.edits import adding_cache
from dashboard.savings.leads import Lead
from dashboard.savings.lines import cache_steps
from dashboard.savings.recent import RecentRuns, mean_wall


def find(job: RecentRuns) -> Iterator[Lead]:
    if not any(shard.compile_seconds for shard in job.runs[-1].jobs):
        return
    latest = needing_a_cache(job.repository, job.branch, job.stream).get(job.stream.pk)
    if not latest or job.open_findings("cache-miss").exists():  # that finding says why a cache stopped helping
        return
    helped = [index for index, run in enumerate(job.runs) if was_helped(run.jobs)]
    cold = job.runs[max(helped, default=-1) + 1 :]
    if gain := cache_gain(job, cold):
        yield Lead(
            title="Keep the compile cache between runs",
            evidence="It restores no compile cache, and compiles everything each time. Restoring one is not counted.",
            advice="Put these steps in the job. The first run fills the cache.",
            lines=cache_steps(latest),
            basis=Basis.ESTIMATED,
            sum=gain.sum,
            runner_sum=gain.runner_sum,
            runs=gain.runs,
            edit=adding_cache(latest),
            before=mean_wall(cold),
            since=cold[0].run.started if helped else None,
        )


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    return job.walls_since(saving, lambda run: was_helped(run.jobs))
