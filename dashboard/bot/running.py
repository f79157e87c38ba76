"""Asks GitHub which of a commit's jobs have results still to come."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import islice

from django.utils import timezone

from ingest.github.api.client import Client
from ingest.github.api.errors import REFUSED
from ingest.github.api.payloads import RUN_QUERY, RunFacts, created_at
from ingest.github.runs.filters import Filters
from ingest.github.runs.workflow_run import with_workflow_name
from ingest.schema.records import as_instant
from ingest.schema.results import Json
from ingest.schema.validation import clean_text

# A run that waits for someone's approval may never start.
UNDER_WAY = ("requested", "pending", "queued", "in_progress")
BUILDING_EVENTS = ("pull_request", "push")
READ_WITHIN = timedelta(minutes=10)
RUNS_WITH_NAMED_JOBS = 5
PLAIN_PAGES = 10


def running_jobs(github: Client, sha: str, *, gating: bool) -> list[str]:
    if not github.repository.tracked:
        return []
    try:
        listed = github.items("actions/runs", "workflow_runs", head_sha=sha, **RUN_QUERY)
        runs = _awaited(github, listed) or (_awaited(github, _unfiltered(github, sha)) if gating else [])
        names = [name for run in runs[:RUNS_WITH_NAMED_JOBS] for name in _job_names(github, run)]
    except REFUSED:  # Sync reports that, and the comment can do without.
        return []
    return sorted({clean_text(name) for name in names + [_workflow(run) for run in runs[RUNS_WITH_NAMED_JOBS:]]})


def _unfiltered(github: Client, sha: str) -> list[Json]:
    """A filtered list can lag or come back empty, and a gate must not open on that."""
    first = github.repository.runs.filter(sha=sha).order_by("started").values_list("started", flat=True).first()
    runs: list[Json] = []
    for page in islice(github.pages("actions/runs", RUN_QUERY), PLAIN_PAGES):
        runs += page.body["workflow_runs"]
        if not runs or not first or created_at(runs[-1]) < first - READ_WITHIN:
            break
    return [run for run in runs if run["head_sha"] == sha]


def _awaited(github: Client, runs: Iterable[Json]) -> list[Json]:
    filters = Filters.of(github.repository)
    building = (run for run in runs if run["event"] in BUILDING_EVENTS and _is_awaited(github, run))
    return [run for run in building if filters.wants_workflow(with_workflow_name(github, RunFacts.of(run)))]


def _is_awaited(github: Client, run: Json) -> bool:
    """Also one that has ended before sync noticed, or a gate would open for a moment. After that, it is `unread`."""
    if run["status"] != "completed":
        return run["status"] in UNDER_WAY
    repository, ended = github.repository, run.get("updated_at")
    if repository.seen_runs.filter(github_id=run["id"], attempt__gte=run.get("run_attempt") or 1).exists():
        return False
    if not ended or timezone.now() - as_instant(ended) > READ_WITHIN:
        return False
    return not repository.runs.filter(key=str(run["id"]), attempt=run.get("run_attempt") or 1).exists()


def _job_names(github: Client, run: Json) -> list[str]:
    jobs = github.items(f"actions/runs/{run['id']}/jobs", "jobs") if run["status"] != "completed" else []
    unfinished = [f"{_workflow(run)} / {job['name']}" for job in jobs if job["status"] != "completed"]
    return unfinished or [_workflow(run)]


def _workflow(run: Json) -> str:
    return str(run["name"] or run["path"])
