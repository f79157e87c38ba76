"""One job's totals, run by run."""

from dataclasses import dataclass

from dashboard.queries import caches, setup
from dashboard.queries.scope import Scope
from dashboard.queries.snapshots import Snapshot
from dashboard.queries.totals import Trend, known_sum
from dashboard.queries.uncached import needing_a_cache
from ingest.models import Run, Stream
from ingest.schema.conclusions import ended_well

NOTABLE_QUEUE_SECONDS = 30


@dataclass
class RunTotals:
    """Of a sharded job, the wall and queue times are the longest shard's, and the rest are sums."""

    run: Run
    wall_seconds: float | None
    queued_seconds: float | None
    compile_seconds: float | None
    hit_rate: float | None
    failures: int
    conclusion: str

    @classmethod
    def of(cls, part: Snapshot) -> "RunTotals":
        jobs = part.jobs
        return cls(
            part.run,
            _longest([job.item_seconds if job.seconds is None else job.seconds for job in jobs]),
            _longest([job.queued_seconds for job in jobs]),
            known_sum(job.compile_seconds for job in jobs),
            caches.hit_rate(jobs),
            sum(job.failures for job in jobs),
            min((job.conclusion for job in jobs), key=ended_well),
        )

    @property
    def note(self) -> str:
        notes = [] if ended_well(self.conclusion) else [self.conclusion.replace("_", " ")]
        return ", ".join(notes + ([] if self.hit_rate is None else [f"{self.hit_rate:.0%} cache hits"]))


def job_trends(runs: list[RunTotals]) -> dict[str, Trend]:
    times = ("wall_seconds", "queued_seconds", "compile_seconds")
    trends = {name: Trend.of(getattr(run, name) for run in runs) for name in times}
    trends["queued_seconds"].least_seconds = NOTABLE_QUEUE_SECONDS
    return trends | {"hit_rate": Trend.of((run.hit_rate for run in runs), is_rate=True)}


def caching_recipe(scope: Scope, stream: Stream) -> setup.Recipe | None:
    if not (job := needing_a_cache(scope.repository, scope.branch).get(stream.pk)):
        return None
    return setup.PYTEST if "unit" not in job.counts else setup.CARGO if "cargo" in job.formats else setup.CMAKE


def _longest(values: list[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)
