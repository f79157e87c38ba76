"""The work of one workflow run: list its jobs and artifacts, and have them read."""

import time
from contextlib import suppress
from dataclasses import asdict, replace

from ingest.github.api.client import PER_PAGE, Client
from ingest.github.api.credentials import has_credentials
from ingest.github.api.errors import REFUSED, NotFoundError
from ingest.github.api.payloads import Artifact, ListedJob, RunFacts, instant, title, without_copies
from ingest.github.api.sessions import session
from ingest.github.discover import backfill, urgent
from ingest.github.discover.finished_runs import set_state
from ingest.github.runs.filters import Filters
from ingest.github.runs.inputs import LOG, NOT_READ_YET
from ingest.github.runs.jobs import RunReading
from ingest.github.runs.origin import Placement
from ingest.models import SeenRun, Work
from ingest.schema.results import Results
from ingest.store import Origin, store_jobs
from ingest.work import PassingError, Priority

TRIES_FOR_WHOLE_JOBS = 2  # after these, a job is stored with what could be had, and completed if a later try can

_NAME_SECONDS = 600
_workflow_names: dict[tuple[int | None, int], tuple[str, float]] = {}


def read_run(work: Work) -> None:
    repository = work.repository
    if not repository or not repository.tracked:
        return
    seen = repository.seen_runs.filter(github_id=work.key.split()[1]).first()
    if not seen:
        return
    filters, is_patient = Filters.of(repository), work.faults < TRIES_FOR_WHOLE_JOBS
    backfill.wait_for_listing(repository, work)
    with session(repository) as github:
        if is_backfill := work.priority >= Priority.BACKFILL:
            github.pacer.check_reserve()
        if not filters.wants_workflow(_named_facts(github, seen)):
            set_state(seen, SeenRun.State.FILTERED)
            return
        try:
            jobs = _list_jobs(github, seen, is_patient=is_patient)
            wanted = [job for job in jobs if filters.wants_job(job.name)]
            seen.requests = backfill.REQUESTS_BESIDE_DOWNLOADS + len(wanted)
            is_outline = is_backfill and bool(wanted) and _can_wait_for_logs(github, seen)
            artifacts = _list_artifacts(github, seen) if jobs and has_credentials() and not is_outline else []
        except NotFoundError:
            github.get("")  # raises if it is the repository that cannot be seen
            seen.delete()
            return
        downloads = sum(not filters.reason_to_skip(artifact) for artifact in artifacts)
        SeenRun.objects.filter(pk=seen.pk).update(requests=seen.requests + downloads if has_credentials() else 1)
        if is_outline:
            _outline(github, seen, wanted, is_patient=is_patient)
            raise backfill.put_off_logs(repository, work, seen)
        RunReading(github, seen, filters, jobs, artifacts, is_patient=is_patient).run()
    if seen.live:
        urgent.hasten_baseline(repository, seen)


def _can_wait_for_logs(github: Client, seen: SeenRun) -> bool:
    """Whether the quota falls short of the whole backfill, were its other runs like this one."""
    repository = github.repository
    if seen.state != SeenRun.State.PENDING or not has_credentials():
        return False
    unread = repository.seen_runs.filter(state__in=SeenRun.UNREAD).count() + PER_PAGE * backfill.is_listing(repository)
    is_short = unread * (seen.requests or 0) > github.pacer.spare()
    return is_short and not repository.runs.filter(key=str(seen.github_id), from_github=True).exists()


def _outline(github: Client, seen: SeenRun, jobs: list[ListedJob], *, is_patient: bool) -> None:
    """Stores what the list of jobs alone gives, which is enough for trends of jobs and steps."""
    placement = Placement(github, seen, is_patient=is_patient)
    unread = f"{LOG}: {NOT_READ_YET}"
    records = [
        placement.record(job, Results([step.measurement() for step in job.steps], warnings=[unread])) for job in jobs
    ]
    store_jobs(github.repository, records, Origin.GITHUB, live=False)
    set_state(seen, SeenRun.State.OUTLINED)
    seen.state = SeenRun.State.OUTLINED


def _named_facts(github: Client, seen: SeenRun) -> RunFacts:
    facts = RunFacts(**seen.facts)
    if facts.workflow_id:
        facts = with_workflow_name(github, facts)
        seen.facts = asdict(facts)
        SeenRun.objects.filter(pk=seen.pk, attempt=seen.attempt).update(facts=seen.facts)
    return facts


def with_workflow_name(github: Client, facts: RunFacts) -> RunFacts:
    name = _workflow_name(github, facts.workflow_id) if facts.workflow_id else ""
    return replace(facts, workflow=name or facts.workflow, workflow_id=None)


def _workflow_name(github: Client, workflow_id: int) -> str:
    key = github.repository.github_id, workflow_id
    name, read_at = _workflow_names.get(key, ("", 0.0))
    if not name or time.monotonic() - read_at > _NAME_SECONDS:
        with suppress(*REFUSED):
            name = title(github.get(f"actions/workflows/{workflow_id}")["name"])
            _workflow_names[key] = name, time.monotonic()
    return name


def _list_jobs(github: Client, seen: SeenRun, *, is_patient: bool) -> list[ListedJob]:
    """Of every finished attempt, each once. A skipped job never ran, and has nothing to store."""
    listed = {job["id"]: job for job in github.items(f"actions/runs/{seen.github_id}/jobs", "jobs", filter="all")}
    jobs = [job for job in map(ListedJob.of, listed.values()) if job.attempt <= seen.attempt and job.is_job]
    if seen.live and is_patient and not all(job.conclusion for job in jobs):
        raise PassingError("GitHub lists a job of this finished run as still running.")
    ran = [job for job in jobs if job.conclusion not in (None, "skipped")]
    return without_copies(ran, seen.attempt, instant(seen.facts["attempt_started"]))


def _list_artifacts(github: Client, seen: SeenRun) -> list[Artifact]:
    listed = github.items(f"actions/runs/{seen.github_id}/artifacts", "artifacts")
    return list({artifact["id"]: Artifact.of(artifact) for artifact in listed}.values())
