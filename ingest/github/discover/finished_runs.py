"""Notes finished runs, from a listing or a webhook, and has each attempt read once."""

from dataclasses import asdict

from django.db import transaction
from django.db.models import Max, QuerySet

from ingest.github.api.credentials import has_credentials
from ingest.github.api.payloads import RunFacts, created_at, finished_attempts, has_no_jobs
from ingest.github.discover.backfill import priorities
from ingest.github.discover.tracking import RUN
from ingest.github.runs.filters import Filters
from ingest.models import Repository, SeenRun
from ingest.schema.results import Json
from ingest.signals import merge_queued
from ingest.work import enqueue

State = SeenRun.State


def note_runs(repository: Repository, runs: list[Json], *, live: bool) -> None:
    """Only a higher attempt is news, so it does not matter how often or in what order a run is reported."""
    filters = Filters.of(repository)
    finished = {run["id"]: run for run in runs if finished_attempts(run)}
    with transaction.atomic():
        repository.lock()
        known = dict(repository.seen_runs.filter(github_id__in=finished).values_list("github_id", "attempt"))
        news = [
            _as_seen(repository, run, filters, live=live)
            for run in finished.values()
            if finished_attempts(run) > known.get(run["id"], 0)
        ]
        SeenRun.objects.bulk_create(
            news,
            update_conflicts=True,
            unique_fields=["repository", "github_id"],
            update_fields=["attempt", "facts", "state", "live"],
        )
        _request_reading(repository, [run for run in news if run.state == State.PENDING])
        if any(run["event"] == "merge_group" and run["id"] not in known for run in runs):
            merge_queued.send(Repository, repository=repository)


def read_again(repository: Repository, runs: QuerySet[SeenRun]) -> None:
    """From the start, and as history: it alerts no one."""
    with transaction.atomic():
        runs = runs.exclude(state=State.SKIPPED)
        chosen = list(runs.defer("progress").order_by("-created_at"))
        runs.update(state=State.PENDING, live=False, progress={})
        for run in chosen:
            run.state, run.live = State.PENDING, False
        _request_reading(repository, chosen)


def pick_up_leftovers(repository: Repository) -> None:
    """Runs that wider filters or new credentials now let us read, and runs whose work was dropped."""
    runs, filters = repository.seen_runs, Filters.of(repository)
    left_out = runs.filter(state=State.FILTERED)
    for facts in (RunFacts(**row) for row in _one_of_each_workflow(left_out)):
        if filters.wants_workflow(facts):
            read_again(repository, left_out.filter(facts__workflow=facts.workflow, facts__file=facts.file))
    if has_credentials() and runs.filter(state=State.BARE).exists():
        read_again(repository, runs.filter(state=State.BARE))
    queued = set(repository.work.filter(kind=RUN).values_list("key", flat=True))
    pending = runs.filter(state__in=SeenRun.UNREAD).defer("progress").order_by("-created_at")
    _request_reading(repository, [run for run in pending if work_key(repository, run.github_id) not in queued])


def set_state(run: SeenRun, state: SeenRun.State) -> None:
    """Unless a newer attempt was noted meanwhile."""
    SeenRun.objects.filter(pk=run.pk, attempt=run.attempt).update(state=state)


def work_key(repository: Repository, run_id: int) -> str:
    return f"{repository.pk} {run_id}"


def _one_of_each_workflow(runs: QuerySet[SeenRun]) -> list[Json]:
    samples = runs.values("facts__workflow", "facts__file").annotate(sample=Max("pk"))
    return list(runs.filter(pk__in=[row["sample"] for row in samples]).values_list("facts", flat=True))


def _as_seen(repository: Repository, run: Json, filters: Filters, *, live: bool) -> SeenRun:
    facts = RunFacts.of(run)
    state = State.PENDING if facts.workflow_id or filters.wants_workflow(facts) else State.FILTERED
    return SeenRun(
        repository=repository,
        github_id=run["id"],
        attempt=finished_attempts(run),
        created_at=created_at(run),
        facts=asdict(facts),
        state=State.SKIPPED if has_no_jobs(run) else state,
        live=live,
    )


def _request_reading(repository: Repository, runs: list[SeenRun]) -> None:
    for run, priority in zip(runs, priorities(repository, runs), strict=True):
        enqueue(RUN, work_key(repository, run.github_id), repository, priority)
