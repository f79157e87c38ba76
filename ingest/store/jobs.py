"""Stores jobs. It is atomic, and repeating it changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from django.db import transaction

from ingest.arrange.changes import mark_changed
from ingest.arrange.sightings import note_sightings
from ingest.arrange.signatures import signature_of
from ingest.arrange.stage import request_arranging
from ingest.models import Block, Job, Repository, Run
from ingest.schema.columns import Columns
from ingest.schema.kinds import Level, kinds_at
from ingest.schema.records import JobRecord
from ingest.schema.results import Json, Results
from ingest.schema.validation import clean_json
from ingest.store.blocks import write_columns
from ingest.store.commits import store_commits
from ingest.store.graphs import GRAPH_BLOCK, write_graphs
from ingest.store.job_names import job_names_for
from ingest.store.names import assign_labels, load_catalogue
from ingest.store.runs import place_runs, refresh_starts
from ingest.store.sources import Origin, stored_as, with_other_source
from ingest.store.totals import set_totals

# A transaction's worth: other writers wait for it.
BATCH_JOBS, BATCH_MEASUREMENTS = 500, 20_000


def in_batches(records: Iterable[JobRecord]) -> Iterator[list[JobRecord]]:
    batch, measurements = [], 0
    for record in records:
        batch.append(record)
        measurements += len(record.results.measurements)
        if len(batch) >= BATCH_JOBS or measurements >= BATCH_MEASUREMENTS:
            yield batch
            batch, measurements = [], 0
    if batch:
        yield batch


def store_job(repository: Repository, record: JobRecord, source: Origin, *, live: bool = True) -> Job:
    return store_jobs(repository, [record], source, live=live)[0]


def store_jobs(repository: Repository, records: Sequence[JobRecord], source: Origin, *, live: bool = True) -> list[Job]:
    """Call it outside any transaction. A backfill passes `live=False`: it is analysed in batches, and alerts no one."""
    columns, signatures = _labelled(repository, records)
    with transaction.atomic():
        repository.lock()
        if commits := [(r.sha, r.parents, r.message or "") for r in records if r.parents is not None]:
            store_commits(repository, commits)
        runs = place_runs(repository, records, from_github=source == Origin.GITHUB)
        jobs = _jobs_for(repository, records, runs)
        for job, record in zip(jobs, records, strict=True):
            _set_facts(job, record, source)
        _save_with_measurements(repository, jobs, columns, source)
        graphs = {job: record.results.include_graph for job, record in zip(jobs, records, strict=True)}
        write_graphs((job, stored_as(source, job), graph) for job, graph in graphs.items() if graph)
        refresh_starts(repository, dict.fromkeys(runs))
        first_of_a_name = any(
            job.job_name.signed_at is None and sign for job, sign in zip(jobs, signatures, strict=True)
        )
        note_sightings(repository, jobs, signatures)
        mark_changed(((job.run, job.job_name_id) for job in jobs), live=live)
        request_arranging(repository, batch=not live and not first_of_a_name)
    return jobs


def _labelled(repository: Repository, records: Sequence[JobRecord]) -> tuple[list[Columns], list[list[int]]]:
    """Each record's measurements, and its signature."""
    labelled = assign_labels(repository, [record.results.measurements for record in records])
    fine = kinds_at(Level.FINE)
    signatures = [signature_of([m.name for m in measurements if m.kind in fine]) for measurements, _ in labelled]
    return [Columns.from_measurements(*job) for job in labelled], signatures


def _jobs_for(repository: Repository, records: Sequence[JobRecord], runs: list[Run]) -> list[Job]:
    """The job that each record replaces, or a new one. Records of one job get the same object."""
    names = job_names_for(repository, [(run, record.job) for run, record in zip(runs, records, strict=True)])
    namesakes: dict[tuple[int, int], list[Job]] = defaultdict(list)
    for stored in Job.objects.filter(run__in={*runs}, job_name__in={*names}).order_by("github_id"):
        namesakes[stored.run_id, stored.job_name_id].append(stored)
    jobs = []
    for record, run, name in zip(records, runs, names, strict=True):
        job = _among(namesakes[run.pk, name.pk], record.job_id)
        if job is None:
            namesakes[run.pk, name.pk].append(job := Job(started=run.started, github_id=record.job_id or 0))
        job.run, job.job_name, job.given_name = run, name, "" if record.job == name.name else record.job
        jobs.append(job)
    return jobs


def _among(namesakes: list[Job], github_id: int | None) -> Job | None:
    if not github_id:
        return next(iter(namesakes), None)
    by_id = {job.github_id: job for job in namesakes}
    job = by_id.get(github_id) or by_id.get(0)
    if job:
        job.github_id = github_id  # at once, or the next namesake would take this job too
    return job


def _set_facts(job: Job, record: JobRecord, source: Origin) -> None:
    if source != Origin.DIRECT or Origin.GITHUB not in job.parts:
        job.github_id = record.job_id or job.github_id
        job.started = record.started or job.started
        job.seconds = record.results.seconds if record.seconds is None else record.seconds
        job.queued_seconds = record.queued_seconds
        job.conclusion, job.runner = record.conclusion or "", record.runner or ""
        job.url = record.url or ""
    kept = {} if source == Origin.WHOLE else job.parts
    # A loaded job stands in for a synced one, so that syncing it later replaces it and doubles nothing.
    job.parts = kept | {stored_as(source, job): _part(record.results)}
    job.thinned = False


def _part(results: Results) -> Json:
    part = {
        "caches": [cache.to_json() for cache in results.caches],
        "environment": results.environment,
        "warnings": results.warnings,
        "formats": sorted(results.formats),
    }
    return {name: clean_json(value) for name, value in part.items() if value}


def _save_with_measurements(repository: Repository, jobs: list[Job], columns: list[Columns], source: Origin) -> None:
    catalogue = load_catalogue(repository)
    latest = {id(job): (job, measured) for job, measured in zip(jobs, columns, strict=True)}  # a job may come twice
    contents = [(job, with_other_source(job, measured, source, catalogue)) for job, measured in latest.values()]
    for job, parts in contents:
        set_totals(job, Columns.join(list(parts.values())), catalogue)
    replaced = [job for job, _ in contents if job.pk]
    others = [] if source == Origin.WHOLE else [other for other in Origin if other != source]
    Block.objects.filter(job__in=replaced).exclude(number=GRAPH_BLOCK, source__in=others).delete()
    for job in replaced:
        job.save()
    Job.objects.bulk_create(job for job, _ in contents if not job.pk)
    write_columns((job, name, part) for job, parts in contents for name, part in parts.items())
