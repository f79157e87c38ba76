"""Keeps what took a pass over whole jobs to work out, so that the next look at it is quick."""

import hashlib
from collections.abc import Callable, Iterable
from typing import TypeVar, cast

from django.core.cache import cache

from dashboard.facts.snapshots import Snapshot
from ingest.models import Job, Repository

KEPT_SECONDS = 3600

T = TypeVar("T")


def remembered(what: object, repository: Repository, parts: Iterable[Snapshot], work_out: Callable[[], T]) -> T:
    """`what` names the question and its options. A job that is stored again with other figures asks it anew."""
    facts = what, repository.uid, [[_fingerprint(job) for job in part.jobs] for part in parts]
    key = hashlib.sha256(repr(facts).encode()).hexdigest()
    return cast(T, cache.get_or_set(key, work_out, KEPT_SECONDS))


def _fingerprint(job: Job) -> object:
    totals = job.seconds, job.item_seconds, job.compile_seconds, job.cache_hits, job.cache_misses, job.failures
    return job.pk, job.job_name.shard, job.conclusion, job.runner, job.thinned, job.counts, job.parts, totals
