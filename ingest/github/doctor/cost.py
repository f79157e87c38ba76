"""What a backfill would cost, from the latest runs."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from statistics import fmean

from django.utils import timezone

from ingest.github.api.client import PER_PAGE
from ingest.github.api.payloads import created_at, has_no_jobs
from ingest.github.discover.backfill import REQUESTS_BESIDE_DOWNLOADS
from ingest.schema.results import Json


@dataclass(frozen=True)
class Cost:
    runs: int
    for_times: int  # requests until every job's and step's time is stored
    in_all: int


@dataclass
class ProbedRuns:
    since: datetime
    latest: list[Json] = field(default_factory=list)  # the first page of runs
    counted: int = 0  # GitHub's count of the runs since then
    jobs: dict[int, int] = field(default_factory=dict)  # in one run, by workflow
    artifacts_per_job: float = 0

    @staticmethod
    def representatives(runs: list[Json]) -> list[Json]:
        """One for each workflow, the busiest first. A run that succeeded has all of its jobs."""
        best_last = sorted(runs, key=lambda run: (run["conclusion"] == "success", run["id"]))
        chosen = {run["workflow_id"]: run for run in best_last}
        return [chosen[workflow] for workflow, _ in Counter(run["workflow_id"] for run in runs).most_common()]

    def cost(self) -> Cost | None:
        if not self.jobs:
            return None
        usual = fmean(self.jobs.values())
        jobs = [self.jobs.get(run["workflow_id"], usual) for run in self.latest if not has_no_jobs(run)]
        runs = self._runs()
        ran, listing = runs * len(jobs) / len(self.latest), 2 * (runs // PER_PAGE + 1)
        each = REQUESTS_BESIDE_DOWNLOADS + fmean(jobs) * (1 + self.artifacts_per_job)
        return Cost(runs, round(listing + ran), round(listing + ran * each))

    def _runs(self) -> int:
        """GitHub's count can lag. Where it is less than one page shows, the pace of that page stands in."""
        within = [run for run in self.latest if created_at(run) >= self.since]
        if self.counted >= len(within) or len(within) < PER_PAGE:
            return max(self.counted, len(within))
        now = timezone.now()
        return round(len(within) * ((now - self.since) / (now - created_at(within[-1]))))
