from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from ninja import Field, Query, Router, Schema, Status
from ninja.decorators import decorate_view
from ninja.errors import HttpError

from dashboard.api import jobs
from dashboard.api.access import Request
from dashboard.api.errors import READ_ERRORS, Problem
from dashboard.api.multipart import hears_the_client_out, read_form
from dashboard.api.paging import Id, Paging, absolute
from ingest import models, uploads
from ingest.schema.job_options import OPTIONS, REQUIRED, Option

router = Router(tags=["uploads"])


def _described(option: Option) -> dict[str, Any]:
    if option.type is str:
        return {"type": "string", "description": option.help} | ({"maxLength": option.most} if option.most else {})
    kind = "integer" if option.type is int else "number"
    return {"type": kind, "minimum": 0, "maximum": option.most, "description": option.help}


_OPTIONS = OPTIONS | {
    "paths": Option("A JSON list with each file's path, whose folders may say what it measured.", most=None),
    "fingerprint": Option("With it, the upload is refused if it would replace one that had another.", most=None),
}
FIELDS = {name: _described(option) for name, option in _OPTIONS.items()}
FIELDS["sha"]["pattern"] = "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
FIELDS["job"]["minLength"] = 1
_FILES = {"type": "array", "minItems": 1, "items": {"type": "string", "format": "binary"}}
_FORM = {"type": "object", "required": ["files", *REQUIRED], "properties": {"files": _FILES, **FIELDS}}


class Upload(Schema):
    id: int
    url: str = Field(description="Where to read this again.")
    status: Literal["pending", "stored", "replaced", "refused", "failed"] = Field(
        description="`replaced`: a later upload of the job was stored first. `refused`: no file could be read. "
        "`failed`: reading it crashed, and staff can retry it on the status page."
    )
    error: str | None = Field(description="Why it was refused, or failed.")
    warnings: list[str]
    job_id: int | None = Field(description="The stored job.")
    job: str = Field(validation_alias="options.job")
    sha: str
    files: list[str]
    size_bytes: int
    received_at: datetime
    finished_at: datetime | None

    @staticmethod
    def resolve_sha(upload: models.Upload) -> str:
        return str(upload.options["sha"]).lower()

    @staticmethod
    def resolve_url(upload: models.Upload, context: dict[str, Any]) -> str:
        return _address(context["request"], upload)


def _address(request: Request, upload: models.Upload) -> str:
    return absolute(request, reverse("api:get_upload", args=[*upload.repository.name.split("/"), upload.pk]))


def _uploads(repository: models.Repository) -> QuerySet[models.Upload]:
    return repository.uploads.with_failure().order_by("-received_at", "-pk")


@jobs.router.post(  # Methods that share a path must share a router.
    "/repos/{owner}/{repo}/jobs",
    response={202: Upload, **dict.fromkeys((400, 401, 403, 404, 409, 413, 415, 422, 429, 503), Problem)},
    url_name="jobs",
    tags=["uploads"],
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}},
)
@decorate_view(hears_the_client_out)
def upload_job(request: Request, response: HttpResponse, owner: str, repo: str) -> Status[models.Upload]:
    """Takes one job's reports, logs or archives. The answer comes once they are in the database."""
    repository = request.auth.holding(owner, repo)
    if reason := uploads.congestion(repository):
        raise HttpError(429, reason)
    with read_form(request) as (fields, files):
        options = {name.replace("-", "_"): value.strip() for name, value in fields.items() if value.strip()}
        unknown = sorted(options.keys() - FIELDS.keys() - {"repo"})
        warnings = [f'the field "{name[:80]}" is not known, and was ignored' for name in unknown[:20]]
        known = {name: _typed(name, value) for name, value in options.items() if name in FIELDS}
        try:
            upload = uploads.accept(repository, known, files, warnings)
        except uploads.JobTakenError as error:
            raise HttpError(409, str(error)) from None
    response["Location"] = _address(request, upload)
    return Status(202, upload)


def _typed(name: str, text: str) -> object:
    """What is not a number stays text, for the check to name."""
    try:
        return _OPTIONS[name].type(text)
    except ValueError:
        return text


@router.get("/repos/{owner}/{repo}/uploads", response={200: list[Upload], 403: Problem, **READ_ERRORS})
def list_uploads(
    request: Request, response: HttpResponse, owner: str, repo: str, paging: Query[Paging]
) -> list[models.Upload]:
    """Recent uploads, newest first."""
    return paging.of(_uploads(request.auth.holding(owner, repo)), request, response)


@router.get("/repos/{owner}/{repo}/uploads/{upload_id}", response={200: Upload, 403: Problem, **READ_ERRORS})
def get_upload(request: Request, owner: str, repo: str, upload_id: Id) -> models.Upload:
    """What became of an upload."""
    return get_object_or_404(_uploads(request.auth.holding(owner, repo)), pk=upload_id)
