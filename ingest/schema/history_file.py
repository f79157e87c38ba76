"""A repository's history as JSON Lines, a job a line: what `export` writes and `load` reads."""

import io
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import BinaryIO

from ingest import limits
from ingest.errors import InputError, LimitError
from ingest.models import Commit, Job, Repository
from ingest.models.runs import RUN_ORDER
from ingest.schema.kinds import KINDS
from ingest.schema.records import JobRecord, as_job_record
from ingest.schema.results import Measurement, Results
from ingest.store import Origin, in_batches, load_catalogue, read_columns, read_graph, store_jobs
from ingest.text import open_text


def load_history(file: BinaryIO) -> dict[Repository, int]:
    """Stores every job and counts them by repository. All lines are checked first, so a bad one stores nothing."""
    text = open_text(file)
    for _ in _records(text):
        pass
    counts: Counter[Repository] = Counter()
    for batch in in_batches(_records(text)):
        by_name: dict[str, list[JobRecord]] = defaultdict(list)
        for record in batch:
            by_name[record.repo].append(record)
        for name, records in by_name.items():
            repository = Repository.objects.ensure(name)
            counts[repository] += len(store_jobs(repository, records, Origin.WHOLE, live=False))
    return counts


def within_line_limit(file: BinaryIO) -> Iterator[bytes]:
    """The file in chunks, so that a line without end is refused before any of it is held."""
    unbroken = 0
    while chunk := file.read(limits.MIB):
        last_break = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        unbroken = unbroken + len(chunk) if last_break < 0 else len(chunk) - last_break
        if unbroken > limits.MAX_LOADED_LINE_BYTES:
            raise LimitError(f"a line is longer than the limit of {limits.MAX_LOADED_LINE_BYTES // limits.MIB} MiB")
        yield chunk


def _records(text: io.TextIOWrapper) -> Iterator[JobRecord]:
    text.seek(0)
    number = 0
    try:
        for number, line in enumerate(text, 1):  # noqa: B007 - the handlers below use it
            if stripped := line.strip("\ufeff\x1a \t\n"):
                yield _record(stripped)
    except UnicodeError:
        raise InputError(f"not {text.encoding} text, after line {number}. Save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"line {number} is not one job in JSON: {error}") from None
    except MemoryError:
        raise InputError(f"a line needs more memory than is free here, at or after line {number}") from None
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None


def _record(line: str) -> JobRecord:
    if line.startswith("["):
        raise InputError("this is a JSON list. Write one job a line, as `jq -c '.[]'` does")
    if line == "{":
        raise InputError("this JSON is indented. Write one job a line, as `jq -c .` does")
    return as_job_record(json.loads(line))


def export_history(repository: Repository) -> Iterator[JobRecord]:
    commits = {commit.sha: commit for commit in repository.commits.all()}
    jobs = Job.objects.filter(run__repository=repository).select_related("run", "job_name")
    # Sorted here, since databases collate text differently.
    for job in sorted(jobs, key=_export_order):
        yield job_record(job, repository, commits.get(job.run.sha))


def _export_order(job: Job) -> tuple[object, ...]:
    return *(getattr(job.run, name) or 0 for name in RUN_ORDER), job.run.workflow, job.name, job.github_id


def job_record(job: Job, repository: Repository, commit: Commit | None = None) -> JobRecord:
    run = job.run
    measurements = read_columns([job.pk])[job.pk].to_measurements(load_catalogue(repository))
    measurements.sort(key=_measurement_order)
    return JobRecord(
        repo=repository.name,
        sha=run.sha,
        job=job.name,
        workflow=run.workflow,
        run=run.number,
        attempt=run.attempt,
        event=run.event,
        branch=run.branch,
        pull=run.pull,
        base_sha=run.base_sha or None,
        base_branch=run.base_branch or None,
        fork=run.fork,
        parents=commit.parents if commit else None,
        message=(commit and commit.message) or run.message or None,
        changed_files=run.changed_files,
        job_id=job.github_id or None,
        started=job.started,
        seconds=job.seconds,
        queued_seconds=job.queued_seconds,
        conclusion=job.conclusion or None,
        runner=job.runner or None,
        url=job.url or None,
        results=Results(
            measurements,
            job.caches,
            job.environment,
            job.warnings,
            set(job.formats),
            include_graph=read_graph([job.pk]),
        ),
    )


def _measurement_order(measurement: Measurement) -> tuple[object, ...]:
    """Labels depend on the order of arrival, so they must not show."""
    params = sorted(measurement.params.items()) if measurement.params else []
    return KINDS.index(measurement.kind), measurement.start or 0, measurement.name, params
