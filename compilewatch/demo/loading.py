"""Stores the simulated repositories as a sync would, and waits for their analysis."""

from dataclasses import asdict
from datetime import datetime, timedelta
from itertools import pairwise

from django.utils import timezone

from compilewatch.demo import cold_cache, graph_break, limiting_file, newcomer, nightly
from compilewatch.demo.project import MAIN, Project
from dashboard.analysis.detectors.caches.entries import IDLE_LIMIT
from ingest.errors import InputError
from ingest.limits import GIB
from ingest.models import CacheUsage, Job, Repository
from ingest.store import Origin, in_batches, store_jobs
from ingest.work import settle

SCENARIOS = {
    scenario.NAME: scenario.simulate for scenario in (cold_cache, limiting_file, nightly, graph_break, newcomer)
}
RENEWED_AFTER = timedelta(days=14)  # so that the pages' recent periods are never empty
CACHE_LIMIT_BYTES = 10 * GIB


def load_demo() -> None:
    """Safe to repeat: it finishes a load that was interrupted, and leaves a finished one as it is."""
    if real := Repository.objects.filter(name__in=SCENARIOS, simulated=False).first():
        raise InputError(
            f"{real} is a real repository here, and the demo needs its name. Use another COMPILEWATCH_HOME."
        )
    Repository.objects.filter(name__in=SCENARIOS, created_at__lt=timezone.now() - RENEWED_AFTER).delete()
    flags = {"private": False, "simulated": True}
    for repository in [Repository.objects.get_or_create(name=name, defaults=flags)[0] for name in SCENARIOS]:
        midnight = repository.created_at.replace(hour=0, minute=0, second=0, microsecond=0)
        _store(repository, SCENARIOS[repository.name](midnight))
        settle(repository)


def _store(repository: Repository, project: Project) -> None:
    jobs = Job.objects.filter(run__repository=repository)
    stored = set(jobs.values_list("run__number", "run__attempt", "job_name__name"))
    _store_pulls(repository, project)
    _store_caches(repository, project)
    for first, end in pairwise(sorted({0, *project.visits, len(project.jobs)})):
        missing = [job for job in project.jobs[first:end] if job.identity not in stored]
        if missing and first in project.visits:
            settle(repository)
        for batch in in_batches(job.read() for job in missing):
            store_jobs(repository, batch, Origin.WHOLE, live=False)


def _store_pulls(repository: Repository, project: Project) -> None:
    for number, pull in project.pulls.items():
        head = {"title": pull.message, "head_sha": pull.sha, "head_branch": pull.branch}
        rest = {"base_sha": pull.parent, "base_branch": MAIN, "created_at": pull.time, "updated_at": pull.time}
        repository.pulls.get_or_create(number=number, defaults=head | rest)


def _store_caches(repository: Repository, project: Project) -> None:
    """As if the Actions cache API had been read all along."""
    used_bytes = 0
    for number, entry in enumerate((entry for job in project.jobs for entry in job.saved_caches), 1):
        gone_since = _expiry(entry.last_accessed_at, project.end)
        repository.cache_entries.get_or_create(github_id=number, defaults=asdict(entry) | {"gone_since": gone_since})
        used_bytes += 0 if gone_since else entry.size_bytes
    usage = {"used_bytes": used_bytes, "limit_bytes": CACHE_LIMIT_BYTES, "read_at": project.end}
    CacheUsage.objects.get_or_create(repository=repository, defaults=usage)


def _expiry(last_used: datetime, now: datetime) -> datetime | None:
    return last_used + IDLE_LIMIT if last_used + IDLE_LIMIT < now else None
