"""Uploads: a web process commits one to the database, and a worker reads and stores it."""

import hashlib
import json
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import BinaryIO, cast

import zstandard
from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet, Sum
from django.utils import timezone

from ingest import limits
from ingest.errors import InputError
from ingest.models import Job, Repository, Upload, UploadPart, UploadState, Work
from ingest.models.uploads import UPLOAD_WORK
from ingest.schema.records import JobRecord, as_job_record, refuse_future
from ingest.schema.results import Json, Results
from ingest.schema.validation import as_text, clean_json, list_of
from ingest.work import Priority, enqueue

KEPT_DAYS = 30
_PART_BYTES = 4 * limits.MIB
_PAUSE_SECONDS = 0.05


class JobTakenError(InputError):
    """The upload would replace another, and asked not to."""


def congestion(repository: Repository) -> str | None:
    """Why the repository can take no more uploads just now."""
    recent = repository.uploads.filter(received_at__gt=timezone.now() - timedelta(minutes=1))
    if recent.count() >= limits.MAX_UPLOADS_PER_MINUTE:
        return f"{repository} is past the limit of {limits.MAX_UPLOADS_PER_MINUTE:,} uploads a minute."
    pending = repository.uploads.filter(state=UploadState.PENDING).aggregate(total=Sum("size_bytes", default=0))
    if pending["total"] >= limits.MAX_PENDING_UPLOAD_BYTES:
        allowed = limits.MAX_PENDING_UPLOAD_BYTES // limits.GIB
        return f"{repository} is past the limit of {allowed} GiB of uploads that wait for a worker."
    return None


def accept(repository: Repository, options: Json, files: Sequence["File[bytes]"], warnings: list[str]) -> Upload:
    """Once this returns, the upload survives any crash. Raises InputError for options that cannot be stored."""
    record, paths = _record(repository, options), _paths(options.pop("paths", None), files)
    with transaction.atomic():
        if "fingerprint" in options:
            _refuse_to_replace(repository, record, options["fingerprint"])
        upload = repository.uploads.create(
            options=clean_json(options),
            job_key=_job_key(record, repository),
            files=clean_json(paths),
            size_bytes=sum(file.size for file in files),
            warnings=clean_json(warnings),
        )
        for position, file in enumerate(files):
            while chunk := file.read(_PART_BYTES):
                UploadPart.objects.create(upload=upload, file=position, data=zstandard.compress(chunk, 1))
        enqueue(UPLOAD_WORK, str(upload.pk), repository, Priority.FRESH)
    return upload


def process(work: Work) -> None:
    upload = Upload.objects.select_related("repository").filter(pk=int(work.key), finished_at=None).first()
    if upload is None:
        return
    if upload.state == UploadState.REPLACED:
        _finish(upload, UploadState.REPLACED, [])
        return
    results, readable = _read(upload)
    if not readable:
        _finish(upload, UploadState.REFUSED, results.warnings)
    elif _take_turn(upload):
        _finish(upload, UploadState.STORED, results.warnings, _store(upload, results))
    else:
        _finish(upload, UploadState.REPLACED, results.warnings)


def discard_failed(work: QuerySet[Work]) -> int:
    """Gives up on work that was set aside. An upload's files go with it, so they no longer count as waiting."""
    with transaction.atomic():
        failed = list(work.filter(failed=True))
        for row in failed:
            if row.kind == UPLOAD_WORK and (upload := Upload.objects.filter(pk=int(row.key)).first()):
                _finish(upload, UploadState.REFUSED, [f"{', '.join(upload.files[:5])}: given up on: {row.error}"])
        Work.objects.filter(pk__in=[row.pk for row in failed]).delete()
    return len(failed)


def _paths(given: str | None, files: Sequence["File[bytes]"]) -> list[str]:
    """A form keeps only a file's last name, and its folders may say what it measured."""
    if given is None:
        return [file.name or "" for file in files]
    with suppress(ValueError, RecursionError):
        if len(paths := list_of(json.loads(given), "paths", as_text)) == len(files):
            return paths
    raise InputError('"paths" must be a JSON list with a path for each file')


def _refuse_to_replace(repository: Repository, record: JobRecord, fingerprint: str) -> None:
    repository.lock()  # The jobs of a matrix may end at the same moment.
    earlier = repository.uploads.filter(job_key=_job_key(record, repository)).exclude(state=UploadState.REFUSED)
    if any(upload.options.get("fingerprint") != clean_json(fingerprint) for upload in earlier):
        raise JobTakenError(f'This run already has other files for the job "{record.job}", so these were not stored.')


def _record(repository: Repository, options: Json) -> JobRecord:
    return refuse_future(as_job_record(options | {"repo": repository.name}))


def _job_key(record: JobRecord, repository: Repository) -> str:
    stand_in = [record.sha, record.pull or record.branch or repository.default_branch, str(record.started)]
    identity = [record.workflow, stand_in if record.run is None else record.run, record.attempt, record.job]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()


def _read(upload: Upload) -> tuple[Results, bool]:
    from ingest.formats import JobReader  # web processes never read

    reader = JobReader()
    for position, name in enumerate(upload.files):
        with tempfile.SpooledTemporaryFile(_PART_BYTES) as copy:
            parts = upload.parts.filter(file=position).order_by("pk")
            for pk in parts.values_list("pk", flat=True):
                for data in parts.filter(pk=pk).values_list("data", flat=True):
                    copy.write(zstandard.decompress(data))
            reader.read(cast(BinaryIO, copy), name)
    return reader.results(upload.options.get("job")), reader.readable


def _take_turn(upload: Upload) -> bool:
    """Waits for earlier uploads that other workers are reading, and says whether this one should still be stored.

    Workers read side by side, but store in order of arrival: that orders the runs which name no start. An earlier
    upload of the same job is marked before the wait, so that it cannot overwrite this one after a retry.
    """
    pending = upload.repository.uploads.filter(state=UploadState.PENDING)
    pending.filter(pk__lt=upload.pk, job_key=upload.job_key).update(state=UploadState.REPLACED)
    work = upload.repository.work.filter(kind=UPLOAD_WORK).values_list("key", flat=True)
    while any(int(key) < upload.pk for key in work.filter(lease_until__gt=timezone.now())):
        time.sleep(_PAUSE_SECONDS)
    return pending.filter(pk=upload.pk).exists()


def _store(upload: Upload, results: Results) -> Job:
    from ingest.store import Origin, store_job

    record = _record(upload.repository, upload.options)
    record.results = results
    return store_job(upload.repository, record, Origin.DIRECT)


def _finish(upload: Upload, state: UploadState, warnings: list[str], job: Job | None = None) -> None:
    with transaction.atomic():
        unfinished = Upload.objects.filter(pk=upload.pk, finished_at=None)
        unfinished.update(state=state, finished_at=timezone.now(), job=job, warnings=upload.warnings + warnings)
        upload.parts.all().delete()
