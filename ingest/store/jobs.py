"""Stores one job. It is atomic, and repeating it changes nothing."""

from enum import StrEnum

import numpy as np
from django.db import transaction

from ingest.arrange.changes import change_for
from ingest.arrange.stage import request_arranging
from ingest.models import Job, JobName, Repository, Role, Run
from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import OUTCOME_CODES, Columns
from ingest.schema.records import JobRecord
from ingest.schema.results import FAILING_OUTCOMES, KINDS, Json, Results
from ingest.schema.validation import clean_json
from ingest.store.blocks import read_columns, write_columns
from ingest.store.commits import store_commits
from ingest.store.names import assign_labels, load_catalogue
from ingest.store.runs import job_name_for, place_run, refresh_start
from ingest.store.signatures import signature_of


class Origin(StrEnum):
    """Each source replaces only what it gave before, so an upload and a sync of one job merge."""

    DIRECT = "direct"  # `ingest` and uploads
    GITHUB = "github"
    WHOLE = "whole"  # `load`: a complete job, which replaces both


def store_job(repository: Repository, record: JobRecord, source: Origin, *, live: bool = True) -> Job:
    """Call it outside any transaction. A backfill passes `live=False`: it is analysed in batches, and alerts no one."""
    measurements = record.results.measurements
    columns = Columns.from_measurements(measurements, assign_labels(repository, measurements))
    signature = signature_of([m.name for m in measurements if m.kind != "step"])
    with transaction.atomic():
        repository.lock()
        if record.parents is not None:
            store_commits(repository, [(record.sha, record.parents, record.message or "")])
        run = place_run(repository, record, from_github=source == Origin.GITHUB)
        name = job_name_for(repository, run.workflow, record.job)
        job = _existing(run, name, record) or Job(run=run, job_name=name, started=run.started)
        _set_facts(job, record, source)
        _save_with_measurements(job, columns, source, repository)
        refresh_start(run)
        first_of_its_name = name.signed_at is None and bool(signature)
        _note_sighting(name, run, signature, repository)
        if run.role != Role.OTHER:
            change_for(run, name.pk, live=live).save()
        request_arranging(repository, batch=not live and not first_of_its_name)
    return job


def _existing(run: Run, name: JobName, record: JobRecord) -> Job | None:
    namesakes = {job.github_id: job for job in run.jobs.filter(job_name=name).order_by("github_id")}
    if record.job_id:
        return namesakes.get(record.job_id) or namesakes.get(0)
    return next(iter(namesakes.values()), None)


def _set_facts(job: Job, record: JobRecord, source: Origin) -> None:
    if source != Origin.DIRECT or Origin.GITHUB not in job.parts:
        job.github_id = record.job_id or job.github_id
        job.started = record.started or job.started
        job.seconds, job.queued_seconds = record.seconds, record.queued_seconds
        job.conclusion, job.runner = record.conclusion or "", record.runner or ""
    kept = {} if source == Origin.WHOLE else job.parts
    # A loaded job stands in for a synced one, so that syncing it later replaces it and doubles nothing.
    job.parts = kept | {_stored_as(source, job): _part(record.results)}
    job.thinned = False


def _stored_as(source: Origin, job: Job) -> str:
    if source == Origin.WHOLE:
        return (Origin.GITHUB if job.github_id else Origin.DIRECT).value
    return source.value


def _part(results: Results) -> Json:
    part = {
        "caches": [cache.to_json() for cache in results.caches],
        "environment": results.environment,
        "warnings": results.warnings,
        "formats": sorted(results.formats),
    }
    return {name: clean_json(value) for name, value in part.items() if value}


def _save_with_measurements(job: Job, columns: Columns, source: Origin, repository: Repository) -> None:
    catalogue = load_catalogue(repository)
    parts = {
        other: read_columns([job.pk], source=other)[job.pk] for other in job.parts.keys() - {_stored_as(source, job)}
    }
    parts[_stored_as(source, job)] = columns
    if len(parts) > 1:
        synced, direct = (catalogue.items_of(parts[name].labels) for name in (Origin.GITHUB, Origin.DIRECT))
        parts[Origin.GITHUB] = parts[Origin.GITHUB].take(np.flatnonzero(~np.isin(synced, direct)))
    _set_totals(job, Columns.join(list(parts.values())), catalogue)
    if job.pk:
        job.blocks.all().delete()
    job.save()
    for name, part in parts.items():
        write_columns(job, name, part)


def _set_totals(job: Job, columns: Columns, catalogue: Catalogue) -> None:
    def total(values: np.ndarray) -> float | None:
        return None if np.isnan(values).all() else round(float(np.nansum(values)), 3)

    def cache_total(per_item: str, per_cache: str) -> int | None:
        if (counted := total(columns.number(per_item))) is None:
            counted = total(np.array([getattr(cache, per_cache) for cache in job.caches], np.float64))
        return None if counted is None else int(counted)

    kinds = catalogue.kinds_of(columns.labels)
    finer = kinds != KINDS.index("step")
    judged = finer if finer.any() else ~finer
    job.counts = {KINDS[code]: count for code, count in enumerate(np.bincount(kinds).tolist()) if count}
    job.item_seconds = total(columns.cost()[judged])
    # All of a build unit's time is compile time.
    compiling = np.where(kinds == KINDS.index("unit"), columns.cost(), columns.number("compile_seconds"))
    job.compile_seconds = total(compiling)
    job.cache_hits, job.cache_misses = cache_total("cache_hits", "hits"), cache_total("cache_misses", "misses")
    job.failures = int(np.isin(columns.outcomes[judged], [OUTCOME_CODES[name] for name in FAILING_OUTCOMES]).sum())


def _note_sighting(name: JobName, run: Run, signature: list[int], repository: Repository) -> None:
    if run.role == Role.HISTORY and run.branch == repository.default_branch:
        name.first_seen = min(name.first_seen or run.first_started, run.first_started)
        name.last_seen = max(name.last_seen or run.first_started, run.first_started)
    if signature and (name.signed_at is None or name.signed_at <= run.first_started):
        name.signature, name.signed_at = signature, run.first_started
    name.save(update_fields=["first_seen", "last_seen", "signature", "signed_at"])
