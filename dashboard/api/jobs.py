from datetime import datetime
from typing import Literal

import numpy as np
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from dashboard.api.access import Request
from dashboard.api.errors import READ_ERRORS
from dashboard.api.metrics import Figures
from dashboard.api.paging import Id, Paging, given
from dashboard.api.runs import Run, RunQuery, run_json
from dashboard.audience import shown_details
from ingest import models
from ingest.models.runs import NEWEST_FIRST
from ingest.schema.kinds import KINDS
from ingest.schema.results import OUTCOMES, Json
from ingest.store import load_catalogue, read_columns

router = Router(tags=["jobs"])

Kind = Literal[KINDS]  # type: ignore[valid-type]
Outcome = Literal[OUTCOMES]  # type: ignore[valid-type]


class Job(Schema):
    id: int
    name: str
    stream_id: int
    shard: int | None
    run: Run
    started: datetime
    seconds: float | None = Field(description="Wall time.")
    queued_seconds: float | None
    conclusion: str | None
    runner: str | None
    counts: dict[str, int] = Field(description="Measurements by kind.")
    item_seconds: float | None = Field(description="Its items' total. Steps count only where there is nothing finer.")
    compile_seconds: float | None
    cache_hits: int | None
    cache_misses: int | None
    failures: int
    thinned: bool = Field(description="Retention removed its measurements.")
    github_url: str | None
    url: str | None = Field(description="Its page in its CI, if that was handed in.")


class Cache(Schema):
    """One restore from the Actions cache, or one compiler cache's counts. What was not recorded is absent."""

    tool: str = Field(description="`actions/cache` for any restore, or else `ccache`, `sccache` and the like.")
    state: str | None = Field(None, description="`hit` for the exact key, `partial` for another key, or `miss`.")
    key: str | None = Field(None, description="The key that was asked for.")
    restore_keys: list[str] | None = Field(None, description="Its fallbacks. Empty if the step gave none.")
    restored_key: str | None = None
    bytes: int | None = Field(None, description="The size of what was restored.")
    action: str | None = Field(None, description="The action that restored it.")
    path: str | None = None
    saved: bool | None = Field(None, description="False if a save was tried and failed.")
    saved_bytes: int | None = None
    oversize_bytes: int | None = Field(None, description="The size of a save that was refused as too large.")
    error: str | None = Field(None, description="Why the restore failed or, if it did not, why the save did.")
    save_error: str | None = Field(None, description="Why the save failed, if the restore failed too.")
    hits: int | None = Field(None, description="Of compiles, or of Gradle's tasks, Bazel's actions or Docker's layers.")
    misses: int | None = None
    uncacheable: int | None = None
    uncacheable_reasons: dict[str, int] | None = None
    languages: dict[str, dict[str, int]] | None = Field(None, description="Each language's `hits` and `misses`.")
    read_errors: int | None = None
    write_errors: int | None = None
    remote_error: str | None = Field(None, description="What a remote cache answered when it refused.")
    used_bytes: int | None = Field(None, description="A compiler cache's size after the build.")
    limit_bytes: int | None = None
    cleanups: int | None = Field(None, description="How often ccache dropped entries to stay within its limit.")
    job: str | None = Field(None, description="Whose it is, in a log of several jobs.")


class JobDetail(Job):
    caches: list[Cache]
    environment: dict[str, str]
    warnings: list[str]
    formats: list[str]


class Measurement(Figures):  # type: ignore[misc]
    """As `compilewatch parse --json` prints it: what was not measured is absent."""

    kind: Kind = Field(
        description="A `unit` is a compiled file, crate or layer, and a `total` is a tool's own time for many items. "
        "A `total`, `header`, `template` or `function` overlaps other items, and is in no sum."
    )
    name: str
    outcome: Outcome | None = None
    params: dict[str, str] | None = Field(None, description="What tells items of one name apart.")
    total: bool | None = Field(None, description="A tool's total that counts, since nothing timed its parts.")
    break_reasons: list[Json] | None = Field(None, description="Each graph break's `reason`, `file` and `line`.")
    recompile_reasons: list[str] | None = None
    bypass_reasons: list[str] | None = None
    cache_key: dict[str, str] | None = Field(None, description="A hash of each part of Inductor's key.")
    cache_key_settings: dict[str, str] | None = Field(None, description="The parts that several tests' keys share.")
    startup: bool | None = Field(None, description="This test paid for starting the compiler.")
    reruns: int | None = Field(None, description="Failed tries before this outcome.")
    message: str | None = Field(None, description="Why it failed.")
    compiler: str | None = Field(None, description="With its version.")
    flags: str | None = Field(None, description="Those that change a compile's work.")
    crates: list[str] | None = Field(None, description="Those that a cargo build compiled.")
    includes: str | None = Field(None, description="A unit's costliest headers: a line each, a dot for each level.")
    templates: str | None = Field(None, description="A unit's costliest templates, in the same form.")
    chain: list[str] | None = Field(None, description="The unit and headers through which a header cost the most.")


class JobQuery(RunQuery):
    run_id: Id | None = None
    stream_id: Id | None = None
    name: str | None = None


class MeasurementQuery(Paging):
    kind: Kind | None = None


def _jobs(repository: models.Repository) -> QuerySet[models.Job]:
    jobs = models.Job.objects.filter(run__repository=repository).select_related("run__repository", "job_name")
    return jobs.defer("job_name__signature", "run__skipped")


def _job_json(job: models.Job) -> Json:
    totals = ("counts", "item_seconds", "compile_seconds", "cache_hits", "cache_misses", "failures", "thinned")
    return {
        **{name: getattr(job, name) for name in ("id", "name", "started", "seconds", "queued_seconds", *totals)},
        **{name: getattr(job, name) or None for name in ("conclusion", "runner", "github_url", "url")},
        "stream_id": job.job_name.stream_id,
        "shard": job.job_name.shard,
        "run": run_json(job.run),
    }


@router.get("/repos/{owner}/{repo}/jobs", response={200: list[Job], **READ_ERRORS}, url_name="jobs")
def list_jobs(request: Request, response: HttpResponse, owner: str, repo: str, query: Query[JobQuery]) -> list[Json]:
    """Jobs and their totals, newest run first."""
    own = given(run_id=query.run_id, job_name__stream_id=query.stream_id)
    jobs = _jobs(request.auth.reading(owner, repo)).defer("parts")
    if query.name:
        jobs = jobs.filter(Q(job_name__name=query.name) | Q(given_name=query.name))
    jobs = jobs.order_by(*(name.replace("-", "-run__") for name in NEWEST_FIRST), "pk")
    # Ids sort several times faster than whole rows.
    ids = query.of(jobs.filter(**own, **query.lookups("run__")).values_list("pk", flat=True), request, response)
    return [_job_json(job) for job in jobs.filter(pk__in=ids)]


@router.get("/repos/{owner}/{repo}/jobs/{job_id}", response={200: JobDetail, **READ_ERRORS}, exclude_unset=True)
def get_job(request: Request, owner: str, repo: str, job_id: Id) -> Json:
    """A job, with its caches, environment and warnings."""
    job = get_object_or_404(_jobs(request.auth.reading(owner, repo)), pk=job_id)
    details = {"environment": job.environment, "warnings": job.warnings, "formats": job.formats}
    return _job_json(job) | details | {"caches": [cache.to_json() for cache in job.caches]}


@router.get(
    "/repos/{owner}/{repo}/jobs/{job_id}/measurements",
    response={200: list[Measurement], **READ_ERRORS},
    exclude_none=True,
)
def list_measurements(
    request: Request, response: HttpResponse, owner: str, repo: str, job_id: Id, query: Query[MeasurementQuery]
) -> list[Json]:
    """A job's measurements, slowest first."""
    repository = request.auth.reading(owner, repo)
    job = get_object_or_404(_jobs(repository), pk=job_id)
    columns, catalogue = read_columns([job.pk])[job.pk], load_catalogue(repository)
    rows = np.argsort(-columns.cost(), kind="stable")
    if query.kind:
        rows = rows[catalogue.kinds_of(columns.labels[rows]) == KINDS.index(query.kind)]
    page = columns.take(rows[query.window(len(rows), request, response)])
    return [shown_details(measurement.to_json()) for measurement in page.to_measurements(catalogue)]
