"""Asks GitHub which of a commit's jobs have results still to come."""

from datetime import timedelta

from django.utils import timezone

from ingest.github.api.client import Client
from ingest.github.api.errors import MissingPermissionError, NotFoundError
from ingest.models import SeenRun
from ingest.schema.records import as_instant
from ingest.schema.results import Json
from ingest.schema.validation import clean_text

# A run that waits for someone's approval may never start.
UNDER_WAY = ("requested", "pending", "queued", "in_progress")
BUILDING_EVENTS = ("pull_request", "push")
READ_WITHIN = timedelta(minutes=10)
RUNS_WITH_NAMED_JOBS = 5


def running_jobs(github: Client, sha: str) -> list[str]:
    if not github.repository.tracked:
        return []
    try:
        runs = [run for run in github.items("actions/runs", "workflow_runs", head_sha=sha) if _is_awaited(github, run)]
        names = [name for run in runs[:RUNS_WITH_NAMED_JOBS] for name in _job_names(github, run)]
    except (MissingPermissionError, NotFoundError):  # Sync reports that, and the comment can do without.
        return []
    return sorted({clean_text(name) for name in names + [_workflow(run) for run in runs[RUNS_WITH_NAMED_JOBS:]]})


def _is_awaited(github: Client, run: Json) -> bool:
    """Also one that has just ended and is not stored yet, or a gate would open for a moment."""
    if run["event"] not in BUILDING_EVENTS:
        return False
    if run["status"] != "completed":
        return run["status"] in UNDER_WAY
    repository, ended = github.repository, run.get("updated_at")
    if not ended or timezone.now() - as_instant(ended) > READ_WITHIN:
        return False
    dealt_with = repository.seen_runs.filter(github_id=run["id"]).exclude(state=SeenRun.State.PENDING)
    return not (repository.runs.filter(key=str(run["id"])).exists() or dealt_with.exists())


def _job_names(github: Client, run: Json) -> list[str]:
    jobs = github.items(f"actions/runs/{run['id']}/jobs", "jobs")
    unfinished = [f"{_workflow(run)} / {job['name']}" for job in jobs if job["status"] != "completed"]
    return unfinished or [_workflow(run)]


def _workflow(run: Json) -> str:
    return str(run["name"] or run["path"])
