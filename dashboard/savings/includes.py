"""What the savings on includes share: how CPU time in a build becomes time off a run."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from dashboard.analysis.model.compiles.pairs import CPU
from dashboard.facts.includes import JobIncludes, read_includes
from dashboard.facts.snapshots import Snapshot
from dashboard.models import Basis, Saving
from dashboard.savings.compiling import read_build
from dashboard.savings.leads import Lead
from dashboard.savings.recent import RecentRuns, mean_wall
from dashboard.savings.sums import Sum
from dashboard.wording.text import Words
from ingest.schema.include_graph import IncludeGraph
from ingest.store import read_graph


@lru_cache(1)
def includes_of(job: RecentRuns) -> JobIncludes | None:
    found = read_includes(job.stream, job.all_runs)
    return found if found and found.paying_runs else None


def in_a_run(seconds: float, paid_seconds: float) -> Sum:
    whole = Sum.of(seconds, "of CPU time in a full build")
    return whole.share(paid_seconds / seconds, "of it is compiled in an average run")


def lead_of(job: RecentRuns, found: JobIncludes, words: Words, cpu: Sum, basis: Basis) -> Lead:
    """`cpu` is a run's CPU time."""
    work = np.nansum(np.where(job.history.job == 0, job.history.number(CPU), 0), axis=1)
    largest = read_build(job.history, int(work.argmax()), 0)
    at_once = max(float(work.max()) / largest.wall, 1) if largest and largest.wall else 1
    runner, shards = cpu.over(round(at_once, 1), "cores are kept busy"), len(found.paying_runs[-1].jobs)
    return Lead(
        title=words.title,
        evidence=words.summary,
        advice=words.advice,
        lines="",
        basis=basis,
        sum=runner.over(shards, "shards") if shards > 1 else runner,
        runner_sum=runner if shards > 1 else None,
        runs=found.paying_runs,
        before=mean_wall(found.paying_runs),
    )


def walls_since_graph(job: RecentRuns, saving: Saving, shows_it: Callable[[IncludeGraph], bool]) -> list[float]:
    def is_mended(run: Snapshot) -> bool:
        graph = read_graph([each.pk for each in run.jobs])
        return graph is not None and shows_it(graph)

    return job.walls_since(saving, is_mended)
