"""Which job uploaded an artifact. GitHub does not say; a job's log does, and failing that the name or the time may."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache

from ingest.github.api.payloads import Artifact, ListedJob

_WORD = re.compile(r"[a-z]+|\d+(?:\.\d+)*")
_SLACK = timedelta(seconds=5)


@dataclass(frozen=True)
class Guess:
    job: ListedJob
    evidence: str  # "name" or "time"


def guess_job(artifact: Artifact, jobs: list[ListedJob]) -> Guess | None:
    """None unless the evidence points to one job alone."""
    candidates = possible_uploaders(artifact, jobs)
    named = _best_named(artifact, candidates)
    if len(named) == 1:
        return Guess(named[0], "name")
    timed = _best_timed(artifact, named or candidates)
    return Guess(timed[0], "time") if len(timed) == 1 else None


def possible_uploaders(artifact: Artifact, jobs: list[ListedJob]) -> list[ListedJob]:
    """Those that had started when it was made; of a job that ran in several attempts, only the last such."""
    made = artifact.created
    started = [job for job in jobs if job.ran and not (made and job.started and job.started > made)]
    last_attempt = {job.name: job.attempt for job in sorted(started, key=lambda job: job.attempt)}
    return [job for job in started if job.attempt == last_attempt[job.name]]


def running_then(artifact: Artifact, jobs: list[ListedJob]) -> list[ListedJob]:
    made = artifact.created
    return [job for job in jobs if made and job.started and job.ended and job.started <= made <= job.ended]


@lru_cache(4096)
def _words(name: str) -> Counter[str]:
    return Counter(_WORD.findall(name.lower()))


def _best_named(artifact: Artifact, jobs: list[ListedJob]) -> list[ListedJob]:
    """By the job's id, else by most words shared; then a job named in full beats one that is named in part."""
    words = _words(artifact.name)
    if by_id := [job for job in jobs if str(job.id) in words]:
        return by_id
    scores = {}
    for job in jobs:
        own = _words(job.name)
        if shared := (own & words).total():
            scores[job] = shared, shared == own.total()
    best = max(scores.values(), default=None)
    return [job for job, score in scores.items() if score == best]


def _best_timed(artifact: Artifact, jobs: list[ListedJob]) -> list[ListedJob]:
    """Of the jobs running then: one that was in an upload step, else one that was about to end."""
    made = artifact.created
    if len(jobs) < 2 or not made:
        return jobs
    running = running_then(artifact, jobs)
    if not running:
        return [job for job in jobs if job.ended and made <= job.ended + _SLACK and _ran_alone(job, jobs)]
    uploading = [
        job
        for job in running
        for step in job.steps
        if "upload" in step.name.lower() and step.started and step.ended and step.started <= made <= step.ended
    ]
    ending = [job for job in running if job.ended and job.ended <= made + _SLACK]
    return list(dict.fromkeys(uploading)) or ending or running


def _ran_alone(job: ListedJob, jobs: list[ListedJob]) -> bool:
    return all(other is job or (other.ended and job.started and other.ended <= job.started) for other in jobs)
