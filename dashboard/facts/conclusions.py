"""What the analysis concluded of jobs, as it is stored."""

from collections.abc import Iterable

from dashboard.analysis.model.events import HELPED, CacheOutcome
from dashboard.models import JobConclusion
from dashboard.models.cold_costs import ColdCosts
from ingest.models import Job, Stream


def conclusion_of(job: Job) -> JobConclusion:
    """Empty for a job that is in no branch's history, or is not judged yet. Select `concluded` with many jobs."""
    return getattr(job, "concluded", None) or JobConclusion()


def cache_outcome(jobs: Iterable[Job]) -> str:
    """Of several, the worst. Empty where none has any."""
    states = {conclusion_of(job).cache for job in jobs}
    return next((str(state) for state in reversed(CacheOutcome) if state in states), "")


def was_helped(jobs: Iterable[Job]) -> bool:
    return any(conclusion_of(job).cache in HELPED for job in jobs)


def unit_costs(stream: Stream, branch: str) -> ColdCosts:
    """Empty where no work was measured."""
    return stream.unit_costs.filter(branch=branch).first() or ColdCosts(stream=stream, branch=branch)
