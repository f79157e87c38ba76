"""The one rule for which jobs need a compile cache."""

from django.db.models import OuterRef, Q, Subquery

from dashboard.analysis.model.cache_facts import related_caches
from dashboard.facts.conclusions import was_helped
from dashboard.loading import facts_of
from ingest.models import Job, Repository, Role, Stream
from ingest.schema.conclusions import ENDED_WELL

WORTH_CACHING_SECONDS = 120
RECENT_JOBS = 5


def needing_a_cache(repository: Repository, branch: str, stream: Stream | None = None) -> dict[int, Job]:
    """By stream, the latest job of those that compile for minutes, restore no compile cache, and have lately never
    had the help of one. A benchmark is cold on purpose."""
    ran_on = Q(conclusion__in=ENDED_WELL) | Q(conclusion="failure", failures__gt=0, counts__has_key="test")
    finished = Job.objects.filter(ran_on, run__role=Role.HISTORY, run__branch=branch)
    finished = finished.select_related("job_name", "concluded").defer("job_name__signature").order_by("-started")
    latest = Subquery(finished.filter(job_name=OuterRef("pk")).values("pk")[:1])
    found: dict[int, Job] = {}
    for job in finished.filter(pk__in=(stream or repository).job_names.annotate(latest=latest).values("latest")):
        found.setdefault(job.job_name.stream_id, job)
    return {
        stream: job
        for stream, job in found.items()
        if (job.compile_seconds or 0) >= WORTH_CACHING_SECONDS
        and "model" not in job.counts
        and _goes_without(job)
        and all(map(_goes_without, finished.filter(job_name=job.job_name)[:RECENT_JOBS]))
    }


def _goes_without(job: Job) -> bool:
    return not was_helped([job]) and not any(cache.state for cache in related_caches(facts_of(job)))
